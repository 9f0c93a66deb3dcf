//! A plan driven by made-up outcomes: which jobs run, and which rows come of them.

use proofmark_course::{Assignment, Course, Entry, Submission, Test};
use proofmark_model::{Blobs, Files, MemoryBlobs};
use proofmark_plan::{Execution, Finished, Job, JobKind, Options, Plan, Results, Row, Severity};
use serde_json::{Value, json};

struct Batch {
    blobs: MemoryBlobs,
    entry: Entry,
    jobs: Vec<JobKind>,
    /// The outcome of every job of a kind, by the `kind` in its JSON.
    outcomes: Value,
}

impl Batch {
    /// Two students with the same program, which passes both tests and is proved.
    fn new() -> Self {
        let blobs = MemoryBlobs::default();
        let digest = blobs.put(b"source").unwrap();
        let test = |name: &str| Test {
            name: name.into(),
            stdin: blobs.put(format!("{name}\n").as_bytes()).unwrap(),
            stdout: None,
            argv: Vec::new(),
            exit: None,
            files: Files::new(),
            stderr: None,
            expect: Files::new(),
        };
        let submission = |id: &str| Submission {
            id: id.into(),
            files: Ok([(format!("{id}.c"), digest)].into()),
        };
        let entry = Entry {
            earlier: Vec::new(),
            register: Default::default(),
            name: "a".into(),
            assignment: Assignment {
                tests: vec![test("1"), test("2")],
                grammar: Some(digest),
                ..Assignment::default()
            },
            submissions: vec![submission("ana"), submission("bob")],
            warnings: Vec::new(),
        };
        let alike = json!({"status": "ran", "structure": 0.5, "matches": []});
        let outcomes = json!({
            "prepare": {"prepare": {"ready": {"prepared": digest, "warnings": []}}},
            "similarity": {"similarity": [alike, alike]},
            "audit": {"remarks": []},
            "freeze": {"freeze": {"pool": digest, "programs": 1}},
        });
        Self {
            blobs,
            entry,
            jobs: Vec::new(),
            outcomes,
        }
        .second_test("pass")
        .outcome(
            "check",
            json!({"status": "clean", "bound": "", "findings": [], "warnings": []}),
        )
        .proof(json!({"status": "proved", "method": "unrolling", "assumes": [], "certificate": 0}))
    }

    fn outcome(mut self, kind: &str, outcome: Value) -> Self {
        self.outcomes[kind] = json!({kind: outcome});
        self
    }

    fn second_test(self, status: &str) -> Self {
        let cases = json!([{"name": "1", "status": "pass"}, {"name": "2", "status": status}]);
        let passed = 1 + u8::from(status == "pass");
        let tests = json!({"status": "ran", "passed": passed, "total": 2, "cases": cases});
        self.outcome(
            "test",
            json!({"build": {"status": "ok"}, "tests": tests, "slowest": 0.0}),
        )
    }

    fn failed_build(self) -> Self {
        let build = json!({"status": "error", "message": "submission.c:1: no"});
        let tests = json!({"status": "skipped", "passed": 0, "total": 0, "cases": []});
        self.outcome(
            "test",
            json!({"build": build, "tests": tests, "slowest": 0.0}),
        )
    }

    fn finding(self, kind: &str, witness: Value) -> Self {
        let finding = json!({"kind": kind, "file": "submission.c", "line": 3, "message": "m", "witness": witness});
        self.outcome(
            "check",
            json!({"status": "bugs", "findings": [finding], "warnings": []}),
        )
    }

    fn proof(self, proof: Value) -> Self {
        self.outcome(
            "proof",
            json!({"proof": proof, "properties": {}, "shape": {"status": "skipped"}, "screening": "inconclusive"}),
        )
    }

    fn refuted(self, reason: &str) -> Self {
        self.proof(
            json!({"status": "refuted", "reason": reason, "witness": input(), "message": ""}),
        )
    }

    fn bounded(self) -> Self {
        self.proof(json!({"status": "bounded", "bound": ""}))
    }

