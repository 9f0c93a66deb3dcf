//! Lists every valid input, if there are few.
//!
//! The list is complete because numbers are skipped only if [`Bounds`] rules them out, and each
//! array and string takes every value that its description allows. The contract itself then decides
//! on each candidate.

use proofmark_model::Args;
use proofmark_model::settings::ByteClass;

use proofmark_ir::{Program, Scalar};

use crate::bounds::{Bounds, Direction};
use crate::precondition::Evaluator;
use crate::{Argument, Element, Interface, Kind, Layout, Parameter, Refusal};

/// How many candidates may be tried for each input that the limit allows.
const CANDIDATES: usize = 16;
/// The maximum length of one array or string.
const MAX_LENGTH: i64 = 1 << 10;

impl Interface {
    /// Every admitted input, smallest first. Returns `None` if the contract cannot be evaluated, or
    /// if there may be more than `limit` inputs, as with floats, lists, trees and unbounded
    /// strings.
    pub fn enumerate(&self, contract: &Program, limit: usize) -> Option<Vec<Args>> {
        let is_finite = |kind: &Kind| match (kind.present(), kind.element()) {
            (_, Some(element)) => (element.types().iter()).all(|ty| matches!(ty, Scalar::Int(_))),
            (Kind::Scalar(ty), _) => matches!(ty, Scalar::Int(_)),
            (Kind::String { max_length, .. }, _) => max_length.is_some(),
            (Kind::Strings { limits, .. }, _) => limits.is_some(),
            _ => false,
        };
        let kinds = || self.parameters.iter().map(|parameter| &parameter.kind);
        // Lengths and ranges are evaluated before the arrays and strings exist, so they must not
        // mention a pointer.
        let clauses = self.clauses();
        let mut mentioned = clauses[1..]
            .iter()
            .flat_map(|(clause, ..)| clause.mentions(contract));
        if !kinds().all(is_finite)
            || mentioned.any(|position| !self.parameters[position].kind.is_variables())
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
            arguments: self.empty_arguments(),
            found: Vec::new(),
        };
        if let Some(bounds) = Bounds::of(self, contract) {
            search.numbers(&bounds, 0)?;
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

    /// Tries every value of the variables from `index` on.
    fn numbers(&mut self, bounds: &Bounds, index: usize) -> Option<()> {
        let Some(variable) = bounds.variables.get(index) else {
            return self.pointers(0);
        };
        let (mut least, greatest) = bounds.spans[index];
        let mut fixed = bounds.clone();
        while let Some(value) = bounds.first(index, (least, greatest), Direction::Up) {
            self.spend()?;
            variable.set(&mut self.arguments, value as u64);
            fixed.spans[index] = (value, value);
            self.numbers(&fixed, index + 1)?;
            least = value + 1;
        }
        Some(())
    }

    fn pointers(&mut self, position: usize) -> Option<()> {
        let Some(Parameter { name, kind }) = self.interface.parameters.get(position) else {
            return self.keep();
        };
        if kind.is_variables() {
            return self.pointers(position + 1);
        }
        let mut values = Values {
            evaluator: Evaluator::new(self.interface, self.contract, &self.arguments).ok()?,
            name,
            most: self.candidates,
        };
        let present = match values.of(kind.present()) {
            Ok(present) => present,
            Err(Refusal::Undecided(_)) => return None,
            Err(Refusal::Requires(_) | Refusal::Misfit(_)) => Vec::new(),
        };
        let null = matches!(kind, Kind::Optional(_)).then_some(Argument::Null);
        for value in null.into_iter().chain(present) {
            self.spend()?;
            self.arguments[position] = value;
            self.pointers(position + 1)?;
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

/// Lists the values that one pointer's description allows. It fails as undecided if there are more than `most`.
struct Values<'a> {
    evaluator: Evaluator<'a>,
    name: &'a str,
    most: usize,
}

fn too_many<T>() -> Result<T, Refusal> {
    Err(Refusal::Undecided(String::new()))
}

impl Values<'_> {
    fn of(&mut self, kind: &Kind) -> Result<Vec<Argument>, Refusal> {
        let length = self.evaluator.length(self.name)?.unwrap_or(1);
        let columns = self.evaluator.columns(self.name)?.unwrap_or(1);
        match (kind, kind.element()) {
            (Kind::String { class, .. }, _) => self.strings(class, length),
            (Kind::Strings { class, .. }, _) => {
                let strings = if length > 0 {
                    self.strings(class, columns)?
                } else {
                    Vec::new()
                };
                let lists = self.up_to(&strings, length)?;
                Ok(lists.into_iter().map(Argument::Rows).collect())
            }
            _ if length < 0 || columns < 0 => Ok(Vec::new()),
            (
                Kind::Matrix {
                    layout: Layout::Fixed { width, .. },
                    ..
                },
                _,
            ) if columns as u64 > *width => Ok(Vec::new()),
            (Kind::Matrix { .. }, _) if length == 0 => Ok(vec![Argument::Rows(Vec::new())]),
            (Kind::Matrix { .. }, Some(element)) => {
                let rows = self.arrays(&element, columns)?;
                let matrices = self.sequences(&[rows], length)?;
                Ok(matrices.into_iter().map(Argument::Rows).collect())
            }
            (_, Some(element)) => self.arrays(&element, length),
            _ => too_many(),
        }
    }

    fn arrays(&mut self, element: &Element, length: i64) -> Result<Vec<Argument>, Refusal> {
        if length == 0 {
            return Ok(vec![Argument::Array(Vec::new())]);
        }
        let mut choices = Vec::new();
        for (least, greatest) in self.evaluator.spans(self.name, element)? {
            if greatest - least >= self.most as i128 {
                return too_many();
            }
            choices.push(Vec::from_iter((least..=greatest).map(|value| value as u64)));
        }
        let arrays = self.sequences(&choices, length)?;
        Ok(arrays.into_iter().map(Argument::Array).collect())
    }

    fn strings(&self, class: &Option<ByteClass>, most: i64) -> Result<Vec<Argument>, Refusal> {
        let strings = self.up_to(&ByteClass::members(class.as_ref()), most)?;
        Ok(strings.into_iter().map(Argument::String).collect())
    }

    /// Every sequence of at most `most` items.
    fn up_to<T: Clone>(&self, items: &[T], most: i64) -> Result<Vec<Vec<T>>, Refusal> {
        let mut all = Vec::new();
        // The longest come first, so that a list that is too long is refused at once.
        for length in (0..=most).rev() {
            all.push(self.sequences(&[items.to_vec()], length)?);
        }
        Ok(all.into_iter().rev().flatten().collect())
    }

    /// Every sequence of `length` groups, where a group has one item of each of `choices`.
    fn sequences<T: Clone>(&self, choices: &[Vec<T>], length: i64) -> Result<Vec<Vec<T>>, Refusal> {
        if length > MAX_LENGTH {
            return too_many();
        }
        let places = || choices.iter().cycle().take(choices.len() * length as usize);
        let count = places().fold(1_usize, |count, items| count.saturating_mul(items.len()));
        if count > self.most {
            return too_many();
        }
        let sequence = |mut number: usize| {
            let item = |items: &Vec<T>| {
                let digit = number % items.len();
                number /= items.len();
                items[digit].clone()
            };
            places().map(item).collect()
        };
        Ok((0..count).map(sequence).collect())
    }
}
