//! One program's symbolic run.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};

use proofmark_ir::{
    At, Block, BlockId, Call, Callee, Exit, Expr, FaultKind, FunctionId, Instruction, Scalar,
    SlotId,
};

use crate::input::Reader;
use crate::memory::{Contents, Object};
use crate::output::Output;
use crate::pause::Progress;
use crate::{
    Activity, Array, Cause, Formula, Handling, Interceptor, ObjectId, Outline, Path, Recipe, Step,
    Term, Value,
};

const MAX_DEPTH: usize = 200;

/// What a run does about undefined behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Duty {
    /// An input on which the reference has any is not valid, so such runs are dropped.
    Assume,
    /// It raises an alarm.
    Avoid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    Returned(Value),
    Exited(Term),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Frame {
    pub function: FunctionId,
    pub block: BlockId,
    /// In a caller, the instruction after the call.
    pub next: usize,
    pub registers: Vec<Value>,
}

/// What a run refers to, and never changes.
#[derive(Clone, Copy)]
pub(crate) struct Context<'c> {
    pub outline: &'c Outline<'c>,
    /// `None` for a function under test, which has no input to read.
    pub recipe: Option<&'c Recipe>,
    pub interceptor: Option<&'c dyn Interceptor>,
}

impl PartialEq for Context<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.outline, other.outline)
    }
}

impl Eq for Context<'_> {}

impl Hash for Context<'_> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl fmt::Debug for Context<'_> {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Thread<'c> {
    pub(crate) context: Context<'c>,
    pub(crate) duty: Duty,
    pub(crate) frames: Vec<Frame>,
    pub(crate) objects: BTreeMap<ObjectId, Object>,
    pub(crate) reader: Reader,
    pub(crate) output: Output,
    /// The rows and fields that the library call under way was given, with their sizes.
    pub(crate) rooms: Vec<(Value, u64)>,
    /// The objects that `qsort` keeps from its comparator.
    pub(crate) sorting: Vec<ObjectId>,
    /// Where `strtok` goes on.
    pub(crate) next_token: Value,
    pub(crate) ending: Option<Ending>,
    /// Whether it is paused at a place where it must not pause again at once.
    pub(crate) pause: Option<Activity>,
    /// Whether it pauses in loops. Strings of unknown length then take no path for each length.
    pub(crate) takes_turns: bool,
    /// The library call that it has paused in.
    pub(crate) progress: Option<Progress>,
    /// Whether the call that it starts in has yet to be intercepted.
    pub(crate) is_at_entry: bool,
}

impl<'c> Thread<'c> {
    pub fn new(
        outline: &'c Outline<'c>,
        recipe: Option<&'c Recipe>,
        duty: Duty,
        output: Output,
    ) -> Self {
        let (context, reader) = (
            Context {
                outline,
                recipe,
                interceptor: None,
            },
            Reader::new(recipe),
        );
        Self {
            context,
            duty,
            frames: Vec::new(),
            objects: BTreeMap::new(),
            reader,
            output,
            rooms: Vec::new(),
            sorting: Vec::new(),
            next_token: Value::null(),
            ending: None,
            pause: None,
            takes_turns: false,
            progress: None,
            is_at_entry: false,
        }
    }

    /// Makes the array that the argument at `position` points to.
    pub fn pass_array(&mut self, position: usize, array: Array, length: Term) -> Value {
        let size = length * i128::from(array.element.size()).into();
        self.objects.insert(
            ObjectId::Argument(position),
            Object {
                start: 0.into(),
                size,
                read_only: false,
                contents: Contents::Array(array),
            },
        );
        Value::Pointer(ObjectId::Argument(position), 0.into())
    }

    pub fn array(&self, position: usize) -> Option<&Array> {
        match &self.objects.get(&ObjectId::Argument(position))?.contents {
            Contents::Array(array) => Some(array),
            Contents::Cells(..) => None,
        }
    }

