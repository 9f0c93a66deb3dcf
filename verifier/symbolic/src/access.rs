//! Making, reading, writing and releasing a run's objects.

use std::collections::BTreeMap;

use proofmark_ir::{At, Expr, FaultKind, GlobalId, PROGRAM_NAME, Program, Scalar, SlotId, Type};
use proofmark_smt::Term;

use crate::memory::{self, Base, Contents, Object, bytes};
use crate::{Array, Cause, ObjectId, Path, Step, Thread, UbPolicy, Value, evaluate};

/// An object of mixed contents is accessed at each possible offset in turn, up to this size.
const MAX_ENUMERATED_BYTES: i128 = 4096;
/// An array of structs with more scalars than this is too long to give each its own variable at a cut.
const MAX_SEPARATE_SCALARS: i128 = 32;

impl Value {
    /// Makes this pointer dangle if it points into the object `ended`.
    pub(crate) fn dangle_if_into(&mut self, ended: ObjectId) {
        if matches!(self.unconfined(), Self::Pointer(object, _) if object == ended) {
            *self = Self::Pointer(ObjectId::Dead, 0.into());
        }
    }
}

/// The element type of an array of numbers.
fn element(ty: &Type) -> Option<Scalar> {
    ty.innermost()
        .scalar()
        .filter(|&scalar| matches!(ty, Type::Array(..)) && scalar != Scalar::Pointer)
}

fn holds_only(program: &Program, declared: &Type, ty: Scalar) -> bool {
    match declared.innermost() {
        Type::Record(id) => (program.records[id.index()].fields.iter())
            .all(|field| holds_only(program, &field.ty, ty)),
        other => other.scalar() == Some(ty),
    }
}

pub(crate) fn contents(path: &mut Path, element: Option<Scalar>, zeroed: bool) -> Contents {
    let Some(element) = element else {
        return Contents::Cells(BTreeMap::new(), zeroed);
    };
    Contents::Array(match zeroed {
        true => Array::zeroed(element),
        false => Array::unset(element, path.arbitrary(memory::range_of(element))),
    })
}

impl<'c> Thread<'c> {
    pub(crate) fn make_slot(&mut self, path: &mut Path, slot: SlotId, size: Term, zeroed: bool) {
        let contents = contents(
            path,
            element(&self.function().slots[slot.index()].ty),
            zeroed,
        );
        self.objects.insert(
            self.slot_id(slot),
            Object {
                start: 0.into(),
                size,
                read_only: false,
                contents,
            },
        );
    }

    /// Builds `argv`. The program's name and the table of pointers become the two argument objects after those of
    /// `arguments`.
    pub(crate) fn make_argv(&mut self, arguments: &[Value]) -> Value {
        let name = Base::Table(
            PROGRAM_NAME
                .bytes()
                .map(|byte| i128::from(byte).into())
                .collect(),
        );
        let name = Array {
            element: Scalar::CHAR,
            base: name,
            writes: Vec::new(),
        };
        let name = self.pass_array(
            arguments.len(),
            name,
            (PROGRAM_NAME.len() as i128 + 1).into(),
        );
        let pointers = [&[name], arguments, &[Value::null()]].concat();
        let cells = (0..)
            .step_by(8)
            .zip(pointers.iter().map(|&pointer| (Scalar::Pointer, pointer)));
        let table = Object {
            start: 0.into(),
            size: (8 * pointers.len() as i128).into(),
            read_only: false,
            contents: Contents::Cells(cells.collect(), false),
        };
        self.objects
            .insert(ObjectId::Argument(arguments.len() + 1), table);
        Value::Pointer(ObjectId::Argument(arguments.len() + 1), 0.into())
    }

