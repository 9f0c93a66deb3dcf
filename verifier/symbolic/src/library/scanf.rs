//! The conversions of `scanf`, from standard input or from a string.

use proofmark_ir::format::{self, Field, Scan};
use proofmark_ir::{At, Float, Int};
use proofmark_smt::{Formula, Term};

use super::Variadic;
use crate::input::{Next, Reader};
use crate::{Activity, InputAutomaton, Path, Step, Thread, Value, float, integer};

fn is_space(byte: Term) -> Formula {
    byte.equals(32) | byte.within((9, 13))
}

fn is(byte: Term, wanted: u8) -> Formula {
    byte.equals(i128::from(wanted))
}

fn is_member(byte: Term, members: &[bool; 256]) -> Formula {
    let mut start = 0;
    Formula::any(members.chunk_by(bool::eq).map(|run| {
        start += run.len() as i128;
        byte.within((start - run.len() as i128, start - 1)) & run[0].into()
    }))
}

/// What a conversion read.
enum Item {
    Number(Term),
    Bytes(Vec<Term>),
}

/// A conversion `%s` or `%[`.
struct Word<'a> {
    piece: usize,
    field: Field,
    width: Option<usize>,
    /// The remaining arguments, of which the first receives the word. `None` if the word is not assigned.
    target: Option<Variadic<'a>>,
}

