//! Finds the arguments of `math.h` functions whose values gcc may know at compile time.
//!
//! gcc evaluates a call on constants itself, and may round the last bit differently from the
//! library. It finds constants by propagation, inlining, loop unrolling and tail duplication. So a
//! value counts as known if, on any path, it is computed from constants alone or was compared equal
//! to such a value. The analysis is flow-sensitive for registers and scalar locals, and
//! flow-insensitive for all other memory. It over-approximates the known values.

use rustc_hash::FxHashSet;

use super::order::Location;
use crate::flow::Local;
use crate::{
    Argument, Call, Callee, Comparison, Exit, Expr, Function, FunctionId, Instruction, Kind,
    Library, Math1, Math2, Program, Property, Scalar,
};

/// The locals whose values may be known at one point of a function.
type Locals = FxHashSet<Local>;

/// A flow-insensitive fact, which says that some value may be known.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fact {
    Parameter(FunctionId, usize),
    Result(FunctionId),
    /// A part of a global, or of a local of this function.
    Stored(Option<FunctionId>, Location),
    /// A known number of this type is in an object that a pointer may reach, or was stored through
    /// a pointer. `None` stands for every type.
    Reachable(Option<Scalar>),
    StoredThroughPointer(Option<Scalar>),
    /// An argument, by its function, block, instruction and position.
    Argument(FunctionId, [usize; 3]),
}

impl Call {
    /// Whether gcc and the library compute the same result. This holds for every call outside
    /// `math.h`.
    pub fn rounds_like_gcc(&self) -> bool {
        use Math1::{Ceil, Fabs, Floor, Round, Sqrt, Trunc};
        match self.callee {
            Expr::Function(Callee::Library(Library::Math1(function, _))) => {
                matches!(function, Sqrt | Fabs | Floor | Ceil | Round | Trunc)
            }
            // An integer power of 1, -1 or 2 is exact.
            Expr::Function(Callee::Library(Library::Math2(Math2::Pow, _))) => matches!(
                (&self.arguments[0].value, &self.arguments[1].value),
                (Expr::Constant(Scalar::Float(float), base), Expr::Convert { from: Scalar::Int(_), .. })
                    if [1.0, -1.0, 2.0].contains(&float.value(*base))
            ),
            Expr::Function(Callee::Library(Library::Math2(function, _))) => function == Math2::Fmod,
            _ => true,
        }
    }

    /// Whether the result may depend on what gcc finds out about a variable.
    pub fn may_be_folded(&self) -> bool {
        let depends_on = |deciding: &[Argument]| {
            deciding.iter().all(|argument| argument.may_be_constant)
                && !deciding.iter().all(|argument| argument.value.is_literal())
        };
        if self.rounds_like_gcc() {
            return false;
        }
        match (&self.callee, &self.arguments[..]) {
            // gcc turns `pow(x, 2)` into a product and `pow(x, -1)` into a quotient, for any `x`.
            (Expr::Function(Callee::Library(Library::Math2(Math2::Pow, _))), [_, exponent]) => {
                let is_rewritten = matches!(exponent.value, Expr::Constant(Scalar::Float(float), bits)
                    if [2.0, -1.0].contains(&float.value(bits)));
                !is_rewritten && (depends_on(&self.arguments) || depends_on(&self.arguments[1..]))
            }
            _ => depends_on(&self.arguments),
        }
    }
}

/// Sets [`Argument::may_be_constant`].
pub(super) fn mark_arguments(program: &mut Program) {
    let calls_math = instructions(program).any(
        |instruction| matches!(instruction, Instruction::Call(call) if !call.rounds_like_gcc()),
    );
    if !calls_math {
        return;
    }
    let mut facts = initial_facts(program);
    loop {
        let before = facts.len();
        for (index, function) in program.functions.iter().enumerate() {
            let (id, facts) = (FunctionId::new(index), &mut facts);
            Propagation {
                program,
                id,
                function,
                facts,
            }
            .run();
        }
        if facts.len() == before {
            break;
        }
    }
    for fact in facts {
        if let Fact::Argument(id, [block, instruction, position]) = fact
            && let Instruction::Call(call) =
                &mut program.functions[id.index()].blocks[block].instructions[instruction]
        {
            call.arguments[position].may_be_constant = true;
        }
    }
}

pub(super) fn instructions(program: &Program) -> impl Iterator<Item = &Instruction> {
    let blocks = program
        .functions
        .iter()
        .flat_map(|function| &function.blocks);
    blocks.flat_map(|block| &block.instructions)
}

