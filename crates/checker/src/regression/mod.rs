//! Proof by pairs of functions. Each pair has the same code, or a lemma that is proved with the calls in it left out.
//!
//! Every proof may use every claim, its own too. That is an induction on how deep the reference's calls nest: a
//! claim is only ever applied to a call that the reference has made, which is less deep than the one under proof.
//! So no order among the pairs needs checking, and a cycle of calls without a pair only runs into a limit.

mod calls;
mod claim;
mod explanation;
mod footprint;
mod initialization;
mod lemma;
mod link;
mod listing;
mod loops;
mod pairing;

use std::collections::BTreeSet;

use proofmark_course::Input;
use proofmark_interp::Ending;
use proofmark_ir::{FunctionId, GlobalId};
use proofmark_plan::verdict::Assumption;
use proofmark_symbolic::Budget;
use serde::{Deserialize, Serialize};

use crate::{Certificate, Domain, Product, Rejection, Side, Sum, Task};
pub(crate) use calls::Calls;
pub use claim::{Accumulator, Claim};
pub use footprint::{Footprint, Parameter};
pub(crate) use lemma::Lemma;
pub use listing::{Listing, Mention};
use loops::Looping;
pub use pairing::{Functions, Pairing, Sources};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Regression {
    /// A valid input. With calls left out, no path shows that there is one.
    pub example: Input,
    /// Whether the rest speaks of the programs that [`Task::with_loops`] makes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_loops: bool,
    pub globals: Vec<[GlobalId; 2]>,
    /// Functions with the same code.
    pub same: Vec<Functions>,
    pub lemmas: Vec<Proven>,
    /// Of the whole programs. None is needed if their entries are among `same`.
    pub whole: Option<Argument>,
    /// For people: the names of each pair in `same`, and then in `lemmas`. Nothing checks them.
    #[serde(default)]
    pub names: Vec<[String; 2]>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proven {
    pub claim: Claim,
    pub induction: Induction,
    pub argument: Argument,
}

/// A proof of two runs in which some calls are left out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    /// The reference's functions that are run although they have a pair.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inlines: Vec<FunctionId>,
    pub certificate: Certificate,
}

/// How a lemma deals with recursive calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Induction {
    /// Like any others. The reference's are run this deep as well, for a submission that takes larger steps.
    Calls { unrolls: usize },
    /// The reference's call the submission's function, which by induction does the same. That may be a loop, or a
    /// closed form.
    ReferenceCallsSubmission,
    /// The submission's call the reference's function, which is then held to the submission's duties. The induction
    /// is on this sum of the reference's arguments, whose types bound it.
    SubmissionCallsReference { rank: Sum },
}

impl Induction {
    /// The side that calls the other's function.
    pub fn substitutes(&self) -> Option<Side> {
        match self {
            Self::Calls { .. } => None,
            Self::ReferenceCallsSubmission => Some(Side::Reference),
            Self::SubmissionCallsReference { .. } => Some(Side::Submission),
        }
    }
}

impl Task<'_> {
    /// Lends `prove` this task with recursion turned into loops, and what that assumes. `None` if none can be.
    pub fn with_loops<T>(&self, prove: impl FnOnce(&Task, Option<Assumption>) -> T) -> Option<T> {
        let [reference, submission] = [self.reference, self.submission].map(Looping::new);
        reference.as_ref().or(submission.as_ref())?;
        let task = Task {
            reference: reference
                .as_ref()
                .map_or(self.reference, |looping| &looping.program),
            submission: submission
                .as_ref()
                .map_or(self.submission, |looping| &looping.program),
            ..*self
        };
        let reorders = submission.as_ref().is_some_and(|looping| looping.reorders);
        Some(prove(
            &task,
            reorders.then_some(Assumption::NoSignedOverflow),
        ))
    }

    /// The functions in which the two programs start.
    pub fn entries(&self) -> Option<Functions> {
        let entry = |program: &proofmark_ir::Program| match self.domain {
            _ if program.unfaithful.is_some() || self.property.is_some() => None,
            Domain::Calls { interface, .. } => interface.find(program).ok(),
            Domain::Stdin(_) => program.find("main"),
            Domain::Tests => None,
        };
        Some([entry(self.reference)?, entry(self.submission)?])
    }
}

