//! The linear equalities that hold of a set of points, kept exactly as points are added (Karr's domain).

/// Each row holds a factor for each coordinate and then a constant, and their sum is 0 at every point.
pub(super) struct Hull {
    pub rows: Vec<Vec<i128>>,
}

fn gcd(a: u128, b: u128) -> u128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// `x * a - y * b`, in lowest terms. `None` if that is too large to keep, which only loses an equality.
fn combine(x: i128, a: &[i128], y: i128, b: &[i128]) -> Option<Vec<i128>> {
    let row = a
        .iter()
        .zip(b)
        .map(|(a, b)| x.checked_mul(*a)?.checked_sub(y.checked_mul(*b)?))
        .collect::<Option<Vec<_>>>()?;
    let divisor = i128::try_from(
        row.iter()
            .fold(0, |divisor, entry| gcd(divisor, entry.unsigned_abs())),
    )
    .ok()?;
    row.iter().map(|entry| entry.checked_div(divisor)).collect()
}

fn residue(row: &[i128], point: &[i128]) -> Option<i128> {
    row.iter()
        .zip(point.iter().chain([&1]))
        .try_fold(0i128, |sum, (factor, value)| {
            sum.checked_add(factor.checked_mul(*value)?)
        })
}

impl Hull {
    /// The hull of one point. It speaks only of the `included` coordinates.
    pub fn new(point: &[i128], included: impl Iterator<Item = usize>) -> Self {
        let row = |coordinate: usize| {
            (0..point.len())
                .map(|other| i128::from(other == coordinate))
                .chain([-point[coordinate]])
                .collect()
        };
        Self {
            rows: included.map(row).collect(),
        }
    }

    /// Gives up the first equality that `point` breaks, after using it to repair the others. Each row keeps
    /// a last coordinate that no other row has, so the rows stay as simple as the equalities allow.
    pub fn add(&mut self, point: &[i128]) {
        let mut pivot: Option<(i128, Vec<i128>)> = None;
        let repaired = |row: Vec<i128>| match (residue(&row, point)?, &pivot) {
            (0, _) => Some(row),
            (broken, Some((by, first))) => combine(*by, &row, broken, first),
            (broken, None) => {
                pivot = Some((broken, row));
                None
            }
        };
        self.rows = std::mem::take(&mut self.rows)
            .into_iter()
            .filter_map(repaired)
            .collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_exactly_the_equalities_of_its_points() {
        let point = |i: i128, n: i128| [i, n, n - i, 2 * i + 1];
        let mut hull = Hull::new(&point(0, 7), 0..4);
        for (i, n) in [(1, 7), (2, 7), (5, 900), (3, 4)] {
            hull.add(&point(i, n));
        }
        assert_eq!(hull.rows.len(), 2);
        assert!(
            hull.rows
                .iter()
                .all(|row| residue(row, &point(-40, 12)) == Some(0))
        );
        assert!(
            hull.rows
                .iter()
                .any(|row| residue(row, &[1, 7, 6, 4]) != Some(0))
        );
    }
}
