//! The similarity jobs of an assignment, and each submission's share of their outcomes.
//!
//! A small class is one job. A large one is split so that it needs no barrier: the parts of
//! `Structure` are independent, and one `Index` releases the parts of `Rank`. The split depends on
//! nothing but the size of the class.

mod bugs;

use std::collections::BTreeMap;
use std::ops::Range;

use proofmark_course::{Assignment, Submission, is_earlier, text};
use proofmark_model::verdict::{Similarity, SimilarityStatus};
use proofmark_model::{BlobError, Blobs, Digest, Files, SourceRule, is_header, is_source};

use crate::plan::Planned;
use crate::{Finished, Job, JobKind, Outcome, Plan, Results};

/// The most submissions in a `Similarity` or a `Structure` job.
const PART: usize = 500;
/// Each `Rank` job reads the whole index, so their number must not grow with the class.
const MAX_RANKS: usize = 8;

/// The files of an assignment's submissions by id, under their real names.
pub type Programs = BTreeMap<String, Files>;

/// The key in [`Programs`] of the starter code and the provided files. No submission's id ends in `/`.
pub const HANDED_OUT: &str = "handed out/";

/// A source as it is compared and shown: without a byte order mark, and with `\n` at the end of each line.
pub fn plain_text(saved: &[u8]) -> Vec<u8> {
    let text = text::to_utf8(saved);
    // Text that is not valid UTF-8 was not decoded, so it may still start with a byte order mark.
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    let mut plain = Vec::with_capacity(text.len());
    for (at, &byte) in text.iter().enumerate() {
        match byte {
            b'\r' if text.get(at + 1) == Some(&b'\n') => {}
            b'\r' => plain.push(b'\n'),
            _ => plain.push(byte),
        }
    }
    plain
}

#[derive(Clone)]
pub(crate) struct Share {
    pub similarity: Similarity,
    pub cpu_seconds: f64,
    pub is_finished: bool,
}

impl Plan {
    /// Builds the `similarity` and `structures` jobs of a [`Planned`].
    pub(crate) fn compare(
        &mut self,
        assignment: &Assignment,
        submissions: &[Submission],
        earlier: &[Submission],
        blobs: &dyn Blobs,
    ) -> Result<(Option<Job>, Vec<Job>), BlobError> {
        let mut class = compared(submissions, assignment);
        let graded = class.len();
        if !self.options().asks(JobKind::Similarity) || graded == 0 {
            return Ok((None, Vec::new()));
        }
        class.extend(compared(earlier, assignment));
        let files = class[graded..]
            .iter()
            .flat_map(|submission| &submission.files);
        self.blobs.extend(files.flat_map(Files::values));
        let has_models = !assignment.reference.is_empty();
        let (assignment, submissions) =
            (self.store(assignment, blobs)?, self.store(&class, blobs)?);
        if graded <= PART {
            return Ok((
                Some(Job::Similarity {
                    assignment,
                    submissions,
                }),
                Vec::new(),
            ));
        }
        let mut structures = Vec::new();
        for part in class[..graded].chunks(PART).filter(|_| has_models) {
            let submissions = self.store(&part, blobs)?;
            structures.push(Job::Structure {
                assignment,
                submissions,
            });
        }
        Ok((
            Some(Job::Index {
                assignment,
                submissions,
                graded,
            }),
            structures,
        ))
    }

    /// What was handed in for this assignment, with any of earlier years that it was compared with, and what
    /// was [`HANDED_OUT`].
    pub fn programs(&self, assignment: &str, blobs: &dyn Blobs) -> Result<Programs, BlobError> {
        let mut programs = Programs::new();
        for entry in self.entries.iter().filter(|entry| entry.name == assignment) {
            if let Some(compared) = entry.compared(blobs)? {
                let mut handed_out = compared.starter;
                let provided = compared.provided.into_iter();
                handed_out.extend(provided.map(|(name, file)| (format!("provided/{name}"), file)));
                programs.insert(HANDED_OUT.into(), handed_out);
            }
            if let Some(Job::Similarity { submissions, .. } | Job::Index { submissions, .. }) =
                entry.similarity
            {
                let class = blobs.get_json::<Vec<Submission>>(submissions)?.into_iter();
                programs.extend(class.filter_map(|one| Some((one.id, one.files.ok()?))));
                continue;
            }
            for member in &entry.submissions {
                programs.insert(member.id.clone(), member.sources());
            }
        }
        Ok(programs)
    }
}

/// The submissions that are not rejected, without the sources of other exercises.
fn compared(submissions: &[Submission], assignment: &Assignment) -> Vec<Submission> {
    let rule = SourceRule::new(&assignment.settings.build.sources).ok();
    let belongs = |name: &str| {
        is_header(name) || is_source(name) && rule.as_ref().is_none_or(|rule| rule.compiles(name))
    };
    let mut compared = submissions.to_vec();
    compared.retain_mut(|submission| {
        let files = submission.files.as_mut();
        files
            .map(|files| files.retain(|name, _| belongs(name)))
            .is_ok()
    });
    compared
}

fn parts_to_rank(graded: usize) -> impl Iterator<Item = Range<usize>> {
    let parts = graded.div_ceil(PART).min(MAX_RANKS);
    (0..parts).map(move |part| part * graded / parts..(part + 1) * graded / parts)
}

