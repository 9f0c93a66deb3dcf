//! Joins the leads of one assignment into groups: two submissions are in one if a chain of leads connects them.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::unionfind::UnionFind;
use proofmark_plan::Row;
use proofmark_plan::verdict::Region;

#[derive(Default)]
pub(super) struct Group<'a> {
    pub members: BTreeSet<&'a str>,
    /// The closest first.
    pub pairs: Vec<Pair<'a>>,
}

pub(super) struct Pair<'a> {
    pub ids: [&'a str; 2],
    pub score: f64,
    /// `own` is in the first of the two.
    pub regions: &'a [Region],
}

/// In the order of their closest pairs.
pub(super) fn groups(rows: &[Row]) -> Vec<Group<'_>> {
    let mut pairs = BTreeMap::<_, Pair>::new();
    for row in rows {
        for lead in row.similarity.matches.iter().filter(|found| found.lead) {
            let ids = [row.submission.as_str(), &lead.submission];
            let key = (ids[0].min(ids[1]), ids[0].max(ids[1]));
            if pairs.get(&key).is_none_or(|known| known.regions.is_empty()) {
                pairs.insert(
                    key,
                    Pair {
                        ids,
                        score: lead.score,
                        regions: &lead.regions,
                    },
                );
            }
        }
    }
    let mut pairs: Vec<_> = pairs.into_values().collect();
    pairs.sort_by(|a, b| b.score.total_cmp(&a.score));
    let ids: BTreeSet<_> = pairs.iter().flat_map(|pair| pair.ids).collect();
    let numbers: BTreeMap<_, usize> = ids.into_iter().zip(0..).collect();
    let mut sets = UnionFind::new(numbers.len());
    for pair in &pairs {
        sets.union(numbers[pair.ids[0]], numbers[pair.ids[1]]);
    }
    let (mut groups, mut places) = (Vec::<Group>::new(), BTreeMap::new());
    for pair in pairs {
        let place = *places
            .entry(sets.find(numbers[pair.ids[0]]))
            .or_insert_with(|| {
                groups.push(Group::default());
                groups.len() - 1
            });
        groups[place].members.extend(pair.ids);
        groups[place].pairs.push(pair);
    }
    groups
}
