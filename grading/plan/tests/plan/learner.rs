//! Random courses with made-up outcomes, in which each student's names and sources hold a marker.

mod erasure;
mod schedule;
mod template;

use proofmark_course::{
    Account, Assignment, Course, Entry, Fate, Override, Receipt, Student, Submission, Test,
};
use proofmark_model::{Blobs, Digest, Files, MemoryBlobs};
use proofmark_plan::{Execution, Finished, Job, Options, Plan, Results, digest_of};
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use serde_json::json;

const MARKERS: [&str; 6] = ["quokka", "wombat", "gerbil", "jackal", "lemming", "ocelot"];
const STARTER: &str = "handed out";

fn student(marker: &str) -> Student {
    Student {
        id: Some(format!("{}77", marker.chars().rev().collect::<String>())),
        name: Some(format!("Dr {}", marker.to_uppercase())),
        email: Some(format!("{marker}@example.org")),
        lms_id: None,
    }
}

fn submission(id: &str, name: &str, text: &str, blobs: &dyn Blobs) -> Submission {
    let files = Ok([(name.into(), blobs.put(text.as_bytes()).unwrap())].into());
    Submission {
        id: id.into(),
        files,
    }
}

/// Each student is absent, rejected, alone, or in a team with the one before.
fn entry(name: &str, random: &mut ChaCha8Rng, blobs: &dyn Blobs) -> Entry {
    let put = |text: &str| blobs.put(text.as_bytes()).unwrap();
    let test = Test {
        name: "1".into(),
        stdin: put(name),
        stdout: None,
        argv: Vec::new(),
        exit: None,
        files: Files::new(),
        stderr: None,
        expect: Files::new(),
    };
    let mut assignment = Assignment {
        reference: [("reference.c".into(), put(&format!("solves {name}")))].into(),
        starter: [("starter.c".into(), put(STARTER))].into(),
        grammar: Some(put("grammar")),
        tests: vec![test],
        ..Assignment::default()
    };
    assignment.settings.score.structure = 25.0;
    assignment.settings.tests.hidden = vec!["1".into()];
    assignment.settings.similarity.student = Some(r"\w+".into());
    let mut entry = Entry {
        name: name.into(),
        assignment,
        ..Entry::default()
    };
    let register = &mut entry.register;
    for marker in MARKERS {
        let (id, file) = (format!("{marker}_{name}"), format!("{marker}.c"));
        let manual = Override {
            score: 50.0,
            reason: format!("{marker} was ill"),
        };
        let old = format!("earlier/2020/{}", student(marker).key());
        entry.earlier.extend(
            random
                .random_bool(0.3)
                .then(|| submission(&old, &file, &format!("old {marker}"), blobs)),
        );
        entry.warnings.push(format!(
            "several submissions are those of `{}`",
            student(marker).key()
        ));
        let handed = match (random.random_range(0..8), entry.submissions.last_mut()) {
            (0, _) => {
                register.absent.push(student(marker));
                register
                    .overrides
                    .insert(student(marker).key().into(), manual);
                continue;
            }
            (1 | 2, Some(shared)) => {
                let receipt = register.receipts.get_mut(&shared.id).unwrap();
                receipt.students.push(student(marker));
                receipt.team = random
                    .random_bool(0.5)
                    .then(|| format!("{marker} and friends"));
                let text = format!("teamwork {}", random.random::<u32>());
                shared
                    .files
                    .iter_mut()
                    .flatten()
                    .for_each(|(_, digest)| *digest = put(&text));
                continue;
            }
            (3, _) => Submission {
                id: id.clone(),
                files: Err(format!("it holds only `{marker}.pdf`")),
            },
            (4, _) => submission(&id, &file, STARTER, blobs),
            (5, _) => submission(&id, &file, "the same as another's", blobs),
            _ => submission(&id, &file, &format!("by {marker}"), blobs),
        };
        entry.submissions.push(handed);
        let students = vec![student(marker)];
        register.receipts.insert(
            id.clone(),
            Receipt {
                students,
                ..Receipt::default()
            },
        );
        register
            .overrides
            .extend(random.random_bool(0.3).then(|| (id.clone(), manual)));
        for (path, submission) in [(file, Some(id)), (format!(".{marker}.swp"), None)] {
            register.files.push(Account {
                path,
                submission,
                source: None,
                fate: Fate::Ignored,
                why: String::new(),
            });
        }
    }
    entry.submissions.sort_by(|a, b| a.id.cmp(&b.id));
    entry
}

