//! The code that runs before and after `main`: constructors, destructors and the handlers of `atexit`.
//!
//! It becomes ordinary IR, so no analysis needs to know of it. `main` starts by calling the
//! constructors. Each `return` from it, and each call of `exit`, calls a generated function that runs
//! the handlers and then the destructors.
//!
//! The handlers are a stack in a global, whose top is always its first cell. So there is no counter,
//! which a cut would replace with a variable, and no loop, which would need an invariant.

use std::sync::Arc;

use lang_c::ast::CallExpression;

use super::body::Body;
use super::build::{comparison, displaced, load};
use super::operand::Value;
use super::order::Location;
use super::{Lowered, Lowering, errno};
use crate::{
    Argument, At, Block, BlockId, Call, Callee, Comparison, Exit, Expr, Function, FunctionId,
    Global, GlobalId, Instruction, Int, Length, Library, Line, Program, Register, Scalar,
    Signature, SlotId, Type, Variable,
};

const MAX_HANDLERS: u64 = 4;
/// The cell after the handlers, which is not null once the program has begun to exit.
const IS_EXITING: u64 = MAX_HANDLERS;

/// A constructor or a destructor.
pub(super) struct Hook {
    pub priority: i128,
    pub function: FunctionId,
    pub at: At,
}

#[derive(Default)]
pub(super) struct Startup {
    constructors: Vec<Hook>,
    destructors: Vec<Hook>,
    /// The stack of handlers, and the first call of `atexit`.
    handlers: Option<(GlobalId, At)>,
}

fn new_stack(program: &mut Program) -> GlobalId {
    let cells = IS_EXITING + 1;
    program.globals.push(Global {
        name: "the handlers of atexit".into(),
        ty: Type::Array(Arc::new(Type::Void.pointer()), Length::Fixed(cells)),
        size: Some(8 * cells),
        values: Vec::new(),
        read_only: false,
    });
    GlobalId::new(program.globals.len() - 1)
}

/// The cells of the stack, as the code on one line accesses them.
struct Cells(GlobalId, At);

impl Cells {
    fn address(&self, index: u64) -> Expr {
        displaced(Expr::Global(self.0), 8 * index, self.1)
    }

    fn get(&self, index: u64) -> Expr {
        load(Scalar::Pointer, self.address(index), self.1)
    }

    fn is_set(&self, index: u64) -> Expr {
        let cell = self.get(index);
        comparison(
            Comparison::NotEqual,
            Scalar::Pointer,
            cell,
            Expr::NULL,
            self.1,
        )
    }

    fn set(&self, index: u64, value: Expr) -> Instruction {
        Instruction::Store {
            ty: Scalar::Pointer,
            address: self.address(index),
            value,
            at: self.1,
        }
    }
}

fn call(callee: Expr, at: At) -> Instruction {
    Instruction::Call(Call {
        result: None,
        callee,
        arguments: Vec::new(),
        passes_list: false,
        at,
    })
}

fn defined(function: FunctionId) -> Expr {
    Expr::Function(Callee::Defined(function))
}

impl Lowering<'_> {
    pub(super) fn atexit(&mut self, call: &CallExpression, at: At) -> Lowered<Value> {
        let handler = match &call.arguments[..] {
            [handler] => Some(self.value(handler)?.expr),
            _ => None,
        };
        let Some(handler @ Expr::Function(Callee::Defined(_))) = handler else {
            return self.unsupported("a handler of `atexit` that is not given by its name", at);
        };
        let (program, handlers) = (&mut self.linked.program, &mut self.linked.startup.handlers);
        let (stack, _) = *handlers.get_or_insert_with(|| (new_stack(program), at));
        self.linked.effects.write(Location::Global(stack));
        let cells = Cells(stack, at);
        for (cell, what) in [
            (
                MAX_HANDLERS - 1,
                format!("more than {MAX_HANDLERS} handlers of `atexit`"),
            ),
            (
                IS_EXITING,
                "a call of `atexit` while the program exits".into(),
            ),
        ] {
            (self.body).refuse_if(cells.is_set(cell), program.unsupported(what, at), at);
        }
        for index in (1..MAX_HANDLERS).rev() {
            self.body.emit(cells.set(index, cells.get(index - 1)));
        }
        self.body.emit(cells.set(0, handler));
        Ok(Value::integer(Int::I32, 0))
    }
}

impl Startup {
    pub fn add(&mut self, hook: Hook, is_constructor: bool) {
        let hooks = match is_constructor {
            true => &mut self.constructors,
            false => &mut self.destructors,
        };
        let is_repeated =
            |known: &Hook| (known.function, known.priority) == (hook.function, hook.priority);
        if !hooks.iter().any(is_repeated) {
            hooks.push(hook);
            hooks.sort_by_key(|hook| hook.priority);
        }
    }

    /// Adds the code to a program whose functions are all lowered.
    pub fn insert_into(self, program: &mut Program) {
        let hooks = self.constructors.iter().chain(&self.destructors);
        let first = (hooks.map(|hook| hook.at))
            .chain(self.handlers.map(|(_, at)| at))
            .next();
        program.needs_main =
            first.map(|at| program.unsupported("code that runs before or after `main`", at));
        if let Some((what, at)) = self.obstacle(program) {
            let cause = program.unsupported(what, at);
            program.unfaithful.get_or_insert(cause);
        }
        if first.is_none() && program.errno.is_none() {
            return;
        }
        let Some(main) = entry(program) else { return };
        let at = program.function(main).at;
        let errno = program.errno.map(|errno| errno::store(errno, 0, at));
        let constructors =
            (self.constructors.iter()).map(|hook| call(defined(hook.function), hook.at));
        // No jump leads to a function's first block.
        let start = &mut program.functions[main.index()].blocks[0];
        (start.instructions).splice(0..0, errno.into_iter().chain(constructors));
        if self.handlers.is_some() || !self.destructors.is_empty() {
            let finalizer = FunctionId::new(program.functions.len());
            program
                .functions
                .iter_mut()
                .for_each(|function| call_before_exit(function, finalizer));
            let main = &mut program.functions[main.index()];
            program.epilogue = Some(BlockId::new(main.blocks.len()));
            call_after_return(main, finalizer);
            let function = self.finalizer(program);
            program.functions.push(function);
        }
    }

