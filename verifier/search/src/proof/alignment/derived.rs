//! Derived quantities, which no variable holds: products of two numbers, prefix sums (totals) of an
//! array, and remainders.
//!
//! They describe what a loop has computed when no loop of the other program computes it at the same
//! time. Each is costly for the solver, so a product or a total is kept only if the samples relate
//! it to a variable by a simple equality.

use std::collections::BTreeSet;

use proofmark_product::{Atom, Sum, Total};
use proofmark_smt::{Function, Name, Point};
use proofmark_symbolic::{Cut, Kind, Role};

use super::elements::plus;
use super::quantities::Quantity;
use super::sample_traces::value;
use crate::proof::constants::Constants;
use crate::proof::hull::Hull;
use crate::proof::indices::Use;

/// The limits on the numbers that are tried as factors, and on the totals that are tried.
const MAX_FACTORS: usize = 9;
const MAX_TOTALS: usize = 16;
/// The limits on an equality: its fewest points, most terms and largest coefficient. Beyond them,
/// too many equalities hold by chance.
const MIN_POINTS: usize = 8;
const MAX_PARTS: usize = 7;
const MAX_FACTOR: i128 = 12;
const MAX_MODULUS: u32 = 16;

fn quantity(atom: Atom) -> Quantity {
    Quantity {
        atom,
        kind: Kind::Integer,
        range: None,
        is_own: false,
        is_position: false,
    }
}

fn integers(cut: &Cut) -> impl Iterator<Item = usize> + Clone {
    (0..cut.kinds.len()).filter(|&number| cut.kinds[number] == Kind::Integer)
}

/// The remainders of the integer arguments by the programs' small divisors.
pub(super) fn remainders(cut: &Cut, constants: &Constants) -> Vec<Quantity> {
    let arguments =
        integers(cut).filter(|&number| matches!(cut.origins[number].role, Role::Argument(_)));
    let of = |number| {
        let moduli = constants
            .divisors
            .iter()
            .filter(|&&modulus| modulus <= MAX_MODULUS);
        moduli.map(move |&modulus| quantity(Atom::Remainder(plus(number, 0), modulus)))
    };
    arguments.flat_map(of).collect()
}

fn totals(cut: &Cut, free: &[usize], constants: &Constants) -> Vec<Atom> {
    let mut totals = Vec::new();
    for (array, extent) in cut.extents.iter().enumerate() {
        let element = cut.variables.arrays[array].element(0.into()).0;
        let (Role::Argument(argument), Some((low, high))) =
            (extent.origin.role, element.interval())
        else {
            continue;
        };
        let given = Function::new(Name::Argument(argument), element.interval());
        let (Ok(low), Ok(high)) = (low.try_into(), high.try_into()) else {
            continue;
        };
        if element != given.at(&[0.into()])
            || Kind::of(cut.variables.arrays[array].element) != Kind::Integer
        {
            continue;
        }
        let is_end = |&number: &usize| match constants.indices.use_of(cut.origins[number]) {
            Use::Index => true,
            used => used == Use::Limit && free.contains(&number),
        };
        let ends = |offset| {
            integers(cut)
                .filter(is_end)
                .map(move |number| plus(number, offset))
        };
        // The program may have read the first element before the loop.
        let ends = ends(0).chain(ends(1)).chain([Sum(1, Vec::new())]);
        totals.extend(ends.map(|end| {
            Atom::Total(Box::new(Total {
                argument,
                range: (low, high),
                array,
                end,
            }))
        }));
    }
    totals
}

