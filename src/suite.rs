//! `proofmark tests`: new tests, each with the reference's output.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use proofmark_course::{Assignment, Loaded, load_assignments, names};
use proofmark_local::authoring::{AuthoringSession, Proposal, generate, harvest, write};
use proofmark_model::Input;
use proofmark_report::earlier::read_rows;

use crate::terminal::say;
use crate::verify::cases_table;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a suite from the reference, which reaches as much of it as can be
    Generate(Args),
    /// Turn the inputs on which passing submissions fail into the few tests that catch the most
    Harvest {
        #[command(flatten)]
        args: Args,
        /// The folder that `grade`, `submit` or `export` wrote for this course
        #[arg(long, value_name = "DIR")]
        results: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct Args {
    /// A folder of assignments, or one assignment
    #[arg(default_value = ".")]
    course: PathBuf,
    /// The most tests to add to each assignment
    #[arg(long, value_name = "N", default_value_t = 10)]
    most: usize,
    /// Show the tests, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(command: Command) -> Result<ExitCode> {
    let session = AuthoringSession::new()?;
    let (args, stem, rows) = match command {
        Command::Generate(args) => (args, "generated", None),
        Command::Harvest { args, results } => (args, "harvested", Some(read_rows(&results)?)),
    };
    let assignments = load_assignments(&args.course, &session.blobs, rows.is_some())?;
    for Loaded { folder, entry, .. } in assignments {
        let ready = session
            .prepare(&entry.assignment, rows.is_none())
            .with_context(|| entry.name.clone())?;
        let (proposals, summary) = match &rows {
            None => generate(&ready, args.most)?,
            Some(rows) => harvest(&ready.context, rows, &entry, args.most)?,
        };
        say(&format!("{}: {summary}", entry.name));
        keep(
            &proposals,
            &entry.assignment,
            &names::locate(&folder, "tests"),
            stem,
            args.dry_run,
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Writes the tests under unused names. A function's tests are only printed, since they belong in its settings.
fn keep(
    proposals: &[Proposal],
    assignment: &Assignment,
    folder: &Path,
    stem: &str,
    dry_run: bool,
) -> Result<()> {
    let taken = assignment.test_names();
    let free = (1..)
        .map(|number| format!("{stem}-{number}"))
        .filter(|name| !taken.contains(name));
    if proposals
        .iter()
        .any(|(trial, _)| matches!(trial.input, Input::Call(_)))
    {
        say("add these to `cases` under [function]:");
    }
    for ((trial, purpose), name) in proposals.iter().zip(free) {
        match &trial.input {
            Input::Call(args) => say(&format!("  {},  # {purpose}", cases_table(args))),
            Input::Program { stdin, .. } => {
                let path = folder.join(format!("{name}.in"));
                if !dry_run {
                    write(&path, stdin)?;
                    write(&path.with_extension("out"), &trial.expected.stdout)?;
                }
                let (start, rest) = stdin.split_at(stdin.len().min(40));
                say(&format!(
                    "  {}: \"{}\"{}, {purpose}",
                    path.display(),
                    start.escape_ascii(),
                    if rest.is_empty() { "" } else { "…" }
                ));
            }
        }
    }
    Ok(())
}
