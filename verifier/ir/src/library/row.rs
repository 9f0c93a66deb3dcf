//! What a row of the table says about a function.

use crate::{Int, Scalar};

const MAX_PARAMETERS: usize = 5;

/// The type of a parameter or a result, and what the function does with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Void,
    Int,
    Unsigned,
    Long,
    /// A `size_t` or an `unsigned long`.
    Size,
    /// An `int` that holds a character.
    Character,
    /// An `int` that is the base of a numeral.
    Base,
    /// An `int` of which C defines only whether it is 0.
    Truth,
    /// An `int` of which C defines only the sign.
    Order,
    /// An `int` that becomes the exit status. It is no fault if its value is undefined.
    Status,
    /// A `long` that is only stored. It is no fault if its value is undefined.
    Copied,
    Float,
    Double,
    LongDouble,
    /// A pointer to a string, which is only read. With a `Size` as its limit, it needs no terminator.
    Text,
    /// A pointer to a string, or to room for one, which may be written.
    Buffer,
    /// A pointer to as many bytes as the product of the `Size` parameters.
    Block,
    /// A pointer to bytes that need not be a string, and need not all be read.
    Bytes,
    /// A pointer to the start of a block on the heap. As a parameter, the block may be freed.
    Allocation,
    /// A pointer to where a second result is stored.
    IntOut,
    DoubleOut,
    PointerOut,
    /// A pointer to a pointer into a string, which the function reads and moves.
    Position,
    /// The addresses of the pointer and of the size that `getline` reads and sets.
    LineOut,
    SizeOut,
    /// An `int` that is the number of an open file.
    Descriptor,
    /// A stream that is read, or whose direction does not matter.
    Input,
    /// A stream that is written.
    Output,
    PrintFormat,
    ScanFormat,
    /// A pointer to a function of the program that orders two elements.
    Comparator,
    /// A pointer that is followed only if it is null.
    Null,
    /// A `va_list`, which the call uses up.
    ArgumentList,
    /// An `int` that is the [code of a type](crate::variadic::code).
    TypeCode,
    /// The `...` after the last parameter.
    Variadic,
}

impl Kind {
    #[inline]
    pub const fn scalar(self) -> Option<Scalar> {
        use Kind as K;
        Some(match self {
            K::Void | K::Variadic => return None,
            K::Int | K::Character | K::Base | K::Truth | K::Order | K::Status => Scalar::INT,
            K::TypeCode | K::Descriptor => Scalar::INT,
            K::Unsigned => Scalar::Int(Int::U32),
            K::Long | K::Copied => Scalar::LONG,
            K::Size => Scalar::SIZE,
            K::Float => Scalar::FLOAT,
            K::Double => Scalar::DOUBLE,
            K::LongDouble => Scalar::Extended,
            K::Text | K::Buffer | K::Block | K::Bytes | K::Allocation => Scalar::Pointer,
            K::IntOut | K::DoubleOut | K::PointerOut | K::Input | K::Output => Scalar::Pointer,
            K::PrintFormat | K::ScanFormat | K::Comparator => Scalar::Pointer,
            K::Position | K::Null | K::ArgumentList | K::LineOut | K::SizeOut => Scalar::Pointer,
        })
    }
}

/// What a call may read or change, besides the values of its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// The call has no observable effect. A crash counts as none, since nothing is observed after
    /// it.
    Pure,
    Reads,
    Writes,
    /// Uses a stream.
    Io,
    ReadsAndIo,
    /// May also write memory while it uses a stream, call the program, or keep state between calls.
    Anything,
}

/// The dialects in which a function is a gcc built-in, whose type gcc knows without a declaration.
#[derive(Clone, Copy)]
pub(super) enum BuiltIn {
    Always,
    /// From C99 on, and in every GNU dialect.
    SinceC99,
    InGnuC,
    Never,
}

/// What the analyses must know about a function, beyond its parameters and its effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// It consumes input.
    ReadsInput,
    Prints,
    Flushes,
    /// It sets or reads a stream's pushed-back bytes or its end-of-file flag.
    UsesStreamState,
    /// It opens, closes or positions a file, or takes a descriptor.
    UsesFiles,
    /// A program may define its own function of this name, since neither gcc nor glibc ever calls it.
    Replaceable,
    /// It makes a new block on the heap.
    Allocates,
    /// That block may hold uninitialized bytes.
    LeavesUninitialized,
    /// It acts like an operator: an undefined argument only makes the result undefined.
    Arithmetic,
    /// It ends the program abnormally.
    Aborts,
    /// gcc may know at compile time what it stores through the argument at this position.
    FoldsStoreTo(usize),
    /// It stands for indexing the table that glibc's function of this name returns.
    IndexesTable,
    /// Its definition sets `errno` wherever glibc does.
    SetsErrno,
}

pub(crate) struct Row {
    pub kinds: &'static [Kind],
    /// The types of the first `count` kinds, which are all but `Variadic`.
    pub(super) scalars: [Scalar; MAX_PARAMETERS],
    pub(super) count: usize,
    pub(super) result: Kind,
    pub effect: Effect,
    pub(super) built_in: BuiltIn,
    pub(super) properties: &'static [Property],
}

impl Row {
    pub(super) const fn new(
        kinds: &'static [Kind],
        result: Kind,
        effect: Effect,
        built_in: BuiltIn,
        properties: &'static [Property],
    ) -> Self {
        let (mut scalars, mut count) = ([Scalar::INT; MAX_PARAMETERS], 0);
        while count < kinds.len()
            && let Some(scalar) = kinds[count].scalar()
        {
            scalars[count] = scalar;
            count += 1;
        }
        Self {
            kinds,
            scalars,
            count,
            result,
            effect,
            built_in,
            properties,
        }
    }

    /// The row of a function that computes a float from floats of the same type.
    pub(super) const fn math(kinds: &'static [Kind], built_in: BuiltIn) -> Self {
        Self::new(
            kinds,
            kinds[0],
            Effect::Pure,
            built_in,
            &[Property::Arithmetic],
        )
    }
}
