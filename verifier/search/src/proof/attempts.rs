//! The order in which the methods and the searches for inputs are tried, and their shares of the budget.

use proofmark_checker::Refinement;
use proofmark_model::Method;
use proofmark_model::verdict::Assumption;
use proofmark_product::{Domain, Product};
use proofmark_smt::Budget;

use super::regression::{self, Outcome, Prospects};
use super::{Prover, alignment, pdsc, prove_on_heaps};
use crate::{AnalysisInput, inputs, shape};

/// The largest share of the budget that a search gets once there is a proof, or once only a
/// possible overflow prevents one.
const PROVED_SHARE: f64 = 0.12;
/// The largest share of the budget that a search gets once an excused difference rules a proof out. The searches would
/// otherwise inherit the shares of all the proof methods.
pub(super) const EXCUSED_SHARE: f64 = 0.2;
/// The most that another method may spend before one whose cost is known, as a share of that cost.
const FEW_SHARE: f64 = 0.4;
/// The share of the methods that seldom prove a whole program once `alignment` has failed, unless they are asked for.
const LONG_SHOT_SHARE: f64 = 0.1;
const NEAR_CONSTANTS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Attempt {
    /// Inputs near the submission's constants.
    Constants,
    /// Inputs that reach new code.
    Coverage,
    /// Like `Coverage`, but only if `regression` has proved some functions. The others are then
    /// likely to be wrong.
    Remainder,
    /// Lists and trees: all small ones, and some large ones.
    Heaps,
    /// A proof that both programs do the same with each node of a list or a tree.
    HeapProduct,
    /// Every path on lists and trees of a few nodes.
    HeapPaths,
    Prove(Method),
    /// Like `Prove`, but only if `exhaustive` or `AllSizes`, which come next, fits the budget. It gets
    /// no more than a part of what they would cost.
    ProveFew(Method),
    /// A proof for a program that asks for a few numbers.
    Rounds,
    /// The smallest inputs, which show what `AllSizes` would cost.
    SmallSizes,
    /// `unrolling` with merged paths, if that fits into its share.
    AllSizes,
    /// Inputs of growing size, for the bound of a program that is not proved.
    MoreSizes,
    /// A proof in exact arithmetic.
    Exact(Method),
    /// Inputs on which floats may lose their digits, if some difference is only rounding.
    Cancellation,
    /// `regression`, if its prospects are exactly this good.
    Pair(Prospects),
    /// The smallest values of an input that is one integer.
    Smallest,
    /// As many inputs as the budget allows, if only a possible overflow prevents a proof.
    Sweep,
}

/// The attempts, the cheap ones first. Each gets a share of the budget that is left when it starts.
const ATTEMPTS: &[(Attempt, f64)] = &[
    (Attempt::Rounds, 0.7),
    (Attempt::Pair(Prospects::Good), 0.7),
    (Attempt::Remainder, 0.3),
    (Attempt::Prove(Method::Unrolling), 0.015),
    (Attempt::Constants, 0.02),
    (Attempt::SmallSizes, 0.01),
    (Attempt::AllSizes, 0.04),
    (Attempt::Prove(Method::Exhaustive), 0.03),
    (Attempt::ProveFew(Method::Alignment), 0.15),
    (Attempt::Prove(Method::Exhaustive), 0.95),
    (Attempt::AllSizes, 0.35),
    (Attempt::Prove(Method::Alignment), 0.72),
    (Attempt::AllSizes, 0.9),
    (Attempt::Exact(Method::Unrolling), 0.3),
    (Attempt::Exact(Method::Alignment), 0.4),
    (Attempt::Prove(Method::PdscElimination), 0.55),
    (Attempt::Prove(Method::PdscSynthesis), 0.5),
    (Attempt::Pair(Prospects::Fair), 0.4),
    (Attempt::Pair(Prospects::Poor), 0.8),
    (Attempt::Smallest, 0.02),
    (Attempt::Cancellation, 0.04),
    (Attempt::Coverage, 0.25),
    (Attempt::MoreSizes, 0.7),
    (Attempt::Prove(Method::Unrolling), 0.8),
    (Attempt::Sweep, 0.9),
];

