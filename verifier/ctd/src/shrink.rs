//! Shrinks a failing input: makes it shorter and simpler while it stays valid and keeps failing.
//!
//! Validation identifies the spans of numbers, strings and loop iterations, and edits work on those
//! spans. An edit is kept only if the result is smaller in a well-founded order, so the search
//! terminates.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use num_traits::{Signed, ToPrimitive};

use crate::Grammar;
use crate::edit::span_of;
use crate::joined::{Edit, Joined};
use crate::numeral::{fixed, plainer_spellings};
use crate::roles::Roles;
use crate::syntax::{BigInt, CommandKind, Expr, Rounds};
use crate::validate::{Field, Layout, validate};
use crate::value::power_of_ten;
use crate::work::Work;

const STEPS: usize = 60_000_000;

struct Shrinker<'a> {
    grammar: &'a Grammar,
    roles: Roles<'a>,
    best: Joined,
    layout: Layout<'a>,
    tried: HashSet<u64>,
    tries: usize,
    work: Work,
    still_fails: &'a mut dyn FnMut(&Joined) -> bool,
}

pub(crate) fn shrink(
    grammar: &Grammar,
    input: Joined,
    tries: usize,
    still_fails: &mut dyn FnMut(&Joined) -> bool,
) -> Joined {
    let (mut layout, mut work) = (Layout::default(), Work::new(STEPS));
    if validate(grammar, &input, Some(&mut layout), &mut work).is_err() {
        return input;
    }
    let mut shrinker = Shrinker {
        grammar,
        roles: Roles::of(grammar),
        best: input,
        layout,
        tried: HashSet::new(),
        tries,
        work,
        still_fails,
    };
    loop {
        let before = shrinker.best.clone();
        shrinker.each(|layout| layout.fields.len(), Shrinker::drop_counted_items);
        shrinker.each(|layout| layout.sequences.len(), Shrinker::drop_rounds);
        shrinker.each(|layout| layout.fields.len(), Shrinker::shorten_string);
        shrinker.each(|layout| layout.fields.len(), Shrinker::respell);
        shrinker.renumber();
        shrinker.each(|layout| layout.fields.len(), Shrinker::lower_number);
        shrinker.each(|layout| layout.fields.len(), Shrinker::simplify_bytes);
        if shrinker.best == before {
            return before;
        }
    }
}

/// Orders inputs by length, and then by bytes: digits come first, then lower-case letters,
/// upper-case letters and the rest.
fn is_simpler(candidate: &[u8], than: &[u8]) -> bool {
    let rank = |byte: &u8| {
        (
            !byte.is_ascii_alphanumeric(),
            !byte.is_ascii_graphic(),
            byte.is_ascii_uppercase(),
            *byte,
        )
    };
    candidate
        .len()
        .cmp(&than.len())
        .then_with(|| candidate.iter().map(rank).cmp(than.iter().map(rank)))
        .is_lt()
}

/// The ranges to try removing from `length` items, longest first: all, all but a few, halves,
/// quarters, and so on.
fn ranges_to_remove(length: usize) -> impl Iterator<Item = Range<usize>> {
    let all_but_few = (0..length.min(4)).map(move |kept| kept..length);
    let widths = std::iter::successors(Some(length / 2), |&width| {
        Some(if width > 4 {
            width.div_ceil(2)
        } else {
            width.checked_sub(1)?
        })
    });
    all_but_few.chain(widths.filter(|&width| width > 0).flat_map(move |width| {
        // A unit of a structured string, such as ` + 1`, may start at any offset.
        let stride = if width <= 4 && length <= 32 { 1 } else { width };
        (width..=length)
            .rev()
            .step_by(stride)
            .map(move |end| end - width..end)
    }))
}

fn is_string(field: &Field) -> bool {
    matches!(field.command.kind, CommandKind::Regex { .. })
}

/// How many floats are written with an exponent.
fn exponents(input: &[u8], layout: &Layout) -> usize {
    let has_one = |field: &&Field| {
        matches!(field.command.kind, CommandKind::Float { .. })
            && input[field.span.clone()]
                .iter()
                .any(|byte| matches!(byte, b'e' | b'E'))
    };
    layout.fields.iter().filter(has_one).count()
}

impl<'a> Shrinker<'a> {
    fn is_exhausted(&self) -> bool {
        self.tries == 0 || self.work.left() == 0
    }

    /// Applies `step` to each field or sequence, for as long as it succeeds there.
    fn each(&mut self, count: fn(&Layout) -> usize, step: fn(&mut Self, usize) -> bool) {
        let mut at = 0;
        while at < count(&self.layout) && !self.is_exhausted() {
            at += usize::from(!step(self, at));
        }
    }

