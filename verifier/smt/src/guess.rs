//! A local search for values that satisfy a question which Z3 has given up on.
//!
//! Products and long chains of remainders are hard to reason about and cheap to evaluate. From many random starts, the
//! search moves each unknown in turn towards where the formula is least violated. A result only gives a candidate
//! input, so no proof depends on it.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashMap;

use crate::term::{Node, TermKind};
use crate::{Budget, Formula, Term};

const MAX_UNKNOWNS: usize = 16;
/// How many nodes are evaluated for one unit of a budget.
const NODES_PER_UNIT: usize = 120;

/// A value for each unknown. Each application of a function counts as a separate unknown.
pub(crate) type Guess = FxHashMap<Term, i128>;

/// A formula's nodes in topological order, with operands first.
#[derive(Default)]
struct Circuit {
    nodes: Vec<(&'static Node, Vec<usize>)>,
    places: FxHashMap<usize, usize>,
    /// The value of each node. A formula's value is a distance: if positive, how far it is from being true, and
    /// otherwise how far from being false.
    values: Vec<i128>,
}

impl Circuit {
    fn add(&mut self, node: &'static Node) -> usize {
        if let Some(&place) = self.places.get(&node.id) {
            return place;
        }
        let below = if let TermKind::Apply(..) = node.kind {
            Vec::new()
        } else {
            node.below()
        };
        let operands = below.into_iter().map(|operand| self.add(operand)).collect();
        self.nodes.push((node, operands));
        self.values.push(0);
        self.places.insert(node.id, self.nodes.len() - 1);
        self.nodes.len() - 1
    }

    fn unknowns(&self) -> impl Iterator<Item = (usize, Term)> {
        let nodes = self.nodes.iter().enumerate();
        nodes
            .filter(|(_, (node, _))| matches!(node.kind, TermKind::Apply(..)))
            .map(|(place, (node, _))| (place, Term(node)))
    }

    fn set(&mut self, guess: &Guess) {
        for (place, unknown) in self.unknowns().collect::<Vec<_>>() {
            self.values[place] = guess.get(&unknown).copied().unwrap_or_else(|| {
                unknown
                    .interval()
                    .map_or(0, |(low, high)| 0.clamp(low, high))
            });
        }
    }

    /// Evaluates every node, and returns the value of the last one, which is the root.
    fn evaluate(&mut self) -> i128 {
        for (place, (node, operands)) in self.nodes.iter().enumerate() {
            let of = |operand: usize| self.values[operands[operand]];
            self.values[place] = match &node.kind {
                TermKind::Apply(..) => continue,
                TermKind::AtMostZero(_) => of(0),
                TermKind::Truth(truth) => (!truth).into(),
                TermKind::IsZero(_) => of(0).saturating_abs(),
                TermKind::Not(_) => 1i128.saturating_sub(of(0)),
                TermKind::All(_) => match (0..operands.len())
                    .fold(0i128, |sum, part| sum.saturating_add(of(part).max(0)))
                {
                    0 => (0..operands.len()).map(of).max().unwrap_or(0),
                    violation => violation,
                },
                _ => node.evaluate(|position, operand| match operand.is_formula() {
                    true => (of(position) <= 0).into(),
                    false => of(position),
                }),
            };
        }
        self.values.last().copied().unwrap_or(0)
    }
}

pub(crate) fn value(node: &'static Node, guess: &Guess) -> i128 {
    let mut circuit = Circuit::default();
    circuit.add(node);
    circuit.set(guess);
    circuit.evaluate()
}

pub(crate) fn search(question: Formula, budget: &Budget) -> Option<Guess> {
    let mut circuit = Circuit::default();
    circuit.add(question.0);
    let unknowns = circuit
        .unknowns()
        .map(|(place, unknown)| Some((place, unknown.interval()?)))
        .collect::<Option<Vec<_>>>()?;
    if !(1..=MAX_UNKNOWNS).contains(&unknowns.len()) {
        return None;
    }
    let mut random = ChaCha8Rng::seed_from_u64(budget.spent());
    loop {
        unknowns.iter().for_each(|&(place, (low, high))| {
            circuit.values[place] = random.random_range(low..=high)
        });
        let (mut violation, mut evaluations) = (circuit.evaluate(), 1);
        let first = random.random_range(0..unknowns.len());
        for &(place, (low, high)) in unknowns[first..].iter().chain(&unknowns[..first]) {
            // A secant step lands near the root of a smooth formula at once. On an irregular formula it acts as a
            // random try.
            while violation > 0 {
                let start = circuit.values[place];
                let step = if start < high { 1 } else { -1 };
                circuit.values[place] = start + step;
                let slope = circuit
                    .evaluate()
                    .saturating_sub(violation)
                    .saturating_mul(step);
                let leap = violation
                    .saturating_add(slope.saturating_abs() / 2)
                    .checked_div(slope)
                    .unwrap_or(0);
                circuit.values[place] = start.saturating_sub(leap).clamp(low, high);
                evaluations += 2;
                match circuit.evaluate() {
                    less if less <= violation / 2 => violation = less,
                    _ => {
                        circuit.values[place] = start;
                        break;
                    }
                }
            }
        }
        if violation <= 0 {
            return Some(
                circuit
                    .unknowns()
                    .map(|(place, unknown)| (unknown, circuit.values[place]))
                    .collect(),
            );
        }
        budget
            .spend((1 + evaluations * circuit.nodes.len() / NODES_PER_UNIT) as u64)
            .ok()?;
    }
}
