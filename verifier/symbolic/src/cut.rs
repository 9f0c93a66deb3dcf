//! A cut abstracts the states of paused runs to a node: a finite description that stands for many states.
//!
//! Each term is replaced by a variable, and each array that was written by an unknown array. What is left, such as each
//! run's location and the objects that its pointers point to, identifies a node of the product. The state is an
//! instance of that node, with the replaced terms as the values of its variables. Keeping a constant, or the distance
//! between two input positions, is therefore always sound; it only makes more nodes.

mod lists;
mod readers;
mod sample;
mod sharing;

use std::collections::BTreeMap;

use proofmark_ir::flow::Local;
use proofmark_ir::format::Style;
use proofmark_ir::{Float, Register, Scalar, SlotId, Type};
use proofmark_smt::{Function, Interval, KEYS, Name, Term, TermKind};

use crate::memory::{self, Base, Contents, Object};
use crate::path::indices_up_to;
use crate::printed::Item;
use crate::{
    Array, Ending, Kind, ObjectId, Origin, Path, Role, Step, Thread, Time, UbPolicy, Value, float,
};

/// How many runs one product may have.
pub const MAX_RUNS: usize = 16;
/// A pointer's offset is cut as a variable times a unit that divides it, so that its alignment is not lost. These units
/// are tried in order.
const ALIGNMENTS: [i128; 4] = [8, 4, 2, 1];
/// The most elements of a local array's initializer that a node keeps as constants.
const MAX_TABLE: i128 = 1024;
/// The most parts of a term over the command line that a node keeps.
const MAX_KEPT_TERM: usize = 100;
/// No input and no object has more bytes than a `long` can count.
const COUNTS: Interval = Some((0, i64::MAX as i128));

/// Values for the variables of a node.
#[derive(Clone, Debug, Default)]
pub struct Valuation {
    pub numbers: Vec<Term>,
    pub arrays: Vec<Array>,
}

/// What is known of one of a node's arrays, whatever it holds.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub origin: Origin,
    /// The size in bytes, as a term over the node's variables.
    pub size: Term,
    /// The number of columns, if the array is a matrix.
    pub columns: Option<u64>,
    /// For an array of bytes, the index of the node's number that is the length of its string.
    pub text: Option<usize>,
}

#[derive(Clone, Default)]
pub struct Cut {
    /// The node's variables themselves.
    pub variables: Valuation,
    /// What they stand for in the state that was cut.
    pub values: Valuation,
    /// The kind of each number. `origins` says what each stands for.
    pub kinds: Vec<Kind>,
    pub origins: Vec<Origin>,
    /// The extent of each array.
    pub extents: Vec<Extent>,
    keeps_lead: bool,
    keeps_constants: bool,
    sharing: Option<sharing::SharedVariables>,
    /// For each part of the input, the first reader's value for each role, and its variable.
    first_readers: BTreeMap<(usize, Role), (Term, Term)>,
    /// The origin of the term that is being replaced.
    origin: Origin,
}

impl Cut {
    /// The index of the number that has this origin.
    pub fn position(&self, origin: Origin) -> Option<usize> {
        self.origins.iter().position(|&own| own == origin)
    }

    /// With `keeps_lead`, a small distance between the runs' positions in the input is part of the node.
    pub fn new(keeps_lead: bool) -> Self {
        Self {
            keeps_lead,
            ..Self::default()
        }
    }

    /// If `keeps_constants` is set, every constant in a program's state is part of the node.
    pub fn keeping_constants(self, keeps_constants: bool) -> Self {
        Self {
            keeps_constants,
            ..self
        }
    }

    /// Adds an argument, which is the same in every state, so that invariants can refer to it.
    pub fn mention(&mut self, position: usize, term: Term, kind: Kind) {
        self.origin = Origin {
            role: Role::Argument(position),
            ..Origin::default()
        };
        self.add(term, term, kind);
    }

    /// Adds an array argument as it was passed, or a part of the input.
    pub fn mention_array(&mut self, role: Role, array: Array, size: Term) {
        self.variables.arrays.push(array.clone());
        self.values.arrays.push(array);
        self.extents.push(Extent {
            origin: Origin {
                role,
                ..Origin::default()
            },
            size,
            columns: None,
            text: None,
        });
    }

    /// Assumes what holds of the node's variables by their definition.
    pub fn define(&self, path: &mut Path) -> Step<()> {
        for (array, extent) in self.variables.arrays.iter().zip(&self.extents) {
            if let Some(number) = extent.text {
                path.assume_text_length(array, extent.size, self.variables.numbers[number])?;
            }
        }
        Ok(())
    }

