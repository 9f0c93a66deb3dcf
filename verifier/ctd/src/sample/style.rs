//! The style of one sample, the schedule that spreads styles over samples, and the choice of sizes.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::choices::{Alphabet, Form, Numbers, Spelling, pick};

/// The largest size outside the handful of large samples.
pub(super) const MEDIUM: usize = 300;
/// Each group of this many samples has one large sample, until [`LARGE`] is used up.
const CYCLE: usize = 20;
const LARGE: [(Size, Numbers, Alphabet, Form); 10] = [
    (Size::Largest, Numbers::Max, Alphabet::Last, Form::Plain),
    (
        Size::Largest,
        Numbers::Uniform,
        Alphabet::Printable,
        Form::Plain,
    ),
    (Size::Largest, Numbers::Min, Alphabet::First, Form::Plain),
    (
        Size::Largest,
        Numbers::NearMax,
        Alphabet::Words,
        Form::SharedPrefix,
    ),
    (
        Size::AlmostLargest,
        Numbers::Extremes,
        Alphabet::Edges,
        Form::Plain,
    ),
    (
        Size::Largest,
        Numbers::Ascending,
        Alphabet::Words,
        Form::Palindrome,
    ),
    (
        Size::Largest,
        Numbers::Descending,
        Alphabet::Few,
        Form::NearPalindrome,
    ),
    (Size::Largest, Numbers::Extremes, Alphabet::Any, Form::Runs),
    (
        Size::AlmostLargest,
        Numbers::Notable,
        Alphabet::Words,
        Form::SharedPrefix,
    ),
    (Size::Largest, Numbers::Ties, Alphabet::Few, Form::Plain),
];

#[derive(Clone, Copy, PartialEq)]
enum Size {
    Smallest,
    /// Three or four items, which is enough to try every ordering.
    Few,
    Tiny,
    Small,
    Medium,
    AlmostLargest,
    Largest,
}

pub(super) struct Style<'h> {
    pub random: ChaCha8Rng,
    pub numbers: Numbers,
    pub alphabet: Alphabet,
    pub form: Form,
    pub spelling: Spelling,
    /// How many decimals of a float vary, if its format allows that many.
    pub precision: usize,
    /// The largest size chosen so far.
    pub largest_size: usize,
    /// If set, this chooses every size. It is given the grammar's maximum.
    pub chooser: Option<&'h dyn Fn(Option<usize>) -> usize>,
    size: Size,
    ceiling: usize,
    /// How many more sizes may be big. This is limited because nested sizes multiply.
    big_sizes: usize,
    hints: &'h [i64],
    favourite_hint: usize,
}

impl<'h> Style<'h> {
    /// A style drawn at random.
    pub fn at_random(random: &mut ChaCha8Rng) -> Self {
        Self {
            random: ChaCha8Rng::from_rng(random),
            numbers: *pick(random, &Numbers::RANDOM),
            alphabet: *pick(random, &Alphabet::RANDOM),
            form: *pick(random, &Form::RANDOM),
            spelling: Spelling::Ordinary,
            precision: *pick(random, &[0, 0, 1, 1, 2, 2, 3, 6, 9]),
            largest_size: 0,
            chooser: None,
            size: *pick(random, &[Size::Tiny, Size::Small, Size::Medium]),
            ceiling: MEDIUM,
            big_sizes: 2,
            hints: &[],
            favourite_hint: 0,
        }
    }

