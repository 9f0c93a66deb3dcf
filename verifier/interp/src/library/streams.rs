//! Reading and printing.

use std::mem;

use proofmark_ir::{Int, Scalar};
use proofmark_libc::{Descriptor, Memory, Pointee, STDERR, STDIN, STDOUT, Source, Streams};

use super::files::STREAM;
use super::{LibraryCall, Variadic};
use crate::machine::stream_address;
use crate::state::reader::Reader;
use crate::value::{Address, Mark, Value};
use crate::{Ending, Machine, Step, Storage};

impl Machine<'_> {
    /// Discards the output that has been printed so far.
    pub fn discard_output(&mut self) {
        self.stdout.clear();
    }
}

impl LibraryCall<'_, '_> {
    #[inline]
    fn reader(&mut self, descriptor: Descriptor) -> Step<&mut Reader> {
        self.source = Some(descriptor);
        if descriptor == STDIN {
            return Ok(&mut self.machine.stdin);
        }
        let handle = self.handle(descriptor);
        if let (true, position) = (handle.is_stale, handle.reader.position) {
            self.reload(descriptor, position)?;
        }
        Ok(&mut self.handle(descriptor).reader)
    }

    /// Moves the text from `start` on from standard output to where it belongs.
    #[cold]
    fn redirect(&mut self, descriptor: Descriptor, start: usize) -> Step<()> {
        let (text, files) = (
            self.machine.stdout.split_off(start),
            &mut self.machine.files,
        );
        if descriptor != STDERR {
            return self.write_file(descriptor, &text);
        }
        if files.environment.as_ref().is_some_and(|it| it.keeps_stderr) {
            files.stderr.extend(text);
        }
        Ok(())
    }
}

impl Streams for LibraryCall<'_, '_> {
    #[inline]
    fn standard(descriptor: Descriptor) -> Value {
        Value::of(stream_address(descriptor))
    }

    #[inline]
    fn pointee(&self, pointer: Value) -> Pointee {
        let mut standard = [STDOUT, STDIN, STDERR].into_iter();
        let mut handles = self.machine.files.handles.iter();
        let open = (standard.find(|&it| stream_address(it) == pointer.bits))
            .or_else(|| Some(*handles.find(|(_, it)| it.stream == Some(pointer.bits))?.0));
        open.map_or_else(
            || match self.machine.objects.get(Address::of(pointer.bits).object) {
                Some(it) if it.storage == Storage::Foreign && it.name == STREAM && !it.alive => {
                    Pointee::Closed
                }
                _ => Pointee::Other,
            },
            Pointee::Open,
        )
    }

    /// Flushing has no observable effect. With glibc, that holds for `stdin` too.
    fn flush(&mut self, descriptor: Descriptor) -> Step<()> {
        if descriptor > STDERR && self.handle(descriptor).reader.has_pushed_back {
            return self.unsupported("`fflush` after `ungetc`");
        }
        Ok(())
    }

    #[inline]
    fn print(
        &mut self,
        descriptor: Descriptor,
        body: impl FnOnce(&mut Self) -> Step<()>,
    ) -> Step<()> {
        self.print_and_count(descriptor, body).map(drop)
    }

