//! Decides which loops of the two programs run together.
//!
//! The loops and their nesting are recovered from the locations at which sample runs pause. A
//! pairing keeps their order, and a loop without a partner runs alone. The likeliest pairs are
//! loops that iterate equally often, or that both read or both print.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use proofmark_product::{Repeat, Schedule, Side, Stage};
use proofmark_symbolic::{Activity, Pauses};

use super::sample_traces::SampleTraces;

/// How many pairings are kept for any two sequences of loops.
const BEST: usize = 6;
/// A sequence with more loops is truncated, and the remaining loops run in lockstep.
const MAX_LOOPS: usize = 24;
/// A repeated loop makes at most this many passes. Each pass costs as much as a well-matched pair
/// of loops scores, so that a pairing with fewer passes ranks first.
const MAX_PASSES: usize = 4;
const PASS_COST: i64 = 200;

#[derive(Clone)]
pub(super) struct Loop {
    pub head: String,
    activity: Activity,
    /// Whether the loop pauses at its head. Otherwise it pauses before a read.
    is_at_head: bool,
    /// Whether it must run without a partner.
    is_alone: bool,
    pub inner: Vec<Loop>,
    /// For each complete run: how often the loop was entered, and how often its head was reached.
    pub visits: Vec<(i64, i64)>,
}

/// The loops that run in one stage of the schedule: one from each program, or one alone.
#[derive(Clone, Copy)]
struct Group<'l> {
    loops: [Option<&'l Loop>; 2],
    /// The reference's head start in steps or, if negative, the submission's.
    head_start: i64,
}

#[derive(Clone, Default)]
struct Pairing<'l> {
    score: i64,
    groups: Vec<Group<'l>>,
}

/// One program's part of the sample traces. Locations are numbered in the order in which they were
/// first seen.
struct Trace {
    pauses: Pauses,
    locations: Vec<(String, Activity)>,
    runs: Vec<(Vec<usize>, bool)>,
}

impl Trace {
    fn new(traces: &SampleTraces, pauses: Pauses, side: usize) -> Self {
        let mut locations = Vec::new();
        let numbers: Vec<_> = traces
            .nodes
            .iter()
            .map(|node| {
                let thread = node.state.threads.get(side)?;
                let location = (thread.site(), thread.activity()?);
                locations
                    .iter()
                    .position(|known| *known == location)
                    .or_else(|| {
                        locations.push(location);
                        Some(locations.len() - 1)
                    })
            })
            .collect();
        let runs = traces.runs.iter().map(|run| {
            (
                run.steps
                    .iter()
                    .filter_map(|&(node, _)| numbers[node])
                    .collect(),
                run.is_complete,
            )
        });
        Self {
            pauses,
            locations,
            runs: runs.collect(),
        }
    }

    /// The loops among `locations`, in the order in which they run.
    fn loops(&self, locations: &BTreeSet<usize>) -> Vec<Loop> {
        let mut graph = DiGraphMap::<usize, ()>::new();
        locations
            .iter()
            .rev()
            .for_each(|&location| _ = graph.add_node(location));
        let steps = || self.runs.iter().flat_map(|(run, _)| run.windows(2));
        graph.extend(
            steps()
                .filter(|step| step.iter().all(|location| locations.contains(location)))
                .map(|step| (step[0], step[1])),
        );
        let of = |members: Vec<usize>| {
            let mut members = BTreeSet::from_iter(members);
            let head = *members.first().expect("a component has a member");
            let visits = self
                .runs
                .iter()
                .filter(|(_, is_complete)| *is_complete)
                .map(|(run, _)| {
                    let stays =
                        run.chunk_by(|one, other| members.contains(one) == members.contains(other));
                    (
                        stays.filter(|stay| members.contains(&stay[0])).count() as i64,
                        run.iter().filter(|&&location| location == head).count() as i64,
                    )
                })
                .collect();
            members.remove(&head);
            let (head, activity) = self.locations[head].clone();
            Loop {
                head,
                activity,
                is_at_head: activity != Activity::Reading || self.pauses == Pauses::Loops,
                is_alone: false,
                inner: self.loops(&members),
                visits,
            }
        };
        tarjan_scc(&graph)
            .into_iter()
            .rev()
            .take(MAX_LOOPS)
            .map(of)
            .collect()
    }
}

impl<'l> Pairing<'l> {
    fn then(&self, rest: &Self) -> Self {
        Self {
            score: self.score + rest.score,
            groups: [&self.groups[..], &rest.groups].concat(),
        }
    }

    /// The pairing in which `outer` runs without a partner. Its inner loops get earlier stages, so
    /// that the other program waits until they have ended too.
    fn alone(side: usize, outer: &'l Loop) -> Self {
        let mut pairing = outer.inner.iter().fold(Self::default(), |pairing, inner| {
            pairing.then(&Self::alone(side, inner))
        });
        pairing.groups.push(Group {
            loops: [0, 1].map(|each| (each == side).then_some(outer)),
            head_start: 0,
        });
        pairing
    }

