//! Turns recursion into a loop, where a function's recursive calls are tail calls or are followed by just one addition.
//!
//! Such a call becomes a jump back to the start. The value that would be added to its result goes into a `long`
//! accumulator, which is added to the final result. Each value of the accumulator is the difference of two results of
//! the recursion, so the loop is defined wherever the recursion is. The converse holds only where no addition
//! overflows.

use proofmark_ir::{
    At, Binary, Block, BlockId, Call, Callee, Exit, Expr, Function, FunctionId, Instruction, Int,
    Program, Register, Scalar, Variable,
};

use super::Footprint;
use crate::Task;

/// A program in which such recursion has been turned into loops.
struct Looping {
    program: Program,
    /// Whether a signed addition was moved.
    reorders: bool,
}

/// The code between a recursive call and the return.
struct Tail {
    /// The instructions up to the return. Run with 0 as the call's result, they compute the addend.
    rest: Vec<Instruction>,
    returned: Option<Expr>,
    adds: bool,
}

impl Task<'_> {
    /// Calls `prove` on this task with recursion turned into loops. Its second argument says whether that
    /// transformation is valid only if no addition overflows. `None` if no recursion can become a loop.
    pub fn with_loops<T>(&self, prove: impl FnOnce(&Task, bool) -> T) -> Option<T> {
        let [reference, submission] = [self.reference, self.submission].map(Looping::new);
        reference.as_ref().or(submission.as_ref())?;
        let task = Task {
            reference: reference
                .as_ref()
                .map_or(self.reference, |looping| &looping.program),
            submission: submission
                .as_ref()
                .map_or(self.submission, |looping| &looping.program),
            ..*self
        };
        let reorders = submission.as_ref().is_some_and(|looping| looping.reorders);
        Some(prove(&task, reorders))
    }
}

impl Looping {
    /// `None` if no function of `original` can be turned into a loop.
    fn new(original: &Program) -> Option<Self> {
        let (mut looping, mut is_changed) = (
            Self {
                program: original.clone(),
                reorders: false,
            },
            false,
        );
        for (id, function) in (0..).map(FunctionId).zip(&mut looping.program.functions) {
            if let Some(adds) = make_loop(original, id, function) {
                is_changed = true;
                looping.reorders |= adds && function.result() == Some(Scalar::INT);
            }
        }
        is_changed.then_some(looping)
    }
}

fn mentions(expr: &Expr, registers: &[Register]) -> bool {
    let mut found = false;
    expr.walk(&mut |part| {
        found |= matches!(part, Expr::Register(own, _) if registers.contains(own))
    });
    found
}

impl Tail {
    /// `None` unless the result of the call at `index` is returned as it is, or after one addition.
    fn of(function: &Function, block: &Block, index: usize, call: &Call) -> Option<Self> {
        let (mut rest, mut exit) = (block.instructions[index + 1..].to_vec(), &block.exit);
        for _ in &function.blocks {
            let Exit::Jump(next) = exit else { break };
            rest.extend_from_slice(&function.blocks[next.index()].instructions);
            exit = &function.blocks[next.index()].exit;
        }
        let Exit::Return {
            value: returned, ..
        } = exit
        else {
            return None;
        };
        // The carriers are the registers that the result passes through. Only the latest may be read, and only to pass
        // it on towards the return.
        let (mut carriers, mut additions) = (Vec::from_iter(call.result), 0);
        let mut carries = |value: &Expr, carriers: &[Register]| {
            let is_carrier = |expr: &Expr| matches!(expr, Expr::Register(own, _) if carriers.last() == Some(own));
            match value {
                Expr::Binary {
                    op: Binary::Add,
                    left,
                    right,
                    ..
                } => {
                    additions += 1;
                    is_carrier(left) && !mentions(right, carriers)
                        || is_carrier(right) && !mentions(left, carriers)
                }
                _ => is_carrier(value),
            }
        };
        for instruction in &rest {
            match instruction {
                Instruction::Assign { register, value } if carries(value, &carriers) => {
                    carriers.push(*register)
                }
                Instruction::Forget(register) if carriers.last() != Some(register) => {}
                _ => return None,
            }
        }
        let is_returned = match returned {
            Some(value) => carries(value, &carriers),
            None => function.result().is_none(),
        };
        (is_returned && additions <= 1).then(|| Self {
            rest,
            returned: returned.clone(),
            adds: additions == 1,
        })
    }
}

fn new_register(function: &mut Function, ty: Scalar, name: Option<&str>) -> Register {
    function.registers.push(Variable {
        name: name.map(str::to_owned),
        ty,
        is_const: false,
    });
    Register::new(function.registers.len() - 1)
}

