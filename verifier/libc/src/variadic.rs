//! The arguments that a call has not used yet.

use proofmark_ir::{Argument, Call, Library};

/// The remaining arguments, with the types that the caller gave them. A variadic function receives
/// those after its last parameter.
#[derive(Clone, Copy)]
pub struct Variadic<'a, V> {
    pub values: &'a [V],
    pub declared: &'a [Argument],
    pub function: Library,
    pub call: &'a Call,
}

impl<'a, V: Copy> Variadic<'a, V> {
    pub(crate) fn new(function: Library, values: &'a [V], call: &'a Call) -> Self {
        Self {
            values,
            declared: &call.arguments,
            function,
            call,
        }
    }

    /// Takes the argument for a parameter, which every call has.
    #[inline]
    pub(crate) fn fixed(&mut self) -> V {
        let value = self.values[0];
        self.skip(1);
        value
    }

    #[inline]
    pub fn skip(&mut self, count: usize) {
        (self.values, self.declared) = (&self.values[count..], &self.declared[count..]);
    }

    /// Takes the next argument if its type `fits`. The error holds what was given instead.
    #[inline]
    pub fn take(&mut self, fits: impl Fn(&Argument) -> bool) -> Result<V, Option<&'a Argument>> {
        match self.declared.first() {
            Some(declared) if fits(declared) => Ok(self.fixed()),
            other => Err(other),
        }
    }
}
