//! The three standard streams.

use std::mem;

use proofmark_ir::{FaultKind, Scalar, Stream};
use proofmark_libc::{Memory, Streams};

use super::{LibraryCall, Variadic};
use crate::machine::stream_address;
use crate::state::reader::Reader;
use crate::value::Value;
use crate::{Ending, Machine, Step};

impl Machine<'_> {
    /// Discards the output that has been printed so far.
    pub fn discard_output(&mut self) {
        self.stdout.clear();
    }
}

impl Streams for LibraryCall<'_, '_> {
    #[inline]
    fn standard(stream: Stream) -> Value {
        Value::of(stream_address(stream))
    }

    #[inline]
    fn stream(&mut self, pointer: Value) -> Step<Stream> {
        let mut streams = [Stream::Input, Stream::Output, Stream::Error].into_iter();
        match streams.find(|&stream| stream_address(stream) == pointer.bits) {
            Some(stream) => Ok(stream),
            None if Self::is_null(pointer) => self.fault(FaultKind::NullDereference, |_| {
                Ok("passes a null pointer as a stream".into())
            }),
            None => self.unsupported("this use of a stream"),
        }
    }

    /// Flushing has no observable effect. With glibc, that holds for `stdin` too.
    fn flush(&mut self, _: Stream) -> Step<()> {
        Ok(())
    }

    #[inline]
    fn print(&mut self, stream: Value, body: impl FnOnce(&mut Self) -> Step<()>) -> Step<()> {
        self.print_and_count(stream, body).map(drop)
    }

    /// The text is appended to `stdout` directly, and removed again on a failure or for another
    /// stream.
    #[inline]
    fn print_and_count(
        &mut self,
        stream: Value,
        body: impl FnOnce(&mut Self) -> Step<()>,
    ) -> Step<Value> {
        let start = self.machine.stdout.len();
        let stream = body(self).and_then(|()| self.stream(stream));
        let count = self.machine.stdout.len() - start;
        if !matches!(stream, Ok(Stream::Output)) {
            self.machine.stdout.truncate(start);
        }
        if stream? == Stream::Input {
            return self.unsupported("this use of a stream");
        }
        if self.machine.stdout.len() > self.machine.limits.output {
            return Err(Box::new(Ending::Exhausted));
        }
        Ok(Value::of(count as u64))
    }

    #[inline]
    fn put_byte(&mut self, byte: i128) -> Step<()> {
        self.machine.stdout.push(byte as u8);
        Ok(())
    }

    fn put_string(&mut self, text: Value, end: &[u8]) -> Step<()> {
        let text = self.machine.string(text.bits, *self.at)?;
        self.machine.stdout.extend(text.iter().chain(end));
        Ok(())
    }

    fn put_formatted(&mut self, format: Value, rest: Variadic) -> Step<()> {
        let mut text = mem::take(&mut self.machine.stdout);
        let formatted = self.machine.format(format.bits, rest, &mut text);
        self.machine.stdout = text;
        formatted
    }

    fn format_for(&mut self, buffer: Value, format: Value, rest: Variadic) -> Step<Vec<u8>> {
        let mut arguments = rest.values.iter().zip(rest.declared);
        if arguments.any(|(&value, declared)| {
            declared.ty == Scalar::Pointer && self.distance(value, buffer).is_some()
        }) {
            self.machine
                .doubt("a string that sprintf may both read and write", *self.at);
        }
        let mut text = Vec::new();
        self.machine
            .format(format.bits, rest, &mut text)
            .map(|()| text)
    }

    #[inline]
    fn get_byte(&mut self) -> Step<Option<i128>> {
        Ok(self.machine.stdin.take_if(|_| true).map(i128::from))
    }

    fn push_back(&mut self, byte: i128) {
        self.machine.stdin.push_back(byte as u8);
    }

    fn has_ended(&mut self) -> Step<bool> {
        Ok(self.machine.stdin.ended)
    }

    #[inline]
    fn extend_line(&mut self, _: Value, _: i128, byte: i128) -> Step<()> {
        self.line.push(byte as u8);
        Ok(())
    }

    fn end_line(&mut self, buffer: Value, _: i128) -> Step<()> {
        self.line.push(0);
        self.machine.write_bytes(buffer.bits, &self.line, *self.at)
    }

    fn scan(&mut self, text: Option<Value>, format: Value, rest: Variadic) -> Step<Value> {
        let machine = &mut *self.machine;
        let mut reader = match text {
            Some(text) => Reader::new(machine.string(text.bits, *self.at)?),
            None => mem::take(&mut machine.stdin),
        };
        let assigned = machine.scan(&mut reader, text.is_none(), format.bits, rest);
        if text.is_none() {
            machine.stdin = reader;
        }
        assigned.map(Value::of)
    }
}
