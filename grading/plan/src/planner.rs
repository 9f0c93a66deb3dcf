//! Which jobs a plan needs, and which of them each finished job releases. The local pool and the coordinator both
//! follow these rules, and only choose the order.

use proofmark_model::Digest;
use proofmark_model::verdict::{Build, Case, CaseStatus};

use crate::{
    Artifacts, Frozen, Job, JobKind, Outcome, Plan, Preparation, Progress, QUORUM, Subject,
    digest_of, notice, similarity,
};

impl Job {
    /// Whether any cache may keep this job's result. A class that is too small for a dispute, and
    /// has no other use for a pool, must not freeze one: those who hand in later could then never
    /// have a dispute.
    pub fn may_be_cached(&self) -> bool {
        !matches!(self, Self::Freeze { candidates, .. } if candidates.programs < QUORUM && candidates.open.is_empty())
    }
}

impl Plan {
    /// The jobs that wait for nothing, once each.
    pub fn roots(&self) -> Vec<Job> {
        if self.options.needs_reference() {
            let assignments = self.waiting.keys();
            assignments.map(|&digest| self.prepare(digest)).collect()
        } else {
            self.similarity_jobs().cloned().collect()
        }
    }

    fn similarity_jobs(&self) -> impl Iterator<Item = &Job> {
        self.waiting
            .values()
            .flat_map(|waiting| waiting.similarity.values())
    }

    /// Whether an earlier result of this job may stand in for it, in a batch that uses the cache.
    pub fn reuses(&self, job: &Job) -> bool {
        !(self.refreeze && matches!(job, Job::Freeze { .. }))
    }

    /// Whether a cache may keep this job's result for other batches. A partial plan may use its
    /// class's cached pool, but must not store the pool that the whole class would then have to
    /// use.
    pub fn keeps(&self, job: &Job) -> bool {
        job.may_be_cached() && !(self.partial && matches!(job, Job::Freeze { .. }))
    }

    /// The distinct jobs that can start now that `job` has ended, except those behind a barrier. No
    /// job is the successor of two others.
    pub fn successors(&self, job: &Job, outcome: &Outcome) -> Vec<Job> {
        match (job, outcome) {
            (
                Job::Prepare { assignment, .. },
                Outcome::Prepare(Preparation::Ready {
                    prepared, warnings, ..
                }),
            ) => {
                let Some(waiting) = self.waiting.get(assignment) else {
                    return Vec::new();
                };
                let tests = waiting.programs.iter().map(|program| {
                    let subject = Subject {
                        assignment: *assignment,
                        prepared: *prepared,
                        files: program.files(),
                    };
                    self.job(JobKind::Test, subject)
                });
                let audit = notice::audit(*assignment, *prepared, warnings);
                tests
                    .chain(waiting.similarity.values().cloned())
                    .chain(audit.filter(|_| waiting.second_round))
                    .collect()
            }
            (
                Job::Freeze { class, candidates },
                Outcome::Freeze(
                    frozen @ Frozen {
                        pool: Some(pool), ..
                    },
                ),
            ) => {
                let open = candidates.open.iter();
                let contested = candidates.contested.iter();
                open.map(|(files, screening)| class.second(files, *screening, *pool))
                    .chain(contested.filter_map(|files| class.appeal(files, frozen)))
                    .collect()
            }
            (
                Job::Test { subject, .. },
                Outcome::Test {
                    build: Build::Ok,
                    tests,
                    binary,
                    ..
                },
            ) => {
                let has_passed = |case: &&Case| case.status == CaseStatus::Pass;
                let artifacts = Artifacts {
                    binary: *binary,
                    passed_tests: tests.cases.iter().take_while(has_passed).count(),
                    screened: None,
                };
                self.next_analysis(JobKind::Test, subject, artifacts)
            }
            // The proof runs even where the check has failed.
            (Job::Check { subject, artifacts }, _) => {
                let screened = match outcome {
                    Outcome::Check(checked) => checked.screened,
                    _ => None,
                };
                self.next_analysis(
                    JobKind::Check,
                    subject,
                    Artifacts {
                        screened,
                        ..*artifacts
                    },
                )
            }
            (_, Outcome::Index { index, .. }) => similarity::ranks(job, *index),
            _ => Vec::new(),
        }
    }

    /// The counters before any job has run, with the totals that hold if everything builds.
    pub fn progress(&self) -> Progress {
        let mut progress = Progress::default();
        progress.expect(
            JobKind::Similarity,
            similarity::count(self.similarity_jobs()),
        );
        if self.options.needs_reference() {
            let programs = self
                .waiting
                .values()
                .map(|waiting| waiting.programs.len())
                .sum();
            progress.expect(JobKind::Prepare, self.waiting.len());
            for kind in self.options.after_build().chain([JobKind::Test]) {
                progress.expect(kind, programs);
            }
        }
        progress
    }

    /// How many expected jobs of each kind will never run, now that `job` has ended like this.
    pub fn forgone(&self, job: &Job, outcome: &Outcome) -> Vec<(JobKind, u64)> {
        let later = self.options.after_build();
        match (job, outcome) {
            (_, Outcome::Prepare(Preparation::Ready { .. }) | Outcome::Index { .. })
            | (
                _,
                Outcome::Test {
                    build: Build::Ok, ..
                },
            ) => Vec::new(),
            (Job::Prepare { assignment, .. }, _) => {
                let Some(waiting) = self.waiting.get(assignment) else {
                    return Vec::new();
                };
                let kinds = later.chain([JobKind::Test]);
                kinds
                    .map(|kind| (kind, waiting.programs.len() as u64))
                    .chain([(
                        JobKind::Similarity,
                        similarity::count(waiting.similarity.values()) as u64,
                    )])
                    .filter(|&(_, count)| count > 0)
                    .collect()
            }
            (Job::Index { .. }, _) => {
                vec![(JobKind::Similarity, similarity::count([job]) as u64 - 1)]
            }
            (Job::Test { .. }, _) => later.map(|kind| (kind, 1)).collect(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn prepare(&self, assignment: Digest) -> Job {
        let inputs = self.options.after_build().next().is_some();
        Job::Prepare { assignment, inputs }
    }

    /// The job that follows a submission's job of this kind, if any does. They run in turn, so that each has the
    /// artifacts of those before it.
    fn next_analysis(&self, ended: JobKind, subject: &Subject, artifacts: Artifacts) -> Vec<Job> {
        let next = self.options.after_build().find(|&kind| kind > ended);
        Vec::from_iter(next.map(|kind| self.job_with(kind, subject.clone(), artifacts)))
    }

    /// The check, proof or test job of one submission.
    pub(crate) fn job(&self, kind: JobKind, subject: Subject) -> Job {
        self.job_with(kind, subject, Artifacts::default())
    }

    fn job_with(&self, kind: JobKind, subject: Subject, artifacts: Artifacts) -> Job {
        match kind {
            JobKind::Check => Job::Check { subject, artifacts },
            JobKind::Proof => Job::Proof {
                settled: (self.waiting.get(&subject.assignment))
                    .filter(|waiting| !waiting.settled.is_empty())
                    .and_then(|waiting| waiting.settled.get(&digest_of(&subject.files)).copied()),
                subject,
                methods: self.options.methods.clone(),
                artifacts,
            },
            _ => Job::Test {
                subject,
                run: self.options.asks(JobKind::Test),
            },
        }
    }
}
