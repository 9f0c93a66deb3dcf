//! The affine hull of a set of points: the linear equalities that hold at all of them, updated as
//! points are added (Karr's domain).
//!
//! Elimination is done modulo a prime, since over the integers the coefficients grow without limit.
//! Small coefficients are then recovered from their residues by rational reconstruction. A wrong
//! one only gives a candidate that fails.

const PRIME: i128 = (1 << 61) - 1;
/// The largest numerator and denominator that rational reconstruction accepts.
const MAX_FRACTION: i128 = 1 << 24;

#[derive(Clone)]
pub struct Hull {
    /// The equalities. Each has a coefficient for each coordinate and then a constant, and
    /// evaluates to 0 at every point.
    pub rows: Vec<Vec<i128>>,
    /// The equalities modulo the prime, over the offset from `origin`. The last non-zero
    /// coefficient of each is 1.
    residues: Vec<Vec<i128>>,
    origin: Vec<i128>,
}

fn times(a: i128, b: i128) -> i128 {
    if a == 0 { 0 } else { a * b % PRIME }
}

/// Runs the extended Euclidean algorithm on the prime and `residue` until the remainder is at most
/// `limit`. Returns that remainder `r`, and the `t` with `r == t * residue` modulo the prime.
fn euclid(residue: i128, limit: i128) -> (i128, i128) {
    let (mut earlier, mut later) = ((PRIME, 0), (residue, 1));
    while later.0 > limit {
        let quotient = earlier.0 / later.0;
        (earlier, later) = (
            later,
            (
                earlier.0 - quotient * later.0,
                earlier.1 - quotient * later.1,
            ),
        );
    }
    later
}

/// `a - factor * b`.
fn less(a: &[i128], factor: i128, b: &[i128]) -> Vec<i128> {
    a.iter()
        .zip(b)
        .map(|(a, b)| (a - times(*b, factor)).rem_euclid(PRIME))
        .collect()
}