    fn asking(mut self, jobs: &str) -> Self {
        self.jobs = jobs.split(',').map(|kind| kind.parse().unwrap()).collect();
        self
    }

    fn with(mut self, change: impl FnOnce(&mut Assignment)) -> Self {
        change(&mut self.entry.assignment);
        self
    }

    /// The plan as a coordinator reads it back.
    fn plan(&self) -> Plan {
        let course = Course {
            name: "c".into(),
            entries: vec![self.entry.clone()],
        };
        let options = Options {
            jobs: self.jobs.clone(),
            methods: Vec::new(),
        };
        let plan = Plan::new(course, options, &self.blobs).unwrap();
        serde_json::from_value(json!(plan)).unwrap()
    }

    /// Also checks that no job comes twice, and that the progress adds up.
    fn run(&self) -> (Vec<Job>, Results) {
        let plan = self.plan();
        let (mut jobs, mut execution) = (plan.roots(), Execution::new(&plan));
        while let Some(job) = jobs.get(execution.results.len()).cloned() {
            assert!(!execution.results.contains_key(&job.id()), "{job:?}");
            let outcome = serde_json::from_value(self.outcomes[name(&job)].clone()).unwrap();
            jobs.extend(execution.finish(
                &job,
                Finished {
                    outcome,
                    cpu_seconds: 1.0,
                },
                false,
            ));
        }
        let Execution {
            results, progress, ..
        } = execution;
        assert!(
            progress
                .kinds
                .values()
                .all(|count| count.done == count.total),
            "{progress:?}"
        );
        (jobs, results)
    }

    fn kinds(&self) -> String {
        let names: Vec<_> = self.run().0.iter().map(name).collect();
        names.join(" ")
    }

    /// Read from only the blobs that the plan lists.
    fn rows(&self) -> Vec<Row> {
        let (plan, uploaded) = (self.plan(), MemoryBlobs::default());
        for digest in plan.blobs() {
            uploaded.put(&self.blobs.get(digest).unwrap()).unwrap();
        }
        plan.rows(&self.run().1, &uploaded).unwrap()
    }

    fn row(&self) -> Value {
        json!(self.rows()[0])
    }
}

fn name(job: &Job) -> String {
    json!(job)["kind"].as_str().unwrap().into()
}

fn input() -> Value {
    json!({"stdin": "9\n"})
}

#[track_caller]
fn check(batch: Batch, score: impl Into<Option<f64>>, proof: &str) {
    let row = batch.row();
    let shown = row["proof"]
        .get("reason")
        .unwrap_or(&row["proof"]["status"]);
    assert_eq!(
        (row["score"].as_f64(), shown.as_str()),
        (score.into(), Some(proof))
    );
}

#[test]
fn only_the_jobs_that_are_needed_run() {
    assert_eq!(
        Batch::new().kinds(),
        "prepare test similarity audit check proof"
    );
    assert_eq!(
        Batch::new().failed_build().kinds(),
        "prepare test similarity audit"
    );
    assert_eq!(Batch::new().asking("similarity").kinds(), "similarity");
    let jobs = Batch::new().asking("check").run().0;
    assert!(matches!(
        jobs[..],
        [
            Job::Prepare { inputs: true, .. },
            Job::Test { run: false, .. },
            Job::Check { .. }
        ]
    ));
}

#[test]
fn weights_change_no_job() {
    let reweighted = Batch::new().with(|assignment| assignment.settings.score.tests = 1.0);
    assert_eq!(reweighted.run().0, Batch::new().run().0);
}

#[test]
fn a_real_file_name_travels_only_where_it_matters() {
    let provide = |name: &'static str| {
        Batch::new().with(|assignment| {
            assignment.provided = [(name.into(), assignment.grammar.unwrap())].into()
        })
    };
    let picky =
        Batch::new().with(|assignment| assignment.settings.build.sources = vec!["*.c".into()]);
    for batch in [provide("ana.c"), provide("submission.c"), picky] {
        assert_eq!(batch.asking("test").kinds(), "prepare test test");
    }
    let rows = json!(Batch::new().finding("out_of_bounds", input()).rows());
    assert_eq!(rows[1]["check"]["findings"][0]["file"], "bob.c");
    assert_eq!(rows[0]["proof"]["message"], "ana.c: m");
    assert_eq!(
        rows[0]["proof"]["place"],
        json!({"file": "ana.c", "line": 3})
    );
}

