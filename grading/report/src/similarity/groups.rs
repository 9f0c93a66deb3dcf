//! Joins the leads of one assignment into groups: two submissions are in one if a chain of leads connects them.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::unionfind::UnionFind;
use proofmark_model::verdict::Match;
use proofmark_plan::Row;
use serde::Serialize;

#[derive(Default)]
pub(super) struct Group<'a> {
    pub members: BTreeSet<&'a str>,
    /// The group's pairs, the closest first.
    pub pairs: Vec<Pair<'a>>,
}

/// A match, and the submission that lists it.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Pair<'a> {
    pub own: &'a str,
    pub found: &'a Match,
}

impl<'a> Pair<'a> {
    fn ids(&self) -> [&'a str; 2] {
        [self.own, &self.found.submission]
    }
}

/// The groups, ordered by their closest pairs. Among identical texts, the rarest comes first.
pub(super) fn groups(rows: &[Row]) -> Vec<Group<'_>> {
    let mut pairs = BTreeMap::<_, Pair>::new();
    for row in rows {
        for found in row.similarity.matches.iter().filter(|found| found.lead) {
            let (own, other) = (row.submission.as_str(), found.submission.as_str());
            let key = (own.min(other), own.max(other));
            let known = pairs.entry(key).or_insert(Pair { own, found });
            if known.found.regions.is_empty() && !found.regions.is_empty() {
                *known = Pair { own, found };
            }
        }
    }
    let mut pairs: Vec<_> = pairs.into_values().collect();
    pairs.sort_by(|Pair { found: a, .. }, Pair { found: b, .. }| {
        (b.score.total_cmp(&a.score)).then(a.shared_by.cmp(&b.shared_by))
    });
    connected(pairs)
}

/// The sets of submissions that `pairs` connect, in the order of their first pairs.
pub(super) fn connected(pairs: Vec<Pair<'_>>) -> Vec<Group<'_>> {
    let ids: BTreeSet<_> = pairs.iter().flat_map(Pair::ids).collect();
    let numbers: BTreeMap<_, usize> = ids.into_iter().zip(0..).collect();
    let mut sets = UnionFind::new(numbers.len());
    for [own, other] in pairs.iter().map(Pair::ids) {
        sets.union(numbers[own], numbers[other]);
    }
    let (mut groups, mut places) = (Vec::<Group>::new(), BTreeMap::new());
    for pair in pairs {
        let place = *places
            .entry(sets.find(numbers[pair.own]))
            .or_insert_with(|| {
                groups.push(Group::default());
                groups.len() - 1
            });
        groups[place].members.extend(pair.ids());
        groups[place].pairs.push(pair);
    }
    groups
}
