//! `stdio.h` on the three standard streams.

use std::mem;

use proofmark_ir::{At, FaultKind, Library, Stream};

use super::{EOF, Variadic};
use crate::machine::stream_address;
use crate::{Ending, Form, Machine, Step};

impl Machine<'_> {
    /// Discards the output that has been printed so far.
    pub fn discard_output(&mut self) {
        self.stdout.clear();
    }

    fn stream(&self, address: u64, allowed: &[Stream], at: At) -> Step<Stream> {
        match allowed
            .iter()
            .find(|&&stream| stream_address(stream) == address)
        {
            Some(stream) => Ok(*stream),
            None if address == 0 => Err(self.fault(
                FaultKind::NullDereference,
                at,
                "passes a null pointer as a stream",
            )),
            None => Err(self.unsupported("this use of a stream", at)),
        }
    }

    pub(super) fn output(
        &mut self,
        function: Library,
        [a, b]: [u64; 2],
        rest: Variadic,
    ) -> Step<u64> {
        let (at, stdout) = (rest.at, stream_address(Stream::Output));
        let stream = match function {
            Library::Fprintf => a,
            Library::Fputs | Library::Fputc => b,
            // Flushing has no observable effect. With glibc, that holds for `stdin` too.
            Library::Fflush if a == 0 => return Ok(0),
            Library::Fflush => {
                return self
                    .stream(a, &[Stream::Input, Stream::Output, Stream::Error], at)
                    .map(|_| 0);
            }
            _ => stdout,
        };
        // The text is appended to `stdout` directly, and removed again on a failure or for another
        // stream.
        let mut text = mem::take(&mut self.stdout);
        let start = text.len();
        let written = self
            .append(function, [a, b], rest, &mut text)
            .and_then(|()| self.stream(stream, &[Stream::Output, Stream::Error], at));
        let length = text.len() - start;
        if !matches!(written, Ok(Stream::Output)) {
            text.truncate(start);
        }
        self.stdout = text;
        written?;
        if self.stdout.len() > self.limits.output {
            return Err(Box::new(Ending::Exhausted));
        }
        Ok(match function {
            Library::Putchar | Library::Fputc => (a as u8).into(),
            Library::Fputs => 1,
            _ => length as u64,
        })
    }

    #[inline]
    fn append(
        &mut self,
        function: Library,
        [a, b]: [u64; 2],
        rest: Variadic,
        text: &mut Vec<u8>,
    ) -> Step<()> {
        match function {
            Library::Printf => self.format(a, rest, text)?,
            Library::Fprintf => self.format(b, rest, text)?,
            Library::Puts => text.extend(self.string(a, rest.at)?.into_iter().chain([b'\n'])),
            Library::Fputs => text.extend(self.string(a, rest.at)?),
            _ => text.push(a as u8),
        }
        Ok(())
    }

    pub(super) fn input(
        &mut self,
        function: Library,
        [a, b, c]: [u64; 3],
        rest: Variadic,
    ) -> Step<u64> {
        let at = rest.at;
        let stream = match function {
            Library::Fscanf | Library::Fgetc | Library::Feof => a,
            Library::Ungetc => b,
            Library::Fgets => c,
            _ => stream_address(Stream::Input),
        };
        self.stream(stream, &[Stream::Input], at)?;
        match function {
            Library::Scanf | Library::Fscanf => {
                let mut stdin = mem::take(&mut self.stdin);
                let assigned = self.scan(
                    &mut stdin,
                    true,
                    if function == Library::Scanf { a } else { b },
                    rest,
                );
                self.stdin = stdin;
                assigned
            }
            Library::Feof => Ok(self.stdin.ended.into()),
            Library::Ungetc if a == EOF => Ok(EOF),
            Library::Ungetc => {
                self.stdin.push_back(a as u8);
                Ok((a as u8).into())
            }
            Library::Fgets if a != 0 && (b as i64) <= 0 => Ok(0),
            _ => {
                let start = self.stdin.position;
                let (form, result) = match function {
                    Library::Fgets => (
                        Form::Line,
                        self.line(a, (b as usize).saturating_sub(1), true, at),
                    ),
                    Library::Gets => (Form::Line, self.line(a, usize::MAX, false, at)),
                    _ => (
                        Form::Character,
                        Ok(self.stdin.take_if(|_| true).map_or(EOF, u64::from)),
                    ),
                };
                self.log_read((at, 0), form, start..self.stdin.position);
                result
            }
        }
    }

    fn line(&mut self, buffer: u64, room: usize, keeps_newline: bool, at: At) -> Step<u64> {
        if room > 0 && self.stdin.peek().is_none() {
            return Ok(0);
        }
        let mut line = self.stdin.take_while(room, |byte| byte != b'\n');
        if line.len() < room {
            line.extend(self.stdin.take_if(|_| true).filter(|_| keeps_newline));
        }
        self.write_string(buffer, line, at).map(|()| buffer)
    }
}
