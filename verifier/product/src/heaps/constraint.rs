//! The facts about a state's numbers. An invariant is a conjunction of them.

use proofmark_smt::{Formula, Term};
use serde::{Deserialize, Serialize};

/// The signs that a linear sum of variables may have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Constraint {
    /// Each variable's index, with its coefficient.
    pub terms: Vec<(usize, i64)>,
    pub constant: i64,
    /// If set, the sum is reduced modulo 2 to this power, as unsigned arithmetic does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bits: Option<u8>,
    /// Whether the sum may be negative, zero and positive.
    pub signs: [bool; 3],
}

impl Constraint {
    /// The formula that all `constraints` hold where the variables have these values.
    pub fn all(constraints: &[Self], values: &[Term]) -> Formula {
        Formula::all(constraints.iter().map(|it| it.holds(values)))
    }

    fn holds(&self, values: &[Term]) -> Formula {
        let number = |number: i64| Term::from(i128::from(number));
        let parts = (self.terms.iter())
            .filter_map(|&(index, factor)| Some(*values.get(index)? * number(factor)));
        let sum = parts.fold(number(self.constant), |sum, part| sum + part);
        let reduced = |bits: u8| sum.remainder((1i128 << bits.min(64)).into());
        let sum = self.bits.map_or(sum, reduced);
        match self.signs {
            [false, false, false] => false.into(),
            [true, false, false] => sum.below(0),
            [false, true, false] => sum.equals(0),
            [false, false, true] => !sum.at_most(0),
            [true, true, false] => sum.at_most(0),
            [true, false, true] => !sum.equals(0),
            [false, true, true] => sum.at_least(0),
            [true, true, true] => true.into(),
        }
    }
}
