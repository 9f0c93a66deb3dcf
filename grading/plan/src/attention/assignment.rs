//! Reasons to look at a row that come from its assignment, or from its class as a whole.

use std::collections::BTreeMap;

use proofmark_course::Assignment;
use proofmark_model::verdict::Build;

use super::is_overridden;
use crate::{Row, SharedFailure};

const NO_TESTS: &str = "No test was found, so every program that builds gets the points for tests. \
                        Add tests, or set `tests = 0` under [score].";
const NOBODY_BUILDS: &str = "No submission to this assignment builds, which may be the fault of \
                             provided/, of [build] or of the export.";
const MOST_FAIL_ALIKE: &str = "Most submissions fail to build with the same error, which may be the fault of \
                               provided/ or of [build].";
/// The least number of builds that must fail with the same error for that error to be suspect.
const MANY: usize = 3;

/// The sentences that every scored row of the assignment gets. `remarks` come from the `Prepare`
/// job.
pub(crate) fn of_assignment<'a>(
    assignment: &'a Assignment,
    tests_have_weight: bool,
    remarks: impl Iterator<Item = &'a str>,
) -> Vec<String> {
    let of_files = assignment.attention.iter().map(String::as_str);
    let no_tests =
        (tests_have_weight && assignment.test_count() == 0 && assignment.unit.is_empty())
            .then_some(NO_TESTS);
    let all = of_files.chain(remarks).chain(no_tests);
    all.map(String::from).collect()
}

/// The first error of a failed build, without its place.
fn first_error(row: &Row) -> Option<&str> {
    let Build::Error { message } = &row.build else {
        return None;
    };
    message.lines().find_map(|line| {
        let starts = ["undefined reference", "multiple definition", "error: "];
        let start = starts.iter().find_map(|start| line.find(start))?;
        line[start..].split(';').next()
    })
}

/// Marks the failed builds among one assignment's rows, if they are too many to be each student's own fault.
pub(crate) fn mark_failed_builds(rows: &mut [Row]) {
    let mut alike = BTreeMap::<String, usize>::new();
    for error in rows.iter().filter_map(first_error) {
        *alike.entry(error.into()).or_default() += 1;
    }
    let common = alike.into_iter().max_by_key(|(_, count)| *count);
    let common = common.filter(|(_, count)| *count >= MANY && 2 * count > rows.len());
    let nobody_builds = rows.len() > 1 && rows.iter().all(Row::build_failed);
    for row in rows.iter_mut().filter(|row| !is_overridden(row)) {
        // A row that a regrade keeps may have been marked when the class was different.
        if row.shared_failure.take().is_some() {
            row.attention.pop();
        }
        let (failure, sentence) = match &common {
            _ if nobody_builds => (SharedFailure::NobodyBuilds, NOBODY_BUILDS),
            Some((error, _)) if first_error(row) == Some(error) => {
                (SharedFailure::SameError, MOST_FAIL_ALIKE)
            }
            _ => continue,
        };
        row.shared_failure = Some(failure);
        row.attention.push(sentence.into());
    }
}
