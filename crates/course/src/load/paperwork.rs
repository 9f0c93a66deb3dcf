//! Completes an assignment's register from the roster, the late policy and the overrides.

use std::collections::BTreeMap;
use std::path::Path;

use super::error::{LoadError, Place};
use super::lateness::{self, Moment};
use super::names::locate;
use super::{folder, overrides, roster};
use crate::Entry;

/// How the warning ends that tells of submissions without a time.
pub const UNTIMED: &str = "submissions have no time, so [late] costs them nothing; add a column `handed_in` to roster.csv";

/// `home` is the assignment's folder, and `course` the one above.
pub fn complete(entry: &mut Entry, home: &Path, course: &Path) -> Result<(), LoadError> {
    let Entry {
        name,
        assignment,
        submissions,
        register,
        warnings,
        ..
    } = entry;
    let mut extensions = BTreeMap::new();
    let rosters = [home, course].map(|folder| locate(folder, "roster.csv"));
    if let Some(path) = rosters.iter().find(|path| folder::is_present(path)) {
        extensions = roster::enrol(
            &roster::read(path, course, name)?,
            name,
            submissions,
            register,
            warnings,
        );
    }

    let policy = &assignment.settings.late;
    if let Some(due) = policy.due.as_deref().and_then(Moment::parse) {
        let mut timed = 0;
        for (id, receipt) in &mut register.receipts {
            let Some(handed_in) = receipt.handed_in.as_deref().and_then(Moment::parse) else {
                continue;
            };
            let extensions = extensions.get(id).map_or(&[][..], Vec::as_slice);
            receipt.late = lateness::assess(policy, due, extensions, handed_in).map_err(|time| {
                Place::of(home).mistake(
                    format!("`due` under [late] has no time zone, so it cannot be compared with {time} of `{id}`"),
                    format!("add its offset from UTC, as in `due = {due}+01:00`"),
                )
            })?;
            timed += 1;
        }
        if timed < submissions.len() {
            warnings.push(format!(
                "{} of {} {UNTIMED}",
                submissions.len() - timed,
                submissions.len()
            ));
        }
    }

    for (path, course) in [(course, Some(course)), (home, None)]
        .map(|(folder, course)| (locate(folder, "overrides.csv"), course))
    {
        if folder::is_present(&path) {
            overrides::read(&path, name, course, submissions, register)?;
        }
    }
    Ok(())
}
