//! Weighs a class's fingerprints by how few students have them.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::fingerprints::{Aspect, Fingerprints, Kind};

/// A class with more fingerprints than this halves the range of hashes that it keeps, as often as
/// needed. The sample is unbiased, since every submission loses the same hashes.
const MAX_ENTRIES: usize = 16 << 20;
/// The weight of a rare fingerprint, before that of its kind.
pub(super) const RARE: u32 = 1 << 10;
/// The size of a group that may pass one program around, or a quarter of a small class. Code that
/// this many students have counts as just as rare as code that two have.
const CIRCLE: u32 = 10;

/// Gathers the submissions of one assignment.
pub struct Collection {
    handed_out: FxHashSet<u32>,
    /// Each submission's author and hashes.
    submissions: Vec<(u32, Vec<u32>)>,
    texts: Vec<Text>,
    entries: usize,
    room: usize,
    halvings: u32,
}

/// All that ranking needs of a class.
#[derive(Debug, Serialize, Deserialize)]
pub struct Index {
    /// The weight of each fingerprint that several students have, the rarest first.
    pub(super) weights: Vec<u16>,
    pub(super) members: Vec<Member>,
    pub(super) authors: u32,
    pub(super) halvings: u32,
    /// This is stored after the rest, since an index of version 1 has none.
    #[serde(skip)]
    pub details: Details,
}

/// The data for finding identical texts and the evidence of a match. Without it, every fingerprint
/// counts as code.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Details {
    /// The aspect of each fingerprint in the index's `weights`.
    aspects: Vec<Aspect>,
    /// How many of them are rare.
    pub(super) rare: usize,
    /// The text of each of the index's `members`.
    pub(super) texts: Vec<Text>,
    /// For each member and each [`Aspect`], how many of its fingerprints are rare or unique to it.
    pub(super) unusual: Vec<[u32; 4]>,
}

