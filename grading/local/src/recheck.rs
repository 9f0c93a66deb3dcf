//! Walks the rows of a grading, and has the runner check each certificate and replay each witness.

use std::collections::BTreeMap;
use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::{Context, Result, bail};
use proofmark_model::verdict::{Build, Finding, Proof};
use proofmark_model::{Digest, MemoryBlobs};
use proofmark_plan::{Job, JobKind, Options, Outcome, Plan, Preparation, Row, Subject};
use proofmark_runner::{JobContext, Part, Rechecker, Runner, Unconfirmed};
use proofmark_search::Questions;

/// The results of rechecking some rows.
#[derive(Default)]
pub struct Tally {
    pub certificates: usize,
    pub witnesses: usize,
    pub questions: usize,
    /// Each message names its row and its verdict.
    pub failures: Vec<String>,
}

struct Recheck<'r> {
    runner: Runner,
    plan: Plan,
    blobs: MemoryBlobs,
    smt_lib: Option<&'r Path>,
}

/// With `smt_lib`, each solver question that a proof rests on is written into that folder.
pub fn recheck(
    course: &Path,
    rows: &[Row],
    smt_lib: Option<&Path>,
    slots: NonZeroUsize,
) -> Result<Tally> {
    let (runner, blobs) = (Runner::new()?, MemoryBlobs::default());
    // A class that was only compared needs no reference.
    let mut options = Options::default();
    if rows.iter().all(|row| row.build == Build::Skipped) {
        options.jobs.push(JobKind::Similarity);
    }
    if let Some(folder) = smt_lib {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    }
    let course = proofmark_course::load(course, &blobs, options.needs_reference())?;
    let recheck = Recheck {
        plan: Plan::new(course, options, &blobs)?,
        runner,
        blobs,
        smt_lib,
    };

    let prepared = recheck.prepare(rows, slots)?;
    let mut total = Tally::default();
    for tally in in_parallel(rows, slots, |row| recheck.row(row, &prepared)) {
        let tally = tally?;
        total.certificates += tally.certificates;
        total.witnesses += tally.witnesses;
        total.questions += tally.questions;
        total.failures.extend(tally.failures);
    }
    Ok(total)
}

/// The results are in the order of the items.
fn in_parallel<I: Sync, T: Send>(
    items: &[I],
    slots: NonZeroUsize,
    work: impl Fn(&I) -> T + Sync,
) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let take = || {
        let position = next.fetch_add(1, Ordering::Relaxed);
        Some((position, work(items.get(position)?)))
    };
    let done: BTreeMap<_, _> = thread::scope(|scope| {
        let spawn = |_| scope.spawn(|| Vec::from_iter(std::iter::from_fn(take)));
        let threads = Vec::from_iter((0..slots.get()).map(spawn)).into_iter();
        threads
            .flat_map(|it| it.join().expect("a check has panicked"))
            .collect()
    });
    done.into_values().collect()
}

fn has_evidence(row: &Row) -> bool {
    let is_decided = |proof: &Proof| matches!(proof, Proof::Proved { .. } | Proof::Refuted(_));
    !row.check.findings.is_empty() || row.proofs().any(is_decided)
}

