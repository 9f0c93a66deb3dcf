//! `proofmark doctor`: what this machine lacks for grading, with one line for each need.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use proofmark_local::{cache, memory, slots_or_cpus};
use proofmark_report::printable;
use proofmark_runner::{Supply, try_needs};

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 grading works, perhaps with warnings, 1 it does not")]
pub struct Args {
    /// How many jobs would run at once [default: one for each CPU]
    #[arg(long, value_name = "N")]
    slots: Option<NonZeroUsize>,
    /// Where earlier results would be kept [default: ~/.cache/proofmark]
    #[arg(long, value_name = "DIR", env = "PROOFMARK_CACHE_DIR")]
    cache_dir: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let slots = slots_or_cpus(args.slots);
    let mut needs = try_needs();
    let cache = cache::try_writing(args.cache_dir).map_err(|error| format!("{error:#}"));
    needs.push(("cache", cache.map_or_else(Supply::Lacking, Supply::Met)));
    needs.push(("memory", memory::for_slots(slots.get())));

    let mut lacking = Vec::new();
    for (name, supply) in &needs {
        let (word, text) = match supply {
            Supply::Met(found) => ("ok", found.as_str()),
            Supply::Short(cause) => ("warning", cause.as_str()),
            Supply::Lacking(cause) => {
                lacking.push(*name);
                ("error", cause.as_str())
            }
            Supply::Untried => ("untried", "it depends on what is lacking above"),
        };
        let start = format!("{word:9}{name:18}");
        let indent = format!("\n{}", " ".repeat(start.len()));
        let text = printable(text.trim_end()).replace('\n', &indent);
        // The exit status is the answer, also when the reader has gone away.
        writeln!(io::stdout(), "{start}{text}").ok();
    }
    ensure!(
        lacking.is_empty(),
        "this machine cannot grade; see above: {}",
        lacking.join(", ")
    );
    Ok(ExitCode::SUCCESS)
}