impl Hull {
    /// The hull of one or more points, over the `included` coordinates only.
    pub fn new<'p>(
        points: impl IntoIterator<Item = &'p Vec<i128>>,
        included: impl Iterator<Item = usize>,
    ) -> Self {
        let mut points = points.into_iter();
        let origin = points.next().expect("a hull has a point").clone();
        let unit = |coordinate: usize| {
            (0..origin.len())
                .map(|other| i128::from(other == coordinate))
                .collect()
        };
        let mut hull = Self {
            rows: Vec::new(),
            residues: included.map(unit).collect(),
            origin,
        };
        points.for_each(|point| _ = hull.eliminate(point));
        hull.recover();
        hull
    }

    pub fn add(&mut self, point: &[i128]) {
        if self.eliminate(point) {
            self.recover();
        }
    }

    /// Removes the first equality that `point` breaks, after using it to repair the others. Each
    /// row keeps a last coordinate (its pivot) that no other row has, so the rows stay as simple as
    /// the equalities allow.
    fn eliminate(&mut self, point: &[i128]) -> bool {
        let distance: Vec<_> = point
            .iter()
            .zip(&self.origin)
            .map(|(value, origin)| value.wrapping_sub(*origin).rem_euclid(PRIME))
            .collect();
        let error = |row: &Vec<i128>| {
            row.iter()
                .zip(&distance)
                .map(|(&factor, &value)| times(factor, value))
                .sum::<i128>()
                % PRIME
        };
        let Some(first) = self.residues.iter().position(|row| error(row) != 0) else {
            return false;
        };
        let broken = self.residues.remove(first);
        let inverse = euclid(error(&broken), 1).1.rem_euclid(PRIME);
        for row in &mut self.residues[first..] {
            *row = less(row, times(error(row), inverse), &broken);
        }
        true
    }

    /// Recovers the integer rows. A row with large coefficients holds by chance, but its difference
    /// from another such row may be meaningful.
    fn recover(&mut self) {
        let mut large: Vec<&Vec<i128>> = Vec::new();
        let rows = self.residues.iter().filter_map(|row| {
            let paired = || {
                large
                    .iter()
                    .flat_map(|other| [1, PRIME - 1].map(|sign| less(row, sign, other)))
                    .find_map(|row| self.integers(&row))
            };
            self.integers(row).or_else(paired).or_else(|| {
                large.push(row);
                None
            })
        });
        self.rows = rows.collect();
    }

    fn integers(&self, residues: &[i128]) -> Option<Vec<i128>> {
        let mut scale = 1;
        for &residue in residues {
            scale = Some(scale * euclid(times(residue, scale), MAX_FRACTION).1.abs())
                .filter(|&scale| scale <= MAX_FRACTION)?;
        }
        let signed = |&residue: &i128| {
            Some(times(residue, scale))
                .map(|factor| {
                    if factor > PRIME / 2 {
                        factor - PRIME
                    } else {
                        factor
                    }
                })
                .filter(|factor| factor.abs() <= MAX_FRACTION)
        };
        let mut row: Vec<_> = residues.iter().map(signed).collect::<Option<_>>()?;
        row.push(
            row.iter()
                .zip(&self.origin)
                .try_fold(0i128, |sum, (factor, value)| {
                    sum.checked_sub(factor.checked_mul(*value)?)
                })?,
        );
        Some(row)
    }

    /// Whether some equalities are not in `rows`.
    pub fn hides_rows(&self) -> bool {
        self.rows.len() < self.residues.len()
    }

    /// The last coordinate of a row, which no other row has.
    pub fn pivot(row: &[i128]) -> Option<usize> {
        row[..row.len() - 1].iter().rposition(|&factor| factor != 0)
    }

    /// For each coordinate, the earliest coordinate from which it differs by a constant, and that
    /// constant. A coordinate that is itself constant gets `None` and its value.
    pub fn representatives(&self) -> Vec<(Option<usize>, i128)> {
        let mut found: Vec<_> = (0..self.origin.len())
            .map(|coordinate| (Some(coordinate), 0))
            .collect();
        let pivots: Vec<_> = self
            .residues
            .iter()
            .map(|row| {
                row.iter()
                    .rposition(|&factor| factor != 0)
                    .expect("a row has a pivot")
            })
            .collect();
        // Each coordinate as a combination of the free coordinates.
        let meaning = |coordinate: usize| -> Vec<_> {
            let own = pivots.iter().position(|&pivot| pivot == coordinate);
            let factors = own.iter().flat_map(|&row| {
                self.residues[row][..coordinate]
                    .iter()
                    .map(|factor| (PRIME - factor) % PRIME)
                    .enumerate()
            });
            factors
                .filter(|&(_, factor)| factor != 0)
                .chain(own.is_none().then_some((coordinate, 1)))
                .collect()
        };
        let meanings: Vec<_> = (0..found.len()).map(meaning).collect();
        for &pivot in &pivots {
            let first = meanings
                .iter()
                .position(|other| *other == meanings[pivot])
                .filter(|_| !meanings[pivot].is_empty());
            found[pivot] = (
                first,
                self.origin[pivot].saturating_sub(first.map_or(0, |first| self.origin[first])),
            );
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn it_keeps_exactly_the_equalities_of_its_points_however_large() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut point = || {
            let free: Vec<i128> = (0..12)
                .map(|_| random.random_range(-1 << 31..1 << 31))
                .collect();
            [
                free.clone(),
                vec![free[11] + 7, 3 * free[0] - 2 * free[5], 1 << 40],
            ]
            .concat()
        };
        let mut hull = Hull::new(&[point(), point(), point(), point(), point()], 0..15);
        assert_eq!(
            hull.representatives()[12..],
            [(Some(11), 7), (Some(13), 0), (None, 1 << 40)]
        );
        (0..20).for_each(|_| hull.add(&point()));
        let sum = |row: &[i128], point: &[i128]| {
            row.iter()
                .zip(point.iter().chain([&1]))
                .map(|(a, b)| a * b)
                .sum::<i128>()
        };
        assert_eq!(hull.rows.len(), 3);
        assert!(hull.rows.iter().all(|row| sum(row, &point()) == 0));
    }
}
