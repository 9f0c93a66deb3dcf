//! A submission's jobs pass on what they have built and run, and a job gives the same result without it.

use std::fs;

use proofmark_testbed::Site;
use serde_json::Value;
use walkdir::WalkDir;

/// The reference prints the absolute value. Each wrong submission passes the test.
fn course(settings: &str, submissions: &[(&str, &str)]) -> Site {
    let site = Site::new();
    let program = |body| {
        format!(
            "#include <stdio.h>\n#include <string.h>\n\
             int main(void) {{ int n, m; scanf(\"%d\", &n); {body} printf(\"%d\\n\", m); return 0; }}\n"
        )
    };
    site.write("ex/assignment.toml", settings);
    site.write("ex/reference.c", &program("m = n < 0 ? -n : n;"));
    site.write("ex/input.ctd", "INT(-100000, 100000) NEWLINE");
    site.write("ex/tests/1.in", "3\n");
    for (name, body) in submissions {
        site.write(&format!("ex/submissions/{name}.c"), &program(body));
    }
    site
}

const RIGHT: (&str, &str) = ("right", "m = n; if (m < 0) m = -m;");
const UNSET: (&str, &str) = ("unset", "if (n >= 0) m = n;");

#[test]
fn the_proof_job_builds_and_interprets_nothing_again() {
    let table = course("", &[RIGHT]).succeed("bench ex --jobs test,check,proof");
    let rows = table.lines().skip_while(|line| !line.starts_with("proof"));
    let rows = rows.skip(1).take_while(|line| line.starts_with(' '));
    let mut stages: Vec<_> = rows
        .map(|line| (line[11..28].trim(), line[28..36].trim().parse().unwrap()))
        .collect();
    stages.sort();
    let [("run", runs), ("runner", 1), ("search", 1)] = stages[..] else {
        panic!("{table}")
    };
    assert!((8..50_u32).contains(&runs), "{table}");
}

#[test]
fn a_proof_is_the_same_with_and_without_artifacts() {
    let wrong = ("wrong", "m = n == -1 ? n : n < 0 ? -n : n;");
    let site = course("", &[RIGHT, UNSET, wrong]);
    let proofs = |flags: &[&str]| -> Vec<Value> {
        let rows = site.grade("ex", "out", flags).rows;
        rows.into_iter().map(|row| row["proof"].clone()).collect()
    };
    let with = proofs(&["--jobs", "test,check,proof"]);
    let statuses = with.iter().map(|proof| &proof["status"]);
    assert!(statuses.eq(["proved", "refuted", "refuted"]), "{with:?}");
    assert_eq!(proofs(&["--jobs", "proof", "--no-cache"]), with);

    // The folder's record then names artifacts that are gone.
    proofs(&["--jobs", "test,check"]);
    fs::remove_dir_all(site.path("cache")).unwrap();
    assert_eq!(proofs(&["--jobs", "test,check,proof"]), with);
}

#[test]
fn a_small_budget_for_check_takes_nothing_from_the_proof() {
    let site = course("[budget]\ncheck = 0\n", &[UNSET]);
    let graded = site.grade("ex", "out", &["--methods", "exhaustive"]);
    assert_eq!(
        graded.row("unset")["proof"]["reason"],
        "undefined_behaviour"
    );
}

#[test]
fn a_binary_is_passed_on_only_where_another_worker_can_run_it() {
    for (flags, is_stored) in [("'-O1'", true), ("'-O1', '-march=native'", false)] {
        let site = course(&format!("[build]\nflags = [{flags}]\n"), &[RIGHT]);
        let graded = site.grade("ex", "out", &["--jobs", "test,proof"]);
        let toolchain = graded.row("right")["provenance"]["tools"].to_string();
        assert!(toolchain.contains(" and glibc 2."), "{toolchain}");
        let results = WalkDir::new(site.path("cache/proofmark/v1/results"));
        let mut results = results.into_iter().flatten();
        let names_binary = |text: String| text.contains("\"binary\":");
        let found = results.any(|it| fs::read_to_string(it.path()).is_ok_and(names_binary));
        assert_eq!(found, is_stored, "{flags}");
    }
}
