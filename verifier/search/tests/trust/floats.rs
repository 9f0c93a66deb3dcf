//! The axioms of floating-point arithmetic against the interpreter.
//!
//! A false axiom would rule out a real run. So an `ASSERT` pins the input, and the program tests
//! its results against the true ones. The checker must then find the path on which every test
//! holds.

use proofmark_checker::{Certificate, check};
use proofmark_ir::{FaultKind, Unit};
use proofmark_model::Settings;
use proofmark_product::Rejection;
use proofmark_search::AnalysisInput;
use proofmark_smt::Budget;
use proofmark_symbolic::{Cause, Spacing};

use crate::{Dice, assert_none, interpret, is_certain, lowered};

const PRELUDE: &str = "int printf(const char *, ...), scanf(const char *, ...); double sqrt(double), \
                       pow(double, double), floor(double), ceil(double), round(double), fabs(double), \
                       frexp(double, int *), modf(double, double *), ldexp(double, int);";
const LEAVES: &str = "(double)x;(double)x;(float)x;(double)y;(float)y;d;f;0.0;1.0;2.0;-2.0;3.0;0.5;0.1;0.1f;2.0f;1e300";
const SHAPES: &str = "(@ + #);(@ + #);(@ - #);(@ * #);(@ * #);(@ / #);(@ / #);(@ + @);(-(@));(float)@;(double)@;\
                      (double)(int)@;sqrt(@);pow(@, 2);pow(@, 3);floor(@);ceil(@);round(@);fabs(@);\
                      pow(0.5, @);ldexp(@, -3)";

fn expression(dice: &mut Dice, depth: usize) -> String {
    if depth == 0 {
        return dice.among(LEAVES).into();
    }
    let [a, b] = [depth - 1, dice.below(depth)].map(|depth| expression(dice, depth));
    dice.among(SHAPES).replace('@', &a).replace('#', &b)
}

fn unit(body: &str) -> Unit {
    let read = r#"long x, y; double d; float f; scanf("%ld%ld%lf%f", &x, &y, &d, &f);"#;
    Unit::new(format!("{PRELUDE} int main(void) {{ {read} {body} return 0; }}").as_bytes())
}

#[test]
fn no_law_rules_out_a_real_run() {
    let (mut found, mut wrong) = (0, Vec::new());
    for index in 0..200 {
        let dice = &mut Dice::new(index);
        let integers = [
            0,
            0,
            1,
            -1,
            2,
            -3,
            7,
            9,
            15,
            16,
            4097,
            16_777_217,
            -16_777_216,
            (1 << 53) + 1,
        ];
        let [x, y]: [i64; 2] = [(); 2].map(|()| dice.pick(&integers));
        let decimal = dice.among("0.1;-0.1;2.5;0.0;-7.0;16777217.0");
        let [a, b] = [1 + dice.below(3), dice.below(3)].map(|depth| expression(dice, depth));
        let order = "(a < b) + 2 * (a == b) + 4 * (a > b)";
        let parts = dice.among(";;;;a = frexp(a, &e), b = e;a = modf(a, &b)");
        let values = format!("int e; double a = {a}, b = {b}; {parts};");
        let show = format!(r#"{values} printf("%a %a %a %a %d", a, b, d, f, {order});"#);
        let run = interpret(
            &lowered(&[unit(&show)]),
            &format!("{x} {y} {decimal} {decimal}"),
            &[],
        );
        let text = String::from_utf8_lossy(&run.stdout);
        if !is_certain(&run) || text.contains('n') {
            continue;
        }
        let truths: Vec<_> = text.split(' ').collect();
        let tests = ["a", "b", "d", "f", order].into_iter().zip(&truths);
        let tests: String = tests
            .map(|(name, truth)| format!("if ({name} == {truth}) "))
            .collect();
        let pin = |value: i64| {
            format!(
                "INT({}, {}, v) ASSERT(v * 1 == {value}) SPACE ",
                value.min(0) - 9,
                value.max(0) + 9
            )
        };
        let float = "FLOATP(-20000000, 20000000, 1, 1, r, FIXED) NEWLINE ";
        // Only its text tells one zero from the other. On the real run the submission prints the wrong one.
        let (reference, submission) = match truths[0] {
            "0x0p+0" => (r#"printf("%.0f", a);"#, r#"printf("-0");"#),
            "-0x0p+0" => (r#"printf("%.0f", a);"#, r#"printf("0");"#),
            _ => (r#"printf("!");"#, ";"),
        };
        let [reference, submission] =
            [reference, submission].map(|end| vec![unit(&format!("{values} {tests} {end}"))]);
        let analysis_input = AnalysisInput {
            test_names: Vec::new(),
            settings: Settings::default(),
            reference,
            submission,
            grammar: Some([&pin(x), &pin(y), float, float].concat().into()),
            result_parts: Default::default(),
            contract: None,
            tests: Vec::new(),
            pool: Vec::new(),
            seed: 1,
        };
        let certificate = Certificate::unrolling(Spacing::Exact);
        let outcome = analysis_input
            .with_task(|task| check(task, certificate, &Budget::of_seconds(0.2)).map(drop));
        match outcome.unwrap() {
            Err(Rejection::Alarm(Cause::Differs)) => found += 1,
            // The axioms may not show that a float fits an `int`, and the checker then raises an
            // alarm.
            Err(
                Rejection::OutOfBudget
                | Rejection::Alarm(Cause::Fault(FaultKind::SignedOverflow, _)),
            ) => {}
            outcome => wrong.push(format!(
                "{values} on {x} {y} {decimal} gives {text}: {outcome:?}"
            )),
        }
    }
    assert_none(&wrong);
    assert!(found >= 120, "{found}");
}
