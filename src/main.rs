//! The command line: arguments and printing. Each command has a file of its own, and `batch`, `config`, `earlier`,
//! `remote`, `server`, `terminal` and `wait` hold the flags and the output that several commands share.

mod batch;
mod bench;
mod cancel;
mod completions;
mod config;
mod coordinator;
mod doctor;
mod earlier;
mod erase;
mod export;
mod fit;
mod grade;
mod gradebook;
mod init;
mod lint;
mod man;
mod purge;
mod recheck;
mod regrade;
mod remote;
mod server;
mod status;
mod submit;
mod suite;
mod terminal;
mod verify;
mod wait;
mod worker;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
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
    /// Draft an assignment's grammars and assignment.toml from its reference and tests
    Init(init::Args),
    /// Check an assignment's files before anybody is graded
    Lint(lint::Args),
    /// Add tests, from the reference or from the inputs on which the class fails
    #[command(subcommand)]
    Tests(suite::Command),
    /// Fill in a gradebook from Canvas, Moodle or Blackboard
    Gradebook(gradebook::Args),
    /// Prove or refute one submission, and explain the verdict
    Verify(verify::Args),
    /// Check every stored certificate and replay every witness again, with no search
    Recheck(recheck::Args),
    /// Fit the [score] weights to your own grades for some submissions
    Fit(fit::Args),
    /// Grade a course afresh, and show where the CPU time goes
    Bench(bench::Args),
    /// Serve a cluster's queue, which lives in Redis
    Coordinator(coordinator::Args),
    /// Run a cluster's jobs on this machine
    Worker(worker::Args),
    /// Grade a course on a cluster, and print the batch id
    Submit(submit::Args),
    /// Show how far a batch has come, or the whole cluster
    Status(status::Args),
    /// Write a finished batch's results
    Export(export::Args),
    /// Grade a batch again after a change, and show whose score moves
    Regrade(regrade::Args),
    /// Drop a batch's unfinished jobs
    Cancel(remote::Target),
    /// Delete a batch from the cluster, with its sources and results
    Purge(remote::Target),
    /// Delete one learner's work from every batch of a course
    Erase(erase::Args),
    /// Say what this machine lacks for grading
    Doctor(doctor::Args),
    /// Print the script with which a shell completes these commands
    Completions(completions::Args),
    /// Write the man pages into a folder
    Man(man::Args),
    /// The confined child process that reads a student's code
    #[command(name = "__analyse", hide = true)]
    Analyse,
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("error: {}", printable(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

fn run() -> anyhow::Result<ExitCode> {
    match Cli::from_arg_matches(&config::parse(Cli::command())?)?.command {
        Command::Grade(args) => grade::run(args),
        Command::Init(args) => init::run(args),
        Command::Lint(args) => lint::run(args),
        Command::Tests(command) => suite::run(command),
        Command::Gradebook(args) => gradebook::run(args),
        Command::Regrade(args) => regrade::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Recheck(args) => recheck::run(args),
        Command::Fit(args) => fit::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Coordinator(args) => coordinator::run(args),
        Command::Worker(args) => worker::run(args),
        Command::Submit(args) => submit::run(args),
        Command::Status(args) => status::run(args),
        Command::Export(args) => export::run(args),
        Command::Cancel(target) => cancel::run(target),
        Command::Purge(target) => purge::run(target),
        Command::Erase(args) => erase::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Completions(args) => completions::run(args, &Cli::command()),
        Command::Man(args) => man::run(args, Cli::command()),
        Command::Analyse => Ok(proofmark_search::serve()),
    }
}
