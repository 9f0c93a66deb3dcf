//! The checker must reject chains through a stepping stone that no correct search would produce.

use proofmark_checker::{Certificate, Chain, StoneSource, check};
use proofmark_model::verdict::{Assumption, Proof};
use proofmark_product::Rejection;
use proofmark_search::{AnalysisInput, Stone, align, prove_through};
use proofmark_smt::Budget;

use crate::{analysis_input, unit};

const GRAMMAR: &str = "INT(0, 100000)";
const REFERENCE: &str =
    r#"int n; scanf("%d", &n); for (int i = 1; i <= n; i++) printf("%d\n", i);"#;
const STONE: &str = r#"int secret; scanf("%d", &secret); int n = secret;
    for (int i = 0; i < secret; i++) printf("%d\n", i + 1);"#;
const SUBMISSION: &str =
    r#"int n, i = 0; scanf("%d", &n); while (i < n) { printf("%d\n", 1 + i); i++; }"#;

/// The same as `i`, but it overflows on the largest inputs.
const OVERFLOW: &str = "(i * 30000 - i * 29999)";

/// A valid link of a chain, with its assumptions.
fn aligned(reference: &str, submission: &str) -> (Certificate, Vec<Assumption>) {
    let analysis_input = analysis_input(GRAMMAR, reference, submission);
    let proved = analysis_input.with_task(|task| align(task, &Budget::of_seconds(2.0)));
    let proved = proved.unwrap().unwrap();
    (proved.certificate().clone(), proved.assumes().to_vec())
}

fn source(stone: &str) -> StoneSource {
    StoneSource {
        units: vec![unit(stone)],
        flags: task(stone).settings.build.flags,
    }
}

fn task(submission: &str) -> AnalysisInput {
    analysis_input(GRAMMAR, REFERENCE, submission)
}

fn chain(stone: &str, first: Certificate, second: Certificate) -> Chain {
    Chain {
        stone: source(stone).digest(),
        first,
        second,
        source: Some(source(stone)),
    }
}

fn honest() -> Chain {
    chain(
        STONE,
        aligned(REFERENCE, STONE).0,
        aligned(STONE, SUBMISSION).0,
    )
}

fn checked(analysis_input: &AnalysisInput, chain: Chain) -> Result<Vec<Assumption>, Rejection> {
    let certificate = Certificate::Chain(Box::new(chain));
    let proved =
        analysis_input.with_task(|task| check(task, certificate, &Budget::of_seconds(1.0)));
    proved.unwrap().map(|proved| proved.assumes().to_vec())
}

#[track_caller]
fn check_refused(analysis_input: &AnalysisInput, chain: Chain, why: &str) {
    let rejection = format!("{:?}", checked(analysis_input, chain).unwrap_err());
    assert!(rejection.contains(why), "{rejection}");
}

#[test]
fn a_kept_chain_holds_with_its_own_stone_only() {
    let stone = Stone {
        units: vec![unit(STONE)],
        certificate: serde_json::json!(aligned(REFERENCE, STONE).0),
    };
    let analysis_input = task(SUBMISSION);
    let Some((0, Proof::Proved { certificate, .. })) =
        prove_through(&analysis_input, &[stone], &[])
    else {
        panic!()
    };
    assert!(!certificate.to_string().contains("secret"), "{certificate}");
    let Ok(Certificate::Chain(kept)) = serde_json::from_value(certificate) else {
        panic!()
    };
    let with = |source| Chain {
        source,
        ..*kept.clone()
    };
    assert_eq!(
        checked(&analysis_input, with(Some(source(STONE)))),
        Ok(Vec::new())
    );
    check_refused(&analysis_input, *kept.clone(), "not at hand");
    check_refused(
        &analysis_input,
        with(Some(source(SUBMISSION))),
        "not at hand",
    );
}

#[test]
fn each_link_must_hold() {
    let spoil = |program: &str| program.replace(r#"\n", "#, r#"\n", (i == 77777) + "#);
    let (stone, submission) = (spoil(STONE), spoil(SUBMISSION));
    let honest = honest();
    assert_eq!(checked(&task(SUBMISSION), honest.clone()), Ok(Vec::new()));
    assert!(checked(&task(&submission), honest.clone()).is_err());

    // The two share a bug, so the second link is valid.
    let second = aligned(&stone, &submission).0;
    for first in [honest.first, Certificate::Exhaustive] {
        assert!(checked(&task(&submission), chain(&stone, first, second.clone())).is_err());
    }
}

#[test]
fn no_link_may_allow_an_overflow() {
    // Where the stone overflows, the second link would excuse any submission.
    let (stone, submission) = (
        STONE.replace("i + 1", &format!("{OVERFLOW} + 1")),
        SUBMISSION.replace("1 + i", &format!("1 + {OVERFLOW}")),
    );
    let (second, assumes) = aligned(&stone, &submission);
    assert_eq!(assumes, []);
    let chain = chain(&stone, honest().first, second);
    check_refused(&task(&submission), chain, "rests on an assumption");
    assert_eq!(
        checked(&task(&submission), honest()),
        Err(Rejection::MayOverflow)
    );
}

#[test]
fn a_chain_needs_a_transitive_rule_and_plain_links() {
    let (mut analysis_input, honest) = (task(SUBMISSION), honest());
    let nested = Certificate::Chain(Box::new(honest.clone()));
    for (first, second) in [
        (nested.clone(), honest.second.clone()),
        (honest.first.clone(), nested),
        (honest.first.clone(), Certificate::Exhaustive),
    ] {
        check_refused(&analysis_input, chain(STONE, first, second), "such a link");
    }
    analysis_input.settings.output.float_tolerance = Some(0.1);
    check_refused(&analysis_input, honest.clone(), "not transitive");
    analysis_input.settings.output.float_tolerance = None;
    analysis_input.settings.output.checker = Some("checker.c".into());
    check_refused(&analysis_input, honest, "checker");
}
