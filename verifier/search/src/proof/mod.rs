//! The `proof` job's analysis. Each method has its own file, and this one has the order in which
//! they are tried.

mod alignment;
mod bounds;
mod completion;
mod constants;
mod excuses;
mod exhaustive;
mod heap_product;
mod heaps;
mod hull;
mod indices;

mod pdsc;
mod ranks;
mod regression;
mod rounds;
mod samples;
mod sweep;
mod unjudged;
mod unrolling;

use std::ops::ControlFlow;

use proofmark_checker::{Certificate, Proved, Refinement};
use proofmark_function::SmallHeaps;
use proofmark_ir::Unsupported;
use proofmark_model::verdict::{Finding, Proof};
use proofmark_model::{Input, Method, Obstacle};
use proofmark_product::{Domain, Product, Rejection, Task, Verdict};
use proofmark_smt::Budget;
use proofmark_symbolic::Cause;
use serde::{Deserialize, Serialize};

use crate::findings::Findings;
use crate::paths::Coverage;
use crate::{AnalysisInput, inputs, obstacle, screening, shape};
pub use alignment::align;
pub use excuses::Classmates;
use excuses::Excuses;
pub use heap_product::prove_on_heaps;
use regression::{Outcome, Prospects};
use unjudged::Unjudged;

/// The largest share of the budget that a search gets once there is a proof, or once only a
/// possible overflow prevents one.
const PROVED_SHARE: f64 = 0.12;
/// The largest share of the budget that a search gets once an excused difference rules a proof out. The searches would
/// otherwise inherit the shares of all the proof methods.
const EXCUSED_SHARE: f64 = 0.2;
/// The most that another method may spend before `exhaustive`, as a share of what that would cost.
const FEW_SHARE: f64 = 0.4;
const NEAR_CONSTANTS: usize = 100;
/// The most slow inputs that are reported. Replaying each may take a whole time limit.
const MAX_SLOW_SUSPECTS: usize = 2;

/// The most function names that one verdict lists.
const MAX_NAMES: usize = 40;

#[derive(Clone, Copy, PartialEq)]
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
    /// Like `Prove`, but only if `exhaustive`, which comes next, fits the budget. It gets no more
    /// than a part of what that would cost.
    ProveFew(Method),
    /// A proof for a program that asks for a few numbers.
    Rounds,
    /// `unrolling` with if-conversion, for a function that takes a pointer.
    Converted,
    /// `regression`, if its prospects are exactly this good.
    Pair(Prospects),
    /// The smallest values of an input that is one integer.
    Smallest,
    /// As many inputs as the budget allows, if only a possible overflow prevents a proof.
    Sweep,
}

/// The attempts, the cheap ones first. Each gets a share of the budget that is left when it starts.
const ATTEMPTS: [(Attempt, f64); 19] = [
    (Attempt::Rounds, 0.7),
    (Attempt::Pair(Prospects::Good), 0.7),
    (Attempt::Remainder, 0.3),
    (Attempt::Prove(Method::Unrolling), 0.015),
    (Attempt::Constants, 0.02),
    (Attempt::Converted, 0.03),
    (Attempt::Prove(Method::Exhaustive), 0.03),
    (Attempt::ProveFew(Method::Alignment), 0.15),
    (Attempt::Prove(Method::Exhaustive), 0.95),
    (Attempt::Prove(Method::Alignment), 0.72),
    (Attempt::Prove(Method::PdscElimination), 0.55),
    (Attempt::Prove(Method::PdscSynthesis), 0.5),
    (Attempt::Pair(Prospects::Fair), 0.4),
    (Attempt::Pair(Prospects::Poor), 0.8),
    (Attempt::Smallest, 0.02),
    (Attempt::Coverage, 0.25),
    (Attempt::Converted, 0.4),
    (Attempt::Prove(Method::Unrolling), 0.8),
    (Attempt::Sweep, 0.9),
];

