//! Runs the functions that are hot as bytecode, which is several times as fast as the tree walker.
//!
//! Both work on the same registers and memory, so a run can change between them at any statement. This file does what the
//! inner loop in `operations.rs` stops at: calls, returns, and the statements that it leaves to the walker. A run gives
//! the same result, after the same number of steps, as on the walker alone.

use proofmark_ir::{Call, Instruction, Library};

use crate::compile::compile;
use crate::execute::Next;
use crate::machine::Frame;
use crate::state::bytecode::{Bytecode, Cell, DirectCall, MAX_ARGUMENTS, Op, Point};
use crate::state::cache::{CachedFunction, Meter};
use crate::state::memo::{Entry, Key};
use crate::value::{Mark, Value};
use crate::{Machine, Step};

/// A run compiles nothing before it has taken this many steps.
pub(crate) const WARM_UP: u64 = 1000;
/// A function is compiled once the walker has entered this many blocks for each that it has, which takes about as long as
/// compiling it.
const HEAT_PER_BLOCK: usize = 16;

/// A call from bytecode to bytecode that has not returned.
struct Caller<'c> {
    code: &'c Bytecode,
    resume: Point,
    result: Option<Cell>,
    is_pending: bool,
}

/// A call whose result is to be memoized, with the machine's counts when it began.
struct Pending<'c> {
    callee: &'c CachedFunction,
    key: Key,
    steps: u64,
    skipped: u64,
    anomalies: u64,
}

impl<'p> Machine<'p> {
    /// Only the walker traces, logs, watches for cycles and computes exactly.
    #[inline]
    pub(crate) fn may_compile(&self) -> bool {
        self.steps >= self.warm_up
            && self.trace.is_none()
            && self.log.is_none()
            && self.cycle_detector.is_none()
            && self.exact.is_none()
    }

    /// Goes on from `block` in bytecode, if the function is hot. Returns its result, or a block for the walker.
    #[inline(never)]
    pub(crate) fn run_if_hot(&mut self, frame: &Frame<'p>, block: usize) -> Step<Next> {
        let (program, function, cache) = (self.program, frame.function, self.cache.clone());
        let functions = cache.functions(program);
        let position = program.functions.element_offset(function);
        let cached = &functions[position.expect("the function is one of the program's")];
        cached.heat.set(cached.heat.get() + 1);
        if cache.meter == Meter::Steps && cached.heat.get() < HEAT_PER_BLOCK * function.blocks.len()
        {
            return Ok(Next::Block(block));
        }
        match cached
            .bytecode
            .get_or_init(|| compile(program, function, &cache))
        {
            Some(code) => self.run_bytecode(functions, code, *frame, block),
            None => Ok(Next::Block(block)),
        }
    }

