//! A course as its jobs and rows will need it: what a plan holds, and how it is made.
//!
//! A plan never changes, so any number of coordinators can hold a copy and agree.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use proofmark_course::{Assignment, Course, Entry, Register, Submission};
use proofmark_model::settings::{Gradebook, Tests, Weights};
use proofmark_model::{BlobError, Blobs, Digest, Files, Method, is_source};
use serde::{Deserialize, Serialize};

use crate::program::Program;
use crate::{Job, JobId, JobKind, Tool, UnitGlobs};

/// The name under which a submission of one file is compiled, so that identical ones share their
/// jobs and no student's file name reaches another's result.
pub const SINGLE_FILE: &str = "submission.c";

/// A submission's files as the jobs see them, and the real name of the one that became [`SINGLE_FILE`].
pub fn as_compiled(mut files: Files, assignment: &Assignment) -> (Files, Option<String>) {
    let name_is_free = |name: &str| {
        let mut provided = assignment.provided.keys();
        provided.all(|path| path.rsplit('/').next() != name.rsplit('/').next())
    };
    if files.len() == 1
        && (files.keys()).all(|name| is_source(name) && name_is_free(name))
        && name_is_free(SINGLE_FILE)
        && assignment.settings.build.sources.is_empty()
        && let Some((name, digest)) = files.pop_first()
    {
        return ([(SINGLE_FILE.into(), digest)].into(), Some(name));
    }
    (files, None)
}

/// Names a program by its content.
pub fn digest_of(files: &Files) -> Digest {
    Digest::of(&serde_json::to_vec(files).expect("paths are strings"))
}

/// The jobs and proof methods that the teacher asked for. An empty list means all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    pub jobs: Vec<JobKind>,
    pub methods: Vec<Method>,
}

impl Options {
    pub fn asks(&self, kind: JobKind) -> bool {
        self.jobs.is_empty() || self.jobs.contains(&kind)
    }

    /// Whether anything is compiled, which needs a reference.
    pub fn needs_reference(&self) -> bool {
        self.asks(JobKind::Test) || self.after_build().next().is_some()
    }

    pub(crate) fn after_build(&self) -> impl Iterator<Item = JobKind> {
        let kinds = [JobKind::Check, JobKind::Proof];
        kinds.into_iter().filter(|&kind| self.asks(kind))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub(crate) version: Version,
    pub(crate) name: String,
    pub(crate) options: Options,
    pub(crate) entries: Vec<Planned>,
    /// The jobs that wait for each preparation, by assignment digest. Assignments with equal
    /// content share one preparation.
    pub(crate) waiting: BTreeMap<Digest, Waiting>,
    pub(crate) blobs: BTreeSet<Digest>,
    /// Whether each class draws its pool anew, although a cache holds one.
    pub refreeze: bool,
    /// In a regrade, what the rows take from earlier ones: a `Kept`, as JSON.
    pub(crate) kept: Option<Digest>,
    /// Whether the plan grades only a few submissions of a class.
    pub(crate) partial: bool,
}

/// Refuses to read a stored plan of another format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "u32", try_from = "u32")]
pub(crate) struct Version;

impl From<Version> for u32 {
    fn from(_: Version) -> Self {
        Plan::VERSION
    }
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(found: u32) -> Result<Self, String> {
        let known = Plan::VERSION;
        (found == known).then_some(Self).ok_or_else(|| {
            format!("the plan has format {found}, but this proofmark reads format {known}")
        })
    }
}

/// One assignment, with all that its rows need and its jobs must not see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Planned {
    pub name: String,
    pub assignment: Digest,
    /// The digest of the assignment without its tests. It is set only if a proof does not depend on
    /// them.
    pub basis: Option<Digest>,
    /// The assignment as the similarity jobs read it. It is set even if there is no submission to
    /// compare yet.
    pub compared: Option<Digest>,
    pub weights: Weights,
    /// `[rules] cost`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rules_cost: Option<f64>,
    pub tests: Tests,
    #[serde(default, skip_serializing_if = "UnitGlobs::is_empty")]
    pub unit_globs: UnitGlobs,
    pub gradebook: Gradebook,
    /// A `Register`, as JSON.
    pub register: Digest,
    /// The only submissions that a regrade grades.
    pub selected: Option<BTreeSet<String>>,
    pub warnings: Vec<String>,
    pub submissions: Vec<Member>,
    /// A `Similarity` or an `Index` of the submissions that are not rejected, in their order.
    pub similarity: Option<Job>,
    /// If `similarity` is an `Index`, the `Structure` job of each part, in order.
    pub structures: Vec<Job>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Member {
    pub id: String,
    /// The files as the jobs see them, or the reason for rejecting the submission.
    pub files: Result<Files, String>,
    /// What the student called the file that jobs see as `SINGLE_FILE`.
    pub real_name: Option<String>,
}

/// The work that waits for an assignment's `Prepare` job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Waiting {
    pub programs: BTreeSet<Program>,
    pub similarity: BTreeMap<JobId, Job>,
    pub second_round: bool,
    /// Whether that round settles disputes. A plan of version 0.1.0 has none of their jobs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub disputes: bool,
    /// The `Settled` of some programs, by their digests.
    pub settled: BTreeMap<Digest, Digest>,
    /// What the assignment's builds need besides gcc.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub tools: BTreeSet<Tool>,
}

