//! Which differences exact arithmetic attributes to rounding.

use proofmark_model::Input;
use proofmark_product::Side;
use proofmark_search::Origin::{self, Mistake, PerhapsRounding, Rounding, TurnedBranch};
use proofmark_search::{Difference, explain_all};
use proofmark_smt::Budget;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::analysis_input;

/// Programs that read `a`, `b` and `c` as the type that their first word names. Gives the explanations of the inputs
/// on which they differ.
fn explanations(reference: &str, submission: &str, inputs: &[String]) -> Vec<Origin> {
    let source = |text: &str| {
        let (ty, body) = text.split_once(": ").unwrap();
        let letter = match ty {
            "double" => "lf",
            "long double" => "Lf",
            "long" => "ld",
            _ => "f",
        };
        format!(
            r#"{ty} a = 0, b = 0, c = 0; scanf("%{letter} %{letter} %{letter}", &a, &b, &c); {body}"#
        )
    };
    let analysis_input = analysis_input("EOF", &source(reference), &source(submission));
    let differences = analysis_input.with_task(|task| {
        let difference = |stdin: &String| {
            let input = Input::stdin(&stdin[..]);
            let [expected, actual] = [Side::Reference, Side::Submission].map(|side| {
                task.observe(side, &input, &Budget::of_seconds(1.0))
                    .run
                    .stdout
            });
            (expected != actual).then_some(Difference {
                input,
                channel: Default::default(),
                expected,
                actual,
            })
        };
        Vec::from_iter(inputs.iter().filter_map(difference))
    });
    explain_all(&analysis_input, true, &differences.unwrap()).unwrap()
}

#[track_caller]
fn check(reference: &str, submission: &str, input: &str, expected: Origin) {
    assert_eq!(
        explanations(reference, submission, &[input.into()]),
        [expected]
    );
}

fn prints(ty: &str, format: &str, value: &str) -> String {
    format!(r#"{ty}: printf("{format}\n", {value});"#)
}

#[test]
fn formulas_that_are_equal_on_paper_differ_only_by_rounding() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut tenth = || format!("{:.1} ", f64::from(random.random_range(1..30)) / 10.0);
    let inputs: Vec<String> = (0..300)
        .map(|_| [tenth(), tenth(), tenth()].concat())
        .collect();
    let pairs = [
        ("double", "%.2f", "(a + b + c) / 4", "a / 4 + (c + b) / 4"),
        ("float", "%6.2f", "(a + b + c) / 4", "(a + b + c) * 0.25"),
        ("float", "%.6f", "M_PI * a * a", "acos(-1) * pow(a, 2)"),
        ("double", "%.17g", "5.0 / 9 * a", "a * 5 / 9"),
        ("double", "%.16f", "pow(a, b)", "exp(b * log(a))"),
        ("double", "%d", "a + b == c", "c - b == a"),
        (
            "double",
            "%d",
            "a + b > c ? 100 : -100",
            "a > c - b ? 100 : -100",
        ),
        (
            "double",
            "%d",
            "(int)(a * b * 100)",
            "(int)(10 * a) * (int)round(b * 10)",
        ),
        ("long double", "%d", "a + b - b == a", "a + b - b == a"),
        ("double", "%.3f", "fmod(a, 0.1) + 1", "1.0"),
        (
            "double",
            "%.2f",
            "sqrt(a * a + b * b - 2 * a * b) - (a - b)",
            "a < b ? 2 * (b - a) : 0.0",
        ),
        (
            "double",
            "%.2f",
            "a * b / 2",
            "floor(a * b * 50 + 0.5) / 100",
        ),
    ];
    for (ty, format, right, other) in pairs {
        let found = explanations(
            &prints("double", format, right),
            &prints(ty, format, other),
            &inputs,
        );
        let expected = match other.ends_with("100 : -100") {
            true => [Rounding, TurnedBranch],
            false => [Rounding; 2],
        };
        assert!(
            !found.is_empty() && found.iter().all(|it| expected.contains(it)),
            "{other}: {found:?}"
        );
    }
}

