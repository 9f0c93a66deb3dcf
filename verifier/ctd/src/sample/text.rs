//! Chooses the strings of a sample. It first expands the regex into a skeleton, which has one
//! character class for each position, and then picks the bytes.
//!
//! Once the skeleton is known, a style can ask for a palindrome or a copy of an earlier string.
//! Each position takes the wanted byte if its class contains it.

use rand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::choices::{Alphabet, Form, pick};
use super::style::Style;
use crate::draft::MAX_LARGEST_BYTES;
use crate::error::{Stop, reject};
use crate::pattern::{contains, members};
use crate::work::Work;

/// Where ASCII's classes begin and end, and the bytes just outside them.
const EDGES: &[u8] = b"azAZ`{@[09/: \t\n\x7f\x80\xff";
const WORDS: &[u8] =
    b"aabcdeefghiijklmnoopqrstuuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789          .,";

#[derive(Clone, Copy)]
enum Position<'r> {
    Byte(u8),
    Class(&'r Class),
}

/// The least and the greatest length that is wanted.
type Lengths = (usize, usize);

fn lengths(hir: &Hir) -> Lengths {
    // Lengths are capped so that the product of two cannot overflow.
    let bounded = |length: Option<usize>| length.unwrap_or(usize::MAX).min(1 << 30);
    (
        bounded(hir.properties().minimum_len()),
        bounded(hir.properties().maximum_len()),
    )
}

struct Skeleton<'r, 's, 'h> {
    positions: Vec<Position<'r>>,
    style: &'s mut Style<'h>,
    work: &'s mut Work,
}

impl<'r> Skeleton<'r, '_, '_> {
    /// Appends a match of `hir`. It aims for the wanted length, judging by the length bounds of the
    /// parts.
    fn grow(&mut self, hir: &'r Hir, (least, most): Lengths) -> Result<(), Stop> {
        self.work.spend(1)?;
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => {
                self.work.spend(literal.0.len())?;
                self.positions
                    .extend(literal.0.iter().copied().map(Position::Byte));
            }
            HirKind::Class(class) if class.is_empty() => return reject("no byte fits here"),
            HirKind::Class(class) => self.positions.push(Position::Class(class)),
            HirKind::Capture(group) => self.grow(&group.sub, (least, most))?,
            HirKind::Concat(parts) => {
                let total = parts
                    .iter()
                    .map(lengths)
                    .fold((0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
                self.sequence(parts.iter(), total, (least, most))?;
            }
            HirKind::Alternation(branches) => {
                self.work.spend(branches.len())?;
                let fitting: Vec<_> = branches
                    .iter()
                    .filter(|branch| lengths(branch).0 <= most && lengths(branch).1 >= least)
                    .collect();
                let branch = if fitting.is_empty() {
                    &branches[0]
                } else {
                    *pick(&mut self.style.random, &fitting)
                };
                self.grow(branch, (least, most))?;
            }
            HirKind::Repetition(repeated) => {
                let (shortest, longest) = lengths(&repeated.sub);
                let (min, max) = (repeated.min as usize, repeated.max.map(|max| max as usize));
                let fewest = least
                    .div_ceil(longest.max(1))
                    .clamp(min, max.unwrap_or(usize::MAX));
                let count = if max == Some(1) {
                    usize::from(self.style.one_in(2))
                } else {
                    // An assertion on the string's length also counts as a limit of the grammar,
                    // but the space that is left in the input does not.
                    let asserted = Some(most).filter(|&most| {
                        self.style.chooser.is_some() && most < MAX_LARGEST_BYTES / 2
                    });
                    self.style.size(fewest, max.or(asserted))
                };
                let count = count.min(most / shortest.max(1)).max(fewest);
                self.sequence(
                    std::iter::repeat_n(&*repeated.sub, count),
                    (shortest * count, longest * count),
                    (least, most),
                )?;
            }
        }
        Ok(())
    }

    fn sequence(
        &mut self,
        parts: impl Iterator<Item = &'r Hir>,
        mut rest: Lengths,
        (least, most): Lengths,
    ) -> Result<(), Stop> {
        let start = self.positions.len();
        for part in parts {
            let (used, own) = (self.positions.len() - start, lengths(part));
            rest = (rest.0 - own.0, rest.1 - own.1);
            self.grow(
                part,
                (
                    least.saturating_sub(used + rest.1),
                    most.saturating_sub(used + rest.0),
                ),
            )?;
        }
        Ok(())
    }
}

/// The strings of a sample so far.
#[derive(Default)]
pub(super) struct Texts {
    earlier: Vec<Vec<u8>>,
    /// The bytes that [`Alphabet::One`] and [`Alphabet::Few`] draw from.
    palette: Vec<u8>,
}

impl Texts {
    pub fn remember(&mut self, text: &[u8]) {
        if !text.iter().all(u8::is_ascii_whitespace) {
            self.earlier.push(text.to_vec());
        }
    }

