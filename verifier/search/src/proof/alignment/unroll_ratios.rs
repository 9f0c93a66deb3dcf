//! Schedules with an unroll ratio, in which one loop (the follower) takes several steps for each
//! iteration of others (the leaders). The ratio is fitted to the iteration counts in the samples.

use std::collections::BTreeMap;

use proofmark_product::{Round, Schedule, UnrollRatio};

use super::pairing::{Loop, Loops};

/// The limits on how many loops lead one follower, and on the follower's steps for each of their
/// iterations.
const MAX_LOOPS: usize = 3;
const MAX_RATIO: u8 = 8;
/// A ratio needs this many samples in which the follower iterates at least twice.
const MIN_SAMPLES: usize = 3;

/// A loop's number of iterations in each complete run.
fn iterations(each: &Loop) -> Vec<i64> {
    let counts = each.visits.iter();
    counts.map(|(entered, reached)| reached - entered).collect()
}

fn innermost(outer: &Loop) -> Vec<&Loop> {
    match &outer.inner[..] {
        [] => vec![outer],
        inner => inner.iter().flat_map(innermost).collect(),
    }
}

/// Chooses a ratio for each leading loop: how many steps the follower takes for each of its
/// iterations.
///
/// In every run, the follower's remaining iterations must be fewer than the largest ratio. Among
/// such choices, the one with the smallest total remainder wins.
fn fit_ratios(leading: &[Vec<i64>], following: &[i64]) -> Option<Vec<u8>> {
    let informative = following
        .iter()
        .filter(|&&iterations| iterations >= 2)
        .count();
    let leads = leading.iter().flatten().any(|&iterations| iterations > 0);
    if leading.len() > MAX_LOOPS || !leads || informative < MIN_SAMPLES {
        return None;
    }
    let choices = leading.iter().fold(vec![Vec::new()], |choices, _| {
        let longer =
            |choice: Vec<u8>| (1..=MAX_RATIO).map(move |steps| [&choice[..], &[steps]].concat());
        choices.into_iter().flat_map(longer).collect()
    });
    let left_over = |choice: &[u8]| {
        let most = i64::from(*choice.iter().max()?);
        let rests = following.iter().enumerate().map(|(run, iterations)| {
            let led = leading
                .iter()
                .zip(choice)
                .map(|(own, &steps)| own[run] * i64::from(steps));
            Some(iterations - led.sum::<i64>()).filter(|rest| (0..most).contains(rest))
        });
        rests.sum::<Option<i64>>()
    };
    let fitting = choices
        .into_iter()
        .filter_map(|choice| Some((left_over(&choice)?, choice)));
    fitting.min().map(|(_, choice)| choice)
}

/// Records the ratios of `outer` and its inner loops, down to the `unrolled` ones. A loop that
/// merely contains an unrolled loop gets the ratio 0.
fn enter(outer: &Loop, unrolled: &[(&Loop, u8)], loops: &mut BTreeMap<String, Round>) {
    let own = unrolled.iter().find(|(each, _)| each.head == outer.head);
    let round = Round {
        sites: outer.sites().into_iter().collect(),
        steps: own.map_or(0, |(_, steps)| *steps),
    };
    loops.insert(outer.head.clone(), round);
    if own.is_none() {
        outer
            .inner
            .iter()
            .for_each(|inner| enter(inner, unrolled, loops));
    }
}

/// The ratios for the loops of `row`, if the iterations of its `unrolled` loops add up to the
/// follower's.
fn fit(row: &[Loop], unrolled: Vec<&Loop>, follower: &Loop) -> Option<BTreeMap<String, Round>> {
    let leading: Vec<_> = unrolled.iter().map(|each| iterations(each)).collect();
    let unrolled: Vec<_> = unrolled
        .into_iter()
        .zip(fit_ratios(&leading, &iterations(follower))?)
        .collect();
    let mut loops = BTreeMap::new();
    row.iter()
        .for_each(|outer| enter(outer, &unrolled, &mut loops));
    Some(loops)
}

