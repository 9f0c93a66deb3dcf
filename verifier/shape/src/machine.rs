//! The abstract machine. One step leads from a state to the next loop head, recursive call or return.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use proofmark_function::{Interface, Kind, Shape};
use proofmark_ir::flow::{self, Liveness, Local};
use proofmark_ir::{
    At, BlockId, Call, Callee, Exit, Expr, Function, FunctionId, Instruction, Library, Program,
    Register, Scalar, SlotId,
};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::choices::{Choices, Step, Stop, alarm};
use crate::place::Origin;
use crate::state::{Frame, Place, Skeleton, State, Value};
use crate::tile::{Fields, field, ghost};
use crate::{Alarm, Relation};

/// The most work that one step may take. The next three constants limit its blocks, its numbers and its call depth.
const MAX_WORK: u64 = 400_000;
const MAX_BLOCKS: usize = 2_000;
const MAX_ITEMS: usize = 400;
const MAX_DEPTH: usize = 16;

/// How much a state remembers. Every setting is sound.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Precision {
    /// Whether nodes keep ghosts of the links that they began with.
    pub ghosts: bool,
    /// The offset of the field whose order between neighbours is kept.
    pub key: Option<u32>,
    /// Whether small counters stay exact, and the successors of named nodes stay unfolded.
    pub fine: bool,
}

/// What some steps may do.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// Whether a signed overflow is possible. The step continues as if there were none.
    pub may_overflow: bool,
    pub prints: bool,
    pub frees_given: bool,
    /// The offsets that are written in the arguments' nodes.
    pub written: BTreeSet<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    /// The step stays in the same call of a recursive function, or outside any.
    Within,
    /// The step ends at the entry of a new recursive call.
    Entry,
}

/// For each integer variable, how its value before a step compares with its value after it.
pub type Trends = Vec<((FunctionId, Register), Relation)>;

pub struct Transition {
    pub arrival: Arrival,
    pub state: State,
    pub trends: Trends,
}

/// The results of all cases of one step.
#[derive(Default)]
pub struct Successors {
    pub transitions: Vec<Transition>,
    /// The effects of all cases. An overflow counts even in an infeasible case, since assuming it away may be what made
    /// the case infeasible.
    pub effects: Effects,
    /// The work done, in units of about a microsecond.
    pub work: u64,
}

/// Gives the states in which a recursive call may return, by the skeleton of its entry state.
pub(crate) type Exits<'e> = &'e dyn Fn(&Skeleton) -> Vec<Rc<State>>;

/// A program, as the abstract machine sees it.
pub struct Subject<'p> {
    pub(crate) program: &'p Program,
    pub(crate) interface: &'p Interface,
    pub(crate) precision: Precision,
    pub(crate) key: Option<(u32, Scalar)>,
    /// The links and the ghosts that do not lead away from the root.
    pub(crate) backward: Fields,
    pub(crate) is_recursive: Vec<bool>,
    pub(crate) allocates: bool,
    loop_heads: Vec<Vec<bool>>,
    liveness: Vec<Liveness>,
    live: RefCell<FxHashMap<(FunctionId, BlockId, usize), Vec<bool>>>,
}

pub(crate) struct Machine<'m> {
    pub subject: &'m Subject<'m>,
    pub choices: &'m mut Choices,
    pub state: State,
    pub effects: Effects,
    /// The line that an alarm names.
    pub at: At,
    pub work: usize,
}

impl Effects {
    pub fn add(&mut self, other: &Self) {
        self.may_overflow |= other.may_overflow;
        self.prints |= other.prints;
        self.frees_given |= other.frees_given;
        self.written.extend(&other.written);
    }
}

