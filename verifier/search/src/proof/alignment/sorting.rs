//! The attempt that uses facts about [order](super::orders), for programs whose arrays end up sorted.
//!
//! Two different sorts have no iterations in common. So each runs alone, and is shown to leave a sorted permutation of
//! the other's array. The arrays are then equal, and the loops that follow can run together again.

use std::ops::ControlFlow;

use proofmark_product::Schedule;
use proofmark_symbolic::Pauses;

use super::inference::{Attempt, MAX_NODES};
use super::pairing::Loops;
use super::sample_traces::Steps;
use super::sorted::Sorted;
use super::{Effort, SMALL_PENALTY, Search};

/// Many regions hold by chance on fewer samples, and two sorts in turn make a long run.
const SAMPLE_STEPS: Steps = Steps {
    total: 2800,
    per_run: 400,
};
const SHARE: f64 = 0.8;

impl<T> Search<'_, T> {
    /// If both programs sort, the schedule in which their sorting loops run alone. Otherwise the best one so far.
    fn schedule_for(&self, loops: &Loops, sorted: &[Sorted]) -> Option<Schedule> {
        let of = |run| sorted.iter().filter(move |it| it.origin.run == run);
        if !(0..2).all(|run| of(run).any(|it| it.is_permuted)) {
            let is_close = self.sampled.iter().any(|it| it.penalty <= SMALL_PENALTY);
            return self
                .best_schedule()
                .filter(|_| is_close && !sorted.is_empty());
        }
        let sites = [0, 1].map(|run| of(run).flat_map(|it| &it.sites).collect::<Vec<_>>());
        // The reference must wait with its sorted array. A program that ends loses its arrays, but a function does not.
        let ends_at_once =
            (loops.outermost[0].last()).is_some_and(|it| sites[0].contains(&&it.head));
        let loops = match ends_at_once && self.product.automaton().is_some() {
            true => self.discover_loops(Pauses::Exits)?.leaving_alone(sites),
            false => loops.leaving_alone(sites),
        };
        loops.schedules().into_iter().next()
    }

    pub(super) fn try_orders(&mut self, loops: &Loops, sorted: &[Sorted]) -> ControlFlow<T> {
        let sampled = self.schedule_for(loops, sorted).and_then(|schedule| {
            let traces = self.run_samples(&schedule, SAMPLE_STEPS)?;
            (traces.alarm.is_none() && traces.nodes.len() <= MAX_NODES)
                .then_some((schedule, traces))
        });
        let Some((schedule, traces)) = &sampled else {
            return ControlFlow::Continue(());
        };
        let attempt = Attempt {
            product: self.product,
            constants: &self.constants,
            schedule,
            traces,
            effort: Effort::Quick,
            sorted,
            suspects: &[],
        };
        let outcome = attempt.infer(&self.budget.share(SHARE));
        self.conclude(schedule, outcome)
    }
}
