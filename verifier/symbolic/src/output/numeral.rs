//! The forms that a printed number can take: its padding, its sign, its digits.
//!
//! Numbers of one sign and length have the same layout. So the values are split into such ranges, and each range's
//! layout is taken from the text that the interpreter's own `printf` gives for one of its members.

use std::collections::VecDeque;

use proofmark_ir::Int;
use proofmark_ir::format::{Spec, Style};
use proofmark_smt::{Function, Name, Term, float_of_key, key_of_float};

use super::cases::{Cases, choose};
use crate::memory::bytes::byte_of;
use crate::printed::{Item, replace, text};
use crate::{Path, Step, float};

/// A float is not taken apart if its field is wider than this, or it has more decimals.
const MAX_FIELD: usize = 22;

type Range = (i128, i128);

/// Replaces the item at `index` with its direct parts. Returns whether it has any.
pub(super) fn refine(path: &mut Path, items: &mut VecDeque<Item>, index: usize) -> Step<bool> {
    let Some(forms) = forms(path, items[index])? else {
        return Ok(false);
    };
    replace(items, index, choose(path, forms)?);
    Ok(true)
}

/// The conversion with this style and precision, and no flag or width.
pub(super) fn plain(style: Style, precision: Option<usize>) -> Spec {
    Spec {
        style,
        precision,
        left: false,
        zeros: false,
        alternate: false,
        sign: None,
        width: 0,
    }
}

/// The precision of a `%f` that has no flag or width.
pub(super) fn decimals(spec: Spec) -> Option<usize> {
    spec.precision
        .filter(|_| spec == plain(Style::Floating(b'f'), spec.precision))
}

/// The sequences of smaller items that `item` may stand for. `None` if it cannot be taken apart.
pub(super) fn forms(path: &Path, item: Item) -> Step<Option<Cases<Vec<Item>>>> {
    let forms = match item {
        Item::Number(spec, value) if let Some(bare) = unpadded(spec) => {
            let mut parts = vec![Item::Padding(spec, value), Item::Number(bare, value)];
            parts.rotate_left(spec.left.into());
            Some(vec![(true.into(), parts)])
        }
        Item::Number(spec, value) => match spec.style {
            Style::Integer(_, letter) => Some(of_integer(spec, letter, value)),
            Style::Floating(letter) => of_float(path, spec, letter, value)?,
            _ => None,
        },
        Item::Padding(spec, value) => of_padding(path, spec, value)?,
        Item::Digits(letter, value) => Some(of_digits(letter, value)),
        Item::Binary(size, value) => {
            let bytes = (0..size.into()).map(|place| Item::Byte(byte_of(value, place)));
            Some(vec![(true.into(), bytes.collect())])
        }
        Item::Slice(draw, start, length) => {
            let (first, rest) = (
                Item::Byte(draw.at(&[start])),
                Item::Slice(draw, start + 1.into(), length - 1.into()),
            );
            Some(vec![
                (length.at_most(1), vec![first]),
                (length.at_least(2), vec![first, rest]),
            ])
        }
        _ => None,
    };
    let parts = forms.iter().flatten().map(|(_, parts)| 4 + parts.len());
    path.spend(parts.sum::<usize>() as u64)?;
    Ok(forms)
}

/// The conversion without its field width, if it pads the field with blanks.
fn unpadded(spec: Spec) -> Option<Spec> {
    let has_precision = matches!(spec.style, Style::Integer(..)) && spec.precision.is_some();
    (spec.width > 0 && (spec.left || !spec.zeros || has_precision)).then_some(Spec {
        left: false,
        zeros: false,
        width: 0,
        ..spec
    })
}

fn render(spec: Spec, value: i128) -> Vec<u8> {
    let (mut text, ty) = (Vec::new(), if value < 0 { Int::I64 } else { Int::U64 });
    match spec.style {
        Style::Integer(_, letter) => spec.integer(ty, letter, value as u64, &mut text),
        Style::Floating(letter) => spec.floating(letter, float_of_key(value), &mut text),
        _ => unreachable!("only integers and floats are kept whole"),
    }
    text
}

