//! How a batch begins and ends, on this machine and on a cluster alike.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use proofmark_model::{Blobs, Method};
use proofmark_plan::{
    AssignmentMetadata, JobKind, Notice, Options, Plan, Progress, Record, Row, Severity,
};
use proofmark_report::{ProgressDisplay, Report, ResultsFolder, printable};

use crate::earlier::{self, Relation};

/// What to grade, and how.
#[derive(clap::Args)]
pub struct Selection {
    /// A folder of assignments, or one assignment
    pub course: PathBuf,
    /// The kinds of job to run [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = job_kind())]
    pub jobs: Vec<JobKind>,
    #[command(flatten)]
    pub methods: Methods,
    /// Ignore earlier results
    #[arg(long)]
    pub no_cache: bool,
    /// Draw each second round's pool anew from the whole class, which may change earlier grades
    #[arg(long)]
    pub refreeze: bool,
}

#[derive(clap::Args)]
pub struct Methods {
    /// The proof methods to try [default: all but pdsc_synthesis]
    #[arg(long = "methods", value_name = "LIST", value_delimiter = ',', value_parser = method())]
    pub chosen: Vec<Method>,
}

fn method() -> impl TypedValueParser<Value = Method> {
    PossibleValuesParser::new(Method::ALL.map(Method::name)).try_map(|name| name.parse::<Method>())
}

fn job_kind() -> impl TypedValueParser<Value = JobKind> {
    let kinds = [
        JobKind::Test,
        JobKind::Check,
        JobKind::Proof,
        JobKind::Similarity,
    ];
    PossibleValuesParser::new(kinds.map(JobKind::name)).try_map(|name| name.parse::<JobKind>())
}

/// Loads the course into `blobs` and plans it.
pub fn plan(course: &Path, options: Options, blobs: &dyn Blobs) -> Result<Plan> {
    let course = proofmark_course::load(course, blobs, options.needs_reference())?;
    Ok(Plan::new(course, options, blobs)?)
}

impl Selection {
    pub fn plan(&self, blobs: &dyn Blobs) -> Result<Plan> {
        let options = Options {
            jobs: self.jobs.clone(),
            methods: self.methods.chosen.clone(),
        };
        let mut plan = plan(&self.course, options, blobs)?;
        plan.refreeze = self.refreeze;
        Ok(plan)
    }
}

/// Fails unless there is exactly one student, as Gradescope's `results.json` requires.
pub fn require_one_student<'s>(submissions: impl Iterator<Item = &'s str>) -> Result<()> {
    anyhow::ensure!(
        BTreeSet::from_iter(submissions).len() == 1,
        "`--gradescope` takes a course with the submission of exactly one student"
    );
    Ok(())
}

/// A batch whose last job has ended while the user watched.
pub struct Ended {
    pub record: Record,
    pub progress: Progress,
    pub display: ProgressDisplay,
}

impl Ended {
    /// Shows the last notices, and the jobs' totals.
    pub fn graded(mut self, blobs: &dyn Blobs) -> Result<Graded> {
        let (graded, jobs) = (Graded::new(self.record, blobs)?, self.progress.sum());
        self.display.notices(&graded.notices);
        self.display.print(&format!(
            "jobs: {} run in {:.1} CPU seconds, {} from the cache",
            jobs.done - jobs.cached,
            jobs.cpu_seconds,
            jobs.cached
        ));
        Ok(graded)
    }
}

/// A batch that has ended, with all that its report is made from.
pub struct Graded {
    pub record: Record,
    pub rows: Vec<Row>,
    pub notices: Vec<Notice>,
    pub assignment_metadata: Vec<AssignmentMetadata>,
}

