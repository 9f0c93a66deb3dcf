//! The bounds that `requires` puts on the integer arguments of the function under test. A lemma
//! that assumes them can often rule out overflow.

use std::collections::BTreeMap;

use proofmark_function::{Kind, hints};
use proofmark_ir::{Function, Scalar};
use proofmark_product::{Domain, Product, Relation};
use proofmark_smt::{Arithmetic, Budget, Solver};
use proofmark_symbolic::Explorer;

use super::claims::bound;

/// For each parameter name, the factor and the limit of each bound.
#[derive(Default)]
pub(super) struct Limits(BTreeMap<String, Vec<(i64, i64)>>);

impl Limits {
    /// Returns `None` if `requires` implies no bounds.
    pub fn new(product: &Product, budget: &Budget) -> Option<Self> {
        let Domain::Calls {
            interface,
            contract,
        } = product.task().domain
        else {
            return None;
        };
        let constants = hints(contract)
            .into_iter()
            .flat_map(|limit| [limit, limit.saturating_neg()]);
        let constants: Vec<_> = constants
            .filter(|limit| limit.unsigned_abs() < 1 << 62)
            .chain([0])
            .collect();
        let integers = interface
            .parameters
            .iter()
            .enumerate()
            .filter(|(_, own)| matches!(own.kind, Kind::Scalar(Scalar::Int(_))));
        // The candidate bounds that hold on every path so far.
        let mut held: Vec<_> = integers
            .flat_map(|(position, _)| [1, -1].map(|factor| (position, factor)))
            .flat_map(|(position, factor)| {
                constants
                    .iter()
                    .map(move |&limit| (position, factor, limit))
            })
            .collect();
        let (mut solver, mut explorer) = (
            Solver::new(Arithmetic::Linear, budget.clone()),
            Explorer::new(usize::MAX),
        );
        while let Some(mut path) = explorer.next(&mut solver) {
            if let Ok(state) = product.start(&mut path, &[]) {
                let numbers: Vec<_> = state.scalars().map(|(number, _)| number).collect();
                held.retain(|&(position, factor, limit)| {
                    let distance =
                        (numbers[position] - i128::from(limit).into()) * i128::from(factor).into();
                    path.entails(distance.at_least(0)) == Ok(true)
                });
            }
        }
        held.sort_by_key(|&(position, factor, limit)| (position, factor, -factor * limit));
        held.dedup_by_key(|&mut (position, factor, _)| (position, factor));
        let mut limits = Self::default();
        for (position, factor, limit) in held {
            limits
                .0
                .entry(interface.parameters[position].name.clone())
                .or_default()
                .push((factor, limit));
        }
        (!limits.0.is_empty()).then_some(limits)
    }

    /// The bounds for those parameters of `function` that have the same names.
    pub fn of(&self, function: &Function) -> Vec<Relation> {
        let bounds = function
            .parameter_names
            .iter()
            .enumerate()
            .flat_map(|(position, name)| {
                self.0
                    .get(name)
                    .into_iter()
                    .flatten()
                    .map(move |&(factor, limit)| bound(position, factor, limit))
            });
        bounds.collect()
    }
}