impl Loops {
    /// The schedules in which one loop is aligned with several consecutive loops, with a loop nest,
    /// or with an unrolled version of itself.
    pub fn unrolled_schedules(&self) -> Vec<Schedule> {
        let mut schedules = self.led_by(|row, follower| {
            let loops = fit(row, row.iter().flat_map(innermost).collect(), follower)?;
            (loops.len() > 1 || loops.values().any(|round| round.steps > 1)).then_some(loops)
        });
        schedules.extend(self.in_a_row());
        schedules
    }

    /// The schedules in which a loop waits for each outer iteration of a nest to end, so that it is
    /// not ahead while the inner loops run.
    pub fn waiting_schedules(&self) -> Vec<Schedule> {
        self.led_by(|row, follower| match row {
            [nest] if !nest.inner.is_empty() => fit(row, vec![nest], follower),
            _ => None,
        })
    }

    /// Builds schedules for two runs. `fits` gives the ratios with which some consecutive loops can
    /// lead a loop of the other run.
    fn led_by(
        &self,
        fits: impl Fn(&[Loop], &Loop) -> Option<BTreeMap<String, Round>>,
    ) -> Vec<Schedule> {
        let mut schedules = Vec::new();
        let sides = [(1, 0), (0, 1)].into_iter();
        for (leader, follower) in sides.filter(|_| self.outermost.len() == 2) {
            let [own, others] = [leader, follower].map(|run| &self.outermost[run]);
            let rows = (1..=MAX_LOOPS.min(own.len())).rev();
            let rows = rows.flat_map(|length| {
                (0..=own.len() - length).map(move |start| start..start + length)
            });
            for (number, led) in others
                .iter()
                .enumerate()
                .filter(|(_, led)| led.inner.is_empty())
            {
                let found = rows
                    .clone()
                    .filter_map(|row| Some((fits(&own[row.clone()], led)?, row)));
                schedules.extend(found.take(2).map(|(loops, row)| {
                    let mut unrolled = [row.clone(), row];
                    unrolled[follower] = number..number + 1;
                    let ratio = UnrollRatio {
                        leaders: vec![leader],
                        loops,
                        follower,
                        site: led.head.clone(),
                    };
                    Schedule {
                        unroll_ratio: Some(ratio),
                        ..self.around(unrolled)
                    }
                }));
            }
        }
        schedules
    }

    /// Builds schedules for three or more runs, where one run is as long as all the others
    /// together. It is aligned with each of the others in order.
    fn in_a_row(&self) -> Vec<Schedule> {
        let (mut schedules, count) = (Vec::new(), self.outermost.len());
        for follower in (0..count).filter(|_| count > 2) {
            let leaders: Vec<_> = (0..count).filter(|&run| run != follower).collect();
            for led in self.outermost[follower]
                .iter()
                .filter(|led| led.inner.is_empty())
            {
                let same =
                    |&run: &usize| self.outermost[run].iter().find(|own| own.head == led.head);
                let together = (leaders.iter().filter_map(same).map(iterations))
                    .reduce(|one, other| one.iter().zip(other).map(|(a, b)| a + b).collect());
                let Some(steps) =
                    together.and_then(|together| fit_ratios(&[together], &iterations(led)))
                else {
                    continue;
                };
                let mut loops = BTreeMap::new();
                enter(led, &[(led, steps[0])], &mut loops);
                for leaders in [leaders.clone(), leaders.iter().rev().copied().collect()] {
                    let ratio = UnrollRatio {
                        leaders,
                        loops: loops.clone(),
                        follower,
                        site: led.head.clone(),
                    };
                    schedules.push(Schedule {
                        unroll_ratio: Some(ratio),
                        ..self.side_by_side()
                    });
                }
            }
        }
        schedules
    }
}
