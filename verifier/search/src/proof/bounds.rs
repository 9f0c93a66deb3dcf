//! Strengthens inductive invariants with bounds until they rule out signed overflow.
//!
//! This is Houdini's algorithm: every candidate bound is assumed, and one that some path between
//! cut points breaks is replaced by a weaker one, until no path breaks any. The first phase bounds
//! each variable by a constant of `requires`, the grammar or the programs. The second bounds each
//! numeral by a power of its base, and the third each sum by a multiple of a loop counter, whose
//! range the first phase has found. A mistake here cannot cause a wrong proof, since the checker
//! verifies the result.

mod candidates;
mod paths;

use std::rc::Rc;

use proofmark_product::{Invariant, Product, Schedule};
use proofmark_smt::{Answer, Formula, Solver};
use proofmark_symbolic::{Cut, Valuation};
use rustc_hash::FxHashSet;

use super::constants::Constants;
use super::ranks::CutPoint;
use candidates::Candidate;
use paths::{Paths, Place};

/// The share of the remaining budget for bounds. The rest is for the ranks.
const SHARE: f64 = 0.7;

/// The invariant of each cut point with bounds that rule out every overflow, if such bounds are
/// found.
pub(super) fn rule_out_overflow<'c>(
    product: &'c Product,
    schedule: &Schedule,
    cut_points: &[CutPoint<'_, 'c>],
    solver: &mut Solver,
) -> Option<Vec<Rc<Invariant>>> {
    let whole = solver.budget.clone();
    solver.budget = whole.share(SHARE);
    let found = Paths::new(product, schedule, cut_points, solver).and_then(|paths| {
        let thresholds = candidates::thresholds(&Constants::new(product.task(), product));
        [false, true].into_iter().find_map(|is_detailed| {
            let mut search = Search {
                cut_points,
                paths: &paths,
                candidates: Vec::new(),
                unbroken: FxHashSet::default(),
            };
            search.run(&thresholds, is_detailed, solver)
        })
    });
    solver.budget = whole;
    found
}

struct Search<'a, 'c> {
    cut_points: &'a [CutPoint<'a, 'c>],
    paths: &'a Paths,
    candidates: Vec<Candidate>,
    /// A cache of proved queries: a path's number, the bounds assumed before it, and the bounds
    /// that then hold after it.
    unbroken: FxHashSet<(usize, Formula, Formula)>,
}

impl Search<'_, '_> {
    /// A detailed search also compares variables with each other, and bounds a sum separately in
    /// each case of an invariant.
    fn run(
        &mut self,
        thresholds: &[i64],
        is_detailed: bool,
        solver: &mut Solver,
    ) -> Option<Vec<Rc<Invariant>>> {
        self.candidates = candidates::ranges(self.cut_points, thresholds);
        if is_detailed {
            self.candidates.extend(candidates::orders(self.cut_points));
        }
        self.weaken(solver)?;
        if !self.is_safe(solver)? {
            let powers = candidates::powers(self.cut_points, self.paths, &self.candidates);
            if !self.is_safe_with(powers, solver)? {
                let rates =
                    candidates::rates(self.cut_points, self.paths, &self.candidates, is_detailed);
                self.is_safe_with(rates, solver)?.then_some(())?;
            }
        }
        Some(
            (0..self.cut_points.len())
                .map(|cut_point| self.invariant(cut_point).into())
                .collect(),
        )
    }

    /// Adds candidates, and returns whether those that hold then rule out every overflow.
    fn is_safe_with(&mut self, more: Vec<Candidate>, solver: &mut Solver) -> Option<bool> {
        if more.is_empty() {
            return Some(false);
        }
        self.candidates.extend(more);
        self.weaken(solver)?;
        self.is_safe(solver)
    }

    fn cut(&self, cut_point: usize) -> &Cut {
        &self.cut_points[cut_point].node.cut
    }

