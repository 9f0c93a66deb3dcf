//! An assignment's `expected.toml`, and how a row of results is held against it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use proofmark_testbed::{copy_scores, items};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Met,
    /// Left undecided, or not found.
    Missed,
    /// A false statement by the grader.
    Wrong,
}

pub struct Outcome {
    pub mark: Mark,
    pub submission: String,
    /// The assignment, the submission and the reason for its label.
    pub place: String,
    detail: String,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mark = match self.mark {
            Mark::Met => "ok",
            Mark::Missed => "missed",
            Mark::Wrong => "WRONG",
        };
        write!(f, "{mark:6}  {}", self.detail)
    }
}

/// By submission.
pub struct Labels(BTreeMap<String, Label>);

/// A misspelt key is refused, since it would leave an expectation unchecked.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Label {
    build: Option<String>,
    tests: Option<Vec<String>>,
    /// Whether each test passes, by its name.
    named_tests: Option<BTreeMap<String, bool>>,
    /// The lines at which a rule is broken.
    rules: Option<BTreeSet<u64>>,
    attention: Option<bool>,
    bugs: Option<Vec<Bug>>,
    proof: Option<String>,
    properties: BTreeMap<String, String>,
    shape: Option<String>,
    score: Option<Score>,
    structure_above: Vec<String>,
    copy_of: Option<String>,
    why: String,
    // Any input that replays will do, so these two are only for the reader.
    #[serde(rename = "witness")]
    _witness: IgnoredAny,
    #[serde(rename = "property_witness")]
    _property_witness: IgnoredAny,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(untagged)]
enum Score {
    Exactly(f64),
    Between([f64; 2]),
}

#[derive(Debug, Deserialize, PartialEq)]
struct Bug {
    kind: String,
    line: u32,
}

/// An assignment's rows, by submission.
type Class<'a> = BTreeMap<&'a str, &'a Value>;
type Marked = (Mark, String);

impl Labels {
    pub fn parse(text: &str) -> Result<Self, toml::de::Error> {
        toml::from_str(text).map(Self)
    }

    /// One outcome for each expectation. `rows` may hold other assignments too.
    pub fn judge(&self, assignment: &str, rows: &[Value]) -> Vec<Outcome> {
        let own = rows.iter().filter(|row| row["assignment"] == assignment);
        let class: Class = own
            .map(|row| (row["submission"].as_str().unwrap(), row))
            .collect();
        let mut outcomes = Vec::new();
        for (id, label) in &self.0 {
            let marks = match class.get(id.as_str()) {
                Some(row) => self.marks(label, row, &class),
                None => vec![(Mark::Wrong, "no result".into())],
            };
            outcomes.extend(marks.into_iter().map(|(mark, detail)| Outcome {
                mark,
                submission: id.clone(),
                place: format!("{assignment}/{id} ({})", label.why),
                detail,
            }));
        }
        outcomes
    }

    fn marks(&self, label: &Label, row: &Value, class: &Class) -> Vec<Marked> {
        let mut marks = Vec::new();
        marks.extend(label.build.iter().map(|status| build(status, row)));
        marks.extend(label.tests.iter().map(|statuses| tests(statuses, row)));
        marks.extend(label.named_tests.iter().map(|it| named_tests(it, row)));
        marks.extend(label.rules.iter().map(|lines| rules(lines, row)));
        marks.extend(label.attention.map(|wanted| attention(wanted, row)));
        marks.extend(label.bugs.iter().flat_map(|bugs| findings(bugs, row)));
        for (part, status) in [("proof", &label.proof), ("shape", &label.shape)] {
            marks.extend(status.iter().map(|status| verdict(part, status, row)));
        }
        for (name, status) in &label.properties {
            marks.push(verdict(name, status, &row["properties"]));
        }
        marks.extend(label.score.map(|wanted| score(wanted, row)));
        for other in &label.structure_above {
            marks.push(structure(row, other, class));
        }
        marks.extend(label.copy_of.iter().map(|of| self.copy(row, of, class)));
        marks
    }

    /// A copy must score higher with its original than any two independent submissions do.
    fn copy(&self, row: &Value, original: &str, class: &Class) -> Marked {
        let independent = class.iter().flat_map(|(id, row)| {
            copy_scores(row).filter(|(other, _)| self.origin(id) != self.origin(other))
        });
        let innocent = independent.map(|(_, score)| score).fold(0.0, f64::max);
        let listed = copy_scores(row).find(|(other, _)| *other == original);
        let score = listed.map_or(0.0, |(_, score)| score);
        let detail = format!("scores {score} with {original}, an independent pair {innocent}");
        (met_or(Mark::Missed, score > innocent), detail)
    }

