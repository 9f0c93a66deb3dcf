//! Regular expressions for the texts that were seen at one site. They describe kinds of character, lengths and
//! punctuation, and never list the texts themselves.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

pub(super) type Texts<'t> = [&'t [u8]];

const DIGITS: RangeInclusive<u8> = b'0'..=b'9';
const ALPHABETS: [RangeInclusive<u8>; 3] = [DIGITS, b'A'..=b'Z', b'a'..=b'z'];
/// Numerals of up to this many digits are restricted to the range of the values seen.
const MOST_RANGED_DIGITS: usize = 4;
/// A text with more different letters of one case than this is prose, which lacks the rare ones only by chance.
const MOST_CLOSED: usize = 16;
/// Brackets that nest deeper than this are treated as ordinary characters.
const MOST_NESTING: usize = 6;

pub(super) fn literal(bytes: &[u8]) -> Vec<u8> {
    let escaped = |&byte: &u8| match byte {
        b'$' => b"[$]".to_vec(),
        _ if b"(){}[]*+?|\\^.-".contains(&byte) => vec![b'\\', byte],
        _ => vec![byte],
    };
    bytes.iter().flat_map(escaped).collect()
}

/// The alternation of `patterns`, the longest first, since the first match must be the longest.
pub(super) fn any_of(patterns: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let sorted: BTreeSet<_> = patterns
        .into_iter()
        .map(|pattern| (Reverse(pattern.len()), pattern))
        .collect();
    sorted
        .into_iter()
        .map(|(_, pattern)| pattern)
        .collect::<Vec<_>>()
        .join(&b'|')
}

pub(super) fn span<T: Ord + Copy>(all: impl Iterator<Item = T> + Clone) -> Option<(T, T)> {
    all.clone().min().zip(all.max())
}

fn lengths(seen: &Texts) -> (usize, usize) {
    span(seen.iter().map(|text| text.len())).unwrap_or_default()
}

fn repeated(pattern: &[u8], (least, most): (usize, usize)) -> Vec<u8> {
    let times = match (least, most) {
        (_, 0) => return Vec::new(),
        (1, 1) => String::new(),
        (0, 1) => "?".into(),
        _ if least == most => format!("{{{most}}}"),
        _ => format!("{{{least},{most}}}"),
    };
    [pattern, times.as_bytes()].concat()
}

fn group(pattern: &[u8]) -> Vec<u8> {
    [b"(", pattern, b")"].concat()
}

/// The character class of exactly these bytes.
pub(super) fn exactly(bytes: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let sorted = Vec::from_iter(BTreeSet::from_iter(bytes));
    if let [only] = sorted[..] {
        return literal(&[only]);
    }
    let escaped = |&byte: &u8| match byte {
        b'[' | b']' | b'\\' | b'^' | b'-' => vec![b'\\', byte],
        _ => vec![byte],
    };
    let member = |run: &[u8]| match run {
        [first, _, .., last] => [escaped(first), vec![b'-'], escaped(last)].concat(),
        _ => run.iter().flat_map(escaped).collect(),
    };
    let runs = sorted
        .chunk_by(|&a, &b| a + 1 == b && a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric());
    [vec![b'['], runs.flat_map(member).collect(), vec![b']']].concat()
}

/// Generalises these bytes to an alphabet. A letter stands for all letters of its case and a digit
/// for all digits, unless the same few keep recurring.
fn alphabet(bytes: &[u8]) -> BTreeSet<u8> {
    let mut members = BTreeSet::from_iter(bytes.iter().copied());
    for kind in ALPHABETS {
        let different = members.range(kind.clone()).count();
        let all = bytes.iter().filter(|byte| kind.contains(byte)).count();
        let is_closed = different <= MOST_CLOSED && all >= different * (3 + different / 2) + 2;
        if different > 0 && !is_closed {
            members.extend(kind);
        }
    }
    members
}

/// Whether these long numbers are all written with the same few digits, as binary ones are.
pub(super) fn has_few_digits(seen: &Texts) -> bool {
    let different = Vec::from_iter(BTreeSet::from_iter(seen.iter().copied()));
    // Round numbers such as 100 and 999 also have few digits, so a 9 rules the pattern out.
    let digits = alphabet(&different.concat());
    different.len() >= 10 && lengths(seen).1 > 2 && digits.len() <= 3 && !digits.contains(&b'9')
}

