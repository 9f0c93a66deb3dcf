//! The order in which glibc's `qsort` compares. It is a merge sort, so equal elements end up in a
//! known order.

/// Sorts so that `in_order` sees the same pairs as the comparator of the real program.
pub(crate) fn merge_sort<T: Copy, E>(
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
