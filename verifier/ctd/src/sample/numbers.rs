//! Chooses the numbers of a sample. A float is treated as an integer, in units of its last decimal.

use std::collections::BTreeMap;

use num_bigint::Sign;
use num_traits::Signed;
use rand::{Rng, RngCore};
use rand_chacha::ChaCha8Rng;

use super::choices::{Numbers, pick};
use super::style::Style;
use crate::syntax::BigInt;
use crate::value::power_of_ten;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Interval {
    pub min: BigInt,
    pub max: BigInt,
}

impl Interval {
    pub fn contains(&self, number: &BigInt) -> bool {
        (&self.min..=&self.max).contains(&number)
    }

    fn clamp(&self, number: BigInt) -> BigInt {
        number.clamp(self.min.clone(), self.max.clone())
    }

    fn uniform(&self, random: &mut ChaCha8Rng) -> BigInt {
        let width = &self.max - &self.min + 1u8;
        let mut bytes = vec![0; width.bits() as usize / 8 + 3];
        random.fill_bytes(&mut bytes);
        &self.min + BigInt::from_bytes_le(Sign::Plus, &bytes) % width
    }

    /// Draws uniformly from the members within `reach` of the member that is closest to `centre`.
    fn near(&self, centre: &BigInt, reach: impl Into<BigInt>, random: &mut ChaCha8Rng) -> BigInt {
        let (centre, reach) = (self.clamp(centre.clone()), reach.into());
        Self {
            min: self.clamp(&centre - &reach),
            max: self.clamp(centre + reach),
        }
        .uniform(random)
    }

    fn bits(&self) -> usize {
        self.min.bits().max(self.max.bits()) as usize
    }

    fn scaled(&self, random: &mut ChaCha8Rng) -> BigInt {
        let reach = BigInt::from(1) << random.random_range(self.bits().min(3)..=self.bits());
        self.near(&BigInt::ZERO, reach, random)
    }

    fn notable(&self, random: &mut ChaCha8Rng) -> BigInt {
        for _ in 0..4 {
            let like = self.scaled(random);
            let (bits, digits) = (like.bits() as usize, like.magnitude().to_string().len());
            let size = match random.random_range(0..9) {
                0 | 1 => BigInt::from(1) << bits,
                2 | 3 => power_of_ten(digits - random.random_range(0..2)),
                4 => like.abs().sqrt().pow(2),
                5 => (0..bits.div_ceil(2))
                    .map(|_| *pick(random, &[2u8, 2, 3, 3, 5, 7]))
                    .product(),
                6 => power_of_ten(digits) / 9 * random.random_range(1..=9u8),
                7 => (0..digits).fold(BigInt::ZERO, |high, _| {
                    high * 10u8 + *pick(random, &[0u8, 0, 1, 5, 9])
                }),
                // These are the limits of C's integer types, and of the exact integers in `float`
                // and `double`.
                _ => BigInt::from(1) << *pick(random, &[7u8, 8, 15, 16, 24, 31, 32, 53, 63, 64]),
            };
            let number =
                if like.is_negative() { -size } else { size } + *pick(random, &[-1, 0, 0, 1]);
            if self.contains(&number) {
                return number;
            }
        }
        self.scaled(random)
    }

    /// Draws a member in the given style. A style that depends on earlier numbers is treated as
    /// `Mixed`.
    pub fn draw(&self, numbers: Numbers, random: &mut ChaCha8Rng) -> BigInt {
        use Numbers::*;
        match numbers {
            Min => self.min.clone(),
            Max => self.max.clone(),
            Zero => self.clamp(BigInt::ZERO),
            NearMin => self.near(&self.min, 3, random),
            NearMax => self.near(&self.max, 3, random),
            Extremes => self.draw(
                *pick(random, &[Min, Min, Max, Max, Zero, NearMin, NearMax]),
                random,
            ),
            Small => self.near(&BigInt::ZERO, *pick(random, &[2, 9, 9, 30]), random),
            Negative if self.min.is_negative() => {
                let negative = Self {
                    min: self.min.clone(),
                    max: self.clamp(BigInt::from(-1)),
                };
                negative.draw(*pick(random, &[Small, Scaled]), random)
            }
            Notable => self.notable(random),
            Scaled | Negative => self.scaled(random),
            Uniform => self.uniform(random),
            _ => self.draw(
                *pick(
                    random,
                    &[
                        Small, Small, Small, Notable, Scaled, Scaled, Uniform, Extremes,
                    ],
                ),
                random,
            ),
        }
    }
}

