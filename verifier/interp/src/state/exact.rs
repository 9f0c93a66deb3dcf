//! The table of real numbers that a run in exact arithmetic has computed.

use proofmark_ir::{Float, Scalar};

use crate::real::{End, Real};
use crate::value::Value;

/// The mask of the payload. All other bits come from `TAGS`.
pub(crate) const PAYLOAD: u64 = (1 << 21) - 1;
/// Signalling NaNs, which arithmetic never produces, for a `float`, a `double`, and the significand
/// of a `long double`.
const TAGS: [u64; 3] = [0x7fa0_0000, 0x7ff4 << 48, 0xa << 60];

/// What a run in exact arithmetic observed about its decisions, which are its comparisons and its
/// roundings to integers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Decisions {
    /// Some decision has a different outcome with floats.
    pub flipped: bool,
    /// Some decision was so close that an equivalent formula could flip it.
    pub close: bool,
}

pub(crate) struct Exact {
    pub end: End,
    pub numbers: Vec<Number>,
    pub decisions: Decisions,
}

#[derive(Clone, Copy)]
pub(crate) struct Number {
    pub real: Real,
    /// The value that the binary would have. A `long double` is approximated by a `double`.
    pub float: f64,
}

pub(crate) fn precision(ty: Scalar) -> Float {
    match ty {
        Scalar::Float(float) => float,
        _ => Float::F64,
    }
}

pub(crate) fn tag(ty: Scalar) -> u64 {
    match ty {
        Scalar::Float(float) => TAGS[float as usize],
        _ => TAGS[2],
    }
}

impl Exact {
    pub fn number(&self, ty: Scalar, value: Value) -> Number {
        if let Scalar::Int(int) = ty {
            let whole = int.value(value.bits);
            let (real, float) = (Real::integer(whole), whole as f64);
            return Number { real, float };
        }
        let is_tagged = value.bits & !PAYLOAD == tag(ty)
            && (ty != Scalar::Extended || value.extended().is_nan());
        if let Some(number) =
            (self.numbers.get((value.bits & PAYLOAD) as usize)).filter(|_| is_tagged)
        {
            return *number;
        }
        let float = match ty {
            Scalar::Extended => {
                f64::from_bits(value.extended().narrow(Scalar::DOUBLE).unwrap_or(0))
            }
            _ => precision(ty).value(value.bits),
        };
        let real = Real::meant_by(precision(ty), float);
        Number { real, float }
    }
}