/// Makes a case for each range, with the parts that its least member gives. Adjacent ranges with equal parts are
/// merged.
fn by_range(
    value: Term,
    ranges: Vec<Range>,
    parts: impl Fn(i128) -> Vec<Item>,
) -> Cases<Vec<Item>> {
    let mut cases: Vec<(Range, Vec<Item>)> = Vec::new();
    for (low, high) in ranges {
        if value.within((low, high)).constant() == Some(false) {
            continue;
        }
        match (parts(low), cases.last_mut()) {
            (parts, Some(((_, end), same))) if parts == *same => *end = high,
            (parts, _) => cases.push(((low, high), parts)),
        }
    }
    let case = |(range, parts)| (value.within(range), parts);
    cases.into_iter().map(case).collect()
}

fn radix(letter: u8) -> i128 {
    match letter {
        b'o' => 8,
        b'x' | b'X' => 16,
        _ => 10,
    }
}

/// Splits the positive numbers up to `greatest` into ranges by their number of digits.
fn lengths(letter: u8, greatest: i128) -> impl Iterator<Item = Range> {
    let radix = radix(letter);
    std::iter::successors(Some(1), move |power| Some(power * radix))
        .take_while(move |&power| power <= greatest)
        .map(move |power| (power, greatest.min(power * radix - 1)))
}

/// Splits all the integers that the conversion can print into ascending ranges, by sign and length.
fn integer_ranges(letter: u8) -> Vec<Range> {
    let most_negative = if letter == b'd' { 1 << 63 } else { 0 };
    let mut ranges: Vec<_> = lengths(letter, most_negative)
        .map(|(low, high)| (-high, -low))
        .chain([(0, 0)])
        .chain(lengths(letter, u64::MAX.into()))
        .collect();
    ranges.sort_unstable();
    ranges
}

fn of_integer(spec: Spec, letter: u8, value: Term) -> Cases<Vec<Item>> {
    by_range(value, integer_ranges(letter), |member| {
        let whole = render(spec, member);
        let digits = render(plain(spec.style, None), member.abs());
        let magnitude = Item::Digits(letter, if member < 0 { -value } else { value });
        match whole.strip_suffix(&digits[..]) {
            Some(prefix) => text(prefix).chain([magnitude]).collect(),
            // Zero has no digits at precision 0.
            None => text(&whole).collect(),
        }
    })
}

/// The number of decimal digits of a non-negative number. It forks a path for each.
pub(super) fn length(path: &mut Path, value: Term) -> Step<u32> {
    let cases = lengths(b'd', u64::MAX.into()).map(|(_, high)| value.at_most(high));
    choose(path, cases.zip(1..).collect())
}

/// Splits a number into digits, with a case for each length. Each digit is a remainder of repeated division, which is
/// also how programs compute it.
fn of_digits(letter: u8, value: Term) -> Cases<Vec<Item>> {
    let (radix, ten) = (
        Term::from(radix(letter)),
        if letter == b'X' { 65 } else { 97 },
    );
    let symbol = |digit: Term| {
        let decimal = digit.below(10) | (letter == b'd').into();
        Item::Byte(decimal.choose(digit + 48.into(), digit + (ten - 10).into()))
    };
    let (mut cases, mut rest, mut digits) = (Vec::new(), value, Vec::new());
    for (low, high) in lengths(letter, u64::MAX.into()) {
        digits.insert(0, symbol(rest.remainder(radix)));
        rest = rest.quotient(radix);
        let low = if low == 1 { 0 } else { low };
        cases.push((value.within((low, high)), digits.clone()));
    }
    cases.retain(|(when, _)| when.constant() != Some(false));
    cases
}

/// Finds the least key in `low..=high` that satisfies `has`, by binary search. The predicate must be monotonic, and
/// hold for `high`.
fn first_key(path: &Path, (mut low, mut high): Range, has: impl Fn(i128) -> bool) -> Step<i128> {
    while low < high {
        path.spend(1)?;
        let middle = (low + high).div_euclid(2);
        if has(middle) {
            high = middle
        } else {
            low = middle + 1
        }
    }
    Ok(low)
}

