//! The verdict that follows from what the attempts have found, with the words of its bound.

use proofmark_model::Obstacle;
use proofmark_model::verdict::Proof;
use proofmark_product::Domain;

use super::sizes::USEFUL;
use super::{Prover, exact};
use crate::obstacle;

/// The most function names that one verdict lists.
const MAX_NAMES: usize = 40;

/// A clause for the verdict on an unproved program, which lists the functions that were proved.
fn partly(functions: &[String]) -> String {
    let mut shown: Vec<_> = functions
        .iter()
        .take(MAX_NAMES)
        .map(|name| format!("`{name}`"))
        .collect();
    shown.extend(
        (functions.len() > MAX_NAMES).then(|| format!("{} more", functions.len() - MAX_NAMES)),
    );
    match shown.is_empty() {
        true => String::new(),
        false => format!(
            "; these functions are proved to do what the reference's do: {}",
            shown.join(", ")
        ),
    }
}

impl Prover<'_> {
    pub(super) fn verdict(&mut self) -> Proof {
        if self.is_refuted() {
            return Proof::unknown(
                Obstacle::Unconfirmed,
                "it fails on the checking interpreter, on an input where the real programs do not show that",
            );
        }
        let proved = self
            .proved
            .take()
            .filter(|proved| match exact::is_exact(proved) {
                true => !self.excuses.rule_out_exact_proof(),
                false => !self.excuses.rule_out_proof(),
            });
        proved.map_or_else(|| self.without_proof(), Proof::from)
    }

    fn without_proof(&self) -> Proof {
        let (nothing, known) = match self.task.property {
            Some(_) => ("no violation", "the generated inputs"),
            None => ("no difference", "the tests or the generated inputs"),
        };
        if self.only_overflows {
            return Proof::bounded(
                Obstacle::Overflow,
                format!(
                    "{nothing} on any valid input, but on some it has a signed overflow whose value nothing uses"
                ),
            );
        }
        let (partly, (size, covered)) = (partly(&self.functions), self.coverage());
        let is_useful = size.is_some_and(|size| i128::from(size) >= USEFUL);
        let obstacle = |cause| obstacle::of(cause, self.task.submission);
        let (obstacle, bound) = match (&self.unsupported, &self.alarm) {
            (None, Some(cause)) if is_useful => (
                obstacle(cause),
                format!(
                    "{nothing} on {known}{covered}; beyond that the prover stops at {cause}{partly}"
                ),
            ),
            (Some(cause), _) | (None, Some(cause)) => {
                return Proof::unknown(obstacle(cause), format!("{cause}{partly}"));
            }
            _ if self.may_overflow => (
                Obstacle::Overflow,
                format!(
                    "{nothing} on any valid input on which it ends without a signed overflow{covered}; an overflow was not ruled out, and none was found to matter"
                ),
            ),
            _ => (
                match self.task.domain {
                    Domain::Tests => Obstacle::UndescribedInputs,
                    _ => Obstacle::Budget,
                },
                format!("{nothing} on {known}{covered}{partly}"),
            ),
        };
        Proof::bounded_up_to(obstacle, bound, size)
    }

    /// The size up to which every input was covered, and a clause that says so after "no ... on some inputs".
    fn coverage(&self) -> (Option<u64>, String) {
        let (size, inputs) = match (
            self.heap_size,
            self.run_up_to,
            self.sizes.covered(),
            &self.heaps,
        ) {
            (Some(size), ..) => (
                Some(size as u64),
                format!("any input whose lists or trees have up to {size} nodes each"),
            ),
            (_, Some(size), ..) => (Some(size), format!("any number up to {size}")),
            (_, _, Some(size), _) => (Some(size), self.sizes.inputs_up_to(size)),
            (.., Some(heaps)) => (None, heaps.to_string()),
            _ => return (None, String::new()),
        };
        (size, format!(", nor on {inputs}"))
    }
}
