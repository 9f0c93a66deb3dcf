//! Functions on floats: small rewrites that are proved, each beside one that changes a result.

use proofmark_model::Method;

use serde_json::json;

use crate::coverage::of_function;
use crate::verdict;

/// The verdict on `reference` with each edit made.
#[track_caller]
fn edited(reference: &str, edits: &[[&str; 2]], method: Method) -> String {
    let reference = format!("{reference} int main() {{}}");
    let submission = edits.iter().fold(reference.clone(), |text, [old, new]| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    });
    let mut analysis_input = of_function(&reference, &submission, json!({}));
    analysis_input.settings.budget.proof = 2.0;
    verdict(&analysis_input, &[method])
}

#[track_caller]
fn is_not_proved(verdict: String) {
    assert!(matches!(&*verdict, "suspect" | "bounded"), "{verdict}");
}

const MEANS: &str = "double most(double a, double b) { return a > b ? a : b; }
    double f(double x, double y, double z) {
        double a = x, b = x, c = z, mean, spread;
        do {
            double step = sqrt(a) * (sqrt(b) + sqrt(c)) + y;
            a = (a + step) / 4; b = (b - step) / 5; c = (c + step) / 4;
            mean = (a + b + c) / 3;
            spread = most(most(fabs(mean - a), fabs(mean - b)), fabs(mean - c));
        } while (spread > 1e-3 && spread < 1e9);
        return a / mean + b;
    }";

#[test]
fn a_rewritten_loop_on_floats() {
    let aligned = |edits: &[[&str; 2]]| edited(MEANS, edits, Method::Alignment);
    let renamed = [["mean", "centre"], ["(c + step) / 4", "(c + step) * 0.25"]];
    assert_eq!(aligned(&renamed), "Alignment");
    // At the first pause `a`, `b` and `x` are equal by chance.
    assert_eq!(
        aligned(&[["return a /", "x += 1; return a /"]]),
        "Alignment"
    );
    is_not_proved(aligned(&[["mean + b", "mean + a"]]));
    is_not_proved(aligned(&[["mean + b", "mean + x"]]));
    is_not_proved(aligned(&[["(a + b + c)", "(a + (b + c))"]]));
}

#[test]
fn a_difference_in_a_late_round_is_not_proved_away() {
    let series = "double f(double x, int n) {
        double sum = 1, term = 1;
        for (int i = 1; i < n; i++) { term *= x / i; sum += term; }
        return sum;
    }";
    let aligned = |edit| edited(series, &[edit], Method::Alignment);
    assert_eq!(
        aligned(["sum += term;", "double next = sum + term; sum = next;"]),
        "Alignment"
    );
    is_not_proved(aligned([
        "sum += term;",
        "sum += term; if (i == 1987654321) sum = 2;",
    ]));
    is_not_proved(aligned([
        "sum += term;",
        "sum += term; if (i == 1987654321) while (1);",
    ]));
}

#[test]
fn a_reference_that_always_fails_proves_no_rewrite() {
    let overrun = "const double weights[3] = {1, 2, 3};
        double f(double x) { double sum = 1; for (int i = 0; i <= 3; i++) sum += x * weights[i]; return sum; }";
    is_not_proved(edited(overrun, &[["sum", "total"]], Method::Alignment));
    let right = overrun.replace("<=", "<");
    assert_eq!(
        edited(&right, &[["sum", "total"]], Method::Alignment),
        "Alignment"
    );
}

#[test]
fn results_count_by_value() {
    let itself = "double f(double x) { if (x == 0) return 0.0; return x; }";
    let unrolled = |edit| edited(itself, &[edit], Method::Unrolling);
    assert_eq!(unrolled(["return 0.0", "return -x"]), "Unrolling");
    assert_eq!(
        unrolled(["return x", "return x != x ? -x : x"]),
        "Unrolling"
    );
    is_not_proved(unrolled(["return 0.0", "return 5e-324"]));
    is_not_proved(unrolled(["return x", "return x != x ? INFINITY : x"]));
}

#[test]
fn the_two_zeros_differ_inside_a_function() {
    let returned = "double zero(double x) { return x == 0 ? 0.0 : x; } double f(double x) { return 1 / zero(x); }";
    let stored = "void zero(double *x) { *x = *x == 0 ? 0.0 : *x; }
        double f(double x) { double v[1] = {x}; zero(v); return 1 / v[0]; }";
    for method in [Method::Unrolling, Method::Alignment, Method::Regression] {
        for inverse in [returned, stored] {
            is_not_proved(edited(inverse, &[["? 0.0", "? -0.0"]], method));
        }
    }
}

#[test]
fn numbers_are_taken_apart() {
    let scaled = "double f(double x) {
        int e, places = -3;
        double whole, mantissa = frexp(x, &e), fraction = modf(x, &whole);
        return ldexp(mantissa + fraction, e + 1) * pow(2, places) + whole;
    }";
    let unrolled = |edit| edited(scaled, &[edit], Method::Unrolling);
    assert_eq!(unrolled(["pow(2, places)", "0.125"]), "Unrolling");
    assert_eq!(unrolled(["+ whole", "+ trunc(x)"]), "Unrolling");
    is_not_proved(unrolled(["pow(2, places)", "0.25"]));
    is_not_proved(unrolled(["e + 1", "e"]));
    is_not_proved(unrolled(["+ whole", "+ floor(x)"]));
}
