//! The body of a function. Expressions have no effects, though they may fault; all effects are instructions.

use std::sync::Arc;

use crate::{
    At, BlockId, Extended, FunctionId, GlobalId, Library, Register, Scalar, SlotId, Unsupported,
};

#[derive(Clone, Debug)]
pub struct Block {
    pub instructions: Vec<Instruction>,
    pub exit: Exit,
}

#[derive(Clone, Debug)]
pub enum Instruction {
    Assign {
        register: Register,
        value: Expr,
    },
    /// Makes a register uninitialized.
    Forget(Register),
    Store {
        ty: Scalar,
        address: Expr,
        value: Expr,
        at: At,
    },
    Copy {
        to: Expr,
        from: Expr,
        size: u64,
        at: At,
    },
    /// Starts or restarts a slot's lifetime, with its contents zeroed or uninitialized. If a jump
    /// skips the declaration of a fixed-size slot, its lifetime starts at its first use,
    /// uninitialized.
    Enter {
        slot: SlotId,
        size: Expr,
        zeroed: bool,
        at: At,
    },
    /// Makes a `const` slot read-only.
    Freeze(SlotId),
    /// Ends a slot's lifetime. A return does this for all of the function's slots.
    Leave(SlotId),
    Call(Call),
}

#[derive(Clone, Debug)]
pub struct Call {
    /// Absent when the value is not used.
    pub result: Option<Register>,
    pub callee: Expr,
    pub arguments: Vec<Argument>,
    /// Whether the last argument is a [list of further arguments](crate::variadic).
    pub passes_list: bool,
    pub at: At,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub value: Expr,
    pub ty: Scalar,
    /// For a pointer, the declared type of its target, which `scanf` and `printf` check against
    /// their formats.
    pub pointee: Option<Scalar>,
    /// For a function of `math.h`: whether gcc may know the argument's value at compile time.
    pub may_be_constant: bool,
}

