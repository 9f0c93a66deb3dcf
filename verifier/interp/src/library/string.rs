//! `string.h`. Each function reads only the bytes that C says it must, so that only those can fault.

use proofmark_ir::{At, Call, Int, Library, Scalar};

use crate::value::Address;
use crate::{Machine, Step, Storage};

impl Machine<'_> {
    fn byte(&mut self, address: u64, index: u64, at: At) -> Step<u8> {
        self.spend(1)?;
        Ok(self.read(address.wrapping_add(index), Scalar::Int(Int::U8), at)? as u8)
    }

    /// Reads up to `most` bytes, stopping before the first byte for which `ends` holds.
    fn bytes_until(
        &mut self,
        address: u64,
        most: u64,
        ends: impl Fn(u8) -> bool,
        at: At,
    ) -> Step<Vec<u8>> {
        let mut bytes = Vec::new();
        for index in 0..most {
            match self.byte(address, index, at)? {
                byte if ends(byte) => break,
                byte => bytes.push(byte),
            }
        }
        Ok(bytes)
    }

    pub(super) fn bounded_string(&mut self, address: u64, most: u64, at: At) -> Step<Vec<u8>> {
        self.bytes_until(address, most, |byte| byte == 0, at)
    }

    /// Reads a string, without its terminator.
    pub fn string(&mut self, address: u64, at: At) -> Step<Vec<u8>> {
        self.bounded_string(address, u64::MAX, at)
    }

    pub(super) fn write_string(&mut self, address: u64, mut text: Vec<u8>, at: At) -> Step<()> {
        text.push(0);
        self.write_bytes(address, &text, at)
    }

    /// The length of the string's prefix whose bytes are all in `set` or, if `inside` is false, all
    /// outside it.
    fn span(&mut self, address: u64, set: &[u8], inside: bool, at: At) -> Step<u64> {
        Ok(self
            .bytes_until(
                address,
                u64::MAX,
                |byte| byte == 0 || set.contains(&byte) != inside,
                at,
            )?
            .len() as u64)
    }

    pub(super) fn search(&mut self, function: Library, [a, b, c]: [u64; 3], at: At) -> Step<u64> {
        let found = |position: Option<usize>| position.map_or(0, |position| a + position as u64);
        Ok(match function {
            Library::Strlen => self.string(a, at)?.len() as u64,
            Library::Strcmp | Library::Strcasecmp => {
                self.difference(function, a, b, u64::MAX, at)?
            }
            Library::Strncmp | Library::Memcmp => self.difference(function, a, b, c, at)?,
            Library::Strchr => {
                let length = self.span(a, &[b as u8], false, at)?;
                found((self.byte(a, length, at)? == b as u8).then_some(length as usize))
            }
            Library::Strrchr => found(
                [self.string(a, at)?, vec![0]]
                    .concat()
                    .iter()
                    .rposition(|&byte| byte == b as u8),
            ),
            Library::Memchr => found(
                Some(self.bytes_until(a, c, |byte| byte == b as u8, at)?.len())
                    .filter(|&length| (length as u64) < c),
            ),
            Library::Strstr => {
                let (text, part) = (self.string(a, at)?, self.string(b, at)?);
                self.spend((text.len() * part.len()) as u64 / 64)?;
                found((0..=text.len()).find(|&start| text[start..].starts_with(&part)))
            }
            _ => {
                let set = self.string(b, at)?;
                let length = self.span(a, &set, function == Library::Strspn, at)?;
                if function == Library::Strpbrk {
                    found((self.byte(a, length, at)? != 0).then_some(length as usize))
                } else {
                    length
                }
            }
        })
    }

    /// Records in the trace, if there is one, which strings are compared or searched. It reads
    /// memory without checks, so that it can neither fault nor cost steps.
    pub(super) fn trace_search(&mut self, function: Library, [a, b, c]: [u64; 3], call: &Call) {
        let [a, b] = [a, b].map(|pointer| self.unconfined(pointer));
        let Some(trace) = &mut self.trace else { return };
        let text = |address, most: u64| {
            let Address { object, offset } = Address::of(address);
            let object = self.objects.get(object);
            let rest = object.and_then(|object| object.bytes.get(offset as usize..));
            let mut strings = rest.unwrap_or_default().split(|&byte| byte == 0);
            let string = strings.next().unwrap_or_default();
            &string[..string.len().min(most as usize)]
        };
        let most = match function {
            Library::Strncmp | Library::Memcmp => c,
            Library::Strcmp | Library::Strcasecmp | Library::Strstr => u64::MAX,
            _ => return,
        };
        let (left, right) = (text(a, most), text(b, most));
        // For `strstr`, record only the needle, since the search may insert it anywhere.
        let left = if function == Library::Strstr {
            &[]
        } else {
            left
        };
        trace.texts(&call.at, left, right);
    }

    /// glibc returns the difference of the first bytes that differ.
    fn difference(
        &mut self,
        function: Library,
        left: u64,
        right: u64,
        most: u64,
        at: At,
    ) -> Step<u64> {
        if function == Library::Memcmp && most > 0 {
            self.locate(left, most, false, at)?;
            self.locate(right, most, false, at)?;
        }
        let folded = |byte: u8| {
            i64::from(if function == Library::Strcasecmp {
                byte.to_ascii_lowercase()
            } else {
                byte
            })
        };
        for index in 0..most {
            let (a, b) = (
                folded(self.byte(left, index, at)?),
                folded(self.byte(right, index, at)?),
            );
            if a != b || a == 0 && function != Library::Memcmp {
                return Ok((a - b) as u64);
            }
        }
        Ok(0)
    }

    pub(super) fn edit(&mut self, function: Library, [a, b, c]: [u64; 3], at: At) -> Step<u64> {
        match function {
            Library::Strtok => return self.token(a, b, at),
            Library::Strdup => {
                let text = self.string(a, at)?;
                let copy = self.allocate(
                    "",
                    Storage::Heap(self.own_line(at)),
                    text.len() as u64 + 1,
                    false,
                )?;
                return self.write_string(copy, text, at).map(|()| copy);
            }
            Library::Memset | Library::Memcpy | Library::Memmove | Library::Strncpy if c == 0 => {}
            Library::Memset => {
                self.locate(a, c, true, at)?;
                self.write_bytes(a, &vec![b as u8; c as usize], at)?;
            }
            Library::Memmove => self.copy(a, b, c, at)?,
            Library::Memcpy => self
                .copy(a, b, c, at)
                .and_then(|()| self.check_no_overlap(a, b, c, at))?,
            Library::Strncpy => {
                let mut text = self.bounded_string(b, c, at)?;
                self.locate(a, c, true, at)?;
                self.check_no_overlap(a, b, c.min(text.len() as u64 + 1), at)?;
                text.resize(c as usize, 0);
                self.write_bytes(a, &text, at)?;
            }
            _ => {
                let end = if function == Library::Strcpy {
                    a
                } else {
                    a + self.string(a, at)?.len() as u64
                };
                let text = self.bounded_string(
                    b,
                    if function == Library::Strncat {
                        c
                    } else {
                        u64::MAX
                    },
                    at,
                )?;
                self.check_no_overlap(end, b, text.len() as u64 + 1, at)?;
                self.write_string(end, text, at)?;
            }
        }
        Ok(a)
    }

    fn check_no_overlap(&self, to: u64, from: u64, size: u64, at: At) -> Step<()> {
        let [to, from] = [to, from].map(|pointer| self.unconfined(pointer));
        match Address::of(to).object == Address::of(from).object && to.abs_diff(from) < size {
            true => Err(self.unsupported(
                "a copy between overlapping bytes, which C leaves undefined",
                at,
            )),
            false => Ok(()),
        }
    }

    fn token(&mut self, text: u64, separators: u64, at: At) -> Step<u64> {
        let (text, separators) = (
            if text == 0 { self.next_token } else { text },
            self.string(separators, at)?,
        );
        let start = text + self.span(text, &separators, true, at)?;
        self.next_token = start + self.span(start, &separators, false, at)?;
        if self.next_token == start {
            return Ok(0);
        }
        if self.byte(self.next_token, 0, at)? != 0 {
            self.write_bytes(self.next_token, &[0], at)?;
            self.next_token += 1;
        }
        Ok(start)
    }
}
