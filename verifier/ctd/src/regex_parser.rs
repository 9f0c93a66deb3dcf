//! Parses the extended regular expressions of `REGEX`.
//!
//! The `regex` crate's syntax differs in classes, escapes and lazy repetition, so this module
//! builds the tree itself. It refuses constructs on which other validators disagree, such as `\d`
//! and anchors.

use regex_syntax::hir::{
    Capture, Class, ClassBytes, ClassBytesRange, Dot, Hir, HirKind, Repetition,
};

use crate::error::quoted;
use crate::lexer::leading;
use crate::parser::MAX_DEPTH;

const ESCAPABLE: &[u8] = br"(){}[]*+?|\^.-";

/// Parses a `REGEX` string, or says what is wrong with it.
///
/// The tree matches bytes: its classes are [`Class::Bytes`], `.` is any byte, every repetition is
/// greedy, and it has no look-around. A `Capture` only groups.
pub fn regex_hir(pattern: &[u8]) -> Result<Hir, String> {
    let mut reader = Reader { rest: pattern };
    let hir = reader.alternation(0)?;
    if reader.rest.is_empty() {
        Ok(hir)
    } else {
        Err("this `)` closes nothing; write `[)]` for the character".into())
    }
}

fn may_be_empty(hir: &Hir) -> bool {
    hir.properties().minimum_len() == Some(0)
}

fn has_early_empty_branch(hir: &Hir) -> bool {
    let parts = hir.kind().subs();
    matches!(hir.kind(), HirKind::Alternation(_)) && parts.iter().rev().skip(1).any(may_be_empty)
        || parts.iter().any(has_early_empty_branch)
}

struct Reader<'a> {
    rest: &'a [u8],
}

