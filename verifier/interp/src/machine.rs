//! The state of one run, and how it starts and ends.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use proofmark_ir::{At, Callee, Function, FunctionId, Program, Scalar, Unsupported};
use proofmark_libc::Descriptor;

use crate::bytecode::WARM_UP;
use crate::state::cache::{Cache, Meter};
use crate::state::cycle_detector::CycleDetector;
use crate::state::exact::Exact;
use crate::state::files::Files;
use crate::state::harmless::Harmless;
use crate::state::memory::Object;
use crate::state::parts::Parts;
use crate::state::reader::Reader;
use crate::value::{Address, Value};
use crate::{Ending, Log, Run, Step, Storage, Trace};

/// The limits of a run. None of them is a time, so a run ends in the same way on every machine.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub steps: u64,
    pub memory: u64,
    pub output: usize,
    /// The maximum call depth. Each call takes under 2 KiB of the host's stack.
    pub depth: usize,
}

/// Where the running function's registers and slots start.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'p> {
    pub function: &'p Function,
    pub registers: usize,
    pub slots: usize,
    /// The step at which the call began, which identifies the call.
    pub entered: u64,
}

impl Frame<'_> {
    /// The positions of its registers.
    #[inline]
    pub fn span(&self) -> Range<usize> {
        self.registers..self.registers + self.function.registers.len()
    }
}

pub struct Machine<'p> {
    pub(crate) program: &'p Program,
    pub(crate) limits: Limits,
    pub(crate) objects: Vec<Object<'p>>,
    pub(crate) memory: u64,
    /// The registers of the active calls, and then scratch space.
    pub(crate) registers: Vec<Value>,
    /// Each slot's address, or 0 while it is not alive.
    pub(crate) slots: Vec<u64>,
    pub(crate) frames: Vec<Frame<'p>>,
    /// The lines of the active calls.
    pub(crate) calls: Vec<At>,
    /// The functions whose address was taken.
    pub(crate) callees: Vec<(Callee, u64)>,
    pub(crate) stdin: Reader,
    pub(crate) stdout: Vec<u8>,
    pub(crate) files: Files,
    pub(crate) cache: Rc<Cache>,
    pub(crate) parts: Parts,
    /// Where the student's code last returned.
    pub(crate) returned_at: Option<At>,
    /// Where `strtok` continues.
    pub(crate) next_token: u64,
    pub(crate) steps: u64,
    /// What a step of the tree walker adds to `steps`.
    pub(crate) step_cost: u64,
    /// The steps after which functions may be compiled.
    pub(crate) warm_up: u64,
    /// See [`Run::skipped`].
    pub(crate) skipped: u64,
    pub(crate) doubt: Option<Unsupported>,
    /// Whether some doubt is not about reading an uninitialized value.
    pub(crate) has_other_doubt: bool,
    pub(crate) has_unspecified_order: bool,
    pub(crate) has_uncertain_value: bool,
    /// How many doubts, harmless faults and uncertain values the run has met, counting repeats.
    pub(crate) anomalies: u64,
    /// For each line, the name of the last uninitialized variable that it read.
    pub(crate) unset: BTreeMap<At, String>,
    pub(crate) harmless: Harmless,
    /// For each object, whether it was reachable when `main` returned.
    pub(crate) held_by_main: Vec<bool>,
    pub(crate) trace: Option<&'p mut Trace>,
    pub(crate) cycle_detector: Option<Box<CycleDetector<'p>>>,
    pub(crate) log: Option<Box<Log>>,
    pub(crate) exact: Option<Box<Exact>>,
}

/// The objects start with null and the three streams. The globals follow.
const FIXED_OBJECTS: [&str; 4] = ["null", "stdin", "stdout", "stderr"];

