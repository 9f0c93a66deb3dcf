//! Detects a loop that never ends because it returns to an earlier state.
//!
//! It uses Brent's algorithm: one snapshot is kept, and is replaced whenever the number of
//! iterations has doubled. A snapshot does not include the input position, so this is only for runs
//! that have no input.

use proofmark_ir::{At, BlockId};

use crate::machine::Frame;
use crate::state::cycle_detector::Snapshot;
use crate::{Ending, Machine, Step};

impl<'p> Machine<'p> {
    /// Turns on cycle detection. A run that repeats a state then ends there, as exhausted.
    pub fn watched(mut self) -> Self {
        self.cycle_detector = Some(Box::default());
        self
    }

    /// A line of the loop in which the run has repeated a state.
    pub fn repeated(&self) -> Option<At> {
        self.cycle_detector.as_ref()?.found
    }

    /// Checks for a repeated state at a jump back to `block`, after a test at line `at`.
    #[cold]
    pub(crate) fn note_back_edge(&mut self, frame: &Frame<'p>, block: BlockId, at: At) -> Step<()> {
        let Some(cycle_detector) = &mut self.cycle_detector else {
            return Ok(());
        };
        let (call, registers) = (
            (frame.entered, self.frames.len()),
            &self.registers[frame.span()],
        );
        let living = || {
            self.objects
                .iter()
                .enumerate()
                .filter(|(_, object)| object.alive)
        };
        let mut work = 0;
        if let Some(snapshot) = &cycle_detector.snapshot
            && (snapshot.call, snapshot.block, &snapshot.registers[..]) == (call, block, registers)
            && (&snapshot.slots, snapshot.next_token) == (&self.slots, self.next_token)
        {
            let objects = living().inspect(|(id, _)| work = *id);
            if objects.eq(snapshot.objects.iter().map(|(id, object)| (*id, object))) {
                cycle_detector.found = Some(if self.program.line(at).is_own() {
                    at
                } else {
                    frame.function.at
                });
                return Err(Box::new(Ending::Exhausted));
            }
        }
        cycle_detector.iterations += 1;
        let has_returned = cycle_detector
            .snapshot
            .as_ref()
            .is_some_and(|snapshot| call.1 < snapshot.call.1);
        if cycle_detector.iterations.is_power_of_two() || has_returned {
            let objects = living().map(|(id, object)| (id, object.clone())).collect();
            let (registers, slots) = (registers.to_vec(), self.slots.clone());
            cycle_detector.snapshot = Some(Snapshot {
                call,
                block,
                registers,
                slots,
                next_token: self.next_token,
                objects,
            });
            work += self.memory as usize / 16;
        }
        self.spend(work as u64)
    }
}
