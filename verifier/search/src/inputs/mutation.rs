//! Mutations of an input's values: blind ones, and guided ones that try to make a comparison's
//! sides equal.
//!
//! There is no taint tracking, so it is unknown which value a side came from. A value that equals
//! the side is the likeliest. Otherwise a random value is changed as if the side were a sum or a
//! multiple of it.

use proofmark_ctd::Part;
use proofmark_interp::Operands;
use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand_chacha::ChaCha8Rng;

/// Changes one value, or a few. `lead` is a comparison that the current input fails.
pub(super) fn mutate(parts: &mut [Part], lead: Option<&Operands>, random: &mut ChaCha8Rng) {
    if parts.is_empty() {
        return;
    }
    let mut mutator = Mutator { parts, random };
    match lead {
        Some(&Operands::Numbers(left, right)) => mutator.equate_numbers(left, right),
        Some(Operands::Texts(left, right)) => mutator.equate_texts(left, right),
        None => mutator.blind(),
    }
    while mutator.random.random_ratio(1, 5) {
        mutator.blind();
    }
}

/// Changes numbers so that a difference of floats is likelier to cancel: makes them large, or close to each other.
pub(super) fn bring_close(parts: &mut [Part], random: &mut ChaCha8Rng) {
    let places = Vec::from_iter((0..parts.len()).filter(|&at| number(&parts[at]).is_some()));
    while let Some((&one, &other)) = places.choose(random).zip(places.choose(random)) {
        let [own, model] = [one, other].map(|at| number(&parts[at]).unwrap_or(0.0));
        let sign = if random.random() { 1.0 } else { -1.0 };
        let (power, gap) = (
            10f64.powi(random.random_range(1..10)),
            0.5f64.powi(random.random_range(0..4)),
        );
        // An integer among floats is most often their count.
        let is_real = |at: &&usize| matches!(parts[**at], Part::Real(_));
        let reals = Vec::from_iter(places.iter().filter(is_real).copied());
        let all = if reals.is_empty() { &places } else { &reals };
        match random.random_range(0..8) {
            0 => set(&mut parts[one], model),
            1 => set(&mut parts[one], -model),
            2 => set(&mut parts[one], model + sign * gap),
            3 => set(&mut parts[one], (own / gap).round() * gap),
            4 => set(
                &mut parts[one],
                (sign * power * random.random::<f64>()).round(),
            ),
            5 => all
                .iter()
                .for_each(|&at| add(&mut parts[at], sign * power * 0.9)),
            6 => all.iter().for_each(|&at| {
                set(
                    &mut parts[at],
                    model + gap * f64::from(random.random_range(-2..=2)),
                )
            }),
            _ => add(&mut parts[one], sign * gap),
        }
        if random.random() {
            break;
        }
    }
}

struct Mutator<'m> {
    parts: &'m mut [Part],
    random: &'m mut ChaCha8Rng,
}

fn number(part: &Part) -> Option<f64> {
    match *part {
        Part::Integer(number) => Some(number as f64),
        Part::Real(number) => Some(number),
        Part::Text(_) => None,
    }
}

/// Adds exactly, also to an integer that a float cannot hold.
fn add(part: &mut Part, step: f64) {
    match part {
        Part::Integer(number) => *number = number.saturating_add(step.round() as i128),
        Part::Real(number) => *number += step,
        Part::Text(_) => {}
    }
}

fn set(part: &mut Part, value: f64) {
    match part {
        Part::Integer(number) => *number = value.round() as i128,
        Part::Real(number) => *number = value,
        Part::Text(_) => {}
    }
}

