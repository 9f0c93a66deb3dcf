//! Makes a function assignment's contract, and puts questions about it to the analysis.

use std::sync::LazyLock;
use std::time::Duration;

use proofmark_analysis::{FunctionRequest, Request};
use proofmark_course::{Args, Digest, is_header, settings};
use proofmark_function::{Contract, Interface, Refusal, mistake};
use proofmark_ir::Unit;
use regex::Regex;
use serde::de::DeserializeOwned;

use super::build::find_definition;
use crate::{
    BuildFailure, Built, CHILD_MEMORY_MIB, Generated, JobError, PROVIDED_FOLDER, Workbench,
    diagnostics,
};

const CPU: Duration = Duration::from_secs(60);
const SOURCE: &str = "proofmark-contract.c";

/// Likely slips: a misspelt function, `0 <= n <= 9`, and a pointer as a length.
const ERRORS: [&str; 3] = [
    "-Werror=implicit-function-declaration",
    "-Werror=bool-compare",
    "-Werror=int-conversion",
];

/// The contract's source marks each expression with its key.
static FAULTY_KEY: LazyLock<Regex> = LazyLock::new(|| {
    diagnostics::regex(r"(?m)^function\.([\w.]+):\d+:\d+: error: (.*?)( \[-W.*\])?$")
});

/// A value, or the teacher's mistake.
type Checked<T> = Result<T, String>;

pub(super) fn of<'a>(bench: &'a Workbench) -> Result<&'a Contract, JobError> {
    let unprepared =
        || JobError::internal("the assignment was not prepared as a function assignment");
    bench.contract().ok_or_else(unprepared)
}

fn ask<Reply: DeserializeOwned>(
    bench: &Workbench,
    request: FunctionRequest,
) -> Result<Checked<Reply>, JobError> {
    let died =
        |died| JobError::internal(format!("the analysis of [function] ended early: {died:?}"));
    bench
        .ask(&Request::Function(Box::new(request)), CPU, CHILD_MEMORY_MIB)?
        .map_err(died)
}

/// Gives the workbench its contract, and checks the `cases` against it.
pub(crate) fn prepare(
    bench: &Workbench,
    warnings: &mut Vec<String>,
) -> Result<Checked<()>, JobError> {
    let Some(function) = &bench.assignment.settings.function else {
        return Ok(Ok(()));
    };
    let (interface, hints) = match read_reference(bench, function)? {
        Ok(read) => read,
        Err(mistake) => return Ok(Err(mistake)),
    };
    let contract = match compile(bench, &interface)? {
        Ok((source, unit)) => bench.contract.get_or_init(|| Contract {
            interface,
            source,
            unit,
            hints,
        }),
        Err(failure) => return Ok(Err(explain(&failure))),
    };
    let (contract, inputs) = (contract.clone(), function.cases.clone());
    let verdicts: Checked<Vec<Result<(), Refusal>>> =
        ask(bench, FunctionRequest::Examine { contract, inputs })?;
    Ok(verdicts.and_then(|verdicts| {
        for (number, verdict) in (1..).zip(verdicts) {
            let about = |what| mistake("cases", format!("case {number}: {what}"));
            match verdict {
                Ok(()) => {}
                Err(Refusal::Requires(what)) => warnings.push(about(
                    what + "; the case still counts, but correct one of the two",
                )),
                Err(Refusal::Misfit(what) | Refusal::Undecided(what)) => return Err(about(what)),
            }
        }
        Ok(())
    }))
}

fn read_reference(
    bench: &Workbench,
    function: &settings::Function,
) -> Result<Checked<(Interface, Vec<i64>)>, JobError> {
    let files = &bench.assignment.reference;
    // The analysis takes only what gcc accepts.
    let (arity, units) = match find_definition(bench, files, &function.name)? {
        Ok(found) => (
            found.map(|found| found.parameters.len()),
            bench.preprocess(files)?,
        ),
        Err(failure) => (None, Err(failure)),
    };
    let reference = match units {
        Ok(units) => units.iter().map(|unit| Unit::new(&unit.text)).collect(),
        Err(failure) => return Ok(Err(crate::prepare::unbuildable(&failure))),
    };
    let settings = function.clone();
    ask(
        bench,
        FunctionRequest::Interface {
            reference,
            settings,
            arity,
        },
    )
}

