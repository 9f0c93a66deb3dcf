//! The C library. Each function is written once, and both the interpreter and the prover run it.
//!
//! A function is ordinary code over a machine `m`. Its numbers may be unknown, so it branches only
//! through [`Memory::decide`], where the prover follows each answer that is possible. Every access
//! goes through the machine, which checks bounds and initialization, and reports a fault at the call.
//!
//! There is one file for each header, or for each part of a large one. The table in `verifier/ir/src/library/table.rs` names each
//! function's file and parameters, and [`call`] is generated from it. So a row without its function
//! does not compile.

mod bit_field;
mod ctype;
mod descriptors;
mod environment;
mod files;
pub mod math;
mod memory;
pub mod numeral;
mod open_files;
mod reading;
mod sort;
mod stdarg;
mod stdio;
mod stdlib;
mod string;
mod variadic;

use proofmark_ir::{Call, Int, Library, library_table};

pub use bit_field::Bits;
pub use environment::{Environment, Folder};
pub use files::Pointee;
pub use math::Floats;
pub use memory::Memory;
pub use open_files::{
    Descriptor, Direction, Files, Mode, OpenFile, OpenFiles, STDERR, STDIN, STDOUT, Target, Whence,
};
pub use stdio::{Source, Streams};
pub use stdlib::Runtime;
pub use string::read_string;
pub use variadic::Variadic;

/// The next argument, in the form in which a definition takes a parameter of this kind: a number for
/// an integer, and otherwise the machine's own value.
macro_rules! argument {
    (Int, $($context:tt)*) => { argument!(@number I32, $($context)*) };
    (Character, $($context:tt)*) => { argument!(@number I32, $($context)*) };
    (Descriptor, $($context:tt)*) => { argument!(@number I32, $($context)*) };
    (Base, $($context:tt)*) => { argument!(@number I32, $($context)*) };
    (Unsigned, $($context:tt)*) => { argument!(@number U32, $($context)*) };
    (Long, $($context:tt)*) => { argument!(@number I64, $($context)*) };
    (Size, $($context:tt)*) => { argument!(@number U64, $($context)*) };
    (TypeCode, $($context:tt)*) => { argument!(@number I32, $($context)*) };
    (ArgumentList, $m:ident, $rest:ident) => { ($rest.fixed(), $rest) };
    (Variadic, $m:ident, $rest:ident) => { $rest };
    (@number $int:ident, $m:ident, $rest:ident) => {
        match M::number($rest.fixed(), Int::$int) {
            Some(number) => number,
            None => return $m.unsupported("a pointer that is used as a number"),
        }
    };
    ($other:ident, $m:ident, $rest:ident) => { $rest.fixed() };
}

/// The value of a call. A definition whose result is `Void` returns `()`.
macro_rules! result {
    (Void, $call:expr) => {
        $call.map(|()| M::null())
    };
    ($other:ident, $call:expr) => {
        $call
    };
}

macro_rules! dispatch {
    ($($header:ident { $(
        $variant:ident $name:ident $(| $alias:ident)* ($($parameter:ident),*) -> $result:ident,
        $effect:ident, $built_in:ident, $properties:tt;
    )* })*) => {
        /// Runs a library function. The types of the arguments must match its parameters.
        pub fn call<M: Streams + Runtime + Floats + Bits>(
            m: &mut M,
            function: Library,
            values: &[M::Value],
            call: &Call,
        ) -> Result<M::Value, M::Stop> {
            let mut rest = Variadic::new(function, values, call);
            if m.open_files().last_error.is_some() && function.may_change_errno() {
                m.open_files().last_error = None;
            }
            match function {
                $($(Library::$variant => {
                    result!($result, $header::$name(m, $(argument!($parameter, m, rest)),*))
                })*)*
                Library::Math1(function, float) => m.unary(function, float, values[0]),
                Library::Math2(function, float) => m.binary(function, float, [values[0], values[1]]),
            }
        }
    };
}

library_table!(dispatch);
