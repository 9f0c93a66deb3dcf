//! Makes one set of arguments whose lengths the caller chooses, so that they can be as great as the contract allows.

use proofmark_ir::{Program, Scalar};
use proofmark_model::Args;
use proofmark_model::settings::ByteClass;
use rand::Rng;

use super::contents::{self, Source};
use super::picker::Picker;
use super::{MAX_CELLS, Sampler, Size};
use crate::bounds::{Bounds, Direction, Variable};
use crate::rank::{Span, rank, span_of, unrank};
use crate::{Argument, Interface, Node};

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
        let is_open = |(variable, span): (&Variable, &Span)| {
            matches!(variable.ty, Scalar::Int(_)) && span.1 >= i128::from(i32::MAX) - 1
        };
        let has_open_range = bounds.variables.iter().zip(&bounds.spans).any(is_open);
        let mut builder = Builder {
            sampler: Sampler {
                interface: self,
                contract,
                bounds,
                sizes: self.sizes(contract),
                picker: Picker::new(seed, Vec::new()),
                size: Size::UpTo(0),
                room: MAX_CELLS,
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
        let mut arguments = interface.empty_arguments();
        let mut bounds = self.sampler.bounds.clone();
        let mut indices = Vec::from_iter(0..bounds.variables.len());
        indices.sort_by_key(|&index| {
            !self
                .sampler
                .sizes
                .contains(&bounds.variables[index].position)
        });
        for index in indices {
            let (variable, span) = (bounds.variables[index], bounds.narrow(index)?);
            let ty = variable.ty;
            let wanted = match ty {
                Scalar::Int(_) if self.sampler.sizes.contains(&variable.position) => {
                    ((self.size)(Some(span.1.max(0) as usize)) as i128).clamp(span.0, span.1)
                }
                _ => self.number(ty, span),
            };
            let value = (bounds.first(index, (span.0, wanted), Direction::Down))
                .or_else(|| bounds.first(index, (wanted, span.1), Direction::Up))?;
            let bits = unrank(ty, value);
            bounds.spans[index] = (rank(ty, bits), rank(ty, bits));
            variable.set(&mut arguments, bits);
        }
        contents::complete(interface, contract, arguments, self)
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
}

impl Source for Builder<'_> {
    fn is_null(&mut self) -> bool {
        false
    }

    fn length(&mut self, most: Option<usize>) -> usize {
        (self.size)(most)
    }

    fn reserve(&mut self, count: usize) -> Option<()> {
        self.cells = self.cells.saturating_add(count);
        (self.cells <= MAX_LARGEST_CELLS).then_some(())
    }

    fn numbers(&mut self, ty: Scalar, span: Span, count: usize) -> Vec<u64> {
        match self.values {
            _ if count == 0 => Vec::new(),
            Values::Mixed => self.sampler.picker.column(ty, span, count),
            Values::Ascending => self.ascending(ty, span, count),
            Values::Descending => self.ascending(ty, span, count).into_iter().rev().collect(),
            _ => (0..count)
                .map(|_| unrank(ty, self.number(ty, span)))
                .collect(),
        }
    }

    fn string(&mut self, length: usize, class: Option<&ByteClass>) -> Vec<u8> {
        let members = ByteClass::members(class);
        let nearest = |byte: u8| {
            let nearest = members.iter().min_by_key(|member| member.abs_diff(byte));
            vec![nearest.copied().unwrap_or(byte); length]
        };
        let rng = &mut self.sampler.picker.rng;
        // Most functions on text do their work on letters.
        match (self.values, class) {
            (Values::Greatest | Values::Ascending | Values::Descending, _) => nearest(b'z'),
            (Values::Least, _) => nearest(b'A'),
            (Values::Uniform, None) => (0..length).map(|_| rng.random_range(b' '..=b'~')).collect(),
            (Values::Uniform, Some(_)) => (0..length)
                .map(|_| members[rng.random_range(0..members.len())])
                .collect(),
            (Values::Mixed, _) => self.sampler.string(length, class),
        }
    }

    /// A list or a tree has no stated size, so the ordinary sampler's limit applies.
    fn nodes(&mut self, node: &Node) -> Argument {
        self.sampler.size = Size::Exactly((self.size)(None));
        self.sampler.nodes(node)
    }
}
