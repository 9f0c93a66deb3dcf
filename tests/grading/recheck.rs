//! `proofmark recheck`, and the check of a proof that `grade` takes from an earlier folder.

use std::fs::{self, File};
use std::sync::LazyLock;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use proofmark_checker::StoneSource;
use proofmark_ir::Unit;
use proofmark_model::Digest;
use proofmark_testbed::Site;
use serde_json::{Value, json};

const COUNT_UP: &str = r#"for (int i = 1; i <= n; i++) printf("%d\n", i);"#;
const FROM_ZERO: &str = r#"for (int i = 0; i < n; i++) printf("%d\n", i + 1);"#;
const ECHO: &str = r#"printf("%d\n", n);"#;

fn program(body: &str) -> String {
    format!("#include <stdio.h>\nint main(void) {{\nint n; scanf(\"%d\", &n);\n{body}\n}}\n")
}

fn write_assignment(site: &Site, name: &str, reference: &str, submissions: &[(&str, &str)]) {
    let write = |path: &str, text: &str| site.write(&format!("course/{name}/{path}"), text);
    write("assignment.toml", "[budget]\ncheck = 0.1\nproof = 2\n");
    write("input.ctd", "INT(0, 5000) NEWLINE\n");
    write("reference.c", &program(reference));
    write("tests/1.in", "2\n");
    for (id, body) in submissions {
        write(&format!("submissions/{id}.c"), &program(body));
    }
}

fn course() -> Site {
    let site = Site::new();
    write_assignment(&site, "count", COUNT_UP, &[("ana", FROM_ZERO)]);
    // Only the solver can tell that the wrong branch is never taken.
    let pruned = format!("if (n > 9 && n + n < 7) n = 0; {ECHO}");
    let submissions = [
        ("bob", &*pruned),
        ("cy", r#"printf("%d\n", n == 777 ? 0 : n);"#),
        ("di", r#"printf("%d\n", n + 0 * (1 / (n - 555)));"#),
    ];
    write_assignment(&site, "echo", ECHO, &submissions);
    site
}

fn read_rows(site: &Site) -> Vec<Value> {
    proofmark_report::read_lines(&site.path("out/results.jsonl")).unwrap()
}

static ROWS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let site = course();
    site.succeed("grade course --out out --jobs test,check,proof --methods unrolling,alignment");
    read_rows(&site)
});

fn row(id: &str) -> Value {
    let found = ROWS.iter().find(|row| row["submission"] == id);
    found.unwrap().clone()
}

/// Whether `recheck` passes on these rows, and what it prints.
fn recheck(site: &Site, rows: &[Value], flags: &str) -> (bool, String) {
    let lines = String::from_iter(rows.iter().map(|row| format!("{row}\n")));
    site.write("out/results.jsonl", &lines);
    let mut process = site.spawn(&format!("recheck course out {flags}"));
    let status = process.wait().code();
    assert!(matches!(status, Some(0 | 1)), "{}", process.stderr());
    (status == Some(0), process.stdout())
}

/// Each row must fail once, with its own message.
#[track_caller]
fn assert_fail(site: &Site, cases: &[(Value, &str)]) {
    let rows = Vec::from_iter(cases.iter().map(|(row, _)| row.clone()));
    let (passes, printed) = recheck(site, &rows, "");
    let failures = Vec::from_iter(printed.lines().filter(|it| it.starts_with("failed: ")));
    assert!(!passes && failures.len() == cases.len(), "{printed}");
    for (failure, (_, message)) in failures.iter().zip(cases) {
        assert!(failure.contains(message), "{message}:\n{printed}");
    }
}

fn changed(id: &str, pointer: &str, value: Value) -> Value {
    let mut row = row(id);
    *row.pointer_mut(pointer).expect(pointer) = value;
    row
}

#[test]
fn honest_results_pass_and_every_exported_question_is_unsatisfiable() {
    let site = course();
    let (passes, printed) = recheck(&site, &ROWS, "--smt-lib questions");
    let counts = "rows: 4; certificates confirmed: 2; witnesses confirmed: 3; failures: 0";
    assert!(passes && printed.contains(counts), "{printed}");

    let mut names = Vec::new();
    for entry in fs::read_dir(site.path("questions")).unwrap() {
        let entry = entry.unwrap();
        let solver = z3::Solver::new();
        let script = fs::read_to_string(entry.path()).unwrap();
        solver.from_string(script.strip_suffix("(check-sat)\n").unwrap());
        assert_eq!(solver.check(), z3::SatResult::Unsat, "{script}");
        names.push(entry.file_name().into_string().unwrap());
    }
    assert!(printed.contains(&format!("solver questions: {},", names.len())));
    // Bob's proof asks nothing but which branches exist.
    for first in ["count.ana.proof.00001.smt2", "echo.bob.proof.00001.smt2"] {
        assert!(names.contains(&first.into()), "{names:?}");
    }
}

#[test]
fn a_change_to_the_course_fails() {
    for (path, text, message) in [
        (
            "submissions/ana.c",
            &*program(COUNT_UP),
            "sources have changed",
        ),
        ("reference.c", &program(FROM_ZERO), "have changed"),
        ("input.ctd", "INT(0, 5001) NEWLINE\n", "have changed"),
    ] {
        let site = course();
        site.write(&format!("course/count/{path}"), text);
        assert_fail(&site, &[(row("ana"), message)]);
    }
    let stranger = changed("ana", "/submission", json!("eve"));
    assert_fail(&course(), &[(stranger, "no such submission")]);
}

