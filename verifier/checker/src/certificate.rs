//! Certificates: the proofs that a search hands to the checker, as data.

use proofmark_model::Method;
use proofmark_model::verdict::Assumption;
use proofmark_product::{Product, Rejection};
use proofmark_smt::Budget;
use proofmark_symbolic::Spacing;
use serde::{Deserialize, Serialize};

use crate::{Alignment, Chain, Regression, Shapes, alignment, unrolling};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "method", rename_all = "snake_case")]
pub enum Certificate {
    /// Every path of both programs ends.
    Unrolling {
        spacing: Spacing,
    },
    /// The valid inputs are few enough to run.
    Exhaustive,
    Alignment(Alignment),
    /// An alignment whose invariants are split into cases, each with the runs that move from it. The other fields only
    /// say how it was found.
    Pdsc {
        alignment: Alignment,
        refinement: Refinement,
        initial_predicates: usize,
        added_predicates: usize,
    },
    Regression(Box<Regression>),
    Shape(Box<Shapes>),
    /// A proof of a stepping stone against the reference, and one of the submission against that stone.
    Chain(Box<Chain>),
}

/// How `pdsc` finds new predicates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refinement {
    Elimination,
    Synthesis,
}

impl Certificate {
    /// How the submission itself was proved.
    pub(crate) fn method(&self) -> Method {
        match self {
            Self::Unrolling { .. } => Method::Unrolling,
            Self::Exhaustive => Method::Exhaustive,
            Self::Alignment(_) => Method::Alignment,
            Self::Pdsc { .. } => Method::Pdsc,
            Self::Regression(_) => Method::Regression,
            Self::Shape(_) => Method::Shape,
            Self::Chain(chain) => chain.second.method(),
        }
    }

    pub fn alignment(&self) -> Option<&Alignment> {
        match self {
            Self::Alignment(alignment) | Self::Pdsc { alignment, .. } => Some(alignment),
            _ => None,
        }
    }

    /// The white space that the proof ignores, if the certificate is about a [`Product`].
    pub(crate) fn spacing(&self) -> Option<Spacing> {
        match self {
            Self::Unrolling { spacing } => Some(*spacing),
            _ => Some(self.alignment()?.spacing),
        }
    }

    /// Checks the certificate as a proof about `product`, and returns its assumptions. This alone does not make a
    /// [`crate::Proved`].
    pub fn check_runs(
        &self,
        product: &Product,
        budget: &Budget,
    ) -> Result<Vec<Assumption>, Rejection> {
        match (self, self.alignment()) {
            (_, Some(alignment)) => alignment::check(product, alignment, budget),
            (Self::Unrolling { .. }, _) => unrolling::check(product, budget).map(|()| Vec::new()),
            _ => Err(Rejection::Incomplete(
                "the certificate does not speak of runs",
            )),
        }
    }

    /// Drops the source names, which only explain the proof to a reader.
    pub(crate) fn forget_names(&mut self) {
        match self {
            Self::Unrolling { .. } | Self::Exhaustive | Self::Shape(_) => {}
            Self::Alignment(alignment) | Self::Pdsc { alignment, .. } => {
                (alignment.invariants.values_mut())
                    .for_each(|invariant| invariant.legend = Default::default())
            }
            Self::Regression(regression) => {
                regression.names.clear();
                let lemmas = regression
                    .lemmas
                    .iter_mut()
                    .map(|lemma| &mut lemma.argument);
                lemmas
                    .chain(&mut regression.whole)
                    .for_each(|argument| argument.certificate.forget_names());
            }
            Self::Chain(chain) => {
                chain.first.forget_names();
                chain.second.forget_names();
            }
        }
    }
}
