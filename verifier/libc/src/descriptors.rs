//! `open`, `close`, `read` and `write`. Files and standard input are regular files, so no read or write is short.

use proofmark_ir::errno::EBADF;
use proofmark_ir::{Int, Number, Scalar};

use crate::memory::{Memory, Step};
use crate::open_files::{self, Descriptor, Direction, MAX_OPEN, Mode, STDERR, fail};
use crate::reading::read_block;
use crate::stdio::Streams;
use crate::stdlib::Runtime;
use crate::string::count;
use crate::variadic::Variadic;

const ACCESS: i128 = 0o3;
const CREATE: i128 = 0o100;
const TRUNCATE: i128 = 0o1000;
const APPEND: i128 = 0o2000;
/// The permissions that let the owner read and write.
const OWNER: i128 = 0o600;
/// Linux moves at most this many bytes in one call, and refuses a count that could leave the address space.
const MAX_COUNT: i128 = 0x7fff_f000;

fn failure<M: Memory>() -> M::Value {
    M::Number::from(-1).into()
}

fn mode(flags: i128, permissions: Option<i128>) -> Option<Mode> {
    let mode = Mode {
        reads: flags & ACCESS != 1,
        writes: flags & ACCESS != 0,
        appends: flags & APPEND != 0,
        creates: flags & CREATE != 0,
        truncates: flags & TRUNCATE != 0,
        is_stream: false,
    };
    let known = if mode.writes {
        ACCESS | CREATE | TRUNCATE | APPEND
    } else {
        0
    };
    let is_usable = !mode.creates || permissions.is_some_and(|it| it & OWNER == OWNER);
    (flags & !known == 0 && flags & ACCESS != ACCESS && is_usable).then_some(mode)
}

pub(crate) fn open<M: Streams>(
    m: &mut M,
    name: M::Value,
    flags: M::Number,
    mut rest: Variadic<M::Value>,
) -> Step<M> {
    let permissions = rest.take(|it| matches!(it.ty, Scalar::Int(_))).ok();
    let permissions = permissions.and_then(|it| M::number(it, Int::U32)?.constant());
    let Some(mode) = flags.constant().and_then(|flags| mode(flags, permissions)) else {
        return m.unsupported("these flags or permissions of `open`");
    };
    let descriptor = open_files::open(m, name, mode)?;
    Ok(descriptor.map_or(failure::<M>(), |it| count::<M>(it).into()))
}

/// The open file that has this number, if it allows `direction`. Otherwise the call fails.
fn descriptor<M: Streams>(
    m: &mut M,
    number: M::Number,
    direction: Option<Direction>,
) -> Step<M, Option<Descriptor>> {
    if m.environment().is_none() {
        return m.unsupported("a descriptor that is used here");
    }
    if m.decide(number.below(0))? {
        return fail(m, EBADF).map(|()| None);
    }
    let descriptor = m.enumerate(number)? as usize;
    match m.open_files().get(descriptor) {
        Some(file)
            if file
                .buffer
                .is_some_and(|held| held == Direction::Write || direction.is_some())
                || file.mode.is_stream && descriptor > STDERR =>
        {
            m.unsupported("a descriptor whose stream may hold bytes in its buffer")
        }
        Some(file) if direction.is_none_or(|it| file.mode.allows(it)) => Ok(Some(descriptor)),
        _ if descriptor <= STDERR || descriptor >= MAX_OPEN => {
            m.unsupported("this use of a descriptor")
        }
        _ => fail(m, EBADF).map(|()| None),
    }
}

/// Linux refuses a null buffer or a huge count, and the program goes on.
fn check_arguments<M: Memory>(m: &mut M, block: M::Value, size: M::Number) -> Step<M, ()> {
    const WHAT: &str = "a null pointer or a huge size given to `read` or `write`";
    if m.is_usual(size.at_most(MAX_COUNT) & (!M::is_null(block)).into(), WHAT)? {
        Ok(())
    } else {
        m.unsupported(WHAT)
    }
}

pub(crate) fn close<M: Streams>(m: &mut M, number: M::Number) -> Step<M> {
    match descriptor(m, number, None)? {
        Some(descriptor) => open_files::close(m, descriptor).map(|()| M::Number::from(0).into()),
        None => Ok(failure::<M>()),
    }
}

pub(crate) fn read<M: Streams + Runtime>(
    m: &mut M,
    number: M::Number,
    block: M::Value,
    size: M::Number,
) -> Step<M> {
    let Some(descriptor) = descriptor(m, number, Some(Direction::Read))? else {
        return Ok(failure::<M>());
    };
    check_arguments(m, block, size)?;
    let length = read_block(m, descriptor, block, size)?;
    // Only a stream has an end-of-file flag.
    m.forget_end(descriptor);
    Ok(length.into())
}

pub(crate) fn write<M: Streams>(
    m: &mut M,
    number: M::Number,
    block: M::Value,
    size: M::Number,
) -> Step<M> {
    let Some(descriptor) = descriptor(m, number, Some(Direction::Write))? else {
        return Ok(failure::<M>());
    };
    check_arguments(m, block, size)?;
    m.print(descriptor, |m| m.put_block(block, size))
        .map(|()| size.into())
}
