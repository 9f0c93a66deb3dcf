//! The functions of `stdio.h` that read a line or a block into memory.

use proofmark_ir::{Int, Number, Scalar};

use crate::files::stream_for;
use crate::memory::{Memory, Step};
use crate::open_files::{Descriptor, Direction, STDIN};
use crate::stdio::Streams;
use crate::stdlib::Runtime;

const NEWLINE: i128 = b'\n' as i128;
/// The size of the first block that glibc's `getline` allocates.
const FIRST_CAPACITY: i128 = 120;
/// A read of a block up to this size is never suspended.
const SHORT_BLOCK: i128 = 16;

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Block,
    Line,
    LineWithoutNewline,
}

/// Where the bytes go.
struct Buffer<M: Memory> {
    start: M::Value,
    /// For `getline`, the addresses of the pointer and of its block's size.
    growing: Option<[M::Value; 2]>,
}

impl<M: Streams + Runtime> Buffer<M> {
    fn fixed(start: M::Value) -> Self {
        Self {
            start,
            growing: None,
        }
    }

    /// Makes room for `more` bytes and a terminator after the first `length`, if the buffer can grow.
    fn reserve(&mut self, m: &mut M, length: M::Number, more: M::Number) -> Step<M, ()> {
        let Some([pointer, size]) = self.growing else {
            return Ok(());
        };
        let (capacity, needed) = (m.load_size(size)?, length + more + 1.into());
        if m.decide(needed.at_most(capacity))? {
            return Ok(());
        }
        let capacity = m.line_capacity(needed, Some(capacity));
        self.start = m.reallocate(self.start, capacity)?;
        m.store(pointer, Scalar::Pointer, self.start)?;
        m.store(size, Scalar::SIZE, capacity.into())
    }

    /// Reads one unit, or its first `most` bytes. Returns how many bytes were stored, or `None` if the input had ended
    /// before the first, or the call is suspended.
    fn read(
        &mut self,
        m: &mut M,
        descriptor: Descriptor,
        unit: Unit,
        most: Option<M::Number>,
    ) -> Step<M, Option<M::Number>> {
        let resumed = m.resume();
        let mut length = resumed.unwrap_or(0.into());
        let is_short = unit == Unit::Block
            && most
                .and_then(Number::constant)
                .is_some_and(|it| it <= SHORT_BLOCK);
        let mut may_take_many = unit != Unit::LineWithoutNewline && !is_short;
        while m.decide(most.map_or(true.into(), |most| length.below(most)))? {
            let room = most.map(|most| most - length);
            if may_take_many
                && let Some(more) =
                    m.bytes_ahead(descriptor, self.start, room, unit == Unit::Line)?
            {
                self.reserve(m, length, more)?;
                let last = m.take_bytes(descriptor, self.start, length, more)?;
                (length, may_take_many) = (length + more, false);
                if unit == Unit::Line && m.decide(last.equals(NEWLINE))? {
                    break;
                }
                continue;
            }
            if !is_short && Some(length) != resumed && m.suspend(descriptor, length)? {
                return Ok(None);
            }
            let Some(byte) = m.get_byte(descriptor)? else {
                if m.decide(length.equals(0))? {
                    return Ok(None);
                }
                break;
            };
            let ends = unit != Unit::Block && m.decide(byte.equals(NEWLINE))?;
            if !(ends && unit == Unit::LineWithoutNewline) {
                self.reserve(m, length, 1.into())?;
                m.store_read(self.start, length, byte)?;
                length = length + 1.into();
            }
            if ends {
                break;
            }
        }
        if unit != Unit::Block {
            m.store_read(self.start, length, 0.into())?;
        }
        m.finish_read(self.start).map(|()| Some(length))
    }
}

fn read_line<M: Streams + Runtime>(
    m: &mut M,
    descriptor: Descriptor,
    buffer: M::Value,
    unit: Unit,
    most: Option<M::Number>,
) -> Step<M> {
    let length = Buffer::fixed(buffer).read(m, descriptor, unit, most)?;
    Ok(length.map_or(M::null(), |_| buffer))
}

