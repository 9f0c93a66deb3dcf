//! Drafts an assignment's grammars and `assignment.toml` from its reference and tests.

use std::path::Path;

use anyhow::Result;
use proofmark_course::Assignment;
use proofmark_course::names::locate;
use proofmark_model::InputSource;
use proofmark_model::settings::{Description, Function};

use super::{AuthoringSession, write};

const GRAMMAR_NOTE: &str = "\
# Which {what}, as drafted from {source}.
# It admits little that those do not show.
# Widen the bounds to what the task allows, delete each ASSERT that holds only by chance, and add
# the conditions that are missing. Then remove the next line, and run `proofmark lint`.
# draft
# While that line is there, a failure on an input from this file is reported but costs no points.
# Once it is removed, such a failure costs points.
";

const FUNCTION_NOTE: &str = "\
# This table is guessed from the types and names of the reference. Check each line, then remove the
# line that says \"draft\", and run `proofmark lint`. While that line is there, a failure on generated
# arguments is reported but costs no points. Once it is removed, such a failure costs points.
# draft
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
# zone = "Europe/Paris"
# percent_per_day = 10

# [gradebook]
# points = 100
"#;

/// Writes the drafts into `folder`, and tells `say` of each. The inner error says what could not be drafted, and why.
pub fn draft(
    session: &AuthoringSession,
    folder: &Path,
    assignment: &Assignment,
    force: bool,
    say: impl Fn(&str),
) -> Result<Result<(), String>> {
    let settings = locate(folder, "assignment.toml");
    let is_program = assignment.settings.function.is_none() && !assignment.has_only_unit_tests();
    let function = match is_program {
        true => draft_function(session, assignment)?,
        false => None,
    };
    let table = function.as_ref().and_then(|table| table.as_deref().ok());
    match (settings.exists(), table) {
        (true, Some(table)) => say(&format!(
            "{} is kept; the reference has no `main`, so add this:\n{table}",
            settings.display()
        )),
        (true, None) => say(&format!("{} is kept", settings.display())),
        (false, _) => {
            let table = table.map(|table| format!("\n{table}"));
            write(&settings, SETTINGS.to_owned() + &table.unwrap_or_default())?;
            say(&format!("wrote {}", settings.display()));
        }
    }
    if let Some(function) = function {
        return Ok(function.map(drop).map_err(|cause| {
            format!("the reference has no `main`, but no [function] table is drafted, since the one that its types suggest is rejected:\n{cause}")
        }));
    }
    if !is_program {
        return Ok(Ok(()));
    }
    draft_grammars(session, folder, assignment, force, say)
}

/// Writes a grammar for each part of the input that has none.
fn draft_grammars(
    session: &AuthoringSession,
    folder: &Path,
    assignment: &Assignment,
    force: bool,
    say: impl Fn(&str),
) -> Result<Result<(), String>> {
    let path_of = |part: &InputSource| match part {
        InputSource::File(path) => locate(folder, "files").join(format!("{path}.ctd")),
        _ => locate(folder, &part.grammar_path()),
    };
    let kept = if force {
        Default::default()
    } else {
        assignment.stated_grammars()
    };
    for part in kept.keys() {
        say(&format!(
            "{} is kept; `--force` replaces it",
            path_of(part).display()
        ));
    }
    if kept.contains_key(&InputSource::Stdin) && assignment.first_undescribed().is_none() {
        return Ok(Ok(()));
    }
    let context = session.job_context(assignment)?;
    let (inputs, source) = match assignment.tests.is_empty() {
        true if !kept.is_empty() => return Ok(Ok(())),
        true => (context.probes()?, "runs of the reference on small values"),
        false => (Ok(context.test_inputs()?), "the tests"),
    };
    let texts = match inputs.map(|inputs| context.infer_grammars(&inputs)) {
        Ok(inferred) => inferred?,
        Err(cause) => Err(cause),
    };
    let mut texts = match texts {
        Ok(texts) => texts,
        Err(cause) => {
            return Ok(Err(format!(
                "no input.ctd is drafted, since {cause}\nhelp: write one, as in `INT(1, 99, n) NEWLINE REP(n, SPACE) INT(0, 9) END NEWLINE`"
            )));
        }
    };
    // The drafted names of files need not be those that the teacher's own grammars use.
    let is_file = |part: &InputSource| matches!(part, InputSource::File(_));
    let has_files = kept.keys().any(is_file);
    texts.retain(|part, _| !(kept.contains_key(part) || has_files && is_file(part)));
    for (part, text) in &texts {
        let what = match part {
            InputSource::Arguments => "command lines are valid (each argument ends with NEWLINE)",
            InputSource::File(_) => "contents of this file are valid",
            InputSource::Stdin => "inputs are valid",
        };
        let note = GRAMMAR_NOTE
            .replace("{what}", what)
            .replace("{source}", source);
        write(&path_of(part), note + text)?;
        say(&format!("wrote {}:\n{text}", path_of(part).display()));
    }
    if !texts.is_empty() {
        say("Generated inputs cost no points until you remove each line `# draft`.");
    }
    Ok(Ok(()))
}

/// The widest table on whose arguments the reference does not fail, or else the widest. The inner error is the mistake
/// that every table has. `None` if the reference is a whole program.
fn draft_function(
    session: &AuthoringSession,
    assignment: &Assignment,
) -> Result<Option<Result<String, String>>> {
    let mut fallback = None;
    for function in session
        .job_context(assignment)?
        .function_drafts()?
        .unwrap_or_default()
    {
        let (text, mut drafted) = (table(&function), assignment.clone());
        drafted.settings.function = Some(function);
        match session.prepare(&drafted, true) {
            Ok(ready) if ready.remarks.is_empty() && session.audit(&ready)?.is_empty() => {
                return Ok(Some(Ok(text)));
            }
            Ok(_) if matches!(fallback, Some(Ok(_))) => {}
            Ok(_) => fallback = Some(Ok(text)),
            Err(mistake) => _ = fallback.get_or_insert(Err(format!("{mistake:#}"))),
        }
    }
    Ok(fallback)
}

/// Formats the `[function]` table for `assignment.toml`.
fn table(function: &Function) -> String {
    let mut lines = vec!["[function]".into(), format!("name = \"{}\"", function.name)];
    let requires = function.requires.iter();
    lines.extend(requires.map(|condition| format!("requires = \"{condition}\"")));
    let args: Vec<_> = (function.args.iter())
        .map(|(name, pointer)| format!("{name} = {}", quoted(pointer)))
        .collect();
    lines.extend((!args.is_empty()).then(|| format!("args = {{ {} }}", args.join(", "))));
    let returns = function.returns.iter();
    lines.extend(returns.map(|pointer| format!("returns = {}", quoted(pointer))));
    format!("{FUNCTION_NOTE}{}\n", lines.join("\n"))
}

fn quoted(description: &Description) -> String {
    match description.to_string() {
        text if text.contains('"') => format!("'{text}'"),
        text => format!("\"{text}\""),
    }
}
