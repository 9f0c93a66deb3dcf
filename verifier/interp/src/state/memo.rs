//! The results of one pure function, in a direct-mapped table: a new result replaces the one in its place.

use std::cell::{Cell, OnceCell};

use crate::value::Value;

/// The most parameters of a function that is memoized.
pub(crate) const MAX_PARAMETERS: usize = 3;
const ENTRIES: usize = 1 << 15;

/// The arguments of a call, and then zeros.
#[derive(Clone, Copy, Default)]
pub(crate) struct Key([u64; MAX_PARAMETERS]);

#[derive(Clone, Copy, Default)]
pub(crate) struct Entry {
    pub key: Key,
    pub result: u64,
    /// What the call would cost without any memo. It is 0 only in an empty entry.
    pub cost: u64,
}

#[derive(Default)]
pub(crate) struct Memo(OnceCell<Vec<Cell<Entry>>>);

impl Key {
    /// `None` if an argument is marked.
    #[inline(always)]
    pub fn of(arguments: &[Value]) -> Option<Self> {
        let bits = |position| match arguments.get(position) {
            Some(&value) => Value::is_defined(value).then_some(value.bits),
            None => Some(0),
        };
        Some(Self([bits(0)?, bits(1)?, bits(2)?]))
    }

    /// Consecutive first arguments get consecutive places, so a range of them has no collision.
    #[inline(always)]
    fn place(self) -> usize {
        let [first, second, third] = self.0;
        let mixed =
            (first >> 32 ^ second ^ third.rotate_left(24)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        first.wrapping_add(mixed >> 49) as usize % ENTRIES
    }
}

impl Memo {
    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<Entry> {
        let entry = self.0.get()?.get(key.place())?.get();
        let ([a, b, c], [x, y, z]) = (entry.key.0, key.0);
        (a == x && b == y && c == z && entry.cost > 0).then_some(entry)
    }

    pub fn insert(&self, entry: Entry) {
        let entries = self.0.get_or_init(|| vec![Cell::default(); ENTRIES]);
        entries[entry.key.place()].set(entry);
    }
}
