//! The body of a function. Expressions have no effects, though they may fault; all effects are instructions.

use std::rc::Rc;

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
    /// Starts a slot's life, or starts it again, filled with zeros or uninitialized. A slot of fixed size
    /// whose declaration was jumped over comes to life, uninitialized, at its first use.
    Enter {
        slot: SlotId,
        size: Expr,
        zeroed: bool,
        at: At,
    },
    /// Makes a `const` slot read-only.
    Freeze(SlotId),
    /// Ends a slot's life. Returning ends that of all the function's slots.
    Leave(SlotId),
    Call(Call),
}

#[derive(Clone, Debug)]
pub struct Call {
    /// Absent when the value is not used.
    pub result: Option<Register>,
    pub callee: Expr,
    pub arguments: Vec<Argument>,
    pub at: At,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub value: Expr,
    pub ty: Scalar,
    /// What a pointer is declared to point to, which `scanf` and `printf` compare with their formats.
    pub pointee: Option<Scalar>,
    /// For a function of `math.h`: whether gcc may work out the argument's value while it compiles.
    pub may_be_constant: bool,
}

#[derive(Clone, Debug)]
pub enum Exit {
    Jump(BlockId),
    /// On whether an integer is non-zero.
    Branch {
        condition: Expr,
        then: BlockId,
        otherwise: BlockId,
        at: At,
    },
    /// With no value from a function that should have one, it is a fault to use the result.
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
    /// In the form of [`crate::arith`]. The only constant pointer is null.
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
    /// An `int`, 0 or 1.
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
    /// The bytes from `right` to `left`, as a `long`.
    Distance {
        left: Box<Expr>,
        right: Box<Expr>,
        at: At,
    },
}

/// The declared length of an array that is indexed. It catches an index that leaves its row or its
/// field and yet stays inside the whole object.
#[derive(Clone, Debug)]
pub struct Bound {
    pub length: Expr,
    /// The array, as the source spells it.
    pub name: Rc<str>,
    pub usage: Usage,
    /// For a row or a field. See [`Bound::confines`].
    pub confinement: Option<Confinement>,
}

impl Bound {
    /// How the resulting pointer is held to the array from now on. One that is used at once need not be.
    #[inline]
    pub fn confines(&self) -> Option<Confinement> {
        (self.confinement).filter(|_| matches!(self.usage, Usage::Address | Usage::Decay))
    }
}

/// How a pointer is held to the row or the field that it was taken from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Confinement {
    pub overrun: Overrun,
    pub is_row: bool,
    /// The size of the struct that the field is at the start of.
    pub struct_size: Option<u64>,
}

/// What an access outside a row or a field is, where it stays inside the whole object. The strictest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Overrun {
    Fault,
    /// A fault where the library reads or writes text that starts inside, and otherwise a doubt.
    FaultInText,
    /// It is no finding, since it may be an accepted idiom, but the program is not proved.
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
    pub fn long(value: i64) -> Self {
        Self::Constant(Scalar::LONG, value as u64)
    }

    /// Whether gcc is certain to know its value.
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
