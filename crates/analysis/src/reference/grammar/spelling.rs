//! The command that reads what was seen at one site, and little more.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use proofmark_interp::Form;

pub(super) type Texts<'t> = [&'t [u8]];

/// More different words than these are no vocabulary.
const MOST_CHOICES: usize = 12;

/// As a string of the grammar.
pub(super) fn quoted(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        b'\n' | b'\t' | b'\r' | b'"' | b'\\' => byte.escape_ascii().to_string(),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

fn literal(bytes: &[u8]) -> Vec<u8> {
    let escaped = |&byte: &u8| match byte {
        b'$' => b"[$]".to_vec(),
        _ if b"(){}[]*+?|\\^.-".contains(&byte) => vec![b'\\', byte],
        _ => vec![byte],
    };
    bytes.iter().flat_map(escaped).collect()
}

/// The first match must be the longest.
fn any_of(patterns: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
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

/// Empty where there is never anything.
pub(super) fn gap(seen: &Texts) -> String {
    let seen = BTreeSet::from_iter(seen.iter().copied());
    let choices = any_of(
        seen.iter()
            .filter(|gap| !gap.is_empty())
            .map(|gap| literal(gap)),
    );
    match Vec::from_iter(seen)[..] {
        [] | [b""] => String::new(),
        [b" "] => "SPACE".into(),
        [b"\n"] => "NEWLINE".into(),
        [only] => format!("STRING({})", quoted(only)),
        [b"", [_]] => format!("REGEX({})", quoted(&[&choices[..], b"?"].concat())),
        [b"", ..] => format!("REGEX({})", quoted(&[b"(", &choices[..], b")?"].concat())),
        _ => format!("REGEX({})", quoted(&choices)),
    }
}

/// Only as `INT` reads one.
pub(super) fn integer(text: &[u8]) -> Option<i64> {
    let number: i64 = str::from_utf8(text).ok()?.parse().ok()?;
    (number.to_string().as_bytes() == text).then_some(number)
}

fn span<T: Ord + Copy>(all: impl Iterator<Item = T> + Clone) -> Option<(T, T)> {
    all.clone().min().zip(all.max())
}

fn times((least, most): (usize, usize)) -> Vec<u8> {
    match (least, most) {
        (1, 1) => Vec::new(),
        _ if least == most => format!("{{{most}}}").into(),
        _ => format!("{{{least},{most}}}").into(),
    }
}

fn floats(seen: &Texts, name: &str) -> Option<String> {
    let parse = |text: &&[u8]| {
        let text = str::from_utf8(text)
            .ok()
            .filter(|text| !text.contains(['e', 'E', '+', 'n', 'x']))?;
        Some((
            text.parse::<f64>().ok()?,
            text.split_once('.')
                .map_or(0, |(_, decimals)| decimals.len()),
        ))
    };
    let numbers = seen.iter().map(parse).collect::<Option<Vec<_>>>()?;
    let (least, most) = span(numbers.iter().map(|(_, decimals)| *decimals))?;
    let values = || numbers.iter().map(|(value, _)| *value);
    let (low, high) = (values().reduce(f64::min)?, values().reduce(f64::max)?);
    Some(format!(
        "FLOATP({low}, {high}, {least}, {most}, {name}, FIXED)"
    ))
}

/// A letter stands for all of its case, and a digit for all digits.
fn class(bytes: impl Iterator<Item = u8>) -> Vec<u8> {
    let member = |byte: u8| match byte {
        b'a'..=b'z' => b"a-z".to_vec(),
        b'A'..=b'Z' => b"A-Z".to_vec(),
        b'0'..=b'9' => b"0-9".to_vec(),
        b'[' | b']' | b'\\' | b'^' | b'-' => vec![b'\\', byte],
        _ => vec![byte],
    };
    let members = BTreeSet::from_iter(bytes)
        .into_iter()
        .map(member)
        .collect::<BTreeSet<_>>();
    [
        b"[".to_vec(),
        members.into_iter().flatten().collect(),
        b"]".to_vec(),
    ]
    .concat()
}

fn word(seen: &Texts) -> Vec<u8> {
    let (least, most) = span(seen.iter().map(|text| text.len())).unwrap_or_default();
    if most > 1
        && seen
            .iter()
            .all(|text| text.iter().all(u8::is_ascii_digit) && !text.starts_with(b"0"))
    {
        return [b"[1-9][0-9]".to_vec(), times((least - 1, most - 1))].concat();
    }
    [
        class(seen.iter().flat_map(|text| text.iter().copied())),
        times((least, most)),
    ]
    .concat()
}

/// Words with single blanks between them, or operands with operators.
fn words(seen: &Texts) -> Option<Vec<u8>> {
    let lines: Vec<Vec<_>> = seen
        .iter()
        .map(|text| text.split(|&byte| byte == b' ').collect())
        .collect();
    let (least, most) =
        span(lines.iter().map(|words| words.len() - 1)).filter(|&(_, most)| most > 0)?;
    let every_other = |first| -> Vec<_> {
        lines
            .iter()
            .flat_map(|words| words.iter().copied().skip(first).step_by(2))
            .collect()
    };
    let has_operators = lines.iter().all(|words| words.len() % 2 == 1)
        && every_other(1).concat().iter().all(u8::is_ascii_punctuation);
    let (first, joint, step) = match has_operators {
        _ if lines.iter().flatten().any(|word| word.is_empty()) => return None,
        true => (
            word(&every_other(0)),
            [word(&every_other(1)), b" ".to_vec()].concat(),
            2,
        ),
        false => (word(&lines.concat()), Vec::new(), 1),
    };
    Some(
        [
            &first[..],
            b"( ",
            &joint,
            &first,
            b")",
            &times((least / step, most / step)),
        ]
        .concat(),
    )
}

/// The text with its punctuation where it is, and any letters and digits.
fn outline(text: &[u8]) -> Vec<u8> {
    let runs = text.chunk_by(|a, b| a.is_ascii_alphanumeric() == b.is_ascii_alphanumeric());
    let part = |run: &[u8]| {
        if run[0].is_ascii_alphanumeric() {
            [class(run.iter().copied()), times((1, run.len()))].concat()
        } else {
            literal(run)
        }
    };
    runs.flat_map(part).collect()
}

/// `constants` are the reference's. Where it looks for a sign such as a quote, not every order of the signs is meant.
pub(super) fn value(
    form: Form,
    seen: &Texts,
    name: &str,
    is_choice: bool,
    constants: &[i64],
) -> String {
    let integers = seen
        .iter()
        .map(|text| integer(text))
        .collect::<Option<Vec<_>>>();
    if let (Form::Integer, Some((low, high))) =
        (form, integers.as_ref().and_then(|all| span(all.iter())))
    {
        return format!("INT({low}, {high}, {name})");
    }
    if let Some(command) = floats(seen, name).filter(|_| form == Form::Float) {
        return command;
    }
    let different = BTreeSet::from_iter(seen);
    let is_vocabulary = form == Form::Word
        && integers.is_none()
        && different.len() <= MOST_CHOICES.min(seen.len() / 3);
    let is_syntax =
        |&byte: &u8| b"\"'()[]{}<>\\".contains(&byte) && constants.contains(&byte.into());
    let pattern = match () {
        () if is_choice || is_vocabulary || matches!(form, Form::Integer | Form::Float) => {
            any_of(different.iter().map(|text| literal(text)))
        }
        () if seen.iter().any(|text| text.iter().any(is_syntax)) => {
            any_of(different.iter().map(|text| outline(text)))
        }
        () => match words(seen) {
            Some(pattern) => {
                let longest = seen.iter().map(|text| text.len()).max().unwrap_or(0);
                return format!(
                    "REGEX({}, {name}) ASSERT(STRLEN({name}) <= {longest})",
                    quoted(&pattern)
                );
            }
            None => word(seen),
        },
    };
    format!("REGEX({}, {name})", quoted(&pattern))
}