impl Argument {
    /// An argument of which only the type is known.
    pub fn of(value: Expr, ty: Scalar) -> Self {
        Self {
            value,
            ty,
            pointee: None,
            may_be_constant: false,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Exit {
    Jump(BlockId),
    /// Goes to `then` if the integer `condition` is non-zero.
    Branch {
        condition: Expr,
        then: BlockId,
        otherwise: BlockId,
        at: At,
    },
    /// If a non-`void` function returns no value, it is a fault for the caller to use the result.
    Return {
        value: Option<Expr>,
        at: At,
    },
    /// A statement that the IR cannot express. Runs that do not reach it are unaffected.
    Unsupported(Unsupported),
}

impl Exit {
    pub fn successors(&self) -> Vec<BlockId> {
        match self {
            Self::Jump(target) => vec![*target],
            Self::Branch {
                then, otherwise, ..
            } => vec![*then, *otherwise],
            Self::Return { .. } | Self::Unsupported(_) => Vec::new(),
        }
    }

    pub fn operand(&self) -> Option<&Expr> {
        match self {
            Self::Branch { condition, .. } => Some(condition),
            Self::Return { value, .. } => value.as_ref(),
            Self::Jump(_) | Self::Unsupported(_) => None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Expr {
    /// A constant in the representation of [`crate::arith`]. The only constant pointer is null.
    Constant(Scalar, u64),
    /// A constant `long double`, which is never a `Constant`.
    Extended(Extended, At),
    Register(Register, At),
    Slot(SlotId),
    Global(GlobalId),
    Function(Callee),
    Stream(Stream),
    Load {
        ty: Scalar,
        address: Box<Expr>,
        at: At,
    },
    Unary {
        op: Unary,
        ty: Scalar,
        operand: Box<Expr>,
        at: At,
    },
    /// Both operands have type `ty`, except that the count of a shift is a `long`.
    Binary {
        op: Binary,
        ty: Scalar,
        left: Box<Expr>,
        right: Box<Expr>,
        at: At,
    },
    /// A comparison. Its result is an `int`, 0 or 1.
    Compare {
        op: Comparison,
        ty: Scalar,
        left: Box<Expr>,
        right: Box<Expr>,
        at: At,
    },
    Convert {
        from: Scalar,
        to: Scalar,
        operand: Box<Expr>,
        at: At,
    },
    /// `base + index * stride`, where the last two are `long`.
    Offset {
        base: Box<Expr>,
        index: Box<Expr>,
        stride: Box<Expr>,
        bound: Option<Box<Bound>>,
        at: At,
    },
    /// The distance in bytes from the pointer `right` to `left`, as a `long`.
    Distance {
        left: Box<Expr>,
        right: Box<Expr>,
        at: At,
    },
}

/// The declared length of an indexed array. It catches an index that leaves its row or field but
/// stays inside the enclosing object.
#[derive(Clone, Debug)]
pub struct Bound {
    pub length: Expr,
    /// The array, as the source spells it.
    pub name: Arc<str>,
    pub usage: Usage,
    /// Set if the array is a row or a field. See [`Bound::confines`].
    pub confinement: Option<Confinement>,
}

impl Bound {
    /// How the resulting pointer is confined to the array in later uses. A pointer that is
    /// dereferenced at once needs no confinement.
    #[inline]
    pub fn confines(&self) -> Option<Confinement> {
        (self.confinement).filter(|_| matches!(self.usage, Usage::Address | Usage::Decay))
    }
}

/// The subobject bounds of a pointer: how it is confined to the row or field that it was taken
/// from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Confinement {
    pub overrun: Overrun,
    pub is_row: bool,
    /// If the field is at the start of its struct, the size of that struct.
    pub struct_size: Option<u64>,
}

/// How to treat an access that is outside a row or field but inside the enclosing object. The
/// variants are ordered from strictest to most lenient.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Overrun {
    Fault,
    /// A fault if a library function reads or writes a string that starts inside the row or field,
    /// and otherwise a doubt.
    FaultInText,
    /// The access is not reported as a finding, since it may be an accepted idiom, but it prevents
    /// a proof.
    Doubt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Read,
    Write,
    /// Only the element's address is taken, so the index may equal the length.
    Address,
    /// There is no subscript. The row or the field becomes a pointer to its start, so the index is 0.
    Decay,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Defined(FunctionId),
    Library(Library),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stream {
    Input,
    Output,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Negate,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
}

impl Binary {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
            Self::And => "&",
            Self::Or => "|",
            Self::Xor => "^",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Expr {
    pub const NULL: Self = Self::Constant(Scalar::Pointer, 0);

    pub fn long(value: i64) -> Self {
        Self::Constant(Scalar::LONG, value as u64)
    }

    /// Whether the expression reads no register or memory, so that gcc certainly knows its value.
    pub fn is_literal(&self) -> bool {
        let mut reads = false;
        self.walk(&mut |part| reads |= matches!(part, Self::Register(..) | Self::Load { .. }));
        !reads
    }

    /// Calls `visit` on this expression and on all that it contains.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match self {
            Self::Constant(..)
            | Self::Extended(..)
            | Self::Register(..)
            | Self::Slot(_)
            | Self::Global(_)
            | Self::Function(_)
            | Self::Stream(_) => {}
            Self::Load {
                address: operand, ..
            }
            | Self::Unary { operand, .. }
            | Self::Convert { operand, .. } => operand.walk(visit),
            Self::Binary { left, right, .. }
            | Self::Compare { left, right, .. }
            | Self::Distance { left, right, .. } => {
                left.walk(visit);
                right.walk(visit);
            }
            Self::Offset {
                base,
                index,
                stride,
                bound,
                ..
            } => {
                base.walk(visit);
                index.walk(visit);
                stride.walk(visit);
                if let Some(bound) = bound {
                    bound.length.walk(visit);
                }
            }
        }
    }
}

impl Instruction {
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Assign { value, .. } | Self::Enter { size: value, .. } => vec![value],
            Self::Store { address, value, .. } => vec![address, value],
            Self::Copy { to, from, .. } => vec![to, from],
            Self::Call(call) => call
                .arguments
                .iter()
                .map(|argument| &argument.value)
                .chain([&call.callee])
                .collect(),
            Self::Forget(_) | Self::Freeze(_) | Self::Leave(_) => Vec::new(),
        }
    }

    /// The register that this instruction overwrites.
    pub fn target(&self) -> Option<Register> {
        match self {
            Self::Assign { register, .. } | Self::Forget(register) => Some(*register),
            Self::Call(call) => call.result,
            _ => None,
        }
    }
}
