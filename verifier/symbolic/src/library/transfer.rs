//! Moves many bytes at once: from a file into memory, and from memory to an output.
//!
//! In a run that advances in product steps, a line or a block of a file is read as one slice of the input, and printed
//! as one item. So a loop over `fgets` meets one over `fgetc` with only linear facts about their positions.

use std::rc::Rc;

use proofmark_ir::{At, Int, Scalar};
use proofmark_smt::{Function, Name, Term};

use super::bytes::{BYTE, shifted};
use crate::input::Slice;
use crate::memory::{Base, Contents, Splice};
use crate::printed::Item;
use crate::{Activity, Array, ObjectId, Path, Step, Thread, UbPolicy, Value, integer};

/// Printing a block up to this size is never suspended.
const SHORT_BLOCK: i128 = 16;

/// The slice of the input that was last read into `array`, and the function that chooses its bytes.
fn input_slice(array: &Array) -> Option<(&Splice, Function)> {
    match &array.base {
        Base::Spliced(splice)
            if let Base::Given(draw) = splice.source.base
                && let Name::Draw(_) = draw.name =>
        {
            Some((splice, draw))
        }
        _ => None,
    }
}

impl Thread<'_> {
    /// Before a read, forgets each line that the step has read into the start of a buffer. The program has most likely
    /// finished with it, and no invariant then has to describe it.
    pub(crate) fn forget_used_lines(&mut self) {
        if self.progress.is_some() || self.next_read().is_none() {
            return;
        }
        for object in self.objects.values_mut() {
            if let Contents::Array(array) = &mut object.contents
                && input_slice(array).is_some_and(|(splice, _)| splice.start.constant() == Some(0))
            {
                // The cut gives it a name of its own. To read an uninitialized element raises an alarm only in the submission.
                *array = match self.ub_policy {
                    UbPolicy::Avoid => {
                        Array::unset(array.element, Function::new(Name::Unset(0), None))
                    }
                    UbPolicy::Assume => Array::forgotten(array.element, 0),
                };
            }
        }
    }

    /// Whether `buffer` points into an array of bytes, or to the start of a block that can become one.
    pub(super) fn can_hold_slice(&self, buffer: Value) -> bool {
        let Value::Pointer(id, offset) = buffer.unconfined() else {
            return false;
        };
        match self.objects.get(&id).map(|object| &object.contents) {
            Some(Contents::Array(array)) => {
                array.element.size() == 1 && array.element != Scalar::Int(Int::Bool)
            }
            Some(Contents::Cells(cells, _)) => {
                cells.is_empty()
                    && matches!(buffer, Value::Pointer(ObjectId::Block(_), _))
                    && offset.constant() == Some(0)
            }
            None => false,
        }
    }

    /// How many of the first `room` bytes of `slice` a read takes. A line ends with its newline.
    pub(super) fn taken_from(
        path: &mut Path,
        slice: &Slice,
        room: Option<Term>,
        is_line: bool,
    ) -> Step<Term> {
        let most = room.map_or(slice.length, |room| {
            room.below(slice.length).choose(room, slice.length)
        });
        if !(is_line && slice.may_hold(b'\n')) {
            return Ok(most);
        }
        let (draw, last) = (slice.draw, slice.start + most - 1.into());
        let ends = move |position| draw.at(&[position]).equals(i128::from(b'\n'));
        Ok(path.first(slice.start, last, Rc::new(ends))? - slice.start + 1.into())
    }

    /// Stores `length` elements of `source`, from its index `from` on, at `target`. There must be at least one, and
    /// [`Self::can_hold_slice`] must hold for the start of the buffer.
    pub(super) fn splice(
        &mut self,
        path: &mut Path,
        target: Value,
        (source, from): (Array, Term),
        length: Term,
        at: At,
    ) -> Step<()> {
        // If both ends are inside the object, so is all of it.
        let (id, start) = self.locate(path, target, 1, true, at)?;
        self.locate(path, shifted(target, length - 1.into()), 1, true, at)?;
        let contents = &mut (self.objects.get_mut(&id).expect("it was just located")).contents;
        if let Contents::Cells(cells, zeroed) = contents
            && cells.is_empty()
        {
            *contents = crate::access::contents(path, Some(Scalar::CHAR), *zeroed);
        }
        let Contents::Array(array) = contents else {
            return self.unsupported(path, "a line that is read into this block", at);
        };
        let splice = Splice {
            target: array.clone(),
            start,
            length,
            source,
            from,
        };
        (array.base, array.writes) = (Base::Spliced(Rc::new(splice)), Vec::new());
        Ok(())
    }

    /// Prints the slice of the input that starts at `pointer`, if one does and it has at most `room` bytes. Without
    /// `room` it must hold no terminator. Returns its length.
    pub(super) fn print_slice(
        &mut self,
        path: &mut Path,
        pointer: Value,
        room: Option<Term>,
        at: At,
    ) -> Step<Option<Term>> {
        let Value::Pointer(id, offset) = pointer.unconfined() else {
            return Ok(None);
        };
        let Some((array, _)) = self.elements(id) else {
            return Ok(None);
        };
        let (Some((splice, draw)), writes) = (input_slice(array), &array.writes) else {
            return Ok(None);
        };
        let (from, length, end) = (splice.from, splice.length, splice.start + splice.length);
        let fits = room.map_or(draw.range.is_some_and(|(low, _)| low > 0).into(), |room| {
            length.at_most(room)
        });
        let is_intact = writes
            .iter()
            .fold(fits, |all, (index, _)| all & index.at_least(end));
        if !(self.is_stepping && offset == splice.start && path.entails(is_intact)?) {
            return Ok(None);
        }
        self.locate(path, pointer, 1, false, at)?;
        self.locate(path, shifted(pointer, length - 1.into()), 1, false, at)?;
        self.output
            .item(path, Item::Slice(draw, from, length))
            .map(|()| Some(length))
    }

    /// The type of what `pointer` points to. It is a byte where nothing else is known.
    fn stored_type(&self, pointer: Value) -> (Scalar, bool) {
        let Value::Pointer(id, offset) = pointer.unconfined() else {
            return (BYTE, false);
        };
        match self.objects.get(&id).map(|object| &object.contents) {
            Some(Contents::Array(array)) => (array.element, true),
            Some(Contents::Cells(cells, _)) => {
                let cell = offset
                    .constant()
                    .and_then(|offset| cells.get(&(offset as u64)));
                (cell.map_or(BYTE, |&(ty, _)| ty), false)
            }
            None => (BYTE, false),
        }
    }

    /// Prints `size` bytes of memory, resuming if the call was suspended. Each element of a long array takes one product
    /// step. The bytes of an integer stay one item.
    pub(super) fn print_block(
        &mut self,
        path: &mut Path,
        block: Value,
        size: Term,
        at: At,
    ) -> Step<()> {
        let (element, is_array) = self.stored_type(block);
        let unit = i128::from(if is_array { element.size() } else { 1 });
        let may_wait =
            self.is_stepping && is_array && size.constant().is_none_or(|size| size > SHORT_BLOCK);
        let resumed = self.progress.take().and_then(|progress| progress.count);
        let mut count = resumed.unwrap_or(0.into());
        loop {
            let done = count * unit.into();
            let (pointer, left) = (shifted(block, done), size - done);
            if !path.decide(left.at_least(1))? {
                return Ok(());
            }
            if let Some(length) = self.print_slice(path, pointer, Some(left), at)? {
                count = count + length;
                continue;
            }
            if may_wait
                && Some(count) != resumed
                && !(size.constant().is_some() && self.is_table(block))
            {
                self.suspend(0, Some(count), Activity::Printing);
                return Ok(());
            }
            let ty = self.stored_type(pointer).0;
            let (Scalar::Int(_), Value::Number(value)) = (ty, self.load(path, pointer, ty, at)?)
            else {
                return self.unsupported(path, "a float or a pointer that is written as bytes", at);
            };
            let whole = i128::from(ty.size());
            let width = path.enumerate(
                left.below(whole).choose(left, whole.into()),
                (1..=whole).rev(),
            )?;
            let width = width.unwrap_or(whole);
            let item = match width {
                1 => Item::Byte(integer::wrap(path, value, Int::U8)?),
                _ => Item::Binary(width as u8, value),
            };
            self.output.item(path, item)?;
            count = count + if is_array { 1 } else { width }.into();
        }
    }

    fn is_table(&self, pointer: Value) -> bool {
        matches!(pointer.unconfined(), Value::Pointer(id, _) if self.elements(id).is_some_and(|(it, _)| it.is_table()))
    }
}