#[test]
fn a_last_digit_can_be_a_mistake() {
    let right = prints("double", "%.2f", "a / 3");
    check(
        &right,
        &prints("double", "%.2f", "floor(a / 3 * 100) / 100"),
        "2",
        Mistake,
    );
    check(
        &right,
        &prints("double", "%.2f", "a * 0.3333"),
        "300",
        Mistake,
    );
    check(&right, &prints("double", "%.3f", "a / 3"), "3", Mistake);
    check(&right, &prints("double", " %.2f", "a / 3"), "3", Mistake);
}

#[test]
fn a_reference_without_floats_is_exact() {
    check(
        &prints("long", "%ld", "a * a"),
        &prints("float", "%.0f", "a * a"),
        "4097",
        Mistake,
    );
    check(
        &prints("long", "%ld", "-a"),
        &prints("double", "%.0f", "-a"),
        "0",
        Mistake,
    );
    check(
        &prints("double", "%.0f", "0 - a"),
        &prints("double", "%.0f", "-a"),
        "0",
        Rounding,
    );
}

#[test]
fn a_number_that_has_lost_its_digits_is_more_than_rounding_where_the_reference_is_right() {
    let [wide, narrow] = ["double", "float"].map(|ty| prints(ty, "%.2f", "a + b - a"));
    check(&wide, &narrow, "10000000 1.25", Mistake);
    check(&narrow, &wide, "10000000 1.25", Rounding);
    check(&wide, &narrow, "10000000 5000.25", Rounding);
    let [wide, narrow] = ["double", "float"].map(|ty| prints(ty, "%g", "a * a"));
    check(&wide, &narrow, "1e30", Mistake);
}

#[test]
fn without_an_exact_run_only_what_rounding_cannot_explain_is_a_mistake() {
    let unsupported = |value| format!(r#"double: int e; frexp(a, &e); printf("%.2f\n", {value});"#);
    let right = prints("double", "%.2f", "a < b ? a : 100.0");
    check(&right, &unsupported("a + 0.01"), "1 2", PerhapsRounding);
    check(&right, &unsupported("a + 0.5"), "1 2", Mistake);
    check(&right, &unsupported("a"), "2 2", PerhapsRounding);
}

#[test]
fn a_whole_number_may_differ_by_rounding_without_an_exact_run() {
    let unsupported =
        |ty, value| format!(r#"{ty}: printf("%d\n", {value}); fflush(stdout); cbrt(a);"#);
    check(
        &prints("double", "%.0f", "a / 2"),
        &unsupported("double", "(int)(a / 2 + 0.5)"),
        "1",
        Rounding,
    );
    let [wide, narrow] = ["double", "float"].map(|ty| unsupported(ty, "a + b > c ? 7 : 0"));
    check(&wide, &narrow, "0.1 0.2 0.3", PerhapsRounding);
}

#[test]
fn a_run_that_is_too_long_for_exact_arithmetic_may_have_turned_a_branch() {
    // `outputs` are what the reference prints with `double`, and the submission with `float`.
    let explained = |printed: &str, outputs: [&str; 2]| {
        let [wide, narrow] = ["double", "float"].map(|ty| {
            format!(
                "{ty} a = 0.1, s = 0; for (int i = 0; i < 1000000; i++) s += a; printf({printed});"
            )
        });
        let [expected, actual] = outputs.map(Vec::from);
        let input = Input::stdin("");
        let difference = Difference {
            input,
            channel: Default::default(),
            expected,
            actual,
        };
        explain_all(&analysis_input("EOF", &wide, &narrow), true, &[difference]).unwrap()
    };
    let count = r#""%d", a < s / 1000000 - 1e-4 ? 1000000 : 0"#;
    assert_eq!(explained(count, ["0", "1000000"]), [PerhapsRounding]);
    // Nothing here decides by a float, so the narrow sum has lost its digits.
    assert_eq!(
        explained(r#""%.1f", s"#, ["100000.0", "100958.3"]),
        [Mistake]
    );
}
