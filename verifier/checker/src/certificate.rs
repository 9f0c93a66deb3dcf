//! Certificates: the proofs that a search hands to the checker, as data. The rule that checks each kind is in the file
//! of its method.

mod heaps;

use std::collections::BTreeMap;

use proofmark_ir::{FunctionId, GlobalId};
use proofmark_model::{Digest, Input, Method};
use proofmark_product::{Claim, Constraint, Functions, Induction, Invariant, Schedule, Strategy};
use proofmark_shape::Precision;
use proofmark_symbolic::Spacing;
use serde::{Deserialize, Serialize};

use crate::StoneSource;
pub use heaps::Heaps;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "method", rename_all = "snake_case")]
pub enum Certificate {
    /// Every path of both programs ends.
    Unrolling {
        spacing: Spacing,
        /// Whether each count of the input is fixed in turn, and the arms of branches are merged.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        merges: bool,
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
    HeapProduct(Box<HeapInvariants>),
    /// A proof of a stepping stone against the reference, and one of the submission against that stone.
    Chain(Box<Chain>),
    /// An unrolling or an alignment of the programs in exact arithmetic.
    Exact {
        proof: Box<Certificate>,
    },
}

/// The schedule of the product's steps, and the invariants that hold at its pauses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alignment {
    pub spacing: Spacing,
    pub schedule: Schedule,
    /// The invariant of each node, by [`proofmark_product::Node::name`].
    pub invariants: BTreeMap<String, Invariant>,
    /// Whether the ranks show that the submission ends. If not, that is assumed.
    pub is_ranked: bool,
}

/// How `pdsc` finds new predicates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refinement {
    Elimination,
    Synthesis,
}

/// Pairs of functions, with the lemmas and the proof of the whole programs that rely on them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Regression {
    /// A valid input. The checker needs one to rule out a vacuous proof, since a path with summarized calls may not be
    /// feasible.
    pub example: Input,
    /// Whether the other fields refer to the programs that [`proofmark_product::Task::with_loops`] makes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_loops: bool,
    pub globals: Vec<[GlobalId; 2]>,
    /// Functions with the same code.
    pub same: Vec<Functions>,
    pub lemmas: Vec<Proven>,
    /// The proof of the whole programs. None is needed if their entry functions are in `same`.
    pub whole: Option<Argument>,
    /// The names of each pair in `same`, and then in `lemmas`, for a reader. The checker ignores them.
    #[serde(default)]
    pub names: Vec<[String; 2]>,
}

/// A lemma with its proof.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proven {
    pub claim: Claim,
    pub induction: Induction,
    pub argument: Argument,
}

/// A proof about two runs in which some calls are summarized.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    /// The reference's functions that are run although they have a pair.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inlines: Vec<FunctionId>,
    pub certificate: Certificate,
}

/// Abstract heaps that cover every run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shapes {
    pub precision: Precision,
    /// The heaps of `requires`. Without them, all arguments count as admitted.
    pub admitted: Option<Heaps>,
    pub submission: Heaps,
    /// The reference's heaps, which only a proof of equivalence has.
    pub reference: Option<Heaps>,
}

/// The invariants of two functions that walk the same lists or trees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeapInvariants {
    /// A valid input, which rules out a vacuous proof.
    pub example: Input,
    pub strategy: Strategy,
    /// The invariant of each state, in the order in which a breadth-first search from the start finds them.
    pub invariants: Vec<Vec<Constraint>>,
}

/// Two proofs that meet in a stepping stone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chain {
    /// The [`StoneSource::digest`] of the stone.
    pub stone: Digest,
    /// Proves the stone against the reference.
    pub first: Certificate,
    /// Proves the submission against the stone.
    pub second: Certificate,
    /// The stone's source. It is a classmate's work, so no result stores it. Whoever checks a stored chain must supply
    /// it again.
    #[serde(skip)]
    pub source: Option<StoneSource>,
}

impl Shapes {
    /// How many abstract heaps the submission has.
    pub fn size(&self) -> usize {
        self.submission.0.iter().map(Vec::len).sum()
    }
}

impl Certificate {
    /// An unrolling in which every branch has its own paths.
    pub const fn unrolling(spacing: Spacing) -> Self {
        Self::Unrolling {
            spacing,
            merges: false,
        }
    }

    /// How the submission itself was proved.
    pub(crate) fn method(&self) -> Method {
        match self {
            Self::Unrolling { .. } => Method::Unrolling,
            Self::Exhaustive => Method::Exhaustive,
            Self::Alignment(_) => Method::Alignment,
            Self::Pdsc { .. } => Method::Pdsc,
            Self::Regression(_) => Method::Regression,
            Self::Shape(_) | Self::HeapProduct(_) => Method::Shape,
            Self::Chain(chain) => chain.second.method(),
            Self::Exact { proof } => proof.method(),
        }
    }

    pub fn alignment(&self) -> Option<&Alignment> {
        match self {
            Self::Alignment(alignment) | Self::Pdsc { alignment, .. } => Some(alignment),
            _ => None,
        }
    }

    /// The white space that the proof ignores, if it is an unrolling or an alignment.
    pub(crate) fn spacing(&self) -> Option<Spacing> {
        match self {
            Self::Unrolling { spacing, .. } => Some(*spacing),
            _ => Some(self.alignment()?.spacing),
        }
    }

    /// Drops the source names, which only explain the proof to a reader.
    pub(crate) fn forget_names(&mut self) {
        match self {
            Self::Unrolling { .. } | Self::Exhaustive | Self::Shape(_) | Self::HeapProduct(_) => {}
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
            Self::Exact { proof } => proof.forget_names(),
        }
    }
}
