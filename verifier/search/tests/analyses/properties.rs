//! Properties of several runs, and pairs of functions. Each proof has a wrong twin that must not get one.

use proofmark_function::{Contract, Interface};
use proofmark_ir::{Dialect, Program, Unit, lower};
use proofmark_model::Method;
use proofmark_model::verdict::Assumption;
use proofmark_search::{AnalysisInput, align};
use proofmark_smt::Budget;
use serde_json::{Value, from_value, json};

use crate::{analysis_input, unit, verdict};

pub(crate) fn functions(source: &str) -> Unit {
    unit(&format!("{source}\nint main(void);"))
}

pub(crate) fn lowered(source: &str) -> Program {
    lower(&[functions(source)], &Dialect::default()).unwrap()
}

/// Each pointer in `names` is an array of `n` numbers from -1000 to 1000.
fn arrays(names: &[String], declared: &str) -> Value {
    let pointers = names
        .iter()
        .filter(|name| declared.contains(&format!("*{name}")));
    let array = json!({"array": {"length": "n", "range": ["-1000", "1000"]}});
    Value::Object(pointers.map(|name| (name.clone(), array.clone())).collect())
}

fn interface(source: &str, requires: &str) -> Interface {
    let program = lowered(source);
    let names = &program.function(program.find("f").unwrap()).parameter_names;
    let (declared, _) = source.split_once("f(").unwrap().1.split_once(')').unwrap();
    let table = json!({"name": "f", "requires": requires, "args": arrays(names, declared)});
    Interface::of(&program, &from_value(table).unwrap()).unwrap()
}

pub(crate) fn task(interface: Interface, reference: &str, submission: &str) -> AnalysisInput {
    let source = interface.contract_source(&[]);
    let mut analysis_input = AnalysisInput {
        reference: vec![functions(reference)],
        submission: vec![functions(submission)],
        grammar: None,
        result_parts: Default::default(),
        contract: Some(Contract {
            interface,
            unit: functions(&source),
            source,
            hints: Vec::new(),
        }),
        ..analysis_input("", "", "")
    };
    analysis_input.settings.budget.proof = 4.0;
    analysis_input
}

/// An analysis input for a property of the function `f`.
fn property(source: &str, [forall, requires, ensures]: [&str; 3]) -> AnalysisInput {
    let tested = interface(source, "1");
    let variables = lowered(&tested.forall_source(forall, &[]));
    let args = arrays(&variables.functions[0].parameter_names, forall);
    let stated = json!({"name": "law", "forall": forall, "requires": requires, "ensures": ensures, "args": args});
    let interface = tested.property(&variables, &from_value(stated).unwrap());
    task(interface.unwrap(), source, source)
}

#[test]
fn calls_may_be_nested_or_skipped() {
    let larger = "int f(int a, int b) { return a > b ? a : b; }";
    let law = ["int x, int y, int z", "1", "f(f(x, y), z) == f(x, f(y, z))"];
    assert_eq!(verdict(&property(larger, law), &[]), "Unrolling");
    let mean = "int f(int a, int b) { return a / 2 + b / 2; }";
    assert_eq!(verdict(&property(mean, law), &[]), "suspect");

    let share = "int f(int a) { return 100 / a; }";
    for method in [Method::Unrolling, Method::Exhaustive] {
        let of = |ensures| {
            verdict(
                &property(share, ["int f", "f >= 0 && f < 9", ensures]),
                &[method],
            )
        };
        assert_eq!(of("f == 0 || f(f) > 0"), format!("{method:?}"));
        assert_eq!(of("f == 1 || f(f) > 0"), "DivisionByZero");
    }
}

#[test]
fn each_call_has_its_own_globals_and_arrays() {
    let spoils = "int calls; int f(int *a, int n) { printf(\"x\"); return a[0]++ + calls++; }";
    let of = |ensures| verdict(&property(spoils, ["int *a, int n", "n == 2", ensures]), &[]);
    assert_eq!(of("f(a, n) == f(a, n)"), "Unrolling");
    assert_eq!(of("f(a, n) == f(a + 1, n)"), "suspect");
    assert_eq!(of("f(a + 2, n) < 5000"), "OutOfBounds");
    assert!(of("f(a, n) == a[0] + 1").starts_with("unknown: `ensures` reads memory"));
}

#[test]
fn a_run_cannot_read_before_its_pointer() {
    let peeks = "int f(int *a, int n) { return a[0] * 7 + 3 == 4567 ? a[-1] * 0 : 0; }";
    let found = verdict(
        &property(peeks, ["int *a, int n", "n == 2", "f(a + 1, n - 1) == 0"]),
        &[Method::Unrolling],
    );
    assert_ne!(found, "Unrolling");
}

const SMALL: &str = "a >= 0 && a <= 20000 && b >= 0 && b <= 20000";
const LENGTH: &str = "n >= 0 && n <= 100000";
const TIMES: &str =
    "int f(int a, int b) { int s = 0; for (int i = 0; i < a; i++) s += b; return s; }";
