//! The values of expressions. A comparison splits the path, so its result is a constant.
//!
//! A signed overflow gives a poison value, as on the interpreter. In the reference, the input is invalid only once that
//! value is used. In the submission, an overflow prevents a proof unless the input turns out to be invalid.

use proofmark_ir::arith::Trap;
use proofmark_ir::{Binary, Comparison, Expr, FaultKind, Int, Scalar, Stream, Unary};
use proofmark_smt::{Formula, key_of_float};
use proofmark_symbolic::{Halt, Path, float_operations, integer};

use super::machine::{Machine, Step};
use super::state::{REQUIRES, SUBMISSION, Value};

/// The value of a constant, in the representation of [`proofmark_ir::arith`].
pub(super) fn constant(ty: Scalar, bits: u64) -> Value {
    match ty {
        Scalar::Int(int) => Value::Number(int.value(bits).into(), ty),
        Scalar::Float(float) => Value::Number(key_of_float(float.value(bits)).into(), ty),
        Scalar::Pointer => Value::Null,
        Scalar::Extended => Value::Unset,
    }
}

impl Machine<'_, '_> {
    pub fn evaluate(&mut self, expr: &Expr) -> Step<Value> {
        let value = match expr {
            Expr::Constant(ty, bits) => constant(*ty, *bits),
            Expr::Register(register, _) => self.frame().registers[register.index()],
            Expr::Slot(slot) => self.slot(*slot)?,
            Expr::Global(global) => Value::Global(*global),
            Expr::Stream(Stream::Output) => Value::Stdout,
            Expr::Offset { .. } => self.address(expr, false)?,
            Expr::Load { ty, address, at } => {
                self.at = *at;
                let address = self.address(address, true)?;
                self.load(address, *ty)?
            }
            Expr::Unary {
                op,
                ty: Scalar::Int(int),
                operand,
                ..
            } => {
                let minuend = match op {
                    Unary::Negate => 0,
                    Unary::Complement => int.range().0 + int.range().1,
                };
                let operands = [Value::int(minuend), self.evaluate(operand)?];
                self.arithmetic(Some(expr), Binary::Subtract, *int, operands)?
            }
            Expr::Binary {
                op,
                ty: Scalar::Int(int),
                left,
                right,
                ..
            } => {
                let operands = [self.evaluate(left)?, self.evaluate(right)?];
                self.arithmetic(Some(expr), *op, *int, operands)?
            }
            Expr::Binary {
                op,
                ty: ty @ Scalar::Float(float),
                left,
                right,
                ..
            } => match [self.evaluate(left)?, self.evaluate(right)?] {
                [Value::Number(a, _), Value::Number(b, _)] => {
                    let result = float_operations::binary(self.path, *op, *float, a, b)?;
                    result.map_or(Value::Unset, |key| Value::Number(key, *ty))
                }
                operands if operands.contains(&Value::Poison) => Value::Poison,
                _ => Value::Unset,
            },
            Expr::Compare {
                op, left, right, ..
            } => {
                let operands = [self.evaluate(left)?, self.evaluate(right)?];
                self.compare(*op, operands)?
            }
            Expr::Convert { to, operand, .. } => match (self.evaluate(operand)?, *to) {
                (Value::Number(term, Scalar::Int(_)), Scalar::Int(int)) => {
                    Value::Number(integer::wrap(self.path, term, int)?, *to)
                }
                (Value::Number(term, from), Scalar::Float(float)) => Value::Number(
                    float_operations::convert(self.path, from, float, term)?,
                    *to,
                ),
                (Value::Poison, Scalar::Int(_) | Scalar::Float(_)) => Value::Poison,
                _ => Value::Unset,
            },
            _ => Value::Unset,
        };
        match value {
            Value::Unset => self.alarm("a value that may be uninitialized, or is not modelled"),
            _ => Ok(value),
        }
    }

