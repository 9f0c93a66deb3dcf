//! `proofmark init`: drafts `input.ctd` and `assignment.toml`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use proofmark_course::{Entry, Loaded, load_assignments};
use proofmark_runner::Workbench;

use crate::desk::{Desk, say, write};

const GRAMMAR_NOTE: &str = "\
# Which inputs are valid, as drafted from {source}. It admits little that those do not show.
# Widen the bounds to what the task allows, and then run `proofmark lint`.
# A submission that fails on an input that this file admits loses points.
";

/// Nothing is set, so that a `course.toml` still applies.
const SETTINGS: &str = r#"# To use a setting, remove the `#` before it and before its [table].

# [build]
# flags = ["-std=gnu17", "-O1", "-Wall"]
# sources = ["main.c"]           # where one upload holds several exercises

# [limits]
# cpu_seconds = 2

# [output]
# compare = "tokens"             # ignores all spacing; "lines", the default, only that at line ends
# pattern = '(-?\d+)'            # compares only what this captures, so prompts may differ
# float_tolerance = 1e-6

# [tests]
# hidden = ["secret/*"]
# weights = { "large*" = 3 }

# [late]
# due = 2030-01-31T23:59:00+01:00
# percent_per_day = 10

# [gradebook]
# points = 100
"#;

#[derive(clap::Args)]
pub struct Args {
    /// A folder of assignments, or one assignment
    #[arg(default_value = ".")]
    course: PathBuf,
    /// Replace an input.ctd that is there
    #[arg(long)]
    force: bool,
}

pub fn run(Args { course, force }: Args) -> Result<ExitCode> {
    let (desk, mut status) = (Desk::new()?, ExitCode::SUCCESS);
    for Loaded { folder, entry, .. } in load_assignments(&course, &desk.blobs, false)? {
        if let Err(cause) = draft(&desk.bench(&entry.assignment)?, &folder, &entry, force)? {
            say(&format!(
                "{}: no input.ctd is drafted, since {cause}\nhelp: write one, as in `INT(1, 99, n) NEWLINE REP(n, SPACE) INT(0, 9) END NEWLINE`",
                entry.name
            ));
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}

/// The inner error says why there is no grammar.
fn draft(
    bench: &Workbench,
    folder: &Path,
    Entry { assignment, .. }: &Entry,
    force: bool,
) -> Result<Result<(), String>> {
    let [settings, grammar] = ["assignment.toml", "input.ctd"].map(|name| folder.join(name));
    let is_program = assignment.settings.function.is_none();
    let function = if is_program {
        bench.draft_function()?.ok().flatten()
    } else {
        None
    };
    match (settings.exists(), &function) {
        (true, Some(function)) => say(&format!(
            "{} is kept; the reference has no `main`, so add this:\n{function}",
            settings.display()
        )),
        (true, None) => say(&format!("{} is kept", settings.display())),
        (false, _) => {
            let function = function.as_ref().map(|table| {
                format!("\n# Guessed from the types and names: check each line.\n{table}")
            });
            write(
                &settings,
                SETTINGS.to_owned() + &function.unwrap_or_default(),
            )?;
            say(&format!("wrote {}", settings.display()));
        }
    }
    if !is_program || function.is_some() {
        return Ok(Ok(()));
    }
    if assignment.grammar.is_some() && !force {
        say(&format!(
            "{} is kept; `--force` replaces it",
            grammar.display()
        ));
        return Ok(Ok(()));
    }
    let (inputs, source) = match assignment.tests.is_empty() {
        true => (bench.probes()?, "runs of the reference on small values"),
        false => (Ok(bench.test_inputs()?), "the tests"),
    };
    let text = match inputs.map(|inputs| bench.infer_grammar(&inputs)) {
        Ok(inferred) => inferred?,
        Err(cause) => Err(cause),
    };
    if let Ok(text) = &text {
        write(&grammar, GRAMMAR_NOTE.replace("{source}", source) + text)?;
        say(&format!("wrote {}:\n{text}", grammar.display()));
    }
    Ok(text.map(drop))
}
