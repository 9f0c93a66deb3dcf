//! Executes functions and instructions.

use proofmark_ir::{
    At, BlockId, Call, Callee, Exit, FaultKind, Function, Instruction, Library, SlotId,
};
use smallvec::SmallVec;

use crate::machine::Frame;
use crate::value::{Address, Value};
use crate::{Ending, Machine, Step, Storage};

/// Where a function goes on after a block.
pub(crate) enum Next {
    Block(usize),
    Return(Option<Value>, At),
}

/// Whether the scalars that `call` passes and expects match those of a library function.
pub(crate) fn library_suits(function: Library, call: &Call, caller: &Function) -> bool {
    !call.passes_list
        && function.takes(call.arguments.iter().map(|each| each.ty))
        && (call.result).is_none_or(|it| Some(caller.registers[it.index()].ty) == function.result())
}

impl<'p> Machine<'p> {
    /// Returns the function's value, if it gave one, and the line where it returned.
    pub(crate) fn invoke(
        &mut self,
        function: &'p Function,
        arguments: &[Value],
    ) -> Step<(Option<Value>, At)> {
        let frame = &self.push_frame(function, 0)?;
        for (register, argument) in function.parameters.iter().zip(arguments) {
            self.registers[frame.registers + register.index()] = *argument;
        }
        let is_main = self.frames.len() == 1 && function.name == "main";
        let epilogue = self.program.epilogue.filter(|_| is_main);
        let epilogue = epilogue.map_or(usize::MAX, |block| block.index());
        let (mut current, mut tested) = (0, function.at);
        let returned = loop {
            if self.may_compile() {
                match self.run_if_hot(frame, current)? {
                    Next::Block(block) => current = block,
                    Next::Return(value, at) => break (value, at),
                }
            }
            if current >= epilogue {
                self.note_held_blocks();
            }
            let block = &function.blocks[current];
            self.log_block(function, current);
            self.spend(1 + block.instructions.len() as u64)?;
            for instruction in &block.instructions {
                self.execute(instruction, frame)?;
            }
            let next = match self.follow(&block.exit, frame)? {
                Next::Block(next) => next,
                Next::Return(value, at) => break (value, at),
            };
            if let Exit::Branch { at, .. } = block.exit {
                tested = at;
            }
            if self.cycle_detector.is_some() && next <= current {
                self.note_back_edge(frame, BlockId::new(next), tested)?;
            }
            current = next;
        };
        if is_main && current < epilogue {
            self.note_held_blocks();
        }
        self.pop_frame(frame, returned.1);
        Ok(returned)
    }

