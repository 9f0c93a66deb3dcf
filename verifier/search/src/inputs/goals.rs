//! The goals of the coverage-guided search: what it has reached, the best input for each goal, and
//! which to work on next.

use std::rc::Rc;

use proofmark_interp::{Operands, Probe};
use proofmark_model::Input;
use rand::Rng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashMap;

/// Hit counts up to this are distinguished. Larger ones are bucketed by their number of bits.
const EXACT_COUNTS: u32 = 8;
/// The size of a tournament: this many goals are drawn at random, and the one with the least effort
/// so far wins.
const TOURNAMENT_SIZE: usize = 3;

/// Something that can happen at one branch or comparison.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    /// One of its three outcomes occurs, with this bucketed count.
    Outcome(usize, u32),
    /// Its sides are equal several times in a row, with this bucketed count.
    Streak(u32),
    /// Its left side approaches the right one, from below or from above.
    Approach(usize),
}

/// An input that is the best for some goal.
struct Kept {
    input: Input,
    cost: u64,
    probes: Vec<(usize, Probe)>,
}

struct Goal {
    place: usize,
    /// The branch distance of an `Approach`, and 0 for any other goal.
    distance: f64,
    best: Rc<Kept>,
    /// The work spent on the goal since its distance last fell.
    effort: u64,
}

#[derive(Default)]
pub(super) struct Goals {
    all: Vec<Goal>,
    numbers: FxHashMap<(usize, Target), usize>,
    /// The `Approach` goals of comparisons that have not yet had all three outcomes.
    open: Vec<usize>,
    /// A bit set of the outcomes seen at each place.
    outcomes: FxHashMap<usize, u8>,
}

fn rounded(count: u32) -> u32 {
    if count <= EXACT_COUNTS {
        count
    } else {
        EXACT_COUNTS + count.ilog2()
    }
}

/// The targets that a probe reached, each with its distance.
fn targets(probe: &Probe) -> impl Iterator<Item = (Target, f64)> {
    let counts = probe.counts.into_iter().enumerate();
    let outcomes = counts.filter(|&(_, count)| count > 0);
    let streak = (probe.longest_streak > 1).then(|| Target::Streak(rounded(probe.longest_streak)));
    let misses = probe.nearest.iter().enumerate();
    outcomes
        .map(|(way, count)| Target::Outcome(way, rounded(count)))
        .chain(streak)
        .map(|target| (target, 0.0))
        .chain(
            misses
                .filter_map(|(side, miss)| Some((Target::Approach(side), miss.as_ref()?.distance))),
        )
}

impl Goals {
    /// Records a run of both programs, and returns whether it reached a new goal or came closer to
    /// one.
    pub fn record(&mut self, input: &Input, cost: u64, probes: Vec<(usize, Probe)>) -> bool {
        let input = input.clone();
        let kept = Rc::new(Kept {
            input,
            cost,
            probes,
        });
        let mut progress = false;
        for &(place, ref probe) in &kept.probes {
            for (target, distance) in targets(probe) {
                let number = *self
                    .numbers
                    .entry((place, target))
                    .or_insert(self.all.len());
                let reached = || Goal {
                    place,
                    distance,
                    best: kept.clone(),
                    effort: 0,
                };
                match self.all.get_mut(number) {
                    Some(goal) if distance < goal.distance => *goal = reached(),
                    Some(goal) => {
                        if distance == goal.distance && cost < goal.best.cost {
                            goal.best = kept.clone();
                        }
                        continue;
                    }
                    None => {
                        self.all.push(reached());
                        match target {
                            Target::Approach(_) => self.open.push(number),
                            Target::Outcome(way, _) => {
                                *self.outcomes.entry(place).or_default() |= 1 << way
                            }
                            Target::Streak(_) => {}
                        }
                    }
                }
                progress = true;
            }
        }
        if progress {
            self.open
                .retain(|&number| self.outcomes[&self.all[number].place] != 0b111);
        }
        progress
    }

    pub fn pick(&self, random: &mut ChaCha8Rng) -> Option<usize> {
        let among_open = !self.open.is_empty() && random.random();
        let contenders = (0..TOURNAMENT_SIZE).filter_map(|_| match among_open {
            true => self.open.choose(random).copied(),
            false => (!self.all.is_empty()).then(|| random.random_range(0..self.all.len())),
        });
        contenders.min_by_key(|&number| self.all[number].effort)
    }

    /// The input to mutate for a goal and, most of the time, a comparison that it failed: the
    /// goal's own or a random one.
    pub fn attempt(&self, goal: usize, random: &mut ChaCha8Rng) -> (&Input, Option<&Operands>) {
        let Goal { place, best, .. } = &self.all[goal];
        let probe = match random.random_range(0..4) {
            0 => None,
            1 => best.probes.choose(random),
            _ => best.probes.iter().find(|(other, _)| other == place),
        };
        let misses = probe.into_iter().flat_map(|(_, probe)| {
            let all = probe.nearest.iter().chain([&probe.after_streak]);
            all.flatten().map(|miss| &miss.operands)
        });
        let misses: Vec<_> = misses.collect();
        (&best.input, misses.choose(random).copied())
    }

    pub fn charge(&mut self, goal: usize, units: u64) {
        self.all[goal].effort += units;
    }
}