    fn pairs(&self) -> impl Iterator<Item = ([&'l Loop; 2], i64)> {
        self.groups
            .iter()
            .filter_map(|group| Some(([group.loops[0]?, group.loops[1]?], group.head_start)))
    }

    fn schedule(&self, pauses: Pauses) -> Schedule {
        let stages = |side: usize, sign: i64| -> BTreeMap<_, _> {
            let stage = |(number, group): (u32, &Group)| {
                Some((
                    group.loops[side]?.head.clone(),
                    Stage {
                        number,
                        head_start: (sign * group.head_start).max(0) as u8,
                    },
                ))
            };
            (1..).zip(&self.groups).filter_map(stage).collect()
        };
        let reads_alike = |(loops, _): ([&Loop; 2], i64)| reads(loops[0]) == reads(loops[1]);
        Schedule {
            follows_input: pauses != Pauses::Loops && self.pairs().all(reads_alike),
            stages: vec![stages(0, 1), stages(1, -1)],
            ..Schedule::lockstep(pauses)
        }
    }
}

fn reads(outer: &Loop) -> bool {
    outer.activity == Activity::Reading || outer.inner.iter().any(reads)
}

/// How many more iterations the first loop makes per entry, if that is always the same small
/// number.
fn surplus(one: &Loop, other: &Loop) -> Option<i64> {
    // A loop that pauses before its read leaves no trace in a run where it does not iterate.
    let both = || {
        one.visits
            .iter()
            .zip(&other.visits)
            .filter(|(one, other)| one.0 > 0 && other.0 > 0)
    };
    both().next()?;
    [0, 1, -1, 2, -2].into_iter().find(|surplus| {
        both().all(|(one, other)| one.0 == other.0 && one.1 - other.1 == surplus * one.0)
    })
}

/// The ways to run two loops together.
fn together<'l>(one: &'l Loop, other: &'l Loop) -> Vec<Pairing<'l>> {
    let surplus = surplus(one, other);
    let likeness = match (one.activity, other.activity) {
        (Activity::Printing, Activity::Printing) => 150,
        (Activity::Reading, Activity::Reading) => 100,
        (Activity::Printing, Activity::Computing) | (Activity::Computing, Activity::Printing) => {
            -50
        }
        _ => 0,
    };
    let score = likeness + if surplus.is_some() { 200 } else { 20 };
    let mut starts = vec![(0, score)];
    if let Some(surplus) = surplus.filter(|_| one.inner.is_empty() && other.inner.is_empty()) {
        // A loop reaches its head once more than it reaches a read in its body.
        match [one, other].map(|each| i64::from(!each.is_at_head)) {
            [1, 1] => {}
            [0, 0] => starts.push((surplus, score + 1)),
            [first, second] => {
                starts.extend([(surplus + first - second, score - 1), (surplus, score - 2)])
            }
        }
    }
    let outer = starts.into_iter().map(|(head_start, score)| Pairing {
        score,
        groups: vec![Group {
            loops: [Some(one), Some(other)],
            head_start,
        }],
    });
    let inner = pairings(&one.inner, &other.inner);
    outer
        .flat_map(|outer| {
            inner
                .iter()
                .map(|inner| inner.then(&outer))
                .collect::<Vec<_>>()
        })
        .collect()
}

/// The best pairings of two sequences of loops, the best first, found by dynamic programming.
fn pairings<'l>(left: &'l [Loop], right: &'l [Loop]) -> Vec<Pairing<'l>> {
    // `best[i][j]` holds the best pairings of `left[i..]` and `right[j..]`.
    let mut best = vec![vec![vec![Pairing::default()]; right.len() + 1]; left.len() + 1];
    for (i, j) in (0..=left.len())
        .rev()
        .flat_map(|i| (0..=right.len()).rev().map(move |j| (i, j)))
        .skip(1)
    {
        let mut found = Vec::new();
        let mut join = |first: &Pairing<'l>, rests: &[Pairing<'l>]| {
            found.extend(rests.iter().map(|rest| first.then(rest)))
        };
        if let Some((one, other)) = left.get(i).zip(right.get(j))
            && !(one.is_alone || other.is_alone)
        {
            together(one, other)
                .iter()
                .for_each(|first| join(first, &best[i + 1][j + 1]));
        }
        left.get(i)
            .inspect(|one| join(&Pairing::alone(0, one), &best[i + 1][j]));
        right
            .get(j)
            .inspect(|other| join(&Pairing::alone(1, other), &best[i][j + 1]));
        found.sort_by_key(|pairing| -pairing.score);
        let mut seen = BTreeSet::new();
        found.retain(|pairing| {
            seen.len() < BEST
                && seen.insert(
                    pairing
                        .pairs()
                        .map(|([one, other], start)| (&one.head, &other.head, start))
                        .collect::<Vec<_>>(),
                )
        });
        best[i][j] = found;
    }
    best.swap_remove(0).swap_remove(0)
}

impl Loop {
    pub fn sites(&self) -> Vec<String> {
        self.inner
            .iter()
            .flat_map(Self::sites)
            .chain([self.head.clone()])
            .collect()
    }

