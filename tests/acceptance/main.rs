//! Grades the courses in `tests/cases`, and holds the results against their labels.

mod labels;

use std::path::Path;
use std::{env, fs};

use proofmark_testbed::grade_whole;

use labels::{Labels, Mark, Outcome};

macro_rules! courses {
    ($($course:ident: $jobs:literal;)*) => {
        /// Each course with the jobs that it is graded with.
        const COURSES: &[(&str, &str)] = &[$((stringify!($course), $jobs)),*];
        $(
            #[test]
            fn $course() {
                accept(stringify!($course), $jobs);
            }
        )*
    };
}

courses! {
    bugs:        "check";
    classroom:   "test,check,proof";
    fairness:    "test,check,proof";
    hypersafety: "proof";
    limits:      "test";
    pdsc:        "proof";
    regression:  "proof";
    shape:       "proof";
    structure:   "similarity";
    traps:       "proof";
}

/// Shows every expectation of the course, the assignment or the submission that `PROOFMARK_TEST_CASE` names.
#[test]
#[ignore = "`scripts/accept` runs it"]
fn one_case() {
    let case = env::var("PROOFMARK_TEST_CASE").expect("PROOFMARK_TEST_CASE names the case");
    let mut parts = case
        .trim_start_matches("tests/cases/")
        .split_terminator('/');
    let name = parts.next().unwrap_or_default();
    let Some((_, jobs)) = COURSES.iter().find(|(course, _)| *course == name) else {
        panic!("tests/cases has no course `{name}`");
    };
    // A submission is graded with its class, which can change its verdict.
    let mut outcomes = outcomes(name, parts.next(), jobs);
    if let Some(last) = parts.next_back() {
        outcomes.retain(|outcome| outcome.submission == last.trim_end_matches(".c"));
    }
    let (_, wrong) = report(&case, &outcomes, |_| true);
    assert!(wrong == 0, "{case} has wrong verdicts");
}

/// Prints the outcomes that `is_shown` picks, and returns how many of all are as expected and how many are wrong.
fn report(name: &str, outcomes: &[Outcome], is_shown: fn(Mark) -> bool) -> (usize, usize) {
    assert!(!outcomes.is_empty(), "{name} has no labels");
    let shown = Vec::from_iter(outcomes.iter().filter(|outcome| is_shown(outcome.mark)));
    for group in shown.chunk_by(|one, other| one.place == other.place) {
        println!("{}", group[0].place);
        group.iter().for_each(|outcome| println!("  {outcome}"));
    }
    let count = |mark| outcomes.iter().filter(|o| o.mark == mark).count();
    let (met, wrong) = (count(Mark::Met), count(Mark::Wrong));
    println!(
        "{name}: {met}/{} as expected, {wrong} wrong",
        outcomes.len()
    );
    (met, wrong)
}

fn accept(name: &str, jobs: &str) {
    let outcomes = outcomes(name, None, jobs);
    let (met, wrong) = report(name, &outcomes, |mark| mark != Mark::Met);
    assert!(wrong == 0, "{name} has wrong verdicts");
    assert!(met == outcomes.len(), "{name} has undecided cases");
}

/// Grades a course, or only one of its assignments.
fn outcomes(course: &str, assignment: Option<&str>, jobs: &str) -> Vec<Outcome> {
    let course = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/cases")
        .join(course);
    let graded = assignment.map_or(course.clone(), |name| course.join(name));
    let rows = grade_whole(&graded, &["--jobs", jobs]);
    let folders = fs::read_dir(&course).unwrap();
    let mut names: Vec<_> = folders.map(|entry| entry.unwrap().file_name()).collect();
    names.retain(|name| assignment.is_none_or(|only| name == only));
    names.sort();
    let judge = |name: &str| {
        let file = course.join(name).join("expected.toml");
        let labels = Labels::parse(&fs::read_to_string(&file).unwrap());
        let labels = labels.unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        labels.judge(name, &rows)
    };
    names
        .iter()
        .flat_map(|name| judge(name.to_str().unwrap()))
        .collect()
}