/// A pattern for the texts' characters in any order, at any length in their range.
pub(super) fn any_order(seen: &Texts) -> Vec<u8> {
    // A repeated word is no further evidence about the alphabet.
    let mut texts = seen.to_vec();
    if lengths(seen).1 > 1 {
        texts = Vec::from_iter(BTreeSet::from_iter(texts));
    }
    repeated(&exactly(alphabet(&texts.concat())), lengths(seen))
}

/// Like [`any_order`], but it may be as short as one character.
pub(super) fn any_shorter(seen: &Texts) -> Vec<u8> {
    let (different, (least, most)) = (
        Vec::from_iter(BTreeSet::from_iter(seen.iter().copied())),
        lengths(seen),
    );
    repeated(
        &exactly(alphabet(&different.concat())),
        (least.min(1), most),
    )
}

/// Like [`any_order`], but the first and the last character may get a narrower class.
fn word(seen: &Texts) -> Vec<u8> {
    let (bytes, (least, most)) = (seen.concat(), lengths(seen));
    if least == 0 || most == 1 {
        return any_order(seen);
    }
    let all = alphabet(&bytes);
    if all.iter().all(u8::is_ascii_digit) && all.contains(&b'0') {
        let is_canonical = |text: &&[u8]| text[0] != b'0' || text.len() == 1;
        if seen.iter().all(is_canonical) {
            let first = exactly(all.iter().copied().filter(|&digit| digit != b'0'));
            let positive = [first, repeated(&exactly(all), (least - 1, most - 1))].concat();
            return match seen.contains(&&b"0"[..]) {
                true => group(&[&positive[..], b"|0"].concat()),
                false => positive,
            };
        }
    }
    // Accept a narrower class only if the wider one would, by chance, have given a few other
    // characters.
    let narrower = |edge: Vec<u8>| {
        let members = &alphabet(&edge) & &all;
        let outside = bytes.iter().filter(|byte| !members.contains(byte)).count();
        let is_rare = |byte: &u8| edge.iter().filter(|&other| other == byte).count() == 1;
        let is_closed = !members
            .iter()
            .any(|it| it.is_ascii_punctuation() && is_rare(it));
        (is_closed && outside * edge.len() >= 3 * bytes.len()).then(|| exactly(members))
    };
    let first = narrower(seen.iter().map(|text| text[0]).collect());
    let last = narrower(seen.iter().map(|text| text[text.len() - 1]).collect());
    let last = last.filter(|_| least > usize::from(first.is_some()));
    let (start, end) = (usize::from(first.is_some()), usize::from(last.is_some()));
    let middles: Vec<_> = (seen.iter())
        .map(|text| &text[start..text.len() - end])
        .collect();
    let parts = [first, Some(any_order(&middles)), last];
    parts.into_iter().flatten().flatten().collect()
}

/// The alternatives for the numerals from `low` to `high`, which have the same number of digits.
fn numerals_between(low: &[u8], high: &[u8]) -> Vec<Vec<u8>> {
    let (Some((&first, low)), Some((&last, high))) = (low.split_first(), high.split_first()) else {
        return vec![Vec::new()];
    };
    let after = |digit: u8, low: &[u8], high: &[u8]| -> Vec<_> {
        let rests = numerals_between(low, high).into_iter();
        rests.map(|rest| [vec![digit], rest].concat()).collect()
    };
    if first == last {
        return after(first, low, high);
    }
    let [zeros, nines] = [b'0', b'9'].map(|digit| vec![digit; low.len()]);
    let whole = first + u8::from(*low != zeros)..=last - u8::from(*high != nines);
    let mut alternatives = Vec::new();
    if *low != zeros {
        alternatives.extend(after(first, low, &nines));
    }
    if !whole.is_empty() {
        let any = repeated(b"[0-9]", (low.len(), low.len()));
        alternatives.push([exactly(whole), any].concat());
    }
    if *high != nines {
        alternatives.extend(after(last, &zeros, high));
    }
    alternatives
}

/// A pattern for short numerals in the range of those seen, with leading zeros at the lengths where
/// they have them.
fn ranged(seen: &Texts) -> Option<Vec<u8>> {
    let value = |text: &&[u8]| {
        let is_short = text.len() <= MOST_RANGED_DIGITS && text.iter().all(u8::is_ascii_digit);
        str::from_utf8(text).ok().filter(|_| is_short)?.parse().ok()
    };
    let values: Vec<u32> = seen.iter().map(value).collect::<Option<_>>()?;
    let ((low, high), (least, most)) = (span(values.into_iter())?, lengths(seen));
    let mut alternatives = Vec::new();
    for width in (least..=most).rev() {
        let is_padded = width == 1 || seen.iter().any(|it| it.len() == width && it[0] == b'0');
        let end = 10u32.pow(width as u32);
        let (low, high) = (
            low.max(if is_padded { 0 } else { end / 10 }),
            high.min(end - 1),
        );
        if low <= high {
            let [low, high] = [low, high].map(|number| format!("{number:0width$}"));
            alternatives.extend(numerals_between(low.as_bytes(), high.as_bytes()));
        }
    }
    (low < high && !has_few_digits(seen)).then(|| group(&alternatives.join(&b'|')))
}

