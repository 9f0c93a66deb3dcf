//! Infers `args.ctd` from the command lines of the tests.
//!
//! A command line is some options, each perhaps with a number, and then operands. The operands at one position are
//! described together. Where they are files, a few of the tests' names stand for all of them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use proofmark_interp::Form;
use proofmark_model::Input;

use super::commands::{self, Command, Support};
use super::patterns::{any_of, literal, span};
use super::spelling::{Site, quoted};
use super::terms::{float, integer};

/// With more names of files than this in the tests, each position keeps only its commonest.
const MOST_NAMES: usize = 3;
/// Later files on a command line are left out.
const MOST_FILE_OPERANDS: usize = 3;

pub(super) struct Arguments<'t> {
    pub text: String,
    /// The files that it names, each with the contents that the tests pass in its place.
    pub files: BTreeMap<&'t str, Vec<&'t [u8]>>,
}

struct Line<'t> {
    test: &'t Input,
    options: Vec<(&'t str, Option<&'t str>)>,
    operands: &'t [String],
}

fn is_option(word: &str) -> bool {
    word.starts_with('-')
        && word
            .trim_start_matches('-')
            .starts_with(char::is_alphabetic)
}

fn is_integer(word: &str) -> bool {
    integer(word.as_bytes()).is_some()
}

/// An option takes a value if a number always follows it.
fn lines<'t>(tests: &[&'t Input]) -> Vec<Line<'t>> {
    let mut bare = BTreeSet::new();
    for argv in tests.iter().map(|test| test.argv()) {
        let lacks_number = |at: &usize| !argv.get(at + 1).is_some_and(|next| is_integer(next));
        bare.extend((0..argv.len()).filter(lacks_number).map(|at| &argv[at]));
    }
    let split = |&test: &&'t Input| {
        let (mut options, mut operands) = (Vec::new(), test.argv());
        while let [word, rest @ ..] = operands
            && is_option(word)
        {
            let value = rest.first().filter(|_| !bare.contains(word));
            options.push((word.as_str(), value.map(String::as_str)));
            operands = &rest[usize::from(value.is_some())..];
        }
        Line {
            test,
            options,
            operands,
        }
    };
    let lines: Vec<_> = tests.iter().map(split).collect();
    // The grammar tells an option by its first byte.
    if lines
        .iter()
        .any(|line| line.operands.first().is_some_and(|it| it.starts_with('-')))
    {
        let unsplit = |line: Line<'t>| Line {
            options: Vec::new(),
            operands: line.test.argv(),
            ..line
        };
        return lines.into_iter().map(unsplit).collect();
    }
    lines
}

fn text(text: impl Into<String>) -> Command {
    Command::Text(text.into())
}

fn optional(commands: Vec<Command>, is_optional: bool) -> Vec<Command> {
    match is_optional {
        true => vec![Command::block("IF(!ISEOF)".into(), commands)],
        false => commands,
    }
}

fn one_of<'w>(words: impl IntoIterator<Item = &'w str>) -> String {
    match &Vec::from_iter(BTreeSet::from_iter(words))[..] {
        [only] => format!("STRING({})", quoted(only.as_bytes())),
        all => format!(
            "REGEX({})",
            quoted(&any_of(all.iter().map(|it| literal(it.as_bytes()))))
        ),
    }
}

/// The first of the commonest words.
fn commonest<'w>(words: &[&'w str]) -> Option<&'w str> {
    let count = |word: &&str| words.iter().filter(|other| *other == word).count();
    words
        .iter()
        .copied()
        .min_by_key(|word| Reverse(count(word)))
}

struct Describer<'d, 't> {
    keywords: &'d BTreeSet<Vec<u8>>,
    written: &'d BTreeSet<String>,
    has_many_names: bool,
    files: BTreeMap<&'t str, Vec<&'t [u8]>>,
}

