//! Verdicts counted by assignment.

use proofmark_model::verdict::{Build, Proof};
use proofmark_plan::{Evidence, Notice, Row};
use serde::Serialize;

use crate::insights::is_caught;
use crate::printable;
use crate::similarity::{count_groups, count_identical};

#[derive(Default, Serialize)]
pub(crate) struct Tally {
    submissions: usize,
    built: usize,
    passing: usize,
    bugs: usize,
    proved: usize,
    refuted: usize,
    bounded: usize,
    unknown: usize,
    /// The submissions that pass every test but are refuted.
    caught: usize,
    ungraded: usize,
    mean: Option<String>,
}

/// The verdict that a row is counted under. A refuted property costs the same points as a refuted proof.
fn proof(row: &Row) -> &Proof {
    let mut properties = row.properties.values();
    (properties.find(|proof| matches!(proof, Proof::Refuted(_)))).unwrap_or(&row.proof)
}

impl Tally {
    pub(crate) fn of(rows: &[Row]) -> Self {
        let count = |holds: &dyn Fn(&Row) -> bool| rows.iter().filter(|row| holds(row)).count();

        let refuted = |row: &Row| matches!(proof(row), Proof::Refuted(_));
        let scores: Vec<f64> = rows.iter().filter_map(|row| row.score).collect();
        let mean = scores.iter().sum::<f64>() / scores.len() as f64;
        Self {
            submissions: rows.len(),
            built: count(&|row| row.build == Build::Ok),
            passing: count(&Row::passes_tests),
            bugs: count(&|row| !row.check.findings.is_empty()),
            proved: count(&|row| matches!(proof(row), Proof::Proved { .. })),
            refuted: count(&refuted),
            bounded: count(&|row| matches!(proof(row), Proof::Bounded { .. })),
            unknown: count(&|row| matches!(proof(row), Proof::Unknown { .. })),
            caught: count(&is_caught),
            ungraded: count(&|row| row.ungraded.is_some()),
            mean: (!scores.is_empty()).then(|| format!("{mean:.1}")),
        }
    }

    fn cells(self, name: &str) -> Vec<String> {
        let counts = [
            self.submissions,
            self.built,
            self.passing,
            self.bugs,
            self.proved,
            self.refuted,
            self.bounded,
            self.unknown,
        ];
        let mut cells = vec![printable(name)];
        cells.extend(counts.map(|count| count.to_string()));
        cells.push(self.mean.unwrap_or("-".into()));
        cells
    }
}

/// `rows` must be sorted.
pub(crate) fn by_assignment(rows: &[Row]) -> impl Iterator<Item = &[Row]> {
    rows.chunk_by(|a, b| a.assignment == b.assignment)
}

/// The table that ends a run: a line for each assignment. Under it is each doubt about a reference.
pub fn summary(rows: &[Row], notices: &[Notice]) -> String {
    let header = "assignment,handed in,built,all tests,bugs,proved,refuted,bounded,unknown,mean";
    let mut table: Vec<Vec<String>> = vec![header.split(',').map(String::from).collect()];
    table.extend(by_assignment(rows).map(|rows| Tally::of(rows).cells(&rows[0].assignment)));
    let total = Tally::of(rows);
    let ungraded = total.ungraded;
    if table.len() > 2 {
        table.push(total.cells("total"));
    }

    let width = |column: usize| table.iter().map(|line| line[column].chars().count()).max();
    let widths: Vec<_> = (0..table[0].len()).filter_map(width).collect();
    let mut text = String::new();
    for line in &table {
        text += &format!("{:1$}", line[0], widths[0]);
        for (cell, width) in line.iter().zip(&widths).skip(1) {
            text += &format!("  {cell:>width$}");
        }
        text.push('\n');
    }
    if ungraded > 0 {
        let all = rows.len();
        text += &format!(
            "\nnot graded: {ungraded} of {all}; the `ungraded` column of grades.csv says why\n"
        );
    }
    for rows in by_assignment(rows) {
        let is_shared = |it: &&String| rows.iter().all(|row| row.attention.contains(it));
        let scored = rows.iter().find(|row| row.score.is_some());
        let sentences = scored.into_iter().flat_map(|row| &row.attention);
        for sentence in sentences.filter(is_shared) {
            let name = &rows[0].assignment;
            text += &printable(&format!(
                "\nevery score of {name} needs a look: {sentence}\n"
            ));
        }
    }
    if let groups @ 1.. = by_assignment(rows).map(count_groups).sum::<usize>() {
        text +=
            &format!("\ngroups of possible copies: {groups}; the report shows them side by side\n");
    }
    if let identical @ 1.. = count_identical(rows) {
        text += &format!("submissions whose text is identical to another student's: {identical}\n");
    }
    let doubts: Vec<_> = notices.iter().filter_map(doubt).collect();
    if !doubts.is_empty() {
        text += "\ncheck the reference; the report has the inputs\n";
        text += &printable(&doubts.concat());
    }
    text
}

fn doubt(notice: &Notice) -> Option<String> {
    let why = match notice.evidence.as_ref()? {
        Evidence::ReferenceFails { file, line, .. } => {
            let place = file.as_ref().zip(*line);
            let place = place.map_or(String::new(), |(file, line)| format!(", at {file}:{line}"));
            format!("it fails on an admitted input{place}")
        }
        Evidence::ClassDisagrees {
            agreeing,
            asked,
            disputed: true,
            ..
        } => format!(
            "{agreeing} of {asked} different programs dispute its answer, at no cost until you decide"
        ),
        Evidence::ClassDisagrees {
            agreeing, asked, ..
        } => format!("{agreeing} of {asked} submissions agree on another answer"),
    };
    Some(format!("  {}: {why}\n", notice.assignment))
}
