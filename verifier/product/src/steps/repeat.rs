//! Aligns one loop with several consecutive loops of the other program, by running that loop several times.
//!
//! When the run would leave the loop, it goes back to the state in which it entered. Each pass is the same run on the
//! same input, so each reaches its last pause in the loop with the same numbers. What one pass showed about a number
//! therefore holds in the next. Only one pass's output counts, and only the last pass continues after the loop.

use std::collections::BTreeSet;

use proofmark_smt::{Formula, Term};
use proofmark_symbolic::{Cause, Cut, Kind, Path, Pauses, Role, Step, Time};
use serde::{Deserialize, Serialize};

use crate::{Pass, Side, State};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repeat {
    pub side: Side,
    /// The sites at which the loop pauses.
    pub sites: BTreeSet<String>,
    /// Whether the output of each pass before the last counts. If none of them counts, the last pass's output does.
    pub earlier: Vec<bool>,
}

impl Pass<'_> {
    pub(super) fn cut(&mut self, path: &mut Path, cut: &mut Cut) -> Step<()> {
        cut.thread(path, &mut self.entered, self.side as usize, Time::Entered)?;
        cut.remember(&mut self.left);
        Ok(())
    }
}

impl Repeat {
    /// Takes one step of the run that repeats its loop.
    pub(super) fn advance(&self, path: &mut Path, state: &mut State, pauses: Pauses) -> Step<()> {
        let (thread, pass) = (&mut state.threads[self.side as usize], &mut state.pass);
        let mut before = thread.clone();
        thread.advance(path, Some(pauses))?;
        let is_inside = thread.is_running() && self.sites.contains(&thread.site());
        // Whether a run pauses at these points depends on which of its values are known, so two passes might not pause
        // alike.
        if matches!(pauses, Pauses::LongLoops | Pauses::Rounds)
            || thread.is_in_call() && (is_inside || pass.is_some())
        {
            return path.fail(Cause::Unsupported(
                "a pause that passes may not share".into(),
            ));
        }
        let Some(current) = pass else {
            let mut entered = thread.clone();
            entered.discard_outputs();
            *pass = is_inside.then(|| {
                Box::new(Pass {
                    number: 0,
                    side: self.side,
                    entered,
                    left: Vec::new(),
                })
            });
            return Ok(());
        };
        let printing = self
            .earlier
            .iter()
            .position(|&prints| prints)
            .unwrap_or(self.earlier.len());
        if is_inside {
            if current.number != printing {
                thread.swap_outputs(&mut before);
            }
            return Ok(());
        }
        let numbers = before.numbers();
        let same = |(role, value, _): &(Role, Term, Kind)| {
            current
                .left
                .iter()
                .find(|(other, ..)| other == role)
                .map(|(_, earlier, _)| earlier.equals(*value))
        };
        path.assume(Formula::all(numbers.iter().filter_map(same)))?;
        if current.number == self.earlier.len() {
            *pass = None;
        } else {
            (current.number, current.left, *thread) =
                (current.number + 1, numbers, current.entered.clone());
            thread.swap_outputs(&mut before);
        }
        Ok(())
    }
}
