//! A dataflow analysis of whether a function's own code can create an uninitialized value.

use proofmark_ir::flow::Local;
use proofmark_ir::{Callee, Exit, Expr, Function, Instruction, Property, Register, SlotId};
use rustc_hash::FxHashSet;

/// Whether `function` creates no uninitialized value, and makes no indirect call.
pub(super) fn is_fully_initialized(function: &Function) -> bool {
    let registers = (0..function.registers.len()).map(Register::new);
    let unset = registers
        .filter(|register| !function.parameters.contains(register))
        .map(Local::Register)
        .chain((0..function.slots.len()).map(|slot| Local::Slot(SlotId::new(slot))));
    // The locals that may have no value at the start of each block.
    let mut at_start: Vec<Option<FxHashSet<Local>>> = vec![None; function.blocks.len()];
    at_start[0] = Some(unset.collect());
    let mut pending = vec![0];
    while let Some(number) = pending.pop() {
        let block = &function.blocks[number];
        let mut unset = at_start[number].clone().unwrap_or_default();
        let mut instructions = block.instructions.iter();
        let is_fully_initialized = instructions
            .all(|instruction| execute(function, instruction, &mut unset))
            && match &block.exit {
                Exit::Return { value: None, .. } => function.result().is_none(),
                exit => exit.operand().is_none_or(|operand| is_set(operand, &unset)),
            };
        if !is_fully_initialized {
            return false;
        }
        for next in block.exit.successors() {
            let known = &mut at_start[next.index()];
            if known.as_ref().is_none_or(|known| !unset.is_subset(known)) {
                known.get_or_insert_default().extend(&unset);
                pending.push(next.index());
            }
        }
    }
    true
}

fn is_set(expr: &Expr, unset: &FxHashSet<Local>) -> bool {
    let mut is_set = true;
    expr.walk(&mut |part| match part {
        Expr::Register(register, _) => is_set &= !unset.contains(&Local::Register(*register)),
        Expr::Slot(slot) => is_set &= !unset.contains(&Local::Slot(*slot)),
        _ => {}
    });
    is_set
}

/// Updates `unset` for the instruction, and returns whether it creates no uninitialized value and makes no indirect
/// call.
fn execute(function: &Function, instruction: &Instruction, unset: &mut FxHashSet<Local>) -> bool {
    let mut is_fully_initialized = instruction
        .operands()
        .into_iter()
        .all(|operand| is_set(operand, unset));
    match instruction {
        Instruction::Store {
            ty,
            address: Expr::Slot(slot),
            value,
            ..
        } if function.slots[slot.index()].size == Some(ty.size()) => {
            is_fully_initialized = is_set(value, unset);
            unset.remove(&Local::Slot(*slot));
        }
        Instruction::Enter {
            slot, zeroed: true, ..
        } => _ = unset.remove(&Local::Slot(*slot)),
        Instruction::Enter { slot, .. } | Instruction::Leave(slot) => {
            _ = unset.insert(Local::Slot(*slot))
        }
        Instruction::Forget(register) => _ = unset.insert(Local::Register(*register)),
        Instruction::Assign { register, .. } => _ = unset.remove(&Local::Register(*register)),
        Instruction::Call(call) => {
            call.result
                .inspect(|&result| _ = unset.remove(&Local::Register(result)));
            is_fully_initialized &= matches!(call.callee, Expr::Function(callee)
                if !matches!(callee, Callee::Library(called) if called.has(Property::LeavesUninitialized) || called.calls_back()));
        }
        Instruction::Store { .. } | Instruction::Copy { .. } | Instruction::Freeze(_) => {}
    }
    is_fully_initialized
}
