//! How a run handles undefined behaviour that is harmless as long as its value is not used.
//!
//! | | the reference | the submission, in a proof | the submission, in a search for faults |
//! | --- | --- | --- | --- |
//! | a signed left shift, or `%d` for a `long` that fits | goes on | goes on | an alarm, and goes on |
//! | an overflow that may stay unused | goes on with 0 | an alarm | an alarm, and goes on with 0 |
//! | a missing result that may stay unused | goes on | an alarm when it is read | an alarm, and goes on with 0 |
//! | an uninitialized integer that is only assigned on | goes on | an alarm when it is used | an alarm |
//!
//! The reference's path is dropped only where the value is surely used, since only then is the input invalid. On a
//! valid input nothing uses the value, so any number may stand for it.

use proofmark_ir::arith::Trap;
use proofmark_ir::{At, Binary, Call, Expr, FaultKind, Scalar};
use proofmark_smt::Formula;

use crate::memory::{Contents, Object};
use crate::program_info::Site;
use crate::{Cause, Path, Step, Thread, UbPolicy, Value, range_of};

/// The operands of an integer operation that cannot stop the program, whatever their values are.
fn harmless_operands(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Binary {
            op: Binary::Add | Binary::Subtract | Binary::Multiply,
            ty: Scalar::Int(_),
            left,
            right,
            ..
        } => vec![left, right],
        Expr::Convert {
            from: Scalar::Int(_),
            to: Scalar::Int(_),
            operand,
            ..
        } => vec![operand],
        _ => Vec::new(),
    }
}

impl<'c> Thread<'c> {
    fn is_surely_used(&self, site: Site) -> bool {
        self.context.program_info.is_surely_used(site)
    }

    fn seeks_faults(&self, path: &Path) -> bool {
        self.ub_policy == UbPolicy::Avoid && path.seeks_faults
    }

    fn cause(&self, kind: FaultKind, at: At) -> Cause {
        Cause::Fault(kind, self.context.program_info.program.line(at).clone())
    }

    /// Handles harmless undefined behaviour, which occurs where `condition` fails. Only a search for faults raises an
    /// alarm for it.
    pub(crate) fn tolerate(
        &self,
        path: &mut Path,
        condition: Formula,
        kind: FaultKind,
        at: At,
    ) -> Step<()> {
        if self.seeks_faults(path) {
            path.suspect(condition, || self.cause(kind, at))?;
        }
        Ok(())
    }

    /// In a search for faults, raises an alarm if `condition` may fail, and continues with a value whose use would then
    /// be a fault. Returns the condition under which the value is defined.
    fn go_past(
        &self,
        path: &mut Path,
        condition: Formula,
        kind: FaultKind,
        at: At,
    ) -> Step<Formula> {
        if path.suspect(condition, || self.cause(kind, at))? {
            return Ok(true.into());
        }
        path.passed.push((self.cause(kind, at), !condition));
        Ok(condition)
    }

    /// The [`crate::integer::Guard`] of the operation at `site`.
    pub(crate) fn guard(
        &self,
        site: Site,
        at: At,
    ) -> impl FnMut(&mut Path, Formula, Trap) -> Step<Formula> {
        move |path, condition, trap| {
            let may_go_on = self.ub_policy == UbPolicy::Assume || self.seeks_faults(path);
            match trap {
                _ if condition.constant() == Some(true) => {}
                Trap::SignedShift => self.tolerate(path, condition, trap.into(), at)?,
                Trap::Overflow if may_go_on && !self.is_surely_used(site) => match self.ub_policy {
                    UbPolicy::Avoid => return self.go_past(path, condition, trap.into(), at),
                    UbPolicy::Assume if path.entails(condition)? => {}
                    UbPolicy::Assume => return Ok(condition),
                },
                Trap::DivisionOverflow if self.ub_policy == UbPolicy::Avoid => {
                    let line = self.context.program_info.program.line(at);
                    path.require(condition, || Cause::DivisionOverflow(line.clone()))?
                }
                _ => self.demand(path, condition, trap.into(), at)?,
            }
            Ok(true.into())
        }
    }

