//! Schedules in which one loop keeps pace with others. The pace is read off how often each goes round in the samples.

use std::collections::BTreeMap;

use proofmark_product::{Pace, Round, Schedule};

use super::pairing::{Loop, Loops};

/// Of the loops that lead one follower, and of the turns that it takes for a round.
const MAX_LOOPS: usize = 3;
const MAX_TURNS: u8 = 8;
/// A pace needs this many samples in which the follower goes round twice.
const MIN_SAMPLES: usize = 3;

/// How often a loop went round in each complete run.
fn rounds(each: &Loop) -> Vec<i64> {
    let counts = each.rounds.iter();
    counts.map(|(entered, reached)| reached - entered).collect()
}

fn innermost(outer: &Loop) -> Vec<&Loop> {
    match &outer.inner[..] {
        [] => vec![outer],
        inner => inner.iter().flat_map(innermost).collect(),
    }
}

/// The turns for each leading loop that leave the fewest of the follower's rounds over, and always less than a round.
fn turns(leading: &[Vec<i64>], following: &[i64]) -> Option<Vec<u8>> {
    let telling = following.iter().filter(|&&rounds| rounds >= 2).count();
    let leads = leading.iter().flatten().any(|&rounds| rounds > 0);
    if leading.len() > MAX_LOOPS || !leads || telling < MIN_SAMPLES {
        return None;
    }
    let choices = leading.iter().fold(vec![Vec::new()], |choices, _| {
        let longer =
            |choice: Vec<u8>| (1..=MAX_TURNS).map(move |turns| [&choice[..], &[turns]].concat());
        choices.into_iter().flat_map(longer).collect()
    });
    let left_over = |choice: &[u8]| {
        let most = i64::from(*choice.iter().max()?);
        let rests = following.iter().enumerate().map(|(run, rounds)| {
            let led = leading
                .iter()
                .zip(choice)
                .map(|(own, &turns)| own[run] * i64::from(turns));
            Some(rounds - led.sum::<i64>()).filter(|rest| (0..most).contains(rest))
        });
        rests.sum::<Option<i64>>()
    };
    let fitting = choices
        .into_iter()
        .filter_map(|choice| Some((left_over(&choice)?, choice)));
    fitting.min().map(|(_, choice)| choice)
}

/// `outer` and the loops around the `paced` ones get no turns.
fn enter(outer: &Loop, paced: &[(&Loop, u8)], loops: &mut BTreeMap<String, Round>) {
    let own = paced.iter().find(|(each, _)| each.head == outer.head);
    let round = Round {
        sites: outer.sites().into_iter().collect(),
        turns: own.map_or(0, |(_, turns)| *turns),
    };
    loops.insert(outer.head.clone(), round);
    if own.is_none() {
        outer
            .inner
            .iter()
            .for_each(|inner| enter(inner, paced, loops));
    }
}

/// The rounds of `row`, if those of its `paced` loops add up to the follower's.
fn fit(row: &[Loop], paced: Vec<&Loop>, follower: &Loop) -> Option<BTreeMap<String, Round>> {
    let leading: Vec<_> = paced.iter().map(|each| rounds(each)).collect();
    let paced: Vec<_> = paced
        .into_iter()
        .zip(turns(&leading, &rounds(follower))?)
        .collect();
    let mut loops = BTreeMap::new();
    row.iter()
        .for_each(|outer| enter(outer, &paced, &mut loops));
    Some(loops)
}

impl Loops {
    /// Those in which a loop follows several in a row, a nest, or one whose round is worth several of its own.
    pub fn paced_schedules(&self) -> Vec<Schedule> {
        let mut schedules = self.led_by(|row, follower| {
            let loops = fit(row, row.iter().flat_map(innermost).collect(), follower)?;
            (loops.len() > 1 || loops.values().any(|round| round.turns > 1)).then_some(loops)
        });
        schedules.extend(self.in_a_row());
        schedules
    }

    /// Those in which a loop waits for each round of a nest to end, so that it is not ahead while the inner loops run.
    pub fn waiting_schedules(&self) -> Vec<Schedule> {
        self.led_by(|row, follower| match row {
            [nest] if !nest.inner.is_empty() => fit(row, vec![nest], follower),
            _ => None,
        })
    }

    /// For two runs. `fits` gives the rounds of some loops in a row that can lead a loop of the other run.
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
                    let mut paced = [row.clone(), row];
                    paced[follower] = number..number + 1;
                    let pace = Pace {
                        leaders: vec![leader],
                        loops,
                        follower,
                        site: led.head.clone(),
                    };
                    Schedule {
                        pace: Some(pace),
                        ..self.around(paced)
                    }
                }));
            }
        }
        schedules
    }

    /// For three runs or more: one is as long as the others together, and follows each of them in turn.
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
                let together = (leaders.iter().filter_map(same).map(rounds))
                    .reduce(|one, other| one.iter().zip(other).map(|(a, b)| a + b).collect());
                let Some(turns) = together.and_then(|together| turns(&[together], &rounds(led)))
                else {
                    continue;
                };
                let mut loops = BTreeMap::new();
                enter(led, &[(led, turns[0])], &mut loops);
                for leaders in [leaders.clone(), leaders.iter().rev().copied().collect()] {
                    let pace = Pace {
                        leaders,
                        loops: loops.clone(),
                        follower,
                        site: led.head.clone(),
                    };
                    schedules.push(Schedule {
                        pace: Some(pace),
                        ..self.side_by_side()
                    });
                }
            }
        }
        schedules
    }
}
