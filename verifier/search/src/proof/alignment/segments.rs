//! Segments and probes. A *segment* is a range of indices over which a claim about an array is
//! quantified. A *probe* is a concrete index at which the claim is tested.

use std::collections::BTreeSet;

use proofmark_product::{Atom, Relation, Sign, Sum};
use proofmark_smt::Point;
use proofmark_symbolic::{Cut, Kind};

use super::sample_traces::evaluate;
use crate::proof::indices::{Indices, Use};

/// With this many points, a node counts as well sampled.
pub(super) const ENOUGH_POINTS: usize = 10;
/// How many leading indices are probed in every array, and in every row of a matrix.
const FIRST_INDICES: i128 = 14;
const FIRST_COLUMNS: i128 = 6;
/// A number that is mostly larger than this is not an index.
const MAX_INDEX: i128 = 130;
const MAX_FIELDS: i64 = 6;

/// A set of indices.
pub(super) struct Segment {
    pub when: Vec<Relation>,
    /// For each point, a bit mask of the probes that lie in the segment. It is empty if the segment
    /// was not tested on samples.
    pub members: Vec<u64>,
}

pub(super) fn holds(Relation(sum, sign): &Relation, point: &Point, index: i128) -> bool {
    evaluate(sum, point, index).is_some_and(|value| match sign {
        Sign::Zero => value == 0,
        Sign::NotZero => value != 0,
        Sign::NotNegative => value >= 0,
    })
}

pub(super) fn mask(probes: &[i128], test: impl Fn(i128) -> bool) -> u64 {
    probes
        .iter()
        .rfold(0, |mask, &index| mask << 1 | u64::from(test(index)))
}

/// Builds the relation `factor * (part - end) >= 0`.
fn limit(part: &Atom, factor: i64, end: &Sum) -> Relation {
    let parts = end
        .1
        .iter()
        .map(|(each, atom)| (-factor * each, atom.clone()));
    Relation(
        Sum(
            -factor * end.0,
            [(factor, part.clone())].into_iter().chain(parts).collect(),
        ),
        Sign::NotNegative,
    )
}

impl Segment {
    pub fn covers(&self, other: &Self) -> bool {
        !self.members.is_empty()
            && self.members.len() == other.members.len()
            && self
                .members
                .iter()
                .zip(&other.members)
                .all(|(own, other)| other & !own == 0)
    }
}

/// The integers of a node that may be indices. If several are always equal, only one is kept.
pub(super) fn indices(cut: &Cut, points: &[&Point], uses: &Indices) -> Vec<usize> {
    let mut seen = BTreeSet::new();
    let mut is_index = |number: usize| {
        let values: Vec<_> = points.iter().map(|point| point.numbers[number]).collect();
        4 * values
            .iter()
            .filter(|value| (-1..=MAX_INDEX).contains(value))
            .count()
            >= 3 * values.len()
            && (points.len() < ENOUGH_POINTS || seen.insert(values))
    };
    let mut numbers: Vec<_> = (0..cut.kinds.len())
        .filter(|&number| cut.kinds[number] == Kind::Integer)
        .collect();
    numbers.sort_by_key(|&number| !cut.origins[number].role.is_variable());
    numbers.retain(|&number| uses.use_of(cut.origins[number]) != Use::Other && is_index(number));
    numbers
}

/// The last index that was written, if that is a constant above 0, or a multiple of one of `indices` plus a constant.
/// The multiple is then the number of fields in an array of structs.
pub(super) fn filled(array: usize, indices: &[usize], points: &[&Point]) -> Option<Sum> {
    let last = |point: &Point| point.arrays[array].written().next_back();
    let first = points.first().filter(|_| points.len() >= ENOUGH_POINTS)?;
    let multiples = (2..=MAX_FIELDS).flat_map(|fields| {
        indices
            .iter()
            .map(move |&it| vec![(fields, Atom::Number(it))])
    });
    [Vec::new()].into_iter().chain(multiples).find_map(|parts| {
        let rest = last(first)? - evaluate(&Sum(0, parts.clone()), first, 0)?;
        let sum = Sum(rest.try_into().ok()?, parts);
        let fits = points
            .iter()
            .all(|point| last(point) == evaluate(&sum, point, 0));
        (fits && sum != Sum::default()).then_some(sum)
    })
}