/// The numbers of a sample so far.
#[derive(Default)]
pub(super) struct History {
    all: Vec<BigInt>,
    /// Numbers with the same bounds are taken to be one series, such as a column of a table.
    series: BTreeMap<Interval, Series>,
}

#[derive(Default)]
struct Series {
    numbers: Vec<BigInt>,
    /// The few values that a style with ties draws from, in ascending order.
    palette: Vec<BigInt>,
}

impl History {
    /// The next number in the sample's style. `length` is the planned length of the enclosing loop.
    pub fn next(&mut self, interval: &Interval, length: usize, style: &mut Style) -> BigInt {
        let Series { numbers, palette } = self.series.entry(interval.clone()).or_default();
        let random = &mut style.random;
        let number = match (style.numbers, numbers.last()) {
            (Numbers::Ordering(counter), _) => {
                let kinds = [
                    Numbers::Small,
                    Numbers::Negative,
                    Numbers::Scaled,
                    Numbers::Notable,
                ];
                fill(palette, interval, kinds[counter / 27 % kinds.len()], random);
                // A stride of 7 visits all 27 orders, and makes consecutive ones dissimilar.
                let place = [1, 3, 9]
                    .get(numbers.len())
                    .map_or_else(|| random.random_range(0..3), |unit| counter * 7 / unit % 3);
                palette[place % palette.len()].clone()
            }
            (Numbers::Ties, _) => {
                fill(palette, interval, Numbers::Mixed, random);
                pick(random, palette).clone()
            }
            (Numbers::Equal, Some(last)) => last.clone(),
            (Numbers::Ascending | Numbers::Descending, last) => {
                let ascending = matches!(style.numbers, Numbers::Ascending);
                let (start, end) = if ascending {
                    (&interval.min, &interval.max)
                } else {
                    (&interval.max, &interval.min)
                };
                match last {
                    Some(last) => {
                        let stride = (end - last) / length.saturating_sub(numbers.len()).max(2);
                        let step = if stride.bits() > 1 {
                            Interval {
                                min: 1.into(),
                                max: stride.abs(),
                            }
                            .scaled(random)
                        } else {
                            stride.abs()
                        };
                        if ascending { last + step } else { last - step }
                    }
                    None if length > 20 => start.clone(),
                    None => interval.scaled(random),
                }
            }
            (Numbers::Palindrome, _) if (length.div_ceil(2)..length).contains(&numbers.len()) => {
                numbers[length - 1 - numbers.len()].clone()
            }
            (Numbers::Related, _) if !self.all.is_empty() => {
                let (earlier, factor) = (pick(random, &self.all), random.random_range(2..=10u8));
                match random.random_range(0..8) {
                    0 => earlier + 1u8,
                    1 => earlier - 1u8,
                    2 => -earlier,
                    3 => earlier * factor,
                    4 => earlier / factor,
                    5 => earlier + pick(random, &self.all),
                    _ => earlier.clone(),
                }
            }
            (numbers, _) => interval.draw(numbers, random),
        };
        let number = if interval.contains(&number) {
            number
        } else {
            interval.draw(Numbers::Mixed, random)
        };
        numbers.push(number.clone());
        self.all.push(number.clone());
        number
    }
}

/// Fills an empty palette with up to three distinct values.
fn fill(palette: &mut Vec<BigInt>, interval: &Interval, numbers: Numbers, random: &mut ChaCha8Rng) {
    if !palette.is_empty() {
        return;
    }
    for _ in 0..10 {
        let number = interval.draw(numbers, random);
        if let Err(place) = palette.binary_search(&number) {
            palette.insert(place, number);
        }
        if palette.len() == 3 {
            break;
        }
    }
}
