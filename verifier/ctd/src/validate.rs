//! A tape that reads an input, and can record the spans of its values and loops.

use std::ops::Range;

use proofmark_model::InputSource;

use crate::Grammar;
use crate::error::{Mismatch, Stop, fault, quoted, reject};
use crate::joined::Joined;
use crate::machine::{Event, Site, Tape, run};
use crate::numeral::{FloatFormat, found, read_integer};
use crate::pattern::Pattern;
use crate::store::Lookahead;
use crate::syntax::{BigInt, BigRational, Command, Rounds};
use crate::work::Work;

/// The size limit of a command line, which is well below Linux's.
pub const MAX_ARGUMENT_BYTES: usize = 64 << 10;

/// The span that one `INT`, `FLOAT` or `REGEX` read.
#[derive(Clone)]
pub(crate) struct Field<'a> {
    pub command: &'a Command,
    pub span: Range<usize>,
}

/// One execution of a loop, with the span of each iteration, excluding the separator.
pub(crate) struct Sequence<'a> {
    pub rounds: &'a Rounds,
    pub items: Vec<Range<usize>>,
}

#[derive(Default)]
pub(crate) struct Layout<'a> {
    pub fields: Vec<Field<'a>>,
    pub sequences: Vec<Sequence<'a>>,
    /// The unfinished sequences, innermost last, each with the offset at which its current
    /// iteration began.
    open: Vec<(usize, usize)>,
}

struct Reader<'i, 'l, 'g> {
    input: &'i Joined,
    sources: &'g [InputSource],
    part: usize,
    at: usize,
    layout: Option<&'l mut Layout<'g>>,
}

pub(crate) fn validate<'g>(
    grammar: &'g Grammar,
    input: &Joined,
    layout: Option<&mut Layout<'g>>,
    work: &mut Work,
) -> Result<(), Mismatch> {
    let mut reader = Reader {
        input,
        sources: &grammar.sources,
        part: 0,
        at: 0,
        layout,
    };
    run(grammar, &mut reader, work).map_err(|(grammar_line, stop)| {
        let before = &input[input.span(reader.part).start..reader.at];
        Mismatch {
            kind: stop.kind,
            part: reader.part,
            offset: reader.at,
            line: 1 + before.iter().filter(|&&byte| byte == b'\n').count(),
            column: 1 + before
                .iter()
                .rev()
                .take_while(|&&byte| byte != b'\n')
                .count(),
            grammar_line,
            message: stop.message,
        }
    })
}

/// Checks that a program can be given this text as its arguments. Those that exist but that no input can hold are a
/// fault, so that a list of all inputs never leaves them out.
pub(crate) fn command_line(text: &[u8]) -> Result<(), Stop> {
    if text.last().is_some_and(|&last| last != b'\n') {
        reject("each argument must end with NEWLINE, the last one too")
    } else if text.contains(&0) {
        reject("an argument cannot hold a zero byte")
    } else if text.len() > MAX_ARGUMENT_BYTES {
        fault(format!(
            "the arguments are longer than {} KiB",
            MAX_ARGUMENT_BYTES >> 10
        ))
    } else if str::from_utf8(text).is_err() {
        fault("an argument is not UTF-8")
    } else {
        Ok(())
    }
}

impl<'i, 'g> Reader<'i, '_, 'g> {
    fn rest(&self) -> &'i [u8] {
        &self.input.bytes[self.at..self.input.span(self.part).end]
    }

    fn field<T>(&mut self, command: &'g Command, (value, length): (T, usize)) -> T {
        if let Some(layout) = &mut self.layout {
            layout.fields.push(Field {
                command,
                span: self.at..self.at + length,
            });
        }
        self.at += length;
        value
    }
}

impl Lookahead for Reader<'_, '_, '_> {
    fn at_end(&mut self) -> Result<bool, Stop> {
        Ok(self.rest().is_empty())
    }

    fn next_is_in(&mut self, bytes: &[u8]) -> Result<bool, Stop> {
        Ok(self.rest().first().is_some_and(|next| bytes.contains(next)))
    }
}

impl<'g> Tape<'g> for Reader<'_, '_, 'g> {
    fn literal(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        if !self.rest().starts_with(bytes) {
            let wanted = if matches!(bytes, b" " | b"\n") {
                found(bytes)
            } else {
                quoted(bytes)
            };
            return reject(format!("expected {wanted}, found {}", found(self.rest())));
        }
        self.at += bytes.len();
        Ok(())
    }

    fn end(&mut self) -> Result<(), Stop> {
        match self.rest() {
            [] if self.sources[self.part] == InputSource::Arguments => {
                command_line(self.input.part(self.part))
            }
            [] => Ok(()),
            rest => reject(format!(
                "expected the end of the input, found {}",
                found(rest)
            )),
        }
    }

    fn start_part(&mut self) {
        self.part += 1;
        self.at = self.input.span(self.part).start;
    }

    fn integer(&mut self, site: Site<'_, 'g>, min: &BigInt, max: &BigInt) -> Result<BigInt, Stop> {
        Ok(self.field(site.command, read_integer(self.rest(), min, max)?))
    }

    fn float(&mut self, site: Site<'_, 'g>, format: &FloatFormat) -> Result<BigRational, Stop> {
        Ok(self.field(site.command, format.read(self.rest())?))
    }

    fn text(&mut self, site: Site<'_, 'g>, pattern: &Pattern) -> Result<Vec<u8>, Stop> {
        match pattern.find(self.rest(), &mut site.store.work)? {
            Some(length) => Ok(self.field(site.command, (self.rest()[..length].to_vec(), length))),
            None => reject(format!(
                "expected a match of {}, found {}",
                quoted(&pattern.source),
                found(self.rest())
            )),
        }
    }

    fn note(&mut self, event: Event<'g>) {
        let Some(Layout {
            sequences, open, ..
        }) = &mut self.layout
        else {
            return;
        };
        match (event, open.last_mut()) {
            (Event::Enter(rounds, _), _) => {
                open.push((sequences.len(), self.at));
                sequences.push(Sequence {
                    rounds,
                    items: Vec::new(),
                });
            }
            (Event::RoundStart, Some((_, start))) => *start = self.at,
            (Event::RoundEnd, Some((sequence, start))) => {
                sequences[*sequence].items.push(*start..self.at)
            }
            _ => drop(open.pop()),
        }
    }
}