    fn origin<'a>(&'a self, id: &'a str) -> &'a str {
        let original = self.0.get(id).and_then(|label| label.copy_of.as_deref());
        original.unwrap_or(id)
    }
}

fn met_or(otherwise: Mark, met: bool) -> Mark {
    if met { Mark::Met } else { otherwise }
}

/// `choices` reads `a|b` where either status will do.
fn admits(choices: &str, part: &Value) -> bool {
    choices.split('|').any(|choice| part["status"] == choice)
}

fn build(status: &str, row: &Value) -> Marked {
    let detail = format!("expected the build {status}, got {}", row["build"]);
    (met_or(Mark::Wrong, admits(status, &row["build"])), detail)
}

fn tests(statuses: &[String], row: &Value) -> Marked {
    let cases = items(&row["tests"]["cases"]);
    let mut pairs = statuses.iter().zip(cases);
    let met = cases.len() == statuses.len() && pairs.all(|(status, case)| admits(status, case));
    let detail = format!("expected the tests {statuses:?}, got {}", row["tests"]);
    (met_or(Mark::Wrong, met), detail)
}

fn named_tests(wanted: &BTreeMap<String, bool>, row: &Value) -> Marked {
    let name = |case: &Value| case["name"].as_str().unwrap().to_owned();
    let cases = items(&row["tests"]["cases"]).iter();
    let passed = BTreeMap::from_iter(cases.map(|case| (name(case), case["status"] == "pass")));
    let detail = format!("expected the tests {wanted:?}, got {}", row["tests"]);
    (met_or(Mark::Wrong, passed == *wanted), detail)
}

/// A broken rule costs points, so one that is not in the label is wrong.
fn rules(lines: &BTreeSet<u64>, row: &Value) -> Marked {
    let broken = row["rules"].as_array().into_iter().flatten();
    let broken = BTreeSet::from_iter(broken.filter_map(|rule| rule["line"].as_u64()));
    let mark = match broken.is_subset(lines) {
        true => met_or(Mark::Missed, broken == *lines),
        false => Mark::Wrong,
    };
    let detail = format!("expected broken rules at {lines:?}, got {}", row["rules"]);
    (mark, detail)
}

fn attention(is_wanted: bool, row: &Value) -> Marked {
    let met = items(&row["attention"]).is_empty() != is_wanted;
    let detail = format!("expected attention: {is_wanted}, got {}", row["attention"]);
    (met_or(Mark::Missed, met), detail)
}

/// A faulty program may have further findings; a clean one may have none.
fn findings(bugs: &[Bug], row: &Value) -> Vec<Marked> {
    let check = &row["check"];
    let found = items(&check["findings"]).iter();
    let found: Vec<_> = found.map(|bug| Bug::deserialize(bug).unwrap()).collect();
    if bugs.is_empty() {
        let mark = if found.is_empty() {
            met_or(Mark::Missed, check["status"] == "clean")
        } else {
            Mark::Wrong
        };
        return vec![(mark, format!("expected clean, got {check}"))];
    }
    let mark = |bug| {
        let detail = format!("expected {bug:?}, got {} {found:?}", check["status"]);
        (met_or(Mark::Missed, found.contains(bug)), detail)
    };
    bugs.iter().map(mark).collect()
}

/// Only `proved` and `refuted` claim anything, so only they can be wrong.
fn verdict(name: &str, status: &str, parts: &Value) -> Marked {
    let part = &parts[name];
    let otherwise = match part["status"].as_str() {
        Some("proved" | "refuted") => Mark::Wrong,
        _ => Mark::Missed,
    };
    let mut shown = part.clone();
    if let Some(fields) = shown.as_object_mut() {
        fields.remove("certificate");
    }
    let detail = format!("expected {name} {status}, got {shown}");
    (met_or(otherwise, admits(status, part)), detail)
}

