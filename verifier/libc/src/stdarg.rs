//! The functions that take a `va_list`. [`proofmark_ir::variadic`] describes its nodes.

use proofmark_ir::variadic::{NEXT, TYPES, VALUE, scalar};
use proofmark_ir::{Argument, Expr, FaultKind, Number, Scalar};

use crate::memory::{Memory, Step};
use crate::open_files::STDOUT;
use crate::stdio::{self, Streams};
use crate::variadic::Variadic;

/// An argument in a list.
struct Node<M: Memory> {
    /// The address of its value.
    place: M::Value,
    declared: Argument,
    next: M::Value,
}

/// The pointer to the first node of a list.
fn first<M: Memory>(m: &mut M, list: M::Value) -> Step<M> {
    let node = m.load_pointer(list)?;
    match m.distance(node, list) {
        Some(_) => m.unsupported("a va_list that is used after `va_end`"),
        None => Ok(node),
    }
}

fn node<M: Memory>(m: &mut M, node: M::Value) -> Step<M, Node<M>> {
    let part = |offset: u64| M::offset(node, i128::from(offset).into());
    let types = m.load_pointer(part(TYPES))?;
    let decode = |code: M::Number| scalar(code.constant()? as u8);
    let [ty, pointee] = [m.byte(types, 0.into())?, m.byte(types, 1.into())?].map(decode);
    let Some(ty) = ty else {
        return m.unsupported("this use of a va_list");
    };
    Ok(Node {
        place: part(VALUE),
        declared: Argument {
            pointee,
            ..Argument::of(Expr::NULL, ty)
        },
        next: m.load_pointer(part(NEXT))?,
    })
}

/// Moves a list past its next argument, and returns the address of that argument's value. As in
/// `printf`, a difference of sign alone is harmless.
pub(crate) fn __proofmark_va_arg<M: Memory>(
    m: &mut M,
    (list, _): List<M>,
    code: M::Number,
) -> Step<M> {
    let Some(wanted) = code.constant().and_then(|code| scalar(code as u8)) else {
        return m.unsupported("this use of `va_arg`");
    };
    let first = first(m, list)?;
    let next = (!M::is_null(first)).then(|| node(m, first)).transpose()?;
    let given = match (next.as_ref().map(|next| next.declared.ty), wanted) {
        // gcc's code reads the low half of the argument, so this mistake often does no harm.
        (Some(Scalar::Int(given)), Scalar::Int(taken))
            if (given.size(), taken.size()) == (8, 4) =>
        {
            return m.unsupported("`va_arg` that takes a 64-bit integer as a 32-bit one");
        }
        (Some(Scalar::Int(given)), Scalar::Int(taken)) if given.size() == taken.size() => {
            Some(wanted)
        }
        (given, _) => given,
    };
    match next {
        Some(next) if given == Some(wanted) => m
            .store(list, Scalar::Pointer, next.next)
            .map(|()| next.place),
        _ => m.fault(FaultKind::FormatMismatch, |_| {
            let given = given.map_or("none is left".into(), |ty| {
                format!("the next one has type {}", ty.name())
            });
            Ok(format!(
                "asks va_arg for an argument of type {}, but {given}",
                wanted.name()
            ))
        }),
    }
}

/// Calls `print` with the arguments that are left in a list, and then empties the list. `written`
/// is the buffer that `print` writes to, if any.
fn with_arguments<M: Streams>(
    m: &mut M,
    (list, call): List<M>,
    written: Option<M::Value>,
    print: impl FnOnce(&mut M, Variadic<M::Value>) -> Step<M>,
) -> Step<M> {
    let (mut values, mut declared) = (Vec::new(), Vec::new());
    let mut next = first(m, list)?;
    while !M::is_null(next) {
        let node = node(m, next)?;
        let value = m.load(node.place, node.declared.ty)?;
        let is_pointer = node.declared.ty == Scalar::Pointer;
        if written.is_some_and(|buffer| is_pointer && m.distance(value, buffer).is_some()) {
            return m.unsupported("a string that vsprintf may both read and write");
        }
        values.push(value);
        declared.push(node.declared);
        next = node.next;
    }
    let rest = Variadic {
        values: &values,
        declared: &declared,
        ..call
    };
    let count = print(m, rest)?;
    if !m.is_suspended() {
        m.store(list, Scalar::Pointer, M::null())?;
    }
    Ok(count)
}

/// A `va_list`, and the call that it is passed to.
type List<'a, M> = (<M as Memory>::Value, Variadic<'a, <M as Memory>::Value>);

pub(crate) fn vprintf<M: Streams>(m: &mut M, format: M::Value, list: List<M>) -> Step<M> {
    vfprintf(m, M::standard(STDOUT), format, list)
}

pub(crate) fn vfprintf<M: Streams>(
    m: &mut M,
    stream: M::Value,
    format: M::Value,
    list: List<M>,
) -> Step<M> {
    with_arguments(m, list, None, |m, rest| {
        stdio::fprintf(m, stream, format, rest)
    })
}

pub(crate) fn vsprintf<M: Streams>(
    m: &mut M,
    buffer: M::Value,
    format: M::Value,
    list: List<M>,
) -> Step<M> {
    with_arguments(m, list, Some(buffer), |m, rest| {
        stdio::sprintf(m, buffer, format, rest)
    })
}

pub(crate) fn vsnprintf<M: Streams>(
    m: &mut M,
    buffer: M::Value,
    room: M::Number,
    format: M::Value,
    list: List<M>,
) -> Step<M> {
    let written = (!M::is_null(buffer)).then_some(buffer);
    with_arguments(m, list, written, |m, rest| {
        stdio::snprintf(m, buffer, room, format, rest)
    })
}
