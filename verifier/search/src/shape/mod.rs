//! `shape`: proofs about lists and trees of every size, and a search for a witness if there is no
//! proof.

mod fixpoint;
mod witness;

use proofmark_checker::{Certificate, Proved, Shapes, check, check_shape};
use proofmark_function::{Fact, Field, Inspector, Interface, hints};
use proofmark_ir::Program;
use proofmark_model::verdict::Proof;
use proofmark_model::{Input, Method, Obstacle};
use proofmark_product::{Domain, Rejection, Side, Task};
use proofmark_shape::Precision;
use proofmark_smt::Budget;
use proofmark_symbolic::Cause;
use serde::{Deserialize, Serialize};

use crate::{AnalysisInput, inputs, obstacle};
pub use witness::ShapeViolation;
use witness::WitnessSearch;

/// Each phase's share of the budget that is left when it starts.
const KNOWN_SHARE: f64 = 0.02;
const PROOF_SHARE: f64 = 0.7;
const SMALL_SHARE: f64 = 0.3;
const NEAR_SHARE: f64 = 0.1;
/// The coarse attempt's share of the proof's budget, and the fixpoint's share of one attempt.
const COARSE_SHARE: f64 = 0.7;
const SEARCH_SHARE: f64 = 0.7;
/// The largest share that the witness search gets once there is a proof.
const PROVED_SHARE: f64 = 0.015;
/// The budget that each small heap needs.
pub(crate) const UNITS_PER_HEAP: u64 = 600;
const NEAR_CONSTANTS: usize = 100;
/// How many runs of the reference are sampled, to see whether shapes can determine its result.
const REFERENCE_SAMPLES: usize = 40;

const NO_NODES: Rejection = Rejection::Incomplete("it has no list or tree");

/// The result of the shape analysis. `proof` is the verdict unless the real binary confirms the
/// violation, or fails on a slow input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ShapeOutcome {
    pub breach: Option<ShapeViolation>,
    pub slow: Vec<Input>,
    pub proof: Proof,
}

/// The interface and the contract of a function that takes or returns a list or a tree.
pub(crate) fn function_of<'p>(task: &Task<'p>) -> Option<(&'p Interface, &'p Program)> {
    match task.domain {
        Domain::Calls {
            interface,
            contract,
        } if task.property.is_none() => interface.node().map(|_| (interface, contract)),
        _ => None,
    }
}

/// The verdict on the `[shape]` table. Empty `methods` means all of them.
pub fn prove_shape(analysis_input: &AnalysisInput, methods: &[Method]) -> ShapeOutcome {
    let may_prove = methods.is_empty() || methods.contains(&Method::Shape);
    let decided = analysis_input
        .with_task(|task| decide(task, analysis_input, may_prove))
        .flatten();
    decided.unwrap_or_else(|cause| ShapeOutcome {
        proof: analysis_input.without_task(cause),
        ..ShapeOutcome::default()
    })
}

fn inspector<'t>(task: &Task<'t>, facts: &'t [Fact]) -> Result<Inspector<'t>, String> {
    let (interface, contract) = function_of(task).ok_or("it has no list or tree")?;
    Ok(Inspector {
        interface,
        contract,
        facts,
        draws: false,
    })
}

/// How the submission violates its shape on this one admitted input, if it does.
pub(crate) fn breach_on(
    task: &Task,
    analysis_input: &AnalysisInput,
    input: Input,
) -> Result<Option<ShapeViolation>, String> {
    let facts = &analysis_input.statement().shape_facts()?;
    let budget = Budget::of_seconds(analysis_input.settings.budget.proof);
    let mut witnesses = WitnessSearch::new(task, inspector(task, facts)?, budget.separate(1.0));
    witnesses.shrinks = false;
    witnesses.try_all([input], &budget);
    Ok(witnesses.breach)
}

fn decide(
    task: &Task,
    analysis_input: &AnalysisInput,
    may_prove: bool,
) -> Result<ShapeOutcome, String> {
    let facts = &analysis_input.statement().shape_facts()?;
    let inspector = inspector(task, facts)?;
    if let Some(cause) = &task.submission.order_dependent {
        return Ok(ShapeOutcome {
            proof: Proof::unknown(obstacle::of(cause, task.submission), cause.to_string()),
            ..ShapeOutcome::default()
        });
    }
    let (interface, key) = (inspector.interface, key_of(facts));
    let budget = Budget::of_seconds(analysis_input.settings.budget.proof);
    let mut witnesses = WitnessSearch::new(task, inspector, budget.separate(1.0));
    let known_share = budget.share(KNOWN_SHARE);
    for input in analysis_input
        .tests
        .iter()
        .chain(inputs::ends_first(&analysis_input.pool))
    {
        witnesses.try_all([input.clone()], &known_share);
        if let Some(breach) = &mut witnesses.breach {
            breach.refutation.test = analysis_input.test_of(input);
            break;
        }
    }

    let proved = match may_prove && witnesses.breach.is_none() {
        true => find_shape(task, facts, &budget.share(PROOF_SHARE)),
        false => Err(Rejection::Incomplete("no proof was asked for")),
    };
    let mut bound = "no violation on the generated inputs".to_owned();
    if witnesses.breach.is_none()
        && !proved
            .as_ref()
            .is_ok_and(|proved| proved.assumes().is_empty())
    {
        let budget = budget.share(if proved.is_ok() { PROVED_SHARE } else { 1.0 });
        let (small_share, admits) = (budget.share(SMALL_SHARE), |input: &Input| {
            task.domain.admits(input)
        });
        let small = interface.small_heaps(key, (small_share.left() / UNITS_PER_HEAP) as usize);
        if witnesses.try_all(
            small.inputs.iter().cloned().map(Input::Call).filter(admits),
            &small_share,
        ) {
            bound += &format!(", nor on {small}");
        }
        let large = interface
            .large_heaps(key, &hints(task.submission))
            .map(Input::Call);
        witnesses.try_all(
            inputs::near_constants(task, analysis_input.seed, NEAR_CONSTANTS),
            &budget.share(NEAR_SHARE),
        );
        witnesses.try_all(large.filter(admits), &budget);
    }
    let proof = match (proved, witnesses.doubt) {
        _ if witnesses.breach.is_some() => Proof::unknown(
            Obstacle::Unconfirmed,
            "it breaks the shape on the checking interpreter, on an input where the real program does not show that",
        ),
        (Ok(proved), _) if witnesses.passed > 0 => proved.into(),
        (_, Some((obstacle, cause))) => Proof::unknown(obstacle, cause),
        (Err(Rejection::MayOverflow), None) if witnesses.passed > 0 => Proof::bounded(
            Obstacle::Overflow,
            format!("{bound}, nor on any valid input on which it ends without a signed overflow"),
        ),
        (Err(rejection), None) if witnesses.passed > 0 => unproved(task, &bound, rejection),
        _ => Proof::unknown(
            Obstacle::NoValidInput,
            "it was seen to end on no valid input",
        ),
    };
    Ok(ShapeOutcome {
        breach: witnesses.breach,
        slow: witnesses.slow,
        proof,
    })
}

