//! A claim that two functions are equivalent.
//!
//! Suppose that everything a call is given is initialized, and that no two of its pointers and globals share an object.
//! Then wherever `requires` holds and the reference's function ends without undefined behaviour, so does the
//! submission's, with the same result, output, arrays and globals.

use proofmark_ir::{FunctionId, Scalar};
use proofmark_smt::{Formula, Term};
use proofmark_symbolic::Valuation;
use serde::{Deserialize, Serialize};

use super::{Footprint, Parameter};
use crate::{Index, Relation};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub reference: FunctionId,
    pub submission: FunctionId,
    /// For each parameter of the submission's function, the position of the reference's parameter that it equals. A
    /// parameter with `None` may be any number.
    pub arguments: Vec<Option<usize>>,
    /// The precondition, over the reference's arguments. A pointer counts as the index that it points to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requires: Vec<Relation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accumulator: Option<Accumulator>,
}

/// A parameter that one function folds into its result.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Accumulator {
    ReferenceAdds(usize),
    SubmissionAdds(usize),
    SubmissionMultiplies(usize),
}

pub(super) fn valuation(numbers: &[Term]) -> Valuation {
    Valuation {
        numbers: numbers.to_vec(),
        arrays: Vec::new(),
    }
}

impl Claim {
    /// The claim that two functions with this many parameters are interchangeable.
    pub fn plain([reference, submission]: [FunctionId; 2], parameters: usize) -> Self {
        Self {
            reference,
            submission,
            arguments: (0..parameters).map(Some).collect(),
            requires: Vec::new(),
            accumulator: None,
        }
    }

    pub fn functions(&self) -> [FunctionId; 2] {
        [self.reference, self.submission]
    }

    pub fn is_plain(&self, parameters: usize) -> bool {
        *self == Self::plain(self.functions(), parameters)
    }

    /// The submission's parameter that equals this one of the reference.
    pub fn partner(&self, position: usize) -> Option<usize> {
        self.arguments.iter().position(|&own| own == Some(position))
    }

    /// Whether the claim is well-typed for functions with these parameters and results.
    pub fn fits(&self, [reference, submission]: [&Footprint; 2]) -> bool {
        let is_number = |parameter: &Parameter| matches!(parameter, Parameter::Number(_));
        let is_paired =
            |(position, (own, partner)): (usize, (&Parameter, &Option<usize>))| match *partner {
                Some(partner) => {
                    reference.parameters.get(partner) == Some(own)
                        && self.partner(partner) == Some(position)
                }
                None => is_number(own),
            };
        let is_integer = |footprint: &Footprint, position: usize| {
            matches!(
                (footprint.parameters.get(position), footprint.result),
                (
                    Some(Parameter::Number(Scalar::Int(_))),
                    Some(Scalar::Int(_))
                )
            )
        };
        reference.result == submission.result
            && self.arguments.len() == submission.parameters.len()
            && submission
                .parameters
                .iter()
                .zip(&self.arguments)
                .enumerate()
                .all(is_paired)
            && (reference.parameters.iter().enumerate())
                .all(|(position, own)| is_number(own) || self.partner(position).is_some())
            && self
                .accumulator
                .is_none_or(|accumulator| match accumulator {
                    Accumulator::ReferenceAdds(position) => is_integer(reference, position),
                    Accumulator::SubmissionAdds(position)
                    | Accumulator::SubmissionMultiplies(position) => {
                        is_integer(submission, position)
                    }
                })
    }

    pub fn admits(&self, numbers: &[Term]) -> Formula {
        let values = valuation(numbers);
        Formula::all(
            self.requires
                .iter()
                .map(|relation| relation.formula(&values, Index::none())),
        )
    }

    /// The submission's result, from the reference's and the arguments of both.
    pub(super) fn result(&self, result: Term, [reference, submission]: [&[Term]; 2]) -> Term {
        match self.accumulator {
            None => result,
            Some(Accumulator::ReferenceAdds(position)) => result - reference[position],
            Some(Accumulator::SubmissionAdds(position)) => result + submission[position],
            Some(Accumulator::SubmissionMultiplies(position)) => result * submission[position],
        }
    }
}
