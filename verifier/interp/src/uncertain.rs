//! Notes the floats that gcc's program may compute otherwise than the interpreter.
//!
//! gcc evaluates a call of `math.h` itself where it knows the arguments, and turns some powers into a product or a
//! quotient, which may round differently from the library. It also turns some subtractions from zero, and sums such as
//! `0.0 + -x`, into a negation, which gives a zero the other sign. The sign of a NaN depends on such rewrites too.

use proofmark_ir::{Argument, Binary, Call, Expr, Library, Math2, Scalar};

use crate::Machine;
use crate::machine::Frame;
use crate::value::Value;

/// Whether the operation gives a zero that gcc's program may negate: `0.0 - 0.0`, or a sum of opposite zeros.
#[inline(always)]
pub(crate) fn may_negate_zero(op: Binary, ty: Scalar, left: Value, right: Value) -> bool {
    match (op, ty) {
        (Binary::Subtract, Scalar::Float(_) | Scalar::Extended) => left.bits | right.bits == 0,
        (Binary::Add, Scalar::Float(float)) => {
            let is_zero = |operand: Value| float.value(operand.bits) == 0.0;
            is_zero(left) && is_zero(right) && left.bits != right.bits
        }
        (Binary::Add, Scalar::Extended) => {
            left.bits | right.bits == 0 && left.extended().high != right.extended().high
        }
        _ => false,
    }
}

#[inline(always)]
pub(crate) fn is_nan(ty: Scalar, bits: u64) -> bool {
    matches!(ty, Scalar::Float(float) if float.value(bits).is_nan())
}

impl Machine<'_> {
    #[cold]
    pub(crate) fn note_uncertain_value(&mut self) {
        self.has_uncertain_value = true;
        self.anomalies += 1;
    }

    /// Notes an operation for which [`may_negate_zero`] holds, unless it is on variables.
    #[cold]
    pub(crate) fn note_zero_result(&mut self, [left, right]: [&Expr; 2], frame: &Frame) {
        if !frame.function.is_variable(left) || !frame.function.is_variable(right) {
            self.note_uncertain_value();
        }
    }

    /// Notes a call of `math.h` that gcc may replace with something that has another result.
    pub(crate) fn note_math(
        &mut self,
        function: Library,
        call: &Call,
        values: &[Value],
        result: Value,
    ) {
        if let Library::Math1(_, float) | Library::Math2(_, float) = function
            && is_nan(Scalar::Float(float), result.bits)
        {
            return self.note_uncertain_value();
        }
        if call.rounds_like_gcc() && matches!(call.callee, Expr::Function(_)) {
            return;
        }
        // gcc may also find out where a function pointer leads, and such a call's arguments were not analysed.
        let is_known = |argument: &Argument| {
            argument.may_be_constant
                || argument.value.is_literal()
                || !matches!(call.callee, Expr::Function(_))
        };
        let may_fold = || call.arguments.iter().all(is_known);
        let is_certain = match (function, values) {
            (Library::Math2(Math2::Pow, float), [base, exponent]) => {
                let (base, exponent) = (float.value(base.bits), float.value(exponent.bits));
                let rewritten = match exponent {
                    2.0 => Some(base * base),
                    -1.0 => Some(1.0 / base),
                    _ => None,
                };
                match rewritten {
                    _ if exact_power(base, exponent) == Some(float.value(result.bits)) => true,
                    Some(rewritten) => {
                        float.bits(rewritten) == result.bits || !is_known(&call.arguments[1])
                    }
                    None => !may_fold(),
                }
            }
            // Either of two zeros may be the result.
            (Library::Math2(Math2::Fmin | Math2::Fmax, float), _) => {
                values.iter().any(|it| float.value(it.bits) != 0.0)
            }
            _ => !may_fold(),
        };
        if !is_certain {
            self.note_uncertain_value();
        }
    }
}

/// A whole power of a whole number, if a `double` holds it exactly.
fn exact_power(base: f64, exponent: f64) -> Option<f64> {
    let (whole, times) = (base as i64, exponent as u32);
    let power = whole
        .checked_pow(times)
        .filter(|power| power.unsigned_abs() <= 1 << 53)?;
    (whole as f64 == base && f64::from(times) == exponent).then_some(power as f64)
}
