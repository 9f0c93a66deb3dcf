//! `grades.csv`: one line for each submission, for a spreadsheet.

use proofmark_plan::Row;
use proofmark_plan::verdict::Proof;
use serde::Serialize;

const HEADER: [&str; 14] = [
    "assignment",
    "submission",
    "score",
    "build",
    "tests_passed",
    "tests_total",
    "check",
    "findings",
    "proof",
    "structure",
    "closest_match",
    "closest_score",
    "ungraded",
    "refuted_properties",
];

pub(crate) fn render(rows: &[Row]) -> Result<Vec<u8>, csv::Error> {
    let mut sheet = csv::Writer::from_writer(Vec::new());
    sheet.write_record(HEADER)?;
    for row in rows {
        let closest = row.similarity.matches.first();
        let properties = row.properties.iter();
        let refuted = properties.filter(|(_, proof)| matches!(proof, Proof::Refuted(_)));
        let refuted: Vec<_> = refuted.map(|(name, _)| name.as_str()).collect();
        sheet.serialize((
            inert(&row.assignment),
            inert(&row.submission),
            row.score,
            status(&row.build),
            row.tests.passed,
            row.tests.total,
            status(&row.check.status),
            row.check.findings.len(),
            status(&row.proof),
            row.similarity.structure,
            closest.map(|closest| inert(&closest.submission)),
            closest.map(|closest| closest.score),
            row.ungraded.as_deref().map(inert),
            inert(&refuted.join(", ")),
        ))?;
    }
    sheet
        .into_inner()
        .map_err(|error| error.into_error().into())
}

/// The word that `results.jsonl` has for this part.
fn status(part: &impl Serialize) -> Option<String> {
    Some(serde_json::to_value(part).ok()?["status"].as_str()?.into())
}

/// Puts `'` before whatever a spreadsheet would run as a formula. Some locales start a new cell
/// at `;` or a tab, so the text after those counts too.
fn inert(text: &str) -> String {
    let mut cell = String::new();
    for part in text.split_inclusive([';', '\t', '\r', '\n']) {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        if start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
            cell.push('\'');
        }
        cell += part;
    }
    cell
}
