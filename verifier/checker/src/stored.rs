//! The stored form of a proof, and how a stored proof is checked again from the sources.

use proofmark_model::Digest;
use proofmark_model::verdict::{Assumption, Proof};
use proofmark_product::{Rejection, Task};
use proofmark_smt::Budget;
use proofmark_symbolic::Cause;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Certificate, Proved, Statement, StoneSource, check, check_shape};

/// Format 1 named its nodes by a hash that could change with any build, so it can be read but not checked.
const FORMAT: u64 = 2;

/// What a proof shows of a [`Statement`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Goal {
    /// The submission does what the reference does, or has the property whose contract the statement holds.
    Behaviour,
    /// The submission has the assignment's `[shape]`.
    Shape,
}

/// The hash of the certificate without its `checksum` field, as compact JSON with sorted keys. Soundness does not
/// depend on it. It detects changes that leave the proof valid, such as one to the names that explain it.
fn checksum(certificate: &Value) -> Value {
    let mut content = certificate.clone();
    if let Some(fields) = content.as_object_mut() {
        fields.remove("checksum");
    }
    content.sort_all_objects();
    Digest::of(content.to_string().as_bytes())
        .to_string()
        .into()
}

impl From<Proved> for Proof {
    fn from(proved: Proved) -> Self {
        let mut certificate = serde_json::json!(proved.certificate);
        certificate["format"] = FORMAT.into();
        certificate["checksum"] = checksum(&certificate);
        Self::Proved {
            method: proved.certificate.method(),
            assumes: proved.assumes,
            certificate,
            through: None,
            rounding: None,
        }
    }
}

fn read(stored: &Value) -> Result<Certificate, String> {
    match stored["format"].as_u64() {
        Some(FORMAT) => Certificate::deserialize(stored)
            .map_err(|error| format!("the certificate is malformed: {error}")),
        Some(older @ 1..FORMAT) => Err(format!(
            "the certificate has the older format {older}, which cannot be checked; grade this submission again"
        )),
        Some(later @ FORMAT..) => Err(format!(
            "the certificate has format {later}; check it with the later proofmark that wrote it"
        )),
        _ => Err("the certificate is malformed: it has no format".into()),
    }
}

fn explain(rejection: Rejection) -> String {
    let reason = match rejection {
        Rejection::Alarm(Cause::Fault(_, line) | Cause::DivisionOverflow(line)) => format!(
            "line {} of {} may have undefined behaviour",
            line.number, line.file
        ),
        Rejection::Alarm(Cause::Differs) => "the results may differ".into(),
        Rejection::Alarm(Cause::Unsupported(construct)) => format!("it stops at {construct}"),
        Rejection::Input(_) => "the submission fails on a valid input".into(),
        Rejection::MayOverflow => "the submission may overflow".into(),
        Rejection::Incomplete(reason) => reason.into(),
        Rejection::OutOfBudget => "the budget ended before the check did".into(),
    };
    format!("the certificate does not hold: {reason}")
}

impl Statement<'_> {
    /// Checks all that a stored `proved` says, against the `task` of this statement. A chain needs its `stone`.
    /// Fails with a sentence that says why the verdict cannot be confirmed.
    pub fn check_stored(
        &self,
        task: &Task,
        goal: Goal,
        proof: &Proof,
        stone: Option<StoneSource>,
        budget: &Budget,
    ) -> Result<Proved, String> {
        let Proof::Proved {
            method,
            assumes,
            certificate: stored,
            ..
        } = proof
        else {
            return Err("the verdict is not `proved`".into());
        };
        let mut certificate = read(stored)?;
        if assumes.contains(&Assumption::NoSignedOverflow) {
            return Err(
                "no proof may assume that nothing overflows; grade this submission again".into(),
            );
        }
        if let Certificate::Chain(chain) = &mut certificate {
            chain.source = stone;
        }
        let proved = match (goal, certificate) {
            (Goal::Behaviour, certificate) => check(task, certificate, budget),
            (Goal::Shape, Certificate::Shape(shapes)) => {
                check_shape(task, &self.shape_facts()?, *shapes, budget)
            }
            (Goal::Shape, _) => Err(Rejection::Incomplete("it does not speak of shapes")),
        };
        let proved = proved.map_err(explain)?;
        if proved.assumes.iter().any(|it| !assumes.contains(it)) {
            return Err("the proof rests on an assumption that the verdict does not list".into());
        }
        if proved.certificate.method() != *method {
            return Err("the verdict names another method than its certificate".into());
        }
        if stored["checksum"] != checksum(stored) {
            return Err("the certificate has been changed since it was made".into());
        }
        Ok(proved)
    }
}