    pub(crate) fn define_global(&mut self, path: &mut Path, id: GlobalId) -> Step<()> {
        let global = &self.context.program_info.program.globals[id.index()];
        // A global that holds a `long double` stays undefined, so only an access to it is unsupported.
        let is_followed = global
            .values
            .iter()
            .all(|(_, ty, _)| *ty != Scalar::Extended);
        let Some(size) = global.size.filter(|_| is_followed) else {
            return Ok(());
        };
        path.spend(1 + global.values.len() as u64 / 4)?;
        let mut cells = BTreeMap::new();
        for (offset, ty, value) in &global.values {
            let value = if let Expr::Constant(ty, bits) = value {
                evaluate::constant(path, *ty, *bits)
            } else {
                self.evaluate(path, value)?
            };
            // A cut keeps a table as it is, so it must hold nothing that belongs to one path.
            if matches!(value, Value::Number(term) if term.constant().is_none()) {
                return path.fail(Cause::Unsupported(
                    format!("the initializer of `{}`", global.name).into(),
                ));
            }
            cells.insert(*offset, (*ty, value));
        }
        let contents = match element(&global.ty) {
            Some(element) => {
                let length = cells
                    .last_key_value()
                    .map_or(0, |(offset, _)| offset / element.size() + 1);
                path.spend(length / 4)?;
                let value = |index| {
                    if let Some((_, Value::Number(value))) = cells.get(&(index * element.size())) {
                        *value
                    } else {
                        0.into()
                    }
                };
                Contents::Array(Array {
                    element,
                    base: Base::Table((0..length).map(value).collect()),
                    writes: Vec::new(),
                })
            }
            None => Contents::Cells(cells, true),
        };
        self.objects.insert(
            ObjectId::Global(id),
            Object {
                start: 0.into(),
                size: i128::from(size).into(),
                read_only: global.read_only,
                contents,
            },
        );
        Ok(())
    }

    pub(crate) fn release(&mut self, ended: ObjectId) {
        if self.objects.remove(&ended).is_some() {
            self.forgotten.remove(&ended);
            self.for_each_value(|value| value.dangle_if_into(ended));
        }
    }

    /// Visits every place that may hold a pointer.
    pub(crate) fn for_each_value(&mut self, mut visit: impl FnMut(&mut Value)) {
        visit(&mut self.next_token);
        let registers = self
            .frames
            .iter_mut()
            .flat_map(|frame| &mut frame.registers);
        registers.for_each(&mut visit);
        for object in self.objects.values_mut() {
            if let Contents::Cells(cells, _) = &mut object.contents {
                cells.values_mut().for_each(|(_, value)| visit(value));
            }
        }
    }

    pub(crate) fn displace(
        &self,
        path: &mut Path,
        pointer: Value,
        bytes: Term,
        at: At,
    ) -> Step<Value> {
        match pointer.unconfined() {
            Value::Pointer(id, offset) if let Some(object) = self.objects.get(&id) => {
                self.demand_inside(path, offset + bytes, object, at)?;
                Ok(pointer.moved(bytes))
            }
            Value::Pointer(ObjectId::Null, _) if self.ub_policy == UbPolicy::Avoid => {
                self.fault(path, FaultKind::NullDereference, at)
            }
            Value::Pointer(ObjectId::Dead, _) if self.ub_policy == UbPolicy::Avoid => {
                self.fault(path, FaultKind::UseAfterFree, at)
            }
            Value::Pointer(..) => Ok(pointer.moved(bytes)),
            _ => self.unsupported(path, "arithmetic on this pointer", at),
        }
    }

    /// The reference may hold a pointer outside its object, since only using it is a fault.
    fn demand_inside(&self, path: &mut Path, offset: Term, object: &Object, at: At) -> Step<()> {
        match self.ub_policy {
            UbPolicy::Avoid => self.demand(
                path,
                offset.at_least(object.start) & offset.at_most(object.size),
                FaultKind::OutOfBounds,
                at,
            ),
            UbPolicy::Assume => Ok(()),
        }
    }