    fn add(&mut self, variable: Term, value: Term, kind: Kind) {
        self.variables.numbers.push(variable);
        self.values.numbers.push(value);
        self.kinds.push(kind);
        self.origins.push(self.origin);
    }

    /// Whether a value is computed from the numbers on the command line alone, as a cipher's key is. A node keeps such a
    /// term, so that no invariant has to restate it.
    fn is_of_arguments(&self, value: Value) -> bool {
        let Value::Number(term) = value else {
            return false;
        };
        let numbers = self.origins.iter().zip(&self.values.numbers);
        let arguments: Vec<_> = numbers
            .filter(|(origin, _)| matches!(origin.role, Role::Argument(_)))
            .map(|(_, argument)| argument.node())
            .collect();
        let mut pending = vec![term.node()];
        for _ in 0..MAX_KEPT_TERM {
            match pending.pop() {
                None => return term.constant().is_none(),
                Some(node) if arguments.contains(&node) => {}
                Some(node) if matches!(node.kind, TermKind::Apply(..)) => break,
                Some(node) => pending.extend(node.below()),
            }
        }
        false
    }

    /// Sets the role of the terms that are replaced next.
    fn of(&mut self, role: Role) -> &mut Self {
        self.origin.role = role;
        self
    }

    fn replace(&mut self, term: &mut Term, range: Interval, kind: Kind) {
        let counts_input = matches!(self.origin.role, Role::Grammar(_) | Role::Position);
        if self.keeps_constants && term.constant().is_some() && !counts_input {
            return;
        }
        match self.shared_variable(*term, range, kind) {
            Some(variable) => *term = variable,
            None => self.replace_anew(term, range, kind),
        }
    }

    fn replace_anew(&mut self, term: &mut Term, range: Interval, kind: Kind) {
        let variable = Function::new(Name::Number(self.kinds.len()), range).variable();
        self.add(variable, std::mem::replace(term, variable), kind);
    }

    fn value(&mut self, value: &mut Value, ty: Scalar) {
        match value {
            Value::Number(key) if let Scalar::Float(_) = ty => self.float(key),
            Value::Number(term) | Value::Bits(term, _) => {
                self.replace(term, memory::range_of(ty), Kind::Integer)
            }
            Value::Pointer(_, offset) => self.offset(offset, self.offset_range()),
            Value::Confined(_, offset, part) => {
                self.offset(offset, self.offset_range());
                let (role, run) = (self.origin.role, self.origin.run);
                let is_position = |origin: &&Origin| {
                    origin.run == run && matches!(origin.role, Role::PartPosition(_))
                };
                let earlier = self.origins.iter().filter(is_position).count();
                self.of(Role::PartPosition(earlier))
                    .offset(&mut part.position, None);
                if part.size.constant().is_none() {
                    self.of(Role::Pending)
                        .replace(&mut part.size, None, Kind::Integer);
                }
                self.of(role);
            }
            _ => {}
        }
    }

    /// Replaces the key of a float. For a converted integer the variable is that integer, so that invariants can relate
    /// it to other integers. The constant zero, from which a sum of such values starts, is kept.
    fn float(&mut self, key: &mut Term) {
        match float::converted_from(*key) {
            _ if key.constant() == Some(0) => {}
            Some(mut integer) => {
                self.replace(&mut integer, None, Kind::Integer);
                *key = float::converted(integer, Float::F64);
            }
            None => self.replace(key, KEYS, Kind::Float),
        }
    }

    fn item(&mut self, item: &mut Item) {
        let (least, greatest) = (i64::MIN.into(), u64::MAX.into());
        match item {
            Item::Byte(byte) => self.byte(byte),
            Item::Number(spec, term) | Item::Padding(spec, term) | Item::Run(spec, _, term) => {
                match spec.style {
                    Style::Floating(_) => self.replace(term, KEYS, Kind::Float),
                    _ => self.replace(term, Some((least, greatest)), Kind::Integer),
                }
            }
            Item::Digits(_, term) => self.replace(term, Some((0, greatest)), Kind::Integer),
            Item::Binary(_, term) => self.replace(term, Some((least, greatest)), Kind::Integer),
            Item::Slice(_, start, length) => {
                self.replace(start, COUNTS, Kind::Integer);
                self.replace(length, Some((1, i64::MAX.into())), Kind::Integer);
            }
            Item::Called(_) => *item = Item::Unknown,
            Item::End | Item::Shared(_) | Item::Unknown => {}
        }
    }

    /// Only the reference may hold a pointer outside its object.
    fn offset_range(&self) -> Interval {
        COUNTS.filter(|_| self.origin.owner == Some(UbPolicy::Avoid))
    }

