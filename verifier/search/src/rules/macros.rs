//! Tells what a student wrote from what another author's macro put on the student's line.
//!
//! The unit is preprocessed with `-dD`, so it holds every `#define`. From the words of the student's line we follow the
//! macros that they may invoke. A word is *supplied* if only the macros of the system or the teacher hold it. Any other
//! word of the output is the student's, however it was put together. This needs nothing that only one compiler prints.

use std::ops::Range;

use proofmark_ir::{Line, LineMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::authors::{Author, Authors};
use super::text::{LineGroup, is_in_word, words};

type Words<'t> = FxHashSet<&'t str>;

struct Macro<'t> {
    author: Author,
    takes_arguments: bool,
    /// The words of its body, without its parameters.
    words: Vec<&'t str>,
    is_one_word: bool,
    pastes: bool,
}

impl<'t> Macro<'t> {
    /// Parses what follows `#define`.
    fn parse(text: &'t str, author: Author) -> (&'t str, Self) {
        let (name, rest) = text.split_at(text.find(|it| !is_in_word(it)).unwrap_or(text.len()));
        let list = rest.strip_prefix('(').and_then(|it| it.split_once(')'));
        let (parameters, body) = list.unwrap_or(("", rest));
        let parameters = Words::from_iter(words(parameters).chain(["__VA_ARGS__"]));
        let definition = Self {
            author,
            takes_arguments: list.is_some(),
            words: words(body).filter(|it| !parameters.contains(it)).collect(),
            is_one_word: words(body).eq([body.trim()]),
            pastes: body.contains("##") || body.contains("%:%:"),
        };
        (name, definition)
    }

    /// A system macro that only renames something, as `basename` does, supplies nothing of its own.
    fn is_foreign(&self) -> bool {
        match self.author {
            Author::System => self.takes_arguments || !self.is_one_word,
            Author::Teacher => true,
            Author::Student | Author::Unknown => false,
        }
    }
}

/// A macro of the system or the teacher that the student has invoked.
pub(super) struct Invocation<'t> {
    pub name: &'t str,
    /// Whether it stands for a function of the C library, as `isdigit` and `assert` do.
    pub is_library_function: bool,
    pub line: Line,
    /// A position in the unit, in the definition that invokes it.
    pub offset: usize,
}

#[derive(Default)]
pub(super) struct Expansions<'t> {
    /// The output of each of the student's line groups, in order, with the words that were supplied there.
    supplied: Vec<(Range<usize>, Words<'t>)>,
    pub invocations: Vec<Invocation<'t>>,
    /// A line of code in a file of an unknown author.
    pub unknown: Option<Line>,
    /// Each name that a `#pragma` links to another symbol.
    pub renamed: Vec<(&'t str, &'t str)>,
}

/// The preprocessor's output for one line group.
struct Output<'t> {
    group: &'t LineGroup,
    file: String,
    /// Each line of the output: its number in the source, its offset and its text.
    lines: Vec<(u32, usize, &'t str)>,
}

/// The words that some words may expand to.
#[derive(Default)]
struct Closure<'t> {
    written: Words<'t>,
    foreign: Words<'t>,
    pastes: bool,
}

#[derive(Default)]
struct Macros<'t>(FxHashMap<&'t str, Macro<'t>>);

impl<'t> Macros<'t> {
    fn closure(&self, written: impl IntoIterator<Item = &'t str>) -> Closure<'t> {
        let mut closure = Closure::default();
        let mut pending = Vec::from_iter(written.into_iter().map(|word| (word, false)));
        while let Some((word, is_foreign)) = pending.pop() {
            let seen = match is_foreign {
                true => &mut closure.foreign,
                false => &mut closure.written,
            };
            if seen.insert(word)
                && let Some(definition) = self.0.get(word)
            {
                closure.pastes |= definition.pastes;
                let is_foreign =
                    definition.is_foreign() || is_foreign && definition.author == Author::System;
                pending.extend(definition.words.iter().map(|&it| (it, is_foreign)));
            }
        }
        closure
    }

    /// Whether the output shows that the macro was expanded. Its name may also stand for a variable, or in an
    /// argument that another macro drops.
    fn has_left_a_trace(&self, name: &'t str, output: &Words) -> bool {
        let closure = self.closure([name]).foreign;
        let is_final = |word: &&str| {
            let is_number = word.starts_with(|it: char| it.is_ascii_digit());
            !is_number && (*word == name || !self.0.contains_key(word))
        };
        let mut traces = Vec::from_iter(closure.into_iter().filter(is_final));
        // A keyword such as `int` may be on the line anyway. The library's own names are better evidence.
        let is_telling = |word: &&str| word.starts_with('_') || *word == name;
        if traces.iter().any(is_telling) {
            traces.retain(is_telling);
        }
        match traces.is_empty() {
            true => !output.contains(name),
            false => traces.iter().any(|word| output.contains(word)),
        }
    }

    /// The macros whose names `##` could make of these words.
    fn pasted_from(&self, parts: &Words) -> Vec<&'t str> {
        let is_pasted = |name: &&str| {
            let mut ends = vec![0];
            for end in 1..=name.len() {
                if ends.iter().any(|&start| parts.contains(&name[start..end])) {
                    ends.push(end);
                }
            }
            ends.last() == Some(&name.len()) && !parts.contains(name)
        };
        self.0.keys().copied().filter(is_pasted).collect()
    }
}

