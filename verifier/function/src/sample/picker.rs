//! Picks numbers and sequences of numbers: small ones, boundaries, hints, ties and sorted runs.

use proofmark_ir::Scalar;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::rank::{Span, rank, rank_of_whole, span_of, unrank};

/// The greatest hint that is also tried as a length.
const MAX_HINTED_LENGTH: i64 = 1100;
const MAX_REMEMBERED: usize = 16;

pub(super) struct Picker {
    pub rng: ChaCha8Rng,
    hints: Vec<i64>,
    /// Whether this sample is limited to small numbers and ties.
    small_only: bool,
    /// The values in this sample so far.
    numbers: Vec<(Scalar, i128)>,
    columns: Vec<(Scalar, Vec<i128>)>,
    length: Option<usize>,
}

impl Picker {
    pub fn new(seed: u64, hints: Vec<i64>) -> Self {
        Self {
            rng: ChaCha8Rng::seed_from_u64(seed),
            hints,
            small_only: false,
            numbers: Vec::new(),
            columns: Vec::new(),
            length: None,
        }
    }

    pub fn start(&mut self, small_only: bool) {
        (self.small_only, self.length) = (small_only, None);
        self.numbers.clear();
        self.columns.clear();
    }

    pub fn remember(&mut self, ty: Scalar, rank: i128) {
        if self.numbers.len() < MAX_REMEMBERED {
            self.numbers.push((ty, rank));
        }
    }

    fn nudge(&mut self) -> i128 {
        [0, 0, 1, -1][self.rng.random_range(0..4)]
    }

    pub fn length(&mut self, most: usize) -> usize {
        let hint = self
            .hints
            .choose(&mut self.rng)
            .filter(|hint| (2..=MAX_HINTED_LENGTH).contains(hint));
        let length = match (self.rng.random_range(0..12), self.length, hint) {
            (0..4, Some(same), _) => same,
            (4, _, Some(&hint)) if !self.small_only => (i128::from(hint) + self.nudge()) as usize,
            _ => self.rng.random_range(0..=most),
        };
        *self.length.insert(length)
    }

    /// Picks a rank within the span.
    pub fn number(&mut self, ty: Scalar, span: Span) -> i128 {
        let is_float = matches!(ty, Scalar::Float(_));
        let wanted = match self
            .rng
            .random_range(0..if self.small_only { 4 } else { 12 })
        {
            0 => {
                let nudge = if is_float { 0 } else { self.nudge() };
                let tie = self
                    .numbers
                    .choose(&mut self.rng)
                    .filter(|(own, _)| *own == ty);
                tie.map(|(_, rank)| rank + nudge)
            }
            2 | 3 | 10 | 11 if ty.size() == 1 => Some(self.rng.random_range(b' '..=b'~').into()),
            1..4 => None,
            // The extremes of a float type are rarely a useful test.
            4..6 if !is_float || span != span_of(ty) => {
                let inward = if is_float { 0 } else { self.nudge().abs() };
                Some(if self.rng.random() {
                    span.0 + inward
                } else {
                    span.1 - inward
                })
            }
            6..9 => {
                let nudge = self.nudge() * if self.rng.random_ratio(1, 8) { 2 } else { 1 };
                let sign = if self.rng.random_ratio(1, 8) { -1 } else { 1 };
                let hint = self.hints.choose(&mut self.rng);
                hint.map(|&hint| rank_of_whole(ty, sign * i128::from(hint) + nudge))
            }
            9 if !is_float => Some(self.rng.random_range(span.0..=span.1)),
            _ => {
                let widest = if is_float {
                    30
                } else {
                    span.1.max(-span.0).max(1).ilog2()
                };
                let power = 1 << self.rng.random_range(0..=widest);
                let magnitude = match self.rng.random_ratio(1, 3) {
                    true => power + self.nudge(),
                    false => self.rng.random_range(power..2 * power),
                };
                let sign = if span.0 < 0 && self.rng.random() {
                    -1
                } else {
                    1
                };
                Some(self.offset(ty, 0, sign * magnitude))
            }
        };
        let fitting = wanted.filter(|wanted| (span.0..=span.1).contains(wanted));
        fitting.unwrap_or_else(|| self.small(ty, span, 9))
    }

