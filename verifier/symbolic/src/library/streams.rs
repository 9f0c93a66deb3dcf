//! Reading and printing. The code for that works on the run's standard input and output, so a file's reader or output
//! takes their place for the length of a call.

use std::mem;

use proofmark_ir::Stream;
use proofmark_libc::{
    Descriptor, Files, Memory, Pointee, STDERR, STDIN, STDOUT, Source, Streams, read_string,
};
use proofmark_smt::Term;

use super::bytes::{BYTE, shifted};
use super::{LibraryCall, Variadic};
use crate::input::Reader;
use crate::output::Output;
use crate::{Array, InputAutomaton, ObjectId, Path, Step, Thread, Value};

/// The most bytes by which the block of `getline` may be larger than it must be.
const MAX_SPARE: i128 = 1 << 38;

impl Streams for LibraryCall<'_, '_, '_> {
    fn standard(descriptor: Descriptor) -> Value {
        Value::Stream([Stream::Input, Stream::Output, Stream::Error][descriptor])
    }

    fn pointee(&self, pointer: Value) -> Pointee {
        match pointer {
            Value::Stream(stream) => Pointee::Open(stream as Descriptor),
            Value::Pointer(ObjectId::Stream(descriptor), offset)
                if offset.constant() == Some(0) =>
            {
                Pointee::Open(descriptor)
            }
            Value::Pointer(ObjectId::ClosedStream, _) => Pointee::Closed,
            _ => Pointee::Other,
        }
    }

    fn flush(&mut self, descriptor: Descriptor) -> Step<()> {
        // Flushing an input would drop what `ungetc` put back.
        match self.reader(descriptor) {
            Some(reader) if !reader.pending.is_empty() => self.unmodelled(),
            _ => Ok(()),
        }
    }

    fn print(
        &mut self,
        descriptor: Descriptor,
        body: impl FnOnce(&mut Self) -> Step<()>,
    ) -> Step<()> {
        if descriptor == STDOUT {
            return body(self);
        }
        if descriptor == STDERR && !self.environment().is_some_and(|it| it.keeps_stderr) {
            return self.captured(body).map(drop);
        }
        let file = self
            .open_files()
            .get(descriptor)
            .map(|it| it.target.clone());
        let Some(target) = file.filter(|_| self.reader(descriptor).is_none()) else {
            return self.unsupported("a change to a part of a file");
        };
        let output = self
            .thread
            .files
            .outputs
            .remove(&target)
            .unwrap_or_default();
        let stdout = mem::replace(&mut self.thread.output, output);
        let printed = body(self);
        let output = mem::replace(&mut self.thread.output, stdout);
        self.thread.files.outputs.insert(target, output);
        printed
    }

    fn print_and_count(
        &mut self,
        descriptor: Descriptor,
        body: impl FnOnce(&mut Self) -> Step<()>,
    ) -> Step<Value> {
        if self.call.result.is_some() {
            return self.unsupported("the result of printing");
        }
        self.print(descriptor, body).map(|()| Value::Unset)
    }

    fn put_byte(&mut self, byte: Term) -> Step<()> {
        self.thread.output.byte(self.path, byte)
    }

    fn put_string(&mut self, text: Value, end: &[u8]) -> Step<()> {
        self.thread.print_string(self.path, text, 0, self.call.at)?;
        let is_complete = self.thread.progress.is_none();
        self.thread
            .output
            .text(self.path, if is_complete { end } else { b"" })
    }

    fn put_block(&mut self, block: Value, size: Term) -> Step<()> {
        self.thread
            .print_block(self.path, block, size, self.call.at)
    }

    fn put_formatted(&mut self, format: Value, rest: Variadic) -> Step<()> {
        self.thread.print(self.path, format, rest)
    }

    fn format_for(&mut self, _: Value, format: Value, rest: Variadic) -> Step<Vec<Term>> {
        let output = self.captured(|this| this.put_formatted(format, rest))?;
        match output.into_bytes(self.path)? {
            Some(bytes) => Ok(bytes),
            None => self.unsupported("this conversion of sprintf"),
        }
    }

    fn get_byte(&mut self, descriptor: Descriptor) -> Step<Option<Term>> {
        self.reading(descriptor, |thread, path, automaton| {
            thread.take_if(path, automaton, |_| true.into())
        })
    }

    fn push_back(&mut self, descriptor: Descriptor, byte: Term) -> Step<()> {
        let Some(reader) = self.reader(descriptor) else {
            return self.unmodelled();
        };
        reader.pending.push_front(byte);
        reader.has_ended = false;
        Ok(())
    }

    fn has_ended(&mut self, descriptor: Descriptor) -> Step<bool> {
        let is_tracked =
            self.thread.context.program_info.asks_for_end && self.environment().is_some();
        match self.reader(descriptor) {
            Some(reader) if is_tracked => Ok(reader.has_ended),
            _ => self.unmodelled(),
        }
    }

    fn forget_end(&mut self, descriptor: Descriptor) {
        if let Some(reader) = self.reader(descriptor) {
            reader.has_ended = false;
        }
    }

    /// Standard input is always read byte by byte, as stored certificates expect.
    fn bytes_ahead(
        &mut self,
        descriptor: Descriptor,
        buffer: Value,
        room: Option<Term>,
        is_line: bool,
    ) -> Step<Option<Term>> {
        if descriptor == STDIN || !self.thread.is_stepping || !self.thread.can_hold_slice(buffer) {
            return Ok(None);
        }
        let slice = self.reading(descriptor, |thread, path, automaton| {
            thread.reader.slice(automaton, path)
        })?;
        (slice.map(|slice| Thread::taken_from(self.path, &slice, room, is_line))).transpose()
    }

    fn take_bytes(
        &mut self,
        descriptor: Descriptor,
        buffer: Value,
        index: Term,
        count: Term,
    ) -> Step<Term> {
        let at = self.call.at;
        self.reading(descriptor, |thread, path, automaton| {
            let slice = thread.reader.slice(automaton, path)?;
            let slice = slice.expect("`bytes_ahead` has just seen it");
            thread.reader.skip(automaton, count);
            let source = (Array::given(BYTE, slice.draw), slice.start);
            thread.splice(path, shifted(buffer, index), source, count, at)?;
            Ok(slice.draw.at(&[slice.start + count - 1.into()]))
        })
    }

    fn store_read(&mut self, buffer: Value, index: Term, byte: Term) -> Step<()> {
        self.thread
            .set_byte(self.path, buffer, index, byte, self.call.at)
    }

    fn finish_read(&mut self, _: Value) -> Step<()> {
        Ok(())
    }

    /// How far the block grows depends on how glibc's buffer divides the line, so it is arbitrary. In product steps so is
    /// its first size, which saves a node.
    fn line_capacity(&mut self, least: Term, old: Option<Term>) -> Term {
        match old {
            None if !self.thread.is_stepping => least,
            _ => least + self.path.arbitrary(Some((0, MAX_SPARE))).variable(),
        }
    }

    fn scan(&mut self, source: Source<Value>, format: Value, rest: Variadic) -> Step<Value> {
        let assigned = match source {
            Source::File(descriptor) => self.reading(descriptor, |thread, path, _| {
                thread.scan_input(path, format, rest)
            }),
            Source::Text(text) => {
                let bytes = read_string(self, text, None)?;
                self.thread
                    .reading(self.path, bytes, |thread, path, automaton| {
                        thread.scan(path, automaton, format, rest)
                    })
            }
        };
        assigned.map(Value::Number)
    }

    fn suspend(&mut self, descriptor: Descriptor, count: Term) -> Step<bool> {
        self.reading(descriptor, |thread, path, automaton| {
            thread.waits(path, automaton, 0, Some(count))
        })
    }

    fn resume(&mut self) -> Option<Term> {
        self.thread.progress.take()?.count
    }
}

