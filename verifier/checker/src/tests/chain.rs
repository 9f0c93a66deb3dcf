use insta::assert_snapshot;

use super::alignment::{ALONE, COUNTS_DOWN, MULTIPLIES};
use super::{Assignment, UNROLLING, assignment, check, unit};
use crate::{Alignment, Certificate, Chain, StoneSource};

const STONE: &str = "long f(int n) { return n + n; }";
const SUBMISSION: &str = "long f(int n) { return 3 * n - n; }";
const WRONG: &str = "long f(int n) { return n == 3 ? 0 : n + n; }";

fn doubling() -> Assignment {
    assignment("0 <= n && n <= 9", MULTIPLIES)
}

fn through(stone: &str) -> Chain {
    let source = StoneSource {
        units: vec![unit(stone)],
        flags: Vec::new(),
    };
    Chain {
        stone: source.digest(),
        first: UNROLLING,
        second: UNROLLING,
        source: Some(source),
    }
}

fn chain(submission: &str, chain: Chain) -> String {
    check(&doubling(), submission, Certificate::Chain(chain.into()))
}

#[test]
fn two_links_prove_the_submission() {
    assert_snapshot!(chain(SUBMISSION, through(STONE)), @"proved");
}

#[test]
fn both_links_must_hold() {
    assert_snapshot!(chain(WRONG, through(WRONG)), @"the results may differ");
    assert_snapshot!(chain(WRONG, through(STONE)), @"the results may differ");
}

#[test]
fn an_input_on_which_the_stone_fails_is_not_held_against_the_submission() {
    let first = Certificate::Exhaustive;
    assert_snapshot!(chain(SUBMISSION, Chain { first, ..through(WRONG) }), @"a link of the chain does not hold");
}

#[test]
fn the_first_link_may_assume_nothing() {
    let first = Certificate::Alignment(Alignment {
        is_ranked: false,
        ..ALONE.alignment(&doubling(), COUNTS_DOWN)
    });
    assert_snapshot!(
        chain(SUBMISSION, Chain { first, ..through(COUNTS_DOWN) }),
        @"the stone's own proof rests on an assumption"
    );
}

#[test]
fn no_link_is_a_chain_and_the_second_is_not_exhaustive() {
    let nested = || Certificate::Chain(through(STONE).into());
    for (first, second) in [
        (nested(), UNROLLING),
        (UNROLLING, nested()),
        (UNROLLING, Certificate::Exhaustive),
    ] {
        let answer = chain(
            SUBMISSION,
            Chain {
                first,
                second,
                ..through(STONE)
            },
        );
        assert_eq!(answer, "a chain cannot have such a link");
    }
}

#[test]
fn the_stone_must_be_the_one_that_the_digest_names() {
    for source in [None, through(SUBMISSION).source] {
        let answer = chain(
            SUBMISSION,
            Chain {
                source,
                ..through(STONE)
            },
        );
        assert_eq!(answer, "the stone that the chain names is not at hand");
    }
}

#[test]
fn the_stone_must_be_analysable() {
    assert_snapshot!(chain(SUBMISSION, through("long f(int n) {")), @"the stone cannot be analysed");
}

#[test]
fn output_comparison_must_be_transitive() {
    let mut tolerant = doubling();
    tolerant.output.float_tolerance = Some(0.01);
    let certificate = Certificate::Chain(through(STONE).into());
    assert_snapshot!(check(&tolerant, SUBMISSION, certificate), @"the output rule is not transitive");
}
