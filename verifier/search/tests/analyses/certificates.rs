//! The checker must reject certificates that no correct search would produce.

use proofmark_checker::{Alignment, Certificate, check};
use proofmark_model::Method;
use proofmark_model::verdict::Proof;
use proofmark_product::{Fact, Relation, Sign, Sum};
use proofmark_search::prove;
use proofmark_smt::Budget;
use proofmark_symbolic::Spacing;

use crate::analysis_input;

const GRAMMAR: &str = "INT(0, 100000)";
const REFERENCE: &str =
    r#"int n; scanf("%d", &n); for (int i = 1; i <= n; i++) printf("%d\n", i);"#;
const SUBMISSION: &str =
    r#"int n; scanf("%d", &n); for (int i = 0; i < n; i++) printf("%d\n", i + 1);"#;

fn holds(submission: &str, certificate: Certificate) -> bool {
    let checked = analysis_input(GRAMMAR, REFERENCE, submission)
        .with_task(|task| check(task, certificate, &Budget::of_seconds(0.5)).is_ok());
    checked.unwrap()
}

/// An alignment after a round trip through a stored result.
fn kept() -> Alignment {
    let Proof::Proved { certificate, .. } = prove(
        &analysis_input(GRAMMAR, REFERENCE, SUBMISSION),
        &[Method::Alignment],
    )
    .proof
    else {
        panic!()
    };
    assert_eq!(certificate["format"], 2);
    let Ok(Certificate::Alignment(alignment)) = serde_json::from_value(certificate) else {
        panic!()
    };
    alignment
}

#[test]
fn a_kept_certificate_holds_for_its_own_program_only() {
    assert!(holds(SUBMISSION, Certificate::Alignment(kept())));
    assert!(!holds(
        &SUBMISSION.replace("i + 1", "i + 1 + (i == 77777)"),
        Certificate::Alignment(kept())
    ));
}

#[test]
fn corrupt_invariants_fail() {
    let corrupted = |corrupt: fn(&mut Vec<Fact>)| {
        let mut alignment = kept();
        alignment
            .invariants
            .values_mut()
            .for_each(|invariant| corrupt(&mut invariant.facts));
        holds(SUBMISSION, Certificate::Alignment(alignment))
    };
    assert!(!corrupted(Vec::clear));
    assert!(!corrupted(
        |facts| facts.push(Relation(Sum(1, Vec::new()), Sign::Zero).into())
    ));
    assert!(!holds(
        SUBMISSION,
        Certificate::Alignment(Alignment {
            invariants: Default::default(),
            ..kept()
        })
    ));
}

#[test]
fn a_method_proves_nothing_beyond_its_reach() {
    assert!(!holds(SUBMISSION, Certificate::unrolling(Spacing::Exact)));
    assert!(!holds(SUBMISSION, Certificate::Exhaustive));
    assert!(!holds(
        SUBMISSION,
        Certificate::Alignment(Alignment {
            spacing: Spacing::Tokens,
            ..kept()
        })
    ));
}
