//! The grammar of a program's whole input: its command line, its files and its standard input.

use std::collections::BTreeMap;

use proofmark_model::{FileContents, Files, Grammars, Input, InputSource};

use crate::joined::Joined;
use crate::syntax::{Command, CommandKind, Expr};
use crate::work::Work;
use crate::{
    Grammar, Largest, Mismatch, SyntaxError, Values, enumerate, parser, sample, shrink, validate,
};

/// The grammars of an assignment, which are read one after the other and share their variables.
#[derive(Clone, Debug)]
pub struct InputGrammar {
    pub(crate) grammar: Grammar,
    large_files: Files,
}

/// A mistake in the text of one part's grammar.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{error}", part.grammar_path())]
pub struct GrammarError {
    pub part: InputSource,
    pub error: SyntaxError,
}

/// Why an input is not admitted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NotAdmitted {
    /// It is the call of a function.
    Call,
    /// It has a part that no grammar describes.
    Undescribed(InputSource),
    /// It lacks the file with this path.
    Missing(String),
    /// An argument holds a newline, which `args.ctd` cannot describe.
    NewlineInArgument,
    Mismatch(InputSource, Mismatch),
}

impl InputGrammar {
    pub fn parse(grammars: &Grammars) -> Result<Self, GrammarError> {
        let mut parts = BTreeMap::from([(InputSource::Stdin, Vec::new())]);
        for (path, bytes) in &grammars.fixed_files {
            let kind = CommandKind::String(Expr::String(bytes.clone()));
            let command = Command {
                part: 0,
                line: 1,
                column: 1,
                kind,
            };
            parts.insert(InputSource::File(path.clone()), vec![command]);
        }
        for (part, text) in &grammars.texts {
            let located = |error| GrammarError {
                part: part.clone(),
                error,
            };
            parts.insert(part.clone(), parser::parse(text).map_err(located)?);
        }
        Ok(Self {
            grammar: Grammar::of_parts(parts)?,
            large_files: grammars.large_files.clone(),
        })
    }

    /// The parts, in the order in which they are read. Each must end where its commands do. Standard input is always
    /// the last, and has no commands if it is empty. A file that is always the same has one `STRING`.
    pub fn parts(&self) -> impl ExactSizeIterator<Item = (&InputSource, &[Command])> {
        self.grammar.parts()
    }

    pub fn describes_arguments(&self) -> bool {
        self.grammar.sources[0] == InputSource::Arguments
    }

    /// Whether it starts with an integer, and has no other number.
    pub fn is_one_integer(&self) -> bool {
        let is_number =
            |it: &&Command| matches!(it.kind, CommandKind::Int { .. } | CommandKind::Float { .. });
        (self.grammar.commands.first()).is_some_and(|it| matches!(it.kind, CommandKind::Int { .. }))
            && self
                .grammar
                .all_commands()
                .into_iter()
                .filter(is_number)
                .count()
                == 1
    }

    /// The paths of the files among its [`parts`](Self::parts).
    pub fn file_paths(&self) -> impl Iterator<Item = &String> {
        self.grammar
            .sources
            .iter()
            .filter_map(|source| match source {
                InputSource::File(path) => Some(path),
                _ => None,
            })
    }

    pub fn large_files(&self) -> &Files {
        &self.large_files
    }

    /// Whether its inputs have files that are not among its [`parts`](Self::parts).
    pub fn has_large_files(&self) -> bool {
        !self.large_files.is_empty()
    }

    /// The grammar of its [`parts`](Self::parts) alone.
    pub fn without_large_files(&self) -> Self {
        Self {
            grammar: self.grammar.clone(),
            large_files: Files::new(),
        }
    }

    pub fn validate(&self, input: &Input) -> Result<(), NotAdmitted> {
        let joined = self.join(input)?;
        validate::validate(
            &self.grammar,
            &joined,
            None,
            &mut Work::for_input(joined.len()),
        )
        .map_err(|mismatch| {
            NotAdmitted::Mismatch(self.grammar.sources[mismatch.part].clone(), mismatch)
        })
    }

    /// See [`Grammar::samples`].
    pub fn samples(&self, seed: u64, count: usize) -> Vec<Input> {
        self.samples_near(seed, count, &[])
    }

    /// See [`Grammar::samples_near`].
    pub fn samples_near(&self, seed: u64, count: usize, hints: &[i64]) -> Vec<Input> {
        let samples = sample::samples(&self.grammar, seed, count, hints);
        samples.into_iter().map(|it| self.split(&it)).collect()
    }

