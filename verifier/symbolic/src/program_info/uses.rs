//! Finds the values of a program that are surely used, which means used on every path to a normal end.
//!
//! An overflow or a missing return value is a fault only once the value decides a branch, an address, the output or
//! the result. So an input on which the reference overflows is invalid only if the value is then used, and a proof may
//! drop such an input only at an operation whose value is used on *every* way from there to a normal end.
//!
//! This is a backward must-analysis over the variables that do not escape. Its solution is the greatest fixed point,
//! which is sound because a run that never ends, or that aborts, has an invalid input anyway. A value that is stored in
//! any other memory counts as unused. Every use here must also be a use for the interpreter.

use std::collections::BTreeSet;

use proofmark_ir::format::{self, Print};
use proofmark_ir::{
    Binary, Block, Call, Callee, Exit, Expr, Function, FunctionId, GlobalId, Instruction, Kind,
    Library, Program, Property, Register, Scalar, SlotId,
};
use rustc_hash::FxHashSet;

/// An operation or a call in a program, identified by its address in the IR.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Site {
    Operation(*const Expr),
    Call(*const Call),
}

/// The sites whose value is surely used, in runs that start at `entry`. With `None` they may start at any function.
pub(super) fn surely_used(program: &Program, entry: Option<FunctionId>) -> FxHashSet<Site> {
    let mut analysis = Analysis::new(program, entry);
    loop {
        analysis.sites.clear();
        let before = analysis.facts.clone();
        (0..program.functions.len()).for_each(|id| analysis.function(FunctionId::new(id)));
        if analysis.facts == before {
            return analysis.sites;
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Variable {
    Register(Register),
    Slot(SlotId),
    Global(GlobalId),
}

/// The variables whose current value is surely used. `None` stands for all variables, where no path ends normally.
#[derive(Clone, Default, PartialEq)]
struct Used(Option<BTreeSet<Variable>>);

impl Used {
    fn nothing() -> Self {
        Self(Some(BTreeSet::new()))
    }

    fn contains(&self, variable: Variable) -> bool {
        self.0.as_ref().is_none_or(|set| set.contains(&variable))
    }

    fn add(&mut self, variable: Variable) {
        self.0.iter_mut().for_each(|set| _ = set.insert(variable));
    }

    /// Steps backwards over an assignment, and returns whether the assigned value is surely used.
    fn overwrite(&mut self, variable: Variable) -> bool {
        self.0.as_mut().is_none_or(|set| set.remove(&variable))
    }

    fn retain(&mut self, is_kept: impl Fn(Variable) -> bool) {
        (self.0.iter_mut()).for_each(|set| set.retain(|&variable| is_kept(variable)));
    }

    fn intersect(&mut self, other: &Self) {
        match self.0 {
            Some(_) => self.retain(|variable| other.contains(variable)),
            None => self.clone_from(other),
        }
    }

    fn globals(&self) -> Self {
        let mut globals = self.clone();
        globals.retain(|variable| matches!(variable, Variable::Global(_)));
        globals
    }
}

/// The dataflow facts of one function so far. Each iteration can only shrink them.
#[derive(Clone, PartialEq)]
struct Facts {
    /// The variables that are surely used at the start of each block.
    at_start: Vec<Used>,
    /// The globals that are surely used after every call.
    at_return: Used,
    result_is_used: bool,
}

/// What a call of a function may do, including the functions that it calls.
#[derive(Clone, Default, PartialEq)]
struct Effects {
    /// It may call `exit`, or reach code that the IR leaves out.
    may_not_return: bool,
    written: BTreeSet<GlobalId>,
}

struct Analysis<'p> {
    program: &'p Program,
    /// The slots of each function, and the globals, that may be accessed other than by name.
    escaping_slots: Vec<BTreeSet<SlotId>>,
    escaping_globals: BTreeSet<GlobalId>,
    /// The functions whose address is taken.
    callbacks: Vec<Callee>,
    effects: Vec<Effects>,
    facts: Vec<Facts>,
    sites: FxHashSet<Site>,
    current: FunctionId,
}

fn calls(function: &Function) -> impl Iterator<Item = &Call> {
    let instructions = function.instructions();
    instructions.filter_map(|instruction| match instruction {
        Instruction::Call(call) => Some(call),
        _ => None,
    })
}

/// The addresses that an instruction writes through, and does nothing else with. Each has its type, where that is known.
fn written(instruction: &Instruction) -> Vec<(&Expr, Option<Scalar>)> {
    match instruction {
        Instruction::Store { address, ty, .. } => vec![(address, Some(*ty))],
        Instruction::Call(call)
            if matches!(call.callee, Expr::Function(Callee::Library(Library::Scanf))) =>
        {
            let arguments = call.arguments.iter().skip(1);
            arguments.map(|each| (&each.value, each.pointee)).collect()
        }
        _ => Vec::new(),
    }
}

impl<'p> Analysis<'p> {
    fn new(program: &'p Program, entry: Option<FunctionId>) -> Self {
        let facts = |(id, function): (usize, &Function)| Facts {
            at_start: vec![Used::default(); function.blocks.len()],
            at_return: match entry {
                Some(entry) if entry.index() != id => Used::default(),
                _ => Used::nothing(),
            },
            // The result of `main` is the exit status, which an assignment may ignore.
            result_is_used: function.name != "main",
        };
        let mut analysis = Self {
            program,
            escaping_slots: Vec::new(),
            // The library writes to `errno`.
            escaping_globals: program.errno.into_iter().collect(),
            callbacks: Vec::new(),
            effects: vec![Effects::default(); program.functions.len()],
            facts: program.functions.iter().enumerate().map(facts).collect(),
            sites: FxHashSet::default(),
            current: FunctionId(0),
        };
        analysis.find_escapes();
        analysis.find_effects();
        analysis
    }

    /// A variable or a function escapes where it is named other than to be read, written or called as a whole.
    fn find_escapes(&mut self) {
        let program = self.program;
        let mut note = |expr: &Expr| match *expr {
            Expr::Global(global) => _ = self.escaping_globals.insert(global),
            Expr::Function(callee) if !self.callbacks.contains(&callee) => {
                self.callbacks.push(callee)
            }
            _ => {}
        };
        let initial = program.globals.iter().flat_map(|global| &global.values);
        initial.for_each(|(_, _, value)| value.walk(&mut note));
        for function in &program.functions {
            let mut accesses: Vec<_> = (function.blocks.iter())
                .flat_map(|block| block.instructions.iter().flat_map(written))
                .collect();
            function.walk(&mut |expr| {
                if let Expr::Load { address, ty, .. } = expr {
                    accesses.push((address, Some(*ty)));
                }
            });
            let is_whole = |&(address, ty): &(&Expr, Option<Scalar>)| match address {
                Expr::Slot(slot) => function.slots[slot.index()].ty.scalar() == ty,
                Expr::Global(global) => program.globals[global.index()].ty.scalar() == ty,
                _ => false,
            };
            let whole = accesses
                .into_iter()
                .filter(|it| it.1.is_some() && is_whole(it));
            let plain: FxHashSet<*const Expr> = (whole.map(|(address, _)| address))
                .chain(calls(function).map(|call| &call.callee))
                .map(std::ptr::from_ref)
                .collect();
            let mut slots = BTreeSet::new();
            function.walk(&mut |expr| match expr {
                _ if plain.contains(&std::ptr::from_ref(expr)) => {}
                Expr::Slot(slot) => _ = slots.insert(*slot),
                _ => note(expr),
            });
            self.escaping_slots.push(slots);
        }
    }

    /// The functions that a call may enter.
    fn callees(&self, call: &Call) -> Vec<Callee> {
        match call.callee {
            Expr::Function(Callee::Library(function)) if function.calls_back() => {
                self.callbacks.clone()
            }
            Expr::Function(callee) => vec![callee],
            _ => self.callbacks.clone(),
        }
    }

    fn effects_of(&self, call: &Call) -> Effects {
        let mut all = Effects::default();
        for callee in self.callees(call) {
            match callee {
                Callee::Library(function) => all.may_not_return |= function == Library::Exit,
                Callee::Defined(id) => {
                    all.may_not_return |= self.effects[id.index()].may_not_return;
                    all.written.extend(&self.effects[id.index()].written);
                }
            }
        }
        all
    }

    fn find_effects(&mut self) {
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (id, function) in self.program.functions.iter().enumerate() {
                let mut all = Effects::default();
                for block in &function.blocks {
                    all.may_not_return |= matches!(block.exit, Exit::Unsupported(_));
                    for (address, _) in block.instructions.iter().flat_map(written) {
                        if let Expr::Global(global) = address {
                            all.written.insert(*global);
                        }
                    }
                }
                for effects in calls(function).map(|call| self.effects_of(call)) {
                    all.may_not_return |= effects.may_not_return;
                    all.written.extend(effects.written);
                }
                has_changed |= all != self.effects[id];
                self.effects[id] = all;
            }
        }
    }

    /// The variable that an address names, unless it escapes.
    fn variable(&self, address: &Expr) -> Option<Variable> {
        match *address {
            Expr::Slot(slot) if !self.escaping_slots[self.current.index()].contains(&slot) => {
                Some(Variable::Slot(slot))
            }
            Expr::Global(global) if !self.escaping_globals.contains(&global) => {
                Some(Variable::Global(global))
            }
            _ => None,
        }
    }

    fn function(&mut self, id: FunctionId) {
        self.current = id;
        for (number, block) in self.program.function(id).blocks.iter().enumerate().rev() {
            let used = self.block(block);
            self.facts[id.index()].at_start[number].intersect(&used);
        }
    }

    fn block(&mut self, block: &Block) -> Used {
        let facts = &self.facts[self.current.index()];
        let (mut used, is_used) = match block.exit {
            Exit::Return { .. } => (facts.at_return.clone(), facts.result_is_used),
            Exit::Unsupported(_) => (Used::nothing(), false),
            Exit::Jump(_) | Exit::Branch { .. } => (Used::default(), true),
        };
        for next in block.exit.successors() {
            used.intersect(&facts.at_start[next.index()]);
        }
        if let Some(operand) = block.exit.operand() {
            self.expression(operand, is_used, &mut used);
        }
        for instruction in block.instructions.iter().rev() {
            self.instruction(instruction, &mut used);
        }
        used
    }

    fn instruction(&mut self, instruction: &Instruction, used: &mut Used) {
        let mut is_used = (instruction.target())
            .is_some_and(|register| used.overwrite(Variable::Register(register)));
        for (address, _) in written(instruction) {
            let is_stored = self.variable(address).is_some_and(|it| used.overwrite(it));
            is_used |= is_stored && matches!(instruction, Instruction::Store { .. });
        }
        match instruction {
            Instruction::Assign { value, .. } => self.expression(value, is_used, used),
            Instruction::Store { address, value, .. } => {
                self.expression(value, is_used, used);
                self.expression(address, true, used);
            }
            Instruction::Copy { to, from, .. } => {
                self.expression(to, true, used);
                self.expression(from, true, used);
            }
            Instruction::Enter { slot, size, .. } => {
                used.overwrite(Variable::Slot(*slot));
                self.expression(size, true, used);
            }
            Instruction::Leave(slot) => _ = used.overwrite(Variable::Slot(*slot)),
            Instruction::Forget(_) | Instruction::Freeze(_) => {}
            Instruction::Call(call) => self.call(call, is_used, used),
        }
    }

    /// Steps backwards over a call. `is_used` says whether its result is surely used.
    fn call(&mut self, call: &Call, is_used: bool, used: &mut Used) {
        if is_used {
            self.sites.insert(Site::Call(call));
        }
        let (effects, after) = (self.effects_of(call), used.globals());
        let is_sorting = matches!(call.callee, Expr::Function(Callee::Library(_)));
        for callee in self.callees(call) {
            if let Callee::Defined(id) = callee {
                let facts = &mut self.facts[id.index()];
                facts.result_is_used &= is_used || is_sorting;
                // A comparator returns to the library, which may call it again.
                (facts.at_return).intersect(&if is_sorting {
                    Used::nothing()
                } else {
                    after.clone()
                });
            }
        }
        if effects.may_not_return {
            *used = Used::nothing();
        }
        used.retain(|it| !matches!(it, Variable::Global(id) if effects.written.contains(&id)));
        let arguments_are_used: Vec<_> = match call.callee {
            Expr::Function(Callee::Defined(id)) => {
                let at_entry = &self.facts[id.index()].at_start[0];
                match at_entry.globals().0 {
                    Some(globals) => globals.into_iter().for_each(|global| used.add(global)),
                    None => *used = Used::default(),
                }
                let parameters = self.program.function(id).parameters.iter();
                (parameters.map(|&each| at_entry.contains(Variable::Register(each)))).collect()
            }
            Expr::Function(Callee::Library(function)) if function.has(Property::Aborts) => {
                *used = Used::default();
                Vec::new()
            }
            Expr::Function(Callee::Library(function)) => self.library(function, call, is_used),
            _ => Vec::new(),
        };
        for (position, argument) in call.arguments.iter().enumerate() {
            let is_used = arguments_are_used.get(position) == Some(&true);
            self.expression(&argument.value, is_used, used);
        }
        self.expression(&call.callee, true, used);
    }

    /// Whether each of the first arguments is surely used.
    fn library(&self, function: Library, call: &Call, is_used: bool) -> Vec<bool> {
        let fixed = function.parameters().len();
        let takes_a_float = (call.arguments.iter().take(fixed))
            .any(|argument| matches!(argument.ty, Scalar::Float(_) | Scalar::Extended));
        if function.has_parameter(Kind::Status) || function.has_parameter(Kind::Copied) {
            vec![false; fixed]
        } else if function.has(Property::Arithmetic) || takes_a_float {
            // These only compute their result from their arguments.
            vec![is_used; fixed]
        } else if function.has_parameter(Kind::PrintFormat) && function.is_variadic() {
            let format = call.arguments.get(fixed - 1);
            let printed = format.and_then(|format| self.conversions(&format.value));
            vec![true; fixed + printed.unwrap_or(0)]
        } else {
            vec![true; fixed]
        }
    }

    /// How many arguments a format's conversions consume, if it is a literal.
    fn conversions(&self, format: &Expr) -> Option<usize> {
        let Expr::Global(id) = format else {
            return None;
        };
        let literal = Some(&self.program.globals[id.index()]).filter(|it| it.read_only)?;
        let mut text = Vec::new();
        for (offset, ty, value) in &literal.values {
            match value {
                Expr::Constant(_, byte @ 1..) if ty.size() == 1 && *offset == text.len() as u64 => {
                    text.push(*byte as u8)
                }
                _ => break,
            }
        }
        let arguments = |piece: &Print| match *piece {
            Print::Text(_) => 0,
            Print::Convert {
                width, precision, ..
            } => 1 + usize::from(width) + usize::from(precision),
        };
        Some(format::printing(&text).ok()?.iter().map(arguments).sum())
    }

    fn expression(&mut self, expr: &Expr, is_used: bool, used: &mut Used) {
        if is_used {
            self.sites.insert(Site::Operation(expr));
        }
        match expr {
            Expr::Register(register, _) if is_used => used.add(Variable::Register(*register)),
            Expr::Load { address, .. } => match self.variable(address) {
                Some(variable) if is_used => used.add(variable),
                _ => self.expression(address, true, used),
            },
            Expr::Unary { operand, .. } | Expr::Convert { operand, .. } => {
                self.expression(operand, is_used, used)
            }
            Expr::Binary {
                op,
                ty,
                left,
                right,
                ..
            } => {
                // A divisor or a shift count is always used, since it decides whether the operation is defined.
                let decides = matches!(ty, Scalar::Int(_))
                    && matches!(
                        op,
                        Binary::Divide | Binary::Remainder | Binary::ShiftLeft | Binary::ShiftRight
                    );
                self.expression(left, is_used, used);
                self.expression(right, is_used || decides, used);
            }
            Expr::Compare { left, right, .. } | Expr::Distance { left, right, .. } => {
                self.expression(left, is_used, used);
                self.expression(right, is_used, used);
            }
            Expr::Offset { base, index, .. } => {
                self.expression(base, is_used, used);
                self.expression(index, true, used);
            }
            _ => {}
        }
    }
}
