//! Opening, closing and positioning files.

use std::collections::BTreeMap;

use proofmark_libc::{Descriptor, Environment, Files, Memory, Mode, OpenFiles, Whence};

use super::LibraryCall;
use crate::state::files::Handle;
use crate::state::reader::Reader;
use crate::value::Value;
use crate::{Ending, Machine, Step, Storage};

/// The name of a `FILE` in messages.
pub(super) const STREAM: &str = "a FILE";

impl Machine<'_> {
    /// Sets what surrounds the run. `contents` has each file of the environment's folder.
    pub fn within(mut self, environment: Environment, contents: BTreeMap<String, Vec<u8>>) -> Self {
        (self.files.environment, self.files.contents) = (Some(environment), contents);
        self
    }
}

impl LibraryCall<'_, '_> {
    pub(super) fn handle(&mut self, descriptor: Descriptor) -> &mut Handle {
        let handle = self.machine.files.handles.get_mut(&descriptor);
        handle.expect("the table has the file as open")
    }

    /// Reads the file anew, and goes to `position`.
    pub(super) fn reload(&mut self, descriptor: Descriptor, position: usize) -> Step<()> {
        let path = self.handle(descriptor).path.clone();
        let bytes = self.machine.files.contents[&path].clone();
        self.spend(bytes.len() as u64 / 64)?;
        let handle = self.handle(descriptor);
        (handle.reader, handle.is_stale) = (Reader::new(bytes), false);
        handle.reader.position = position;
        Ok(())
    }

    pub(super) fn write_file(&mut self, descriptor: Descriptor, bytes: &[u8]) -> Step<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let (limit, files) = (self.machine.limits.output, &mut self.machine.files);
        let appends = files.open.get(descriptor).is_some_and(|it| it.mode.appends);
        let handle = (files.handles.get_mut(&descriptor)).expect("the table has the file as open");
        let contents = (files.contents.get_mut(&handle.path)).expect("an open file exists");
        let start = if appends {
            contents.len()
        } else {
            handle.reader.position
        };
        let end = start + bytes.len();
        if end > limit {
            return Err(Box::new(Ending::Exhausted));
        }
        let grown = end.saturating_sub(contents.len());
        contents.resize(contents.len() + grown, 0);
        contents[start..end].copy_from_slice(bytes);
        (handle.reader.position, handle.is_stale) = (end, true);
        self.machine.memory += grown as u64;
        if self.machine.memory > self.machine.limits.memory {
            return Err(Box::new(Ending::Exhausted));
        }
        self.spend(grown as u64 / 64)
    }
}

impl Files for LibraryCall<'_, '_> {
    #[inline]
    fn open_files(&mut self) -> &mut OpenFiles {
        &mut self.machine.files.open
    }

    fn environment(&self) -> Option<&Environment> {
        self.machine.files.environment.as_ref()
    }

    fn open(&mut self, descriptor: Descriptor, path: &str, mode: Mode, is_new: bool) -> Step<()> {
        let files = &mut self.machine.files;
        if is_new {
            files.contents.insert(path.into(), Vec::new());
        }
        let starts_at_end = mode.appends && mode.is_stream && !mode.reads;
        let position = if starts_at_end {
            files.contents[path].len()
        } else {
            0
        };
        let handle = Handle {
            path: path.into(),
            reader: Reader::default(),
            is_stale: true,
            stream: None,
        };
        files.handles.insert(descriptor, handle);
        self.spend(100)?;
        self.reload(descriptor, position)
    }

    fn close(&mut self, descriptor: Descriptor) -> Step<()> {
        let closed = self.machine.files.handles.remove(&descriptor);
        if let Some(stream) = closed.and_then(|handle| handle.stream) {
            self.machine.release(stream);
        }
        Ok(())
    }

    fn make_stream(&mut self, descriptor: Descriptor) -> Step<Value> {
        let stream = self.machine.allocate(STREAM, Storage::Foreign, 0, true)?;
        self.handle(descriptor).stream = Some(stream);
        Ok(Value::of(stream))
    }

    fn seek(&mut self, descriptor: Descriptor, offset: i128, whence: Whence) -> Step<bool> {
        let path = self.handle(descriptor).path.clone();
        let position = offset
            + match whence {
                Whence::Start => 0,
                Whence::Current => self.tell(descriptor)?,
                Whence::End => self.machine.files.contents[&path].len() as i128,
            };
        match position {
            ..0 if self.handle(descriptor).reader.has_pushed_back => {
                self.unsupported("an `fseek` that fails after `ungetc`")
            }
            ..0 => Ok(false),
            0..=0x7fff_ffff => self.reload(descriptor, position as usize).map(|()| true),
            _ => self.unsupported("a position far beyond the end of a file"),
        }
    }

    fn tell(&mut self, descriptor: Descriptor) -> Step<i128> {
        match self.handle(descriptor).reader.offset() {
            Some(offset) => Ok(offset as i128),
            None => self.unsupported("the position after an `ungetc` at the start of a file"),
        }
    }
}
