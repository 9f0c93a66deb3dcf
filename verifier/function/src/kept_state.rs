//! Decides whether a call of a function may depend on state that earlier calls in the same process
//! left behind.
//!
//! Every proof covers a call that starts from the program's initial globals. It also holds for
//! later calls if every global that a call may read before writing it is left at its initial value
//! by every call. By induction, a later call then takes the same steps as a first one. This module
//! checks that condition by a dataflow analysis with one summary for each function.
//!
//! - A read does not count if its value only flows into globals that nothing else reads, such as a
//!   call counter.
//! - Taking a global's address counts as reading all of it at that point. If the program writes
//!   through any pointer, it also counts as changing the global.
//! - The saved position of `strtok` needs no rule. A first call that uses it before setting it has
//!   undefined behaviour, and is never proved.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use proofmark_ir::{
    Binary, Call, Callee, Exit, Expr, FunctionId, GlobalId, Instruction, Library, Program,
    Property, Register, Scalar,
};

/// Names some state that one call may leave for a later call to read, as in "the variable `count`".
pub fn kept_state(program: &Program, entry: FunctionId) -> Option<String> {
    let reachable = Reachable::of(program, entry);
    if reachable.uses_stream_state {
        return Some("the state of standard input".into());
    }
    let effects = Effects::of(program, &reachable);
    let summary = effects.summaries(&reachable).remove(&entry)?;
    let changed = summary.at_return.unwrap_or_default().changed;
    let pointed_to =
        (reachable.pointed_to.iter()).flat_map(|&global| effects.cells(&whole(global)));
    let mut read = summary.read_first.into_iter().chain(pointed_to);
    let (global, _) = read.find(|cell @ (global, _)| {
        let is_exposed = effects.escaped.contains(global) || reachable.pointed_to.contains(global);
        !program.globals[global.index()].read_only
            && (changed.contains(cell) || is_exposed && effects.writes_through_pointers)
    })?;
    Some(format!(
        "the variable `{}`",
        program.globals[global.index()].name
    ))
}

/// Whether a call may reach a statement that the IR cannot express, and which may therefore keep any state.
pub fn has_unknown_effects(program: &Program, entry: FunctionId) -> bool {
    let functions = Reachable::of(program, entry).functions.into_iter();
    let mut blocks = functions.flat_map(|id| &program.function(id).blocks);
    blocks.any(|block| matches!(block.exit, Exit::Unsupported(_)))
}

/// Everything that the entry function refers to, directly or indirectly.
#[derive(Default)]
struct Reachable {
    functions: BTreeSet<FunctionId>,
    /// The globals whose address appears in the initializer of a reachable global.
    pointed_to: BTreeSet<GlobalId>,
    uses_stream_state: bool,
}

impl Reachable {
    fn of(program: &Program, entry: FunctionId) -> Self {
        let (mut reachable, mut globals) = (Self::default(), BTreeSet::new());
        let entry = Expr::Function(Callee::Defined(entry));
        let mut pending = vec![&entry];
        while let Some(expr) = pending.pop() {
            match *expr {
                Expr::Function(Callee::Defined(id)) if reachable.functions.insert(id) => {
                    program.function(id).walk(&mut |part| pending.push(part));
                }
                Expr::Function(Callee::Library(function))
                    if function.has(Property::UsesStreamState) =>
                {
                    reachable.uses_stream_state = true;
                }
                Expr::Global(id) if globals.insert(id) => {
                    for (.., value) in &program.globals[id.index()].values {
                        value.walk(&mut |part| {
                            if let Expr::Global(target) = part {
                                reachable.pointed_to.insert(*target);
                            }
                            pending.push(part);
                        });
                    }
                }
                _ => {}
            }
        }
        reachable
    }
}

/// A range of bytes in a global.
type Place = (GlobalId, Range<u64>);
/// The unit that the analysis tracks. A global is split into cells wherever some access starts or
/// ends, and a cell is named by its offset.
type Cell = (GlobalId, u64);

fn whole(global: GlobalId) -> Place {
    (global, 0..u64::MAX)
}

/// The expression that an address is computed from, and the offset from it if that is a constant.
fn root(address: &Expr) -> (&Expr, Option<i64>) {
    let Expr::Offset {
        base,
        index,
        stride,
        ..
    } = address
    else {
        return (address, Some(0));
    };
    let (root, offset) = root(base);
    let step = || (constant(index)? as i64).checked_mul(constant(stride)? as i64);
    (root, offset.and_then(|offset| offset.checked_add(step()?)))
}

fn constant(expr: &Expr) -> Option<u64> {
    match expr {
        Expr::Constant(_, bits) => Some(*bits),
        _ => None,
    }
}