    /// Tries the edits that `propose` makes for each option, and keeps the first improvement.
    fn first<T>(
        &mut self,
        options: impl IntoIterator<Item = T>,
        propose: impl Fn(&Self, T) -> Vec<Edit>,
    ) -> bool {
        for option in options {
            if self.is_exhausted() {
                break;
            }
            if self.attempt(propose(self, option)) {
                return true;
            }
        }
        false
    }

    fn attempt(&mut self, edits: Vec<Edit>) -> bool {
        let candidate = self.best.edited(edits);
        let (is_simpler, unusual) = (
            is_simpler(&candidate, &self.best),
            exponents(&self.best, &self.layout),
        );
        let mut hasher = DefaultHasher::new();
        candidate.hash(&mut hasher);
        let mut layout = Layout::default();
        let promising = self
            .work
            .spend(20 + self.best.len() / 8 + self.layout.fields.len())
            .is_ok()
            && (is_simpler || unusual > 0)
            && self.tried.insert(hasher.finish())
            && validate(self.grammar, &candidate, Some(&mut layout), &mut self.work).is_ok()
            // Having fewer exponents takes priority over having fewer bytes.
            && exponents(&candidate, &layout) < unusual + usize::from(is_simpler);
        self.tries -= usize::from(promising);
        let improved = promising && (self.still_fails)(&candidate);
        if improved {
            (self.best, self.layout) = (candidate, layout);
        }
        improved
    }

    fn text(&self, field: &Field) -> &[u8] {
        &self.best[field.span.clone()]
    }

    /// Parses a field in fixed notation into its digits, as an integer, and its number of decimals.
    fn number(&self, field: &Field) -> Option<(BigInt, usize)> {
        let text = Some(self.text(field)).filter(|_| !is_string(field))?;
        let digits: Vec<u8> = text.iter().copied().filter(|&byte| byte != b'.').collect();
        Some((
            BigInt::parse_bytes(&digits, 10)?,
            text.iter()
                .rev()
                .position(|&byte| byte == b'.')
                .unwrap_or(0),
        ))
    }

    /// Lowers a size, and drops the same items from every loop and string whose length it gives.
    fn drop_counted_items(&mut self, at: usize) -> bool {
        let field = self.layout.fields[at].clone();
        let (Some(variable), true) = (field.command.target(), self.roles.is_size(field.command))
        else {
            return false;
        };
        let Some(size) = self.number(&field).and_then(|(size, _)| size.to_usize()) else {
            return false;
        };
        let later = &self.layout.fields[at + 1..];
        let next = later.iter().find(|other| {
            other
                .command
                .target()
                .is_some_and(|other| other.name == variable.name)
        });
        let scope = field.span.end..next.map_or(usize::MAX, |next| next.span.start);
        let measured = self.layout.sequences.iter().filter(|sequence| {
            let names = match sequence.rounds {
                Rounds::Count(count) => count.names(),
                Rounds::While(test) => test.names(),
            };
            sequence
                .items
                .first()
                .is_some_and(|first| scope.contains(&first.start))
                && self
                    .roles
                    .with_sources(names)
                    .contains(variable.name.as_str())
        });
        let loops: Vec<_> = measured.map(|sequence| sequence.items.clone()).collect();
        let as_long = later.iter().filter(|other| {
            is_string(other) && scope.contains(&other.span.start) && other.span.len() == size
        });
        let strings: Vec<_> = as_long
            .filter(|_| loops.is_empty())
            .map(|string| string.span.start)
            .collect();
        if self
            .work
            .spend(self.layout.sequences.len() + later.len())
            .is_err()
        {
            return false;
        }
        self.first(ranges_to_remove(size), |_, removed| {
            let rounds = loops.iter().filter_map(|items| {
                // The size need not equal the number of iterations: a loop may run `n * m` or `n -
                // 1` times.
                let factor = (items.len() / size).max(1);
                let end = (removed.end * factor).min(items.len());
                span_of(items, end.saturating_sub(removed.len() * factor)..end)
            });
            let characters = strings
                .iter()
                .map(|start| start + removed.start..start + removed.end);
            let lowered = (
                field.span.clone(),
                (size - removed.len()).to_string().into_bytes(),
            );
            rounds
                .chain(characters)
                .map(|span| (span, Vec::new()))
                .chain([lowered])
                .collect()
        })
    }

    /// Drops iterations of a `WHILE`, which has no count to update.
    fn drop_rounds(&mut self, at: usize) -> bool {
        let sequence = &self.layout.sequences[at];
        matches!(sequence.rounds, Rounds::While(_))
            && self.first(ranges_to_remove(sequence.items.len()), |this, removed| {
                span_of(&this.layout.sequences[at].items, removed)
                    .map(|span| (span, Vec::new()))
                    .into_iter()
                    .collect()
            })
    }

