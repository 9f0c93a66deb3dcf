//! Reading standard input.

use proofmark_ir::format::{self, Field, Scan};
use proofmark_ir::{At, Float, Int, Scalar};

use super::Variadic;
use super::string::shifted;
use crate::input::{Next, Reader};
use crate::{Formula, Path, Recipe, Step, Term, Thread, Value, float, integer};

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

impl<'c> Thread<'c> {
    fn recipe(&self, path: &mut Path, at: At) -> Step<&'c Recipe> {
        self.context.recipe.map_or_else(
            || self.unsupported(path, "input that is read by the function under test", at),
            Ok,
        )
    }

    fn take_if(
        &mut self,
        path: &mut Path,
        recipe: &Recipe,
        wanted: impl Fn(Term) -> Formula,
    ) -> Step<Option<Term>> {
        path.spend(2)?;
        match self.reader.peek_byte(recipe, path)? {
            Some(byte) if path.decide(wanted(byte))? => {
                self.reader.take(recipe, path);
                Ok(Some(byte))
            }
            _ => Ok(None),
        }
    }

    fn take_while(
        &mut self,
        path: &mut Path,
        recipe: &Recipe,
        room: usize,
        wanted: impl Fn(Term) -> Formula,
    ) -> Step<Vec<Term>> {
        let mut bytes = Vec::new();
        while bytes.len() < room
            && let Some(byte) = self.take_if(path, recipe, &wanted)?
        {
            bytes.push(byte);
        }
        Ok(bytes)
    }

    pub(super) fn get_character(&mut self, path: &mut Path, at: At) -> Step<Option<Term>> {
        let recipe = self.recipe(path, at)?;
        self.take_if(path, recipe, |_| true.into())
    }

    pub(super) fn get_line(
        &mut self,
        path: &mut Path,
        buffer: Value,
        size: Term,
        at: At,
    ) -> Step<Value> {
        let Some(size @ 2..) = size.constant() else {
            return self.unsupported(path, "this size given to fgets", at);
        };
        let mut length = 0;
        while (length as i128) < size - 1
            && let Some(byte) = self.get_character(path, at)?
        {
            self.set_byte(path, buffer, length, byte, at)?;
            length += 1;
            if path.decide(is(byte, b'\n'))? {
                break;
            }
        }
        if length == 0 {
            Ok(Value::null())
        } else {
            self.set_byte(path, buffer, length, 0.into(), at)
                .map(|()| buffer)
        }
    }

    /// `gets`.
    pub(super) fn get_whole_line(&mut self, path: &mut Path, buffer: Value, at: At) -> Step<Value> {
        let recipe = self.recipe(path, at)?;
        let line = self.take_while(path, recipe, usize::MAX, |byte| !is(byte, b'\n'))?;
        if self.get_character(path, at)?.is_none() && line.is_empty() {
            return Ok(Value::null());
        }
        self.set_bytes(path, buffer, line.into_iter().chain([0.into()]), at)
            .map(|()| buffer)
    }

    pub(super) fn unget(&mut self, path: &mut Path, character: Term) -> Step<Term> {
        if path.decide(character.equals(-1))? {
            return Ok(character);
        }
        let byte = integer::wrap(path, character, Int::U8)?;
        self.reader.pending.push_front(byte);
        Ok(byte)
    }

    /// Runs `read` with a string in the place of standard input.
    pub(super) fn reading<T>(
        &mut self,
        path: &mut Path,
        text: Value,
        at: At,
        read: impl FnOnce(&mut Self, &mut Path, &Recipe) -> Step<T>,
    ) -> Step<T> {
        let mut reader = Reader::new(None);
        reader.pending = self.string(path, text, at)?.into();
        let input = std::mem::replace(&mut self.reader, reader);
        let result = read(self, path, &Recipe::empty());
        self.reader = input;
        result
    }

    /// `strtol` in base 10, and the functions that are made from it.
    pub(super) fn parse_integer(
        &mut self,
        path: &mut Path,
        text: Value,
        end: Value,
        ty: Int,
        at: At,
    ) -> Step<Term> {
        let (value, used) = self.reading(path, text, at, |this, path, recipe| {
            let length = this.reader.pending.len();
            this.take_while(path, recipe, usize::MAX, is_space)?;
            Ok(this
                .decimal(path, recipe, usize::MAX)?
                .map_or((0.into(), 0), |value| {
                    (value, length - this.reader.pending.len())
                }))
        })?;
        if end != Value::null() {
            self.store(path, end, Scalar::Pointer, shifted(text, used), at)?;
        }
        self.stored(path, value, ty, at)
    }

    pub(super) fn scan_input(
        &mut self,
        path: &mut Path,
        format: Value,
        rest: Variadic,
    ) -> Step<Term> {
        let recipe = self.recipe(path, rest.at)?;
        self.scan(path, recipe, format, rest)
    }

    pub(super) fn scan(
        &mut self,
        path: &mut Path,
        recipe: &Recipe,
        format: Value,
        mut rest: Variadic,
    ) -> Step<Term> {
        let at = rest.at;
        let mut assigned = 0;
        for piece in self.format(path, format, format::scanning, at)? {
            let skips = !matches!(
                piece,
                Scan::Literal(_)
                    | Scan::Convert {
                        field: Field::Characters | Field::Set(_) | Field::Count(_),
                        ..
                    }
            );
            while skips
                && matches!(self.reader.peek(recipe, path)?, Next::Byte(_))
                && self.take_if(path, recipe, is_space)?.is_some()
            {}
            match piece {
                Scan::Space => {}
                Scan::Convert {
                    field: Field::Count(_),
                    ..
                } => return self.unsupported(path, "`%n`", at),
                _ if matches!(self.reader.peek(recipe, path)?, Next::End) => {
                    return Ok(if assigned == 0 { -1 } else { assigned }.into());
                }
                Scan::Literal(wanted)
                    if self
                        .take_if(path, recipe, |byte| is(byte, wanted))?
                        .is_some() => {}
                Scan::Literal(_) => break,
                Scan::Convert {
                    field,
                    width,
                    assigns,
                } => {
                    let Some(item) = self.field(path, recipe, &field, width, at)? else {
                        break;
                    };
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

    fn field(
        &mut self,
        path: &mut Path,
        recipe: &Recipe,
        field: &Field,
        width: Option<usize>,
        at: At,
    ) -> Step<Option<Item>> {
        let room = width.unwrap_or(usize::MAX);
        let terminated = |bytes: Vec<Term>| {
            (!bytes.is_empty()).then(|| Item::Bytes([bytes, vec![0.into()]].concat()))
        };
        Ok(match (field, self.reader.peek(recipe, path)?) {
            // A grammar's integer has no leading zero, and takes all the digits that there are.
            (Field::Integer(int, base), Next::Integer(value))
                if width.is_none()
                    && (*base == 10 || *base == 0 && self.reader.is_delimited(recipe)) =>
            {
                self.reader.take(recipe, path);
                Some(Item::Number(self.stored(path, value, *int, at)?))
            }
            (Field::Integer(int, 10), _) => match self.decimal(path, recipe, room)? {
                Some(value) => Some(Item::Number(self.stored(path, value, *int, at)?)),
                None => None,
            },
            (Field::Floating(ty), next @ (Next::Integer(_) | Next::Float))
                if width.is_none() && self.reader.is_delimited(recipe) =>
            {
                let key = self.floating(path, recipe, next, *ty, at)?;
                self.reader.take(recipe, path);
                Some(Item::Number(key))
            }
            (Field::Extended, _) => return self.unsupported(path, "long double", at),
            (Field::Characters, _) => Some(Item::Bytes(self.take_while(
                path,
                recipe,
                width.unwrap_or(1),
                |_| true.into(),
            )?)),
            (Field::Word, _) => {
                terminated(self.take_while(path, recipe, room, |byte| !is_space(byte))?)
            }
            (Field::Set(members), _) => {
                terminated(self.take_while(path, recipe, room, |byte| is_member(byte, members))?)
            }
            _ => return self.unsupported(path, "this conversion of scanf on this input", at),
        })
    }

    fn floating(
        &mut self,
        path: &mut Path,
        recipe: &Recipe,
        next: Next,
        ty: Float,
        at: At,
    ) -> Step<Term> {
        let Next::Integer(value) = next else {
            return self.reader.float(recipe, path, ty);
        };
        self.support(
            path,
            value.within((-(1 << 90), 1 << 90)),
            "a very long number in the input",
            at,
        )?;
        float::from_integer(path, value, ty)
    }

    fn decimal(&mut self, path: &mut Path, recipe: &Recipe, room: usize) -> Step<Option<Term>> {
        let sign = self.take_if(path, recipe, |byte| is(byte, b'-') | is(byte, b'+'))?;
        let digits = self.take_while(path, recipe, room - usize::from(sign.is_some()), |byte| {
            byte.within((48, 57))
        })?;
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

    /// glibc reads 64 bits, and stores the low ones.
    fn stored(&self, path: &mut Path, value: Term, ty: Int, at: At) -> Step<Term> {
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
