//! The symbolic values of expressions.

use proofmark_ir::{At, Binary, Comparison, Expr, FaultKind, Float, Scalar, Unary, Usage};
use proofmark_smt::{Formula, Term, key_of_float};

use crate::program_info::Site;
use crate::{ObjectId, Path, Step, Thread, Value, float, integer, memory};

pub(crate) fn constant(path: &Path, ty: Scalar, bits: u64) -> Value {
    match ty {
        Scalar::Int(int) => Value::Number(int.value(bits).into()),
        Scalar::Float(float) if path.is_exact => {
            float::exact::written(float.value(bits), float).into()
        }
        Scalar::Float(float) => Value::Number(key_of_float(float.value(bits)).into()),
        Scalar::Extended => unreachable!("a constant `long double` is an `Expr::Extended`"),
        Scalar::Pointer => Value::null(),
    }
}

impl<'c> Thread<'c> {
    pub(crate) fn number(&mut self, path: &mut Path, expr: &'c Expr, at: At) -> Step<Term> {
        let value = self.evaluate(path, expr)?;
        self.as_number(path, value, at)
    }

    pub(crate) fn as_number(&self, path: &mut Path, value: Value, at: At) -> Step<Term> {
        match value {
            Value::Number(term) => Ok(term),
            _ => self.unsupported(path, "a pointer that is used as a number", at),
        }
    }

    /// The result of reading an uninitialized value. The submission raises an alarm. The read alone does not make the
    /// input invalid, so the reference continues with an arbitrary number.
    pub(crate) fn uninitialized(&self, path: &mut Path, ty: Scalar, at: At) -> Step<Value> {
        match self.ub_policy {
            crate::UbPolicy::Avoid => self.fault(path, FaultKind::Uninitialized, at),
            crate::UbPolicy::Assume if ty == Scalar::Pointer => {
                self.unsupported(path, "an uninitialized pointer", at)
            }
            crate::UbPolicy::Assume if ty == Scalar::Extended => {
                self.unsupported(path, "long double", at)
            }
            crate::UbPolicy::Assume => Ok(Value::Number(
                path.arbitrary(memory::range_of(ty)).variable(),
            )),
        }
    }

