//! Tells the teacher where the tests and the grammars disagree.

use proofmark_ctd::NotAdmitted;
use proofmark_model::{Input, InputSource};
use proofmark_plan::{Remark, Topic};

use crate::{JobContext, JobError, Trial};

/// Where the teacher keeps this part of a test.
fn path_in_tests(test: &str, part: &InputSource) -> String {
    match part {
        InputSource::Arguments => format!("tests/{test}.args"),
        InputSource::File(path) => format!("tests/{test}.files/{path}"),
        InputSource::Stdin => format!("tests/{test}.in"),
    }
}

/// Why a grammar rejects a part of this test. The parts that have no grammar are not examined.
pub(super) fn mismatch(context: &JobContext, test: &Trial) -> Result<Option<Remark>, JobError> {
    let (Some(grammar), Input::Program { stdin, argv, .. }) = (context.grammar()?, &test.input)
    else {
        return Ok(None);
    };
    let (stated, digests) = (
        context.assignment.stated_grammars(),
        test.input.file_digests(),
    );
    let mut described = Input::stdin(&stdin[..]);
    if grammar.describes_arguments() {
        described = described.with_argv(argv.clone());
    }
    // A test may leave a file out, as one of a usage message does.
    let mut absent = Vec::new();
    for (part, _) in grammar.parts() {
        if let InputSource::File(path) = part {
            let text = digests
                .get(path)
                .map(|&it| context.blobs.get(it))
                .transpose()?;
            absent.extend(text.is_none().then_some(part));
            described = described.with_file(path, text.as_deref().unwrap_or_default());
        }
    }
    let (part, why) = match grammar.without_large_files().validate(&described) {
        Err(NotAdmitted::Mismatch(part, _)) if absent.contains(&&part) => return Ok(None),
        Err(NotAdmitted::Mismatch(part, mismatch)) if stated.contains_key(&part) => {
            (part, mismatch.to_string())
        }
        Err(NotAdmitted::Mismatch(InputSource::Stdin, _)) => (
            InputSource::Stdin,
            "there is no such file, so standard input must be empty".into(),
        ),
        Err(NotAdmitted::NewlineInArgument) => {
            (InputSource::Arguments, "an argument holds a newline".into())
        }
        _ => return Ok(None),
    };
    let hint = match part {
        InputSource::Arguments => " (each argument is a line, which ends with NEWLINE)",
        _ => "",
    };
    let message = format!(
        "{} is not admitted by {}{hint}: {why}; the test still counts, but correct one of the two",
        path_in_tests(test.test.as_deref().unwrap_or_default(), &part),
        part.grammar_path()
    );
    Ok(Some(Remark::about(Topic::ValidInputs, message)))
}

/// Says what it means that the teacher's grammars leave out a part of the tests.
pub(super) fn undescribed(context: &JobContext) -> Result<Option<Remark>, JobError> {
    let assignment = &context.assignment;
    let Some((test, part)) = assignment
        .first_undescribed()
        .filter(|_| assignment.states_inputs())
    else {
        return Ok(None);
    };
    let (topic, effect) = match context.grammar()? {
        Some(_) => (
            Topic::MissingGrammar,
            "a right submission is `bounded` at best",
        ),
        None => (Topic::ValidInputs, "no inputs are generated"),
    };
    let message = format!(
        "no grammar describes {}, so {effect}; describe it in {}",
        path_in_tests(&test.name, &part),
        part.grammar_path()
    );
    Ok(Some(Remark::about(topic, message)))
}
