//! Reads concrete arguments back from a model.

use proofmark_function::{Argument, Interface, Kind, Layout};
use proofmark_ir::Scalar;
use proofmark_model::Args;
use proofmark_smt::{Model, float_of_key};
use proofmark_symbolic::Array;

use super::Unknown;

/// An array that is longer than this is not read back.
const MAX_ELEMENTS: i128 = 1 << 17;

pub(crate) fn example(
    interface: &Interface,
    unknowns: &[Unknown],
    model: &mut Model,
) -> Option<Args> {
    let mut reader = Reader { unknowns, model };
    let parameters = interface.parameters.iter().enumerate();
    let arguments = parameters.map(|(position, it)| reader.argument(it.kind.present(), position));
    Some(interface.encode(&arguments.collect::<Option<Vec<_>>>()?))
}

fn bits(ty: Scalar, value: i128) -> u64 {
    match ty {
        Scalar::Float(float) => float.bits(float_of_key(value)),
        _ => value as u64,
    }
}

struct Reader<'a, M> {
    unknowns: &'a [Unknown],
    model: M,
}

impl Reader<'_, &mut Model<'_>> {
    fn argument(&mut self, kind: &Kind, position: usize) -> Option<Argument> {
        Some(match &self.unknowns[position] {
            Unknown::Null | Unknown::Absent => Argument::Null,
            Unknown::Number(..) => Argument::Number(self.number(position)?),
            Unknown::Structs(_, numbers) => {
                let numbers = numbers.iter().map(|&(_, part)| self.number(part));
                Argument::Array(numbers.collect::<Option<_>>()?)
            }
            Unknown::Pointers(rows) => {
                let rows = rows.iter().flatten().map(|&row| self.argument(kind, row));
                Argument::Rows(rows.collect::<Option<_>>()?)
            }
            Unknown::Matrix(array, _, size) => {
                let [rows, columns] = size.map(|it| self.model.value(it));
                let stride = match *kind {
                    Kind::Matrix {
                        layout: Layout::Fixed { width, .. },
                        ..
                    } => width.into(),
                    _ => columns,
                };
                (rows.saturating_mul(columns.max(1)) <= MAX_ELEMENTS).then_some(())?;
                let rows = (0..rows).map(|row| {
                    self.elements(array, row * stride, columns)
                        .map(Argument::Array)
                });
                Argument::Rows(rows.collect::<Option<_>>()?)
            }
            Unknown::Array(array, length) => {
                let length = self.model.value(*length);
                let elements = self.elements(array, 0, length)?;
                match kind {
                    Kind::String { .. } | Kind::Strings { .. } => {
                        let bytes = elements.iter().map(|&byte| byte as u8);
                        Argument::String(bytes.take_while(|&byte| byte != 0).collect())
                    }
                    _ => Argument::Array(elements),
                }
            }
        })
    }

    fn number(&mut self, position: usize) -> Option<u64> {
        match self.unknowns[position] {
            Unknown::Number(term, ty) => Some(bits(ty, self.model.value(term))),
            _ => None,
        }
    }

    fn elements(&mut self, array: &Array, start: i128, length: i128) -> Option<Vec<u64>> {
        let element = |index: i128| {
            bits(
                array.element,
                self.model.value(array.element(index.into()).0),
            )
        };
        (length <= MAX_ELEMENTS).then(|| (start..start + length).map(element).collect())
    }
}
