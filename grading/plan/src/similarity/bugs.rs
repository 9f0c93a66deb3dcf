//! Counts a rare bug that two submissions share as evidence of copying.
//!
//! The similarity jobs read only text, so this waits for the rows. It changes no match's score, which therefore does
//! not depend on the other jobs that ran.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use proofmark_course::StudentRule;
use proofmark_model::verdict::{Build, CaseStatus, FindingKind, MatchEvidence, Proof, Reason};
use proofmark_model::{BlobError, Blobs, Input};

use crate::{Plan, Row};

/// The least score at which shared rare code and a shared rare bug make a lead.
const LEAD: f64 = 0.2;
/// The most bugs that one match describes.
const DESCRIBED: usize = 3;

/// One way to go wrong, without the names and line numbers that a copier changes.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Bug {
    WrongOutput { test: String, actual: String },
    Crash { test: String },
    WrongAnswer { witness: String, actual: String },
    Finding { kind: FindingKind, witness: String },
}

impl Plan {
    /// `rows` are sorted by assignment.
    pub(crate) fn note_shared_bugs(
        &self,
        rows: &mut [Row],
        blobs: &dyn Blobs,
    ) -> Result<(), BlobError> {
        for rows in rows.chunk_by_mut(|a, b| a.assignment == b.assignment) {
            let entry = self.entries.iter().find(|it| it.name == rows[0].assignment);
            if let Some(entry) = entry
                && let Some(compared) = entry.compared(blobs)?
                && let Ok(rule) = StudentRule::new(compared.settings.similarity.student.as_deref())
            {
                note(rows, &rule);
            }
        }
        Ok(())
    }
}

/// `rows` are those of one assignment. What an earlier call noted is replaced.
fn note(rows: &mut [Row], rule: &StudentRule) {
    let rare = rare_bugs(rows, rule);
    for row in rows {
        let own = rare.get(&row.submission);
        for found in &mut row.similarity.matches {
            let both = own.zip(rare.get(&found.submission));
            // Identical texts have the same bugs, so those are no further evidence.
            let both = both.filter(|_| !found.identical).into_iter();
            let shared = both.flat_map(|(own, other)| own.intersection(other));
            found.bugs = shared.take(DESCRIBED).map(Bug::describe).collect();
            found.bugs.dedup();
            found.evidence.retain(|&it| it != MatchEvidence::Bugs);
            if !found.bugs.is_empty() {
                found.lead |= found.score >= LEAD && found.evidence.contains(&MatchEvidence::Code);
                found.evidence.push(MatchEvidence::Bugs);
            }
        }
    }
}

/// The rare bugs of each submission, by id.
fn rare_bugs(rows: &[Row], rule: &StudentRule) -> HashMap<String, BTreeSet<Bug>> {
    let (mut students, mut holders) = (HashSet::new(), BTreeMap::<_, Vec<_>>::new());
    let has_run = |row: &&Row| row.build == Build::Ok;
    for row in rows.iter().filter(has_run) {
        students.insert(rule.student(&row.submission));
        for bug in bugs(row) {
            holders.entry(bug).or_default().push(&row.submission);
        }
    }
    let mut rare = HashMap::<_, BTreeSet<_>>::new();
    for (bug, ids) in holders {
        let owners: HashSet<_> = ids.iter().map(|id| rule.student(id)).collect();
        if is_rare(owners.len(), students.len()) {
            for id in ids {
                rare.entry(id.clone()).or_default().insert(bug.clone());
            }
        }
    }
    rare
}

/// A mistake that more than a twentieth of a class makes is a natural one. Fewer than eight students cannot show
/// that any is rare.
fn is_rare(holders: usize, students: usize) -> bool {
    students >= 8 && (2..=(students / 20).clamp(2, 10)).contains(&holders)
}

