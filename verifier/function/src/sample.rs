//! Generates valid arguments that are biased towards the cases where functions go wrong.
//!
//! The numbers are chosen one by one, each within the range that `requires` still allows, so that
//! narrow preconditions and equalities can be met. The contract then checks the complete arguments.
//! This works for any list of parameters with a contract, and so for properties too.

mod contents;
mod largest;
mod picker;

use std::collections::BTreeSet;

use proofmark_ir::{Expr, Int, Program, Scalar};
use proofmark_model::Args;
use proofmark_model::settings::ByteClass;
use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::bounds::{Bounds, Direction};
use crate::rank::{Span, rank, span_of, unrank, whole};
use crate::{Argument, Interface, Node, NodeValue, Shape};
use contents::Source;
pub use largest::{Largest, MAX_LARGEST_CELLS, Values};
use picker::Picker;

/// How many attempts are allowed for each requested sample.
const ATTEMPTS: usize = 30;
/// The limit on the total number of elements in one sample's arrays and strings.
const MAX_CELLS: usize = 200_000;
/// The maximum length of a string or a list that has no stated limit.
const MAX_UNBOUNDED: usize = 2000;
const MAX_TREE_NODES: usize = 500;
/// A tree is written as nested tables, and JSON parsers limit nesting.
const MAX_TREE_DEPTH: usize = 40;
/// The sizes that the few large samples aim at.
const LARGE: [usize; 4] = [MAX_CELLS, MAX_CELLS, 1100, 300];

/// The numeric constants of a program, truncated to integers, as hints for [`Interface::samples`].
pub fn hints(program: &Program) -> Vec<i64> {
    let mut found = BTreeSet::new();
    let mut note = |expr: &Expr| match *expr {
        Expr::Constant(Scalar::Pointer, _) => {}
        Expr::Constant(ty, bits) => found.extend(i64::try_from(whole(ty, rank(ty, bits)))),
        _ => {}
    };
    program
        .functions
        .iter()
        .for_each(|function| function.walk(&mut note));
    let globals = program
        .globals
        .iter()
        .filter(|global| global.values.len() <= 32);
    globals
        .flat_map(|global| &global.values)
        .for_each(|(.., value)| value.walk(&mut note));
    found.into_iter().collect()
}

impl Interface {
    /// Up to `count` distinct admitted inputs, smallest first. The same seed gives the same ones.
    pub fn samples(&self, contract: &Program, seed: u64, count: usize, hints: &[i64]) -> Vec<Args> {
        if let Some(all) = self.enumerate(contract, count) {
            return all;
        }
        let Some(bounds) = Bounds::of(self, contract) else {
            return Vec::new();
        };
        let mut sampler = Sampler {
            interface: self,
            contract,
            bounds,
            sizes: self.sizes(contract),
            picker: Picker::new(seed, [hints, &self::hints(contract)].concat()),
            size: Size::UpTo(0),
            room: 0,
        };
        let mut found = BTreeSet::new();
        if self
            .parameters
            .iter()
            .any(|parameter| parameter.kind.is_pointer())
        {
            for aim in LARGE.into_iter().take(count / 20) {
                let aims = (0..ATTEMPTS).map(|attempt| aim >> (attempt / 2));
                found.extend(
                    aims.into_iter()
                        .find_map(|aim| sampler.sample(Size::Exactly(aim), false)),
                );
            }
        }
        for attempt in 0..count.saturating_mul(ATTEMPTS) {
            if found.len() >= count {
                break;
            }
            let most = [1, 2, 3, 3, 5, 8, 12, 40][attempt % 8];
            found.extend(sampler.sample(Size::UpTo(most), attempt % 3 == 0));
        }
        self.smallest_first(found.into_iter().collect())
    }

    pub(crate) fn empty_arguments(&self) -> Vec<Argument> {
        let parameters = self.parameters.iter();
        parameters.map(|it| Argument::empty(&it.kind)).collect()
    }

    pub(crate) fn smallest_first(&self, mut inputs: Vec<Vec<Argument>>) -> Vec<Args> {
        inputs.sort_by_cached_key(|arguments| {
            let (mut size, mut magnitude) = (0, 0_u128);
            for (parameter, argument) in self.parameters.iter().zip(arguments) {
                size += argument.size();
                for (ty, bits) in argument.clone().numbers_mut(&parameter.kind) {
                    let value = whole(ty, rank(ty, *bits));
                    magnitude += value.unsigned_abs() * 2 + u128::from(value < 0);
                }
            }
            (size, magnitude)
        });
        inputs
            .iter()
            .map(|arguments| self.encode(arguments))
            .collect()
    }
}

/// The target for the lengths in one sample.
#[derive(Clone, Copy)]
enum Size {
    UpTo(usize),
    Exactly(usize),
}

struct Sampler<'a> {
    interface: &'a Interface,
    contract: &'a Program,
    bounds: Bounds<'a>,
    /// The parameters that lengths depend on.
    sizes: BTreeSet<usize>,
    picker: Picker,
    size: Size,
    /// How many more elements the current sample may have.
    room: usize,
}

