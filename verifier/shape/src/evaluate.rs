//! Evaluates expressions. A comparison is a case split, and arithmetic keeps only what it implies about the order of
//! numbers.

#[cfg(test)]
mod tests;

use proofmark_ir::arith::{self, Precondition, Trap};
use proofmark_ir::{Binary, Callee, Comparison, Expr, Int, Scalar, Unary};

use crate::Relation;
use crate::choices::{Step, alarm};
use crate::machine::Machine;
use crate::order::Item;
use crate::state::Value;

/// The greatest magnitude at which sums and differences of constants stay exact, with [`crate::Precision::fine`].
const MAX_COUNT: i128 = 4;

impl Machine<'_> {
    pub(crate) fn evaluate(&mut self, expr: &Expr) -> Step<Value> {
        match expr {
            Expr::Constant(Scalar::Pointer, _) => Ok(Value::Null),
            Expr::Constant(Scalar::Int(int), bits) => self.number(int.value(*bits)),
            Expr::Constant(ty, _) => self.unknown(*ty),
            Expr::Extended(..) => self.unknown(Scalar::Extended),
            Expr::Register(register, at) => match self.frame().registers[register.index()] {
                Value::Unset => {
                    self.at = *at;
                    alarm("a variable that may be uninitialized")
                }
                value => Ok(value),
            },
            Expr::Slot(slot) => self.slot(*slot),
            Expr::Global(global) => Ok(self.state.skeleton.globals[global.index()]),
            Expr::Function(Callee::Defined(function)) => Ok(Value::Function(*function)),
            Expr::Function(Callee::Library(_)) | Expr::Stream(_) => Ok(Value::Foreign),
            Expr::Load { ty, address, at } => {
                let address = self.evaluate(address)?;
                self.at = *at;
                self.load(address, *ty)
            }
            Expr::Unary {
                op,
                ty,
                operand,
                at,
            } => {
                let operand = self.evaluate(operand)?;
                self.at = *at;
                self.unary(*op, *ty, operand)
            }
            Expr::Binary {
                op,
                ty,
                left,
                right,
                at,
            } => {
                let (left, right) = (self.evaluate(left)?, self.evaluate(right)?);
                self.at = *at;
                match ty {
                    Scalar::Int(int) => self.binary(*op, *int, left, right),
                    _ => self.unknown(*ty),
                }
            }
            Expr::Compare {
                op,
                ty,
                left,
                right,
                at,
            } => {
                let (left, right) = (self.evaluate(left)?, self.evaluate(right)?);
                self.at = *at;
                Ok(Value::Constant(self.compare(*op, *ty, left, right)?.into()))
            }
            Expr::Convert {
                from,
                to,
                operand,
                at,
            } => {
                let operand = self.evaluate(operand)?;
                self.at = *at;
                self.convert(*from, *to, operand)
            }
            Expr::Offset {
                base,
                index,
                stride,
                bound,
                at,
            } => {
                let (base, index, stride) = (
                    self.evaluate(base)?,
                    self.evaluate(index)?,
                    self.evaluate(stride)?,
                );
                let length = bound
                    .as_ref()
                    .map(|bound| self.evaluate(&bound.length))
                    .transpose()?;
                self.at = *at;
                // An abstract pointer does not know its row or field, so creating one that could leave it raises an
                // alarm.
                if bound
                    .as_ref()
                    .is_some_and(|bound| bound.confines().is_some())
                    && self.subject.program.moves_pointers
                {
                    return alarm("a pointer that may leave its row or field");
                }
                match (index, stride, length) {
                    (Value::Constant(index), Value::Constant(stride), None) => {
                        self.displace(base, index.saturating_mul(stride))
                    }
                    (
                        Value::Constant(index),
                        Value::Constant(stride),
                        Some(Value::Constant(length)),
                    ) if (0..length).contains(&index) => {
                        self.displace(base, index.saturating_mul(stride))
                    }
                    _ => alarm("an index that may be out of bounds"),
                }
            }
            Expr::Distance { .. } => alarm("the distance between two pointers"),
        }
    }

    fn displace(&mut self, base: Value, bytes: i64) -> Step<Value> {
        if bytes == 0 && !matches!(base, Value::Null | Value::Pointer(..)) {
            return Ok(base);
        }
        let (place, object, from) = self.locate(base, 1)?;
        match u32::try_from(bytes.saturating_add(from.start.into())) {
            Ok(offset) if offset < object.size => Ok(Value::Pointer(place, offset)),
            _ => alarm("a pointer that may leave its object"),
        }
    }

    fn number(&mut self, value: i128) -> Step<Value> {
        match i64::try_from(value) {
            Ok(value) => Ok(Value::Constant(value)),
            Err(_) => self.state.order.constant(value).map(Value::Number),
        }
    }

    /// Any number of this type.
    pub(crate) fn unknown(&mut self, ty: Scalar) -> Step<Value> {
        let item = self.state.order.fresh();
        self.state.order.assume(item, Item::ZERO, sign_of(ty))?;
        Ok(Value::Number(item))
    }

    pub(crate) fn relation(&mut self, left: Value, right: Value) -> Step<Relation> {
        if let (Value::Constant(left), Value::Constant(right)) = (left, right) {
            return Ok(Relation::between(left.into(), right.into()));
        }
        let (left, right) = (self.state.item(left)?, self.state.item(right)?);
        Ok(self.state.order.get(left, right))
    }

    fn sign(&mut self, value: Value) -> Step<Relation> {
        self.relation(value, Value::Constant(0))
    }

    pub(crate) fn is_true(&mut self, value: Value) -> Step<bool> {
        self.compare(
            Comparison::NotEqual,
            Scalar::LONG,
            value,
            Value::Constant(0),
        )
    }

    fn compare(&mut self, op: Comparison, ty: Scalar, left: Value, right: Value) -> Step<bool> {
        let wanted = Relation::from(op);
        match (ty, op, left, right) {
            (Scalar::Pointer, Comparison::Equal, ..) => return self.are_same(left, right),
            (Scalar::Pointer, Comparison::NotEqual, ..) => return Ok(!self.are_same(left, right)?),
            (Scalar::Pointer, ..) => return alarm("the order of two pointers"),
            (Scalar::Float(_) | Scalar::Extended, ..) => return self.choices.decide(true, true),
            (.., Value::Constant(_), Value::Constant(_)) => {
                return Ok(self.relation(left, right)?.implies(wanted));
            }
            _ => {}
        }
        let (left, right) = (self.state.item(left)?, self.state.item(right)?);
        let order = &mut self.state.order;
        let known = order.get(left, right);
        let holds = self
            .choices
            .decide(known.allows(wanted), known.allows(!wanted))?;
        order.assume(left, right, if holds { wanted } else { !wanted })?;
        for (low, high) in [(left, right), (right, left)] {
            if ty == Scalar::INT && order.get(low, high) == Relation::LESS {
                order.assume(low, Item::INT_MAX, Relation::LESS)?;
                order.assume(high, Item::INT_MIN, Relation::GREATER)?;
            }
        }
        Ok(holds)
    }

    fn convert(&mut self, from: Scalar, to: Scalar, value: Value) -> Step<Value> {
        match (from, to, value) {
            (_, Scalar::Int(Int::Bool), _) => {
                let zero = if from == Scalar::Pointer {
                    Value::Null
                } else {
                    Value::Constant(0)
                };
                Ok(Value::Constant(
                    self.compare(Comparison::NotEqual, from, value, zero)?
                        .into(),
                ))
            }
            (Scalar::Int(_), Scalar::Int(int), Value::Constant(number)) => {
                let bits = arith::convert(from, to, number as u64).or_else(undefined)?;
                self.number(int.value(bits))
            }
            (Scalar::Int(from), Scalar::Int(int), _) => {
                let (least, greatest) = from.range();
                let is_kept = int.holds(greatest)
                    && (int.holds(least) || self.sign(value)?.implies(Relation::AT_LEAST));
                if is_kept { Ok(value) } else { self.unknown(to) }
            }
            _ => {
                self.effects.may_overflow |= matches!(to, Scalar::Int(_));
                self.unknown(to)
            }
        }
    }

    pub(crate) fn unary(&mut self, op: Unary, ty: Scalar, value: Value) -> Step<Value> {
        match (ty, value) {
            (Scalar::Int(int), Value::Constant(number)) => {
                match arith::unary(op, ty, number as u64) {
                    Ok(bits) => self.number(int.value(bits)),
                    Err(trap) => undefined(trap),
                }
            }
            (Scalar::Int(int), _) if int.is_signed() && op == Unary::Negate => {
                self.effects.may_overflow |= self.sign(value)?.allows(Relation::LESS);
                self.unknown(ty)
            }
            _ => self.unknown(ty),
        }
    }

    fn binary(&mut self, op: Binary, int: Int, left: Value, right: Value) -> Step<Value> {
        let ty = Scalar::Int(int);
        if let (Value::Constant(left), Value::Constant(right)) = (left, right) {
            let bits = arith::binary(op, ty, left as u64, right as u64).or_else(undefined)?;
            let value = int.value(bits);
            let is_counted = self.subject.precision.fine && value.abs() <= MAX_COUNT;
            return match op {
                Binary::Add | Binary::Subtract if !is_counted => {
                    self.state.order.constant(value).map(Value::Number)
                }
                _ => self.number(value),
            };
        }
        arith::check_operands(op, int, |condition, trap| {
            match self.is_certain(condition, int, left, right)? {
                true => Ok(()),
                false => undefined(trap),
            }
        })?;
        match (op, left, right) {
            (Binary::Add, value, Value::Constant(by))
            | (Binary::Add, Value::Constant(by), value) => {
                return self.plus_constant(int, value, by.into());
            }
            (Binary::Subtract, value, Value::Constant(by)) => {
                return self.plus_constant(int, value, -i128::from(by));
            }
            (Binary::Divide, _, Value::Constant(2..)) => return self.divided(ty, left),
            (Binary::ShiftRight, _, Value::Constant(1..)) => return self.divided(ty, left),
            (Binary::Or, ..) if !(self.sign(left)? & self.sign(right)?).allows(Relation::EQUAL) => {
                let result = self.unknown(ty)?;
                let item = self.state.item(result)?;
                return self
                    .state
                    .order
                    .assume(item, Item::ZERO, Relation::UNEQUAL)
                    .map(|()| result);
            }
            _ => {}
        }
        match arith::overflow(op, int) {
            Some(Trap::Overflow) => self.effects.may_overflow = true,
            Some(trap) => return undefined(trap),
            None => {}
        }
        self.unknown(ty)
    }

    /// Whether all numbers that the operands stand for meet `condition`.
    fn is_certain(
        &mut self,
        condition: Precondition,
        int: Int,
        left: Value,
        right: Value,
    ) -> Step<bool> {
        Ok(match condition {
            Precondition::RightIsNot(number) => !self.may_be(right, number.into())?,
            Precondition::NotLeastAnd(number) => {
                !(self.may_be(right, number.into())? && self.may_be(left, int.range().0)?)
            }
            Precondition::RightBelow(limit) => {
                matches!(right, Value::Constant(count) if (0..limit.into()).contains(&count))
            }
            Precondition::LeftIsNotNegative => self.sign(left)?.implies(Relation::AT_LEAST),
        })
    }

    fn may_be(&mut self, value: Value, number: i128) -> Step<bool> {
        Ok(match value {
            Value::Constant(constant) => i128::from(constant) == number,
            _ => self.sign(value)?.allows(Relation::between(number, 0)),
        })
    }

    /// A number divided by 2 or more, however that is rounded.
    fn divided(&mut self, ty: Scalar, value: Value) -> Step<Value> {
        let (sign, result) = (self.sign(value)?, self.unknown(ty)?);
        if sign.implies(Relation::AT_LEAST) {
            let (old, new) = (self.state.item(value)?, self.state.item(result)?);
            self.state
                .order
                .assume(new, Item::ZERO, Relation::AT_LEAST)?;
            let change = if sign == Relation::GREATER {
                Relation::LESS
            } else {
                Relation::AT_MOST
            };
            self.state.order.assume(new, old, change)?;
        }
        Ok(result)
    }

    /// A number plus a constant.
    fn plus_constant(&mut self, int: Int, value: Value, by: i128) -> Step<Value> {
        if by == 0 {
            return Ok(value);
        }
        let (old, direction) = (self.state.item(value)?, Relation::between(0, by));
        let limit = match (by > 0, int.is_signed()) {
            (true, _) => Item::INT_MAX,
            (false, true) => Item::INT_MIN,
            (false, false) => Item::ZERO,
        };
        let is_towards_zero = self
            .state
            .order
            .get(old, Item::ZERO)
            .implies(direction | Relation::EQUAL);
        let fits = by.abs() == 1 && self.state.order.get(old, limit) == direction
            || int.is_signed() && int.holds(by) && is_towards_zero;
        if !fits && !int.is_signed() {
            return self.unknown(Scalar::Int(int));
        }
        self.effects.may_overflow |= !fits;
        let (known, order) = (self.state.order.items(), &mut self.state.order);
        let new = order.fresh();
        order.assume(old, new, direction)?;
        for other in known.filter(|_| by.abs() == 1) {
            if order.get(old, other) == direction {
                order.assume(new, other, direction | Relation::EQUAL)?;
            }
        }
        Ok(Value::Number(new))
    }
}

fn undefined<T>(trap: Trap) -> Step<T> {
    alarm(match trap {
        Trap::Overflow => "an overflow",
        Trap::DivisionByZero => "a divisor that may be zero",
        Trap::DivisionOverflow => "a division that may overflow",
        Trap::Shift | Trap::SignedShift => "a shift that may be invalid",
    })
}

/// The relation of a type's values with zero.
pub(crate) fn sign_of(ty: Scalar) -> Relation {
    match ty {
        Scalar::Int(int) if !int.is_signed() => Relation::AT_LEAST,
        _ => Relation::ANY,
    }
}
