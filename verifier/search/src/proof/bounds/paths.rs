//! The paths from each cut point to the next, kept as formulas, so that bounds can be tried without
//! executing them again.

use std::rc::Rc;

use proofmark_product::{Invariant, MAX_FORKS, Product, Schedule, follow};
use proofmark_smt::{Answer, Formula, Solver};
use proofmark_symbolic::{Alarm, Explorer, Halt, Valuation};

use crate::proof::ranks::CutPoint;

/// The states of a cut point, or those in one case of its invariant.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Place {
    pub cut_point: usize,
    pub case: Option<usize>,
}

/// A path with the path condition `facts`, which arrives at the cut point `target` with `values`.
pub(super) struct ProductStep {
    /// Where the path begins. `None` is the start.
    pub source: Option<Place>,
    pub facts: Vec<Formula>,
    pub target: usize,
    pub values: Valuation,
}

#[derive(Default)]
pub(super) struct Paths {
    pub steps: Vec<ProductStep>,
    /// Each overflow that the invariants allow, with the place where its path begins.
    pub overflows: Vec<(Option<Place>, Alarm)>,
}

impl Paths {
    /// `None` if the budget ends first, or if the invariants do not hold.
    pub fn new<'c>(
        product: &'c Product,
        schedule: &Schedule,
        cut_points: &[CutPoint<'_, 'c>],
        solver: &mut Solver,
    ) -> Option<Self> {
        let mut sources: Vec<Option<(Place, Rc<Invariant>)>> = vec![None];
        for (cut_point, CutPoint { invariant, .. }) in cut_points.iter().enumerate() {
            if invariant.cases.is_empty() {
                sources.push(Some((
                    Place {
                        cut_point,
                        case: None,
                    },
                    Rc::clone(invariant),
                )));
            }
            for (case, single) in invariant.by_case().enumerate() {
                let case = Some(case);
                sources.push(Some((Place { cut_point, case }, Rc::new(single))));
            }
        }
        let mut paths = Self::default();
        for held in &sources {
            let source = held.as_ref().map(|(place, _)| *place);
            let start = (held.as_ref())
                .map(|(place, invariant)| (cut_points[place.cut_point].node, invariant));
            let mut explorer = Explorer::new(MAX_FORKS);
            while let Some(mut path) = explorer.next(solver) {
                let outcome = follow(product, schedule, start, &mut path);
                (paths.overflows).extend(path.alarms.drain(..).map(|alarm| (source, alarm)));
                let node = match outcome {
                    Ok(Some(arrival)) => arrival.node,
                    Ok(None) | Err(Halt::Ended) => continue,
                    Err(Halt::Deferred | Halt::OutOfBudget) => return None,
                };
                match cut_points
                    .iter()
                    .position(|cut_point| cut_point.node.state == node.state)
                {
                    Some(target) => paths.steps.push(ProductStep {
                        source,
                        facts: path.facts().to_vec(),
                        target,
                        values: node.cut.values,
                    }),
                    None if path.check(true.into()) == Ok(Answer::Unsat) => {}
                    None => return None,
                }
            }
        }
        Some(paths)
    }
}
