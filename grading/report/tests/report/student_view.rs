//! The JSON for a student, from a plan with made-up outcomes in which all that is secret holds a marker.

use std::fs;

use proofmark_course::{Assignment, Course, Entry, Submission, Test};
use proofmark_model::{Blobs, Files, MemoryBlobs};
use proofmark_plan::{Execution, Finished, Options, Plan};
use proofmark_report::{Report, ResultsFolder, page_name, student_view};
use serde_json::{Value, json};

/// The outcome of each kind of job, for a program that passes its tests and is proved in the second round.
fn outcomes() -> Value {
    let digest = "0".repeat(64);
    let cases = json!([{"name": "open", "status": "pass"}, {"name": "SECRET", "status": "pass"}]);
    let alike = json!({"status": "ran", "structure": 0.5, "matches": [{"submission": "SECRET", "score": 1.0}],
        "family": {"number": 1, "approach": "SECRET", "distance": 0}});
    let advice = |file, message| json!({"kind": "k", "file": file, "line": 1, "message": message});
    json!({
        "prepare": {"prepare": {"ready": {"prepared": digest, "warnings": ["SECRET"]}}},
        "audit": {"remarks": []},
        "similarity": {"similarity": [alike, alike]},
        "test": {"test": {"slowest": 0.0, "build": {"status": "ok"}, "tests": {"status": "ran", "passed": 2, "total": 2, "cases": cases}}},
        "check": {"check": {"status": "clean", "bound": "SECRET", "findings": [],
            "warnings": [advice("submission.c", "check scanf"), advice("provided.c", "SECRET")]}},
        "proof": {"proof": {"proof": {"status": "unknown", "cause": "SECRET"}, "properties": {}, "shape": {"status": "skipped"}, "screening": "inconclusive"}},
        "freeze": {"freeze": {"pool": digest, "programs": 1}},
        "second": {"second": {"proof": {"status": "proved", "method": "alignment", "assumes": [], "certificate": "SECRET",
            "through": {"stone": digest, "alternative": "SECRET"}}}},
    })
}

/// Ana's view and page, when every kind of job has ended that has an outcome and can start.
fn shown(outcomes: &Value) -> (Value, String) {
    let blobs = MemoryBlobs::default();
    let put = |text: &str| blobs.put(text.as_bytes()).unwrap();
    let test = |name: &str| Test {
        name: name.into(),
        stdin: put(&format!("{name} input\n")),
        stdout: Some(put("SECRET")),
        argv: Vec::new(),
        exit: None,
        files: Files::new(),
        stderr: None,
        expect: Files::new(),
    };
    let mut assignment = Assignment {
        reference: [("SECRET.c".into(), put("SECRET"))].into(),
        grammar: Some(put("SECRET")),
        tests: vec![test("open"), test("SECRET")],
        ..Assignment::default()
    };
    assignment.settings.tests.hidden = vec!["SECRET".into()];
    let submission = |id: &str| Submission {
        id: id.into(),
        files: Ok([(format!("{id}.c"), put("int x;"))].into()),
    };
    let submissions = vec![submission("SECRET"), submission("ana")];
    let entries = vec![Entry {
        name: "a".into(),
        assignment,
        submissions,
        ..Entry::default()
    }];
    let plan = Plan::new(
        Course {
            name: "c".into(),
            entries,
        },
        Options::default(),
        &blobs,
    )
    .unwrap();

    let (mut jobs, mut execution) = (plan.roots(), Execution::new(&plan));
    while let Some(job) = jobs.pop() {
        let Some(outcome) = outcomes.get(json!(job)["kind"].as_str().unwrap()) else {
            continue;
        };
        let outcome = serde_json::from_value(outcome.clone()).unwrap();
        jobs.extend(execution.finish(
            &job,
            Finished {
                outcome,
                cpu_seconds: 0.0,
            },
            false,
        ));
    }
    let results = execution.results;
    let (rows, assignment_metadata) = (
        plan.rows(&results, &blobs).unwrap(),
        plan.assignment_metadata(&results, &blobs).unwrap(),
    );
    let view =
        json!(student_view(&rows[1], &assignment_metadata[0], plan.options(), &blobs).unwrap());
    assert!(!view.to_string().contains("SECRET"), "{view:#}");
    let folder = tempfile::tempdir().unwrap();
    let report = Report {
        course: "course",
        options: plan.options(),
        programs: &|name| plan.programs(name, &blobs),
        rows: &rows,
        notices: &[],
        assignment_metadata: &assignment_metadata,
        record: None,
        dropped: &[],
    };
    ResultsFolder::lock(folder.path(), || ())
        .unwrap()
        .write(&report, &blobs)
        .unwrap();
    (
        view,
        fs::read_to_string(folder.path().join(page_name("a", "ana"))).unwrap(),
    )
}

