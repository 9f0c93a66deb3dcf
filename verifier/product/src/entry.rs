//! Makes symbolic arguments for a function under test or for a command line, and reads concrete ones back from a model.

use proofmark_function::{Argument, Clause, Interface, Kind};
use proofmark_ir::Scalar;
use proofmark_model::Args;
use proofmark_smt::{Function, Model, Name, Term, float_of_key};
use proofmark_symbolic::{
    Array, Cause, CommandLine, Output, Path, ProgramInfo, Step, Thread, UbPolicy, Value, range_of,
};

/// An array that is longer than this is not read back from a model.
const MAX_ELEMENTS: i128 = 1 << 17;

/// The limits on a symbolic command line: its number of words, and the bytes in each.
const MAX_WORDS: i128 = 4;
const MAX_WORD_LENGTH: i128 = 40;

/// One symbolic argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unknown {
    Number(Term, Scalar),
    /// An array and its number of elements, which for a string counts the terminator.
    Array(Array, Term),
}

pub(crate) fn pass(thread: &mut Thread, unknowns: &[Unknown]) -> Vec<Value> {
    let pass = |(position, unknown): (usize, &Unknown)| match unknown {
        Unknown::Number(term, _) => Value::Number(*term),
        Unknown::Array(array, length) => thread.pass_array(position, array.clone(), *length),
    };
    unknowns.iter().enumerate().map(pass).collect()
}

fn evaluate(
    path: &mut Path,
    mut thread: Thread,
    contract: &ProgramInfo,
    clause: Clause,
    arguments: &[Value],
) -> Step<Option<Term>> {
    let Some(function) = clause.find(contract.program) else {
        return Ok(None);
    };
    thread.start(path, function, arguments)?;
    thread.advance(path, None)?;
    match thread.ending() {
        Some(proofmark_symbolic::Ending::Returned(Value::Number(term))) => Ok(Some(term)),
        _ => path.fail(Cause::Unsupported(format!(
            "`{}` in assignment.toml",
            clause.key()
        ))),
    }
}

/// Makes the symbolic arguments, and assumes the contract. A bound on elements that is not constant is ignored, which
/// is sound because it only admits more inputs.
pub(crate) fn unknowns(
    path: &mut Path,
    interface: &Interface,
    contract: &ProgramInfo,
) -> Step<Vec<Unknown>> {
    let thread = |ub_policy| Thread::new(contract, None, ub_policy, Output::exact());
    let number = |position, ty| Function::new(Name::Argument(position), range_of(ty)).variable();
    // The arrays do not exist yet. Any use of this stand-in for them is unsupported.
    let absent = Value::Stream(proofmark_ir::Stream::Error);
    let early = |(position, kind): (usize, &Kind)| {
        if let Kind::Scalar(ty) = kind {
            Value::Number(number(position, *ty))
        } else {
            absent
        }
    };
    let early: Vec<_> = interface
        .parameters
        .iter()
        .map(|parameter| &parameter.kind)
        .enumerate()
        .map(early)
        .collect();
    let mut unknowns = Vec::new();
    for (position, parameter) in interface.parameters.iter().enumerate() {
        let length = evaluate(
            path,
            thread(UbPolicy::Assume),
            contract,
            Clause::Length(&parameter.name),
            &early,
        )?;
        unknowns.push(match (&parameter.kind, length) {
            (&Kind::Scalar(ty), _) => Unknown::Number(number(position, ty), ty),
            (&Kind::Array { element, .. }, Some(length)) => {
                path.assume(length.at_least(0))?;
                let mut limit = |clause| {
                    Ok::<_, proofmark_symbolic::Halt>(
                        evaluate(path, thread(UbPolicy::Avoid), contract, clause, &early)?
                            .and_then(Term::constant),
                    )
                };
                let (min, max) = (
                    limit(Clause::Min(&parameter.name))?,
                    limit(Clause::Max(&parameter.name))?,
                );
                // A limit of zero admits both zeros, whose keys are neighbours.
                let slack = i128::from(matches!(element, Scalar::Float(_)));
                let range = range_of(element).map(|(low, high)| {
                    (
                        min.map_or(low, |min| low.max(min - slack)),
                        max.map_or(high, |max| high.min(max + slack)),
                    )
                });
                let range = range
                    .filter(|(low, high)| low <= high)
                    .or(range_of(element));
                Unknown::Array(
                    Array::given(element, Function::new(Name::Argument(position), range)),
                    length,
                )
            }
            (&Kind::String { element, .. }, most) => {
                let length = Function::new(Name::Length(position), Some((0, 1 << 48))).variable();
                path.assume(most.map_or(true.into(), |most| length.at_most(most)))?;
                Unknown::Array(
                    Array::text(
                        element,
                        Function::new(Name::Argument(position), range_of(element)),
                        length,
                    ),
                    length + 1.into(),
                )
            }
            _ => {
                return path.fail(Cause::Unsupported(format!(
                    "the list or tree `{}`, which the prover does not model",
                    parameter.name
                )));
            }
        });
    }
    let mut checking = thread(UbPolicy::Assume);
    let arguments = pass(&mut checking, &unknowns);
    if let Some(holds) = evaluate(path, checking, contract, Clause::Requires, &arguments)? {
        path.assume(!holds.equals(0))?;
    }
    Ok(unknowns)
}

