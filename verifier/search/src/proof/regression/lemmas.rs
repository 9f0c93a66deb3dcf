//! Proves claims about pairs of functions, the callees before their callers.
//!
//! The claims about one strongly connected component of the call graph are assumed together. One
//! that fails is dropped, so that its function is inlined, and the rest are tried again. Every
//! cycle of calls must keep at least one proved pair, since recursion cannot be inlined.

use std::ops::ControlFlow;

use proofmark_checker::{Alignment, Argument, Certificate, Proven, Refinement};
use proofmark_ir::{FunctionId, Scalar};
use proofmark_product::{
    Atom, Claim, Functions, Induction, Pairing, Parameter, Product, Rejection, Schedule, Sources,
    Sum,
};

use proofmark_smt::Budget;
use proofmark_symbolic::Pauses;

use super::claims;
use super::limits::Limits;
use super::matching::Matching;
use crate::proof::{alignment, pdsc};

/// The shares of the remaining budget for one component, for one way to prove a claim, and for
/// unrolling loop-free runs.
const COMPONENT_SHARE: f64 = 0.9;
const ATTEMPT_SHARE: f64 = 0.7;
const PATHS_SHARE: f64 = 0.05;
/// The share of one attempt that `alignment` gets. `pdsc` gets the rest.
const ALIGNMENT_SHARE: f64 = 0.8;
/// How many of the plausible preconditions are tried for a recursive pair. Any other pair gets one,
/// and is inlined if that fails.
const MAX_REQUIREMENTS: usize = 3;
const MAX_UNROLLS: usize = 3;

pub(super) struct Lemmas<'a> {
    sources: &'a Sources<'a>,
    matching: &'a Matching,
    base: &'a Product<'a>,
    /// If set, claims assume these bounds on their arguments.
    limits: Option<&'a Limits>,
    pub proven: Vec<Proven>,
}

/// A certificate for two runs that the checker accepts, or rejects only because it allows an
/// overflow.
pub(super) struct Found {
    pub certificate: Certificate,
    pub may_overflow: bool,
}

/// Proves the product's runs equal. It first tries an empty alignment, since loop-free runs need no
/// invariant.
pub(super) fn prove_runs(product: &Product, budget: &Budget) -> Result<Found, Rejection> {
    let accept = |certificate: Certificate, budget: &Budget| {
        let may_overflow = match certificate.check_runs(product, budget) {
            Ok(_) => false,
            Err(Rejection::MayOverflow) => true,
            Err(rejection) => return Err(rejection),
        };
        Ok(Found {
            certificate,
            may_overflow,
        })
    };
    let spacing = product.spacing();
    let straight = Alignment {
        spacing,
        schedule: Schedule::lockstep(Pauses::Loops),
        invariants: Default::default(),
        is_ranked: true,
    };
    // Unlike an alignment, unrolling uses the exact meaning of products and quotients.
    let unroll = || accept(Certificate::unrolling(spacing), &budget.share(PATHS_SHARE));
    match accept(Certificate::Alignment(straight), budget) {
        Err(Rejection::NO_INVARIANT) => {
            let found = alignment::search(product, &budget.share(ALIGNMENT_SHARE), &|alignment| {
                accept(Certificate::Alignment(alignment), budget).ok()
            });
            // A counterexample to a lemma is not an input of the program, so it is not replayed.
            let compose = || {
                pdsc::search(product, Refinement::Elimination, budget, &mut |_| {
                    ControlFlow::Break(())
                })
            };
            found.map_or_else(|| accept(compose()?, budget), Ok)
        }
        Err(_) => unroll(),
        Ok(found) if found.may_overflow => unroll().or(Ok(found)),
        found => found,
    }
}

impl<'a> Lemmas<'a> {
    pub fn new(
        sources: &'a Sources<'a>,
        matching: &'a Matching,
        base: &'a Product<'a>,
        limits: Option<&'a Limits>,
    ) -> Self {
        Self {
            sources,
            matching,
            base,
            limits,
            proven: Vec::new(),
        }
    }