const SUM: &str =
    "int f(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }";
const MAX: &str = "int f(int *a, int n) { int m = 0; for (int i = 0; i < n; i++) if (a[i] > m) m = a[i]; return m; }";

/// What an alignment assumes, if one is found.
fn aligned(analysis_input: &AnalysisInput, seconds: f64) -> Option<Vec<Assumption>> {
    let budget = Budget::of_seconds(seconds);
    let proved = analysis_input
        .with_task(|task| align(task, &budget))
        .unwrap();
    proved.map(|proved| proved.assumes().to_vec())
}

/// Checks that `right` is proved without assumptions, and that its twin with `old` replaced by
/// `new` is not proved. The twin is wrong only on large inputs, so no sample exposes it.
#[track_caller]
fn check(of: impl Fn(&str) -> AnalysisInput, right: &str, [old, new]: [&str; 2]) {
    assert!(right.contains(old));
    assert_eq!(aligned(&of(right), 5.0), Some(Vec::new()));
    assert_eq!(aligned(&of(&right.replacen(old, new, 1)), 1.5), None);
}

fn against<'a>(reference: &'a str, requires: &'a str) -> impl Fn(&str) -> AnalysisInput + 'a {
    move |submission| task(interface(reference, requires), reference, submission)
}

#[test]
fn slow_one_run_goes_with_the_others_in_a_row() {
    let requires = format!("{SMALL} && c >= 0 && c <= 20000");
    let law = [
        "int a, int b, int c",
        &requires,
        "f(a + b, c) == f(a, c) + f(b, c)",
    ];
    check(
        |source| property(source, law),
        TIMES,
        ["i < a", "i < a && i < 30000"],
    );

    let count = "int f(int *a, int n) { int c = 0; for (int i = 0; i < n; i++) if (a[i] > 1) c++; return c; }";
    let requires = format!("{LENGTH} && k >= 0 && k <= n");
    let law = [
        "int *a, int n, int k",
        &requires,
        "f(a, n) == f(a, k) + f(a + k, n - k)",
    ];
    check(
        |source| property(source, law),
        count,
        ["c++", "c += c < 500"],
    );
}

#[test]
fn slow_a_loop_keeps_pace_with_one_that_is_unrolled_or_tiled() {
    let head = "int f(int *a, int n) { int m = 0, i = 0; for (; i < n % 3; i++) if (a[i] > m) m = a[i];
        for (; i < n; i += 3) { if (a[i] > m) m = a[i]; if (a[i + 1] > m) m = a[i + 1]; if (a[i + 2] > m) m = a[i + 2]; }
        return m; }";
    check(
        against(MAX, LENGTH),
        head,
        ["a[i + 2] > m", "i < 900 && a[i + 2] > m"],
    );
    let tiles = "int f(int *a, int n) { int m = 0;
        for (int t = 0; t < n; t += 4) for (int j = t; j < n && j < t + 4; j++) if (a[j] > m) m = a[j];
        return m; }";
    check(against(MAX, LENGTH), tiles, ["t < n", "t < n && t < 99996"]);
}

#[test]
fn a_loop_waits_for_a_round_with_inner_loops() {
    let by_loop = "int f(int a, int b) { int s = 0;
        for (int i = a; i < b; i++) { int r = i; while (r > 0) r -= 7; if (r == 0) s++; } return s; }";
    let direct = "int f(int a, int b) { int s = 0; for (int i = a; i < b; i++) if (i % 7 == 0) s++; return s; }";
    check(against(by_loop, SMALL), direct, ["== 0", "== 0 && s < 999"]);
}

#[test]
fn slow_products_and_totals_say_what_a_loop_computes() {
    let swapped = "int f(int a, int b) { int s = 0; while (b--) s += a; return s; }";
    check(
        against(TIMES, SMALL),
        swapped,
        ["s += a", "s += b == 19000 ? 0 : a"],
    );
    let series =
        "int f(int a, int b) { int s = 0; for (int i = 1; i <= a; i++) s += i; return s; }";
    let closed = "int f(int a, int b) { return a * (a + 1) / 2; }";
    check(against(series, SMALL), closed, ["/ 2", "/ 2 % 100000000"]);
    let backwards = "int f(int *a, int n) { int s = 0; while (n--) s += a[n]; return s; }";
    check(
        against(SUM, LENGTH),
        backwards,
        ["a[n]", "a[n == 700 ? 0 : n]"],
    );
}

#[test]
fn a_rate_rules_out_an_overflow_only_if_there_is_none() {
    let of = |most: u32| {
        let requires = format!("n >= 0 && n <= {most}");
        aligned(
            &property(SUM, ["int *a, int n", &requires, "f(a, n) == f(a, n)"]),
            3.0,
        )
    };
    assert_eq!(of(2_000_000), Some(Vec::new()));
    assert_eq!(of(2_200_000), None);
}
