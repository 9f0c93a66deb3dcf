//! A function as flat operations on numbered cells. `compile.rs` makes it, and `bytecode.rs` runs it.

use proofmark_ir::format::Spec;
use proofmark_ir::{At, Binary, Comparison, FunctionId, Int, Library, Scalar, SlotId, Unary};

use crate::value::Value;

/// A register of the running function or, above those, a temporary that lives for one statement.
pub(crate) type Cell = u8;
/// Every `Cell` is inside a window of this size, so an access needs no bounds check.
pub(crate) const CELLS: usize = 256;
/// The cell that always holds 0.
pub(crate) const ZERO: Cell = Cell::MAX;
/// The most arguments of an [`Op::Library`].
pub(crate) const MAX_ARGUMENTS: usize = 6;

/// The sum of a cell and a constant. One of the two is zero, so an operation takes either without a branch.
#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub cell: Cell,
    pub constant: u64,
}

impl Operand {
    /// `None` if the cell's value is marked.
    #[inline(always)]
    pub fn value(self, cells: &[Value; CELLS]) -> Option<u64> {
        let value = &cells[usize::from(self.cell)];
        value.is_defined().then_some(value.bits | self.constant)
    }
}

/// A comparison of two `int`s, as the range of their difference, which may wrap around. So one operation has all six.
#[derive(Clone, Copy)]
pub(crate) struct Test {
    least: i64,
    span: u64,
}

impl Test {
    /// `constant` is added to the right side.
    pub fn new(op: Comparison, constant: u64) -> Self {
        const FAR: i64 = 1 << 40;
        let (least, greatest) = match op {
            Comparison::Equal => (0, 0),
            Comparison::NotEqual => (1, -1),
            Comparison::Less => (-FAR, -1),
            Comparison::LessOrEqual => (-FAR, 0),
            Comparison::Greater => (1, FAR),
            Comparison::GreaterOrEqual => (0, FAR),
        };
        Self {
            least: least + constant as i64,
            span: (greatest - least) as u64,
        }
    }

    #[inline(always)]
    pub fn holds(self, left: u64, right: u64) -> bool {
        left.wrapping_sub(right).wrapping_sub(self.least as u64) <= self.span
    }
}

/// A part of what a call of `printf` prints.
pub(crate) enum Piece {
    Text(Vec<u8>),
    /// The conversion, with its type and its letter.
    Integer(Spec, Int, u8, Operand),
    Character(Operand),
}

/// A place between two operations.
#[derive(Clone, Copy, Default)]
pub(crate) struct Point {
    pub op: u32,
    /// The cost of all the code before it. A run's cost is a running total plus this, so only a jump has to count.
    pub cost: i32,
}

/// Where a jump leads, and what it adds to the running total.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub op: u32,
    pub cost: i32,
}

/// A call of a function of the program. Its arguments are in the first temporaries, which become the callee's
/// parameters.
#[derive(Clone, Copy)]
pub(crate) struct DirectCall {
    pub callee: FunctionId,
    pub first: Cell,
    pub count: u8,
    pub result: Option<Cell>,
    pub at: At,
}

