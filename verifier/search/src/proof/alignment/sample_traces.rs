//! Runs the product on sample inputs under one schedule, and records the concrete states (points)
//! at each node.

use std::collections::BTreeSet;
use std::rc::Rc;

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use proofmark_product::{
    Arrival, Atom, Node, Product, Rejection, Schedule, Side, State, Sum, follow,
};
use proofmark_smt::{Arithmetic, Budget, Cells, Point, Solver};
use proofmark_symbolic::{Cause, Explorer, Halt, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::proof::constants::Constants;
use crate::proof::hull::Hull;
use crate::proof::samples::sample;

const MAX_RUNS: usize = 32;
/// A large step budget allows more than `MAX_RUNS` runs: one for each this many steps.
const STEPS_PER_RUN: usize = 20;
/// At most this many inputs are tried. An input that `requires` or the grammar rejects at once is a
/// try, but not a run.
const MAX_TRIES: usize = 200;
const MAX_STEPS_PER_RUN: usize = 90;
/// A loop that has filled this many elements in a row is assumed to fill a whole array, however
/// small the input is. Its later steps do not count towards the limit, and only the last of them is
/// recorded as a point.
const FILLED: usize = 16;
const MAX_FILLING_STEPS: usize = 300;

/// How many product steps the samples take in all, and after how many a run is cut short.
#[derive(Clone, Copy)]
pub(super) struct Steps {
    pub total: usize,
    pub per_run: usize,
}

impl Steps {
    pub const fn total(total: usize) -> Self {
        Self {
            total,
            per_run: MAX_STEPS_PER_RUN,
        }
    }
}

#[derive(Default)]
pub(super) struct SampleTraces<'c> {
    pub nodes: Vec<Node<'c>>,
    pub numbers: FxHashMap<State<'c>, usize>,
    /// The points of each node.
    pub points: Vec<Vec<Point>>,
    pub runs: Vec<Run>,
    /// The first alarm, other than an overflow, that a run raised.
    pub alarm: Option<Cause>,
}

#[derive(Default, PartialEq)]
pub(super) struct Run {
    /// Each node that the run reached, with the index of its point there.
    pub steps: Vec<(usize, usize)>,
    pub is_complete: bool,
}

/// A change in the value of one of a node's numbers.
struct Change {
    node: usize,
    number: usize,
}

/// The value of a sum at a point, or `None` if it uses an element that has no value.
pub(super) fn evaluate(sum: &Sum, point: &Point, index: i128) -> Option<i128> {
    sum.1
        .iter()
        .try_fold(i128::from(sum.0), |total, (factor, atom)| {
            total.checked_add(value(atom, point, index)?.checked_mul((*factor).into())?)
        })
}

pub(super) fn value(atom: &Atom, point: &Point, index: i128) -> Option<i128> {
    let element = |array: usize, place| {
        point.arrays[array].get(evaluate(place, point, index).filter(|&place| place >= 0)?)
    };
    match *atom {
        Atom::Index => Some(index),
        Atom::Other => None,
        Atom::Row(columns) => Some(index / i128::from(columns)),
        Atom::Column(columns) => Some(index % i128::from(columns)),
        Atom::Number(number) => Some(point.numbers[number]),
        Atom::Product(a, b) => point.numbers[a].checked_mul(point.numbers[b]),
        Atom::Total(ref total) => {
            let end = evaluate(&total.end, point, index).filter(|&end| end >= 0)?;
            (0..end)
                .map(|place| point.arrays[total.array].get(place))
                .sum()
        }
        Atom::Remainder(ref sum, modulus) => {
            Some(evaluate(sum, point, index)?.rem_euclid(modulus.into()))
        }
        Atom::Element(array, ref place) => element(array, place),
        Atom::Defined(array, ref place) => Some(element(array, place).is_some().into()),
    }
}

impl<'c> SampleTraces<'c> {
    pub fn new(
        product: &'c Product,
        constants: &Constants,
        schedule: &Schedule,
        steps: Steps,
        budget: &Budget,
    ) -> Result<Self, Rejection> {
        let (mut traces, mut solver) = (
            Self::default(),
            Solver::new(Arithmetic::Linear, budget.clone()),
        );
        for number in 0..MAX_TRIES {
            solver.sample = Some(sample(product, constants, number));
            let run = traces.run(product, schedule, steps.per_run, &mut solver)?;
            if run.is_complete || !run.steps.is_empty() {
                traces.runs.push(run);
            }
            if traces.runs.len() == MAX_RUNS.max(steps.total / STEPS_PER_RUN)
                || traces.runs.iter().map(|run| run.steps.len()).sum::<usize>() >= steps.total
            {
                break;
            }
        }
        Ok(traces)
    }

