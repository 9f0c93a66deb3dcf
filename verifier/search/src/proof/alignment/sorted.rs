//! Finds the arrays that end up sorted in every sample run, and the loops that sort them.

use std::collections::{BTreeMap, BTreeSet};

use proofmark_product::{Node, Sum};
use proofmark_smt::{Point, Term};
use proofmark_symbolic::{Cut, Kind, ObjectId, Origin, Role};

use super::elements::plus;
use super::pairing::Loops;
use super::sample_traces::{SampleTraces, evaluate};

/// An array with fewer pairs of unequal neighbours, over all runs, may be sorted by chance.
const MIN_EVIDENCE: usize = 8;

pub(super) struct Sorted {
    pub origin: Origin,
    pub is_descending: bool,
    /// Whether no two elements were ever equal.
    pub is_strict: bool,
    /// Whether it was out of order at some earlier time.
    pub is_permuted: bool,
    /// The sites of the loops that move its elements around. There are none if only `qsort` does.
    pub sites: BTreeSet<String>,
}

/// The part of an array that is in use at a node: from `start` to before `end`.
#[derive(Clone)]
pub(super) struct Span {
    pub array: usize,
    pub start: i64,
    pub end: Sum,
}

impl Span {
    /// The span is the array's string, or else the elements that were written, or else the whole array.
    pub fn new(cut: &Cut, array: usize, points: &[&Point]) -> Option<Self> {
        let (extent, element) = (cut.extents[array], cut.variables.arrays[array].element);
        if matches!(extent.origin.role, Role::Choice(_)) || Kind::of(element) != Kind::Integer {
            return None;
        }
        let is_terminated = |&length: &usize| {
            (points.iter()).all(|point| point.arrays[array].get(point.numbers[length]) == Some(0))
        };
        let written = points.iter().filter_map(|point| {
            let mut indices = point.arrays[array].written();
            Some((point, indices.next()?, indices.next_back()?))
        });
        let written: Vec<_> = written.collect();
        let start = written.iter().map(|&(_, first, _)| first).min()?;
        let integers = || (0..cut.kinds.len()).filter(|&number| cut.kinds[number] == Kind::Integer);
        let mut ends = [0, 1, -1]
            .into_iter()
            .flat_map(|step| integers().map(move |number| plus(number, step)));
        let is_past_written = |end: &Sum| {
            (written.iter()).all(|(point, _, last)| evaluate(end, point, 0) == Some(last + 1))
        };
        let size = Term::from(i128::from(element.size()));
        let length = || integers().find(|&it| cut.variables.numbers[it] * size == extent.size);
        let end = (extent.text.filter(is_terminated).map(|it| plus(it, 0)))
            .or_else(|| ends.find(is_past_written))
            .or_else(|| length().map(|number| plus(number, 0)))?;
        Some(Self {
            array,
            start: start.clamp(0, 1) as i64,
            end,
        })
    }

    pub fn elements(&self, point: &Point) -> Vec<i128> {
        let (cells, end) = (&point.arrays[self.array], evaluate(&self.end, point, 0));
        let last = cells.written().next_back().unwrap_or(0);
        (self.start.into()..end.unwrap_or(0).min(last + 1))
            .map_while(|index| cells.get(index))
            .collect()
    }
}

/// What the runs show about one array.
#[derive(Default)]
struct Evidence {
    /// How many of its final neighbours fall, are equal, and rise.
    neighbours: [usize; 3],
    /// Whether any neighbours ever fell, and whether any rose.
    directions: [bool; 2],
    /// For each loop that changes its elements, its sites and whether it only ever moves them.
    changes: BTreeMap<Vec<String>, bool>,
}

pub(super) fn sorted_arrays(traces: &SampleTraces, loops: &Loops) -> Vec<Sorted> {
    let spans = |(node, points): (&Node, &Vec<Point>)| -> Vec<_> {
        let points: Vec<_> = points.iter().collect();
        (0..node.cut.extents.len())
            .filter_map(|array| Span::new(&node.cut, array, &points))
            .collect()
    };
    let spans: Vec<_> = traces.nodes.iter().zip(&traces.points).map(spans).collect();
    let mut evidence: BTreeMap<Origin, Evidence> = BTreeMap::new();
    for run in traces.runs.iter().filter(|run| run.is_complete) {
        let mut latest = BTreeMap::new();
        for &(node, point) in &run.steps {
            let point = &traces.points[node][point];
            for span in &spans[node] {
                let origin = traces.nodes[node].cut.extents[span.array].origin;
                let site = |node: usize| traces.nodes[node].state.threads[origin.run].site();
                let now = span.elements(point);
                let [falls, rises] = &mut evidence.entry(origin).or_default().directions;
                *falls |= !now.is_sorted();
                *rises |= !now.iter().rev().is_sorted();
                if let Some((before, source, earlier)) =
                    latest.insert(origin, (now.clone(), node, point))
                    && before.len() == now.len()
                    && before != now
                    && let nest = loops.nest(origin.run, &site(source))
                    && nest.contains(&site(node))
                {
                    let is_old = |value| before.contains(value) || earlier.numbers.contains(value);
                    let changes = &mut evidence.entry(origin).or_default().changes;
                    *changes.entry(nest).or_insert(true) &= now.iter().all(is_old);
                }
            }
        }
        for (origin, (last, ..)) in latest {
            let neighbours = &mut evidence.entry(origin).or_default().neighbours;
            for pair in last.windows(2) {
                neighbours[(1 + (pair[1] - pair[0]).signum()) as usize] += 1;
            }
        }
    }
    let sorted = |(
        origin,
        Evidence {
            neighbours,
            directions,
            changes,
        },
    )| {
        let [falls, ties, rises] = neighbours;
        let moves = changes.into_iter().filter(|(_, only_moves)| *only_moves);
        (falls.min(rises) == 0 && falls + rises >= MIN_EVIDENCE).then(|| Sorted {
            origin,
            is_descending: falls > 0,
            is_strict: ties == 0,
            is_permuted: directions == [true; 2],
            sites: moves.flat_map(|(sites, _)| sites).collect(),
        })
    };
    evidence.into_iter().filter_map(sorted).collect()
}

/// Whether each array that is being sorted always has the same elements as one of the other run, as when both programs
/// use the same algorithm.
pub(super) fn are_sorted_alike(traces: &SampleTraces, sorted: &[Sorted]) -> bool {
    traces
        .nodes
        .iter()
        .zip(&traces.points)
        .all(|(node, points)| {
            let points: Vec<_> = points.iter().collect();
            let contents = |run: usize| -> BTreeSet<Vec<_>> {
                let own = (sorted.iter()).filter(|it| it.origin.run == run && it.is_permuted);
                own.filter_map(|it| Span::new(&node.cut, it.array(&node.cut)?, &points))
                    .map(|span| points.iter().map(|point| span.elements(point)).collect())
                    .collect()
            };
            let [one, other] = [0, 1].map(contents);
            one.len() != other.len() || one == other
        })
}

impl Sorted {
    /// Its index among the node's arrays. An argument that has not been written is still the array as it was passed.
    pub fn array(&self, cut: &Cut) -> Option<usize> {
        let origins = || cut.extents.iter().map(|extent| extent.origin);
        origins()
            .position(|it| it == self.origin)
            .or_else(|| match self.origin.role {
                Role::Array(ObjectId::Argument(position)) => {
                    origins().position(|it| it.role == Role::Argument(position))
                }
                _ => None,
            })
    }
}
