//! Evaluates expressions.

use proofmark_ir::arith::{self, Trap};
use proofmark_ir::{At, Binary, Bound, Callee, Comparison, Expr, FaultKind, Int, Scalar, Usage};

use crate::machine::{Frame, global_address, stream_address};
use crate::state::memory::Object;
use crate::uncertain::{is_nan, may_negate_zero};
use crate::value::{Address, Mark, Value};
use crate::{Ending, Machine, Step, Storage};

fn shown(ty: Scalar, bits: u64) -> String {
    match ty {
        Scalar::Int(int) => int.value(bits).to_string(),
        Scalar::Float(float) => format!("{:?}", float.value(bits)),
        Scalar::Extended | Scalar::Pointer => format!("a {}", ty.name()),
    }
}

impl<'p> Machine<'p> {
    /// Evaluates an expression whose value must be defined, because it determines a branch or an
    /// address.
    #[inline(always)]
    pub(crate) fn evaluate_defined(
        &mut self,
        expr: &'p Expr,
        frame: &Frame<'p>,
        at: At,
    ) -> Step<u64> {
        let value = self.evaluate(expr, frame)?;
        self.require_defined(value, at)
    }

    /// Evaluates an expression. Most operands are constants and registers, so those have an inline
    /// fast path.
    #[inline(always)]
    pub(crate) fn evaluate(&mut self, expr: &'p Expr, frame: &Frame<'p>) -> Step<Value> {
        match expr {
            Expr::Constant(_, bits) => Ok(Value::of(*bits)),
            Expr::Register(register, _)
                if self.registers[frame.registers + register.index()].mark() != Mark::FRESH =>
            {
                Ok(self.registers[frame.registers + register.index()])
            }
            _ => self.compute(expr, frame),
        }
    }