    /// See [`Grammar::enumerate`].
    pub fn enumerate(&self, limit: usize) -> Option<Vec<Input>> {
        let all = enumerate::enumerate(&self.grammar, limit)?;
        Some(all.into_iter().map(|it| self.split(&it)).collect())
    }

    /// See [`Grammar::shrink`].
    pub fn shrink(
        &self,
        input: &Input,
        tries: usize,
        still_fails: &mut dyn FnMut(&Input) -> bool,
    ) -> Input {
        let Ok(joined) = self.join(input) else {
            return input.clone();
        };
        let mut still_fails = |smaller: &Joined| still_fails(&self.split(smaller));
        self.split(&shrink::shrink(
            &self.grammar,
            joined,
            tries,
            &mut still_fails,
        ))
    }

    /// Tries to write a large input. `size` chooses each count and length, and is given the grammar's maximum for it,
    /// if there is one.
    pub fn largest(
        &self,
        values: Values,
        seed: u64,
        size: &dyn Fn(Option<usize>) -> usize,
    ) -> Largest {
        sample::largest(self, values, seed, size)
    }

    /// The input that has these texts as its [`parts`](Self::parts). It need not be valid.
    pub fn input_of(&self, texts: &[Vec<u8>]) -> Input {
        self.split(&Joined::of(texts.iter().map(Vec::as_slice)))
    }

    pub(crate) fn join(&self, input: &Input) -> Result<Joined, NotAdmitted> {
        let Input::Program {
            stdin,
            argv,
            files,
            large_files,
        } = input
        else {
            return Err(NotAdmitted::Call);
        };
        if !argv.is_empty() && !self.describes_arguments() {
            return Err(NotAdmitted::Undescribed(InputSource::Arguments));
        }
        if argv.iter().any(|word| word.contains('\n')) {
            return Err(NotAdmitted::NewlineInArgument);
        }
        let held = files.keys().map(|path| InputSource::File(path.clone()));
        let mut unknown = held.filter(|file| !self.grammar.sources.contains(file));
        let mut other = large_files
            .iter()
            .filter(|&(path, digest)| self.large_files.get(path) != Some(digest));
        if let Some(file) = unknown
            .next()
            .or_else(|| Some(InputSource::File(other.next()?.0.clone())))
        {
            return Err(NotAdmitted::Undescribed(file));
        }
        let missing = |path: &String| NotAdmitted::Missing(path.clone());
        if let Some(path) = self
            .large_files
            .keys()
            .find(|path| !large_files.contains_key(*path))
        {
            return Err(missing(path));
        }
        let arguments = arguments_text(argv);
        let parts = self.grammar.sources.iter().map(|source| match source {
            InputSource::Arguments => Ok(&arguments[..]),
            InputSource::File(path) => files
                .get(path)
                .map(Vec::as_slice)
                .ok_or_else(|| missing(path)),
            InputSource::Stdin => Ok(&stdin[..]),
        });
        Ok(Joined::of(parts.collect::<Result<Vec<_>, _>>()?))
    }

    /// `joined` must be valid, or come from [`Self::join`].
    pub(crate) fn split(&self, joined: &Joined) -> Input {
        let (mut stdin, mut argv, mut files) = (Vec::new(), Vec::new(), FileContents::new());
        for (number, source) in self.grammar.sources.iter().enumerate() {
            let bytes = joined.part(number);
            match source {
                InputSource::Arguments => {
                    let text = String::from_utf8_lossy(bytes);
                    argv.extend(text.split_terminator('\n').map(String::from));
                }
                InputSource::File(path) => _ = files.insert(path.clone(), bytes.into()),
                InputSource::Stdin => stdin = bytes.into(),
            }
        }
        let large_files = self.large_files.clone();
        Input::Program {
            stdin,
            argv,
            files,
            large_files,
        }
    }
}

/// A command line as `args.ctd` reads it.
pub fn arguments_text(argv: &[String]) -> Vec<u8> {
    argv.iter()
        .flat_map(|word| word.bytes().chain([b'\n']))
        .collect()
}

/// Quotes bytes as a string literal of the grammar.
pub fn string_literal(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        b'\n' | b'\t' | b'\r' | b'"' | b'\\' => byte.escape_ascii().to_string(),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
