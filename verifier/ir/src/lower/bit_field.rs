//! Lowers the accesses to bit-fields.
//!
//! A bit-field is read and written in pieces, one for each byte that it touches. Two functions of
//! the library access such a piece, and track which bits of a byte are initialized. All the rest
//! is ordinary arithmetic on `long`.

use super::build::{binary, displaced};
use super::operand::{Operand, Place, Value};
use super::order::Location;
use super::{Lowered, Lowering};
use crate::{Argument, At, Binary, BitField, Expr, Int, Library, Register, Scalar, Type};

/// The bits of a bit-field that lie in one byte.
struct Piece {
    /// The byte's distance from the bit-field's first one.
    offset: u64,
    /// The position of the lowest bit, in the byte and in the bit-field.
    in_byte: u32,
    in_field: u32,
    width: u32,
}

enum Access {
    Load(Register),
    Store(Expr),
}

impl BitField {
    fn pieces(self) -> impl Iterator<Item = Piece> {
        let end = self.start + self.width;
        (0..end.div_ceil(8)).map(move |byte| {
            let first = self.start.max(8 * byte);
            Piece {
                offset: byte.into(),
                in_byte: first - 8 * byte,
                in_field: first - self.start,
                width: end.min(8 * byte + 8) - first,
            }
        })
    }

    /// The type of its value, after the integer promotions.
    fn promoted(self) -> Type {
        let is_unsigned = self.width == 32 && !self.int.is_signed();
        Type::Int(if is_unsigned { Int::U32 } else { Int::I32 })
    }

    /// The value that the bit-field has with these bits.
    fn value_of(self, bits: Expr, at: At) -> Expr {
        if !self.int.is_signed() {
            return bits;
        }
        let half = 1 << (self.width - 1);
        let raised = low_bits(with(Binary::Add, bits, half, at), self.width, at);
        with(Binary::Subtract, raised, half, at)
    }

    /// For each byte of a constant bit-field, its offset and its bits.
    pub(super) fn bytes(self, bits: u64) -> impl Iterator<Item = (u64, u8)> {
        (self.pieces()).map(move |piece| {
            (
                piece.offset,
                ((bits >> piece.in_field) << piece.in_byte) as u8,
            )
        })
    }
}

fn with(op: Binary, left: Expr, right: i64, at: At) -> Expr {
    binary(op, Scalar::LONG, left, Expr::long(right), at)
}

fn low_bits(number: Expr, width: u32, at: At) -> Expr {
    with(Binary::And, number, (1 << width) - 1, at)
}

impl Lowering<'_> {
    /// The bit-field whose first byte is at `address`.
    pub(super) fn bit_field(&mut self, address: Expr, field: BitField, at: At) -> Lowered<Operand> {
        self.require_narrow(field, at)?;
        self.body.bit_fields += 1;
        Ok(Operand {
            place: Place::Bits(address, field),
            ty: field.promoted(),
            part: None,
            at,
        })
    }

    /// gcc computes with a wider bit-field in a type of just that width, and clang in the declared type.
    fn require_narrow(&self, field: BitField, at: At) -> Lowered<()> {
        match field.width {
            ..=32 => Ok(()),
            _ => self.unsupported("a bit-field of more than 32 bits", at),
        }
    }

    fn access_piece(&mut self, address: &Expr, piece: &Piece, access: Access, at: At) {
        let number =
            |number: u32| Argument::of(Expr::Constant(Scalar::INT, number.into()), Scalar::INT);
        let address = Argument::of(
            displaced(address.clone(), piece.offset, at),
            Scalar::Pointer,
        );
        let mut arguments = vec![address, number(piece.in_byte), number(piece.width)];
        let (function, result) = match access {
            Access::Load(result) => (Library::LoadBits, Some(result)),
            Access::Store(value) => {
                arguments.push(Argument::of(value, Scalar::LONG));
                (Library::StoreBits, None)
            }
        };
        self.body.call_library(function, arguments, result, at);
    }

    fn promoted_value(&mut self, bits: Expr, field: BitField, at: At) -> Lowered<Value> {
        let (expr, ty) = (field.value_of(bits, at), field.promoted());
        let expr = self.convert(
            Value {
                expr,
                ty: Type::LONG,
            },
            &ty,
            at,
        )?;
        Ok(Value { expr, ty })
    }

    pub(super) fn load_bit_field(
        &mut self,
        address: Expr,
        field: BitField,
        at: At,
    ) -> Lowered<Value> {
        self.linked.effects.read(Location::of(&address));
        let mut bits = Expr::long(0);
        for piece in field.pieces() {
            let register = self.body.register(None, Scalar::LONG);
            self.access_piece(&address, &piece, Access::Load(register), at);
            let placed = with(
                Binary::Multiply,
                Expr::Register(register, at),
                1 << piece.in_field,
                at,
            );
            bits = binary(Binary::Add, Scalar::LONG, bits, placed, at);
        }
        self.promoted_value(bits, field, at)
    }

    /// The bits that a bit-field gets from `value`, as a `long` that is not negative.
    pub(super) fn bits_for(&mut self, mut value: Value, field: BitField, at: At) -> Lowered<Expr> {
        self.require_narrow(field, at)?;
        if field.int == Int::Bool {
            let ty = Type::Int(Int::Bool);
            let expr = self.convert(value, &ty, at)?;
            value = Value { expr, ty };
        }
        match value.ty {
            Type::Int(_) => Ok(low_bits(
                self.convert(value, &Type::LONG, at)?,
                field.width,
                at,
            )),
            _ => self.unsupported(
                "a bit-field that is given something other than an integer",
                at,
            ),
        }
    }

    /// Stores the result of [`Self::bits_for`], and returns the value that the bit-field then has.
    pub(super) fn store_bit_field(
        &mut self,
        address: Expr,
        field: BitField,
        bits: Expr,
        at: At,
    ) -> Lowered<Value> {
        // Storing one piece may change what these expressions read.
        let bits = self.body.save(bits, Scalar::LONG, at);
        let address = self.body.save(address, Scalar::Pointer, at);
        for piece in field.pieces() {
            let shifted = with(Binary::ShiftRight, bits.clone(), piece.in_field.into(), at);
            self.access_piece(
                &address,
                &piece,
                Access::Store(low_bits(shifted, piece.width, at)),
                at,
            );
        }
        self.promoted_value(bits, field, at)
    }
}
