//! Puts the outcomes of jobs together into one row for each submission.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};

use proofmark_model::settings::Standing;
use proofmark_model::verdict::{
    Build, Check, CheckStatus, Proof, Screening, Similarity, Tests, TestsStatus,
};
use proofmark_model::{BlobError, Blobs, Digest, Files};

use proofmark_course::{Assignment, Register};

use crate::class::{is_contested, is_open, refuting};
use crate::plan::{Member, Planned};

use crate::similarity::Share;
use crate::{
    Candidates, CpuSeconds, Earned, Job, JobKind, Outcome, Plan, Preparation, Provenance, Remark,
    Results, Revision, Row, SINGLE_FILE, Subject, adjustment, attention, digest_of, standings,
    witness,
};

const LOST_DISPUTE: &str = "Its wrong answer may be one that the class disputed. Those programs are no longer in the \
                            course or in the cache, so put them back and pass `--refreeze`.";
const UNFINISHED: &str = "grading did not finish";
const LEFT_OUT: &str = "`--only` left it out, and it has no earlier result";
const MISFIT: &str = "the job's outcome does not fit the job";

impl Plan {
    /// Builds one row for each submission, sorted by assignment and id. Where a job has not
    /// finished, as in a cancelled batch, the row says so and has no score.
    pub fn rows(&self, results: &Results, blobs: &dyn Blobs) -> Result<Vec<Row>, BlobError> {
        let mut rows = Vec::with_capacity(self.submissions());
        let mut kept = self.kept(blobs)?;
        for entry in &self.entries {
            let assignment: Assignment = blobs.get_json(entry.assignment)?;
            let assembly = Assembly {
                plan: self,
                entry,
                standings: standings(
                    &entry.tests,
                    assignment.test_names(),
                    self.unit_tests(entry, results),
                ),
                register: entry.register(blobs)?,
                floors: kept.floors.remove(&entry.name).unwrap_or_default(),
                assignment,
                results,
                authors: OnceCell::new(),
            };
            let shared = assembly.shared_attention();
            let has_lost_dispute = self.has_lost_dispute(entry.assignment, &kept.rows, results);
            let mut shares = entry.shares(results).into_iter();
            for member in &entry.submissions {
                let share = member.files.as_ref().ok().and_then(|_| shares.next());
                let mut row = if entry.grades(member) {
                    assembly.row(member, share, blobs)?
                } else {
                    Row {
                        ungraded: Some(LEFT_OUT.into()),
                        ..assembly.skipped(member)
                    }
                };
                let doubts = [shared.clone(), std::mem::take(&mut row.receipt.doubts)].concat();
                row.attention = attention::of(&row, &assembly.assignment, &doubts);
                if has_lost_dispute && is_contested(&row.proof) {
                    row.attention.push(LOST_DISPUTE.into());
                }
                rows.push(row);
            }
        }
        // Kept rows come first, so that deduplication prefers them to the rows of left-out
        // submissions.
        rows.splice(0..0, kept.rows);
        rows.sort_by(|a, b| a.key().cmp(&b.key()));
        rows.dedup_by(|a, b| a.key() == b.key());
        rows.chunk_by_mut(|a, b| a.assignment == b.assignment)
            .for_each(attention::mark_failed_builds);
        self.note_shared_bugs(&mut rows, blobs)?;
        Ok(rows)
    }
}

struct Assembly<'a> {
    plan: &'a Plan,
    entry: &'a Planned,
    assignment: Assignment,
    standings: BTreeMap<String, Standing>,
    register: Register,
    /// The lowest score that each submission may get.
    floors: BTreeMap<String, f64>,
    results: &'a Results,
    /// For each program, the id of the first submission that has it.
    authors: OnceCell<HashMap<Digest, &'a str>>,
}

