//! Selects the single elements of a node's arrays that are worth treating as scalar numbers.

use proofmark_product::{Atom, Sum};
use proofmark_smt::Point;
use proofmark_symbolic::{Cut, Kind, Role, range_of};

use super::Effort;
use super::quantities::Quantity;
use super::sample_traces::value;
use crate::proof::indices::{Indices, Use};

/// The most elements that are taken from the programs' own arrays.
const MAX_ELEMENTS: usize = 6;
/// With fewer points, an element may equal a number by chance.
const MIN_POINTS: usize = 3;

pub(super) fn plus(number: usize, constant: i64) -> Sum {
    Sum(constant, vec![(1, Atom::Number(number))])
}

/// Returns these quantities: whether each string has its terminator, and each element or input value
/// that equals one of the node's numbers. [`Effort::Thorough`] adds the elements that the programs'
/// variables index.
pub(super) fn elements(
    cut: &Cut,
    points: &[Point],
    indices: &Indices,
    effort: Effort,
) -> Vec<Quantity> {
    let column = |atom: &Atom| {
        points
            .iter()
            .map(|point| value(atom, point, 0))
            .collect::<Option<Vec<_>>>()
    };
    let numbers: Vec<_> = (0..cut.kinds.len())
        .map(|number| column(&Atom::Number(number)))
        .collect();
    let (mut found, mut own, mut seen) = (Vec::new(), 0, Vec::new());
    for (array, extent) in cut.extents.iter().enumerate() {
        found.extend(extent.text.map(|length| Quantity {
            atom: Atom::Defined(array, plus(length, 0)),
            kind: Kind::Integer,
            range: Some((0, 1)),
            is_own: false,
            is_position: false,
        }));
        let is_input = extent.origin.owner.is_none();
        if points.len() < MIN_POINTS {
            continue;
        }
        let indexes = |&number: &usize| {
            let origin = cut.origins[number];
            let fits = match extent.origin.role {
                Role::Choice(_) => origin.role == Role::Position,
                _ => {
                    indices.use_of(origin) == Use::Index
                        && (is_input || origin.owner.is_some() && origin.run == extent.origin.run)
                        || extent.text == Some(number)
                }
            };
            fits && cut.kinds[number] == Kind::Integer
        };
        let moving = (0..numbers.len())
            .filter(indexes)
            .flat_map(|number| [plus(number, 0), plus(number, -1)]);
        let fixed = (0..if is_input { 4 } else { 1 }).map(|index| Sum(index, Vec::new()));
        for atom in moving.chain(fixed).map(|place| Atom::Element(array, place)) {
            // The terminator is zero by definition.
            let is_end = matches!(&atom, Atom::Element(_, place) if extent.text.is_some_and(|length| *place == plus(length, 0)));
            let Some(values) = column(&atom).filter(|_| !is_end) else {
                continue;
            };
            let varies = values.iter().any(|value| *value != values[0]);
            // A count in the input may be one less than a length, as in `[1-9][0-9]*` or before a newline.
            let holds = |number: &Vec<i128>| {
                let mut gaps = number
                    .iter()
                    .zip(&values)
                    .map(|(own, value)| own.saturating_sub(*value));
                gaps.all(|gap| gap == 0 || gap == 1 && is_input)
            };
            let is_held = varies && numbers.iter().flatten().any(holds);
            let is_wanted = if is_input {
                is_held
            } else if effort == Effort::Quick {
                // Keep a last character that is constant, such as the newline that `fgets` leaves.
                is_held && !seen.iter().any(|(_, other)| *other == values)
                    || !varies
                        && matches!(&atom, Atom::Element(_, place) if extent.text.is_some_and(|length| *place == plus(length, -1)))
            } else {
                own < MAX_ELEMENTS
            };
            if is_wanted && !seen.contains(&(array, values.clone())) {
                let element = cut.variables.arrays[array].element;
                own += usize::from(!is_input);
                seen.push((array, values));
                found.push(Quantity {
                    atom,
                    kind: Kind::of(element),
                    range: range_of(element),
                    is_own: false,
                    is_position: false,
                });
            }
        }
    }
    found
}
