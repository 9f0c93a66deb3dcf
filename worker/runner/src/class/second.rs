//! The second round of one submission: runs the class's witnesses, and then tries a proof through the nearest stepping
//! stones.
//!
//! A witness is tried exactly as the first round tries a generated input, so a bug gets the same verdict
//! whichever round finds it.

use proofmark_model::verdict::{Proof, Refutation, Screening};
use proofmark_model::{Digest, Method};
use proofmark_plan::{Revision, Subject};
use proofmark_search::AnalysisInput;
use proofmark_search::request::{Nearest, ProveThrough};

use super::{ClassPool, FORMAT, PooledStone, stone};
use crate::{JobContext, JobError, Prepared, Search, prepared, proof, screen};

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
            analysis_input
        });
        let refuted = |refutation, finding| {
            let proof = Some(Proof::Refuted(refutation));
            Ok(Revision { proof, finding })
        };
        let files = &subject.files;
        if let Some(finding) = screen::first_fault(context, files, analysis_input, &witnesses)? {
            return refuted(Refutation::from(&finding), Some(finding));
        }
        match context.refute(&prepared, &context.binary(files)?, &witnesses)? {
            Search::Refuted(refutation) => return refuted(*refutation, None),
            Search::Inconclusive(_) => screening = Screening::Inconclusive,
            Search::Passed => {}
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
        // This job runs make again, and a student's Makefile could now build another program than was tested.
        Ok(_) if context.has_own_makefile(&subject.files) => None,
        Ok(analysis_input) if screening == Screening::Complete && !pool.stones.is_empty() => {
            through_stones(context, analysis_input, &pool.stones, methods)?
        }
        _ => None,
    };
    Ok(Revision {
        proof: proof.filter(|proof| proof::shortfall(context, proof).is_none()),
        finding: None,
    })
}

fn through_stones(
    context: &JobContext,
    mut analysis_input: AnalysisInput,
    stones: &[PooledStone],
    methods: &[Method],
) -> Result<Option<Proof>, JobError> {
    let request = Nearest {
        program: context.authored(analysis_input.submission.clone()),
        models: stones.iter().map(|stone| stone.graph.clone()).collect(),
    };
    let order = context.analyse(request, 0.0)?.unwrap_or_default();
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
    let request = ProveThrough {
        analysis_input,
        stones: loaded,
        methods: methods.to_vec(),
    };
    let found = context.analyse(request, seconds)?.unwrap_or_default();
    Ok(found.map(|(position, mut proof)| {
        if let Proof::Proved { through, .. } = &mut proof {
            *through = nearest.get(position).map(|stone| stone.name.clone());
        }
        proof
    }))
}
