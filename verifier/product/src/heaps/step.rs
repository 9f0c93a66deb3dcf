//! One step of the product: from a pause to the next one, or to the end of both runs.

use proofmark_ir::Register;
use proofmark_ir::flow::Local;

use super::machine::{DIFFERS, Machine, Status, Step, Stop};
use super::state::{REFERENCE, REQUIRES, Run, SUBMISSION, Token, Value};
use super::{Constraint, Pause, Source};
use crate::Rejection;

/// The limits on a paused state. Programs that drift apart soon pass one of them.
const MAX_OBJECTS: usize = 16;
const MAX_TOKENS: usize = 200;
const MAX_VARIABLES: usize = 16;
/// `requires` is given up once it has fallen behind by this many objects.
const MAX_REQUIRES_OBJECTS: usize = 4;

const DRIFTS: Stop = Stop::Alarm(Rejection::Incomplete("the programs do not keep pace"));

impl Machine<'_, '_> {
    /// Returns `None` if both runs have ended, and reached their goal.
    pub fn step(&mut self, source: Source) -> Step<Option<Pause>> {
        match source {
            None => self.start()?,
            Some((state, invariant)) => {
                self.state = state.clone();
                let variables = state.variables();
                self.path.spend(20 + invariant.len() as u64)?;
                self.path.assume(Constraint::all(invariant, &variables))?;
            }
        }
        loop {
            self.resume(REQUIRES)?;
            let statuses = [self.resume(REFERENCE)?, self.resume(SUBMISSION)?];
            if statuses == [Status::Ended; 2] {
                return self.compare_results().map(|()| None);
            }
            if self.product.strategy.pairs_calls
                && let Some((indices, footprint)) = self.find_pair()
            {
                if self.either()? {
                    self.start_pair(indices, footprint)?;
                    return self.pause().map(Some);
                }
                self.assume_pair(indices, footprint)?;
            } else if !self.make_calls(statuses)? {
                if self.must_pause {
                    return self.pause().map(Some);
                }
                self.unfold_needed(statuses)?;
            }
        }
    }

    /// Unfolds what the programs need. One that walks over nodes again goes first, so that the other waits for it.
    fn unfold_needed(&mut self, statuses: [Status; 2]) -> Step {
        let mut needed = Vec::from_iter(statuses.into_iter().filter_map(|status| match status {
            Status::Needs(summary, is_last) => Some((summary, is_last)),
            Status::Ended | Status::Waits => None,
        }));
        needed.dedup_by_key(|(summary, _)| summary.id);
        if needed.iter().any(|(summary, _)| !summary.is_original) {
            needed.retain(|(summary, _)| !summary.is_original);
        }
        if needed.is_empty() {
            return Err(DRIFTS);
        }
        (needed.into_iter())
            .try_for_each(|(summary, is_last)| self.unfold(summary, is_last).map(drop))
    }

    fn pause(&mut self) -> Step<Pause> {
        self.cancel_output()?;
        let has_printed = |run: &Run| {
            let first = run.output[..run.cursor()].first();
            first.is_some_and(|&token| token != Token::Call && !token.is_space())
        };
        if self.state.runs[..REQUIRES].iter().all(has_printed) {
            return Err(DIFFERS);
        }
        self.forget_dead_registers();
        self.fold()?;
        for run in &mut self.state.runs {
            run.touched.clear();
            run.collect_garbage();
        }
        if self.state.runs[REQUIRES].objects.len() > MAX_REQUIRES_OBJECTS {
            self.state.runs[REQUIRES] = Run::default();
        }
        let values = self.state.generalize();
        let is_large = |run: &Run| run.objects.len() > MAX_OBJECTS || run.output.len() > MAX_TOKENS;
        if values.len() > MAX_VARIABLES || self.state.runs.iter().any(is_large) {
            return Err(DRIFTS);
        }
        Ok(Pause {
            state: self.state.clone(),
            values,
            has_progressed: self.has_progressed,
        })
    }

    fn forget_dead_registers(&mut self) {
        for (run, code) in self.state.runs.iter_mut().zip(&self.product.codes) {
            for frame in &mut run.frames {
                let liveness = &code.functions[frame.function.index()].liveness;
                let function = code.program.function(frame.function);
                let live = liveness.before(function, frame.block, frame.next);
                for (index, value) in frame.registers.iter_mut().enumerate() {
                    if !live.contains(&Local::Register(Register::new(index))) {
                        *value = Value::Unset;
                    }
                }
            }
        }
    }
}
