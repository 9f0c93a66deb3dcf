//! The pairs of functions that a proof may rely on, including those that are equivalent because their code is the same.
//!
//! Functions with the same [`Listing`] run in lockstep. So they are equivalent if their globals have the same initial
//! values and their callees are equivalent. A lemma only covers initialized values, so a caller that relies on one must
//! be fully initialized: its own code must create no uninitialized value.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use proofmark_ir::{FunctionId, GlobalId};

use super::initialization::is_fully_initialized;
use super::{Claim, Footprint, Listing, Mention};
use crate::{Side, Task};

pub type Functions = [FunctionId; 2];

/// The static analyses of both programs' functions, each computed on first use.
pub struct Sources<'p> {
    pub task: &'p Task<'p>,
    functions: [Vec<Source>; 2],
}

#[derive(Clone, Default)]
struct Source {
    listing: OnceCell<Listing>,
    footprint: OnceCell<Option<Footprint>>,
    is_fully_initialized: OnceCell<bool>,
}

/// The pairs of globals and of functions that have been validated, and the claims that may be used. Only
/// [`Pairing::new`] makes one.
pub struct Pairing<'p> {
    pub(crate) sources: &'p Sources<'p>,
    /// The submission's global for each of the reference's.
    globals: BTreeMap<GlobalId, GlobalId>,
    /// The pairs of functions that are equivalent because their code is the same.
    same: BTreeSet<Functions>,
    /// The claims of the lemmas, and of the pairs that have the same code and are fully initialized.
    claims: Vec<Claim>,
}

impl<'p> Sources<'p> {
    pub fn new(task: &'p Task<'p>) -> Self {
        let programs = [task.reference, task.submission];
        Self {
            task,
            functions: programs.map(|program| vec![Source::default(); program.functions.len()]),
        }
    }

    pub fn listing(&self, side: Side, id: FunctionId) -> &Listing {
        let program = self.task.program(side);
        let listing = &self.functions[side as usize][id.index()].listing;
        listing.get_or_init(|| Listing::of_function(program, program.function(id)))
    }

    pub fn footprint(&self, side: Side, id: FunctionId) -> Option<&Footprint> {
        let footprint = &self.functions[side as usize].get(id.index())?.footprint;
        footprint
            .get_or_init(|| Footprint::of(self.task.program(side), id))
            .as_ref()
    }

    pub fn footprints(&self, [reference, submission]: Functions) -> Option<[&Footprint; 2]> {
        Some([
            self.footprint(Side::Reference, reference)?,
            self.footprint(Side::Submission, submission)?,
        ])
    }

    /// The functions and globals that two functions refer to at the same places, if their listings are equal.
    pub fn mentions(&self, [reference, submission]: Functions) -> Option<Vec<[Mention; 2]>> {
        self.functions[0]
            .get(reference.index())
            .zip(self.functions[1].get(submission.index()))?;
        side_by_side(
            self.listing(Side::Reference, reference),
            self.listing(Side::Submission, submission),
        )
    }

    /// Like [`Self::mentions`] for two globals, if their initial values have equal listings.
    pub fn global_mentions(&self, [one, other]: [GlobalId; 2]) -> Option<Vec<[Mention; 2]>> {
        let Task {
            reference,
            submission,
            ..
        } = self.task;
        reference
            .globals
            .get(one.index())
            .zip(submission.globals.get(other.index()))?;
        side_by_side(
            &Listing::of_global(reference, one),
            &Listing::of_global(submission, other),
        )
    }

    fn is_fully_initialized(&self, id: FunctionId) -> bool {
        let known = &self.functions[0][id.index()].is_fully_initialized;
        *known.get_or_init(|| is_fully_initialized(self.task.reference.function(id)))
    }

    fn parameters(&self, id: FunctionId) -> usize {
        self.task.reference.function(id).parameters.len()
    }
}

fn side_by_side(one: &Listing, other: &Listing) -> Option<Vec<[Mention; 2]>> {
    let pairs = one.mentions.iter().zip(&other.mentions);
    one.is_like(other)
        .then(|| pairs.map(|(&one, &other)| [one, other]).collect())
}

/// The pairs that share neither member with another.
fn one_to_one<T: Copy + Ord>(pairs: BTreeSet<[T; 2]>) -> BTreeSet<[T; 2]> {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for member in pairs
        .iter()
        .flat_map(|pair| pair.iter().copied().enumerate())
    {
        *counts.entry(member).or_default() += 1;
    }
    let is_alone = |pair: &[T; 2]| (0..2).all(|side| counts[&(side, pair[side])] == 1);
    pairs.into_iter().filter(is_alone).collect()
}

/// Computes a greatest fixed point: drops members until each remaining one is supported by the remaining set.
fn keep_supported<T: Copy + Ord>(
    members: &mut BTreeSet<T>,
    is_supported: impl Fn(T, &BTreeSet<T>) -> bool,
) {
    loop {
        let count = members.len();
        for member in members.clone() {
            if !is_supported(member, members) {
                members.remove(&member);
            }
        }
        if members.len() == count {
            return;
        }
    }
}

