//! Chooses the command that reads the values seen at one site, and generalises little beyond them.

use std::collections::{BTreeMap, BTreeSet};

pub(super) use proofmark_ctd::string_literal as quoted;
use proofmark_interp::Form;

use super::commands::{Command, Support};
use super::patterns::{self, Texts, any_of, literal, span};
use super::terms::{Kind, float, integer};

/// A site with more distinct words or numbers than this is not treated as a choice.
pub(super) const MOST_CHOICES: usize = 12;
/// How often a word that is not in the reference's source must occur before it counts as part of
/// the format.
const LEAST_REPETITIONS: usize = 5;
/// With more distinct gaps than this, they are described by their characters.
const MOST_GAPS: usize = 4;

/// The command for the gap between two values. It is empty if the gap always is, and `None` if the
/// gaps hold values that nothing read.
pub(super) fn gap(seen: &Texts) -> Option<String> {
    let different = BTreeSet::from_iter(seen.iter().copied());
    let filled = different.iter().filter(|gap| !gap.is_empty());
    let choices = any_of(filled.map(|gap| literal(gap)));
    let holds = |is_kind: fn(&u8) -> bool| different.iter().any(|gap| gap.iter().any(is_kind));
    let pattern = match Vec::from_iter(different.iter().copied())[..] {
        _ if holds(u8::is_ascii_digit) => return None,
        [] | [b""] => return Some(String::new()),
        [b" "] => return Some("SPACE".into()),
        [b"\n"] => return Some("NEWLINE".into()),
        [only] => return Some(format!("STRING({})", quoted(only))),
        _ if holds(u8::is_ascii_alphabetic) => return None,
        _ if different.len() > MOST_GAPS => patterns::any_order(seen),
        [b"", [_]] => [&choices[..], b"?"].concat(),
        [b"", ..] => [b"(", &choices[..], b")?"].concat(),
        _ => choices,
    };
    Some(format!("REGEX({})", quoted(&pattern)))
}

/// The values at one site.
pub(super) struct Site<'s> {
    pub form: Form,
    pub seen: &'s Texts<'s>,
    /// Whether the value decides what is read next.
    pub is_choice: bool,
    /// The string literals of the reference.
    pub keywords: &'s BTreeSet<Vec<u8>>,
}

impl Site<'_> {
    /// The commands that read one such value into `name`, and what the variable then holds.
    pub fn commands(&self, name: &str) -> (Vec<Command>, Kind) {
        let read = |start, end| Command::Read {
            start,
            variable: name.into(),
            end,
        };
        if let Some(start) = self.integers() {
            return (vec![read(start, "")], Kind::Integer);
        }
        if let Some(start) = self.floats() {
            return (vec![read(start, ", FIXED")], Kind::Float);
        }
        if let Some(word) = self.fixed_word() {
            let (variable, text) = (name.into(), format!("SET({name} = {word})"));
            let read = Command::Text(format!("STRING({word})"));
            return (vec![read, Command::Update { variable, text }], Kind::Text);
        }
        let (pattern, condition) = self.text(name);
        let read = read(format!("REGEX({}", quoted(&pattern)), "");
        ([read].into_iter().chain(condition).collect(), Kind::Text)
    }

    fn integers(&self) -> Option<String> {
        let numbers = self.seen.iter().map(|text| integer(text));
        let (low, high) = span(numbers.collect::<Option<Vec<_>>>()?.into_iter())?;
        (self.form == Form::Integer && !patterns::has_few_digits(self.seen))
            .then(|| format!("INT({low}, {high}"))
    }

    fn floats(&self) -> Option<String> {
        let numbers = self.seen.iter().map(|text| float(text));
        let numbers = numbers.collect::<Option<Vec<_>>>()?;
        let decimals = |text: &&[u8]| {
            text.split(|&byte| byte == b'.')
                .nth(1)
                .map_or(0, <[u8]>::len)
        };
        let (least, most) = span(self.seen.iter().map(decimals))?;
        // The bounds are spelled as in the tests, since they are compared exactly.
        let spelled = || numbers.iter().zip(self.seen);
        let [low, high] = [
            spelled().min_by(|a, b| a.0.total_cmp(b.0))?,
            spelled().max_by(|a, b| a.0.total_cmp(b.0))?,
        ]
        .map(|(_, text)| String::from_utf8_lossy(text));
        (self.form == Form::Float).then(|| format!("FLOATP({low}, {high}, {least}, {most}"))
    }

    /// The word that this site always holds, as a string literal of the grammar.
    fn fixed_word(&self) -> Option<String> {
        let (&word, others) = self.seen.split_first()?;
        let is_fixed = self.seen.len() >= LEAST_REPETITIONS || self.keywords.contains(word);
        (is_fixed && others.iter().all(|&other| other == word)).then(|| quoted(word))
    }

    /// A regex for the site, and any further condition on its match.
    fn text(&self, name: &str) -> (Vec<u8>, Option<Command>) {
        let mut counts = BTreeMap::<_, usize>::new();
        (self.seen.iter()).for_each(|&text| *counts.entry(text).or_default() += 1);
        let words = || counts.keys().copied();
        if matches!(self.form, Form::Integer | Form::Float) && !self.is_choice {
            return (patterns::numeral(self.seen), None);
        }
        if words().all(|word| word.len() == 1) && self.is_choice {
            return (patterns::exactly(words().flatten().copied()), None);
        }
        if words().all(|word| self.keywords.contains(word)) && counts.len() <= MOST_CHOICES {
            return (any_of(words().map(literal)), None);
        }
        let (pattern, is_bounded) = patterns::text(self.seen);
        // A word that is not in the reference's source is an option only if it recurs often in the
        // tests.
        let is_option = |(&word, &count): (&&[u8], &usize)| {
            self.keywords.contains(word)
                || count >= 3 && self.seen.len() >= LEAST_REPETITIONS * counts.len()
        };
        let are_options = counts.iter().all(is_option)
            && words().any(|word| word.len() > 1)
            && words().flatten().any(u8::is_ascii_alphabetic);
        let condition = if (self.is_choice || are_options) && counts.len() <= MOST_CHOICES {
            let options = words().map(|word| format!("{name} == {}", quoted(word)));
            let test = options.collect::<Vec<_>>().join(" || ");
            Some(Command::fact(test, Support::Usual))
        } else {
            let longest = words().map(<[u8]>::len).max().unwrap_or(0);
            (!is_bounded).then(|| Command::Text(format!("ASSERT(STRLEN({name}) <= {longest})")))
        };
        (pattern, condition)
    }
}