    /// Removes a range from a string. It first tries this on all strings of the same length
    /// together, and then on this string alone.
    fn shorten_string(&mut self, at: usize) -> bool {
        let Some(span) = Some(&self.layout.fields[at])
            .filter(|field| is_string(field))
            .map(|field| field.span.clone())
        else {
            return false;
        };
        let options = [true, false].into_iter().flat_map(|together| {
            ranges_to_remove(span.len()).map(move |removed| (together, removed))
        });
        self.first(options, |this, (together, removed)| {
            let chosen = this.layout.fields.iter().filter(|other| {
                is_string(other)
                    && if together {
                        other.span.len() == span.len()
                    } else {
                        other.span == span
                    }
            });
            chosen
                .map(|other| {
                    (
                        other.span.start + removed.start..other.span.start + removed.end,
                        Vec::new(),
                    )
                })
                .collect()
        })
    }

    fn respell(&mut self, at: usize) -> bool {
        let field = self.layout.fields[at].clone();
        !is_string(&field)
            && self.first(plainer_spellings(self.text(&field)), |_, text| {
                vec![(field.span.clone(), text.into())]
            })
    }

    /// Replaces the numbers by their ranks, which keeps every comparison between them.
    fn renumber(&mut self) {
        let values = self
            .layout
            .fields
            .iter()
            .filter(|field| !self.roles.is_size(field.command));
        let numbers: Vec<_> = values
            .filter_map(|field| {
                Some((
                    field.span.clone(),
                    self.number(field).filter(|(_, decimals)| *decimals == 0)?.0,
                ))
            })
            .collect();
        let distinct: BTreeSet<_> = numbers.iter().map(|(_, number)| number).collect();
        let negative = distinct
            .iter()
            .filter(|number| number.is_negative())
            .count() as isize;
        let ranks: BTreeMap<_, isize> = distinct.into_iter().zip(0..).collect();
        self.first([0, 1, -negative], |_, lowest| {
            numbers
                .iter()
                .map(|(span, number)| {
                    (
                        span.clone(),
                        (lowest + ranks[number]).to_string().into_bytes(),
                    )
                })
                .collect()
        });
    }

    /// Moves a number towards zero. It first tries this on all equal numbers together, and then on
    /// this number alone.
    fn lower_number(&mut self, at: usize) -> bool {
        let field = self.layout.fields[at].clone();
        let Some((units, decimals)) = self.number(&field) else {
            return false;
        };
        let mut targets: Vec<_> = (0..decimals)
            .map(|kept| fixed(&(&units / power_of_ten(decimals - kept)), kept))
            .collect();
        if let CommandKind::Int {
            min: Expr::Integer(min),
            max: Expr::Integer(max),
            ..
        } = &field.command.kind
        {
            targets.push(BigInt::ZERO.clamp(min.clone(), max.clone()).to_string());
        }
        let small = [0.into(), 1.into(), units.signum(), units.abs()];
        let much_smaller = (1..units.bits().min(64))
            .rev()
            .step_by(3)
            .map(|shift| &units / (1u64 << shift));
        let a_little_smaller =
            (1..units.bits().min(10)).map(|shift| &units - &units / (1u64 << shift));
        let lower = small
            .into_iter()
            .chain(much_smaller)
            .chain(a_little_smaller)
            .chain([&units - units.signum()]);
        targets.extend(lower.map(|units| fixed(&units, decimals)));
        self.first(
            [true, false]
                .into_iter()
                .flat_map(|together| targets.iter().map(move |target| (together, target))),
            |this, (together, target)| {
                let is_twin = |other: &Field| {
                    together
                        && !is_string(other)
                        && !this.roles.is_size(other.command)
                        && this.text(other) == this.text(&field)
                };
                let chosen = this
                    .layout
                    .fields
                    .iter()
                    .filter(|other| other.span == field.span || is_twin(other));
                chosen
                    .map(|other| (other.span.clone(), target.clone().into_bytes()))
                    .collect()
            },
        )
    }

    /// Replaces a byte of a string by a plainer one, wherever it occurs in strings.
    fn simplify_bytes(&mut self, at: usize) -> bool {
        let field = &self.layout.fields[at];
        let bytes: BTreeSet<u8> = self
            .text(field)
            .iter()
            .copied()
            .filter(|_| is_string(field))
            .collect();
        self.first(
            b"a01bA"
                .iter()
                .flat_map(|&plain| bytes.iter().map(move |&byte| (byte, plain))),
            |this, (byte, plain)| {
                let places = this
                    .layout
                    .fields
                    .iter()
                    .filter(|other| is_string(other))
                    .flat_map(|other| other.span.clone());
                places
                    .filter(|&place| this.best[place] == byte)
                    .map(|place| (place..place + 1, vec![plain]))
                    .collect()
            },
        )
    }
}
