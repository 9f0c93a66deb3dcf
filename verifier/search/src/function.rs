//! The runner's requests about a function assignment. They are served here because they all parse
//! C.

use proofmark_function::{Contract, Interface, has_unknown_effects, hints, mistake};
use proofmark_ir::{Dialect, Unit, lower};
use proofmark_model::{Args, settings};
use proofmark_product::{Domain, Task};
use serde::{Deserialize, Serialize};

use crate::AnalysisInput;

/// The reply to each is a `Result` with the type that the variant names, or with the teacher's
/// mistake as a `String`.
#[derive(Debug, Serialize, Deserialize)]
pub enum FunctionRequest {
    /// Replies with an `(Interface, Vec<i64>)`: the interface and the reference's hints.
    Interface {
        reference: Vec<Unit>,
        settings: settings::Function,
        /// The number of parameters that gcc sees, if it sees the function.
        arity: Option<usize>,
    },
    /// Replies with a `Vec<Result<(), Refusal>>`.
    Examine {
        contract: Contract,
        inputs: Vec<Args>,
    },
    /// Replies with a `Vec<Args>`.
    Samples {
        contract: Contract,
        seed: u64,
        count: usize,
    },
    /// Replies with a `Vec<Args>`.
    Smaller {
        contract: Contract,
        args: Args,
        position: usize,
    },
    /// Replies with an `Option<String>`: the state that the submission may keep between calls,
    /// where that matters. It fails if the analysis cannot tell.
    KeptState(Box<AnalysisInput>),
}

impl FunctionRequest {
    pub(crate) fn answer(self) -> serde_json::Result<Vec<u8>> {
        match self {
            Self::Interface {
                reference,
                settings,
                arity,
            } => serde_json::to_vec(&interface(&reference, &settings, arity)),
            Self::KeptState(analysis_input) => {
                serde_json::to_vec(&analysis_input.with_task(kept_state).flatten())
            }
            Self::Examine { contract, inputs } => {
                serde_json::to_vec(&contract.lower().map(|program| {
                    let examine = |args| contract.interface.examine(&program, args);
                    inputs.iter().map(examine).collect::<Vec<_>>()
                }))
            }
            Self::Samples {
                contract,
                seed,
                count,
            } => {
                let samples = |program| {
                    contract
                        .interface
                        .samples(&program, seed, count, &contract.hints)
                };
                serde_json::to_vec(&contract.lower().map(samples))
            }
            Self::Smaller {
                contract,
                args,
                position,
            } => {
                let smaller = |program| contract.interface.smaller(&program, &args, position);
                serde_json::to_vec(&contract.lower().map(smaller))
            }
        }
    }
}

fn kept_state(task: &Task) -> Result<Option<String>, String> {
    let entry = match task.domain {
        Domain::Calls { interface, .. } => task.submission.find(&interface.name),
        _ => None,
    };
    match task.kept_state() {
        None if entry.is_none_or(|entry| has_unknown_effects(task.submission, entry)) => {
            Err("the function cannot be followed everywhere".into())
        }
        kept => Ok(kept),
    }
}

fn interface(
    reference: &[Unit],
    settings: &settings::Function,
    arity: Option<usize>,
) -> Result<(Interface, Vec<i64>), String> {
    let program = lower(reference, &Dialect::default()).map_err(|cause| {
        let what = format!("the function's types cannot be read, since the reference has {cause}; rewrite that line");
        mistake("name", what)
    })?;
    // The IR's parameter list stops at the first parameter that it cannot lower.
    let function = program.find(&settings.name).map(|id| program.function(id));
    if function
        .is_some_and(|function| arity.is_some_and(|all| all != function.parameter_names.len()))
    {
        let what = format!(
            "`{}` takes `...` or a type that cannot be analysed; \
             give it a fixed list of integers, `float`s, `double`s and pointers",
            settings.name
        );
        return Err(mistake("name", what));
    }
    Ok((Interface::of(&program, settings)?, hints(&program)))
}
