//! Executes functions and instructions.

use proofmark_ir::{At, Call, Callee, Exit, FaultKind, Function, Instruction, SlotId};
use smallvec::SmallVec;

use crate::machine::Frame;
use crate::value::{Address, Value};
use crate::{Ending, Machine, Step, Storage};

impl<'p> Machine<'p> {
    /// Returns the function's value, if it gave one, and the line where it returned.
    pub(crate) fn invoke(
        &mut self,
        function: &'p Function,
        arguments: &[Value],
    ) -> Step<(Option<Value>, At)> {
        if self.frames.len() >= self.limits.depth {
            return Err(Box::new(Ending::Exhausted));
        }
        self.spend(2 + function.registers.len() as u64 / 4)?;
        let frame = &Frame {
            function,
            registers: self.registers.len(),
            slots: self.slots.len(),
            entered: self.steps,
        };
        self.frames.push(*frame);
        self.registers
            .resize(frame.registers + function.registers.len(), Value::FRESH);
        self.slots.resize(frame.slots + function.slots.len(), 0);
        for (register, argument) in function.parameters.iter().zip(arguments) {
            self.registers[frame.registers + register.index()] = *argument;
        }
        let is_main = self.frames.len() == 1 && function.name == "main";
        let epilogue = self.program.epilogue.filter(|_| is_main);
        let epilogue = epilogue.map_or(usize::MAX, |block| block.index());
        let (mut current, mut tested) = (0, function.at);
        let returned = loop {
            if current >= epilogue {
                self.note_held_blocks();
            }
            let block = &function.blocks[current];
            self.log_block(function, current);
            self.spend(1 + block.instructions.len() as u64)?;
            for instruction in &block.instructions {
                self.execute(instruction, frame)?;
            }
            let next = match &block.exit {
                Exit::Jump(next) => next,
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
                    tested = *at;
                    if held { then } else { otherwise }
                }
                Exit::Return { value, at } => {
                    break (
                        value
                            .as_ref()
                            .map(|value| self.evaluate(value, frame))
                            .transpose()?,
                        *at,
                    );
                }
                Exit::Unsupported(cause) => {
                    return Err(Box::new(Ending::Unsupported(cause.clone())));
                }
            };
            if self.cycle_detector.is_some() && next.index() <= current {
                self.note_back_edge(frame, *next, tested)?;
            }
            current = next.index();
        };
        if is_main && current < epilogue {
            self.note_held_blocks();
        }
        (0..function.slots.len()).for_each(|slot| self.leave(SlotId::new(slot), frame));
        self.slots.truncate(frame.slots);
        self.registers.truncate(frame.registers);
        self.frames.pop();
        if self.program.line(returned.1).is_own() {
            self.returned_at = Some(returned.1);
        }
        Ok(returned)
    }

    /// The value of a call. If the function failed to return one, this is a marked value whose use
    /// is a fault.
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
    fn execute(&mut self, instruction: &'p Instruction, frame: &Frame<'p>) -> Step<()> {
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
        let result = call
            .result
            .map(|register| frame.function.registers[register.index()].ty);
        match callee {
            Callee::Defined(id) if self.program.function(id).suits(call, frame.function) => {
                let function = self.program.function(id);
                self.calls.push(call.at);
                let returned = self.invoke(function, &arguments)?;
                let value = self.result_of(function, returned);
                self.calls.pop();
                value
            }
            Callee::Library(function)
                if !call.passes_list
                    && function.takes(call.arguments.iter().map(|each| each.ty))
                    && result.is_none_or(|ty| Some(ty) == function.result()) =>
            {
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