impl Graded {
    pub fn new(record: Record, blobs: &dyn Blobs) -> Result<Self> {
        let Record {
            plan,
            results,
            toolchains,
        } = &record;
        let mut rows = plan.rows(results, blobs)?;
        // A row that a regrade kept already lists its toolchain.
        let fresh = rows
            .iter_mut()
            .filter(|row| row.provenance.tools.is_empty());
        fresh.for_each(|row| row.provenance.tools.clone_from(toolchains));
        Ok(Self {
            rows,
            notices: plan.notices(results),
            assignment_metadata: plan.assignment_metadata(results, blobs)?,
            record,
        })
    }

    /// Writes the report and the tables, with this `record.json.gz`. Returns the other assignments that `out` keeps.
    pub fn write(
        &self,
        out: &ResultsFolder,
        record: Option<&[u8]>,
        dropped: &[String],
        blobs: &dyn Blobs,
    ) -> Result<BTreeSet<String>> {
        let plan = &self.record.plan;
        let report = Report {
            course: plan.name(),
            options: plan.options(),
            programs: &|name| plan.programs(name, blobs),
            rows: &self.rows,
            notices: &self.notices,
            assignment_metadata: &self.assignment_metadata,
            record,
            dropped,
        };
        Ok(out.write(&report, blobs)?)
    }

    /// For each assignment that `out` will hold, the newest record of its whole class.
    fn records(&self, out: &ResultsFolder, relation: &Relation) -> Result<Vec<u8>> {
        let earlier = earlier::read_records(out.path());
        let newest = relation.only.is_empty().then_some(&self.record);
        let mut covered = BTreeSet::from_iter(relation.drop.iter().map(String::as_str));
        earlier::packed(newest.into_iter().chain(&earlier).filter(|record| {
            let before = covered.len();
            covered.extend(record.plan.assignment_names());
            covered.len() > before
        }))
    }

    /// Gradescope's `results.json`.
    pub fn write_gradescope(&self, path: &Path, blobs: &dyn Blobs) -> Result<()> {
        let (rows, options) = (&self.rows, self.record.plan.options());
        require_one_student(rows.iter().map(|row| &*row.submission))?;
        Ok(proofmark_report::write_gradescope(
            path,
            rows,
            &self.assignment_metadata,
            options,
            blobs,
        )?)
    }

    /// Prints whose score moves and the summary, and writes the results to any `out`. Fails if an assignment was not graded.
    pub fn conclude(
        &self,
        out: Option<ResultsFolder>,
        earlier: &[Row],
        relation: &Relation,
        blobs: &dyn Blobs,
    ) -> Result<ExitCode> {
        let mut text = proofmark_report::summary(&self.rows, &self.notices);
        let is_graded = |row: &&Row| {
            self.assignment_metadata
                .iter()
                .any(|it| it.name == row.assignment)
        };
        if earlier.iter().any(|row| is_graded(&row)) {
            let [earlier, rows] = [earlier, &self.rows].map(|rows| rows.iter().filter(is_graded));
            text += &format!("\n{}\n", proofmark_report::moves(earlier, rows));
        }
        match out {
            Some(out) => {
                let kept = self.write(
                    &out,
                    Some(&self.records(&out, relation)?),
                    &relation.drop,
                    blobs,
                )?;
                if !kept.is_empty() {
                    let names = printable(&Vec::from_iter(kept).join(", "));
                    text += &format!(
                        "\nkept from earlier gradings, and counted in totals.csv: {names}; `--drop` removes one\n"
                    );
                }
                text += &format!("\nreport: {}", out.path().join("index.html").display());
            }
            None => text += "\nnothing was written",
        }
        // The results are on disk, so a closed pipe is not an error.
        writeln!(io::stdout(), "{text}").ok();

        let errors = self
            .notices
            .iter()
            .filter(|notice| notice.severity == Severity::Error);
        let broken: Vec<_> = errors.map(|notice| notice.assignment.as_str()).collect();
        anyhow::ensure!(
            broken.is_empty(),
            "nobody was graded on {}; the report says why",
            broken.join(", ")
        );
        Ok(ExitCode::SUCCESS)
    }
}
