//! Generates valid arguments that are biased towards the cases where functions go wrong.
//!
//! The numbers are chosen one by one, each within the range that `requires` still allows, so that
//! narrow preconditions and equalities can be met. The contract then checks the complete arguments.
//! This works for any list of parameters with a contract, and so for properties too.

mod largest;
mod picker;

use std::collections::BTreeSet;

use proofmark_ir::{Expr, Int, Program, Scalar};
use proofmark_model::Args;
use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::bounds::{Bounds, Direction};
use crate::precondition::Evaluator;
use crate::rank::{rank, span_of, unrank, whole};
use crate::{Argument, Interface, Kind, Node, NodeValue, Parameter, Shape};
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
}

impl Sampler<'_> {
    fn sample(&mut self, size: Size, small_only: bool) -> Option<Vec<Argument>> {
        self.picker.start(small_only);
        let parameters = &self.interface.parameters;
        let mut arguments: Vec<_> = parameters
            .iter()
            .map(|parameter| Argument::empty(&parameter.kind))
            .collect();
        let mut bounds = self.bounds.clone();
        let mut numbers = bounds.numbers();
        numbers.shuffle(&mut self.picker.rng);
        numbers.sort_by_key(|position| !self.sizes.contains(position));
        for position in numbers {
            let (ty, span) = (parameters[position].kind.scalar(), bounds.narrow(position)?);
            let wanted = match ty {
                Scalar::Int(_) if self.sizes.contains(&position) => {
                    (span.0.max(0) + self.length(size) as i128).min(span.1)
                }
                _ => self.picker.number(ty, span),
            };
            let value = (bounds.first(position, (wanted, span.1), Direction::Up))
                .or_else(|| bounds.first(position, (span.0, wanted), Direction::Down))?;
            let bits = unrank(ty, value);
            bounds.spans[position] = Some((rank(ty, bits), rank(ty, bits)));
            self.picker.remember(ty, rank(ty, bits));
            arguments[position] = Argument::Number(bits);
        }
        // Strings come first, because an array's length may depend on a string's.
        let mut pointers: Vec<_> = (0..parameters.len())
            .filter(|&position| parameters[position].kind.is_pointer())
            .collect();
        pointers.sort_by_key(|&position| matches!(parameters[position].kind, Kind::Array { .. }));
        for position in pointers {
            arguments[position] = self.pointer(&parameters[position], &arguments, size)?;
        }
        self.interface.allows(self.contract, &arguments).ok()?;
        Some(arguments)
    }

    fn length(&mut self, size: Size) -> usize {
        match size {
            Size::Exactly(length) => length,
            Size::UpTo(most) => self.picker.length(most),
        }
    }

    fn pointer(
        &mut self,
        parameter: &Parameter,
        arguments: &[Argument],
        size: Size,
    ) -> Option<Argument> {
        let mut evaluator = Evaluator::new(self.interface, self.contract, arguments).ok()?;
        let stated = evaluator
            .length(&parameter.name)
            .ok()?
            .map(usize::try_from)
            .transpose()
            .ok()?;
        let room = MAX_CELLS.saturating_sub(arguments.iter().map(Argument::size).sum());
        Some(match &parameter.kind {
            &Kind::Array { element, .. } => {
                let length = stated.filter(|&length| length <= room)?;
                let span = if length == 0 {
                    (0, 0)
                } else {
                    evaluator.span(&parameter.name, element).ok()?
                };
                Argument::Array(self.picker.column(
                    element,
                    (span.0 <= span.1).then_some(span)?,
                    length,
                ))
            }
            Kind::String { .. } => {
                let length = self
                    .length(size)
                    .min(stated.unwrap_or(MAX_UNBOUNDED))
                    .min(room);
                Argument::String(self.text(length))
            }
            Kind::Nodes(node) if node.shape == Shape::Tree => {
                let count = self.length(size).min(MAX_TREE_NODES);
                // A single node without numeric fields would be written like the empty tree.
                self.tree(
                    node,
                    if count == 1 && node.fields.is_empty() {
                        2
                    } else {
                        count
                    },
                )
            }
            Kind::Nodes(node) => {
                let count = self.length(size).min(MAX_UNBOUNDED);
                Argument::list(node, self.rows(node, count))
            }
            Kind::Scalar(_) => return None,
        })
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
