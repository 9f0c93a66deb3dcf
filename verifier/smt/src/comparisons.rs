//! Splits a formula into comparisons with 0, for searches that use them as predicates.

use crate::term::TermKind;
use crate::{Formula, Model, Term};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Zero(Term),
    NotZero(Term),
    NotNegative(Term),
}

impl Formula {
    /// The formula's atomic comparisons, each with the polarity that it has in the formula. Given a model of the
    /// formula, it returns only comparisons that hold in the model, and enough of them to imply the formula.
    pub fn comparisons(self, mut model: Option<&mut Model>) -> Vec<Comparison> {
        let (mut found, mut pending) = (Vec::new(), vec![(self, true)]);
        while let Some((formula, truth)) = pending.pop() {
            match (&formula.0.kind, truth) {
                (&TermKind::AtMostZero(term), true) => found.push(Comparison::NotNegative(-term)),
                (&TermKind::AtMostZero(term), false) => {
                    found.push(Comparison::NotNegative(term - 1.into()))
                }
                (&TermKind::IsZero(term), true) => found.push(Comparison::Zero(term)),
                (&TermKind::IsZero(term), false) => found.push(Comparison::NotZero(term)),
                (&TermKind::Not(inner), _) => pending.push((inner, !truth)),
                (TermKind::All(parts), false) if let Some(model) = &mut model => pending.extend(
                    parts
                        .iter()
                        .find(|&&part| !model.holds(part))
                        .map(|&part| (part, false)),
                ),
                (TermKind::All(parts), _) => {
                    pending.extend(parts.iter().map(|&part| (part, truth)))
                }
                _ => {}
            }
        }
        found
    }
}

impl Term {
    /// The condition and the two values of a term that is a choice.
    pub fn choice(self) -> Option<(Formula, [Self; 2])> {
        match self.0.kind {
            TermKind::Choice(condition, then, otherwise) => Some((condition, [then, otherwise])),
            _ => None,
        }
    }

    /// The argument of an unknown function that has one, such as an array's index.
    pub fn argument(self) -> Option<Self> {
        match &self.0.kind {
            TermKind::Apply(_, arguments) if let [only] = arguments[..] => Some(only),
            _ => None,
        }
    }
}
