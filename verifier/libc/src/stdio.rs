//! The functions of `stdio.h` that print, scan, and read single bytes.

use proofmark_ir::{Int, Number};

use crate::files::{self, Pointee, stream_for};
use crate::memory::{Byte, Memory, Step};
use crate::open_files::{Descriptor, Direction, Files, STDERR, STDIN, STDOUT};
use crate::reading::total_size;
use crate::string::{count, write_string};
use crate::variadic::Variadic;

const EOF: i128 = -1;

type Rest<'a, M> = Variadic<'a, <M as Memory>::Value>;

/// What `scanf` converts.
#[derive(Clone, Copy)]
pub enum Source<V> {
    Text(V),
    File(Descriptor),
}

/// A machine's streams. Each machine has its own conversions for `printf` and `scanf`, since the
/// interpreter's work on digits and the prover's on whole numbers.
///
/// The prover may suspend a call before an unknown byte, and run it again later. The result of a
/// suspended call is ignored.
pub trait Streams: Files {
    /// The `FILE *` of a standard stream.
    fn standard(descriptor: Descriptor) -> Self::Value;
    fn pointee(&self, pointer: Self::Value) -> Pointee;
    fn flush(&mut self, descriptor: Descriptor) -> Step<Self, ()>;

    /// Sends to an open file what `body` prints with the `put_` methods.
    fn print(
        &mut self,
        descriptor: Descriptor,
        body: impl FnOnce(&mut Self) -> Step<Self, ()>,
    ) -> Step<Self, ()>;
    /// Like [`Self::print`], and returns how many bytes were printed.
    fn print_and_count(
        &mut self,
        descriptor: Descriptor,
        body: impl FnOnce(&mut Self) -> Step<Self, ()>,
    ) -> Step<Self>;
    /// Prints a number from 0 to 255.
    fn put_byte(&mut self, byte: Self::Number) -> Step<Self, ()>;
    /// Prints a string, and then `end`.
    fn put_string(&mut self, text: Self::Value, end: &[u8]) -> Step<Self, ()>;
    /// Prints the bytes of a block as they are.
    fn put_block(&mut self, block: Self::Value, size: Self::Number) -> Step<Self, ()>;
    fn put_formatted(&mut self, format: Self::Value, rest: Rest<Self>) -> Step<Self, ()>;
    /// The bytes that `sprintf` is to store in `buffer`.
    fn format_for(
        &mut self,
        buffer: Self::Value,
        format: Self::Value,
        rest: Rest<Self>,
    ) -> Step<Self, Vec<Byte<Self>>>;

    /// Takes the next byte of an open file. `None` at its end.
    fn get_byte(&mut self, descriptor: Descriptor) -> Step<Self, Option<Self::Number>>;
    fn push_back(&mut self, descriptor: Descriptor, byte: Self::Number) -> Step<Self, ()>;
    /// Whether a read has reached the end of the file.
    fn has_ended(&mut self, descriptor: Descriptor) -> Step<Self, bool>;
    fn forget_end(&mut self, descriptor: Descriptor);
    /// How many bytes the machine can read into `buffer` at once: at least one, at most `room`, and for a line none
    /// after a newline. It may decline.
    fn bytes_ahead(
        &mut self,
        descriptor: Descriptor,
        buffer: Self::Value,
        room: Option<Self::Number>,
        is_line: bool,
    ) -> Step<Self, Option<Self::Number>>;
    /// Reads those bytes, like [`Self::store_read`] from `index` on. Returns the last.
    fn take_bytes(
        &mut self,
        descriptor: Descriptor,
        buffer: Self::Value,
        index: Self::Number,
        count: Self::Number,
    ) -> Step<Self, Self::Number>;
    /// Makes `byte` the one at `index` of what is being read into `buffer`.
    fn store_read(
        &mut self,
        buffer: Self::Value,
        index: Self::Number,
        byte: Self::Number,
    ) -> Step<Self, ()>;
    /// Ends that read. Only then must all of it be in `buffer`.
    fn finish_read(&mut self, buffer: Self::Value) -> Step<Self, ()>;
    /// The size of the block that `getline` makes for `least` bytes, in the place of one of the size `old`.
    fn line_capacity(&mut self, least: Self::Number, old: Option<Self::Number>) -> Self::Number;
    /// Returns what `scanf` does.
    fn scan(
        &mut self,
        source: Source<Self::Value>,
        format: Self::Value,
        rest: Rest<Self>,
    ) -> Step<Self>;

    /// Suspends a call that has read `count` bytes, if the machine wants to. Returns whether it did.
    fn suspend(&mut self, _descriptor: Descriptor, _count: Self::Number) -> Step<Self, bool> {
        Ok(false)
    }

    /// The count at which this call was suspended, if it was.
    fn resume(&mut self) -> Option<Self::Number> {
        None
    }
}

pub(crate) fn printf<M: Streams>(m: &mut M, format: M::Value, rest: Rest<M>) -> Step<M> {
    fprintf(m, M::standard(STDOUT), format, rest)
}