impl Pairing<'_> {
    /// Lends `prove` the runs of a lemma. `base` is a product of the whole programs.
    pub fn with_lemma<T>(
        &self,
        base: &Product,
        claim: &Claim,
        induction: &Induction,
        inlines: &[FunctionId],
        prove: impl FnOnce(&Product) -> Result<T, Rejection>,
    ) -> Result<T, Rejection> {
        let misfit = Rejection::Incomplete("a claim does not fit its functions");
        let lemma = Lemma::new(self, claim).ok_or(misfit.clone())?;
        let calls = Calls {
            pairing: self,
            inlines,
            may_print: true,
            lemma: Some((claim, induction)),
        };
        let Some(side) = induction.substitutes() else {
            return prove(&base.of_lemma(lemma, Some(calls)));
        };
        let [own, other] = self.footprints(claim).ok_or(misfit.clone())?;
        let are_interchangeable = own.parameters.len() == other.parameters.len()
            && !claim.arguments.contains(&None)
            && claim.accumulator.is_none()
            && own.globals.is_empty();
        if !are_interchangeable {
            return Err(misfit);
        }
        let task = self.sources.task;
        let mut programs = [task.reference, task.submission];
        let linked = link::link(programs[side as usize], programs[1 - side as usize]);
        programs[side as usize] = &linked;
        let [reference, submission] = programs;
        let task = Task {
            reference,
            submission,
            ..*task
        };
        prove(&Product::new(&task, base.spacing())?.of_lemma(lemma, Some(calls)))
    }

    /// The runs of a claim with no call left out, for a search to try it on samples.
    pub fn trial<'a>(&'a self, base: &Product<'a>, claim: &'a Claim) -> Option<Product<'a>> {
        Some(base.of_lemma(Lemma::new(self, claim)?, None))
    }

    /// The runs of the whole programs.
    pub fn whole<'a>(&'a self, base: &Product<'a>, inlines: &'a [FunctionId]) -> Product<'a> {
        let may_print = base.allows_unknown_text();
        base.intercepted_by(Calls {
            pairing: self,
            inlines,
            may_print,
            lemma: None,
        })
    }
}

impl Regression {
    fn pairing<'p>(&self, sources: &'p Sources<'p>) -> Result<Pairing<'p>, Rejection> {
        let claims: Vec<_> = self
            .lemmas
            .iter()
            .map(|lemma| lemma.claim.clone())
            .collect();
        let pairing = Pairing::new(sources, &self.globals, &self.same, &claims);
        if self
            .same
            .iter()
            .all(|&functions| pairing.are_same(functions))
        {
            Ok(pairing)
        } else {
            Err(Rejection::Incomplete("two functions are not the same"))
        }
    }

    /// Checks all but `whole`, and returns what that assumes.
    pub fn check_pairs(
        &self,
        task: &Task,
        budget: &Budget,
    ) -> Result<BTreeSet<Assumption>, Rejection> {
        let (sources, mut assumes) = (Sources::new(task), BTreeSet::new());
        let pairing = self.pairing(&sources)?;
        if self.lemmas.is_empty() {
            return Ok(assumes);
        }
        let base = Product::new(task, proofmark_symbolic::Spacing::Exact)?;
        for Proven {
            claim,
            induction,
            argument,
        } in &self.lemmas
        {
            assumes.extend(pairing.with_lemma(
                &base,
                claim,
                induction,
                &argument.inlines,
                |product| argument.certificate.check_runs(product, budget),
            )?);
        }
        Ok(assumes)
    }

    pub(crate) fn check(&self, task: &Task, budget: &Budget) -> Result<Vec<Assumption>, Rejection> {
        let ends = || {
            matches!(
                task.observe(Side::Reference, &self.example, budget)
                    .run
                    .ending,
                Ending::Exit(_)
            )
        };
        if !(task.domain.admits(&self.example) && ends()) {
            return Err(Rejection::NO_VALID_INPUT);
        }
        if !self.has_loops {
            return self.check_whole(task, None, budget);
        }
        let checked = task.with_loops(|task, assumed| self.check_whole(task, assumed, budget));
        checked.unwrap_or(Err(Rejection::Incomplete("no recursion is a loop")))
    }

    fn check_whole(
        &self,
        task: &Task,
        assumed: Option<Assumption>,
        budget: &Budget,
    ) -> Result<Vec<Assumption>, Rejection> {
        let entries = task
            .entries()
            .ok_or(Rejection::Incomplete("a program has no entry"))?;
        let mut assumes = self.check_pairs(task, budget)?;
        assumes.extend(assumed);
        match &self.whole {
            None if self.same.contains(&entries) => {}
            Some(Argument {
                inlines,
                certificate,
            }) if let Some(spacing) = certificate.spacing() => {
                let (sources, base) = (Sources::new(task), Product::new(task, spacing)?);
                assumes.extend(
                    certificate
                        .check_runs(&self.pairing(&sources)?.whole(&base, inlines), budget)?,
                );
            }
            _ => return Err(Rejection::Incomplete("nothing proves the whole programs")),
        }
        Ok(assumes.into_iter().collect())
    }
}
