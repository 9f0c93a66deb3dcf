//! Lets a prover intercept calls, and inspect or change a run in order to handle them itself.

use proofmark_ir::{At, BlockId, Call, FunctionId};
use proofmark_smt::Term;

use crate::memory::Contents;
use crate::{Array, Ending, ObjectId, Path, Step, Thread, Value};

/// A hook that decides how to handle each call of a function that the program defines.
pub trait Interceptor {
    fn call(
        &self,
        path: &mut Path,
        thread: &mut Thread,
        function: FunctionId,
        arguments: Vec<Value>,
        at: At,
    ) -> Step<Handling>;
}

pub enum Handling {
    /// The run goes on in this function.
    Enter(FunctionId, Vec<Value>),
    /// The call is over, with this result.
    Done(Value),
}

impl<'c> Thread<'c> {
    pub fn intercepted_by(mut self, interceptor: &'c dyn Interceptor) -> Self {
        self.context.interceptor = Some(interceptor);
        self
    }

    pub(crate) fn intercept(
        &mut self,
        path: &mut Path,
        function: FunctionId,
        arguments: Vec<Value>,
        at: At,
    ) -> Step<Handling> {
        match self.context.interceptor {
            Some(interceptor) => interceptor.call(path, self, function, arguments, at),
            None => Ok(Handling::Enter(function, arguments)),
        }
    }

    /// Makes the run offer the call of its entry function to the interceptor too, in its first step.
    pub fn intercept_entry(&mut self) {
        self.is_at_entry = self.context.interceptor.is_some();
    }

    pub(crate) fn leave_entry(&mut self, path: &mut Path) -> Step<()> {
        if std::mem::take(&mut self.is_at_entry) {
            let (code, frame) = (self.function(), self.frame());
            let (function, passed) = (frame.function, code.parameters.iter());
            let arguments = passed
                .map(|register| frame.registers[register.index()])
                .collect();
            if let Handling::Done(result) = self.intercept(path, function, arguments, code.at)? {
                self.frames.clear();
                self.ending = Some(Ending::Returned(result));
            }
        }
        Ok(())
    }

    /// The block and the instruction of the call that is being intercepted.
    pub fn call_site(&mut self) -> (BlockId, usize) {
        (self.frame().block, self.frame().next - 1)
    }

    /// Evaluates the arguments of `call`, a call in the current function, in the current state.
    pub fn arguments(&mut self, path: &mut Path, call: &'c Call) -> Step<Vec<Value>> {
        let arguments = call.arguments.iter();
        arguments
            .map(|argument| self.evaluate(path, &argument.value))
            .collect()
    }

    /// An array of numbers, with its length.
    pub fn elements(&self, id: ObjectId) -> Option<(&Array, Term)> {
        let object = self.objects.get(&id)?;
        let Contents::Array(array) = &object.contents else {
            return None;
        };
        let length = object.size.divided_exactly(array.element.size().into())?;
        Some((array, length))
    }

    /// Makes it a fault to move a pointer into this argument to before the offset `start`. It affects only a run with
    /// [`crate::UbPolicy::Avoid`].
    pub fn pass_tail(&mut self, position: usize, start: Term) {
        if let Some(object) = self.objects.get_mut(&ObjectId::Argument(position)) {
            object.start = start;
        }
    }

    /// Drops the run's objects and call stack, and keeps its ending.
    pub fn forget_memory(&mut self) {
        self.objects.clear();
        self.frames.clear();
        self.next_token = Value::null();
    }
}
