//! `proofmark verify`: one submission against one reference, explained in the terminal.
//!
//! The pair is graded as a course with one submission, by the loader, the pool and the runner of `grade`. Nothing is
//! cached, so that it cannot affect the real class's second round.

mod certificate;
mod explanation;
mod listing;
mod reproduction;

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use proofmark_local::authoring;
use proofmark_local::pair::Paths;
use proofmark_local::run_quietly;
use proofmark_model::verdict::Proof;
use proofmark_model::{Input, MemoryBlobs};
use proofmark_plan::{JobKind, Options, Plan, Row, Severity};
use proofmark_report::{notice_text, printable};
use proofmark_runner::Runner;

use crate::batch::Methods;
pub use reproduction::table as cases_table;

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 proved, 3 wrong, 4 undecided, 1 no verdict could be reached"
)]
pub struct Args {
    /// The teacher's solution: a .c file, a folder of sources, or an assignment's folder
    reference: PathBuf,
    /// The program to verify: a .c file, a folder, or a zip or tar archive
    submission: PathBuf,
    /// The folder with input.ctd, assignment.toml, tests/ and provided/ [default: the reference's]
    #[arg(long, value_name = "DIR")]
    assignment: Option<PathBuf>,
    /// Which inputs are valid, in place of input.ctd
    #[arg(long, value_name = "FILE")]
    input_ctd: Option<PathBuf>,
    /// In place of assignment.toml
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// In place of the course.toml above the assignment
    #[arg(long, value_name = "FILE")]
    course_settings: Option<PathBuf>,
    /// In place of tests/
    #[arg(long, value_name = "DIR")]
    tests: Option<PathBuf>,
    /// In place of provided/
    #[arg(long, value_name = "DIR")]
    provided: Option<PathBuf>,
    #[command(flatten)]
    methods: Methods,
    /// Write the failing standard input here, if there is one
    #[arg(long, value_name = "FILE")]
    save_input: Option<PathBuf>,
}

/// The exit status. 1 and 2 mean what they mean for every command.
#[derive(Clone, Copy)]
enum Status {
    Proved = 0,
    Wrong = 3,
    Undecided = 4,
}

impl Status {
    fn of(row: &Row) -> Self {
        let is_refuted = |proof: &Proof| matches!(proof, Proof::Refuted(_));
        let is_settled = |proof: &Proof| matches!(proof, Proof::Proved { .. } | Proof::Skipped);
        if row.build_failed()
            || !row.rules.is_empty()
            || !row.check.findings.is_empty()
            || row.proofs().any(is_refuted)
        {
            Self::Wrong
        } else if row.proofs().all(is_settled) {
            Self::Proved
        } else {
            Self::Undecided
        }
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let blobs = MemoryBlobs::default();
    let paths = Paths {
        reference: args.reference,
        submission: args.submission,
        assignment: args.assignment,
        input_ctd: args.input_ctd,
        settings: args.settings,
        course_settings: args.course_settings,
        tests: args.tests,
        provided: args.provided,
    };
    let pair = paths.load(&blobs)?;
    let options = Options {
        jobs: vec![JobKind::Test, JobKind::Check, JobKind::Proof],
        methods: args.methods.chosen,
    };
    let plan = Plan::new(pair.course(), options, &blobs)?;
    let results = run_quietly(&plan, &Runner::new()?, &blobs)?;
    for notice in plan.notices(&results) {
        ensure!(notice.severity != Severity::Error, notice.message);
        eprintln!("{}", notice_text(&notice));
    }
    let rows = plan.rows(&results, &blobs)?;
    let row = rows.first().context("the submission got no result")?;
    if let Some(cause) = &row.ungraded {
        bail!("there is no verdict: {cause}");
    }

    let mut saved = None;
    if let (Some(path), Some(input @ Input::Program { stdin, files, .. })) =
        (&args.save_input, witness(row))
    {
        fs::write(path, stdin).with_context(|| format!("cannot write {}", path.display()))?;
        for (name, bytes) in files {
            authoring::write(&reproduction::saved_files(path).join(name), bytes)?;
        }
        saved = Some((path.as_path(), input));
    }
    let text = explanation::of(row, &pair, &blobs, saved);
    // A closed pipe must not change the exit status.
    write!(io::stdout(), "{}", printable(&text)).ok();
    Ok(ExitCode::from(Status::of(row) as u8))
}

/// The first failing input that is shown.
fn witness(row: &Row) -> Option<&Input> {
    match &row.proof {
        Proof::Refuted(refutation) => Some(&refutation.witness),
        _ => row.check.findings.first().map(|finding| &finding.witness),
    }
}
