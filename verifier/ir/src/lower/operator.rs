//! C's operators, with their conversions made explicit and constants folded.

use lang_c::ast::{
    BinaryOperator, BinaryOperatorExpression, Expression, UnaryOperator, UnaryOperatorExpression,
};
use lang_c::span::Node;

use super::build::{binary, comparison, length_of, offset};
use super::operand::{Operand, Part, Place, Value};
use super::order::Location;
use super::{Lowered, Lowering};
use crate::{
    At, Binary, Bound, Comparison, Expr, Instruction, Int, Length, Scalar, Type, Unary, Usage,
    arith,
};

enum Meaning {
    Arithmetic(Binary),
    Comparison(Comparison),
    /// An assignment, with its operator if it is compound.
    Assignment(Option<Binary>),
}

fn meaning(operator: &BinaryOperator) -> Option<Meaning> {
    use BinaryOperator as C;
    let arithmetic = [
        (C::Plus, C::AssignPlus, Binary::Add),
        (C::Minus, C::AssignMinus, Binary::Subtract),
        (C::Multiply, C::AssignMultiply, Binary::Multiply),
        (C::Divide, C::AssignDivide, Binary::Divide),
        (C::Modulo, C::AssignModulo, Binary::Remainder),
        (C::ShiftLeft, C::AssignShiftLeft, Binary::ShiftLeft),
        (C::ShiftRight, C::AssignShiftRight, Binary::ShiftRight),
        (C::BitwiseAnd, C::AssignBitwiseAnd, Binary::And),
        (C::BitwiseOr, C::AssignBitwiseOr, Binary::Or),
        (C::BitwiseXor, C::AssignBitwiseXor, Binary::Xor),
    ];
    match operator {
        C::Assign => Some(Meaning::Assignment(None)),
        C::Equals => Some(Meaning::Comparison(Comparison::Equal)),
        C::NotEquals => Some(Meaning::Comparison(Comparison::NotEqual)),
        C::Less => Some(Meaning::Comparison(Comparison::Less)),
        C::LessOrEqual => Some(Meaning::Comparison(Comparison::LessOrEqual)),
        C::Greater => Some(Meaning::Comparison(Comparison::Greater)),
        C::GreaterOrEqual => Some(Meaning::Comparison(Comparison::GreaterOrEqual)),
        _ => arithmetic.into_iter().find_map(|(plain, compound, op)| {
            (*operator == plain)
                .then_some(Meaning::Arithmetic(op))
                .or((*operator == compound).then_some(Meaning::Assignment(Some(op))))
        }),
    }
}

pub(super) fn is_assignment(operator: &BinaryOperator) -> bool {
    matches!(meaning(operator), Some(Meaning::Assignment(_)))
}

/// For `++` and `--`: the operation, and whether the result is the earlier value.
pub(super) fn step(operator: &UnaryOperator) -> Option<(Binary, bool)> {
    match operator {
        UnaryOperator::PreIncrement => Some((Binary::Add, false)),
        UnaryOperator::PreDecrement => Some((Binary::Subtract, false)),
        UnaryOperator::PostIncrement => Some((Binary::Add, true)),
        UnaryOperator::PostDecrement => Some((Binary::Subtract, true)),
        _ => None,
    }
}

/// Records how the last subscript of an address is used. Access to a member of an element requires
/// the whole element to be in bounds.
fn mark_usage(address: &mut Expr, usage: Usage) {
    if let Expr::Offset { base, bound, .. } = address {
        if let Some(bound) = bound.as_mut().filter(|bound| bound.usage != Usage::Decay) {
            bound.usage = usage;
        }
        let is_confined = matches!(&**base, Expr::Offset { bound: Some(bound), .. } if bound.confines().is_some());
        if usage == Usage::Write && !is_confined {
            mark_usage(base, usage);
        }
    }
}