    /// The same loop in a later pass.
    fn primed(&self, pass: usize) -> Self {
        Self {
            head: self.head.clone() + &"'".repeat(pass),
            inner: self.inner.iter().map(|inner| inner.primed(pass)).collect(),
            ..self.clone()
        }
    }
}

/// The outermost loops of each run.
pub(super) struct Loops {
    pauses: Pauses,
    pub outermost: Vec<Vec<Loop>>,
}

impl Loops {
    /// Recovers the loops from sample traces in which all runs moved in every step.
    pub fn new(lockstep: &SampleTraces, pauses: Pauses) -> Self {
        let of = |side| {
            let trace = Trace::new(lockstep, pauses, side);
            trace.loops(&(0..trace.locations.len()).collect())
        };
        let runs = lockstep
            .nodes
            .first()
            .map_or(2, |node| node.state.threads.len());
        Self {
            pauses,
            outermost: (0..runs).map(of).collect(),
        }
    }

    /// The sites of the run's outermost loop that pauses at `site`.
    pub fn nest(&self, run: usize, site: &String) -> Vec<String> {
        let mut nests = self.outermost[run].iter().map(Loop::sites);
        nests.find(|sites| sites.contains(site)).unwrap_or_default()
    }

    /// The same loops, in which those that pause at one of their run's `sites` get no partner.
    pub fn leaving_alone(&self, sites: [Vec<&String>; 2]) -> Self {
        let mut outermost = self.outermost.clone();
        for (loops, sites) in outermost.iter_mut().zip(sites) {
            for each in loops {
                each.is_alone = each.sites().iter().any(|site| sites.contains(&site));
            }
        }
        Self { outermost, ..*self }
    }

    /// A schedule for several runs of one function. Runs in the same loop move together, and wait
    /// there for the others.
    pub fn side_by_side(&self) -> Schedule {
        let sites = |loops: &Vec<Loop>| loops.iter().flat_map(Loop::sites).collect::<Vec<_>>();
        let fullest = self.outermost.iter().map(sites).max_by_key(Vec::len);
        let stage = |number| Stage {
            number,
            head_start: 0,
        };
        let stages = fullest.into_iter().flatten().zip((1..).map(stage));
        Schedule {
            stages: vec![stages.collect(); self.outermost.len()],
            ..Schedule::lockstep(self.pauses)
        }
    }

    /// A schedule for two runs, with the best pairing of the loops before and after the given
    /// ranges. The loops in the ranges get no stage.
    pub fn around(&self, [left, right]: [Range<usize>; 2]) -> Schedule {
        let [one, other] = [0, 1].map(|run| &self.outermost[run]);
        let before = pairings(&one[..left.start], &other[..right.start]);
        let after = pairings(&one[left.end..], &other[right.end..]);
        before[0].then(&after[0]).schedule(self.pauses)
    }

    /// The schedules of the best pairings, the likeliest first.
    pub fn schedules(&self) -> Vec<Schedule> {
        let [one, other] = &self.outermost[..] else {
            return vec![self.side_by_side()];
        };
        pairings(one, other)
            .iter()
            .map(|pairing| pairing.schedule(self.pauses))
            .collect()
    }

    /// The schedules in which the program with fewer loops runs one of them several times, each
    /// time with another partner.
    pub fn repeating_schedules(&self) -> Vec<Schedule> {
        if self.outermost.len() != 2 {
            return Vec::new();
        }
        let side = if self.outermost[0].len() < self.outermost[1].len() {
            Side::Reference
        } else {
            Side::Submission
        };
        let (own, others) = (
            &self.outermost[side as usize],
            self.outermost[1 - side as usize].len(),
        );
        let mut found = Vec::new();
        for (number, passes) in (0..own.len()).flat_map(|number| {
            (2..=MAX_PASSES.min(1 + others - own.len())).map(move |passes| (number, passes))
        }) {
            let mut loops = self.outermost.clone();
            loops[side as usize].splice(
                number..=number,
                (0..passes).map(|pass| own[number].primed(pass)),
            );
            let copies = &loops[side as usize][number..number + passes];
            for pairing in pairings(&loops[0], &loops[1]) {
                let partner = |copy: &Loop| {
                    pairing
                        .pairs()
                        .find(|(pair, _)| std::ptr::eq(pair[side as usize], copy))
                        .map(|(pair, _)| pair[1 - side as usize])
                };
                let Some(partners) = copies.iter().map(partner).collect::<Option<Vec<_>>>() else {
                    continue;
                };
                let earlier = partners[..passes - 1]
                    .iter()
                    .map(|partner| partner.activity == Activity::Printing)
                    .collect();
                let repeat = Repeat {
                    side,
                    sites: own[number].sites().into_iter().collect(),
                    earlier,
                };
                found.push((
                    pairing.score - PASS_COST * passes as i64,
                    Schedule {
                        repeat: Some(repeat),
                        ..pairing.schedule(self.pauses)
                    },
                ));
            }
        }
        found.sort_by_key(|(score, _)| -score);
        found
            .into_iter()
            .take(BEST)
            .map(|(_, schedule)| schedule)
            .collect()
    }
}
