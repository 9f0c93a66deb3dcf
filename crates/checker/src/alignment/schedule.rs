//! Whose turn it is. No proof depends on this, as long as each turn moves a program that has not ended.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use proofmark_symbolic::{Activity, Pauses, Thread};
use serde::{Deserialize, Serialize};

use crate::{Repeat, Side, State};

pub(super) const SIDES: [Side; 2] = [Side::Reference, Side::Submission];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub pauses: Pauses,
    /// Whether a program that has printed more than the other waits for it.
    pub follows_output: bool,
    /// Whether a program that has read more than the other waits for it.
    pub follows_input: bool,
    /// For the reference and the submission, by [`Thread::site`]. A site that is missing has stage 0.
    /// In a loop that is repeated, it has one prime for each pass before.
    pub stages: [BTreeMap<String, Stage>; 2],
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Repeat>,
}

/// The program at the earlier stage moves alone, and at equal stages both move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    pub number: u32,
    /// The extra turns that it takes when both have come to this stage.
    pub head_start: u8,
}

impl Schedule {
    pub(super) fn stage(&self, state: &State, side: Side) -> Stage {
        let pass = state.pass.as_ref().filter(|_| {
            self.repeat
                .as_ref()
                .is_some_and(|repeat| repeat.side == side)
        });
        let site =
            state.threads[side as usize].site() + &"'".repeat(pass.map_or(0, |pass| pass.number));
        self.stages[side as usize]
            .get(&site)
            .copied()
            .unwrap_or_default()
    }

    /// The stage that both have come to.
    pub(super) fn shared_stage(&self, state: &State) -> Option<u32> {
        let [one, other] = SIDES.map(|side| self.stage(state, side).number);
        (one == other).then_some(one)
    }

    /// The side that has printed less, or else read less, than the schedule wants.
    pub(super) fn lagging(&self, state: &State) -> Option<Side> {
        let [reference, submission] = &state.threads;
        let both_run = state.threads.iter().all(|thread| thread.ending().is_none());
        let behind = |order: Ordering| {
            order.is_ne().then_some(if order.is_lt() {
                Side::Reference
            } else {
                Side::Submission
            })
        };
        let printed = behind(reference.backlog().cmp(&submission.backlog()))
            .filter(|_| self.follows_output && both_run);
        let lead = (reference.position() - submission.position())
            .constant()
            .filter(|_| self.follows_input);
        let read =
            || behind(lead?.cmp(&0)).filter(|&side| is_reading(&state.threads[side as usize]));
        printed.or_else(read)
    }

    /// Those whose turn it is. They have not ended, and there is one unless both have.
    pub(super) fn movers(&self, state: &State) -> Vec<Side> {
        let mut running = SIDES.to_vec();
        running.retain(|&side| state.threads[side as usize].ending().is_none());
        if let Some(side) = self.lagging(state) {
            return vec![side];
        }
        if !(self.follows_input && state.threads.iter().all(is_reading)) {
            let first = running
                .iter()
                .map(|&side| self.stage(state, side).number)
                .min();
            running.retain(|&side| Some(self.stage(state, side).number) == first);
        }
        running
    }
}

fn is_reading(thread: &Thread) -> bool {
    thread.activity() == Some(Activity::Reading)
}
