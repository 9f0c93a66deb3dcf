//! Models of the C library, with one file for each header or family. A fault inside a model is
//! reported at the call.

pub(crate) mod math;
mod printf;
mod reader;
mod scanf;
mod stdio;
mod stdlib;
mod string;

use proofmark_ir::{Argument, At, Call, FaultKind, Library, Scalar, arith, ctype};

use crate::value::Value;
use crate::{Ending, Machine, Step};
pub(crate) use reader::Reader;

const EOF: u64 = -1i64 as u64;

/// The arguments of a call that follow its format.
struct Variadic<'a> {
    values: &'a [Value],
    declared: &'a [Argument],
    function: Library,
    at: At,
}

impl Machine<'_> {
    pub(crate) fn library(
        &mut self,
        function: Library,
        values: &[Value],
        call: &Call,
    ) -> Step<Value> {
        let (at, count) = (call.at, function.parameters().len());
        self.spend(4)?;
        if function == Library::Exit {
            return Err(Box::new(Ending::Exit(self.exit_status(values[0], at))));
        }
        // These functions are pure, so an uninitialized argument only propagates to the result.
        let computes = matches!(
            function,
            Library::Math1(..)
                | Library::Math2(..)
                | Library::Ldexp
                | Library::Abs
                | Library::Labs
                | Library::Fabsl
                | Library::Floorl
                | Library::Ceill
                | Library::Sqrtl
        );
        if let Some(unset) = Value::first_marked(values).filter(|_| computes) {
            return Ok(unset);
        }
        if let (Library::Frexp | Library::Modf, &[unset, place]) = (function, values)
            && !unset.is_defined()
        {
            let ty = if function == Library::Frexp {
                Scalar::INT
            } else {
                Scalar::DOUBLE
            };
            return self
                .store(self.require_defined(place, at)?, ty, unset, at)
                .map(|()| unset);
        }
        if self.exact.is_some()
            && let Some(result) = self.exact_math(function, values, at)
        {
            return result;
        }
        let adapted = self.for_library(function, values, &call.arguments, at)?;
        let values = adapted.as_deref().unwrap_or(values);
        let mut fixed = [0; Library::MAX_PARAMETERS];
        for (bits, value) in fixed.iter_mut().zip(&values[..count]) {
            *bits = self.require_defined(*value, at)?;
        }
        let [a, b, c, ..] = fixed;
        let rest = Variadic {
            values: &values[count..],
            declared: &call.arguments[count..],
            function,
            at,
        };
        use Library as L;
        let result = match function {
            L::Printf | L::Fprintf | L::Puts | L::Fputs | L::Putchar | L::Fputc | L::Fflush => {
                self.output(function, [a, b], rest)?
            }
            L::Scanf
            | L::Fscanf
            | L::Getchar
            | L::Fgetc
            | L::Ungetc
            | L::Fgets
            | L::Gets
            | L::Feof => self.input(function, [a, b, c], rest)?,
            L::Sprintf => self.print_into(a, u64::MAX, b, rest)?,
            L::Snprintf => self.print_into(a, b, c, rest)?,
            L::Sscanf => {
                let mut text = Reader::new(self.string(a, at)?);
                self.scan(&mut text, false, b, rest)?
            }
            L::Strlen
            | L::Strcmp
            | L::Strncmp
            | L::Strcasecmp
            | L::Strchr
            | L::Strrchr
            | L::Strstr
            | L::Strspn
            | L::Strcspn
            | L::Strpbrk
            | L::Memcmp
            | L::Memchr => {
                self.trace_search(function, [a, b, c], call);
                self.search(function, [a, b, c], at)?
            }
            L::Strcpy
            | L::Strncpy
            | L::Strcat
            | L::Strncat
            | L::Strtok
            | L::Strdup
            | L::Memset
            | L::Memcpy
            | L::Memmove => self.edit(function, [a, b, c], at)?,
            L::Malloc | L::Calloc | L::Realloc | L::Free => self.heap(function, [a, b], at)?,
            L::Atoi | L::Atol | L::Atof | L::Strtol | L::Strtoul | L::Strtod => {
                self.number(function, [a, b, c], at)?
            }
            L::Qsort => self.sort(fixed, at)?,
            L::Bsearch => self.bisect(fixed, at)?,
            L::Abort => return Err(Box::new(Ending::Abort)),
            L::AssertFail => return Err(self.failed_assertion(a, at)?),
            L::Abs | L::Labs => return self.magnitude(function, a, at),
            L::Fabsl | L::Floorl | L::Ceill | L::Sqrtl => {
                return self.extended_math(function, values[0]);
            }
            L::Frexp | L::Modf => self.split_float(function, [a, b], at)?,
            L::Ldexp => arith::ldexp(f64::from_bits(a), b as i32).to_bits(),
            L::Math1(function, float) => float.bits(math::unary(function, float, float.value(a))),
            L::Math2(function, float) => float.bits(math::binary(
                function,
                float,
                float.value(a),
                float.value(b),
            )),
            L::Tolower | L::Toupper | L::Isdigit if !ctype::DOMAIN.contains(&(a as i32)) => {
                if function == L::Isdigit {
                    0
                } else {
                    a
                }
            }
            _ if !ctype::DOMAIN.contains(&(a as i32)) => {
                return Err(self.fault(
                    FaultKind::OutOfBounds,
                    at,
                    format!(
                        "passes {} to a function of ctype.h, which takes only a character or EOF",
                        a as i32
                    ),
                ));
            }
            _ => ctype::apply(function, a as i32)
                .ok_or_else(|| self.unsupported(function.name(), at))? as u64,
        };
        Ok(Value::of(result))
    }

    /// Takes the next argument of `printf` or `scanf`, if it is what the format asks for.
    fn argument(
        &self,
        rest: &mut Variadic,
        wanted: &str,
        fits: impl Fn(&Argument) -> bool,
    ) -> Step<u64> {
        self.whole_argument(rest, wanted, fits)
            .map(|value| value.bits)
    }

    /// Like [`Self::argument`], but returns the whole value, which a `long double` needs.
    fn whole_argument(
        &self,
        rest: &mut Variadic,
        wanted: &str,
        fits: impl Fn(&Argument) -> bool,
    ) -> Step<Value> {
        let mismatch = |given: String| {
            let name = rest.function.name();
            self.fault(
                FaultKind::FormatMismatch,
                rest.at,
                format!("gives {name} {given} where its format asks for {wanted}"),
            )
        };
        match (
            rest.values.split_off_first(),
            rest.declared.split_off_first(),
        ) {
            (Some(value), Some(declared)) if fits(declared) => {
                self.require_defined(*value, rest.at).map(|_| *value)
            }
            (
                _,
                Some(Argument {
                    pointee: Some(pointee),
                    ..
                }),
            ) => Err(mismatch(format!("a pointer to {}", pointee.name()))),
            (_, Some(declared)) => Err(mismatch(format!("a value of type {}", declared.ty.name()))),
            (_, None) => Err(mismatch("nothing".to_owned())),
        }
    }

    fn bad_format(
        &self,
        error: proofmark_ir::format::BadFormat,
        rest: &Variadic,
    ) -> Box<crate::Ending> {
        let name = rest.function.name();
        match error {
            proofmark_ir::format::BadFormat::Invalid => self.fault(
                FaultKind::FormatMismatch,
                rest.at,
                format!("gives {name} a % that starts no valid conversion"),
            ),
            proofmark_ir::format::BadFormat::Unmodelled => {
                self.unsupported(format!("a conversion in the format of {name}"), rest.at)
            }
        }
    }
}
