//! Proof that two functions on lists or trees are equal, from invariants of their [`HeapProduct`].
//!
//! The checker shows that every path from a state's invariant raises no alarm, and either ends with the reference's
//! result or establishes the next state's invariant. By induction, that covers arguments of every size.
//!
//! On a valid input only finitely many steps make progress: the reference ends, and the arguments have finitely many
//! nodes. So the submission ends too, unless the other steps form a cycle.

use petgraph::algo::is_cyclic_directed;
use petgraph::graph::DiGraph;
use proofmark_model::verdict::Assumption;
use proofmark_product::{Constraint, HeapProduct, HeapState, Rejection, Task};
use proofmark_smt::{Answer, Arithmetic, Budget, Solver};
use rustc_hash::FxHashMap;

use crate::{HeapInvariants, NO_VALID_INPUT, assumptions};

impl HeapInvariants {
    pub(crate) fn check(&self, task: &Task, budget: &Budget) -> Result<Vec<Assumption>, Rejection> {
        let product = HeapProduct::new(task, self.strategy)?;
        if !task.is_valid(&self.example, budget) {
            return Err(NO_VALID_INPUT);
        }
        let mut solver = Solver::new(Arithmetic::Linear, budget.clone());
        let (mut states, mut numbers) = (Vec::<HeapState>::new(), FxHashMap::default());
        let (mut may_overflow, mut idle_steps) = (false, Vec::new());
        let mut current: Option<(usize, HeapState)> = None;
        for next in 0.. {
            let source =
                (current.as_ref()).map(|(from, state)| (state, &self.invariants[*from][..]));
            may_overflow |= product.steps(source, &mut solver, &mut |path, pause| {
                let to = *numbers.entry(pause.state).or_insert_with_key(|state| {
                    states.push(state.clone());
                    states.len() - 1
                });
                if let Some((from, _)) = current.as_ref().filter(|_| !pause.has_progressed) {
                    idle_steps.push((*from as u32, to as u32));
                }
                let invariant = self.invariants.get(to).ok_or(Rejection::NO_INVARIANT)?;
                match path.check(!Constraint::all(invariant, &pause.values))? {
                    Answer::Unsat => Ok(()),
                    _ => Err(Rejection::Incomplete("an invariant does not hold")),
                }
            })?;
            match states.get(next) {
                Some(state) => current = Some((next, state.clone())),
                None => break,
            }
        }
        let ends = !is_cyclic_directed(&DiGraph::<(), ()>::from_edges(idle_steps));
        assumptions(ends, may_overflow)
    }
}
