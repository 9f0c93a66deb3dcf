use insta::assert_snapshot;
use proofmark_ir::FunctionId;
use proofmark_model::Input;
use proofmark_product::{Atom, Claim, Functions, Induction, Schedule, Sum};
use proofmark_symbolic::{Pauses, Spacing};

use super::{UNROLLING, assignment, check};
use crate::{Alignment, Argument, Certificate, Proven, Regression};

/// The first function of each program, which is `f`.
const F: Functions = [FunctionId(0); 2];
const RECURSES: &str = "int f(int n) { return n <= 0 ? 0 : f(n - 1) + 2; }";
const REWRITTEN: &str = "int f(int k) { if (k > 0) return 2 + f(k - 1); return 0; }";

fn call(n: i32) -> Input {
    Input::Call([("n".into(), n.into())].into_iter().collect())
}

fn by(certificate: Certificate) -> Argument {
    Argument {
        inlines: Vec::new(),
        certificate,
    }
}

/// Claims that both `f` have the same code.
fn same_code() -> Regression {
    Regression {
        example: call(1),
        has_loops: false,
        globals: Vec::new(),
        same: vec![F],
        lemmas: Vec::new(),
        whole: None,
        names: Vec::new(),
    }
}

/// Proves that both `f` are equivalent by induction, and then the whole programs from that lemma.
fn by_lemma(induction: Induction) -> Regression {
    let without_loops = Certificate::Alignment(Alignment {
        spacing: Spacing::Exact,
        schedule: Schedule::lockstep(Pauses::Loops),
        invariants: Default::default(),
        is_ranked: true,
    });
    Regression {
        same: Vec::new(),
        lemmas: vec![Proven {
            claim: Claim::plain(F, 1),
            induction,
            argument: by(without_loops),
        }],
        whole: Some(by(UNROLLING)),
        ..same_code()
    }
}

fn by_calls() -> Regression {
    by_lemma(Induction::Calls { unrolls: 0 })
}

fn regression(reference: &'static str, submission: &str, proof: Regression) -> String {
    check(
        &assignment("0 <= n", reference),
        submission,
        Certificate::Regression(proof.into()),
    )
}

#[test]
fn the_same_code_needs_no_lemma() {
    let renamed = "int f(int k) { return k <= 0 ? 0 : f(k - 1) + 2; }";
    assert_snapshot!(regression(RECURSES, renamed, same_code()), @"proved");
    assert_snapshot!(regression(RECURSES, REWRITTEN, same_code()), @"two functions are not the same");
}

#[test]
fn a_lemma_may_assume_itself_for_recursive_calls() {
    assert_snapshot!(regression(RECURSES, REWRITTEN, by_calls()), @"proved");
}

#[test]
fn the_base_case_and_the_step_must_both_hold() {
    for (right, wrong) in [("return 0", "return 1"), ("2 + f", "1 + f")] {
        let answer = regression(RECURSES, &REWRITTEN.replace(right, wrong), by_calls());
        assert_eq!(answer, "the results may differ");
    }
}

#[test]
fn a_lemma_applies_only_to_calls_that_the_reference_makes() {
    let hangs = "int f(int n) { return f(n); }";
    assert_snapshot!(regression(RECURSES, hangs, by_calls()), @"stops at a recursive call that no lemma covers");
}

#[test]
fn a_lemma_must_rule_out_overflow() {
    let overshoots = REWRITTEN.replace("2 + f(k - 1)", "3 + f(k - 1) - 1");
    assert_snapshot!(regression(RECURSES, &overshoots, by_calls()), @"a lemma allows an overflow");
}

#[test]
fn a_claim_must_fit_the_parameters() {
    let mut proof = by_calls();
    proof.lemmas[0].claim = Claim::plain(F, 2);
    assert_snapshot!(regression(RECURSES, REWRITTEN, proof), @"a claim does not fit its functions");
}

const SIGN: &str = "int f(int n) { return n > 0; }";
const RECURSIVE_SIGN: &str = "int f(int n) { return n > 1 ? f(n - 1) : n == 1; }";

/// An induction on the submission's recursion, whose rank is `factor * n`.
fn by_rank(factor: i64) -> Regression {
    let rank = Sum(0, vec![(factor, Atom::Number(0))]);
    by_lemma(Induction::SubmissionCallsReference { rank })
}

#[test]
fn recursion_that_only_the_submission_has_needs_a_rank_that_falls() {
    assert_snapshot!(regression(SIGN, RECURSIVE_SIGN, by_rank(1)), @"proved");
    assert_snapshot!(
        regression(SIGN, RECURSIVE_SIGN, by_rank(-1)),
        @"stops at a recursive call that no lemma covers"
    );
}

#[test]
fn a_lemma_that_substitutes_a_function_may_assume_nothing() {
    let mut proof = by_rank(1);
    if let Certificate::Alignment(alignment) = &mut proof.lemmas[0].argument.certificate {
        alignment.is_ranked = false;
    }
    assert_snapshot!(regression(SIGN, RECURSIVE_SIGN, proof), @"this proof may assume nothing");
}

#[test]
fn recursion_may_become_a_loop_unless_that_reorders_signed_additions() {
    let as_loops = || Regression {
        has_loops: true,
        ..same_code()
    };
    assert_snapshot!(regression(RECURSIVE_SIGN, RECURSIVE_SIGN, as_loops()), @"proved");
    assert_snapshot!(regression(RECURSES, RECURSES, as_loops()), @"may overflow");
    assert_snapshot!(regression(SIGN, SIGN, as_loops()), @"no recursion is a loop");
}

#[test]
fn the_lemmas_alone_do_not_prove_the_programs() {
    let proof = Regression {
        whole: None,
        ..by_calls()
    };
    assert_snapshot!(regression(RECURSES, REWRITTEN, proof), @"nothing proves the whole programs");
}

#[test]
fn the_example_must_be_valid() {
    let proof = Regression {
        example: call(-1),
        ..by_calls()
    };
    assert_snapshot!(regression(RECURSES, REWRITTEN, proof), @"no input was shown to be valid");
}
