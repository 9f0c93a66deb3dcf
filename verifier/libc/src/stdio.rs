//! `stdio.h` on the three standard streams.

use proofmark_ir::{Int, Number, Stream};

use crate::memory::{Byte, Memory, Step};
use crate::string::{count, write_string};
use crate::variadic::Variadic;

const EOF: i128 = -1;

type Rest<'a, M> = Variadic<'a, <M as Memory>::Value>;

/// A machine's streams. Each machine has its own conversions for `printf` and `scanf`, since the
/// interpreter's work on digits and the prover's on whole numbers.
///
/// The prover may suspend a call before an unknown byte, and run it again later. The result of a
/// suspended call is ignored.
pub trait Streams: Memory {
    fn standard(stream: Stream) -> Self::Value;
    /// The stream that a pointer names.
    fn stream(&mut self, pointer: Self::Value) -> Step<Self, Stream>;
    fn flush(&mut self, stream: Stream) -> Step<Self, ()>;

    /// Sends to `stream` what `body` prints with the `put_` methods.
    fn print(
        &mut self,
        stream: Self::Value,
        body: impl FnOnce(&mut Self) -> Step<Self, ()>,
    ) -> Step<Self, ()>;
    /// Like [`Self::print`], and returns how many bytes were printed.
    fn print_and_count(
        &mut self,
        stream: Self::Value,
        body: impl FnOnce(&mut Self) -> Step<Self, ()>,
    ) -> Step<Self>;
    /// Prints a number from 0 to 255.
    fn put_byte(&mut self, byte: Self::Number) -> Step<Self, ()>;
    /// Prints a string, and then `end`.
    fn put_string(&mut self, text: Self::Value, end: &[u8]) -> Step<Self, ()>;
    fn put_formatted(&mut self, format: Self::Value, rest: Rest<Self>) -> Step<Self, ()>;
    /// The bytes that `sprintf` is to store in `buffer`.
    fn format_for(
        &mut self,
        buffer: Self::Value,
        format: Self::Value,
        rest: Rest<Self>,
    ) -> Step<Self, Vec<Byte<Self>>>;

    /// Takes the next byte of standard input. `None` at its end.
    fn get_byte(&mut self) -> Step<Self, Option<Self::Number>>;
    fn push_back(&mut self, byte: Self::Number);
    /// Whether a read has reached the end of standard input.
    fn has_ended(&mut self) -> Step<Self, bool>;
    /// Makes `byte` the one at `index` of the line that is being read into `buffer`.
    fn extend_line(
        &mut self,
        buffer: Self::Value,
        index: Self::Number,
        byte: Self::Number,
    ) -> Step<Self, ()>;
    /// Terminates that line. Only then must all of it be in `buffer`.
    fn end_line(&mut self, buffer: Self::Value, length: Self::Number) -> Step<Self, ()>;
    /// Converts the string `text`, or standard input if there is none. Returns what `scanf` does.
    fn scan(
        &mut self,
        text: Option<Self::Value>,
        format: Self::Value,
        rest: Rest<Self>,
    ) -> Step<Self>;

    /// Suspends a call that has read `count` bytes, if the machine wants to. Returns whether it did.
    fn suspend(&mut self, _count: Self::Number) -> Step<Self, bool> {
        Ok(false)
    }

    /// The count at which this call was suspended, if it was.
    fn resume(&mut self) -> Option<Self::Number> {
        None
    }
}

pub(crate) fn printf<M: Streams>(m: &mut M, format: M::Value, rest: Rest<M>) -> Step<M> {
    fprintf(m, M::standard(Stream::Output), format, rest)
}

pub(crate) fn fprintf<M: Streams>(
    m: &mut M,
    stream: M::Value,
    format: M::Value,
    rest: Rest<M>,
) -> Step<M> {
    m.print_and_count(stream, |m| m.put_formatted(format, rest))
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
    m.print_and_count(M::standard(Stream::Output), |m| m.put_string(text, b"\n"))
}

pub(crate) fn fputs<M: Streams>(m: &mut M, text: M::Value, stream: M::Value) -> Step<M> {
    m.print(stream, |m| m.put_string(text, b""))?;
    Ok(M::Number::from(1).into())
}

pub(crate) fn putchar<M: Streams>(m: &mut M, character: M::Number) -> Step<M> {
    fputc(m, character, M::standard(Stream::Output))
}