/// The successors of an `Index` job that has stored `index`.
pub(crate) fn ranks(job: &Job, index: Digest) -> Vec<Job> {
    let &Job::Index {
        assignment,
        submissions,
        graded,
    } = job
    else {
        return Vec::new();
    };
    let rank = |part| Job::Rank {
        assignment,
        submissions,
        index,
        part,
    };
    parts_to_rank(graded).map(rank).collect()
}

/// Counts these jobs and their successors.
pub(crate) fn count<'a>(jobs: impl IntoIterator<Item = &'a Job>) -> usize {
    let with_successors = |job: &Job| match job {
        Job::Index { graded, .. } => 1 + parts_to_rank(*graded).count(),
        _ => 1,
    };
    jobs.into_iter().map(with_successors).sum()
}

impl Planned {
    /// The assignment as the similarity jobs read it.
    pub(crate) fn compared(&self, blobs: &dyn Blobs) -> Result<Option<Assignment>, BlobError> {
        self.compared
            .map(|digest| blobs.get_json(digest))
            .transpose()
    }

    /// The submissions of earlier years that the class is compared with.
    pub(crate) fn earlier(&self, blobs: &dyn Blobs) -> Result<Vec<Submission>, BlobError> {
        let Some(Job::Similarity { submissions, .. } | Job::Index { submissions, .. }) =
            self.similarity
        else {
            return Ok(Vec::new());
        };
        let mut class: Vec<Submission> = blobs.get_json(submissions)?;
        class.retain(|submission| is_earlier(&submission.id));
        Ok(class)
    }

    /// The similarity jobs that are known so far, in three lists. Each list that is not empty
    /// covers the class in order.
    pub(crate) fn similarity_jobs(&self, results: &Results) -> [Vec<Job>; 3] {
        let ranks = self.similarity.iter().flat_map(|job| {
            match results.get(&job.id()).map(|it| &it.outcome) {
                Some(Outcome::Index { index, .. }) => ranks(job, *index),
                _ => Vec::new(),
            }
        });
        [
            Vec::from_iter(self.similarity.clone()),
            self.structures.clone(),
            ranks.collect(),
        ]
    }

    /// Builds results for the similarity jobs from which [`Self::shares`] would return `shares`.
    pub(crate) fn results_of(&self, shares: Vec<Share>) -> Results {
        let mut results = Results::new();
        let Some(whole) = self.similarity.as_ref().filter(|_| !shares.is_empty()) else {
            return results;
        };
        let cpu_seconds = shares.iter().map(|share| share.cpu_seconds).sum();
        let all: Vec<_> = shares.into_iter().map(|share| share.similarity).collect();
        let blank = |part: &[Similarity]| {
            let blanks = part.iter().map(|one| Similarity {
                status: one.status,
                ..Similarity::default()
            });
            Finished {
                outcome: Outcome::Similarity(blanks.collect()),
                cpu_seconds: 0.0,
            }
        };
        results.extend(
            self.structures
                .iter()
                .map(Job::id)
                .zip(all.chunks(PART).map(blank)),
        );
        let outcome = match *whole {
            // No job will read the index, so any name will do for it.
            Job::Index {
                submissions: index,
                graded,
                ..
            } => {
                let parts = parts_to_rank(graded).map(|part| blank(&all[part]));
                results.extend(ranks(whole, index).iter().map(Job::id).zip(parts));
                Outcome::Index { index, all }
            }
            _ => Outcome::Similarity(all),
        };
        results.insert(
            whole.id(),
            Finished {
                outcome,
                cpu_seconds,
            },
        );
        results
    }

    /// One share for each submission that is not rejected. The list is empty if similarity was not
    /// requested.
    pub(crate) fn shares(&self, results: &Results) -> Vec<Share> {
        let accepted = self
            .submissions
            .iter()
            .filter(|member| member.files.is_ok());
        let graded = self.similarity.as_ref().map_or(0, |_| accepted.count());
        let nothing = Share {
            similarity: Similarity::default(),
            cpu_seconds: 0.0,
            is_finished: true,
        };
        let mut shares = vec![nothing; graded];
        for jobs in self.similarity_jobs(results) {
            for (number, job) in jobs.iter().enumerate() {
                let part = &mut shares[match job {
                    Job::Structure { .. } => number * PART..graded.min((number + 1) * PART),
                    Job::Rank { part, .. } => part.clone(),
                    _ => 0..graded,
                }];
                let Some(finished) = results.get(&job.id()) else {
                    part.iter_mut().for_each(|share| share.is_finished = false);
                    continue;
                };
                match &finished.outcome {
                    Outcome::Similarity(all) | Outcome::Index { all, .. }
                        if all.len() == part.len() =>
                    {
                        for (share, more) in part.iter_mut().zip(all) {
                            share.similarity.absorb(more.clone());
                            share.cpu_seconds += finished.cpu_seconds / all.len() as f64;
                        }
                    }
                    _ => part.iter_mut().for_each(|share| {
                        share.similarity.status = SimilarityStatus::InternalError
                    }),
                }
            }
        }
        shares
    }
}
