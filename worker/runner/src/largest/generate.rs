//! Finds the largest inputs that the reference handles correctly and within the limits, when an assignment is prepared.

use std::time::Duration;

use proofmark_model::{Digest, Input};
use proofmark_search::{Admitted, Generated, Request, Sizes, Values, request};

use super::Oracle;
use crate::allowance::Allowance;
use crate::ask::Died;
use crate::prepared::{Largest, LargestInput};
use crate::{Invalid, JobContext, JobError};

/// The generators count their work, so this is only a backstop.
const CPU: Duration = Duration::from_secs(120);
const ALLOWED_TIMEOUTS: u32 = 30;

const TOO_LARGE: &str = "they pass the limit of 32 MiB or 2,000,000 elements";
const NOT_GENERATED: &str = "none that meets every condition could be generated";

pub(super) fn ask(
    context: &JobContext,
    oracle: &dyn Oracle,
    values: Values,
    ceiling: Sizes,
) -> Result<Generated, JobError> {
    let request = request::Largest {
        admitted: oracle.admitted()?,
        values,
        ceiling,
    };
    // A grammar is handled in this process. A contract is C, which only the confined analysis may read.
    if let Admitted::Grammar(_) = request.admitted {
        return request.answer().map_err(JobError::internal);
    }
    match context.ask(request, CPU)? {
        Ok(reply) => reply.map_err(JobError::internal),
        Err(Died::Crashed(how)) => Err(JobError::internal(format!("the analysis crashed: {how}"))),
        // The analysis ran out of time, memory or room for its reply.
        Err(_) => Ok(Generated {
            sizes: ceiling,
            is_cut: true,
            is_costly: true,
            ..Generated::default()
        }),
    }
}

/// The result of generating inputs under one size ceiling.
#[derive(Default)]
struct Round {
    stored: Vec<LargestInput>,
    /// Whether the reference succeeded on one of the inputs. An input that is already known is not stored.
    has_valid: bool,
    /// Why they are not enough, unless the reference is simply wrong on them.
    obstacle: Option<String>,
    sizes: Sizes,
    is_cut: bool,
    is_open: bool,
}

/// Lowers the ceiling until there are valid inputs. `known` are the inputs that every program is run on anyway.
pub(crate) fn prepare(
    context: &JobContext,
    oracle: &dyn Oracle,
    known: &[&Input],
) -> Result<Largest, JobError> {
    let mut allowance = Allowance::new(context, ALLOWED_TIMEOUTS);
    let (mut ceiling, mut obstacle) = (Sizes::MOST, None);
    loop {
        let round = round(context, oracle, ceiling, known)?;
        if ceiling == Sizes::MOST && round.is_cut {
            obstacle = Some(TOO_LARGE.to_owned());
        }
        obstacle = obstacle.or(round.obstacle);
        match round.sizes.lowered() {
            Some(lower) if !round.has_valid && allowance.take() => ceiling = lower,
            // Where the teacher has stated no limit there is no largest input, and any size that can be run will do.
            _ => {
                let falls_short = round.is_cut || !round.has_valid && !round.is_open;
                return Ok(Largest {
                    inputs: round.stored,
                    gap: obstacle.filter(|_| falls_short),
                });
            }
        }
    }
}

fn round(
    context: &JobContext,
    oracle: &dyn Oracle,
    ceiling: Sizes,
    known: &[&Input],
) -> Result<Round, JobError> {
    let (mut round, mut tried) = (Round::default(), Vec::new());
    for values in Values::ALL {
        let generated = ask(context, oracle, values, ceiling)?;
        let has_size = generated.sizes != Sizes::default();
        if !round.has_valid {
            (round.sizes, round.is_cut, round.is_open) =
                (generated.sizes, generated.is_cut, generated.is_open);
        }
        // For inputs that are only a few numbers, the pool lacks only the one with the greatest stated values.
        if !has_size && (generated.is_open || round.has_valid) {
            break;
        }
        let Some(input) = generated.input else {
            let why = if generated.is_costly {
                TOO_LARGE
            } else {
                NOT_GENERATED
            };
            round.obstacle = round.obstacle.or(has_size.then(|| why.into()));
            if generated.is_costly && !round.has_valid {
                break;
            }
            continue;
        };
        let digest = Digest::of(&serde_json::to_vec(&input).map_err(JobError::internal)?);
        if known.contains(&&input) || tried.contains(&digest) {
            round.has_valid |= known.contains(&&input);
            continue;
        }
        tried.push(digest);
        match oracle.expect(&input)? {
            Ok(trial) => {
                round.has_valid = true;
                round
                    .stored
                    .push(LargestInput::new(context, values, generated.sizes, &trial)?);
            }
            Err(Invalid::TooDemanding(_, cause)) if !round.has_valid => {
                round.obstacle = Some(format!("the reference passes a limit on them ({cause})"));
                break;
            }
            Err(_) => {}
        }
    }
    Ok(round)
}
