//! Bounded model checking by the size of the input: `unrolling` with each count fixed in turn, and with merged paths.
//!
//! It gives a bounded verdict its `size`, and is a proof once it reaches the greatest size that the input may have. The
//! cost of the small sizes says whether it can.

use proofmark_checker::Certificate;
use proofmark_product::{Domain, Product, Rejection, Side, Task};
use proofmark_smt::Budget;
use proofmark_symbolic::{Cause, Explorer, InputAutomaton};

use super::Prover;
use crate::paths::Search;

/// The size up to which the search goes at first, and the one from which a bound is worth having.
const SMALL: i128 = 8;
pub(super) const USEFUL: i128 = 4;
/// Up to this size, one path at a time may get to the end where merging does not, as for a sort.
const MAX_FOR_SINGLE_PATHS: i128 = 12;
/// The checker is stopped once it has needed this many times the estimate.
const LEEWAY: u64 = 2;
/// The cost of large sizes grows faster than that of the small ones, which is partly fixed.
const EXTRA_POWER: f64 = 0.25;
/// The part of its share that the last search gets if the input has no size.
const UNSIZED_SHARE: f64 = 0.05;

#[derive(Default)]
pub(super) struct Sizes {
    /// What it cost to cover the sizes up to 1, 2, and so on.
    costs: Vec<u64>,
    /// The greatest size that was covered without an alarm, and that some input has.
    covered: Option<i128>,
    /// The greatest size of a valid input. `None` if the input has no counts.
    greatest: Option<i128>,
    /// The names of the counts, if all have one.
    names: Option<Vec<String>>,
    /// Whether the checker has failed, and whether an alarm was raised that more budget would not remove.
    has_failed: bool,
    has_alarm: bool,
}

impl Sizes {
    pub fn covered(&self) -> Option<u64> {
        self.covered.map(|size| size as u64)
    }

    pub fn has_counts(&self) -> bool {
        self.greatest.is_some()
    }

    /// Whether following one path at a time would get less far than this search did.
    pub fn outdoes_single_paths(&self) -> bool {
        self.greatest > Some(MAX_FOR_SINGLE_PATHS) && (!self.has_alarm || self.covered > Some(1))
    }

    pub fn inputs_up_to(&self, size: u64) -> String {
        match self.names.as_deref() {
            Some(names @ [_, ..]) => format!("any input with {} up to {size}", names.join(" and ")),
            _ => format!("any input whose counts and lengths are at most {size}"),
        }
    }

    /// What all sizes would cost, if the cost goes on to grow with the power of the size that it last grew with.
    pub fn cost(&self) -> Option<u64> {
        let (greatest, size) = (self.greatest?, self.costs.len());
        let [half, whole] =
            [size / 2, size].map(|size| Some(*self.costs.get(size.checked_sub(1)?)? as f64));
        let power = (whole? / half?).ln() / (size as f64 / (size / 2) as f64).ln();
        Some(
            (whole?
                * (greatest as f64 / size as f64)
                    .max(1.0)
                    .powf(power.max(1.0) + EXTRA_POWER)) as u64,
        )
    }
}

/// Whether the input has a part that repeats, so that the paths multiply with its size.
fn repeats(task: &Task) -> bool {
    match task.domain {
        Domain::Tests => false,
        Domain::Program(grammar) => InputAutomaton::new(grammar).is_ok_and(|it| it.repeats()),
        Domain::Calls { interface, .. } => {
            interface.parameters.iter().any(|it| it.kind.is_pointer())
        }
    }
}

impl Prover<'_> {
    pub(super) fn try_small_sizes(&mut self, budget: &Budget) {
        if !self.has_unrolled && repeats(self.task) {
            self.cover_sizes(SMALL, budget);
        }
    }

    pub(super) fn try_more_sizes(&mut self, budget: &Budget) {
        let is_short = self.sizes.covered.is_none_or(|size| size < USEFUL);
        if is_short && !self.sizes.has_alarm && !self.has_unrolled && self.proved.is_none() {
            let share = if repeats(self.task) {
                1.0
            } else {
                UNSIZED_SHARE
            };
            self.cover_sizes(USEFUL, &budget.share(share));
        }
    }

    pub(super) fn prove_all_sizes(&mut self, budget: &Budget) {
        let is_hopeless =
            self.sizes.has_failed || self.sizes.has_alarm || self.excuses.rule_out_proof();
        let Some(cost) = (self.sizes.cost()).filter(|&cost| !is_hopeless && cost < budget.left())
        else {
            return;
        };
        let (allowed, left) = (LEEWAY * cost, budget.left());
        let checked = proofmark_checker::check(self.task, self.merging(), &budget.at_most(allowed));
        // An attempt that had less than its leeway may be repeated with a larger share, if it cost little.
        let is_cut_short = checked == Err(Rejection::OutOfBudget) && allowed > left;
        self.sizes.has_failed = !is_cut_short || self.budget.spent() > self.budget.left() / 4;
        if let Err(Rejection::Alarm(_)) = checked {
            self.cover_sizes(i128::MAX, budget);
        }
        self.keep(checked);
    }

    fn merging(&self) -> Certificate {
        Certificate::Unrolling {
            spacing: self.task.spacing(),
            merges: true,
        }
    }

    /// Covers the sizes up to `most`, and tries an input for each alarm.
    fn cover_sizes(&mut self, most: i128, budget: &Budget) {
        let (task, runs, start) = (self.task, self.budget.separate(0.05), budget.spent());
        let (Ok(product), None) = (Product::new(task, task.spacing()), task.property) else {
            return;
        };
        let sides = [Side::Reference, Side::Submission];
        let mut search = Search::new(&product, &sides, Explorer::by_size(1), budget);
        let (mut costs, mut is_complete) = (Vec::<u64>::new(), false);
        for size in 1..=most {
            if search
                .explore(|input| self.attempt(input, &runs))
                .is_break()
            {
                break;
            }
            costs.push(budget.spent() - start + 1);
            if search.alarm.is_none()
                && search.has_ended
                && search.explorer.greatest_count().is_some()
            {
                self.sizes.covered = self.sizes.covered.max(Some(size));
            }
            is_complete = !search.explorer.grow(size + 1);
            // The cost grows at least by the factor that it last grew by, once the solver's work is most of it.
            let is_too_costly = matches!(costs[..], [.., before, last] if last > budget.left() / 20 && last / before * last > budget.left());
            if is_complete || is_too_costly || search.alarm.is_some() && size >= USEFUL {
                break;
            }
        }
        self.budget.charge(runs.spent());
        let names = product.automaton().and_then(InputAutomaton::count_names);
        self.sizes.names = names.map(|names| names.into_iter().map(String::from).collect());
        (self.sizes.costs, self.sizes.greatest) = (costs, search.explorer.greatest_count());
        self.sizes.has_alarm =
            search.has_example || matches!(search.alarm, Some(Cause::Unsupported(_)));
        if is_complete && search.alarm.is_none() && !self.excuses.rule_out_proof() {
            self.submit(self.merging(), &self.budget.clone());
        }
    }
}