/// The bytes that an access of `size` at `address` covers, if they are known and in a global.
fn exact_place(address: &Expr, size: u64) -> Option<Place> {
    let (&Expr::Global(global), Some(offset)) = root(address) else {
        return None;
    };
    let start = u64::try_from(offset).ok()?;
    Some((global, start..start.checked_add(size)?))
}

/// Whether the expression is free of undefined behaviour for all values of its registers and
/// globals.
fn cannot_fail(expr: &Expr) -> bool {
    let is_unsigned = |ty: &Scalar| matches!(ty, Scalar::Int(int) if !int.is_signed());
    match expr {
        Expr::Constant(..) | Expr::Register(..) => true,
        Expr::Load { ty, address, .. } => exact_place(address, ty.size()).is_some(),
        Expr::Convert {
            from: Scalar::Int(_),
            to: Scalar::Int(_),
            operand,
            ..
        } => cannot_fail(operand),
        Expr::Binary {
            op,
            ty,
            left,
            right,
            ..
        } => {
            let is_total = match op {
                Binary::And | Binary::Or | Binary::Xor => true,
                Binary::Add | Binary::Subtract | Binary::Multiply => is_unsigned(ty),
                _ => false,
            };
            is_total && cannot_fail(left) && cannot_fail(right)
        }
        _ => false,
    }
}

/// The registers and globals whose values can reach a branch, an address, a call, a result or an operation that may fail.
#[derive(Default)]
struct Relevance {
    registers: BTreeSet<(FunctionId, Register)>,
    globals: BTreeSet<GlobalId>,
}

impl Relevance {
    fn of(program: &Program, reachable: &Reachable) -> Self {
        let mut relevance = Self {
            globals: reachable.pointed_to.clone(),
            ..Self::default()
        };
        loop {
            let known = relevance.registers.len() + relevance.globals.len();
            for &id in &reachable.functions {
                for block in &program.function(id).blocks {
                    for instruction in &block.instructions {
                        if !relevance.is_dead_code(id, instruction) {
                            let operands = instruction.operands().into_iter();
                            let target = match instruction {
                                Instruction::Store { address, .. } => Some(root(address).0),
                                _ => None,
                            };
                            operands.for_each(|operand| relevance.add(id, operand, target));
                        }
                    }
                    (block.exit.operand()).inspect(|operand| relevance.add(id, operand, None));
                }
            }
            if known == relevance.registers.len() + relevance.globals.len() {
                return relevance;
            }
        }
    }

    /// Marks what `operand` reads as relevant. The global that is the `target` of a store is not
    /// read.
    fn add(&mut self, function: FunctionId, operand: &Expr, target: Option<&Expr>) {
        operand.walk(&mut |part| match *part {
            Expr::Register(register, _) => _ = self.registers.insert((function, register)),
            Expr::Global(global) if !target.is_some_and(|it| std::ptr::eq(it, part)) => {
                self.globals.insert(global);
            }
            _ => {}
        });
    }

    /// Whether the instruction cannot fail, and sets only something that is not relevant.
    fn is_dead_code(&self, function: FunctionId, instruction: &Instruction) -> bool {
        match instruction {
            Instruction::Assign { register, value } => {
                !self.registers.contains(&(function, *register)) && cannot_fail(value)
            }
            Instruction::Store {
                ty, address, value, ..
            } => {
                let place = exact_place(address, ty.size());
                place.is_some_and(|(global, _)| !self.globals.contains(&global))
                    && cannot_fail(value)
            }
            _ => false,
        }
    }
}

enum Effect {
    Read(Place),
    /// Overwrites the whole place. `restores` is set if it writes the initial value.
    Write {
        place: Place,
        restores: bool,
    },
    /// May change any part of the place.
    Change(Place),
    Call(FunctionId),
    /// Calls any functions any number of times, through a pointer or through the library.
    CallAny,
}

/// What the reachable code does to globals.
struct Effects<'p> {
    program: &'p Program,
    /// The effects of each block of each function, in order.
    blocks: BTreeMap<FunctionId, Vec<Vec<Effect>>>,
    /// The effects of the block that is being scanned.
    current: Vec<Effect>,
    cells: BTreeSet<Cell>,
    /// The globals whose address is used for more than a load or a store.
    escaped: BTreeSet<GlobalId>,
    /// The functions whose address is used for more than a call.
    callbacks: BTreeSet<FunctionId>,
    writes_through_pointers: bool,
}

