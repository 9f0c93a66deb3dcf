//! `proofmark bench`: grades a course afresh, and shows where the CPU time goes.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use proofmark_local::bench::{Benchmark, Line, measure};

use crate::batch::Selection;

#[derive(clap::Args)]
#[command(mut_arg("no_cache", |arg| arg.hide(true)), mut_arg("refreeze", |arg| arg.hide(true)))]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// How many jobs run at once [default: one for each CPU]
    #[arg(long, value_name = "N")]
    slots: Option<NonZeroUsize>,
}

pub fn run(Args { selection, slots }: Args) -> Result<ExitCode> {
    let Benchmark {
        lines,
        cpu: total,
        elapsed,
        rows,
    } = measure(|blobs| selection.plan(blobs), slots)?;
    let submissions = rows.len();
    let mut text = format!(
        "{:<11}{:<17}{:>8}{:>9}{:>15}{:>7}\n",
        "job", "stage", "count", "CPU s", "ms/submission", "share"
    );
    for Line {
        job,
        stage,
        count,
        cpu,
    } in lines
    {
        let (count, seconds) = (
            count.map_or(String::new(), |count| count.to_string()),
            cpu.as_secs_f64(),
        );
        let (each, share) = (
            seconds * 1e3 / submissions.max(1) as f64,
            100.0 * cpu.div_duration_f64(total),
        );
        text += &format!("{job:<11}{stage:<17}{count:>8}{seconds:>9.2}{each:>15.1}{share:>6.1}%\n");
    }
    writeln!(
        io::stdout(),
        "{text}\n{submissions} submissions in {:.1} s",
        elapsed.as_secs_f64()
    )?;
    let ungraded = rows.iter().filter(|row| row.ungraded.is_some()).count();
    ensure!(
        ungraded == 0,
        "{ungraded} submissions were not graded, so these figures are too low; `proofmark grade` says why"
    );
    Ok(ExitCode::SUCCESS)
}