impl Lowering<'_> {
    fn promoted(&self, ty: &Type, at: At) -> Lowered<Scalar> {
        match ty {
            Type::Int(int) => Ok(Scalar::Int(int.promoted())),
            Type::Float(float) => Ok(Scalar::Float(*float)),
            Type::Extended => Ok(Scalar::Extended),
            _ => self.unsupported("arithmetic on something that is not a number", at),
        }
    }

    /// The usual arithmetic conversions.
    pub(super) fn common(&self, left: &Type, right: &Type, at: At) -> Lowered<Scalar> {
        Ok(self.promoted(left, at)?.max(self.promoted(right, at)?))
    }

    pub(super) fn unary(&mut self, unary: &Node<UnaryOperatorExpression>) -> Lowered<Operand> {
        let at = self.at(unary.node.operator.span);
        let inner = &unary.node.operand;
        let value = match unary.node.operator.node {
            UnaryOperator::Indirection => {
                if let Some(errno) = self.errno_behind(&inner.node, at) {
                    return Ok(errno);
                }
                return self
                    .value(inner)
                    .and_then(|pointer| self.dereference(pointer, at));
            }
            UnaryOperator::Address => {
                let operand = self.operand(inner)?;
                let Place::Memory(mut address) = operand.place.clone() else {
                    return self.unsupported("the address of this expression", at);
                };
                if self.is_errno(&address) {
                    return self.unsupported("the address of `errno`", at);
                }
                mark_usage(&mut address, Usage::Address);
                // `&m[ROWS][0]` is a usual way to write the end of a whole matrix.
                if let Expr::Offset {
                    base,
                    bound: Some(_),
                    ..
                } = &mut address
                    && let Expr::Offset {
                        bound: Some(row), ..
                    } = &mut **base
                    && (row.usage, row.confinement) == (Usage::Read, None)
                {
                    row.usage = Usage::Address;
                }
                self.linked.effects.expose(&address);
                Value {
                    expr: self.address_of(address, &operand)?,
                    ty: operand.ty.pointer(),
                }
            }
            UnaryOperator::Negate => {
                let value = self.value(inner)?;
                self.compare(Comparison::Equal, value, Value::integer(Int::I32, 0), at)?
            }
            UnaryOperator::Plus => self.sign(None, inner, at)?,
            UnaryOperator::Minus => self.sign(Some(Unary::Negate), inner, at)?,
            UnaryOperator::Complement => self.sign(Some(Unary::Complement), inner, at)?,
            _ => self.increment(unary, true)?,
        };
        Ok(Operand::of(value, at))
    }

    fn sign(&mut self, op: Option<Unary>, inner: &Node<Expression>, at: At) -> Lowered<Value> {
        let value = self.value(inner)?;
        let ty = self.promoted(&value.ty, at)?;
        let expr = match (op, self.convert(value, &ty.into(), at)?) {
            (None, expr) => expr,
            (Some(op), Expr::Constant(_, bits)) if let Ok(bits) = arith::unary(op, ty, bits) => {
                Expr::Constant(ty, bits)
            }
            (Some(Unary::Negate), Expr::Extended(number, _)) => Expr::Extended(-number, at),
            (Some(op), operand) => Expr::Unary {
                op,
                ty,
                operand: Box::new(operand),
                at,
            },
        };
        Ok(Value {
            expr,
            ty: ty.into(),
        })
    }

    pub(super) fn increment(
        &mut self,
        unary: &Node<UnaryOperatorExpression>,
        used: bool,
    ) -> Lowered<Value> {
        let at = self.at(unary.node.operator.span);
        let (op, yields_earlier) =
            step(&unary.node.operator.node).expect("only `++` and `--` get here");
        let target = self.operand(&unary.node.operand)?;
        // gcc promotes this value as it does the bit-field, and clang gives it the declared type.
        if matches!(target.place, Place::Bits(..)) && self.dialect.clang && used && yields_earlier {
            return self.unsupported(
                "the value of `++` or `--` after a bit-field, under clang",
                at,
            );
        }
        let mut earlier = self.load(target.clone())?;
        if let (Some(scalar), true) = (earlier.ty.scalar(), used && yields_earlier) {
            earlier.expr = self.body.save(earlier.expr, scalar, at);
        }
        let later = self.arithmetic(op, earlier.clone(), Value::integer(Int::I32, 1), at)?;
        let later = self.assign(target, later, used && !yields_earlier, at)?;
        Ok(if yields_earlier { earlier } else { later })
    }

    pub(super) fn assignment(
        &mut self,
        assignment: &Node<BinaryOperatorExpression>,
        used: bool,
    ) -> Lowered<Value> {
        let BinaryOperatorExpression { operator, lhs, rhs } = &assignment.node;
        let at = self.at(operator.span);
        let start = self.linked.effects.mark();
        let mut assigned = None;
        if self.dialect.in_clang_order && !self.dialect.eager {
            let value = self.value(rhs)?;
            assigned = Some(self.evaluate_if_eager(value, at));
        }
        let mut target = self.operand(lhs)?;
        if let (Place::Memory(address), true) = (&mut target.place, self.dialect.eager) {
            *address = self.body.save(address.clone(), Scalar::Pointer, at);
        }
        let earlier = match meaning(&operator.node) {
            Some(Meaning::Assignment(Some(op))) => Some((op, self.load(target.clone())?)),
            _ => None,
        };
        let middle = self.linked.effects.mark();
        let mut value = assigned.map_or_else(|| self.value(rhs), Ok)?;
        let end = self.linked.effects.mark();
        self.linked.effects.unsequenced(&[start, middle, end], at);
        // In `a[i] = a[j] = 0` both stores have one value, so their order does not matter.
        let chained = earlier.is_none()
            && matches!(&rhs.node, Expression::BinaryOperator(inner) if inner.node.operator.node == BinaryOperator::Assign);
        if let Some(location) = location(&target) {
            self.linked
                .effects
                .store_after(start..end - usize::from(chained), location, at);
        }
        if let Some((op, earlier)) = earlier {
            value = self.arithmetic(op, earlier, value, at)?;
        }
        self.assign(target, value, used, at)
    }

    fn assign(&mut self, target: Operand, value: Value, used: bool, at: At) -> Lowered<Value> {
        let expr = match target.place {
            Place::Bits(_, field) => self.bits_for(value, field, at)?,
            _ => self.convert(value, &target.ty, at)?,
        };
        let mut value = Value {
            expr,
            ty: target.ty.clone(),
        };
        if let Some(location) = location(&target) {
            self.linked.effects.write(location);
        }
        match target.place {
            Place::Register(register) => {
                let assigned = std::mem::replace(&mut value.expr, Expr::Register(register, at));
                self.body.emit(Instruction::Assign {
                    register,
                    value: assigned,
                });
            }
            Place::Memory(mut address) => {
                if used {
                    value.expr = self.body.save(
                        value.expr,
                        value.ty.scalar().unwrap_or(Scalar::Pointer),
                        at,
                    );
                }
                mark_usage(&mut address, Usage::Write);
                let address = self.test_hazards(address, &value.ty, at);
                self.store(address, value.clone(), target.at)?;
            }
            Place::Bits(mut address, field) => {
                mark_usage(&mut address, Usage::Write);
                return self.store_bit_field(address, field, value.expr, target.at);
            }
            Place::Rvalue(_) => return self.unsupported("an assignment to this expression", at),
        }
        Ok(value)
    }

    pub(super) fn operation(
        &mut self,
        operation: &Node<BinaryOperatorExpression>,
    ) -> Lowered<Value> {
        let at = self.at(operation.node.operator.span);
        match meaning(&operation.node.operator.node) {
            Some(Meaning::Arithmetic(op)) => {
                let (left, right, ..) = self.operands(&operation.node, at)?;
                if matches!(op, Binary::Divide | Binary::Remainder)
                    && !matches!(right.expr, Expr::Constant(_, 1..))
                {
                    self.linked.effects.read(Location::Trap);
                }
                self.arithmetic(op, left, right, at)
            }
            Some(Meaning::Comparison(op)) => self
                .operands(&operation.node, at)
                .and_then(|(left, right, ..)| self.compare(op, left, right, at)),
            _ => self.assignment(operation, true),
        }
    }

    /// Evaluates both operands. If the first is an array, also returns its length, and which part
    /// of an object it is.
    fn operands(
        &mut self,
        operation: &BinaryOperatorExpression,
        at: At,
    ) -> Lowered<(Value, Value, Length, Option<Part>)> {
        let start = self.linked.effects.mark();
        let mut left = self.operand(&operation.lhs)?;
        let length = if let Type::Array(_, length) = left.ty {
            length
        } else {
            Length::Unknown
        };
        // A subscript has its own bound, so the array need not decay to a confined pointer.
        let part = left
            .part
            .take_if(|_| operation.operator.node == BinaryOperator::Index);
        let left = self.load(left)?;
        let left = self.evaluate_if_eager(left, at);
        let middle = self.linked.effects.mark();
        let right = self.value(&operation.rhs)?;
        let marks = [start, middle, self.linked.effects.mark()];
        self.linked.effects.unsequenced(&marks, at);
        Ok((left, right, length, part))
    }

    pub(super) fn index(&mut self, operation: &Node<BinaryOperatorExpression>) -> Lowered<Operand> {
        let at = self.at(operation.node.operator.span);
        if let Some(value) = self.table_lookup(&operation.node, at)? {
            return Ok(Operand::of(value, at));
        }
        let (left, right, length, part) = self.operands(&operation.node, at)?;
        let confinement = match (part, &left.ty) {
            (Some(part), Type::Pointer(element)) => Some(part.of_element(element, &right.expr)),
            _ => None,
        };
        let moved_pointers = self.linked.program.moves_pointers;
        let mut element = self.arithmetic(Binary::Add, left, right, at)?;
        // A last member of length 0 or 1 is the old way to write a flexible array.
        let flexible = match (length, &operation.node.lhs.node) {
            (Length::Fixed(0 | 1), Expression::Member(member)) => {
                self.is_last_member(&member.node)?
            }
            _ => false,
        };
        // A pointer to the row just past the last is a valid end pointer, as long as it is not
        // indexed itself.
        let is_row = matches!(&element.ty, Type::Pointer(row) if matches!(**row, Type::Array(..)));
        if let (Expr::Offset { base, .. }, Length::Fixed(_) | Length::Variable(_)) =
            (&mut element.expr, length)
        {
            mark_usage(base, Usage::Read);
        }
        if let (Expr::Offset { bound, .. }, Some(length), false) =
            (&mut element.expr, length_of(length, at), flexible)
        {
            *bound = Some(Box::new(Bound {
                length,
                name: self.spelling(operation.node.lhs.span),
                usage: if is_row { Usage::Address } else { Usage::Read },
                confinement,
            }));
            // A bounds-checked subscript cannot move a pointer beyond its array.
            self.linked.program.moves_pointers = moved_pointers;
        }
        self.dereference(element, at)
    }

    fn arithmetic(&mut self, op: Binary, left: Value, right: Value, at: At) -> Lowered<Value> {
        match (op, &left.ty, &right.ty) {
            (Binary::Add, Type::Int(_), Type::Pointer(_)) => self.arithmetic(op, right, left, at),
            (Binary::Add | Binary::Subtract, Type::Pointer(pointee), Type::Int(_)) => {
                self.linked.program.moves_pointers = true;
                let mut stride = self.size(pointee, at)?;
                if op == Binary::Subtract {
                    stride = binary(op, Scalar::LONG, Expr::long(0), stride, at);
                }
                Ok(Value {
                    expr: offset(left.expr, self.convert(right, &Type::LONG, at)?, stride, at),
                    ty: left.ty,
                })
            }
            (Binary::Subtract, Type::Pointer(pointee), Type::Pointer(_)) => {
                let stride = self.size(pointee, at)?;
                let bytes = Expr::Distance {
                    left: Box::new(left.expr),
                    right: Box::new(right.expr),
                    at,
                };
                Ok(Value {
                    expr: binary(Binary::Divide, Scalar::LONG, bytes, stride, at),
                    ty: Type::LONG,
                })
            }
            _ => {
                let shifts = matches!(op, Binary::ShiftLeft | Binary::ShiftRight);
                let ty = if shifts {
                    self.promoted(&left.ty, at)?
                } else {
                    self.common(&left.ty, &right.ty, at)?
                };
                if matches!(ty, Scalar::Float(_) | Scalar::Extended)
                    && !matches!(
                        op,
                        Binary::Add | Binary::Subtract | Binary::Multiply | Binary::Divide
                    )
                {
                    return self.unsupported(format!("`{}` on a floating number", op.symbol()), at);
                }
                let right =
                    self.convert(right, &if shifts { Type::LONG } else { ty.into() }, at)?;
                Ok(Value {
                    expr: binary(op, ty, self.convert(left, &ty.into(), at)?, right, at),
                    ty: ty.into(),
                })
            }
        }
    }

    pub(super) fn compare(
        &mut self,
        op: Comparison,
        left: Value,
        right: Value,
        at: At,
    ) -> Lowered<Value> {
        let ty = match (&left.ty, &right.ty) {
            (Type::Pointer(_), _) | (_, Type::Pointer(_)) => Scalar::Pointer,
            (left, right) => self.common(left, right, at)?,
        };
        let expr = match (
            self.convert(left, &ty.into(), at)?,
            self.convert(right, &ty.into(), at)?,
        ) {
            (Expr::Constant(_, left), Expr::Constant(_, right)) => {
                Expr::Constant(Scalar::INT, arith::compare(op, ty, left, right).into())
            }
            (Expr::Extended(left, _), Expr::Extended(right, _)) => {
                Expr::Constant(Scalar::INT, arith::decide(op, left, right).into())
            }
            (left, right) => comparison(op, ty, left, right, at),
        };
        Ok(Value {
            expr,
            ty: Type::INT,
        })
    }
}

fn location(target: &Operand) -> Option<Location> {
    match &target.place {
        Place::Register(register) => Some(Location::Register(*register)),
        Place::Memory(address) | Place::Bits(address, _) => Some(Location::of(address)),
        Place::Rvalue(_) => None,
    }
}
