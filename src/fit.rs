//! `proofmark fit`: the `[score]` weights that come closest to the teacher's own grades.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use proofmark_report::{fit_weights, printable};

#[derive(clap::Args)]
pub struct Args {
    /// A folder of assignments, or one assignment
    course: PathBuf,
    /// A CSV file with the columns submission and grade, and assignment if there are several
    grades: PathBuf,
    /// The folder that `grade`, `submit` or `export` wrote for this course
    #[arg(long, value_name = "DIR")]
    results: PathBuf,
    /// The best possible grade [default: 100]
    #[arg(long, value_name = "N")]
    out_of: Option<f64>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let warn = |text: String| eprintln!("{}", printable(&format!("warning: {text}")));
    let text = fit_weights(&args.course, &args.results, &args.grades, args.out_of, warn)?;
    io::stdout().write_all(printable(&text).as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
