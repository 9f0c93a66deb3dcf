//! Applies the roster, the late policy and the overrides to an assignment's register.

use std::collections::BTreeMap;
use std::path::Path;

use super::lateness::{self, Unassessable};
use super::moment::Moment;
use super::names::locate;
use super::roster::Terms;
use super::scope::Scope;
use super::{overrides, roster};
use crate::error::{LoadError, Place};
use crate::{Entry, folder};

const UNREAD_TIME: &str = "The export's date for it is unclear, so it counts as on time. Give its time as `handed_in` in roster.csv.";
const SEVERAL_TIMES: &str = "The roster gives its students different times, which would cost different points. The first student's time counts.";

/// `home` is the assignment's folder, and `course` the one above.
pub fn apply(entry: &mut Entry, home: &Path, course: &Path) -> Result<(), LoadError> {
    let Entry {
        name,
        assignment,
        submissions,
        register,
        warnings,
        ..
    } = entry;
    let (policy, scope) = (&assignment.settings.late, Scope::new(name, course));
    let due = policy
        .due
        .as_deref()
        .and_then(|due| Moment::parse(due).ok());
    let mut terms = BTreeMap::<_, Terms>::new();
    let rosters = [home, course].map(|folder| locate(folder, "roster.csv"));
    if let Some(path) = rosters.iter().find(|path| folder::is_present(path)) {
        let roster = roster::read(path, &scope, due)?;
        terms = roster::enrol(&roster, name, submissions, register, warnings);
    }

    if let Some(due) = due {
        let mut timed = 0;
        for (id, receipt) in &mut register.receipts {
            let terms = terms.remove(id).unwrap_or_default();
            if let Some(Ok(handed_in)) = receipt.handed_in.as_deref().map(Moment::parse) {
                let assess = |time| lateness::assess(policy, due, &terms.extensions, time);
                receipt.late = assess(handed_in).map_err(|cause| {
                    let fix = match cause {
                        Unassessable::NoZone(_) => format!(
                            "add its name, as in `zone = \"Europe/Paris\"`, or an offset from UTC, as in `due = {due}+01:00`"
                        ),
                        Unassessable::OutOfRange => "check the years".into(),
                    };
                    Place::of(home).mistake(format!("{cause} of `{id}`"), fix)
                })?;
                if terms
                    .times
                    .iter()
                    .any(|&time| assess(time) != Ok(receipt.late))
                {
                    receipt.doubts.push(SEVERAL_TIMES.into());
                }
                timed += 1;
            } else if receipt.has_unread_time {
                receipt.doubts.push(UNREAD_TIME.into());
            }
            let doubts = terms.doubts(receipt);
            receipt.doubts.extend(doubts);
        }
        if timed < submissions.len() {
            warnings.push(format!(
                "{} of {} submissions have no time, so [late] costs them nothing; add a column `handed_in` to roster.csv",
                submissions.len() - timed,
                submissions.len()
            ));
        }
    }

    for (path, is_shared) in [(course, true), (home, false)]
        .map(|(folder, is_shared)| (locate(folder, "overrides.csv"), is_shared))
    {
        if folder::is_present(&path) {
            overrides::read(&path, &scope, is_shared, submissions, register)?;
        }
    }
    Ok(())
}
