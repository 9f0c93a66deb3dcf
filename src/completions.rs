//! `proofmark completions`: the script with which a shell completes commands and options.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(args: Args, whole: &clap::Command) -> Result<ExitCode> {
    // The generators offer hidden commands too, and clap cannot remove one.
    let shown = whole.get_subcommands().filter(|one| !one.is_hide_set());
    let mut command = clap::Command::new("proofmark")
        .version(env!("CARGO_PKG_VERSION"))
        .subcommands(shown.cloned());
    // They also panic if they cannot write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "proofmark", &mut script);
    match io::stdout().write_all(&script) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        written => written.context("cannot write the script")?,
    }
    Ok(ExitCode::SUCCESS)
}
