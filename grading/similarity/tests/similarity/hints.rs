//! What is said of a submission beside its models.

use proofmark_similarity::{Models, Profile};

const SUM: &str =
    "int f(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }";
const NESTED: &str = "int f(int *a, int n) { int s = 0;
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) if (i == j) s += a[j];
    return s; }";
const RECURSIVE: &str = "int f(int *a, int n) { return n ? a[0] + f(a + 1, n - 1) : 0; }";
const CALLS: &str = "int min(int a, int b) { if (a < b) return a; return b; }
    int main() { printf(\"%d\", min(a, b)); printf(\"%d\", min(c, d)); printf(\"%d\", min(e, f)); }";

fn hints(submission: &str, models: &[&str], with_main: bool) -> Vec<String> {
    let models: Vec<_> = models.iter().map(|model| vec![model.as_bytes()]).collect();
    let hints = Profile::of(&[submission.as_bytes()], &Models::new(&models, with_main)).hints;
    hints
        .iter()
        .map(|hint| format!("{}: {}", hint.lines.first, hint.message))
        .collect()
}

/// Also, nothing is said once the submission is an alternative, or without a reference.
#[track_caller]
fn check(submission: &str, reference: &str, expected: &[&str]) {
    assert_eq!(hints(submission, &[reference], true), expected);
    assert_eq!(hints(submission, &[reference, submission], true), [""; 0]);
    assert_eq!(hints(submission, &[], true), [""; 0]);
}

#[test]
fn repeated_code() {
    let thrice = "int main() {
        if (a < b) x = a; else x = b;
        if (d > c) y = c; else y = d;
        if (e < f) z = e; else z = f
        printf(\"%d %d %d\", x, y, z); }";
    check(
        thrice,
        CALLS,
        &["2: the same code three times (lines 2, 3, 4), where the reference calls a function"],
    );
    check(
        thrice,
        SUM,
        &["2: the same code three times (lines 2, 3, 4), where the reference has a loop"],
    );
    check(CALLS, SUM, &[]);
}

#[test]
fn nested_loops() {
    check(
        NESTED,
        SUM,
        &["2: two nested loops, where the reference needs only one"],
    );
    check(
        NESTED,
        CALLS,
        &["2: two nested loops, where the reference has no loop"],
    );
    check(
        &format!("{SUM}\nvoid g(int *a, int n) {{ while (n) printf(\"%d\", f(a, n--)); }}"),
        SUM,
        &[
            "2: two nested loops (counting those in called functions), where the reference needs only one",
        ],
    );
    let read = "void read(int **m, int n) { for (i = 0; i < n; i++) for (j = 0; j < n; j++) scanf(\"%d\", m[i] + j); }\n";
    check(
        &format!("{NESTED}{read}"),
        &format!("{read}{SUM}"),
        &["2: two nested loops, where the reference needs only one"],
    );
    check(SUM, NESTED, &[]);
}

#[test]
fn strlen_in_a_condition() {
    let with = |before, test| {
        format!("void f(char *s) {{ {before} for (int i = 0; {test}; i++) putchar(s[i]); }}")
    };
    let said = hints(&with("", "strlen(s) > i"), &[&with("", "s[i]")], true);
    assert!(matches!(&said[..], [hint] if hint.starts_with("1: `strlen` in a loop's condition")));
    check(&with("int n = strlen(s);", "i < n"), &with("", "s[i]"), &[]);
}

#[test]
fn listed_cases() {
    let table = "int f(int z) { int fares[] = {1, 4, 9, 7, 5}; return fares[z]; }";
    let tests: String = (0..5)
        .map(|zone| format!("if (z == {zone}) return 7;"))
        .collect();
    let cases: String = (0..5)
        .map(|zone| format!("case {zone}: return 7;"))
        .collect();
    let (chain, switch) = (
        format!("int f(int z) {{ {tests} }}"),
        format!("int f(int z) {{ switch (z) {{ {cases} }} }}"),
    );
    check(
        &chain,
        table,
        &[
            "1: a chain of five comparisons of one variable, where the reference looks the answer up in a table",
        ],
    );
    check(
        &switch,
        SUM,
        &["1: a `switch` of five cases, where the reference does not list the cases"],
    );
    check(&switch, &chain, &[]);
    check(&chain, &switch, &[]);
}

#[test]
fn recursion() {
    check(
        RECURSIVE,
        SUM,
        &["1: `f` is recursive, and nothing in the reference is"],
    );
    check(
        SUM,
        RECURSIVE,
        &["1: loops, where the reference has recursion"],
    );
}

#[test]
fn more_than_the_task_needs() {
    check(
        &format!("int main() {{ {} }}", "g();".repeat(25)),
        CALLS,
        &[
            "1: `main` has 25 statements, where the reference divides the work among two functions of at most 3",
        ],
    );
    check(
        "void f() { while (g()); while (h(1)); while (k(1, 2)); }",
        SUM,
        &["1: three loops, where the reference needs one"],
    );
    check(
        "void f() { if (a) g(); if (b) h(); if (c) k(); }",
        SUM,
        &["1: three branches, where the reference needs none"],
    );
}

#[test]
fn a_function_assignment_is_read_without_main() {
    let submission = format!("{SUM}{}", NESTED.replace("int f", "int main"));
    assert_eq!(hints(&submission, &[SUM], true).len(), 1);
    assert_eq!(hints(&submission, &[SUM], false), [""; 0]);
}