/// Finds the simple equalities between the `free` numbers and the `candidates` that hold at all
/// points. Returns the numbers and the candidates that occur in each.
fn ties(
    cut: &Cut,
    points: &[&Point],
    free: &[usize],
    candidates: Vec<Atom>,
) -> Vec<(Vec<usize>, Vec<Atom>)> {
    let column = |atom: &Atom| {
        points
            .iter()
            .map(|point| value(atom, point, 0))
            .collect::<Option<Vec<_>>>()
    };
    let (mut atoms, mut columns) = (Vec::new(), Vec::new());
    for atom in free
        .iter()
        .map(|&number| Atom::Number(number))
        .chain(candidates)
    {
        if let Some(values) = column(&atom)
            .filter(|values| !columns.iter().skip(free.len()).any(|known| known == values))
        {
            atoms.push(atom);
            columns.push(values);
        }
    }
    let examples: Vec<Vec<_>> = (0..points.len())
        .map(|point| columns.iter().map(|column| column[point]).collect())
        .collect();
    let tie = |row: &Vec<i128>| {
        let (mut numbers, mut derived) = (Vec::new(), Vec::new());
        for (atom, _) in atoms.iter().zip(row).filter(|(_, factor)| **factor != 0) {
            match atom {
                Atom::Number(number) => numbers.push(*number),
                _ => derived.push(atom.clone()),
            }
        }
        // An equality says nothing about a variable that is also a factor in it, as in `x * x == x`
        // for a flag.
        let is_tied = |number: &usize| {
            let is_factor =
                |atom: &Atom| matches!(atom, Atom::Product(a, b) if [a, b].contains(&number));
            cut.origins[*number].owner.is_some() && !derived.iter().any(is_factor)
        };
        let is_simple = numbers.len() + derived.len() <= MAX_PARTS
            && row[..atoms.len()]
                .iter()
                .all(|factor| factor.abs() <= MAX_FACTOR);
        (is_simple && !derived.is_empty() && numbers.iter().any(is_tied))
            .then_some((numbers, derived))
    };
    Hull::new(&examples, 0..atoms.len())
        .rows
        .iter()
        .filter_map(tie)
        .collect()
}

/// The products and totals that are worth keeping, and the numbers that equalities relate to them.
pub(super) fn derived(
    cut: &Cut,
    points: &[Point],
    constants: &Constants,
) -> (Vec<Quantity>, BTreeSet<usize>) {
    let (mut atoms, mut tied) = (Vec::new(), BTreeSet::new());
    let mut search = |points: Vec<&Point>| {
        if points.len() < MIN_POINTS {
            return Vec::new();
        }
        let hull = Hull::new(points.iter().map(|point| &point.numbers), integers(cut));
        let pivots: Vec<_> = hull
            .rows
            .iter()
            .filter_map(|row| Hull::pivot(row))
            .collect();
        let free: Vec<_> = integers(cut)
            .filter(|number| !pivots.contains(number))
            .collect();
        let is_factor = |number: &usize| cut.origins[*number].role.is_variable();
        let factors: Vec<_> = free
            .iter()
            .copied()
            .filter(is_factor)
            .take(MAX_FACTORS)
            .collect();
        let products = (factors.iter().enumerate()).flat_map(|(count, &later)| {
            factors[..=count]
                .iter()
                .map(move |&earlier| Atom::Product(earlier, later))
        });
        let mut totals = totals(cut, &free, constants);
        totals.truncate(MAX_TOTALS);
        let mut own = BTreeSet::new();
        for candidates in [totals, products.collect()] {
            let mut ties = ties(cut, &points, &free, candidates);
            ties.sort_by_key(|(_, derived)| derived.len());
            for (numbers, derived) in ties {
                // A longer equality for the same variables either holds by chance or follows from
                // the shorter one.
                if numbers.iter().all(|number| own.contains(number)) {
                    continue;
                }
                own.extend(numbers.iter().copied());
                tied.extend(numbers);
                for atom in derived {
                    if !atoms.contains(&atom) {
                        atoms.push(atom);
                    }
                }
            }
        }
        free
    };
    let free = search(points.iter().collect());
    // An argument may be a flag that selects one of two computations, so search each half of the
    // points too.
    for number in free
        .into_iter()
        .filter(|&number| cut.origins[number].owner.is_none())
    {
        let (zero, other): (Vec<_>, Vec<_>) =
            points.iter().partition(|point| point.numbers[number] == 0);
        if zero.len() >= 2 * MIN_POINTS {
            search(zero);
            search(other);
        }
    }
    (atoms.into_iter().map(quantity).collect(), tied)
}
