//! Records what a run did at each branch and comparison, to guide a search for inputs that take
//! other paths.
//!
//! Tracing has no effect on a run: it ends in the same way, and after the same number of steps.

use std::cmp::Ordering;

use proofmark_ir::Scalar;
use rustc_hash::FxHashMap;

/// How much of a compared string is kept.
const MAX_TEXT: usize = 64;

/// The two sides of a comparison that were not equal.
#[derive(Clone, Debug, PartialEq)]
pub enum Operands {
    Numbers(f64, f64),
    Texts(Vec<u8>, Vec<u8>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Miss {
    pub operands: Operands,
    /// For numbers, this is their difference. For strings, it decreases as their common prefix
    /// grows.
    pub distance: f64,
}

/// What one run did at one branch or comparison. A branch counts as `Greater` if its condition
/// held, and otherwise as `Less`.
#[derive(Clone, Debug, Default)]
pub struct Probe {
    /// How often the left side was less, equal and greater.
    pub counts: [u32; 3],
    /// The closest that the left side came to the right side, from below and from above.
    pub nearest: [Option<Miss>; 2],
    /// The longest run of consecutive comparisons that were equal.
    pub longest_streak: u32,
    /// The comparison that ended that streak.
    pub after_streak: Option<Miss>,
    streak: u32,
}

/// One trace serves many runs of the same programs, so that each place keeps its number.
#[derive(Default)]
pub struct Trace {
    /// The number of each place, keyed by its address in the program. Numbers follow the order of
    /// first visits, which, unlike addresses, is the same in every process.
    numbers: FxHashMap<usize, usize>,
    probes: Vec<Probe>,
    visited: Vec<usize>,
}

impl Trace {
    /// Each place visited since the last call, with its number.
    pub fn take(&mut self) -> Vec<(usize, Probe)> {
        let visited = self.visited.drain(..);
        visited
            .map(|number| (number, std::mem::take(&mut self.probes[number])))
            .collect()
    }

    fn count<T>(&mut self, place: &T, order: Ordering) -> &mut Probe {
        let address = std::ptr::from_ref(place).addr();
        let number = *self.numbers.entry(address).or_insert(self.probes.len());
        if number == self.probes.len() {
            self.probes.push(Probe::default());
        }
        let probe = &mut self.probes[number];
        if probe.counts == [0; 3] {
            self.visited.push(number);
        }
        let count = &mut probe.counts[(order as isize + 1) as usize];
        *count = count.saturating_add(1);
        probe
    }

    #[inline(never)]
    pub(crate) fn branch<T>(&mut self, place: &T, held: bool) {
        self.count(place, held.cmp(&!held));
    }

    #[inline(never)]
    pub(crate) fn numbers<T>(&mut self, place: &T, ty: Scalar, left: u64, right: u64) {
        let (left, right, difference) = match ty {
            Scalar::Int(int) => {
                let (left, right) = (int.value(left), int.value(right));
                (left as f64, right as f64, (left - right) as f64)
            }
            Scalar::Float(float) => {
                let (left, right) = (float.value(left), float.value(right));
                (left, right, left - right)
            }
            Scalar::Extended | Scalar::Pointer => return,
        };
        if let Some(order) = difference.partial_cmp(&0.0) {
            let operands = || Operands::Numbers(left, right);
            self.count(place, order)
                .note(order, difference.abs(), operands);
        }
    }

    pub(crate) fn texts<T>(&mut self, place: &T, left: &[u8], right: &[u8]) {
        let order = left.cmp(right);
        let common = left.iter().zip(right).take_while(|(a, b)| a == b).count();
        let start = |text: &[u8]| text[..text.len().min(MAX_TEXT)].to_vec();
        let operands = || Operands::Texts(start(left), start(right));
        self.count(place, order)
            .note(order, 1.0 / (1 + common) as f64, operands);
    }
}

impl Probe {
    fn note(&mut self, order: Ordering, distance: f64, operands: impl Fn() -> Operands) {
        if order.is_eq() {
            self.streak = self.streak.saturating_add(1);
            self.longest_streak = self.longest_streak.max(self.streak);
            return;
        }
        let miss = || {
            let operands = operands();
            Some(Miss { operands, distance })
        };
        if std::mem::take(&mut self.streak) == self.longest_streak {
            self.after_streak = miss();
        }
        let nearest = &mut self.nearest[usize::from(order.is_gt())];
        if nearest.as_ref().is_none_or(|old| distance < old.distance) {
            *nearest = miss();
        }
    }
}