fn course(seed: u64, blobs: &dyn Blobs) -> Course {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let entries = ["a", "b"].map(|name| entry(name, &mut random, blobs));
    Course {
        name: "c".into(),
        entries: entries.into(),
    }
}

fn plan(course: &Course, blobs: &dyn Blobs) -> Plan {
    Plan::new(course.clone(), Options::default(), blobs).unwrap()
}

/// A store of only the blobs that the plan lists.
fn uploaded(plan: &Plan, blobs: &dyn Blobs) -> MemoryBlobs {
    let uploaded = MemoryBlobs::default();
    for digest in plan.blobs() {
        uploaded.put(&blobs.get(digest).unwrap()).unwrap();
    }
    uploaded
}

/// Everybody matches everybody. A program is proved, refuted or proved through a classmate's, by its hash.
fn outcome(job: &Job, blobs: &dyn Blobs) -> serde_json::Value {
    let proved =
        json!({"status": "proved", "method": "unrolling", "assumes": [], "certificate": 0});
    match job {
        Job::Prepare { assignment, .. } => {
            json!({"prepare": {"ready": {"prepared": assignment, "warnings": []}}})
        }
        Job::Test { .. } => json!({"test": {"slowest": 0.0, "build": {"status": "ok"},
            "tests": {"status": "ran", "passed": 1, "total": 1, "cases": [{"name": "1", "status": "pass"}]}}}),
        Job::Check { .. } => {
            json!({"check": {"status": "clean", "bound": "submission.c", "findings": [], "warnings": []}})
        }
        Job::Proof { subject, .. } => {
            let proof = match digest_of(&subject.files).seed() % 3 {
                0 => proved,
                1 => json!({"status": "bounded", "bound": ""}),
                _ => {
                    json!({"status": "refuted", "reason": "wrong_output", "witness": {"stdin": "9"}, "message": ""})
                }
            };
            json!({"proof": {"proof": proof, "properties": {}, "shape": {"status": "skipped"}, "screening": "inconclusive"}})
        }
        Job::Freeze { candidates, .. } => {
            let pool = candidates.stones.first().map(|(files, _)| digest_of(files));
            json!({"freeze": {"pool": pool, "programs": candidates.programs}})
        }
        Job::Second { pool, .. } => {
            let mut proof = proved;
            proof["through"] = json!({"stone": pool});
            json!({"second": {"proof": proof}})
        }
        Job::Similarity { submissions, .. } => {
            let class: Vec<Submission> = blobs.get_json(*submissions).unwrap();
            let span = |it: &Submission| json!({"file": it.files.iter().flat_map(Files::keys).next(), "first": 1, "last": 1});
            let part = |own: &Submission| {
                let matches = class.iter().filter(|it| it.id != own.id).map(|it| {
                    json!({"submission": it.id, "score": 1, "regions": [{"own": span(own), "other": span(it)}]})
                });
                json!({"status": "ran", "structure": 0.5, "matches": Vec::from_iter(matches)})
            };
            json!({"similarity": Vec::from_iter(class.iter().filter(|it| !it.id.contains('/')).map(part))})
        }
        _ => json!({"remarks": []}),
    }
}

fn run(plan: &Plan, blobs: &dyn Blobs) -> (Vec<Job>, Results) {
    let (mut ready, mut jobs, mut execution) = (plan.roots(), Vec::new(), Execution::new(plan));
    while let Some(job) = ready.pop() {
        if !execution.results.contains_key(&job.id()) {
            let outcome = serde_json::from_value(outcome(&job, blobs)).unwrap();
            ready.extend(execution.finish(
                &job,
                Finished {
                    outcome,
                    cpu_seconds: 0.0,
                },
                false,
            ));
            jobs.push(job);
        }
    }
    (jobs, execution.results)
}

/// The ids of the jobs that depend on at most one submission.
fn first_round(jobs: &[Job]) -> std::collections::BTreeSet<Digest> {
    let is_own = |job: &&Job| {
        matches!(
            job,
            Job::Prepare { .. } | Job::Test { .. } | Job::Check { .. } | Job::Proof { .. }
        )
    };
    jobs.iter().filter(is_own).map(Job::id).collect()
}