/// Splits all keys into ascending ranges: by sign, by being finite, infinite or NaN, and by length as far as that
/// affects the padding. `None` if the field is too wide, or if the conversion has a width and its length does not grow
/// with the number.
fn float_ranges(path: &Path, spec: Spec) -> Step<Option<Vec<Range>>> {
    let is_fixed = matches!(spec.style, Style::Floating(b'f' | b'F'));
    if spec.width > if is_fixed { MAX_FIELD } else { 0 } {
        return Ok(None);
    }
    let (bare, infinity) = (
        plain(spec.style, spec.precision),
        key_of_float(f64::INFINITY),
    );
    let mut starts = vec![0];
    for power in 1..spec.width {
        let limit = 10u128.pow(power as u32) as f64;
        let (below, longer) = (key_of_float(limit / 2.0), key_of_float(limit));
        let length = render(bare, longer).len();
        starts.push(first_key(path, (below, longer), |key| {
            render(bare, key).len() == length
        })?);
    }
    starts.extend([infinity, infinity + 1, 1 << 63]);
    let positive = starts.windows(2).map(|pair| (pair[0], pair[1] - 1));
    let negative = positive.clone().map(|(low, high)| (-1 - high, -1 - low));
    Ok(Some(negative.rev().chain(positive).collect()))
}

/// The keys that `%.{decimals}f` prints as `wanted`, if there are any.
pub(super) fn keys_printed_as(path: &Path, spec: Spec, wanted: &[u8]) -> Step<Option<Range>> {
    let number = str::from_utf8(wanted)
        .ok()
        .and_then(|text| text.parse().ok());
    let Some(key) = number
        .filter(|number: &f64| number.abs() < 1e15)
        .map(key_of_float)
    else {
        return Ok(None);
    };
    if render(spec, key) != wanted {
        return Ok(None);
    }
    // Rounding is monotonic, so these keys form one range.
    let (least, greatest) = (key_of_float(-2e15), key_of_float(2e15));
    let low = first_key(path, (least, key), |key| render(spec, key) == wanted)?;
    let end = first_key(path, (key, greatest), |key| render(spec, key) != wanted)?;
    Ok(Some((low, end - 1)))
}

fn of_padding(path: &Path, spec: Spec, value: Term) -> Step<Option<Cases<Vec<Item>>>> {
    let ranges = match spec.style {
        Style::Integer(_, letter) => Some(integer_ranges(letter)),
        _ => float_ranges(path, spec)?,
    };
    let blanks = |member| {
        let length = render(Spec { width: 0, ..spec }, member).len();
        text(&vec![b' '; spec.width.saturating_sub(length)]).collect()
    };
    Ok(ranges.map(|ranges| by_range(value, ranges, blanks)))
}

fn of_float(path: &Path, spec: Spec, letter: u8, key: Term) -> Step<Option<Cases<Vec<Item>>>> {
    let precision = spec.precision.filter(|&precision| precision <= MAX_FIELD);
    let (Some(precision), b'f' | b'F' | b'e' | b'E' | b'g' | b'G', false) =
        (precision, letter, spec.alternate)
    else {
        return Ok(None);
    };
    let Some(ranges) = float_ranges(path, spec)? else {
        return Ok(None);
    };
    let (bare, mut cases) = (plain(spec.style, spec.precision), Vec::new());
    for (low, high) in ranges {
        let (when, whole) = (key.within((low, high)), render(spec, low));
        if when.constant() == Some(false) {
            continue;
        }
        if !float_of_key(low).is_finite() {
            cases.push((when, text(&whole).collect()));
            continue;
        }
        let (member, magnitude) = match low {
            0.. => (low, key),
            _ => (-1 - low, float::negate(key)),
        };
        let prefix = &whole[..whole.len() - render(bare, member).len()];
        for (condition, body) in of_magnitude(bare, letter, precision, magnitude) {
            cases.push((when & condition, text(prefix).chain(body).collect()));
        }
    }
    Ok(Some(cases))
}

