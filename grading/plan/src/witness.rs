//! A known witness always overrides a proof, whichever job found it.

use proofmark_course::Assignment;
use proofmark_model::verdict::{Case, CaseStatus, Finding, FindingKind, Proof, Reason, Refutation};
use proofmark_model::{BlobError, Blobs, Input, Obstacle};

use crate::Row;

/// Whether the teacher allowed this input or the `test` that it comes from, so that failing on it
/// may cost points.
pub fn is_allowed(input: &Input, test: &Option<String>, assignment: &Assignment) -> bool {
    match input {
        _ if test.is_some() => true,
        Input::Program { .. } => {
            assignment.states_inputs() && !assignment.is_draft && assignment.has_usual_parts(input)
                || assignment.tests.iter().any(|test| test.has_input(input))
        }
        Input::Call(args) => {
            let mut functions = assignment.settings.function.iter();
            !assignment.is_draft || functions.any(|function| function.cases.contains(args))
        }
    }
}

/// Whether a refutation of the proof or the shape costs points.
pub(crate) fn is_charged(refutation: &Refutation, assignment: &Assignment) -> bool {
    !refutation.disputed && is_allowed(&refutation.witness, &refutation.test, assignment)
}

/// Refutes the row's proof by its first failed test, or else by a finding. An existing refutation
/// is replaced only if it costs no points and the new one does.
pub(crate) fn override_proof(
    row: &mut Row,
    assignment: &Assignment,
    blobs: &dyn Blobs,
) -> Result<(), BlobError> {
    let allowed = |input, test| is_allowed(input, test, assignment);
    let refuted = match &row.proof {
        Proof::InternalError { .. } => return Ok(()),
        Proof::Refuted(refutation) if is_charged(refutation, assignment) => return Ok(()),
        proof => matches!(proof, Proof::Refuted(_)),
    };
    let mut found = None;
    for case in &row.tests.cases {
        found = from_test(case, assignment, blobs)?;
        if found.is_some() {
            break;
        }
    }
    let found = found.or_else(|| {
        let findings = row
            .check
            .findings
            .iter()
            .filter(|finding| refutes(finding, assignment));
        let usable =
            findings.filter(|finding| !refuted || allowed(&finding.witness, &finding.test));
        usable
            .min_by_key(|finding| !allowed(&finding.witness, &finding.test))
            .map(Refutation::from)
    });
    if let Some(refutation) = found {
        row.proof = Proof::Refuted(refutation);
    }
    // Code that is identical to the reference is proved without being run, and may overflow as the
    // reference does.
    let overflow = (row.check.warnings.iter()).find(|warning| warning.kind == "signed_overflow");
    if let (Proof::Proved { .. }, Some(overflow)) = (&row.proof, overflow) {
        row.proof = Proof::bounded(
            Obstacle::Overflow,
            format!(
                "no difference on any valid input, but line {} has a signed overflow on some",
                overflow.line
            ),
        );
    }
    Ok(())
}

/// A crash, undefined behaviour or a run that does not end refutes the shape too.
pub(crate) fn override_shape(row: &mut Row) {
    let is_open = matches!(
        row.shape,
        Proof::Proved { .. } | Proof::Bounded { .. } | Proof::Unknown { .. }
    );
    let fault = match &row.proof {
        Proof::Refuted(refutation) if refutation.reason != Reason::WrongOutput => {
            Some(refutation.clone())
        }
        _ => row
            .check
            .findings
            .iter()
            .find(|finding| finding.kind != FindingKind::MemoryLeak)
            .map(Refutation::from),
    };
    if let Some(fault) = fault.filter(|_| is_open) {
        row.shape = Proof::Refuted(fault);
    }
}

fn from_test(
    case: &Case,
    assignment: &Assignment,
    blobs: &dyn Blobs,
) -> Result<Option<Refutation>, BlobError> {
    let reason = match case.status {
        CaseStatus::Pass => return Ok(None),
        CaseStatus::WrongOutput | CaseStatus::OutputLimit => Reason::WrongOutput,
        CaseStatus::Crash | CaseStatus::Memory => Reason::Crash,
        CaseStatus::Timeout => Reason::Timeout,
    };
    let witness = assignment.test_input(&case.name, blobs)?;
    let unknown = || serde::de::Error::custom(format!("there is no test {:?}", case.name));
    let detail = case.message.as_ref().map(|message| format!(": {message}"));
    Ok(Some(Refutation {
        reason,
        witness: witness.ok_or_else(|| BlobError::Malformed(unknown()))?,
        message: format!("it fails test {}{}", case.name, detail.unwrap_or_default()),
        place: None,
        test: Some(case.name.clone()),
        expected: case.expected.clone(),
        actual: case.actual.clone(),
        drawing: None,
        disputed: false,
        near_limit: false,
    }))
}

/// Whether a finding refutes a proof. A leak does not, since the result is still right. Nor does a
/// finding on a command line that `check` made up, since no proof covers it.
fn refutes(finding: &Finding, assignment: &Assignment) -> bool {
    let is_valid = finding.test.is_some() || assignment.has_usual_parts(&finding.witness);
    finding.kind != FindingKind::MemoryLeak && is_valid
}
