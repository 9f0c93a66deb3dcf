//! A made-up class with all four jobs and a second round, and a grader that answers at once.

use std::ops::Range;

use anyhow::Result;
use proofmark_course::{Assignment, Course, Entry, Submission};
use proofmark_model::verdict::{Build, Similarity, Tests};
use proofmark_model::{Blobs, Digest, MemoryBlobs};
use proofmark_plan::{Finished, Job, Options, Outcome, Plan, Preparation, digest_of};
use proofmark_proto::chunk::Blob;
use proofmark_worker::{Fault, Grader};
use serde_json::json;

const SOURCE_BYTES: usize = 600;

pub struct Batch {
    pub plan: Digest,
    pub blobs: Vec<Blob>,
}

impl Batch {
    /// Every source is different.
    pub fn of(students: Range<usize>) -> Result<Self> {
        let blobs: &dyn Blobs = &MemoryBlobs::default();
        let submission = |number| {
            let source = blobs.put(format!("{number:SOURCE_BYTES$}").as_bytes())?;
            Ok(Submission {
                id: format!("student{number:07}"),
                files: Ok([("main.c".into(), source)].into()),
            })
        };
        let entry = Entry {
            name: "sum".into(),
            assignment: Assignment {
                grammar: Some(blobs.put(b"INT(0, 9) NEWLINE")?),
                ..Assignment::default()
            },
            submissions: students.map(submission).collect::<Result<_>>()?,
            ..Entry::default()
        };
        let (name, entries) = ("night".into(), vec![entry]);
        let plan = Plan::new(Course { name, entries }, Options::default(), blobs)?;
        let (mut digests, plan) = (plan.blobs(), blobs.put_json(&plan)?);
        digests.push(plan);
        let blobs = digests
            .into_iter()
            .map(|digest| Ok((digest, blobs.get(digest)?)));
        Ok(Self {
            plan,
            blobs: blobs.collect::<Result<_>>()?,
        })
    }
}

pub struct NoOp;

impl Grader for NoOp {
    fn toolchain(&self) -> &str {
        "none"
    }

    fn has_room(&self) -> bool {
        true
    }

    fn run(&self, job: &Job, _: &dyn Blobs) -> Result<Finished, Fault> {
        Ok(Finished {
            outcome: outcome(job),
            // Real results differ at least in this, so no two share a blob.
            cpu_seconds: job.id().seed() as f64 / u64::MAX as f64,
        })
    }
}

/// As in a real class, three proofs in four succeed, and one in twenty is left to the second round.
fn outcome(job: &Job) -> Outcome {
    let compared = |students| vec![Similarity::default(); students];
    let json = match job {
        &Job::Prepare { assignment, .. } => {
            return Outcome::Prepare(Preparation::Ready {
                prepared: assignment,
                warnings: Vec::new(),
                inferred: None,
                unit_tests: Vec::new(),
            });
        }
        Job::Test { .. } => {
            return Outcome::Test {
                binary: None,
                build: Build::Ok,
                tests: Tests::default(),
                slowest: 0.0,
                notes: Default::default(),
            };
        }
        Job::Check { .. } => return Outcome::Check(Default::default()),
        Job::Similarity { .. } | Job::Structure { .. } => return Outcome::Similarity(compared(1)),
        &Job::Index {
            submissions,
            graded,
            ..
        } => {
            return Outcome::Index {
                index: submissions,
                all: compared(graded),
            };
        }
        Job::Rank { part, .. } => return Outcome::Similarity(compared(part.len())),
        Job::Proof { subject, .. } => {
            let fate = digest_of(&subject.files).seed();
            let proof = match fate % 20 {
                0 => json!({"status": "bounded", "bound": ""}),
                1..5 => {
                    json!({"status": "refuted", "reason": "wrong_output", "message": "", "witness": {"stdin": (fate % 1000).to_string()}})
                }
                _ => {
                    json!({"status": "proved", "method": "alignment", "assumes": [], "certificate": fate})
                }
            };
            json!({"proof": {"proof": proof, "properties": {}, "shape": {"status": "skipped"}, "screening": "inconclusive"}})
        }
        Job::Freeze { class, candidates } => {
            json!({"freeze": {"pool": class.assignment, "programs": candidates.programs}})
        }
        Job::Second { .. } | Job::Appeal { .. } => json!({"second": {}}),
        Job::Audit { .. } | Job::Poll { .. } => json!({"remarks": []}),
    };
    serde_json::from_value(json).expect("these are outcomes")
}
