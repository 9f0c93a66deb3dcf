//! Bounds the time spent on a series of runs, which for a slow program would otherwise be minutes.
//!
//! Native runs cannot be counted in steps, so this is the one budget that rests on CPU time. It is
//! consulted only when the number of runs has doubled, so that noise seldom moves where it ends.

use std::time::Duration;

use crate::{JobContext, Variant};

pub(crate) struct Allowance<'a> {
    context: &'a JobContext<'a>,
    before: Duration,
    granted: Duration,
    runs: usize,
    spent: bool,
}

/// The job's time so far, without the time spent on checking whether failures are excused.
fn taken(context: &JobContext) -> Duration {
    context.occupied() - context.excuses.time.get()
}

impl<'a> Allowance<'a> {
    /// Allows the time of `timeouts` runs that reach the CPU limit. A limit below two seconds counts as two.
    pub fn new(context: &'a JobContext<'a>, timeouts: u32) -> Self {
        let one = context
            .limits(Variant::Plain)
            .cpu
            .max(Duration::from_secs(2));
        Self {
            context,
            before: taken(context),
            granted: one.saturating_mul(timeouts),
            runs: 0,
            spent: false,
        }
    }

    /// Whether there is time for another run.
    pub fn take(&mut self) -> bool {
        // Between two doublings, only a sudden run of slow inputs ends the series.
        let slack = if self.runs.is_power_of_two() { 1 } else { 3 };
        self.spent |= taken(self.context) - self.before > self.granted.saturating_mul(slack);
        self.runs += 1;
        !self.spent
    }
}