impl Plan {
    pub const VERSION: u32 = 3;

    /// Stores the JSON blobs that the jobs name.
    pub fn new(course: Course, mut options: Options, blobs: &dyn Blobs) -> Result<Self, BlobError> {
        options.jobs.sort();
        options.jobs.dedup();
        options.methods.sort();
        options.methods.dedup();
        let mut plan = Self {
            version: Version,
            name: course.name,
            options,
            entries: Vec::new(),
            waiting: BTreeMap::new(),
            blobs: BTreeSet::new(),
            refreeze: false,
            kept: None,
            partial: false,
        };
        for entry in course.entries {
            plan.add(entry, blobs)?;
        }
        Ok(plan)
    }

    fn add(&mut self, entry: Entry, blobs: &dyn Blobs) -> Result<(), BlobError> {
        let mut assignment = entry.assignment;
        self.blobs.extend(assignment.blobs());
        let unit_globs = UnitGlobs::of(&assignment);
        let settings = &mut assignment.settings;
        let (weights, tests, gradebook) = (
            take(&mut settings.score),
            take(&mut settings.tests),
            take(&mut settings.gradebook),
        );
        let rules_cost = settings.rules.cost.take();
        settings.late = Default::default();
        let register = self.store(&entry.register, blobs)?;
        let mut untested = assignment.clone();
        untested.tests.clear();
        // Students often hand the unit tests back in. Beside a program, a file of the same name may be their own.
        if !assignment.has_only_unit_tests() {
            let unit = take(&mut untested.unit).into_iter();
            (untested.starter).extend(unit.map(|(path, file)| (format!("unit/{path}"), file)));
        }
        untested
            .settings
            .function
            .iter_mut()
            .for_each(|function| function.cases.clear());

        let is_compared = self.options.asks(JobKind::Similarity);
        let compared = is_compared
            .then(|| self.store(&untested, blobs))
            .transpose()?;
        let (similarity, structures) =
            self.compare(&untested, &entry.submissions, &entry.earlier, blobs)?;
        for read in [&mut assignment, &mut untested] {
            read.starter.clear();
            read.settings.similarity = Default::default();
        }
        let digest = self.store(&assignment, blobs)?;

        let members = entry.submissions.into_iter();
        let submissions: Vec<_> = members.map(|one| Member::new(one, &assignment)).collect();
        let waiting = self.waiting.entry(digest).or_default();
        // A witness among inferred inputs costs nothing, so it is not worth a second round.
        let has_inputs = assignment.states_inputs();
        waiting.second_round = has_inputs && self.options.asks(JobKind::Proof);
        waiting.disputes = waiting.second_round;
        if self.options.needs_reference() {
            waiting.tools = Tool::needed_by(&assignment.settings.build);
        }
        for files in submissions.iter().flat_map(|member| &member.files) {
            self.blobs.extend(files.values());
            waiting.programs.insert(files.into());
        }
        let by_id = similarity.iter().chain(&structures);
        let by_id = by_id.map(|job| (job.id(), job.clone()));
        waiting.similarity.extend(by_id);
        self.entries.push(Planned {
            name: entry.name,
            assignment: digest,
            basis: has_inputs.then_some(Digest::of(&serde_json::to_vec(&untested)?)),
            compared,
            weights,
            rules_cost,
            tests,
            unit_globs,
            gradebook,
            register,
            selected: None,
            warnings: entry.warnings,
            submissions,
            similarity,
            structures,
        });
        Ok(())
    }

