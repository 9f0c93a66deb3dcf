//! Makes one set of arguments whose lengths the caller chooses, so that they can be as great as the contract allows.

use proofmark_ir::{Program, Scalar};
use proofmark_model::Args;
use rand::Rng;

use super::picker::Picker;
use super::{Sampler, Size};
use crate::bounds::{Bounds, Direction};
use crate::precondition::Evaluator;
use crate::rank::{Span, rank, span_of, unrank};
use crate::{Argument, Interface, Kind, Parameter};

/// The limit on the total number of elements in all arrays and strings.
pub const MAX_LARGEST_CELLS: usize = 2_000_000;

/// How to choose the numbers and characters that are not lengths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Values {
    Greatest,
    Least,
    Uniform,
    /// Each array is sorted. Every other value is the greatest possible.
    Ascending,
    Descending,
    /// The same mix as in other samples, including sorted, tied and small values. It is the most
    /// likely to satisfy `requires`.
    Mixed,
}

/// One attempt to make large arguments.
#[derive(Default)]
pub struct Largest {
    /// The arguments, or `None` if they were not admitted or had too many elements.
    pub input: Option<Args>,
    /// How many elements the attempt made, or would have needed.
    pub effort: usize,
    /// Whether the range of some integer reaches the maximum of C's `int`, which suggests that the
    /// teacher had no limit in mind.
    pub has_open_range: bool,
}

impl Interface {
    /// Tries to make large arguments. `size` chooses each length, and is given the contract's
    /// maximum for it, if there is one.
    pub fn largest(
        &self,
        contract: &Program,
        values: Values,
        seed: u64,
        size: &dyn Fn(Option<usize>) -> usize,
    ) -> Largest {
        let Some(bounds) = Bounds::of(self, contract) else {
            return Largest::default();
        };
        let is_open = |(parameter, span): (&Parameter, &Option<Span>)| {
            matches!(parameter.kind, Kind::Scalar(Scalar::Int(_)))
                && span.is_some_and(|span| span.1 >= i128::from(i32::MAX) - 1)
        };
        let has_open_range = self.parameters.iter().zip(&bounds.spans).any(is_open);
        let mut builder = Builder {
            sampler: Sampler {
                interface: self,
                contract,
                bounds,
                sizes: self.sizes(contract),
                picker: Picker::new(seed, Vec::new()),
            },
            values,
            size,
            cells: 0,
        };
        Largest {
            input: builder.arguments().map(|arguments| self.encode(&arguments)),
            effort: builder.cells,
            has_open_range,
        }
    }
}

struct Builder<'a> {
    sampler: Sampler<'a>,
    values: Values,
    size: &'a dyn Fn(Option<usize>) -> usize,
    cells: usize,
}

