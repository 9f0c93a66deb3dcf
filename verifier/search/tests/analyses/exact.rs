//! Proofs in exact arithmetic, and the search for cancellation that follows them.

use proofmark_checker::{Certificate, check};
use proofmark_ctd::InputGrammar;
use proofmark_model::verdict::Proof;
use proofmark_model::{Channel, Method};
use proofmark_product::{Side, Task};
use proofmark_search::{Difference, Origin, explain_all, prove};
use proofmark_smt::Budget;
use proofmark_symbolic::Spacing;

use crate::mutants::assert_wrong_mutants_fail;
use crate::{analysis_input, on_large_stack, verdict};

const THREE: &str = "FLOATP(-100, 100, 0, 2, a, FIXED) SPACE FLOATP(-100, 100, 0, 2, b, FIXED) SPACE FLOATP(0, 100, 0, 2, c, FIXED)";
const EXACT: &str = "assuming [ExactArithmetic]";

fn program(body: &str) -> String {
    format!(r#"float a, b, c; scanf("%f %f %f", &a, &b, &c); {body}"#)
}

fn unrolling() -> Certificate {
    let proof = Box::new(Certificate::unrolling(Spacing::Exact));
    Certificate::Exact { proof }
}

fn is_proved(grammar: &str, reference: &str, submission: &str) -> bool {
    let analysis_input = analysis_input(grammar, reference, submission);
    let checked =
        analysis_input.with_task(|task| check(task, unrolling(), &Budget::of_seconds(2.0)));
    checked.unwrap().is_ok()
}

const PAIRS: [[&str; 2]; 5] = [
    [
        r#"printf("%.2f", a * 9 / 5 + 32);"#,
        r#"double f = 32 + 1.8 * a; printf("%0.2f", f);"#,
    ],
    [
        r#"puts(sqrt(a * a + b * b) < c ? "inside" : "outside");"#,
        r#"if (pow(a, 2) + pow(b, 2) >= c * c) puts("outside"); else puts("inside");"#,
    ],
    [
        r#"printf("%.3f", 0.5 * fabs(a) * fabs(b));"#,
        r#"float area = a * b / 2; if (area < 0) area = -area; printf("%.3f", area);"#,
    ],
    [
        r#"if (a == b) puts("none"); else printf("%.3f", c / (a - b) * a);"#,
        r#"float x = a * c / (b - a); if (a - b != 0) printf("%.3f", 0 - x); else puts("none");"#,
    ],
    [
        r#"printf("%d", (int)round(c * 10));"#,
        r#"int tenths = 10 * c + 0.5; printf("%d", tenths);"#,
    ],
];

#[test]
fn formulas_that_are_equal_for_real_numbers_are_proved() {
    for [reference, submission] in PAIRS.map(|pair| pair.map(program)) {
        assert!(is_proved(THREE, &reference, &submission), "{submission}");
    }
}

#[test]
fn slow_no_wrong_mutant_is_proved_in_exact_arithmetic() {
    let pairs = PAIRS.map(|pair| (THREE.into(), pair.map(program)));
    assert_wrong_mutants_fail(&pairs, &unrolling());
}

#[test]
fn what_differs_for_real_numbers_is_not_proved() {
    let differing = [
        [r#"printf("%f", a / 3);"#, r#"printf("%f", a * 0.3333);"#],
        [r#"printf("%d", a > 0.1);"#, r#"printf("%d", a >= 0.1);"#],
        [
            r#"printf("%d", sqrt(c) < a);"#,
            r#"printf("%d", c < a * a);"#,
        ],
        [
            r#"printf("%d", (int)a);"#,
            r#"printf("%d", (int)floor(a));"#,
        ],
        // These differ only where the result is infinite or not a number.
        [r#"printf("%f", a);"#, r#"printf("%f", a * b / b);"#],
        [r#"printf("%f", a);"#, r#"printf("%f", sqrt(a) * sqrt(a));"#],
        [r#"printf("%f", 1 / a);"#, r#"printf("%f", a / (a * a));"#],
        [
            r#"printf("%d", log(a) > 1);"#,
            r#"printf("%d", !(log(a) <= 1));"#,
        ],
    ];
    for [reference, submission] in differing.map(|pair| pair.map(program)) {
        assert!(!is_proved(THREE, &reference, &submission), "{submission}");
    }
}

#[test]
fn an_assertion_about_floats_holds_in_the_proof() {
    let [reference, submission] = [
        r#"printf("%f", a);"#,
        r#"printf("%f", a * (b - c) / (b - c));"#,
    ]
    .map(program);
    assert!(is_proved(
        &format!("{THREE} ASSERT(b != c)"),
        &reference,
        &submission
    ));
    assert!(!is_proved(
        &format!("{THREE} ASSERT(b != c || a > 0)"),
        &reference,
        &submission
    ));
}

#[test]
fn rounding_is_no_excuse_if_the_reference_has_no_floats() {
    let [reference, submission] =
        ["n", "(int)(float)n"].map(|it| format!(r#"int n; scanf("%d", &n); printf("%d", {it});"#));
    assert!(!is_proved("INT(0, 1000000000)", &reference, &submission));
}

#[test]
fn a_sum_in_float_aligns_with_one_in_double() {
    let grammar = "INT(1, 1000, n) REP(n) SPACE FLOATP(0, 100, 0, 1, x, FIXED) END";
    let reference = r#"int n; double x, s = 0; scanf("%d", &n); for (int i = 0; i < n; i++) { scanf("%lf", &x); s += x; } printf("%.1f", s / n);"#;
    let submission = reference.replace("double", "float").replace("%lf", "%f");
    assert_eq!(
        verdict(
            &analysis_input(grammar, reference, &submission),
            &[Method::Alignment]
        ),
        EXACT
    );
}

#[test]
fn a_formula_that_cancels_its_digits_is_refuted() {
    let grammar = "REP(2, SPACE) FLOATP(0, 100000, 1, 1, x, FIXED) END";
    let with =
        |formula| format!(r#"float a, b; scanf("%f %f", &a, &b); printf("%.2f", {formula});"#);
    let mut analysis_input = analysis_input(
        grammar,
        &with("(a - b) * (a - b)"),
        &with("a * a - 2 * a * b + b * b"),
    );
    analysis_input.pool = InputGrammar::parse(&grammar.into()).unwrap().samples(1, 4);
    let suspects = on_large_stack(|| prove(&analysis_input, &[Method::Unrolling])).suspects;
    let difference = |task: &Task| {
        let output = |side| {
            task.observe(side, &suspects[0], &Budget::of_seconds(1.0))
                .run
                .stdout
        };
        Difference {
            input: suspects[0].clone(),
            channel: Channel::Stdout,
            expected: output(Side::Reference),
            actual: output(Side::Submission),
        }
    };
    let difference = analysis_input.with_task(difference).unwrap();
    assert_eq!(
        explain_all(&analysis_input, true, &[difference]),
        Some(vec![Origin::Mistake])
    );
}

#[test]
fn a_fault_that_only_rounding_leads_to_prevents_the_proof() {
    let reference = program(r#"printf("%.2f", a);"#);
    let with = |statement| {
        program(&format!(
            r#"int v[2] = {{0}}; double e = (a / 3.0) * 3 - a; {statement} printf("%.2f", a);"#
        ))
    };
    assert!(is_proved(THREE, &reference, &with("v[e > 1e-17] = 1;")));
    assert!(!is_proved(
        THREE,
        &reference,
        &with("v[2 * (e > 1e-17)] = 1;")
    ));
    assert!(!is_proved(
        THREE,
        &reference,
        &with("while (e > 1e-17) v[0] = 1;")
    ));
}

#[test]
fn a_number_that_a_turned_branch_leaves_far_off_prevents_the_proof() {
    let grammar = "INT(0, 1000) SPACE INT(1, 1000)";
    let with = |test| {
        format!(
            r#"int a, b; scanf("%d %d", &a, &b); double fee = 10; if ({test}) fee /= 2; printf("%.2f", fee);"#
        )
    };
    let mut analysis_input = analysis_input(
        grammar,
        &with("a * 10 >= b * 7"),
        &with("(float)a / b >= 0.7"),
    );
    analysis_input.pool = InputGrammar::parse(&grammar.into()).unwrap().samples(1, 4);
    let proof = on_large_stack(|| prove(&analysis_input, &[Method::Unrolling])).proof;
    assert!(matches!(proof, Proof::Bounded { .. }), "{proof:?}");
}