/// The forms of a finite, non-negative float. Its digits, and whether it has a point or an exponent, are uninterpreted
/// functions of the number.
fn of_magnitude(spec: Spec, letter: u8, precision: usize, key: Term) -> Cases<Vec<Item>> {
    let arguments = [key, i128::from(letter).into(), (precision as i128).into()];
    let unknown = |place: usize, greatest| {
        Function::new(Name::Digit(place as u32), Some((0, greatest))).at(&arguments)
    };
    let (run, style) = (
        |index| Item::Run(spec, index, key),
        letter.to_ascii_lowercase(),
    );
    let mantissas: Cases<Vec<Item>> = if style == b'g' {
        let has_point = unknown(0, 1).equals(1);
        let pointed = [run(0)].into_iter().chain(text(b".")).chain([run(1)]);
        vec![(has_point, pointed.collect()), (!has_point, vec![run(0)])]
    } else {
        let point = text(&b"."[..precision.min(1)]);
        let decimals = (1..=precision).map(|place| Item::Byte(unknown(place, 9) + 48.into()));
        let parts = [run(0)].into_iter().chain(point).chain(decimals);
        vec![(true.into(), parts.collect())]
    };
    let is_large = key.at_least(key_of_float(1.0));
    // Near the limits of fixed notation, rounding decides whether there is an exponent. Between these two bounds there
    // is none.
    let limit = 10f64.powi(precision.clamp(1, 15) as i32) * 0.9;
    let is_moderate = key.equals(0) | key.within((key_of_float(1.1e-4), key_of_float(limit)));
    let has_exponent = match style {
        b'f' => false.into(),
        b'g' => !is_moderate & unknown(1, 1).equals(1),
        _ => true.into(),
    };
    let (mark, rises) = (in_case_of(letter, b'e'), is_large | unknown(2, 1).equals(1));
    let exponent = |sign| text(&[mark, sign]).chain([run(2)]).collect::<Vec<_>>();
    let exponents = [
        (!has_exponent, Vec::new()),
        (has_exponent & rises, exponent(b'+')),
        (has_exponent & !rises, exponent(b'-')),
    ];
    let mut cases = Vec::new();
    for (when, mantissa) in &mantissas {
        for (also, exponent) in &exponents {
            cases.push((*when & *also, [&mantissa[..], exponent].concat()));
        }
    }
    cases.retain(|(when, _)| when.constant() != Some(false));
    cases
}

/// `letter` in the case of `model`.
fn in_case_of(model: u8, letter: u8) -> u8 {
    if model.is_ascii_uppercase() {
        letter.to_ascii_uppercase()
    } else {
        letter
    }
}

/// Rewrites the text or the padding of a float whose value is an integer in terms of that integer.
pub(super) fn of_whole_float(path: &mut Path, item: Item) -> Step<Option<Vec<Item>>> {
    let (spec, key) = match item {
        Item::Number(spec, key) if !spec.left => (spec, key),
        Item::Padding(spec, key) => (spec, key),
        _ => return Ok(None),
    };
    let (limit, zeros) = match (spec.style, spec.precision, spec.alternate) {
        (Style::Floating(b'f'), Some(decimals), false) => (i128::MAX, decimals),
        (Style::Floating(b'g'), Some(digits @ 1..=15), false) => (10i128.pow(digits as u32) - 1, 0),
        _ => return Ok(None),
    };
    let Some(integer) = float::integer_within(path, key, limit)? else {
        return Ok(None);
    };
    let fraction = [&b"."[..zeros.min(1)], &vec![b'0'; zeros]].concat();
    let spec = Spec {
        style: Style::Integer(Int::I64, b'd'),
        precision: None,
        width: spec.width.saturating_sub(fraction.len()),
        ..spec
    };
    Ok(Some(match item {
        Item::Padding(..) => vec![Item::Padding(spec, integer)],
        _ => [Item::Number(spec, integer)]
            .into_iter()
            .chain(text(&fraction))
            .collect(),
    }))
}
