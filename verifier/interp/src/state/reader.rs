//! An input stream, and the parsing of numbers from it as glibc does.

use proofmark_ir::format::is_space;
use proofmark_ir::{Extended, Int, Scalar};

use crate::value::Value;

#[derive(Default)]
pub(crate) struct Reader {
    bytes: Vec<u8>,
    pub position: usize,
    /// Whether a read has reached the end, which is what `feof` reports.
    pub ended: bool,
    pub has_pushed_back: bool,
    /// How many bytes were pushed back before the first.
    prepended: usize,
}

/// A floating number in a form that is not modelled: hexadecimal, infinity, NaN or too long.
pub struct ExoticFloat;

impl Reader {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self {
            bytes,
            ..Self::default()
        }
    }

    pub fn peek(&mut self) -> Option<u8> {
        let byte = self.bytes.get(self.position).copied();
        self.ended |= byte.is_none();
        byte
    }

    /// The bytes that are still to be read.
    pub fn ahead(&self) -> &[u8] {
        self.bytes.get(self.position..).unwrap_or_default()
    }

    /// The position in the file, unless that lies before its start.
    pub fn offset(&self) -> Option<usize> {
        self.position.checked_sub(self.prepended)
    }

    /// The bytes that were read from `start` on.
    pub fn since(&self, start: usize) -> &[u8] {
        self.bytes.get(start..self.position).unwrap_or_default()
    }

    pub fn take_if(&mut self, wanted: impl Fn(u8) -> bool) -> Option<u8> {
        self.peek()
            .filter(|&byte| wanted(byte))
            .inspect(|_| self.position += 1)
    }

    /// Takes a wanted byte if the field still has `room`, and decrements `room`.
    fn within(&mut self, room: &mut usize, wanted: impl Fn(u8) -> bool) -> Option<u8> {
        if *room == 0 {
            None
        } else {
            self.take_if(wanted).inspect(|_| *room -= 1)
        }
    }

    pub fn take_while(&mut self, mut room: usize, wanted: impl Fn(u8) -> bool) -> Vec<u8> {
        std::iter::from_fn(|| self.within(&mut room, &wanted)).collect()
    }

    pub fn skip_space(&mut self) {
        while self.take_if(is_space).is_some() {}
    }

    pub fn push_back(&mut self, byte: u8) {
        // `fseek` may have gone beyond the end.
        self.bytes.resize(self.bytes.len().max(self.position), 0);
        match self.position.checked_sub(1) {
            Some(before) => (self.bytes[before], self.position) = (byte, before),
            None => {
                self.bytes.insert(0, byte);
                self.prepended += 1;
            }
        }
        (self.ended, self.has_pushed_back) = (false, true);
    }

    /// Reads as `strtol` or `strtoul` does: a number beyond 64 bits becomes the nearest limit.
    pub fn integer(&mut self, mut room: usize, mut base: u32, signed: bool) -> Option<u64> {
        let negative = self.within(&mut room, |byte| b"+-".contains(&byte)) == Some(b'-');
        let mut magnitude = self.within(&mut room, |byte| byte == b'0').map(|_| 0i128);
        if magnitude.is_some()
            && matches!(base, 0 | 16)
            && self
                .within(&mut room, |byte| b"xX".contains(&byte))
                .is_some()
        {
            base = 16;
        } else if base == 0 {
            base = if magnitude.is_some() { 8 } else { 10 };
        }
        while let Some(digit) = self.within(&mut room, |byte| char::from(byte).is_digit(base)) {
            let digit = char::from(digit).to_digit(base).unwrap_or(0);
            magnitude =
                Some((magnitude.unwrap_or(0) * i128::from(base) + i128::from(digit)).min(1 << 64));
        }
        let value = magnitude.map(|magnitude| if negative { -magnitude } else { magnitude })?;
        let (least, greatest) = Int::I64.range();
        Some(match signed {
            true => value.clamp(least, greatest) as u64,
            false if Int::U64.holds(value.abs()) => value as u64,
            false => u64::MAX,
        })
    }

    /// Reads a float. Also returns how many bytes were consumed for an exponent that has no digits.
    pub fn floating(
        &mut self,
        mut room: usize,
        ty: Scalar,
    ) -> Result<Option<(Value, usize)>, ExoticFloat> {
        let start = self.position;
        let room = &mut room;
        self.within(room, |byte| b"+-".contains(&byte));
        let ahead = self.ahead();
        if ahead.first().is_some_and(|byte| b"iInN".contains(byte))
            || ahead.starts_with(b"0x")
            || ahead.starts_with(b"0X")
        {
            return Err(ExoticFloat);
        }
        let mut digits = self.digits(room);
        if self.within(room, |byte| byte == b'.').is_some() {
            digits += self.digits(room);
        }
        let mut end = self.position;
        if digits > 0 && self.within(room, |byte| b"eE".contains(&byte)).is_some() {
            self.within(room, |byte| b"+-".contains(&byte));
            end = if self.digits(room) > 0 {
                self.position
            } else {
                end
            };
        }
        let text = String::from_utf8_lossy(&self.bytes[start..end]);
        let value = match ty {
            _ if digits == 0 => None,
            Scalar::Extended if text.len() > Extended::MAX_TEXT => return Err(ExoticFloat),
            Scalar::Extended => Extended::parse(&text).map(Value::from),
            Scalar::FLOAT => {
                (text.parse::<f32>().ok()).map(|value| Value::of(value.to_bits().into()))
            }
            _ => (text.parse::<f64>().ok()).map(|value| Value::of(value.to_bits())),
        };
        Ok(value.map(|value| (value, self.position - end)))
    }

    fn digits(&mut self, room: &mut usize) -> usize {
        std::iter::from_fn(|| self.within(room, |byte| byte.is_ascii_digit())).count()
    }
}
