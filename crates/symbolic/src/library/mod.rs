//! Symbolic models of the C library. Each is tested against the interpreter's.

mod ctype;
mod printf;
mod scanf;
mod string;

use std::collections::BTreeMap;

use proofmark_ir::arith::Trap;
use proofmark_ir::format::BadFormat;
use proofmark_ir::{Argument, At, Call, FaultKind, Int, Library, Stream};

use crate::memory::{Contents, Object};
use crate::{Ending, ObjectId, Path, Step, Term, Thread, Value, float, integer};

/// The arguments of a call that follow its format.
struct Variadic<'a> {
    values: &'a [Value],
    declared: &'a [Argument],
    at: At,
}

impl Thread<'_> {
    pub(crate) fn library(
        &mut self,
        path: &mut Path,
        function: Library,
        values: &[Value],
        call: &Call,
    ) -> Step<Value> {
        use Library as L;
        let (at, count) = (call.at, function.parameters().count());
        let rest = Variadic {
            values: &values[count..],
            declared: &call.arguments[count..],
            at,
        };
        let (stdin, stdout) = (Value::Stream(Stream::Input), Value::Stream(Stream::Output));
        let number = match (function, &values[..count]) {
            (L::Printf | L::Fprintf | L::Puts | L::Fputs, _) if call.result.is_some() => {
                return self.unsupported(path, "the result of printing", at);
            }
            (L::Printf, &[format]) => return self.print(path, stdout, format, rest),
            (L::Fprintf, &[stream, format]) => return self.print(path, stream, format, rest),
            (L::Puts, &[text]) => return self.put_string(path, stdout, text, b"\n", at),
            (L::Fputs, &[text, stream]) => return self.put_string(path, stream, text, b"", at),
            (L::Putchar, &[Value::Number(character)]) => {
                self.put_character(path, stdout, character, at)?
            }
            (L::Fputc, &[Value::Number(character), stream]) => {
                self.put_character(path, stream, character, at)?
            }
            (L::Fflush, &[Value::Stream(_)]) => 0.into(),
            (L::Scanf, &[format]) => self.scan(path, format, rest)?,
            (L::Fscanf, &[stream, format]) if stream == stdin => self.scan(path, format, rest)?,
            (L::Getchar | L::Fgetc, given) if given.iter().all(|stream| *stream == stdin) => {
                self.get_character(path, at)?.unwrap_or((-1).into())
            }
            (L::Fgets, &[buffer, Value::Number(size), stream]) if stream == stdin => {
                return self.get_line(path, buffer, size, at);
            }
            (L::Strlen, &[text]) => (self.string(path, text, at)?.len() as i128).into(),
            (L::Strcmp, &[left, right]) => self.compare_strings(path, left, right, at)?,
            (L::Strcpy, &[to, from]) => return self.copy_string(path, to, from, at),
            (L::Malloc, &[Value::Number(size)]) => return self.allocate(path, size, false, at),
            (L::Calloc, &[Value::Number(count), Value::Number(size)]) => {
                return self.allocate(path, count * size, true, at);
            }
            (L::Free, &[block]) => return self.free(path, block, at),
            (L::Abs | L::Labs, &[Value::Number(value)]) => {
                let ty = if function == L::Abs {
                    Int::I32
                } else {
                    Int::I64
                };
                integer::fitted(
                    path,
                    &mut self.guard(at),
                    value.below(0).choose(-value, value),
                    ty,
                    Trap::Overflow,
                )?
            }
            (L::Math1(..), &[Value::Number(key)]) => float::math(function, &[key]),
            (L::Math2(..), &[Value::Number(left), Value::Number(right)]) => {
                float::math(function, &[left, right])
            }
            (L::Exit, &[Value::Number(status)]) => {
                (self.ending, self.frames) = (Some(Ending::Exited(status)), Vec::new());
                status
            }
            (L::Abort | L::AssertFail, _) => return self.fault(path, FaultKind::Assertion, at),
            (_, &[Value::Number(character)])
                if proofmark_ir::ctype::apply(function, 0).is_some() =>
            {
                self.classify(path, function, character, at)?
            }
            _ => {
                return self.unsupported(
                    path,
                    &format!("`{}`, which the prover does not model", function.name()),
                    at,
                );
            }
        };
        Ok(Value::Number(number))
    }

    /// Takes the next argument of `printf` or `scanf`, if it is what the format asks for.
    fn argument(
        &self,
        path: &mut Path,
        rest: &mut Variadic,
        fits: impl Fn(&Argument) -> bool,
    ) -> Step<Value> {
        match (
            rest.values.split_off_first(),
            rest.declared.split_off_first(),
        ) {
            (Some(value), Some(declared)) if fits(declared) => Ok(*value),
            _ => self.fault(path, FaultKind::FormatMismatch, rest.at),
        }
    }

    fn format<T>(
        &mut self,
        path: &mut Path,
        text: Value,
        parse: fn(&[u8]) -> Result<T, BadFormat>,
        at: At,
    ) -> Step<T> {
        let bytes = self
            .string(path, text, at)?
            .iter()
            .map(|byte| byte.constant().map(|byte| byte as u8))
            .collect::<Option<Vec<_>>>();
        match bytes.as_deref().map(parse) {
            Some(Ok(pieces)) => Ok(pieces),
            Some(Err(BadFormat::Invalid)) => self.fault(path, FaultKind::FormatMismatch, at),
            _ => self.unsupported(path, "this format", at),
        }
    }

    fn allocate(&mut self, path: &mut Path, size: Term, zeroed: bool, at: At) -> Step<Value> {
        // Allocation succeeds, but not for a size that was a negative number.
        self.support(
            path,
            size.at_most(1 << 40),
            "an allocation that no machine can grant",
            at,
        )?;
        let id = (0..)
            .map(ObjectId::Block)
            .find(|id| !self.objects.contains_key(id))
            .expect("some number is free");
        path.spend(self.objects.len() as u64 / 4)?;
        self.objects.insert(
            id,
            Object {
                size,
                read_only: false,
                contents: Contents::Cells(BTreeMap::new(), zeroed),
            },
        );
        Ok(Value::Pointer(id, 0.into()))
    }

    fn free(&mut self, path: &mut Path, block: Value, at: At) -> Step<Value> {
        match block {
            Value::Pointer(id @ (ObjectId::Block(_) | ObjectId::Null), offset) => {
                self.demand(path, offset.equals(0), FaultKind::InvalidFree, at)?;
                self.release(id);
                Ok(Value::Unset)
            }
            _ => self.fault(path, FaultKind::InvalidFree, at),
        }
    }
}
