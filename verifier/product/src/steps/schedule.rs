//! The schedule, which decides which runs move in each step. Every schedule is sound, as long as each step moves a run
//! that has not ended.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use proofmark_symbolic::{Activity, Path, Pauses, Step, Thread};
use serde::{Deserialize, Serialize};

use crate::{Repeat, State, UnrollRatio};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub pauses: Pauses,
    /// Whether a program that has printed more than the other waits for it.
    pub follows_output: bool,
    /// Whether a program that has read more than the other waits for it.
    pub follows_input: bool,
    /// The stages of each run, by [`Thread::site`]. A missing site has stage 0. In a repeated loop, a site's name ends
    /// in one `'` for each earlier pass.
    pub stages: Vec<BTreeMap<String, Stage>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Repeat>,
    /// Whether runs that hold the same term share its variable in a node.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shares_values: bool,
    /// If set, a run in one of the ratio's loops waits until all other runs are in those loops too, or have ended.
    #[serde(rename = "pace", default, skip_serializing_if = "Option::is_none")]
    pub unroll_ratio: Option<UnrollRatio>,
}

/// A step that does more than advance one run to its next pause.
pub(super) enum SpecialStep<'s> {
    Repeats(&'s Repeat),
    Leads(&'s UnrollRatio, usize),
}

impl SpecialStep<'_> {
    pub(super) fn advance(&self, path: &mut Path, state: &mut State, pauses: Pauses) -> Step<()> {
        match *self {
            Self::Repeats(repeat) => repeat.advance(path, state, pauses),
            Self::Leads(unroll_ratio, run) => unroll_ratio.lead(path, state, run, pauses),
        }
    }
}

/// A phase of the schedule. The run at the earlier stage moves alone, and at equal stages both move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    pub number: u32,
    /// The extra steps that this run takes when all runs have reached this stage.
    pub head_start: u8,
}

impl Schedule {
    /// The schedule in which all runs move in every step.
    pub fn lockstep(pauses: Pauses) -> Self {
        Self {
            pauses,
            follows_output: false,
            follows_input: false,
            stages: Vec::new(),
            repeat: None,
            shares_values: false,
            unroll_ratio: None,
        }
    }

    pub(super) fn special_step(&self, run: usize) -> Option<SpecialStep<'_>> {
        match (&self.repeat, &self.unroll_ratio) {
            // A pass must see every step of its run, so a schedule that repeats a loop ignores its unroll ratio here.
            (Some(repeat), _) => {
                (repeat.side as usize == run).then_some(SpecialStep::Repeats(repeat))
            }
            (None, Some(unroll_ratio)) => unroll_ratio
                .leaders
                .contains(&run)
                .then_some(SpecialStep::Leads(unroll_ratio, run)),
            (None, None) => None,
        }
    }

    pub(super) fn stage(&self, state: &State, run: usize) -> Stage {
        let pass = self.special_step(run).and(state.pass.as_ref());
        let site = state.threads[run].site() + &"'".repeat(pass.map_or(0, |pass| pass.number));
        let stage = self.stages.get(run).and_then(|stages| stages.get(&site));
        stage.copied().unwrap_or_default()
    }

    /// The stage of the runs, if all are at the same one.
    pub(super) fn shared_stage(&self, state: &State) -> Option<u32> {
        let mut numbers = (0..state.threads.len()).map(|run| self.stage(state, run).number);
        numbers
            .next()
            .filter(|&first| numbers.all(|number| number == first))
    }

    /// The run that the other must wait for, if the schedule says so: the one that has printed less, or else the one
    /// that has read less. A run that has printed a whole slice of the input always waits.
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
        let far =
            behind(reference.is_far_ahead().cmp(&submission.is_far_ahead())).filter(|_| both_run);
        far.or(printed).or_else(read)
    }

    /// The runs that move in the next step. Each is still running, and the list is empty only if no run is.
    pub fn movers(&self, state: &State) -> Vec<usize> {
        let mut running = state.running();
        if let Some(run) = self.lagging(state) {
            return vec![run];
        }
        if let Some(unroll_ratio) = &self.unroll_ratio {
            if running
                .iter()
                .all(|&run| unroll_ratio.is_in_loop(state, run))
            {
                return unroll_ratio
                    .leader(state)
                    .map_or(running, |leader| vec![leader]);
            }
            running.retain(|&run| !unroll_ratio.is_in_loop(state, run));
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