    /// The result of `call` when its function ends at `at` without returning a value of type `ty`.
    pub(crate) fn missing_result(
        &self,
        path: &mut Path,
        call: &Call,
        ty: Scalar,
        at: At,
    ) -> Step<Value> {
        if self.is_surely_used(Site::Call(call)) {
            return self.fault(path, FaultKind::MissingReturn, at);
        }
        if !self.seeks_faults(path) {
            return Ok(Value::Unset);
        }
        self.go_past(path, false.into(), FaultKind::MissingReturn, at)?;
        Ok(match ty {
            Scalar::Int(_) | Scalar::Float(_) => Value::Number(0.into()),
            Scalar::Extended | Scalar::Pointer => Value::Unset,
        })
    }

    /// The value of an expression that is only assigned or returned. A call's missing result is passed on as it is.
    pub(crate) fn copied(&mut self, path: &mut Path, expr: &'c Expr) -> Step<Value> {
        if let Expr::Register(register, _) = expr
            && self.function().registers[register.index()].name.is_none()
            && self.frame().registers[register.index()] == Value::Unset
        {
            return Ok(Value::Unset);
        }
        self.evaluate(path, expr)
    }

    /// The value of an expression that is assigned to a register. In a proof an uninitialized value is passed on too.
    pub(crate) fn assigned(&mut self, path: &mut Path, expr: &'c Expr) -> Step<Value> {
        if self.ub_policy == UbPolicy::Avoid && !path.seeks_faults && self.is_indeterminate(expr) {
            return self.evaluate_the_rest(path, expr).map(|()| Value::Unset);
        }
        self.copied(path, expr)
    }

    /// Whether the expression only passes on the value of an uninitialized integer variable.
    fn is_indeterminate(&mut self, expr: &Expr) -> bool {
        match expr {
            Expr::Register(register, _) => {
                self.frame().registers[register.index()] == Value::Unset
                    && matches!(
                        self.function().registers[register.index()].ty,
                        Scalar::Int(_)
                    )
            }
            Expr::Load {
                ty: Scalar::Int(int),
                address,
                ..
            } if let Expr::Slot(slot) = **address => {
                let is_empty = |it: &Object| matches!(&it.contents, Contents::Cells(cells, false) if cells.is_empty());
                self.function().slots[slot.index()].ty.scalar() == Some(Scalar::Int(*int))
                    && self.objects.get(&self.slot_id(slot)).is_none_or(is_empty)
            }
            // A product with zero has a value.
            Expr::Binary {
                op: Binary::Multiply,
                ty: Scalar::Int(_),
                left,
                right,
                ..
            } => match [&**left, &**right] {
                [Expr::Constant(_, factor), other] | [other, Expr::Constant(_, factor)] => {
                    *factor != 0 && self.is_indeterminate(other)
                }
                factors => factors.iter().all(|it| self.is_indeterminate(it)),
            },
            _ => (harmless_operands(expr).iter()).any(|operand| self.is_indeterminate(operand)),
        }
    }

    /// Evaluates the parts of an indeterminate expression that have a value, since they may have faults of their own.
    fn evaluate_the_rest(&mut self, path: &mut Path, expr: &'c Expr) -> Step<()> {
        match self.is_indeterminate(expr) {
            true => (harmless_operands(expr).into_iter())
                .try_for_each(|it| self.evaluate_the_rest(path, it)),
            false => self.evaluate(path, expr).map(drop),
        }
    }

    /// The argument of `exit`. A missing result may be any status.
    pub(crate) fn exit_status(&mut self, path: &mut Path, expr: &'c Expr) -> Step<Value> {
        Ok(match self.copied(path, expr)? {
            Value::Unset => Value::Number(path.arbitrary(range_of(Scalar::INT)).variable()),
            status => status,
        })
    }
}
