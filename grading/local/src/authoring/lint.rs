//! Finds the mistakes in an assignment, and the parts of its reference that no test reaches.

use std::collections::BTreeMap;

use anyhow::Result;
use proofmark_course::Entry;
use proofmark_plan::{Topic, UnitGlobs};
use proofmark_runner::JobContext;

use super::{AuthoringSession, generate};

#[derive(Default)]
pub struct Lints {
    pub error: Option<String>,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

pub fn lints(session: &AuthoringSession, entry: &Entry) -> Result<Lints> {
    let mut lints = Lints {
        warnings: entry.warnings.clone(),
        ..Lints::default()
    };
    let ready = match session.prepare(&entry.assignment, true) {
        Ok(ready) => ready,
        Err(error) => {
            return Ok(Lints {
                error: Some(format!("{error:#}")),
                ..lints
            });
        }
    };
    let has_fault = ready
        .remarks
        .iter()
        .any(|remark| remark.evidence().is_some());
    let audited = if entry.assignment.states_inputs() && !has_fault {
        session.audit(&ready)?
    } else {
        Vec::new()
    };
    for remark in ready.remarks.iter().chain(&audited) {
        let is_note = match remark.topic() {
            Some(Topic::MissingGrammar) => true,
            // Like an inferred grammar, a draft is no claim of the teacher's about which inputs are valid.
            Some(Topic::ValidInputs) => entry.assignment.is_draft,
            None => false,
        };
        let list = if is_note {
            &mut lints.notes
        } else {
            &mut lints.warnings
        };
        list.push(remark.message().into());
    }
    lints.notes.extend(entry.assignment.is_draft.then(|| match &entry.assignment.package.partial_grammar {
        Some(name) => format!("{name} is one of several input validators, so a failure on a generated input costs no points; if it says all, copy it to input.ctd"),
        None => "the valid inputs are still a draft, so a failure on a generated one costs no points; check them, and remove the line `# draft`".into(),
    }));
    let (assignment, count) = (&entry.assignment, ready.unit_tests.len());
    lints
        .warnings
        .extend(UnitGlobs::of(assignment).warnings(&ready.unit_tests));
    lints.notes.extend(
        (count > 0).then(|| format!("unit/ has {count} tests, and the reference passes them")),
    );
    if count > 0 && assignment.test_count() == 0 {
        return Ok(lints);
    }
    let gaps = gaps(&ready.context)?;
    let help = (!gaps.is_empty() && generate::would_help(&ready)?)
        .then(|| "`proofmark tests generate` adds tests that reach more".into());
    lints.notes.extend(gaps.into_iter().chain(help));
    Ok(lints)
}

/// Lists the lines and branches of the reference that the tests do not cover.
fn gaps(context: &JobContext) -> Result<Vec<String>> {
    let tests = context.test_inputs()?;
    if tests.is_empty() {
        return Ok(vec![
            "there are no tests, so every program that builds passes them all".into(),
        ]);
    }
    let coverage = match context.coverage(&tests)? {
        Ok(coverage) if coverage.features.iter().all(Option::is_some) => coverage,
        Ok(_) => {
            return Ok(vec![
            "which lines the tests reach is not known, since some cannot be followed to their end"
                .into(),
        ]);
        }
        Err(cause) => {
            return Ok(vec![format!(
                "which lines the tests reach is not known, because of {cause}"
            )]);
        }
    };
    let mut files = BTreeMap::<_, Vec<_>>::new();
    coverage
        .unreached
        .iter()
        .for_each(|(file, line)| files.entry(file).or_default().push(line.to_string()));
    let unreached = files.iter().map(|(file, lines)| {
        format!(
            "no test reaches line{} {} of {file}",
            if lines.len() > 1 { "s" } else { "" },
            lines.join(", ")
        )
    });
    let untaken = coverage
        .untaken
        .iter()
        .map(|(file, line, held)| format!("no test makes the condition at {file}:{line} {held}"));
    Ok(unreached.chain(untaken).collect())
}