#[test]
fn a_failed_build_keeps_every_part() {
    let skipped = json!({"status": "skipped"});
    let expected = json!({
        "schema": 1, "assignment": "a", "submission": "ana", "score": 0.0,
        "build": {"status": "error", "message": "ana.c:1: no"},
        "tests": {"status": "skipped", "passed": 0, "total": 2, "cases": []},
        "check": {"status": "skipped", "findings": [], "warnings": []},
        "proof": skipped, "properties": {}, "shape": skipped, "rules": [],
        "attention": ["No submission to this assignment builds, which may be the fault of provided/, of [build] or of the export."],
        "shared_failure": "nobody_builds",
        "similarity": {"status": "ran", "structure": 0.5, "matches": []},
        "cpu_seconds": {"test": 1.0, "check": 0.0, "proof": 0.0, "similarity": 0.5},
    });
    let mut row = Batch::new().failed_build().row();
    let provenance = row.as_object_mut().unwrap().remove("provenance").unwrap();
    assert!(provenance["sources"]["ana.c"].is_string());
    assert_eq!(row, expected);
}

#[test]
fn a_rejected_submission_takes_nobodys_similarity() {
    let only = json!([{"status": "ran", "structure": 0.25, "matches": []}]);
    let mut batch = Batch::new().outcome("similarity", only);
    batch.entry.submissions[0].files = Err("no C source".into());
    let rows = batch.rows();
    assert_eq!(
        (rows[0].score, rows[0].similarity.structure),
        (Some(0.0), None)
    );
    assert_eq!(
        (rows[1].score, rows[1].similarity.structure),
        (Some(100.0), Some(0.25))
    );
}

#[test]
fn a_known_witness_overrides_a_proof() {
    check(Batch::new(), 100.0, "proved");
    check(Batch::new().second_test("memory"), 45.0, "crash");
    check(
        Batch::new().second_test("output_limit"),
        45.0,
        "wrong_output",
    );
    check(
        Batch::new().second_test("crash").refuted("timeout"),
        45.0,
        "timeout",
    );
    check(
        Batch::new().second_test("crash").asking("test"),
        50.0,
        "skipped",
    );
    check(Batch::new().finding("assertion", input()), 90.0, "crash");
    check(Batch::new().finding("memory_leak", input()), 90.0, "proved");

    let batch = Batch::new().second_test("crash");
    assert_eq!(batch.row()["proof"]["witness"], json!({"stdin": "2\n"}));
    let function = serde_json::from_value(json!({"cases": [{"n": 1}, {"n": 7}]})).unwrap();
    let batch = batch.with(|assignment| assignment.settings.function = function);
    assert_eq!(batch.row()["proof"]["witness"], json!({"args": {"n": 7}}));
}

#[test]
fn a_fault_is_charged_once() {
    let overflow = || Batch::new().finding("signed_overflow", input());
    check(overflow(), 90.0, "undefined_behaviour");
    check(overflow().refuted("wrong_output"), 80.0, "wrong_output");
    check(
        overflow().with(|assignment| assignment.settings.score.check = 0.0),
        88.89,
        "undefined_behaviour",
    );
    check(
        Batch::new()
            .finding("memory_leak", input())
            .refuted("crash"),
        80.0,
        "crash",
    );
}

#[test]
fn only_allowed_inputs_cost_points() {
    let no_grammar = || Batch::new().with(|assignment| assignment.grammar = None);
    check(no_grammar().refuted("wrong_output"), 100.0, "wrong_output");
    check(
        no_grammar().refuted("timeout").second_test("crash"),
        45.0,
        "crash",
    );
    check(no_grammar().finding("assertion", input()), 100.0, "crash");
    check(
        no_grammar().finding("assertion", json!({"stdin": "1\n"})),
        90.0,
        "crash",
    );
    check(
        Batch::new().finding("assertion", json!({"argv": ["x"]})),
        100.0,
        "proved",
    );
}

