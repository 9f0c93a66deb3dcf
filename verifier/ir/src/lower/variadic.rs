//! Lowers `stdarg.h`, and the calls of variadic functions, as [`crate::variadic`] describes.

use std::sync::Arc;

use lang_c::ast::{CallExpression, Expression, VaArgExpression};
use lang_c::span::Node;

use super::build::{displaced, load};
use super::operand::Value;
use super::order::Location;
use super::{Lowered, Lowering};
use crate::variadic::{NEXT, TYPES, VALUE, code};
use crate::{Argument, At, Callee, Expr, Instruction, Length, Library, Scalar, SlotId, Type};

fn element() -> Type {
    Type::Opaque("the inside of a va_list").pointer()
}

/// `va_list`. Like gcc's, it is an array of 24 bytes, so a function receives a pointer to it.
pub(super) fn list_type() -> Type {
    Type::Array(Arc::new(element()), Length::Fixed(3))
}

impl Lowering<'_> {
    /// Whether a call of a variadic `callee` passes a list. The library takes its arguments one by one.
    pub(super) fn takes_list(&self, callee: &Expr) -> bool {
        match callee {
            Expr::Function(callee) => matches!(callee, Callee::Defined(_)),
            _ => self.linked.defines_variadic,
        }
    }

    /// Replaces the arguments from `start` on with a list. Returns the slots of its nodes.
    pub(super) fn pack_arguments(
        &mut self,
        arguments: &mut Vec<Argument>,
        start: usize,
        at: At,
    ) -> Vec<SlotId> {
        let (mut next, mut nodes) = (Expr::NULL, Vec::new());
        for argument in arguments.drain(start.min(arguments.len())..).rev() {
            let words = VALUE / 8 + argument.ty.size().div_ceil(8);
            let ty = Type::Array(Arc::new(element()), Length::Fixed(words));
            let slot = self.new_slot("an argument", ty);
            self.body.emit(Instruction::Enter {
                slot,
                size: Expr::long(8 * words as i64),
                zeroed: false,
                at,
            });
            let types = self.type_codes([code(Some(argument.ty)), code(argument.pointee)], at);
            for (offset, ty, value) in [
                (NEXT, Scalar::Pointer, next),
                (TYPES, Scalar::Pointer, types),
                (VALUE, argument.ty, argument.value),
            ] {
                self.body.emit(Instruction::Store {
                    ty,
                    address: displaced(Expr::Slot(slot), offset, at),
                    value,
                    at,
                });
            }
            next = Expr::Slot(slot);
            nodes.push(slot);
        }
        arguments.push(Argument::of(next, Scalar::Pointer));
        nodes
    }

    /// The address of a constant that holds these bytes.
    fn type_codes(&mut self, codes: [u8; 2], at: At) -> Expr {
        if let Some(known) = self.linked.type_codes.get(&codes) {
            return known.clone();
        }
        let address = self.string(&codes, at).address();
        self.linked.type_codes.insert(codes, address.clone());
        address
    }

    fn list_address(&mut self, list: &Node<Expression>, at: At) -> Lowered<Expr> {
        let mut operand = self.operand(list)?;
        operand.part = None;
        match self.load(operand)? {
            Value { expr, ty } if ty == element().pointer() => {
                self.linked.effects.write(Location::of(&expr));
                Ok(expr)
            }
            _ => self.unsupported("this use of a va_list", at),
        }
    }

    /// Lowers `va_start`, `va_copy` or `va_end`.
    pub(super) fn list_operation(
        &mut self,
        name: &str,
        call: &CallExpression,
        at: At,
    ) -> Lowered<Value> {
        let (list, value) = match (name, &call.arguments[..], self.body.list) {
            ("va_start", [list, ..], Some(given)) => (list, Some(Expr::Register(given, at))),
            ("va_copy", [list, source], _) => {
                let source = self.list_address(source, at)?;
                (list, Some(load(Scalar::Pointer, source, at)))
            }
            ("va_end", [list], _) => (list, None),
            _ => return self.unsupported(format!("this use of `{name}`"), at),
        };
        let address = self.list_address(list, at)?;
        self.body.emit(Instruction::Store {
            ty: Scalar::Pointer,
            value: value.unwrap_or_else(|| address.clone()),
            address,
            at,
        });
        Ok(Value::VOID)
    }

    pub(super) fn next_argument(&mut self, next: &VaArgExpression, at: At) -> Lowered<Value> {
        let ty = self.type_name(&next.type_name)?;
        let Some(scalar) = ty.scalar() else {
            return self.unsupported("`va_arg` of something other than a number or a pointer", at);
        };
        self.note_erasure(&ty, true, at);
        let wanted = Expr::Constant(Scalar::INT, code(Some(scalar)).into());
        let arguments = vec![
            Argument::of(self.list_address(&next.va_list, at)?, Scalar::Pointer),
            Argument::of(wanted, Scalar::INT),
        ];
        let callee = Expr::Function(Callee::Library(Library::NextArgument));
        let address = self.emit_call(callee, arguments, false, element(), true, at)?;
        Ok(Value {
            expr: self.body.save(load(scalar, address.expr, at), scalar, at),
            ty,
        })
    }
}