/// gcc relies on the initial value of a global only if the program never writes to it.
fn initial_facts(program: &Program) -> FxHashSet<Fact> {
    let mut written = FxHashSet::default();
    for instruction in instructions(program) {
        match instruction {
            Instruction::Store { address, .. } => _ = written.insert(Location::of(address)),
            Instruction::Call(call) => written.extend(scanned(call).map(Location::of)),
            _ => {}
        }
    }
    let mut facts = FxHashSet::default();
    for (index, global) in program.globals.iter().enumerate() {
        let location = Location::Global(crate::GlobalId::new(index));
        if !written.contains(&location) {
            let ty = global.ty.innermost().scalar();
            facts.extend([Fact::Stored(None, location), Fact::Reachable(ty)]);
        }
    }
    facts
}

/// The addresses that a call of `scanf` writes to.
fn scanned(call: &Call) -> impl Iterator<Item = &Expr> {
    let skipped = match call.callee {
        Expr::Function(Callee::Library(function)) if function.has_parameter(Kind::ScanFormat) => {
            function.parameters().len()
        }
        _ => call.arguments.len(),
    };
    call.arguments[skipped..].iter().map(|each| &each.value)
}

/// One pass over one function.
struct Propagation<'p> {
    program: &'p Program,
    id: FunctionId,
    function: &'p Function,
    facts: &'p mut FxHashSet<Fact>,
}

