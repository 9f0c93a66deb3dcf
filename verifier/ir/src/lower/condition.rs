//! Conditions, and the operators that choose what to evaluate: `&&`, `||` and `?:`.

use lang_c::ast::{BinaryOperator, ConditionalExpression, Expression, UnaryOperator};
use lang_c::span::Node;

use super::operand::Value;
use super::{Lowered, Lowering};
use crate::parse::OMITTED_OPERAND;
use crate::{At, BlockId, Comparison, Exit, Expr, Instruction, Int, Scalar, Type};

impl Lowering<'_> {
    /// An integer that is non-zero when `value` is.
    pub(super) fn truth(&mut self, value: Value, at: At) -> Lowered<Expr> {
        match value.ty {
            Type::Int(_) => Ok(value.expr),
            _ => Ok(self
                .compare(Comparison::NotEqual, value, Value::integer(Int::I32, 0), at)?
                .expr),
        }
    }

    /// Ends the current block with a branch on `condition`. Returns the condition's value, if it is
    /// constant.
    pub(super) fn branch(
        &mut self,
        condition: &Node<Expression>,
        then: BlockId,
        otherwise: BlockId,
    ) -> Lowered<Option<bool>> {
        match &condition.node {
            Expression::UnaryOperator(unary)
                if unary.node.operator.node == UnaryOperator::Negate =>
            {
                Ok(self
                    .branch(&unary.node.operand, otherwise, then)?
                    .map(|truth| !truth))
            }
            Expression::BinaryOperator(logical)
                if matches!(
                    logical.node.operator.node,
                    BinaryOperator::LogicalAnd | BinaryOperator::LogicalOr
                ) =>
            {
                let decisive = logical.node.operator.node == BinaryOperator::LogicalOr;
                let second = self.body.block();
                let left = if decisive {
                    self.branch(&logical.node.lhs, then, second)?
                } else {
                    self.branch(&logical.node.lhs, second, otherwise)?
                };
                self.body.current = second;
                let right = self.branch(&logical.node.rhs, then, otherwise)?;
                Ok(left.and_then(|left| {
                    if left == decisive {
                        Some(decisive)
                    } else {
                        right
                    }
                }))
            }
            _ => {
                let at = self.at(condition.span);
                let value = self.value(condition)?;
                let condition = self.truth(value, at)?;
                Ok(self.jump_if(condition, then, otherwise, at))
            }
        }
    }

    pub(super) fn jump_if(
        &mut self,
        condition: Expr,
        then: BlockId,
        otherwise: BlockId,
        at: At,
    ) -> Option<bool> {
        let (exit, truth) = match condition {
            Expr::Constant(_, 0) => (Exit::Jump(otherwise), Some(false)),
            Expr::Constant(..) => (Exit::Jump(then), Some(true)),
            condition => (
                Exit::Branch {
                    condition,
                    then,
                    otherwise,
                    at,
                },
                None,
            ),
        };
        self.body.end(exit, then);
        truth
    }

    pub(super) fn logical(&mut self, expression: &Node<Expression>, at: At) -> Lowered<Value> {
        let [then, otherwise, join] = [(); 3].map(|()| self.body.block());
        let known = self.branch(expression, then, otherwise)?;
        let register = self.body.register(None, Scalar::INT);
        for (block, truth) in [(then, 1), (otherwise, 0)] {
            self.body.current = block;
            self.body.emit(Instruction::Assign {
                register,
                value: Expr::Constant(Scalar::INT, truth),
            });
            self.body.fall_into(join);
        }
        Ok(known.map_or(
            Value {
                expr: Expr::Register(register, at),
                ty: Type::INT,
            },
            |truth| Value::integer(Int::I32, truth.into()),
        ))
    }

    pub(super) fn conditional(
        &mut self,
        conditional: &ConditionalExpression,
        at: At,
    ) -> Lowered<Value> {
        let [then, otherwise, join] = [(); 3].map(|()| self.body.block());
        let (known, first) = if omits_operand(conditional) {
            let value = self.value(&conditional.condition)?;
            let kept = Value {
                expr: self
                    .body
                    .save(value.expr, value.ty.scalar().unwrap_or(Scalar::Pointer), at),
                ty: value.ty,
            };
            let condition = self.truth(kept.clone(), at)?;
            (self.jump_if(condition, then, otherwise, at), kept)
        } else {
            let known = self.branch(&conditional.condition, then, otherwise)?;
            self.body.current = then;
            (known, self.value(&conditional.then_expression)?)
        };
        let first_end = std::mem::replace(&mut self.body.current, otherwise);
        let second = self.value(&conditional.else_expression)?;
        let ty = match (&first.ty, &second.ty) {
            (Type::Void, _) | (_, Type::Void) => Type::Void,
            (Type::Pointer(_), Type::Pointer(_)) if matches!(first.expr, Expr::Constant(..)) => {
                second.ty.clone()
            }
            (Type::Pointer(_), Type::Pointer(other))
                if **other == Type::Void && !matches!(second.expr, Expr::Constant(..)) =>
            {
                second.ty.clone()
            }
            (Type::Pointer(_) | Type::Record(_), _) => first.ty.clone(),
            (_, Type::Pointer(_)) => second.ty.clone(),
            _ => self.common(&first.ty, &second.ty, at)?.into(),
        };
        let register = self
            .body
            .register(None, ty.scalar().unwrap_or(Scalar::Pointer));
        let mut result = Expr::Register(register, at);
        for (end, arm, truth) in [(first_end, first, true), (self.body.current, second, false)] {
            self.body.current = end;
            if ty != Type::Void {
                match self.convert(arm, &ty, at)? {
                    value if known == Some(truth) => result = value,
                    value => self.body.emit(Instruction::Assign { register, value }),
                }
            }
            self.body.fall_into(join);
        }
        Ok(Value { expr: result, ty })
    }
}

pub(super) fn omits_operand(conditional: &ConditionalExpression) -> bool {
    matches!(&conditional.then_expression.node, Expression::Identifier(name) if name.node.name == OMITTED_OPERAND)
}
