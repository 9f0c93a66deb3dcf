//! Proves a submission against stepping stones: programs that are already proved, and that resemble
//! it more than the reference does.
//!
//! A failed search is inconclusive. In particular, a difference from a stone is never reported,
//! since only the reference defines what is right.

use proofmark_checker::{Certificate, Chain, Proved, StoneSource, check};
use proofmark_ir::Unit;
use proofmark_model::Method;
use proofmark_model::verdict::Proof;
use proofmark_product::Task;
use proofmark_smt::Budget;
use serde::{Deserialize, Serialize};

use crate::{AnalysisInput, align};

/// Each stone's share of the remaining budget, so the nearest gets the most. The rest is for
/// checking a chain.
const STONE_SHARE: f64 = 0.4;
const UNROLLING_SHARE: f64 = 0.05;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stone {
    pub units: Vec<Unit>,
    /// The certificate of the stone's proof against the reference, as a result stores it.
    pub certificate: serde_json::Value,
}

/// The best proof through one of the stones, with that stone's position. It may use the whole proof
/// budget. Empty `methods` means all of them.
pub fn prove_through(
    analysis_input: &AnalysisInput,
    stones: &[Stone],
    methods: &[Method],
) -> Option<(usize, Proof)> {
    let budget = Budget::of_seconds(analysis_input.settings.budget.proof);
    let search = |task: &Task| {
        let mut assuming = None;
        for (position, stone) in stones.iter().enumerate() {
            match chain(task, analysis_input, stone, methods, &budget) {
                Some(proved) if proved.assumes().is_empty() => return Some((position, proved)),
                Some(proved) => assuming = assuming.or(Some((position, proved))),
                None => {}
            }
        }
        assuming
    };
    let (position, proved) = analysis_input.with_task(search).ok()??;
    Some((position, proved.into()))
}

fn chain(
    task: &Task,
    analysis_input: &AnalysisInput,
    stone: &Stone,
    methods: &[Method],
    budget: &Budget,
) -> Option<Proved> {
    let first = Certificate::deserialize(&stone.certificate).ok()?;
    let source = StoneSource {
        units: stone.units.clone(),
        flags: analysis_input.settings.build.flags.clone(),
    };
    let against_stone = Task {
        reference: &source.lower()?,
        ..*task
    };
    let second = link(&against_stone, methods, &budget.share(STONE_SHARE))?;
    let chain = Chain {
        stone: source.digest(),
        first,
        second: second.certificate().clone(),
        source: Some(source),
    };
    check(task, Certificate::Chain(Box::new(chain)), budget).ok()
}

fn link(task: &Task, methods: &[Method], budget: &Budget) -> Option<Proved> {
    let may_try = |method| {
        (methods.is_empty() || methods.contains(&method)) && task.order_dependence().is_none()
    };
    let spacing = task.spacing();
    let unroll = || {
        let budget = budget.share(UNROLLING_SHARE);
        check(task, Certificate::unrolling(spacing), &budget).ok()
    };
    (may_try(Method::Unrolling).then(unroll).flatten())
        .or_else(|| may_try(Method::Alignment).then(|| align(task, budget))?)
}
