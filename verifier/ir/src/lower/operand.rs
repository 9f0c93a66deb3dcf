//! A lowered expression with its C type, as an lvalue or as a value.

use crate::{At, BitField, Expr, Int, Register, Scalar, Type};

/// What an expression yields. For a record, `expr` is its address.
#[derive(Clone)]
pub(super) struct Value {
    pub expr: Expr,
    pub ty: Type,
}

impl Value {
    pub const VOID: Self = Self {
        expr: Expr::Constant(Scalar::INT, 0),
        ty: Type::Void,
    };

    pub fn integer(int: Int, value: i128) -> Self {
        Self {
            expr: Expr::Constant(Scalar::Int(int), value as u64),
            ty: Type::Int(int),
        }
    }
}

/// An expression before lvalue conversion, so it can still be assigned to or have its address
/// taken.
#[derive(Clone)]
pub(super) struct Operand {
    pub place: Place,
    pub ty: Type,
    /// Set for a row or a field.
    pub part: Option<Part>,
    pub at: At,
}

#[derive(Clone)]
pub(super) enum Place {
    Register(Register),
    Memory(Expr),
    /// A bit-field, by the address of its first byte.
    Bits(Expr, BitField),
    Rvalue(Expr),
}

impl Operand {
    pub fn memory(address: Expr, ty: Type, at: At) -> Self {
        Self {
            place: Place::Memory(address),
            ty,
            part: None,
            at,
        }
    }

    /// The address of an operand that is known to be in memory.
    pub fn address(self) -> Expr {
        match self.place {
            Place::Memory(address) => address,
            _ => unreachable!("the operand is in memory"),
        }
    }

    pub fn of(value: Value, at: At) -> Self {
        Self {
            place: Place::Rvalue(value.expr),
            ty: value.ty,
            part: None,
            at,
        }
    }
}

/// A subobject: a row, a field or a union member.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Row {
        is_first: bool,
    },
    /// A field. If it is at the start of its struct, `starts` is the size of that struct.
    Field {
        starts: Option<u64>,
    },
    UnionMember,
}
