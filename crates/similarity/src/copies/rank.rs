//! Finds each submission's closest others, with no pass over all pairs.
//!
//! A submission's rarest fingerprints name its candidates through an inverted index, within a fixed
//! budget, and only the best candidates are scored in full. So time grows in step with the class.

use std::cmp::Reverse;
use std::ops::Range;

use super::index::{Index, RARE};
use crate::share;

const LISTED: usize = 10;
const CANDIDATES: usize = 50;
/// The entries of the index that one submission may visit, beyond two for each of its fingerprints.
const VISITS: usize = 10_000;
/// Weight that every submission counts as having and not sharing, about that of ten rare lines. Short programs
/// can be equal by chance, and must not outrank a long copy.
const CHANCE: u64 = 400 * RARE as u64;
/// The weight that a lead shares, in a large class.
const EVIDENCE: u64 = 280 * RARE as u64;
/// The score of a lead.
const LEAD: f64 = 0.4;
/// Half of that is enough at this many times the score of the last that is listed, which is how disguise shows.
const STANDS_OUT: f64 = 2.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour {
    /// Its position in the class.
    pub other: usize,
    /// From 0 to 1.
    pub score: f64,
    /// Whether a person should read the pair.
    pub is_lead: bool,
}

impl Index {
    /// For each of these submissions, the ten closest by other authors, closest first. Ties go by position.
    pub fn rank(&self, submissions: Range<usize>) -> Vec<Vec<Neighbour>> {
        let mut search = Search::new(self);
        submissions.map(|one| search.closest(one)).collect()
    }

    /// The shared weight over the weight of the two. The smaller counts thrice, so that padding gains little.
    fn neighbour(&self, one: usize, other: usize, shared: u64) -> Neighbour {
        let [ours, theirs] = [one, other].map(|at| self.members[at].total);
        let size = (3 * ours.min(theirs) + ours.max(theirs)) / 4;
        let [chance, evidence] = [CHANCE, EVIDENCE].map(|weight| weight >> self.halvings);
        Neighbour {
            other,
            score: share(shared, size + chance),
            // A small class makes everything look rare, so there it takes more.
            is_lead: shared > evidence + 5 * evidence / u64::from(self.authors.max(5)),
        }
    }
}

struct Search<'a> {
    index: &'a Index,
    /// Those who have fingerprint `f` are `holders[starts[f]..starts[f + 1]]`.
    starts: Vec<u32>,
    holders: Vec<u32>,
    /// Scratch space by submission, and by fingerprint. Both are all zero between searches.
    shared: Vec<u64>,
    own: Vec<u16>,
}

impl<'a> Search<'a> {
    fn new(index: &'a Index) -> Self {
        let mut starts = vec![0; index.weights.len() + 1];
        for &print in index.members.iter().flat_map(|member| &member.held) {
            starts[print as usize] += 1;
        }
        let mut entries = 0;
        for start in &mut starts {
            entries += *start;
            *start = entries;
        }
        let mut holders = vec![0; entries as usize];
        for (at, member) in index.members.iter().enumerate().rev() {
            for &print in &member.held {
                starts[print as usize] -= 1;
                holders[starts[print as usize] as usize] = at as u32;
            }
        }
        Self {
            index,
            starts,
            holders,
            shared: vec![0; index.members.len()],
            own: vec![0; index.weights.len()],
        }
    }

    fn closest(&mut self, one: usize) -> Vec<Neighbour> {
        let index = self.index;
        let held = |at: usize| index.members[at].held.iter().map(|&print| print as usize);
        let mut candidates = self.candidates(one);
        held(one).for_each(|print| self.own[print] = index.weights[print]);
        for candidate in &mut candidates {
            let shared = held(candidate.other).map(|print| u64::from(self.own[print]));
            *candidate = index.neighbour(one, candidate.other, shared.sum());
        }
        held(one).for_each(|print| self.own[print] = 0);
        let mut closest = best(candidates, LISTED);
        let background = closest.last().map_or(0.0, |last| last.score);
        let least = (STANDS_OUT * background).clamp(LEAD / 2.0, LEAD);
        closest
            .iter_mut()
            .for_each(|it| it.is_lead &= it.score >= least);
        closest
    }

    /// Scored by the fingerprints that the budget reaches.
    fn candidates(&mut self, one: usize) -> Vec<Neighbour> {
        let Index {
            members, weights, ..
        } = self.index;
        let (mut met, mut visits) = (Vec::new(), VISITS);
        for print in members[one].held.iter().map(|&print| print as usize) {
            let holders =
                &self.holders[self.starts[print] as usize..self.starts[print + 1] as usize];
            let holders = &holders[..holders.len().min(visits + 2)];
            visits -= holders.len().saturating_sub(2);
            for other in holders.iter().map(|&other| other as usize) {
                if self.shared[other] == 0 {
                    met.push(other);
                }
                self.shared[other] += u64::from(weights[print]);
            }
        }
        let is_foreign = |&other: &usize| members[other].author != members[one].author;
        let estimate = |other| self.index.neighbour(one, other, self.shared[other]);
        let mut found: Vec<_> = met
            .iter()
            .copied()
            .filter(is_foreign)
            .map(estimate)
            .collect();
        // Others that share nothing fill a short list.
        let strangers = (0..members.len().min(VISITS)).filter(|&other| self.shared[other] == 0);
        found.extend(
            strangers
                .filter(is_foreign)
                .take(LISTED.saturating_sub(found.len()))
                .map(estimate),
        );
        met.into_iter().for_each(|other| self.shared[other] = 0);
        best(found, CANDIDATES)
    }
}

fn best(mut all: Vec<Neighbour>, count: usize) -> Vec<Neighbour> {
    // The bits of numbers that are not negative are in the numbers' order.
    let order = |neighbour: &Neighbour| (Reverse(neighbour.score.to_bits()), neighbour.other);
    if all.len() > count {
        all.select_nth_unstable_by_key(count, order);
        all.truncate(count);
    }
    all.sort_unstable_by_key(order);
    all.shrink_to_fit();
    all
}
