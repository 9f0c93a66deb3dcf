//! Models of `printf` and the other output functions.

use proofmark_ir::format::{self, Print, Spec, Style};
use proofmark_ir::{At, FaultKind, Int, Scalar, Stream};
use proofmark_smt::{Term, float_of_key};

use super::Variadic;
use crate::output::Output;
use crate::{Activity, Path, Step, Thread, Value, integer};

/// The greatest symbolic `*` width or precision. Each value up to it is a separate path.
const MAX_WIDTH: i128 = 200;

impl Thread<'_> {
    /// Runs `print`, and drops what it prints if that goes to standard error.
    fn on_stream(
        &mut self,
        path: &mut Path,
        stream: Value,
        at: At,
        print: impl FnOnce(&mut Self, &mut Path) -> Step<()>,
    ) -> Step<Value> {
        match stream {
            Value::Stream(Stream::Output) => print(self, path)?,
            Value::Stream(Stream::Error) => {
                let kept = std::mem::replace(&mut self.output, Output::exact());
                self.without_pausing(|this| print(this, path))?;
                self.output = kept;
            }
            _ => return self.unsupported(path, "this use of a stream", at),
        }
        Ok(Value::Unset)
    }

    pub(super) fn put_character(
        &mut self,
        path: &mut Path,
        stream: Value,
        character: Term,
        at: At,
    ) -> Step<Term> {
        let byte = integer::wrap(path, character, Int::U8)?;
        self.on_stream(path, stream, at, |this, path| this.output.byte(path, byte))
            .map(|_| byte)
    }

    pub(super) fn put_string(
        &mut self,
        path: &mut Path,
        stream: Value,
        text: Value,
        end: &[u8],
        at: At,
    ) -> Step<Value> {
        self.on_stream(path, stream, at, |this, path| {
            this.print_string(path, text, 0, at)?;
            this.output
                .text(path, if this.progress.is_none() { end } else { b"" })
        })
    }

    /// Prints a string, resuming if the call was suspended. Each symbolic byte takes one product step.
    fn print_string(&mut self, path: &mut Path, text: Value, piece: usize, at: At) -> Step<()> {
        let resumed = self.progress.take().and_then(|progress| progress.count);
        let mut count = resumed.unwrap_or(0.into());
        loop {
            if self.is_stepping && Some(count) != resumed && !self.is_known_byte(text, count) {
                self.suspend(piece, Some(count), Activity::Printing);
                return Ok(());
            }
            let byte = self.text_byte(path, text, count, at)?;
            if path.decide(byte.equals(0))? {
                return Ok(());
            }
            self.output.byte(path, byte)?;
            count = count + 1.into();
        }
    }

    pub(super) fn print(
        &mut self,
        path: &mut Path,
        stream: Value,
        format: Value,
        mut rest: Variadic,
    ) -> Step<Value> {
        let pieces = self.format(path, format, format::printing, rest.at)?;
        // A resumed call reads its format again, so it may be suspended only if the format cannot change.
        let can_wait = self.is_constant(format);
        let done = self.progress.as_ref().map_or(0, |progress| progress.piece);
        self.on_stream(path, stream, rest.at, |this, path| {
            for (number, piece) in pieces.into_iter().enumerate() {
                match piece {
                    Print::Text(_) if number < done => continue,
                    Print::Text(text) => this.output.text(path, &text)?,
                    Print::Convert {
                        width, precision, ..
                    } if number < done => {
                        rest.skip(1 + usize::from(width) + usize::from(precision));
                        continue;
                    }
                    Print::Convert {
                        mut spec,
                        width,
                        precision,
                    } => {
                        if width {
                            spec.set_width(this.star(path, &mut rest)?);
                        }
                        if precision {
                            spec.set_precision(this.star(path, &mut rest)?);
                        }
                        this.support(
                            path,
                            spec.is_within_limit().into(),
                            "a very wide field of printf",
                            rest.at,
                        )?;
                        let value = match spec.reads_32_bits() {
                            Some(int) => this.int_argument(path, &mut rest, int)?,
                            None => this.argument(path, &mut rest, |it| spec.accepts(it))?,
                        };
                        let is_plain =
                            !width && !precision && spec.width == 0 && spec.precision.is_none();
                        if spec.style == Style::String && is_plain && can_wait {
                            this.print_string(path, value, number, rest.at)?;
                        } else {
                            this.convert(path, spec, value, rest.at)?;
                        }
                    }
                }
                if this.progress.is_some() {
                    break;
                }
            }
            Ok(())
        })
    }

    /// `snprintf`, which is `sprintf` when there is no limit on `room`.
    pub(super) fn print_into(
        &mut self,
        path: &mut Path,
        buffer: Value,
        room: Option<Term>,
        format: Value,
        rest: Variadic,
    ) -> Step<Term> {
        let at = rest.at;
        let kept = std::mem::replace(&mut self.output, Output::exact());
        self.without_pausing(|this| this.print(path, Value::Stream(Stream::Output), format, rest))?;
        let Some(bytes) = std::mem::replace(&mut self.output, kept).into_bytes(path)? else {
            return self.unsupported(path, "this conversion of sprintf", at);
        };
        let length = bytes.len();
        if let Some(most) = room
            .map_or(Ok(usize::MAX), |room| self.small(path, room, at))?
            .checked_sub(1)
        {
            self.set_bytes(
                path,
                buffer,
                bytes.into_iter().take(most).chain([0.into()]),
                at,
            )?;
        }
        Ok((length as i128).into())
    }

    /// Takes an argument that is read as the 32-bit type `int`. A 64-bit integer will do where its value fits.
    fn int_argument(&self, path: &mut Path, rest: &mut Variadic, int: Int) -> Step<Value> {
        let is_wide = rest.declared.first().is_some_and(format::is_64_bit_integer);
        let value = self.argument(path, rest, |argument| matches!(argument.ty, Scalar::Int(_)))?;
        if !is_wide {
            return Ok(value);
        }
        let number = self.as_number(path, value, rest.at)?;
        let (number, kind) = (
            integer::wrap(path, number, Int::I64)?,
            FaultKind::FormatMismatch,
        );
        self.demand(path, number.within(int.range()), kind, rest.at)?;
        self.tolerate(path, false.into(), kind, rest.at)?;
        Ok(Value::Number(number))
    }

    fn star(&self, path: &mut Path, rest: &mut Variadic) -> Step<i32> {
        let value = self.int_argument(path, rest, Int::I32)?;
        let number = self.as_number(path, value, rest.at)?;
        match path.enumerate(number, 0..=MAX_WIDTH)? {
            Some(constant) => Ok(constant as i32),
            None => self.unsupported(
                path,
                "a large or negative width that depends on the input",
                rest.at,
            ),
        }
    }

    fn convert(&mut self, path: &mut Path, mut spec: Spec, value: Value, at: At) -> Step<()> {
        let mut text = Vec::new();
        let bytes = match (spec.style, value) {
            (Style::Integer(int, letter), Value::Number(number)) => {
                let number = integer::wrap(path, number, int)?;
                if let Some(constant) = number.constant() {
                    spec.integer(int, letter, constant as u64, &mut text);
                    return self.output.text(path, &text);
                }
                // The text depends on the value alone, so conversions that differ only in type are normalized to one.
                spec.sign = spec.sign.filter(|_| letter == b'd');
                spec.style = Style::Integer(Int::I64, if letter == b'u' { b'd' } else { letter });
                return self.output.number(path, spec, number);
            }
            (Style::Floating(letter), Value::Number(key)) => {
                spec.precision = spec
                    .precision
                    .or(Some(6).filter(|_| !letter.eq_ignore_ascii_case(&b'a')));
                return match key.constant() {
                    Some(key) => {
                        spec.floating(letter, float_of_key(key), &mut text);
                        self.output.text(path, &text)
                    }
                    None => self.output.number(path, spec, key),
                };
            }
            (Style::Character, Value::Number(character)) => {
                vec![integer::wrap(path, character, Int::U8)?]
            }
            (Style::String, _) => {
                if spec.precision == Some(0) {
                    self.expect_object(path, value, at)?;
                }
                let most = spec.precision.map(|most| (most as i128).into());
                self.bytes_until(path, value, most, |_| false.into(), at)?
            }
            _ => return self.unsupported(path, "this conversion of printf", at),
        };
        let padding = vec![b' '; spec.width.saturating_sub(bytes.len())];
        self.output
            .text(path, if spec.left { b"" } else { &padding })?;
        bytes
            .into_iter()
            .try_for_each(|byte| self.output.byte(path, byte))?;
        self.output
            .text(path, if spec.left { &padding } else { b"" })
    }
}