    /// Sets up the globals, and stands at the start of `function`.
    pub fn start(
        &mut self,
        path: &mut Path,
        function: FunctionId,
        arguments: &[Value],
    ) -> Step<()> {
        let program = self.context.outline.program;
        if let Some(cause) = &program.unfaithful {
            return path.fail(Cause::Unsupported(cause.to_string()));
        }
        self.enter(path, function, arguments)?;
        (0..program.globals.len())
            .try_for_each(|global| self.define_global(path, proofmark_ir::GlobalId::new(global)))
    }

    /// Starts at `main`, with these strings after the program's name.
    pub fn start_main(&mut self, path: &mut Path, command_line: &[Value]) -> Step<()> {
        let program = self.context.outline.program;
        let Some(main) = program.find("main") else {
            return path.fail(Cause::Unsupported("a program without `main`".into()));
        };
        let function = program.function(main);
        let types: Vec<_> = function
            .parameters
            .iter()
            .map(|register| function.registers[register.index()].ty)
            .collect();

        match types[..] {
            [] => self.start(path, main, &[]),
            [Scalar::INT, Scalar::Pointer] => {
                let argv = self.make_argv(command_line);
                self.start(
                    path,
                    main,
                    &[Value::Number((command_line.len() as i128 + 1).into()), argv],
                )
            }
            _ => self.unsupported(path, "these parameters of `main`", function.at),
        }
    }

    pub fn ending(&self) -> Option<Ending> {
        self.ending
    }

    /// Whether it has started and not ended.
    pub fn is_running(&self) -> bool {
        self.ending.is_none() && !self.frames.is_empty()
    }

    pub fn duty(&self) -> Duty {
        self.duty
    }

    /// How far it has read, counted in the choices that made the input.
    pub fn position(&self) -> Term {
        self.reader.position
    }

    /// How much it has printed that has not been compared yet.
    pub fn backlog(&self) -> usize {
        self.output.backlog()
    }

    pub fn output(&mut self) -> &mut Output {
        &mut self.output
    }

    /// How many calls are under way.
    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    fn next(&mut self) -> (&'c Block, usize) {
        let &mut Frame { block, next, .. } = self.frame();
        (&self.function().blocks[block.index()], next)
    }

    pub(crate) fn step(&mut self, path: &mut Path) -> Step<()> {
        let (block, next) = self.next();
        self.frame().next += 1;
        match block.instructions.get(next) {
            Some(instruction) => self.execute(path, instruction),
            None => self.leave_block(path, &block.exit),
        }
    }

    /// Runs a call to its end, without a pause.
    pub fn call_back(
        &mut self,
        path: &mut Path,
        function: FunctionId,
        arguments: &[Value],
        at: At,
    ) -> Step<Value> {
        self.enter(path, function, arguments)?;
        let depth = self.depth();
        while self.ending.is_none() {
            path.spend(2)?;
            match self.next() {
                (
                    Block {
                        instructions,
                        exit: Exit::Return { value, .. },
                    },
                    next,
                ) if next == instructions.len() && self.depth() == depth => {
                    return self.pop_frame(path, value.as_ref());
                }
                _ => self.at_once(|this| this.step(path))?,
            }
        }
        self.unsupported(path, "a comparison function that ends the program", at)
    }

    pub(crate) fn frame(&mut self) -> &mut Frame {
        self.frames
            .last_mut()
            .expect("a run that has not ended is in a function")
    }