fn bugs(row: &Row) -> impl Iterator<Item = Bug> {
    let written = |witness: &Input| serde_json::to_string(witness).unwrap_or_default();
    let in_tests = row.tests.failed().filter_map(|case| {
        let test = case.name.clone();
        match case.status {
            CaseStatus::WrongOutput => Some(Bug::WrongOutput {
                test,
                actual: case.actual.clone()?,
            }),
            CaseStatus::Crash => Some(Bug::Crash { test }),
            _ => None,
        }
    });
    let beyond_tests = row.proofs().filter_map(move |proof| match proof {
        Proof::Refuted(it) if it.reason == Reason::WrongOutput && it.test.is_none() => {
            Some(Bug::WrongAnswer {
                witness: written(&it.witness),
                actual: it.actual.clone()?,
            })
        }
        _ => None,
    });
    let findings = row.check.findings.iter().map(move |it| Bug::Finding {
        kind: it.kind,
        witness: written(&it.witness),
    });
    in_tests.chain(beyond_tests).chain(findings)
}

impl Bug {
    fn describe(&self) -> String {
        match self {
            Self::WrongOutput { test, .. } => format!("the same wrong output on test {test}"),
            Self::Crash { test } => format!("a crash on test {test}"),
            Self::WrongAnswer { .. } => "the same wrong output on a generated input".into(),
            Self::Finding { kind, .. } => {
                let kind = serde_json::to_string(kind).unwrap_or_default();
                format!("the finding {kind} on the same input")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Everybody has a match with `s0`. Gives whether that of `s1` is a lead, and its bugs.
    fn check(outputs: &[(&str, &str)], size: usize, score: f64) -> (bool, Vec<String>) {
        let row = |(id, output): (String, &str)| {
            let skipped = json!({"status": "skipped", "findings": [], "warnings": []});
            let status = if output == "right" {
                "pass"
            } else {
                "wrong_output"
            };
            let row = json!({
                "schema": 1, "assignment": "a", "submission": id, "score": 0.0, "build": {"status": "ok"},
                "tests": {"status": "ran", "passed": 0, "total": 1,
                    "cases": [{"name": "big", "status": status, "actual": output}]},
                "check": skipped, "proof": skipped, "properties": {}, "shape": skipped,
                "similarity": {"status": "ran",
                    "matches": [{"submission": "s0", "score": score, "evidence": ["code"]}]},
                "provenance": {"sources": {}, "tools": []},
                "cpu_seconds": {"test": 0.0, "check": 0.0, "proof": 0.0, "similarity": 0.0},
            });
            serde_json::from_value::<Row>(row).unwrap()
        };
        let named = outputs.iter().map(|&(id, output)| (id.into(), output));
        let others = (outputs.len()..size).map(|number| (format!("x{number}"), "right"));
        let mut rows = Vec::from_iter(named.chain(others).map(row));
        let rule = StudentRule::new(None).unwrap();
        note(&mut rows, &rule);
        let once = rows.clone();
        note(&mut rows, &rule);
        assert_eq!(rows, once);
        let found = &rows[1].similarity.matches[0];
        assert_eq!(found.evidence.len(), 1 + found.bugs.len());
        (found.lead, found.bugs.clone())
    }

    #[test]
    fn a_rare_bug_makes_a_lead_of_a_close_pair() {
        let (pair, said) = (
            [("s0", "41"), ("s1", "41")],
            "the same wrong output on test big",
        );
        assert_eq!(check(&pair, 12, 0.3), (true, vec![said.into()]));
        assert_eq!(check(&pair, 12, 0.1), (false, vec![said.into()]));
        assert!(check(&[pair[0], pair[1], ("s1_v2", "41")], 12, 0.3).0);
    }

    #[test]
    fn a_common_or_different_bug_is_no_evidence() {
        let three = [("s0", "41"), ("s1", "41"), ("s2", "41")];
        assert_eq!(check(&three, 40, 0.3), (false, vec![]));
        assert!(check(&three, 60, 0.3).0);
        assert_eq!(check(&three[..2], 7, 0.3), (false, vec![]));
        assert_eq!(check(&[three[0], ("s1", "42")], 12, 0.3), (false, vec![]));
    }
}