/// An operation's first cell receives its result, if it has one. The commonest types have operations of their own,
/// which saves a second dispatch on the type.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum Op {
    Constant(Cell, u64),
    /// Copies a value with its mark.
    Move(Cell, Cell),
    Forget(Cell),

    AddInt(Cell, Cell, Operand),
    SubtractInt(Cell, Cell, Operand),
    MultiplyInt(Cell, Cell, Operand),
    DivideInt(Cell, Cell, Operand),
    RemainderInt(Cell, Cell, Operand),
    AddLong(Cell, Cell, Operand),
    SubtractLong(Cell, Cell, Operand),
    MultiplyLong(Cell, Cell, Operand),
    DivideLong(Cell, Cell, Operand),
    RemainderLong(Cell, Cell, Operand),
    AddFloat(Cell, Cell, Operand),
    SubtractFloat(Cell, Cell, Operand),
    MultiplyFloat(Cell, Cell, Operand),
    DivideFloat(Cell, Cell, Operand),
    AddDouble(Cell, Cell, Operand),
    SubtractDouble(Cell, Cell, Operand),
    MultiplyDouble(Cell, Cell, Operand),
    DivideDouble(Cell, Cell, Operand),
    Binary(Binary, Scalar, Cell, Cell, Operand),
    Unary(Unary, Scalar, Cell, Cell),
    Compare(Comparison, Scalar, Cell, Cell, Operand),
    IntToFloat(Cell, Cell),
    IntToDouble(Cell, Cell),
    Convert(Scalar, Scalar, Cell, Cell),

    Slot(Cell, SlotId),
    /// Moves `base` by `index` elements. The index must be below `limit`, unless that is `u64::MAX`.
    Offset {
        to: Cell,
        index: Cell,
        stride: i32,
        limit: u64,
        base: Operand,
    },
    /// Checks an index against the length of a variable-length array.
    RequireBelow(Cell, Operand),
    LoadLocalInt(Cell, SlotId),
    LoadInt(Cell, Operand),
    Load(Scalar, Cell, Operand),
    /// The cell has the value, and the operand the address.
    StoreInt(Cell, Operand),
    Store(Scalar, Cell, Operand),

    Jump(Edge),
    /// These six compare integers that a `long` holds.
    JumpIfEqual(Cell, Edge, Operand),
    JumpIfNotEqual(Cell, Edge, Operand),
    JumpIfLess(Cell, Edge, Operand),
    JumpIfLessOrEqual(Cell, Edge, Operand),
    JumpIfGreater(Cell, Edge, Operand),
    JumpIfGreaterOrEqual(Cell, Edge, Operand),
    /// These three compute an `int` from two cells, and compare it with the third.
    JumpIfSum([Cell; 3], Edge, Test),
    JumpIfProduct([Cell; 3], Edge, Test),
    JumpIfRemainder([Cell; 3], Edge, Test),
    /// Compares a cell with an `int` in a slot.
    JumpIfLocal(Cell, SlotId, Edge, Test),
    /// Jumps if the comparison has this outcome.
    JumpIf(Comparison, Scalar, bool, Cell, Edge, Operand),

    /// These two have the [`Point::cost`] at their end, since they add steps of their own. The first has an index into
    /// [`Bytecode::formats`].
    Printf(u32, i32),
    Putchar(i32, Operand),
    Call(DirectCall),
    /// A call whose result may be memoized.
    CallPure(DirectCall),
    /// The arguments are in the first temporaries.
    Library(Library),
    Return(Option<Cell>, At),
    /// Leaves the statement to the tree walker.
    Walk,
    /// Leaves the whole block to the tree walker.
    WalkBlock,
}

impl Op {
    pub fn edge_mut(&mut self) -> Option<&mut Edge> {
        match self {
            Self::Jump(edge)
            | Self::JumpIfEqual(_, edge, _)
            | Self::JumpIfNotEqual(_, edge, _)
            | Self::JumpIfLess(_, edge, _)
            | Self::JumpIfLessOrEqual(_, edge, _)
            | Self::JumpIfGreater(_, edge, _)
            | Self::JumpIfGreaterOrEqual(_, edge, _)
            | Self::JumpIfSum(.., edge, _)
            | Self::JumpIfProduct(.., edge, _)
            | Self::JumpIfRemainder(.., edge, _)
            | Self::JumpIfLocal(.., edge, _)
            | Self::JumpIf(.., edge, _) => Some(edge),
            _ => None,
        }
    }

    /// About how many nanoseconds it takes.
    pub fn nanoseconds(&self) -> i32 {
        match self {
            Self::Constant(..) | Self::Move(..) | Self::Forget(_) | Self::Jump(_) => 1,
            Self::DivideInt(..) | Self::RemainderInt(..) | Self::JumpIfRemainder(..) => 3,
            Self::DivideLong(..) | Self::RemainderLong(..) | Self::JumpIf(..) => 3,
            Self::Offset { .. }
            | Self::LoadInt(..)
            | Self::StoreInt(..)
            | Self::JumpIfLocal(..) => 3,
            Self::Binary(..) | Self::Unary(..) | Self::Compare(..) | Self::Convert(..) => 4,
            Self::Load(..) | Self::Store(..) => 4,
            Self::Call(_) | Self::CallPure(_) | Self::Return(..) => 6,
            Self::Library(_) | Self::Walk | Self::WalkBlock => 20,
            _ => 2,
        }
    }
}

/// An instruction of the IR, or the exit of a block.
#[derive(Clone, Copy)]
pub(crate) struct Statement {
    pub block: u32,
    /// The exit comes after the block's last instruction.
    pub index: u32,
    /// The [`Point::cost`] before it.
    pub start: i32,
    pub end: Point,
}

pub(crate) struct Bytecode {
    pub ops: Vec<Op>,
    /// The statement of each operation.
    pub statements: Vec<Statement>,
    /// Where each block starts.
    pub entries: Vec<Point>,
    pub formats: Vec<Vec<Piece>>,
}