impl<'t> Expansions<'t> {
    pub fn of(text: &'t str, map: &LineMap, authors: &'t Authors) -> Self {
        let (mut expansions, mut macros) = (Self::default(), Macros::default());
        let (mut open, mut end) = (None::<Output>, 0);
        for whole in text.split_inclusive('\n') {
            let (offset, code) = (end, whole.trim_end());
            end += whole.len();
            if code.is_empty() || code.starts_with("# ") {
                continue;
            }
            let line = map.line(offset);
            let group = authors.group(&line.file, line.number);
            let has_ended =
                |open: &mut Output| !group.is_some_and(|it| std::ptr::eq(it, open.group));
            if let Some(output) = open.take_if(|open| code.starts_with('#') || has_ended(open)) {
                expansions.add(&output, &macros);
            }
            let author = authors.of(&line.file);
            if let Some(definition) = code.strip_prefix("#define ") {
                macros.0.extend([Macro::parse(definition, author)]);
            } else if let Some(name) = code.strip_prefix("#undef ") {
                macros.0.remove(name);
            } else if let Some(directive) = code.strip_prefix('#') {
                if let ["pragma", "weak" | "redefine_extname", name, symbol] =
                    Vec::from_iter(words(directive))[..]
                {
                    expansions.renamed.push((name, symbol));
                }
            } else if let Some(group) = group {
                let (file, lines) = (line.file, Vec::new());
                let output = open.get_or_insert(Output { group, file, lines });
                output.lines.push((line.number, offset, code));
            } else if author == Author::Unknown {
                expansions.unknown.get_or_insert(line);
            }
        }
        open.iter().for_each(|it| expansions.add(it, &macros));
        expansions
    }

    fn add(&mut self, output: &Output<'t>, macros: &Macros<'t>) {
        let (Some(first), Some(last)) = (output.lines.first(), output.lines.last()) else {
            return;
        };
        let printed = Words::from_iter(output.lines.iter().flat_map(|line| words(line.2)));
        let group = output.group;
        let mut sources = Vec::from_iter(group.words.iter().map(|(word, line)| (&**word, *line)));
        let mut closure = macros.closure(sources.iter().map(|it| it.0));
        if closure.pastes {
            let pasted = macros.pasted_from(&closure.written);
            sources.extend(pasted.into_iter().map(|name| (name, group.first_line)));
            closure = macros.closure(sources.iter().map(|it| it.0));
        }
        sources.retain(|(word, _)| macros.0.contains_key(word));
        for (word, number) in sources {
            for name in macros.closure([word]).written {
                let Some(definition) = macros.0.get(name).filter(|it| it.is_foreign()) else {
                    continue;
                };
                if !macros.has_left_a_trace(name, &printed) {
                    continue;
                }
                let is_library_function = definition.author == Author::System
                    && definition.takes_arguments
                    && name.starts_with(|it: char| it.is_ascii_lowercase())
                    && !name.starts_with("va_")
                    && name != "offsetof";
                // The `sqrt` of <tgmath.h> pastes `sqrtf`, `csqrtl` and so on together.
                if is_library_function && macros.closure([name]).pastes {
                    let variants = printed.iter().filter(|it| it.contains(name));
                    closure.foreign.extend(variants);
                }
                let at = output.lines.iter().find(|line| line.0 >= number);
                let (_, start, code) = at.unwrap_or(last);
                let file = output.file.clone();
                self.invocations.push(Invocation {
                    name,
                    is_library_function,
                    line: Line { file, number },
                    offset: start + code.len() - 1,
                });
            }
        }
        let supplied = &closure.foreign - &closure.written;
        self.supplied
            .push((first.1..last.1 + last.2.len(), supplied));
    }

    pub fn has_students_code(&self) -> bool {
        !self.supplied.is_empty()
    }

    /// Whether the word at this offset may come only from a macro of the system or the teacher.
    pub fn is_supplied(&self, word: &str, offset: usize) -> bool {
        let at = self.supplied.partition_point(|it| it.0.end <= offset);
        let group = self.supplied.get(at);
        group.is_some_and(|(range, words)| range.contains(&offset) && words.contains(word))
    }
}
