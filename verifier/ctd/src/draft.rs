//! A partly written input, with constraints on its next byte.
//!
//! `ISEOF` and `MATCH` ask about bytes that do not exist yet. The writer picks an answer, and the
//! draft then rejects any write that contradicts it.

use crate::error::{Stop, fault, reject};
use crate::joined::Joined;

/// The size limit of a generated input. Only [`crate::InputGrammar::largest`] may exceed it.
pub(crate) const MAX_INPUT_BYTES: usize = 1 << 20;
/// The size limit of an input that [`crate::InputGrammar::largest`] writes.
pub const MAX_LARGEST_BYTES: usize = 32 << 20;
const END: usize = 256;

/// A set of possible next symbols, with one bit for each byte and a last one for the end of input.
pub(crate) struct Next([u64; END / 64 + 1]);

impl Next {
    const ANY: Self = Self([u64::MAX, u64::MAX, u64::MAX, u64::MAX, 1]);

    pub fn end() -> Self {
        Self([0, 0, 0, 0, 1])
    }

    pub fn one_of(bytes: &[u8]) -> Self {
        let mut set = [0; _];
        (bytes.iter()).for_each(|&byte| set[usize::from(byte / 64)] |= 1 << (byte % 64));
        Self(set)
    }

    /// Its members that are in `set`, or those that are not.
    fn restricted(&self, set: &Self, is_member: bool) -> Self {
        Self(std::array::from_fn(|word| {
            self.0[word] & if is_member { set.0[word] } else { !set.0[word] }
        }))
    }
}

pub(crate) struct Draft {
    pub text: Joined,
    /// The size limit, in bytes.
    pub limit: usize,
    allowed: Next,
}

impl Draft {
    pub fn new() -> Self {
        Self {
            text: Joined::default(),
            limit: MAX_INPUT_BYTES,
            allowed: Next::ANY,
        }
    }

    /// Starts again, with the memory that it has.
    pub fn clear(&mut self) {
        self.text.clear();
        self.allowed = Next::ANY;
    }

    pub fn admits(&self, text: &[u8]) -> bool {
        text.first()
            .is_none_or(|&byte| self.allowed.0[usize::from(byte / 64)] >> (byte % 64) & 1 == 1)
    }

    pub fn write(&mut self, text: &[u8]) -> Result<(), Stop> {
        if !self.admits(text) {
            return reject("this contradicts an earlier ISEOF or MATCH");
        }
        if self.text.len() + text.len() > self.limit {
            return fault("the input is too long");
        }
        if !text.is_empty() {
            self.allowed = Next::ANY;
        }
        self.text.bytes.extend_from_slice(text);
        Ok(())
    }

    pub fn start_part(&mut self) {
        self.text.start_part();
        self.allowed = Next::ANY;
    }

    pub fn end(&mut self) -> Result<(), Stop> {
        if self.comes_next(&Next::end(), || Ok(true))? {
            Ok(())
        } else {
            reject("more input was promised")
        }
    }

    /// Whether a member of `set` comes next. If earlier answers allow both outcomes, `pick`
    /// decides. The answer then constrains the next write.
    pub fn comes_next(
        &mut self,
        set: &Next,
        pick: impl FnOnce() -> Result<bool, Stop>,
    ) -> Result<bool, Stop> {
        let possible = |answer| self.allowed.restricted(set, answer).0 != [0; _];
        let answer = if possible(true) && possible(false) {
            pick()?
        } else {
            possible(true)
        };
        self.allowed = self.allowed.restricted(set, answer);
        Ok(answer)
    }
}