/// Makes a symbolic command line, with a separate path for each number of words.
pub(crate) fn command_line(path: &mut Path) -> Step<Vec<Unknown>> {
    let count = path.arbitrary(Some((0, MAX_WORDS))).variable();
    let word = |position| {
        let length = Function::new(Name::Length(position), Some((0, MAX_WORD_LENGTH))).variable();
        let printable = Function::new(Name::Argument(position), Some((32, 126)));
        Unknown::Array(
            Array::text(Scalar::CHAR, printable, length),
            length + 1.into(),
        )
    };
    Ok(
        (0..path.enumerate(count, 0..=MAX_WORDS)?.unwrap_or(0) as usize)
            .map(word)
            .collect(),
    )
}

/// What an invariant may mention of a command line that a grammar describes.
pub(crate) fn of_command_line(command_line: &CommandLine) -> Vec<Unknown> {
    let mut unknowns = Vec::new();
    for argument in command_line.arguments.iter().filter(|it| !it.is_spelled()) {
        match argument.value {
            Some(value) => unknowns
                .extend([value, argument.length].map(|it| Unknown::Number(it, Scalar::LONG))),
            None => unknowns.push(Unknown::Array(
                argument.text.clone(),
                argument.length + 1.into(),
            )),
        }
    }
    unknowns
}

pub(crate) fn word(unknown: &Unknown, model: &mut Model) -> Option<String> {
    let Unknown::Array(array, size) = unknown else {
        return None;
    };
    let bytes = (0..model.value(*size) - 1).map(|index| model.value(array.element(index.into()).0));
    Some(
        bytes
            .map(|byte| char::from(byte.clamp(32, 126) as u8))
            .collect(),
    )
}

pub(crate) fn example(
    interface: &Interface,
    unknowns: &[Unknown],
    model: &mut Model,
) -> Option<Args> {
    let bits = |ty, value: i128| {
        if let Scalar::Float(float) = ty {
            float.bits(float_of_key(value))
        } else {
            value as u64
        }
    };
    let argument = |(parameter, unknown): (&proofmark_function::Parameter, &Unknown)| match unknown
    {
        Unknown::Number(term, ty) => Some(Argument::Number(bits(*ty, model.value(*term)))),
        Unknown::Array(array, length) => {
            let length = Some(model.value(*length)).filter(|length| *length <= MAX_ELEMENTS)?;
            let elements = (0..length)
                .map(|index| bits(array.element, model.value(array.element(index.into()).0)));
            Some(match parameter.kind {
                Kind::String { .. } => Argument::String(
                    elements
                        .map(|byte| byte as u8)
                        .take_while(|&byte| byte != 0)
                        .collect(),
                ),
                _ => Argument::Array(elements.collect()),
            })
        }
    };
    Some(
        interface.encode(
            &interface
                .parameters
                .iter()
                .zip(unknowns)
                .map(argument)
                .collect::<Option<Vec<_>>>()?,
        ),
    )
}
