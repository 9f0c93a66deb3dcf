//! Finds the `[score]` weights that come closest to a teacher's own grades.
//!
//! The score is not linear in its weights: a fault is charged once, and a structure may be missing. So this
//! searches whole percentages with the real score, first on a coarse grid and then point by point.

use proofmark_model::settings::Weights;

use crate::{Earned, JobKind, Options};

const FOLDS: usize = 10;
const GRID: u32 = 10;
/// The penalty for each squared percentage point of distance from the present weights. It only
/// breaks ties, so that a weight that the grades do not determine keeps its value.
const INERTIA: f64 = 1e-3;

const KINDS: [JobKind; 4] = [
    JobKind::Test,
    JobKind::Check,
    JobKind::Proof,
    JobKind::Similarity,
];

/// Weights in the order of `KINDS`. They add up to 100.
type Percentages = [u32; 4];

pub struct Example {
    pub earned: Earned,
    /// The teacher's grade, from 0 to 100.
    pub grade: f64,
}

pub struct Fit {
    pub weights: Weights,
    /// Each example's score under `weights`.
    pub scores: Vec<f64>,
    /// Each example's cross-validated score: the weights were fitted without the tenth of the
    /// examples that holds it.
    pub left_out: Vec<f64>,
}

/// A part that `options` does not ask for gets no weight. At least one must be asked for.
pub fn fit(examples: &[Example], present: &Weights, options: &Options) -> Fit {
    let present = [
        present.tests,
        present.check,
        present.proof,
        present.structure,
    ];
    let present: [f64; 4] =
        std::array::from_fn(|at| present[at] * f64::from(options.asks(KINDS[at])));
    let total = present.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let search = Search {
        present: present.map(|weight| 100.0 * weight / total),
        options,
    };
    let without = |fold| {
        let others = examples
            .iter()
            .enumerate()
            .filter(|(at, _)| at % FOLDS != fold);
        search.best(&Vec::from_iter(others.map(|(_, example)| example)))
    };
    let folds: Vec<_> = (0..FOLDS.min(examples.len())).map(without).collect();
    let best = search.best(&Vec::from_iter(examples));
    let folded = examples.iter().zip(folds.iter().cycle());
    Fit {
        weights: weights(best),
        scores: examples
            .iter()
            .map(|example| search.score(example, best))
            .collect(),
        left_out: folded
            .map(|(example, &fold)| search.score(example, fold))
            .collect(),
    }
}

fn weights(percentages: Percentages) -> Weights {
    let [tests, check, proof, structure] = percentages.map(f64::from);
    Weights {
        tests,
        check,
        proof,
        structure,
    }
}

struct Search<'a> {
    present: [f64; 4],
    options: &'a Options,
}

impl Search<'_> {
    fn score(&self, example: &Example, percentages: Percentages) -> f64 {
        example
            .earned
            .score(&weights(percentages), self.options)
            .unwrap_or(0.0)
    }

    fn best(&self, examples: &[&Example]) -> Percentages {
        let up_to = |most| (0..=most).step_by(GRID as usize);
        let grid = up_to(100).flat_map(|a| {
            up_to(100 - a)
                .flat_map(move |b| up_to(100 - a - b).map(move |c| [a, b, c, 100 - a - b - c]))
        });
        let mut best = self.cheapest(examples, grid);
        loop {
            // `best` comes first, so it wins a tie and the search ends.
            let next = self.cheapest(examples, [best].into_iter().chain(around(best)));
            if next == std::mem::replace(&mut best, next) {
                return best;
            }
        }
    }

    fn cheapest(
        &self,
        examples: &[&Example],
        all: impl Iterator<Item = Percentages>,
    ) -> Percentages {
        let is_asked = |it: &Percentages| {
            it.iter()
                .zip(KINDS)
                .all(|(&share, kind)| share == 0 || self.options.asks(kind))
        };
        let priced = all.filter(is_asked).map(|it| {
            let errors = examples
                .iter()
                .map(|example| (self.score(example, it) - example.grade).powi(2));
            let moves = it
                .iter()
                .zip(self.present)
                .map(|(&new, old)| (f64::from(new) - old).powi(2));
            (errors.sum::<f64>() + INERTIA * moves.sum::<f64>(), it)
        });
        priced
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .expect("a part is asked for")
            .1
    }
}

/// The weightings that differ from `centre` by at most one point in each weight.
fn around(centre: Percentages) -> impl Iterator<Item = Percentages> {
    let moved = (0..3_i32.pow(4)).filter_map(move |code| {
        let [a, b, c, d] = [0, 1, 2, 3]
            .map(|at| centre[at as usize].checked_add_signed(code / 3_i32.pow(at) % 3 - 1));
        Some([a?, b?, c?, d?])
    });
    moved.filter(|it| it.iter().sum::<u32>() == 100)
}