/// A pattern for numbers that `INT` and `FLOATP` do not read, such as `007`, `+5`, `.5` and `1e9`.
pub(super) fn numeral(seen: &Texts) -> Vec<u8> {
    if let Some(pattern) = ranged(seen) {
        return pattern;
    }
    let mut rests = seen.to_vec();
    let mut take = |is_member: fn(&u8) -> bool| -> Vec<_> {
        let cut = |rest: &mut &'_ [u8]| {
            let (part, after) = rest.split_at(rest.iter().take_while(|it| is_member(it)).count());
            *rest = after;
            part.to_vec()
        };
        rests.iter_mut().map(cut).collect()
    };
    let is_sign = |byte: &u8| b"+-".contains(byte);
    let parts: [fn(&u8) -> bool; 7] = [
        is_sign,
        u8::is_ascii_digit,
        |&byte| byte == b'.',
        u8::is_ascii_digit,
        |byte| b"eE".contains(byte),
        is_sign,
        u8::is_ascii_digit,
    ];
    let columns = parts.map(&mut take);
    if rests.iter().any(|rest| !rest.is_empty()) {
        return word(seen);
    }
    // A pattern for the parts from `marker` to `end`, inferred from the numbers that have the
    // marker.
    let optional = |marker: usize, end: usize| {
        let has_it = |row: &usize| !columns[marker][*row].is_empty();
        let rows: Vec<_> = (0..seen.len()).filter(has_it).collect();
        let part = |column: &Vec<Vec<u8>>| {
            let texts = Vec::from_iter(rows.iter().map(|&row| &column[row][..]));
            match texts.concat().first() {
                Some(b'e' | b'E') => exactly(texts.concat()),
                _ => any_order(&texts),
            }
        };
        let pattern: Vec<_> = columns[marker..end].iter().flat_map(part).collect();
        let times = (rows.len() / seen.len(), rows.len().min(1));
        repeated(&group(&pattern), times)
    };
    let [sign, whole] = [0, 1].map(|at| Vec::from_iter(columns[at].iter().map(Vec::as_slice)));
    [
        any_order(&sign),
        word(&whole),
        optional(2, 4),
        optional(4, 7),
    ]
    .concat()
}

/// A text's runs of letters and digits, and the runs of other characters between them.
fn runs(text: &[u8]) -> Vec<&[u8]> {
    text.chunk_by(|a, b| a.is_ascii_alphanumeric() == b.is_ascii_alphanumeric())
        .collect()
}

/// A pattern for texts that all have their punctuation in the same places, as times and dates do.
fn template(seen: &Texts) -> Option<Vec<u8>> {
    let rows: Vec<_> = seen.iter().map(|text| runs(text)).collect();
    let width = rows.first()?.len();
    if width < 2 || rows.iter().any(|row| row.len() != width) {
        return None;
    }
    let column = |at: usize| {
        let parts: Vec<_> = rows.iter().map(|row| row[at]).collect();
        let words = parts.iter().filter(|it| it[0].is_ascii_alphanumeric());
        match words.count() {
            0 if parts.iter().all(|part| *part == parts[0]) => Some(literal(parts[0])),
            0 => Some(separator(&parts)),
            count if count == parts.len() => Some(ranged(&parts).unwrap_or_else(|| word(&parts))),
            _ => None,
        }
    };
    Some((0..width).map(column).collect::<Option<Vec<_>>>()?.concat())
}

/// A pattern for what separates words: blanks, or punctuation with blanks around it.
fn separator(seen: &Texts) -> Vec<u8> {
    let (blanks, marks): (Vec<&[u8]>, Vec<&[u8]>) =
        seen.iter().partition(|text| text.trim_ascii().is_empty());
    let part = |cut: fn(&[u8]) -> &[u8]| any_order(&Vec::from_iter(marks.iter().map(|it| cut(it))));
    let marked = [
        part(|text| &text[..text.len() - text.trim_ascii_start().len()]),
        part(<[u8]>::trim_ascii),
        part(|text| &text[text.trim_ascii_end().len()..]),
    ]
    .concat();
    match (marks.is_empty(), blanks.is_empty()) {
        (true, _) => any_order(&blanks),
        (_, true) => marked,
        _ => group(&[marked, any_order(&blanks)].join(&b'|')),
    }
}