impl<'p> Effects<'p> {
    fn of(program: &'p Program, reachable: &Reachable) -> Self {
        let relevance = Relevance::of(program, reachable);
        let mut effects = Self {
            program,
            blocks: BTreeMap::new(),
            current: Vec::new(),
            cells: (0..program.globals.len())
                .map(|it| (GlobalId::new(it), 0))
                .collect(),
            escaped: BTreeSet::new(),
            callbacks: BTreeSet::new(),
            writes_through_pointers: false,
        };
        for (.., value) in program.globals.iter().flat_map(|global| &global.values) {
            value.walk(&mut |part| {
                if let Expr::Function(Callee::Defined(id)) = part {
                    effects.callbacks.insert(*id);
                }
            });
        }
        for &id in &reachable.functions {
            for block in &program.function(id).blocks {
                let instructions = block.instructions.iter();
                for instruction in instructions.filter(|it| !relevance.is_dead_code(id, it)) {
                    effects.instruction(instruction);
                }
                (block.exit.operand()).inspect(|operand| effects.evaluate(operand, None));
                let own = std::mem::take(&mut effects.current);
                effects.blocks.entry(id).or_default().push(own);
            }
        }
        effects
    }

    /// The bytes that an access covers, if they are known. Splits the cells at both ends of the
    /// access.
    fn split_cells(&mut self, address: &Expr, size: u64) -> Option<Place> {
        let (global, bytes) = exact_place(address, size)?;
        let length = self.program.globals[global.index()].size.unwrap_or(0);
        let inner = [bytes.start, bytes.end]
            .into_iter()
            .filter(|&at| at < length);
        self.cells.extend(inner.map(|at| (global, at)));
        Some((global, bytes))
    }

    fn cells(&self, (global, bytes): &Place) -> Vec<Cell> {
        let cells = self
            .cells
            .range((*global, bytes.start)..(*global, bytes.end));
        cells.copied().collect()
    }

    fn read(&mut self, address: &Expr, size: u64) {
        if let &Expr::Global(global) = root(address).0 {
            let place = self.split_cells(address, size).unwrap_or(whole(global));
            self.current.push(Effect::Read(place));
        }
    }

    /// Records a write. `bits` is the written value, if that is a constant number or all zeros.
    fn write(&mut self, address: &Expr, size: u64, bits: Option<u64>) {
        match (root(address).0, self.split_cells(address, size)) {
            (_, Some(place)) => {
                let restores = bits.is_some() && bits == self.initial(&place);
                self.current.push(Effect::Write { place, restores });
            }
            (&Expr::Global(global), None) => self.current.push(Effect::Change(whole(global))),
            (Expr::Slot(_), None) => {}
            _ => self.writes_through_pointers = true,
        }
    }

    /// The initial value of a place, if that is one constant number or all zeros.
    fn initial(&self, (global, bytes): &Place) -> Option<u64> {
        let values = self.program.globals[global.index()].values.iter();
        let mut overlapping = values.filter(|(offset, ty, value)| {
            *offset < bytes.end && bytes.start < offset + ty.size() && constant(value) != Some(0)
        });
        let Some((offset, ty, value)) = overlapping.next() else {
            return Some(0);
        };
        let is_only_one = *bytes == (*offset..offset + ty.size()) && overlapping.next().is_none();
        constant(value).filter(|_| is_only_one)
    }

    /// Records the globals that `expr` reads, and those whose address escapes.
    ///
    /// If `expr` is the address of a load or a store, the caller records that access. It passes the
    /// address's root as `accessed`, so that the root does not count as escaping.
    fn evaluate(&mut self, expr: &Expr, accessed: Option<&Expr>) {
        let mut accessed = Vec::from_iter(accessed.map(std::ptr::from_ref));
        expr.walk(&mut |part| match *part {
            Expr::Load {
                ty, ref address, ..
            } => {
                accessed.push(root(address).0);
                self.read(address, ty.size());
            }
            Expr::Global(global) if !accessed.contains(&std::ptr::from_ref(part)) => {
                self.escaped.insert(global);
                self.current.push(Effect::Read(whole(global)));
            }
            Expr::Function(Callee::Defined(id)) => _ = self.callbacks.insert(id),
            _ => {}
        });
    }

    fn address(&mut self, address: &Expr) {
        self.evaluate(address, Some(root(address).0));
    }

    fn instruction(&mut self, instruction: &Instruction) {
        match instruction {
            Instruction::Store {
                ty, address, value, ..
            } => {
                self.evaluate(value, None);
                self.address(address);
                self.write(address, ty.size(), constant(value));
            }
            Instruction::Copy { to, from, size, .. } => {
                self.address(from);
                self.address(to);
                self.read(from, *size);
                self.write(to, *size, None);
            }
            Instruction::Call(call) => self.call(call),
            other => (other.operands().into_iter()).for_each(|it| self.evaluate(it, None)),
        }
    }