    pub fn next(
        &mut self,
        hir: &Hir,
        mut wanted: Lengths,
        style: &mut Style,
        work: &mut Work,
    ) -> Result<Vec<u8>, Stop> {
        let model = if self.earlier.is_empty() {
            Vec::new()
        } else {
            pick(&mut style.random, &self.earlier).clone()
        };
        work.spend(model.len() / 64)?;
        let (least, most) = (lengths(hir).0.max(wanted.0), lengths(hir).1.min(wanted.1));
        if style.form == Form::SharedPrefix
            && !model.is_empty()
            && (least..=most).contains(&model.len())
            && !style.one_in(3)
        {
            wanted = (model.len(), model.len());
        } else if most > least + 1
            && let Some(length) = style.hinted_size(least, most)
        {
            wanted = (length, length);
        }
        let mut skeleton = Skeleton {
            positions: Vec::new(),
            style,
            work,
        };
        skeleton.grow(hir, wanted)?;
        let positions = skeleton.positions;
        Ok(self.choose_bytes(&positions, &model, style))
    }

    fn choose_bytes(&mut self, positions: &[Position], model: &[u8], style: &mut Style) -> Vec<u8> {
        let (length, form) = (positions.len(), style.form);
        let anywhere = style.random.random_range(0..=length);
        let pivot = *pick(
            &mut style.random,
            &[
                anywhere,
                anywhere,
                length.saturating_sub(1),
                length.div_ceil(2),
                length,
            ],
        );
        let stays_different = style.one_in(2);
        // A single character is often a key that the program searches for in earlier text.
        let copies_from_model = !model.is_empty() && style.one_in(if length == 1 { 2 } else { 8 });
        let mut text: Vec<u8> = Vec::with_capacity(length);
        let mut remainder = None;
        for (at, position) in positions.iter().enumerate() {
            let class = match *position {
                Position::Class(class) => class,
                Position::Byte(byte) => {
                    text.push(byte);
                    continue;
                }
            };
            let wanted = match form {
                Form::Palindrome => text.get(length - 1 - at).copied(),
                Form::NearPalindrome if at != pivot.max(length.saturating_sub(pivot + 1)) => {
                    text.get(length - 1 - at).copied()
                }
                Form::SharedPrefix if at < pivot || at > pivot && !stays_different => {
                    model.get(at).copied()
                }
                Form::Runs if !style.one_in(3) => text.last().copied(),
                // The bytes are the digits of `rank / count`, each in the base that its class's size gives.
                Form::Ranked { rank, count } => {
                    let scaled = remainder.unwrap_or(rank) * members(class).count();
                    remainder = Some(scaled % count);
                    members(class).nth(scaled / count)
                }
                Form::LowStart if at < pivot => members(class).next(),
                _ if copies_from_model => Some(*pick(&mut style.random, model)),
                _ => style
                    .hint(|byte| (-128..256).contains(&byte))
                    .map(|byte| byte as u8),
            };
            text.push(
                wanted
                    .filter(|&byte| contains(class, byte))
                    .unwrap_or_else(|| self.byte(class, style.alphabet, style)),
            );
        }
        if matches!(style.form, Form::Sorted | Form::Reversed) {
            let mut sorted = text.clone();
            sorted.sort_by_key(|&byte| {
                if style.form == Form::Sorted {
                    byte
                } else {
                    !byte
                }
            });
            let fits = |(position, &byte): (&Position, &u8)| match *position {
                Position::Byte(fixed) => fixed == byte,
                Position::Class(class) => contains(class, byte),
            };
            if positions.iter().zip(&sorted).all(fits) {
                return sorted;
            }
        }
        text
    }

    fn byte(&mut self, class: &Class, alphabet: Alphabet, style: &mut Style) -> u8 {
        let any = |style: &mut Style| {
            members(class).nth(style.random.random_range(0..members(class).count()))
        };
        let among = |bytes: &[u8], style: &mut Style| {
            (0..6)
                .map(|_| *pick(&mut style.random, bytes))
                .find(|&byte| contains(class, byte))
        };
        let chosen = match alphabet {
            Alphabet::First => members(class).next(),
            Alphabet::Last => members(class).last(),
            Alphabet::One | Alphabet::Few => {
                let size = if matches!(alphabet, Alphabet::One) {
                    1
                } else {
                    3
                };
                while self
                    .palette
                    .iter()
                    .filter(|&&byte| contains(class, byte))
                    .count()
                    < size
                {
                    let source = *pick(&mut style.random, &[Alphabet::Edges, Alphabet::Words]);
                    let byte = self.byte(class, source, style);
                    self.palette.push(byte);
                }
                self.palette
                    .iter()
                    .copied()
                    .filter(|&byte| contains(class, byte))
                    .nth(style.random.random_range(0..size))
            }
            Alphabet::Edges => match style.random.random_range(0..6) {
                0 => members(class).next(),
                1 => members(class).last(),
                _ => among(EDGES, style),
            },
            Alphabet::Words => among(WORDS, style),
            Alphabet::Printable => (0..4)
                .filter_map(|_| any(style))
                .find(|byte| matches!(byte, b' '..=b'~')),
            Alphabet::Any => None,
        };
        chosen.or_else(|| any(style)).unwrap_or_default()
    }
}
