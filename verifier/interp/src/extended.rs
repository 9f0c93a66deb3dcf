//! `long double` arithmetic, kept out of the fast paths for other numbers.

use proofmark_ir::{At, Binary, Comparison, Extended, Scalar, arith};

use crate::value::Value;
use crate::{Machine, Step};

/// The cost in steps of one software operation.
const COST: u64 = 10;

/// These methods expect initialized operands.
impl Machine<'_> {
    #[cold]
    pub(crate) fn extended_binary(&mut self, op: Binary, left: Value, right: Value) -> Step<Value> {
        self.spend(if op == Binary::Divide { 4 * COST } else { COST })?;
        let result = left.extended().binary(op, right.extended());
        if result.is_nan() {
            self.note_uncertain_value();
        }
        Ok(result.into())
    }

    #[cold]
    pub(crate) fn extended_compare(
        &mut self,
        op: Comparison,
        left: Value,
        right: Value,
    ) -> Step<Value> {
        self.spend(COST)?;
        Ok(Value::of(
            arith::decide(op, left.extended(), right.extended()).into(),
        ))
    }

    #[cold]
    pub(crate) fn extended_convert(
        &mut self,
        from: Scalar,
        to: Scalar,
        value: Value,
        at: At,
    ) -> Step<Value> {
        self.spend(COST)?;
        if to == Scalar::Extended {
            return Ok(Extended::widen(from, value.bits).into());
        }
        let number = value.extended();
        (number.narrow(to).map(Value::of)).or_else(|_| self.overflowed(&number.to_string(), to, at))
    }

    /// `fabsl`, `floorl`, `ceill` or `sqrtl`.
    pub(crate) fn extended_math(
        &mut self,
        compute: fn(Extended) -> Extended,
        value: Value,
    ) -> Step<Value> {
        self.spend(2 * COST)?;
        Ok(compute(value.extended()).into())
    }
}