impl Mutator<'_> {
    fn one_of<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.random.random_range(0..options.len())]
    }

    /// Picks a random part, but seldom an empty or blank text such as a line end.
    fn any(&mut self) -> usize {
        let mut draw = || self.random.random_range(0..self.parts.len());
        let (first, second) = (draw(), draw());
        match &self.parts[first] {
            Part::Text(text) if text.trim_ascii().is_empty() => second,
            _ => first,
        }
    }

    fn equate_numbers(&mut self, left: f64, right: f64) {
        // The right side is more likely to be the constant.
        let (have, want) = self.one_of(&[(left, right), (left, right), (right, left)]);
        let is_source = |part: &Part| number(part).is_some_and(|it| it as f32 == have as f32);
        let sources = (0..self.parts.len()).filter(|&at| is_source(&self.parts[at]));
        let at = match sources.choose(self.random) {
            Some(at) if self.random.random_ratio(3, 4) => at,
            _ => self.any(),
        };
        let unit = match self.parts[at] {
            Part::Real(_) => self.one_of(&[1.0, 0.1, 0.01, 1e-6]),
            _ => 1.0,
        };
        let want = want + unit * self.one_of(&[0.0, 0.0, 0.0, 0.0, 1.0, -1.0]);
        let Some(value) = number(&self.parts[at]) else {
            return self.equate_in_text(at, have, want);
        };
        let step = match self.random.random_range(0..8) {
            _ if value as f32 == have as f32 => return set(&mut self.parts[at], want),
            0..3 => want - have,
            3 => have - want,
            4 | 5 if have != 0.0 => value * (want / have - 1.0),
            _ => {
                (want - have)
                    * self.one_of(&[1.0, -1.0])
                    * self.one_of(&[0.1, 0.25, 0.5, 2.0, 4.0, 10.0, 100.0])
            }
        };
        add(&mut self.parts[at], step);
    }

    /// The sides may be a character, a number that is written in the text, a length or a sum of characters.
    fn equate_in_text(&mut self, at: usize, have: f64, want: f64) {
        let byte = |number: f64| {
            (-128.0..256.0)
                .contains(&number)
                .then_some(number as i16 as u8)
        };
        let way = self.random.random_range(0..8);
        match (byte(have).zip(byte(want)), way) {
            (Some((have, want)), 0..5) => self.replace(at, &[have], &[want]),
            (_, 0 | 1 | 5) => {
                self.replace(at, have.to_string().as_bytes(), want.to_string().as_bytes())
            }
            _ => {
                let (Part::Text(text), random) = (&mut self.parts[at], &mut *self.random) else {
                    return;
                };
                let Some(place) = (0..text.len()).choose(random) else {
                    return;
                };
                let step = (want - have).clamp(-1000.0, 1000.0) as isize;
                if random.random() {
                    text[place] = text[place].wrapping_add(step.clamp(-25, 25) as u8);
                } else {
                    let length = text.len().saturating_add_signed(step);
                    *text = text.iter().copied().cycle().take(length).collect();
                }
            }
        }
    }

    fn equate_texts(&mut self, left: &[u8], right: &[u8]) {
        let (have, want) = self.one_of(&[(left, right), (right, left)]);
        let holds =
            |part: &Part| matches!(part, Part::Text(text) if places(text, have).next().is_some());
        let sources = (0..self.parts.len()).filter(|&at| holds(&self.parts[at]));
        let at = sources.choose(self.random).unwrap_or_else(|| self.any());
        self.replace(at, have, want);
    }

    /// Writes `want` over `have`, or before it, or else anywhere.
    fn replace(&mut self, at: usize, have: &[u8], want: &[u8]) {
        let Part::Text(text) = &mut self.parts[at] else {
            return;
        };
        let anywhere = self.random.random_range(0..=text.len());
        let (start, length) = match places(text, have).choose(self.random) {
            Some(start) => (start, have.len()),
            None if self.random.random() => (text.len(), 0),
            None => (anywhere, want.len().min(text.len() - anywhere)),
        };
        let length = if self.random.random_ratio(1, 4) {
            0
        } else {
            length
        };
        text.splice(start..start + length, want.iter().copied());
    }

    fn blind(&mut self) {
        let (at, other) = (self.any(), self.any());
        let Some(value) = number(&self.parts[at]) else {
            return self.blind_in_text(at, other);
        };
        let earlier = |back| at.checked_sub(back).and_then(|at| number(&self.parts[at]));
        let (last, before_last) = (earlier(1).unwrap_or(0.0), earlier(2).unwrap_or(0.0));
        let another = number(&self.parts[other]).unwrap_or(0.0);
        let sign = self.one_of(&[1.0, -1.0]);
        let bits = self
            .random
            .random_range(0..(value.abs() as u64 | 1).ilog2() + 4);
        let new = match self.random.random_range(0..10) {
            0..2 => return add(&mut self.parts[at], sign),
            2..4 => return add(&mut self.parts[at], sign * (1u128 << bits) as f64),
            4 => value + sign * self.one_of(&[0.01, 0.5, 3.0, 10.0, 100.0, 1000.0]),
            5 => value * self.one_of(&[0.0, -1.0, 0.5, 2.0, 0.1, 10.0]),
            6 => self.one_of(&[
                last,
                last + sign,
                last + before_last,
                2.0 * last - before_last,
            ]),
            7 => self.one_of(&[another, -another, another + sign, another + value]),
            8 => {
                set(&mut self.parts[other], value);
                another
            }
            _ => sign * self.random.random_range(0..1u128 << bits) as f64,
        };
        set(&mut self.parts[at], new);
    }

    fn blind_in_text(&mut self, at: usize, other: usize) {
        let donor = match &self.parts[other] {
            Part::Text(text) => text.clone(),
            _ => Vec::new(),
        };
        let (Part::Text(text), random) = (&mut self.parts[at], &mut *self.random) else {
            return;
        };
        let mut random_span = |length: usize| {
            let start = random.random_range(0..=length);
            let width = [1, 1, 2, 4, length][random.random_range(0..5)];
            start..length.min(start + width)
        };
        let (target, source) = (random_span(text.len()), random_span(donor.len()));
        let one = target.start..target.end.min(target.start + 1);
        let near = donor
            .choose(random)
            .map_or(b'a', |byte| byte ^ 1 << random.random_range(0..6));
        let (span, new) = match random.random_range(0..8) {
            0 | 1 => (target, Vec::new()),
            2 => (target.start..target.start, donor[source].to_vec()),
            3 => (target, donor[source].to_vec()),
            4 => (
                target.end..target.end,
                text[target].iter().rev().copied().collect(),
            ),
            5 => (one, vec![near]),
            6 => (one.start..one.start, vec![near]),
            _ => (one, vec![random.random_range(b' '..=b'~')]),
        };
        text.splice(span, new);
    }
}

/// The offsets at which `part` occurs in `text`, ignoring case. An empty `part` occurs nowhere.
fn places(text: &[u8], part: &[u8]) -> impl Iterator<Item = usize> {
    let windows = text.windows(part.len().max(1)).enumerate();
    windows.filter_map(move |(at, window)| window.eq_ignore_ascii_case(part).then_some(at))
}
