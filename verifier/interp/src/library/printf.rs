//! The conversions of `printf`.

use proofmark_ir::format::{self, Print, Spec, Style};
use proofmark_ir::{Argument, FaultKind, Int, Scalar};

use super::Variadic;
use crate::print::steps_of_piece;
use crate::{Machine, Step};

impl Machine<'_> {
    /// Formats the arguments, and appends the result to `text`.
    pub(super) fn format(
        &mut self,
        format: u64,
        mut rest: Variadic,
        text: &mut Vec<u8>,
    ) -> Step<()> {
        let pieces = self.parsed(format, &rest, |it| &it.print_formats, format::printing)?;
        for piece in &*pieces {
            let start = text.len();
            match *piece {
                Print::Text(ref bytes) => text.extend_from_slice(bytes),
                Print::Convert {
                    mut spec,
                    width,
                    precision,
                } => {
                    if width {
                        spec.set_width(self.int_argument(&mut rest, Int::I32, "int")? as i32);
                    }
                    if precision {
                        spec.set_precision(self.int_argument(&mut rest, Int::I32, "int")? as i32);
                    }
                    self.convert(spec, &mut rest, text)?;
                }
            }
            self.spend(steps_of_piece(text.len() - start))?;
        }
        Ok(())
    }

    /// Takes an argument that is read as the 32-bit type `int`. A 64-bit integer is tolerated if
    /// its value fits.
    fn int_argument(&mut self, rest: &mut Variadic, int: Int, wanted: &str) -> Step<u64> {
        let given = rest.declared.first();
        let is_integer = |argument: &Argument| matches!(argument.ty, Scalar::Int(_));
        let bits = self.argument(rest, wanted, is_integer)?.bits;
        if let Some(wide) = given.filter(|given| format::is_64_bit_integer(given)) {
            let (name, ty) = (rest.function.name(), wide.ty.name());
            let description =
                || format!("gives {name} a value of type {ty} where its format asks for {wanted}");
            if !int.holds((bits as i64).into()) {
                let description = description() + ", and the value does not fit";
                return Err(self.fault(FaultKind::FormatMismatch, rest.call.at, description));
            }
            self.tolerate(FaultKind::FormatMismatch, rest.call.at, description);
        }
        Ok(bits)
    }

    fn convert(&mut self, spec: Spec, rest: &mut Variadic, text: &mut Vec<u8>) -> Step<()> {
        let at = rest.call.at;
        if !spec.is_within_limit() {
            return Err(self.unsupported("a very wide field of printf", at));
        }
        let mut next = |wanted| self.argument(rest, wanted, |argument| spec.accepts(argument));
        match spec.style {
            Style::Integer(int, letter) if let Some(read) = spec.reads_32_bits() => spec.integer(
                int,
                letter,
                self.int_argument(rest, read, read.name())?,
                text,
            ),
            Style::Integer(int, letter) => {
                spec.integer(int, letter, next(int.promoted().name())?.bits, text)
            }
            Style::Floating(letter) if self.exact.is_some() => {
                let value = next("double")?;
                self.exact_print(spec, letter, Scalar::DOUBLE, value, text)?
            }
            Style::Extended(letter) if self.exact.is_some() => {
                let value = next("long double")?;
                self.exact_print(spec, letter, Scalar::Extended, value, text)?
            }
            Style::Floating(letter) => {
                let number = f64::from_bits(next("double")?.bits);
                if number.is_nan() {
                    self.note_uncertain_value();
                }
                self.spend_nanoseconds(200)?;
                spec.floating(letter, number, text)
            }
            Style::Extended(letter) => {
                let number = next("long double")?.extended();
                if number.is_nan() {
                    // The sign of a NaN depends on the order in which gcc gives the operands to the
                    // processor.
                    self.doubt("the sign of a long double that is not a number", at);
                }
                self.spend(40 + u64::from(number.exponent().unsigned_abs()) / 4)?;
                spec.extended(letter, number, text)
            }
            Style::Character => spec.text(
                &[self.int_argument(rest, Int::I32, "a character")? as u8],
                text,
            ),
            Style::String => {
                let address = next("a string")?.bits;
                spec.text(&self.bounded_string(address, spec.precision, at)?, text)
            }
        }
        Ok(())
    }
}
