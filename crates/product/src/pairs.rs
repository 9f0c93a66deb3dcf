//! Runs of two functions, or of two programs, in which the calls of paired functions are left out.

mod calls;
mod claim;
mod footprint;
mod initialization;
mod lemma;
mod link;
mod listing;
mod loops;
mod pairing;

use proofmark_ir::FunctionId;
use serde::{Deserialize, Serialize};

use crate::{Domain, Product, Rejection, Side, Sum, Task};
pub(crate) use calls::Calls;
pub use claim::{Accumulator, Claim};
pub use footprint::{Footprint, Parameter};
pub(crate) use lemma::Lemma;
pub use listing::{Listing, Mention};
use loops::Looping;
pub use pairing::{Functions, Pairing, Sources};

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
    /// Lends `prove` this task with recursion turned into loops, and whether that is the same only if no
    /// addition overflows. `None` if no recursion can be a loop.
    pub fn with_loops<T>(&self, prove: impl FnOnce(&Task, bool) -> T) -> Option<T> {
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
        Some(prove(&task, reorders))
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
