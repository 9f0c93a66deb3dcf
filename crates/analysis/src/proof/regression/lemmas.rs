//! Proves claims about pairs of functions, the callees before their callers.
//!
//! The claims about one component of the call graph are assumed together. One that fails is dropped, which has its
//! function inlined, and the rest are tried again. What is left is a set of pairs that meets every cycle, if any does.

use std::ops::ControlFlow;

use proofmark_checker::{Alignment, Argument, Certificate, Proven, Refinement};
use proofmark_ir::{FunctionId, Scalar};
use proofmark_product::{
    Atom, Claim, Functions, Induction, Pairing, Parameter, Product, Rejection, Schedule, Sources,
    Sum,
};

use proofmark_symbolic::{Budget, Pauses};

use super::claims;
use super::limits::Limits;
use super::matching::Matching;
use crate::proof::{alignment, pdsc};

/// Of what is left: for one component, for one way to prove a claim, and for trying one without loops.
const COMPONENT_SHARE: f64 = 0.9;
const ATTEMPT_SHARE: f64 = 0.7;
const PATHS_SHARE: f64 = 0.05;
/// Of one attempt, for `alignment`. `pdsc` has the rest.
const ALIGNMENT_SHARE: f64 = 0.8;
/// How many of the plausible `requires` of a pair that recurses are tried. Any other is rather inlined.
const MAX_REQUIREMENTS: usize = 3;
const MAX_UNROLLS: usize = 3;

pub(super) struct Lemmas<'a> {
    sources: &'a Sources<'a>,
    matching: &'a Matching,
    base: &'a Product<'a>,
    /// Where set, claims keep to them.
    limits: Option<&'a Limits>,
    pub proven: Vec<Proven>,
}

/// A certificate of two runs that the checker accepts, or refuses only because it allows an overflow.
pub(super) struct Found {
    pub certificate: Certificate,
    pub may_overflow: bool,
}

/// Runs without a loop need no invariant, and no search.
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
    // This one knows what products and quotients mean.
    let unroll = || {
        accept(
            Certificate::Unrolling { spacing },
            &budget.share(PATHS_SHARE),
        )
    };
    match accept(Certificate::Alignment(straight), budget) {
        Err(Rejection::NO_INVARIANT) => {
            let found = alignment::search(product, &budget.share(ALIGNMENT_SHARE), &|alignment| {
                accept(Certificate::Alignment(alignment), budget).ok()
            });
            // A lemma's counterexample is no input of the program.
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

    /// The sets of the reference's functions to inline: none, those without a loop, and all that do not recurse.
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
                // An untidy one can be left out only with a lemma. Without loops it is cheaper to run.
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
            // The whole programs are proved where their arguments are known.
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

    /// Returns whether it proved any.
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
