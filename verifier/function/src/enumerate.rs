//! Lists every valid input, if there are few.
//!
//! The list is complete because numbers are skipped only if [`Bounds`] rules them out, and each
//! array and string takes every value that its description allows. The contract itself then decides
//! on each candidate.

use proofmark_model::Args;

use proofmark_ir::{Program, Scalar};

use crate::bounds::{Bounds, Direction};
use crate::precondition::Evaluator;
use crate::{Argument, Interface, Kind, Refusal};

/// How many candidates may be tried for each input that the limit allows.
const CANDIDATES: usize = 16;
/// The maximum length of one array or string.
const MAX_LENGTH: i64 = 1 << 10;

impl Interface {
    /// Every admitted input, smallest first. Returns `None` if the contract cannot be evaluated, or
    /// if there may be more than `limit` inputs, as with floats, lists, trees and unbounded
    /// strings.
    pub fn enumerate(&self, contract: &Program, limit: usize) -> Option<Vec<Args>> {
        let is_finite = |kind: &Kind| match kind {
            Kind::Scalar(ty) | Kind::Array { element: ty, .. } => matches!(ty, Scalar::Int(_)),
            Kind::String { max_length, .. } => max_length.is_some(),
            Kind::Nodes(_) => false,
        };
        let kinds = || self.parameters.iter().map(|parameter| &parameter.kind);
        // Lengths and ranges are evaluated before the arrays and strings exist, so they must not
        // mention a pointer.
        let clauses = self.clauses();
        let mut mentioned = clauses[1..]
            .iter()
            .flat_map(|(clause, ..)| clause.mentions(contract));
        if !kinds().all(is_finite)
            || mentioned.any(|position| self.parameters[position].kind.is_pointer())
            || contract.unfaithful.is_some()
        {
            return None;
        }
        crate::Clause::Requires.find(contract)?;
        let mut search = Search {
            interface: self,
            contract,
            limit,
            candidates: limit.saturating_add(16).saturating_mul(CANDIDATES),
            arguments: kinds().map(Argument::empty).collect(),
            found: Vec::new(),
        };
        if let Some(bounds) = Bounds::of(self, contract) {
            search.numbers(&bounds, &bounds.numbers())?;
        }
        Some(self.smallest_first(search.found))
    }
}

/// The state of an enumeration. Each method returns `None` if the list would be incomplete.
struct Search<'a> {
    interface: &'a Interface,
    contract: &'a Program,
    limit: usize,
    candidates: usize,
    arguments: Vec<Argument>,
    found: Vec<Vec<Argument>>,
}

impl Search<'_> {
    fn spend(&mut self) -> Option<()> {
        self.candidates = self.candidates.checked_sub(1)?;
        Some(())
    }

    fn numbers(&mut self, bounds: &Bounds, positions: &[usize]) -> Option<()> {
        let Some((&position, rest)) = positions.split_first() else {
            return self.pointers(0);
        };
        let (mut least, greatest) = bounds.spans[position]?;
        let mut fixed = bounds.clone();
        while let Some(value) = bounds.first(position, (least, greatest), Direction::Up) {
            self.spend()?;
            self.arguments[position] = Argument::Number(value as u64);
            fixed.spans[position] = Some((value, value));
            self.numbers(&fixed, rest)?;
            least = value + 1;
        }
        Some(())
    }

    fn pointers(&mut self, position: usize) -> Option<()> {
        let Some(parameter) = self.interface.parameters.get(position) else {
            return self.keep();
        };
        if !parameter.kind.is_pointer() {
            return self.pointers(position + 1);
        }
        let mut evaluator = Evaluator::new(self.interface, self.contract, &self.arguments).ok()?;
        let described = evaluator.length(&parameter.name).and_then(|length| {
            let length = length.unwrap_or(i64::MAX);
            Ok(match parameter.kind {
                Kind::Array { element, .. } if length > 0 => {
                    (length..=length, evaluator.span(&parameter.name, element)?)
                }
                Kind::Array { .. } => (0..=length, (0, 0)),
                _ => (0..=length, (1, 255)),
            })
        });
        let (lengths, (least, greatest)) = match described {
            Err(Refusal::Undecided(_)) => return None,
            Ok(described @ (_, (least, greatest))) if least <= greatest => described,
            _ => return Some(()),
        };
        for length in lengths {
            let mut elements = vec![least; (length <= MAX_LENGTH).then_some(length as usize)?];
            loop {
                self.spend()?;
                let values = elements.iter();
                self.arguments[position] = match parameter.kind {
                    Kind::Array { .. } => {
                        Argument::Array(values.map(|&value| value as u64).collect())
                    }
                    _ => Argument::String(values.map(|&value| value as u8).collect()),
                };
                self.pointers(position + 1)?;
                let Some(digit) = elements.iter().position(|&value| value < greatest) else {
                    break;
                };
                elements[..digit].fill(least);
                elements[digit] += 1;
            }
        }
        Some(())
    }

    fn keep(&mut self) -> Option<()> {
        match self.interface.allows(self.contract, &self.arguments) {
            Ok(()) if self.found.len() < self.limit => self.found.push(self.arguments.clone()),
            Ok(()) | Err(Refusal::Undecided(_)) => return None,
            Err(Refusal::Requires(_) | Refusal::Misfit(_)) => {}
        }
        Some(())
    }
}