    pub(crate) fn evaluate(&mut self, path: &mut Path, expr: &'c Expr) -> Step<Value> {
        path.spend(1)?;
        let site = Site::Operation(expr);
        let number = match expr {
            Expr::Constant(ty, bits) => return Ok(constant(path, *ty, *bits)),
            // These are the only sources of a `long double`, so no value ever has that type.
            Expr::Extended(_, at)
            | Expr::Load {
                ty: Scalar::Extended,
                at,
                ..
            }
            | Expr::Convert {
                to: Scalar::Extended,
                at,
                ..
            } => return self.unsupported(path, "long double", *at),
            Expr::Function(callee) => return Ok(Value::Function(*callee)),
            Expr::Stream(stream) => return Ok(Value::Stream(*stream)),
            Expr::Global(global) => return Ok(Value::Pointer(ObjectId::Global(*global), 0.into())),
            Expr::Slot(slot) => {
                if !self.objects.contains_key(&self.slot_id(*slot)) {
                    let size = self.function().slots[slot.index()].size.unwrap_or(0);
                    self.make_slot(path, *slot, i128::from(size).into(), false);
                }
                return Ok(Value::Pointer(self.slot_id(*slot), 0.into()));
            }
            Expr::Register(register, at) => {
                let ty = self.function().registers[register.index()].ty;
                let value = self.frame().registers[register.index()];
                return if value == Value::Unset {
                    self.uninitialized(path, ty, *at)
                } else {
                    Ok(value)
                };
            }
            Expr::Load { ty, address, at } => {
                let address = self.evaluate(path, address)?;
                return self.load(path, address, *ty, *at);
            }
            Expr::Offset {
                base,
                index,
                stride,
                bound,
                at,
            } => {
                let (base, index) = (self.evaluate(path, base)?, self.number(path, index, *at)?);
                let mut confined = None;
                if let Some(bound) = bound {
                    let length = self.number(path, &bound.length, *at)?;
                    confined = bound.confines().zip(Some(length));
                    let end = length
                        + i128::from(matches!(bound.usage, Usage::Address | Usage::Decay)).into();
                    self.demand(
                        path,
                        index.at_least(0) & index.below(end),
                        FaultKind::OutOfBounds,
                        *at,
                    )?;
                }
                let stride = self.number(path, stride, *at)?;
                let pointer = self.displace(path, base, index * stride, *at)?;
                let Some((confinement, length)) = confined else {
                    return Ok(pointer);
                };
                let extent = [index * stride, length * stride];
                return self.confine(path, pointer, extent, confinement.overrun);
            }
            Expr::Unary {
                op,
                ty,
                operand,
                at,
            } => match (op, ty, self.number(path, operand, *at)?) {
                (Unary::Negate, Scalar::Int(int), value) => {
                    let guard = &mut self.guard(site, *at);
                    integer::fitted(path, guard, Binary::Subtract, *int, -value)?
                }
                (Unary::Complement, Scalar::Int(int), value) => {
                    Term::from(int.range().0 + int.range().1) - value
                }
                (_, _, key) => float::opposite(path, key)?,
            },
            Expr::Binary {
                op,
                ty,
                left,
                right,
                at,
            } => match (
                ty,
                self.number(path, left, *at)?,
                self.number(path, right, *at)?,
            ) {
                (Scalar::Int(int), a, b) => {
                    integer::binary(path, &mut self.guard(site, *at), *op, *int, a, b)?
                }
                // gcc turns some subtractions from zero into a negation, which gives a zero or a NaN the opposite sign.
                (Scalar::Float(_), a, b)
                    if *op == Binary::Subtract
                        && !path.is_exact
                        && a.constant() == Some(0)
                        && (left.is_literal() || !self.function().is_variable(right)) =>
                {
                    float::negate_loosely(path, b, b.within((-1, 0)))
                }
                // It may do the same to `0.0 + -x`.
                (Scalar::Float(_), a, b)
                    if *op == Binary::Add
                        && !path.is_exact
                        && [a, b].iter().any(|it| it.constant() == Some(0))
                        && !self.function().is_variable(left)
                        && !self.function().is_variable(right) =>
                {
                    float::add_zero_loosely(path, if a.constant() == Some(0) { b } else { a })
                }
                (Scalar::Float(ty), a, b) => float::binary(path, *op, *ty, a, b)?,
                (Scalar::Extended, ..) => return self.unsupported(path, "long double", *at),
                (Scalar::Pointer, ..) => unreachable!("pointers move by `Expr::Offset`"),
            },
            Expr::Compare {
                op,
                ty,
                left,
                right,
                at,
            } => match (ty, self.evaluate(path, left)?, self.evaluate(path, right)?) {
                (Scalar::Int(_), Value::Number(a), Value::Number(b)) => {
                    integer::compare(*op, a, b).term()
                }
                (Scalar::Float(_), Value::Number(a), Value::Number(b)) => {
                    float::compare(path, *op, a, b)?.term()
                }
                (_, a, b) => self
                    .compare_pointers(path, *op, a.unconfined(), b.unconfined(), *at)?
                    .term(),
            },
            Expr::Convert {
                from,
                to,
                operand,
                at,
            } => match (from, to, self.number(path, operand, *at)?) {
                (Scalar::Int(_), Scalar::Int(to), value) => integer::wrap(path, value, *to)?,
                (Scalar::Int(_), Scalar::Float(to), value) => {
                    float::from_integer(path, value, *to)?
                }
                (_, Scalar::Int(to), key) => {
                    float::to_integer(path, &mut self.guard(site, *at), key, *to)?
                }
                (_, Scalar::Float(Float::F32), key) => float::narrow(path, key)?,
                (Scalar::Float(Float::F32), _, key) => float::widen(path, key)?,
                (_, _, key) => key,
            },
            Expr::Distance { left, right, at } => {
                let (left, right) = (self.evaluate(path, left)?, self.evaluate(path, right)?);
                match (left.unconfined(), right.unconfined()) {
                    (Value::Pointer(one, a), Value::Pointer(other, b))
                        if one == other
                            && !matches!(one, ObjectId::Dead | ObjectId::ClosedStream) =>
                    {
                        a - b
                    }
                    _ => {
                        return self.unsupported(
                            path,
                            "the distance between pointers into different objects",
                            *at,
                        );
                    }
                }
            }
        };
        Ok(Value::Number(number))
    }

    fn compare_pointers(
        &self,
        path: &mut Path,
        op: Comparison,
        a: Value,
        b: Value,
        at: At,
    ) -> Step<Formula> {
        match (a, b) {
            (Value::Pointer(ObjectId::Dead | ObjectId::ClosedStream, _), _)
            | (_, Value::Pointer(ObjectId::Dead | ObjectId::ClosedStream, _)) => {
                self.unsupported(path, "a comparison of a dangling pointer", at)
            }
            (Value::Pointer(one, a), Value::Pointer(other, b)) if one == other => {
                Ok(integer::compare(op, a, b))
            }
            _ if matches!(op, Comparison::Equal | Comparison::NotEqual) => {
                // The end of one object may be the start of another, and equal string literals may be one.
                for (value, other) in [(a, b), (b, a)] {
                    if let (Value::Pointer(id, offset), true) = (value, other != Value::null())
                        && let Some(object) = self.objects.get(&id)
                    {
                        let apart = offset.at_least(0)
                            & offset.below(object.size)
                            & (!object.read_only).into();
                        self.support(
                            path,
                            apart,
                            "a comparison of pointers whose result depends on where objects lie",
                            at,
                        )?;
                    }
                }
                Ok(((a == b) == (op == Comparison::Equal)).into())
            }
            _ => self.unsupported(path, "the order of pointers into different objects", at),
        }
    }
}