    /// Checks that an access of `size` bytes is defined, and returns its object and its offset.
    pub(crate) fn locate(
        &self,
        path: &mut Path,
        pointer: Value,
        size: u64,
        writes: bool,
        at: At,
    ) -> Step<(ObjectId, Term)> {
        self.stay_in_part(path, pointer, size, at)?;
        match pointer.unconfined() {
            Value::Pointer(ObjectId::Null, _) => self.fault(path, FaultKind::NullDereference, at),
            Value::Pointer(ObjectId::Dead, _) => self.fault(path, FaultKind::UseAfterFree, at),
            Value::Pointer(id, offset) if let Some(object) = self.objects.get(&id) => {
                self.demand(
                    path,
                    offset.at_least(0) & (offset + i128::from(size).into()).at_most(object.size),
                    FaultKind::OutOfBounds,
                    at,
                )?;
                self.support(
                    path,
                    (!(writes && object.read_only)).into(),
                    "a write to a constant",
                    at,
                )?;
                Ok((id, self.past_forgotten(path, (id, offset), size, at)?))
            }
            _ => self.unsupported(path, "an access through this pointer", at),
        }
    }

    /// The index of an element that is accessed as `ty`.
    fn index(
        &self,
        path: &mut Path,
        element: Scalar,
        ty: Scalar,
        offset: Term,
        at: At,
    ) -> Step<Term> {
        match offset.divided_exactly(ty.size().into()) {
            Some(index) if are_alike(element, ty) => Ok(index),
            _ => self.unsupported(path, "an array that is accessed as another type", at),
        }
    }

    /// Makes an offset into an object of mixed contents concrete, with a separate path for each possible value.
    fn place(&self, path: &mut Path, offset: Term, ty: Scalar, at: At) -> Step<u64> {
        match path.enumerate(
            offset,
            (0..MAX_ENUMERATED_BYTES).step_by(ty.size() as usize),
        )? {
            Some(offset) => Ok(offset as u64),
            None => self.unsupported(
                path,
                "an unknown index into a large array of structs or pointers",
                at,
            ),
        }
    }

    /// Whether the object is a variable that holds many structs, all of whose scalars have type `ty`.
    fn is_array_of_numbers(&self, id: ObjectId, ty: Scalar) -> bool {
        let is_large = |object: &Object| {
            !object.read_only
                && object.size.constant() > Some(MAX_SEPARATE_SCALARS * i128::from(ty.size()))
        };
        let program = self.context.program_info.program;
        self.objects.get(&id).is_some_and(is_large)
            && (self.declaration(id)).is_some_and(|(_, declared)| holds_only(program, declared, ty))
    }

    /// Converts a block from `malloc`, or a long array of structs, into an array when a loop indexes it, if it holds only
    /// numbers of type `ty`.
    fn index_block(&mut self, path: &mut Path, id: ObjectId, offset: Term, ty: Scalar) {
        let is_indexed = (self.is_stepping || self.context.merges)
            && offset.constant().is_none()
            && ty != Scalar::Pointer
            && (matches!(id, ObjectId::Block(_)) || self.is_array_of_numbers(id, ty));
        if let Some(object) = self.objects.get_mut(&id).filter(|_| is_indexed)
            && let Contents::Cells(cells, zeroed) = &object.contents
            && let Some(writes) = cells
                .iter()
                .map(|(offset, cell)| match *cell {
                    (own, Value::Number(value)) if own == ty && offset % ty.size() == 0 => {
                        Some((i128::from(offset / ty.size()).into(), value))
                    }
                    _ => None,
                })
                .collect()
            && let Contents::Array(empty) = contents(path, Some(ty), *zeroed)
        {
            object.contents = Contents::Array(Array { writes, ..empty });
        }
    }

