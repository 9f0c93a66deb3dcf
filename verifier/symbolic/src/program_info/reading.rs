//! Finds the places from which a run reads no more input. A node need not say how far such a run has read.

use proofmark_ir::{Callee, Expr, Instruction, Property};

use super::ProgramInfo;
use crate::thread::Frame;

impl ProgramInfo<'_> {
    /// Whether the frame's function may read before it returns.
    pub(crate) fn may_read(&self, frame: &Frame) -> bool {
        let reads = |instruction: &Instruction| match instruction {
            Instruction::Call(call) => match call.callee {
                Expr::Function(Callee::Library(function)) => function.has(Property::ReadsInput),
                Expr::Function(Callee::Defined(function)) => {
                    self.reading[function.index()].contains(&true)
                }
                _ => true,
            },
            _ => false,
        };
        let blocks = &self.program.function(frame.function).blocks;
        let (mut seen, mut pending) = (vec![false; blocks.len()], vec![(frame.block, frame.next)]);
        while let Some((block, first)) = pending.pop() {
            let block = &blocks[block.index()];
            if block.instructions.iter().skip(first).any(reads) {
                return true;
            }
            for next in block.exit.successors() {
                if !std::mem::replace(&mut seen[next.index()], true) {
                    pending.push((next, 0));
                }
            }
        }
        false
    }
}