impl Reader<'_> {
    fn eat(&mut self, text: &[u8]) -> bool {
        self.rest
            .strip_prefix(text)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn alternation(&mut self, depth: usize) -> Result<Hir, String> {
        let mut branches = vec![self.sequence(depth)?];
        while self.eat(b"|") {
            branches.push(self.sequence(depth)?);
        }
        if branches.len() == 1 {
            return Ok(branches.remove(0));
        }
        // Bare branches such as `a|b` would be merged into a Unicode class.
        let grouped = |branch| {
            Hir::capture(Capture {
                index: 1,
                name: None,
                sub: Box::new(branch),
            })
        };
        Ok(Hir::alternation(
            branches.into_iter().map(grouped).collect(),
        ))
    }

    fn sequence(&mut self, depth: usize) -> Result<Hir, String> {
        let mut parts = Vec::new();
        while !matches!(self.rest, [] | [b'|' | b')', ..]) {
            let atom = self.atom(depth)?;
            parts.push(match self.counts()? {
                Some((_, max)) if max != Some(1) && may_be_empty(&atom) && has_early_empty_branch(&atom) => {
 return Err("validators differ on a repeated group whose early alternative may be empty; put that one last".into());
}
Some((min, max)) => Hir::repetition(Repetition {
                    min,
                    max,
                    greedy: true,
                    sub: Box::new(atom),
                }),
                None => atom,
            });
        }
        Ok(Hir::concat(parts))
    }

    fn atom(&mut self, depth: usize) -> Result<Hir, String> {
        if self.eat(b"(") {
            if depth == MAX_DEPTH {
                return Err(format!(
                    "groups are nested more than {MAX_DEPTH} deep; flatten them"
                ));
            }
            let inner = self.alternation(depth + 1)?;
            return if self.eat(b")") {
                Ok(inner)
            } else {
                Err("a `(` is never closed; add `)`".into())
            };
        }
        if self.eat(b"[") {
            return self.class();
        }
        if self.eat(b".") {
            return Ok(Hir::dot(Dot::AnyByte));
        }
        match *self.rest {
            [sign @ (b'*' | b'+' | b'?' | b'{'), ..] => {
                Err(format!("`{0}` has nothing to repeat; write `[{0}]` for the character", char::from(sign)))
            }
            [b'^' | b'$', ..] | [b'\\', b'$', ..] => {
                Err(r"a match needs no anchors; remove them, or write `\^` and `[$]` for the characters".into())
            }
            _ => Ok(Hir::literal([self.byte()?])),
        }
    }

    fn byte(&mut self) -> Result<u8, String> {
        let (byte, length) = match *self.rest {
            [] => return Err("a `[` is never closed; add `]`".into()),
            [b'\\', byte, ..] if ESCAPABLE.contains(&byte) => (byte, 2),
            [b'\\', ..] => {
                return Err(format!(
                    r"{} is not an escape here; write a class such as `[0-9]`, or `\\\\` for a backslash",
                    quoted(&self.rest[..self.rest.len().min(2)]).replacen(r"\\", r"\", 1)
                ));
            }
            [byte, ..] => (byte, 1),
        };
        self.rest = &self.rest[length..];
        Ok(byte)
    }

    fn class(&mut self) -> Result<Hir, String> {
        let negated = self.eat(b"^");
        let mut ranges = Vec::new();
        while ranges.is_empty() || !self.eat(b"]") {
            if self.eat(b"[:") {
                ranges.extend(
                    self.named_class()?
                        .map(|byte| ClassBytesRange::new(byte, byte)),
                );
                continue;
            }
            let first = self.byte()?;
            let last = if !self.rest.starts_with(b"-]") && self.eat(b"-") {
                self.byte()?
            } else {
                first
            };
            if first > last {
                return Err(format!(
                    "the range {} runs backwards; swap its ends",
                    quoted(&[first, b'-', last])
                ));
            }
            ranges.push(ClassBytesRange::new(first, last));
        }
        let mut class = ClassBytes::new(ranges);
        if negated {
            class.negate();
        }
        Ok(Hir::class(Class::Bytes(class)))
    }

    fn named_class(&mut self) -> Result<impl Iterator<Item = u8> + use<>, String> {
        type Member = fn(&u8) -> bool;
        let classes: [(&str, Member); 12] = [
            ("alnum:]", u8::is_ascii_alphanumeric),
            ("alpha:]", u8::is_ascii_alphabetic),
            ("blank:]", |byte| matches!(byte, b' ' | b'\t')),
            ("cntrl:]", u8::is_ascii_control),
            ("digit:]", u8::is_ascii_digit),
            ("graph:]", u8::is_ascii_graphic),
            ("lower:]", u8::is_ascii_lowercase),
            ("print:]", |byte| matches!(byte, b' '..=b'~')),
            ("punct:]", u8::is_ascii_punctuation),
            ("space:]", |byte| matches!(byte, b' ' | b'\t'..=b'\r')),
            ("upper:]", u8::is_ascii_uppercase),
            ("xdigit:]", u8::is_ascii_hexdigit),
        ];
        let found = classes
            .into_iter()
            .find(|(name, _)| self.eat(name.as_bytes()));
        let (_, member) = found.ok_or("unknown class name; write one such as `[[:alpha:]]`")?;
        Ok((0..=u8::MAX).filter(member))
    }

    fn counts(&mut self) -> Result<Option<(u32, Option<u32>)>, String> {
        for (sign, counts) in [(b"*", (0, None)), (b"+", (1, None)), (b"?", (0, Some(1)))] {
            if self.eat(sign) {
                return Ok(Some(counts));
            }
        }
        if !self.eat(b"{") {
            return Ok(None);
        }
        let least = self.count()?;
        let ranged = self.eat(b",");
        let (min, max) = (
            least.unwrap_or(0),
            if ranged { self.count()? } else { least },
        );
        if !self.eat(b"}") || !ranged && least.is_none() || max.is_some_and(|max| max < min) {
            return Err("write a repetition as `{3}`, `{3,}` or `{3,5}`, without spaces".into());
        }
        Ok(Some((min, max)))
    }

    fn count(&mut self) -> Result<Option<u32>, String> {
        let digits = leading(self.rest, u8::is_ascii_digit);
        self.rest = &self.rest[digits.len()..];
        let count = (!digits.is_empty()).then(|| digits.escape_ascii().to_string().parse());
        count
            .transpose()
            .map_err(|_| "a repetition count must be below 2^32; use `*` or `+`".into())
    }
}
