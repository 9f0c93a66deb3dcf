//! No method proves a program that may overflow. Each right program has a twin that overflows on large inputs only.

use proofmark_model::Method;
use proofmark_model::verdict::Proof;
use proofmark_search::{AnalysisInput, prove};
use serde_json::json;

use crate::coverage::of_function;
use crate::{analysis_input, verdict};

const COLLATZ: &str = r#"long long n; int steps = 0; scanf("%lld", &n);
    while (n != 1) { if (n % 2 == 0) n = n / 2; else n = 3 * n + 1; steps++; } printf("%d\n", steps);"#;

fn narrowed(source: &str) -> String {
    source.replace("long long", "int").replace("%lld", "%d")
}

/// An analysis input for a function `f(int n, int x)`, with `n` up to `most`.
fn function(reference: &str, submission: &str, most: u32) -> AnalysisInput {
    let [reference, submission] = [reference, submission].map(|f| format!("{f} int main() {{}}"));
    let requires = format!("n >= 0 && n <= {most} && x >= -1000 && x <= 1000");
    let mut analysis_input = of_function(&reference, &submission, json!({ "requires": requires }));
    analysis_input.settings.budget.proof = 4.0;
    analysis_input
}

#[track_caller]
fn check(reference: &str, submission: &str, method: Method, [safe, unsafe_]: [u32; 2]) {
    let of = |most| verdict(&function(reference, submission, most), &[method]);
    assert_eq!(of(safe), format!("{method:?}"));
    let twin = of(unsafe_);
    assert!(
        matches!(&*twin, "bounded" | "suspect" | "SignedOverflow"),
        "{twin}"
    );
}

#[test]
fn slow_a_sum_is_bounded_by_its_counter() {
    let reference =
        "long f(int n, int x) { long s = 0; for (int k = 0; k < n; k++) s += x; return s; }";
    for submission in [
        "long f(int n, int x) { int s = 0; for (int k = 1; k <= n; k++) s += x; return s; }",
        "long f(int n, int x) { int s = 0; while (n > 0) { s += x; n--; } return s; }",
        "long f(int n, int x) { int s = 0; for (int k = 0; k != n; k++) s += x; return s; }",
    ] {
        for method in [Method::Alignment, Method::Pdsc] {
            check(reference, submission, method, [2_000_000, 2_147_484]);
        }
    }
}

#[test]
fn an_overflow_that_is_neither_found_nor_ruled_out_leaves_a_bound() {
    let mut analysis_input = analysis_input("INT(1, 113382)", COLLATZ, &narrowed(COLLATZ));
    analysis_input.settings.budget.proof = 1.5;
    let attempted = prove(&analysis_input, &[Method::Alignment]);
    let Proof::Bounded { bound, .. } = attempted.proof else {
        panic!("{attempted:?}")
    };
    assert!(bound.contains("ends without a signed overflow"), "{bound}");
}

#[test]
fn the_one_input_that_overflows_is_found() {
    let mut analysis_input = analysis_input("INT(1, 120000)", COLLATZ, &narrowed(COLLATZ));
    analysis_input.settings.budget.proof = 6.0;
    let fault = prove(&analysis_input, &[Method::Alignment]).fault.unwrap();
    assert_eq!(fault.witness, proofmark_model::Input::stdin("113383"));
}
