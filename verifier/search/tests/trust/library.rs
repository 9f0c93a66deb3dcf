//! Every function in the library's table, on random arguments: the interpreter against glibc, and the
//! prover against the interpreter. A new function is covered as soon as it has a row.

pub mod call;

use proofmark_interp::Ending;
use proofmark_ir::{Kind, Library, Property, Scalar};
use proofmark_product::Rejection;
use proofmark_symbolic::Cause;

use crate::encoding::{Case, unit};
use crate::{Dice, assert_none, interpret, interpret_each, is_certain, lowered, native};
use call::{COMPARATOR, Call, RETURNED};

const HEADERS: &str = "#include <assert.h>\n#include <ctype.h>\n#include <math.h>\n#include <stdio.h>\n\
    #include <stdlib.h>\n#include <string.h>\n#include <strings.h>\nchar *gets(char *);\n";

/// `course_library.rs` tests the functions that take a `va_list`, and `files.rs` those that need a file.
/// No program names those that only lowering calls.
fn functions() -> impl Iterator<Item = Library> {
    let needs_file = |it: Library| {
        it.has(Property::UsesFiles) || matches!(it, Library::Getline | Library::Perror)
    };
    let is_internal = |it: Library| it.name().starts_with("__proofmark");
    Library::all().filter(move |&it| {
        !it.has_parameter(Kind::ArgumentList) && !is_internal(it) && !needs_file(it)
    })
}

fn has_floats(function: Library) -> bool {
    let mut types = function
        .parameters()
        .iter()
        .copied()
        .chain(function.result());
    types.any(|ty| matches!(ty, Scalar::Float(_) | Scalar::Extended))
}

/// Random calls of a function. They depend on its name alone, so a new row changes no other calls.
fn calls(function: Library) -> impl Iterator<Item = Call> {
    let name = function.name().bytes();
    let mut dice = Dice::new(name.fold(0, |hash: u64, byte| hash.rotate_left(7) ^ u64::from(byte)));
    std::iter::repeat_with(move || Call::random(function, &mut dice))
}

#[test]
fn the_interpreter_does_what_glibc_does() {
    let count = |function| if has_floats(function) { 3 } else { 12 };
    let calls: Vec<_> = functions()
        .flat_map(|function| calls(function).take(count(function)))
        .collect();
    let cases: Vec<_> = calls.iter().map(Call::with_constants).collect();
    let prelude = [HEADERS, COMPARATOR].concat();
    let runs = interpret_each(&prelude, &cases);
    let outputs = native::outputs(&prelude, &cases, &["-O0", "-fno-builtin"]);
    let (mut untested, mut wrong) = (functions().collect::<Vec<_>>(), Vec::new());
    for ((call, run), output) in calls.iter().zip(runs).zip(outputs) {
        let agrees = match run.ending {
            Ending::Abort | Ending::Fault(_) if call.function.has(Property::Aborts) => {
                !output.ends_with(RETURNED.as_bytes())
            }
            _ if is_certain(&run) => run.stdout == output,
            _ => continue,
        };
        untested.retain(|&function| function != call.function);
        if !agrees {
            let (ours, real) = (run.stdout.escape_ascii(), output.escape_ascii());
            wrong.push(format!(
                "{}\ninterpreter: {ours}\n      glibc: {real}",
                call.with_constants()
            ));
        }
    }
    assert_none(&wrong);
    assert!(
        untested.is_empty(),
        "no call of {untested:?} had a defined result. Add its header to `HEADERS`, check its row \
         against that header, or have `library/call.rs` make arguments that suit it"
    );
}

#[test]
fn the_prover_does_what_the_interpreter_does() {
    let (mut unproved, mut wrong) = (Vec::new(), Vec::new());
    for function in functions() {
        // The prover knows only laws about floats, so it need not prove what they print.
        let needs_proof = !has_floats(function);
        let (least, most) = if needs_proof { (4, 24) } else { (1, 1) };
        let mut is_decided = false;
        for (index, call) in calls(function).take(most).enumerate() {
            if index >= least && is_decided {
                break;
            }
            match compare(&call) {
                Ok(decided) => is_decided |= decided,
                Err(story) => wrong.push(story),
            }
        }
        if needs_proof && !is_decided {
            unproved.push(function);
        }
    }
    assert_none(&wrong);
    assert!(
        unproved.is_empty(),
        "the prover followed no call of {unproved:?}"
    );
}

/// Runs a call whose numbers the prover does not know. Returns whether the prover followed it to its
/// end, or how the prover and the interpreter disagree.
fn compare(call: &Call) -> Result<bool, String> {
    let body = declarations(call.function) + &call.with_input();
    let case = Case::on(&call.unknowns, body);
    let run = interpret(&lowered(&[unit(&case.body)]), &case.stdin, &[]);
    let outcome = case.against(&run.stdout);
    let story = case.story(&run, &outcome);
    let aborts = call.function.has(Property::Aborts);
    match (&run.ending, outcome) {
        (_, Ok(())) if is_certain(&run) => {
            // A model that drops the run would prove any output.
            let other = [&run.stdout[..], b"?"].concat();
            case.against(&other)
                .map_or(Ok(true), |()| Err(story + ", and so is another output"))
        }
        (Ending::Fault(fault), Err(Rejection::Alarm(Cause::Fault(kind, _))))
            if kind == fault.kind =>
        {
            Ok(aborts)
        }
        (Ending::Abort, Err(Rejection::Alarm(Cause::Fault(..)))) => Ok(aborts),
        (_, Err(Rejection::OutOfBudget | Rejection::Alarm(Cause::Unsupported(_)))) => Ok(false),
        (_, Err(_)) if run.doubt.is_some() || has_floats(call.function) => Ok(false),
        _ => Err(story),
    }
}

/// Prototypes from the table, for a function and for those that its call needs. They are much quicker
/// to parse than headers.
fn declarations(function: Library) -> String {
    let spelling = |kind: Kind| match kind.scalar() {
        None if kind == Kind::Variadic => "...",
        None => "void",
        Some(Scalar::Pointer) => "void *",
        Some(ty) => ty.name(),
    };
    let prototype = |function: Library| {
        let name = function.name();
        let suffix = if function.result() == Some(Scalar::FLOAT) && function != Library::Strtof {
            "f"
        } else {
            ""
        };
        let parameters: Vec<_> = function
            .kinds()
            .iter()
            .map(|&kind| spelling(kind))
            .collect();
        match function {
            // These are in the prelude.
            Library::Printf | Library::Scanf | Library::Getchar => String::new(),
            _ if function.has(Property::IndexesTable) => format!("int **{name}(void);"),
            _ => format!(
                "{} {name}{suffix}({});",
                spelling(function.result_kind()),
                parameters.join(", ")
            ),
        }
    };
    [Library::Ungetc, Library::Malloc, function]
        .map(prototype)
        .concat()
}
