//! Everything in which building and running a function differs from a whole program.
//!
//! Each call runs in a fresh process, shared only with the earlier calls that its input names. Its result comes back in
//! a file, and is then put in front of what it printed, so that the rest of the runner stores, compares and shows one
//! text for either kind.

mod build;
mod contract;
mod definition;

use std::fs;

use proofmark_function::native::{LAST_CALL_MARK, RESULT_FILE};
use proofmark_function::{
    Argument, Contract, INVALID, Interface, same_result, split_transcript, transcript,
};
use proofmark_model::{Args, Input};
use proofmark_sandbox::{Ending, Folder, Limits, Run};

use crate::trial::Declared;
use crate::{Binary, JobContext, JobError, Trial};
pub(crate) use build::build;
pub(crate) use contract::{admits, prepare, property_contract, samples, shrink};

fn contract_of<'a>(context: &'a JobContext) -> Result<&'a Contract, JobError> {
    let unprepared =
        || JobError::internal("the assignment was not prepared as a function assignment");
    context.contract().ok_or_else(unprepared)
}

fn decode<'a>(
    context: &'a JobContext,
    args: &Args,
) -> Result<(&'a Interface, Vec<Argument>), JobError> {
    let interface = &contract_of(context)?.interface;
    Ok((
        interface,
        interface.decode(args).map_err(JobError::internal)?,
    ))
}

/// The standard input and the arguments that give a built program this input.
pub(crate) fn invocation(
    context: &JobContext,
    input: &Input,
) -> Result<(Vec<u8>, Vec<String>), JobError> {
    match input {
        Input::Program { stdin, argv, .. } => Ok((stdin.clone(), argv.clone())),
        Input::Call(args) => {
            let mut stdin = Vec::new();
            for call in args.calls() {
                let (interface, arguments) = decode(context, call)?;
                stdin.extend(interface.driver_input(&arguments));
            }
            let earlier = Some(args.earlier.len()).filter(|&count| count > 0);
            Ok((
                stdin,
                Vec::from_iter(earlier.map(|count| count.to_string())),
            ))
        }
    }
}

/// Replaces the output of a call with its transcript: the result, and then what it printed.
pub(crate) fn collect(
    context: &JobContext,
    folder: &Folder,
    input: &Input,
    mut run: Run,
) -> Result<Run, JobError> {
    if let (Input::Call(args), Ending::Exited(_)) = (input, run.ending) {
        let (interface, arguments) = decode(context, args)?;
        let file = take_result(folder)?;
        if !args.earlier.is_empty() {
            let mut windows = run.stdout.windows(LAST_CALL_MARK.len());
            let mark = windows.position(|window| window == LAST_CALL_MARK);
            run.stdout
                .drain(..mark.map_or(0, |at| at + LAST_CALL_MARK.len()));
        }
        run.stdout = transcript(
            &interface.driver_result(&arguments, file.as_deref()),
            &run.stdout,
        );
    }
    Ok(run)
}

fn take_result(folder: &Folder) -> Result<Option<Vec<u8>>, JobError> {
    let file = folder.read(RESULT_FILE)?;
    if file.is_some() {
        // The folder can be reused for the next run if it is left empty.
        fs::remove_file(folder.path().join(RESULT_FILE))?;
    }
    Ok(file)
}

/// Makes a call, and gives the number that it returned, if it did.
pub(crate) fn returned(
    context: &JobContext,
    binary: &Binary,
    args: &Args,
    limits: Limits,
) -> Result<(Run, Option<u64>), JobError> {
    let (interface, arguments) = decode(context, args)?;
    let stdin = interface.driver_input(&arguments);
    context.with_folder(|folder| {
        let run = context.start(binary, folder, &[], &stdin, limits)?;
        let file = take_result(folder)?;
        Ok((run, file.and_then(|file| interface.driver_returned(&file))))
    })
}

/// The part of an output that the program printed.
pub(crate) fn printed<'a>(input: &Input, output: &'a [u8]) -> &'a [u8] {
    match input {
        Input::Program { .. } => output,
        Input::Call(_) => split_transcript(output).1,
    }
}

/// Why the result in the transcript of a call does not fit its description, if it does not.
pub(crate) fn misfit(input: &Input, transcript: &[u8]) -> Option<String> {
    let cause = split_transcript(transcript).0.strip_prefix(INVALID);
    (cause.filter(|_| matches!(input, Input::Call(_)))).map(str::to_owned)
}

/// Whether these are transcripts of a call, and their results differ.
pub(crate) fn result_differs(
    context: &JobContext,
    input: &Input,
    expected: &[u8],
    actual: &[u8],
) -> bool {
    let tolerance = context.assignment.settings.output.float_tolerance;
    matches!(input, Input::Call(_))
        && !same_result(
            split_transcript(expected).0,
            split_transcript(actual).0,
            tolerance,
        )
}

/// The bytes that an input takes.
pub(crate) fn size(input: &Input) -> Result<usize, JobError> {
    match input {
        Input::Call(_) => Ok(written(input)?.len()),
        _ => Ok(input.program_bytes()),
    }
}

/// An input for a checker to read: standard input, or the arguments as JSON.
pub(crate) fn written(input: &Input) -> Result<Vec<u8>, JobError> {
    match input {
        Input::Program { stdin, .. } => Ok(stdin.clone()),
        Input::Call(args) => serde_json::to_vec(args).map_err(JobError::internal),
    }
}

/// The teacher's tests, in the order of the results.
pub(crate) fn tests(context: &JobContext) -> Result<Vec<Declared>, JobError> {
    let Some(function) = &context.assignment.settings.function else {
        let tests = context.assignment.tests.iter();
        return tests
            .map(|test| Declared::from_test(context, test))
            .collect();
    };
    let declare = |(index, args): (usize, &Args)| Declared {
        trial: Trial {
            test: Some((index + 1).to_string()),
            ..Trial::generated(Input::Call(args.clone()), [])
        },
        stdout: None,
    };
    Ok(function.cases.iter().enumerate().map(declare).collect())
}