    #[inline(never)]
    fn compute(&mut self, expr: &'p Expr, frame: &Frame<'p>) -> Step<Value> {
        self.spend(1)?;
        let bits = match expr {
            Expr::Constant(_, bits) => *bits,
            Expr::Extended(number, _) => return Ok((*number).into()),
            Expr::Register(register, at) => {
                let name = frame.function.registers[register.index()].name.as_deref();
                return Ok(self.first_read(name.unwrap_or("a variable").to_owned(), *at));
            }
            Expr::Slot(slot) => self.slot_address(*slot, frame)?,
            Expr::Global(global) => global_address(global.index()),
            Expr::Stream(stream) => stream_address(*stream as usize),
            Expr::Function(callee) => self.function_address(*callee)?,
            Expr::Load { ty, address, at } => {
                let address = self.evaluate_defined(address, frame, *at)?;
                return self.load(address, *ty, *at);
            }
            Expr::Unary {
                op,
                ty,
                operand,
                at,
            } => match self.evaluate(operand, frame)? {
                value if !value.is_defined() => return Ok(value),
                value if self.is_exact(*ty) => return self.exact_negate(*ty, value),
                value if *ty == Scalar::Extended => return Ok((-value.extended()).into()),
                value => match arith::unary(*op, *ty, value.bits) {
                    Ok(bits) => bits,
                    Err(_) => {
                        let computed = format!("-({})", shown(*ty, value.bits));
                        return self.overflowed(&computed, *ty, *at);
                    }
                },
            },
            Expr::Convert {
                from,
                to,
                operand,
                at,
            } => match self.evaluate(operand, frame)? {
                value if !value.is_defined() => return Ok(value),
                value if self.is_exact(*from) || self.is_exact(*to) => {
                    return self.exact_convert(*from, *to, value, *at);
                }
                value if *from == Scalar::Extended || *to == Scalar::Extended => {
                    return self.extended_convert(*from, *to, value, *at);
                }
                value => match arith::convert(*from, *to, value.bits) {
                    Ok(bits) => bits,
                    Err(_) => return self.overflowed(&shown(*from, value.bits), *to, *at),
                },
            },
            Expr::Binary {
                op,
                ty,
                left,
                right,
                at,
            } => {
                let operands = [&**left, &**right];
                let (left, right) = (self.evaluate(left, frame)?, self.evaluate(right, frame)?);
                if !(left.is_defined() && right.is_defined()) {
                    return self.with_marked(*op, *ty, left, right, *at);
                }
                if self.is_exact(*ty) {
                    return self.exact_binary(*op, *ty, [left, right]);
                }
                if may_negate_zero(*op, *ty, left, right) {
                    self.note_zero_result(operands, frame);
                }
                if *ty == Scalar::Extended {
                    return self.extended_binary(*op, left, right);
                }
                match arith::binary(*op, *ty, left.bits, right.bits) {
                    Ok(bits) if is_nan(*ty, bits) => {
                        self.note_uncertain_value();
                        bits
                    }
                    Ok(bits) => bits,
                    Err(trap) => return self.trap(trap, *op, *ty, (left.bits, right.bits), *at),
                }
            }
            Expr::Compare {
                op,
                ty,
                left,
                right,
                at,
            } => {
                let (left, right) = (self.evaluate(left, frame)?, self.evaluate(right, frame)?);
                if let Some(unset) = Value::first_marked(&[left, right]) {
                    return Ok(unset);
                }
                let plain = |value: Value| match ty {
                    Scalar::Pointer => Value::of(self.unconfined(value.bits)),
                    _ => value,
                };
                let (left, right) = (plain(left), plain(right));
                match (ty, op) {
                    (Scalar::Pointer, Comparison::Equal | Comparison::NotEqual) => {
                        self.check_comparable(left.bits, right.bits, *at)?
                    }
                    (Scalar::Pointer, _) => _ = self.distance(left.bits, right.bits, *at)?,
                    _ => {}
                }
                if self.is_exact(*ty) {
                    return self.exact_compare(*op, *ty, [left, right], *at);
                }
                if *ty == Scalar::Extended {
                    return self.extended_compare(*op, left, right);
                }
                if let Some(trace) = &mut self.trace {
                    trace.numbers(op, *ty, left.bits, right.bits);
                }
                arith::compare(*op, *ty, left.bits, right.bits).into()
            }
            Expr::Distance { left, right, at } => {
                let (left, right) = (
                    self.evaluate_defined(left, frame, *at)?,
                    self.evaluate_defined(right, frame, *at)?,
                );
                self.distance(self.unconfined(left), self.unconfined(right), *at)?
            }
            Expr::Offset {
                base,
                index,
                stride,
                bound,
                at,
            } => {
                let (base, index) = (self.evaluate(base, frame)?, self.evaluate(index, frame)?);
                if let Some(unset) = Value::first_marked(&[base, index]) {
                    self.reject_postponed(index)?;
                    return Ok(unset);
                }
                let mut confined = None;
                if let Some(bound) = bound {
                    let length = self.evaluate_defined(&bound.length, frame, *at)?;
                    confined = bound.confines().zip(Some(length));
                    if let Some(trace) = self.trace.as_mut().filter(|_| bound.usage != Usage::Decay)
                    {
                        trace.numbers(at, Scalar::Int(Int::I64), index.bits, length);
                    }
                    if index.bits
                        >= length.saturating_add(
                            matches!(bound.usage, Usage::Address | Usage::Decay).into(),
                        )
                    {
                        return Err(self.outside(bound, index.bits as i64, length, *at));
                    }
                }
                let stride = self.evaluate_defined(stride, frame, *at)?;
                let bytes = (index.bits as i64).saturating_mul(stride as i64);
                let pointer = self.displace(base.bits, bytes, *at);
                match confined {
                    Some((confinement, length)) => {
                        let extent = [bytes as u64, length.saturating_mul(stride)];
                        self.confine(pointer, extent, confinement)?
                    }
                    None => pointer,
                }
            }
        };
        Ok(Value::of(bits))
    }

    /// Moves a pointer by `bytes`. Leaving the object is undefined in C, but does no harm until the
    /// pointer is used, so it only records a doubt.
    #[inline(always)]
    pub(crate) fn displace(&mut self, pointer: u64, bytes: i64, at: At) -> u64 {
        let Address { object, offset } = Address::of(pointer);
        let offset = offset
            .saturating_add(bytes)
            .clamp(-Address::MAX_OFFSET, Address::MAX_OFFSET);
        if self
            .objects
            .get(self.address(pointer).object)
            .is_none_or(|object| offset as u64 > object.bytes.len() as u64)
        {
            self.doubt("a pointer that leaves its array", at);
        }
        Address { object, offset }.bits()
    }

    /// Checks that an equality test of two pointers does not depend on memory layout. Pointers into
    /// different objects are unequal unless the objects may share an address: a block may reuse the
    /// memory of a freed one, equal literals may be merged, and one object may start where another
    /// ends.
    fn check_comparable(&mut self, left: u64, right: u64, at: At) -> Step<()> {
        // gcc returns NULL for the address of a local, and `malloc` may hand out a freed address again.
        if [left, right].iter().any(|&it| it != 0 && self.is_dead(it)) {
            self.note_uncertain_value();
        }
        let [left, right] = [left, right].map(Address::of);
        let (Some(one), Some(other)) = (
            self.objects.get(left.object),
            self.objects.get(right.object),
        ) else {
            return Ok(());
        };
        let is_inside = |object: &Object, offset: i64| {
            object.storage == Storage::Foreign || (offset as u64) < object.bytes.len() as u64
        };
        let is_certain = left.object == right.object
            || left.object.min(right.object) == 0
            || is_inside(one, left.offset)
                && is_inside(other, right.offset)
                && !(one.read_only
                    && other.read_only
                    && one.bytes.get(left.offset as usize..)
                        == other.bytes.get(right.offset as usize..));
        if is_certain {
            Ok(())
        } else {
            Err(self.unsupported(
                "a comparison of pointers whose result depends on where objects lie",
                at,
            ))
        }
    }