impl Propagation<'_> {
    fn run(&mut self) {
        let function = self.function;
        let parameters = function.parameters.iter().enumerate();
        let mut starts: Vec<Option<Locals>> = vec![None; function.blocks.len()];
        starts[0] = Some(
            parameters
                .filter(|(position, _)| self.facts.contains(&Fact::Parameter(self.id, *position)))
                .map(|(_, register)| Local::Register(*register))
                .collect(),
        );
        let mut pending = std::collections::BTreeSet::from([0]);
        while let Some(index) = pending.pop_first() {
            let block = &function.blocks[index];
            let mut known = starts[index].clone().unwrap_or_default();
            for (number, instruction) in block.instructions.iter().enumerate() {
                self.execute(instruction, [index, number], &mut known);
            }
            if let Exit::Return {
                value: Some(value), ..
            } = &block.exit
                && self.is_known(value, &known)
            {
                self.facts.insert(Fact::Result(self.id));
            }
            for (branch, next) in block.exit.successors().into_iter().enumerate() {
                let mut known = known.clone();
                if let Exit::Branch { condition, .. } = &block.exit {
                    self.assume(condition, branch == 0, &mut known);
                }
                let start = &mut starts[next.index()];
                if start
                    .as_ref()
                    .is_none_or(|start| !start.is_superset(&known))
                {
                    start.get_or_insert_default().extend(known);
                    pending.insert(next.index());
                }
            }
        }
    }

    /// The scalar local at `address`, if there is one.
    fn local_at(&self, address: &Expr) -> Option<Local> {
        match address {
            Expr::Slot(slot) => {
                (self.function.slots[slot.index()].ty.scalar()).map(|_| Local::Slot(*slot))
            }
            _ => None,
        }
    }

    fn stored(&self, address: &Expr) -> Fact {
        let location = Location::of(address);
        Fact::Stored(
            matches!(location, Location::Slot(_)).then_some(self.id),
            location,
        )
    }

    fn is_known(&self, expr: &Expr, known: &Locals) -> bool {
        match expr {
            Expr::Register(register, _) => known.contains(&Local::Register(*register)),
            Expr::Load { ty, address, .. } => {
                let holds = |fact: fn(Option<Scalar>) -> Fact| {
                    self.facts.contains(&fact(Some(*ty))) || self.facts.contains(&fact(None))
                };
                holds(Fact::StoredThroughPointer)
                    || match self.local_at(address) {
                        Some(local) => known.contains(&local),
                        None if Location::of(address) == Location::Pointee => {
                            holds(Fact::Reachable)
                        }
                        None => self.facts.contains(&self.stored(address)),
                    }
            }
            Expr::Unary { operand, .. } | Expr::Convert { operand, .. } => {
                self.is_known(operand, known)
            }
            // gcc also simplifies expressions such as `n - n` and `n * 0`.
            Expr::Binary {
                ty, left, right, ..
            } => {
                let is_int = matches!(ty, Scalar::Int(_));
                let is_zero = |operand: &Expr| matches!(operand, Expr::Constant(_, 0));
                self.is_known(left, known) && self.is_known(right, known)
                    || is_int && (is_zero(left) || is_zero(right))
                    || is_int
                        && self
                            .read(left)
                            .is_some_and(|local| self.read(right) == Some(local))
            }
            // A comparison may be decided by the ranges of its operands, and addresses are known.
            _ => true,
        }
    }

    /// The local that an expression reads, ignoring conversions.
    fn read(&self, expr: &Expr) -> Option<Local> {
        match expr {
            Expr::Register(register, _) => Some(Local::Register(*register)),
            Expr::Load { address, .. } => self.local_at(address),
            Expr::Convert { operand, .. } => self.read(operand),
            _ => None,
        }
    }

    /// Adds what gcc learns from a branch: that a local equals a known value.
    fn assume(&self, condition: &Expr, holds: bool, known: &mut Locals) {
        match condition {
            Expr::Compare {
                op, left, right, ..
            } => {
                let equality = if holds {
                    Comparison::Equal
                } else {
                    Comparison::NotEqual
                };
                for (one, other) in [(left, right), (right, left)] {
                    if *op == equality && self.is_known(other, known) {
                        known.extend(self.read(one));
                    }
                }
            }
            _ => known.extend(self.read(condition).filter(|_| !holds)),
        }
    }

    /// Notes that a known value is written at `address`. A `ty` of `None` stands for any.
    fn store(&mut self, address: &Expr, ty: Option<Scalar>, known: &mut Locals) {
        known.extend(self.local_at(address));
        let fact = match Location::of(address) {
            Location::Pointee => Fact::StoredThroughPointer(ty),
            _ => self.stored(address),
        };
        self.facts.extend([fact, Fact::Reachable(ty)]);
    }

    fn execute(&mut self, instruction: &Instruction, place: [usize; 2], known: &mut Locals) {
        let is_known = match instruction {
            Instruction::Assign { value, .. } => self.is_known(value, known),
            Instruction::Call(call) => self.call(call, place, known),
            Instruction::Store {
                ty, address, value, ..
            } => {
                if self.is_known(value, known) {
                    self.store(address, Some(*ty), known);
                } else if let Some(local) = self.local_at(address) {
                    known.remove(&local);
                }
                return;
            }
            Instruction::Copy { to, .. } => return self.store(to, None, known),
            Instruction::Enter {
                slot, zeroed: true, ..
            } => {
                let ty = self.function.slots[slot.index()].ty.innermost().scalar();
                return self.store(&Expr::Slot(*slot), ty, known);
            }
            _ => false,
        };
        match instruction.target().map(Local::Register) {
            Some(target) if is_known => known.insert(target),
            Some(target) => known.remove(&target),
            None => false,
        };
    }

    /// Returns whether the result may be known.
    fn call(&mut self, call: &Call, [block, number]: [usize; 2], known: &mut Locals) -> bool {
        let arguments = call.arguments.iter().enumerate();
        let positions: Vec<_> = arguments
            .filter(|(_, argument)| self.is_known(&argument.value, known))
            .map(|(position, _)| position)
            .collect();
        let callees = match call.callee {
            Expr::Function(Callee::Library(function)) => {
                for &position in positions.iter().filter(|_| !call.rounds_like_gcc()) {
                    self.facts
                        .insert(Fact::Argument(self.id, [block, number, position]));
                }
                return self.library(function, call, positions.len(), known);
            }
            Expr::Function(Callee::Defined(id)) => id.index()..id.index() + 1,
            _ => 0..self.program.functions.len(),
        };
        let mut is_known = false;
        for id in callees.map(FunctionId::new) {
            (self.facts).extend(
                positions
                    .iter()
                    .map(|&position| Fact::Parameter(id, position)),
            );
            is_known |= self.facts.contains(&Fact::Result(id));
        }
        is_known
    }

    fn library(
        &mut self,
        function: Library,
        call: &Call,
        known_count: usize,
        known: &mut Locals,
    ) -> bool {
        for local in scanned(call).filter_map(|address| self.local_at(address)) {
            known.remove(&local);
        }
        for property in function.properties() {
            if let Property::FoldsStoreTo(position) = *property {
                let target = &call.arguments[position];
                self.store(&target.value, target.pointee, known);
            }
        }
        if function == Library::Calloc {
            self.facts.insert(Fact::Reachable(None));
        }
        // For a function that takes a pointer, such as `strlen`, gcc may know the text even if it
        // does not know the address.
        let takes_pointers = function.parameters().contains(&Scalar::Pointer);
        !function.uses_a_stream() && (takes_pointers || known_count == call.arguments.len())
    }
}