    pub fn pairing(&self, assumed: &[Claim]) -> Pairing<'a> {
        let claims = self.proven.iter().map(|lemma| &lemma.claim).chain(assumed);
        Pairing::new(
            self.sources,
            &self.matching.globals,
            &self.matching.alike,
            &claims.cloned().collect::<Vec<_>>(),
        )
    }

    /// The sets of the reference's functions to try inlining, in order: none, those with neither
    /// loops nor recursion, and all those without recursion.
    pub fn inlinings(&self, pairing: &Pairing, caller: FunctionId) -> Vec<Vec<FunctionId>> {
        let graph = &self.matching.graphs[0];
        let flat = || {
            graph
                .below(caller)
                .into_iter()
                .filter(|id| !graph.recursive.contains(id) && pairing.leaves_out(*id))
        };
        let mut sets = vec![
            Vec::new(),
            flat().filter(|id| !graph.looping.contains(id)).collect(),
            flat().collect(),
        ];
        sets.dedup();
        sets
    }

    pub fn prove(&mut self, budget: &Budget) {
        let (
            mut pairing,
            Matching {
                graphs,
                partners,
                entries,
                ..
            },
        ) = (self.pairing(&[]), self.matching);
        for members in &graphs[0].components {
            let is_open = |own: &&FunctionId| {
                let mut others = partners.get(own).into_iter().flatten();
                // An identical function that is not fully initialized can be summarized only with a
                // lemma. If it has no loops, executing it is cheaper.
                let is_cheap =
                    !graphs[0].looping.contains(own) && !graphs[0].recursive.contains(own);
                !others.any(|&other| {
                    pairing.are_same([**own, other])
                        && (is_cheap || **own == entries[0] || pairing.leaves_out(**own))
                })
            };
            let pairs = members.iter().filter(is_open).flat_map(|&own| {
                partners
                    .get(&own)
                    .into_iter()
                    .flatten()
                    .map(move |&other| [own, other])
            });
            // The entry functions are proved later with their known arguments, unless they recurse.
            let pairs: Vec<_> = pairs
                .filter(|&pair| pair[0] != entries[0] || self.recurses(pair).contains(&true))
                .collect();
            if !pairs.is_empty()
                && self.prove_component(&pairing, &pairs, &budget.share(COMPONENT_SHARE))
            {
                pairing = self.pairing(&[]);
            }
        }
    }

    fn recurses(&self, functions: Functions) -> [bool; 2] {
        [0, 1].map(|side| {
            self.matching.graphs[side]
                .recursive
                .contains(&functions[side])
        })
    }

    /// Returns whether it proved any claim.
    fn prove_component(&mut self, pairing: &Pairing, pairs: &[Functions], budget: &Budget) -> bool {
        let plausible = |&pair: &Functions| {
            let footprints = self.sources.footprints(pair)?;
            let mut claims = claims::plausible(pairing, self.base, pair, footprints, budget);
            if let (Some(limits), Some(weakest)) = (self.limits, claims.first()) {
                let requires = limits.of(self.sources.task.reference.function(pair[0]));
                claims.insert(
                    0,
                    Claim {
                        requires,
                        ..weakest.clone()
                    },
                );
                claims.dedup();
            }
            if !self.recurses(pair).contains(&true) {
                claims.truncate(1);
            }
            Some(claims)
        };
        let (candidates, before): (Vec<_>, _) = (
            pairs.iter().filter_map(plausible).collect(),
            self.proven.len(),
        );
        for round in 0..MAX_REQUIREMENTS {
            let is_open = |claim: &&Claim| {
                self.proven
                    .iter()
                    .all(|lemma| lemma.claim.functions() != claim.functions())
            };
            let mut assumed: Vec<_> = candidates
                .iter()
                .filter_map(|claims| claims.get(round))
                .filter(is_open)
                .cloned()
                .collect();
            while !assumed.is_empty() {
                let pairing = self.pairing(&assumed);
                let found: Vec<_> = assumed
                    .iter()
                    .filter_map(|claim| self.prove_claim(&pairing, claim, budget))
                    .collect();
                if found.len() < assumed.len() {
                    assumed = found.into_iter().map(|lemma| lemma.claim).collect();
                    continue;
                }
                self.proven.extend(found);
                break;
            }
        }
        self.proven.len() > before
    }

    fn inductions(&self, claim: &Claim) -> Vec<Induction> {
        let parameters = self
            .sources
            .footprints(claim.functions())
            .into_iter()
            .flat_map(|[own, _]| &own.parameters);
        let ordered = parameters
            .enumerate()
            .filter(|(_, own)| !matches!(own, Parameter::Number(Scalar::Float(_))));
        let ordered: Vec<_> = ordered
            .map(|(position, _)| Atom::Number(position))
            .collect();
        let singles = [1, -1]
            .into_iter()
            .flat_map(|factor| ordered.iter().map(move |atom| vec![(factor, atom.clone())]));
        let gaps = ordered.iter().flat_map(|high| {
            ordered
                .iter()
                .filter(move |low| *low != high)
                .map(|low| vec![(1, high.clone()), (-1, low.clone())])
        });
        match self.recurses(claim.functions()) {
            [true, true] => (0..=MAX_UNROLLS)
                .map(|unrolls| Induction::Calls { unrolls })
                .collect(),
            [true, false] => vec![Induction::ReferenceCallsSubmission],
            [false, true] => singles
                .chain(gaps)
                .map(|parts| Induction::SubmissionCallsReference {
                    rank: Sum(0, parts),
                })
                .collect(),
            [false, false] => vec![Induction::Calls { unrolls: 0 }],
        }
    }

    fn prove_claim(&self, pairing: &Pairing, claim: &Claim, budget: &Budget) -> Option<Proven> {
        for inlines in self.inlinings(pairing, claim.reference) {
            for induction in self.inductions(claim) {
                if budget.left() == 0 || induction.substitutes().is_some() && !inlines.is_empty() {
                    return None;
                }
                let budget = budget.share(ATTEMPT_SHARE);
                let found = pairing.with_lemma(self.base, claim, &induction, &inlines, |product| {
                    prove_runs(product, &budget)
                });
                if let Ok(Found {
                    certificate,
                    may_overflow: false,
                }) = found
                {
                    let argument = Argument {
                        inlines,
                        certificate,
                    };
                    return Some(Proven {
                        claim: claim.clone(),
                        induction,
                        argument,
                    });
                }
            }
        }
        None
    }
}
