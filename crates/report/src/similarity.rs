//! The page of one assignment that shows its groups of copies and its families.

mod failures;
mod groups;
mod listing;

use std::collections::BTreeMap;

use minijinja::{Value, context};
use proofmark_course::{BlobError, Blobs, is_earlier};
use proofmark_plan::verdict::{Build, Proof};
use proofmark_plan::{Programs, Row};
use serde::Serialize;

use crate::html::templates;
use failures::failures;
use groups::{Group, Pair, groups};
use listing::Lister;

const MAX_PAIRS: usize = 300;
/// The ways to fail that are shown with a program.
const MAX_FAILURES: usize = 8;

#[derive(Debug, thiserror::Error)]
pub(crate) enum PageError {
    #[error(transparent)]
    Source(#[from] BlobError),
    #[error(transparent)]
    Template(#[from] minijinja::Error),
}

/// What `index.html` says of the page.
#[derive(Serialize)]
pub(crate) struct Overview {
    groups: usize,
    grouped: usize,
    approaches: usize,
    failures: usize,
}

impl Overview {
    pub fn of(rows: &[Row]) -> Self {
        let groups = groups(rows);
        let members = groups.iter().flat_map(|group| &group.members);
        Self {
            groups: groups.len(),
            grouped: members.filter(|id| !is_earlier(id)).count(),
            approaches: approaches(rows).len(),
            failures: failures(rows).len(),
        }
    }
}

pub(crate) fn count_groups(rows: &[Row]) -> usize {
    groups(rows).len()
}

/// `number` is the assignment's place in `index.html`.
pub(crate) fn render(
    number: usize,
    rows: &[Row],
    programs: &Programs,
    blobs: &dyn Blobs,
) -> Result<String, PageError> {
    let mut lister = Lister::new(programs, blobs);
    let mut family = |members: &[&Row], example: &Row| -> Result<Value, BlobError> {
        let scores: Vec<_> = members.iter().filter_map(|row| row.score).collect();
        Ok(context! {
            example,
            listing => lister.whole(&example.submission)?,
            members => Vec::from_iter(members.iter().map(|row| &row.submission)),
            mean => (!scores.is_empty()).then(|| scores.iter().sum::<f64>() / scores.len() as f64),
        })
    };
    let approaches = approaches(rows);
    let approaches = approaches
        .iter()
        .map(|members| family(members, typical(members)));
    let approaches = approaches.collect::<Result<Vec<_>, _>>()?;
    let mut failures = failures(rows);
    let rarer = failures.split_off(failures.len().min(MAX_FAILURES));
    let rarer: Vec<_> = rarer
        .iter()
        .flat_map(|it| &it.members)
        .map(|row| &row.submission)
        .collect();
    let failures = failures
        .iter()
        .map(|it| Ok(context! { title => it.title, ..family(&it.members, it.example)? }));
    let failures = failures.collect::<Result<Vec<_>, BlobError>>()?;

    let groups = copies(&groups(rows), &mut lister)?;
    let (name, handed_in) = (&rows[0].assignment, rows.len());
    let page = context! { number, name, handed_in, groups, approaches, failures, rarer };
    Ok(templates()?.get_template("similarity.html")?.render(page)?)
}

/// The members of each family, in the order of their numbers.
fn approaches(rows: &[Row]) -> Vec<Vec<&Row>> {
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        if let Some(family) = &row.similarity.family {
            families.entry(family.number).or_default().push(row);
        }
    }
    families.into_values().collect()
}

/// Of the members at the family's centre, the one that works best.
fn typical<'a>(members: &[&'a Row]) -> &'a Row {
    let faults = |row: &&Row| {
        (
            row.similarity.family.as_ref().map(|family| family.distance),
            row.build != Build::Ok,
            row.tests.total - row.tests.passed,
            matches!(row.proof, Proof::Refuted(_)),
            row.similarity.structure.is_none(),
        )
    };
    members
        .iter()
        .copied()
        .min_by_key(faults)
        .expect("a family has members")
}

/// Every group's best pair is shown before any group's second.
fn copies(groups: &[Group], lister: &mut Lister) -> Result<Vec<Value>, BlobError> {
    let mut order = Vec::new();
    for (number, group) in groups.iter().enumerate() {
        let marked = group.pairs.iter().filter(|pair| !pair.regions.is_empty());
        order.extend(
            marked
                .enumerate()
                .map(|(place, pair)| (place, number, pair)),
        );
    }
    order.sort_by_key(|&(place, number, _)| (place, number));
    let mut shown = vec![Vec::new(); groups.len()];
    for &(
        _,
        number,
        Pair {
            ids,
            score,
            regions,
        },
    ) in order.iter().take(MAX_PAIRS)
    {
        if lister.has_room() {
            let own = lister.marked(ids[0], &Vec::from_iter(regions.iter().map(|it| &it.own)))?;
            let other =
                lister.marked(ids[1], &Vec::from_iter(regions.iter().map(|it| &it.other)))?;
            shown[number].push(context! { ids, score, regions, sides => [own, other] });
        }
    }
    let group = |(group, pairs): (&Group, Vec<Value>)| {
        let unshown = group.pairs.len() - pairs.len();
        context! { members => group.members, score => group.pairs[0].score, pairs, unshown }
    };
    Ok(groups.iter().zip(shown).map(group).collect())
}
