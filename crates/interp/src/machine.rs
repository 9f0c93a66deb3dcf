//! The state of one run, and the execution of functions and instructions.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use proofmark_ir::format::Print;
use proofmark_ir::{
    At, Call, Callee, Exit, FaultKind, Function, FunctionId, Instruction, Program, Scalar, SlotId,
    Stream, Unsupported,
};
use smallvec::SmallVec;

use crate::library::Reader;
use crate::memory::Object;
use crate::value::{Address, Mark, Value};
use crate::watch::Watch;
use crate::{Ending, Fault, Log, Run, Step, Storage, Trace};

/// All of these count work, not time, so a run ends in the same way on every machine.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub steps: u64,
    pub memory: u64,
    pub output: usize,
    /// Of nested calls. Each takes under 2 KiB of the host's stack.
    pub depth: usize,
}

/// Where the running function's registers and slots start.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'p> {
    pub function: &'p Function,
    pub registers: usize,
    pub slots: usize,
    /// The step at which the call began, which no other shares.
    pub entered: u64,
}

pub struct Machine<'p> {
    pub(crate) program: &'p Program,
    pub(crate) limits: Limits,
    pub(crate) objects: Vec<Object<'p>>,
    pub(crate) memory: u64,
    pub(crate) registers: Vec<Value>,
    /// Each slot's address, or 0 while it is not alive.
    pub(crate) slots: Vec<u64>,
    pub(crate) frames: Vec<Frame<'p>>,
    /// The lines of the calls that are under way.
    pub(crate) calls: Vec<At>,
    /// The functions whose address was taken.
    pub(crate) callees: Vec<(Callee, u64)>,
    pub(crate) stdin: Reader,
    pub(crate) stdout: Vec<u8>,
    /// The formats of `printf` that have been read from string literals, by address.
    pub(crate) formats: BTreeMap<u64, Rc<[Print]>>,
    /// The addresses of the rows and fields that the library call under way was given.
    pub(crate) rooms: Vec<Range<u64>>,
    /// Where the student's code last returned.
    returned_at: Option<At>,
    /// Where `strtok` goes on.
    pub(crate) next_token: u64,
    steps: u64,
    doubt: Option<Unsupported>,
    /// What each line last read before it had a value.
    unset: BTreeMap<At, String>,
    pub(crate) trace: Option<&'p mut Trace>,
    pub(crate) watch: Option<Box<Watch<'p>>>,
    pub(crate) log: Option<Box<Log>>,
}

/// The objects start with null and the three streams. The globals follow.
const FIXED_OBJECTS: [&str; 4] = ["null", "stdin", "stdout", "stderr"];

pub(crate) fn stream_address(stream: Stream) -> u64 {
    Address::start(1 + stream as usize)
}

pub(crate) fn global_address(index: usize) -> u64 {
    Address::start(FIXED_OBJECTS.len() + index)
}

impl<'p> Machine<'p> {
    pub fn new(program: &'p Program, stdin: &[u8], limits: Limits) -> Self {
        Self {
            program,
            limits,
            objects: Vec::new(),
            memory: 0,
            registers: Vec::new(),
            slots: Vec::new(),
            frames: Vec::new(),
            calls: Vec::new(),
            callees: Vec::new(),
            stdin: Reader::new(stdin.to_vec()),
            stdout: Vec::new(),
            formats: BTreeMap::new(),
            rooms: Vec::new(),
            returned_at: None,
            next_token: 0,
            steps: 0,
            doubt: None,
            unset: BTreeMap::new(),
            trace: None,
            watch: None,
            log: None,
        }
    }

    pub fn traced(self, trace: Option<&'p mut Trace>) -> Self {
        Self { trace, ..self }
    }

    /// Runs the whole program from `main`.
    pub fn run(mut self, argv: &[String]) -> Run {
        let status = self.start().and_then(|()| self.main(argv));
        self.finish(status.map_or_else(|ending| *ending, Ending::Exit), &[])
    }

    /// Sets up the globals. It comes before everything else.
    pub fn start(&mut self) -> Step<()> {
        let program = self.program;
        if let Some(cause) = &program.unfaithful {
            return Err(Box::new(Ending::Unsupported(cause.clone())));
        }
        for name in FIXED_OBJECTS {
            self.allocate(name, Storage::Foreign, 0, true)?;
        }
        for global in &program.globals {
            let storage = if global.size.is_some() {
                Storage::Static
            } else {
                Storage::Foreign
            };
            self.allocate(&global.name, storage, global.size.unwrap_or(0), true)?;
        }
        let Some(function) = program.functions.first() else {
            return Ok(());
        };
        for (index, global) in program.globals.iter().enumerate() {
            self.spend(global.values.len() as u64)?;
            for (offset, ty, value) in &global.values {
                // A global's value names no local, so any frame will do.
                let value = self.evaluate(
                    value,
                    Frame {
                        function,
                        registers: 0,
                        slots: 0,
                        entered: 0,
                    },
                )?;
                self.store(global_address(index) + offset, *ty, value, function.at)?;
            }
            self.objects[FIXED_OBJECTS.len() + index].read_only = global.read_only;
        }
        Ok(())
    }

