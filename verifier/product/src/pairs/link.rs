//! Links two programs into one, so that a run of the first can call a function of the second.

use proofmark_ir::{At, Callee, Exit, Expr, FunctionId, GlobalId, Instruction, Program};

/// The functions, globals and lines of `second` follow those of `first`. Records are left out, since only lowering
/// needs them.
pub(crate) fn link(first: &Program, second: &Program) -> Program {
    let (mut functions, mut globals) = (second.functions.clone(), second.globals.clone());
    let shift = Shift(first);
    for function in &mut functions {
        shift.at(&mut function.at);
        shift.at(&mut function.end);
        for block in &mut function.blocks {
            block
                .instructions
                .iter_mut()
                .for_each(|each| shift.instruction(each));
            match &mut block.exit {
                Exit::Branch {
                    condition: value,
                    at,
                    ..
                }
                | Exit::Return {
                    value: Some(value),
                    at,
                } => {
                    shift.at(at);
                    shift.expr(value);
                }
                Exit::Return { at, .. } => shift.at(at),
                Exit::Jump(_) | Exit::Unsupported(_) => {}
            }
        }
    }
    let values = globals.iter_mut().flat_map(|global| &mut global.values);
    values.for_each(|(.., value)| shift.expr(value));
    Program {
        functions: [first.functions.clone(), functions].concat(),
        globals: [first.globals.clone(), globals].concat(),
        lines: [&first.lines[..], &second.lines].concat(),
        unfaithful: first.unfaithful.clone().or(second.unfaithful.clone()),
        // A function that touches `errno` has no footprint, so no such function of `second` is called.
        errno: first.errno,
        ..Program::default()
    }
}

/// Moves ids past those of a program.
struct Shift<'p>(&'p Program);

impl Shift<'_> {
    fn at(&self, at: &mut At) {
        at.0 += self.0.lines.len() as u16;
    }

    fn instruction(&self, instruction: &mut Instruction) {
        let (at, operands) = match instruction {
            Instruction::Assign { value, .. } => return self.expr(value),
            Instruction::Store {
                address: one,
                value: other,
                at,
                ..
            }
            | Instruction::Copy {
                to: one,
                from: other,
                at,
                ..
            } => (at, vec![one, other]),
            Instruction::Enter { size, at, .. } => (at, vec![size]),
            Instruction::Call(call) => {
                let arguments = call
                    .arguments
                    .iter_mut()
                    .map(|argument| &mut argument.value);
                (&mut call.at, arguments.chain([&mut call.callee]).collect())
            }
            Instruction::Forget(_) | Instruction::Freeze(_) | Instruction::Leave(_) => return,
        };
        self.at(at);
        operands.into_iter().for_each(|operand| self.expr(operand));
    }

    fn expr(&self, expr: &mut Expr) {
        let (at, operands): (_, Vec<&mut Expr>) = match expr {
            Expr::Global(id) => return *id = GlobalId::new(id.index() + self.0.globals.len()),
            Expr::Function(Callee::Defined(id)) => {
                return *id = FunctionId::new(id.index() + self.0.functions.len());
            }
            Expr::Constant(..) | Expr::Slot(_) | Expr::Function(_) | Expr::Stream(_) => return,
            Expr::Extended(_, at) | Expr::Register(_, at) => (at, Vec::new()),
            Expr::Load {
                address: operand,
                at,
                ..
            }
            | Expr::Unary { operand, at, .. }
            | Expr::Convert { operand, at, .. } => (at, vec![operand]),
            Expr::Binary {
                left, right, at, ..
            }
            | Expr::Compare {
                left, right, at, ..
            }
            | Expr::Distance { left, right, at } => (at, vec![left, right]),
            Expr::Offset {
                base,
                index,
                stride,
                bound,
                at,
            } => {
                let length = bound.as_mut().map(|bound| &mut bound.length);
                (
                    at,
                    [&mut **base, index, stride]
                        .into_iter()
                        .chain(length)
                        .collect(),
                )
            }
        };
        self.at(at);
        operands.into_iter().for_each(|operand| self.expr(operand));
    }
}
