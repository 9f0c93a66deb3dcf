//! A symbolic run as a machine for `proofmark_libc`, with one file for each of its traits.

mod bit_field;
mod blocks;
mod bytes;
mod files;
mod floats;
mod memory;
mod numeral;
mod printf;
mod runtime;
mod scanf;
mod sort;
mod span;
mod streams;
mod transfer;

use proofmark_ir::format::BadFormat;
use proofmark_ir::{Argument, At, Call, FaultKind, Kind, Library};
use proofmark_libc::Memory;
use proofmark_smt::Term;

use crate::{Path, Step, Thread, Value};

type Variadic<'a> = proofmark_libc::Variadic<'a, Value>;

/// A run in the middle of one library call, on one path.
struct LibraryCall<'a, 'c, 's> {
    thread: &'a mut Thread<'c>,
    path: &'a mut Path<'s>,
    function: Library,
    call: &'a Call,
}

impl LibraryCall<'_, '_, '_> {
    fn unmodelled<T>(&mut self) -> Step<T> {
        let name = self.function.name();
        self.unsupported(&format!("`{name}`, which the prover does not model"))
    }
}

impl Thread<'_> {
    pub(crate) fn library(
        &mut self,
        path: &mut Path,
        function: Library,
        values: &[Value],
        call: &Call,
    ) -> Step<Value> {
        self.rule_out_undefined_calls(path, function, values, call.at)?;
        let mut machine = LibraryCall {
            thread: self,
            path,
            function,
            call,
        };
        proofmark_libc::call(&mut machine, function, values, call)
    }

    /// Rules out the undefined calls that no access would show: a null pointer with a size of 0, and a conversion that
    /// writes to the format or to the text that is being read.
    fn rule_out_undefined_calls(
        &self,
        path: &mut Path,
        function: Library,
        values: &[Value],
        at: At,
    ) -> Step<()> {
        let (read, written) = match function.kinds() {
            [.., Kind::ScanFormat, Kind::Variadic] => values.split_at(function.parameters().len()),
            [Kind::Buffer, .., Kind::PrintFormat, _] => (&values[1..], &values[..1]),
            kinds if kinds.contains(&Kind::Size) && !function.may_free() => {
                let needed = values
                    .iter()
                    .zip(kinds)
                    .filter(|(_, kind)| !matches!(kind, Kind::Null | Kind::Input | Kind::Output));
                return { needed }.try_for_each(|(&value, _)| self.expect_object(path, value, at));
            }
            _ => return Ok(()),
        };
        let shares = |pair| matches!(pair, (Value::Pointer(one, _), Value::Pointer(other, _)) if one == other);
        let overlaps = read.iter().any(|one| {
            written
                .iter()
                .any(|other| shares((one.unconfined(), other.unconfined())))
        });
        self.support(
            path,
            (!overlaps).into(),
            &format!("a string that {} may both read and write", function.name()),
            at,
        )
    }

    fn expect_object(&self, path: &mut Path, value: Value, at: At) -> Step<()> {
        let is_lost =
            matches!(value.unconfined(), Value::Pointer(id, _) if !self.objects.contains_key(&id));
        self.doubt(
            path,
            (!is_lost).into(),
            "a null or dangling pointer given to a library function",
            at,
        )
    }

    /// Takes the next argument of `printf` or `scanf`, if it is what the format asks for.
    fn argument(
        &self,
        path: &mut Path,
        rest: &mut Variadic,
        fits: impl Fn(&Argument) -> bool,
    ) -> Step<Value> {
        (rest.take(fits)).or_else(|_| self.fault(path, FaultKind::FormatMismatch, rest.call.at))
    }

    /// Reads a string, or its first `most` bytes, for the call that `rest` belongs to.
    fn string(
        &mut self,
        path: &mut Path,
        text: Value,
        most: Option<Term>,
        rest: &Variadic,
    ) -> Step<Vec<Term>> {
        let mut machine = LibraryCall {
            thread: self,
            path,
            function: rest.function,
            call: rest.call,
        };
        proofmark_libc::read_string(&mut machine, text, most)
    }

    fn format<T>(
        &mut self,
        path: &mut Path,
        text: Value,
        parse: fn(&[u8]) -> Result<T, BadFormat>,
        rest: &Variadic,
    ) -> Step<T> {
        let at = rest.call.at;
        let bytes = self
            .string(path, text, None, rest)?
            .iter()
            .map(|byte| byte.constant().map(|byte| byte as u8))
            .collect::<Option<Vec<_>>>();
        match bytes.as_deref().map(parse) {
            Some(Ok(pieces)) => Ok(pieces),
            Some(Err(BadFormat::Invalid)) => self.fault(path, FaultKind::FormatMismatch, at),
            _ => self.unsupported(path, "this format", at),
        }
    }
}
