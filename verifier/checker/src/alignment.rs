//! Proof by an alignment: the runs advance in product steps, and an invariant holds whenever all of them pause.
//!
//! The paused states fall into finitely many nodes. The checker shows that every path from a node's invariant to the
//! next pause raises no alarm and establishes the next node's invariant. By induction, the submission then has no fault
//! and prints what the reference does.
//!
//! Any schedule is sound, since each step moves a program that has not ended. The reference ends on a valid input, so
//! it takes finitely many steps. The submission then ends too, if a rank decreases in each step that it takes alone. A
//! property has no reference, so there a rank must decrease in every step.

use std::rc::Rc;

use proofmark_model::verdict::Assumption;
use proofmark_product::{
    AnyIndex, Arrival, Invariant, Node, Product, Rank, Rejection, Source, edges,
};
use proofmark_smt::{Answer, Arithmetic, Budget, Formula, Solver};
use proofmark_symbolic::{Cut, Path, Pauses};
use rustc_hash::FxHashMap;

use crate::{Alignment, NO_VALID_INPUT, assumptions};

/// With [`Pauses::Rounds`], this many nodes may have the invariant `true` without being listed.
const MAX_UNLISTED: usize = 6;

pub(crate) fn check(
    product: &Product,
    alignment: &Alignment,
    budget: &Budget,
) -> Result<Vec<Assumption>, Rejection> {
    let mut solver = Solver::new(Arithmetic::Linear, budget.clone());
    let mut nodes: Vec<(Node, Rc<Invariant>)> = Vec::new();
    #[expect(
        clippy::mutable_key_type,
        reason = "a state's hash leaves out what its program info caches"
    )]
    let mut numbers = FxHashMap::default();
    let (mut may_overflow, mut any_valid) = (false, false);
    // The edges between nodes, in which `None` stands for the start or the end.
    let mut steps: Vec<[Option<usize>; 2]> = Vec::new();
    let (mut source, trivial) = (None, Invariant::default());
    for next in 0usize.. {
        let number = next.checked_sub(1);
        let current: Source = source.as_ref().map(|(node, invariant)| (node, invariant));
        may_overflow |= edges(
            product,
            &alignment.schedule,
            current,
            &mut solver,
            &mut |path, arrival| {
                let Some(Arrival {
                    node,
                    reference_moved,
                }) = arrival
                else {
                    steps.push([number, None]);
                    any_valid = any_valid || path.check(true.into())? == Answer::Sat;
                    return Ok(());
                };
                if !numbers.contains_key(&node.state) {
                    let is_unlisted =
                        alignment.schedule.pauses == Pauses::Rounds && nodes.len() < MAX_UNLISTED;
                    let listed = alignment.invariants.get(&node.name());
                    let Some(invariant) = listed.or(is_unlisted.then_some(&trivial)) else {
                        return require_unsat(path, true.into(), Rejection::NO_INVARIANT);
                    };
                    numbers.insert(node.state.clone(), nodes.len());
                    nodes.push((node.clone(), Rc::new(invariant.clone())));
                }
                let (
                    invariant,
                    Cut {
                        variables, values, ..
                    },
                ) = (&nodes[numbers[&node.state]].1, &node.cut);
                steps.push([number, Some(numbers[&node.state])]);
                let index = AnyIndex::new(path);
                for broken in [
                    invariant.numbers_break(path, values),
                    invariant.arrays_break(path, values, index),
                    invariant.orders_break(path, values, index),
                    invariant.permutations_break(path, values, index),
                ] {
                    require_unsat(
                        path,
                        broken,
                        Rejection::Incomplete("an invariant does not hold"),
                    )?;
                }
                match current {
                    Some((Node { cut: earlier, .. }, held))
                        if alignment.is_ranked && !reference_moved =>
                    {
                        let falls = Rank::falls([
                            (&held.rank, &earlier.variables, &earlier.variables),
                            (&invariant.rank, variables, values),
                        ]);
                        require_unsat(path, !falls, Rejection::MAY_NOT_END)
                    }
                    _ => Ok(()),
                }
            },
        )?;
        source = nodes.get(next).cloned();
        if source.is_none() {
            break;
        }
    }
    if has_inescapable_cycle(nodes.len(), &steps) {
        return Err(Rejection::Incomplete("the programs cannot leave a loop"));
    }
    if (may_overflow || !alignment.is_ranked) && !product.may_assume() {
        return Err(Rejection::Incomplete("this proof may assume nothing"));
    }
    if any_valid {
        assumptions(alignment.is_ranked, may_overflow)
    } else {
        Err(NO_VALID_INPUT)
    }
}

/// Whether some node has no path to the end of the programs.
///
/// If the reference really hangs there, those inputs are invalid and the proof would be sound. It is rejected anyway,
/// as a guard against a bug in the product: a step that wrongly made no progress would look the same, and would hide
/// all the code after it.
fn has_inescapable_cycle(count: usize, steps: &[[Option<usize>; 2]]) -> bool {
    let mut is_left: Vec<_> = (0..count)
        .map(|node| steps.iter().all(|[from, _]| *from != Some(node)))
        .collect();
    while let Some(from) = steps.iter().find_map(|&[from, to]| {
        from.filter(|&from| !is_left[from] && to.is_none_or(|to| is_left[to]))
    }) {
        is_left[from] = true;
    }
    is_left.contains(&false)
}

/// Fails with `otherwise` unless `question` is unsatisfiable on `path`.
fn require_unsat(
    path: &mut Path,
    question: Formula,
    otherwise: Rejection,
) -> Result<(), Rejection> {
    if path.check(question)? == Answer::Unsat {
        Ok(())
    } else {
        Err(otherwise)
    }
}