    fn distance(&self, left: u64, right: u64, at: At) -> Step<u64> {
        match Address::of(left).object == Address::of(right).object {
            true => Ok(left.wrapping_sub(right)),
            false => Err(self.unsupported(
                "the order of, or the distance between, pointers into different objects",
                at,
            )),
        }
    }

    fn function_address(&mut self, callee: Callee) -> Step<u64> {
        if let Some((_, address)) = self.callees.iter().find(|(known, _)| *known == callee) {
            return Ok(*address);
        }
        let address = self.allocate("a function", Storage::Foreign, 0, true)?;
        self.callees.push((callee, address));
        Ok(address)
    }

    #[cold]
    fn with_marked(
        &mut self,
        op: Binary,
        ty: Scalar,
        left: Value,
        right: Value,
        at: At,
    ) -> Step<Value> {
        let marked = Value::first_marked(&[left, right]).unwrap_or(left);
        let is_zero = |value: Value| value.is_defined() && value.bits == 0;
        match (op, ty) {
            (Binary::Multiply | Binary::And, Scalar::Int(_))
                if (is_zero(left) || is_zero(right)) && self.postponed(marked).is_none() =>
            {
                Ok(Value::of(0))
            }
            // The divisor must be defined, since it determines whether the program crashes.
            (Binary::Divide | Binary::Remainder, Scalar::Int(_)) => {
                let divisor = self.require_defined(right, at)?;
                self.check_right(op, ty, divisor, at).map(|()| marked)
            }
            (Binary::ShiftLeft | Binary::ShiftRight, _) => {
                self.reject_postponed(right)?;
                if right.is_defined() {
                    self.check_right(op, ty, right.bits, at)?;
                }
                Ok(marked)
            }
            _ => Ok(marked),
        }
    }

    /// Ends the run if a division or a shift is undefined whatever its left operand is.
    fn check_right(&mut self, op: Binary, ty: Scalar, right: u64, at: At) -> Step<()> {
        match arith::binary(op, ty, 0, right) {
            Ok(_) => Ok(()),
            Err(trap) => self.trap(trap, op, ty, (0, right), at).map(drop),
        }
    }

    /// Handles an undefined operation: returns its value if the run can continue, and otherwise the
    /// fault.
    #[cold]
    fn trap(
        &mut self,
        trap: Trap,
        op: Binary,
        ty: Scalar,
        (left, right): (u64, u64),
        at: At,
    ) -> Step<Value> {
        let computed = || format!("{} {} {}", shown(ty, left), op.symbol(), shown(ty, right));
        let too_large = || {
            format!(
                "computes {}, which does not fit in {}",
                computed(),
                ty.name()
            )
        };
        let description = match (trap, ty) {
            (Trap::SignedShift, Scalar::Int(int)) => {
                self.tolerate(trap.into(), at, || match int.value(left) < 0 {
                    true => format!(
                        "computes {}, but a negative number cannot be shifted left",
                        computed()
                    ),
                    false => too_large(),
                });
                return Ok(Value::of(arith::shift_left(int, left, right)));
            }
            (Trap::DivisionOverflow, _) => too_large(),
            (Trap::Overflow, _) => return self.overflowed(&computed(), ty, at),
            (Trap::DivisionByZero, _) => "divides by zero".to_owned(),
            (Trap::Shift | Trap::SignedShift, _) => format!(
                "shifts by {}, but {} can be shifted only by 0 to {}",
                right as i64,
                ty.name(),
                ty.size() * 8 - 1
            ),
        };
        Err(self.fault(trap.into(), at, description))
    }

    #[cold]
    fn outside(&self, bound: &Bound, index: i64, length: u64, at: At) -> Box<Ending> {
        let verb = match bound.usage {
            Usage::Read => "reads",
            Usage::Write => "writes",
            Usage::Address | Usage::Decay => "takes the address of",
        };
        let name = &bound.name;
        let elements = match length {
            0 => "no elements".to_owned(),
            1 => "only element 0".to_owned(),
            _ => format!("{length} elements, 0 to {}", length - 1),
        };
        self.fault(
            FaultKind::OutOfBounds,
            at,
            format!("{verb} {name}[{index}], but {name} has {elements}"),
        )
    }
}