/// Turns `function` into a loop, and returns whether it needs an accumulator. `None` if the function is left unchanged.
fn make_loop(program: &Program, id: FunctionId, function: &mut Function) -> Option<bool> {
    let original = program.function(id);
    // The loop reads an addend before the call's code runs, so the call must not change it.
    let may_add = || {
        matches!(original.result(), Some(Scalar::Int(Int::I32 | Int::U32)))
            && Footprint::of(program, id).is_some_and(|footprint| !footprint.writes_anything())
    };
    let tail_call = |(number, block): (usize, &Block)| {
        let index = block
            .instructions
            .iter()
            .rposition(|each| matches!(each, Instruction::Call(_)))?;
        let Instruction::Call(call) = &block.instructions[index] else {
            return None;
        };
        let is_own = matches!(call.callee, Expr::Function(Callee::Defined(callee)) if callee == id);
        (is_own && original.suits(call, original) && original.slots.is_empty()).then_some(())?;
        let tail = Tail::of(original, block, index, call).filter(|tail| !tail.adds || may_add())?;
        Some((number, index, call.clone(), tail))
    };
    let calls: Vec<_> = original
        .blocks
        .iter()
        .enumerate()
        .filter_map(tail_call)
        .collect();
    let (adds, at) = (calls.iter().map(|(.., tail)| tail.adds).max()?, original.at);
    let sum = original.result().filter(|_| adds).map(|result| {
        let ty = if result == Scalar::INT {
            Scalar::LONG
        } else {
            result
        };
        Accumulation {
            register: new_register(function, ty, Some("sum_so_far")),
            ty,
            result,
            at,
        }
    });
    let missing = original
        .result()
        .map(|ty| Expr::Register(new_register(function, ty, None), at));
    let head = BlockId::new(original.blocks.len());
    for block in &mut function.blocks {
        match &mut block.exit {
            Exit::Return { value, .. } => {
                // The recursive call that becomes a jump would have used the result. So a `return` without a value
                // reads an uninitialized register instead.
                let own = value.take().or(missing.clone());
                *value = own.map(|own| sum.as_ref().map_or(own.clone(), |sum| sum.total(own)));
            }
            Exit::Jump(target) => redirect(target, head),
            Exit::Branch {
                then, otherwise, ..
            } => [then, otherwise]
                .into_iter()
                .for_each(|target| redirect(target, head)),
            Exit::Unsupported(_) => {}
        }
    }
    for (number, index, call, tail) in calls {
        let mut instructions = original.blocks[number].instructions[..index].to_vec();
        let passed: Vec<_> = call
            .arguments
            .iter()
            .map(|argument| new_register(function, argument.ty, None))
            .collect();
        let assign = |register, value| Instruction::Assign { register, value };
        instructions.extend(
            passed
                .iter()
                .zip(call.arguments)
                .map(|(&register, argument)| assign(register, argument.value)),
        );
        if let (Some(sum), Some(result), Some(returned), true) =
            (&sum, call.result, tail.returned, tail.adds)
        {
            instructions.push(assign(result, Expr::Constant(sum.result, 0)));
            instructions.extend(tail.rest);
            instructions.push(assign(sum.register, sum.plus(returned)));
        }
        instructions.extend(
            (0..original.registers.len())
                .map(|register| Instruction::Forget(Register::new(register))),
        );
        instructions.extend(
            original
                .parameters
                .iter()
                .zip(passed)
                .map(|(&parameter, passed)| assign(parameter, Expr::Register(passed, at))),
        );
        function.blocks[number] = Block {
            instructions,
            exit: Exit::Jump(head),
        };
    }
    let start = sum.map(|sum| Instruction::Assign {
        register: sum.register,
        value: Expr::Constant(sum.ty, 0),
    });
    let entry = std::mem::replace(
        &mut function.blocks[0],
        Block {
            instructions: Vec::from_iter(start),
            exit: Exit::Jump(head),
        },
    );
    function.blocks.push(entry);
    Some(adds)
}

fn redirect(target: &mut BlockId, head: BlockId) {
    if *target == BlockId(0) {
        *target = head;
    }
}

struct Accumulation {
    register: Register,
    ty: Scalar,
    result: Scalar,
    at: At,
}

impl Accumulation {
    fn convert(&self, from: Scalar, to: Scalar, value: Expr) -> Expr {
        Expr::Convert {
            from,
            to,
            operand: value.into(),
            at: self.at,
        }
    }

    fn plus(&self, value: Expr) -> Expr {
        Expr::Binary {
            op: Binary::Add,
            ty: self.ty,
            left: Expr::Register(self.register, self.at).into(),
            right: self.convert(self.result, self.ty, value).into(),
            at: self.at,
        }
    }

    fn total(&self, value: Expr) -> Expr {
        self.convert(self.ty, self.result, self.plus(value))
    }
}
