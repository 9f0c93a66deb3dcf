//! Models of `string.h`. Each function reads the same bytes as the interpreter's. Each possible length of a string is a
//! separate path, except where [`super::span`] finds the string's end.

use proofmark_ir::{At, Int, Library, Scalar};
use proofmark_smt::{Formula, Term};

use crate::{Path, Step, Thread, Value};

pub(super) const BYTE: Scalar = Scalar::Int(Int::U8);

/// A number of bytes.
pub(super) trait Count: Copy {
    fn term(self) -> Term;
}

impl Count for usize {
    fn term(self) -> Term {
        (self as i128).into()
    }
}

impl Count for Term {
    fn term(self) -> Term {
        self
    }
}

pub(super) fn shifted(pointer: Value, index: impl Count) -> Value {
    pointer.moved(index.term())
}

impl Thread<'_> {
    pub(super) fn byte(
        &mut self,
        path: &mut Path,
        text: Value,
        index: impl Count,
        at: At,
    ) -> Step<Term> {
        let byte = self.load(path, shifted(text, index), BYTE, at)?;
        self.as_number(path, byte, at)
    }

    pub(super) fn set_byte(
        &mut self,
        path: &mut Path,
        text: Value,
        index: impl Count,
        byte: Term,
        at: At,
    ) -> Step<()> {
        self.store(path, shifted(text, index), BYTE, Value::Number(byte), at)
    }

    pub(super) fn set_bytes(
        &mut self,
        path: &mut Path,
        text: Value,
        bytes: impl IntoIterator<Item = Term>,
        at: At,
    ) -> Step<()> {
        bytes
            .into_iter()
            .enumerate()
            .try_for_each(|(index, byte)| self.set_byte(path, text, index, byte, at))
    }

    /// Reads up to `most` bytes, and stops before the terminator or the first byte for which `ends` holds.
    pub(super) fn bytes_until(
        &mut self,
        path: &mut Path,
        text: Value,
        most: Option<Term>,
        ends: impl Fn(Term) -> Formula,
        at: At,
    ) -> Step<Vec<Term>> {
        let mut bytes = Vec::new();
        while !path.decide(most.map_or(false.into(), |most| most.at_most(bytes.len() as i128)))? {
            let byte = self.byte(path, text, bytes.len(), at)?;
            if path.decide(byte.equals(0) | ends(byte))? {
                break;
            }
            bytes.push(byte);
        }
        Ok(bytes)
    }

    /// Reads a string, without its terminator.
    pub(super) fn string(&mut self, path: &mut Path, text: Value, at: At) -> Step<Vec<Term>> {
        self.bytes_until(path, text, None, |_| false.into(), at)
    }

    pub(super) fn search_string(
        &mut self,
        path: &mut Path,
        function: Library,
        arguments: &[Value],
        at: At,
    ) -> Step<Value> {
        use Library as L;
        match (function, arguments) {
            (L::Strlen, &[text]) => self.length(path, text, at).map(Value::Number),
            (L::Strcmp | L::Strcasecmp, &[left, right]) => {
                self.compare_strings(path, function, [left, right], None, at)
            }
            (L::Strncmp, &[left, right, Value::Number(most)]) => {
                self.compare_strings(path, function, [left, right], Some(most), at)
            }
            (L::Memcmp, &[left, right, Value::Number(size)]) => {
                let bytes = self.small(path, size, at)? as u64;
                [left, right]
                    .into_iter()
                    .filter(|_| bytes > 0)
                    .try_for_each(|side| self.locate(path, side, bytes, false, at).map(drop))?;
                self.compare_strings(path, function, [left, right], Some(size), at)
            }
            (L::Memchr, &[text, Value::Number(wanted), Value::Number(size)]) => {
                for index in 0..self.small(path, size, at)? {
                    let byte = self.byte(path, text, index, at)?;
                    if path.decide(byte.equals(wanted.remainder(256.into())))? {
                        return Ok(shifted(text, index));
                    }
                }
                Ok(Value::null())
            }
            (L::Strtok, &[text, separators]) => self.token(path, text, separators, at),
            (L::Strchr, &[text, Value::Number(wanted)]) => {
                let is_wanted = move |byte: Term| byte.equals(wanted.remainder(256.into()));
                let length = self.span(path, text, is_wanted, at)?;
                let last = self.byte(path, text, length, at)?;
                first_where(path, text, [(length, is_wanted(last))])
            }
            (L::Strrchr, &[text, Value::Number(wanted)]) => {
                let bytes = [self.string(path, text, at)?, vec![0.into()]].concat();
                first_where(
                    path,
                    text,
                    bytes
                        .iter()
                        .map(|byte| byte.equals(wanted.remainder(256.into())))
                        .enumerate()
                        .rev(),
                )
            }
            (L::Strstr, &[text, part]) => {
                let (bytes, part) = (self.string(path, text, at)?, self.string(path, part, at)?);
                let starts = 0..(bytes.len() + 1).saturating_sub(part.len());
                first_where(
                    path,
                    text,
                    starts.map(|start| {
                        (
                            start,
                            Formula::all(
                                part.iter().zip(&bytes[start..]).map(|(a, b)| a.equals(*b)),
                            ),
                        )
                    }),
                )
            }
            (L::Strspn | L::Strcspn | L::Strpbrk, &[text, set]) => {
                let set = self.string(path, set, at)?;
                let ends = move |byte: Term| {
                    let is_member = Formula::any(set.iter().map(|member| member.equals(byte)));
                    if function == L::Strspn {
                        !is_member
                    } else {
                        is_member
                    }
                };
                let length = self.span(path, text, ends, at)?;
                let last = self.byte(path, text, length, at)?;
                if function == L::Strpbrk {
                    first_where(path, text, [(length, !last.equals(0))])
                } else {
                    Ok(Value::Number(length))
                }
            }
            _ => self.unmodelled(path, function, at),
        }
    }

    /// Compares two strings or blocks. Only the sign of the result is defined, and gcc and glibc give different
    /// magnitudes, so the magnitude is arbitrary.
    fn compare_strings(
        &mut self,
        path: &mut Path,
        function: Library,
        [left, right]: [Value; 2],
        most: Option<Term>,
        at: At,
    ) -> Step<Value> {
        let folded = |byte: Term| {
            (byte.within((65, 90)) & (function == Library::Strcasecmp).into())
                .choose(byte + 32.into(), byte)
        };
        let mut index = if function == Library::Strcmp {
            self.common_prefix(path, [left, right], at)?
        } else {
            0.into()
        };
        while !path.decide(most.map_or(false.into(), |most| most.at_most(index)))? {
            let (a, b) = (
                folded(self.byte(path, left, index, at)?),
                folded(self.byte(path, right, index, at)?),
            );
            if !path.decide(a.equals(b))? {
                let most = if function == Library::Memcmp {
                    i32::MAX.into()
                } else {
                    255
                };
                let size = path.arbitrary(Some((1, most))).variable();
                return Ok(Value::Number(a.below(b).choose(-size, size)));
            }
            if function != Library::Memcmp && path.decide(a.equals(0))? {
                break;
            }
            index = index + 1.into();
        }
        Ok(Value::Number(0.into()))
    }

    fn token(&mut self, path: &mut Path, text: Value, separators: Value, at: At) -> Step<Value> {
        let (text, set) = (
            if text == Value::null() {
                self.next_token
            } else {
                text
            },
            self.string(path, separators, at)?,
        );
        let separates = |byte: Term| Formula::any(set.iter().map(|member| member.equals(byte)));
        let start = shifted(
            text,
            self.bytes_until(path, text, None, |byte| !separates(byte), at)?
                .len(),
        );
        let length = self.bytes_until(path, start, None, separates, at)?.len();
        let last = self.byte(path, start, length, at)?;
        let goes_on = !path.decide(last.equals(0))?;
        if goes_on {
            self.set_byte(path, start, length, 0.into(), at)?;
        }
        self.next_token = shifted(start, length + usize::from(goes_on));
        Ok(if length == 0 { Value::null() } else { start })
    }

    /// `strcpy`, `strcat`, and their forms with a limit.
    pub(super) fn copy_string(
        &mut self,
        path: &mut Path,
        function: Library,
        [to, from]: [Value; 2],
        most: Option<Term>,
        at: At,
    ) -> Step<Value> {
        let appends = matches!(function, Library::Strcat | Library::Strncat);
        let end = if appends {
            shifted(to, self.length(path, to, at)?)
        } else {
            to
        };
        if most.is_none() && self.copy_whole(path, end, from, at)? {
            return Ok(to);
        }
        let mut bytes = self.bytes_until(path, from, most, |_| false.into(), at)?;
        let read = bytes.len() + 1;
        match most.filter(|_| !appends) {
            Some(length) => bytes.resize(self.small(path, length, at)?, 0.into()),
            None => bytes.push(0.into()),
        }
        self.keep_apart(path, end, from, read.max(bytes.len()), at)?;
        self.set_bytes(path, end, bytes, at).map(|()| to)
    }

    pub(super) fn keep_apart(
        &self,
        path: &mut Path,
        to: Value,
        from: Value,
        size: usize,
        at: At,
    ) -> Step<()> {
        let (Value::Pointer(target, start), Value::Pointer(source, offset)) =
            (to.unconfined(), from.unconfined())
        else {
            return Ok(());
        };
        let near = (start - offset).within((1 - size as i128, size as i128 - 1));
        self.support(
            path,
            !(near & (target == source).into()),
            "a copy between overlapping bytes",
            at,
        )
    }
}

/// A pointer to the first of these places whose condition holds, or else null.
fn first_where(
    path: &mut Path,
    text: Value,
    places: impl IntoIterator<Item = (impl Count, Formula)>,
) -> Step<Value> {
    for (index, found) in places {
        if path.decide(found)? {
            return Ok(shifted(text, index));
        }
    }
    Ok(Value::null())
}
