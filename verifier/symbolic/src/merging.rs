//! Runs a program along all its branches at once, and merges the states where they meet, as LAV and CBMC do.
//!
//! A branch on the input splits an *arm* in two, each with a guard and a copy of the state. The arm that is furthest
//! behind always runs next, so arms wait for each other where the control flow joins. There they become one, whose
//! numbers are choices between theirs. Arms that differ in more than numbers go on separately. So a loop over `n`
//! elements costs a formula of `n` choices, and not `2^n` paths.
//!
//! The order decides only how much is merged. It is sound to run the arms in any order, and to keep an infeasible one.

mod join;
mod logic;
mod tally;

use std::collections::BTreeMap;

use proofmark_ir::flow::Nesting;
use proofmark_ir::{BlockId, Callee, Exit, Expr, Instruction, Property};
use proofmark_smt::Formula;

use crate::path::Guard;
use crate::{Path, Step, Thread};
pub use logic::both;

/// The most arms that stay apart at one place. Any more get paths of their own.
const MAX_ARMS: usize = 64;

#[derive(Clone)]
struct Arm<'c> {
    thread: Thread<'c>,
    guard: Guard,
    /// Whether it has just jumped back to the head of a loop.
    has_looped: bool,
    /// Whether it is at a place where arms meet, and has yet to wait there.
    is_waiting: bool,
    /// Whether the solver has found the guard feasible.
    is_feasible: bool,
    /// The loops, by call depth and head, in whose current iteration a test of known numbers could have ended the
    /// loop. Such a loop will end without the solver.
    counted: Vec<(usize, BlockId)>,
}

/// The rank of the place in each active call. An arm at a lesser position is further behind.
type Position = Vec<(usize, usize)>;

impl<'c> Thread<'c> {
    /// Runs to the end with merged paths. Returns the states in which the run may end, each with its condition.
    pub fn finish_merging(&self, path: &mut Path) -> Step<Vec<(Formula, Self)>> {
        path.is_exact = self.context.program_info.is_exact;
        let mut thread = self.clone();
        thread.context.merges = true;
        let mut waiting = Waiting::default();
        waiting.add(Arm {
            thread,
            guard: Guard::default(),
            has_looped: false,
            is_waiting: false,
            is_feasible: true,
            counted: Vec::new(),
        });
        while let Some((_, arms)) = waiting.0.pop_first() {
            let mut arms = merged(path, arms).and_then(|arms| limited(path, arms))?;
            if let ([only], true) = (&mut arms[..], waiting.0.is_empty()) {
                // Every other arm has ended, and the path has assumed so.
                only.guard = Guard::default();
            }
            if arms.iter().any(|arm| !arm.thread.is_running()) {
                let ended =
                    |arm: Arm<'c>| Ok((logic::flat(path, arm.guard.formula())?, arm.thread));
                return arms.into_iter().map(ended).collect();
            }
            while let Some(arm) = arms.pop() {
                let is_alone = arms.is_empty() && waiting.0.is_empty() && arm.guard.depth() == 0;
                if let Some(arm) = arm.run(path, &mut arms, is_alone)? {
                    waiting.add(arm);
                }
            }
        }
        Err(crate::Halt::Ended)
    }

    fn nesting(&self, depth: usize) -> &'c Nesting {
        (self.context.program_info).nesting(self.frames[depth].function)
    }

    /// Whether the next step calls a library function whose branches can be merged. One that reads or prints would
    /// leave states that cannot.
    fn is_at_plain_call(&self) -> bool {
        matches!(self.next_instruction(), Some(Instruction::Call(call))
            if matches!(call.callee, Expr::Function(Callee::Library(function))
                if !function.has(Property::ReadsInput) && !function.has(Property::Prints)))
    }
}

#[derive(Default)]
struct Waiting<'c>(BTreeMap<Position, Vec<Arm<'c>>>);

impl<'c> Waiting<'c> {
    fn add(&mut self, mut arm: Arm<'c>) {
        if !arm.thread.is_running() && arm.thread.context.automaton.is_some() {
            arm.thread.forget_all_but_outputs();
        }
        let thread = &arm.thread;
        let frames = thread
            .frames
            .iter()
            .enumerate()
            .filter(|_| thread.is_running());
        let mut position = Position::from_iter(frames.map(|(depth, frame)| {
            let has_looped = arm.has_looped && depth + 1 == thread.depth();
            (
                thread.nesting(depth).rank(frame.block, has_looped),
                frame.next,
            )
        }));
        // A call that is still active comes before its caller's next step.
        position.push((usize::MAX, 0));
        self.0.entry(position).or_default().push(arm);
    }
}

impl<'c> Arm<'c> {
    /// Runs until another arm may be at the same place, and adds those that it splits off to `ready`. `None` if the arm
    /// ends on the way.
    fn run(mut self, path: &mut Path, ready: &mut Vec<Self>, is_alone: bool) -> Step<Option<Self>> {
        let mut guard = self.guard.clone();
        let outcome = path.in_arm(&mut guard, |path| {
            while self.thread.is_running() && (!self.is_waiting || is_alone && ready.is_empty()) {
                path.spend(1)?;
                self.is_waiting = false;
                self.is_waiting = self.step(path, ready)?;
            }
            Ok(())
        })?;
        (self.guard, self.is_waiting) = (guard, false);
        Ok(outcome.map(|()| self))
    }

