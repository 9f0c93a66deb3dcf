//! The laws of floats that follow from how IEEE 754 defines an operation: its exact result, rounded.
//!
//! Rounding is monotonic, leaves an integer up to 2^53 unchanged, and moves a number that is neither tiny nor huge by
//! at most 2^-53 of itself. So each law reduces to a fact about real numbers, which Z3 proves.

use z3::SatResult;

/// `u` is the most that rounding moves a number, relative to it.
const PRELUDE: &str = "
(declare-const a Real) (declare-const b Real) (declare-const c Real) (declare-const d Real)
(declare-const x Real) (declare-const y Real) (declare-const k Real) (declare-const rounded Real)
(define-fun u () Real (/ 1.0 9007199254740992.0))
(define-fun is_near ((r Real) (exact Real)) Bool (<= (* exact (- 1.0 u)) r (* exact (+ 1.0 u))))
(define-fun is_between ((v Real) (p Real) (q Real) (r Real) (s Real)) Bool
  (and (or (<= p v) (<= q v) (<= r v) (<= s v)) (or (>= p v) (>= q v) (>= r v) (>= s v))))
";

fn counterexample(given: &str, claim: &str) -> SatResult {
    let solver = z3::Solver::new_for_logic("QF_NRA").unwrap();
    solver.from_string(format!(
        "{PRELUDE} (assert (and {given})) (assert (not {claim}))"
    ));
    assert_eq!(solver.get_assertions().len(), 2, "Z3 cannot read {claim}");
    solver.check()
}

#[track_caller]
fn prove(given: &str, claim: &str) {
    assert_eq!(counterexample(given, "false"), SatResult::Sat, "{given}");
    assert_eq!(counterexample(given, claim), SatResult::Unsat, "{claim}");
}

/// Equal exact results round alike.
#[test]
fn operations_that_are_taken_for_one_another_have_one_exact_result() {
    let same = "(and (= (+ x y) (+ y x)) (= (* x y) (* y x)) (= (+ x x) (* x 2.0)) (= (- x y) (+ x (- y))))";
    prove("true", same);
    // A power of two has an exact inverse.
    prove("(= (* c d) 1.0) (= (* y c) x)", "(= y (* x d))");
}

#[test]
fn an_exact_result_lies_between_those_at_the_ends_of_the_ranges() {
    let ranges = "(<= a x b) (<= c y d)";
    for op in ["+", "-", "*"] {
        let corners = format!("({op} a c) ({op} a d) ({op} b c) ({op} b d)");
        prove(ranges, &format!("(is_between ({op} x y) {corners})"));
    }
    // A quotient is a product with an inverse. In a range without zero, the inverse lies between the inverses of the
    // ends.
    let inverses = "(<= c y d) (> (* c d) 0.0) (= (* a c) 1.0) (= (* b d) 1.0) (= (* x y) 1.0)";
    prove(inverses, "(<= b x a)");
    prove("(<= 0.0 x) (<= 0.0 y) (<= (* x x) (* y y))", "(<= x y)");
}

/// `x` is `a / b`, and lies strictly between the integers `k` and `k + 1`.
#[test]
fn a_quotient_of_small_integers_never_rounds_to_an_integer() {
    let given = |limit: i64| {
        format!(
            "(<= 0.0 k) (<= 1.0 b) (< a {limit}.0) (= (* x b) a) (is_near rounded x) \
             (<= (+ (* k b) 1.0) a (- (* (+ k 1.0) b) 1.0))"
        )
    };
    let claim = "(< k rounded (+ k 1.0))";
    prove(&given(1 << 52), claim);
    assert_eq!(counterexample(&given(1 << 55), claim), SatResult::Sat);
}

/// `x` is the root of `a`, and lies strictly between the integers `k` and `k + 1`.
#[test]
fn the_root_of_a_small_integer_never_rounds_to_an_integer() {
    let given = |limit: i64| {
        format!(
            "(<= 0.0 k) (<= 0.0 x) (<= a {limit}.0) (= (* x x) a) (is_near rounded x) \
             (<= (+ (* k k) 1.0) a (- (* (+ k 1.0) (+ k 1.0)) 1.0))"
        )
    };
    let claim = "(< k rounded (+ k 1.0))";
    prove(&given(1 << 50), claim);
    assert_eq!(counterexample(&given(1 << 55), claim), SatResult::Sat);
}