    /// The text is appended to `stdout` directly, and removed again on a failure or for another
    /// stream.
    #[inline]
    fn print_and_count(
        &mut self,
        descriptor: Descriptor,
        body: impl FnOnce(&mut Self) -> Step<()>,
    ) -> Step<Value> {
        let start = self.machine.stdout.len();
        self.sink = descriptor;
        body(self).inspect_err(|_| self.machine.stdout.truncate(start))?;
        let count = self.machine.stdout.len() - start;
        if descriptor != STDOUT {
            self.redirect(descriptor, start)?;
        }
        let machine = &self.machine;
        if machine.stdout.len().max(machine.files.stderr.len()) > machine.limits.output {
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

    fn put_block(&mut self, block: Value, size: i128) -> Step<()> {
        if size == 0 {
            return Ok(());
        }
        let (machine, at) = (&mut *self.machine, *self.at);
        let (index, range) = machine.locate(block.bits, size as u64, false, at)?;
        let object = &machine.objects[index];
        match range
            .clone()
            .position(|offset| object.mark(offset) != Mark::DEFINED)
        {
            None => machine.stdout.extend(&object.bytes[range]),
            // A record with padding or a partly filled array is often stored whole, and does no harm if it is read back.
            Some(offset)
                if self.sink > STDERR && object.mark(range.start + offset) == Mark::FRESH =>
            {
                return self.unsupported("bytes without a value that are written to a file");
            }
            Some(offset) => {
                machine.read(block.bits + offset as u64, Scalar::Int(Int::U8), at)?;
                return self.unsupported("these bytes in the output");
            }
        }
        self.spend(size as u64 / 8)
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
    fn get_byte(&mut self, descriptor: Descriptor) -> Step<Option<i128>> {
        Ok(self.reader(descriptor)?.take_if(|_| true).map(i128::from))
    }

    fn push_back(&mut self, descriptor: Descriptor, byte: i128) -> Step<()> {
        self.reader(descriptor).map(|it| it.push_back(byte as u8))
    }

    fn has_ended(&mut self, descriptor: Descriptor) -> Step<bool> {
        Ok(match descriptor {
            STDIN => self.machine.stdin.ended,
            STDOUT | STDERR => false,
            _ => self.handle(descriptor).reader.ended,
        })
    }

    fn forget_end(&mut self, descriptor: Descriptor) {
        if descriptor == STDIN {
            self.machine.stdin.ended = false;
        }
    }

    fn bytes_ahead(
        &mut self,
        descriptor: Descriptor,
        _: Value,
        room: Option<i128>,
        is_line: bool,
    ) -> Step<Option<i128>> {
        let ahead = self.reader(descriptor)?.ahead();
        let ahead = &ahead[..room.map_or(ahead.len(), |room| ahead.len().min(room as usize))];
        let newline = is_line
            .then(|| ahead.iter().position(|&byte| byte == b'\n'))
            .flatten();
        Ok(Some(newline.map_or(ahead.len(), |index| index + 1) as i128).filter(|&count| count > 0))
    }

    fn take_bytes(&mut self, descriptor: Descriptor, _: Value, _: i128, count: i128) -> Step<i128> {
        let bytes = self
            .reader(descriptor)?
            .take_while(count as usize, |_| true);
        self.line.extend(bytes);
        Ok(self.line.last().copied().unwrap_or(0).into())
    }

    #[inline]
    fn store_read(&mut self, _: Value, _: i128, byte: i128) -> Step<()> {
        self.line.push(byte as u8);
        Ok(())
    }

    fn finish_read(&mut self, buffer: Value) -> Step<()> {
        match self.line.is_empty() {
            true => Ok(()),
            false => self.machine.write_bytes(buffer.bits, &self.line, *self.at),
        }
    }

    fn line_capacity(&mut self, least: i128, old: Option<i128>) -> i128 {
        if old.is_some() {
            self.machine.note_uncertain_value();
        }
        least.max(2 * old.unwrap_or(0))
    }

    fn scan(&mut self, source: Source<Value>, format: Value, rest: Variadic) -> Step<Value> {
        let mut reader = match source {
            Source::Text(text) => Reader::new(self.machine.string(text.bits, *self.at)?),
            Source::File(descriptor) => mem::take(self.reader(descriptor)?),
        };
        let is_stdin = matches!(source, Source::File(STDIN));
        let assigned = self.machine.scan(&mut reader, is_stdin, format.bits, rest);
        if let Source::File(descriptor) = source {
            *self.reader(descriptor)? = reader;
        }
        assigned.map(Value::of)
    }
}
