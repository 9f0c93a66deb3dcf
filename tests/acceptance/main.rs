//! Grades the courses in `tests/cases`, and holds the results against their labels.

mod labels;

use std::fs;
use std::path::Path;

use proofmark_testbed::grade_whole;

use labels::{Labels, Mark, Outcome};

/// How many of a course's outcomes must be as expected.
enum Floor {
    All,
    AtLeast(usize),
}

macro_rules! courses {
    ($($course:ident: $jobs:literal, $floor:expr;)*) => {$(
        #[test]
        fn $course() {
            use Floor::*;
            accept(stringify!($course), $jobs, $floor);
        }
    )*};
}

// A change that decides more raises the floor.
courses! {
    bugs:        "check",            All;
    fairness:    "test,check,proof", AtLeast(189);
    hypersafety: "proof",            All;
    limits:      "test",             All;
    pdsc:        "proof",            All;
    regression:  "proof",            All;
    shape:       "proof",            All;
    structure:   "similarity",       All;
    traps:       "proof",            AtLeast(57);
}

fn accept(name: &str, jobs: &str, floor: Floor) {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let outcomes = outcomes(&cases.join(name), jobs);
    let count = |mark| outcomes.iter().filter(|o| o.mark == mark).count();
    let (met, wrong, total) = (count(Mark::Met), count(Mark::Wrong), outcomes.len());
    for outcome in outcomes.iter().filter(|o| o.mark != Mark::Met) {
        println!("{outcome}");
    }
    println!("{name}: {met}/{total} as expected, {wrong} wrong");

    let floor = match floor {
        Floor::All => total,
        Floor::AtLeast(floor) => floor,
    };
    assert!(total > 0, "{name} has no labels");
    assert!(wrong == 0, "{name} has wrong verdicts");
    assert!(met >= floor, "{name} fell below its floor of {floor}");
}

fn outcomes(course: &Path, jobs: &str) -> Vec<Outcome> {
    let rows = grade_whole(course, &["--jobs", jobs]);
    let folders = fs::read_dir(course).unwrap();
    let mut names: Vec<_> = folders.map(|entry| entry.unwrap().file_name()).collect();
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
