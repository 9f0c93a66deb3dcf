//! Lowers `errno` to an ordinary global, in a program that names it.
//!
//! Many library functions may change it in ways that are not modelled. A store of [`UNKNOWN`] goes
//! after each call of one, and each read first tests for that value.

use lang_c::ast::Expression;

use super::build::{comparison, load};
use super::operand::Operand;
use super::{Lowering, call};
use crate::errno::UNKNOWN;
use crate::{
    At, Callee, Comparison, Expr, GlobalId, Instruction, Int, Library, Program, Scalar, Type,
};

fn constant(value: i32) -> Expr {
    Expr::Constant(Scalar::INT, Int::I32.wrap(value as u64))
}

pub(super) fn store(errno: GlobalId, value: i32, at: At) -> Instruction {
    Instruction::Store {
        ty: Scalar::INT,
        address: Expr::Global(errno),
        value: constant(value),
        at,
    }
}

impl Lowering<'_> {
    /// `errno`, if `pointer` is the call through which glibc's macro reaches it.
    pub(super) fn errno_behind(&mut self, pointer: &Expression, at: At) -> Option<Operand> {
        let Expression::Call(call) = pointer else {
            return None;
        };
        (call::called_name(&call.node) == Some("__errno_location")).then_some(())?;
        let id = self.linked.program.errno.unwrap_or_else(|| {
            let id = self.new_global("errno");
            let global = &mut self.linked.program.globals[id.index()];
            (global.ty, global.size) = (Type::INT, Some(Scalar::INT.size()));
            global.values.push((0, Scalar::INT, constant(UNKNOWN)));
            id
        });
        (self.linked.program.errno, self.linked.effects.errno) = (Some(id), Some(id));
        Some(Operand::memory(Expr::Global(id), Type::INT, at))
    }

    pub(super) fn is_errno(&self, address: &Expr) -> bool {
        matches!(address, Expr::Global(id) if self.linked.program.errno == Some(*id))
    }

    /// Ends the runs in which `errno`, at this address, is not known.
    pub(super) fn require_known_errno(&mut self, address: Expr, at: At) {
        let (value, unknown) = (load(Scalar::INT, address, at), constant(UNKNOWN));
        let is_unknown = comparison(Comparison::Equal, Scalar::INT, value, unknown, at);
        let what = "`errno` after a library call that may have changed it";
        let cause = self.linked.program.unsupported(what, at);
        self.body.refuse_if(is_unknown, cause, at);
    }
}

/// Makes `errno` unknown after each call that may clobber it.
pub(super) fn mark_clobbering_calls(program: &mut Program) {
    let Some(errno) = program.errno else { return };
    let pointers_clobber = (program.addressed_callees().into_iter())
        .any(|callee| matches!(callee, Callee::Library(it) if Library::may_clobber_errno(it)));
    let clobbers = |callee: &Expr| match callee {
        Expr::Function(Callee::Library(function)) => function.may_clobber_errno(),
        Expr::Function(Callee::Defined(_)) => false,
        _ => pointers_clobber,
    };
    for function in &mut program.functions {
        for block in &mut function.blocks {
            for instruction in std::mem::take(&mut block.instructions) {
                let clobbering = match &instruction {
                    Instruction::Call(call) if clobbers(&call.callee) => Some(call.at),
                    _ => None,
                };
                block.instructions.push(instruction);
                (block.instructions).extend(clobbering.map(|at| store(errno, UNKNOWN, at)));
            }
        }
    }
}