/// Searches only for a proof, and runs no input.
pub fn find_shape(task: &Task, facts: &[Fact], budget: &Budget) -> Result<Proved, Rejection> {
    let function = function_of(task).ok_or(NO_NODES)?;
    let precision = Precision {
        ghosts: facts.contains(&Fact::Reversed) || facts.contains(&Fact::Unchanged),
        key: key_of(facts).map(|key| key.offset as u32),
        fine: false,
    };
    search(
        task,
        function,
        precision,
        false,
        budget,
        |shapes, budget| check_shape(task, facts, shapes, budget),
    )
}

fn key_of(facts: &[Fact]) -> Option<&Field> {
    facts.iter().find_map(|fact| match fact {
        Fact::Sorted(field) => Some(field),
        _ => None,
    })
}

fn unproved(task: &Task, bound: &str, rejection: Rejection) -> Proof {
    let (obstacle, why) = match rejection {
        Rejection::Alarm(Cause::Unsupported(cause)) => (
            obstacle::of(&cause, task.submission),
            format!("the proof stops at {cause}"),
        ),
        Rejection::Incomplete(cause) => (
            Obstacle::Budget,
            format!("the proof is left with this: {cause}"),
        ),
        _ => (
            Obstacle::Budget,
            "the budget ended before a proof did".into(),
        ),
    };
    Proof::bounded(obstacle, format!("{bound}; {why}"))
}

/// Tries a coarse abstraction, and then a fine one. If both fail it returns the first rejection,
/// unless only an overflow stops the second.
fn search(
    task: &Task,
    function: (&Interface, &Program),
    precision: Precision,
    is_pair: bool,
    budget: &Budget,
    check: impl Fn(Shapes, &Budget) -> Result<Proved, Rejection>,
) -> Result<Proved, Rejection> {
    let attempt = |fine, budget: &Budget| {
        let precision = Precision { fine, ..precision };
        check(
            fixpoint::shapes(
                task,
                function,
                precision,
                is_pair,
                &budget.share(SEARCH_SHARE),
            )?,
            budget,
        )
    };
    match attempt(false, &budget.share(COARSE_SHARE)) {
        Err(rejection) if rejection != Rejection::OutOfBudget => {
            attempt(true, budget).map_err(|finer| match finer {
                Rejection::MayOverflow => finer,
                _ => rejection,
            })
        }
        outcome => outcome,
    }
}

/// Proves the submission equal to a reference that reverses, keeps or frees what it is given.
pub(crate) fn prove_equal(
    task: &Task,
    pool: &[Input],
    budget: &Budget,
) -> Result<Proved, Rejection> {
    let function @ (interface, contract) = function_of(task).ok_or(NO_NODES)?;
    let always = |facts: &[Fact], is_met: &dyn Fn(&str) -> bool| {
        pool.iter().take(REFERENCE_SAMPLES).all(|input| {
            let Input::Call(args) = input else {
                return false;
            };
            let seen = task.inspect(
                Inspector {
                    interface,
                    contract,
                    facts,
                    draws: false,
                },
                Side::Reference,
                args,
                budget,
            );
            seen.flaw.is_none()
                && seen.run.stdout.is_empty()
                && seen.result.is_some_and(|result| is_met(&result))
        })
    };
    // In a printed result, `{ ` occurs only before a node's fields.
    let frees = always(&[], &|result| !result.contains("{ "));
    if !frees
        && ![Fact::Unchanged, Fact::Reversed]
            .iter()
            .any(|fact| always(std::slice::from_ref(fact), &|_| true))
    {
        return Err(Rejection::Incomplete("the shapes do not fix the result"));
    }
    let precision = Precision {
        ghosts: !frees,
        key: None,
        fine: false,
    };
    search(task, function, precision, true, budget, |shapes, budget| {
        check(task, Certificate::Shape(shapes.into()), budget)
    })
}
