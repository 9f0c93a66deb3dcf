//! The files of a run, and its position in each one that is open.

use std::collections::BTreeMap;

use proofmark_libc::{Descriptor, Environment, OpenFiles};

use super::reader::Reader;

#[derive(Default)]
pub(crate) struct Files {
    pub open: OpenFiles,
    pub environment: Option<Environment>,
    /// The contents of every file, by its path.
    pub contents: BTreeMap<String, Vec<u8>>,
    /// The open files, apart from the standard ones.
    pub handles: BTreeMap<Descriptor, Handle>,
    pub stderr: Vec<u8>,
}

pub(crate) struct Handle {
    pub path: String,
    /// Its position is also where the next write goes.
    pub reader: Reader,
    /// Whether the file was written after `reader` got its copy of the bytes.
    pub is_stale: bool,
    /// The address of its `FILE`, if it is a stream.
    pub stream: Option<u64>,
}
