//! The functions of `math.h` on known floats, or on real numbers in a run in exact arithmetic.

use proofmark_ir::{Extended, Float, Math1, Math2, Scalar, arith};
use proofmark_libc::{Floats, Memory, math};

use super::LibraryCall;
use crate::Step;
use crate::value::Value;

impl Floats for LibraryCall<'_, '_> {
    fn unary(&mut self, function: Math1, float: Float, value: Value) -> Step<Value> {
        if self.machine.exact.is_some() {
            return self
                .machine
                .exact_math1(function, Scalar::Float(float), value, *self.at);
        }
        let result = math::unary(function, float, float.value(value.bits));
        Ok(Value::of(float.bits(result)))
    }

    fn binary(&mut self, function: Math2, float: Float, values: [Value; 2]) -> Step<Value> {
        if self.machine.exact.is_some() {
            return self.machine.exact_math2(function, float, values, *self.at);
        }
        let [left, right] = values.map(|value| float.value(value.bits));
        Ok(Value::of(
            float.bits(math::binary(function, float, left, right)),
        ))
    }

    fn extended(
        &mut self,
        function: Math1,
        compute: fn(Extended) -> Extended,
        value: Value,
    ) -> Step<Value> {
        if self.machine.exact.is_some() {
            return self
                .machine
                .exact_math1(function, Scalar::Extended, value, *self.at);
        }
        self.machine.extended_math(compute, value)
    }

    fn fraction_and_exponent(&mut self, value: Value) -> Step<[Value; 2]> {
        let (fraction, exponent) = arith::frexp(self.double(value)?);
        Ok([Value::of(fraction.to_bits()), i128::from(exponent).into()])
    }

    fn fraction_and_whole(&mut self, value: Value) -> Step<[Value; 2]> {
        let value = self.double(value)?;
        let fraction = if value.is_infinite() {
            0.0
        } else {
            value.fract()
        };
        Ok([fraction.copysign(value), value.trunc()].map(|part| Value::of(part.to_bits())))
    }

    fn scale(&mut self, value: Value, exponent: i128) -> Step<Value> {
        Ok(Value::of(
            arith::ldexp(self.double(value)?, exponent as i32).to_bits(),
        ))
    }
}

impl LibraryCall<'_, '_> {
    /// The argument of a function that exact arithmetic does not have.
    fn double(&mut self, value: Value) -> Step<f64> {
        match self.machine.exact {
            Some(_) => self.unsupported(self.function.name()),
            None => Ok(f64::from_bits(value.bits)),
        }
    }
}
