//! Turns a branch whose arms only assign numbers to registers into a choice between those numbers (if-conversion).
//!
//! A search for a maximum would otherwise double the number of paths with each element. Each arm is evaluated under its
//! condition, so what it assumes or requires applies only where the program takes that arm.

use proofmark_ir::flow::Local;
use proofmark_ir::{BlockId, Exit, Function, Instruction, Register};
use proofmark_smt::Formula;

use crate::{Path, Step, Thread, Value};

/// Where a block leads, if it only assigns to registers.
fn leads_to(function: &Function, block: BlockId) -> Option<BlockId> {
    let block = &function.blocks[block.index()];
    let only_assigns =
        (block.instructions.iter()).all(|it| matches!(it, Instruction::Assign { .. }));
    match block.exit {
        Exit::Jump(next) if only_assigns => Some(next),
        _ => None,
    }
}

/// The block in which the arms meet, if each is that block or leads straight to it.
fn meeting(function: &Function, arms: [BlockId; 2]) -> Option<BlockId> {
    let [one, other] = arms.map(|arm| leads_to(function, arm));
    let reaches = |join: &BlockId| {
        (arms[0] == *join || one == Some(*join)) && (arms[1] == *join || other == Some(*join))
    };
    arms.into_iter().chain(one).find(reaches)
}

impl Thread<'_> {
    /// If `converts` is set, a run that does not pause takes such a branch on one path.
    pub fn converting_branches(mut self, converts: bool) -> Self {
        self.context.converts_branches = converts;
        self
    }

    /// Takes both arms of a branch at once, if it can. Returns whether it did.
    pub(crate) fn convert_branch(
        &mut self,
        path: &mut Path,
        condition: Formula,
        arms: [BlockId; 2],
    ) -> Step<bool> {
        let is_wanted = self.context.converts_branches && !self.is_stepping && !path.is_in_case();
        let function = self.function();
        let join =
            (is_wanted && path.evident(condition).is_none()).then(|| meeting(function, arms));
        let Some(join) = join.flatten() else {
            return Ok(false);
        };
        let (Some(then), Some(otherwise)) = (
            self.registers_after(path, condition, arms[0], join)?,
            self.registers_after(path, !condition, arms[1], join)?,
        ) else {
            return Ok(false);
        };
        let facts = &self.context.program_info.functions[self.frame().function.index()];
        let live = facts.liveness.before(function, join, 0);
        let chosen = |(index, values): (usize, (Value, Value))| match values {
            (one, other) if one == other => Some(one),
            _ if !live.contains(&Local::Register(Register::new(index))) => Some(Value::Unset),
            (Value::Number(one), Value::Number(other)) => Some(condition.choose(one, other).into()),
            _ => None,
        };
        let Some(registers) = then
            .into_iter()
            .zip(otherwise)
            .enumerate()
            .map(chosen)
            .collect()
        else {
            return Ok(false);
        };
        self.frame().registers = registers;
        self.jump(join);
        Ok(true)
    }

    /// The registers at `join` after an arm, which runs where `guard` holds. The run's own registers stay as they are.
    fn registers_after(
        &mut self,
        path: &mut Path,
        guard: Formula,
        arm: BlockId,
        join: BlockId,
    ) -> Step<Option<Vec<Value>>> {
        let before = self.frame().registers.clone();
        let instructions = &self.function().blocks[arm.index()].instructions;
        let ran = path.under(guard, |path| {
            let mut instructions = instructions.iter().filter(|_| arm != join);
            instructions.try_for_each(|instruction| self.execute(path, instruction))
        })?;
        let after = std::mem::replace(&mut self.frame().registers, before);
        Ok(ran.map(|()| after))
    }
}
