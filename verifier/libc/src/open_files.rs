//! The table of open files, which streams and descriptors share.
//!
//! No buffer is modelled: a write takes effect at once. That is what glibc's streams do, as long as the program exits
//! normally and nothing can see a buffer's contents in the meantime. So a run is unsupported where something could:
//! if a file that is being written is opened twice, or a descriptor is used while its stream may hold bytes.

use std::collections::BTreeSet;

use proofmark_ir::Number;
use proofmark_ir::errno::ENOENT;

use crate::environment::Environment;
use crate::memory::{Memory, Step};
use crate::string::read_string;

/// An index into the table. A stream has one too.
pub type Descriptor = usize;

pub const STDIN: Descriptor = 0;
pub const STDOUT: Descriptor = 1;
pub const STDERR: Descriptor = 2;
/// A run that opens more files is unsupported. The sandbox allows twice as many.
pub(crate) const MAX_OPEN: usize = 32;

/// What an open file reads or writes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    Standard(Descriptor),
    File(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Read,
    Write,
}

/// How a file is opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mode {
    pub reads: bool,
    pub writes: bool,
    pub appends: bool,
    pub creates: bool,
    pub truncates: bool,
    /// Whether it has a `FILE`.
    pub is_stream: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OpenFile {
    pub target: Target,
    pub mode: Mode,
    /// The kind of bytes that its stream's buffer may hold. It is tracked only where that matters: for the standard
    /// streams, and for one that both reads and writes.
    pub buffer: Option<Direction>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OpenFiles {
    pub table: Vec<Option<OpenFile>>,
    /// The paths of the files that the run has created or truncated.
    pub created: BTreeSet<String>,
    /// Why a call failed, for as long as `errno` is sure to hold that. A program need not name `errno` to call `perror`.
    pub last_error: Option<i32>,
}

impl Default for OpenFiles {
    fn default() -> Self {
        let standard = |descriptor| OpenFile {
            target: Target::Standard(descriptor),
            mode: Mode {
                reads: descriptor == STDIN,
                writes: descriptor != STDIN,
                is_stream: true,
                ..Mode::default()
            },
            buffer: None,
        };
        Self {
            table: Vec::from([STDIN, STDOUT, STDERR].map(standard).map(Some)),
            created: BTreeSet::new(),
            last_error: None,
        }
    }
}

impl Mode {
    pub(crate) fn allows(self, direction: Direction) -> bool {
        match direction {
            Direction::Read => self.reads,
            Direction::Write => self.writes,
        }
    }
}

impl OpenFiles {
    pub fn get(&self, descriptor: Descriptor) -> Option<&OpenFile> {
        self.table.get(descriptor)?.as_ref()
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, descriptor: Descriptor) -> Option<&mut OpenFile> {
        self.table.get_mut(descriptor)?.as_mut()
    }

    /// Forgets what the standard streams' buffers hold. Only the use of their descriptors asks for that.
    pub fn forget_standard_buffers(&mut self) {
        (self.table[..=STDERR].iter_mut().flatten()).for_each(|file| file.buffer = None);
    }
}

/// The place from which `fseek` counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Whence {
    Start,
    Current,
    End,
}

/// A machine's files. The table is the same for every machine, and each has its own contents and positions.
pub trait Files: Memory {
    fn open_files(&mut self) -> &mut OpenFiles;
    /// `None` unless the run is that of a whole program.
    fn environment(&self) -> Option<&Environment>;

    /// Opens a file as `descriptor`. `is_new` says that this call creates or truncates it.
    fn open(
        &mut self,
        descriptor: Descriptor,
        path: &str,
        mode: Mode,
        is_new: bool,
    ) -> Step<Self, ()>;
    /// Closes a file that is not a standard one. Every pointer to its stream then dangles.
    fn close(&mut self, descriptor: Descriptor) -> Step<Self, ()>;
    /// Makes the `FILE` of a file that has just been opened.
    fn make_stream(&mut self, descriptor: Descriptor) -> Step<Self>;

    /// Moves the position in a file, and forgets its end-of-file flag and what was pushed back. Returns `false`, and does
    /// nothing, if the position would be negative.
    fn seek(
        &mut self,
        descriptor: Descriptor,
        offset: Self::Number,
        whence: Whence,
    ) -> Step<Self, bool>;
    fn tell(&mut self, descriptor: Descriptor) -> Step<Self, Self::Number>;
}

/// Records why a call fails.
pub(crate) fn fail<M: Files>(m: &mut M, error: i32) -> Step<M, ()> {
    m.open_files().last_error = Some(error);
    m.set_errno(error)
}

/// Reads a string whose every byte must be known.
pub(crate) fn known_string<M: Memory>(m: &mut M, text: M::Value, what: &str) -> Step<M, Vec<u8>> {
    let bytes = read_string(m, text, None)?.into_iter();
    let known = bytes.map(|byte| Some(Into::<M::Number>::into(byte).constant()? as u8));
    match known.collect() {
        Some(bytes) => Ok(bytes),
        None => m.unsupported(&format!("{what} that depends on the input")),
    }
}

/// Opens the file that the string `name` names. `None` if there is no such file.
pub(crate) fn open<M: Files>(m: &mut M, name: M::Value, mode: Mode) -> Step<M, Option<Descriptor>> {
    // Linux refuses a null name, and programs that pass a missing argument rely on that.
    if M::is_null(name) {
        return m.unsupported("a null pointer as the name of a file");
    }
    let name = known_string(m, name, "a file's name")?;
    let Some(folder) = m.environment().and_then(|it| it.folder.as_ref()) else {
        return m.unsupported("a file that is opened here");
    };
    let Some(path) = folder.path(&name) else {
        if name.is_empty() {
            return fail(m, ENOENT).map(|()| None);
        }
        return m.unsupported("a file that is large, or may lie outside the program's folder");
    };
    let exists = folder.files.contains(&path) || m.open_files().created.contains(&path);
    if !exists && !mode.creates {
        return fail(m, ENOENT).map(|()| None);
    }
    let (target, table) = (Target::File(path.clone()), &m.open_files().table);
    let clashes = |other: &OpenFile| other.target == target && (other.mode.writes || mode.writes);
    if table.iter().flatten().any(clashes) {
        return m.unsupported("a file that is opened twice while it is written");
    }
    let descriptor = table
        .iter()
        .position(Option::is_none)
        .unwrap_or(table.len());
    if descriptor <= STDERR {
        return m.unsupported("a file that takes the place of a standard stream");
    }
    if descriptor >= MAX_OPEN {
        return m.unsupported("so many open files");
    }
    let is_new = !exists || mode.truncates;
    m.open(descriptor, &path, mode, is_new)?;
    let OpenFiles { table, created, .. } = m.open_files();
    created.extend(is_new.then_some(path));
    table.resize(table.len().max(descriptor + 1), None);
    table[descriptor] = Some(OpenFile {
        target,
        mode,
        buffer: None,
    });
    Ok(Some(descriptor))
}

pub(crate) fn close<M: Files>(m: &mut M, descriptor: Descriptor) -> Step<M, ()> {
    if descriptor > STDERR {
        m.close(descriptor)?;
    } else if m.environment().is_none() {
        return m.unsupported("a standard stream that is closed here");
    }
    let table = &mut m.open_files().table;
    table[descriptor] = None;
    while table.len() > STDERR + 1 && table.last() == Some(&None) {
        table.pop();
    }
    Ok(())
}
