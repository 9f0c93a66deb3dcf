//! Merges the paths that a branch on one digit would fork, at the point where its arms meet again.
//!
//! A checksum branches once for each digit, which would double the number of paths each time. Instead the code up to
//! the meeting point is run for each class of the digit's values. If the resulting states differ only in numbers, and
//! each difference is a function of that digit, one state stands for them all, with nothing lost.

use proofmark_ir::{BlockId, Callee, Expr, Instruction};
use proofmark_smt::{Digit, Formula, Table, Term};

use crate::memory::Contents;
use crate::{Halt, Path, Step, Thread, Value};

/// The most steps from the branch to the meeting point.
const MAX_STEPS: usize = 300;

impl<'c> Thread<'c> {
    /// Takes a branch and runs on to where its arms meet, if it can merge them. Returns whether it did.
    pub(crate) fn merge_arms(
        &mut self,
        path: &mut Path,
        condition: Formula,
        targets: [BlockId; 2],
    ) -> Step<bool> {
        // An interceptor records calls on the path, where they would outlive their arm.
        let may_merge = !self.is_stepping
            && !self.context.merges
            && !path.is_in_case()
            && self.context.interceptor.is_none();
        let digit = may_merge.then(|| condition.digit()).flatten();
        let Some(digit) = digit else {
            return Ok(false);
        };
        if path.entails(condition)? || path.entails(!condition)? {
            return Ok(false);
        }
        let (function, block) = (self.frame().function, self.frame().block);
        let join = self.context.program_info.join(function, block);
        if join.is_none() && self.is_called_back() {
            return Ok(false);
        }
        // The states at the meeting point, each with the values of the digit that lead to it.
        let (mut arms, mut is_covered) = (Vec::new(), [false; 10]);
        while let Some(place) = is_covered.iter().position(|is_covered| !is_covered) {
            path.spend(self.objects.len() as u64)?;
            let mut arm = self.clone();
            let (outcome, holds) = path.in_case(digit, place, |path| {
                arm.jump(targets[usize::from(!path.decide(condition)?)]);
                arm.run_to(path, join)
            });
            let Some(values) = digit.table(holds.node()) else {
                return Ok(false);
            };
            match outcome {
                Ok(()) => arms.push((arm, values)),
                Err(Halt::Ended) => path.assume(!holds)?,
                Err(Halt::Deferred) => return Ok(false),
                Err(Halt::OutOfBudget) => return Err(Halt::OutOfBudget),
            }
            (is_covered.iter_mut().zip(values)).for_each(|(is, value)| *is |= value != 0);
        }
        Ok(merged(digit, arms).map(|merged| *self = merged).is_some())
    }

    /// Whether a library function has called the current one, and waits to see it return.
    fn is_called_back(&self) -> bool {
        let [.., caller, _] = &self.frames[..] else {
            return true;
        };
        let function = self.context.program_info.program.function(caller.function);
        let instructions = &function.blocks[caller.block.index()].instructions;
        !instructions[..caller.next]
            .last()
            .is_some_and(calls_the_program)
    }

    /// Runs until the current function reaches `join` or returns.
    fn run_to(&mut self, path: &mut Path, join: Option<BlockId>) -> Step<()> {
        let depth = self.depth();
        for _ in 0..MAX_STEPS {
            let Some(frame) = self.frames.last().filter(|_| self.is_running()) else {
                break;
            };
            let is_at_join = Some(frame.block) == join && frame.next == 0;
            if self.depth() < depth || self.depth() == depth && is_at_join {
                self.forget_dead_registers();
                return Ok(());
            }
            // A library function may read, print or call back, none of which can be merged.
            if let Some(call @ Instruction::Call(_)) = self.next_instruction()
                && !calls_the_program(call)
            {
                break;
            }
            path.spend(2)?;
            self.step(path)?;
        }
        Err(Halt::Deferred)
    }

    /// The numbers in its registers and in its memory.
    fn numbers_mut(&mut self) -> Vec<&mut Term> {
        let mut values: Vec<_> = (self.frames.iter_mut())
            .flat_map(|frame| &mut frame.registers)
            .collect();
        let mut numbers = Vec::new();
        for object in self.objects.values_mut() {
            match &mut object.contents {
                Contents::Cells(cells, _) => {
                    values.extend(cells.values_mut().map(|cell| &mut cell.1))
                }
                Contents::Array(array) => {
                    numbers.extend(array.writes.iter_mut().map(|write| &mut write.1))
                }
            }
        }
        numbers.extend(values.into_iter().filter_map(|value| match value {
            Value::Number(number) => Some(number),
            _ => None,
        }));
        numbers
    }
}

fn calls_the_program(instruction: &Instruction) -> bool {
    matches!(instruction, Instruction::Call(call) if matches!(call.callee, Expr::Function(Callee::Defined(_))))
}

/// The state that equals each arm at that arm's values of the digit.
fn merged<'c>(digit: Digit, arms: Vec<(Thread<'c>, Table)>) -> Option<Thread<'c>> {
    let mut arms = arms.into_iter();
    let (mut first, _) = arms.next()?;
    let base: Vec<Term> = first.numbers_mut().into_iter().map(|it| *it).collect();
    let mut differences = vec![Table::default(); base.len()];
    for (mut arm, values) in arms {
        let numbers = arm.numbers_mut().into_iter().zip(&base);
        for ((number, base), difference) in numbers.zip(&mut differences) {
            let own = digit.table((std::mem::replace(number, *base) - *base).node())?;
            for place in (0..values.len()).filter(|&place| values[place] != 0) {
                difference[place] = own[place];
            }
        }
        if arm != first {
            return None;
        }
    }
    for (number, difference) in first.numbers_mut().into_iter().zip(differences) {
        if difference != Table::default() {
            *number = *number + digit.term(difference);
        }
    }
    Some(first)
}