    /// The candidates that are assumed where a path begins. None are assumed at the start.
    fn assumed(&self, source: Option<Place>) -> Formula {
        let Some(source) = source else {
            return true.into();
        };
        let cut = self.cut(source.cut_point);
        let own = self.candidates.iter().filter(|each| each.covers(source));
        Formula::all(own.map(|each| each.formula(cut, &cut.variables)))
    }

    /// The condition that a path arrives at `cut_point` in the candidate's case. Returns `None` if
    /// the candidate belongs to another cut point.
    fn applies(
        &self,
        candidate: &Candidate,
        cut_point: usize,
        values: &Valuation,
    ) -> Option<Formula> {
        match candidate.place {
            Some(place) if place.cut_point != cut_point => None,
            Some(Place {
                case: Some(case), ..
            }) => Some(self.cut_points[cut_point].invariant.cases[case].formula(values)),
            _ => Some(true.into()),
        }
    }

    /// Weakens the candidates until every path preserves them. Returns `None` if the solver gives
    /// up.
    fn weaken(&mut self, solver: &mut Solver) -> Option<()> {
        loop {
            let mut is_changed = false;
            for number in 0..self.paths.steps.len() {
                while self.weaken_once(number, solver)? {
                    is_changed = true;
                }
            }
            if !is_changed {
                return Some(());
            }
        }
    }

    /// Returns whether the path with this number broke a candidate.
    fn weaken_once(&mut self, number: usize, solver: &mut Solver) -> Option<bool> {
        let step = &self.paths.steps[number];
        let cut = &self.cut_points[step.target].node.cut;
        let conditions: Vec<_> = (self.candidates.iter())
            .map(|candidate| self.applies(candidate, step.target, &step.values))
            .collect();
        let claims =
            (self.candidates.iter().zip(&conditions)).filter_map(|(candidate, &condition)| {
                Some(condition?.implies(candidate.formula(cut, &step.values)))
            });
        let (assumed, claimed) = (self.assumed(step.source), Formula::all(claims));
        solver.budget.spend(self.candidates.len() as u64).ok()?;
        if self.unbroken.contains(&(number, assumed, claimed)) {
            return Some(false);
        }
        // Skip the claims that are also assumed: most bounds are on variables that the path does
        // not change.
        let given: FxHashSet<_> = assumed.conjuncts().into_iter().collect();
        let open = claimed
            .conjuncts()
            .into_iter()
            .filter(|claim| !given.contains(claim));
        let facts = [&step.facts[..], &[assumed]].concat();
        let answer = solver.check(&facts, !Formula::all(open)).ok()?;
        if !answer.has_example().ok()? {
            self.unbroken.insert((number, assumed, claimed));
            return Some(false);
        }
        let (mut model, mut is_weakened) = (solver.model()?, false);
        for (candidate, condition) in self.candidates.iter_mut().zip(conditions) {
            if condition.is_some_and(|condition| model.holds(condition)) {
                is_weakened |= candidate.admit(cut, &step.values, &mut model);
            }
        }
        self.candidates.retain(Candidate::has_bound);
        is_weakened.then_some(true)
    }

    /// Whether the candidates rule out every overflow.
    fn is_safe(&self, solver: &mut Solver) -> Option<bool> {
        for (source, alarm) in &self.paths.overflows {
            let facts = [&alarm.facts[..], &[self.assumed(*source)]].concat();
            if solver.check(&facts, alarm.condition).ok()? != Answer::Unsat {
                return Some(false);
            }
        }
        Some(true)
    }

    fn invariant(&self, cut_point: usize) -> Invariant {
        let mut invariant = Invariant::clone(self.cut_points[cut_point].invariant);
        for candidate in &self.candidates {
            for fact in candidate.facts(self.cut(cut_point)) {
                match candidate.place {
                    Some(place) if place.cut_point != cut_point => {}
                    // A candidate for one case has no condition.
                    Some(Place {
                        case: Some(case), ..
                    }) => invariant.cases[case].when.push(fact.then),
                    _ if invariant.facts.contains(&fact) => {}
                    _ => invariant.facts.push(fact),
                }
            }
        }
        invariant
    }
}
