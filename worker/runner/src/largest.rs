//! Runs the largest valid inputs, which show what no proof covers: that a program is too slow, or needs too much
//! memory. They also show an overflow that only a long input causes.
//!
//! They are kept apart from the pool, each compressed in a blob of its own, and only a program that nothing else
//! refutes is run on them. Where they cannot be run, a proof is reported as a bound that says so.

pub(crate) mod equivalence;
mod generate;

use proofmark_model::verdict::{Proof, Reason, Refutation};
use proofmark_model::{Input, Obstacle};
use proofmark_search::{Admitted, Sizes, Values, is_oversized};

use crate::prepared::{Largest, LargestInput};
use crate::{Invalid, JobContext, JobError, Trial, deflate};
pub(crate) use generate::prepare;

/// The most that a row's witnesses may take as JSON: that of `proof`, and those of all properties together. A job's
/// result travels in one message of at most 4 MiB.
const WITNESS_BYTES: usize = 2 << 20;
pub(crate) const PROPERTY_WITNESS_BYTES: usize = 3 << 19;
/// An input that takes at most this much as JSON is not oversized.
const SMALL_BYTES: usize = 200_000;
/// How many smaller sizes are tried for a witness.
const BISECTIONS: usize = 8;

/// What the largest inputs show of one program.
pub(crate) enum Shown {
    Passed,
    Refuted(Box<Refutation>),
    /// It was not seen to pass them, for this reason.
    NotRun(String),
    /// It fails with this message, but on no input that is small enough to store in a row.
    Unreportable(String),
}

/// Says which inputs are valid: for the assignment, or for one property.
pub(crate) trait Oracle {
    fn admitted(&self) -> Result<Admitted, JobError>;

    /// The trial for an admitted input, if the reference succeeds on it.
    fn expect(&self, input: &Input) -> Result<Result<Trial, Invalid>, JobError>;
}

/// Runs a program on trials. If the flag is set, it first looks for undefined behaviour on them.
type Judge<'j> = dyn FnMut(&[Trial], bool) -> Result<Shown, JobError> + 'j;

impl Largest {
    /// What the teacher should know, if the largest inputs cannot be run.
    pub fn warning(&self) -> Option<String> {
        let why = self.gap.as_ref()?;
        Some(format!(
            "the largest inputs that it admits cannot be run, since {why}; a right submission is therefore \
             `bounded` and not `proved`, so narrow their sizes or raise `[limits]`"
        ))
    }
}

impl Shown {
    /// Combines this result with `proof` into the final verdict. `proved` says what a proof shows of each input.
    pub fn applied_to(self, proof: Proof, proved: &str) -> Proof {
        let not_run =
            |why| format!("it was not seen to pass the largest valid inputs, since {why}");
        match (self, proof) {
            (Self::Refuted(refutation), _) => Proof::Refuted(*refutation),
            (Self::Unreportable(message), _) => Proof::unknown(
                Obstacle::LargestInputs,
                format!(
                    "it fails on an input that is too large to be kept as a witness: {message}"
                ),
            ),
            (Self::NotRun(why), Proof::Proved { .. }) => Proof::bounded(
                Obstacle::LargestInputs,
                format!(
                    "{proved} on any valid input on which it stays within the limits; {}",
                    not_run(why)
                ),
            ),
            (
                Self::NotRun(why),
                Proof::Bounded {
                    bound,
                    size,
                    rounding,
                    obstacle,
                },
            ) => Proof::Bounded {
                size,
                rounding,
                obstacle,
                bound: format!("{bound}; {}", not_run(why)),
            },
            (_, proof) => proof,
        }
    }
}