impl<'p> Subject<'p> {
    pub fn new(program: &'p Program, interface: &'p Interface, precision: Precision) -> Self {
        let kinds = interface
            .result
            .iter()
            .chain(interface.parameters.iter().map(|parameter| &parameter.kind));
        let (mut key, mut backward) = (None, 0);
        for kind in kinds {
            let Kind::Nodes(node) = kind else { continue };
            let integers = node
                .fields
                .iter()
                .filter(|field| matches!(field.ty, Scalar::Int(_)));
            key = key.or(integers
                .map(|field| (field.offset as u32, field.ty))
                .find(|key| Some(key.0) == precision.key));
            let ghosts = (0..2)
                .filter(|_| precision.ghosts)
                .map(|child| ghost(node.size as u32, child));
            let prev = (node.shape == Shape::Dlist).then(|| node.links[1].offset as u32);
            backward |= ghosts
                .chain(prev)
                .filter_map(field)
                .fold(0, |all, each| all | each);
        }
        let mut allocates = false;
        for function in &program.functions {
            function.walk(&mut |expr| {
                allocates |= matches!(
                    expr,
                    Expr::Function(Callee::Library(Library::Malloc | Library::Calloc))
                );
            });
        }
        let heads =
            |function: &Function| flow::loop_heads(function, &vec![false; function.blocks.len()]);
        Self {
            program,
            interface,
            precision,
            key,
            backward,
            allocates,
            is_recursive: flow::recursive(program),
            loop_heads: program.functions.iter().map(heads).collect(),
            liveness: program.functions.iter().map(Liveness::of).collect(),
            live: RefCell::default(),
        }
    }

    /// Where the step from `state` may lead. `exits` gives the states in which a recursive call may return, by the
    /// skeleton of its start.
    pub fn successors(&self, state: &State, exits: Exits) -> Result<Successors, Alarm> {
        self.explore(state, |machine| {
            let arrival = machine.run(exits)?;
            Ok((arrival, machine.trends(&state.skeleton)?))
        })
    }

    /// Runs every case of `step`, and folds each resulting state.
    pub(crate) fn explore(
        &self,
        state: &State,
        step: impl Fn(&mut Machine) -> Step<(Arrival, Trends)>,
    ) -> Result<Successors, Alarm> {
        let (mut choices, mut found) = (Choices::default(), Successors::default());
        let function = state.skeleton.frames.last().map(|frame| frame.function);
        let at = function.map_or(At::default(), |function| self.program.function(function).at);
        while found.work < MAX_WORK {
            let mut machine = Machine {
                subject: self,
                choices: &mut choices,
                state: state.clone(),
                effects: Effects::default(),
                at,
                work: 0,
            };
            let outcome = step(&mut machine).and_then(|outcome| machine.pause().map(|()| outcome));
            let (places, items) = (
                state.skeleton.places.len(),
                machine.state.order.items().count(),
            );
            found.work += (10 + machine.work / 3 + 2 * places + items * items / 100) as u64;
            found.effects.may_overflow |= machine.effects.may_overflow;
            match outcome {
                Ok((arrival, trends)) => {
                    found.effects.add(&machine.effects);
                    found.transitions.push(Transition {
                        arrival,
                        state: machine.state,
                        trends,
                    })
                }
                Err(Stop::Impossible) => {}
                Err(Stop::Alarm(what)) => return Err(self.program.unsupported(what, machine.at)),
            }
            if !choices.advance() {
                return Ok(found);
            }
        }
        Err(self.program.unsupported("a step with too many cases", at))
    }
}

impl<'m> Machine<'m> {
    pub fn frame(&mut self) -> &mut Frame {
        self.state
            .skeleton
            .frames
            .last_mut()
            .expect("a function is running")
    }

