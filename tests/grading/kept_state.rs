//! Functions that keep something from one call to the next.

use proofmark_testbed::{assignment, grade_whole};
use serde_json::{Value, json};

const DIGITS: &str = "requires = 'n >= 0 && n <= 40'\ncases = [{ n = 3 }]\n";
const TRIPLE: &str = "int f(int n) { return 3 * n; }";

fn proofs(settings: &str, reference: &str, submissions: &[(&str, &str)]) -> Vec<Value> {
    let folder = assignment(settings, reference, submissions);
    let rows = grade_whole(&folder.path("ex"), &["--jobs", "test,proof"]);
    rows.iter().map(|row| row["proof"].clone()).collect()
}

#[test]
fn a_wrong_later_call_refutes_with_the_earlier_ones() {
    let proofs = proofs(
        DIGITS,
        TRIPLE,
        &[
            (
                "a_sum",
                "int f(int n) { static int s; s += 3 * n; return s; }",
            ),
            (
                "b_log",
                "int log_[500], used; int f(int n) { log_[used++] = n; return 3 * n; }",
            ),
            (
                "c_memo",
                "int memo[41]; int f(int n) { if (!memo[n]) memo[n] = 3 * n; return memo[n]; }",
            ),
            (
                "d_reset",
                "int s; int f(int n) { s = 0; while (n--) s += 3; return s; }",
            ),
            // The interpreter does not run assembly.
            (
                "e_opaque",
                "int s; int f(int n) { __asm__(\"\"); return s += 3 * n; }",
            ),
        ],
    );
    let statuses = Vec::from_iter(proofs.iter().map(|proof| proof["status"].clone()));
    assert_eq!(
        statuses,
        ["refuted", "refuted", "bounded", "proved", "refuted"],
        "{proofs:?}"
    );
    let witness = json!({"args": {"n": 0}, "earlier": [{"n": 1}]});
    assert_eq!(proofs[0]["witness"], witness);
    assert_eq!(proofs[0]["actual"], "return 3\n");
    assert_eq!(proofs[1]["reason"], "undefined_behaviour");
    assert!(proofs[1]["witness"]["earlier"].as_array().unwrap().len() >= 500);
    assert!(proofs[2]["bound"].as_str().unwrap().contains("`memo`"));
}

#[test]
fn only_what_the_last_call_prints_counts() {
    let source = |test: &str| {
        format!(
            "#include <stdio.h>\nint calls;\nvoid f(int n) {{ printf(\"%d%s\", n, {test} ? \"!\" : \".\"); }}"
        )
    };
    let [right, wrong] = ["(calls = !calls) > 1", "calls++"].map(source);
    let proofs = proofs(
        DIGITS,
        &source("0"),
        &[("right", &right), ("wrong", &wrong)],
    );
    assert_eq!(proofs[0]["status"], "bounded");
    assert_eq!(proofs[1]["expected"], "return\n0.");
    assert_eq!(proofs[1]["actual"], "return\n0!");
}

#[test]
fn only_the_first_call_counts_where_the_reference_keeps_state() {
    let reference = "int f(int n) { static int s; s += 3 * n; return s; }";
    let other = "int s; int f(int n) { s = 2 * s + 3 * n; return s; }";
    for proof in proofs(DIGITS, reference, &[("other", other), ("pure", TRIPLE)]) {
        assert_eq!(proof["status"], "proved", "{proof}");
    }
}

#[test]
fn a_reference_with_a_memo_table_excuses_no_state() {
    let reference = "int memo[41]; int f(int n) { if (!memo[n]) memo[n] = 3 * n; return memo[n]; }";
    let wrong = "int s; int f(int n) { return s += 3 * n; }";
    assert_eq!(
        proofs(DIGITS, reference, &[("wrong", wrong)])[0]["status"],
        "refuted"
    );
}

#[test]
fn each_call_of_a_property_is_a_run_of_its_own() {
    let property = "[[property]]\nname = 'adds'\nforall = 'int a'\nrequires = 'a >= 0 && a <= 9'\nensures = 'f(a) + f(1) == f(a + 1)'\n";
    let kept = "int f(int n) { static int s; s += 3 * n; return s; }";
    let folder = assignment(&[DIGITS, property].concat(), TRIPLE, &[("kept", kept)]);
    let rows = grade_whole(&folder.path("ex"), &["--jobs", "test,proof"]);
    assert_eq!(rows[0]["proof"]["status"], "refuted");
    assert_eq!(rows[0]["properties"]["adds"]["status"], "proved");
}

#[test]
fn no_shape_is_proved_of_a_function_that_remembers_a_node() {
    let source = |storage: &str| {
        format!(
            "struct node {{ int data; struct node *next; }};
            struct node *f(struct node *h) {{
                {storage} struct node *done = 0;
                while (h) {{ struct node *next = h->next; h->next = done; done = h; h = next; }}
                return done;
            }}"
        )
    };
    let settings =
        "args = { h = 'list(next)' }\nreturns = 'list(next)'\n[shape]\nensures = ['same_nodes']\n";
    let [local, kept] = ["", "static"].map(source);
    let folder = assignment(settings, &local, &[("kept", &kept), ("local", &local)]);
    let rows = grade_whole(&folder.path("ex"), &["--jobs", "test,proof"]);
    assert_eq!(rows[0]["proof"]["status"], "refuted");
    assert_ne!(rows[0]["shape"]["status"], "proved");
    assert_eq!(rows[1]["shape"]["status"], "proved");
}