impl<'c> Thread<'c> {
    pub(super) fn automaton(&self, path: &mut Path, at: At) -> Step<&'c InputAutomaton> {
        self.context.automaton.map_or_else(
            || self.unsupported(path, "input that is read by the function under test", at),
            Ok,
        )
    }

    pub(super) fn take_if(
        &mut self,
        path: &mut Path,
        automaton: &InputAutomaton,
        wanted: impl Fn(Term) -> Formula,
    ) -> Step<Option<Term>> {
        path.spend(2)?;
        match self.reader.peek_byte(automaton, path)? {
            Some(byte) if path.decide(wanted(byte))? => {
                self.reader.take(automaton, path);
                Ok(Some(byte))
            }
            _ => Ok(None),
        }
    }

    fn take_while(
        &mut self,
        path: &mut Path,
        automaton: &InputAutomaton,
        room: usize,
        wanted: impl Fn(Term) -> Formula,
    ) -> Step<Vec<Term>> {
        let mut bytes = Vec::new();
        while bytes.len() < room
            && let Some(byte) = self.take_if(path, automaton, &wanted)?
        {
            bytes.push(byte);
        }
        Ok(bytes)
    }

    /// Suspends a call that has read `count` bytes, if the run advances in steps and the next byte is symbolic. Returns
    /// whether it did.
    pub(super) fn waits(
        &mut self,
        path: &mut Path,
        automaton: &InputAutomaton,
        piece: usize,
        count: Option<Term>,
    ) -> Step<bool> {
        let waits = self.is_stepping && self.reader.is_at_open_byte(automaton, path)?;
        if waits {
            self.suspend(piece, count, Activity::Reading);
        }
        Ok(waits)
    }

    /// Runs `read` with these bytes in the place of standard input.
    pub(super) fn reading<T>(
        &mut self,
        path: &mut Path,
        bytes: Vec<Term>,
        read: impl FnOnce(&mut Self, &mut Path, &InputAutomaton) -> Step<T>,
    ) -> Step<T> {
        let mut reader = Reader::new(None);
        reader.pending = bytes.into();
        let input = std::mem::replace(&mut self.reader, reader);
        let result = self.without_pausing(|this| read(this, path, &InputAutomaton::empty()));
        self.reader = input;
        result
    }

    pub(super) fn scan_input(
        &mut self,
        path: &mut Path,
        format: Value,
        rest: Variadic,
    ) -> Step<Term> {
        let automaton = self.automaton(path, rest.call.at)?;
        if self.is_constant(format) {
            self.scan(path, automaton, format, rest)
        } else {
            // A resumed call would read its format again, and this one might have changed by then.
            self.without_pausing(|this| this.scan(path, automaton, format, rest))
        }
    }

    pub(super) fn scan(
        &mut self,
        path: &mut Path,
        automaton: &InputAutomaton,
        format: Value,
        mut rest: Variadic,
    ) -> Step<Term> {
        let (at, mut assigned) = (rest.call.at, 0);
        let resumed = self
            .progress
            .take()
            .map(|progress| (progress.piece, progress.count));
        for (number, piece) in self
            .format(path, format, format::scanning, &rest)?
            .into_iter()
            .enumerate()
        {
            let count = resumed
                .filter(|&(piece, _)| piece == number)
                .and_then(|(_, count)| count);
            if resumed.is_some_and(|(piece, _)| number < piece) {
                if let Scan::Convert { assigns: true, .. } = piece {
                    rest.skip(1);
                    assigned += 1;
                }
                continue;
            }
            let skips = count.is_none()
                && !matches!(
                    piece,
                    Scan::Literal(_)
                        | Scan::Convert {
                            field: Field::Characters | Field::Set(_) | Field::Count(_),
                            ..
                        }
                );
            while skips
                && matches!(self.reader.peek(automaton, path)?, Next::Byte(_))
                && let Some(blank) = self.take_if(path, automaton, is_space)?
            {
                if blank.constant().is_none() && self.waits(path, automaton, number, None)? {
                    return Ok(0.into());
                }
            }
            match piece {
                Scan::Space => {}
                Scan::Convert {
                    field: Field::Count(_),
                    ..
                } => return self.unsupported(path, "`%n`", at),
                _ if count.is_none() && matches!(self.reader.peek(automaton, path)?, Next::End) => {
                    return Ok(if assigned == 0 { -1 } else { assigned }.into());
                }
                Scan::Literal(wanted)
                    if self
                        .take_if(path, automaton, |byte| is(byte, wanted))?
                        .is_some() => {}
                Scan::Literal(_) => break,
                Scan::Convert {
                    field: field @ (Field::Word | Field::Set(_)),
                    width,
                    assigns,
                } => {
                    let word = Word {
                        piece: number,
                        field,
                        width,
                        target: assigns.then_some(rest),
                    };
                    if !self.word(path, automaton, &word, count)? {
                        break;
                    }
                    rest.skip(assigns.into());
                    assigned += i128::from(assigns);
                }
                Scan::Convert {
                    field,
                    width,
                    assigns,
                } => {
                    let Some(item) = self.field(path, automaton, &field, width, at)? else {
                        break;
                    };
                    // glibc looks at the byte after a number, which may set the end-of-file flag.
                    if matches!(item, Item::Number(_)) && self.context.program_info.asks_for_end {
                        self.reader.peek(automaton, path)?;
                    }
                    if assigns {
                        let target =
                            self.argument(path, &mut rest, |argument| field.accepts(argument))?;
                        match item {
                            Item::Number(number) => {
                                self.store(path, target, field.scalar(), Value::Number(number), at)?
                            }
                            Item::Bytes(bytes) => self.set_bytes(path, target, bytes, at)?,
                        }
                        assigned += 1;
                    }
                }
            }
        }
        Ok(assigned.into())
    }

    /// Reads a word, and returns whether it is complete. It is not if no byte matches, or if the call is suspended.
    fn word(
        &mut self,
        path: &mut Path,
        automaton: &InputAutomaton,
        word: &Word,
        resumed: Option<Term>,
    ) -> Step<bool> {
        let belongs = |byte| {
            if let Field::Set(members) = &word.field {
                is_member(byte, members)
            } else {
                !is_space(byte)
            }
        };
        let put = |this: &mut Self, path: &mut Path, index, byte| {
            word.target.map_or(Ok(()), |mut rest| {
                let target =
                    this.argument(path, &mut rest, |argument| word.field.accepts(argument))?;
                this.set_byte(path, target, index, byte, rest.call.at)
            })
        };
        let mut count = resumed.unwrap_or(0.into());
        while path.decide(
            word.width
                .map_or(true.into(), |width| count.below(width as i128)),
        )? {
            if Some(count) != resumed && self.waits(path, automaton, word.piece, Some(count))? {
                return Ok(false);
            }
            let Some(byte) = self.take_if(path, automaton, belongs)? else {
                break;
            };
            put(self, path, count, byte)?;
            count = count + 1.into();
        }
        if path.decide(count.equals(0))? {
            return Ok(false);
        }
        put(self, path, count, 0.into()).map(|()| true)
    }

    fn field(
        &mut self,
        path: &mut Path,
        automaton: &InputAutomaton,
        field: &Field,
        width: Option<usize>,
        at: At,
    ) -> Step<Option<Item>> {
        let room = width.unwrap_or(usize::MAX);
        Ok(match (field, self.reader.peek(automaton, path)?) {
            // A grammar's integer has no leading zero, and takes all the digits that there are.
            (Field::Integer(int, base), Next::Integer(value))
                if width.is_none()
                    && (*base == 10 || *base == 0 && self.reader.is_delimited(automaton)) =>
            {
                self.reader.take(automaton, path);
                Some(Item::Number(self.stored(path, value, *int, at)?))
            }
            (Field::Integer(int, 10), _) => match self.decimal(path, automaton, room)? {
                Some(value) => Some(Item::Number(self.stored(path, value, *int, at)?)),
                None => None,
            },
            (Field::Floating(ty), next @ (Next::Integer(_) | Next::Float))
                if width.is_none() && self.reader.is_delimited(automaton) =>
            {
                let key = self.floating(path, automaton, next, *ty, at)?;
                self.reader.take(automaton, path);
                Some(Item::Number(key))
            }
            (Field::Extended, _) => return self.unsupported(path, "long double", at),
            (Field::Characters, _) => Some(Item::Bytes(self.take_while(
                path,
                automaton,
                width.unwrap_or(1),
                |_| true.into(),
            )?)),
            _ => return self.unsupported(path, "this conversion of scanf on this input", at),
        })
    }

    fn floating(
        &mut self,
        path: &mut Path,
        automaton: &InputAutomaton,
        next: Next,
        ty: Float,
        at: At,
    ) -> Step<Term> {
        let Next::Integer(value) = next else {
            return self.reader.float(automaton, path, ty);
        };
        self.support(
            path,
            value.within((-(1 << 90), 1 << 90)),
            "a very long number in the input",
            at,
        )?;
        float::from_integer(path, value, ty)
    }

    fn decimal(
        &mut self,
        path: &mut Path,
        automaton: &InputAutomaton,
        room: usize,
    ) -> Step<Option<Term>> {
        let sign = self.take_if(path, automaton, |byte| is(byte, b'-') | is(byte, b'+'))?;
        let digits = self.take_while(
            path,
            automaton,
            room - usize::from(sign.is_some()),
            |byte| byte.within((48, 57)),
        )?;
        let magnitude = digits
            .into_iter()
            .map(|digit| digit - 48.into())
            .reduce(|number, digit| number * 10.into() + digit);
        Ok(magnitude.map(|magnitude| {
            sign.map_or(magnitude, |sign| {
                is(sign, b'-').choose(-magnitude, magnitude)
            })
        }))
    }

    /// Converts a number that was read to `ty`. glibc reads 64 bits, and stores the low ones.
    pub(super) fn stored(&self, path: &mut Path, value: Term, ty: Int, at: At) -> Step<Term> {
        let greatest = if ty.is_signed() { Int::I64 } else { Int::U64 }.range().1;
        self.support(
            path,
            value.within((Int::I64.range().0, greatest)),
            "a number in the input that does not fit in 64 bits",
            at,
        )?;
        integer::wrap(path, value, ty)
    }
}
