//! Executes a run's instructions, calls and branches.

use proofmark_ir::{
    At, Block, BlockId, Call, Callee, Exit, Expr, FaultKind, FunctionId, Instruction, Library,
    SlotId,
};
use proofmark_smt::Formula;

use crate::thread::Frame;
use crate::{Cause, Ending, Handling, ObjectId, Path, Step, Thread, Value};

const MAX_DEPTH: usize = 200;

impl<'c> Thread<'c> {
    pub(crate) fn next(&mut self) -> (&'c Block, usize) {
        let &mut Frame { block, next, .. } = self.frame();
        (&self.function().blocks[block.index()], next)
    }

    /// The instruction that the next step executes. `None` at the end of a block or of the run.
    pub(crate) fn next_instruction(&self) -> Option<&'c Instruction> {
        let frame = self.frames.last()?;
        let function = self.context.program_info.program.function(frame.function);
        function.blocks[frame.block.index()]
            .instructions
            .get(frame.next)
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
                _ => self.without_pausing(|this| this.step(path))?,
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
        self.context
            .program_info
            .program
            .function(self.frame().function)
    }

    pub(crate) fn enter(
        &mut self,
        path: &mut Path,
        id: FunctionId,
        arguments: &[Value],
    ) -> Step<()> {
        let function = self.context.program_info.program.function(id);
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

    pub(crate) fn execute(&mut self, path: &mut Path, instruction: &'c Instruction) -> Step<()> {
        match instruction {
            Instruction::Assign { register, value } => {
                self.frame().registers[register.index()] = self.assigned(path, value)?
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
            None if matches!(call.callee, Expr::Function(Callee::Library(Library::Exit))) => {
                vec![self.exit_status(path, &call.arguments[0].value)?]
            }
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
                    .program_info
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
                let adapted = self.for_library(path, *function, &arguments)?;
                let value = self.library(path, *function, &adapted, call)?;
                if let Some(progress) = &mut self.progress {
                    // The call was resumed but made no progress. It would stay paused for ever, and hide all the code
                    // after it.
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
                let (condition, [then, otherwise]) =
                    self.test(path, condition, [*then, *otherwise], *at)?;
                if self.merge_arms(path, condition, [then, otherwise])? {
                    return Ok(());
                }
                if path.decide(condition)? {
                    then
                } else {
                    otherwise
                }
            }
            Exit::Return { value, at } => return self.finish_call(path, value.as_ref(), *at),
            Exit::Unsupported(cause) => return path.fail(Cause::Unsupported(cause.clone())),
        };
        self.jump(target);
        self.free_forgotten(path)?;
        self.accelerate(path)
    }

    pub(crate) fn jump(&mut self, target: BlockId) {
        let frame = self.frame();
        (frame.block, frame.next) = (target, 0);
    }

    /// A branch's condition and targets. The tests that `&&` or `||` chain become one condition, so that the chain forks
    /// into two paths and not into one for each test.
    pub(crate) fn test(
        &mut self,
        path: &mut Path,
        first: &'c Expr,
        mut targets: [BlockId; 2],
        at: At,
    ) -> Step<(Formula, [BlockId; 2])> {
        let mut condition = !self.number(path, first, at)?.equals(0);
        let (function, program_info) = (self.function(), self.context.program_info);
        let facts = &program_info.functions[self.frame().function.index()];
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
        let mut value = value.map_or(Ok(Value::Unset), |value| self.copied(path, value))?;
        for slot in (0..function.slots.len())
            .map(|slot| self.slot_id(SlotId::new(slot)))
            .collect::<Vec<_>>()
        {
            value.dangle_if_into(slot);
            self.release(slot);
        }
        self.frames.pop();
        Ok(value)
    }

    fn finish_call(&mut self, path: &mut Path, value: Option<&'c Expr>, at: At) -> Step<()> {
        let result = self.function().result();
        // A `return` that passes on a missing result does not count: that was handled in the function that first left
        // it out.
        let is_missing = value.is_none();
        let mut value = self.pop_frame(path, value)?;
        let Some(&Frame { block, next, .. }) = self.frames.last() else {
            self.ending = Some(Ending::Returned(value));
            return Ok(());
        };
        let instruction = &self.function().blocks[block.index()].instructions[next - 1];
        if let (Instruction::Call(call), Some(ty), true) = (instruction, result, is_missing) {
            value = self.missing_result(path, call, ty, at)?;
        }
        if let Some(register) = instruction.target() {
            self.frame().registers[register.index()] = value;
        }
        Ok(())
    }
}