impl Builder<'_> {
    fn arguments(&mut self) -> Option<Vec<Argument>> {
        let Sampler {
            interface,
            contract,
            ..
        } = self.sampler;
        let parameters = &interface.parameters;
        let mut arguments: Vec<_> = (parameters.iter())
            .map(|parameter| Argument::empty(&parameter.kind))
            .collect();
        let mut bounds = self.sampler.bounds.clone();
        let mut numbers = bounds.numbers();
        numbers.sort_by_key(|position| !self.sampler.sizes.contains(position));
        for position in numbers {
            let (ty, span) = (parameters[position].kind.scalar(), bounds.narrow(position)?);
            let wanted = match ty {
                Scalar::Int(_) if self.sampler.sizes.contains(&position) => {
                    ((self.size)(Some(span.1.max(0) as usize)) as i128).clamp(span.0, span.1)
                }
                _ => self.number(ty, span),
            };
            let value = (bounds.first(position, (span.0, wanted), Direction::Down))
                .or_else(|| bounds.first(position, (wanted, span.1), Direction::Up))?;
            let bits = unrank(ty, value);
            bounds.spans[position] = Some((rank(ty, bits), rank(ty, bits)));
            arguments[position] = Argument::Number(bits);
        }
        // Strings come first, because an array's length may depend on a string's.
        let mut pointers: Vec<_> = (0..parameters.len())
            .filter(|&position| parameters[position].kind.is_pointer())
            .collect();
        pointers.sort_by_key(|&position| matches!(parameters[position].kind, Kind::Array { .. }));
        for position in pointers {
            arguments[position] = self.pointer(&parameters[position], &arguments)?;
        }
        interface.allows(contract, &arguments).ok()?;
        Some(arguments)
    }

    fn number(&mut self, ty: Scalar, span: Span) -> i128 {
        let is_float = matches!(ty, Scalar::Float(_));
        match self.values {
            // The extremes of a float type are rarely a useful test.
            _ if is_float && span == span_of(ty) => self.sampler.picker.number(ty, span),
            Values::Greatest | Values::Ascending | Values::Descending => span.1,
            Values::Least => span.0,
            Values::Uniform if !is_float => self.sampler.picker.rng.random_range(span.0..=span.1),
            Values::Uniform | Values::Mixed => self.sampler.picker.number(ty, span),
        }
    }

    fn ascending(&mut self, ty: Scalar, span: Span, length: usize) -> Vec<u64> {
        let picker = &mut self.sampler.picker;
        let mut ranks: Vec<_> = (0..length)
            .map(|_| match ty {
                Scalar::Float(_) => picker.number(ty, span),
                _ => picker.rng.random_range(span.0..=span.1),
            })
            .collect();
        ranks.sort_unstable();
        ranks.into_iter().map(|rank| unrank(ty, rank)).collect()
    }

    /// Counts these elements, and fails if there is no room for them.
    fn reserve(&mut self, length: usize) -> Option<usize> {
        self.cells = self.cells.saturating_add(length);
        (self.cells <= MAX_LARGEST_CELLS).then_some(length)
    }

    fn pointer(&mut self, parameter: &Parameter, arguments: &[Argument]) -> Option<Argument> {
        let Sampler {
            interface,
            contract,
            ..
        } = self.sampler;
        let mut evaluator = Evaluator::new(interface, contract, arguments).ok()?;
        let stated = evaluator.length(&parameter.name).ok()?;
        let stated = stated.map(usize::try_from).transpose().ok()?;
        match parameter.kind {
            Kind::Array { element, .. } => {
                let length = self.reserve(stated?)?;
                if length == 0 {
                    return Some(Argument::Array(Vec::new()));
                }
                let span = evaluator.span(&parameter.name, element).ok();
                let span = span.filter(|span| span.0 <= span.1)?;
                Some(Argument::Array(match self.values {
                    Values::Mixed => self.sampler.picker.column(element, span, length),
                    Values::Ascending => self.ascending(element, span, length),
                    Values::Descending => {
                        Vec::from_iter(self.ascending(element, span, length).into_iter().rev())
                    }
                    _ => (0..length)
                        .map(|_| unrank(element, self.number(element, span)))
                        .collect(),
                }))
            }
            Kind::String { .. } => {
                let length = self.reserve((self.size)(stated))?;
                // Most functions on text do their work on letters.
                Some(Argument::String(match self.values {
                    Values::Greatest | Values::Ascending | Values::Descending => vec![b'z'; length],
                    Values::Least => vec![b'A'; length],
                    Values::Uniform => (0..length)
                        .map(|_| self.sampler.picker.rng.random_range(b' '..=b'~'))
                        .collect(),
                    Values::Mixed => self.sampler.text(length),
                }))
            }
            // A list or a tree has no stated size, so the ordinary sampler's limit applies.
            _ => {
                let nodes =
                    self.sampler
                        .pointer(parameter, arguments, Size::Exactly((self.size)(None)))?;
                self.reserve(nodes.size()).map(|_| nodes)
            }
        }
    }
}
