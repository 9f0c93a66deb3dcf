//! The multiset of an array's elements, as a term.
//!
//! Each number has an arbitrary weight, and a multiset weighs as much as its members together. The weights are an
//! uninterpreted function that nothing constrains. So two multisets that provably weigh the same are equal.

use proofmark_smt::{Function, Name, Term};

use super::Array;

pub fn weight(number: Term) -> Term {
    Function::new(Name::Weight, None).at(&[number])
}

impl Array {
    /// The total weight of the elements from `start` to before `end`.
    pub fn weight(&self, [start, end]: [Term; 2]) -> Term {
        // Arrays that have the same term for the element at an unknown index are equal, so that term names the array.
        let unknown = Function::new(Name::Weight, None).variable();
        let name = Name::Weights(self.original(unknown).0.node().id);
        let mut total = Function::new(name, None).at(&[start, end]);
        let mut before = Self {
            writes: Vec::new(),
            ..self.clone()
        };
        for &(index, value) in &self.writes {
            let gain = weight(value) - weight(before.element(index).0);
            total = total + (index.at_least(start) & index.below(end)).choose(gain, 0.into());
            before.write(index, value);
        }
        total
    }
}
