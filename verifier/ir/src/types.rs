//! C's types as gcc lays them out on 64-bit Linux, and the scalars that the IR computes with.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{RecordId, Register};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Int {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
}

impl Int {
    #[inline]
    pub fn size(self) -> u64 {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 => 4,
            Self::I64 | Self::U64 => 8,
        }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        self.size() as u32 * 8
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The least and the greatest value.
    #[inline]
    pub fn range(self) -> (i128, i128) {
        match self {
            Self::Bool => (0, 1),
            _ if self.is_signed() => (-(1 << (self.bits() - 1)), (1 << (self.bits() - 1)) - 1),
            _ => (0, (1 << self.bits()) - 1),
        }
    }

    #[inline]
    pub fn holds(self, value: i128) -> bool {
        let (least, greatest) = self.range();
        (least..=greatest).contains(&value)
    }

    /// Truncates `bits` to this type, and sign- or zero-extends it to 64 bits. Every integer value
    /// is kept in this form.
    #[inline]
    pub fn wrap(self, bits: u64) -> u64 {
        // Shifts, since a `match` would cost the interpreter an indirect jump for each operation.
        let unused = 64 - self.bits();
        match self.is_signed() {
            true => (((bits << unused) as i64) >> unused) as u64,
            false => bits << unused >> unused,
        }
    }

    /// The number that wrapped `bits` stand for.
    #[inline]
    pub fn value(self, bits: u64) -> i128 {
        if self == Self::U64 {
            bits.into()
        } else {
            (bits as i64).into()
        }
    }

    #[inline]
    pub fn promoted(self) -> Self {
        self.max(Self::I32)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "_Bool",
            Self::I8 => "char",
            Self::U8 => "unsigned char",
            Self::I16 => "short",
            Self::U16 => "unsigned short",
            Self::I32 => "int",
            Self::U32 => "unsigned int",
            Self::I64 => "long",
            Self::U64 => "unsigned long",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Float {
    F32,
    F64,
}

impl Float {
    #[inline]
    pub fn value(self, bits: u64) -> f64 {
        match self {
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
        }
    }

    /// The bits of `value`, rounded to this type.
    #[inline]
    pub fn bits(self, value: f64) -> u64 {
        match self {
            Self::F32 => (value as f32).to_bits().into(),
            Self::F64 => value.to_bits(),
        }
    }
}

/// Ordered so that the usual arithmetic conversions pick the greater of two promoted types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Scalar {
    Int(Int),
    Float(Float),
    /// `long double`. Its values are [`crate::Extended`], not 64 bits.
    Extended,
    Pointer,
}

impl Scalar {
    pub const CHAR: Self = Self::Int(Int::I8);
    pub const INT: Self = Self::Int(Int::I32);
    pub const LONG: Self = Self::Int(Int::I64);
    pub const SIZE: Self = Self::Int(Int::U64);
    pub const FLOAT: Self = Self::Float(Float::F32);
    pub const DOUBLE: Self = Self::Float(Float::F64);

    #[inline]
    pub fn size(self) -> u64 {
        match self {
            Self::Int(int) => int.size(),
            Self::Float(Float::F32) => 4,
            Self::Float(Float::F64) | Self::Pointer => 8,
            Self::Extended => 16,
        }
    }

    pub fn is_floating(self) -> bool {
        matches!(self, Self::Float(_) | Self::Extended)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Int(int) => int.name(),
            Self::Float(Float::F32) => "float",
            Self::Float(Float::F64) => "double",
            Self::Extended => "long double",
            Self::Pointer => "pointer",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Void,
    Int(Int),
    Float(Float),
    Extended,
    Pointer(Arc<Type>),
    Array(Arc<Type>, Length),
    Record(RecordId),
    Function(Arc<Signature>),
    /// A type that may be named and pointed to, but that the IR cannot compute with.
    Opaque(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Length {
    Fixed(u64),
    /// The length is in a `long` register, which is set where the array is declared.
    Variable(Register),
    Unknown,
}

impl Type {
    pub const INT: Self = Self::Int(Int::I32);
    pub const LONG: Self = Self::Int(Int::I64);
    pub const SIZE: Self = Self::Int(Int::U64);

    pub fn pointer(self) -> Self {
        Self::Pointer(Arc::new(self))
    }

    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Int(int) => Some(Scalar::Int(*int)),
            Self::Float(float) => Some(Scalar::Float(*float)),
            Self::Extended => Some(Scalar::Extended),
            Self::Pointer(_) => Some(Scalar::Pointer),
            _ => None,
        }
    }

    /// The size and the alignment, where they are known before the program runs.
    pub fn layout(&self, records: &[Record]) -> Option<Layout> {
        match self {
            Self::Array(element, Length::Fixed(length)) => {
                let layout = element.layout(records)?;
                Some(Layout {
                    size: layout.size.checked_mul(*length)?,
                    ..layout
                })
            }
            Self::Record(id) => records[id.index()].layout,
            _ => self.scalar().map(|scalar| Layout {
                size: scalar.size(),
                align: scalar.size(),
            }),
        }
    }

    /// The type of an array's innermost elements, or else this type.
    pub fn innermost(&self) -> &Self {
        match self {
            Self::Array(element, _) => element.innermost(),
            _ => self,
        }
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Int(int) => Self::Int(int),
            Scalar::Float(float) => Self::Float(float),
            Scalar::Extended => Self::Extended,
            Scalar::Pointer => Self::Void.pointer(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    pub result: Type,
    /// `None` for a declaration without a prototype.
    pub parameters: Option<Vec<Type>>,
    pub variadic: bool,
}

/// A struct or a union.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub tag: Option<String>,
    /// The first name that a `typedef` gives it.
    pub alias: Option<String>,
    pub is_union: bool,
    pub fields: Vec<Field>,
    /// `None` while it is incomplete, or if it has a member that the IR cannot lay out.
    pub layout: Option<Layout>,
}

#[derive(Clone, Debug)]
pub struct Field {
    /// `None` for an anonymous struct or union.
    pub name: Option<String>,
    /// For a bit-field this is opaque, since it cannot be accessed as a scalar.
    pub ty: Type,
    pub offset: u64,
    pub bit_field: Option<BitField>,
}

#[derive(Clone, Copy, Debug)]
pub struct BitField {
    /// The declared type.
    pub int: Int,
    /// The position of its lowest bit in its first byte.
    pub start: u32,
    pub width: u32,
}
