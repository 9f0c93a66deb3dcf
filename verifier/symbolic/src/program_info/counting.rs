//! Finds the *counting loops*: those that only add to integers, and compare them.

use std::collections::BTreeSet;

use proofmark_ir::{
    Binary, Block, BlockId, Expr, Function, GlobalId, Instruction, Register, Scalar, SlotId, flow,
};

/// A variable that the program names directly, or through a pointer in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Variable {
    Register(Register),
    Slot(SlotId),
    Global(GlobalId),
    PointedTo(Register),
}

impl Variable {
    /// The variable that starts at `address`.
    pub fn at(address: &Expr) -> Option<Self> {
        match *address {
            Expr::Slot(slot) => Some(Self::Slot(slot)),
            Expr::Global(global) => Some(Self::Global(global)),
            Expr::Register(register, _) => Some(Self::PointedTo(register)),
            _ => None,
        }
    }

    pub fn written_by(instruction: &Instruction) -> Option<Self> {
        match instruction {
            Instruction::Assign { register, .. } | Instruction::Forget(register) => {
                Some(Self::Register(*register))
            }
            Instruction::Store { address, .. } => Self::at(address),
            _ => None,
        }
    }
}

pub(crate) struct CountingLoop {
    pub blocks: BTreeSet<BlockId>,
    written: BTreeSet<Variable>,
}

impl CountingLoop {
    /// The counting loop at each block that is the head of one. It leaves out the blocks of inner loops, and those that
    /// do more than write variables.
    pub(super) fn all(function: &Function) -> Vec<Option<Self>> {
        let heads = flow::loop_heads(function, &vec![false; function.blocks.len()]);
        let is_plain = |block: &Block| {
            let mut instructions = block.instructions.iter();
            instructions.all(|instruction| Variable::written_by(instruction).is_some())
        };
        let at = |head: usize| {
            heads[head].then_some(())?;
            let removed: Vec<_> = (function.blocks.iter().enumerate())
                .map(|(index, block)| heads[index] && index != head || !is_plain(block))
                .collect();
            let blocks = BTreeSet::from_iter(flow::cycles(function, &removed).pop()?);
            let code = || blocks.iter().map(|block| &function.blocks[block.index()]);
            let instructions = || code().flat_map(|block| &block.instructions);
            let found = Self {
                written: instructions().filter_map(Variable::written_by).collect(),
                blocks: blocks.clone(),
            };
            let stays_affine = |instruction: &Instruction| match instruction {
                Instruction::Assign { value, .. } | Instruction::Store { value, .. } => {
                    found.is_affine(value)
                }
                _ => true,
            };
            let mut tests = code().filter_map(|block| block.exit.operand());
            let is_counting =
                instructions().all(stays_affine) && tests.all(|test| found.is_affine_test(test));
            is_counting.then_some(found)
        };
        (0..heads.len()).map(at).collect()
    }

    /// Whether an expression has the same value in every iteration.
    pub fn is_invariant(&self, expr: &Expr) -> bool {
        let mut varies = false;
        expr.walk(&mut |part| {
            varies |= match part {
                Expr::Register(register, _) => {
                    self.written.contains(&Variable::Register(*register))
                }
                Expr::Load { address, .. } => self.may_write(address),
                _ => false,
            }
        });
        !varies
    }

    fn may_write(&self, address: &Expr) -> bool {
        let is_indirect = |variable: &Variable| matches!(variable, Variable::PointedTo(_));
        match (address, Variable::at(address).filter(|it| !is_indirect(it))) {
            _ if self.written.iter().any(is_indirect) => true,
            (_, Some(variable)) => self.written.contains(&variable),
            (Expr::Offset { base, .. }, _) => self.may_write(base),
            _ => (self.written.iter()).any(|written| !matches!(written, Variable::Register(_))),
        }
    }

    /// Whether it is one integer that the loop writes, times and plus values that the loop does not change.
    fn is_affine(&self, expr: &Expr) -> bool {
        match expr {
            _ if self.is_invariant(expr) => true,
            Expr::Register(..) => true,
            Expr::Load { address, .. } => Variable::at(address).is_some(),
            Expr::Convert {
                from: Scalar::Int(_),
                to: Scalar::Int(_),
                operand,
                ..
            } => self.is_affine(operand),
            Expr::Binary {
                op: Binary::Add | Binary::Subtract | Binary::Multiply,
                ty: Scalar::Int(_),
                left,
                right,
                ..
            } => {
                self.is_invariant(left) && self.is_affine(right)
                    || self.is_affine(left) && self.is_invariant(right)
            }
            _ => false,
        }
    }

    fn is_affine_test(&self, test: &Expr) -> bool {
        match test {
            Expr::Compare {
                ty: Scalar::Int(_),
                left,
                right,
                ..
            } => self.is_affine(left) && self.is_affine(right),
            _ => self.is_affine(test),
        }
    }
}