    /// Takes one step, and returns whether it leads to a place where arms meet.
    fn step(&mut self, path: &mut Path, ready: &mut Vec<Self>) -> Step<bool> {
        let depth = self.thread.depth();
        if std::mem::take(&mut self.has_looped) {
            let head = (depth, self.thread.frame().block);
            let before = self.counted.len();
            self.counted
                .retain(|&counted| counted != head && counted.0 <= depth);
            if self.counted.len() == before {
                self.end_if_infeasible(path)?;
            }
        }
        let (block, next) = self.thread.next();
        match &block.exit {
            _ if self.thread.is_at_plain_call() => return self.call_library(path, ready),
            _ if next < block.instructions.len() => {}
            Exit::Jump(target) => return Ok(self.jump(*target)),
            Exit::Branch {
                condition,
                then,
                otherwise,
                at,
            } => {
                let (holds, targets) =
                    self.thread
                        .test(path, condition, [*then, *otherwise], *at)?;
                return self.branch(path, ready, holds, targets, condition.is_literal());
            }
            Exit::Return { .. } | Exit::Unsupported(_) => {}
        }
        self.thread.step(path)?;
        if let [callers @ .., callee] = &self.thread.frames[..]
            && callers.len() == depth
            && callers.iter().any(|it| it.function == callee.function)
        {
            self.end_if_infeasible(path)?;
        }
        Ok(self.thread.depth() < depth)
    }

    /// Asks the solver about the guard, before a step that an infeasible arm might repeat for ever.
    fn end_if_infeasible(&mut self, path: &mut Path) -> Step<()> {
        if !std::mem::replace(&mut self.is_feasible, true) && path.is_arm_infeasible()? {
            return Err(crate::Halt::Ended);
        }
        Ok(())
    }

    fn jump(&mut self, target: BlockId) -> bool {
        let nesting = self.thread.nesting(self.thread.depth() - 1);
        self.has_looped = nesting.is_back_edge(self.thread.frame().block, target);
        self.thread.jump(target);
        nesting.is_join(target)
    }

    fn branch(
        &mut self,
        path: &mut Path,
        ready: &mut Vec<Self>,
        holds: Formula,
        targets: [BlockId; 2],
        is_literal: bool,
    ) -> Step<bool> {
        let depth = self.thread.depth();
        if let Some(truth) = path.evident(holds) {
            let skipped = targets[usize::from(truth)];
            let head =
                (self.thread.nesting(depth - 1)).loop_left_by(self.thread.frame().block, skipped);
            if let Some(head) =
                head.filter(|head| !is_literal && !self.counted.contains(&(depth, *head)))
            {
                self.counted.push((depth, head));
            }
            return Ok(self.jump(targets[usize::from(!truth)]));
        }
        path.spend(self.thread.weight())?;
        self.is_feasible = false;
        let mut other = self.clone();
        other.guard = path.narrow_arm(holds);
        other.is_waiting = other.jump(targets[1]);
        ready.push(other);
        Ok(self.jump(targets[0]))
    }

    fn call_library(&mut self, path: &mut Path, ready: &mut Vec<Self>) -> Step<bool> {
        path.spend(self.thread.weight())?;
        let before = self.clone();
        let (outcome, others) = path.splitting(|path| self.thread.step(path));
        self.is_feasible &= others.is_empty();
        for guard in others {
            path.spend(before.thread.weight())?;
            ready.push(Self {
                guard,
                is_feasible: false,
                ..before.clone()
            });
        }
        outcome.map(|()| true)
    }
}

/// Merges the arms at one place, as far as they allow. The two sides of a branch go first, since their guards cancel.
fn merged<'c>(path: &mut Path, mut arms: Vec<Arm<'c>>) -> Step<Vec<Arm<'c>>> {
    let mut apart = Vec::new();
    arms.sort_by_key(|arm| arm.guard.depth());
    while let Some(mut arm) = arms.pop() {
        let depth = arm.guard.depth();
        let mut equally_deep = arms.iter().rev().take_while(|it| it.guard.depth() == depth);
        let sibling = equally_deep.position(|it| it.guard.is_sibling(&arm.guard));
        let mut partner = None;
        for back in sibling
            .into_iter()
            .chain((0..arms.len()).filter(|&it| Some(it) != sibling))
        {
            let index = arms.len() - 1 - back;
            let other = &mut arms[index];
            if let Some(guard) = join::merge(path, [&mut arm.thread, &mut other.thread], || {
                arm.guard.or(&other.guard)
            })? {
                (arm.guard, arm.is_feasible) = (guard, arm.is_feasible || other.is_feasible);
                arm.counted
                    .retain(|counted| other.counted.contains(counted));
                partner = Some(index);
                break;
            }
        }
        match partner {
            Some(index) => {
                arms.remove(index);
                let place = arms.partition_point(|it| it.guard.depth() <= arm.guard.depth());
                arms.insert(place, arm);
            }
            None => apart.push(arm),
        }
    }
    Ok(apart)
}

/// Forks the path on the guard of each arm that is one too many.
fn limited<'c>(path: &mut Path, mut arms: Vec<Arm<'c>>) -> Step<Vec<Arm<'c>>> {
    while arms.len() > MAX_ARMS {
        let last = arms.split_off(arms.len() - 1);
        if path.decide(last[0].guard.formula())? {
            return Ok(last);
        }
    }
    Ok(arms)
}
