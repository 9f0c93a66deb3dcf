//! `proofmark gradebook`: the grades, in the sheet that the LMS takes back.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use proofmark_report::earlier::{read_headings, read_rows};
use proofmark_report::{fill_gradebook, printable};

#[derive(clap::Args)]
pub struct Args {
    /// The folder that `grade`, `submit` or `export` wrote
    results: PathBuf,
    /// Canvas's gradebook, Moodle's grading worksheet, Blackboard's Grade Center or Brightspace's grades, as CSV
    sheet: PathBuf,
    /// Where to write the sheet with its grades
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Fill in this assignment alone
    #[arg(long, value_name = "NAME")]
    assignment: Option<String>,
    /// The title of the column, which several assignments share by their points [default: `[gradebook] column`, or its folder's name]
    #[arg(long, value_name = "TITLE")]
    column: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let rows = read_rows(&args.results)?;
    let mut headings = read_headings(&args.results)?;
    if let Some(name) = &args.assignment {
        headings.retain(|heading| heading.assignment == *name);
        ensure!(
            !headings.is_empty(),
            "the results have no assignment `{name}`"
        );
    }
    for heading in &mut headings {
        heading.column = args.column.clone().or(heading.column.take());
    }
    let filled = fill_gradebook(&args.sheet, &rows, &headings)?;
    fs::write(&args.out, filled.text)
        .with_context(|| format!("cannot write {}", args.out.display()))?;
    eprintln!("{}", printable(&filled.remarks.join("\n")));
    Ok(ExitCode::SUCCESS)
}
