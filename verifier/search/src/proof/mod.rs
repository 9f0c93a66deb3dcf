//! The `proof` job's analysis. Each method has its own file, and `attempts.rs` has the order in which
//! they are tried.

mod alignment;
mod attempts;
mod bounds;
mod completion;
mod constants;
mod exact;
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
mod sizes;
mod sweep;
mod unjudged;
mod unrolling;
mod verdict;

use std::ops::ControlFlow;

use proofmark_checker::{Certificate, Proved};
use proofmark_function::SmallHeaps;
use proofmark_ir::Unsupported;
use proofmark_model::verdict::{Finding, Proof};
use proofmark_model::{Input, Method};
use proofmark_product::{Rejection, Task, Verdict};
use proofmark_smt::Budget;
use proofmark_symbolic::Cause;
use serde::{Deserialize, Serialize};

use crate::findings::Findings;
use crate::{AnalysisInput, screening};
pub use alignment::align;
pub use excuses::Classmates;
use excuses::Excuses;
pub use heap_product::prove_on_heaps;
use sizes::Sizes;
use unjudged::Unjudged;

/// The most slow inputs that are reported. Replaying each may take a whole time limit.
const MAX_SLOW_SUSPECTS: usize = 2;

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

/// Like [`prove`], for a submission with a known difference that is excused. It looks for
/// another failure and, if that difference is only rounding, for a proof in exact arithmetic.
pub(crate) fn refute(
    analysis_input: &AnalysisInput,
    methods: &[Method],
    classmates: &Classmates,
    is_only_rounding: bool,
) -> ProofOutcome {
    search(
        analysis_input,
        methods,
        Excuses::after_one(analysis_input, classmates, is_only_rounding),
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
    /// Whether `unrolling` has followed every path.
    has_unrolled: bool,
    sizes: Sizes,
    /// The small heaps on which the two programs were seen to agree.
    heaps: Option<SmallHeaps>,
    /// The number of nodes up to which every list or tree is covered, with all its values.
    heap_size: Option<usize>,
    /// What stopped a run on the interpreter, or makes the program's meaning uncertain.
    unsupported: Option<Unsupported>,
    /// What stopped a symbolic run, perhaps on no valid input.
    alarm: Option<Unsupported>,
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
            has_unrolled: false,
            sizes: Sizes::default(),
            heaps: None,
            heap_size: None,
            unsupported: task.order_dependence().cloned(),
            alarm: None,
            proved: None,
            may_overflow: false,
            only_overflows: false,
            functions: Vec::new(),
        }
    }

    fn prove(mut self, analysis_input: &AnalysisInput, methods: &[Method]) -> ProofOutcome {
        self.make_attempts(analysis_input, methods);
        ProofOutcome {
            proof: self.verdict(),
            fault: self.findings.refuting().cloned(),
            suspects: (self.wrong.into_iter().chain(self.slow))
                .chain(self.excuses.examples())
                .collect(),
            every_input: (self.every_input.into_iter())
                .chain(self.unjudged.into_inputs())
                .collect(),
        }
    }

    fn is_refuted(&self) -> bool {
        self.wrong.is_some() || self.findings.refuting().is_some()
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
            self.alarm.get_or_insert(cause);
        }
    }
}
