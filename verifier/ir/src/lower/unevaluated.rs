//! What is known of an expression without evaluating it: its type, its size, or its constant value.

use lang_c::ast::{Expression, OffsetOfExpression, TypeName};
use lang_c::span::Node;

use super::build::{binary, length_of};
use super::operand::Value;
use super::{Lowered, Lowering};
use crate::{At, Binary, Expr, Int, Length, Scalar, Type};

impl Lowering<'_> {
    /// Runs `lower` in an unreachable block, and discards the effects that it logs.
    pub(super) fn unevaluated<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (current, mark) = (self.body.current, self.linked.effects.mark());
        self.body.current = self.body.block();
        // Later code reuses these positions of the log, and the hazards speak of that code.
        let hazards = std::mem::take(&mut self.linked.hazards);
        let result = lower(self);
        self.linked.hazards = hazards;
        self.body.current = current;
        self.linked.effects.forget_since(mark);
        result
    }

    pub(super) fn type_of(&mut self, expression: &Node<Expression>) -> Lowered<Type> {
        let (mark, registers) = (self.linked.effects.mark(), self.body.registers.len());
        let bit_fields = self.body.bit_fields;
        let (ty, has_effects) = self.unevaluated(|this| {
            this.operand(expression)
                .map(|operand| (operand.ty, this.linked.effects.has_effects_since(mark)))
        })?;
        // Such an expression may have the bit-field's own type, which the IR promotes at once.
        if self.body.bit_fields > bit_fields && matches!(ty, Type::Int(_)) {
            return self.refuse(
                "`sizeof` or `typeof` of a bit-field's value",
                expression.span,
            );
        }
        // C does evaluate an operand whose type has a variable length.
        let mut part = &ty;
        while let Type::Array(inner, _) | Type::Pointer(inner) = part {
            if matches!(part, Type::Array(_, Length::Variable(length)) if has_effects || length.index() >= registers)
            {
                return self.refuse(
                    "`sizeof` or `typeof` that computes an array's length",
                    expression.span,
                );
            }
            part = inner;
        }
        Ok(ty)
    }

    pub(super) fn constant(&mut self, expression: &Node<Expression>) -> Lowered<i128> {
        let value = |this: &mut Self| this.folding_variables(|this| this.value(expression));
        match self.unevaluated(value)?.expr {
            Expr::Constant(Scalar::Int(int), bits) => Ok(int.value(bits)),
            _ => self.refuse(
                "a constant expression that cannot be evaluated",
                expression.span,
            ),
        }
    }

    /// The size of a type in bytes, as a `long`.
    pub(super) fn size(&self, ty: &Type, at: At) -> Lowered<Expr> {
        match ty {
            Type::Array(element, length) if let Some(length) = length_of(*length, at) => {
                Ok(binary(
                    Binary::Multiply,
                    Scalar::LONG,
                    length,
                    self.size(element, at)?,
                    at,
                ))
            }
            Type::Void => Ok(Expr::long(1)),
            _ => self.fixed_size(ty, at).map(|size| Expr::long(size as i64)),
        }
    }

    pub(super) fn fixed_size(&self, ty: &Type, at: At) -> Lowered<u64> {
        match (self.size_of(ty), ty.innermost()) {
            (Some(size), _) => Ok(size),
            (None, Type::Opaque(what)) => self.unsupported(*what, at),
            (None, _) => self.unsupported("a type whose size is not known", at),
        }
    }

    pub(super) fn size_value(&mut self, ty: &Type, at: At) -> Lowered<Value> {
        let size = Value {
            expr: self.size(ty, at)?,
            ty: Type::LONG,
        };
        Ok(Value {
            expr: self.convert(size, &Type::SIZE, at)?,
            ty: Type::SIZE,
        })
    }

    pub(super) fn alignment_of(&mut self, name: &Node<TypeName>, at: At) -> Lowered<Value> {
        let ty = self.type_name(name)?;
        match ty.layout(&self.linked.program.records) {
            Some(layout) => Ok(Value::integer(Int::U64, layout.align.into())),
            None => self.unsupported("the alignment of this type", at),
        }
    }

    pub(super) fn offset_of(&mut self, of: &OffsetOfExpression, at: At) -> Lowered<Value> {
        let ty = self.type_name(&of.type_name)?;
        match self.member(&ty, &of.designator.node.base.node.name) {
            Some(field) if of.designator.node.members.is_empty() => {
                Ok(Value::integer(Int::U64, field.offset.into()))
            }
            _ => self.unsupported("this form of offsetof", at),
        }
    }
}
