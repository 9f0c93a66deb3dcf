//! `[[property]]` from assignment.toml to the row, with the real gcc in the real sandbox.

use proofmark_testbed::{Graded, Site, assignment};
use serde_json::json;

fn grade(folder: &Site, flags: &[&str]) -> Graded {
    folder.grade("ex", "out", flags)
}

const ODD: &str = "requires = 'x >= 0 && x <= 3'
[[property]]
name = 'odd'
forall = 'int v'
requires = 'v >= 0 && v <= 9'
ensures = 'f(v) == -f(-v)'
";
const TWICE: &str = "int f(int x) { return 2 * x; }";

#[test]
fn each_way_to_break_a_property_is_replayed_and_costs_the_proof() {
    let submissions = [
        (
            "a_counts_calls",
            "int calls; int f(int x) { return x + x + calls++; }",
        ),
        ("b_wrong", "int f(int x) { return x < -4 ? 0 : 2 * x; }"),
        (
            "c_undefined",
            "int f(int x) { return x < -4 ? 1 / (x + 5) : 2 * x; }",
        ),
        (
            "d_endless",
            "int f(volatile int x) { while (x == -5); return 2 * x; }",
        ),
        (
            "e_aborts",
            "void abort(void); int f(int x) { if (x < -4) abort(); return 2 * x; }",
        ),
    ];
    let folder = assignment(ODD, TWICE, &submissions);
    let graded = grade(&folder, &[]);
    assert!(graded.success, "{}", graded.stderr);
    assert_eq!(graded.rows[0]["properties"]["odd"]["status"], "proved");
    // Each call of a property is a run of its own, but the function itself is wrong from its second call.
    assert!(graded.rows[0]["proof"]["witness"]["earlier"].is_array());
    let expected = [
        (
            "wrong_output",
            "`ensures` is false, where f(5) returns 10 and f(-5) returns 0",
        ),
        ("undefined_behaviour", "in f(-5), where f(5) returns 10"),
        ("timeout", "in f(-5), where f(5) returns 10"),
        ("crash", "in f(-5), where f(5) returns 10"),
    ];
    assert_eq!(graded.rows.len(), submissions.len());
    for (row, (reason, end)) in graded.rows[1..].iter().zip(expected) {
        let property = &row["properties"]["odd"];
        assert_eq!(property["reason"], reason, "{row}");
        assert_eq!(property["witness"], json!({"args": {"v": 5}}));
        assert!(
            property["message"].as_str().unwrap().ends_with(end),
            "{row}"
        );
        assert_ne!(row["proof"]["status"], "refuted");
        assert_eq!(row["score"], 90.0);
    }
    let sheet = folder.read("out/grades.csv");
    assert_eq!(
        sheet.lines().filter(|line| line.contains(",odd,")).count(),
        4
    );
    let page = folder.read("out/index.html");
    assert_eq!(page.matches("data-groups=\"refuted").count(), 5);

    let told = folder
        .command()
        .args(["verify", "ex", "ex/submissions/b_wrong.c"])
        .output()
        .unwrap();
    let text = String::from_utf8(told.stdout).unwrap();
    assert_eq!(told.status.code(), Some(3));
    assert!(text.contains("property `odd` refuted") && text.contains("{ v = 5 }"));
    assert!(!text.contains("cases"), "{text}");
}

#[test]
fn a_header_that_reads_what_the_function_writes_leaves_it_open() {
    let settings = "args = { a = 'array(1)' }\n[[property]]\nname = 'law'\nforall = 'int *a'
        args = { a = 'array(1)' }\nensures = 'f(a) == 0 && first(a) == 0'";
    let clears = "int f(int *a) { return a[0] = 0; }";
    let folder = assignment(settings, clears, &[("same", clears)]);
    folder.write(
        "ex/provided/first.h",
        "static int first(const int *a) { return a[0]; }",
    );
    let graded = grade(&folder, &["--jobs", "proof"]);
    assert_eq!(graded.rows[0]["properties"]["law"]["status"], "unknown");
}

