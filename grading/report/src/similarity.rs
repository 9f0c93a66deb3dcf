//! The page of one assignment that shows its groups of copies and its families.

mod failures;
mod groups;
mod listing;
mod pairs;

use std::collections::BTreeMap;

use minijinja::{Value, context};
use proofmark_course::is_earlier;
use proofmark_model::verdict::{Build, Proof};
use proofmark_model::{BlobError, Blobs};
use proofmark_plan::{HANDED_OUT, Programs, Row};
use serde::Serialize;
use serde_json::json;

use crate::templates::templates;
use failures::failures;
use groups::{Group, connected, groups};
use listing::listing;
use pairs::literal;
pub(crate) use pairs::{Part, parts};

/// The most pairs of one group that the page lists. Any other opens from its submissions in
/// `index.html`.
const MAX_PAIRS: usize = 20;
/// The most failure families that are shown with an example program.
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
    identical: usize,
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
            identical: count_identical(rows),
            approaches: approaches(rows).len(),
            failures: failures(rows).len(),
        }
    }
}

pub(crate) fn count_groups(rows: &[Row]) -> usize {
    groups(rows).len()
}

/// The submissions that have another student's text, other than the starter code.
pub(crate) fn count_identical(rows: &[Row]) -> usize {
    let closest = rows.iter().filter_map(|row| row.similarity.matches.first());
    closest.filter(|it| it.identical && !it.untouched).count()
}

/// The name of a file beside the page, and the submissions whose [`Part`] it holds.
#[derive(Serialize)]
pub(crate) struct PartFile<'a> {
    pub file: String,
    pub ids: Vec<&'a str>,
}

/// `number` is the assignment's place in `index.html`. The page itself holds the part `embedded`.
pub(crate) fn render(
    number: usize,
    rows: &[Row],
    programs: &Programs,
    (embedded, others): (Part, &[PartFile]),
    blobs: &dyn Blobs,
) -> Result<String, PageError> {
    let family = |members: &[&Row], example: &Row| -> Result<Value, BlobError> {
        let scores: Vec<_> = members.iter().filter_map(|row| row.score).collect();
        Ok(context! {
            example,
            listing => listing(programs, &example.submission, blobs)?,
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

    let groups = groups(rows);
    let groups = Vec::from_iter(groups.iter().map(copies));
    let is_untouched = |row: &&Row| row.similarity.matches.iter().any(|it| it.untouched);
    let untouched = Vec::from_iter(rows.iter().filter(is_untouched).map(|row| &row.submission));
    let data = Value::from_safe_string(format!(
        "const STARTER = {};\nconst PARTS = {};\n{}",
        literal(&json!(listing(programs, HANDED_OUT, blobs)?)),
        literal(&json!(others)),
        embedded.script
    ));
    let (name, handed_in) = (&rows[0].assignment, rows.len());
    let page =
        context! { number, name, handed_in, groups, untouched, approaches, failures, rarer, data };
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

/// The member to show as an example: the one that works best among those closest to the family's
/// centre.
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

/// The template data of one group of copies. A text that several students handed in is listed once,
/// not as each of its pairs.
fn copies(group: &Group) -> Value {
    let (identical, mut pairs): (Vec<_>, Vec<_>) =
        group.pairs.iter().partition(|pair| pair.found.identical);
    let texts = connected(identical);
    let text = |text: &Group| context! { members => text.members, pair => text.pairs[0] };
    let unshown = pairs.len().saturating_sub(MAX_PAIRS);
    pairs.truncate(MAX_PAIRS);
    context! {
        members => group.members,
        score => group.pairs[0].found.score,
        texts => Vec::from_iter(texts.iter().map(text)),
        pairs,
        unshown,
    }
}
