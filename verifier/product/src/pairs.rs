//! Products of two functions, or of two programs, in which the calls of paired functions are summarized.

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
    /// They are summarized like other calls. The reference's are first unrolled to this depth, for a submission that
    /// recurses in larger steps.
    Calls { unrolls: usize },
    /// The reference's recursive calls run the submission's function, which by induction is equivalent. That function
    /// may be a loop, or a closed form.
    ReferenceCallsSubmission,
    /// The submission's recursive calls run the reference's function, under the submission's UB policy. The induction
    /// is on `rank`, a sum of the reference's arguments, which their types bound.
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
    /// Calls `prove` on this task with recursion turned into loops. Its second argument says whether that
    /// transformation is valid only if no addition overflows. `None` if no recursion can become a loop.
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
    /// Calls `prove` on the product of a lemma's two functions. `base` is a product of the whole programs.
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

    /// The product of a claim's functions with no call summarized, so that a search can try the claim on samples.
    pub fn trial<'a>(&'a self, base: &Product<'a>, claim: &'a Claim) -> Option<Product<'a>> {
        Some(base.of_lemma(Lemma::new(self, claim)?, None))
    }

    /// The product of the whole programs, with the calls of paired functions summarized.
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
