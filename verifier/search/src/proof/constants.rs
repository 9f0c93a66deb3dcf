//! The constants in the two programs and the grammar. They are the thresholds for widening, and
//! samples are biased towards them.

use std::collections::BTreeSet;

use proofmark_ir::{Binary, Expr, Scalar};
use proofmark_product::{Domain, Product, Task};
use proofmark_symbolic::Choice;

use super::indices::Indices;

const MAX_STRIDE: u64 = 64;

/// The constants by their use. Each list is sorted.
#[derive(Clone)]
pub struct Constants {
    /// The constants that the programs compare with.
    pub compared: Vec<i128>,
    /// The ends of the ranges of the input's values, with 0 and 1.
    pub ranges: Vec<i128>,
    /// Likely bounds of a counter: the sizes of arrays and of the input.
    pub sizes: Vec<i128>,
    /// The moduli of the programs' remainders, with 2 and 256.
    pub moduli: Vec<u32>,
    /// All the constants above, and their neighbours.
    pub all: Vec<i128>,
    pub(super) indices: Indices,
    /// The constants that the programs divide by or take remainders by.
    pub divisors: Vec<u32>,
    /// The small constants that the programs add or subtract.
    strides: Vec<i128>,
    /// The thresholds above 1 for the difference of two numbers.
    pub distances: Vec<i128>,
    /// Whether facts may use products, totals and remainders. Samples are then longer.
    pub is_extended: bool,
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
        for (draw, choice) in product
            .automaton()
            .iter()
            .flat_map(|automaton| automaton.choices())
        {
            let ends = draw.range.into_iter().flat_map(<[i128; 2]>::from);
            match choice {
                Choice::Count => sizes.extend(ends),
                Choice::Byte(_) | Choice::Integer => ranges.extend(ends),
                Choice::Branch | Choice::Float => {}
            }
        }
        let mut moduli = BTreeSet::from([2, 256]);
        let (mut divisors, mut strides) = (BTreeSet::new(), BTreeSet::new());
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
                Expr::Binary { op, right, .. }
                    if let Expr::Constant(_, constant @ 2..0x8000_0000) = **right =>
                {
                    match op {
                        Binary::Remainder | Binary::Divide => {
                            divisors.insert(constant as u32);
                            moduli.extend((*op == Binary::Remainder).then_some(constant as u32));
                        }
                        Binary::Add | Binary::Subtract if constant <= MAX_STRIDE => {
                            _ = strides.insert(i128::from(constant))
                        }
                        _ => {}
                    }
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
            divisors: divisors.into_iter().collect(),
            strides: strides.into_iter().collect(),
            distances: Vec::new(),
            is_extended: false,
        }
    }

    /// The constants for the extended attempts. A counter with a stride keeps its remainder, and
    /// ends less than a stride past its limit.
    pub fn extended(&self) -> Self {
        let sorted = |numbers: &[&[i128]]| Vec::from_iter(BTreeSet::from_iter(numbers.concat()));
        let past: Vec<_> = self.strides.iter().map(|stride| stride - 1).collect();
        let below: Vec<_> = past.iter().map(|past| -past).collect();
        let strides = self.strides.iter().map(|&stride| stride as u32);
        let moduli: BTreeSet<_> = self.moduli.iter().copied().chain(strides).collect();
        Self {
            all: sorted(&[&self.all, &past, &below, &self.strides]),
            moduli: moduli.into_iter().collect(),
            distances: sorted(&[&past, &self.strides]),
            is_extended: true,
            ..self.clone()
        }
    }
}
