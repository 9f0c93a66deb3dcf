//! Fills the arguments that are pointers, as their descriptions say, once the numbers are chosen.

use proofmark_ir::{Program, Scalar};
use proofmark_model::settings::ByteClass;

use crate::precondition::Evaluator;
use crate::rank::Span;
use crate::{Argument, Element, Interface, Kind, Node, Parameter};

/// The most strings in a list that has no stated limit.
const MAX_STRINGS: usize = 300;

/// Makes the choices that a description leaves open.
pub(super) trait Source {
    fn is_null(&mut self) -> bool;
    /// The length of a string or of a list of strings, given its stated maximum.
    fn length(&mut self, most: Option<usize>) -> usize;
    /// Counts these elements, and fails if there is no room for them.
    fn reserve(&mut self, count: usize) -> Option<()>;
    fn numbers(&mut self, ty: Scalar, span: Span, count: usize) -> Vec<u64>;
    fn string(&mut self, length: usize, class: Option<&ByteClass>) -> Vec<u8>;
    fn nodes(&mut self, node: &Node) -> Argument;
}

/// Returns the complete arguments, if the contract admits them.
pub(super) fn complete(
    interface: &Interface,
    contract: &Program,
    mut arguments: Vec<Argument>,
    source: &mut impl Source,
) -> Option<Vec<Argument>> {
    for position in interface.pointers_in_order() {
        let Parameter { name, kind } = &interface.parameters[position];
        if !matches!(kind, Kind::Optional(_)) || !source.is_null() {
            let evaluator = Evaluator::new(interface, contract, &arguments).ok()?;
            let mut filler = Filler {
                evaluator,
                name,
                source,
            };
            arguments[position] = filler.argument(kind.present())?;
        }
    }
    interface.allows(contract, &arguments).ok()?;
    Some(arguments)
}

impl Interface {
    /// The positions of the arguments that are not just numbers or one struct. Arrays and matrices come last, because
    /// their lengths may depend on a string's.
    pub fn pointers_in_order(&self) -> Vec<usize> {
        let kind = |position: usize| &self.parameters[position].kind;
        let mut positions: Vec<_> = (0..self.parameters.len())
            .filter(|&position| !kind(position).is_variables())
            .collect();
        positions.sort_by_key(|&position| {
            matches!(
                kind(position).present(),
                Kind::Array { .. } | Kind::Matrix { .. }
            )
        });
        positions
    }
}

struct Filler<'a, S> {
    evaluator: Evaluator<'a>,
    name: &'a str,
    source: &'a mut S,
}

impl<S: Source> Filler<'_, S> {
    fn argument(&mut self, kind: &Kind) -> Option<Argument> {
        let count = |stated: Option<i64>| stated.map(usize::try_from).transpose().ok();
        let length = count(self.evaluator.length(self.name).ok()?)?;
        let columns = count(self.evaluator.columns(self.name).ok()?)?;
        Some(match kind {
            Kind::Struct { element, .. } => Argument::Array(self.numbers(element, 1)?),
            Kind::Array { element, .. } => Argument::Array(self.numbers(element, length?)?),
            Kind::Matrix { element, .. } => {
                let (rows, columns) = (length?, columns?);
                self.source.reserve(rows)?;
                let numbers =
                    self.numbers(&Element::Number(*element), rows.checked_mul(columns)?)?;
                let row =
                    |row: usize| Argument::Array(numbers[row * columns..][..columns].to_vec());
                Argument::Rows((0..rows).map(row).collect())
            }
            Kind::String { class, .. } => self.string(length, class)?,
            Kind::Strings { class, .. } => {
                let count = self.source.length(length);
                let count = count.min(length.unwrap_or(MAX_STRINGS));
                self.source.reserve(count)?;
                let strings = (0..count).map(|_| self.string(columns, class));
                Argument::Rows(strings.collect::<Option<_>>()?)
            }
            Kind::Nodes(node) => {
                let nodes = self.source.nodes(node);
                self.source.reserve(nodes.size()).map(|()| nodes)?
            }
            _ => return None,
        })
    }

    fn string(&mut self, most: Option<usize>, class: &Option<ByteClass>) -> Option<Argument> {
        let length = self.source.length(most);
        self.source.reserve(length)?;
        Some(Argument::String(self.source.string(length, class.as_ref())))
    }

    /// The numbers of `length` elements. Each member of a struct is chosen as an array of its own.
    fn numbers(&mut self, element: &Element, length: usize) -> Option<Vec<u64>> {
        self.source
            .reserve(length.saturating_mul(element.width()))?;
        let spans = match length {
            0 => vec![(0, 0); element.width()],
            _ => self.evaluator.spans(self.name, element).ok()?,
        };
        let mut columns = Vec::new();
        for (field, span) in element.numbers().iter().zip(spans) {
            let span = (span.0 <= span.1).then_some(span)?;
            columns.push(self.source.numbers(field.ty, span, length));
        }
        let numbers = (0..length).flat_map(|index| columns.iter().map(move |column| column[index]));
        Some(numbers.collect())
    }
}