    fn main(&mut self, argv: &[String]) -> Step<Option<u8>> {
        let Some(id) = self.program.find("main") else {
            return Err(self.unsupported("a program without `main`", At::default()));
        };
        let main = self.program.function(id);
        let types: Vec<_> = main
            .parameters
            .iter()
            .map(|register| main.registers[register.index()].ty)
            .collect();
        let mut arguments = Vec::new();
        if types == [Scalar::INT, Scalar::Pointer] {
            let table =
                self.allocate("argv", Storage::Static, 8 * (argv.len() as u64 + 2), true)?;
            for (index, text) in (0..).zip(
                [proofmark_ir::PROGRAM_NAME]
                    .into_iter()
                    .chain(argv.iter().map(String::as_str)),
            ) {
                let address = self.allocate(
                    "an argument of the program",
                    Storage::Static,
                    text.len() as u64 + 1,
                    true,
                )?;
                self.write_bytes(address, text.as_bytes(), main.at)?;
                self.write(table + 8 * index, Scalar::Pointer, address, main.at)?;
            }
            arguments = vec![Value::of(argv.len() as u64 + 1), Value::of(table)];
        } else if !types.is_empty() {
            return Err(self.unsupported("these parameters of `main`", main.at));
        }
        let (status, _) = self.invoke(main, &arguments)?;
        Ok(status
            .filter(|status| status.is_defined() && main.result() == Some(Scalar::INT))
            .map(|status| status.bits as u8))
    }

    /// Calls a function with arguments of its parameters' types, and uses its result if it has one.
    pub fn call(&mut self, function: FunctionId, arguments: &[u64]) -> Step<Option<u64>> {
        let function = self.program.function(function);
        let arguments: Vec<_> = arguments.iter().copied().map(Value::of).collect();
        let returned = self.invoke(function, &arguments)?;
        let result = function
            .result()
            .map(|_| self.used(function, returned))
            .transpose()?;
        result
            .map(|value| self.decisive(value, returned.1))
            .transpose()
    }

    /// What [`Run::doubt`] would be if the run ended now.
    pub fn first_doubt(&self) -> Option<&Unsupported> {
        self.doubt.as_ref()
    }

    /// Ends the run. Blocks that `roots` lead to are not leaked.
    pub fn finish(self, ending: Ending, roots: &[u64]) -> Run {
        let held = self.frames.iter().flat_map(|frame| {
            let registers = frame
                .function
                .registers
                .iter()
                .zip(&self.registers[frame.registers..]);
            registers
                .filter(|(declared, _)| declared.ty == Scalar::Pointer)
                .map(|(_, value)| value.bits)
        });
        let leaks = if let Ending::Exit(_) = ending {
            self.leaks(roots.iter().copied().chain(held))
        } else {
            Vec::new()
        };
        Run {
            ending,
            stdout: self.stdout,
            leaks,
            doubt: self.doubt,
            steps: self.steps,
            log: self.log,
        }
    }

    #[inline]
    pub(crate) fn spend(&mut self, steps: u64) -> Step<()> {
        self.steps += steps;
        if self.steps > self.limits.steps {
            Err(Box::new(Ending::Exhausted))
        } else {
            Ok(())
        }
    }

    /// Returns the function's value, if it gave one, and the line where it returned.
    fn invoke(&mut self, function: &'p Function, arguments: &[Value]) -> Step<(Option<Value>, At)> {
        if self.frames.len() >= self.limits.depth {
            return Err(Box::new(Ending::Exhausted));
        }
        self.spend(2 + function.registers.len() as u64 / 4)?;
        let frame = Frame {
            function,
            registers: self.registers.len(),
            slots: self.slots.len(),
            entered: self.steps,
        };
        self.frames.push(frame);
        self.registers
            .resize(frame.registers + function.registers.len(), Value::FRESH);
        self.slots.resize(frame.slots + function.slots.len(), 0);
        for (register, argument) in function.parameters.iter().zip(arguments) {
            self.registers[frame.registers + register.index()] = *argument;
        }
        let (mut current, mut tested) = (0, function.at);
        let returned = loop {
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
                    let held = self.decide(condition, frame, *at)? != 0;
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
            if self.watch.is_some() && next.index() <= current {
                self.note_round(frame, *next, tested)?;
            }
            current = next.index();
        };
        (0..function.slots.len()).for_each(|slot| self.leave(SlotId::new(slot), frame));
        self.slots.truncate(frame.slots);
        self.registers.truncate(frame.registers);
        self.frames.pop();
        if self.program.line(returned.1).is_own() {
            self.returned_at = Some(returned.1);
        }
        Ok(returned)
    }

