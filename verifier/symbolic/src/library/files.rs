//! Opening and closing files. A file is either read from its start, or written anew from its start to its end.

use proofmark_libc::{Descriptor, Environment, Files, Memory, Mode, OpenFiles, Whence};
use proofmark_model::InputSource;
use proofmark_smt::Term;

use super::LibraryCall;
use crate::input::Reader;
use crate::{ObjectId, Step, Value};

impl LibraryCall<'_, '_, '_> {
    fn start_reading(&mut self, descriptor: Descriptor, part: usize) -> Step<()> {
        let mut reader = Reader::at(self.thread.automaton(self.path, self.call.at)?, part);
        for &(variable, value) in &self.thread.files.variables {
            reader.variables[variable] = value;
        }
        self.thread.files.readers.insert(descriptor, (part, reader));
        Ok(())
    }
}

impl Files for LibraryCall<'_, '_, '_> {
    fn open_files(&mut self) -> &mut OpenFiles {
        &mut self.thread.files.open
    }

    fn environment(&self) -> Option<&Environment> {
        self.thread.context.environment
    }

    fn open(&mut self, descriptor: Descriptor, path: &str, mode: Mode, is_new: bool) -> Step<()> {
        let automaton = self.thread.automaton(self.path, self.call.at)?;
        let source = InputSource::File(path.into());
        let part = automaton.parts.iter().position(|it| it.source == source);
        match (self.open_files().created.contains(path), is_new, part) {
            (false, true, _) => Ok(()),
            (false, false, Some(part)) => self.start_reading(descriptor, part),
            (true, false, _) if mode.appends => Ok(()),
            _ => self.unsupported("a file that is opened again after it was written"),
        }
    }

    fn close(&mut self, descriptor: Descriptor) -> Step<()> {
        let files = &mut self.thread.files;
        if let Some((_, reader)) = files.readers.remove(&descriptor) {
            files.closed_at = Some(reader.position);
        }
        let (open, closed) = (ObjectId::Stream(descriptor), ObjectId::ClosedStream);
        self.thread.for_each_value(|value| {
            if let Value::Pointer(id, _) = value
                && *id == open
            {
                *id = closed;
            }
        });
        Ok(())
    }

    fn make_stream(&mut self, descriptor: Descriptor) -> Step<Value> {
        Ok(Value::Pointer(ObjectId::Stream(descriptor), 0.into()))
    }

    fn seek(&mut self, descriptor: Descriptor, offset: Term, whence: Whence) -> Step<bool> {
        match self.thread.files.readers.get(&descriptor) {
            Some(&(part, _)) if whence == Whence::Start && offset.constant() == Some(0) => {
                self.start_reading(descriptor, part).map(|()| true)
            }
            _ => self.unmodelled(),
        }
    }

    fn tell(&mut self, _: Descriptor) -> Step<Term> {
        self.unmodelled()
    }
}
