//! `proofmark man`: a man page for the program and one for each command, made from their help.
//!
//! A page names the environment variable of an option, and never holds its value.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap_mangen::Man;
use proofmark_local::authoring::write;

const SEE_ALSO: &str = r#".SH "SEE ALSO"
The manual starts at README.md, which the Debian package puts in
.IR /usr/share/doc/proofmark .
A course to try is examples/demo in the sources, or
.IR /usr/share/proofmark/demo .
"#;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the pages, such as ~/.local/share/man/man1
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(args: Args, whole: clap::Command) -> Result<ExitCode> {
    let mut whole = whole.disable_help_subcommand(true);
    // This gives each command its full name, such as `proofmark-tests-generate`.
    whole.build();
    write_pages(&whole, &args.folder)?;
    Ok(ExitCode::SUCCESS)
}

fn write_pages(command: &clap::Command, folder: &Path) -> Result<()> {
    let name = command.get_display_name().unwrap_or(command.get_name());
    // The generator's own synopsis would leave out the values of options.
    let usage = command.clone().render_usage().to_string();
    let usage = usage.trim_start_matches("Usage: ").to_owned();
    let page = Man::new(command.clone().override_usage(usage))
        .title(name.to_uppercase())
        // An empty date would be left out, and the later fields would move into its place.
        .date(" ")
        .source(concat!("proofmark ", env!("CARGO_PKG_VERSION")))
        .manual("User Commands");
    let mut text = Vec::new();
    page.render(&mut text)?;
    let text = String::from_utf8(text)?;
    let text = text.replace(".SH EXTRA\nExit status: ", ".SH \"EXIT STATUS\"\n");
    write(&folder.join(page.get_filename()), text + SEE_ALSO)?;
    let mut shown = command.get_subcommands().filter(|one| !one.is_hide_set());
    shown.try_for_each(|one| write_pages(one, folder))
}
