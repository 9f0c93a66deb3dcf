//! The fast path for two programs that compute the same terms in the same loops, as after a small
//! rewrite.
//!
//! They move in lockstep, and share a variable wherever they hold the same term. The submission
//! then takes the reference's branches, and is free of undefined behaviour wherever the reference
//! is, so usually no invariant has to be guessed. If the programs are less alike, the first pause
//! or the first loop exit shows it, so a failure is cheap.

use std::ops::ControlFlow;
use std::rc::Rc;

use proofmark_checker::Alignment;
use proofmark_interp::Ending;
use proofmark_product::{Arrival, Invariant, Node, Product, Rejection, Schedule, Side, edges};
use proofmark_smt::{Answer, Arithmetic, Budget, Solver};
use proofmark_symbolic::Pauses;
use rustc_hash::FxHashSet;

use super::inference::{Attempt, MAX_NODES};
use super::{Effort, SAMPLE_STEPS, Search};
use crate::inputs::near_constants;
use crate::proof::completion::named;

/// The search gets just under half of the budget, since checking its result costs as much again.
const WALK_SHARE: f64 = 0.48;
const INFERENCE_SHARE: f64 = 0.4;
/// How many inputs are tried in the search for a valid one, and their share of the budget.
const EXAMPLES: usize = 40;
const EXAMPLES_SHARE: f64 = 0.03;

const APART: Rejection = Rejection::Incomplete("the programs do not mirror each other");

impl<T> Search<'_, T> {
    pub(super) fn try_shared_terms(&self) -> ControlFlow<T> {
        // This method finds no ranks, so it needs a reference that moves in every step. A property
        // has none.
        if self.product.task().property.is_some() {
            return ControlFlow::Continue(());
        }
        let schedule = Schedule {
            follows_input: true,
            shares_values: true,
            ..Schedule::lockstep(Pauses::Reads)
        };
        let (mut nodes, budget) = (Vec::new(), self.budget.share(WALK_SHARE));
        let alignment = match walk(self.product, &schedule, &mut nodes, &budget) {
            Ok(_) if !self.has_valid_input() => None,
            Ok(false) => {
                let without_facts = nodes.iter().map(|node| (node, Invariant::default()));
                Some(named(self.product, &schedule, without_facts, true))
            }
            Ok(true) => self.with_facts(&schedule),
            Err(_) => None,
        };
        (alignment.and_then(self.accept)).map_or(ControlFlow::Continue(()), ControlFlow::Break)
    }

    /// Whether the reference exits normally on some input. Without invariants the checker cannot
    /// notice that the reference always fails, which would make the proof vacuous.
    fn has_valid_input(&self) -> bool {
        let (task, budget) = (self.product.task(), self.budget.share(EXAMPLES_SHARE));
        let mut runs = near_constants(task, 0, EXAMPLES).into_iter().map(|input| {
            task.observe(Side::Reference, &input, &budget.share(0.2))
                .run
        });
        runs.any(|run| matches!(run.ending, Ending::Exit(_)))
    }

    /// Infers invariants for a submission that needs bounds of its own to rule out overflow.
    fn with_facts(&self, schedule: &Schedule) -> Option<Alignment> {
        let traces = self.run_samples(schedule, SAMPLE_STEPS)?;
        let attempt = Attempt {
            product: self.product,
            constants: &self.constants,
            schedule,
            traces: &traces,
            effort: Effort::Quick,
            sorted: &[],
            suspects: &[],
        };
        traces
            .alarm
            .is_none()
            .then(|| attempt.infer(&self.budget.share(INFERENCE_SHARE)).ok())?
    }
}

/// Whether each variable of the submission is shared with the reference.
fn shares_all(node: &Node) -> bool {
    (node.cut.origins.iter()).all(|origin| origin.run == 0 || !origin.role.is_variable())
}

/// Collects the nodes that can be reached under empty invariants, and returns whether the submission may overflow.
fn walk<'c>(
    product: &'c Product,
    schedule: &Schedule,
    nodes: &mut Vec<Node<'c>>,
    budget: &Budget,
) -> Result<bool, Rejection> {
    let mut solver = Solver::new(Arithmetic::Linear, budget.clone());
    let (mut seen, nothing) = (FxHashSet::default(), Rc::default());
    let (mut source, mut visited, mut may_overflow) = (None, 0, false);
    loop {
        let held = source.as_ref().map(|node| (node, &nothing));
        may_overflow |= edges(
            product,
            schedule,
            held,
            &mut solver,
            &mut |path, arrival| {
                let Some(Arrival { node, .. }) = arrival else {
                    return Ok(());
                };
                if seen.contains(&node.state) || path.check(true.into())? == Answer::Unsat {
                    return Ok(());
                }
                if node.state.running() != [0, 1] || !shares_all(&node) || nodes.len() == MAX_NODES
                {
                    return Err(APART);
                }
                seen.insert(node.state.clone());
                nodes.push(node);
                Ok(())
            },
        )?;
        let Some(next) = nodes.get(visited) else {
            return Ok(may_overflow);
        };
        (source, visited) = (Some(next.clone()), visited + 1);
    }
}
