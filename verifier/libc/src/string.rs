//! `string.h` and `strings.h`. Each function reads only the bytes that C says it must, so that only
//! those can fault.

use proofmark_ir::{Condition as _, Number, Scalar};

use crate::memory::{Byte, Condition, Memory, Step};

pub(crate) fn strlen<M: Memory>(m: &mut M, text: M::Value) -> Step<M> {
    Ok(length(m, text)?.into())
}

pub(crate) fn strnlen<M: Memory>(m: &mut M, text: M::Value, most: M::Number) -> Step<M> {
    let length = walk(m, text, Some(most), |_| false.into(), drop)?;
    Ok(count::<M>(length).into())
}

pub(crate) fn strcmp<M: Memory>(m: &mut M, left: M::Value, right: M::Value) -> Step<M> {
    let start = m.summarize_common_prefix([left, right])?;
    compare(m, [left, right], start, None, Comparing::Text)
}

pub(crate) fn strncmp<M: Memory>(
    m: &mut M,
    left: M::Value,
    right: M::Value,
    most: M::Number,
) -> Step<M> {
    compare(m, [left, right], 0.into(), Some(most), Comparing::Text)
}

pub(crate) fn strcasecmp<M: Memory>(m: &mut M, left: M::Value, right: M::Value) -> Step<M> {
    compare(m, [left, right], 0.into(), None, Comparing::TextWithoutCase)
}

pub(crate) fn strncasecmp<M: Memory>(
    m: &mut M,
    left: M::Value,
    right: M::Value,
    most: M::Number,
) -> Step<M> {
    compare(
        m,
        [left, right],
        0.into(),
        Some(most),
        Comparing::TextWithoutCase,
    )
}

pub(crate) fn stpcpy<M: Memory>(m: &mut M, to: M::Value, from: M::Value) -> Step<M> {
    let end = M::offset(to, length(m, from)?);
    strcpy(m, to, from).map(|_| end)
}

pub(crate) fn strcpy<M: Memory>(m: &mut M, to: M::Value, from: M::Value) -> Step<M> {
    if !m.summarize_copy(to, from)? {
        copy_string(m, to, from, None)?;
    }
    Ok(to)
}

pub(crate) fn strncpy<M: Memory>(
    m: &mut M,
    to: M::Value,
    from: M::Value,
    size: M::Number,
) -> Step<M> {
    let mut bytes = read_string(m, from, Some(size))?;
    let size = m.enumerate(size)?;
    if size > 0 {
        m.check_bounds(to, size, true)?;
        check_no_overlap(m, (to, size), (from, size.min(bytes.len() as u64 + 1)))?;
        bytes.resize(size as usize, terminator::<M>());
        m.write(to, &bytes)?;
    }
    Ok(to)
}

pub(crate) fn strcat<M: Memory>(m: &mut M, to: M::Value, from: M::Value) -> Step<M> {
    let end = M::offset(to, length(m, to)?);
    strcpy(m, end, from).map(|_| to)
}

pub(crate) fn strncat<M: Memory>(
    m: &mut M,
    to: M::Value,
    from: M::Value,
    most: M::Number,
) -> Step<M> {
    let end = M::offset(to, length(m, to)?);
    copy_string(m, end, from, Some(most)).map(|()| to)
}

pub(crate) fn strchr<M: Memory>(m: &mut M, text: M::Value, wanted: M::Number) -> Step<M> {
    let is_wanted = move |byte: M::Number| byte.equals(wanted.low_byte());
    let index = span(m, text, is_wanted)?;
    let last = m.byte(text, index)?;
    first_where(m, text, [(index, is_wanted(last))])
}

pub(crate) fn strrchr<M: Memory>(m: &mut M, text: M::Value, wanted: M::Number) -> Step<M> {
    let mut bytes = read_string(m, text, None)?;
    bytes.push(terminator::<M>());
    let places = bytes.iter().enumerate().rev();
    let places =
        places.map(|(index, &byte)| (count::<M>(index), same::<M>(byte, wanted.low_byte())));
    first_where(m, text, places)
}

