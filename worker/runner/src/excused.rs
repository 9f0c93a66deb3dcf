//! The failures that a job has excused so far, and what they leave of its verdict.

use std::cell::{Cell, OnceCell, RefCell};
use std::time::Duration;

use proofmark_model::verdict::{Assumption, Proof, Refutation, Rounding};
use proofmark_model::{Files, Obstacle};

use crate::{Binary, Trial};

const PERHAPS_ROUNDING: &str = "its output differs in a way that rounding may explain, and it cannot be run in exact arithmetic";

/// What a job keeps from one failure to the next.
#[derive(Default)]
pub(crate) struct Excuses {
    /// The panel of classmates, which is set in the second round of a class that has a dispute.
    pub panel: OnceCell<Panel>,
    pub seen: RefCell<Excused>,
    /// The time that these checks have taken, which is not charged to the program.
    pub time: Cell<Duration>,
}

/// The first failure of each kind that was excused.
#[derive(Default)]
pub(crate) struct Excused {
    pub rounding: Option<Box<Rounding>>,
    /// Whether rounding has turned a branch, and so left a number far off.
    pub is_far_off: bool,
    pub disputed: Option<Refutation>,
    /// Whether rounding may explain a failure that could not be rerun in exact arithmetic.
    pub perhaps_rounding: bool,
    /// The reason why a failure could be neither confirmed nor excused.
    pub doubt: Option<(Obstacle, &'static str)>,
}

impl Excused {
    pub fn allows_proof(&self) -> bool {
        self.rounding.is_none() && self.allows_exact_proof()
    }

    pub fn allows_exact_proof(&self) -> bool {
        self.disputed.is_none() && !self.perhaps_rounding && !self.is_far_off
    }

    /// Adjusts a verdict that ignores the excused failures, so that it accounts for them. `has_passed` says whether the
    /// real binary passed every other input that it was given.
    pub fn qualify(self, proof: Proof, has_passed: bool) -> Proof {
        match (proof, self.disputed, self.rounding) {
            (proof @ Proof::Refuted(_), ..) => proof,
            (_, Some(disputed), _) => Proof::Refuted(disputed),
            _ if self.perhaps_rounding => Proof::unknown(Obstacle::Rounding, PERHAPS_ROUNDING),
            (proof, _, None) => proof,
            (proof @ Proof::Unknown { .. }, ..) if !has_passed => proof,
            (
                Proof::Proved {
                    method,
                    assumes,
                    certificate,
                    through,
                    ..
                },
                _,
                rounding,
            ) if assumes.contains(&Assumption::ExactArithmetic) && !self.is_far_off => {
                Proof::Proved {
                    method,
                    assumes,
                    certificate,
                    through,
                    rounding,
                }
            }
            (proof, _, rounding) => {
                let (bound, size) = match proof {
                    Proof::Bounded { bound, size, .. } => (bound, size),
                    _ => ("no difference on the inputs that were run".into(), None),
                };
                let bound = format!("apart from rounding, {bound}");
                Proof::Bounded {
                    bound,
                    size,
                    rounding,
                    obstacle: Some(Obstacle::Rounding),
                }
            }
        }
    }
}

/// The classmates who vote on a wrong answer.
pub(crate) struct Panel {
    /// The disputed inputs, each with the class's answer as its expected output.
    pub answered: Vec<Trial>,
    /// The members whose sources have not been erased and have not expired.
    pub members: Vec<Member>,
    pub missing: usize,
    /// Whether the submission has given the class's answer to an input on which the whole class voted.
    pub disputes: Cell<bool>,
}

pub(crate) struct Member {
    pub files: Files,
    pub binary: OnceCell<Binary>,
    /// The size of the smallest input on which it exceeded the time limit. It is asked only about smaller ones.
    pub too_slow_from: Cell<usize>,
}