pub(crate) fn fputc<M: Streams>(m: &mut M, character: M::Number, stream: M::Value) -> Step<M> {
    let byte = m.wrap(character, Int::U8)?;
    m.print(stream, |m| m.put_byte(byte)).map(|()| byte.into())
}

pub(crate) fn fflush<M: Streams>(m: &mut M, stream: M::Value) -> Step<M> {
    // A null pointer flushes all output, which has no observable effect.
    if !M::is_null(stream) {
        let stream = m.stream(stream)?;
        m.flush(stream)?;
    }
    Ok(M::Number::from(0).into())
}

/// How output is buffered has no observable effect.
pub(crate) fn setbuf<M: Streams>(m: &mut M, stream: M::Value, buffer: M::Value) -> Step<M, ()> {
    match m.stream(stream)? {
        Stream::Output | Stream::Error if M::is_null(buffer) => Ok(()),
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
    m.scan(None, format, rest)
}

pub(crate) fn fscanf<M: Streams>(
    m: &mut M,
    stream: M::Value,
    format: M::Value,
    rest: Rest<M>,
) -> Step<M> {
    check_input(m, stream)?;
    scanf(m, format, rest)
}

pub(crate) fn sscanf<M: Streams>(
    m: &mut M,
    text: M::Value,
    format: M::Value,
    rest: Rest<M>,
) -> Step<M> {
    m.scan(Some(text), format, rest)
}

pub(crate) fn getchar<M: Streams>(m: &mut M) -> Step<M> {
    Ok(m.get_byte()?.unwrap_or(EOF.into()).into())
}

pub(crate) fn fgetc<M: Streams>(m: &mut M, stream: M::Value) -> Step<M> {
    check_input(m, stream)?;
    getchar(m)
}

pub(crate) fn ungetc<M: Streams>(m: &mut M, character: M::Number, stream: M::Value) -> Step<M> {
    check_input(m, stream)?;
    if m.decide(character.equals(EOF))? {
        return Ok(character.into());
    }
    let byte = m.wrap(character, Int::U8)?;
    m.push_back(byte);
    Ok(byte.into())
}

pub(crate) fn fgets<M: Streams>(
    m: &mut M,
    buffer: M::Value,
    size: M::Number,
    stream: M::Value,
) -> Step<M> {
    check_input(m, stream)?;
    let has_room = m.is_usual(!size.at_most(1), "this size given to fgets")?;
    if !has_room && !M::is_null(buffer) && m.decide(size.at_most(0))? {
        return Ok(M::null());
    }
    read_line(m, buffer, Some(size - 1.into()), true)
}

pub(crate) fn gets<M: Streams>(m: &mut M, buffer: M::Value) -> Step<M> {
    read_line(m, buffer, None, false)
}

pub(crate) fn feof<M: Streams>(m: &mut M, stream: M::Value) -> Step<M> {
    check_input(m, stream)?;
    Ok(count::<M>(m.has_ended()?.into()).into())
}

fn check_input<M: Streams>(m: &mut M, stream: M::Value) -> Step<M, ()> {
    match m.stream(stream)? {
        Stream::Input => Ok(()),
        Stream::Output | Stream::Error => m.unsupported("this use of a stream"),
    }
}

/// Reads a line, or its first `most` bytes. Returns `buffer`, or null at the end of the input.
fn read_line<M: Streams>(
    m: &mut M,
    buffer: M::Value,
    most: Option<M::Number>,
    keeps_newline: bool,
) -> Step<M> {
    let resumed = m.resume();
    let mut length = resumed.unwrap_or(0.into());
    while m.decide(most.map_or(true.into(), |most| length.below(most)))? {
        if Some(length) != resumed && m.suspend(length)? {
            return Ok(M::null());
        }
        let Some(byte) = m.get_byte()? else {
            if m.decide(length.equals(0))? {
                return Ok(M::null());
            }
            break;
        };
        let is_newline = m.decide(byte.equals(i128::from(b'\n')))?;
        if keeps_newline || !is_newline {
            m.extend_line(buffer, length, byte)?;
            length = length + 1.into();
        }
        if is_newline {
            break;
        }
    }
    m.end_line(buffer, length).map(|()| buffer)
}