/// The conditions on an index that are tried for one array, the simplest first.
pub(super) fn conditions(
    cut: &Cut,
    array: usize,
    indices: &[usize],
    points: &[&Point],
) -> Vec<Vec<Relation>> {
    let (extent, constant) = (cut.extents[array], |value: i64| Sum(value, Vec::new()));
    let near = |steps: &[i64]| -> Vec<_> {
        steps
            .iter()
            .flat_map(|&step| {
                indices
                    .iter()
                    .map(move |&number| Sum(step, vec![(1, Atom::Number(number))]))
            })
            .collect()
    };
    let length = extent
        .size
        .constant()
        .map(|size| size / i128::from(cut.variables.arrays[array].element.size()));
    let whole = length
        .and_then(|length| i64::try_from(length - 1).ok())
        .map(constant);
    if let Some(columns) = extent.columns {
        let [row, column] = [Atom::Row, Atom::Column].map(|part| part(columns as u32));
        let is_own = |end: &Sum| matches!(end.1[..], [(_, Atom::Number(number))] if cut.origins[number].role.is_variable());
        let mut found = vec![Vec::new()];
        // Rows and columns may be counted from 0 or from 1. A node with few points inherits its
        // facts instead.
        for ([major, minor], first) in [[&row, &column], [&column, &row]]
            .into_iter()
            .flat_map(|order| [(order, 0), (order, 1)])
            .filter(|_| points.len() >= 3)
        {
            let ends: Vec<_> = near(&[-1, 0][..=first])
                .into_iter()
                .filter(is_own)
                .collect();
            let starts = [major, minor].map(|part| limit(part, 1, &constant(1)));
            let all = constant(
                if minor == &column {
                    columns as i64
                } else {
                    length.unwrap_or(0) as i64 / columns.max(1) as i64
                } - 1,
            );
            for (last, end) in ends
                .iter()
                .flat_map(|last| ends.iter().chain([&all]).map(move |end| (last, end)))
            {
                let current = Relation(
                    limit(major, 1, &Sum(last.0 + 1, last.1.clone())).0,
                    Sign::Zero,
                );
                found.extend(
                    [limit(major, -1, last), current].map(|rows| {
                        [&[rows, limit(minor, -1, end)], &starts[..2 * first]].concat()
                    }),
                );
            }
        }
        return found;
    }
    let filled = filled(array, indices, points).filter(|last| Some(last) != whole.as_ref());
    let lasts: Vec<_> = whole
        .into_iter()
        .chain(filled)
        .chain(near(&[-1, 0, -2][..if points.is_empty() { 2 } else { 3 }]))
        .map(|last| limit(&Atom::Index, -1, &last))
        .collect();
    let firsts = (!points.is_empty())
        .then(|| constant(1))
        .into_iter()
        .chain(near(if points.len() < 2 { &[] } else { &[0, 1] }))
        .map(|first| limit(&Atom::Index, 1, &first));
    let firsts = [None].into_iter().chain(firsts.map(Some));
    firsts
        .flat_map(|first| {
            [None]
                .into_iter()
                .chain(lasts.iter().map(Some))
                .map(move |last| first.iter().chain(last).cloned().collect())
        })
        .collect()
}

/// The indices of an array at which claims are tested: the first few, and others that were written.
pub(super) fn probes(cut: &Cut, array: usize, points: &[&Point]) -> Vec<i128> {
    let mut probes: Vec<_> = match cut.extents[array].columns.map(i128::from) {
        Some(columns) => (0..FIRST_COLUMNS)
            .flat_map(|row| {
                (0..FIRST_COLUMNS.min(columns)).map(move |column| row * columns + column)
            })
            .collect(),
        None => (0..FIRST_INDICES).collect(),
    };
    for index in points
        .iter()
        .flat_map(|point| point.arrays[array].written().rev().take(2))
    {
        if probes.len() < 40 && !probes.contains(&index) {
            probes.push(index);
        }
    }
    probes
}