pub(crate) fn strstr<M: Memory>(m: &mut M, text: M::Value, part: M::Value) -> Step<M> {
    m.note_comparison(None, part, None);
    let (bytes, part) = (read_string(m, text, None)?, read_string(m, part, None)?);
    m.spend((bytes.len() * part.len()) as u64 / 64)?;
    let matches_at = |start: usize| {
        let pairs = part.iter().zip(&bytes[start..]);
        Condition::<M>::all(pairs.map(|(&one, &other)| same::<M>(one, other)))
    };
    let starts = 0..(bytes.len() + 1).saturating_sub(part.len());
    first_where(
        m,
        text,
        starts.map(|start| (count::<M>(start), matches_at(start))),
    )
}

pub(crate) fn strspn<M: Memory>(m: &mut M, text: M::Value, set: M::Value) -> Step<M> {
    let set = read_string(m, set, None)?;
    Ok(span(m, text, move |byte| !is_member(byte, &set))?.into())
}

pub(crate) fn strcspn<M: Memory>(m: &mut M, text: M::Value, set: M::Value) -> Step<M> {
    Ok(span_outside(m, text, set)?.into())
}

pub(crate) fn strpbrk<M: Memory>(m: &mut M, text: M::Value, set: M::Value) -> Step<M> {
    let index = span_outside(m, text, set)?;
    let last = m.byte(text, index)?;
    first_where(m, text, [(index, !last.equals(0))])
}

pub(crate) fn strtok<M: Memory>(m: &mut M, text: M::Value, separators: M::Value) -> Step<M> {
    let text = if M::is_null(text) {
        m.next_token()
    } else {
        text
    };
    let (token, rest) = split_token(m, text, separators)?;
    m.set_next_token(rest);
    Ok(token)
}

pub(crate) fn strtok_r<M: Memory>(
    m: &mut M,
    text: M::Value,
    separators: M::Value,
    position: M::Value,
) -> Step<M> {
    let text = if M::is_null(text) {
        m.load_pointer(position)?
    } else {
        text
    };
    let (token, rest) = split_token(m, text, separators)?;
    m.store(position, Scalar::Pointer, rest).map(|()| token)
}

pub(crate) fn strsep<M: Memory>(m: &mut M, position: M::Value, separators: M::Value) -> Step<M> {
    let start = m.load_pointer(position)?;
    if !M::is_null(start) {
        let end = M::offset(start, span_outside(m, start, separators)?);
        let rest = cut_at(m, end)?.unwrap_or(M::null());
        m.store(position, Scalar::Pointer, rest)?;
    }
    Ok(start)
}

pub(crate) fn strndup<M: Memory>(m: &mut M, text: M::Value, most: M::Number) -> Step<M> {
    duplicate(m, text, Some(most))
}

/// Refuses two accesses, of which one writes, that are unsequenced and share a byte.
pub(crate) fn __proofmark_require_apart<M: Memory>(
    m: &mut M,
    one: M::Value,
    size: M::Number,
    other: M::Value,
    other_size: M::Number,
) -> Step<M, ()> {
    let (one, other) = ((one, m.enumerate(size)?), (other, m.enumerate(other_size)?));
    require_apart(
        m,
        one,
        other,
        "an expression that may depend on the order of evaluation",
    )
}

pub(crate) fn strdup<M: Memory>(m: &mut M, text: M::Value) -> Step<M> {
    if let Some(length) = m.summarize_length(text)? {
        let copy = m.allocate(length + 1.into(), false)?;
        return strcpy(m, copy, text);
    }
    duplicate(m, text, None)
}

pub(crate) fn memset<M: Memory>(
    m: &mut M,
    block: M::Value,
    byte: M::Number,
    size: M::Number,
) -> Step<M> {
    m.fill(block, byte.low_byte(), size).map(|()| block)
}

pub(crate) fn memcpy<M: Memory>(
    m: &mut M,
    to: M::Value,
    from: M::Value,
    size: M::Number,
) -> Step<M> {
    let size = m.enumerate(size)?;
    if size > 0 {
        m.copy(to, from, size)?;
        check_no_overlap(m, (to, size), (from, size))?;
    }
    Ok(to)
}

pub(crate) fn memmove<M: Memory>(
    m: &mut M,
    to: M::Value,
    from: M::Value,
    size: M::Number,
) -> Step<M> {
    let size = m.enumerate(size)?;
    if size > 0 {
        m.copy(to, from, size)?;
    }
    Ok(to)
}

