//! Mutates a valid input, for a search that derives new inputs from those it has.
//!
//! An edit replaces a span that validation identified: a number, a string, or an iteration of a
//! loop. If the rest of the input then no longer fits, as after a change of length, it is
//! regenerated, reusing the values that still fit.

use std::ops::Range;

use num_traits::{FromPrimitive, ToPrimitive};
use proofmark_model::Input;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::InputGrammar;
use crate::joined::{Edit, Joined};
use crate::numeral::{fixed, scientific};
use crate::roles::Roles;
use crate::sample::repaired;
use crate::syntax::{BigInt, CommandKind, Expr, Notation, Rounds};
use crate::validate::{Field, Layout, validate};
use crate::work::Work;

/// The step budget for reading or writing one input. Inputs that need more are not edited.
const STEPS: usize = 50_000;
const MAX_DECIMALS: usize = 12;

/// One value in an input.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Integer(i128),
    Real(f64),
    Text(Vec<u8>),
}

/// Mutates inputs. Every input that it returns is valid, and the same seed and calls give the same
/// inputs.
pub struct Editor<'g> {
    whole: &'g InputGrammar,
    roles: Roles<'g>,
    random: ChaCha8Rng,
    steps: usize,
}

impl<'g> Editor<'g> {
    pub fn new(whole: &'g InputGrammar, seed: u64) -> Self {
        Self {
            whole,
            roles: Roles::of(&whole.grammar),
            random: ChaCha8Rng::seed_from_u64(seed),
            steps: 0,
        }
    }

    /// Returns the number of grammar steps taken since the last call.
    pub fn take_steps(&mut self) -> usize {
        std::mem::take(&mut self.steps)
    }

    /// Applies `change` to the values of the input. Numbers are clamped to their bounds where those
    /// are constants.
    pub fn changed(&mut self, input: &Input, change: impl FnOnce(&mut [Part])) -> Option<Input> {
        let input = &self.whole.join(input).ok()?;
        let layout = self.layout(input)?;
        let before: Vec<_> = layout.fields.iter().map(|it| part(it, input)).collect();
        let mut after = before.clone();
        change(&mut after);
        let pairs = layout.fields.iter().zip(before.iter().zip(&after));
        let edits = pairs
            .filter(|(_, (before, after))| before != after)
            .map(|(field, (_, after))| Some((field.span.clone(), spelled(field, after)?)));
        self.apply(input, &layout, edits.collect::<Option<_>>()?)
    }

    /// Drops or repeats a few iterations of one loop, and updates the loop's count to match.
    pub fn resized(&mut self, input: &Input) -> Option<Input> {
        let input = &self.whole.join(input).ok()?;
        let layout = self.layout(input)?;
        let sequence = layout.sequences.choose(&mut self.random)?;
        let items = &sequence.items;
        let rounds = self.random_slice(items.len())?;
        let (edit, growth) = if self.random.random() {
            let span = span_of(items, rounds.clone())?;
            ((span, Vec::new()), -(rounds.len() as i128))
        } else {
            let separator = match &items[..] {
                [first, second, ..] => &input[first.end..second.start],
                _ => [&b""[..], b" ", b"\n"].choose(&mut self.random)?,
            };
            let copy = &input[items[rounds.start].start..items[rounds.end - 1].end];
            let at = items.choose(&mut self.random)?.start;
            ((at..at, [copy, separator].concat()), rounds.len() as i128)
        };
        let mut edits = vec![edit];
        if let Rounds::Count(count) = sequence.rounds {
            let names = self.roles.with_sources(count.names());
            let size = layout.fields.iter().rfind(|field| {
                let target = field.command.target();
                field.span.end <= items[0].start
                    && target.is_some_and(|target| names.contains(target.name.as_str()))
            })?;
            let Part::Integer(old) = part(size, input) else {
                return None;
            };
            let new = old.saturating_add(growth).to_string();
            edits.insert(0, (size.span.clone(), new.into()));
        }
        self.apply(input, &layout, edits)
    }

    fn random_slice(&mut self, length: usize) -> Option<Range<usize>> {
        let start = self.random.random_range(0..length.max(1));
        let width = *[1, 1, 2, 3, length].choose(&mut self.random)?;
        (length > 0).then(|| start..length.min(start + width))
    }