    fn call(&mut self, call: &Call) {
        if let Expr::Function(Callee::Library(Library::Memset)) = call.callee
            && let ([to, byte, size], None) = (&call.arguments[..], call.result)
            && let Some(size) = constant(&size.value)
        {
            self.address(&to.value);
            self.evaluate(&byte.value, None);
            return self.write(&to.value, size, constant(&byte.value).filter(|&it| it == 0));
        }
        for argument in &call.arguments {
            self.evaluate(&argument.value, None);
        }
        match call.callee {
            Expr::Function(Callee::Defined(id)) => self.current.push(Effect::Call(id)),
            Expr::Function(Callee::Library(function)) => {
                self.writes_through_pointers |= function.writes_memory();
                if function.calls_back() {
                    self.current.push(Effect::CallAny);
                }
            }
            _ => {
                self.evaluate(&call.callee, None);
                // The callee may be a library function that writes to memory.
                self.writes_through_pointers = true;
                self.current.push(Effect::CallAny);
            }
        }
    }

    /// The least fixed point, starting from functions that read nothing and never return.
    fn summaries(&self, reachable: &Reachable) -> BTreeMap<FunctionId, Summary> {
        let empty = reachable
            .functions
            .iter()
            .map(|&id| (id, Summary::default()));
        let mut summaries: BTreeMap<_, _> = empty.collect();
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &id in &reachable.functions {
                let summary = self.summary(id, &summaries);
                has_changed |= summaries[&id] != summary;
                summaries.insert(id, summary);
            }
        }
        summaries
    }

    fn summary(&self, id: FunctionId, known: &BTreeMap<FunctionId, Summary>) -> Summary {
        let blocks = &self.program.function(id).blocks;
        let (mut summary, mut at_start) = (Summary::default(), vec![None; blocks.len()]);
        at_start[0] = Some(Written::default());
        let mut pending = BTreeSet::from([0]);
        while let Some(block) = pending.pop_first() {
            let start = at_start[block].clone().unwrap_or_default();
            let end = self.blocks[&id][block]
                .iter()
                .try_fold(start, |state, effect| {
                    self.apply(effect, state, &mut summary.read_first, known)
                });
            let Some(end) = end else { continue };
            if let Exit::Return { .. } = blocks[block].exit {
                end.join_into(&mut summary.at_return);
            }
            let next = blocks[block]
                .exit
                .successors()
                .into_iter()
                .map(|it| it.index());
            pending.extend(next.filter(|&next| end.join_into(&mut at_start[next])));
        }
        summary
    }

    /// The state after `effect`, or `None` if it does not return.
    fn apply(
        &self,
        effect: &Effect,
        mut state: Written,
        read_first: &mut BTreeSet<Cell>,
        known: &BTreeMap<FunctionId, Summary>,
    ) -> Option<Written> {
        match effect {
            Effect::Read(place) => {
                let cells = self.cells(place).into_iter();
                read_first.extend(cells.filter(|cell| !state.overwritten.contains(cell)));
            }
            Effect::Write { place, restores } => {
                for cell in self.cells(place) {
                    state.overwritten.insert(cell);
                    match restores {
                        true => state.changed.remove(&cell),
                        false => state.changed.insert(cell),
                    };
                }
            }
            Effect::Change(place) => state.changed.extend(self.cells(place)),
            Effect::Call(id) => {
                read_first.extend(known[id].read_first.difference(&state.overwritten));
                let callee = known[id].at_return.as_ref()?;
                state.changed = &(&state.changed - &callee.overwritten) | &callee.changed;
                state.overwritten.extend(&callee.overwritten);
            }
            Effect::CallAny => {
                for callee in self.callbacks.iter().filter_map(|id| known.get(id)) {
                    read_first.extend(callee.read_first.difference(&state.overwritten));
                    (state.changed).extend(callee.at_return.iter().flat_map(|it| &it.changed));
                }
            }
        }
        Some(state)
    }
}

/// What a function has done to globals by some point.
#[derive(Clone, Default, PartialEq)]
struct Written {
    /// The cells that are overwritten on every path.
    overwritten: BTreeSet<Cell>,
    /// The cells whose last write, on some path, may differ from the initial value.
    changed: BTreeSet<Cell>,
}

impl Written {
    /// Joins this state into `other`, and returns whether `other` changed.
    fn join_into(&self, other: &mut Option<Self>) -> bool {
        let joined = other.as_ref().map_or(self.clone(), |other| Self {
            overwritten: &self.overwritten & &other.overwritten,
            changed: &self.changed | &other.changed,
        });
        other.replace(joined) != *other
    }
}

#[derive(Default, PartialEq)]
struct Summary {
    /// The cells that the function may read before writing them.
    read_first: BTreeSet<Cell>,
    /// Its writes at the time of return, or `None` if it never returns.
    at_return: Option<Written>,
}
