//! `qsort` as glibc implements it: a merge sort, so equal elements end up in a known order.

use crate::{Function, Scalar};

impl Function {
    /// Whether this function has the type of a comparator for `qsort` and `bsearch`.
    pub fn is_comparator(&self) -> bool {
        let taken = self
            .parameters
            .iter()
            .map(|register| self.registers[register.index()].ty);
        taken.eq([Scalar::Pointer; 2]) && self.result() == Some(Scalar::INT)
    }
}

/// Sorts so that `in_order` sees the same pairs as the comparator of the real program.
pub fn merge_sort<T: Copy, E>(
    mut elements: Vec<T>,
    in_order: &mut impl FnMut(T, T) -> Result<bool, E>,
) -> Result<Vec<T>, E> {
    if elements.len() < 2 {
        return Ok(elements);
    }
    let upper = elements.split_off(elements.len() / 2);
    let (lower, upper) = (
        merge_sort(elements, in_order)?,
        merge_sort(upper, in_order)?,
    );
    let (mut lower, mut upper, mut merged) = (&lower[..], &upper[..], Vec::new());
    while let ([left, ..], [right, ..]) = (lower, upper) {
        let first = if in_order(*left, *right)? {
            &mut lower
        } else {
            &mut upper
        };
        merged.extend(first.split_off_first());
    }
    Ok([&merged[..], lower, upper].concat())
}
