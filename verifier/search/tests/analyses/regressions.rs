//! Proofs by pairs of functions. Each comes with edits that make the submission wrong, after which neither its
//! certificate nor a new search may prove it.

use proofmark_checker::{Certificate, Regression, check};
use proofmark_model::Method;
use proofmark_model::verdict::Proof;
use proofmark_product::Induction;
use proofmark_search::{AnalysisInput, prove};
use proofmark_smt::Budget;

use crate::{analysis_input, unit};

const TWO: &str = "INT(0, 5000) SPACE INT(0, 5000)";
const MAIN: &str =
    r#"int main(void) { int n, m; scanf("%d %d", &n, &m); printf("%d\n", f(n, m)); }"#;

fn verdict(analysis_input: &AnalysisInput, method: Method) -> Proof {
    crate::on_large_stack(|| prove(analysis_input, &[method]).proof)
}

fn found(analysis_input: &AnalysisInput, method: Method) -> Option<Certificate> {
    match verdict(analysis_input, method) {
        Proof::Proved { certificate, .. } => Some(serde_json::from_value(certificate).unwrap()),
        _ => None,
    }
}

pub fn holds(analysis_input: &AnalysisInput, certificate: &Certificate) -> bool {
    let budget = Budget::of_seconds(1.0);
    analysis_input
        .with_task(|task| check(task, certificate.clone(), &budget).is_ok())
        .unwrap()
}

/// The proof of `analysis_input`, whose submission is `submission`.
#[track_caller]
pub fn proof(
    mut analysis_input: AnalysisInput,
    submission: &str,
    method: Method,
    faults: &[[&str; 2]],
) -> Certificate {
    let certificate = found(&analysis_input, method).expect("the submission is proved");
    analysis_input.settings.budget.proof = 0.6;
    for [old, new] in faults {
        assert!(submission.contains(old), "{old}");
        analysis_input.submission = vec![unit(&submission.replacen(old, new, 1))];
        assert!(!holds(&analysis_input, &certificate), "{new}");
        assert_eq!(found(&analysis_input, method), None, "{new}");
    }
    certificate
}

fn program(source: &str) -> String {
    if source.contains("main(") {
        source.into()
    } else {
        format!("{source} {MAIN}")
    }
}

#[track_caller]
fn regression(reference: &str, submission: &str, faults: &[[&str; 2]]) -> Regression {
    let [reference, submission] = [reference, submission].map(program);
    match proof(
        analysis_input(TWO, &reference, &submission),
        &submission,
        Method::Regression,
        faults,
    ) {
        Certificate::Regression(regression) => *regression,
        other => panic!("{other:?}"),
    }
}

fn inductions(regression: &Regression) -> Vec<&Induction> {
    regression
        .lemmas
        .iter()
        .map(|lemma| &lemma.induction)
        .collect()
}

#[test]
fn the_same_code_under_other_names_needs_no_lemma() {
    let reference = r#"int seen, limit = 4321; const char *const WORDS[] = {"even", "odd"};
        int twice(int x) { return 2 * x; } int half(int x) { return x / 2; }
        int walk(int (*step)(int), int n) { int x; if (scanf("%d", &x) == 1) seen += x; return n > limit ? step(walk(twice, n - 1)) : n; }
        int main(void) { int n; scanf("%d", &n); n = walk(half, n % 4330); printf("%s %d\n", WORDS[n % 2], n + seen); }"#;
    let submission = reference
        .replace("seen", "total")
        .replace("walk", "go")
        .replace("int total, limit = 4321;", "int limit = 4321, total = 0;");
    let faults = [
        ["4321", "4322"],
        ["\"odd\"", "\"Odd\""],
        ["go(twice", "go(half"],
        ["total += x", "limit += x"],
        ["int x;", "char x;"],
    ];
    let proof = regression(reference, &submission, &faults);
    assert_eq!(
        (proof.same.len(), proof.lemmas.len(), proof.whole),
        (4, 0, None)
    );
}

#[test]
fn the_same_code_may_differ_in_where_objects_lie() {
    let touches = "int f(int n, int m) { return n * 7 + 3 == 4567 && a + 4 == b; }";
    let [reference, submission] = ["int a[4], b[4];", "int b[4], a[4];"]
        .map(|arrays| program(&format!("{arrays} {touches}")));
    assert_eq!(
        found(
            &analysis_input(TWO, &reference, &submission),
            Method::Regression
        ),
        None
    );

    let callee = "const int T[2] = {1, 2}; int g(const int *p, int n) { return n * 7 + 3 == 4567 ? p - T : 0; }";
    let [reference, submission] = [
        "return g(T, n);",
        "int copy[2] = {1, 2}; return g(copy, n);",
    ]
    .map(|body| program(&format!("{callee} int f(int n, int m) {{ {body} }}")));
    assert_eq!(
        found(
            &analysis_input(TWO, &reference, &submission),
            Method::Regression
        ),
        None
    );
}

