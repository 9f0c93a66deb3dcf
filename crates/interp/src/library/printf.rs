//! `printf` and its family.

use std::rc::Rc;

use proofmark_ir::format::{self, Print, Spec, Style};
use proofmark_ir::{Argument, Scalar};

use super::Variadic;
use crate::value::Address;
use crate::{Machine, Step, Storage};

impl Machine<'_> {
    fn pieces(&mut self, format: u64, rest: &Variadic) -> Step<Rc<[Print]>> {
        if let Some(known) = self.formats.get(&format) {
            return Ok(known.clone());
        }
        let pieces: Rc<[_]> = format::printing(&self.string(format, rest.at)?)
            .map_err(|error| self.bad_format(error, rest))?
            .into();
        let object = &self.objects[Address::of(format).object];
        if object.read_only && object.storage == Storage::Static {
            self.formats.insert(format, pieces.clone());
        }
        Ok(pieces)
    }

    /// Appends to `text`.
    pub(super) fn format(
        &mut self,
        format: u64,
        mut rest: Variadic,
        text: &mut Vec<u8>,
    ) -> Step<()> {
        let is_int =
            |argument: &Argument| matches!(argument.ty, Scalar::Int(int) if int.size() == 4);
        for piece in &*self.pieces(format, &rest)? {
            let start = text.len();
            match *piece {
                Print::Text(ref bytes) => text.extend_from_slice(bytes),
                Print::Convert {
                    mut spec,
                    width,
                    precision,
                } => {
                    if width {
                        spec.set_width(self.argument(&mut rest, "int", is_int)? as i32);
                    }
                    if precision {
                        spec.set_precision(self.argument(&mut rest, "int", is_int)? as i32);
                    }
                    self.convert(spec, &mut rest, text)?;
                }
            }
            self.spend(6 + (text.len() - start) as u64 / 4)?;
        }
        Ok(())
    }

    fn convert(&mut self, spec: Spec, rest: &mut Variadic, text: &mut Vec<u8>) -> Step<()> {
        let at = rest.at;
        if !spec.is_within_limit() {
            return Err(self.unsupported("a very wide field of printf", at));
        }
        let mut next =
            |wanted| self.whole_argument(rest, wanted, |argument| spec.accepts(argument));
        match spec.style {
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
                spec.floating(letter, f64::from_bits(next("double")?.bits), text)
            }
            Style::Extended(letter) => {
                let number = next("long double")?.extended();
                if number.is_nan() {
                    // It depends on the order in which gcc gives operands to the processor.
                    self.doubt("the sign of a long double that is not a number", at);
                }
                self.spend(40 + u64::from(number.exponent().unsigned_abs()) / 4)?;
                spec.extended(letter, number, text)
            }
            Style::Character => spec.text(&[next("a character")?.bits as u8], text),
            Style::String => {
                let address = next("a string")?.bits;
                let most = spec.precision.map_or(u64::MAX, |most| most as u64);
                spec.text(&self.bounded_string(address, most, at)?, text)
            }
        }
        Ok(())
    }

    /// `snprintf`, which is `sprintf` when there is no limit on `room`.
    pub(super) fn print_into(
        &mut self,
        buffer: u64,
        room: u64,
        format: u64,
        rest: Variadic,
    ) -> Step<u64> {
        let at = rest.at;
        let object = |bits| Address::of(bits).object;
        if rest
            .values
            .iter()
            .zip(rest.declared)
            .any(|(value, declared)| {
                declared.ty == Scalar::Pointer && object(value.bits) == object(buffer)
            })
        {
            self.doubt("a string that sprintf may both read and write", at);
        }
        let mut text = Vec::new();
        self.format(format, rest, &mut text)?;
        let length = text.len() as u64;
        if let Some(most) = room.checked_sub(1) {
            text.truncate(most.min(length) as usize);
            self.write_string(buffer, text, at)?;
        }
        Ok(length)
    }
}
