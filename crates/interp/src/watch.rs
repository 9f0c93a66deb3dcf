//! Finds a loop that never ends: one that comes back to a state that it has been in.
//!
//! By Brent's method, one state is kept and renewed whenever the number of rounds has doubled. The input is no part
//! of a state, so this is for runs that have none.

use proofmark_ir::{At, BlockId};

use crate::machine::Frame;
use crate::memory::Object;
use crate::value::Value;
use crate::{Ending, Machine, Step};

#[derive(Default)]
pub(crate) struct Watch<'p> {
    rounds: u64,
    kept: Option<Kept<'p>>,
    /// A line of the loop, once it is found.
    pub found: Option<At>,
}

struct Kept<'p> {
    /// The call and its depth.
    call: (u64, usize),
    block: BlockId,
    registers: Vec<Value>,
    slots: Vec<u64>,
    next_token: u64,
    objects: Vec<(usize, Object<'p>)>,
}

impl<'p> Machine<'p> {
    /// Makes a run that repeats a state end there, as exhausted.
    pub fn watched(mut self) -> Self {
        self.watch = Some(Box::default());
        self
    }

    /// A line of the loop in which the run has repeated a state.
    pub fn repeated(&self) -> Option<At> {
        self.watch.as_ref()?.found
    }

    /// At a jump back to `block`, after a test at line `at`.
    #[cold]
    pub(crate) fn note_round(&mut self, frame: Frame<'p>, block: BlockId, at: At) -> Step<()> {
        let Some(watch) = &mut self.watch else {
            return Ok(());
        };
        let (call, registers) = (
            (frame.entered, self.frames.len()),
            &self.registers[frame.registers..],
        );
        let living = || {
            self.objects
                .iter()
                .enumerate()
                .filter(|(_, object)| object.alive)
        };
        let mut work = 0;
        if let Some(kept) = &watch.kept
            && (kept.call, kept.block, &kept.registers[..]) == (call, block, registers)
            && (&kept.slots, kept.next_token) == (&self.slots, self.next_token)
        {
            let objects = living().inspect(|(id, _)| work = *id);
            if objects.eq(kept.objects.iter().map(|(id, object)| (*id, object))) {
                watch.found = Some(if self.program.line(at).is_own() {
                    at
                } else {
                    frame.function.at
                });
                return Err(Box::new(Ending::Exhausted));
            }
        }
        watch.rounds += 1;
        let has_returned = watch.kept.as_ref().is_some_and(|kept| call.1 < kept.call.1);
        if watch.rounds.is_power_of_two() || has_returned {
            let objects = living().map(|(id, object)| (id, object.clone())).collect();
            let (registers, slots) = (registers.to_vec(), self.slots.clone());
            watch.kept = Some(Kept {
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