impl<'p> Pairing<'p> {
    /// Keeps the pairs in `globals` and `same` that are valid if `lemmas` hold. The caller must prove the lemmas.
    pub fn new(
        sources: &'p Sources<'p>,
        globals: &[[GlobalId; 2]],
        same: &[Functions],
        lemmas: &[Claim],
    ) -> Self {
        let of_globals = |pair: &[GlobalId; 2]| Some((*pair, sources.global_mentions(*pair)?));
        let of_globals: BTreeMap<_, _> = globals.iter().filter_map(of_globals).collect();
        let of_functions = |pair: &Functions| Some((*pair, sources.mentions(*pair)?));
        let of_functions: BTreeMap<_, _> = same.iter().filter_map(of_functions).collect();
        // A program can compare function addresses, so a function whose address is taken must have exactly one partner.
        let addresses = of_globals
            .values()
            .chain(of_functions.values())
            .flatten()
            .filter_map(|pair| match *pair {
                [Mention::Address(one), Mention::Address(other)] => Some([one, other]),
                _ => None,
            });
        let addresses = one_to_one(addresses.collect());
        let mut globals = one_to_one(of_globals.keys().copied().collect());
        let mut identical: BTreeSet<_> = of_functions.keys().copied().collect();
        let holds =
            |mention: &[Mention; 2], globals: &BTreeSet<_>, identical: &BTreeSet<_>| match *mention
            {
                [Mention::Global(one), Mention::Global(other)] => globals.contains(&[one, other]),
                [Mention::Call(one), Mention::Call(other)] => identical.contains(&[one, other]),
                [Mention::Address(one), Mention::Address(other)] => {
                    addresses.contains(&[one, other]) && identical.contains(&[one, other])
                }
                _ => false,
            };
        let mut count = usize::MAX;
        while std::mem::replace(&mut count, identical.len()) != identical.len() {
            keep_supported(&mut globals, |pair, globals| {
                of_globals[&pair]
                    .iter()
                    .all(|mention| holds(mention, globals, &identical))
            });
            keep_supported(&mut identical, |pair, identical| {
                of_functions[&pair]
                    .iter()
                    .all(|mention| holds(mention, &globals, identical))
            });
        }
        let mut pairing = Self {
            sources,
            globals: globals.iter().map(|&[one, other]| (one, other)).collect(),
            same: BTreeSet::new(),
            claims: Vec::new(),
        };
        pairing.claims = (lemmas
            .iter()
            .filter(|claim| pairing.footprints(claim).is_some())
            .cloned())
        .collect();
        // Comparing listings cannot show that a call's arrays are disjoint, or that its `requires` holds. So only a
        // lemma without such conditions can be used.
        let is_unconditional = |claim: &&Claim| {
            claim.is_plain(sources.parameters(claim.reference))
                && pairing
                    .footprints(claim)
                    .is_some_and(|[own, _]| !own.takes_pointers())
        };
        let unconditional = pairing.claims.iter().filter(is_unconditional);
        let unconditional: BTreeSet<_> = unconditional.map(Claim::functions).collect();
        let mut initialized: BTreeSet<_> = of_functions
            .keys()
            .copied()
            .filter(|&[own, _]| sources.is_fully_initialized(own))
            .collect();
        keep_supported(&mut initialized, |pair, initialized| {
            of_functions[&pair].iter().all(|mention| match *mention {
                [Mention::Call(one), Mention::Call(other)] => {
                    initialized.contains(&[one, other]) || unconditional.contains(&[one, other])
                }
                _ => holds(mention, &globals, &identical),
            })
        });
        let claims = initialized
            .iter()
            .map(|&pair| Claim::plain(pair, sources.parameters(pair[0])));
        pairing.claims.extend(claims);
        pairing.same = &identical | &initialized;
        pairing
    }

    /// Whether two functions are equivalent on all initialized arguments, because their code is the same.
    pub fn are_same(&self, functions: Functions) -> bool {
        self.same.contains(&functions)
    }

    /// Whether calls of this function of the reference can be summarized.
    pub fn leaves_out(&self, function: FunctionId) -> bool {
        self.claims(Side::Reference, function)
            .any(|claim| self.footprints(claim).is_some())
    }

    pub(super) fn claims(&self, side: Side, function: FunctionId) -> impl Iterator<Item = &Claim> {
        let claims = self.claims.iter();
        claims.filter(move |claim| claim.functions()[side as usize] == function)
    }

    /// The footprints of a claim's functions, if it fits them and they use the same globals.
    pub fn footprints(&self, claim: &Claim) -> Option<[&'p Footprint; 2]> {
        let footprints = self.sources.footprints(claim.functions())?;
        let globals = self.globals_of(footprints[0], Side::Submission)?;
        let are_covered = footprints[1]
            .globals
            .iter()
            .all(|global| globals.contains(global));
        (claim.fits(footprints) && are_covered).then_some(footprints)
    }

    /// The globals in `footprint`, which belongs to a function of the reference. For the submission's side, returns
    /// their partners in the same order.
    pub(super) fn globals_of(
        &self,
        footprint: &Footprint,
        side: Side,
    ) -> Option<Vec<(GlobalId, proofmark_ir::Scalar)>> {
        let of = |&(id, element): &(GlobalId, _)| {
            Some(([id, *self.globals.get(&id)?][side as usize], element))
        };
        footprint.globals.iter().map(of).collect()
    }
}
