//! Finds a property whose `ensures` reads memory that the function under test may write.

use proofmark_ir::{Block, Callee, Exit, Expr, Function, FunctionId, Instruction, Program, Scalar};

use super::stub::TESTED;
use crate::{Claim, Clause};

/// Whether an address may point into an argument.
fn may_point_into_argument(address: &Expr) -> bool {
    match address {
        Expr::Offset { base, .. } => may_point_into_argument(base),
        Expr::Slot(_) | Expr::Global(_) | Expr::Stream(_) | Expr::Constant(..) => false,
        _ => true,
    }
}

/// Whether an instruction may pass an argument's address to a library function or an indirect
/// callee.
fn may_pass_argument(instruction: &Instruction) -> bool {
    let Instruction::Call(call) = instruction else {
        return false;
    };
    let mut pointers = (call.arguments.iter()).filter(|each| each.ty == Scalar::Pointer);
    !matches!(call.callee, Expr::Function(Callee::Defined(_)))
        && pointers.any(|pointer| may_point_into_argument(&pointer.value))
}

/// A function, and all the functions that it refers to, directly or indirectly.
fn reached(program: &Program, start: FunctionId) -> impl Iterator<Item = &Function> {
    let (mut reached, mut next) = (vec![start], 0);
    while let Some(&id) = reached.get(next) {
        program.function(id).walk(&mut |expr| match expr {
            Expr::Function(Callee::Defined(id)) if !reached.contains(id) => reached.push(*id),
            _ => {}
        });
        next += 1;
    }
    reached.into_iter().map(|id| program.function(id))
}

impl Claim {
    /// Explains why the property is ambiguous for this submission, if it is: `ensures` reads memory
    /// that a call may change, and could mean the contents before or after the call. If no
    /// submission is given, the function is assumed to write.
    pub fn ambiguity(&self, contract: &Program, submission: Option<&Program>) -> Option<String> {
        let mut reads = false;
        for function in reached(contract, Clause::Ensures.find(contract)?)
            .filter(|function| function.name != TESTED)
        {
            reads |= function.instructions().any(|instruction| {
                may_pass_argument(instruction) || matches!(instruction, Instruction::Copy { .. })
            });
            function.walk(&mut |expr| {
                reads |= matches!(expr, Expr::Load { address, .. } if may_point_into_argument(address))
            });
        }
        let takes_pointers = (self.tested.parameters.iter()).any(|each| each.kind.is_pointer());
        let name = &self.tested.name;
        (reads && takes_pointers && submission.is_none_or(|program| self.may_write(program))).then(|| {
            format!(
                "`ensures` reads memory that `{name}` may write to, and could mean its contents before the \
                 call or after it"
            )
        })
    }

    fn may_write(&self, program: &Program) -> bool {
        let writes = |instruction: &Instruction| match instruction {
            Instruction::Store { address, .. } | Instruction::Copy { to: address, .. } => {
                may_point_into_argument(address)
            }
            Instruction::Call(call)
                if let Expr::Function(Callee::Library(function)) = call.callee
                    && !function.writes_memory() =>
            {
                false
            }
            _ => may_pass_argument(instruction),
        };
        let is_unsupported = |block: &Block| matches!(block.exit, Exit::Unsupported(_));
        let mut functions = program
            .find(&self.tested.name)
            .into_iter()
            .flat_map(|id| reached(program, id));
        functions.any(|function| {
            function.instructions().any(writes) || function.blocks.iter().any(is_unsupported)
        })
    }
}