/// `expected` has the score, the status of the whole, and those of build, tests, check, proof and shape.
#[track_caller]
fn check(mut outcomes: Value, running: &[&str], expected: &str) {
    outcomes
        .as_object_mut()
        .unwrap()
        .retain(|kind, _| !running.contains(&&**kind));
    let (view, _) = shown(&outcomes);
    let parts = ["build", "tests", "check", "proof", "shape"].map(|part| &view[part]);
    let statuses = [&view]
        .into_iter()
        .chain(parts)
        .map(|it| it["status"].as_str().unwrap());
    assert_eq!(
        format!("{} {}", view["score"], Vec::from_iter(statuses).join(" ")),
        expected
    );
    assert_eq!(view["score"].is_null(), view["parts"] == json!([]));
}

fn failing() -> Value {
    let mut outcomes = outcomes();
    let case = |name: &str| {
        json!({"name": name, "status": "wrong_output", "message": format!("{name} differs"),
        "expected": format!("{name} 1\n"), "actual": format!("{name} 2\n")})
    };
    outcomes["test"]["test"]["tests"] =
        json!({"status": "ran", "passed": 0, "total": 2, "cases": [case("SECRET"), case("open")]});
    let finding = |message, stdin, test: Option<&str>| {
        json!({"kind": "out_of_bounds", "file": "submission.c", "line": 1,
        "message": message, "witness": {"stdin": stdin}, "test": test})
    };
    let findings = [
        finding("SECRET", "SECRET shrunk", Some("SECRET")),
        finding("SECRET", "SECRET input\n", None),
        finding("index 9", "9\n", None),
    ];
    outcomes["check"]["check"]["status"] = json!("bugs");
    outcomes["check"]["check"]["findings"] = json!(findings);
    outcomes
}

#[test]
fn it_says_what_the_page_says_and_no_secret() {
    let (view, page) = shown(&failing());
    for part in ["tests", "check", "proof"] {
        let items = view[part]["items"].as_array().unwrap().iter();
        for text in items
            .map(|item| &item["text"])
            .chain([&view[part]["summary"]])
        {
            assert!(page.contains(text.as_str().unwrap()), "{text}");
        }
    }
    let test = json!({"kind": "wrong_output", "test": "open", "title": "Test open", "text": "open differs",
        "stdin": "open input\n", "expected": "open 1\n", "actual": "open 2\n",
        "command": "gcc -std=gnu17 -O1 ana.c -lm\nprintf 'open input\\n' | ./a.out"});
    assert_eq!(view["tests"]["items"], json!([test]));
    let hidden = json!({"kind": "out_of_bounds", "title": "out of bounds", "text": "this happens on a hidden test", "file": "ana.c", "line": 1});
    assert_eq!(view["check"]["items"][0], hidden);
    assert_eq!(view["check"]["items"][2]["stdin"], "9\n");
    assert_eq!(
        view["advice"],
        json!([{"title": "Advice", "text": "check scanf", "file": "ana.c", "line": 1}])
    );
    assert_eq!(view["schema"], 1);
}

#[test]
fn a_verdict_is_pending_while_a_job_may_overturn_it() {
    check(outcomes(), &[], "100.0 graded ok ran clean proved skipped");
    for first in ["prepare", "test"] {
        check(
            outcomes(),
            &[first],
            "null pending pending pending pending pending skipped",
        );
    }
    for later in ["check", "proof", "freeze", "second"] {
        check(
            outcomes(),
            &[later],
            "null pending ok ran pending pending skipped",
        );
    }
    check(
        outcomes(),
        &["similarity"],
        "null pending ok ran clean proved skipped",
    );
    check(
        failing(),
        &["proof"],
        "null pending ok ran bugs refuted skipped",
    );

    let mut proved = outcomes();
    proved["proof"]["proof"]["proof"] = proved["second"]["second"]["proof"].clone();
    check(
        proved,
        &["check"],
        "null pending ok ran pending pending skipped",
    );
}

#[test]
fn what_will_never_run_is_not_pending() {
    let with = |kind: &str, outcome| {
        let mut outcomes = outcomes();
        outcomes[kind] = outcome;
        outcomes
    };
    let unbuilt = json!({"test": {"slowest": 0.0, "build": {"status": "error", "message": "no"},
        "tests": {"status": "skipped", "passed": 0, "total": 0, "cases": []}}});
    check(
        with("test", unbuilt),
        &["similarity"],
        "null pending error skipped skipped skipped skipped",
    );
    let broken = json!({"prepare": {"broken": {"message": "SECRET"}}});
    check(
        with("prepare", broken),
        &[],
        "null internal_error skipped skipped skipped skipped skipped",
    );
    let fault = json!({"internal_error": "SECRET"});
    check(
        with("proof", fault),
        &[],
        "null internal_error ok ran clean internal_error skipped",
    );
}
