//! Candidate facts that a character is one of a few, as the last one read is a blank or a newline between two words.

use std::collections::BTreeSet;

use proofmark_product::{Fact, Sign};
use proofmark_symbolic::Kind;

use super::quantities::{Quantity, relation};

const MAX_MEMBERS: usize = 4;

/// Each variable that has only held a few characters, with those.
#[derive(Default)]
pub(super) struct Alphabets(Vec<(usize, BTreeSet<i128>)>);

impl Alphabets {
    pub fn new(quantities: &[Quantity], examples: &[Vec<i128>]) -> Self {
        let own = (0..quantities.len())
            .filter(|&it| quantities[it].is_own && quantities[it].kind == Kind::Integer);
        let mut this = Self(own.map(|number| (number, BTreeSet::new())).collect());
        examples.iter().for_each(|example| this.admit(example));
        this.0
            .retain(|(_, members)| members.last() >= Some(&i128::from(b' ')));
        this
    }

    pub fn admit(&mut self, example: &[i128]) {
        self.0.retain_mut(|(number, members)| {
            members.insert(example[*number]);
            members.len() <= MAX_MEMBERS && (-1..128).contains(&example[*number])
        });
    }

    /// A variable that is none of its other characters is the last. An equality covers one that has a single value.
    pub fn facts(&self, quantities: &[Quantity]) -> impl Iterator<Item = Fact> {
        let several = self.0.iter().filter(|(_, members)| members.len() > 1);
        several.filter_map(|(number, members)| {
            let compared =
                |member: &i128, sign| relation(quantities, -member, [(1, *number)], sign);
            let mut members = members.iter();
            Some(Fact {
                then: compared(members.next_back()?, Sign::Zero)?,
                when: members
                    .map(|it| compared(it, Sign::NotZero))
                    .collect::<Option<_>>()?,
            })
        })
    }
}
