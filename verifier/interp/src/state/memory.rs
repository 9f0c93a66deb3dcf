//! An object in memory: its bytes, and a mark for each.

use proofmark_ir::At;

use crate::value::Mark;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Static,
    Stack,
    /// A heap block, with the line that allocated it.
    Heap(At),
    /// Null, a function, a stream or an undefined variable. It has an address but no bytes.
    Foreign,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Object<'p> {
    pub name: &'p str,
    pub storage: Storage,
    pub alive: bool,
    pub read_only: bool,
    /// What `Mark::UNTOUCHED` stands for.
    pub untouched: Mark,
    pub bytes: Vec<u8>,
    pub marks: Vec<u16>,
}

impl Object<'_> {
    pub fn is_block(&self) -> bool {
        self.alive && matches!(self.storage, Storage::Heap(_))
    }

    #[inline]
    pub fn mark(&self, offset: usize) -> Mark {
        match Mark(self.marks[offset]) {
            Mark::UNTOUCHED => self.untouched,
            mark => mark,
        }
    }
}
