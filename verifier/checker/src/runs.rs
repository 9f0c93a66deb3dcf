//! The two methods that can prove any product: unrolling and alignment. They serve both the whole programs and the
//! lemmas of a regression proof.

use proofmark_model::verdict::Assumption;
use proofmark_product::{Product, Rejection};
use proofmark_smt::Budget;

use crate::{Certificate, alignment, unrolling};

impl Certificate {
    /// Checks the certificate as a proof about `product`, and returns its assumptions. This alone does not make a
    /// [`crate::Proved`].
    pub fn check_runs(
        &self,
        product: &Product,
        budget: &Budget,
    ) -> Result<Vec<Assumption>, Rejection> {
        match (self, self.alignment()) {
            (_, Some(alignment)) => alignment::check(product, alignment, budget),
            (Self::Unrolling { merges, .. }, _) => {
                unrolling::check(product, *merges, budget).map(|()| Vec::new())
            }
            _ => Err(Rejection::Incomplete(
                "the certificate does not speak of runs",
            )),
        }
    }
}