    /// Starts a call. Its first `given` registers already have their values.
    #[inline(always)]
    pub(crate) fn push_frame(&mut self, function: &'p Function, given: usize) -> Step<Frame<'p>> {
        if self.frames.len() >= self.limits.depth {
            return Err(Box::new(Ending::Exhausted));
        }
        self.spend(2 + function.registers.len() as u64 / 4)?;
        let frame = Frame {
            function,
            registers: self.frames.last().map_or(0, |caller| caller.span().end),
            slots: self.slots.len(),
            entered: self.steps,
        };
        self.frames.push(frame);
        let end = frame.span().end;
        if self.registers.len() < end {
            self.registers.resize(end, Value::FRESH);
        }
        self.registers[frame.registers + given..end].fill(Value::FRESH);
        if !function.slots.is_empty() {
            self.slots.resize(frame.slots + function.slots.len(), 0);
        }
        Ok(frame)
    }

    /// Ends the innermost call, which returns at `at`.
    #[inline(always)]
    pub(crate) fn pop_frame(&mut self, frame: &Frame, at: At) {
        for slot in 0..frame.function.slots.len() {
            self.leave(SlotId::new(slot), frame);
        }
        self.slots.truncate(frame.slots);
        self.frames.pop();
        if self.returned_at != Some(at) && self.program.line(at).is_own() {
            self.returned_at = Some(at);
        }
    }

    #[inline(always)]
    pub(crate) fn follow(&mut self, exit: &'p Exit, frame: &Frame<'p>) -> Step<Next> {
        match exit {
            Exit::Jump(next) => Ok(Next::Block(next.index())),
            Exit::Branch {
                condition,
                then,
                otherwise,
                at,
            } => {
                let held = self.evaluate_defined(condition, frame, *at)? != 0;
                if let Some(trace) = &mut self.trace {
                    trace.branch(then, held);
                }
                Ok(Next::Block(if held { then } else { otherwise }.index()))
            }
            Exit::Return { value, at } => {
                let value = value.as_ref().map(|value| self.evaluate(value, frame));
                Ok(Next::Return(value.transpose()?, *at))
            }
            Exit::Unsupported(cause) => Err(Box::new(Ending::Unsupported(cause.clone()))),
        }
    }

    /// The value of a call. If the function failed to return one, this is a marked value whose use
    /// is a fault.
    #[inline]
    pub(crate) fn result_of(
        &mut self,
        function: &Function,
        (value, at): (Option<Value>, At),
    ) -> Step<Option<Value>> {
        match (value, function.result()) {
            (None, Some(_)) => self.missing_result(function, at).map(Some),
            _ => Ok(value),
        }
    }

    #[inline]
    pub(crate) fn execute(&mut self, instruction: &'p Instruction, frame: &Frame<'p>) -> Step<()> {
        match instruction {
            Instruction::Assign { register, value } => {
                self.registers[frame.registers + register.index()] = self.evaluate(value, frame)?
            }
            Instruction::Forget(register) => {
                self.registers[frame.registers + register.index()] = Value::FRESH
            }
            Instruction::Store {
                ty,
                address,
                value,
                at,
            } => {
                let value = self.evaluate(value, frame)?;
                let address = self.evaluate_defined(address, frame, *at)?;
                self.store(address, *ty, value, *at)?;
            }
            Instruction::Copy { to, from, size, at } => {
                let (from, to) = (
                    self.evaluate_defined(from, frame, *at)?,
                    self.evaluate_defined(to, frame, *at)?,
                );
                self.copy(to, from, *size, *at)?;
            }
            Instruction::Enter {
                slot,
                size,
                zeroed,
                at,
            } => {
                let size = self.evaluate_defined(size, frame, *at)?;
                self.enter(*slot, size as i64, *zeroed, frame, *at)?;
            }
            Instruction::Freeze(slot) => {
                self.objects[Address::of(self.slots[frame.slots + slot.index()]).object].read_only =
                    true
            }
            Instruction::Leave(slot) => self.leave(*slot, frame),
            Instruction::Call(call) => {
                if let (Some(value), Some(register)) = (self.perform(call, frame)?, call.result) {
                    self.registers[frame.registers + register.index()] = value;
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn enter(
        &mut self,
        slot: SlotId,
        size: i64,
        zeroed: bool,
        frame: &Frame<'p>,
        at: At,
    ) -> Step<u64> {
        let (declared, address) = (
            &frame.function.slots[slot.index()],
            self.slots[frame.slots + slot.index()],
        );
        if address != 0 && declared.size.is_some() {
            return self.reset(address, zeroed).map(|()| address);
        }
        if size < 0 {
            return Err(self.fault(
                FaultKind::OutOfBounds,
                at,
                format!("gives {} a negative length", declared.name),
            ));
        }
        if size == 0 {
            self.doubt("an array of length 0", at);
        }
        self.leave(slot, frame);
        let address = self.allocate(&declared.name, Storage::Stack, size as u64, zeroed)?;
        self.slots[frame.slots + slot.index()] = address;
        Ok(address)
    }

    fn leave(&mut self, slot: SlotId, frame: &Frame) {
        match std::mem::take(&mut self.slots[frame.slots + slot.index()]) {
            0 => {}
            address => self.release(address),
        }
    }

    #[inline]
    pub(crate) fn slot_address(&mut self, slot: SlotId, frame: &Frame<'p>) -> Step<u64> {
        match self.slots[frame.slots + slot.index()] {
            0 => self.enter(
                slot,
                frame.function.slots[slot.index()].size.unwrap_or(0) as i64,
                false,
                frame,
                frame.function.at,
            ),
            address => Ok(address),
        }
    }

    #[inline(never)]
    fn perform(&mut self, call: &'p Call, frame: &Frame<'p>) -> Step<Option<Value>> {
        let mut arguments = SmallVec::<[Value; 6]>::new();
        for argument in &call.arguments {
            arguments.push(self.evaluate(&argument.value, frame)?);
        }
        let callee = match call.callee {
            proofmark_ir::Expr::Function(callee) => callee,
            _ => self
                .evaluate_defined(&call.callee, frame, call.at)
                .and_then(|address| self.callee_at(address, call.at))?,
        };
        match callee {
            Callee::Defined(id) if self.program.function(id).suits(call, frame.function) => {
                let function = self.program.function(id);
                self.calls.push(call.at);
                let returned = self.invoke(function, &arguments)?;
                let value = self.result_of(function, returned);
                self.calls.pop();
                value
            }
            Callee::Library(function) if library_suits(function, call, frame.function) => {
                self.library(function, &arguments, call).map(Some)
            }
            _ => Err(self.unsupported(
                "a call that does not match the function's definition",
                call.at,
            )),
        }
    }

    pub(crate) fn callee_at(&self, address: u64, at: At) -> Step<Callee> {
        match self.callees.iter().find(|(_, known)| *known == address) {
            Some((callee, _)) => Ok(*callee),
            None if address == 0 => Err(self.fault(
                FaultKind::NullDereference,
                at,
                "calls through a null pointer",
            )),
            None => Err(self.unsupported("a call through a pointer that is not a function's", at)),
        }
    }
}
