//! How a batch begins and ends, on this machine and on a cluster alike.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use proofmark_course::Blobs;
use proofmark_plan::{JobKind, Method, Notice, Options, Plan, Row, Severity};

/// What to grade, and how.
#[derive(clap::Args)]
pub struct Selection {
    /// A folder of assignments, or one assignment
    pub course: PathBuf,
    /// The kinds of job to run [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = job_kind())]
    pub jobs: Vec<JobKind>,
    /// The proof methods to try [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub methods: Vec<Method>,
    /// Ignore earlier results
    #[arg(long)]
    pub no_cache: bool,
    /// Draw each second round's pool anew from the whole class, which may change earlier grades
    #[arg(long)]
    pub refreeze: bool,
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

impl Selection {
    /// Loads the course into `blobs` and plans it.
    pub fn plan(&self, blobs: &dyn Blobs) -> Result<Plan> {
        let options = Options {
            jobs: self.jobs.clone(),
            methods: self.methods.clone(),
        };
        let course = proofmark_course::load(&self.course, blobs, options.needs_reference())?;
        let mut plan = Plan::new(course, options, blobs)?;
        plan.refreeze = self.refreeze;
        Ok(plan)
    }
}

/// Writes the results to `out` and prints the summary. Fails if an assignment was not graded.
pub fn conclude(
    out: &Path,
    plan: &Plan,
    rows: &[Row],
    notices: &[Notice],
    blobs: &dyn Blobs,
) -> Result<ExitCode> {
    proofmark_report::write(out, plan.name(), rows, notices)?;
    proofmark_report::write_similarity(out, rows, |name| plan.programs(name, blobs), blobs)?;
    let (summary, report) = (
        proofmark_report::summary(rows, notices),
        out.join("index.html"),
    );
    // The results are on disk, so a reader that has gone away changes nothing.
    writeln!(io::stdout(), "{summary}\nreport: {}", report.display()).ok();

    let errors = notices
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