/// The contract's source and its unit.
fn compile(bench: &Workbench, interface: &Interface) -> Result<Built<(String, Unit)>, JobError> {
    let tree = match bench.lay_out(&bench.assignment.reference, &Generated::default())? {
        Ok(tree) => tree,
        Err(failure) => return Ok(Err(failure)),
    };
    // The warnings that are meant for students would find fault with unused parameters.
    let is_warning = |flag: &String| {
        flag == "-w"
            || flag.contains("-pedantic")
            || flag.starts_with("-W") && !flag.starts_with("-Wp,")
    };
    let mut flags = bench.flags();
    flags.retain(|flag| !is_warning(flag));
    let gcc = |mode: &[&str]| {
        let request = mode.iter().chain(&[SOURCE]).map(|&word| word.to_owned());
        bench.gcc(
            &tree.folder,
            &flags.iter().cloned().chain(request).collect::<Vec<_>>(),
        )
    };
    let attempt = |headers: &[String]| -> Result<Built<_>, JobError> {
        let source = interface.contract_source(headers);
        tree.folder.write(SOURCE, source.as_bytes())?;
        if let Err(failure) = gcc(&[&["-fsyntax-only"], &ERRORS[..]].concat())? {
            return Ok(Err(failure));
        }
        Ok(gcc(&["-E", "-fno-working-directory"])?.map(|run| (source, Unit::new(&run.stdout))))
    };
    // Provided headers need not compile alone or all together, so they are left out if they can be.
    let headers = bench
        .assignment
        .provided
        .keys()
        .filter(|path| is_header(path));
    let headers: Vec<_> = headers
        .map(|path| format!("{PROVIDED_FOLDER}/{path}"))
        .collect();
    match attempt(&[])? {
        Err(_) if !headers.is_empty() => attempt(&headers),
        alone => Ok(alone),
    }
}

fn explain(failure: &BuildFailure) -> String {
    let text = failure.to_string();
    match FAULTY_KEY.captures(&text) {
        Some(found) => mistake(
            &found[1],
            format!(
                "it does not compile: {}; write a C expression over the parameters",
                &found[2]
            ),
        ),
        None => mistake(
            "requires",
            format!(
                "it does not compile, or `args` does not; correct it, or the headers in provided/:\n{text}"
            ),
        ),
    }
}

/// Valid arguments, smallest first.
pub(crate) fn samples(bench: &Workbench, count: usize) -> Result<Vec<Args>, JobError> {
    let contract = of(bench)?.clone();
    let seed = Digest::of(contract.source.as_bytes()).seed();
    ask(
        bench,
        FunctionRequest::Samples {
            contract,
            seed,
            count,
        },
    )?
    .map_err(JobError::internal)
}

pub(crate) fn admits(bench: &Workbench, args: &Args) -> Result<bool, JobError> {
    let (contract, inputs) = (of(bench)?.clone(), vec![args.clone()]);
    let verdicts: Checked<Vec<Result<(), Refusal>>> =
        ask(bench, FunctionRequest::Examine { contract, inputs })?;
    Ok(verdicts.map_err(JobError::internal)? == [Ok(())])
}

/// Offers ever smaller valid arguments to `still_fails`.
pub(crate) fn shrink(
    bench: &Workbench,
    args: &Args,
    tries: usize,
    still_fails: &mut dyn FnMut(&Args) -> bool,
) -> Result<(), JobError> {
    let (contract, mut outcome) = (of(bench)?, Ok(()));
    let mut smaller = |args: &Args, position| {
        let (contract, args) = (contract.clone(), args.clone());
        let reply = ask(
            bench,
            FunctionRequest::Smaller {
                contract,
                args,
                position,
            },
        );
        let candidates = reply.and_then(|reply| reply.map_err(JobError::internal));
        candidates
            .map_err(|error| outcome = Err(error))
            .unwrap_or_default()
    };
    contract
        .interface
        .shrink_through(args, tries, &mut smaller, still_fails);
    outcome
}
