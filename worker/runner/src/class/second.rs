//! The second round of one submission: runs the class's witnesses, and then tries a proof through the nearest stepping
//! stones.
//!
//! A witness is tried exactly as the first round tries a generated input, so a bug gets the same verdict
//! whichever round finds it.

use proofmark_model::verdict::{Proof, Refutation, Screening};
use proofmark_model::{Digest, Method};
use proofmark_plan::{Revision, Subject};
use proofmark_search::{AnalysisInput, Request};

use super::{ClassPool, FORMAT, PooledStone, stone};
use crate::screen::{self, Screened};
use crate::{JobContext, JobError, Prepared, prepared, proof};

/// Shares of `[budget] proof`. Screening spends 15% of what it is given, so the two add up to a half.
const SCREENING_SHARE: f64 = 1.0 / 3.0;
const STONES_SHARE: f64 = 0.45;
const NEAREST: usize = 3;

pub(crate) fn run(
    context: &JobContext,
    subject: &Subject,
    methods: &[Method],
    screening: Screening,
    pool: Digest,
) -> Result<Revision, JobError> {
    let pool: ClassPool = prepared::load_versioned(context.blobs, pool, FORMAT)?;
    let prepared = Prepared::load(context.blobs, subject.prepared)?;
    let (tests, generated) = (prepared.tests(context)?, prepared.pool(context)?);
    let analysis_input = context.analysis_input(&subject.files, &tests, &generated)?;

    let witnesses = pool.trials(context)?;
    let mut screening = screening;
    if !witnesses.is_empty() {
        let analysis_input = analysis_input.clone().map(|mut analysis_input| {
            analysis_input.settings.budget.proof *= SCREENING_SHARE;
            analysis_input.tests.clear();
            analysis_input.pool = witnesses.iter().map(|trial| trial.input.clone()).collect();
            analysis_input
        });
        let refuted = |refutation, finding| {
            let proof = Some(Proof::Refuted(refutation));
            Ok(Revision { proof, finding })
        };
        match screen::run(
            context,
            &subject.files,
            &prepared,
            analysis_input,
            [&[], &witnesses],
        )? {
            Screened::Faulty(finding) => return refuted(Refutation::from(&finding), Some(finding)),
            Screened::Wrong(refutation) => return refuted(refutation, None),
            Screened::Inconclusive(_) => screening = Screening::Inconclusive,
            Screened::Passed { .. } => {}
        }
        let excused = context.excuses.seen.take();
        if !excused.allows_proof() {
            let proof = excused.disputed.map(Proof::Refuted);
            return Ok(Revision {
                proof,
                finding: None,
            });
        }
    }

    let proof = match analysis_input {
        Ok(analysis_input) if screening == Screening::Complete && !pool.stones.is_empty() => {
            through_stones(context, analysis_input, &pool.stones, methods)?
        }
        _ => None,
    };
    Ok(Revision {
        proof: proof.filter(|proof| proof::shortfall(proof, &tests).is_none()),
        finding: None,
    })
}

fn through_stones(
    context: &JobContext,
    mut analysis_input: Box<AnalysisInput>,
    stones: &[PooledStone],
    methods: &[Method],
) -> Result<Option<Proof>, JobError> {
    let request = Request::Nearest {
        program: context.authored(analysis_input.submission.clone()),
        models: stones.iter().map(|stone| stone.graph.clone()).collect(),
    };
    let order: Vec<usize> = context.analyse(&request, 0.0)?.unwrap_or_default();
    let (mut nearest, mut loaded) = (Vec::new(), Vec::new());
    for pooled in order.iter().filter_map(|&position| stones.get(position)) {
        if nearest.len() < NEAREST
            && let Some(stone) = stone::load(context, pooled.stone)?
        {
            nearest.push(pooled);
            loaded.push(stone);
        }
    }
    if nearest.is_empty() {
        return Ok(None);
    }

    analysis_input.settings.budget.proof *= STONES_SHARE;
    let seconds = analysis_input.settings.budget.proof;
    let request = Request::ProveThrough(analysis_input, loaded, methods.to_vec());
    let found: Option<(usize, Proof)> = context.analyse(&request, seconds)?.unwrap_or_default();
    Ok(found.map(|(position, mut proof)| {
        if let Proof::Proved { through, .. } = &mut proof {
            *through = nearest.get(position).map(|stone| stone.name.clone());
        }
        proof
    }))
}
