//! The three standard streams.

use std::mem;

use proofmark_ir::Stream;
use proofmark_libc::{Memory, Streams, read_string};
use proofmark_smt::Term;

use super::{LibraryCall, Variadic};
use crate::output::Output;
use crate::{Step, Value};

impl Streams for LibraryCall<'_, '_, '_> {
    fn standard(stream: Stream) -> Value {
        Value::Stream(stream)
    }

    fn stream(&mut self, pointer: Value) -> Step<Stream> {
        match pointer {
            Value::Stream(stream) => Ok(stream),
            _ => self.unsupported("this use of a stream"),
        }
    }

    fn flush(&mut self, stream: Stream) -> Step<()> {
        // Flushing the input would drop what `ungetc` put back.
        if stream == Stream::Input && !self.thread.reader.pending.is_empty() {
            return self.unmodelled();
        }
        Ok(())
    }

    fn print(&mut self, stream: Value, body: impl FnOnce(&mut Self) -> Step<()>) -> Step<()> {
        match self.stream(stream)? {
            Stream::Output => body(self),
            Stream::Error => self.captured(body).map(drop),
            Stream::Input => self.unsupported("this use of a stream"),
        }
    }

    fn print_and_count(
        &mut self,
        stream: Value,
        body: impl FnOnce(&mut Self) -> Step<()>,
    ) -> Step<Value> {
        if self.call.result.is_some() {
            return self.unsupported("the result of printing");
        }
        self.print(stream, body).map(|()| Value::Unset)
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

    fn get_byte(&mut self) -> Step<Option<Term>> {
        let automaton = self.thread.automaton(self.path, self.call.at)?;
        self.thread.take_if(self.path, automaton, |_| true.into())
    }

    fn push_back(&mut self, byte: Term) {
        self.thread.reader.pending.push_front(byte);
    }

    fn has_ended(&mut self) -> Step<bool> {
        self.unmodelled()
    }

    fn extend_line(&mut self, buffer: Value, index: Term, byte: Term) -> Step<()> {
        self.thread
            .set_byte(self.path, buffer, index, byte, self.call.at)
    }

    fn end_line(&mut self, buffer: Value, length: Term) -> Step<()> {
        self.extend_line(buffer, length, 0.into())
    }

    fn scan(&mut self, text: Option<Value>, format: Value, rest: Variadic) -> Step<Value> {
        let Some(text) = text else {
            return self
                .thread
                .scan_input(self.path, format, rest)
                .map(Value::Number);
        };
        let bytes = read_string(self, text, None)?;
        let assigned = self
            .thread
            .reading(self.path, bytes, |thread, path, automaton| {
                thread.scan(path, automaton, format, rest)
            });
        assigned.map(Value::Number)
    }

    fn suspend(&mut self, count: Term) -> Step<bool> {
        let automaton = self.thread.automaton(self.path, self.call.at)?;
        self.thread.waits(self.path, automaton, 0, Some(count))
    }

    fn resume(&mut self) -> Option<Term> {
        self.thread.progress.take()?.count
    }
}

impl LibraryCall<'_, '_, '_> {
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
