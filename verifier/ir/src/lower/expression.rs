//! Lowers expressions: names, members, casts and conversions.
//!
//! Side effects are emitted as instructions at once. What remains is a pure expression tree, which
//! its consumer evaluates later. This reorders operands, which is harmless if `order` finds no
//! conflict.

use lang_c::ast::{
    BinaryOperator, CastExpression, CompoundLiteral, Expression, MemberExpression, MemberOperator,
};
use lang_c::span::Node;

use super::build::{displaced, load};
use super::condition::omits_operand;
use super::operand::{Operand, Part, Place, Value};
use super::order::Location;
use super::spelling::Spelling;
use super::{Lowered, Lowering, Symbol};
use crate::{At, Expr, Extended, Instruction, Int, Scalar, Stream, Type, arith};

impl Lowering<'_> {
    pub(super) fn value(&mut self, expression: &Node<Expression>) -> Lowered<Value> {
        let operand = self.operand(expression)?;
        self.load(operand)
    }

    /// Evaluates an expression whose value is not used.
    pub(super) fn effect(&mut self, expression: &Node<Expression>) -> Lowered<()> {
        let at = self.at(expression.span);
        match &expression.node {
            Expression::Call(call) => self.call(call, false).map(drop),
            Expression::Comma(parts) => parts.iter().try_for_each(|part| self.effect(part)),
            Expression::Cast(cast)
                if self.unevaluated(|this| this.type_name(&cast.node.type_name))? == Type::Void =>
            {
                self.effect(&cast.node.expression)
            }
            Expression::Conditional(conditional) if !omits_operand(&conditional.node) => {
                let conditional = &conditional.node;
                let [then, otherwise, join] = [(); 3].map(|()| self.body.block());
                self.branch(&conditional.condition, then, otherwise)?;
                for (block, arm) in [
                    (then, &conditional.then_expression),
                    (otherwise, &conditional.else_expression),
                ] {
                    self.body.current = block;
                    self.effect(arm)?;
                    self.body.fall_into(join);
                }
                Ok(())
            }
            // The second operand's value is not tested, as in `n > 0 && count(n - 1);`.
            Expression::BinaryOperator(logical)
                if let operator @ (BinaryOperator::LogicalAnd | BinaryOperator::LogicalOr) =
                    &logical.node.operator.node =>
            {
                let [second, join] = [(); 2].map(|()| self.body.block());
                match operator {
                    BinaryOperator::LogicalAnd => self.branch(&logical.node.lhs, second, join)?,
                    _ => self.branch(&logical.node.lhs, join, second)?,
                };
                self.body.current = second;
                self.effect(&logical.node.rhs)?;
                self.body.fall_into(join);
                Ok(())
            }
            Expression::UnaryOperator(unary)
                if super::operator::step(&unary.node.operator.node).is_some() =>
            {
                self.increment(unary, false).map(drop)
            }
            Expression::BinaryOperator(binary)
                if super::operator::is_assignment(&binary.node.operator.node) =>
            {
                self.assignment(binary, false).map(drop)
            }
            _ => {
                let value = self.value(expression)?;
                // Naming a variable, as in `(void) unused`, does not use its value.
                if let (Some(scalar), false) = (
                    value.ty.scalar(),
                    matches!(expression.node, Expression::Identifier(_)),
                ) {
                    self.body.save(value.expr, scalar, at);
                }
                Ok(())
            }
        }
    }

    pub(super) fn operand(&mut self, expression: &Node<Expression>) -> Lowered<Operand> {
        let at = self.at(expression.span);
        let value = match &expression.node {
            Expression::Identifier(name) => return self.identifier(&name.node.name, at),
            Expression::StringLiteral(literal) => {
                return self
                    .string_bytes(literal)
                    .map(|bytes| self.string(&bytes, at));
            }
            Expression::Member(member) => return self.member_access(&member.node),
            Expression::CompoundLiteral(literal) => {
                return self.compound_literal(&literal.node, at);
            }
            Expression::UnaryOperator(unary) => return self.unary(unary),
            Expression::BinaryOperator(operation) => match operation.node.operator.node {
                BinaryOperator::Index => return self.index(operation),
                BinaryOperator::LogicalAnd | BinaryOperator::LogicalOr => {
                    self.logical(expression, at)?
                }
                _ => self.operation(operation)?,
            },
            Expression::Constant(constant) => self.literal(constant)?,
            Expression::Call(call) => self.call(call, true)?,
            Expression::Cast(cast) => self.cast(&cast.node, at)?,
            Expression::Conditional(conditional) => self.conditional(&conditional.node, at)?,
            Expression::SizeOfTy(of) => {
                let ty = self.type_name(&of.node.0)?;
                self.size_value(&ty, at)?
            }
            Expression::SizeOfVal(of) => {
                let ty = self.type_of(&of.node.0)?;
                self.size_value(&ty, at)?
            }
            Expression::OffsetOf(of) => self.offset_of(&of.node, at)?,
            Expression::Comma(parts) => {
                let (last, others) = parts.split_last().expect("a comma has operands");
                others.iter().try_for_each(|part| self.effect(part))?;
                self.value(last)?
            }
            Expression::Statement(statement) => self.statement_value(statement, at)?,
            Expression::AlignOf(of) => self.alignment_of(&of.node.0, at)?,
            Expression::GenericSelection(_) => return self.unsupported("_Generic", at),
            Expression::VaArg(next) => self.next_argument(&next.node, at)?,
        };
        Ok(Operand::of(value, at))
    }

    pub(super) fn load(&mut self, operand: Operand) -> Lowered<Value> {
        let Operand {
            place,
            ty,
            part,
            at,
        } = operand;
        if let Some(expr) = self.folded_variable(&place, &ty) {
            return Ok(Value { expr, ty });
        }
        let expr = match (place, &ty) {
            (_, Type::Opaque(what)) => return self.unsupported(*what, at),
            (Place::Rvalue(expr), _) => expr,
            (Place::Bits(address, field), _) => return self.load_bit_field(address, field, at),
            (Place::Register(register), _) => {
                self.linked.effects.read(Location::Register(register));
                Expr::Register(register, at)
            }
            (Place::Memory(address), Type::Array(..)) => self.decay(address, &ty, part, at)?,
            (Place::Memory(address), Type::Function(_) | Type::Void) => address,
            (Place::Memory(address), _) => {
                self.linked.effects.read(Location::of(&address));
                if self.is_errno(&address) {
                    self.require_known_errno(address.clone(), at);
                }
                let address = self.test_hazards(address, &ty, at);
                match ty.scalar() {
                    Some(ty) => load(ty, address, at),
                    None => address,
                }
            }
        };
        Ok(Value {
            expr,
            ty: super::declarator::decayed(ty),
        })
    }

    /// In the eager evaluation order, evaluates an operand now, before the operands that follow it.
    pub(super) fn evaluate_if_eager(&mut self, value: Value, at: At) -> Value {
        match value.ty.scalar() {
            Some(scalar) if self.dialect.eager || self.dialect.in_clang_order => Value {
                expr: self.body.save(value.expr, scalar, at),
                ..value
            },
            _ => value,
        }
    }

    /// Stores a scalar, or copies a record.
    pub(super) fn store(&mut self, address: Expr, value: Value, at: At) -> Lowered<()> {
        let instruction = match value.ty.scalar() {
            Some(ty) => Instruction::Store {
                ty,
                address,
                value: value.expr,
                at,
            },
            None => Instruction::Copy {
                to: address,
                from: value.expr,
                size: self.fixed_size(&value.ty, at)?,
                at,
            },
        };
        self.body.emit(instruction);
        Ok(())
    }

    fn identifier(&mut self, name: &str, at: At) -> Lowered<Operand> {
        let stream = [
            ("stdin", Stream::Input),
            ("stdout", Stream::Output),
            ("stderr", Stream::Error),
        ]
        .into_iter()
        .find(|(known, _)| *known == name);
        Ok(match (self.lookup(name).cloned(), stream) {
            (Some(Symbol::Global(_, ty)), Some((_, stream))) => Operand::of(
                Value {
                    expr: Expr::Stream(stream),
                    ty,
                },
                at,
            ),
            (Some(Symbol::Global(id, ty)), None) => Operand::memory(Expr::Global(id), ty, at),
            (Some(Symbol::Register(register, ty)), _) => Operand {
                place: Place::Register(register),
                ty,
                part: None,
                at,
            },
            (Some(Symbol::Slot(slot, ty)), _) => Operand::memory(Expr::Slot(slot), ty, at),
            (Some(Symbol::Unsupported(cause)), _) => return Err(cause),
            (Some(Symbol::Enumerator(value)), _) => {
                Operand::of(Value::integer(Int::I32, value.into()), at)
            }
            (Some(Symbol::Function(ty)), _) => {
                Operand::memory(Expr::Function(self.callee(name, at)?), ty, at)
            }
            (None, _) if ["__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"].contains(&name) => {
                self.string(format!("{}\0", self.body.name).as_bytes(), at)
            }
            _ => return self.unsupported(format!("`{name}`"), at),
        })
    }

    fn member_access(&mut self, member: &MemberExpression) -> Lowered<Operand> {
        let at = self.at(member.operator.span);
        let record = match member.operator.node {
            MemberOperator::Direct => self.operand(&member.expression)?,
            MemberOperator::Indirect => {
                let pointer = self.value(&member.expression)?;
                self.dereference(pointer, at)?
            }
        };
        let program = &mut self.linked.program;
        let is_union =
            matches!(record.ty, Type::Record(id) if program.records[id.index()].is_union);
        program.relies_on_unions |= is_union && self.dialect.strict_aliasing;
        let name = &member.identifier.node.name;
        let (Place::Memory(address) | Place::Rvalue(address), Type::Record(id), Some(field)) =
            (record.place, &record.ty, self.member(&record.ty, name))
        else {
            return self.unsupported("a struct with a member that cannot be laid out", at);
        };
        if is_union {
            self.note_erasure(&field.ty, true, at);
        }
        let address = displaced(address, field.offset, at);
        match field.bit_field {
            Some(bit_field) => self.bit_field(address, bit_field, at),
            None => Ok(Operand {
                part: self.field(*id, name, field.offset, &field.ty),
                ..Operand::memory(address, field.ty, at)
            }),
        }
    }

    pub(super) fn dereference(&self, pointer: Value, at: At) -> Lowered<Operand> {
        let part = Part::behind(&pointer);
        match pointer.ty {
            Type::Pointer(pointee) => Ok(Operand {
                part,
                ..Operand::memory(pointer.expr, (*pointee).clone(), at)
            }),
            _ => self.unsupported("`*` on something that is not a pointer", at),
        }
    }

    fn compound_literal(&mut self, literal: &CompoundLiteral, at: At) -> Lowered<Operand> {
        let ty = self.type_name(&literal.type_name)?;
        if let Type::Int(_) = ty {
            self.linked.longs.note(Spelling::unknown(&ty));
        }
        let initial = self.initial_list(ty, &literal.initializer_list, at)?;
        let ty = initial.ty.clone();
        if self.scopes.len() == 1 {
            let id = self.new_global("a compound literal");
            // The literal may be `const`, which `type_name` does not report, so make it read-only
            // and leave writes to it unmodelled.
            self.define_global(id, initial, true, at)?;
            return Ok(Operand::memory(Expr::Global(id), ty, at));
        }
        let slot = self.new_slot("a compound literal", ty.clone());
        self.initialize(slot, initial, at)?;
        Ok(Operand::memory(Expr::Slot(slot), ty, at))
    }

    fn cast(&mut self, cast: &CastExpression, at: At) -> Lowered<Value> {
        let ty = self.type_name(&cast.type_name)?;
        if ty == Type::Void {
            return self.effect(&cast.expression).map(|()| Value::VOID);
        }
        let value = self.value(&cast.expression)?;
        self.permit_cast(&value.ty, &ty, at)?;

        Ok(Value {
            expr: self.convert(value, &ty, at)?,
            ty,
        })
    }

    pub(super) fn convert(&mut self, value: Value, to: &Type, at: At) -> Lowered<Expr> {
        match (value.ty.scalar(), to.scalar()) {
            (Some(Scalar::Pointer), Some(Scalar::Pointer)) => {
                self.note_conversion(&value, to, at)?;
                self.as_elements(value, Some(to), at)
            }
            (Some(from), Some(to)) if from == to => Ok(value.expr),
            (Some(Scalar::Pointer), Some(Scalar::Int(Int::Bool))) => {
                let (expr, ty) = (self.truth(value, at)?, Type::INT);
                self.convert(Value { expr, ty }, to, at)
            }
            (Some(Scalar::Int(_)), Some(Scalar::Pointer))
            | (Some(Scalar::Pointer), Some(Scalar::Int(_))) => match (value.expr, to.scalar()) {
                (Expr::Constant(_, 0), Some(to)) => Ok(Expr::Constant(to, 0)),
                _ => self.unsupported("a conversion between a pointer and an integer", at),
            },
            (Some(from), Some(to)) if from != Scalar::Pointer && to != Scalar::Pointer => {
                Ok(match value.expr {
                    Expr::Constant(_, bits) if to == Scalar::Extended => {
                        Expr::Extended(Extended::widen(from, bits), at)
                    }
                    Expr::Extended(number, _) if let Ok(bits) = number.narrow(to) => {
                        Expr::Constant(to, bits)
                    }
                    Expr::Constant(_, bits) if let Ok(bits) = arith::convert(from, to, bits) => {
                        Expr::Constant(to, bits)
                    }
                    operand => Expr::Convert {
                        from,
                        to,
                        operand: Box::new(operand),
                        at,
                    },
                })
            }
            _ => match to {
                Type::Record(_) if *to == value.ty => Ok(value.expr),
                Type::Opaque(what) => self.unsupported(*what, at),
                _ => self.unsupported("this conversion", at),
            },
        }
    }
}