    fn counted<T>(&mut self, task: impl FnOnce(&mut Self, &mut Work) -> T) -> T {
        let mut work = Work::new(STEPS);
        let result = task(self, &mut work);
        self.steps += STEPS - work.left();
        result
    }

    fn layout(&mut self, input: &Joined) -> Option<Layout<'g>> {
        let mut layout = Layout::default();
        self.counted(|this, work| validate(&this.whole.grammar, input, Some(&mut layout), work))
            .ok()
            .map(|()| layout)
    }

    /// Applies `edits`, which must be in input order, and repairs what follows them if necessary.
    fn apply(&mut self, input: &Joined, layout: &Layout<'g>, edits: Vec<Edit>) -> Option<Input> {
        let first_end = edits.first().map(|(span, text)| span.start + text.len())?;
        let candidate = input.edited(edits.clone());
        match self.counted(|this, work| validate(&this.whole.grammar, &candidate, None, work)) {
            Ok(()) => return Some(self.whole.split(&candidate)),
            Err(mismatch) if mismatch.offset < first_end => return None,
            Err(_) => {}
        }
        let values = layout.fields.iter().map(|field| {
            let edit = edits.iter().find(|(span, _)| *span == field.span);
            let text = edit.map_or(&input[field.span.clone()], |(_, text)| text);
            (field.command, text)
        });
        let repaired = self.counted(|this, work| {
            repaired(
                &this.whole.grammar,
                &this.roles,
                values,
                &mut this.random,
                work,
            )
        });
        Some(self.whole.split(&repaired?))
    }
}

/// The span of some iterations of a loop, including one separator for each.
pub(crate) fn span_of(items: &[Range<usize>], rounds: Range<usize>) -> Option<Range<usize>> {
    let last = items.get(rounds.end.checked_sub(1)?)?;
    Some(match rounds.start.checked_sub(1) {
        Some(before) => items[before].end..last.end,
        None => items[0].start..items.get(rounds.end).map_or(last.end, |next| next.start),
    })
}

/// The value of a field. An integer that does not fit an `i128` is returned as text.
fn part(field: &Field, input: &[u8]) -> Part {
    let bytes = &input[field.span.clone()];
    let text = str::from_utf8(bytes).unwrap_or_default();
    let number = match field.command.kind {
        CommandKind::Int { .. } => text.parse().ok().map(Part::Integer),
        CommandKind::Float { .. } => text.parse().ok().map(Part::Real),
        _ => None,
    };
    number.unwrap_or_else(|| Part::Text(bytes.into()))
}

fn constant(expr: &Expr) -> Option<f64> {
    match expr {
        Expr::Integer(number) => number.to_f64(),
        Expr::Float(number) => number.to_f64(),
        _ => None,
    }
}

fn spelled(field: &Field, part: &Part) -> Option<Vec<u8>> {
    let text = match (&field.command.kind, part) {
        (_, Part::Text(bytes)) => return Some(bytes.clone()),
        (CommandKind::Int { min, max, .. }, &Part::Integer(number)) => {
            match (BigInt::from(number), min, max) {
                (number, Expr::Integer(min), _) if number < *min => min.to_string(),
                (number, _, Expr::Integer(max)) if number > *max => max.to_string(),
                (number, ..) => number.to_string(),
            }
        }
        (
            CommandKind::Float {
                min,
                max,
                decimals,
                notation,
                ..
            },
            &Part::Real(number),
        ) => {
            let number = constant(min).map_or(number, |min| number.max(min));
            let number = constant(max).map_or(number, |max| number.min(max));
            let count = |expr| constant(expr).map(|count| MAX_DECIMALS.min(count as usize));
            let (least, most) = match decimals.as_deref() {
                Some((least, most)) => (count(least).unwrap_or(0), count(most).unwrap_or(2)),
                None => (0, MAX_DECIMALS),
            };
            let needed = number.to_string().bytes().rev().position(|it| it == b'.');
            let decimals = needed.unwrap_or(0).max(least).min(most);
            let units = BigInt::from_f64((number * 10f64.powi(decimals as i32)).round())?;
            match notation {
                Notation::Scientific => scientific(&units, decimals, least, most),
                Notation::Any | Notation::Fixed => fixed(&units, decimals),
            }
        }
        _ => return None,
    };
    Some(text.into())
}
