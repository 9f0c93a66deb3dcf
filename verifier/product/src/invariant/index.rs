//! The index variable of a quantified fact about arrays.
//!
//! A fact about a matrix ranges over all its rows and columns. The solver is bad at division, so an index is split into
//! a row and a column syntactically. If the column is out of range, that instance of the fact is vacuous.

use proofmark_smt::{Formula, Term};
use proofmark_symbolic::Path;

/// The range of an index, a row or a column.
const RANGE: (i128, i128) = (0, i64::MAX as i128);

#[derive(Clone, Copy)]
pub struct Index {
    pub whole: Term,
    pub(super) row: Term,
    pub(super) column: Term,
    pub other: Term,
    pub is_valid: Formula,
}

/// A fresh, arbitrary index. A fact that holds for it holds for every index.
#[derive(Clone, Copy)]
pub struct AnyIndex {
    row: Term,
    column: Term,
}

impl Index {
    /// A dummy index, for a fact that has no index variable.
    pub fn none() -> Self {
        Self::new(0.into(), None)
    }

    /// The indices of a fact about two elements.
    pub(super) fn pair(one: Term, other: Term) -> Self {
        let first = Self::new(one, None);
        Self {
            other,
            is_valid: first.is_valid & other.within(RANGE),
            ..first
        }
    }

    pub(super) fn new(whole: Term, columns: Option<u32>) -> Self {
        let Some(width) = columns.map(i128::from).filter(|&width| width > 0) else {
            return Self::of_parts(0.into(), whole, columns);
        };
        // Each coefficient is rounded to the nearest whole number of rows, so that an index on the diagonal, or a
        // column minus 1, is split correctly.
        let rows = |factor: i128| (factor + (width - 1) / 2).div_euclid(width);
        let (constant, parts) = whole.parts();
        let is_known = parts.iter().all(|(_, factor)| factor % width == 0);
        let first = if is_known {
            constant.div_euclid(width)
        } else {
            rows(constant)
        };
        let row = parts
            .into_iter()
            .fold(Term::from(first), |row, (part, factor)| {
                row + part * rows(factor).into()
            });
        Self::of_parts(row, whole - row * width.into(), columns)
    }

    fn of_parts(row: Term, column: Term, columns: Option<u32>) -> Self {
        let is_inside = columns.map_or(true.into(), |columns| column.below(i128::from(columns)));
        Self {
            whole: row * columns.map_or(0, i128::from).into() + column,
            row,
            column,
            other: 0.into(),
            is_valid: row.within(RANGE) & column.within(RANGE) & is_inside,
        }
    }
}

impl AnyIndex {
    pub fn new(path: &mut Path) -> Self {
        let [row, column] = [(); 2].map(|()| path.arbitrary(Some(RANGE)).variable());
        Self { row, column }
    }

    /// Two independent indices.
    pub fn pair(self) -> Index {
        Index::pair(self.column, self.row)
    }

    /// The index for a fact about a matrix with this many columns, or with `None` about a flat array.
    pub fn of(self, columns: Option<u32>) -> Index {
        Index::of_parts(self.row, self.column, columns)
    }
}