/// Replaces `ATTEMPTS` for a function that takes or returns a list or a tree.
const HEAP_ATTEMPTS: &[(Attempt, f64)] = &[
    (Attempt::Pair(Prospects::Good), 0.2),
    (Attempt::HeapProduct, 0.35),
    (Attempt::Prove(Method::Shape), 0.6),
    (Attempt::Constants, 0.02),
    (Attempt::Prove(Method::Exhaustive), 0.5),
    (Attempt::HeapPaths, 0.12),
    (Attempt::Heaps, 0.15),
    (Attempt::Coverage, 0.05),
    (Attempt::Sweep, 0.1),
];

pub(super) fn is_wanted(method: Method, methods: &[Method]) -> bool {
    let is_pdsc = matches!(method, Method::PdscElimination | Method::PdscSynthesis);
    match methods {
        // Synthesis is off by default, since it seldom decides what elimination does not.
        [] => method != Method::PdscSynthesis,
        _ => methods.contains(&method) || is_pdsc && methods.contains(&Method::Pdsc),
    }
}

impl Prover<'_> {
    pub(super) fn make_attempts(&mut self, analysis_input: &AnalysisInput, methods: &[Method]) {
        let pairs = regression::Search::new(self.task, &self.budget)
            .filter(|_| self.task.order_dependence().is_none());
        let interface = shape::function_of(self.task).map(|(interface, _)| interface);
        for &(attempt, share) in if interface.is_some() {
            HEAP_ATTEMPTS
        } else {
            ATTEMPTS
        } {
            // Further searches can then gain little, so the budget is saved for running inputs.
            let is_nearly_proved = self.proved.is_some() || self.may_overflow;
            let is_search = !matches!(
                attempt,
                Attempt::Prove(Method::Exhaustive) | Attempt::AllSizes | Attempt::Sweep
            );
            let is_long_shot = methods.is_empty()
                && matches!(self.task.domain, Domain::Program(_))
                && matches!(
                    attempt,
                    Attempt::Prove(Method::PdscElimination) | Attempt::Pair(Prospects::Fair)
                );
            let budget = self.budget.share(match is_search {
                true if is_nearly_proved => share.min(PROVED_SHARE),
                true if is_long_shot => share.min(LONG_SHOT_SHARE),
                true if self.excuses.rule_out_proof() => share.min(EXCUSED_SHARE),
                _ => share,
            });
            match attempt {
                Attempt::Constants => self.try_near_constants(analysis_input.seed, &budget),
                Attempt::Sweep if self.may_overflow && self.proved.is_none() => {
                    self.sweep(analysis_input.seed, &budget)
                }
                Attempt::Sweep => {}
                Attempt::SmallSizes | Attempt::AllSizes | Attempt::MoreSizes
                    if !is_wanted(Method::Unrolling, methods) => {}
                Attempt::SmallSizes => self.try_small_sizes(&budget),
                Attempt::AllSizes => self.prove_all_sizes(&budget),
                Attempt::MoreSizes => self.try_more_sizes(&budget),
                Attempt::Exact(method) if is_wanted(method, methods) => {
                    self.prove_exactly(method, analysis_input, &budget)
                }
                Attempt::Cancellation if self.excuses.rule_out_proof() && self.proved.is_none() => {
                    self.seek_cancellation(analysis_input, &budget)
                }
                Attempt::Exact(_) | Attempt::Cancellation => {}
                Attempt::Rounds => self.follow_rounds(methods, &budget),
                Attempt::Heaps => interface
                    .into_iter()
                    .for_each(|interface| self.try_heaps(interface, &budget)),
                Attempt::HeapProduct
                    if is_wanted(Method::Shape, methods) && !self.excuses.rule_out_proof() =>
                {
                    self.keep(prove_on_heaps(self.task, &analysis_input.pool, &budget))
                }
                Attempt::HeapProduct => {}
                Attempt::HeapPaths => self.follow_heap_paths(&budget),
                Attempt::Remainder if self.functions.is_empty() => {}
                Attempt::Coverage | Attempt::Remainder => self.fuzz(analysis_input, &budget),
                Attempt::Pair(_) if self.excuses.rule_out_proof() => {}
                Attempt::Pair(prospects) => {
                    // With poor prospects, `regression` only repeats what `alignment` does.
                    let is_wanted = if methods.is_empty() {
                        prospects != Prospects::Poor
                    } else {
                        methods.contains(&Method::Regression)
                    };
                    if let Some(pairs) = pairs
                        .as_ref()
                        .filter(|pairs| is_wanted && pairs.prospects() == prospects)
                    {
                        let known: Vec<_> = analysis_input
                            .pool
                            .iter()
                            .chain(&analysis_input.tests)
                            .collect();
                        match pairs.run(&known, &budget) {
                            Some(Outcome::Proved(proved)) => self.keep(Ok(*proved)),
                            Some(Outcome::MayOverflow) => self.may_overflow = true,
                            Some(Outcome::Partly(functions)) => self.functions = functions,
                            None => {}
                        }
                    }
                }
                Attempt::Prove(method) | Attempt::ProveFew(method)
                    if !is_wanted(method, methods) => {}
                Attempt::Prove(method) => self.apply(method, analysis_input, &budget),
                Attempt::ProveFew(method) => {
                    let running =
                        is_wanted(Method::Exhaustive, methods).then(|| self.exhaustive_cost());
                    let merging = self
                        .sizes
                        .cost()
                        .filter(|&cost| cost < self.budget.left() / 3);
                    if let Some(cost) = running.flatten().into_iter().chain(merging).min() {
                        let budget = budget.at_most((FEW_SHARE * cost as f64) as u64);
                        self.apply(method, analysis_input, &budget)
                    }
                }
                Attempt::Smallest if is_wanted(Method::Exhaustive, methods) => {
                    self.run_smallest(&budget)
                }
                Attempt::Smallest => {}
            }
            if self.is_decided() {
                break;
            }
        }
    }

    /// A proof that assumes termination does not end the search, since a later method may discharge or
    /// refute that.
    fn is_decided(&self) -> bool {
        self.is_refuted()
            || self.only_overflows
            || self
                .proved
                .as_ref()
                .is_some_and(|proved| !proved.assumes().contains(&Assumption::Termination))
    }

    fn apply(&mut self, method: Method, analysis_input: &AnalysisInput, budget: &Budget) {
        match method {
            Method::Unrolling => self.unroll(budget),
            _ if self.task.order_dependence().is_some() => {}
            Method::Exhaustive => self.exhaust(budget),
            _ if self.proved.is_some() || self.excuses.rule_out_proof() => {}
            Method::Regression | Method::Pdsc => {}
            Method::PdscElimination => self.compose(Refinement::Elimination, budget),
            Method::PdscSynthesis => self.compose(Refinement::Synthesis, budget),
            Method::Shape => self.keep(shape::prove_equal(self.task, &analysis_input.pool, budget)),
            Method::Alignment => self.keep(alignment::prove(self.task, budget)),
        }
    }

    fn compose(&mut self, refinement: Refinement, budget: &Budget) {
        let (task, runs) = (self.task, self.budget.clone());
        let Ok(product) = Product::new(task, task.spacings()[0]) else {
            return;
        };
        let found = pdsc::search(&product, refinement, budget, &mut |input| {
            self.attempt(input, &runs.share(0.02))
        });
        let found =
            found.and_then(|certificate| proofmark_checker::check(task, certificate, &runs));
        self.keep(found);
    }

    pub(super) fn fuzz(&mut self, analysis_input: &AnalysisInput, budget: &Budget) {
        let (task, runs) = (self.task, self.budget.clone());
        _ = inputs::by_coverage(
            task,
            analysis_input.tests.iter().chain(&analysis_input.pool),
            analysis_input.seed,
            budget,
            |input| self.attempt(input, &runs.share(0.02)),
        );
    }

    fn try_near_constants(&mut self, seed: u64, budget: &Budget) {
        let near = inputs::near_constants(self.task, seed, NEAR_CONSTANTS);
        for input in inputs::ends_first(&near) {
            if budget.left() == 0 || self.attempt(input, budget).is_break() {
                break;
            }
        }
    }
}
