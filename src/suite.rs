//! `proofmark tests`: new tests, each with the reference's output.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use proofmark_course::{Assignment, Loaded, load_assignments, names};
use proofmark_local::authoring::{AuthoringSession, Proposal, generate, harvest, write};
use proofmark_model::{Blobs, Channel, Input};
use proofmark_report::earlier::read_rows;
use proofmark_runner::Trial;

use crate::terminal::say;
use crate::verify::cases_table;

/// How much of each part of a new test is shown.
const SHOWN_BYTES: usize = 40;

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
        if entry.assignment.has_only_unit_tests() {
            say(&format!(
                "{}: it has only unit tests, and those are written by hand",
                entry.name
            ));
            continue;
        }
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
            &session.blobs,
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
    blobs: &dyn Blobs,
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
            input => {
                let stem = folder.join(name);
                if !dry_run {
                    write_test(&stem, trial, blobs)?;
                }
                say(&format!(
                    "  {}.in: {}, {purpose}",
                    stem.display(),
                    input.summary(SHOWN_BYTES)
                ));
            }
        }
    }
    Ok(())
}

/// Writes each part of a program's test to `stem`, with the part's extension.
fn write_test(
    stem: &Path,
    Trial {
        input, expected, ..
    }: &Trial,
    blobs: &dyn Blobs,
) -> Result<()> {
    let Input::Program {
        stdin,
        argv,
        files,
        large_files,
    } = input
    else {
        return Ok(());
    };
    let part = |extension| stem.with_added_extension(extension);
    write(&part("in"), stdin)?;
    write(&part("out"), &expected.stdout)?;
    if !argv.is_empty() {
        write(
            &part("args"),
            shlex::try_join(argv.iter().map(String::as_str))? + "\n",
        )?;
    }
    for (path, bytes) in files {
        write(&part("files").join(path), bytes)?;
    }
    for (path, &digest) in large_files {
        write(&part("files").join(path), blobs.get(digest)?)?;
    }
    for (channel, text) in &expected.others {
        match channel {
            Channel::File(path) => write(&part("expect").join(path), text)?,
            _ => write(&part("err"), text)?,
        }
    }
    Ok(())
}