impl Assembly<'_> {
    /// The `attention` sentences that apply to every score of the assignment.
    fn shared_attention(&self) -> Vec<String> {
        let prepare = self.plan.prepare(self.entry.assignment);
        let remarks = match self.results.get(&prepare.id()).map(|it| &it.outcome) {
            Some(Outcome::Prepare(Preparation::Ready { warnings, .. })) => &warnings[..],
            _ => &[],
        };
        attention::of_assignment(
            &self.assignment,
            self.plan.options().asks(JobKind::Test) && self.entry.weights.tests > 0.0,
            remarks.iter().filter_map(Remark::attention),
        )
    }

    fn row(
        &self,
        member: &Member,
        share: Option<Share>,
        blobs: &dyn Blobs,
    ) -> Result<Row, BlobError> {
        let options = self.plan.options();
        let mut row = self.skipped(member);
        self.fill(&mut row, member, share);
        if let Some(name) = &member.real_name {
            row.rename_file(SINGLE_FILE, name);
        }
        if options.asks(JobKind::Proof) {
            witness::override_proof(&mut row, &self.assignment, blobs)?;
            witness::override_shape(&mut row);
        }
        if row.has_internal_error() {
            row.ungraded = Some("a job failed inside proofmark; grade again".into());
        }
        if row.ungraded.is_none() {
            row.score = Earned::of(&row, &self.assignment).score(&self.entry.weights, options);
        }
        adjustment::charge_rules(&mut row, self.entry.rules_cost.unwrap_or(100.0));
        adjustment::apply(
            &mut row,
            self.floors.get(&member.id).copied(),
            self.register.overrides.get(&member.id),
        );
        Ok(row)
    }

    fn skipped(&self, member: &Member) -> Row {
        let properties = self.assignment.settings.properties.iter();
        Row {
            schema: Row::SCHEMA,
            assignment: self.entry.name.clone(),
            submission: member.id.clone(),
            receipt: self
                .register
                .receipts
                .get(&member.id)
                .cloned()
                .unwrap_or_default(),
            score: None,
            adjustments: Vec::new(),
            floor: None,
            ungraded: None,
            pending: Vec::new(),
            build: Build::Skipped,
            tests: Tests {
                total: self.standings.len(),
                ..Tests::default()
            },
            check: Check::default(),
            proof: Proof::Skipped,
            properties: properties
                .map(|property| (property.name.clone(), Proof::Skipped))
                .collect(),
            shape: Proof::Skipped,
            rules: Vec::new(),
            attention: Vec::new(),
            shared_failure: None,
            similarity: Similarity::default(),
            inputs_inferred: false,
            provenance: Provenance {
                sources: member.sources(),
                assignment: Some(self.entry.assignment),
                ..Provenance::default()
            },
            cpu_seconds: CpuSeconds::default(),
        }
    }

    fn fill(&self, row: &mut Row, member: &Member, share: Option<Share>) {
        let mut prepared = None;
        if self.plan.options().needs_reference() {
            match self.outcome(&self.plan.prepare(self.entry.assignment), row) {
                Some((
                    Outcome::Prepare(Preparation::Ready {
                        prepared: digest,
                        inferred,
                        ..
                    }),
                    _,
                )) => {
                    prepared = Some(*digest);
                    row.inputs_inferred = inferred.is_some();
                }
                Some((Outcome::Prepare(Preparation::Broken { message }), _)) => {
                    // The rest may quote the reference, which a student must not see.
                    let cause = message.lines().next().unwrap_or_default();
                    row.ungraded = Some(format!("the assignment is broken: {cause}"));
                    return;
                }
                Some((other, _)) => return self.fail_build(row, other),
                None => return,
            }
        }
        let files: &Files = match &member.files {
            Ok(files) => files,
            Err(reason) => {
                let message = reason.clone();
                row.build = Build::Rejected { message };
                return;
            }
        };
        if let Some(share) = share {
            row.similarity = share.similarity;
            row.cpu_seconds.similarity = to_milliseconds(share.cpu_seconds);
            row.ungraded = (!share.is_finished).then(|| UNFINISHED.into());
            row.pending
                .extend((!share.is_finished).then_some(JobKind::Similarity));
        }
        let Some(prepared) = prepared else { return };
        let subject = Subject {
            assignment: self.entry.assignment,
            prepared,
            files: files.clone(),
        };
        self.test(row, &subject);
        if row.build == Build::Ok {
            self.check(row, &subject);
            self.proof(row, &subject);
        }
    }

    /// The job's outcome and CPU seconds. If the job has not finished, this marks the row as
    /// ungraded.
    fn outcome(&self, job: &Job, row: &mut Row) -> Option<(&Outcome, f64)> {
        let finished = self.results.get(&job.id());
        if finished.is_none() {
            row.ungraded = Some(UNFINISHED.into());
            row.pending.push(job.kind());
        }
        finished.map(|finished| (&finished.outcome, finished.cpu_seconds))
    }

    fn asked(&self, kind: JobKind, subject: &Subject, row: &mut Row) -> Option<(&Outcome, f64)> {
        let asked = kind == JobKind::Test || self.plan.options().asks(kind);
        let job = asked.then(|| self.plan.job(kind, subject.clone()))?;
        let (outcome, cpu_seconds) = self.outcome(&job, row)?;
        Some((outcome, to_milliseconds(cpu_seconds)))
    }

    fn fail_build(&self, row: &mut Row, outcome: &Outcome) {
        let message = fault(outcome);
        row.build = Build::InternalError { message };
        if self.plan.options().asks(JobKind::Test) {
            row.tests.status = TestsStatus::InternalError;
        }
    }

    fn test(&self, row: &mut Row, subject: &Subject) {
        let Some((outcome, cpu_seconds)) = self.asked(JobKind::Test, subject, row) else {
            return;
        };
        row.cpu_seconds.test = cpu_seconds;
        let Outcome::Test {
            build,
            tests,
            slowest,
            notes,
            ..
        } = outcome
        else {
            return self.fail_build(row, outcome);
        };
        row.build = build.clone();
        row.rules = notes.rules.clone();
        row.attention = attention::of_notes(notes, tests);
        row.provenance.not_compiled = notes.not_compiled.clone();
        row.provenance.unused = notes.unused.clone();
        if tests.status != TestsStatus::Skipped {
            row.tests = tests.clone();
        }
        row.cpu_seconds.slowest_test = *slowest;
        for case in &mut row.tests.cases {
            let Some(standing) = self.standings.get(&case.name) else {
                continue;
            };
            (case.weight, case.hidden) = (
                Some(standing.weight).filter(|&weight| weight != 1.0),
                standing.is_hidden,
            );
        }
    }

    fn check(&self, row: &mut Row, subject: &Subject) {
        let Some((outcome, cpu_seconds)) = self.asked(JobKind::Check, subject, row) else {
            return;
        };
        row.cpu_seconds.check = cpu_seconds;
        match outcome {
            Outcome::Check(checked) => row.check = checked.check.clone(),
            other => {
                row.check.status = CheckStatus::InternalError {
                    message: fault(other),
                }
            }
        }
    }

    fn proof(&self, row: &mut Row, subject: &Subject) {
        let Some((outcome, cpu_seconds)) = self.asked(JobKind::Proof, subject, row) else {
            return;
        };
        row.cpu_seconds.proof = cpu_seconds;
        if let Outcome::Proof(proofs) = outcome {
            row.proof = proofs.proof.clone();
            row.properties.extend(proofs.properties.clone());
            row.shape = proofs.shape.clone();
            return self.second_round(row, subject, proofs.screening);
        }
        row.proofs_mut().for_each(|proof| {
            *proof = Proof::InternalError {
                message: fault(outcome),
            }
        });
        if self.assignment.settings.shape.is_none() {
            row.shape = Proof::Skipped;
        }
    }

    fn second_round(&self, row: &mut Row, subject: &Subject, screening: Screening) {
        let Some(class) = self.plan.class(subject.assignment, subject.prepared) else {
            return;
        };
        let is_open = is_open(&row.proof) && refuting(&row.check.findings).is_none();
        if !(is_open || class.disputes && is_contested(&row.proof)) {
            return;
        }
        let mut last = self.outcome(&class.freeze(Candidates::default()), row);
        if let Some((Outcome::Freeze(frozen), _)) = last {
            let job = match is_open {
                true => (frozen.pool).map(|pool| class.second(&subject.files, screening, pool)),
                false => class.appeal(&subject.files, frozen),
            };
            last = job.and_then(|job| self.outcome(&job, row));
        }
        match last {
            Some((Outcome::Second(revision), cpu_seconds)) => {
                row.cpu_seconds.proof = to_milliseconds(row.cpu_seconds.proof + cpu_seconds);
                self.revise(row, revision);
            }
            Some((other, _)) => {
                let message = fault(other);
                row.proof = Proof::InternalError { message };
            }
            None => {}
        }
    }

    fn revise(&self, row: &mut Row, revision: &Revision) {
        // A fault costs the same whichever round finds it.
        if let Some(finding) = &revision.finding
            && !matches!(
                row.check.status,
                CheckStatus::Skipped | CheckStatus::InternalError { .. }
            )
        {
            row.check.status = CheckStatus::Bugs;
            row.check.findings.push(finding.clone());
            let findings = &mut row.check.findings;
            findings.sort_by_key(|finding| (finding.file.clone(), finding.line, finding.kind));
        }
        match (&row.proof, &revision.proof) {
            (Proof::Proved { assumes: old, .. }, Some(Proof::Proved { assumes: new, .. }))
                if new.len() >= old.len() => {}
            (_, Some(proof)) => row.proof = proof.clone(),
            (_, None) => {}
        }
        if let Proof::Proved {
            through: Some(through),
            ..
        } = &mut row.proof
            && through.alternative.is_none()
        {
            through.submission = self.author(through.stone).map(String::from);
        }
    }

    fn author(&self, program: Digest) -> Option<&str> {
        let authors = self.authors.get_or_init(|| {
            let members = self.entry.submissions.iter().rev();
            members
                .filter_map(|member| Some((digest_of(member.files.as_ref().ok()?), &*member.id)))
                .collect()
        });
        authors.get(&program).copied()
    }
}

fn fault(outcome: &Outcome) -> String {
    match outcome {
        Outcome::InternalError(message) => message.clone(),
        _ => MISFIT.into(),
    }
}

fn to_milliseconds(seconds: f64) -> f64 {
    (seconds * 1000.0).round() / 1000.0
}
