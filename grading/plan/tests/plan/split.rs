//! The similarity jobs of a class that is too large for one.

use proofmark_course::{Assignment, Course, Entry, Submission};
use proofmark_model::verdict::{Match, Similarity, SimilarityStatus};
use proofmark_model::{Blobs, Files, MemoryBlobs};
use proofmark_plan::{Finished, Job, JobKind, Options, Outcome, Plan, Results, Row};

const CLASS: usize = 1201;

/// Each submission's id is its number, which a job's outcome gives back as its structure or its score.
fn outcome(job: &Job, blobs: &dyn Blobs) -> Outcome {
    let numbers = |submissions| {
        let class = blobs
            .get_json::<Vec<Submission>>(submissions)
            .unwrap()
            .into_iter();
        Vec::from_iter(class.map(|submission| submission.id.parse::<f64>().unwrap()))
    };
    let ran = Similarity {
        status: SimilarityStatus::Ran,
        ..Similarity::default()
    };
    match job {
        Job::Index {
            submissions,
            graded,
            ..
        } => Outcome::Index {
            index: *submissions,
            all: vec![ran; *graded],
        },
        Job::Structure { submissions, .. } => {
            let scored = |number| Similarity {
                structure: Some(number),
                ..ran.clone()
            };
            Outcome::Similarity(numbers(*submissions).into_iter().map(scored).collect())
        }
        Job::Rank {
            submissions, part, ..
        } => {
            let found = |score| Match {
                score,
                ..Match::default()
            };
            let matched = |&number: &f64| Similarity {
                matches: vec![found(number)],
                ..ran.clone()
            };
            Outcome::Similarity(
                numbers(*submissions)[part.clone()]
                    .iter()
                    .map(matched)
                    .collect(),
            )
        }
        _ => panic!("{job:?}"),
    }
}

/// The rows, and the number of jobs. The first submission is rejected.
fn grade(fails: fn(&Job) -> bool) -> (Vec<Row>, u64) {
    let blobs = MemoryBlobs::default();
    let files = Files::from([("a.c".into(), blobs.put(b"").unwrap())]);
    let submission = |number| Submission {
        id: format!("{number:04}"),
        files: if number == 0 {
            Err(String::new())
        } else {
            Ok(files.clone())
        },
    };
    let entry = Entry {
        submissions: (0..=CLASS).map(submission).collect(),
        assignment: Assignment {
            reference: files.clone(),
            ..Assignment::default()
        },
        ..Entry::default()
    };
    let course = Course {
        name: String::new(),
        entries: vec![entry],
    };
    let options = Options {
        jobs: vec![JobKind::Similarity],
        methods: Vec::new(),
    };
    let plan = Plan::new(course, options, &blobs).unwrap();
    let (mut jobs, mut results, mut progress) = (plan.roots(), Results::new(), plan.progress());
    while let Some(job) = jobs.pop() {
        let outcome = if fails(&job) {
            Outcome::InternalError("no space".into())
        } else {
            outcome(&job, &blobs)
        };
        assert!(job.fits(&outcome));
        jobs.extend(plan.successors(&job, &outcome));
        progress.record(job.kind(), None);
        progress.forgo(&plan.forgone(&job, &outcome));
        results.insert(
            job.id(),
            Finished {
                outcome,
                cpu_seconds: 0.0,
            },
        );
    }
    assert_eq!(progress.sum().done, progress.sum().total);
    (plan.rows(&results, &blobs).unwrap(), progress.sum().done)
}

#[test]
fn each_row_gets_its_own_share_of_each_part() {
    let (rows, jobs) = grade(|_| false);
    assert_eq!((rows.len(), jobs), (1 + CLASS, 3 + 1 + 3));
    for (number, Row { similarity, .. }) in rows.iter().enumerate().skip(1) {
        let scores: Vec<_> = similarity.matches.iter().map(|found| found.score).collect();
        assert_eq!(
            (similarity.structure, scores),
            (Some(number as f64), vec![number as f64])
        );
    }
}

#[test]
fn a_failed_job_costs_only_the_rows_that_it_covers() {
    let ungraded = |(rows, jobs): (Vec<Row>, u64)| {
        (
            rows.iter().filter(|row| row.ungraded.is_some()).count(),
            jobs,
        )
    };
    assert_eq!(
        ungraded(grade(
            |job| matches!(job, Job::Rank { part, .. } if part.start == 0)
        )),
        (400, 7)
    );
    assert_eq!(
        ungraded(grade(|job| matches!(job, Job::Index { .. }))),
        (CLASS, 4)
    );
}
