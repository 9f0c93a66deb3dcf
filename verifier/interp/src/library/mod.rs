//! The interpreter as a machine for `proofmark_libc`, with one file for each of its traits. A fault
//! inside a library function is reported at the call.

mod bit_field;
mod files;
mod floats;
mod memory;
mod printf;
mod runtime;
mod scanf;
mod streams;

use std::fmt::Display;
use std::rc::Rc;

use proofmark_ir::format::BadFormat;
use proofmark_ir::{Argument, At, Call, FaultKind, Kind, Library, Property, Scalar};
use proofmark_libc::{Descriptor, STDIN, STDOUT};

use crate::print::STEPS_PER_CALL;
use crate::state::cache::{Cache, Formats};
use crate::value::{Address, Value};
use crate::{Ending, Form, Machine, Step, Storage};

type Variadic<'a> = proofmark_libc::Variadic<'a, Value>;

/// A machine in the middle of one library call.
struct LibraryCall<'m, 'p> {
    machine: &'m mut Machine<'p>,
    function: Library,
    /// This is a reference because a trace identifies a place by its address.
    at: &'m At,
    /// The line or the block that is being read. It is stored as a whole.
    line: Vec<u8>,
    /// The file that the call reads, and the one that it prints to.
    source: Option<Descriptor>,
    sink: Descriptor,
}

impl<'p> Machine<'p> {
    fn calling<'m>(&'m mut self, function: Library, at: &'m At) -> LibraryCall<'m, 'p> {
        LibraryCall {
            machine: self,
            function,
            at,
            line: Vec::new(),
            source: None,
            sink: STDOUT,
        }
    }

    pub(crate) fn library(
        &mut self,
        function: Library,
        values: &[Value],
        call: &Call,
    ) -> Step<Value> {
        let at = call.at;
        self.spend(STEPS_PER_CALL)?;
        if let Some(marked) = Value::first_marked(values)
            && self.passes_on_mark(function, values, at)?
        {
            return Ok(marked);
        }
        let adapted = self.for_library(function, values, &call.arguments, at)?;
        let values = adapted.as_deref().unwrap_or(values);
        for (kind, value) in function.kinds().iter().zip(values) {
            if !matches!(kind, Kind::Status | Kind::Copied | Kind::Variadic) {
                self.require_defined(*value, at)?;
            }
        }
        let start = self.stdin.position;
        let mut calling = self.calling(function, &call.at);
        let result = proofmark_libc::call(&mut calling, function, values, call);
        // `scanf` logs each of its conversions itself.
        if calling.source == Some(STDIN)
            && self.log.is_some()
            && function.has(Property::ReadsInput)
            && !function.is_variadic()
        {
            let is_line = function.has_parameter(Kind::Buffer) || function == Library::Getline;
            let form = if is_line { Form::Line } else { Form::Character };
            self.log_read((at, 0), form, start..self.stdin.position);
        }
        if let (Library::Math1(..) | Library::Math2(..), Ok(result)) = (function, &result) {
            self.note_math(function, call, values, *result);
        }
        result
    }

    /// Whether a call with a marked argument only passes the mark on to its result. A function that
    /// splits a float also stores the mark as its second result.
    #[cold]
    fn passes_on_mark(&mut self, function: Library, values: &[Value], at: At) -> Step<bool> {
        let stored = match function.kinds() {
            [Kind::Double, Kind::IntOut] if !values[0].is_defined() => Scalar::INT,
            [Kind::Double, Kind::DoubleOut] if !values[0].is_defined() => Scalar::DOUBLE,
            _ => return Ok(function.has(Property::Arithmetic)),
        };
        let place = self.require_defined(values[1], at)?;
        self.store(place, stored, values[0], at).map(|()| true)
    }

    /// Reads a string, without its terminator.
    pub fn string(&mut self, address: u64, at: At) -> Step<Vec<u8>> {
        self.bounded_string(address, None, at)
    }

    fn bounded_string(&mut self, address: u64, most: Option<usize>, at: At) -> Step<Vec<u8>> {
        let (text, most) = (Value::of(address), most.map(|most| most as i128));
        proofmark_libc::read_string(&mut self.calling(Library::Strlen, &at), text, most)
    }

    /// Takes the next argument of `printf` or `scanf`, if it is what the format asks for.
    fn argument(
        &self,
        rest: &mut Variadic,
        wanted: impl Display,
        fits: impl Fn(&Argument) -> bool,
    ) -> Step<Value> {
        let at = rest.call.at;
        let given = match rest.take(fits) {
            Ok(value) => return self.require_defined(value, at).map(|_| value),
            Err(Some(Argument {
                pointee: Some(pointee),
                ..
            })) => format!("a pointer to {}", pointee.name()),
            Err(Some(declared)) => format!("a value of type {}", declared.ty.name()),
            Err(None) => "nothing".to_owned(),
        };
        let name = rest.function.name();
        let description = format!("gives {name} {given} where its format asks for {wanted}");
        Err(self.fault(FaultKind::FormatMismatch, at, description))
    }

    /// The pieces of the format at `address`. One that cannot change is parsed only once.
    #[inline]
    fn parsed<T>(
        &mut self,
        address: u64,
        rest: &Variadic,
        known: impl Fn(&Cache) -> &Formats<T>,
        parse: fn(&[u8]) -> Result<Vec<T>, BadFormat>,
    ) -> Step<Rc<[T]>> {
        if let Some(pieces) = known(&self.cache).borrow().get(&address) {
            return Ok(pieces.clone());
        }
        // A confined pointer has no object here. It may mean something else in another run.
        let object = self.objects.get(Address::of(address).object);
        let is_constant = object.is_some_and(|it| it.read_only && it.storage == Storage::Static);
        // Reading a constant costs no steps, since bytecode has read it beforehand.
        let step_cost = self.step_cost;
        self.step_cost *= u64::from(!is_constant);
        let text = self.string(address, rest.call.at);
        self.step_cost = step_cost;
        let pieces: Rc<[T]> = (parse(&text?).map_err(|error| self.bad_format(error, rest))?).into();
        if is_constant {
            known(&self.cache)
                .borrow_mut()
                .insert(address, pieces.clone());
        }
        Ok(pieces)
    }

    fn bad_format(&self, error: BadFormat, rest: &Variadic) -> Box<Ending> {
        let name = rest.function.name();
        match error {
            BadFormat::Invalid => self.fault(
                FaultKind::FormatMismatch,
                rest.call.at,
                format!("gives {name} a % that starts no valid conversion"),
            ),
            BadFormat::Unmodelled => self.unsupported(
                format!("a conversion in the format of {name}"),
                rest.call.at,
            ),
        }
    }
}
