//! The data from which the page's script puts any listed pair side by side.
//!
//! Each program is written once, so the data grows with the class and not with its pairs. It is cut into parts, of
//! which a browser loads only those of the pair that it shows.

use std::collections::BTreeSet;

use proofmark_model::{BlobError, Blobs};
use proofmark_plan::{Programs, Row};
use serde_json::{Value, json};

use super::listing::listing;

/// A part ends with the program that takes it past this size.
const PART_BYTES: usize = 2 << 20;

#[derive(Default)]
pub(crate) struct Part<'a> {
    pub ids: Vec<&'a str>,
    /// A call of the page's `addProgram` for each of them.
    pub script: String,
}

/// The data of every submission that is on either side of a match. `rows` are those of one
/// assignment.
pub(crate) fn parts<'a>(
    rows: &'a [Row],
    programs: &'a Programs,
    blobs: &'a dyn Blobs,
) -> impl Iterator<Item = Result<Part<'a>, BlobError>> {
    let compared = rows.iter().filter(|row| !row.similarity.matches.is_empty());
    let mut others = BTreeSet::new();
    for found in rows.iter().flat_map(|row| &row.similarity.matches) {
        others.insert(found.submission.as_str());
    }
    for row in compared.clone() {
        others.remove(row.submission.as_str());
    }
    let mut waiting = compared
        .map(|row| (row.submission.as_str(), &row.similarity.matches[..]))
        .chain(others.into_iter().map(|id| (id, &[][..])));
    let mut next = move || {
        let mut part = Part::default();
        while part.script.len() < PART_BYTES
            && let Some((id, matches)) = waiting.next()
        {
            let files = listing(programs, id, blobs)?;
            let program = json!({"id": id, "files": files, "matches": matches});
            part.script += &format!("addProgram({});\n", literal(&program));
            part.ids.push(id);
        }
        Ok((!part.ids.is_empty()).then_some(part))
    };
    std::iter::from_fn(move || next().transpose())
}

/// The value in JavaScript. No text in it can end the `<script>` around it, or start a comment there.
pub(super) fn literal(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c")
}