/// A score that is too low is unfair, and so wrong.
fn score(wanted: Score, row: &Value) -> Marked {
    let [least, most] = match wanted {
        Score::Exactly(score) => [score; 2],
        Score::Between(range) => range,
    };
    let mark = match row["score"].as_f64() {
        Some(score) if score < least => Mark::Wrong,
        score => met_or(Mark::Missed, score.is_some_and(|score| score <= most)),
    };
    (
        mark,
        format!("expected the score {wanted:?}, got {}", row["score"]),
    )
}

fn structure(row: &Value, other: &str, class: &Class) -> Marked {
    let score = |row: &Value| row["similarity"]["structure"].as_f64().unwrap_or(0.0);
    let (own, rival) = (score(row), class.get(other).map_or(0.0, |row| score(row)));
    let detail = format!("expected a structure above {other}'s {rival}, got {own}");
    (met_or(Mark::Missed, own > rival), detail)
}

mod marking {
    use serde_json::{Value, json};

    use super::Labels;
    use super::Mark::{self, Met, Missed, Wrong};

    /// Labels `s1`. The rows are those of `s1`, `s2` and so on.
    #[track_caller]
    fn check(label: &str, rows: &[Value], expected: &[Mark]) {
        let mut rows = rows.to_vec();
        for (row, number) in rows.iter_mut().zip(1..) {
            row["assignment"] = json!("a");
            row["submission"] = json!(format!("s{number}"));
        }
        let labels = Labels::parse(&format!("[s1]\n{label}")).unwrap();
        let marks: Vec<_> = labels.judge("a", &rows).iter().map(|o| o.mark).collect();
        assert_eq!(marks, expected, "{label}");
    }

    #[test]
    fn the_opposite_verdict_is_wrong_and_an_open_one_is_missed() {
        for (status, mark) in [("refuted", Met), ("proved", Wrong), ("bounded", Missed)] {
            let part = json!({"status": status});
            let row = json!({"proof": part, "shape": part, "properties": {"p": part}});
            let label = "proof = 'refuted'\nshape = 'refuted'\nproperties = { p = 'refuted' }";
            check(label, &[row], &[mark; 3]);
        }
        check("proof = 'proved'", &[], &[Wrong]);
        assert!(Labels::parse("[s1]\nprof = 'proved'").is_err());
    }

    #[test]
    fn a_finding_in_a_clean_program_is_wrong() {
        let finding = json!({"kind": "assertion", "line": 3});
        let faulty = [json!({"check": {"status": "bugs", "findings": [finding]}})];
        check("bugs = []", &faulty, &[Wrong]);
        let two = "bugs = [{ kind = 'assertion', line = 3 }, { kind = 'assertion', line = 4 }]";
        check(two, &faulty, &[Met, Missed]);
        for (status, mark) in [("clean", Met), ("unknown", Missed)] {
            let row = json!({"check": {"status": status}});
            check("bugs = []", &[row], &[mark]);
        }
    }

    #[test]
    fn any_other_build_or_test_status_is_wrong() {
        let row = [json!({"build": {"status": "ok"}, "tests": {"cases": [{"status": "crash"}]}})];
        check("build = 'ok'\ntests = ['memory|crash']", &row, &[Met; 2]);
        check("build = 'error'\ntests = ['pass']", &row, &[Wrong; 2]);
        check("tests = ['crash', 'crash']", &row, &[Wrong]);
    }

    #[test]
    fn a_rule_that_was_kept_must_not_be_reported() {
        let row = [json!({"rules": [{"line": 3}]})];
        check("rules = [3]", &row, &[Met]);
        check("rules = [3, 4]", &row, &[Missed]);
        check("rules = []", &row, &[Wrong]);
    }

    #[test]
    fn too_low_a_score_is_wrong_and_too_high_a_one_is_missed() {
        for (score, mark) in [(70, Wrong), (90, Met), (100, Missed)] {
            check("score = [80, 90]", &[json!({"score": score})], &[mark]);
            check("score = 90", &[json!({"score": score})], &[mark]);
        }
    }

    #[test]
    fn a_tie_in_similarity_is_missed() {
        let row = |other, score: f64| {
            let matches = json!([{"submission": other, "score": score}]);
            json!({"similarity": {"structure": score, "matches": matches}})
        };
        for (score, mark) in [(0.6, Met), (0.5, Missed)] {
            let rows = [row("s2", score), row("s1", score), row("s2", 0.5)];
            let label = "copy_of = 's2'\nstructure_above = ['s3']";
            check(label, &rows, &[mark; 2]);
        }
    }
}
