//! Ranks submissions by the weight of the fingerprints that they share.
//!
//! A submission's rarest fingerprints name its candidates through an inverted index, within a fixed
//! budget, and only the best candidates are scored in full. So time grows in step with the class.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::Fingerprints;
use crate::share;

const LISTED: usize = 10;
const CANDIDATES: usize = 50;
/// The entries of the index that one submission may visit, beyond one for each of its fingerprints.
const VISITS: usize = 50_000;
/// The weight of a fingerprint that exactly two submissions have.
const RARE: u64 = 1 << 16;

/// For each submission, the positions and scores of the ten closest others, closest first.
///
/// A score, from 0 to 1, is the shared weight over the mean weight of the two. Ties go by position.
/// What is in `handed_out` has no weight.
pub fn rank(submissions: &[Fingerprints], handed_out: &[Fingerprints]) -> Vec<Vec<(usize, f64)>> {
    let index = Index::new(submissions, handed_out);
    let mut shared = vec![0; submissions.len()];
    let mut own = vec![0; index.holders.len()];
    (0..submissions.len())
        .map(|submission| index.closest(submission, &mut shared, &mut own))
        .collect()
}

/// It falls with the number of holders, and to nearly nothing when they are the whole class.
fn weight(holders: u64, class: u64) -> u64 {
    match holders {
        // What a copier adds says less than what two share.
        1 => RARE / 2,
        _ => (RARE * 8 * (class + 1 - holders)).div_ceil((holders + 6) * (class - 1)),
    }
}

struct Index {
    /// By a fingerprint's number: who has it, and its weight.
    holders: Vec<Vec<usize>>,
    weights: Vec<u64>,
    /// By submission: its fingerprints' numbers, rarest first, and their weight.
    held: Vec<Vec<usize>>,
    totals: Vec<u64>,
    /// Weight that every submission counts as having and not sharing. In a large class some short
    /// programs are equal by chance, and they must not outrank a long copy.
    chance: u64,
}

impl Index {
    fn new(submissions: &[Fingerprints], handed_out: &[Fingerprints]) -> Self {
        let mut numbers = FxHashMap::default();
        let (mut holders, mut held) = (
            Vec::<Vec<usize>>::new(),
            vec![Vec::new(); submissions.len()],
        );
        for (submission, fingerprints) in submissions.iter().enumerate() {
            for hash in fingerprints.hashes.iter().filter(|hash| {
                handed_out
                    .iter()
                    .all(|given| given.hashes.binary_search(hash).is_err())
            }) {
                let number = *numbers.entry(hash).or_insert(holders.len());
                holders.resize(holders.len().max(number + 1), Vec::new());
                holders[number].push(submission);
                held[submission].push(number);
            }
        }
        let class = submissions.len() as u64;
        let weights: Vec<_> = holders
            .iter()
            .map(|holders| weight(holders.len() as u64, class))
            .collect();
        held.iter_mut()
            .for_each(|numbers| numbers.sort_by_key(|&number| holders[number].len()));
        let totals = held
            .iter()
            .map(|numbers| numbers.iter().map(|&number| weights[number]).sum())
            .collect();
        Self {
            holders,
            weights,
            held,
            totals,
            chance: 2 * RARE * class.saturating_sub(2).isqrt(),
        }
    }

    fn score(&self, one: usize, other: usize, shared: u64) -> f64 {
        share(
            2 * shared,
            self.totals[one] + self.totals[other] + 2 * self.chance,
        )
    }

    /// `shared` (by submission) and `own` (by fingerprint) are scratch space, all zero between calls.
    fn closest(&self, submission: usize, shared: &mut [u64], own: &mut [u64]) -> Vec<(usize, f64)> {
        let mut met = Vec::new();
        let mut visits = VISITS;
        for &number in &self.held[submission] {
            own[number] = self.weights[number];
            let holders = &self.holders[number][..self.holders[number].len().min(visits + 2)];
            visits = visits.saturating_sub(holders.len().saturating_sub(2));
            for &other in holders.iter().filter(|&&other| other != submission) {
                if shared[other] == 0 {
                    met.push(other);
                }
                shared[other] += self.weights[number];
            }
        }
        // Others that share nothing fill a short list.
        let strangers =
            (0..shared.len()).filter(|&other| other != submission && shared[other] == 0);
        met.extend(strangers.take(LISTED.saturating_sub(met.len())));
        let estimates = met.into_iter().map(|other| {
            (
                other,
                self.score(submission, other, std::mem::take(&mut shared[other])),
            )
        });
        let exact = best(estimates, CANDIDATES).into_iter().map(|(other, _)| {
            (
                other,
                self.score(
                    submission,
                    other,
                    self.held[other].iter().map(|&number| own[number]).sum(),
                ),
            )
        });
        let closest = best(exact, LISTED);
        self.held[submission]
            .iter()
            .for_each(|&number| own[number] = 0);
        closest
    }
}

fn best(scores: impl Iterator<Item = (usize, f64)>, count: usize) -> Vec<(usize, f64)> {
    let mut scores: Vec<_> = scores.collect();
    // The bits of numbers that are not negative are in the numbers' order.
    scores.sort_unstable_by_key(|&(other, score)| (Reverse(score.to_bits()), other));
    scores.truncate(count);
    scores.shrink_to_fit();
    scores
}