pub(crate) fn memcmp<M: Memory>(
    m: &mut M,
    left: M::Value,
    right: M::Value,
    size: M::Number,
) -> Step<M> {
    let size = m.enumerate(size)?;
    // Both blocks must be whole, even if they differ in their first byte.
    if size > 0 {
        m.check_bounds(left, size, false)?;
        m.check_bounds(right, size, false)?;
    }
    let size = i128::from(size).into();
    compare(m, [left, right], 0.into(), Some(size), Comparing::Bytes)
}

pub(crate) fn memchr<M: Memory>(
    m: &mut M,
    block: M::Value,
    wanted: M::Number,
    size: M::Number,
) -> Step<M> {
    for index in 0..m.enumerate(size)? {
        let index = i128::from(index).into();
        let byte = m.byte(block, index)?;
        if m.decide(byte.equals(wanted.low_byte()))? {
            return Ok(M::offset(block, index));
        }
    }
    Ok(M::null())
}

/// Reads a string, or its first `most` bytes, without its terminator.
pub fn read_string<M: Memory>(
    m: &mut M,
    text: M::Value,
    most: Option<M::Number>,
) -> Step<M, Vec<Byte<M>>> {
    let mut bytes = Vec::new();
    walk(m, text, most, |_| false.into(), |byte| bytes.push(byte))?;
    Ok(bytes)
}

/// Writes these bytes and a terminator.
pub(crate) fn write_string<M: Memory>(
    m: &mut M,
    to: M::Value,
    mut bytes: Vec<Byte<M>>,
) -> Step<M, ()> {
    bytes.push(terminator::<M>());
    m.write(to, &bytes)
}

pub(crate) fn count<M: Memory>(count: usize) -> M::Number {
    (count as i128).into()
}

fn terminator<M: Memory>() -> Byte<M> {
    M::Number::from(0).into_byte()
}

/// Whether two bytes are equal.
fn same<M: Memory>(one: Byte<M>, other: Byte<M>) -> Condition<M> {
    Number::equals(Into::<M::Number>::into(one), other)
}

fn is_member<N: Number>(byte: N, set: &[N::Byte]) -> N::Condition {
    N::Condition::any(set.iter().map(|&member| byte.equals(member)))
}

/// Whether `index` has not reached the limit, if there is one.
#[inline]
fn is_before<M: Memory>(m: &mut M, index: M::Number, limit: Option<M::Number>) -> Step<M, bool> {
    limit.map_or(Ok(true), |limit| Ok(!m.decide(limit.at_most(index))?))
}

/// Visits up to `most` bytes, and stops before the terminator or the first byte for which `ends`
/// holds. Returns how many it visited. The prover takes a path for each count.
#[inline]
fn walk<M: Memory>(
    m: &mut M,
    text: M::Value,
    most: Option<M::Number>,
    ends: impl Fn(M::Number) -> Condition<M>,
    mut visit: impl FnMut(Byte<M>),
) -> Step<M, usize> {
    let mut index = 0;
    while is_before(m, count::<M>(index), most)? {
        let byte = m.byte(text, count::<M>(index))?;
        if m.decide(byte.equals(0) | ends(byte))? {
            break;
        }
        visit(byte.into_byte());
        index += 1;
    }
    Ok(index)
}

fn length<M: Memory>(m: &mut M, text: M::Value) -> Step<M, M::Number> {
    match m.summarize_length(text)? {
        Some(length) => Ok(length),
        None => walk(m, text, None, |_| false.into(), drop).map(count::<M>),
    }
}

/// The number of bytes before the terminator, or before the first byte for which `ends` holds.
fn span<M: Memory>(
    m: &mut M,
    text: M::Value,
    ends: impl Fn(M::Number) -> Condition<M> + Clone + 'static,
) -> Step<M, M::Number> {
    match m.summarize_span(text, &ends)? {
        Some(length) => Ok(length),
        None => walk(m, text, None, ends, drop).map(count::<M>),
    }
}

/// The number of bytes before the terminator, or before the first byte that the string `set` has.
fn span_outside<M: Memory>(m: &mut M, text: M::Value, set: M::Value) -> Step<M, M::Number> {
    let set = read_string(m, set, None)?;
    span(m, text, move |byte| is_member(byte, &set))
}