    pub(crate) fn load(
        &mut self,
        path: &mut Path,
        pointer: Value,
        ty: Scalar,
        at: At,
    ) -> Step<Value> {
        let (id, offset) = self.locate(path, pointer, ty.size(), false, at)?;
        self.index_block(path, id, offset, ty);
        let (stored, value) = match &self.objects[&id].contents {
            Contents::Array(array) => {
                let index = self.index(path, array.element, ty, offset, at)?;
                path.spend(array.cost(index))?;
                if !array.is_table() {
                    path.instantiate(index)?;
                }
                let spelled = array.for_reading(path, self.is_stepping)?;
                let (value, defined) = spelled.as_ref().unwrap_or(array).element(index);
                if self.ub_policy == UbPolicy::Avoid {
                    self.demand(path, defined, FaultKind::Uninitialized, at)?;
                }
                (array.element, Value::Number(value))
            }
            Contents::Cells(cells, zeroed) => {
                let offset = self.place(path, offset, ty, at)?;
                match overlapping(cells, offset, ty.size())[..] {
                    [] if *zeroed => (ty, Value::zero(ty)),
                    [] => (ty, Value::Unset),
                    [only] if only == offset && are_alike(cells[&only].0, ty) => cells[&only],
                    _ if ty == Scalar::Pointer && bytes::is_null(cells, offset) => {
                        (ty, Value::null())
                    }
                    _ if let Some(value) = bytes::assembled(cells, offset, ty) => {
                        (ty, value.into())
                    }
                    _ => return self.unsupported(path, "memory that is read as another type", at),
                }
            }
        };
        match value {
            Value::Unset => self.uninitialized(path, ty, at),
            Value::Bits(..) => self.unsupported(
                path,
                "a byte in which only some bit-fields are initialized",
                at,
            ),
            _ => reinterpreted(path, value, stored, ty),
        }
    }

    /// What a byte holds, initialized or not. `None` if it has to be read with [`Self::load`].
    pub(crate) fn raw_byte(&self, path: &mut Path, pointer: Value, at: At) -> Step<Option<Value>> {
        let (id, offset) = self.locate(path, pointer, 1, false, at)?;
        let Contents::Cells(cells, zeroed) = &self.objects[&id].contents else {
            return Ok(None);
        };
        let offset = self.place(path, offset, Scalar::CHAR, at)?;
        Ok(match overlapping(cells, offset, 1)[..] {
            [] if !zeroed => Some(Value::Unset),
            [only] if cells[&only].0.size() == 1 => Some(cells[&only].1),
            _ => None,
        })
    }

    pub(crate) fn store(
        &mut self,
        path: &mut Path,
        pointer: Value,
        ty: Scalar,
        value: Value,
        at: At,
    ) -> Step<()> {
        let (id, offset) = self.locate(path, pointer, ty.size(), true, at)?;
        self.index_block(path, id, offset, ty);
        let mut object = self.objects.remove(&id).expect("it was just located");
        // A block from `malloc` of unknown size is taken to be an array of what is first stored in it.
        if let (Contents::Cells(cells, zeroed), None, false) = (
            &object.contents,
            object.size.constant(),
            ty == Scalar::Pointer,
        ) && cells.is_empty()
        {
            object.contents = contents(path, Some(ty), *zeroed);
        }
        match &mut object.contents {
            Contents::Array(array) => {
                let index = self.index(path, array.element, ty, offset, at)?;
                path.spend(array.cost(0.into()))?;
                // Where a string ends depends on the written byte and on the next, so instantiate the quantified facts
                // at both.
                for step in (0..2).filter(|_| self.is_stepping && ty.size() == 1) {
                    path.instantiate(index + step.into())?;
                }
                let value = reinterpreted(path, value, ty, array.element)?;
                let value = self.as_number(path, value, at)?;
                let length = object.size.quotient(i128::from(ty.size()).into());
                if !(self.context.merges && array.tally(path, index, value, length)?) {
                    array.write(index, value);
                }
            }
            Contents::Cells(cells, _) => {
                let offset = self.place(path, offset, ty, at)?;
                bytes::split_at_ends(cells, offset, ty.size());
                self.clear(path, cells, offset, ty.size(), at)?;
                cells.insert(offset, (ty, value));
            }
        }
        self.objects.insert(id, object);
        Ok(())
    }

