//! `printf` and its family.

use proofmark_ir::format::{self, Print, Style};
use proofmark_ir::{Argument, Scalar};

use super::Variadic;
use crate::{Machine, Step};

impl Machine<'_> {
    pub(super) fn formatted(&mut self, format: u64, mut rest: Variadic) -> Step<Vec<u8>> {
        let at = rest.at;
        let pieces = match self.formats.get(&format) {
            Some(known) => known.clone(),
            None => format::printing(&self.string(format, at)?)
                .map_err(|error| self.bad_format(error, &rest))?
                .into(),
        };
        let object = &self.objects[crate::value::Address::of(format).object];
        if object.read_only && object.storage == crate::Storage::Static {
            self.formats.entry(format).or_insert_with(|| pieces.clone());
        }
        let is_int =
            |argument: &Argument| matches!(argument.ty, Scalar::Int(int) if int.size() == 4);
        let mut text = Vec::new();
        for piece in &*pieces {
            let bytes = match *piece {
                Print::Text(ref bytes) => bytes.clone(),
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
                    if !spec.is_within_limit() {
                        return Err(self.unsupported("a very wide field of printf", at));
                    }
                    let mut next = |wanted| {
                        self.argument(&mut rest, wanted, |argument| spec.accepts(argument))
                    };
                    match spec.style {
                        Style::Integer(int, letter) => {
                            spec.integer(int, letter, next(int.promoted().name())?)
                        }
                        Style::Floating(letter) => {
                            spec.floating(letter, f64::from_bits(next("double")?))
                        }
                        Style::Extended(letter) => {
                            let fits = |argument: &Argument| spec.accepts(argument);
                            let number = self
                                .whole_argument(&mut rest, "long double", fits)?
                                .extended();
                            if number.is_nan() {
                                // It depends on the order in which gcc gives operands to the processor.
                                self.doubt("the sign of a long double that is not a number", at);
                            }
                            self.spend(40 + u64::from(number.exponent().unsigned_abs()) / 4)?;
                            spec.extended(letter, number)
                        }
                        Style::Character => spec.text(&[next("a character")? as u8]),
                        Style::String => {
                            let address = next("a string")?;
                            spec.text(&self.bounded_string(
                                address,
                                spec.precision.map_or(u64::MAX, |most| most as u64),
                                at,
                            )?)
                        }
                    }
                }
            };
            self.spend(6 + bytes.len() as u64 / 4)?;
            text.extend(bytes);
        }
        Ok(text)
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
        let object = |bits| crate::value::Address::of(bits).object;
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
        let mut text = self.formatted(format, rest)?;
        let length = text.len() as u64;
        if let Some(most) = room.checked_sub(1) {
            text.truncate(most.min(length) as usize);
            self.write_string(buffer, text, at)?;
        }
        Ok(length)
    }
}