    fn run_bytecode<'c>(
        &mut self,
        functions: &'c [CachedFunction],
        mut code: &'c Bytecode,
        mut frame: Frame<'p>,
        block: usize,
    ) -> Step<Next> {
        let (mut callers, mut pending) = (Vec::<Caller>::new(), Vec::new());
        let (mut point, limit) = (code.entries[block], self.limits.steps.min(1 << 62) as i64);
        loop {
            let fuel = limit - self.steps as i64 + i64::from(point.cost);
            let (stop, fuel) =
                self.run_operations(functions, code, &frame, (point.op as usize, fuel));
            let (op, statement) = (&code.ops[stop], &code.statements[stop]);
            let (function, total) = (frame.function, limit - fuel);
            let instruction = || {
                let instructions = &function.blocks[statement.block as usize].instructions;
                instructions.get(statement.index as usize)
            };
            point = statement.end;
            let (value, at) = match *op {
                Op::Library(library) if let Some(Instruction::Call(call)) = instruction() => {
                    self.reach(total, statement.end.cost)?;
                    self.call_library(library, call, &frame)?;
                    continue;
                }
                Op::Call(call) | Op::CallPure(call)
                    if let Some(callee) = CachedFunction::compiled(functions, call.callee) =>
                {
                    self.reach(total, statement.end.cost)?;
                    let is_pending = matches!(op, Op::CallPure(_))
                        && (self
                            .begin_memo(functions, call, &frame)
                            .map(|it| pending.push(it)))
                        .is_some();
                    let (resume, result) = (point, call.result);
                    callers.push(Caller {
                        code,
                        resume,
                        result,
                        is_pending,
                    });
                    self.calls.push(call.at);
                    frame =
                        self.push_frame(self.program.function(call.callee), call.count.into())?;
                    (code, point) = (callee, callee.entries[0]);
                    continue;
                }
                Op::Return(cell, at)
                    if let value =
                        cell.map(|cell| self.registers[frame.registers + usize::from(cell)])
                        && value.is_none_or(|value| value.mark() != Mark::FRESH) =>
                {
                    self.reach(total, statement.end.cost)?;
                    (value, at)
                }
                // Only `main` has such a block, and bytecode never calls `main`.
                Op::WalkBlock => {
                    self.reach(total, statement.start)?;
                    return Ok(Next::Block(statement.block as usize));
                }
                _ => {
                    self.reach(total, statement.start)?;
                    match self.walk_statement(&frame, statement.block as usize, instruction())? {
                        None => continue,
                        Some(Next::Block(block)) => {
                            point = code.entries[block];
                            continue;
                        }
                        Some(Next::Return(value, at)) => (value, at),
                    }
                }
            };
            let Some(caller) = callers.pop() else {
                return Ok(Next::Return(value, at));
            };
            self.pop_frame(&frame, at);
            let value = self.result_of(function, (value, at))?;
            self.calls.pop();
            frame = *self.frames.last().expect("the caller has a frame");
            if let (Some(value), Some(cell)) = (value, caller.result) {
                self.registers[frame.registers + usize::from(cell)] = value;
            }
            if let Some(call) = pending.pop_if(|_| caller.is_pending) {
                self.end_memo(call, value);
            }
            (code, point) = (caller.code, caller.resume);
        }
    }

    /// Brings the count of steps up to date at a point of the bytecode.
    #[inline(always)]
    fn reach(&mut self, total: i64, cost: i32) -> Step<()> {
        self.steps = (total + i64::from(cost)) as u64;
        self.spend(0)
    }

    /// Runs an instruction, or else the block's exit, which gives what comes next.
    #[inline(never)]
    fn walk_statement(
        &mut self,
        frame: &Frame<'p>,
        block: usize,
        instruction: Option<&'p Instruction>,
    ) -> Step<Option<Next>> {
        match instruction {
            Some(instruction) => self.execute(instruction, frame).map(|()| None),
            None => self
                .follow(&frame.function.blocks[block].exit, frame)
                .map(Some),
        }
    }

    #[inline(always)]
    fn call_library(&mut self, function: Library, call: &Call, frame: &Frame) -> Step<()> {
        let first = frame.registers + frame.function.registers.len();
        let mut values = [Value::FRESH; MAX_ARGUMENTS];
        for (position, value) in values.iter_mut().enumerate().take(call.arguments.len()) {
            *value = self.registers[first + position];
        }
        let value = self.library(function, &values[..call.arguments.len()], call)?;
        if let Some(register) = call.result {
            self.registers[frame.registers + register.index()] = value;
        }
        Ok(())
    }

    fn begin_memo<'c>(
        &self,
        functions: &'c [CachedFunction],
        call: DirectCall,
        frame: &Frame,
    ) -> Option<Pending<'c>> {
        let first = frame.registers + usize::from(call.first);
        Some(Pending {
            callee: &functions[call.callee.index()],
            key: Key::of(&self.registers[first..first + usize::from(call.count)])?,
            steps: self.steps,
            skipped: self.skipped,
            anomalies: self.anomalies,
        })
    }

    fn end_memo(&self, call: Pending, value: Option<Value>) {
        if let (Some(memo), Some(value)) = (&call.callee.memo, value)
            && value.is_defined()
            && call.anomalies == self.anomalies
        {
            let skipped = match self.skipped {
                u64::MAX => u64::MAX,
                skipped => skipped - call.skipped,
            };
            memo.insert(Entry {
                key: call.key,
                result: value.bits,
                cost: (self.steps - call.steps).saturating_add(skipped),
            });
        }
    }
}