impl Details {
    pub(super) fn aspect(&self, print: usize) -> Aspect {
        self.aspects.get(print).copied().unwrap_or(Aspect::Code)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Text {
    /// A number that is equal for submissions with the same text.
    pub number: u32,
    /// Whether it holds nothing but what was handed out.
    pub is_untouched: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Member {
    pub author: u32,
    /// Ascending positions in `weights`.
    pub held: Vec<u32>,
    /// The weight of all the fingerprints of its code, shared or not.
    pub total: u64,
}

impl Collection {
    /// What is in `handed_out` has no weight.
    pub fn new(handed_out: &[Fingerprints]) -> Self {
        Self {
            handed_out: handed_out
                .iter()
                .flat_map(|given| &given.hashes)
                .copied()
                .collect(),
            submissions: Vec::new(),
            texts: Vec::new(),
            entries: 0,
            room: MAX_ENTRIES,
            halvings: 0,
        }
    }

    /// Submissions with one `author` never match, and count as one holder of a fingerprint. Those with one `text` are
    /// identical. One that could not be read has no `fingerprints`.
    pub fn add(&mut self, author: u32, text: u32, fingerprints: Option<Fingerprints>) {
        let was_read = fingerprints.is_some();
        let mut hashes = fingerprints.unwrap_or_default().hashes;
        hashes.retain(|hash| !self.handed_out.contains(hash));
        let is_untouched = was_read && !hashes.iter().any(|&hash| Kind::of(hash).is_typed());
        if is_untouched {
            hashes.clear();
        }
        self.texts.push(Text {
            number: text,
            is_untouched,
        });
        self.entries += subsample(&mut hashes, self.halvings);
        self.submissions.push((author, hashes));
        while self.entries > self.room {
            self.halvings += 1;
            let all = self.submissions.iter_mut();
            self.entries = all
                .map(|(_, hashes)| subsample(hashes, self.halvings))
                .sum();
        }
    }

    pub fn index(self) -> Index {
        let (authors, shared) = self.holders();
        let circle = (authors / 4).clamp(2, CIRCLE);
        let weigh = |&(holders, hash)| rarity(holders, circle, authors) * Kind::of(hash).weight();
        let weights: Vec<_> = shared.iter().map(|print| weigh(print) as u16).collect();
        let mut details = Details {
            aspects: Vec::from_iter(shared.iter().map(|&(_, hash)| Kind::of(hash).aspect())),
            rare: shared.partition_point(|&(holders, _)| holders <= circle),
            texts: self.texts,
            unusual: Vec::new(),
        };
        let positions: FxHashMap<_, _> =
            shared.into_iter().map(|(_, hash)| hash).zip(0..).collect();
        let member = |(author, mut held): (u32, Vec<u32>)| {
            let (mut total, mut unusual) = (0, [0; 4]);
            held.retain_mut(|hash| {
                let position: Option<u32> = positions.get(hash).copied();
                let kind = Kind::of(*hash);
                let is_unusual = position.is_none_or(|at| (at as usize) < details.rare);
                unusual[kind.aspect() as usize] += u32::from(is_unusual);
                if kind.aspect() == Aspect::Code {
                    let alone = u64::from(RARE * kind.weight());
                    total += position.map_or(alone, |at| weights[at as usize].into());
                }
                position.inspect(|&position| *hash = position).is_some()
            });
            details.unusual.push(unusual);
            held.sort_unstable();
            held.shrink_to_fit();
            Member {
                author,
                held,
                total,
            }
        };
        Index {
            members: self.submissions.into_iter().map(member).collect(),
            weights,
            authors,
            halvings: self.halvings,
            details,
        }
    }

    /// Returns the number of authors, and a sorted `(holders, hash)` for each hash that several
    /// authors have.
    fn holders(&self) -> (u32, Vec<(u32, u32)>) {
        let mut by_author: Vec<_> = self.submissions.iter().collect();
        by_author.sort_by_key(|(author, _)| author);
        let (mut authors, mut all) = (0, Vec::with_capacity(self.entries));
        for attempts in by_author.chunk_by(|a, b| a.0 == b.0) {
            let mut own: Vec<u32> = attempts
                .iter()
                .flat_map(|(_, hashes)| hashes)
                .copied()
                .collect();
            own.sort_unstable();
            own.dedup();
            all.extend(own);
            authors += 1;
        }
        all.sort_unstable();
        let equal = all.chunk_by(u32::eq).filter(|equal| equal.len() > 1);
        let mut shared: Vec<_> = equal.map(|equal| (equal.len() as u32, equal[0])).collect();
        shared.sort_unstable();
        (authors, shared)
    }
}

/// Keeps the hashes in the range that is left after `halvings`, and returns their number.
fn subsample(hashes: &mut Vec<u32>, halvings: u32) -> usize {
    hashes.truncate(hashes.partition_point(|hash| hash.leading_zeros() >= halvings));
    hashes.shrink_to_fit();
    hashes.len()
}

/// The information content of a fingerprint with this many holders. It falls from `RARE` for up to
/// `circle` holders to nearly 0 for the whole class.
fn rarity(holders: u32, circle: u32, authors: u32) -> u32 {
    let surprise = |holders| (f64::from(authors + 1) / f64::from(holders)).ln();
    (f64::from(RARE) * surprise(holders.max(circle)) / surprise(circle))
        .round()
        .max(1.0) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_that_outgrows_its_room_keeps_its_scores() {
        let closest = |room| {
            let mut collection = Collection {
                room,
                ..Collection::new(&[])
            };
            for author in 0..20 {
                // Each shares half with the one before, and half with the one after.
                let numbers = author * 2000..author * 2000 + 4000;
                let mut hashes: Vec<_> = numbers
                    .map(|number: u32| number.wrapping_mul(0x9e37_79b9) << 3)
                    .collect();
                hashes.sort_unstable();
                collection.add(author, author, Some(Fingerprints { hashes }));
                assert!(collection.entries <= room);
            }
            let index = collection.index();
            (index.halvings, index.rank(0..1).remove(0).remove(0))
        };
        let ((0, whole), (3, sampled)) = (closest(80_000), closest(15_000)) else {
            panic!("{:?}", closest(15_000));
        };
        assert_eq!((whole.other, sampled.other), (1, 1));
        assert!(whole.score > 0.45 && (whole.score - sampled.score).abs() < 0.02);
    }
}
