//! The written files, from rows in which a student chose every text.

use std::fs;

use proofmark_model::MemoryBlobs;
use proofmark_plan::{Notice, Row, Severity};
use proofmark_report::{Report, ResultsFolder};
use serde_json::json;

fn row(id: &str, text: &str) -> Row {
    let witness = json!({"stdin": text, "argv": [text]});
    let case =
        json!({"name": "1", "status": "crash", "message": text, "expected": text, "actual": text});
    let remark =
        json!({"kind": "assertion", "file": text, "line": 3, "message": text, "witness": witness});
    let row = json!({
        "schema": 1, "assignment": "max3", "submission": id, "score": 12.5,
        "build": {"status": "ok"},
        "tests": {"status": "ran", "passed": 0, "total": 1, "cases": [case]},
        "check": {"status": "bugs", "findings": [remark], "warnings": [remark]},
        "proof": {"status": "refuted", "reason": "crash", "witness": {"args": {"s": text}}, "message": text},
        "properties": {
            "commutes": {"status": "proved", "method": "alignment", "assumes": ["termination"], "certificate": 0,
                "through": {"stone": "0".repeat(64), "submission": id}},
            "grows": {"status": "bounded", "bound": text},
        },
        "shape": {"status": "unknown", "cause": text},
        "similarity": {"status": "ran", "structure": 0.5, "matches": [{"submission": id, "score": 0.97}]},
        "provenance": {"sources": {}, "tools": []},
        "cpu_seconds": {"test": 0.0, "check": 0.0, "proof": 0.0, "similarity": 0.0},
    });
    serde_json::from_value(row).unwrap()
}

fn written(name: &str, rows: &[Row], notices: &[Notice]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let report = Report {
        course: "course",
        options: &Default::default(),
        programs: &|_| Ok(Default::default()),
        rows,
        notices,
        assignment_metadata: &[],
        record: None,
        dropped: &[],
    };
    ResultsFolder::lock(folder.path(), || ())
        .unwrap()
        .write(&report, &MemoryBlobs::default())
        .unwrap();
    fs::read_to_string(folder.path().join(name)).unwrap()
}

#[test]
fn a_students_text_stays_text_in_the_page() {
    let markup = "\"'><img src=x>";
    let notice = Notice {
        assignment: markup.into(),
        severity: Severity::Error,
        message: markup.into(),
        evidence: None,
    };
    let evidence = json!({"kind": "class_disagrees", "witness": {"stdin": markup},
        "expected": markup, "actual": markup, "agreeing": 3, "asked": 4});
    let doubt = Notice {
        evidence: serde_json::from_value(evidence).unwrap(),
        ..notice.clone()
    };
    let page = written("index.html", &[row(markup, markup)], &[notice, doubt]);
    assert!(!page.contains("<img") && !page.contains("\"'"));
    for words in [
        "&lt;img src=x&gt;",
        "The class gives",
        "12.50",
        "97%",
        "assumes that the program ends",
        "Property grows",
    ] {
        assert!(page.contains(words), "{words}");
    }
    assert!(written("index.html", &[], &[]).contains("Nothing was handed in"));
}

#[test]
fn a_students_name_is_no_formula() {
    let rows = ["ana-1", "=1+1", " @x", "a;-1,\"b\""].map(|id| row(id, ""));
    let sheet = written("grades.csv", &rows, &[]);
    let last = sheet.lines().last();
    assert_eq!(
        last,
        Some("max3,ana-1,12.5,ok,0,1,bugs,1,refuted,0.5,ana-1,0.97,,,,,")
    );
    let records = csv::Reader::from_reader(sheet.as_bytes()).into_records();
    let ids: Vec<_> = records
        .map(|record| record.unwrap()[1].to_owned())
        .collect();
    assert_eq!(ids, ["' @x", "'=1+1", "a;'-1,\"b\"", "ana-1"]);
}

#[test]
fn results_read_back() {
    let rows = [row("ana", "\n\u{2028}\0"), row("bob", "")];
    let text = written("results.jsonl", &rows, &[]);
    let read: Vec<Row> = text
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(read, rows);
}

#[test]
fn the_summary_has_a_line_for_each_assignment() {
    let other = Row {
        assignment: "sum".into(),
        score: None,
        ..row("ana", "")
    };
    let expected = "\
assignment  handed in  built  all tests  bugs  proved  refuted  bounded  unknown  mean
max3                1      1          0     1       0        1        0        0  12.5
sum                 1      1          0     1       0        1        0        0     -
total               2      2          0     2       0        2        0        0  12.5
";
    assert_eq!(
        proofmark_report::summary(&[row("ana", ""), other], &[]),
        expected
    );
}
