//! Finds the globals that a function only counts up, as with `calls++`.
//!
//! Calls that do no more than that to a global leave the same value in any order. No step is negative, so if the
//! global overflows in one order, it does in all.

use crate::{Binary, Expr, Function, GlobalId, Instruction, Program, Scalar};

/// Whether each use of `global` in `function` is in a statement that adds a step to it.
pub(super) fn only_counts_up(program: &Program, function: &Function, global: GlobalId) -> bool {
    let declared = program.globals[global.index()].ty.scalar();
    let is_global = |expr: &Expr| matches!(expr, Expr::Global(it) if *it == global);
    let counts_up = |instruction: &&Instruction| match instruction {
        Instruction::Store {
            ty: ty @ Scalar::Int(_),
            address,
            value:
                Expr::Binary {
                    op: Binary::Add,
                    left,
                    right,
                    ..
                },
            ..
        } => {
            declared == Some(*ty)
                && is_global(address)
                && matches!(&**left, Expr::Load { address, .. } if is_global(address))
                && is_step(right, function)
        }
        _ => false,
    };
    let mut uses = 0;
    function.walk(&mut |expr| uses += usize::from(is_global(expr)));
    uses > 0 && uses == 2 * function.instructions().filter(counts_up).count()
}

/// Whether the integer is never negative, or is a local variable that gets only such values.
fn is_step(expr: &Expr, function: &Function) -> bool {
    let is_never_negative = |expr: &Expr| match expr {
        Expr::Constant(Scalar::Int(int), bits) => int.value(*bits) >= 0,
        _ => matches!(expr, Expr::Compare { .. }),
    };
    let Expr::Register(register, _) = expr else {
        return is_never_negative(expr);
    };
    !function.parameters.contains(register)
        && (function
            .instructions()
            .filter(|it| it.target() == Some(*register)))
        .all(|it| match it {
            Instruction::Assign { value, .. } => is_never_negative(value),
            other => matches!(other, Instruction::Forget(_)),
        })
}