/// Terminates the first token of a string. Returns the token or null, and where the search continues.
fn split_token<M: Memory>(
    m: &mut M,
    text: M::Value,
    separators: M::Value,
) -> Step<M, (M::Value, M::Value)> {
    let set = read_string(m, separators, None)?;
    let skipped = walk(m, text, None, |byte| !is_member(byte, &set), drop)?;
    let start = M::offset(text, count::<M>(skipped));
    let length = walk(m, start, None, |byte| is_member(byte, &set), drop)?;
    let end = M::offset(start, count::<M>(length));
    if length == 0 {
        return Ok((M::null(), end));
    }
    Ok((start, cut_at(m, end)?.unwrap_or(end)))
}

/// Ends a string at `end`, and returns the rest. `None` if the string ends there already.
fn cut_at<M: Memory>(m: &mut M, end: M::Value) -> Step<M, Option<M::Value>> {
    let last = m.byte(end, 0.into())?;
    if m.decide(last.equals(0))? {
        return Ok(None);
    }
    m.write(end, &[terminator::<M>()])?;
    Ok(Some(M::offset(end, 1.into())))
}

/// Copies a string, or its first `most` bytes, into a new block.
fn duplicate<M: Memory>(m: &mut M, text: M::Value, most: Option<M::Number>) -> Step<M> {
    let bytes = read_string(m, text, most)?;
    let copy = m.allocate(count::<M>(bytes.len() + 1), false)?;
    write_string(m, copy, bytes).map(|()| copy)
}

/// A pointer to the first of these indices whose condition holds, or else null.
fn first_where<M: Memory>(
    m: &mut M,
    text: M::Value,
    places: impl IntoIterator<Item = (M::Number, Condition<M>)>,
) -> Step<M> {
    for (index, is_found) in places {
        if m.decide(is_found)? {
            return Ok(M::offset(text, index));
        }
    }
    Ok(M::null())
}

#[derive(Clone, Copy, PartialEq)]
enum Comparing {
    Text,
    TextWithoutCase,
    Bytes,
}

/// Compares two strings or blocks from `index` on.
#[inline]
fn compare<M: Memory>(
    m: &mut M,
    [left, right]: [M::Value; 2],
    mut index: M::Number,
    most: Option<M::Number>,
    comparing: Comparing,
) -> Step<M> {
    m.note_comparison(Some(left), right, most);
    let folded = |byte: M::Number| match comparing {
        Comparing::TextWithoutCase => {
            M::Number::choose(byte.within((65, 90)), byte + 32.into(), byte)
        }
        Comparing::Text | Comparing::Bytes => byte,
    };
    let is_text = comparing != Comparing::Bytes;
    while is_before(m, index, most)? {
        let (one, other) = (folded(m.byte(left, index)?), folded(m.byte(right, index)?));
        if !m.decide(one.equals(other))? {
            let greatest = if is_text { 255 } else { i32::MAX.into() };
            return Ok(m.order(one, other, greatest).into());
        }
        if is_text && m.decide(one.equals(0))? {
            break;
        }
        index = index + 1.into();
    }
    Ok(M::Number::from(0).into())
}

/// Copies a string, or its first `most` bytes, and adds a terminator.
fn copy_string<M: Memory>(
    m: &mut M,
    to: M::Value,
    from: M::Value,
    most: Option<M::Number>,
) -> Step<M, ()> {
    let bytes = read_string(m, from, most)?;
    let size = bytes.len() as u64 + 1;
    check_no_overlap(m, (to, size), (from, size))?;
    write_string(m, to, bytes)
}

/// Refuses a copy whose target and source share a byte. Each is given by its start and its size.
fn check_no_overlap<M: Memory>(
    m: &mut M,
    to: (M::Value, u64),
    from: (M::Value, u64),
) -> Step<M, ()> {
    require_apart(
        m,
        to,
        from,
        "a copy between overlapping bytes, which C leaves undefined",
    )
}

fn require_apart<M: Memory>(
    m: &mut M,
    (to, written): (M::Value, u64),
    (from, read): (M::Value, u64),
    what: &str,
) -> Step<M, ()> {
    let Some(distance) = m.distance(to, from) else {
        return Ok(());
    };
    let overlaps = distance.within((1 - i128::from(written), i128::from(read) - 1));
    if m.is_usual(!overlaps, what)? {
        Ok(())
    } else {
        m.unsupported(what)
    }
}