pub(crate) fn fprintf<M: Streams>(
    m: &mut M,
    stream: M::Value,
    format: M::Value,
    rest: Rest<M>,
) -> Step<M> {
    let descriptor = stream_for(m, stream, Direction::Write)?;
    m.print_and_count(descriptor, |m| m.put_formatted(format, rest))
}

pub(crate) fn sprintf<M: Streams>(
    m: &mut M,
    buffer: M::Value,
    format: M::Value,
    rest: Rest<M>,
) -> Step<M> {
    let bytes = m.format_for(buffer, format, rest)?;
    let length = count::<M>(bytes.len());
    write_string(m, buffer, bytes).map(|()| length.into())
}

pub(crate) fn snprintf<M: Streams>(
    m: &mut M,
    buffer: M::Value,
    room: M::Number,
    format: M::Value,
    rest: Rest<M>,
) -> Step<M> {
    let mut bytes = m.format_for(buffer, format, rest)?;
    let length = count::<M>(bytes.len());
    if let Some(most) = m.enumerate(room)?.checked_sub(1) {
        bytes.truncate(most as usize);
        write_string(m, buffer, bytes)?;
    }
    Ok(length.into())
}

pub(crate) fn puts<M: Streams>(m: &mut M, text: M::Value) -> Step<M> {
    let descriptor = stream_for(m, M::standard(STDOUT), Direction::Write)?;
    m.print_and_count(descriptor, |m| m.put_string(text, b"\n"))
}

pub(crate) fn fputs<M: Streams>(m: &mut M, text: M::Value, stream: M::Value) -> Step<M> {
    let descriptor = stream_for(m, stream, Direction::Write)?;
    m.print(descriptor, |m| m.put_string(text, b""))?;
    Ok(M::Number::from(1).into())
}

pub(crate) fn putchar<M: Streams>(m: &mut M, character: M::Number) -> Step<M> {
    fputc(m, character, M::standard(STDOUT))
}

pub(crate) fn fputc<M: Streams>(m: &mut M, character: M::Number, stream: M::Value) -> Step<M> {
    let byte = m.wrap(character, Int::U8)?;
    let descriptor = stream_for(m, stream, Direction::Write)?;
    m.print(descriptor, |m| m.put_byte(byte))
        .map(|()| byte.into())
}

pub(crate) fn fwrite<M: Streams>(
    m: &mut M,
    block: M::Value,
    size: M::Number,
    count: M::Number,
    stream: M::Value,
) -> Step<M> {
    let (descriptor, total) = (
        stream_for(m, stream, Direction::Write)?,
        total_size(m, size, count)?,
    );
    m.print(descriptor, |m| m.put_block(block, total))?;
    Ok(M::Number::choose(size.equals(0), 0.into(), count).into())
}

/// How output is buffered has no observable effect.
pub(crate) fn setbuf<M: Streams>(m: &mut M, stream: M::Value, buffer: M::Value) -> Step<M, ()> {
    match files::stream(m, stream)? {
        STDOUT | STDERR if M::is_null(buffer) => Ok(()),
        _ => m.unsupported("this change of a stream's buffer"),
    }
}

pub(crate) fn setvbuf<M: Streams>(
    m: &mut M,
    stream: M::Value,
    buffer: M::Value,
    mode: M::Number,
    _size: M::Number,
) -> Step<M> {
    setbuf(m, stream, buffer)?;
    Ok(M::Number::choose(mode.within((0, 2)), 0.into(), EOF.into()).into())
}

pub(crate) fn scanf<M: Streams>(m: &mut M, format: M::Value, rest: Rest<M>) -> Step<M> {
    fscanf(m, M::standard(STDIN), format, rest)
}

pub(crate) fn fscanf<M: Streams>(
    m: &mut M,
    stream: M::Value,
    format: M::Value,
    rest: Rest<M>,
) -> Step<M> {
    let descriptor = stream_for(m, stream, Direction::Read)?;
    m.scan(Source::File(descriptor), format, rest)
}

pub(crate) fn sscanf<M: Streams>(
    m: &mut M,
    text: M::Value,
    format: M::Value,
    rest: Rest<M>,
) -> Step<M> {
    m.scan(Source::Text(text), format, rest)
}

pub(crate) fn getchar<M: Streams>(m: &mut M) -> Step<M> {
    fgetc(m, M::standard(STDIN))
}

pub(crate) fn fgetc<M: Streams>(m: &mut M, stream: M::Value) -> Step<M> {
    let descriptor = stream_for(m, stream, Direction::Read)?;
    Ok(m.get_byte(descriptor)?.unwrap_or(EOF.into()).into())
}

pub(crate) fn ungetc<M: Streams>(m: &mut M, character: M::Number, stream: M::Value) -> Step<M> {
    let descriptor = stream_for(m, stream, Direction::Read)?;
    if m.decide(character.equals(EOF))? {
        return Ok(character.into());
    }
    let byte = m.wrap(character, Int::U8)?;
    m.push_back(descriptor, byte).map(|()| byte.into())
}
