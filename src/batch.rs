//! The flags that choose a batch's work, and what is printed when the batch has ended.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use proofmark_model::{Blobs, Method};
use proofmark_plan::{JobKind, Options, Plan, Row, Severity};
use proofmark_report::earlier::Earlier;
use proofmark_report::{Graded, ResultsFolder, printable};

use crate::earlier::Relation;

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

/// Prints whose score moves and the summary, and writes the results to any `out`, whose records `earlier` must have.
/// Fails if an assignment was not graded.
pub fn conclude(
    graded: &Graded,
    out: Option<ResultsFolder>,
    earlier: &Earlier,
    relation: &Relation,
    blobs: &dyn Blobs,
) -> Result<ExitCode> {
    let mut text = proofmark_report::summary(&graded.rows, &graded.notices);
    let is_graded = |row: &&Row| {
        graded
            .assignment_metadata
            .iter()
            .any(|it| it.name == row.assignment)
    };
    if earlier.rows.iter().any(|row| is_graded(&row)) {
        let [earlier, rows] =
            [&earlier.rows, &graded.rows].map(|rows| rows.iter().filter(is_graded));
        text += &format!("\n{}\n", proofmark_report::moves(earlier, rows));
    }
    match out {
        Some(out) => {
            let page = out.path().join("index.html");
            let records =
                graded.records(&earlier.records, relation.only.is_empty(), &relation.drop)?;
            let kept = graded.write(out, Some(&records), &relation.drop, blobs)?;
            if !kept.is_empty() {
                let names = printable(&Vec::from_iter(kept).join(", "));
                text += &format!(
                    "\nkept from earlier gradings, and counted in totals.csv: {names}; `--drop` removes one\n"
                );
            }
            text += &format!("\nreport: {}", page.display());
        }
        None => text += "\nnothing was written",
    }
    // The results are on disk, so a closed pipe is not an error.
    writeln!(io::stdout(), "{text}").ok();

    let errors = graded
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