    fn clear(
        &self,
        path: &mut Path,
        cells: &mut BTreeMap<u64, (Scalar, Value)>,
        offset: u64,
        size: u64,
        at: At,
    ) -> Step<()> {
        for start in overlapping(cells, offset, size) {
            let whole = cells
                .remove(&start)
                .is_some_and(|(ty, _)| start >= offset && start + ty.size() <= offset + size);
            self.support(path, whole.into(), "memory that is overwritten in part", at)?;
        }
        Ok(())
    }

    /// Copies a record.
    pub(crate) fn copy(
        &mut self,
        path: &mut Path,
        to: Value,
        from: Value,
        size: u64,
        at: At,
    ) -> Step<()> {
        let ((source, start), (target, offset)) = (
            self.locate(path, from, size, false, at)?,
            self.locate(path, to, size, true, at)?,
        );
        let has_numbers = |id| matches!(self.objects[id].contents, Contents::Array(_));
        if has_numbers(&source) || has_numbers(&target) {
            return self.move_bytes(path, to, from, size as usize, at);
        }
        let (start, offset) = (
            self.place(path, start, Scalar::CHAR, at)?,
            self.place(path, offset, Scalar::CHAR, at)?,
        );
        let mut object = self.objects[&target].clone();
        let (Contents::Cells(copied, from_zeros), Contents::Cells(cells, over_zeros)) =
            (&self.objects[&source].contents, &mut object.contents)
        else {
            return self.unsupported(path, "a struct inside an array of numbers", at);
        };
        path.spend((cells.len() + copied.len()) as u64 / 4)?;
        self.clear(path, cells, offset, size, at)?;
        let mut rest = copied.clone();
        self.clear(path, &mut rest, start, size, at)?;
        let moved: Vec<_> = copied
            .range(start..start + size)
            .map(|(place, cell)| (place - start + offset, *cell))
            .collect();
        if object.size.constant() == Some(size.into()) {
            *over_zeros = *from_zeros;
        }
        // The bytes between the cells are zero or uninitialized. Where the two objects differ in that, each gets a cell.
        if from_zeros != over_zeros {
            path.spend(size / 4)?;
            let gap = if *from_zeros {
                Value::zero(Scalar::CHAR)
            } else {
                Value::Unset
            };
            let gaps = (0..size).filter(|byte| overlapping(copied, start + byte, 1).is_empty());
            cells.extend(gaps.map(|byte| (offset + byte, (Scalar::CHAR, gap))));
        }
        cells.extend(moved);
        self.objects.insert(target, object);
        Ok(())
    }
}

/// Whether bytes stored as one type can be read as the other, changing at most the sign.
fn are_alike(one: Scalar, other: Scalar) -> bool {
    let is_plain = |ty| matches!(ty, Scalar::Int(int) if int != proofmark_ir::Int::Bool);
    one == other || is_plain(one) && is_plain(other) && one.size() == other.size()
}

fn reinterpreted(path: &mut Path, value: Value, from: Scalar, to: Scalar) -> Step<Value> {
    match (value, to) {
        (Value::Number(number), Scalar::Int(int))
            if from != to && !path.entails(number.within(int.range()))? =>
        {
            Ok(Value::Number(memory::with_sign_of(number, to)))
        }
        _ => Ok(value),
    }
}

pub(crate) fn overlapping(
    cells: &BTreeMap<u64, (Scalar, Value)>,
    offset: u64,
    size: u64,
) -> Vec<u64> {
    let near = cells.range(offset.saturating_sub(7)..offset + size);
    near.filter(|(start, (ty, _))| *start + ty.size() > offset)
        .map(|(start, _)| *start)
        .collect()
}