    /// Picks a rank near the value of the span that is closest to zero.
    fn small(&mut self, ty: Scalar, (least, greatest): Span, reach: i128) -> i128 {
        let centre = 0.clamp(least, greatest);
        let below = if centre == greatest { reach } else { reach / 2 };
        let (from, to) = (
            if centre > least { -below } else { 0 },
            if centre < greatest { reach } else { 0 },
        );
        let step = self.rng.random_range(from..=to);
        let value = self.offset(ty, centre, step);
        if (least..=greatest).contains(&value) {
            return value;
        }
        if let Scalar::Int(_) = ty {
            return self
                .rng
                .random_range(least.max(centre - reach)..=greatest.min(centre + reach));
        }
        let [low, high] = [least, greatest].map(|end| f64::from_bits(unrank(Scalar::DOUBLE, end)));
        let share = f64::from(self.rng.random_range(0..=64)) / 64.0;
        rank(
            Scalar::DOUBLE,
            (low * (1.0 - share) + high * share).to_bits(),
        )
        .clamp(least, greatest)
    }

    /// Adds `step` to a number. For a float, the step may first be divided, to give a fraction.
    fn offset(&mut self, ty: Scalar, from: i128, step: i128) -> i128 {
        if let Scalar::Int(_) = ty {
            return from + step;
        }
        let divisor = [1.0, 1.0, 2.0, 4.0, 10.0][self.rng.random_range(0..5)];
        let value = f64::from_bits(unrank(Scalar::DOUBLE, from)) + step as f64 / divisor;
        rank(Scalar::DOUBLE, value.to_bits())
    }

    /// The elements of an array or a string, or one field of every node.
    pub fn column(&mut self, ty: Scalar, span: Span, length: usize) -> Vec<u64> {
        let twin = self
            .columns
            .iter()
            .rfind(|(own, column)| *own == ty && column.len() == length);
        let column = match twin.map(|(_, column)| column.clone()) {
            Some(mut twin) if self.rng.random_ratio(2, 5) => {
                if length > 0 && self.rng.random() {
                    let places = [0, length - 1, self.rng.random_range(0..length)];
                    twin[places[self.rng.random_range(0..3)]] = self.number(ty, span);
                }
                twin
            }
            _ => self.fresh_column(ty, span, length),
        };
        for &value in column.iter().take(4) {
            self.remember(ty, value);
        }
        let bits = column
            .iter()
            .map(|&value| unrank(ty, value.clamp(span.0, span.1)))
            .collect();
        self.columns.push((ty, column));
        bits
    }

    /// A string of these bytes, which are in ascending order.
    pub fn text_of(&mut self, members: &[u8], length: usize) -> Vec<u8> {
        // The ends of the class's ranges, and the constants of the program, are where mistakes are made.
        let is_special = |&byte: &u8| {
            let is_missing = |other: u8| members.binary_search(&other).is_err();
            is_missing(byte.wrapping_sub(1))
                || is_missing(byte.wrapping_add(1))
                || self.hints.contains(&byte.into())
        };
        let special: Vec<_> = members.iter().copied().filter(is_special).collect();
        let alphabet = match self.rng.random_range(0..4) {
            0 => special.choose_multiple(&mut self.rng, 2).copied().collect(),
            1 => special,
            _ => members.to_vec(),
        };
        let last = alphabet.len() as i128 - 1;
        let indices = match self.rng.random() {
            true => self.column(Scalar::SIZE, (0, last), length),
            false => (0..length)
                .map(|_| self.rng.random_range(0..=last) as u64)
                .collect(),
        };
        indices
            .iter()
            .map(|&index| alphabet[index as usize])
            .collect()
    }

    fn fresh_column(&mut self, ty: Scalar, span: Span, length: usize) -> Vec<i128> {
        let (style, same) = (self.rng.random_range(0..12), self.number(ty, span));
        let end = if self.rng.random() { span.0 } else { span.1 };
        let is_int = matches!(ty, Scalar::Int(_));
        let element = |index: usize| match style {
            0 => same,
            1 => 0,
            2 if is_int && !self.small_only => end,
            3 if is_int => same + index as i128,
            4 | 5 => self.small(ty, span, 2),
            6 | 7 => self.small(ty, span, 9 + length as i128),
            _ => self.number(ty, span),
        };
        let mut column: Vec<_> = (0..length).map(element).collect();
        match self.rng.random_range(0..10) {
            0..3 => column.sort_unstable(),
            3 | 4 => column.sort_unstable_by(|a, b| b.cmp(a)),
            5 => (0..length / 2).for_each(|index| column[length - 1 - index] = column[index]),
            _ => {}
        }
        column
    }
}