    fn offset(&mut self, offset: &mut Term, range: Interval) {
        if offset.constant() == Some(0) {
            return;
        }
        // A pointer to a row of a matrix moves by whole rows.
        let step = offset.parts().1.first().map(|(_, factor)| factor.abs());
        let (unit, mut units) = step
            .into_iter()
            .chain(ALIGNMENTS)
            .find_map(|unit| Some((unit, offset.divided_exactly(unit)?)))
            .expect("1 divides all");
        self.replace(&mut units, range, Kind::Integer);
        *offset = units * unit.into();
    }

    fn byte(&mut self, byte: &mut Term) {
        if byte.constant().is_none() {
            self.replace(byte, Some((0, 255)), Kind::Integer);
        }
    }

    /// Returns whether the array became a variable.
    fn array(&mut self, array: &mut Array, uninitialized: usize) -> bool {
        let (number, range) = (self.values.arrays.len(), memory::range_of(array.element));
        let base = match array.base {
            // Nothing is known about its contents, so they only need a name that nothing else has.
            Base::Unset(_) if array.writes.is_empty() => {
                array.base = Base::Unset(Function::new(Name::Unset(uninitialized), range));
                return false;
            }
            Base::Partial(values, _)
                if array.writes.is_empty() && matches!(values.name, Name::Unset(_)) =>
            {
                *array = Array::forgotten(array.element, uninitialized);
                return false;
            }
            Base::Table(_) if array.writes.is_empty() => return false,
            Base::Table(_) if let Some(table) = initializer(array) => {
                (array.base, array.writes) = (Base::Table(table.into()), Vec::new());
                return false;
            }
            // An unchanged argument has already been added by `mention_array`.
            Base::Given(_) | Base::Corner(..) | Base::Text(..) | Base::Word(_)
                if array.writes.is_empty() =>
            {
                return false;
            }
            _ => Base::Partial(
                Function::new(Name::Cells(number), range),
                Function::new(Name::Defined(number), Some((0, 1))),
            ),
        };
        let variable = Array {
            element: array.element,
            base,
            writes: Vec::new(),
        };
        self.values
            .arrays
            .push(std::mem::replace(array, variable.clone()));
        self.variables.arrays.push(variable);
        true
    }

    fn object(
        &mut self,
        path: &mut Path,
        id: ObjectId,
        object: &mut Object,
        columns: Option<u64>,
        uninitialized: usize,
    ) -> Step<()> {
        let size = object.size;
        if size.constant().is_none() && !matches!(id, ObjectId::Argument(_)) {
            // The variable counts elements where it can, so that it equals the program's own count.
            let units = match &object.contents {
                Contents::Array(array) => &[array.element.size().into(), 1][..],
                Contents::Cells(..) => &ALIGNMENTS,
            };
            let (unit, mut count) = (units.iter())
                .find_map(|&unit| Some((unit, size.divided_exactly(unit)?)))
                .expect("1 divides all");
            self.of(Role::Size(id))
                .replace(&mut count, None, Kind::Integer);
            object.size = count * unit.into();
        }
        match &mut object.contents {
            Contents::Array(array) => {
                if !self.array(array, uninitialized) {
                    return Ok(());
                }
                let holds_text = array.element.size() == 1 && columns.is_none();
                let (origin, text) = (
                    self.of(Role::Array(id)).origin,
                    holds_text.then_some(self.kinds.len()),
                );
                if holds_text {
                    let mut length =
                        path.text_length(&self.values.arrays[self.extents.len()], size)?;
                    self.of(Role::Length(id)).replace_anew(
                        &mut length,
                        Some(indices_up_to(object.size)),
                        Kind::Integer,
                    );
                }
                self.extents.push(Extent {
                    origin,
                    size: object.size,
                    columns,
                    text,
                });
            }
            Contents::Cells(..) if object.read_only && matches!(id, ObjectId::Global(_)) => {}
            Contents::Cells(cells, _) => {
                for (offset, (ty, value)) in cells {
                    self.of(Role::Cell(id, *offset)).value(value, *ty);
                }
            }
        }
        Ok(())
    }