#[test]
fn the_same_code_may_differ_in_what_gcc_makes_of_it() {
    let zero = r#"int f(int n, int m) { double z = 0.0; if (n * 7 + 3 == 4567) printf("%f", z - m); return 0; }"#;
    let folded = program(&zero.replace("double z", "const double z"));
    assert_eq!(
        found(
            &analysis_input(TWO, &program(zero), &folded),
            Method::Regression
        ),
        None
    );

    let caller = "int f(int n, int m) { union u u; return n * 7 + 3 == 4567 ? g((void *)&u, (void *)&u) : 0; }";
    let [reference, submission] = [
        "int g(union u *a, union u *b) { a->i = 1; b->f = 0; return a->i; }",
        "int g(int *a, float *b) { *a = 1; *b = 0; return *a; }",
    ]
    .map(|callee| program(&format!("union u {{ int i; float f; }}; {callee} {caller}")));
    let mut punning = analysis_input(TWO, &reference, &submission);
    punning.settings.build.flags = vec!["-O2".into()];
    assert_eq!(found(&punning, Method::Regression), None);
}

#[test]
fn only_the_changed_function_gets_a_lemma() {
    let chain = |leaf: &str| {
        let link = |i| {
            format!(
                "int g{i}(int x) {{ int s = 0; for (int k = 0; k < x % 3; k++) s += k; return (s + g{}(x)) % 99; }}",
                i - 1
            )
        };
        format!(
            "int g0(int x) {{ {leaf} }} {} int f(int n, int m) {{ return g30(n + m); }}",
            (1..=30).map(link).collect::<String>()
        )
    };
    let proof = regression(
        &chain("return x > 9 ? 9 : x;"),
        &chain("if (x <= 9) return x; return 9;"),
        &[["return 9;", "return 9 + (x == 7777);"]],
    );
    assert_eq!((proof.same.len(), proof.lemmas.len()), (31, 1));
}

#[test]
fn a_lemma_does_not_speak_of_an_uninitialized_argument() {
    let caller = "int f(int n, int m) { int x; if (n != 4000 + m) x = 1; return g(x); }";
    let reference = program(&format!("int g(int x) {{ return 1; }} {caller}"));
    let submission = program(&format!(
        "int g(int x) {{ if (x > 0) return 1; return 1; }} {caller}"
    ));
    assert_eq!(
        found(
            &analysis_input(TWO, &reference, &submission),
            Method::Regression
        ),
        None
    );
}

#[test]
fn other_base_cases_and_steps_are_met_by_unrolling() {
    let reference = "int f(int n, int m) { return n <= 0 ? m : f(n - 1, m) + n; }";
    let submission = "int g(int m, int n) { if (n == 0) return m; if (n == 1) return m + 1;
        return g(m, n - 2) + (n - 1) + n; } int f(int n, int m) { return g(m, n); }";
    let faults = [
        ["n == 1", "n == 2"],
        ["g(m, n - 2)", "g(m, n - 2 + 2 * (n == 4444))"],
        ["g(m, n);", "g(m, n - 1);"],
    ];
    let proof = regression(reference, submission, &faults);
    assert_eq!(inductions(&proof), [&Induction::Calls { unrolls: 1 }]);
    let mut wider = proof.clone();
    wider.lemmas[0].claim.requires.clear();
    assert!(!holds(
        &analysis_input(TWO, &program(reference), &program(submission)),
        &Certificate::Regression(wider.into())
    ));
}

#[test]
fn slow_calls_carry_globals_arrays_and_output() {
    let reference = r#"int calls, marks[9];
        void visit(int *sum, int n) { calls++; if (n == 0) return; marks[n % 9] = n; visit(sum, n / 2); *sum ^= n; printf("%d ", n); visit(sum, n / 3); }
        int f(int n, int m) { int sum = m; visit(&sum, n); printf("%d %d ", calls, marks[m % 9]); return sum; }"#;
    let submission = r#"int count, last[9];
        void go(int k, int *acc) { count += 1; if (k != 0) { last[k % 9] = k; go(k / 2, acc); printf("%d", k); putchar(' '); *acc ^= k; go(k / 3, acc); } }
        int f(int n, int m) { int i = m % 9; go(n, &m); printf("%d %d ", count, last[i]); return m; }"#;
    let faults = [
        ["count += 1", "count += k != 4567"],
        ["= k; go", "= k + (k == 4567); go"],
        ["putchar(' ');", "putchar(' '); if (k == 4567) go(0, acc);"],
        ["*acc ^= k;", "*acc ^= k; if (k == 4567) putchar('!');"],
        ["go(k / 3, acc)", "go(k / 3, k == 4567 ? &count : acc)"],
        ["go(k / 3, acc);", "if (k != 4567) go(k / 3, acc);"],
    ];
    assert_eq!(
        regression(reference, submission, &faults).names[0],
        ["visit", "go"]
    );
}