    fn run(
        &mut self,
        product: &'c Product,
        schedule: &Schedule,
        most_steps: usize,
        solver: &mut Solver,
    ) -> Result<Run, Rejection> {
        let (mut run, nothing) = (Run::default(), Rc::default());
        let mut filling = 0;
        while run.steps.len() < most_steps {
            let mut explorer = Explorer::new(0);
            let mut path = explorer.next(solver).expect("a new explorer has a path");
            let source = run
                .steps
                .last()
                .map(|&(node, _)| (&self.nodes[node], &nothing));
            let outcome = follow(product, schedule, source, &mut path);
            let mut causes = path.alarms.drain(..).map(|alarm| alarm.cause);
            self.alarm = self
                .alarm
                .take()
                .or(causes.find(|cause| !cause.is_overflow()));
            drop(causes);
            let node = match outcome {
                Ok(Some(Arrival { node, .. })) => node,
                Err(Halt::OutOfBudget) => return Err(Rejection::OutOfBudget),
                ended => {
                    return Ok(Run {
                        is_complete: ended.is_ok(),
                        ..run
                    });
                }
            };
            let sample = solver.sample.as_mut().expect("the solver has a sample");
            let point = node.cut.values.bind(sample);
            let mut numbers = node.cut.origins.iter().zip(&point.numbers);
            // A point keeps only the first `Cells::KEPT` elements of the input and of each array
            // argument, so end a run that needs more.
            if numbers.any(|(origin, &value)| {
                value >= Cells::KEPT
                    && (origin.role == Role::Position
                        || node
                            .cut
                            .extents
                            .iter()
                            .any(|extent| extent.origin == *origin))
            }) {
                break;
            }
            let number = self.numbers.get(&node.state).copied().unwrap_or_else(|| {
                self.numbers.insert(node.state.clone(), self.nodes.len());
                self.nodes.push(node);
                self.points.push(Vec::new());
                self.nodes.len() - 1
            });
            let written = |point: &Point| {
                point
                    .arrays
                    .iter()
                    .map(|cells| cells.written().count())
                    .sum::<usize>()
            };
            let stays = run.steps.len() > FILLED
                && run.steps[run.steps.len() - FILLED..]
                    .iter()
                    .all(|&(node, _)| node == number);
            if stays
                && filling < MAX_FILLING_STEPS
                && self.points[number]
                    .last()
                    .is_some_and(|last| written(last) < written(&point))
            {
                filling += 1;
                *self.points[number].last_mut().expect("it has a point") = point;
            } else {
                run.steps.push((number, self.points[number].len()));
                self.points[number].push(point);
            }
        }
        Ok(run)
    }

    /// For each of the node's numbers, whether some run reached the node with two values of it.
    pub fn varying(&self, node: usize) -> Vec<bool> {
        let mut varies = vec![false; self.nodes[node].cut.kinds.len()];
        for run in &self.runs {
            let visits = run.steps.iter().filter(|(own, _)| *own == node);
            let points: Vec<_> = visits
                .map(|&(_, point)| &self.points[node][point])
                .collect();
            for (number, varies) in varies.iter_mut().enumerate() {
                *varies |= points
                    .iter()
                    .any(|it| it.numbers[number] != points[0].numbers[number]);
            }
        }
        varies
    }

    /// For each node, the position of its loop nest in the order in which the runs pass them.
    pub fn phases(&self) -> Vec<usize> {
        let steps = self.runs.iter().flat_map(|run| run.steps.windows(2));
        let graph = DiGraphMap::<usize, ()>::from_edges(steps.map(|pair| (pair[0].0, pair[1].0)));
        let mut phases = vec![0; self.nodes.len()];
        for (phase, members) in tarjan_scc(&graph).into_iter().rev().enumerate() {
            members.into_iter().for_each(|node| phases[node] = phase);
        }
        phases
    }

    /// Whether some run reached the node, and no run was cut short while still looping through it.
    pub fn always_leaves(&self, state: &State<'c>) -> bool {
        let is_stuck = |run: &Run, number| {
            !run.is_complete
                && run
                    .steps
                    .iter()
                    .rev()
                    .take(MAX_STEPS_PER_RUN / 3)
                    .any(|&(node, _)| node == number)
        };
        self.numbers
            .get(state)
            .is_some_and(|&number| self.runs.iter().all(|run| !is_stuck(run, number)))
    }

