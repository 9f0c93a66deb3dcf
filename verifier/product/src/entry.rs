//! The symbolic arguments of a function under test or of a command line, and how a run gets them.

mod example;
mod function;

use proofmark_ir::Scalar;
use proofmark_smt::{Function, Model, Name, Term};
use proofmark_symbolic::{Array, CommandLine, ObjectId, Path, Step, Thread, Value};

pub(crate) use example::example;
pub(crate) use function::{evaluate, unknowns};

/// The limits on a symbolic command line: its number of words, and the bytes in each.
const MAX_WORDS: i128 = 4;
const MAX_WORD_LENGTH: i128 = 40;

/// One symbolic argument. A function's arguments come first in their list, and the parts of them follow.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unknown {
    Number(Term, Scalar),
    /// An array and its number of elements, which for a string counts the terminator.
    Array(Array, Term),
    /// Like `Array`, for a matrix of these rows and columns.
    Matrix(Array, Term, [Term; 2]),
    /// Structs of this total size. For each number in them, its offset and its position in the list.
    Structs(u64, Vec<(u64, usize)>),
    /// An array of pointers, each null or to the array at a position in the list.
    Pointers(Vec<Option<usize>>),
    Null,
    /// A pointer that is not null, and whose target is yet to be made. Any access through it is unsupported.
    Absent,
}

pub(crate) fn pass(thread: &mut Thread, unknowns: &[Unknown]) -> Vec<Value> {
    let pass = |(position, unknown): (usize, &Unknown)| match unknown {
        Unknown::Number(term, _) => Value::Number(*term),
        Unknown::Array(array, length) | Unknown::Matrix(array, length, _) => {
            thread.pass_array(position, array.clone(), *length)
        }
        Unknown::Structs(size, numbers) => {
            let cells = numbers.iter().map(|&(offset, part)| match unknowns[part] {
                Unknown::Number(term, ty) => (offset, (ty, Value::Number(term))),
                _ => unreachable!("a struct holds numbers"),
            });
            thread.pass_cells(position, *size, cells, true)
        }
        Unknown::Pointers(rows) => {
            let target = |row: &Option<usize>| row.map_or(ObjectId::Null, ObjectId::Argument);
            let pointers =
                (rows.iter()).map(|row| (Scalar::Pointer, Value::Pointer(target(row), 0.into())));
            let size = Scalar::Pointer.size();
            let cells = (0..).step_by(size as usize).zip(pointers);
            thread.pass_cells(position, size * rows.len() as u64, cells, false)
        }
        Unknown::Null => Value::null(),
        Unknown::Absent => Value::Stream(proofmark_ir::Stream::Error),
    };
    unknowns.iter().enumerate().map(pass).collect()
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