    fn used(&self, function: &Function, (value, at): (Option<Value>, At)) -> Step<Value> {
        let missing = || {
            self.fault(
                FaultKind::MissingReturn,
                at,
                format!(
                    "ends {} without returning a value, and its caller uses one",
                    function.name
                ),
            )
        };
        value.ok_or_else(missing)
    }

    #[inline]
    fn execute(&mut self, instruction: &'p Instruction, frame: Frame<'p>) -> Step<()> {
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
                let address = self.decide(address, frame, *at)?;
                self.store(address, *ty, value, *at)?;
            }
            Instruction::Copy { to, from, size, at } => {
                let (from, to) = (self.decide(from, frame, *at)?, self.decide(to, frame, *at)?);
                self.copy(to, from, *size, *at)?;
            }
            Instruction::Enter {
                slot,
                size,
                zeroed,
                at,
            } => {
                let size = self.decide(size, frame, *at)?;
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
        frame: Frame<'p>,
        at: At,
    ) -> Step<u64> {
        let (declared, address) = (
            &frame.function.slots[slot.index()],
            self.slots[frame.slots + slot.index()],
        );
        if address != 0 && declared.size.is_some() {
            return self.renew(address, zeroed).map(|()| address);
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

    fn leave(&mut self, slot: SlotId, frame: Frame) {
        match std::mem::take(&mut self.slots[frame.slots + slot.index()]) {
            0 => {}
            address => self.release(address),
        }
    }

    #[inline]
    pub(crate) fn slot_address(&mut self, slot: SlotId, frame: Frame<'p>) -> Step<u64> {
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
    fn perform(&mut self, call: &'p Call, frame: Frame<'p>) -> Step<Option<Value>> {
        let mut arguments = SmallVec::<[Value; 6]>::new();
        for argument in &call.arguments {
            arguments.push(self.evaluate(&argument.value, frame)?);
        }
        let callee = match call.callee {
            proofmark_ir::Expr::Function(callee) => callee,
            _ => self
                .decide(&call.callee, frame, call.at)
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
                self.calls.pop();
                result.map(|_| self.used(function, returned)).transpose()
            }
            Callee::Library(function)
                if function.takes(call.arguments.iter().map(|each| each.ty))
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

    /// The bits of a value that is about to decide a branch, an address or the output.
    #[inline]
    pub(crate) fn decisive(&self, value: Value, at: At) -> Step<u64> {
        if value.is_defined() {
            Ok(value.bits)
        } else {
            Err(self.uninitialized(value.mark().origin().unwrap_or(at), at))
        }
    }

    #[cold]
    fn uninitialized(&self, read: At, used: At) -> Box<Ending> {
        let name = self.unset.get(&read).map_or("a variable", String::as_str);
        let consequence = if read == used {
            String::new()
        } else {
            format!(
                ", and line {} depends on it",
                self.program.line(used).number
            )
        };
        self.fault(
            FaultKind::Uninitialized,
            read,
            format!("reads {name} before it is given a value{consequence}"),
        )
    }

    #[cold]
    pub(crate) fn first_read(&mut self, name: String, at: At) -> Value {
        self.doubt("a read of an uninitialized value", at);
        self.unset.insert(at, name);
        Value::marked(0, Mark::read_at(at))
    }

    #[cold]
    pub(crate) fn doubt(&mut self, what: &str, at: At) {
        self.doubt
            .get_or_insert_with(|| self.program.unsupported(what, at));
    }

    /// The student's line that led to `at`: itself, or a call that is under way, or else the last return.
    pub(crate) fn own(&self, at: At) -> At {
        let mut lines = [at].into_iter().chain(self.calls.iter().rev().copied());
        lines
            .find(|&each| self.program.line(each).is_own())
            .or(self.returned_at)
            .unwrap_or(at)
    }

    pub(crate) fn describe_fault(&self, kind: FaultKind, at: At, deed: &str) -> Fault {
        let (line, actual) = (
            self.program.line(self.own(at)).clone(),
            self.program.line(at),
        );
        let via = if line == *actual {
            String::new()
        } else {
            format!(" leads to {actual}, which")
        };
        Fault {
            kind,
            message: format!("line {}{via} {deed}", line.number),
            line,
        }
    }

    #[cold]
    pub(crate) fn fault(&self, kind: FaultKind, at: At, deed: impl AsRef<str>) -> Box<Ending> {
        Box::new(Ending::Fault(self.describe_fault(kind, at, deed.as_ref())))
    }

    #[cold]
    pub(crate) fn unsupported(&self, what: impl Into<String>, at: At) -> Box<Ending> {
        Box::new(Ending::Unsupported(self.program.unsupported(what, at)))
    }
}