    fn function(&mut self) -> &'m Function {
        self.subject.program.function(self.frame().function)
    }

    pub fn pause(&mut self) -> Step {
        self.forget_dead_variables();
        self.fold()?;
        self.state.renumber()
    }

    pub fn forget_dead_variables(&mut self) {
        let mut known = self.subject.live.borrow_mut();
        for Frame {
            function,
            block,
            next,
            registers,
            ..
        } in &mut self.state.skeleton.frames
        {
            let live = known.entry((*function, *block, *next)).or_insert_with(|| {
                let live = self.subject.liveness[function.index()].before(
                    self.subject.program.function(*function),
                    *block,
                    *next,
                );
                (0..registers.len())
                    .map(|index| live.contains(&Local::Register(Register::new(index))))
                    .collect()
            });
            registers
                .iter_mut()
                .zip(live)
                .filter(|(_, is_live)| !**is_live)
                .for_each(|(value, _)| *value = Value::Unset);
        }
    }

    fn run(&mut self, exits: Exits) -> Step<Arrival> {
        for _ in 0..MAX_BLOCKS {
            let block = &self.function().blocks[self.frame().block.index()];
            let depth = self.state.skeleton.frames.len();
            while self.state.skeleton.frames.len() == depth
                && let Some(instruction) = block.instructions.get(self.frame().next)
            {
                if self.state.order.items().count() > MAX_ITEMS {
                    return alarm("a step that computes too many numbers");
                }
                self.frame().next += 1;
                self.work += 1;
                if let Some(arrival) = self.execute(instruction, exits)? {
                    return Ok(arrival);
                }
            }
            if self.state.skeleton.frames.len() == depth && self.leave_block(&block.exit)? {
                return Ok(Arrival::Within);
            }
        }
        alarm("a step that is too long")
    }

    /// Takes a block's exit, and returns whether the step ends there.
    fn leave_block(&mut self, exit: &Exit) -> Step<bool> {
        let next = match exit {
            Exit::Jump(next) => next,
            Exit::Branch {
                condition,
                then,
                otherwise,
                at,
            } => {
                self.at = *at;
                let condition = self.evaluate(condition)?;
                if self.is_true(condition)? {
                    then
                } else {
                    otherwise
                }
            }
            Exit::Return { value, at } => {
                self.at = *at;
                let value = value
                    .as_ref()
                    .map_or(Ok(Value::Unset), |value| self.evaluate(value))?;
                (0..self.frame().slots.len()).for_each(|slot| self.end_slot(SlotId::new(slot)));
                self.state.skeleton.frames.pop();
                if self.state.skeleton.has_returned() {
                    self.state.skeleton.result = Some(value);
                    return Ok(true);
                }
                return self.receive(value).map(|()| false);
            }
            Exit::Unsupported(_) => return alarm("a construct that is not supported"),
        };
        let frame = self.frame();
        (frame.block, frame.next) = (*next, 0);
        let function = frame.function;
        Ok(self.subject.loop_heads[function.index()][next.index()])
    }

    /// Gives a result to the call that the running function has just made.
    pub fn receive(&mut self, value: Value) -> Step {
        let block = &self.function().blocks[self.frame().block.index()];
        match (block.instructions[self.frame().next - 1].target(), value) {
            (Some(_), Value::Unset) => return alarm("a function that may end without a value"),
            (Some(register), _) => self.frame().registers[register.index()] = value,
            (None, _) => {}
        }
        Ok(())
    }

    /// Executes an instruction, and returns an arrival if the step ends there.
    fn execute(&mut self, instruction: &Instruction, exits: Exits) -> Step<Option<Arrival>> {
        match instruction {
            Instruction::Assign { register, value } => {
                self.frame().registers[register.index()] = self.evaluate(value)?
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
                let (value, address) = (self.evaluate(value)?, self.evaluate(address)?);
                self.at = *at;
                self.store(address, *ty, value)?;
            }
            Instruction::Copy { to, from, size, at } => {
                let (from, to) = (self.evaluate(from)?, self.evaluate(to)?);
                self.at = *at;
                self.copy(to, from, *size)?;
            }
            Instruction::Enter {
                slot, zeroed, at, ..
            } => {
                self.at = *at;
                let address = self.slot(*slot)?;
                let (_, object, _) = self.locate(address, 1)?;
                (object.cells, object.zeroed, object.read_only) = (Vec::new(), *zeroed, false);
            }
            Instruction::Freeze(slot) => {
                let address = self.slot(*slot)?;
                self.locate(address, 1)?.1.read_only = true;
            }
            Instruction::Leave(slot) => self.end_slot(*slot),
            Instruction::Call(call) => return self.call(call, exits),
        }
        Ok(None)
    }

    /// The address of a slot, which is allocated on first use.
    pub fn slot(&mut self, slot: SlotId) -> Step<Value> {
        if self.frame().slots[slot.index()] == Value::Unset {
            let size = self.function().slots[slot.index()].size;
            let size = size.map_or(Value::Unset, |size| Value::Constant(size as i64));
            self.frame().slots[slot.index()] = self.allocate(Origin::Variable, size, false)?;
        }
        Ok(self.frame().slots[slot.index()])
    }

    fn end_slot(&mut self, slot: SlotId) {
        if let Some(place) =
            std::mem::replace(&mut self.frame().slots[slot.index()], Value::Unset).place()
        {
            let place = self.state.resolve(place);
            self.state.skeleton.places[place] = Place::Dead;
        }
    }

    fn call(&mut self, call: &Call, exits: Exits) -> Step<Option<Arrival>> {
        let values = call
            .arguments
            .iter()
            .map(|argument| self.evaluate(&argument.value));
        let (values, caller) = (values.collect::<Step<Vec<_>>>()?, self.function());
        let callee = match (&call.callee, self.evaluate(&call.callee)?) {
            (Expr::Function(callee), _) => *callee,
            (_, Value::Function(function)) => Callee::Defined(function),
            _ => return alarm("a call through a pointer that may not be a function's"),
        };
        self.at = call.at;
        let result = call
            .result
            .map(|register| caller.registers[register.index()].ty);
        match callee {
            Callee::Defined(function)
                if self.subject.program.function(function).suits(call, caller) =>
            {
                if let Some(register) = call.result {
                    self.frame().registers[register.index()] = Value::Unset;
                }
                match self.subject.is_recursive[function.index()] {
                    true => self.call_recursively(function, &values, exits).map(Some),
                    false => self.enter(function, &values).map(|()| None),
                }
            }
            Callee::Library(function)
                if function.takes(call.arguments.iter().map(|argument| argument.ty))
                    && result.is_none_or(|ty| Some(ty) == function.result()) =>
            {
                let value = self.library(function, call, &values)?;
                self.receive(value).map(|()| None)
            }
            _ => alarm("a call that does not match the function's definition"),
        }
    }

    pub fn enter(&mut self, id: FunctionId, arguments: &[Value]) -> Step {
        if self.state.skeleton.frames.len() == MAX_DEPTH {
            return alarm("calls that nest too deeply");
        }
        let function = self.subject.program.function(id);
        let mut registers = vec![Value::Unset; function.registers.len()];
        for (register, &value) in function.parameters.iter().zip(arguments) {
            registers[register.index()] = value;
        }
        let slots = vec![Value::Unset; function.slots.len()];
        self.state.skeleton.frames.push(Frame {
            function: id,
            block: BlockId::new(0),
            next: 0,
            registers,
            slots,
        });
        Ok(())
    }

    /// Compares each integer variable with its value in `before`. It must run before folding, which renumbers the items
    /// of `before`.
    fn trends(&mut self, before: &Skeleton) -> Step<Trends> {
        let integer = |skeleton: &Skeleton, function: FunctionId, index: usize| {
            let frame = skeleton
                .frames
                .iter()
                .find(|frame| frame.function == function)?;
            Some(frame.registers[index])
                .filter(|value| matches!(value, Value::Constant(_) | Value::Number(_)))
        };
        let mut trends = Vec::new();
        for function in before
            .frames
            .iter()
            .map(|frame| frame.function)
            .filter(|_| !self.effects.may_overflow)
            .collect::<Vec<_>>()
        {
            for (index, variable) in self
                .subject
                .program
                .function(function)
                .registers
                .iter()
                .enumerate()
            {
                let values = integer(before, function, index).zip(integer(
                    &self.state.skeleton,
                    function,
                    index,
                ));
                if let (Scalar::Int(_), Some((old, new))) = (variable.ty, values) {
                    trends.push(((function, Register::new(index)), self.relation(old, new)?));
                }
            }
        }
        Ok(trends)
    }
}
