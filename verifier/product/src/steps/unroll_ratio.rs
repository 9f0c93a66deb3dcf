//! Aligns loops that iterate at different rates. The *follower* moves only after a *leader* has completed an iteration,
//! and then takes a fixed number of steps. That suits a loop which is unrolled, tiled, or as long as two other runs
//! together.
//!
//! An unroll ratio only chooses which runs move, so it cannot make a proof unsound.

use std::collections::{BTreeMap, BTreeSet};

use proofmark_symbolic::{Path, Pauses, Step, Thread};
use serde::{Deserialize, Serialize};

use crate::State;

/// A leader passes at most this many loop heads in one step.
const MAX_PASSED: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnrollRatio {
    /// The leading runs, in the order in which they lead.
    pub leaders: Vec<usize>,
    /// The leaders' loops, by the site of each loop's head.
    pub loops: BTreeMap<String, Round>,
    pub follower: usize,
    /// The site of the follower's loop.
    pub site: String,
}

/// One iteration of a leader's loop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    /// The sites at which the loop and its inner loops pause.
    pub sites: BTreeSet<String>,
    /// The steps that the follower takes for each iteration. If 0, the leader does not stop at this loop's head.
    #[serde(rename = "turns")]
    pub steps: u8,
}

fn paused_at(thread: &Thread) -> Option<String> {
    thread.activity().map(|_| thread.site())
}

impl UnrollRatio {
    /// Whether a run is in one of the loops.
    pub(super) fn is_in_loop(&self, state: &State, run: usize) -> bool {
        let site = state.threads.get(run).and_then(paused_at);
        site.is_some_and(|site| match self.leaders.contains(&run) {
            true => self.loops.values().any(|round| round.sites.contains(&site)),
            false => run == self.follower && site == self.site,
        })
    }

    pub(super) fn leader(&self, state: &State) -> Option<usize> {
        (self.leaders.iter().copied()).find(|&run| self.is_in_loop(state, run))
    }

    /// Takes one step of a leader, and the follower's steps that go with it.
    pub(super) fn lead(
        &self,
        path: &mut Path,
        state: &mut State,
        run: usize,
        pauses: Pauses,
    ) -> Step<()> {
        for _ in 0..MAX_PASSED {
            let from = paused_at(&state.threads[run]).filter(|_| self.is_in_loop(state, run));
            state.threads[run].advance(path, Some(pauses))?;
            let round = paused_at(&state.threads[run]).and_then(|site| self.loops.get(&site));
            let steps = match (from, round) {
                (Some(from), Some(round)) if round.sites.contains(&from) => round.steps,
                // The leaders have left their loops. Let the follower take its remaining steps, which are fewer than
                // one iteration's worth.
                (Some(_), _) if self.leader(state).is_none() => self
                    .loops
                    .values()
                    .map(|round| round.steps)
                    .max()
                    .unwrap_or(0),
                _ => 0,
            };
            for _ in 0..steps {
                if self.is_in_loop(state, self.follower) {
                    state.threads[self.follower].advance(path, Some(pauses))?;
                }
            }
            if round.is_none_or(|round| round.steps > 0) {
                break;
            }
        }
        Ok(())
    }
}
