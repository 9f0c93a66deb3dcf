//! The functions of `stdio.h` that open, close and position a stream, and that ask for its state.

use proofmark_ir::errno::{self, EINVAL};
use proofmark_ir::{FaultKind, Number, Scalar};

use crate::memory::{Memory, Step};
use crate::open_files::{self, Descriptor, Direction, Mode, STDERR, Whence, fail, known_string};
use crate::stdio::Streams;
use crate::string::count;

/// What a `FILE *` points to.
pub enum Pointee {
    Open(Descriptor),
    Closed,
    Other,
}

/// The descriptor of the open stream that `pointer` names.
#[inline]
pub(crate) fn stream<M: Streams>(m: &mut M, pointer: M::Value) -> Step<M, Descriptor> {
    match m.pointee(pointer) {
        Pointee::Open(descriptor) if m.open_files().get(descriptor).is_some() => Ok(descriptor),
        Pointee::Open(_) => m.unsupported("a standard stream that was closed"),
        Pointee::Closed => m.fault(FaultKind::UseAfterFree, |_| {
            Ok("uses a file that was already closed".into())
        }),
        Pointee::Other if M::is_null(pointer) => m.fault(FaultKind::NullDereference, |_| {
            Ok("passes a null pointer as a stream".into())
        }),
        Pointee::Other => m.unsupported("this use of a stream"),
    }
}

/// Like [`stream`], for one that is about to be read or written.
#[inline]
pub(crate) fn stream_for<M: Streams>(
    m: &mut M,
    pointer: M::Value,
    direction: Direction,
) -> Step<M, Descriptor> {
    let descriptor = stream(m, pointer)?;
    let Some(file) = (m.open_files().get_mut(descriptor)).filter(|it| it.mode.allows(direction))
    else {
        return m.unsupported("this use of a stream");
    };
    if descriptor > STDERR && !(file.mode.reads && file.mode.writes) {
        return Ok(descriptor);
    }
    let turns = file
        .buffer
        .replace(direction)
        .is_some_and(|last| last != direction);
    if turns && !(direction == Direction::Write && m.has_ended(descriptor)?) {
        return m.unsupported("a stream that is read and written with no `fseek` in between");
    }
    Ok(descriptor)
}

fn zero<M: Memory>() -> M::Value {
    M::Number::from(0).into()
}

fn mode(text: &[u8]) -> Option<Mode> {
    let (&letter, flags) = text.split_first()?;
    let is_known =
        b"rwa".contains(&letter) && flags.len() < 4 && flags.iter().all(|it| b"+bt".contains(it));
    is_known.then_some(Mode {
        reads: letter == b'r' || flags.contains(&b'+'),
        writes: letter != b'r' || flags.contains(&b'+'),
        appends: letter == b'a',
        creates: letter != b'r',
        truncates: letter == b'w',
        is_stream: true,
    })
}

pub(crate) fn fopen<M: Streams>(m: &mut M, name: M::Value, text: M::Value) -> Step<M> {
    let Some(mode) = mode(&known_string(m, text, "a mode of `fopen`")?) else {
        return m.unsupported("this mode of `fopen`");
    };
    match open_files::open(m, name, mode)? {
        Some(descriptor) => m.make_stream(descriptor),
        None => Ok(M::null()),
    }
}

pub(crate) fn fclose<M: Streams>(m: &mut M, pointer: M::Value) -> Step<M> {
    if let Pointee::Closed = m.pointee(pointer) {
        return m.fault(FaultKind::InvalidFree, |_| {
            Ok("closes a file that was already closed".into())
        });
    }
    let descriptor = stream(m, pointer)?;
    open_files::close(m, descriptor).map(|()| zero::<M>())
}

pub(crate) fn fflush<M: Streams>(m: &mut M, pointer: M::Value) -> Step<M> {
    let flushed = if M::is_null(pointer) {
        0..m.open_files().table.len()
    } else {
        let descriptor = stream(m, pointer)?;
        m.flush(descriptor)?;
        descriptor..descriptor + 1
    };
    for file in m.open_files().table[flushed].iter_mut().flatten() {
        file.buffer.take_if(|it| *it == Direction::Write);
    }
    Ok(zero::<M>())
}

/// Like [`stream`], for one that has a position. A standard stream may be a pipe.
fn seekable<M: Streams>(m: &mut M, pointer: M::Value) -> Step<M, Descriptor> {
    match stream(m, pointer)? {
        ..=STDERR => m.unsupported("the position in a standard stream"),
        descriptor => Ok(descriptor),
    }
}

pub(crate) fn fseek<M: Streams>(
    m: &mut M,
    pointer: M::Value,
    offset: M::Number,
    whence: M::Number,
) -> Step<M> {
    let descriptor = seekable(m, pointer)?;
    let whence = match whence.constant() {
        Some(0) => Whence::Start,
        Some(1) => Whence::Current,
        Some(2) => Whence::End,
        _ => return m.unsupported("this third argument of `fseek`"),
    };
    if !m.seek(descriptor, offset, whence)? {
        return fail(m, EINVAL).map(|()| M::Number::from(-1).into());
    }
    if let Some(file) = m.open_files().get_mut(descriptor) {
        file.buffer = None;
    }
    Ok(zero::<M>())
}

pub(crate) fn rewind<M: Streams>(m: &mut M, pointer: M::Value) -> Step<M, ()> {
    fseek(m, pointer, 0.into(), 0.into()).map(drop)
}

pub(crate) fn ftell<M: Streams>(m: &mut M, pointer: M::Value) -> Step<M> {
    let descriptor = seekable(m, pointer)?;
    Ok(m.tell(descriptor)?.into())
}

pub(crate) fn feof<M: Streams>(m: &mut M, pointer: M::Value) -> Step<M> {
    let descriptor = stream(m, pointer)?;
    Ok(count::<M>(m.has_ended(descriptor)?.into()).into())
}

/// Every read or write that would fail is unsupported, so no run gets here with an error.
pub(crate) fn ferror<M: Streams>(m: &mut M, pointer: M::Value) -> Step<M> {
    stream(m, pointer).map(|_| zero::<M>())
}

pub(crate) fn perror<M: Streams>(m: &mut M, prefix: M::Value) -> Step<M, ()> {
    let descriptor = stream_for(m, M::standard(STDERR), Direction::Write)?;
    let error = match m.errno() {
        Some(errno) => M::number(m.load(errno, Scalar::INT)?, proofmark_ir::Int::I32)
            .and_then(Number::constant),
        None => m.open_files().last_error.map(i128::from),
    };
    let message = match error.and_then(|error| errno::message(error as i32)) {
        Some(message) => message,
        None if m.environment().is_some_and(|it| it.keeps_stderr) => {
            return m.unsupported("`perror` where `errno` is not known");
        }
        None => "",
    };
    let has_prefix = !M::is_null(prefix) && {
        let first = m.byte(prefix, 0.into())?;
        !m.decide(first.equals(0))?
    };
    m.print(descriptor, |m| match has_prefix {
        true => m.put_string(prefix, format!(": {message}\n").as_bytes()),
        false => (message.bytes().chain([b'\n']))
            .try_for_each(|byte| m.put_byte(i128::from(byte).into())),
    })?;
    // glibc's `perror` may change `errno` itself.
    if !m.is_suspended() {
        m.open_files().last_error = None;
        m.set_errno(errno::UNKNOWN)?;
    }
    Ok(())
}
