//! The functions of `math.h`, as uninterpreted functions with the laws of [`crate::float`].

use proofmark_ir::{Extended, Float, Library, Math1, Math2};
use proofmark_libc::Floats;
use proofmark_smt::Term;

use super::LibraryCall;
use crate::{Step, Value, float};

impl Floats for LibraryCall<'_, '_, '_> {
    fn unary(&mut self, function: Math1, float: Float, value: Value) -> Step<Value> {
        let keys = [self.key(value)?];
        float::math(self.path, Library::Math1(function, float), &keys, self.call).map(Value::Number)
    }

    fn binary(&mut self, function: Math2, float: Float, [left, right]: [Value; 2]) -> Step<Value> {
        let keys = [self.key(left)?, self.key(right)?];
        float::math(self.path, Library::Math2(function, float), &keys, self.call).map(Value::Number)
    }

    fn extended(&mut self, _: Math1, _: fn(Extended) -> Extended, _: Value) -> Step<Value> {
        self.unmodelled()
    }

    fn fraction_and_exponent(&mut self, value: Value) -> Step<[Value; 2]> {
        Ok(float::fraction_and_exponent(self.binary_key(value)?).map(Value::Number))
    }

    fn fraction_and_whole(&mut self, value: Value) -> Step<[Value; 2]> {
        let key = self.binary_key(value)?;
        Ok(float::fraction_and_whole(self.path, key)?.map(Value::Number))
    }

    fn scale(&mut self, value: Value, exponent: Term) -> Step<Value> {
        Ok(Value::Number(float::scale(
            self.binary_key(value)?,
            exponent,
        )))
    }
}

impl LibraryCall<'_, '_, '_> {
    fn key(&mut self, value: Value) -> Step<Term> {
        self.thread.as_number(self.path, value, self.call.at)
    }

    /// The key of a float that the function takes apart, which a real number does not allow.
    fn binary_key(&mut self, value: Value) -> Step<Term> {
        match self.path.is_exact {
            true => self.unmodelled(),
            false => self.key(value),
        }
    }
}