impl<'c> LibraryCall<'_, 'c, '_> {
    fn reader(&mut self, descriptor: Descriptor) -> Option<&mut Reader> {
        match descriptor {
            STDIN => Some(&mut self.thread.reader),
            _ => Some(&mut self.thread.files.readers.get_mut(&descriptor)?.1),
        }
    }

    /// Runs `read` with the reader of `descriptor` in the place of standard input's.
    fn reading<T>(
        &mut self,
        descriptor: Descriptor,
        read: impl FnOnce(&mut Thread<'c>, &mut Path, &InputAutomaton) -> Step<T>,
    ) -> Step<T> {
        let automaton = self.thread.automaton(self.path, self.call.at)?;
        if self.reader(descriptor).is_none() {
            return self.unsupported("a file that is read after it was written");
        }
        let swap = |thread: &mut Thread| {
            if let Some((_, reader)) = thread.files.readers.get_mut(&descriptor) {
                mem::swap(reader, &mut thread.reader);
            }
        };
        swap(self.thread);
        let result = read(self.thread, self.path, automaton);
        swap(self.thread);
        result
    }

    /// Runs `body` to its end, and returns what it printed. The run's own output stays as it was.
    fn captured(&mut self, body: impl FnOnce(&mut Self) -> Step<()>) -> Step<Output> {
        let kept = mem::replace(&mut self.thread.output, Output::exact());
        let was_stepping = mem::replace(&mut self.thread.is_stepping, false);
        let printed = body(self);
        self.thread.is_stepping = was_stepping;
        let output = mem::replace(&mut self.thread.output, kept);
        printed.map(|()| output)
    }
}
