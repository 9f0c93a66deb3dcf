//! Whose turn it is. No proof depends on this, as long as each turn moves a program that has not ended.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use proofmark_symbolic::{Activity, Path, Pauses, Step, Thread};
use serde::{Deserialize, Serialize};

use crate::{Pace, Repeat, State};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub pauses: Pauses,
    /// Whether a program that has printed more than the other waits for it.
    pub follows_output: bool,
    /// Whether a program that has read more than the other waits for it.
    pub follows_input: bool,
    /// For each run, by [`Thread::site`]. A site that is missing has stage 0.
    /// In a loop that is repeated, it has one prime for each pass before.
    pub stages: Vec<BTreeMap<String, Stage>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Repeat>,
    /// Whether runs that hold the same term share its variable in a node.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shares_values: bool,
    /// The runs in its loops wait until all others have come there too, or have ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pace: Option<Pace>,
}

/// A turn that is more than going on to the next pause.
pub(super) enum Turn<'s> {
    Repeats(&'s Repeat),
    Leads(&'s Pace, usize),
}

impl Turn<'_> {
    pub(super) fn advance(&self, path: &mut Path, state: &mut State, pauses: Pauses) -> Step<()> {
        match *self {
            Self::Repeats(repeat) => repeat.advance(path, state, pauses),
            Self::Leads(pace, run) => pace.lead(path, state, run, pauses),
        }
    }
}

/// The program at the earlier stage moves alone, and at equal stages both move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    pub number: u32,
    /// The extra turns that it takes when both have come to this stage.
    pub head_start: u8,
}

impl Schedule {
    /// All runs move in every turn.
    pub fn lockstep(pauses: Pauses) -> Self {
        Self {
            pauses,
            follows_output: false,
            follows_input: false,
            stages: Vec::new(),
            repeat: None,
            shares_values: false,
            pace: None,
        }
    }

    pub(super) fn repeat_of(&self, run: usize) -> Option<Turn<'_>> {
        match (&self.repeat, &self.pace) {
            // A pass must see every turn of its run, so a schedule that repeats has no pace.
            (Some(repeat), _) => (repeat.side as usize == run).then_some(Turn::Repeats(repeat)),
            (None, Some(pace)) => pace
                .leaders
                .contains(&run)
                .then_some(Turn::Leads(pace, run)),
            (None, None) => None,
        }
    }

    pub(super) fn stage(&self, state: &State, run: usize) -> Stage {
        let pass = self.repeat_of(run).and(state.pass.as_ref());
        let site = state.threads[run].site() + &"'".repeat(pass.map_or(0, |pass| pass.number));
        let stage = self.stages.get(run).and_then(|stages| stages.get(&site));
        stage.copied().unwrap_or_default()
    }

    /// The stage that all have come to.
    pub(super) fn shared_stage(&self, state: &State) -> Option<u32> {
        let mut numbers = (0..state.threads.len()).map(|run| self.stage(state, run).number);
        numbers
            .next()
            .filter(|&first| numbers.all(|number| number == first))
    }

    /// The one of two that has printed less, or else read less, than the schedule wants.
    pub(super) fn lagging(&self, state: &State) -> Option<usize> {
        let [reference, submission] = &state.threads[..] else {
            return None;
        };
        let both_run = state.threads.iter().all(Thread::is_running);
        let behind = |order: Ordering| order.is_ne().then_some(usize::from(order.is_gt()));
        let printed = behind(reference.backlog().cmp(&submission.backlog()))
            .filter(|_| self.follows_output && both_run);
        let lead = (reference.position() - submission.position())
            .constant()
            .filter(|_| self.follows_input);
        let read = || behind(lead?.cmp(&0)).filter(|&run| is_reading(&state.threads[run]));
        printed.or_else(read)
    }

    /// Those whose turn it is. They are under way, and there is one unless none is.
    pub fn movers(&self, state: &State) -> Vec<usize> {
        let mut running = state.running();
        if let Some(run) = self.lagging(state) {
            return vec![run];
        }
        if let Some(pace) = &self.pace {
            if running.iter().all(|&run| pace.holds(state, run)) {
                return pace.leader(state).map_or(running, |leader| vec![leader]);
            }
            running.retain(|&run| !pace.holds(state, run));
        }
        if !(self.follows_input && state.threads.iter().all(is_reading)) {
            let first = running
                .iter()
                .map(|&run| self.stage(state, run).number)
                .min();
            running.retain(|&run| Some(self.stage(state, run).number) == first);
        }
        running
    }
}

fn is_reading(thread: &Thread) -> bool {
    thread.activity() == Some(Activity::Reading)
}