/// Replaces `ATTEMPTS` for a function that takes or returns a list or a tree.
const HEAP_ATTEMPTS: [(Attempt, f64); 9] = [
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

/// The result of the proof search. `proof` is the verdict only if the fault's input turns out to be
/// invalid, and the real binary passes all `suspects` and all of `every_input`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProofOutcome {
    pub fault: Option<Finding>,
    pub suspects: Vec<Input>,
    /// The inputs on which an exhaustive proof needs the real binary, and some inputs that the
    /// interpreter could not judge.
    pub every_input: Vec<Input>,
    pub proof: Proof,
}

/// Searches for a proof or a refutation. Empty `methods` means all of them.
pub fn prove(analysis_input: &AnalysisInput, methods: &[Method]) -> ProofOutcome {
    search(analysis_input, methods, Excuses::default())
}

/// Like [`prove`], for a submission with a known difference that is excused. It only looks for
/// another failure.
pub(crate) fn refute(
    analysis_input: &AnalysisInput,
    methods: &[Method],
    classmates: &Classmates,
) -> ProofOutcome {
    search(
        analysis_input,
        methods,
        Excuses::after_one(analysis_input, classmates),
    )
}

fn search(analysis_input: &AnalysisInput, methods: &[Method], excuses: Excuses) -> ProofOutcome {
    let unknown = |cause| ProofOutcome {
        proof: analysis_input.without_task(cause),
        every_input: unjudged::covering_the_reference(analysis_input),
        ..ProofOutcome::default()
    };
    analysis_input
        .with_task(|task| Prover::new(task, analysis_input, excuses).prove(analysis_input, methods))
        .unwrap_or_else(unknown)
}

fn is_wanted(method: Method, methods: &[Method]) -> bool {
    let is_pdsc = matches!(method, Method::PdscElimination | Method::PdscSynthesis);
    match methods {
        // Synthesis is off by default, since it seldom decides what elimination does not.
        [] => method != Method::PdscSynthesis,
        _ => methods.contains(&method) || is_pdsc && methods.contains(&Method::Pdsc),
    }
}

/// A clause for the verdict on an unproved program, which lists the functions that were proved.
fn partly(functions: &[String]) -> String {
    let mut shown: Vec<_> = functions
        .iter()
        .take(MAX_NAMES)
        .map(|name| format!("`{name}`"))
        .collect();
    shown.extend(
        (functions.len() > MAX_NAMES).then(|| format!("{} more", functions.len() - MAX_NAMES)),
    );
    match shown.is_empty() {
        true => String::new(),
        false => format!(
            "; these functions are proved to do what the reference's do: {}",
            shown.join(", ")
        ),
    }
}

/// What the methods have found out so far.
struct Prover<'t> {
    task: &'t Task<'t>,
    budget: Budget,
    findings: Findings<'t>,
    /// An input on which the interpreted programs differ.
    wrong: Option<Input>,
    excuses: Excuses,
    unjudged: Unjudged,
    slow: Vec<Input>,
    every_input: Vec<Input>,
    /// The estimate of [`Self::exhaustive_cost`], once it is made.
    exhaustive_cost: Option<Option<u64>>,
    /// If the input is one integer, the value up to which all inputs were run and were right.
    run_up_to: Option<u64>,
    coverage: Coverage,
    /// The small heaps on which the two programs were seen to agree.
    heaps: Option<SmallHeaps>,
    /// The number of nodes up to which every list or tree is covered, with all its values.
    heap_size: Option<usize>,
    unsupported: Option<Unsupported>,
    proved: Option<Proved>,
    /// Whether the checker rejected a certificate only because it allows a signed overflow.
    may_overflow: bool,
    /// Whether every valid input was run, and the only fault was an overflow whose value is unused.
    only_overflows: bool,
    /// The submission's functions that `regression` has proved, when it could not prove the whole
    /// program.
    functions: Vec<String>,
}

