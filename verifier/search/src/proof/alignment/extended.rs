//! The extended attempts, which follow when the ordinary ones fail. They use schedules with an
//! unroll ratio, and facts about products, totals and strides.
//!
//! Each failed attempt records the node at which it failed, and which runs moved there. The search
//! next tries the schedule that repeats the fewest of those choices.

use std::ops::ControlFlow;

use proofmark_product::Schedule;

use super::derived::derived;
use super::inference::{Attempt, MAX_NODES};
use super::sample_traces::{SampleTraces, Steps};
use super::suspects::suspects;
use super::{Effort, MIN_UNITS, SampledSchedule, Search};

/// Equalities of degree 2 need more samples than linear ones.
const SAMPLE_STEPS: Steps = Steps::total(1200);
/// The share of the remaining budget for one list of schedules, and the share of that for one
/// attempt.
const SHARE: f64 = 0.5;
const ATTEMPT_SHARE: f64 = 0.6;
const MAX_SCHEDULES: usize = 5;

impl<T> Search<'_, T> {
    /// The sampled schedules under which a product or a total relates variables that no linear
    /// equality does. Those that leave the fewest variables unrelated come first.
    pub(super) fn nonlinear_schedules(&self) -> Vec<Schedule> {
        let nonlinear = |each: &SampledSchedule| {
            let SampleTraces { nodes, points, .. } = &each.traces;
            self.budget
                .charge(points.iter().map(Vec::len).sum::<usize>() as u64 * 5);
            let tied = |node: usize| derived(&nodes[node].cut, &points[node], &self.constants).1;
            let penalty = each.traces.unrelated_variables(None, tied);
            let is_tied = || (0..nodes.len()).any(|node| !tied(node).is_empty());
            (penalty < each.penalty || penalty == 0 && is_tied())
                .then(|| (penalty, each.schedule.clone()))
        };
        let plain = self
            .sampled
            .iter()
            .filter(|each| each.schedule.repeat.is_none());
        let mut found: Vec<_> = plain.filter_map(nonlinear).collect();
        found.sort_by_key(|(penalty, _)| *penalty);
        found.into_iter().map(|(_, schedule)| schedule).collect()
    }

    pub(super) fn best_schedule(&self) -> Option<Schedule> {
        let best = self.sampled.iter().min_by_key(|each| each.penalty)?;
        Some(best.schedule.clone())
    }

    pub(super) fn extend(&mut self, schedules: Vec<Schedule>) -> ControlFlow<T> {
        let (constants, budget) = (self.constants.extended(), self.budget.share(SHARE));
        let mut open = Vec::new();
        for schedule in schedules {
            if open.len() < MAX_SCHEDULES && !self.extended.contains(&schedule) {
                self.extended.push(schedule.clone());
                open.push((schedule, Effort::Quick, None));
            }
        }
        while budget.left() > MIN_UNITS
            && !self.is_exhausted
            && let Some(next) = (0..open.len()).min_by_key(|&number| {
                let (schedule, effort, _) = &open[number];
                let failures = self.failures.iter();
                (
                    *effort,
                    failures
                        .filter(|(node, movers)| schedule.movers(node) == *movers)
                        .count(),
                )
            })
        {
            let (schedule, effort, traces) = open.remove(next);
            let share = budget.share(ATTEMPT_SHARE);
            let run_samples = || {
                SampleTraces::new(self.product, &constants, &schedule, SAMPLE_STEPS, &share).ok()
            };
            let passes =
                |traces: &SampleTraces| traces.alarm.is_none() && traces.nodes.len() <= MAX_NODES;
            let Some(traces) = traces.or_else(run_samples).filter(passes) else {
                continue;
            };
            let attempt = Attempt {
                product: self.product,
                constants: &constants,
                schedule: &schedule,
                traces: &traces,
                effort,
                sorted: &[],
                suspects: &suspects(&traces, &self.failures, true),
            };
            let outcome = attempt.infer(&share);
            self.conclude(&schedule, outcome)?;
            open.extend((effort == Effort::Quick).then_some((
                schedule,
                Effort::Thorough,
                Some(traces),
            )));
        }
        ControlFlow::Continue(())
    }
}