    /// Evaluates a pointer. A field of a null pointer is certainly a fault only if it `is_accessed`.
    pub fn address(&mut self, expr: &Expr, is_accessed: bool) -> Step<Value> {
        let Expr::Offset {
            base,
            index,
            stride,
            bound,
            ..
        } = expr
        else {
            return self.evaluate(expr);
        };
        let base = self.address(base, is_accessed)?;
        let index = self.evaluate(index)?.constant();
        if let Some(bound) = bound {
            let length = self.evaluate(&bound.length)?.constant();
            let is_inside = (index.zip(length)).is_some_and(|(at, end)| (0..end).contains(&at));
            // A pointer does not know its row or field here, so it must be unable to leave it.
            if !is_inside || bound.confines().is_some() && self.code().program.moves_pointers {
                return self.alarm("a pointer that may leave its row or field");
            }
        }
        let factors = index.zip(self.evaluate(stride)?.constant());
        match (base, factors.and_then(|(a, b)| a.checked_mul(b))) {
            (Value::Global(_), Some(0)) => Ok(base),
            (Value::Null, Some(0..4096)) if is_accessed => self.fault(FaultKind::NullDereference),
            (Value::Null, _) | (_, None) => self.alarm("arithmetic on this pointer"),
            (_, Some(bytes)) => self.displace(base, bytes),
        }
    }

    fn compare(&mut self, op: Comparison, operands: [Value; 2]) -> Step<Value> {
        let holds = match (op, operands) {
            (_, [Value::Poison, _] | [_, Value::Poison]) => return Ok(Value::Poison),
            (_, [Value::Number(a, Scalar::Int(_)), Value::Number(b, _)]) => {
                self.path.decide(integer::compare(op, a, b))?
            }
            (_, [Value::Number(a, _), Value::Number(b, _)]) => {
                let holds = float_operations::compare(self.path, op, a, b)?;
                self.path.decide(holds)?
            }
            (Comparison::Equal | Comparison::NotEqual, [a, b]) => {
                for pointer in operands.into_iter().filter(|&it| it != Value::Null) {
                    self.locate(pointer, false)?;
                }
                (a == b) == (op == Comparison::Equal)
            }
            _ => return self.alarm("the order of two pointers"),
        };
        Ok(Value::int(holds.into()))
    }

    pub fn absolute(&mut self, number: Value) -> Step<Value> {
        let operands = [Value::int(0), number];
        match self.compare(Comparison::Greater, operands)?.constant() {
            Some(1) => self.arithmetic(None, Binary::Subtract, Int::I32, operands),
            _ => Ok(number),
        }
    }

    /// An operation on integers. `site` is the expression that has its value.
    fn arithmetic(
        &mut self,
        site: Option<&Expr>,
        op: Binary,
        int: Int,
        operands: [Value; 2],
    ) -> Step<Value> {
        let [Value::Number(a, _), Value::Number(b, _)] = operands else {
            return match op {
                Binary::Add | Binary::Subtract | Binary::Multiply
                    if operands.contains(&Value::Poison) =>
                {
                    Ok(Value::Poison)
                }
                _ => self.alarm("an operand that may have overflowed"),
            };
        };
        let is_certain = self.is_reference_certain();
        let is_used = is_certain && site.is_some_and(|it| self.code().info.surely_uses(it));
        let mut trapped = None;
        let mut guard = |path: &mut Path, is_defined: Formula, trap: Trap| {
            match trap {
                Trap::SignedShift => {}
                _ if is_used || is_certain && trap != Trap::Overflow => path.assume(is_defined)?,
                _ if path.decide(is_defined)? => {}
                _ => {
                    trapped = Some(trap);
                    return Err(Halt::Ended);
                }
            }
            Ok(Formula::from(true))
        };
        let result = integer::binary(self.path, &mut guard, op, int, a, b);
        match trapped {
            None => Ok(Value::Number(result?, Scalar::Int(int))),
            Some(Trap::Overflow) if self.side != REQUIRES => {
                self.state.has_overflowed |= self.side == SUBMISSION;
                Ok(Value::Poison)
            }
            Some(trap) => self.fault(trap.into()),
        }
    }
}