impl<'t> Prover<'t> {
    fn new(task: &'t Task<'t>, analysis_input: &'t AnalysisInput, excuses: Excuses) -> Self {
        let (budget, findings) = (
            Budget::of_seconds(
                analysis_input.settings.budget.proof * (1.0 - screening::PROOF_SHARE),
            ),
            Findings::new(task, analysis_input),
        );
        Self {
            task,
            budget,
            findings,
            wrong: None,
            excuses,
            unjudged: Unjudged::default(),
            slow: Vec::new(),
            every_input: Vec::new(),
            exhaustive_cost: None,
            run_up_to: None,
            coverage: Coverage::default(),
            heaps: None,
            heap_size: None,
            unsupported: task.order_dependence().cloned(),
            proved: None,
            may_overflow: false,
            only_overflows: false,
            functions: Vec::new(),
        }
    }

    fn prove(mut self, analysis_input: &AnalysisInput, methods: &[Method]) -> ProofOutcome {
        let pairs = regression::Search::new(self.task, &self.budget)
            .filter(|_| self.task.order_dependence().is_none());
        let interface = shape::function_of(self.task).map(|(interface, _)| interface);
        for &(attempt, share) in if interface.is_some() {
            &HEAP_ATTEMPTS[..]
        } else {
            &ATTEMPTS
        } {
            // Further searches can then gain little, so the budget is saved for running inputs.
            let is_nearly_proved = self.proved.is_some() || self.may_overflow;
            let is_search = !matches!(attempt, Attempt::Prove(Method::Exhaustive) | Attempt::Sweep);
            let budget = self.budget.share(match is_search {
                true if is_nearly_proved => share.min(PROVED_SHARE),
                true if self.excuses.rule_out_proof() => share.min(EXCUSED_SHARE),
                _ => share,
            });
            match attempt {
                Attempt::Constants => self.try_near_constants(analysis_input.seed, &budget),
                Attempt::Sweep if self.may_overflow && self.proved.is_none() => {
                    self.sweep(analysis_input.seed, &budget)
                }
                Attempt::Sweep => {}
                Attempt::Converted => {
                    let takes_pointer = matches!(self.task.domain, Domain::Calls { interface, .. }
                        if interface.parameters.iter().any(|it| it.kind.is_pointer()));
                    if takes_pointer && is_wanted(Method::Unrolling, methods) {
                        self.unroll(true, &budget)
                    }
                }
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
                Attempt::Coverage | Attempt::Remainder => {
                    let (task, runs) = (self.task, self.budget.clone());
                    _ = inputs::by_coverage(
                        task,
                        analysis_input.tests.iter().chain(&analysis_input.pool),
                        analysis_input.seed,
                        &budget,
                        |input| self.attempt(input, &runs.share(0.02)),
                    );
                }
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
                Attempt::ProveFew(_) if !is_wanted(Method::Exhaustive, methods) => {}
                Attempt::ProveFew(method) => {
                    if let Some(cost) = self.exhaustive_cost() {
                        let share = FEW_SHARE * cost as f64 / budget.left().max(1) as f64;
                        self.apply(method, analysis_input, &budget.share(share.min(1.0)))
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
        let partly = partly(&self.functions);
        let covered = (self.heaps.as_ref())
            .map_or(self.coverage.clause(), |heaps| format!(", nor on {heaps}"));
        let (is_refuted, proved) = (
            self.is_refuted(),
            self.proved.filter(|_| !self.excuses.rule_out_proof()),
        );
        let (nothing, known) = match self.task.property {
            Some(_) => ("no violation", "the generated inputs"),
            None => ("no difference", "the tests or the generated inputs"),
        };
        let unproved = match self.task.domain {
            Domain::Tests => Obstacle::UndescribedInputs,
            _ => Obstacle::Budget,
        };
        let proof = match (is_refuted, proved, self.unsupported) {
            (true, ..) => Proof::unknown(
                Obstacle::Unconfirmed,
                "it fails on the checking interpreter, on an input where the real programs do not show that",
            ),
            (false, Some(proved), _) => proved.into(),
            (false, None, _) if self.only_overflows => Proof::bounded(
                Obstacle::Overflow,
                format!(
                    "{nothing} on any valid input, but on some it has a signed overflow whose value nothing uses"
                ),
            ),
            (false, None, Some(cause)) => Proof::unknown(
                obstacle::of(&cause, self.task.submission),
                format!("{cause}{partly}"),
            ),
            (false, None, None) if self.may_overflow => Proof::bounded(
                Obstacle::Overflow,
                format!(
                    "{nothing} on any valid input on which it ends without a signed overflow; an overflow was not ruled out, and none was found to matter"
                ),
            ),
            (false, None, None) if let Some(size) = self.heap_size => Proof::bounded(
                unproved,
                format!(
                    "{nothing} on any valid input whose lists or trees have up to {size} nodes each{partly}"
                ),
            ),
            (false, None, None) => {
                Proof::bounded(unproved, format!("{nothing} on {known}{covered}{partly}"))
            }
        };
        ProofOutcome {
            fault: self.findings.refuting().cloned(),
            suspects: self
                .wrong
                .into_iter()
                .chain(self.slow)
                .chain(self.excuses.examples())
                .collect(),
            every_input: (self.every_input.into_iter())
                .chain(self.unjudged.into_inputs())
                .collect(),
            proof,
        }
    }

    fn is_refuted(&self) -> bool {
        self.wrong.is_some() || self.findings.refuting().is_some()
    }

    /// A proof with an assumption does not end the search, since a later method may discharge or
    /// refute the assumption.
    fn is_decided(&self) -> bool {
        self.is_refuted()
            || self.only_overflows
            || self
                .proved
                .as_ref()
                .is_some_and(|proved| proved.assumes().is_empty())
    }

    fn apply(&mut self, method: Method, analysis_input: &AnalysisInput, budget: &Budget) {
        match method {
            Method::Unrolling => self.unroll(false, budget),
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

    /// Keeps the proof that assumes less.
    fn keep(&mut self, checked: Result<Proved, Rejection>) {
        self.may_overflow |= checked == Err(Rejection::MayOverflow);
        self.proved = self
            .proved
            .take()
            .into_iter()
            .chain(checked)
            .min_by_key(|proved| proved.assumes().len());
    }

    fn try_near_constants(&mut self, seed: u64, budget: &Budget) {
        let near = inputs::near_constants(self.task, seed, NEAR_CONSTANTS);
        for input in inputs::ends_first(&near) {
            if budget.left() == 0 || self.attempt(input, budget).is_break() {
                break;
            }
        }
    }

    /// Runs both programs on a candidate, and says whether the search can stop.
    fn attempt(&mut self, input: &Input, budget: &Budget) -> ControlFlow<()> {
        if self.task.domain.admits(input) {
            let spent = budget.spent();
            match self.task.compare(input, &budget.share(0.5)) {
                Verdict::Fault(fault) => self.findings.record(fault, input, &self.budget),
                Verdict::Wrong if self.excuses.cover(self.task, input, &self.budget) => {}
                Verdict::Wrong => self.wrong = Some(input.clone()),
                Verdict::Slow if self.slow.len() < MAX_SLOW_SUSPECTS && budget.spent() > spent => {
                    self.slow.push(input.clone())
                }
                Verdict::Unsupported(cause) => {
                    self.unjudged.add(input);
                    _ = self.unsupported.get_or_insert(cause)
                }
                Verdict::Right | Verdict::Invalid | Verdict::Slow | Verdict::TooLong => {}
            }
        }
        if self.is_refuted() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// Hands a certificate to the checker.
    fn submit(&mut self, certificate: Certificate, budget: &Budget) {
        match proofmark_checker::check(self.task, certificate, budget) {
            Ok(proved) => self.proved = Some(proved),
            Err(Rejection::Input(input)) => drop(self.attempt(&input, &self.budget.clone())),
            Err(rejection) => self.note(rejection),
        }
    }

    fn note(&mut self, rejection: Rejection) {
        if let Rejection::Alarm(Cause::Unsupported(cause)) = rejection {
            self.unsupported.get_or_insert(cause);
        }
    }
}
