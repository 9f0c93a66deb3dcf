//! Values that carry a mark, which tracks whether they are initialized.
//!
//! Copying an uninitialized value, or computing with it, is not a fault. It becomes one when the
//! value determines a branch, an address or the output, and is then reported at the line that first
//! read it. A value that overflowed, or that a function failed to return, is marked in the same
//! way.

use proofmark_ir::{At, Extended, Scalar};

/// The shadow state of a value or of a byte of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mark(pub u16);

impl Mark {
    /// A byte that has not been written since its object was created. The mark is 0 so that large
    /// objects cost nothing until they are used.
    pub const UNTOUCHED: Self = Self(0);
    pub const DEFINED: Self = Self(1);
    /// A byte of a stored pointer.
    pub const POINTER: Self = Self(2);
    /// Uninitialized, and not read yet.
    pub const FRESH: Self = Self(3);

    /// The mark of each byte of a defined value in memory.
    #[inline(always)]
    pub fn of_stored(ty: Scalar, bits: u64) -> Self {
        match ty {
            Scalar::Pointer if bits != 0 => Self::POINTER,
            _ => Self::DEFINED,
        }
    }

    /// Uninitialized, and first read at `at`.
    pub fn read_at(at: At) -> Self {
        Self(at.0 + 4)
    }

    /// Where an uninitialized value was first read, if it has been.
    pub fn origin(self) -> Option<At> {
        self.0
            .checked_sub(4)
            .filter(|_| self.0 < Self::POSTPONED)
            .map(At)
    }

    /// Marks from this one on refer to postponed faults. They lie above the marks of all lines.
    const POSTPONED: u16 = At::LIMIT as u16 + 5;

    /// The mark for the postponed fault at `position`, or `None` if the marks have run out.
    pub fn postponed(position: usize) -> Option<Self> {
        Self::POSTPONED
            .checked_add(position.try_into().ok()?)
            .filter(|&mark| mark < Self::PARTIAL)
            .map(Self)
    }

    /// Marks from this one on are those of bytes in which only some bit-fields are initialized. No
    /// value has such a mark.
    const PARTIAL: u16 = 0xff00;

    /// The mark of a byte in which these bits are initialized.
    pub fn with_bits(initialized: u8) -> Self {
        match initialized {
            u8::MAX => Self::DEFINED,
            _ => Self(Self::PARTIAL + u16::from(initialized)),
        }
    }

    pub fn is_partial(self) -> bool {
        self.0 >= Self::PARTIAL
    }

    /// The inverse of [`Self::with_bits`]. `None` for a byte of a pointer or of a value with a postponed fault.
    pub fn initialized_bits(self) -> Option<u8> {
        match self {
            Self::DEFINED => Some(u8::MAX),
            _ if self.is_partial() => Some(self.0 as u8),
            _ => (self == Self::FRESH || self.origin().is_some()).then_some(0),
        }
    }

    pub fn postponement(self) -> Option<usize> {
        self.0.checked_sub(Self::POSTPONED).map(usize::from)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Value {
    pub bits: u64,
    /// The mark in the low 16 bits, and a `long double`'s sign and exponent above it. With only two
    /// fields, a value is passed in two of the host's registers.
    tag: u32,
}

impl Value {
    pub const FRESH: Self = Self::marked(0, Mark::FRESH);

    #[inline]
    pub const fn marked(bits: u64, mark: Mark) -> Self {
        Self {
            bits,
            tag: mark.0 as u32,
        }
    }

    #[inline]
    pub fn of(bits: u64) -> Self {
        Self::marked(bits, Mark::DEFINED)
    }

    #[inline]
    pub fn mark(self) -> Mark {
        Mark(self.tag as u16)
    }

    #[inline]
    pub fn is_defined(self) -> bool {
        self.mark() == Mark::DEFINED
    }

    /// The marked operand, if any, whose mark the result inherits. A postponed fault takes
    /// priority, since no operation cancels it.
    #[inline(always)]
    pub fn first_marked(operands: &[Self]) -> Option<Self> {
        if operands.iter().all(|value| value.is_defined()) {
            return None;
        }
        let marked = operands.iter().filter(|value| !value.is_defined());
        marked
            .min_by_key(|value| value.mark().postponement().is_none())
            .copied()
    }

    pub fn extended(self) -> Extended {
        Extended::new(self.bits, (self.tag >> 16) as u16)
    }
}

impl From<Extended> for Value {
    fn from(number: Extended) -> Self {
        Self {
            bits: number.significand,
            tag: u32::from(number.high) << 16 | u32::from(Mark::DEFINED.0),
        }
    }
}

/// An integer that its type can hold.
impl From<i128> for Value {
    #[inline]
    fn from(number: i128) -> Self {
        Self::of(number as u64)
    }
}

/// A pointer is the number of its object, shifted left by 32, plus a signed offset. Object 0 is null.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Address {
    pub object: usize,
    pub offset: i64,
}

impl Address {
    /// Offsets saturate here, beyond the end of any object, so that they never reach into another
    /// object.
    pub const MAX_OFFSET: i64 = i32::MAX as i64;

    #[inline]
    pub fn of(bits: u64) -> Self {
        Self {
            object: (bits.wrapping_add(1 << 31) >> 32) as usize,
            offset: (bits as i32).into(),
        }
    }

    #[inline]
    pub fn bits(self) -> u64 {
        ((self.object as u64) << 32).wrapping_add(self.offset as u64)
    }

    pub fn start(object: usize) -> u64 {
        Self { object, offset: 0 }.bits()
    }
}
