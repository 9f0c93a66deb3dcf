//! Symbolic models of the C library. Each is tested against the interpreter's.

mod blocks;
mod ctype;
mod printf;
mod scanf;
mod span;
mod string;

use proofmark_ir::arith::Trap;
use proofmark_ir::format::BadFormat;
use proofmark_ir::{Argument, At, Call, FaultKind, Int, Library, Stream};

use crate::program_info::Site;
use crate::{Ending, Path, Step, Thread, Value, float, integer};

/// The arguments of a call that follow its format.
#[derive(Clone, Copy)]
struct Variadic<'a> {
    values: &'a [Value],
    declared: &'a [Argument],
    at: At,
}

impl Variadic<'_> {
    /// Drops arguments that a suspended call has used already.
    fn skip(&mut self, count: usize) {
        (self.values, self.declared) = (&self.values[count..], &self.declared[count..]);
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
        use Library as L;
        let (at, count) = (call.at, function.parameters().len());
        let rest = Variadic {
            values: &values[count..],
            declared: &call.arguments[count..],
            at,
        };
        let (stdin, stdout) = (Value::Stream(Stream::Input), Value::Stream(Stream::Output));
        self.rule_out_undefined_calls(path, function, values, at)?;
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
            // Flushing the input would drop what `ungetc` put back.
            (L::Fflush, &[stream @ Value::Stream(_)])
                if stream != stdin || self.reader.pending.is_empty() =>
            {
                0.into()
            }
            (L::Sprintf, &[buffer, format]) => self.print_into(path, buffer, None, format, rest)?,
            (L::Snprintf, &[buffer, Value::Number(room), format]) => {
                self.print_into(path, buffer, Some(room), format, rest)?
            }
            (L::Scanf, &[format]) => self.scan_input(path, format, rest)?,
            (L::Fscanf, &[stream, format]) if stream == stdin => {
                self.scan_input(path, format, rest)?
            }
            (L::Sscanf, &[text, format]) => {
                self.reading(path, text, at, |this, path, automaton| {
                    this.scan(path, automaton, format, rest)
                })?
            }
            (L::Atoi | L::Atol, &[text]) => self.parse_integer(
                path,
                text,
                Value::null(),
                if function == L::Atoi {
                    Int::I32
                } else {
                    Int::I64
                },
                at,
            )?,
            (L::Strtol, &[text, end, Value::Number(base)]) if base.constant() == Some(10) => {
                self.parse_integer(path, text, end, Int::I64, at)?
            }
            (L::Ungetc, &[Value::Number(character), stream]) if stream == stdin => {
                self.unget(path, character)?
            }
            (L::Getchar | L::Fgetc, given) if given.iter().all(|stream| *stream == stdin) => {
                self.get_character(path, at)?.unwrap_or((-1).into())
            }
            (L::Fgets, &[buffer, Value::Number(size), stream]) if stream == stdin => {
                return self.get_line(path, buffer, Some(size), at);
            }
            (
                L::Strlen
                | L::Strcasecmp
                | L::Memcmp
                | L::Memchr
                | L::Strtok
                | L::Strcmp
                | L::Strncmp
                | L::Strchr
                | L::Strrchr
                | L::Strstr
                | L::Strspn
                | L::Strcspn
                | L::Strpbrk,
                given,
            ) => return self.search_string(path, function, given, at),
            (L::Strcpy | L::Strcat, &[to, from]) => {
                return self.copy_string(path, function, [to, from], None, at);
            }
            (L::Strncpy | L::Strncat, &[to, from, Value::Number(most)]) => {
                return self.copy_string(path, function, [to, from], Some(most), at);
            }
            (L::Strdup, &[text]) => {
                let size = self.length(path, text, at)? + 1.into();
                let copy = self.allocate(path, size, false, at)?;
                return self.copy_string(path, L::Strcpy, [copy, text], None, at);
            }
            (L::Memset, &[target, Value::Number(byte), Value::Number(size)]) => {
                return self.fill(path, target, byte, size, at);
            }
            (L::Memcpy | L::Memmove, &[to, from, Value::Number(size)]) => {
                let size = self.small(path, size, at)?;
                self.keep_apart(
                    path,
                    to,
                    from,
                    if function == L::Memcpy { size } else { 0 },
                    at,
                )?;
                return self.move_bytes(path, to, from, size, at).map(|()| to);
            }
            (L::Qsort, &[base, Value::Number(count), Value::Number(size), comparator]) => {
                return self.sort(path, base, [count, size], comparator, at);
            }
            (
                L::Bsearch,
                &[
                    key,
                    base,
                    Value::Number(count),
                    Value::Number(size),
                    comparator,
                ],
            ) => return self.bisect(path, [key, base], [count, size], comparator, at),
            (L::Gets, &[buffer]) => return self.get_line(path, buffer, None, at),
            (L::Realloc, &[block, Value::Number(size)]) => {
                return self.reallocate(path, block, size, at);
            }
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
                    &mut self.guard(Site::Call(call), at),
                    value.below(0).choose(-value, value),
                    ty,
                    Trap::Overflow,
                )?
            }
            (L::Math1(..), &[Value::Number(key)]) => float::math(path, function, &[key], call)?,
            (L::Math2(..), &[Value::Number(left), Value::Number(right)]) => {
                float::math(path, function, &[left, right], call)?
            }
            (L::Frexp | L::Modf, &[Value::Number(key), place]) => {
                let (fraction, ty, rest) = float::take_apart(path, function, key)?;
                self.store(path, place, ty, Value::Number(rest), at)?;
                fraction
            }
            (L::Ldexp, &[Value::Number(key), Value::Number(exponent)]) => {
                float::scale(key, exponent)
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
            _ => return self.unmodelled(path, function, at),
        };
        Ok(Value::Number(number))
    }

    /// Rules out the undefined calls that the models would not notice: a null pointer with a size of 0, and a
    /// conversion that writes to the format or to the text that is being read.
    fn rule_out_undefined_calls(
        &self,
        path: &mut Path,
        function: Library,
        values: &[Value],
        at: At,
    ) -> Step<()> {
        use Library as L;
        let (read, written) = match function {
            L::Memcpy
            | L::Memmove
            | L::Memset
            | L::Memcmp
            | L::Memchr
            | L::Strncpy
            | L::Strncat
            | L::Strncmp
            | L::Qsort
            | L::Bsearch => {
                return values
                    .iter()
                    .try_for_each(|&value| self.expect_object(path, value, at));
            }
            L::Scanf | L::Fscanf | L::Sscanf => values.split_at(function.parameters().len()),
            L::Sprintf | L::Snprintf => (&values[1..], &values[..1]),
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

    fn unmodelled<T>(&self, path: &mut Path, function: Library, at: At) -> Step<T> {
        self.unsupported(
            path,
            &format!("`{}`, which the prover does not model", function.name()),
            at,
        )
    }
}
