//! Makes a function assignment's contract, and puts questions about it to the analysis.

use std::sync::LazyLock;
use std::time::Duration;

use proofmark_function::{Contract, Interface, Refusal, TESTED, mistake, property_mistake};
use proofmark_ir::Unit;
use proofmark_model::settings::Compiler;
use proofmark_model::{Args, Digest, is_header, settings};
use proofmark_search::Request;
use proofmark_search::request::{Examine, FunctionInterface, PropertyInterface, Samples, Smaller};
use regex::Regex;

use super::contract_of;
use super::definition::find_definition;
use crate::{
    BuildFailure, Built, Generated, JobContext, JobError, PROVIDED_FOLDER, Stage, diagnostics,
};

const CPU: Duration = Duration::from_secs(60);
const SOURCE: &str = "proofmark-contract.c";

/// These flags catch likely mistakes: a misspelt function, `0 <= n <= 9`, and a pointer as a length.
const ERRORS: [&str; 3] = [
    "-Werror=implicit-function-declaration",
    "-Werror=bool-compare",
    "-Werror=int-conversion",
];

/// These catch more in a property: a variable without a type, and a pointer of the wrong type. The last flag reports a
/// wrong call where the teacher wrote it.
const PROPERTY_FLAGS: [&str; 4] = [
    "-Werror=implicit-int",
    "-Werror=incompatible-pointer-types",
    "-Werror=discarded-qualifiers",
    "-ftrack-macro-expansion=0",
];

/// The contract's source marks each expression with its key.
static FAULTY_KEY: LazyLock<Regex> = LazyLock::new(|| {
    diagnostics::regex(
        r"(?m)^(?<table>function|property)\.(?<key>[\w.]+):\d+:\d+: error: (?<error>.*?)( \[-W.*\])?$",
    )
});

/// A value, or the teacher's mistake.
type Checked<T> = Result<T, String>;

fn ask<R: Request>(context: &JobContext, request: R) -> Result<R::Reply, JobError> {
    let died =
        |died| JobError::internal(format!("the analysis of [function] ended early: {died:?}"));
    context.ask(request, CPU)?.map_err(died)
}

/// Stores the contract in the job context, and checks the `cases` against it.
pub(crate) fn prepare(
    context: &JobContext,
    warnings: &mut Vec<String>,
) -> Result<Checked<()>, JobError> {
    let Some(function) = &context.assignment.settings.function else {
        return Ok(Ok(()));
    };
    let (interface, hints) = match read_reference(context, function)? {
        Ok(read) => read,
        Err(mistake) => return Ok(Err(mistake)),
    };
    let contract = match compile(context, &|headers| interface.contract_source(headers), &[])? {
        Ok((source, unit)) => context.contract.get_or_init(|| Contract {
            interface,
            source,
            unit,
            hints,
        }),
        Err(failure) => {
            let (key, what) = explain(&failure, &function.name);
            return Ok(Err(mistake(&key, what)));
        }
    };
    let (contract, inputs) = (contract.clone(), function.cases.clone());
    let verdicts = ask(context, Examine { contract, inputs })?;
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
    context: &JobContext,
    function: &settings::Function,
) -> Result<Checked<(Interface, Vec<i64>)>, JobError> {
    let files = &context.assignment.reference;
    // The analysis takes only what gcc accepts.
    let (arity, units) = match find_definition(context, files, &function.name)? {
        Ok(found) => (
            found.map(|found| found.parameters.len()),
            context.preprocess(files)?,
        ),
        Err(failure) => (None, Err(failure)),
    };
    let target = context.target()?;
    let reference = match units {
        Ok(units) => units
            .iter()
            .map(|unit| target.unit(unit.for_analysis()))
            .collect(),
        Err(failure) => return Ok(Err(crate::prepare::unbuildable(&failure))),
    };
    let settings = function.clone();
    ask(
        context,
        FunctionInterface {
            reference,
            settings,
            arity,
        },
    )
}