impl Recheck<'_> {
    /// Prepares each assignment that has something to check. Inputs are generated only where that infers the grammar.
    fn prepare(&self, rows: &[Row], slots: NonZeroUsize) -> Result<BTreeMap<Digest, Digest>> {
        let mut wanted = BTreeMap::new();
        for row in rows.iter().filter(|row| has_evidence(row)) {
            if let Ok((assignment, _)) = self.plan.inputs_of(row) {
                wanted.insert(assignment, row);
            }
        }
        if !wanted.is_empty() {
            self.runner.require_sanitizers()?;
        }
        let prepare = |&(assignment, row): &(Digest, &Row)| {
            let inputs = row.inputs_inferred;
            let job = Job::Prepare { assignment, inputs };
            match self.runner.run(&job, &self.blobs)?.outcome {
                Outcome::Prepare(Preparation::Ready { prepared, .. }) => Ok((assignment, prepared)),
                Outcome::Prepare(Preparation::Broken { message }) => {
                    bail!("{} is broken: {message}", row.assignment)
                }
                _ => bail!("{} could not be prepared", row.assignment),
            }
        };
        let prepared = in_parallel(&Vec::from_iter(wanted), slots, prepare);
        prepared.into_iter().collect()
    }

    fn row(&self, row: &Row, prepared: &BTreeMap<Digest, Digest>) -> Result<Tally> {
        let (mut tally, name) = (
            Tally::default(),
            format!("{}/{}", row.assignment, row.submission),
        );
        let subject = match self.plan.inputs_of(row) {
            Ok((assignment, files)) if has_evidence(row) => Subject {
                assignment,
                prepared: prepared[&assignment],
                files,
            },
            found => {
                (tally.failures).extend(found.err().map(|mismatch| format!("{name}: {mismatch}")));
                return Ok(tally);
            }
        };
        let context = JobContext::new(&self.runner, &self.blobs, subject.assignment)?;
        let context = context.without_shrinking();
        context.adopt(subject.prepared)?;
        let rechecker = Rechecker::new(&context, &subject)?;
        let mut fail = |what: String, why: Unconfirmed| {
            tally.failures.push(format!("{name}: {what}: {why}"));
        };

        for finding in &row.check.findings {
            match rechecker.finding(&as_compiled(finding, row, &subject)) {
                Ok(()) => tally.witnesses += 1,
                Err(why) => fail(
                    format!("the finding at {}:{}", finding.file, finding.line),
                    why,
                ),
            }
        }
        let classmate = |digest| self.plan.program(subject.assignment, digest);
        for (part, verdict) in Part::each(&row.proof, &row.properties, &row.shape) {
            let label = match part {
                Part::Proof => "proof".into(),
                Part::Property(property) => format!("property {property}"),
                Part::Shape => "shape".into(),
            };
            match verdict {
                Proof::Proved { .. } => {
                    match rechecker.proof(part, verdict, &classmate, self.smt_lib.is_some()) {
                        Ok(questions) => {
                            tally.certificates += 1;
                            tally.questions += self.write(row, &label, &questions)?;
                        }
                        Err(why) => fail(label, why),
                    }
                }
                Proof::Refuted(refutation) => match rechecker.refutation(part, refutation) {
                    Ok(()) => tally.witnesses += 1,
                    Err(why) => fail(label, why),
                },
                _ => {}
            }
        }
        Ok(tally)
    }

    /// Writes one file for each question, and counts them.
    fn write(&self, row: &Row, label: &str, questions: &Questions) -> Result<usize> {
        let Some(folder) = self.smt_lib else {
            return Ok(0);
        };
        let stem = [&row.assignment, &row.submission, &label.replace(' ', "-")];
        let stem = stem.map(|name| safe_name(name)).join(".");
        let mut count = 0;
        for script in questions.scripts() {
            count += 1;
            let path = folder.join(format!("{stem}.{count:05}.smt2"));
            fs::write(&path, script).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(count)
    }
}

/// A submission's only file is compiled under a standard name, and its row has the student's name for it.
fn as_compiled(finding: &Finding, row: &Row, subject: &Subject) -> Finding {
    let mut names = row.provenance.sources.keys().zip(subject.files.keys());
    let compiled = names.find(|(own, _)| **own == finding.file);
    Finding {
        file: compiled.map_or(&finding.file, |(_, name)| name).clone(),
        ..finding.clone()
    }
}

/// Makes a name safe for use in a file name. A name that had to be changed gets a hash, so that two never collide.
fn safe_name(name: &str) -> String {
    const MOST_CHARACTERS: usize = 60;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let plain = name.chars().map(|c| if is_plain(c) { c } else { '_' });
    match String::from_iter(plain.take(MOST_CHARACTERS)) {
        plain if plain == name => plain,
        plain => format!("{plain}~{:.8}", Digest::of(name.as_bytes()).to_string()),
    }
}