/// A pattern for texts that start and end with a word, and have separators between their words.
fn sentence(seen: &Texts) -> Option<Vec<u8>> {
    let rows: Vec<_> = seen.iter().map(|text| runs(text)).collect();
    let is_framed = |row: &Vec<&[u8]>| row.len() % 2 == 1 && row[0][0].is_ascii_alphanumeric();
    let joints = span(rows.iter().map(|row| row.len() / 2))?;
    if joints.1 == 0 || !rows.iter().all(is_framed) {
        return None;
    }
    let every_other = |first| -> Vec<_> {
        let parts = rows
            .iter()
            .flat_map(|row| row.iter().skip(first).step_by(2));
        parts.copied().collect()
    };
    let word = word(&every_other(0));
    let further = group(&[separator(&every_other(1)), word.clone()].concat());
    Some([word, repeated(&further, joints)].concat())
}

/// How deep the `pairs` of brackets nest in `text`. `None` unless they are balanced.
fn nesting(text: &[u8], pairs: &[[u8; 2]]) -> Option<usize> {
    let (mut awaited, mut deepest) = (Vec::new(), 0);
    for byte in text {
        if awaited.last() == Some(byte) {
            awaited.pop();
        } else if let Some([open, close]) = pairs.iter().find(|pair| pair.contains(byte)) {
            (byte == open).then(|| awaited.push(*close))?;
            deepest = deepest.max(awaited.len());
        }
    }
    awaited.is_empty().then_some(deepest)
}

/// A pattern for texts whose brackets, or else whose quotes, are all balanced.
fn balanced(seen: &Texts) -> Option<Vec<u8>> {
    let members = alphabet(&seen.concat());
    let for_pairs = |pairs: &[[u8; 2]]| {
        let mut pairs = pairs.to_vec();
        pairs.retain(|pair| pair.iter().any(|byte| members.contains(byte)));
        let depths = seen.iter().map(|text| nesting(text, &pairs));
        let depth = depths.collect::<Option<Vec<_>>>()?.into_iter().max()?;
        // The pattern grows with the number of pairs to the power of the depth.
        if !(1..=MOST_NESTING / pairs.len().max(1)).contains(&depth) {
            return None;
        }
        let others = (members.iter().copied()).filter(|byte| !pairs.as_flattened().contains(byte));
        let other = (others.clone().next()).map(|_| exactly(others));
        let mut item = other.clone();
        for _ in 0..depth {
            let inside = item.map_or(Vec::new(), |item| [&item[..], b"*"].concat());
            let enclosed = |pair: &[u8; 2]| pair.map(|byte| literal(&[byte])).join(&inside[..]);
            let alternatives = other.iter().cloned().chain(pairs.iter().map(enclosed));
            item = Some(group(&Vec::from_iter(alternatives).join(&b'|')));
        }
        Some([&item?[..], b"+"].concat())
    };
    for_pairs(&[*b"()", *b"[]", *b"{}"]).or_else(|| for_pairs(&[*b"\"\""]))
}

/// Whether some character is missing from one of the groups of texts, although it is common in the others.
pub(super) fn have_different_alphabets(groups: &[Vec<&[u8]>]) -> bool {
    let groups: Vec<_> = groups.iter().map(|texts| texts.concat()).collect();
    let (mut counts, total) = (BTreeMap::<_, usize>::new(), groups.concat().len());
    (groups.iter().flatten()).for_each(|byte| *counts.entry(byte).or_default() += 1);
    groups.iter().any(|group| {
        let members = alphabet(group);
        let mut missing = counts.iter().filter(|(byte, _)| !members.contains(byte));
        missing.any(|(_, count)| count * group.len() >= 10 * (total - group.len()))
    })
}

/// The pattern for words or lines, and whether it limits their length to about what was seen.
pub(super) fn text(seen: &Texts) -> (Vec<u8>, bool) {
    if let Some(pattern) = template(seen) {
        return (pattern, true);
    }
    match balanced(seen).or_else(|| sentence(seen)) {
        Some(pattern) => (pattern, false),
        None => (word(seen), true),
    }
}
