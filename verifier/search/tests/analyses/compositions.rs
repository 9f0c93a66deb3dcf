//! Proofs by `pdsc`, whose invariants are cases that say which runs move.

use proofmark_checker::{Alignment, Certificate, Refinement};
use proofmark_model::Method;
use proofmark_product::Case;
use proofmark_search::AnalysisInput;
use serde_json::json;

use crate::coverage::of_function;
use crate::regressions::{holds, proof};
use crate::verdict;

const TWICE: &str = "long f(int n, int x) { long s = 0; for (int k = 2 * n; k > 0; k--) s += x; return s; } int main() {}";
const ONCE: &str = "long f(int n, int x) { long s = 0; for (int k = 0; k < n; k++) s += x; return 2 * s; } int main() {}";

fn task(reference: &str, submission: &str) -> AnalysisInput {
    of_function(
        reference,
        submission,
        json!({"requires": "n >= 0 && n <= 1000000"}),
    )
}

#[test]
fn each_refinement_finds_two_rounds_for_one() {
    let methods = [
        (Method::PdscElimination, Refinement::Elimination),
        (Method::PdscSynthesis, Refinement::Synthesis),
    ];
    for (method, wanted) in methods {
        let faults = [
            ["s += x", "s += x + (3 * k == 777777)"],
            ["k++", "k += 3 * k != 777777"],
        ];
        let Certificate::Pdsc {
            refinement,
            added_predicates,
            ..
        } = proof(task(TWICE, ONCE), ONCE, method, &faults)
        else {
            panic!()
        };
        assert!(refinement == wanted && added_predicates > 0);
    }
}

#[test]
fn the_cases_must_cover_the_states_and_move_the_right_runs() {
    let analysis_input = task(TWICE, ONCE);
    let kept = proof(analysis_input.clone(), ONCE, Method::Pdsc, &[])
        .alignment()
        .unwrap()
        .clone();
    let corrupted = |corrupt: fn(&mut Vec<Case>)| {
        let mut alignment: Alignment = kept.clone();
        alignment
            .invariants
            .values_mut()
            .for_each(|invariant| corrupt(&mut invariant.cases));
        holds(&analysis_input, &Certificate::Alignment(alignment))
    };
    assert!(corrupted(|_| {}));
    assert!(!corrupted(|cases| cases.truncate(1)));
    assert!(!corrupted(|cases| cases
        .iter_mut()
        .for_each(|case| case.movers = vec![0, 1])));
    // A step that moves no run would preserve every invariant.
    assert!(!corrupted(|cases| cases
        .iter_mut()
        .for_each(|case| case.movers = vec![7])));
}

#[test]
fn a_real_counterexample_is_replayed() {
    let wrong = ONCE.replace(
        "return 2 * s",
        "return 2 * s + (n == 1 && 3 * s - n == 3000008)",
    );
    assert_eq!(verdict(&task(TWICE, &wrong), &[Method::Pdsc]), "suspect");
}

#[test]
fn a_run_that_never_ends_does_not_hide_behind_the_other() {
    let waits = ONCE.replace(
        "return 2 * s",
        "while (3L * x == 3000009 - n && n > 7777) {} return 2 * s",
    );
    let mut analysis_input = task(TWICE, &waits);
    analysis_input.settings.budget.proof = 2.0;
    let verdict = verdict(&analysis_input, &[Method::Pdsc]);
    assert!(matches!(&*verdict, "bounded" | "suspect"), "{verdict}");
}
