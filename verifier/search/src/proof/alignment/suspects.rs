//! Picks the nodes from which an attempt is likeliest to raise an alarm.
//!
//! Invariants only get weaker. So an alarm under a node's first invariant ends the attempt at once, and no time goes
//! into the invariants of the loops before it.

use std::cmp::Reverse;

use proofmark_product::State;

use super::sample_traces::SampleTraces;
use super::segments::ENOUGH_POINTS;

const MAX_SUSPECTS: usize = 4;

/// The sampled nodes where a run moved when an earlier attempt failed and, if the schedule `is_doubtful`, the last ones.
pub(super) fn suspects(
    traces: &SampleTraces,
    failures: &[(State, Vec<usize>)],
    is_doubtful: bool,
) -> Vec<usize> {
    let has_failed = |node: usize| {
        let threads = &traces.nodes[node].state.threads;
        failures.iter().any(|(failed, movers)| {
            (movers.iter()).any(|&run| failed.threads[run].site() == threads[run].site())
        })
    };
    // The invariant of any other node also has facts of its predecessor.
    let stands_alone = |node: usize| {
        traces.points[node].len() >= ENOUGH_POINTS
            && (traces.nodes[node].cut.extents.iter()).all(|extent| extent.columns.is_none())
    };
    let mut nodes: Vec<_> = (0..traces.nodes.len())
        .filter(|&node| stands_alone(node) && (is_doubtful || has_failed(node)))
        .collect();
    let phases = traces.phases();
    nodes.sort_by_cached_key(|&node| Reverse((has_failed(node), phases[node], node)));
    nodes.truncate(MAX_SUSPECTS);
    nodes
}