impl<'t> Describer<'_, 't> {
    /// The commands for one argument that is like these words.
    fn value(&self, words: &[&str], variable: &str) -> Vec<Command> {
        let form = if words.iter().all(|word| is_integer(word)) {
            Form::Integer
        } else if words.iter().all(|word| float(word.as_bytes()).is_some()) {
            Form::Float
        } else {
            Form::Word
        };
        let site = Site {
            form,
            seen: &Vec::from_iter(words.iter().map(|word| word.as_bytes())),
            is_choice: false,
            keywords: self.keywords,
        };
        [site.commands(variable).0, vec![text("NEWLINE")]].concat()
    }

    fn options(&self, lines: &[Line]) -> Vec<Command> {
        let mut values = BTreeMap::<_, Vec<_>>::new();
        for &(option, value) in lines.iter().flat_map(|line| &line.options) {
            values.entry(option).or_default().extend(value);
        }
        let mut body = vec![text(one_of(values.keys().copied())), text("NEWLINE")];
        if values.len() > 1 {
            body[0] = Command::Read {
                start: format!(
                    "REGEX({}",
                    quoted(&any_of(values.keys().map(|it| literal(it.as_bytes()))))
                ),
                variable: "option".into(),
                end: "",
            };
        }
        for (option, seen) in values.iter().filter(|(_, seen)| !seen.is_empty()) {
            let value = self.value(seen, "value");
            match values.len() {
                1 => body.extend(value),
                _ => body.push(Command::block(
                    format!("IF(option == {})", quoted(option.as_bytes())),
                    value,
                )),
            }
        }
        let head = match span(lines.iter().map(|line| line.options.len())) {
            None | Some((_, 0)) => return Vec::new(),
            Some((1, 1)) => return body,
            Some((0, 1)) => r#"IF(MATCH("-"))"#.into(),
            Some((least, most)) => {
                format!(r#"WHILEI(i, i < {least} || (MATCH("-") && i < {most}))"#)
            }
        };
        vec![Command::block(head, body)]
    }

    /// The commands for the operands from `position` on. Each of the `lines` has those before it.
    fn operands(&mut self, lines: &[&Line<'t>], position: usize) -> Vec<Command> {
        let longer = Vec::from_iter(
            lines
                .iter()
                .copied()
                .filter(|it| it.operands.len() > position),
        );
        let rests = || longer.iter().map(|line| &line.operands[position..]);
        let Some((fewest, most)) = span(rests().map(<[String]>::len)) else {
            return Vec::new();
        };
        let (all, variable) = (
            Vec::from_iter(rests().flatten().map(String::as_str)),
            format!("a{}", position + 1),
        );
        let words = Vec::from_iter(rests().map(|rest| rest[0].as_str()));
        let has_file =
            |(line, word): &(&&Line, &&str)| line.test.file_digests().contains_key(**word);
        let names = Vec::from_iter(
            longer
                .iter()
                .zip(&words)
                .filter(has_file)
                .map(|(_, word)| *word),
        );
        let written = Vec::from_iter(
            words
                .iter()
                .copied()
                .filter(|word| self.written.contains(*word)),
        );
        let mut commands = if most > fewest + 1 && all.iter().all(|word| is_integer(word)) {
            let head = format!("WHILEI(i, i < {fewest} || (!ISEOF && i < {most}))");
            return optional(
                vec![Command::block(head, self.value(&all, &variable))],
                longer.len() < lines.len(),
            );
        } else if !names.is_empty() && position >= MOST_FILE_OPERANDS && longer.len() < lines.len()
        {
            return Vec::new();
        } else if !names.is_empty() {
            self.file(&longer, position, &names)
        } else if let Some(name) = commonest(&written) {
            let names = if self.has_many_names {
                vec![name]
            } else {
                written
            };
            vec![text(one_of(names)), text("NEWLINE")]
        } else {
            self.value(&words, &variable)
        };
        commands.extend(self.operands(&longer, position + 1));
        optional(commands, longer.len() < lines.len())
    }

    /// The commands for an operand that is one of the files `names`.
    fn file(&mut self, lines: &[&Line<'t>], position: usize, names: &[&'t str]) -> Vec<Command> {
        let content = |line: &&Line<'t>| match line.test {
            Input::Program { files, .. } => files.get(&line.operands[position]).map(Vec::as_slice),
            _ => None,
        };
        let names = match self.has_many_names {
            true => Vec::from_iter(commonest(names)),
            false => names.to_vec(),
        };
        for &name in &names {
            (self.files.entry(name).or_default()).extend(lines.iter().filter_map(content));
        }
        vec![text(one_of(names)), text("NEWLINE")]
    }
}

/// `keywords` are the string literals of the reference, and `written` the files that it writes.
pub(super) fn infer<'t>(
    tests: &[&'t Input],
    keywords: &BTreeSet<Vec<u8>>,
    written: &BTreeSet<String>,
) -> Arguments<'t> {
    let names: BTreeSet<_> = tests
        .iter()
        .flat_map(|test| test.file_digests().into_keys())
        .collect();
    let mut describer = Describer {
        keywords,
        written,
        has_many_names: names.len().max(written.len()) > MOST_NAMES,
        files: BTreeMap::new(),
    };
    let lines = lines(tests);
    let mut all = describer.options(&lines);
    all.extend(describer.operands(&Vec::from_iter(&lines), 0));
    Arguments {
        text: commands::text(&all, &|fact| fact.support == Support::Usual),
        files: describer.files,
    }
}