#[test]
fn only_the_parts_asked_for_are_weighed() {
    check(Batch::new().asking("similarity"), None, "skipped");
    check(
        Batch::new().asking("check,proof").refuted("crash"),
        50.0,
        "crash",
    );
    let structure = Batch::new().with(|assignment| assignment.settings.score.structure = 100.0);
    check(structure.second_test("timeout"), 35.0, "timeout");
}

#[test]
fn what_is_not_the_students_fault_gives_no_score() {
    let undecided = || Batch::new().bounded().outcome("second", json!({}));
    for kind in "prepare test similarity check proof freeze second".split(' ') {
        let mut batch = undecided();
        batch.outcomes[kind] = json!({"internal_error": "no space"});
        let row = &batch.rows()[0];
        assert!(row.has_internal_error() && row.score.is_none(), "{kind}");

        let batch = undecided();
        let (jobs, mut results) = batch.run();
        results.remove(&jobs.iter().find(|job| name(job) == kind).unwrap().id());
        let row = &batch.plan().rows(&results, &batch.blobs).unwrap()[0];
        assert_eq!(
            (row.score, row.ungraded.as_deref()),
            (None, Some("grading did not finish"))
        );
    }
    let broken = Batch::new().outcome("prepare", json!({"broken": {"message": "no main\nsecret"}}));
    assert_eq!(
        broken.row()["ungraded"],
        "the assignment is broken: no main"
    );
    assert_eq!(
        broken.plan().notices(&broken.run().1)[0].severity,
        Severity::Error
    );
    check(broken, None, "skipped");
}

#[test]
fn a_second_round_runs_only_where_it_may_help() {
    let first = "prepare test similarity audit check proof";
    let undecided = || Batch::new().bounded().outcome("second", json!({}));
    assert_eq!(undecided().kinds(), format!("{first} freeze second"));
    check(undecided(), 100.0, "bounded");
    assert_eq!(undecided().finding("assertion", input()).kinds(), first);
    let no_pool = undecided().outcome("freeze", json!({"pool": null, "programs": 1}));
    assert_eq!(no_pool.kinds(), format!("{first} freeze"));
    check(no_pool, 100.0, "bounded");
    let no_grammar = undecided().with(|assignment| assignment.grammar = None);
    assert_eq!(no_grammar.kinds(), first.replace(" audit", ""));
}

#[test]
fn a_fault_costs_the_same_in_either_round() {
    let dear_check = |assignment: &mut Assignment| assignment.settings.score.check = 30.0;
    let first = Batch::new().finding("signed_overflow", input());
    let row = first.with(dear_check).row();
    let revision = json!({"proof": row["proof"], "finding": row["check"]["findings"][0]});
    let second = || Batch::new().bounded().outcome("second", revision.clone());
    let revised = second().with(dear_check).row();
    for part in ["score", "check", "proof"] {
        assert_eq!(revised[part], row[part]);
    }
    assert_eq!(second().asking("proof").row()["check"]["status"], "skipped");
}

#[test]
fn a_second_proof_stands_only_if_it_assumes_less() {
    let proof = |method, assumes: &[&str]| json!({"status": "proved", "method": method, "assumes": assumes, "certificate": 0});
    for (assumes, method) in [(&["termination"][..], "alignment"), (&[], "unrolling")] {
        let batch = Batch::new()
            .proof(proof("alignment", &["no_signed_overflow"]))
            .outcome("second", json!({"proof": proof("unrolling", assumes)}));
        assert_eq!(batch.row()["proof"]["method"], method);
    }
}

#[test]
fn a_plan_of_another_format_is_refused() {
    let mut stored = json!(Batch::new().plan());
    for version in [Plan::VERSION - 1, Plan::VERSION + 1] {
        stored["version"] = json!(version);
        let error = serde_json::from_value::<Plan>(stored.clone()).unwrap_err();
        assert!(error.to_string().contains(&format!("has format {version}")));
    }
}
