//! Executes one run until it ends or is blocked.

use proofmark_ir::{
    BlockId, Call, Callee, Exit, Expr, FaultKind, Function, FunctionId, Instruction, Library,
    Property, Scalar,
};

use super::machine::{INVALID_INPUT, Machine, Status, Step, Stop};
use super::state::{Frame, REQUIRES, Run, Value};

/// The most loop heads and deferred calls that a run may enter in one step, and in a whole run on bounded arguments.
const MAX_ROUNDS: usize = 40;
const MAX_BOUNDED_ROUNDS: usize = 400;
const MAX_DEPTH: usize = 64;

impl<'m> Machine<'m, '_> {
    pub fn frame(&mut self) -> &mut Frame {
        self.run().frames.last_mut().expect("a function is running")
    }

    pub fn function(&mut self) -> &'m Function {
        self.code().program.function(self.frame().function)
    }

    pub fn resume(&mut self, side: usize) -> Step<Status> {
        self.side = side;
        loop {
            self.run().touched.clear();
            if !self.run().deferred.is_empty() && self.recursion(side).is_none() {
                return Ok(Status::Waits);
            }
            if self.run().frames.is_empty() {
                break;
            }
            self.path.spend(2)?;
            let is_progress = self.is_reference_certain();
            match self.execute_next() {
                Ok(()) => self.has_progressed |= is_progress,
                Err(Stop::Blocked(status)) => return Ok(status),
                // Giving up on `requires` only admits more inputs.
                Err(Stop::Alarm(_)) if side == REQUIRES => *self.run() = Run::default(),
                Err(stop) => return Err(stop),
            }
        }
        if side == REQUIRES && std::mem::take(self.run()).result.constant() == Some(0) {
            return Err(INVALID_INPUT);
        }
        Ok(Status::Ended)
    }

    fn execute_next(&mut self) -> Step {
        let depth = self.run().frames.len();
        let block = &self.function().blocks[self.frame().block.index()];
        let Some(instruction) = block.instructions.get(self.frame().next) else {
            return self.leave(&block.exit);
        };
        self.execute(instruction)?;
        self.run().frames[depth - 1].next += 1;
        Ok(())
    }

    fn execute(&mut self, instruction: &Instruction) -> Step {
        let value = match instruction {
            Instruction::Assign { value, .. } => self.evaluate(value)?,
            Instruction::Forget(_) => Value::Unset,
            Instruction::Call(call) => return self.call(call),
            _ => return self.change_memory(instruction),
        };
        if let Some(register) = instruction.target() {
            self.frame().registers[register.index()] = value;
        }
        Ok(())
    }

    fn leave(&mut self, exit: &Exit) -> Step {
        match exit {
            Exit::Jump(next) => self.jump(*next),
            Exit::Branch {
                condition,
                then,
                otherwise,
                at,
            } => {
                self.at = *at;
                let is_zero = match self.evaluate(condition)? {
                    Value::Number(term, Scalar::Int(_)) => self.path.decide(term.equals(0))?,
                    Value::Poison => return self.fault(FaultKind::SignedOverflow),
                    _ => return self.alarm("a condition that is not an integer"),
                };
                self.jump(if is_zero { *otherwise } else { *then })
            }
            Exit::Return { value, at } => {
                self.at = *at;
                let value = value.as_ref().map(|value| self.evaluate(value));
                self.finish_call(value.transpose()?.unwrap_or_default())
            }
            Exit::Unsupported(cause) => Err(Stop::Alarm(cause.clone().into())),
        }
    }

    fn jump(&mut self, block: BlockId) -> Step {
        let frame = self.frame();
        (frame.block, frame.next) = (block, 0);
        let function = frame.function;
        if !self.code().functions[function.index()].loop_heads[block.index()] {
            return Ok(());
        }
        if self.side != REQUIRES {
            self.must_pause = true;
        } else if self.is_stepping && !self.product.strategy.follows_requires {
            return self.alarm("a loop");
        }
        self.count_round()
    }

    pub fn count_round(&mut self) -> Step {
        let limit = match self.is_stepping {
            true => MAX_ROUNDS,
            false => MAX_BOUNDED_ROUNDS,
        };
        self.rounds[self.side] += 1;
        if self.rounds[self.side] > limit {
            return self.alarm("a loop that does not walk along the nodes");
        }
        Ok(())
    }

    fn call(&mut self, call: &Call) -> Step {
        let values = call.arguments.iter().map(|it| self.evaluate(&it.value));
        let (values, caller) = (values.collect::<Step<Vec<_>>>()?, self.function());
        let ty = (call.result).map(|register| caller.registers[register.index()].ty);
        self.at = call.at;
        let (result, entered) = match call.callee {
            Expr::Function(Callee::Defined(id))
                if self.code().program.function(id).suits(call, caller) && !call.passes_list =>
            {
                match self.is_deferred(id) {
                    true => (self.defer(id, values.clone(), ty)?, None),
                    false => (Value::Unset, Some(id)),
                }
            }
            Expr::Function(Callee::Library(function))
                if function.takes(call.arguments.iter().map(|it| it.ty))
                    && (ty.is_none() || ty == function.result()) =>
            {
                (self.library(function, call, &values)?, None)
            }
            _ => return self.alarm("a call through a pointer, or one with other types"),
        };
        if let Some(register) = call.result {
            self.frame().registers[register.index()] = result;
        }
        entered.map_or(Ok(()), |id| self.enter(id, &values, None))
    }

    /// Calls a library function. What an output function returns is not modelled, and is `Unset`.
    fn library(&mut self, function: Library, call: &Call, values: &[Value]) -> Step<Value> {
        match (function, values) {
            (Library::Malloc, &[size]) => self.allocate(size.constant(), true, false),
            (Library::Calloc, &[count, size]) => {
                let factors = count.constant().zip(size.constant());
                self.allocate(factors.and_then(|(a, b)| a.checked_mul(b)), true, true)
            }
            (Library::Free, &[pointer]) => self.free(pointer).map(|()| Value::Unset),
            (Library::Abs, &[number]) => self.absolute(number),
            _ if function.has(Property::Aborts) => self.fault(FaultKind::Assertion),
            _ => self.print(function, call, values).map(|()| Value::Unset),
        }
    }

    pub fn enter(&mut self, id: FunctionId, arguments: &[Value], promise: Option<Value>) -> Step {
        let function = self.code().program.function(id);
        if self.run().frames.len() >= MAX_DEPTH {
            return self.alarm("calls that nest too deeply");
        }
        let mut frame = Frame {
            function: id,
            block: BlockId::new(0),
            next: 0,
            registers: vec![Value::Unset; function.registers.len()],
            slots: vec![Value::Unset; function.slots.len()],
            promise,
        };
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            frame.registers[parameter.index()] = *argument;
        }
        self.run().frames.push(frame);
        Ok(())
    }

    fn finish_call(&mut self, mut value: Value) -> Step {
        let frame = self.run().frames.pop().expect("a function is running");
        for slot in frame.slots.into_iter().filter_map(Value::object) {
            self.release(slot);
            if value.object() == Some(slot) {
                value = Value::Dangling;
            }
        }
        if let Some(promise) = frame.promise {
            return self.fulfil(promise, value);
        }
        if self.run().frames.is_empty() {
            self.run().result = value;
            return Ok(());
        }
        let block = &self.function().blocks[self.frame().block.index()];
        if let Some(register) = block.instructions[self.frame().next - 1].target() {
            self.frame().registers[register.index()] = value;
        }
        Ok(())
    }
}
