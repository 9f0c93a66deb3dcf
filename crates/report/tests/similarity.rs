//! The page of copies and families.

use std::fs;

use proofmark_course::{Blobs, Files, MemoryBlobs};
use proofmark_plan::{Programs, Row};
use proofmark_report::{Report, ResultsFolder};
use serde_json::{Value, json};

const MARKUP: &str = "\"'><img src=x>";

/// It fails the tests that `failed` names, of `a`, `b` and `c`, and has a lead to each of `leads`.
fn row(id: &str, failed: &str, leads: &[&str]) -> Value {
    let case = |name| json!({"name": name, "status": if failed.contains(name) { "wrong_output" } else { "pass" }});
    let span = |line| json!({"file": MARKUP, "first": line, "last": line});
    let lead = |other| json!({"submission": other, "score": 0.8, "lead": true, "regions": [{"own": span(2), "other": span(3)}]});
    let skipped = json!({"status": "skipped", "findings": [], "warnings": []});
    json!({
        "schema": 1, "assignment": MARKUP, "submission": id, "score": 50.0, "build": {"status": "ok"},
        "tests": {"status": "ran", "passed": 3 - failed.len(), "total": 3, "cases": (["a", "b", "c"].map(case))},
        "check": skipped, "proof": skipped, "properties": {}, "shape": skipped,
        "similarity": {"status": "ran", "matches": Vec::from_iter(leads.iter().map(lead)),
            "hints": [{"kind": "nesting", "file": MARKUP, "line": 1, "message": MARKUP}],
            "family": {"number": 1, "approach": MARKUP, "distance": 0}},
        "cpu_seconds": {"test": 0.0, "check": 0.0, "proof": 0.0, "similarity": 0.0},
    })
}

fn page(rows: Value) -> String {
    let rows: Vec<Row> = serde_json::from_value(rows).unwrap();
    let (folder, blobs) = (tempfile::tempdir().unwrap(), MemoryBlobs::default());
    let text = [MARKUP.as_bytes(), b"\r\nsecond\rthird\xff\n"].concat();
    let files = Files::from([(MARKUP.into(), blobs.put(&text).unwrap())]);
    let programs: Programs = rows
        .iter()
        .map(|row| (row.submission.clone(), files.clone()))
        .collect();
    let report = Report {
        course: "course",
        options: &Default::default(),
        programs: &|_| Ok(programs.clone()),
        rows: &rows,
        notices: &[],
        dossiers: &[],
        record: None,
        dropped: &[],
    };
    ResultsFolder::lock(folder.path(), || ())
        .unwrap()
        .write(&report, &blobs)
        .unwrap();
    fs::read_to_string(folder.path().join("similarity/1.html")).unwrap()
}

#[test]
fn leads_form_groups_and_each_pair_is_marked_once() {
    let page = page(json!([
        row("ana", "", &["bob"]),
        row("bob", "", &["ana", MARKUP]),
        row("dan", "", &["earlier/2024/eva"]),
        row("fay", "", &[]),
        row(MARKUP, "a", &[]),
    ]));
    assert!(!page.contains("<img") && !page.contains("\"'"));
    for (words, count) in [
        ("3 submissions, up to 80%", 1),
        ("2 submissions, up to 80%", 1),
        ("<details class=\"pair\">", 3),
        ("--region: 1\">    2   second\n</pre>", 3),
        ("--region: 1\">    3   third\\xff\n</pre>", 2),
        ("id=\"of/fay\"", 0),
    ] {
        assert_eq!(page.matches(words).count(), count, "{words}");
    }
}

#[test]
fn those_who_fail_alike_are_one_family_with_one_example() {
    let failed = [vec!["abc"; 40], vec!["b"; 20], vec!["ab", "ac", ""]].concat();
    let rows = failed
        .iter()
        .enumerate()
        .map(|(at, failed)| row(&format!("s{at}"), failed, &[]));
    let mut rows: Vec<_> = rows.collect();
    for id in ["x", "y", "z"] {
        rows.push(row(id, "", &[]));
        rows.last_mut().unwrap()["proof"] = json!({"status": "refuted", "reason": "crash", "witness": {"stdin": "0 0"}, "message": ""});
    }
    let page = page(rows.into());
    let titles = page
        .lines()
        .filter_map(|line| line.strip_prefix("<summary><b>")?.split_once(" of 66"));
    let titles: Vec<_> = titles
        .map(|(title, _)| title.replace("</b><span class=\"muted\">", ": "))
        .collect();
    assert_eq!(
        titles[1..],
        [
            "Fails every test: 40",
            "Fails test b: 20",
            "A crash on “0 0”: 3",
            "Fails test a first, in rarer patterns: 2"
        ]
    );
    // The approach's example is the first that passes.
    let examples = page
        .lines()
        .filter_map(|line| line.strip_prefix("<h5>")?.split_once(" · "));
    assert_eq!(
        Vec::from_iter(examples.map(|(id, _)| id)),
        ["s62", "s0", "s40", "x", "s60"]
    );
    assert!(page.contains("0 0</pre>"));
}
