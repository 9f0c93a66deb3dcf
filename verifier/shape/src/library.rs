//! The library functions that list and tree programs use: allocation, and printing numbers and constant text.

use proofmark_ir::format::{self, Print, Style};
use proofmark_ir::{Call, Expr, Global, Library, Scalar, Stream, Type, Unary};

use crate::choices::{Step, alarm};
use crate::machine::Machine;
use crate::place::Origin;
use crate::state::Value;

/// The bytes of a constant string, without its terminator.
pub fn text_of(global: &Global) -> Option<Vec<u8>> {
    let is_text =
        global.read_only && global.ty.scalar().is_none() && !matches!(global.ty, Type::Record(_));
    let mut bytes = vec![0; global.size.filter(|&size| is_text && size < 1 << 16)? as usize];
    for (offset, ty, value) in &global.values {
        let (Expr::Constant(_, bits), 1) = (value, ty.size()) else {
            return None;
        };
        *bytes.get_mut(*offset as usize)? = *bits as u8;
    }
    bytes.truncate(bytes.iter().position(|&byte| byte == 0)?);
    Some(bytes)
}

impl Machine<'_> {
    pub(crate) fn library(
        &mut self,
        function: Library,
        call: &Call,
        values: &[Value],
    ) -> Step<Value> {
        let is_stream = |position: usize| {
            matches!(
                call.arguments[position].value,
                Expr::Stream(Stream::Output | Stream::Error)
            )
        };
        match (function, values) {
            (Library::Malloc, &[size]) => return self.allocate(Origin::Allocated, size, false),
            (Library::Calloc, &[Value::Constant(count), Value::Constant(size)]) => {
                return self.allocate(
                    Origin::Allocated,
                    Value::Constant(count.saturating_mul(size)),
                    true,
                );
            }
            (Library::Free, &[address]) => return self.free(address).map(|()| Value::Unset),
            (Library::Memset, &[address, Value::Constant(0), Value::Constant(size @ 1..)]) => {
                return self.zero(address, size as u64).map(|()| address);
            }
            (Library::Memcpy | Library::Memmove, &[to, from, Value::Constant(size @ 1..)]) => {
                return self.copy(to, from, size as u64).map(|()| to);
            }
            (Library::Abs, &[number]) => {
                return self
                    .unary(Unary::Negate, Scalar::INT, number)
                    .and_then(|_| self.unknown(Scalar::INT));
            }
            (Library::Printf, _) => self.formatted(call, values, 0)?,
            (Library::Fprintf, _) if is_stream(0) => self.formatted(call, values, 1)?,
            (Library::Puts, [Value::Text(_)]) | (Library::Putchar, _) => {}
            (Library::Fputs, [Value::Text(_), _]) | (Library::Fputc, _) if is_stream(1) => {}
            (Library::Fflush, _) if is_stream(0) => {}
            (Library::AssertFail | Library::Abort | Library::Exit, _) => {
                return alarm("a call that may end the program");
            }
            _ => return alarm("a library call that the shape analysis does not follow"),
        }
        self.effects.prints = true;
        self.unknown(Scalar::INT)
    }

    /// Checks the arguments of a `printf` whose format is at `position`.
    fn formatted(&mut self, call: &Call, values: &[Value], position: usize) -> Step {
        let pieces = match values[position] {
            Value::Text(global) => text_of(&self.subject.program.globals[global.index()])
                .and_then(|text| format::printing(&text).ok()),
            _ => None,
        };
        let mut rest = call.arguments.iter().zip(values).skip(position + 1);
        let is_served = |piece: &Print| match *piece {
            Print::Text(_) => true,
            Print::Convert {
                spec,
                width,
                precision,
            } => {
                let is_plain = !width && !precision && spec.is_within_limit();
                rest.next().is_some_and(|(argument, value)| {
                    is_plain
                        && spec.accepts(argument)
                        && (spec.style != Style::String || matches!(value, Value::Text(_)))
                })
            }
        };
        match pieces.is_some_and(|pieces| pieces.iter().all(is_served)) {
            true => Ok(()),
            false => alarm("a format that may not suit its arguments"),
        }
    }
}
