//! The numbers that the two programs and the grammar speak of. Bounds stop at them, and samples lean to them.

use std::collections::BTreeSet;

use proofmark_checker::{Domain, Product, Task};
use proofmark_ir::{Binary, Expr, Scalar};
use proofmark_symbolic::Choice;

use super::indices::Indices;

/// Each list is sorted.
#[derive(Clone)]
pub struct Constants {
    /// Those that the programs compare with.
    pub compared: Vec<i128>,
    /// The ends of the ranges of the input's values, with 0 and 1.
    pub ranges: Vec<i128>,
    /// Those that are likely to bound a counter: sizes of arrays and of the input.
    pub sizes: Vec<i128>,
    /// Those that the programs take remainders by, and the one that a byte wraps at.
    pub moduli: Vec<u32>,
    /// All of these, and their neighbours.
    pub all: Vec<i128>,
    pub(super) indices: Indices,
}

fn with_neighbours<'n>(numbers: impl IntoIterator<Item = &'n i128>) -> Vec<i128> {
    let near = numbers
        .into_iter()
        .flat_map(|number| [number - 1, *number, number + 1]);
    near.collect::<BTreeSet<_>>().into_iter().collect()
}

impl Constants {
    pub fn new(task: &Task, product: &Product) -> Self {
        let (mut compared, mut ranges, mut sizes) =
            (BTreeSet::new(), BTreeSet::from([0, 1]), BTreeSet::from([0]));
        for (draw, choice) in product.recipe().iter().flat_map(|recipe| recipe.choices()) {
            let ends = draw.range.into_iter().flat_map(<[i128; 2]>::from);
            match choice {
                Choice::Count => sizes.extend(ends),
                Choice::Byte(_) | Choice::Integer => ranges.extend(ends),
                Choice::Branch | Choice::Float => {}
            }
        }
        let mut moduli = BTreeSet::from([2, 256]);
        let contract = if let Domain::Calls { contract, .. } = task.domain {
            Some(contract)
        } else {
            None
        };
        for (number, program) in [task.reference, task.submission]
            .into_iter()
            .chain(contract)
            .enumerate()
        {
            let mut visit = |expr: &Expr| match expr {
                Expr::Constant(Scalar::Int(int), bits) if number == 2 => {
                    sizes.insert(int.value(*bits));
                    ranges.extend([int.value(*bits), -int.value(*bits)]);
                }
                Expr::Binary {
                    op: Binary::Remainder,
                    right,
                    ..
                } if let Expr::Constant(_, modulus @ 2..0x8000_0000) = **right => {
                    _ = moduli.insert(modulus as u32)
                }
                Expr::Compare { left, right, .. } => {
                    if let (Expr::Constant(Scalar::Int(int), bits), _)
                    | (_, Expr::Constant(Scalar::Int(int), bits)) = (&**left, &**right)
                    {
                        compared.insert(int.value(*bits));
                    }
                }
                _ => {}
            };
            program
                .functions
                .iter()
                .for_each(|function| function.walk(&mut visit));
            let slots = program
                .functions
                .iter()
                .flat_map(|function| &function.slots)
                .map(|slot| (&slot.ty, slot.size));
            let globals = program
                .globals
                .iter()
                .filter(|global| !global.read_only)
                .map(|global| (&global.ty, global.size));
            sizes.extend(slots.chain(globals).filter_map(|(ty, size)| {
                Some(i128::from(size? / ty.innermost().scalar()?.size()))
            }));
        }
        let greatest: Vec<_> = moduli
            .iter()
            .map(|&modulus| i128::from(modulus) - 1)
            .collect();
        Self {
            indices: Indices::new(task),
            all: with_neighbours(
                compared
                    .iter()
                    .chain(&ranges)
                    .chain(&sizes)
                    .chain(&greatest),
            ),
            sizes: with_neighbours(sizes.iter().chain(ranges.last()).chain(&greatest)),
            moduli: moduli.into_iter().collect(),
            compared: compared.into_iter().collect(),
            ranges: ranges.into_iter().collect(),
        }
    }
}