/// Compiles the text that `source` generates from a list of headers, and returns it with its preprocessed unit.
/// `checks` are extra flags that find mistakes.
fn compile(
    context: &JobContext,
    source: &dyn Fn(&[String]) -> String,
    checks: &[&str],
) -> Result<Built<(String, Unit)>, JobError> {
    let tree = match context.lay_out(&context.assignment.reference, &Generated::default())? {
        Ok(tree) => tree,
        Err(failure) => return Ok(Err(failure)),
    };
    // The warnings that are meant for students would find fault with unused parameters.
    let is_warning = |flag: &String| {
        flag == "-w"
            || flag.contains("-pedantic")
            || flag.starts_with("-W") && !flag.starts_with("-Wp,")
    };
    // gcc reads the contract whichever compiler the assignment uses, since `explain` knows its messages.
    let mut flags = context.flags_of(Compiler::Gcc, &context.flags_for_gcc());
    flags.retain(|flag| !is_warning(flag));
    let gcc = |mode: &[&str]| {
        let request = mode.iter().chain(&[SOURCE]).map(|&word| word.to_owned());
        context.gcc(
            Stage::Preprocess,
            &tree.folder,
            &flags.iter().cloned().chain(request).collect::<Vec<_>>(),
        )
    };
    let attempt = |headers: &[String]| -> Result<Built<_>, JobError> {
        let source = source(headers);
        tree.folder.write(SOURCE, source.as_bytes())?;
        if let Err(failure) = gcc(&[&["-fsyntax-only"], &ERRORS[..], checks].concat())? {
            return Ok(Err(failure));
        }
        let target = context.target()?;
        Ok(gcc(&["-E", "-fno-working-directory"])?
            .map(|run| (source, target.unit(Unit::new(&run.stdout)))))
    };
    // Provided headers need not compile alone or all together, so they are left out if they can be.
    let headers = context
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

/// The settings key in which gcc found an error, and the rest of the message. `tested` is the teacher's name for the
/// function.
fn explain(failure: &BuildFailure, tested: &str) -> (String, String) {
    let text = failure.to_string().replace(TESTED, tested);
    let Some(found) = FAULTY_KEY.captures(&text) else {
        let what = format!(
            "it does not compile, or `args` does not; correct it, or the headers in provided/:\n{text}"
        );
        return ("requires".into(), what);
    };
    let fix = match (&found["table"], &found["key"]) {
        ("function", _) => "write a C expression over the parameters",
        (_, "forall") => "give each variable a type and a name, as in \"int n, int *a\"",
        _ => "write a C expression over the variables of `forall`",
    };
    let what = format!("it does not compile: {}; {fix}", &found["error"]);
    (found["key"].into(), what)
}

/// The contract of a property of the prepared function.
pub(crate) fn property_contract(
    context: &JobContext,
    stated: &settings::Property,
) -> Result<Checked<Contract>, JobError> {
    let Contract {
        interface: tested,
        hints,
        ..
    } = contract_of(context)?;
    let compile = |source: &dyn Fn(&[String]) -> String| {
        let built = compile(context, source, &PROPERTY_FLAGS)?;
        Ok::<_, JobError>(built.map_err(|failure| {
            let (key, what) = explain(&failure, &tested.name);
            property_mistake(&stated.name, &key, what)
        }))
    };
    let request = match compile(&|headers| tested.forall_source(&stated.forall, headers))? {
        Ok((_, forall)) => PropertyInterface {
            forall,
            stated: stated.clone(),
            tested: tested.clone(),
        },
        Err(mistake) => return Ok(Err(mistake)),
    };
    let interface: Interface = match ask(context, request)? {
        Ok(interface) => interface,
        Err(mistake) => return Ok(Err(mistake)),
    };
    let contract = match compile(&|headers| interface.contract_source(headers))? {
        Ok((source, unit)) => Contract {
            interface,
            source,
            unit,
            hints: hints.clone(),
        },
        Err(mistake) => return Ok(Err(mistake)),
    };
    // Lowering it shows the remaining mistakes.
    let request = Examine {
        contract: contract.clone(),
        inputs: Vec::new(),
    };
    Ok(ask(context, request)?.map(|_| contract))
}

/// Admitted arguments, smallest first.
pub(crate) fn samples(
    context: &JobContext,
    contract: &Contract,
    count: usize,
) -> Result<Vec<Args>, JobError> {
    let contract = contract.clone();
    let seed = Digest::of(contract.source.as_bytes()).seed();
    ask(
        context,
        Samples {
            contract,
            seed,
            count,
        },
    )?
    .map_err(JobError::internal)
}

pub(crate) fn admits(context: &JobContext, args: &Args) -> Result<bool, JobError> {
    let (contract, inputs) = (
        contract_of(context)?.clone(),
        args.calls().cloned().collect(),
    );
    let verdicts = ask(context, Examine { contract, inputs })?;
    Ok(verdicts
        .map_err(JobError::internal)?
        .iter()
        .all(Result::is_ok))
}

/// Offers ever smaller valid arguments to `still_fails`.
pub(crate) fn shrink(
    context: &JobContext,
    args: &Args,
    tries: usize,
    still_fails: &mut dyn FnMut(&Args) -> bool,
) -> Result<(), JobError> {
    let (contract, mut outcome) = (contract_of(context)?, Ok(()));
    let mut smaller = |args: &Args, position| {
        let (contract, args) = (contract.clone(), args.clone());
        let reply = ask(
            context,
            Smaller {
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
