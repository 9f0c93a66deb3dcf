//! `proofmark recheck`: checks every stored certificate and replays every witness again, with no search.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use proofmark_local::recheck::recheck;
use proofmark_local::slots_or_cpus;
use proofmark_report::earlier::read_rows;
use proofmark_report::printable;

#[derive(clap::Args)]
pub struct Args {
    /// The folder of assignments, or the one assignment, that was graded
    course: PathBuf,
    /// The folder that `grade`, `submit` or `export` wrote
    #[arg(value_name = "RESULTS_DIR")]
    results: PathBuf,
    /// Also write each solver question that a proof rests on, as an SMT-LIB file that must be `unsat`
    #[arg(long, value_name = "DIR")]
    smt_lib: Option<PathBuf>,
    /// How many submissions are checked at once [default: one for each CPU]
    #[arg(long, value_name = "N")]
    slots: Option<NonZeroUsize>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (rows, slots) = (read_rows(&args.results)?, slots_or_cpus(args.slots));
    let total = recheck(&args.course, &rows, args.smt_lib.as_deref(), slots)?;

    let mut text = String::from_iter(total.failures.iter().map(|it| format!("failed: {it}\n")));
    text += &format!(
        "rows: {}; certificates confirmed: {}; witnesses confirmed: {}; failures: {}",
        rows.len(),
        total.certificates,
        total.witnesses,
        total.failures.len()
    );
    if let Some(folder) = &args.smt_lib {
        text += &format!(
            "\nsolver questions: {}, in {}",
            total.questions,
            folder.display()
        );
    }
    writeln!(io::stdout(), "{}", printable(&text)).ok();
    ensure!(total.failures.is_empty(), "the results are not confirmed");
    Ok(ExitCode::SUCCESS)
}
