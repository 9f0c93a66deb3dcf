//! Finds each submission's closest others, with no pass over all pairs.
//!
//! A submission's rarest fingerprints name its candidates through an inverted index, within a fixed
//! budget, and only the best candidates are scored in full. So time grows in step with the class.

use std::cmp::Reverse;
use std::ops::Range;

use super::fingerprints::Aspect;
use super::identical::SameTexts;
use super::index::{Index, RARE};
use crate::share;

const LISTED: usize = 10;
const CANDIDATES: usize = 50;
/// The entries of the index that one submission may visit, beyond two for each of its fingerprints.
const VISITS: usize = 10_000;
/// An unshared weight that is added to every submission, about that of ten rare lines. Short
/// programs can be alike by chance, and must not outrank a long copy.
const CHANCE: u64 = 500 * RARE as u64;
/// The weight of code and comments that a lead shares, in a large class.
const LEAD_WEIGHT: u64 = 350 * RARE as u64;
/// The score that is enough for a lead even if it does not stand out.
const LEAD: f64 = 0.5;
/// A score that is enough for a lead if it stands out, and through which a third submission raises a pair's score.
const CLOSE: f64 = 0.2;
/// A score stands out if it is this many times that of the tenth closest submission. Disguised
/// copies are found this way.
const STANDS_OUT: f64 = 2.5;
/// How far a pair's score rises towards that of a third submission which is closer to both.
const PULL: f64 = 0.75;
/// The rare fingerprints of each aspect that two must share for it to be named as evidence. About nine in ten of a
/// real course's close pairs that are not copies share fewer.
const EVIDENCE: [(Aspect, u32); 4] = [
    (Aspect::Code, 50),
    (Aspect::Names, 3),
    (Aspect::Comments, 2),
    (Aspect::Layout, 15),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Neighbour {
    /// Its position in the class.
    pub other: usize,
    /// From 0 to 1. Only identical text scores 1.
    pub score: f64,
    /// Whether a person should read the pair.
    pub is_lead: bool,
    pub identical: Option<SameText>,
    /// Where the two share what is rare in the class. It is empty for identical text.
    pub evidence: Vec<Aspect>,
    /// Whether the score was raised, by a hundredth or more, because a third submission is closer to both.
    pub has_common_neighbour: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SameText {
    /// How many handed it in.
    pub authors: u32,
    /// Whether it holds nothing but what was handed out, and so is no copy.
    pub is_untouched: bool,
}

/// The weight that two submissions share: first in code, and then in names, comments and layout.
type Shared = [u64; 2];

#[derive(Clone, Copy)]
struct Candidate {
    other: usize,
    /// The score from what the two share, before a third submission raises it.
    direct: f64,
    score: f64,
}

impl Index {
    /// For each of these submissions, the ten closest by other authors, closest first. Ties go by position.
    pub fn rank(&self, submissions: Range<usize>) -> Vec<Vec<Neighbour>> {
        let mut search = Search::new(self);
        submissions.map(|one| search.closest(one)).collect()
    }

    /// Scores a pair: the shared weight divided by a mean of the two submissions' weights. The
    /// smaller counts three times, so that padding gains little.
    ///
    /// Names, comments and layout are what a copier changes first, so they count only where they
    /// are shared. They count for no more than the shared code, since honest students may paste one
    /// statement or use one editor.
    fn candidate(&self, one: usize, other: usize, [code, habits]: Shared) -> Candidate {
        let [ours, theirs] = [one, other].map(|at| self.members[at].total);
        let size = (3 * ours.min(theirs) + ours.max(theirs)) / 4 + (CHANCE >> self.halvings);
        let habits = habits.min(code);
        let direct = share(code + habits, size + habits).min(0.9999);
        Candidate {
            other,
            direct,
            score: direct,
        }
    }

    fn held(&self, at: usize) -> impl Iterator<Item = usize> {
        self.members[at].held.iter().map(|&print| print as usize)
    }

    fn weight(&self, print: usize) -> [u16; 2] {
        match self.details.aspect(print) {
            Aspect::Code => [self.weights[print], 0],
            _ => [0, self.weights[print]],
        }
    }

    fn are_by_one_author(&self, one: usize, other: usize) -> bool {
        self.members[one].author == self.members[other].author
    }

    fn are_identical(&self, one: usize, other: usize) -> bool {
        let text = |at: usize| self.details.texts.get(at).map(|text| text.number);
        text(one).is_some() && text(one) == text(other)
    }
}

fn add(shared: Shared, weight: [u16; 2]) -> Shared {
    [0, 1].map(|part| shared[part] + u64::from(weight[part]))
}

struct Search<'a> {
    index: &'a Index,
    same_texts: SameTexts,
    /// Those who have fingerprint `f` are `holders[starts[f]..starts[f + 1]]`.
    starts: Vec<u32>,
    holders: Vec<u32>,
    /// Scratch space by submission, and by fingerprint. Both are all zero between searches.
    shared: Vec<Shared>,
    own: Vec<[u16; 2]>,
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
            same_texts: SameTexts::of(index),
            starts,
            holders,
            shared: vec![[0; 2]; index.members.len()],
            own: vec![[0; 2]; index.weights.len()],
        }
    }

    fn closest(&mut self, one: usize) -> Vec<Neighbour> {
        let mut closest = self.identical(one);
        if closest.len() == LISTED {
            return closest;
        }
        let mut candidates = self.candidates(one);
        self.comparing(one, |search| {
            for candidate in &mut candidates {
                *candidate = search.scored(one, candidate.other);
            }
        });
        let mut candidates = best(candidates, CANDIDATES);
        let tenth = candidates.iter().take(LISTED).next_back();
        let background = tenth.map_or(0.0, |tenth| tenth.direct);
        self.raise_through_neighbours(&mut candidates, background);
        let least = (STANDS_OUT * background).clamp(CLOSE, LEAD);
        let listed = best(candidates, LISTED - closest.len());
        self.comparing(one, |search| {
            closest.extend(listed.iter().map(|it| search.explained(one, it, least)));
        });
        closest.shrink_to_fit();
        closest
    }

    fn identical(&self, one: usize) -> Vec<Neighbour> {
        let text = self.index.details.texts.get(one);
        let found = text.and_then(|text| Some((text, self.same_texts.holders(text.number)?)));
        let Some((text, holders)) = found else {
            return Vec::new();
        };
        let neighbour = |&other| Neighbour {
            other,
            score: if text.is_untouched { 0.0 } else { 1.0 },
            is_lead: !text.is_untouched,
            identical: Some(SameText {
                authors: holders.authors,
                is_untouched: text.is_untouched,
            }),
            evidence: Vec::new(),
            has_common_neighbour: false,
        };
        let others = holders.submissions.iter();
        let others = others.filter(|&&other| !self.index.are_by_one_author(one, other));
        others.take(LISTED).map(neighbour).collect()
    }

    /// Runs `compare` while `own` holds the weights of the fingerprints of `one`.
    fn comparing(&mut self, one: usize, compare: impl FnOnce(&Self)) {
        let index = self.index;
        for print in index.held(one) {
            self.own[print] = index.weight(print);
        }
        compare(self);
        for print in index.held(one) {
            self.own[print] = [0; 2];
        }
    }

    /// Scores a pair in full. Call this only inside [`Self::comparing`] for `one`.
    fn scored(&self, one: usize, other: usize) -> Candidate {
        let weights = self.index.held(other).map(|print| self.own[print]);
        self.index.candidate(one, other, weights.fold([0; 2], add))
    }

    /// Raises the scores of candidates that share a close neighbour. Two copies of one program
    /// differ by the changes of both, so each is closer to it than to the other.
    ///
    /// `candidates` are sorted, and one that stays below `background` will not be listed.
    fn raise_through_neighbours(&mut self, candidates: &mut [Candidate], background: f64) {
        let raised =
            |direct: f64, through: f64| ((direct + PULL * (through - direct)) * 1e4).round() / 1e4;
        for place in 0..candidates.len().min(LISTED) {
            let (third, farther) = (candidates[place], &mut candidates[place + 1..]);
            if third.direct < CLOSE {
                break;
            }
            self.comparing(third.other, |search| {
                for it in farther {
                    let most = raised(it.direct, third.direct);
                    let may_gain = most > it.score && most >= background;
                    if may_gain && !search.index.are_by_one_author(third.other, it.other) {
                        let onward = search.scored(third.other, it.other).direct;
                        if onward >= CLOSE {
                            it.score = it.score.max(raised(it.direct, onward).min(most));
                        }
                    }
                }
            });
        }
    }

    /// Adds the evidence to a candidate. A lead must score at least `least`. Call this only inside
    /// [`Self::comparing`] for `one`.
    fn explained(&self, one: usize, candidate: &Candidate, least: f64) -> Neighbour {
        let index = self.index;
        let (mut weights, mut rare) = ([0; EVIDENCE.len()], [0; EVIDENCE.len()]);
        for print in index.held(candidate.other) {
            if self.own[print] != [0; 2] {
                let aspect = index.details.aspect(print) as usize;
                weights[aspect] += u64::from(index.weights[print]);
                rare[aspect] += u32::from(print < index.details.rare);
            }
        }
        // Short programs have the same names and layout by chance, but not the same comments.
        let code = weights[Aspect::Code as usize];
        let weight = code + weights[Aspect::Comments as usize].min(code);
        // A small class makes everything look rare, so a lead needs more weight there.
        let needed = LEAD_WEIGHT + 5 * LEAD_WEIGHT / u64::from(index.authors.max(5));
        let is_evident = |&(aspect, needed): &(Aspect, u32)| {
            let shared = rare[aspect as usize];
            let is_half_of = |at: usize| 2 * shared >= index.details.unusual[at][aspect as usize];
            // Shared code brings some names and layout with it, even after a renaming or a formatter.
            let may_be_incidental = matches!(aspect, Aspect::Names | Aspect::Layout);
            shared >= (needed >> index.halvings).max(1)
                && (!may_be_incidental || is_half_of(one) || is_half_of(candidate.other))
        };
        Neighbour {
            other: candidate.other,
            score: candidate.score,
            is_lead: weight > needed >> index.halvings && candidate.score >= least,
            identical: None,
            evidence: Vec::from_iter(EVIDENCE.into_iter().filter(is_evident).map(|it| it.0)),
            has_common_neighbour: candidate.score >= candidate.direct + 0.01,
        }
    }

    /// The best candidates, with scores estimated from the fingerprints that the budget reaches.
    /// None has the author or the text of `one`.
    fn candidates(&mut self, one: usize) -> Vec<Candidate> {
        let index = self.index;
        let (mut met, mut visits) = (Vec::new(), VISITS);
        for print in index.held(one) {
            let holders =
                &self.holders[self.starts[print] as usize..self.starts[print + 1] as usize];
            let holders = &holders[..holders.len().min(visits + 2)];
            visits -= holders.len().saturating_sub(2);
            let weight = index.weight(print);
            for other in holders.iter().map(|&other| other as usize) {
                if self.shared[other] == [0; 2] {
                    met.push(other);
                }
                self.shared[other] = add(self.shared[other], weight);
            }
        }
        let is_candidate = |&other: &usize| {
            !index.are_by_one_author(one, other) && !index.are_identical(one, other)
        };
        let estimate = |other| index.candidate(one, other, self.shared[other]);
        let mut found = Vec::from_iter(met.iter().copied().filter(is_candidate).map(estimate));
        // Others that share nothing fill a short list.
        let first = 0..index.members.len().min(VISITS);
        found.extend(
            first
                .filter(|&other| self.shared[other] == [0; 2])
                .filter(is_candidate)
                .take(LISTED.saturating_sub(found.len()))
                .map(estimate),
        );
        met.into_iter()
            .for_each(|other| self.shared[other] = [0; 2]);
        best(found, CANDIDATES)
    }
}

fn best(mut all: Vec<Candidate>, count: usize) -> Vec<Candidate> {
    // The bit patterns of non-negative floats sort in the same order as their values.
    let order = |candidate: &Candidate| (Reverse(candidate.score.to_bits()), candidate.other);
    if all.len() > count {
        all.select_nth_unstable_by_key(count, order);
        all.truncate(count);
    }
    all.sort_unstable_by_key(order);
    all
}
