//! The parts of an input: its command line, its files and its standard input.
//!
//! The grammars share their variables. The command line is read first, so the later parts get its values. A program
//! may read the other parts in any order, so a value that comes from an earlier file is arbitrary.

use std::collections::BTreeSet;
use std::ops::Range;

use proofmark_model::InputSource;

use super::InputAutomaton;
use super::automaton::{Op, Quantity};

#[derive(Debug)]
pub(crate) struct Part {
    pub source: InputSource,
    pub start: usize,
    /// The steps that its commands were compiled to.
    pub(super) steps: Range<usize>,
}

impl Quantity {
    fn variables(&self) -> Vec<usize> {
        match self {
            Self::Constant(_) => Vec::new(),
            Self::Variable(variable) => vec![*variable],
            Self::Binary(_, both) => [both.0.variables(), both.1.variables()].concat(),
        }
    }
}

impl Op {
    pub(super) fn reads(&self) -> Vec<usize> {
        match self {
            Self::Integer { min: a, max: b, .. } | Self::Compare(_, a, b, _) => {
                [a.variables(), b.variables()].concat()
            }
            Self::Set(_, value) => value.variables(),
            _ => Vec::new(),
        }
    }

    pub(super) fn assigns(&self) -> Option<usize> {
        match *self {
            Self::Integer { into, .. } => into,
            Self::Choose { into, .. } | Self::Set(into, _) => Some(into),
            _ => None,
        }
    }
}

impl InputAutomaton {
    fn ops<'a>(&'a self, parts: &'a [Part]) -> impl Iterator<Item = &'a Op> {
        let steps = parts
            .iter()
            .flat_map(|part| &self.steps[part.steps.clone()]);
        steps.map(|(op, _)| op)
    }

    /// The number of the part that is the command line.
    pub(crate) fn arguments(&self) -> Option<usize> {
        (self.parts.iter()).position(|part| part.source == InputSource::Arguments)
    }

    /// Whether a part after the command line reads this variable.
    pub(super) fn is_passed_on(&self, variable: usize) -> bool {
        self.ops(&self.parts[1..])
            .any(|op| op.reads().contains(&variable))
    }

    /// Whether a reader of this part has any use for the variable.
    pub(crate) fn belongs_to(&self, variable: usize, part: usize) -> bool {
        let mut ops = self.ops(&self.parts[part..=part]);
        self.parts.len() == 1 || ops.any(|op| op.reads().contains(&variable))
    }

    /// Starts each part with a choice of the variables that it reads and that an earlier file assigns.
    pub(super) fn inherit_variables(&mut self) {
        let first_file = usize::from(self.arguments().is_some());
        for number in first_file + 1..self.parts.len() {
            let assigned = self
                .ops(&self.parts[first_file..number])
                .filter_map(Op::assigns);
            let assigned: BTreeSet<_> = assigned.collect();
            let read = self.ops(&self.parts[number..=number]).flat_map(Op::reads);
            for &into in assigned.intersection(&read.collect()) {
                let assignments = self
                    .ops(&self.parts[..number])
                    .filter(|op| op.assigns() == Some(into));
                let range = match assignments.collect::<Vec<_>>()[..] {
                    [Op::Integer { draw, .. }] => draw.range,
                    _ => None,
                };
                let draw = self.draw(range);
                self.parts[number].start =
                    self.step(Op::Inherit { draw, into }, self.parts[number].start);
            }
        }
    }
}
