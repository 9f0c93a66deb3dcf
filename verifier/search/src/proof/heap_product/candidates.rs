//! The candidates for one state's invariant: the linear equalities among its variables, the sign of
//! each variable's distance from the others and from -1, 0 and 1, and sums that wrap around.

use proofmark_product::{Constraint, HeapState};

use crate::proof::hull::Hull;

const EQUAL: [bool; 3] = [false, true, false];

pub(super) struct Candidates {
    points: Vec<Vec<i128>>,
    hull: Hull,
    /// The sums that are not in the hull, with the signs that each has had.
    sums: Vec<Constraint>,
}

/// The sign of a constraint's sum at a point, as an index into its `signs`.
fn sign(sum: &Constraint, point: &[i128]) -> usize {
    let parts = (sum.terms.iter()).map(|&(index, factor)| point[index] * i128::from(factor));
    let value = parts.sum::<i128>() + i128::from(sum.constant);
    let value = sum.bits.map_or(value, |bits| value.rem_euclid(1 << bits));
    (value.signum() + 1) as usize
}

fn sums(state: &HeapState) -> Vec<Constraint> {
    let (variables, mut sums) = (state.variables(), Vec::new());
    let mut add = |terms: &[(usize, i64)], constant, bits| {
        sums.push(Constraint {
            terms: terms.to_vec(),
            constant,
            bits,
            signs: [false; 3],
        })
    };
    for one in 0..variables.len() {
        (-1..=1).for_each(|constant| add(&[(one, 1)], constant, None));
        for other in 0..one {
            add(&[(one, 1), (other, -1)], 0, None);
            // After an overflow, what has been counted and what is still to come may be too much for an `int`.
            if state.has_overflowed {
                add(&[(one, 1), (other, 1)], -i64::from(i32::MAX), None);
            }
        }
    }
    for bits in [32, 64] {
        let is_unsigned =
            |&index: &usize| variables[index].interval() == Some((0, (1 << bits) - 1));
        let unsigned: Vec<_> = (0..variables.len()).filter(is_unsigned).collect();
        for &total in &unsigned {
            let others = || unsigned.iter().copied().filter(move |&it| it != total);
            for one in others() {
                add(&[(total, 1), (one, -1)], -1, Some(bits));
                for other in others().filter(|&it| it < one) {
                    add(&[(total, 1), (one, -1), (other, -1)], 0, Some(bits));
                }
            }
        }
    }
    sums
}

impl Candidates {
    pub fn new(state: &HeapState, point: Vec<i128>) -> Self {
        let mut candidates = Self {
            points: Vec::new(),
            hull: Hull::new([&point], 0..point.len()),
            sums: sums(state),
        };
        candidates.add(point);
        candidates
    }

    pub fn add(&mut self, point: Vec<i128>) {
        self.hull.add(&point);
        self.sums.retain_mut(|sum| {
            let sign = sign(sum, &point);
            sum.signs[sign] = true;
            sum.signs != [true; 3] && (sum.bits.is_none() || sum.signs == EQUAL)
        });
        self.points.push(point);
    }

    /// The candidates that hold at every point so far.
    pub fn invariant(&self) -> Vec<Constraint> {
        let equality = |row: &Vec<i128>| {
            let (&constant, factors) = row.split_last()?;
            let terms = factors.iter().map(|&factor| factor as i64).enumerate();
            Some(Constraint {
                terms: terms.filter(|&(_, factor)| factor != 0).collect(),
                constant: constant.try_into().ok()?,
                bits: None,
                signs: EQUAL,
            })
        };
        // The hull works modulo a prime, so a row may be wrong for numbers of 64 bits.
        let holds = |sum: &Constraint| self.points.iter().all(|point| EQUAL[sign(sum, point)]);
        let equalities = self.hull.rows.iter().filter_map(equality).filter(holds);
        equalities.chain(self.sums.iter().cloned()).collect()
    }
}