    pub(crate) fn function(&mut self) -> &'c proofmark_ir::Function {
        self.context.outline.program.function(self.frame().function)
    }

    fn enter(&mut self, path: &mut Path, id: FunctionId, arguments: &[Value]) -> Step<()> {
        let function = self.context.outline.program.function(id);
        if self.frames.len() == MAX_DEPTH {
            return self.unsupported(path, "deep recursion", function.at);
        }
        let mut registers = vec![Value::Unset; function.registers.len()];
        for (register, argument) in function.parameters.iter().zip(arguments) {
            registers[register.index()] = *argument;
        }
        self.frames.push(Frame {
            function: id,
            block: BlockId(0),
            next: 0,
            registers,
        });
        Ok(())
    }

    fn execute(&mut self, path: &mut Path, instruction: &'c Instruction) -> Step<()> {
        match instruction {
            Instruction::Assign { register, value } => {
                self.frame().registers[register.index()] = self.evaluate(path, value)?
            }
            Instruction::Forget(register) => {
                self.frame().registers[register.index()] = Value::Unset
            }
            Instruction::Store {
                ty,
                address,
                value,
                at,
            } => {
                let (value, address) = (self.evaluate(path, value)?, self.evaluate(path, address)?);
                self.store(path, address, *ty, value, *at)?;
            }
            Instruction::Copy { to, from, size, at } => {
                let (from, to) = (self.evaluate(path, from)?, self.evaluate(path, to)?);
                self.copy(path, to, from, *size, *at)?;
            }
            Instruction::Enter {
                slot,
                size,
                zeroed,
                at,
            } => {
                let size = self.number(path, size, *at)?;
                self.demand(path, size.at_least(0), FaultKind::OutOfBounds, *at)?;
                self.doubt(path, size.at_least(1), "an array of length 0", *at)?;
                if self.function().slots[slot.index()].size.is_none() {
                    self.release(self.slot_id(*slot));
                }
                self.make_slot(path, *slot, size, *zeroed);
            }
            Instruction::Freeze(slot) => {
                self.objects
                    .entry(self.slot_id(*slot))
                    .and_modify(|object| object.read_only = true);
            }
            Instruction::Leave(slot) => self.release(self.slot_id(*slot)),
            Instruction::Call(call) => self.call(path, call)?,
        }
        Ok(())
    }

    pub(crate) fn slot_id(&self, slot: SlotId) -> ObjectId {
        ObjectId::Slot(self.frames.len(), slot)
    }

    fn call(&mut self, path: &mut Path, call: &'c Call) -> Step<()> {
        let arguments = match &self.progress {
            Some(progress) => progress.arguments.iter().map(|&(_, value)| value).collect(),
            None => call
                .arguments
                .iter()
                .map(|argument| self.evaluate(path, &argument.value))
                .collect::<Step<Vec<_>>>()?,
        };
        match (self.evaluate(path, &call.callee)?, &call.callee) {
            (Value::Function(Callee::Defined(id)), _)
                if self
                    .context
                    .outline
                    .program
                    .function(id)
                    .suits(call, self.function()) =>
            {
                match self.intercept(path, id, arguments, call.at)? {
                    Handling::Enter(id, arguments) => self.enter(path, id, &arguments),
                    Handling::Done(value) => {
                        if let Some(register) = call.result {
                            self.frame().registers[register.index()] = value;
                        }
                        Ok(())
                    }
                }
            }
            (_, Expr::Function(Callee::Library(function))) => {
                let given = arguments
                    .iter()
                    .zip(&call.arguments)
                    .filter(|_| function.writes_text());
                self.rooms = given
                    .filter_map(|(value, declared)| Some((*value, declared.room?)))
                    .collect();
                let value = self.library(path, *function, &arguments, call)?;
                self.rooms.clear();
                if let Some(progress) = &mut self.progress {
                    // A call that did not go on would stand still for ever, and hide all that follows it.
                    if !progress.arguments.is_empty() {
                        return self.unsupported(path, "this call", call.at);
                    }
                    progress.arguments = call
                        .arguments
                        .iter()
                        .map(|argument| argument.ty)
                        .zip(arguments)
                        .collect();
                    self.frame().next -= 1;
                } else if let (Some(register), Some(frame)) = (call.result, self.frames.last_mut())
                {
                    frame.registers[register.index()] = value;
                }
                Ok(())
            }
            _ => self.unsupported(path, "this call", call.at),
        }
    }

    fn leave_block(&mut self, path: &mut Path, exit: &'c Exit) -> Step<()> {
        let target = match exit {
            Exit::Jump(target) => *target,
            Exit::Branch {
                condition,
                then,
                otherwise,
                at,
            } => {
                let condition = !self.number(path, condition, *at)?.equals(0);
                let (condition, [then, otherwise]) =
                    self.join_tests(path, condition, [*then, *otherwise])?;
                if path.decide(condition)? {
                    then
                } else {
                    otherwise
                }
            }
            Exit::Return { value, at } => return self.finish_call(path, value.as_ref(), *at),
            Exit::Unsupported(cause) => return path.fail(Cause::Unsupported(cause.to_string())),
        };
        let frame = self.frame();
        (frame.block, frame.next) = (target, 0);
        Ok(())
    }

    /// Makes one test of those that `&&` and `||` chain, so that they take two paths and not one each.
    fn join_tests(
        &mut self,
        path: &mut Path,
        mut condition: Formula,
        mut targets: [BlockId; 2],
    ) -> Step<(Formula, [BlockId; 2])> {
        let (function, outline) = (self.function(), self.context.outline);
        let facts = &outline.functions[self.frame().function.index()];
        while path.evident(condition).is_none()
            && let Some((branch, test, at, further)) = facts.chained_test(function, targets)
        {
            let reaches = if branch == 0 { condition } else { !condition };
            let Some(value) = path.under(reaches, |path| self.number(path, test, at))? else {
                break;
            };
            let holds = !value.equals(0);
            condition = if branch == 0 {
                condition & holds
            } else {
                condition | holds
            };
            targets = further;
        }
        Ok((condition, targets))
    }

    fn pop_frame(&mut self, path: &mut Path, value: Option<&'c Expr>) -> Step<Value> {
        let function = self.function();
        let mut value = value.map_or(Ok(Value::Unset), |value| self.evaluate(path, value))?;
        for slot in (0..function.slots.len())
            .map(|slot| self.slot_id(SlotId::new(slot)))
            .collect::<Vec<_>>()
        {
            value.outlive(slot);
            self.release(slot);
        }
        self.frames.pop();
        Ok(value)
    }

    fn finish_call(&mut self, path: &mut Path, value: Option<&'c Expr>, at: At) -> Step<()> {
        let value = self.pop_frame(path, value)?;
        let Some(&Frame { block, next, .. }) = self.frames.last() else {
            self.ending = Some(Ending::Returned(value));
            return Ok(());
        };
        if let Some(register) =
            self.function().blocks[block.index()].instructions[next - 1].target()
        {
            self.demand(
                path,
                (value != Value::Unset).into(),
                FaultKind::MissingReturn,
                at,
            )?;
            self.frame().registers[register.index()] = value;
        }
        Ok(())
    }

    /// `condition` is what keeps an operation from being undefined.
    pub(crate) fn demand(
        &self,
        path: &mut Path,
        condition: Formula,
        kind: FaultKind,
        at: At,
    ) -> Step<()> {
        match self.duty {
            Duty::Assume => path.assume(condition),
            Duty::Avoid => path.require(condition, || {
                Cause::Fault(kind, self.context.outline.program.line(at).clone())
            }),
        }
    }

    pub(crate) fn fault<T>(&self, path: &mut Path, kind: FaultKind, at: At) -> Step<T> {
        self.demand(path, false.into(), kind, at)?;
        Err(crate::Halt::Ended)
    }

    /// Where `condition` fails the interpreter would have a doubt: the input stays valid, but nothing is proved.
    pub(crate) fn doubt(
        &self,
        path: &mut Path,
        condition: Formula,
        what: &str,
        at: At,
    ) -> Step<()> {
        if self.duty == Duty::Avoid {
            self.support(path, condition, what, at)
        } else {
            Ok(())
        }
    }

    /// Only runs on which `condition` holds can be followed.
    pub(crate) fn support(
        &self,
        path: &mut Path,
        condition: Formula,
        what: &str,
        at: At,
    ) -> Step<()> {
        path.require(condition, || {
            Cause::Unsupported(
                self.context
                    .outline
                    .program
                    .unsupported(what, at)
                    .to_string(),
            )
        })
    }

    pub(crate) fn unsupported<T>(&self, path: &mut Path, what: &str, at: At) -> Step<T> {
        self.support(path, false.into(), what, at)?;
        Err(crate::Halt::Ended)
    }
}
