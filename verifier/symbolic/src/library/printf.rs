//! The conversions of `printf`.

use proofmark_ir::format::{self, Print, Spec, Style};
use proofmark_ir::{At, FaultKind, Int, Scalar};
use proofmark_smt::float_of_key;

use super::Variadic;
use super::bytes::shifted;
use crate::{Activity, Path, Step, Thread, Value, integer};

/// The greatest symbolic `*` width or precision. Each value up to it is a separate path.
const MAX_WIDTH: i128 = 200;

impl Thread<'_> {
    /// Prints a string, resuming if the call was suspended. Each symbolic byte takes one product step.
    pub(super) fn print_string(
        &mut self,
        path: &mut Path,
        text: Value,
        piece: usize,
        at: At,
    ) -> Step<()> {
        let resumed = self.progress.take().and_then(|progress| progress.count);
        let mut count = resumed.unwrap_or(0.into());
        loop {
            if let Some(length) = self.print_slice(path, shifted(text, count), None, at)? {
                count = count + length;
            }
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

    pub(super) fn print(&mut self, path: &mut Path, format: Value, mut rest: Variadic) -> Step<()> {
        let pieces = self.format(path, format, format::printing, &rest)?;
        // A resumed call reads its format again, so it may be suspended only if the format cannot change.
        let can_wait = self.is_constant(format);
        let done = self.progress.as_ref().map_or(0, |progress| progress.piece);
        for (number, piece) in pieces.into_iter().enumerate() {
            match piece {
                Print::Text(_) if number < done => continue,
                Print::Text(text) => self.output.text(path, &text)?,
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
                        spec.set_width(self.star(path, &mut rest)?);
                    }
                    if precision {
                        spec.set_precision(self.star(path, &mut rest)?);
                    }
                    self.support(
                        path,
                        spec.is_within_limit().into(),
                        "a very wide field of printf",
                        rest.call.at,
                    )?;
                    let value = match spec.reads_32_bits() {
                        Some(int) => self.int_argument(path, &mut rest, int)?,
                        None => self.argument(path, &mut rest, |it| spec.accepts(it))?,
                    };
                    let is_plain =
                        !width && !precision && spec.width == 0 && spec.precision.is_none();
                    if spec.style == Style::String && is_plain && can_wait {
                        self.print_string(path, value, number, rest.call.at)?;
                    } else {
                        self.convert(path, spec, value, &rest)?;
                    }
                }
            }
            if self.progress.is_some() {
                break;
            }
        }
        Ok(())
    }

    /// Takes an argument that is read as the 32-bit type `int`. A 64-bit integer will do where its value fits.
    fn int_argument(&self, path: &mut Path, rest: &mut Variadic, int: Int) -> Step<Value> {
        let is_wide = rest.declared.first().is_some_and(format::is_64_bit_integer);
        let value = self.argument(path, rest, |argument| matches!(argument.ty, Scalar::Int(_)))?;
        if !is_wide {
            return Ok(value);
        }
        let number = self.as_number(path, value, rest.call.at)?;
        let (number, kind) = (
            integer::wrap(path, number, Int::I64)?,
            FaultKind::FormatMismatch,
        );
        self.demand(path, number.within(int.range()), kind, rest.call.at)?;
        self.tolerate(path, false.into(), kind, rest.call.at)?;
        Ok(Value::Number(number))
    }

    fn star(&self, path: &mut Path, rest: &mut Variadic) -> Step<i32> {
        let value = self.int_argument(path, rest, Int::I32)?;
        let number = self.as_number(path, value, rest.call.at)?;
        match path.enumerate(number, 0..=MAX_WIDTH)? {
            Some(constant) => Ok(constant as i32),
            None => self.unsupported(
                path,
                "a large or negative width that depends on the input",
                rest.call.at,
            ),
        }
    }

    fn convert(
        &mut self,
        path: &mut Path,
        mut spec: Spec,
        value: Value,
        rest: &Variadic,
    ) -> Step<()> {
        let (at, mut text) = (rest.call.at, Vec::new());
        if spec.width == 0 {
            (spec.left, spec.zeros) = (false, false);
        }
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
                self.string(path, value, most, rest)?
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
