//! The page of copies and families.

use std::fs;
use std::path::Path;

use proofmark_model::{Blobs, Files, MemoryBlobs};
use proofmark_plan::{Programs, Row};
use proofmark_report::{Report, ResultsFolder};
use serde_json::{Value, json};

const MARKUP: &str = "\"'></script><!--<img src=x>";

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
        "provenance": {"sources": {}, "tools": []},
        "cpu_seconds": {"test": 0.0, "check": 0.0, "proof": 0.0, "similarity": 0.0},
    })
}

fn page(rows: Value) -> String {
    let folder = tempfile::tempdir().unwrap();
    let text = [MARKUP.as_bytes(), b"\r\nsecond\rthird\xff\n"].concat();
    write(folder.path(), rows, &text);
    fs::read_to_string(folder.path().join("similarity/1.html")).unwrap()
}

/// Everybody handed in `text`.
fn write(folder: &Path, rows: Value, text: &[u8]) {
    let rows: Vec<Row> = serde_json::from_value(rows).unwrap();
    let blobs = MemoryBlobs::default();
    let files = Files::from([(MARKUP.into(), blobs.put(text).unwrap())]);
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
        assignment_metadata: &[],
        record: None,
        dropped: &[],
    };
    ResultsFolder::lock(folder, || ())
        .unwrap()
        .write(&report, &blobs)
        .unwrap();
}

/// What a page or a script gives the viewer of pairs.
fn programs(script: &str) -> Vec<Value> {
    let calls = script
        .lines()
        .filter_map(|line| line.strip_prefix("addProgram(")?.strip_suffix(");"));
    Vec::from_iter(calls.map(|call| serde_json::from_str(call).unwrap()))
}

#[test]
fn leads_form_groups_and_each_pair_is_listed_once() {
    let page = page(json!([
        row("ana", "", &["bob"]),
        row("bob", "", &["ana", MARKUP]),
        row("dan", "", &["earlier/2024/eva"]),
        row("fay", "", &[]),
        row(MARKUP, "a", &[]),
    ]));
    assert!(!page.contains("<img") && !page.contains("<!--"));
    assert_eq!(page.matches("</script>").count(), 2);
    for (words, count) in [
        ("3 submissions, up to 80%", 1),
        ("2 submissions, up to 80%", 1),
        ("<div class=\"pair\">", 3),
        ("href=\"#pair/ana/bob\"", 1),
        ("id=\"of/fay\"", 0),
    ] {
        assert_eq!(page.matches(words).count(), count, "{words}");
    }
    let programs = programs(&page);
    let ids = Vec::from_iter(programs.iter().map(|program| &program["id"]));
    assert_eq!(
        json!(ids),
        json!(["ana", "bob", "dan", MARKUP, "earlier/2024/eva"])
    );
    assert_eq!(
        programs[0]["files"][0]["lines"],
        json!([MARKUP, "second", "third\\xff"])
    );
    assert_eq!(programs[0]["matches"][0]["regions"][0]["other"]["first"], 3);
}

#[test]
fn a_text_that_several_handed_in_is_listed_once_with_their_number() {
    let ids = ["ana", "bob", "cat"];
    let rows = ids.map(|id| {
        let (mut row, others) = (row(id, "", &[]), ids.iter().filter(|&&other| other != id));
        let same = |other| json!({"submission": other, "score": 1, "identical": true, "shared_by": 3, "lead": true});
        row["similarity"]["matches"] = others.map(same).collect();
        row
    });
    let page = page(json!(rows));
    assert_eq!(page.matches("<div class=\"pair\">").count(), 1);
    assert!(page.contains("3 students handed in this text"));
}

#[test]
fn a_large_class_has_each_program_once_in_files_beside_the_page() {
    let (folder, text) = (tempfile::tempdir().unwrap(), "int a;".repeat(60) + "\n");
    let rows = (0..14).map(|at| row(&format!("s{at}"), "", &[&format!("s{}", (at + 1) % 14)]));
    write(folder.path(), rows.collect(), text.repeat(1000).as_bytes());
    let read = |name: &str| fs::read_to_string(folder.path().join("similarity").join(name));
    let files = ["1.html", "1-2.js", "1-3.js"].map(|name| read(name).unwrap());
    assert_eq!(files.each_ref().map(|file| programs(file).len()), [6, 6, 2]);
    assert!(files[0].contains(r#"{"file":"1-3.js","ids":["s8","s9"]}"#));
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