#[test]
fn a_changed_source_fails_even_if_its_row_names_it() {
    let (site, source) = (
        course(),
        program(&FROM_ZERO.replace("+ 1", "+ 1 + (i == 4321)")),
    );
    site.write("course/count/submissions/ana.c", &source);
    let digest = json!(Digest::of(source.as_bytes()));
    let row = changed("ana", "/provenance/sources/ana.c", digest);
    assert_fail(&site, &[(row, "the certificate does not hold")]);
}

#[test]
fn a_change_to_a_certificate_or_its_verdict_fails() {
    let certificate =
        |field: &str, value| changed("ana", &format!("/proof/certificate/{field}"), value);
    let mut without_facts = row("ana")["proof"]["certificate"]["invariants"].take();
    for invariant in without_facts.as_object_mut().unwrap().values_mut() {
        invariant["facts"] = json!([]);
    }
    let cases = [
        (certificate("invariants", without_facts), "does not hold"),
        (
            certificate("invariants", json!({})),
            "a node has no invariant",
        ),
        (certificate("invariants", json!(7)), "is malformed"),
        (certificate("is_ranked", json!(false)), "an assumption"),
        (
            certificate("format", json!(1)),
            "grade this submission again",
        ),
        (certificate("format", json!(3)), "later proofmark"),
        // This one is still a valid proof.
        (
            changed("bob", "/proof/certificate/spacing", json!("exact")),
            "has been changed",
        ),
        (
            changed("bob", "/proof/method", json!("pdsc")),
            "another method",
        ),
        (
            changed("cy", "/proof", row("bob")["proof"].take()),
            "the results may differ",
        ),
    ];
    assert_fail(&course(), &cases);
}

#[test]
fn a_change_to_a_witness_fails() {
    let cases = [
        (
            changed("cy", "/proof/witness/stdin", json!("778\n")),
            "does not fail",
        ),
        (
            changed("cy", "/proof/witness/stdin", json!("0777\n")),
            "does not admit",
        ),
        (
            changed("cy", "/proof/reason", json!("crash")),
            "does not fail",
        ),
        (
            changed("bob", "/proof", row("cy")["proof"].take()),
            "does not fail",
        ),
        (
            changed("di", "/proof/witness/stdin", json!("2\n")),
            "does not fail",
        ),
        (
            changed("di", "/check/findings/0/line", json!(3)),
            "does not show",
        ),
        (
            changed("di", "/check/findings/0/kind", json!("out_of_bounds")),
            "does not show",
        ),
    ];
    assert_fail(&course(), &cases);
}

/// If this fails, stored certificates can no longer be checked: undo the change, or raise the certificates' format.
#[test]
fn the_hashes_in_certificates_are_pinned() {
    let alignment = row("ana")["proof"]["certificate"].take();
    let nodes = Vec::from_iter(alignment["invariants"].as_object().unwrap().keys());
    assert_eq!(nodes, ["7c9f16576a"]);

    let content = r#"{"format":2,"method":"unrolling","spacing":"lines"}"#;
    let checksum = &row("bob")["proof"]["certificate"]["checksum"];
    assert_eq!(*checksum, json!(Digest::of(content.as_bytes())));

    let stone = StoneSource {
        units: vec![Unit::new(b"int x;\n")],
        flags: vec!["-O1".into()],
    };
    assert_eq!(stone.digest(), Digest::of(br#"[["int x;\n"],["-O1"]]"#));
}

/// Gives every refuted submission in the folder's record the proof of a right one, and empties the cache.
fn forge_record(site: &Site) {
    let path = site.path("out/record.json.gz");
    let mut record: Value =
        serde_json::from_reader(GzDecoder::new(File::open(&path).unwrap())).unwrap();
    let results = record["record"]["results"].as_object_mut().unwrap();
    let proofs = results
        .values_mut()
        .filter_map(|it| it.pointer_mut("/outcome/proof"));
    let (proved, refuted): (Vec<_>, Vec<_>) =
        proofs.partition(|it| it["proof"]["status"] == "proved");
    assert_eq!((proved.len(), refuted.len()), (1, 1));
    for proofs in refuted {
        proofs.clone_from(proved[0]);
    }
    let mut file = GzEncoder::new(File::create(&path).unwrap(), Compression::fast());
    serde_json::to_writer(&mut file, &record).unwrap();
    file.finish().unwrap();
    fs::remove_dir_all(site.path("cache")).unwrap();
}

#[test]
fn a_forged_proof_in_the_record_is_not_reused() {
    let site = Site::new();
    let wrong = r#"printf("%d\n", n == 777 ? 0 : n);"#;
    write_assignment(&site, "echo", ECHO, &[("ana", ECHO), ("cy", wrong)]);
    let grade = || {
        site.succeed("grade course --out out --jobs test,proof --methods unrolling");
        let status = |row: &Value| row["proof"]["status"].clone();
        let statuses = Vec::from_iter(read_rows(&site).iter().map(status));
        assert_eq!(statuses, ["proved", "refuted"]);
    };
    grade();
    // Nothing has changed, so the record has a result for the very same job.
    forge_record(&site);
    grade();
    // Only the tests have changed, so the plan hands the proofs to the new jobs.
    forge_record(&site);
    site.write("course/echo/tests/2.in", "3\n");
    grade();
}