#[test]
fn the_teacher_hears_of_an_overflow_in_ensures_and_of_an_empty_requires() {
    let settings = "requires = 'x == 0'
        [[property]]\nname = 'adds'\nforall = 'int EOF'\nrequires = 'EOF > 2147483640'\nensures = 'f(0) < EOF + 1'
        [[property]]\nname = 'empty'\nforall = 'int v'\nrequires = 'v > 1 && v < 1'\nensures = 'f(v) == 1'";
    let graded = grade(
        &assignment(settings, TWICE, &[("ana", TWICE)]),
        &["--jobs", "proof"],
    );
    for warning in [
        "property `adds`: `ensures`: the reference itself breaks it",
        "property `empty`: `requires`: no values",
    ] {
        assert!(graded.stderr.contains(warning), "{}", graded.stderr);
    }
    let properties = &graded.rows[0]["properties"];
    let cause = properties["adds"]["cause"].as_str().unwrap();
    assert!(
        cause.contains(
            r#"so does the reference, on {"EOF":2147483647}: assignment.toml: `ensures` "#
        ),
        "{cause}"
    );
    assert_eq!(properties["empty"]["status"], "unknown");
}

#[test]
fn a_list_is_passed_from_the_pointer_on_and_a_written_one_is_ambiguous() {
    let settings = "args = { l = 'list(next)' }\nrequires = '!l'
        [[property]]\nname = 'step'\nforall = 'struct node *h'\nargs = { h = 'list(next)' }
        ensures = '!h || f(h) == f(h->next) + 1'";
    let source = |body: &str| {
        let start = "struct node { int data; struct node *next; };\nint f(struct node *l)";
        format!("{start} {{ int n = 0; for (; l; l = l->next) {body}; return n; }}")
    };
    let [capped, writes] = ["n += n < 2", "n += l->data = 2"].map(source);
    let folder = assignment(
        settings,
        &source("n++"),
        &[("capped", &capped), ("writes", &writes)],
    );
    let graded = grade(&folder, &["--jobs", "proof"]);
    let [capped, writes] = [0, 1].map(|row| &graded.rows[row]["properties"]["step"]);
    assert_eq!(
        capped["witness"]["args"]["h"],
        json!(vec![json!({"data": 0}); 3])
    );
    assert!(
        writes["cause"]
            .as_str()
            .unwrap()
            .contains("before the call or after")
    );
}

#[test]
fn a_mistake_names_the_property_and_the_key() {
    let reference = "int f(int n, int *a) { return n; }";
    let pointer = "args = { p = 'array(1)' }";
    for (forall, ensures, rest, key, words) in [
        ("x, y", "f(x, 0)", "", "forall", "a type and a name"),
        (
            "int x, ...",
            "f(x, 0)",
            "",
            "forall",
            "no list of variables",
        ),
        ("int *p", "f(1, p)", "", "args.p", "is a pointer"),
        ("int x", "f(x, 0)", pointer, "args", "has no `p`"),
        (
            "int *p",
            "f(1, p) ==",
            pointer,
            "ensures",
            "does not compile",
        ),
        ("int *p", "f(y, p)", pointer, "ensures", "'y' undeclared"),
        (
            "int *p",
            "f(1)",
            pointer,
            "ensures",
            "too few arguments to function 'f'",
        ),
        (
            "long *p",
            "f(1, p)",
            pointer,
            "ensures",
            "incompatible pointer",
        ),
        ("int x", "x = f(x, 0)", "", "ensures", "read-only"),
        ("int x", "x > 0", "", "ensures", "never calls `f`"),
        (
            "int x",
            "f(x, 0)",
            "requires = 'f(x, 0)'",
            "requires",
            "only `ensures` may",
        ),
    ] {
        let settings = format!(
            "args = {{ a = 'array(n)' }}\n[[property]]\nname = 'law'\nforall = '{forall}'\nensures = '{ensures}'\n{rest}"
        );
        let graded = grade(
            &assignment(&settings, reference, &[("ana", reference)]),
            &[],
        );
        let start = format!("assignment.toml: property `law`: `{key}`: ");
        assert!(
            !graded.success && graded.stderr.contains(&start) && graded.stderr.contains(words),
            "{}",
            graded.stderr
        );
    }
}

#[test]
fn only_a_result_that_depends_on_rand_is_spared() {
    let with =
        |value| format!("int rand(void); int f(int x) {{ return x < -4 ? {value} : 2 * x; }}");
    let submissions = [
        ("a_idle", &with("rand() < 0")[..]),
        ("b_random", &with("rand() % 99")),
    ];
    let graded = grade(&assignment(ODD, TWICE, &submissions), &["--jobs", "proof"]);
    let verdicts = graded
        .rows
        .iter()
        .map(|row| &row["properties"]["odd"]["status"]);
    assert_eq!(Vec::from_iter(verdicts), ["refuted", "unknown"]);
}