#[test]
fn a_loop_or_a_closed_form_stands_in_for_recursion() {
    let recursive = "int f(int n, int m) { return n <= 0 ? 1 : (f(n - 1, m) * 31 + 7) % (m + 1); }";
    let looping = "int f(int n, int m) { int r = 1; for (int i = 0; i < n; i++) r = (r * 31 + 7) % (m + 1); return r; }";
    let proof = regression(recursive, looping, &[["i < n", "i < n - (n == 4567)"]]);
    assert_eq!(inductions(&proof), [&Induction::ReferenceCallsSubmission]);
    let proof = regression(looping, recursive, &[["n - 1", "n - (n != 4567)"]]);
    assert!(matches!(
        inductions(&proof)[..],
        [Induction::SubmissionCallsReference { .. }]
    ));
    let nested = "int g(int n) { return n > 100 ? n - 10 : g(g(n + 11)); } int f(int n, int m) { return g(n - m); }";
    regression(
        nested,
        "int g(int n) { return n < 102 ? 91 : n - 10; } int f(int n, int m) { return g(n - m); }",
        &[["91", "91 + (n == -4567)"]],
    );
}

#[test]
fn an_accumulator_is_bounded_by_the_steps_of_its_recursion() {
    let reference = "int f(int n, int m) { int steps = 0; while (n < m) { n += 3; m--; steps += n % 5; } return steps; }";
    let submission = "int go(int low, int gap, int sum) { return gap <= 0 ? sum : go(low + 3, gap - 4, sum + (low + 3) % 5); } int f(int n, int m) { return go(n, m - n, 0); }";
    let proof = regression(reference, submission, &[["m - n, 0)", "m - n, n == 4567)"]]);
    assert!(proof.has_loops);
}

#[test]
fn an_accumulator_that_cannot_overflow_has_a_lemma() {
    let reference = "int f(int n, int m) { return n <= 0 ? 1 : (n % 7 != 0) * f(n - 3, 0); }";
    let submission = "int go(int n, int m, int all) { return n <= 0 ? all : go(n - 3, 0, all * (n % 7 != 0)); } int f(int n, int m) { return go(n, m, 1); }";
    let proof = regression(reference, submission, &[["m, 1)", "m, n != 2)"]]);
    assert!(proof.lemmas.iter().any(|it| it.claim.accumulator.is_some()));
}

#[test]
fn recursion_that_ends_in_its_call_is_a_loop() {
    let reference = "int f(int n, int m) { unsigned steps = 0; while (n < m) { n += 3; m--; steps += n % 5; } return steps; }";
    let submission = "unsigned go(int low, int gap) { return gap <= 0 ? 0 : (low + 3) % 5 + go(low + 3, gap - 4); } int f(int n, int m) { return go(n, m - n); }";
    assert!(
        regression(
            reference,
            submission,
            &[["% 5 + go", "% 5 - go"], ["? 0", "? low == 4567"]]
        )
        .has_loops
    );
    // A signed sum may overflow in the recursion's order and not in the loop's, so the loop proves nothing of it.
    let [reference, submission] =
        [reference, submission].map(|source| program(&source.replace("unsigned", "int")));
    let mut signed = analysis_input(TWO, &reference, &submission);
    signed.settings.budget.proof = 3.0;
    assert_eq!(found(&signed, Method::Regression), None);
}

#[test]
fn an_addend_that_the_call_changes_stays_after_it() {
    let reference =
        "int g; int f(int n, int m) { int s = 0; for (; n > 0; n--) { g = n; s += g; } return s; }";
    let submission = "int g; int f(int n, int m) { if (n <= 0) return 0; g = n; int r = f(n - 1, m); return r + g; }";
    let turned = analysis_input(TWO, &program(reference), &program(submission))
        .with_task(|task| task.with_loops(|_, _| ()));
    assert_eq!(turned, Ok(None));
}

#[test]
fn where_the_whole_fails_the_proved_functions_are_named() {
    let reference = "int gcd(int a, int b) { return b == 0 ? a : gcd(b, a % b); }
        int bits(int n) { int s = 0; while (n) { s += n & 1; n >>= 1; } return s; } int f(int n, int m) { return gcd(n, m) + bits(n * m); }";
    let submission = reference
        .replace("b == 0 ? a : gcd(b, a % b)", "b ? gcd(b, a % b) : a")
        .replace("s += n & 1; n >>= 1;", "s++; n &= n - 1;");
    let mut analysis_input = analysis_input(TWO, &program(reference), &program(&submission));
    analysis_input.settings.budget.proof = 1.5;
    let Proof::Bounded { bound, .. } = verdict(&analysis_input, Method::Regression) else {
        panic!()
    };
    assert!(bound.ends_with("what the reference's do: `gcd`"), "{bound}");
}
