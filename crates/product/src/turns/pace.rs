//! One loop that keeps pace with others: it moves only after one of them has made a round, and then by a set number
//! of turns. That suits a loop which is unrolled, cut into tiles, or as long as two other runs together.
//!
//! It only chooses who moves, so nothing here can make a proof wrong.

use std::collections::{BTreeMap, BTreeSet};

use proofmark_symbolic::{Path, Pauses, Step, Thread};
use serde::{Deserialize, Serialize};

use crate::State;

/// Of the loops that a leader goes through in one turn.
const MAX_PASSED: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pace {
    /// They lead one after the other.
    pub leaders: Vec<usize>,
    /// Theirs, by the site of the head.
    pub loops: BTreeMap<String, Round>,
    pub follower: usize,
    /// Of the follower's loop.
    pub site: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    /// Where the loop and those inside it pause.
    pub sites: BTreeSet<String>,
    /// What the follower takes for each round. With none, the leader does not stop at the head.
    pub turns: u8,
}

fn paused_at(thread: &Thread) -> Option<String> {
    thread.activity().map(|_| thread.site())
}

impl Pace {
    /// Whether a run is in one of the loops.
    pub(super) fn holds(&self, state: &State, run: usize) -> bool {
        let site = state.threads.get(run).and_then(paused_at);
        site.is_some_and(|site| match self.leaders.contains(&run) {
            true => self.loops.values().any(|round| round.sites.contains(&site)),
            false => run == self.follower && site == self.site,
        })
    }

    pub(super) fn leader(&self, state: &State) -> Option<usize> {
        (self.leaders.iter().copied()).find(|&run| self.holds(state, run))
    }

    /// A leader's turn, and those that the follower takes for it.
    pub(super) fn lead(
        &self,
        path: &mut Path,
        state: &mut State,
        run: usize,
        pauses: Pauses,
    ) -> Step<()> {
        for _ in 0..MAX_PASSED {
            let from = paused_at(&state.threads[run]).filter(|_| self.holds(state, run));
            state.threads[run].advance(path, Some(pauses))?;
            let round = paused_at(&state.threads[run]).and_then(|site| self.loops.get(&site));
            let turns = match (from, round) {
                (Some(from), Some(round)) if round.sites.contains(&from) => round.turns,
                // What is left of the follower's loop is less than a round.
                (Some(_), _) if self.leader(state).is_none() => self
                    .loops
                    .values()
                    .map(|round| round.turns)
                    .max()
                    .unwrap_or(0),
                _ => 0,
            };
            for _ in 0..turns {
                if self.holds(state, self.follower) {
                    state.threads[self.follower].advance(path, Some(pauses))?;
                }
            }
            if round.is_none_or(|round| round.turns > 0) {
                break;
            }
        }
        Ok(())
    }
}