    /// The style of sample number `slot`. Later attempts for the same slot depart further from the
    /// schedule.
    pub fn new(
        slot: usize,
        attempt: usize,
        ceiling: usize,
        hints: &'h [i64],
        random: &mut ChaCha8Rng,
    ) -> Self {
        let mut style = Self {
            ceiling,
            hints: if slot.is_multiple_of(2) { hints } else { &[] },
            favourite_hint: slot / 2,
            ..Self::at_random(random)
        };
        match (slot % CYCLE, LARGE.get(slot / CYCLE)) {
            (3, Some(&large)) if attempt < 3 || ceiling > MEDIUM && attempt < 8 => {
                (style.size, style.numbers, style.alphabet, style.form) = large;
                (style.precision, style.big_sizes) = (6, 1);
            }
            _ if attempt >= 6 => style.size = Size::Medium,
            _ if attempt >= 3 => {}
            (0 | 7 | 15, _) => {
                let extremes = [
                    Numbers::Min,
                    Numbers::Max,
                    Numbers::Zero,
                    Numbers::Extremes,
                    Numbers::Small,
                ];
                (style.size, style.numbers) = (
                    Size::Smallest,
                    extremes[(slot / 7 + attempt) % extremes.len()],
                );
            }
            (6, _) => style.spelling = Spelling::Exponent,
            (11, _) => (style.size, style.spelling) = (Size::Tiny, Spelling::Underflowing),
            _ if slot % 4 == 1 => {
                (style.size, style.numbers) = (Size::Few, Numbers::Ordering(slot / 4))
            }
            _ => {}
        }
        style
    }

    pub fn is_large(&self) -> bool {
        self.chooser.is_some() || matches!(self.size, Size::Largest | Size::AlmostLargest)
    }

    pub fn one_in(&mut self, chances: usize) -> bool {
        self.random.random_range(0..chances) == 0
    }

    /// Half of the time, returns a hint (a constant of the program) or its neighbour, if one fits.
    pub fn hint(&mut self, fits: impl Fn(i128) -> bool) -> Option<i128> {
        if self.hints.is_empty() || self.one_in(2) {
            return None;
        }
        let favourite = self.hints[self.favourite_hint % self.hints.len()];
        (0..6).find_map(|attempt| {
            let hint = if attempt < 2 && !self.one_in(3) {
                favourite
            } else {
                *pick(&mut self.random, self.hints)
            };
            Some(i128::from(hint) + pick(&mut self.random, &[-1, 0, 0, 1]))
                .filter(|&near| fits(near))
        })
    }

    pub fn hinted_size(&mut self, min: usize, max: usize) -> Option<usize> {
        if self.big_sizes == 0 {
            return None;
        }
        let max = max.min(self.ceiling);
        let size = self.hint(|size| (min as i128..=max as i128).contains(&size))? as usize;
        let too_often = size > 20 * MEDIUM && !self.one_in(4);
        (!too_often).then(|| self.chosen(size, min))
    }

    /// Chooses a number of iterations, items or characters. `max` is `None` if the grammar sets no
    /// limit.
    pub fn size(&mut self, min: usize, max: Option<usize>) -> usize {
        if let Some(choose) = self.chooser {
            return choose(max).min(max.unwrap_or(usize::MAX)).max(min);
        }
        let top = max.unwrap_or(usize::MAX).min(self.ceiling).max(min);
        if let Some(size) = self.hinted_size(min, top) {
            return size;
        }
        let big = self.big_sizes > 0 && !self.one_in(3);
        let size = match self.size {
            Size::Largest if max.is_some() => top,
            Size::AlmostLargest if max.is_some() => top.saturating_sub(1),
            Size::Largest | Size::AlmostLargest if big => {
                *pick(&mut self.random, &[260, 1030, 1030, 4100])
            }
            Size::Medium if big => self.medium_size(min, top),
            Size::Smallest => min,
            Size::Few => self.random.random_range(3..=4),
            Size::Tiny => self.random.random_range(min..=top.min(min + 3)),
            _ => self.random.random_range(min..=top.min(min + 10)),
        };
        self.chosen(size.clamp(min, top), min)
    }

    fn medium_size(&mut self, min: usize, top: usize) -> usize {
        let round = *pick(
            &mut self.random,
            &[8, 10, 16, 20, 32, 50, 64, 80, 100, 128, 256],
        );
        match self.random.random_range(0..4) {
            0 if top <= MEDIUM => top.saturating_sub(usize::from(self.one_in(4))),
            1 | 2 if (min..=top).contains(&round) => round + self.random.random_range(0..3) - 1,
            _ => self.random.random_range(min..=top.min(min + 60)),
        }
    }

    fn chosen(&mut self, size: usize, min: usize) -> usize {
        if size > min + 10 {
            self.big_sizes = self.big_sizes.saturating_sub(1 + usize::from(size > 60));
        }
        self.largest_size = self.largest_size.max(size);
        size
    }
}