    pub(crate) fn store(
        &mut self,
        value: &impl Serialize,
        blobs: &dyn Blobs,
    ) -> Result<Digest, BlobError> {
        let digest = blobs.put_json(value)?;
        self.blobs.insert(digest);
        Ok(digest)
    }

    /// The id of each submission that is to be graded, once for each assignment.
    pub fn graded_ids(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().flat_map(|entry| {
            let is_selected =
                |id: &&str| entry.selected.as_ref().is_none_or(|ids| ids.contains(*id));
            entry
                .submissions
                .iter()
                .map(|member| &*member.id)
                .filter(is_selected)
        })
    }

    /// The course's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn assignment_names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| &*entry.name)
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The assignment's name and the submission's id, if the plan has exactly one submission.
    pub fn only_submission(&self) -> Option<(&str, &str)> {
        let entry = self
            .entries
            .iter()
            .find(|entry| !entry.submissions.is_empty())?;
        (self.submissions() == 1).then(|| (&*entry.name, &*entry.submissions[0].id))
    }

    /// The number of rows.
    pub fn submissions(&self) -> usize {
        self.entries
            .iter()
            .map(|entry| entry.submissions.len())
            .sum()
    }

    /// Every blob that the jobs and the rows read, once each, except those that jobs make.
    pub fn blobs(&self) -> Vec<Digest> {
        self.blobs.iter().copied().collect()
    }
}

impl Planned {
    pub fn register(&self, blobs: &dyn Blobs) -> Result<Register, BlobError> {
        blobs.get_json(self.register)
    }

    /// The assignment, with the settings restored that only the rows need, such as its weights.
    pub fn assignment(&self, blobs: &dyn Blobs) -> Result<Assignment, BlobError> {
        let mut assignment: Assignment = blobs.get_json(self.assignment)?;
        assignment.settings.score = self.weights;
        assignment.settings.rules.cost = self.rules_cost;
        assignment.settings.tests = self.tests.clone();
        assignment.settings.gradebook = self.gradebook.clone();
        Ok(assignment)
    }

    pub fn grades(&self, member: &Member) -> bool {
        self.selected
            .as_ref()
            .is_none_or(|ids| ids.contains(&member.id))
    }
}

impl Member {
    /// The submission's files, under the names that the student gave them.
    pub fn sources(&self) -> Files {
        let files = self.files.iter().flatten();
        files
            .map(|(name, &digest)| (self.real_name.as_ref().unwrap_or(name).clone(), digest))
            .collect()
    }

    fn new(submission: Submission, assignment: &Assignment) -> Self {
        let Submission { id, files } = submission;
        let (files, real_name) = match files.map(|files| as_compiled(files, assignment)) {
            Ok((files, real_name)) => (Ok(files), real_name),
            Err(reason) => (Err(reason), None),
        };
        Self {
            id,
            files,
            real_name,
        }
    }
}