impl Source for Sampler<'_> {
    fn is_null(&mut self) -> bool {
        matches!(self.size, Size::UpTo(_)) && self.picker.rng.random_ratio(1, 4)
    }

    fn length(&mut self, most: Option<usize>) -> usize {
        let length = match self.size {
            Size::Exactly(length) => length,
            Size::UpTo(most) => self.picker.length(most),
        };
        length.min(most.unwrap_or(MAX_UNBOUNDED)).min(self.room)
    }

    fn reserve(&mut self, count: usize) -> Option<()> {
        self.room = self.room.checked_sub(count)?;
        Some(())
    }

    fn numbers(&mut self, ty: Scalar, span: Span, count: usize) -> Vec<u64> {
        self.picker.column(ty, span, count)
    }

    fn string(&mut self, length: usize, class: Option<&ByteClass>) -> Vec<u8> {
        match class {
            Some(class) => self
                .picker
                .text_of(&ByteClass::members(Some(class)), length),
            None => self.text(length),
        }
    }

    fn nodes(&mut self, node: &Node) -> Argument {
        let count = self.length(None);
        if node.shape != Shape::Tree {
            return Argument::list(node, self.rows(node, count));
        }
        // A single node without numeric fields would be written like the empty tree.
        let is_ambiguous = count == 1 && node.fields.is_empty();
        self.tree(node, count.min(MAX_TREE_NODES) + usize::from(is_ambiguous))
    }
}

impl Sampler<'_> {
    fn sample(&mut self, size: Size, small_only: bool) -> Option<Vec<Argument>> {
        self.picker.start(small_only);
        (self.size, self.room) = (size, MAX_CELLS);
        let mut arguments = self.interface.empty_arguments();
        let mut bounds = self.bounds.clone();
        let mut indices = Vec::from_iter(0..bounds.variables.len());
        indices.shuffle(&mut self.picker.rng);
        indices.sort_by_key(|&index| !self.sizes.contains(&bounds.variables[index].position));
        for index in indices {
            let (variable, span) = (bounds.variables[index], bounds.narrow(index)?);
            let ty = variable.ty;
            let wanted = match ty {
                Scalar::Int(_) if self.sizes.contains(&variable.position) => {
                    (span.0.max(0) + self.length(Some(MAX_CELLS)) as i128).min(span.1)
                }
                _ => self.picker.number(ty, span),
            };
            let value = (bounds.first(index, (wanted, span.1), Direction::Up))
                .or_else(|| bounds.first(index, (span.0, wanted), Direction::Down))?;
            let bits = unrank(ty, value);
            bounds.spans[index] = (rank(ty, bits), rank(ty, bits));
            self.picker.remember(ty, rank(ty, bits));
            variable.set(&mut arguments, bits);
        }
        contents::complete(self.interface, self.contract, arguments, self)
    }

    fn text(&mut self, length: usize) -> Vec<u8> {
        let alphabets = [
            (b'a', b'c'),
            (b'a', b'z'),
            (b'a', b'z'),
            (b'A', b'z'),
            (b'0', b'9'),
            (b' ', b'~'),
            (1, 255),
        ];
        let &(first, last) = alphabets
            .choose(&mut self.picker.rng)
            .unwrap_or(&alphabets[0]);
        let column = self
            .picker
            .column(Scalar::Int(Int::U8), (first.into(), last.into()), length);
        let has_words = self.picker.rng.random_ratio(1, 4);
        let byte = |bits| {
            if has_words && self.picker.rng.random_ratio(1, 4) {
                b' '
            } else {
                bits as u8
            }
        };
        column.into_iter().map(byte).collect()
    }

    /// The fields of each of `count` nodes.
    fn rows(&mut self, node: &Node, count: usize) -> Vec<Vec<u64>> {
        let column = |field: &crate::Field| self.picker.column(field.ty, span_of(field.ty), count);
        let columns: Vec<_> = node.fields.iter().map(column).collect();
        (0..count)
            .map(|row| columns.iter().map(|column| column[row]).collect())
            .collect()
    }

    /// Builds a random tree. The rows are placed in in-order, so a sorted column gives a search
    /// tree.
    fn tree(&mut self, node: &Node, count: usize) -> Argument {
        let (rows, mut nodes) = (self.rows(node, count), Vec::new());
        let skew = self.picker.rng.random_range(0..6);
        self.grow(&rows, skew, 0, &mut nodes);
        Argument::Nodes(nodes)
    }

    fn grow(
        &mut self,
        rows: &[Vec<u64>],
        skew: u8,
        depth: usize,
        nodes: &mut Vec<NodeValue>,
    ) -> Option<usize> {
        let last = rows.len().checked_sub(1)?;
        // Near the depth limit, balance the rest so that it still fits.
        let root = match skew {
            _ if depth + rows.len().ilog2() as usize + 2 > MAX_TREE_DEPTH => last / 2,
            0 => last / 2,
            1 => 0,
            2 => last,
            _ => self.picker.rng.random_range(0..=last),
        };
        let index = nodes.len();
        nodes.push(NodeValue {
            fields: rows[root].clone(),
            links: [None; 2],
        });
        nodes[index].links =
            [&rows[..root], &rows[root + 1..]].map(|side| self.grow(side, skew, depth + 1, nodes));
        Some(index)
    }
}
