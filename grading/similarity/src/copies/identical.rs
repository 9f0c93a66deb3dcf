//! Finds the submissions with the same text. This needs no fingerprints, so no budget or sample can miss one.

use rustc_hash::{FxHashMap, FxHashSet};

use super::index::Index;

/// The submissions that have each text.
pub(super) struct SameTexts(FxHashMap<u32, Holders>);

#[derive(Default)]
pub(super) struct Holders {
    /// The submissions' positions, in ascending order.
    pub submissions: Vec<usize>,
    pub authors: u32,
}

impl SameTexts {
    pub fn of(index: &Index) -> Self {
        let (mut texts, mut seen) = (FxHashMap::<_, Holders>::default(), FxHashSet::default());
        let members = index.details.texts.iter().zip(&index.members);
        for (at, (text, member)) in members.enumerate() {
            let holders = texts.entry(text.number).or_default();
            holders.submissions.push(at);
            holders.authors += u32::from(seen.insert((text.number, member.author)));
        }
        texts.retain(|_, holders| holders.authors > 1);
        Self(texts)
    }

    /// `None` unless several authors have the text.
    pub fn holders(&self, text: u32) -> Option<&Holders> {
        self.0.get(&text)
    }
}