    /// Turns a paused or ended run into its part of a node.
    pub fn thread(
        &mut self,
        path: &mut Path,
        thread: &mut Thread,
        run: usize,
        time: Time,
    ) -> Step<()> {
        (self.origin.owner, self.origin.run, self.origin.time) =
            (Some(thread.ub_policy), run, time);
        let program_info = thread.context.program_info;
        thread.forgotten.retain(|_, _| thread.ending.is_none());
        let dependent = self.lists(thread);
        let has_command_line =
            (thread.context.automaton).is_some_and(|it| it.arguments().is_some());
        for (depth, frame) in thread.frames.iter_mut().enumerate() {
            let (function, facts) = (
                program_info.program.function(frame.function),
                &program_info.functions[frame.function.index()],
            );
            let live = facts.liveness.before(function, frame.block, frame.next);
            // Clear the dead variables. This is sound even if one is live: reading it would raise an alarm, or give an
            // arbitrary number.
            for slot in (0..function.slots.len())
                .map(SlotId::new)
                .filter(|&slot| !live.contains(&Local::Slot(slot)) && thread.progress.is_none())
            {
                thread
                    .objects
                    .entry(ObjectId::Slot(depth + 1, slot))
                    .and_modify(|object| object.contents = Contents::Cells(BTreeMap::new(), false));
            }
            for (index, value) in frame.registers.iter_mut().enumerate() {
                let register = Register::new(index);
                if !live.contains(&Local::Register(register)) {
                    *value = Value::Unset;
                } else if !facts.is_flag[index]
                    && (facts.is_set_in_loop[index]
                        || !has_command_line
                        || !self.is_of_arguments(*value))
                {
                    self.name_next(function.registers[index].name.as_ref());
                    self.of(Role::Register(depth, frame.function, register))
                        .value(value, function.registers[index].ty);
                    self.name_next(None);
                }
            }
        }
        if let Some(progress) = &mut thread.progress {
            for (position, (ty, value)) in progress.arguments.iter_mut().enumerate() {
                if !matches!(value, Value::Number(term) if term.constant().is_some()) {
                    self.of(Role::Passed(position)).value(value, *ty);
                }
            }
            progress
                .count
                .iter_mut()
                .for_each(|count| self.of(Role::Count).replace(count, COUNTS, Kind::Integer));
        }
        self.of(Role::Pending)
            .value(&mut thread.next_token, Scalar::Pointer);
        thread.drop_unreachable_arguments();
        thread.forget_used_lines();
        let mut objects = std::mem::take(&mut thread.objects);
        // The caller of a function still reads its arguments, and what its result points to.
        let keeps_all = thread.ending.is_none_or(|ending| {
            matches!(ending, Ending::Returned(value) if matches!(value.object(), Some(ObjectId::Block(_) | ObjectId::Global(_))))
        });
        objects.retain(|id, _| keeps_all || matches!(id, ObjectId::Argument(_)));
        for (number, (&id, object)) in objects.iter_mut().enumerate() {
            let columns = thread.declaration(id).and_then(|(_, ty)| columns(ty));
            self.object(
                path,
                id,
                object,
                columns,
                (3 * number + time as usize) * MAX_RUNS + run,
            )?;
        }
        thread.objects = objects;
        for (place, term) in dependent {
            place.set(thread, term);
        }
        if let Some(Ending::Returned(value)) = &mut thread.ending {
            *value = value.unconfined();
        }
        if let Some(
            Ending::Exited(term) | Ending::Returned(Value::Number(term) | Value::Pointer(_, term)),
        ) = &mut thread.ending
            && term.constant().is_none()
        {
            self.of(Role::Result).replace(term, None, Kind::Integer);
        }
        self.of(Role::Pending);
        for output in [&mut thread.output]
            .into_iter()
            .chain(thread.files.outputs.values_mut())
        {
            output.kept_items().for_each(|item| self.item(item));
        }
        thread.forget_unobserved_stream_state();
        self.readers(thread);
        Ok(())
    }

    /// Adds the numbers that the most recently added run had when it left a loop.
    pub fn remember(&mut self, numbers: &mut [(Role, Term, Kind)]) {
        self.origin.time = Time::Left;
        for (role, term, kind) in numbers {
            self.of(*role).replace(term, None, *kind);
        }
    }
}

/// The elements of a zeroed array into which only constants were written. The array then becomes a table and no longer
/// counts as zeroed, so this happens once and makes finitely many nodes.
fn initializer(array: &Array) -> Option<Vec<Term>> {
    let mut table = Vec::new();
    if !matches!(&array.base, Base::Table(values) if values.is_empty()) {
        return None;
    }
    for (index, value) in &array.writes {
        let index = index
            .constant()
            .filter(|index| (0..MAX_TABLE).contains(index) && value.constant().is_some())?
            as usize;
        table.resize(table.len().max(index + 1), Term::from(0));
        table[index] = *value;
    }
    Some(table)
}

fn columns(ty: &Type) -> Option<u64> {
    match ty {
        Type::Array(row, _)
            if let (Type::Array(..), Some(element)) = (&**row, row.innermost().scalar()) =>
        {
            Some(row.layout(&[])?.size / element.size())
        }
        _ => None,
    }
}
