//! The command line. Each command has a file of its own.

mod batch;
mod grade;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use proofmark_report::printable;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Grade a course on this machine
    Grade(grade::Args),
    /// The confined child process that reads a student's code
    #[command(name = "__analyse", hide = true)]
    Analyse,
}

fn main() -> ExitCode {
    let status = match Cli::parse().command {
        Command::Grade(args) => grade::run(args),
        Command::Analyse => return proofmark_analysis::serve(),
    };
    status.unwrap_or_else(|error| {
        eprintln!("error: {}", printable(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}