    /// What keeps the code from being followed, and its line.
    fn obstacle(&self, program: &Program) -> Option<(&'static str, At)> {
        let pairs = self
            .constructors
            .windows(2)
            .chain(self.destructors.windows(2));
        if let Some(pair) = { pairs }.find(|pair| pair[0].priority == pair[1].priority) {
            return Some((
                "constructors or destructors whose order is not stated",
                pair[1].at,
            ));
        }
        let at =
            (self.handlers.map(|(_, at)| at)).or(self.destructors.first().map(|hook| hook.at))?;
        let is_hidden = program
            .addressed_callees()
            .contains(&Callee::Library(Library::Exit));
        is_hidden.then_some((
            "an exit handler in a program that has a pointer to `exit`",
            at,
        ))
    }

    /// The function that runs the handlers, and then the destructors.
    fn finalizer(&self, program: &mut Program) -> Function {
        let at = At(program.lines.len() as u16);
        program.lines.push(Line {
            file: "/the C library".into(),
            number: 1,
        });
        let (stack, place) =
            (self.handlers).unwrap_or_else(|| (new_stack(program), self.destructors[0].at));
        let (cells, mut body) = (Cells(stack, at), Body::new());
        let cause = program.unsupported("an exit handler or a destructor that calls `exit`", place);
        body.refuse_if(cells.is_set(IS_EXITING), cause, at);
        body.emit(cells.set(IS_EXITING, Expr::Global(stack)));
        let after = body.block();
        for index in (0..MAX_HANDLERS).filter(|_| self.handlers.is_some()) {
            let then = body.block();
            let branch = Exit::Branch {
                condition: cells.is_set(index),
                then,
                otherwise: after,
                at,
            };
            body.end(branch, then);
            body.emit(call(cells.get(index), at));
        }
        body.fall_into(after);
        for hook in self.destructors.iter().rev() {
            body.emit(call(defined(hook.function), at));
        }
        body.stop(Exit::Return { value: None, at });
        Function {
            name: "the exit handlers".into(),
            is_static: true,
            signature: Arc::new(Signature {
                result: Type::Void,
                parameters: Some(Vec::new()),
                variadic: false,
            }),
            parameter_names: Vec::new(),
            declared_lengths: Vec::new(),
            parameters: Vec::new(),
            blocks: body.finish(),
            registers: body.registers,
            slots: body.slots,
            at,
            end: at,
        }
    }
}

/// The function in which a run starts. If the program calls `main` itself, this is a copy, and the
/// original is hidden from [`Program::find`].
fn entry(program: &mut Program) -> Option<FunctionId> {
    let main = program.find("main")?;
    let mut is_called = program.addressed_callees().contains(&Callee::Defined(main));
    for function in &program.functions {
        function.walk(&mut |expr| {
            is_called |= matches!(expr, Expr::Function(Callee::Defined(id)) if *id == main)
        });
    }
    if !is_called {
        return Some(main);
    }
    program.functions.push(program.function(main).clone());
    program.functions[main.index()].is_static = true;
    Some(FunctionId::new(program.functions.len() - 1))
}

/// Returns an instruction that evaluates `value` into a new temporary, and makes `value` read that.
fn evaluate_now(
    registers: &mut Vec<Variable>,
    value: &mut Expr,
    ty: Scalar,
    at: At,
) -> Instruction {
    let register = Register::new(registers.len());
    registers.push(Variable {
        name: None,
        ty,
        is_const: false,
    });
    let value = std::mem::replace(value, Expr::Register(register, at));
    Instruction::Assign { register, value }
}

fn call_before_exit(function: &mut Function, finalizer: FunctionId) {
    for block in &mut function.blocks {
        for mut instruction in std::mem::take(&mut block.instructions) {
            if let Instruction::Call(exit) = &mut instruction
                && let Expr::Function(Callee::Library(Library::Exit)) = exit.callee
                && let [Argument { value, ty, .. }] = &mut exit.arguments[..]
            {
                let status = evaluate_now(&mut function.registers, value, *ty, exit.at);
                (block.instructions).extend([status, call(defined(finalizer), exit.at)]);
            }
            block.instructions.push(instruction);
        }
    }
}

/// Moves each `return` to a new block at the end, which first ends the locals and calls `finalizer`.
fn call_after_return(main: &mut Function, finalizer: FunctionId) {
    let result = main.result();
    for index in 0..main.blocks.len() {
        let epilogue = Exit::Jump(BlockId::new(main.blocks.len()));
        let block = &mut main.blocks[index];
        let Exit::Return { value, at } = &mut block.exit else {
            continue;
        };
        if let Some((value, ty)) = value.as_mut().zip(result) {
            (block.instructions).push(evaluate_now(&mut main.registers, value, ty, *at));
        }
        let leaves = (0..main.slots.len()).map(|slot| Instruction::Leave(SlotId::new(slot)));
        let instructions = leaves.chain([call(defined(finalizer), *at)]).collect();
        let exit = std::mem::replace(&mut block.exit, epilogue);
        main.blocks.push(Block { instructions, exit });
    }
}
