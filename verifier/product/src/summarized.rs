//! Builds the products in which the calls of paired functions are summarized: that of a lemma's two functions, and that
//! of the whole programs.

use proofmark_ir::FunctionId;

use crate::pairs::{Calls, Lemma, link};
use crate::{Claim, Induction, Pairing, Product, Rejection, Task};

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
        let linked = link(programs[side as usize], programs[1 - side as usize]);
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
