//! Proof by regression verification, which pairs the functions of the two programs. Each pair either has the same code,
//! or has a lemma in whose proof the calls of paired functions are summarized.
//!
//! Every proof may use every claim, including its own. That is sound by induction on the depth of the reference's
//! calls: a claim is only applied to a call that the reference has made, whose calls nest less deeply than those of the
//! call being proved. So the pairs can be checked in any order. Recursion that no pair covers is executed up to a depth
//! limit, and then fails the proof.

use std::collections::BTreeSet;

use proofmark_model::verdict::Assumption;
use proofmark_product::{Pairing, Product, Rejection, Sources, Task};
use proofmark_smt::Budget;

use crate::{Argument, NO_VALID_INPUT, Proven, Regression};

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

    /// Checks the pairs and the lemmas but not `whole`, and returns the lemmas' assumptions.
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
            let checked =
                pairing.with_lemma(&base, claim, induction, &argument.inlines, |product| {
                    argument.certificate.check_runs(product, budget)
                });
            assumes.extend(checked.map_err(|rejection| match rejection {
                // `MayOverflow` would imply that the rest of the certificate holds, which has not been checked.
                Rejection::MayOverflow => Rejection::Incomplete("a lemma allows an overflow"),
                other => other,
            })?);
        }
        Ok(assumes)
    }

    pub(crate) fn check(&self, task: &Task, budget: &Budget) -> Result<Vec<Assumption>, Rejection> {
        if !task.is_valid(&self.example, budget) {
            return Err(NO_VALID_INPUT);
        }
        if !self.has_loops {
            return self.check_whole(task, budget);
        }
        let checked = task.with_loops(|task, reorders| match self.check_whole(task, budget) {
            // The loop adds in another order, so the recursion may overflow where the loop does not.
            Ok(_) if reorders => Err(Rejection::MayOverflow),
            checked => checked,
        });
        checked.unwrap_or(Err(Rejection::Incomplete("no recursion is a loop")))
    }

    fn check_whole(&self, task: &Task, budget: &Budget) -> Result<Vec<Assumption>, Rejection> {
        let entries = task
            .entries()
            .ok_or(Rejection::Incomplete("a program has no entry"))?;
        let mut assumes = self.check_pairs(task, budget)?;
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
