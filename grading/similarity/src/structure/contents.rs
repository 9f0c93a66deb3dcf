//! What a block does, as a count of its operations by kind. Names, types and constants are left out.

use std::collections::BTreeMap;

use proofmark_ir::{Block, Callee, Exit, Expr, Function, Instruction, Usage};
use serde::{Deserialize, Serialize};

use super::ONE;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Contents(BTreeMap<String, i64>);

impl Contents {
    pub fn of(block: &Block, function: &Function) -> Self {
        let mut contents = Self::default();
        for instruction in &block.instructions {
            match instruction {
                Instruction::Assign { register, value }
                    if function.registers[register.index()].name.is_none() =>
                {
                    contents.add_expr(value)
                }
                Instruction::Assign { .. }
                | Instruction::Store { .. }
                | Instruction::Copy { .. } => {
                    contents.add("assign");
                    instruction
                        .operands()
                        .into_iter()
                        .for_each(|expr| contents.add_expr(expr));
                }
                Instruction::Call(call) => {
                    contents.add(match call.callee {
                        Expr::Function(Callee::Library(library)) => library.name(),
                        _ => "call",
                    });
                    call.arguments
                        .iter()
                        .for_each(|argument| contents.add_expr(&argument.value));
                }
                Instruction::Forget(_)
                | Instruction::Enter { .. }
                | Instruction::Freeze(_)
                | Instruction::Leave(_) => {}
            }
        }
        block
            .exit
            .operand()
            .into_iter()
            .for_each(|expr| contents.add_expr(expr));
        match block.exit {
            Exit::Jump(_) => {}
            Exit::Branch { .. } => contents.add("branch"),
            Exit::Return { .. } => contents.add("return"),
            Exit::Unsupported(_) => contents.add("other"),
        }
        contents
    }

    fn add(&mut self, kind: &str) {
        *self.0.entry(kind.to_owned()).or_default() += 1;
    }

    /// Comparisons are not counted, so that `x` is `x != 0`, and `a < b` is `!(b <= a)`.
    fn add_expr(&mut self, expr: &Expr) {
        expr.walk(&mut |part| match part {
            Expr::Binary { op, .. } => self.add(op.symbol()),
            Expr::Unary { .. } | Expr::Distance { .. } => self.add("-"),
            Expr::Offset {
                bound: Some(bound), ..
            } if bound.usage == Usage::Decay => {}
            Expr::Offset { .. } => self.add("index"),
            _ => {}
        });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn absorb(&mut self, other: Self) {
        other
            .0
            .into_iter()
            .for_each(|(kind, count)| *self.0.entry(kind).or_default() += count);
    }

    /// The number of shared operations divided by that of the larger block. Both counts are raised
    /// by one, so that position still counts where the contents differ altogether.
    pub fn likeness(&self, other: &Self) -> i64 {
        let shared: i64 = self
            .0
            .iter()
            .filter_map(|(kind, count)| Some(other.0.get(kind)?.min(count)))
            .sum();
        let larger = self.0.values().sum::<i64>().max(other.0.values().sum());
        ONE * (1 + shared) / (1 + larger)
    }
}