/// Runs a program on the largest inputs, given what is known of it so far.
pub(crate) fn run(
    context: &JobContext,
    largest: Option<&Largest>,
    oracle: &dyn Oracle,
    judge: &mut Judge,
    proof: &Proof,
    witness_bytes: usize,
) -> Result<Shown, JobError> {
    let Some(Largest { inputs, gap }) = largest else {
        return Ok(Shown::NotRun(
            "an earlier version prepared the assignment; grade it again".into(),
        ));
    };
    // A proof has ruled out undefined behaviour on every input.
    let look_for_faults = !matches!(proof, Proof::Proved { .. });
    // Small ones go together, which saves builds. Large ones go one at a time, which saves memory.
    let is_small = |stored: &&LargestInput| stored.bytes <= witness_bytes.min(SMALL_BYTES);
    let (small, large): (Vec<_>, Vec<_>) = inputs.iter().partition(is_small);
    let mut doubt = gap.clone();
    for group in [&small[..]]
        .into_iter()
        .chain(large.chunks(1))
        .filter(|group| !group.is_empty())
    {
        let trials: Vec<_> = group
            .iter()
            .map(|stored| stored.load(context))
            .collect::<Result<_, _>>()?;
        let shown = judge(&trials, look_for_faults)?;
        drop(trials);
        match shown {
            // A witness among the small ones is returned as it is.
            Shown::Refuted(refutation) => {
                return group[0].smallest(context, oracle, judge, *refutation, witness_bytes);
            }
            Shown::NotRun(why) => _ = doubt.get_or_insert(why),
            Shown::Passed | Shown::Unreportable(_) => {}
        }
    }
    Ok(doubt.map_or(Shown::Passed, Shown::NotRun))
}

impl LargestInput {
    fn new(
        context: &JobContext,
        values: Values,
        sizes: Sizes,
        trial: &Trial,
    ) -> Result<Self, JobError> {
        let store = |bytes: &[u8]| deflate::put(context.blobs, bytes);
        let json = serde_json::to_vec(&trial.input).map_err(JobError::internal)?;
        Ok(Self {
            values,
            sizes,
            bytes: json.len(),
            input: store(&json)?,
            output: store(&trial.expected.stdout)?,
            others: (trial.expected.others.iter())
                .map(|(channel, text)| Ok((channel.clone(), store(text)?)))
                .collect::<Result<_, JobError>>()?,
        })
    }

    fn load(&self, context: &JobContext) -> Result<Trial, JobError> {
        let load = |digest| deflate::get(context.blobs, digest);
        let input = serde_json::from_slice(&load(self.input)?).map_err(JobError::internal)?;
        let mut trial = Trial::generated(input, load(self.output)?);
        for (channel, text) in &self.others {
            trial
                .expected
                .others
                .insert(channel.clone(), load(*text)?.into());
        }
        Ok(trial)
    }

    /// Bisects the size of this input, until the witness is small enough for the usual shrinking or stops getting smaller.
    fn smallest(
        &self,
        context: &JobContext,
        oracle: &dyn Oracle,
        judge: &mut Judge,
        mut best: Refutation,
        witness_bytes: usize,
    ) -> Result<Shown, JobError> {
        let fits = |refutation: &Refutation| {
            serde_json::to_vec(&refutation.witness).is_ok_and(|json| json.len() <= witness_bytes)
        };
        // The bisection measures sizes in fractions of the original, which is `whole`.
        let whole = 1 << BISECTIONS;
        let (mut passes, mut fails) = (0, whole);
        for _ in 0..BISECTIONS {
            // The size at which a run times out differs between machines, so a timeout is bisected only if its witness
            // does not fit.
            let may_shrink =
                passes == 0 && best.reason != Reason::Timeout && is_oversized(&best.witness);
            if !may_shrink && fits(&best) {
                break;
            }
            let middle = (passes + fails) / 2;
            let [stated, open] =
                [self.sizes.stated, self.sizes.open].map(|size| size * middle / whole);
            let generated = generate::ask(context, oracle, self.values, Sizes { stated, open })?;
            let shown = match generated
                .input
                .map(|input| oracle.expect(&input))
                .transpose()?
            {
                Some(Ok(trial)) => judge(&[trial], best.reason == Reason::UndefinedBehaviour)?,
                _ => Shown::Passed,
            };
            match shown {
                Shown::Refuted(smaller) if smaller.reason == best.reason => {
                    (best, fails) = (*smaller, middle)
                }
                _ => passes = middle,
            }
        }
        Ok(match fits(&best) {
            true => Shown::Refuted(best.into()),
            false => Shown::Unreportable(best.message),
        })
    }
}
