//! Subobject bounds: pointers that are confined to the *part*, a row or a field, that they were
//! taken from.
//!
//! Such a pointer holds the part's number instead of its object's number, with the same offset. So
//! arithmetic, copies and the library preserve the confinement with no extra code. An access is
//! checked against the part first, and then against the object.

use proofmark_ir::{Argument, At, Confinement, FaultKind, Library, Overrun, Scalar};
use smallvec::SmallVec;

use crate::state::parts::{Part, Parts};
use crate::value::{Address, Value};
use crate::{Ending, Machine, Step};

/// The number of the first part. The memory limit keeps object numbers below it.
const FIRST_NUMBER: usize = 1 << 30;
const DOUBT: &str = "a pointer that leaves the row or the field that it was taken from";
/// The memory that is charged for each part's table entries.
const OVERHEAD: u64 = 3 * size_of::<Part>() as u64;

impl Machine<'_> {
    #[inline]
    fn part(&self, pointer: u64) -> Option<Part> {
        let number = Address::of(pointer).object.checked_sub(FIRST_NUMBER)?;
        self.parts.all.get(number).copied()
    }

    /// The object that a pointer leads into, and its offset there.
    #[inline]
    pub(crate) fn address(&self, pointer: u64) -> Address {
        let address = Address::of(pointer);
        match self.part(pointer) {
            Some(Part { object, .. }) => Address { object, ..address },
            None => address,
        }
    }

    /// The same pointer, with access to its whole object.
    #[inline]
    pub(crate) fn unconfined(&self, pointer: u64) -> u64 {
        self.address(pointer).bits()
    }

    fn pointer_into(&mut self, part: Part, offset: i64) -> Step<u64> {
        self.spend(2)?;
        let Parts { all, numbers } = &mut self.parts;
        let number = *numbers.entry(part).or_insert(all.len());
        if number == all.len() {
            all.push(part);
            self.memory += OVERHEAD;
            if self.memory > self.limits.memory.min(Address::MAX_OFFSET as u64) {
                return Err(Box::new(Ending::Exhausted));
            }
        }
        let object = FIRST_NUMBER + number;
        Ok(Address { object, offset }.bits())
    }

    /// Confines a pointer to the `size` bytes that start `before` bytes before it.
    #[inline(never)]
    pub(crate) fn confine(
        &mut self,
        pointer: u64,
        [before, size]: [u64; 2],
        confinement: Confinement,
    ) -> Step<u64> {
        let Address { object, offset } = self.address(pointer);
        let mut part = Part {
            object,
            start: offset - before.min(Address::MAX_OFFSET as u64) as i64,
            size,
            confinement,
        };
        // No accepted idiom starts just past the end of a row, as `&m[i][COLUMNS]` does.
        if before == size {
            part = part.with(Overrun::Fault);
        }
        // If the pointer is already confined, the new part replaces the old one only if it is
        // inside it, and is smaller or stricter.
        let stays = self.part(pointer).is_some_and(|outer| {
            !outer.contains(part.start, size)
                || outer.size == size && outer.confinement.overrun <= part.confinement.overrun
        });
        if stays || object == 0 {
            return Ok(pointer);
        }
        self.pointer_into(part, offset)
    }

    /// Checks an access through a confined pointer against its part, and returns the pointer
    /// unconfined. Returns `None` for any other pointer.
    pub(crate) fn enter_part(
        &mut self,
        pointer: u64,
        size: u64,
        writes: bool,
        at: At,
    ) -> Step<Option<u64>> {
        let Some(part) = self.part(pointer) else {
            return Ok(None);
        };
        let (plain, offset) = (self.unconfined(pointer), Address::of(pointer).offset);
        if !part.contains(offset, size) {
            // If the access also leaves the whole object, report that, since its message is
            // simpler.
            self.locate_in_object(plain, size, writes, at)?;
            if part.confinement.overrun == Overrun::Fault {
                let verb = if writes { "writes" } else { "reads" };
                let side = if offset < part.start {
                    "before the start"
                } else {
                    "past the end"
                };
                let what = match part.size {
                    1 => "a field of 1 byte".to_owned(),
                    size => format!("an array of {size} bytes"),
                };
                let name = self.describe(&self.objects[part.object]);
                let description = format!("{verb} {side} of {what} inside {name}");
                return Err(self.fault(FaultKind::OutOfBounds, at, description));
            }
            self.doubt(DOUBT, at);
        }
        Ok(Some(plain))
    }

    /// Adjusts the confinement of a library call's arguments to what that function may access.
    /// Returns `None` if no argument needs adjusting.
    pub(crate) fn for_library(
        &mut self,
        function: Library,
        values: &[Value],
        declared: &[Argument],
        at: At,
    ) -> Step<Option<SmallVec<[Value; 6]>>> {
        let mut adapted: Option<SmallVec<_>> = None;
        for (position, (value, argument)) in values.iter().zip(declared).enumerate() {
            let is_pointer = argument.ty == Scalar::Pointer && value.is_defined();
            let Some(part) = self.part(value.bits).filter(|_| is_pointer) else {
                continue;
            };
            let offset = Address::of(value.bits).offset;
            let pointer = match function.block_size_factors(position) {
                Some(factors) => {
                    let sizes = factors.map(|factor| values[factor].bits);
                    self.for_block(value.bits, part, sizes.fold(1, u64::saturating_mul), at)
                }
                None if function.may_free() => self.unconfined(value.bits),
                None if part.confinement.overrun == Overrun::FaultInText
                    && function.handles_text()
                    && part.contains(offset, 1) =>
                {
                    self.pointer_into(part.with(Overrun::Fault), offset)?
                }
                None => continue,
            };
            adapted.get_or_insert_with(|| values.into())[position] = Value::of(pointer);
        }
        Ok(adapted)
    }

    /// Lifts the confinement if a block function such as `memset` covers a whole object, whole rows
    /// or whole structs, starting from the first part.
    fn for_block(&mut self, pointer: u64, part: Part, size: u64, at: At) -> u64 {
        let (
            offset,
            Confinement {
                is_row,
                struct_size,
                ..
            },
        ) = (Address::of(pointer).offset, part.confinement);
        let unit = if is_row { Some(part.size) } else { struct_size };
        if part.contains(offset, size) {
            return pointer;
        }
        if offset == 0 && size == self.objects[part.object].bytes.len() as u64 {
            return self.unconfined(pointer);
        }
        if offset == part.start && unit.is_some_and(|unit| size.is_multiple_of(unit)) {
            self.doubt(DOUBT, at);
            return self.unconfined(pointer);
        }
        pointer
    }
}
