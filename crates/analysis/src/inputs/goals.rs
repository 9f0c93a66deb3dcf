//! What the search by coverage has reached, the best input for each such thing, and which to work on next.

use std::rc::Rc;

use proofmark_course::Input;
use proofmark_interp::{Operands, Probe};
use rand::Rng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashMap;

/// Counts up to this are told apart. Of larger ones, only the number of bits matters.
const EXACT_COUNTS: u32 = 8;
/// Of so many goals drawn at random, the one that has had the least work gets more.
const CONTENDERS: usize = 3;

/// Something that can happen at one branch or comparison.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Aim {
    /// It ends in one of its three ways, about so often.
    Outcome(usize, u32),
    /// Its sides are equal about so often in a row.
    Streak(u32),
    /// Its left side comes near the right one, from below or from above.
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
    /// Of an approach; otherwise 0.
    distance: f64,
    best: Rc<Kept>,
    /// The work on it since it last came nearer.
    effort: u64,
}

#[derive(Default)]
pub(super) struct Goals {
    all: Vec<Goal>,
    numbers: FxHashMap<(usize, Aim), usize>,
    /// The approaches of comparisons that have not ended in all three ways.
    open: Vec<usize>,
    /// The ways in which each place has ended, as bits.
    outcomes: FxHashMap<usize, u8>,
}

fn rounded(count: u32) -> u32 {
    if count <= EXACT_COUNTS {
        count
    } else {
        EXACT_COUNTS + count.ilog2()
    }
}

/// What a probe reached, each with its distance.
fn aims(probe: &Probe) -> impl Iterator<Item = (Aim, f64)> {
    let counts = probe.counts.into_iter().enumerate();
    let outcomes = counts.filter(|&(_, count)| count > 0);
    let streak = (probe.longest_streak > 1).then(|| Aim::Streak(rounded(probe.longest_streak)));
    let misses = probe.nearest.iter().enumerate();
    outcomes
        .map(|(way, count)| Aim::Outcome(way, rounded(count)))
        .chain(streak)
        .map(|aim| (aim, 0.0))
        .chain(
            misses.filter_map(|(side, miss)| Some((Aim::Approach(side), miss.as_ref()?.distance))),
        )
}

impl Goals {
    /// Takes in a run of both programs, and says whether it reached or came nearer to anything.
    pub fn record(&mut self, input: &Input, cost: u64, probes: Vec<(usize, Probe)>) -> bool {
        let input = input.clone();
        let kept = Rc::new(Kept {
            input,
            cost,
            probes,
        });
        let mut progress = false;
        for &(place, ref probe) in &kept.probes {
            for (aim, distance) in aims(probe) {
                let number = *self.numbers.entry((place, aim)).or_insert(self.all.len());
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
                        match aim {
                            Aim::Approach(_) => self.open.push(number),
                            Aim::Outcome(way, _) => {
                                *self.outcomes.entry(place).or_default() |= 1 << way
                            }
                            Aim::Streak(_) => {}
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
        let contenders = (0..CONTENDERS).filter_map(|_| match among_open {
            true => self.open.choose(random).copied(),
            false => (!self.all.is_empty()).then(|| random.random_range(0..self.all.len())),
        });
        contenders.min_by_key(|&number| self.all[number].effort)
    }

    /// The input to change for a goal, and mostly a comparison that it failed: the goal's own, or any.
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