pub(crate) fn stream_address(descriptor: Descriptor) -> u64 {
    Address::start(1 + descriptor)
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
            files: Files::default(),
            cache: Rc::default(),
            parts: Parts::default(),
            returned_at: None,
            next_token: 0,
            steps: 0,
            step_cost: 1,
            warm_up: WARM_UP,
            skipped: 0,
            doubt: None,
            has_other_doubt: false,
            has_unspecified_order: false,
            has_uncertain_value: false,
            anomalies: 0,
            unset: BTreeMap::new(),
            harmless: Harmless::default(),
            held_by_main: Vec::new(),
            trace: None,
            cycle_detector: None,
            log: None,
            exact: None,
        }
    }

    pub fn traced(self, trace: Option<&'p mut Trace>) -> Self {
        Self { trace, ..self }
    }

    /// Runs the whole program from `main`.
    pub fn run(mut self, argv: &[String]) -> Run {
        self.files.environment.get_or_insert_default();
        let status = self.start().and_then(|()| self.main(argv));
        self.finish(status.map_or_else(|ending| *ending, Ending::Exit), &[])
    }

    /// Sets up the globals. Call this before running anything.
    pub fn start(&mut self) -> Step<()> {
        let program = self.program;
        if let Some(cause) = &program.unfaithful {
            return Err(Box::new(Ending::Unsupported(cause.clone())));
        }
        // A few more, for the locals of `main`.
        (self.objects).reserve(FIXED_OBJECTS.len() + program.globals.len() + 4);
        for name in FIXED_OBJECTS {
            self.allocate(name, Storage::Foreign, 0, true)?;
        }
        for (index, global) in program.globals.iter().enumerate() {
            if self.reuse_constant(index)? {
                continue;
            }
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
            if self.objects[FIXED_OBJECTS.len() + index].read_only {
                continue;
            }
            self.spend(global.values.len() as u64)?;
            for (offset, ty, value) in &global.values {
                // A global's initializer refers to no local, so any frame will do.
                let value = self.evaluate(
                    value,
                    &Frame {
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
        let (status, at) = self.invoke(main, &arguments)?;
        let status = status.filter(|_| main.result() == Some(Scalar::INT));
        Ok(status.and_then(|status| self.exit_status(status, at)))
    }

    /// Calls a function with arguments of its parameters' types. Its result, if it has one, counts
    /// as used.
    pub fn call(&mut self, function: FunctionId, arguments: &[u64]) -> Step<Option<u64>> {
        if let (Some(cause), []) = (&self.program.needs_main, &self.frames[..]) {
            return Err(Box::new(Ending::Unsupported(cause.clone())));
        }
        let function = self.program.function(function);
        let arguments: Vec<_> = arguments.iter().copied().map(Value::of).collect();
        let returned = self.invoke(function, &arguments)?;
        let Some((ty, value)) = function.result().zip(self.result_of(function, returned)?) else {
            return Ok(None);
        };
        let bits = self.require_defined(value, returned.1)?;
        Ok(Some(self.external_bits(ty, bits)))
    }

    /// What [`Run::doubt`] would be if the run ended now.
    pub fn first_doubt(&self) -> Option<&Unsupported> {
        self.doubt.as_ref()
    }

    /// The pointers in the registers of the active calls.
    pub(crate) fn pointers_in_registers(&self) -> impl Iterator<Item = u64> {
        self.frames.iter().flat_map(|frame| {
            let registers = frame
                .function
                .registers
                .iter()
                .zip(&self.registers[frame.registers..]);
            registers
                .filter(|(declared, _)| declared.ty == Scalar::Pointer)
                .map(|(_, value)| value.bits)
        })
    }

    /// Ends the run. Blocks that are reachable from `roots` do not count as leaked.
    pub fn finish(mut self, ending: Ending, roots: &[u64]) -> Run {
        let (kept, leaks) = if let Ending::Exit(_) = ending {
            self.leaks(roots.iter().copied().chain(self.pointers_in_registers()))
        } else {
            Default::default()
        };
        self.leave_spare();
        Run {
            unfreed: self.count_blocks(),
            status_fault: self.harmless.status_fault.take(),
            harmless: self.harmless.into_faults(&ending),
            ending,
            stdout: self.stdout,
            stderr: self.files.stderr,
            files: self.files.contents,
            leaks,
            kept,
            doubts_only_reads: self.doubt.is_some() && !self.has_other_doubt,
            doubt: self.doubt,
            has_unspecified_order: self.has_unspecified_order,
            has_uncertain_value: self.has_uncertain_value,
            steps: self.steps,
            skipped: self.skipped,
            log: self.log,
            decisions: self.exact.map(|it| it.decisions).unwrap_or_default(),
        }
    }

    /// Counts work that takes much longer than its steps suggest.
    #[inline]
    pub(crate) fn spend_nanoseconds(&mut self, nanoseconds: u64) -> Step<()> {
        if self.cache.meter == Meter::Nanoseconds {
            self.steps += nanoseconds;
        }
        self.spend(0)
    }

    #[inline(always)]
    pub(crate) fn spend(&mut self, steps: u64) -> Step<()> {
        self.steps = (self.steps).saturating_add(steps.saturating_mul(self.step_cost));
        if self.steps > self.limits.steps {
            Err(Box::new(Ending::Exhausted))
        } else {
            Ok(())
        }
    }
}