    /// Whether the programs paused at the same locations in every step.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.runs == other.runs
            && self
                .nodes
                .iter()
                .map(|node| &node.state)
                .eq(other.nodes.iter().map(|node| &node.state))
    }

    /// Whether output ever waited to be compared while both programs ran.
    pub fn has_backlog(&self) -> bool {
        let mut threads = self.nodes.iter().map(|node| &node.state.threads);
        threads.any(|pair| {
            pair.iter().any(|thread| thread.backlog() > 0)
                && pair.iter().all(|thread| thread.is_running())
        })
    }

    /// How far the outputs drift apart: the greatest number of distinct backlogs at any one pair of
    /// locations.
    pub fn drift(&self) -> usize {
        let mut backlogs: FxHashMap<_, FxHashSet<_>> = FxHashMap::default();
        for Node { state, .. } in &self.nodes {
            let sites: Vec<_> = state.threads.iter().map(|thread| thread.site()).collect();
            backlogs.entry(sites).or_default().insert(state.backlogs());
        }
        backlogs.values().map(FxHashSet::len).max().unwrap_or(0)
    }

    /// The node's counter, if its loop does nothing but find the length of a string. Bounds suffice for that one.
    fn measuring(&self, node: usize) -> Option<usize> {
        let (varying, points) = (self.varying(node), &self.points[node]);
        let mut counters = (0..varying.len()).filter(|&number| varying[number]);
        let counter = counters.next().filter(|_| counters.next().is_none())?;
        let reaches = |length: usize| {
            let left = points
                .iter()
                .map(|it| it.numbers[length].saturating_sub(it.numbers[counter]));
            left.min() == Some(0)
        };
        let only_reads = |pair: &[(usize, usize)]| {
            let arrays = |step: usize| points[pair[step].1].arrays.iter().map(Rc::as_ptr);
            (pair[0].0, pair[1].0) != (node, node) || arrays(0).eq(arrays(1))
        };
        let mut lengths = self.nodes[node].cut.extents.iter().filter_map(|it| it.text);
        let mut steps = self.runs.iter().flat_map(|run| run.steps.windows(2));
        (lengths.any(reaches) && steps.all(only_reads)).then_some(counter)
    }

    /// Each change of a run's variable from one step to the next.
    fn changes(&self) -> impl Iterator<Item = Change> {
        let pairs = self.runs.iter().flat_map(|run| run.steps.windows(2));
        pairs.flat_map(|pair| {
            let [(before, earlier), (after, later)] = [pair[0], pair[1]].map(|(node, point)| {
                (
                    &self.nodes[node].cut.origins,
                    &self.points[node][point].numbers,
                )
            });
            after
                .iter()
                .enumerate()
                .filter_map(move |(number, origin)| {
                    let is_variable = matches!(origin.role, Role::Register(..) | Role::Cell(..));
                    let old = before
                        .iter()
                        .position(|other| is_variable && other == origin)?;
                    let node = pair[1].0;
                    (later[number] != earlier[old]).then_some(Change { node, number })
                })
        })
    }

    /// Counts the variables that change at a node where no equality relates them to others. The
    /// final value of such a variable is hard to prove, so the best schedule leaves the fewest.
    ///
    /// The variables of the side that `repeats` a loop are not counted, since they are related in
    /// one pass only. Neither are the numbers that `also_tied` returns for a node.
    pub fn unrelated_variables(
        &self,
        repeats: Option<Side>,
        also_tied: impl Fn(usize) -> BTreeSet<usize>,
    ) -> usize {
        let tied = |(node, points): (usize, &Vec<Point>)| {
            let numbers = 0..points[0].numbers.len();
            let hull = Hull::new(points.iter().map(|point| &point.numbers), numbers.clone());
            let mut tied = also_tied(node);
            tied.extend(self.measuring(node));
            tied.extend(numbers.filter(|&number| hull.rows.iter().any(|row| row[number] != 0)));
            tied
        };
        let tied: Vec<_> = self.points.iter().enumerate().map(tied).collect();
        let loose = (self.changes())
            .filter(|change| !tied[change.node].contains(&change.number))
            .map(|change| self.nodes[change.node].cut.origins[change.number])
            .filter(|origin| repeats.is_none_or(|side| origin.run != side as usize));
        loose.collect::<FxHashSet<_>>().len()
    }
}