/// Reads up to `size` bytes, and returns how many there were.
pub(crate) fn read_block<M: Streams + Runtime>(
    m: &mut M,
    descriptor: Descriptor,
    block: M::Value,
    size: M::Number,
) -> Step<M, M::Number> {
    let length = Buffer::fixed(block).read(m, descriptor, Unit::Block, Some(size))?;
    Ok(length.unwrap_or(0.into()))
}

pub(crate) fn fgets<M: Streams + Runtime>(
    m: &mut M,
    buffer: M::Value,
    size: M::Number,
    stream: M::Value,
) -> Step<M> {
    let descriptor = stream_for(m, stream, Direction::Read)?;
    let has_room = m.is_usual(!size.at_most(1), "this size given to fgets")?;
    if !has_room && !M::is_null(buffer) && m.decide(size.at_most(0))? {
        return Ok(M::null());
    }
    read_line(m, descriptor, buffer, Unit::Line, Some(size - 1.into()))
}

pub(crate) fn gets<M: Streams + Runtime>(m: &mut M, buffer: M::Value) -> Step<M> {
    let descriptor = stream_for(m, M::standard(STDIN), Direction::Read)?;
    read_line(m, descriptor, buffer, Unit::LineWithoutNewline, None)
}

pub(crate) fn getline<M: Streams + Runtime>(
    m: &mut M,
    pointer: M::Value,
    size: M::Value,
    stream: M::Value,
) -> Step<M> {
    if M::is_null(pointer) || M::is_null(size) {
        return m.unsupported("a null pointer given to `getline`");
    }
    let descriptor = stream_for(m, stream, Direction::Read)?;
    let mut start = m.load_pointer(pointer)?;
    // glibc allocates even at the end of the input, and does not free a block whose size is given as 0.
    if M::is_null(start) || {
        let capacity = m.load_size(size)?;
        m.decide(capacity.equals(0))?
    } {
        let capacity = m.line_capacity(FIRST_CAPACITY.into(), None);
        start = m.allocate(capacity, false)?;
        m.store(pointer, Scalar::Pointer, start)?;
        m.store(size, Scalar::SIZE, capacity.into())?;
    }
    let growing = Some([pointer, size]);
    let length = Buffer { start, growing }.read(m, descriptor, Unit::Line, None)?;
    Ok(length.unwrap_or((-1).into()).into())
}

pub(crate) fn fread<M: Streams + Runtime>(
    m: &mut M,
    block: M::Value,
    size: M::Number,
    count: M::Number,
    stream: M::Value,
) -> Step<M> {
    let descriptor = stream_for(m, stream, Direction::Read)?;
    let total = total_size(m, size, count)?;
    let length = read_block(m, descriptor, block, total)?;
    let elements = match (size.constant(), count.constant()) {
        _ if m.is_suspended() => 0.into(),
        (Some(1..), _) => length.quotient(size),
        _ if m.decide(size.equals(0))? => 0.into(),
        (_, Some(1)) => M::Number::choose(length.equals(size), count, 0.into()),
        _ => length.quotient(i128::from(m.enumerate(size)?).into()),
    };
    Ok(elements.into())
}

/// The bytes in `count` elements of this size. glibc's product would wrap around.
pub(crate) fn total_size<M: Memory>(
    m: &mut M,
    size: M::Number,
    count: M::Number,
) -> Step<M, M::Number> {
    const WHAT: &str = "a huge size given to `fread` or `fwrite`";
    // The prover knows little about the product of two unknowns.
    let total = match size.constant().or(count.constant()) {
        Some(_) => size.times(count),
        None => count.times(i128::from(m.enumerate(size)?).into()),
    };
    if m.is_usual(total.at_most(Int::I64.range().1), WHAT)? {
        Ok(total)
    } else {
        m.unsupported(WHAT)
    }
}
