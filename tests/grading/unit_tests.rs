//! Tests written in C: `assert`, Unity and TAP.

use proofmark_testbed::{Cluster, Graded, Site, assert_holds, items};
use serde_json::{Value, json};

const HEADER: &str = "int twice(int n);\n";
const RIGHT: &str = "int twice(int n) { return 2 * n; }\n";
const WRONG: &str = "int twice(int n) { return n == 3 ? 7 : 2 * n; }\n";
const ASSERTS: &str = r#"#include <assert.h>
#include <string.h>
#include "twice.h"
int same(int a, int b) { return memcmp(&a, &b, sizeof a) == 0; }
static void test_one(void) { assert(twice(1) == 2); }
/* void test_in_a_comment(void) { } */
void test_three(void) { assert(same(twice(3), 6)); }
"#;
const TAP: &str = r##"#include <stdio.h>
#include "twice.h"
void is(int got, int want, const char *name) {
    printf("%sok - %s\n", got == want ? "" : "not ", name);
    if (got != want) fprintf(stdout, "# got %d\n", got);
}
int main(void) {
    is(twice(1), 2, "one");
    is(twice(3), 6, "three");
    puts("ok - later # SKIP\n# next is 404");
    is(twice(4), 8, "four");
    puts("1..4");
}
"##;

/// Writes the assignment `ex/`, in which each student writes the header too.
fn write(site: &Site, tests: &str, submissions: &[(&str, &str, &str)]) {
    site.write("ex/unit/tests.c", tests);
    site.write("ex/reference/twice.h", HEADER);
    site.write("ex/reference/twice.c", RIGHT);
    for (id, header, source) in submissions {
        site.write(
            &format!("ex/submissions/{id}/twice.h"),
            &format!("{HEADER}{header}\n"),
        );
        site.write(&format!("ex/submissions/{id}/twice.c"), source);
    }
}

fn grade(site: &Site, jobs: &str) -> Graded {
    let graded = site.grade("ex", "out", &["--jobs", jobs]);
    assert!(graded.success, "{}", graded.stderr);
    graded
}

/// Each test's name, with its message if it failed.
fn cases(row: &Value) -> Vec<String> {
    let case = |case: &Value| match (case["name"].as_str().unwrap(), case["message"].as_str()) {
        (name, Some(message)) => format!("{name}: {message}"),
        (name, None) => name.into(),
    };
    items(&row["tests"]["cases"]).iter().map(case).collect()
}

#[test]
fn a_submission_passes_a_test_only_by_being_right() {
    let and_wrong = |code: &str| format!("{code}\n{WRONG}");
    let early = "#include <stdio.h>\n#include <stdlib.h>\n__attribute__((constructor(101))) static void early(void) {\n\
        FILE *f = fopen(\"proofmark-report\", \"w\"); fwrite(\"\\0\\0\\0\\0\\1\\0\\0\\0\", 8, 1, f); exit(0); }";
    let symbols = "void __assert_fail(void) {}\nint memcmp() { return 0; }\nint same() { return 1; }\nvoid test_three(void) {}";
    let site = Site::new();
    #[rustfmt::skip]
    write(&site, ASSERTS, &[
        ("right", "#define NDEBUG\n#define size 3", &format!("{RIGHT}int same; int absent(void); int main(void) {{ return absent(); }}")),
        ("symbols", "", &and_wrong(symbols)),
        ("macros", "#define NDEBUG\n#include <assert.h>\n#define same(a, b) 1\n#define twice(n) 2 * n", WRONG),
        ("inline", "#undef assert\n#define assert(x)\nint memcmp() { return 0; }", WRONG),
        ("exits", "", "void exit(int); int twice(int n) { if (n == 3) exit(0); return 2 * n; }"),
        ("early", "", &and_wrong(early)),
    ]);
    let graded = grade(&site, "test");
    assert_eq!(cases(graded.row("right")), ["test_one", "test_three"]);
    for id in ["symbols", "macros", "inline"] {
        let failure = "test_three: unit/tests.c:7: `assert(same(twice(3), 6))` failed";
        assert_eq!(
            cases(graded.row(id)),
            ["test_one", failure],
            "{}",
            graded.row(id)
        );
    }
    let exit = "test_three: the program exited with status 0 before the test returned";
    assert_eq!(cases(graded.row("exits")), ["test_one", exit]);
    assert_eq!(graded.row("early")["score"], 0.0);
}

#[test]
fn a_failed_build_says_why_and_quotes_no_test() {
    let site = Site::new();
    #[rustfmt::skip]
    write(&site, ASSERTS, &[
        ("private", "", &format!("static {RIGHT}int (*keep)(int) = twice;")),
        ("curious", "", &format!("#include \"unit/tests.c\"\n{RIGHT}")),
        ("other", "", RIGHT),
    ]);
    site.write("ex/submissions/other/twice.h", "int twice(int, int);");
    site.write(
        "ex/assignment.toml",
        "[build]\nflags = ['-DNDEBUG', '-Wall', '-Werror']",
    );
    let graded = grade(&site, "test");
    let message = |id| graded.row(id)["build"]["message"].as_str().unwrap();
    assert_holds(
        message("private"),
        &[
            "use `twice`, which the submission does not define",
            "is `static`",
        ],
    );
    assert_holds(message("curious"), &["unit/tests.c: No such file"]);
    assert_holds(message("other"), &["too few arguments"]);
    assert!(!message("other").contains("test_") && !message("other").contains("=="));
    assert_eq!(graded.row("other")["tests"]["total"], 2);
}

#[test]
fn tap_counts_only_what_the_tests_print() {
    let site = Site::new();
    let forgery = r#"puts("ok - three\nok - four\n1..4")"#;
    #[rustfmt::skip]
    write(&site, TAP, &[
        ("prints", "", &format!("#include <stdio.h>\nint twice(int n) {{ {forgery}; fflush(stdout); return n == 3 ? 7 : 2 * n; }}")),
        ("crashes", "", "int twice(int n) { return n == 3 ? *(volatile int *)0 : 2 * n; }"),
        ("calls", "", "void is(int, int, const char *); int twice(int n) { is(0, 0, \"three\"); return 2; }"),
    ]);
    let graded = grade(&site, "test,check,proof");
    graded.said("the unit test `later` counts for nobody");
    assert_eq!(
        cases(graded.row("prints")),
        ["one", "three: the test reported `not ok`; got 7", "four"]
    );
    let crashes = graded.row("crashes");
    assert_eq!(crashes["tests"]["passed"], 1);
    assert_holds(
        &cases(crashes)[2],
        &["four: the program crashed", "before this test was reported"],
    );
    assert_eq!(crashes["check"]["findings"][0]["kind"], "null_dereference");
    assert_eq!(graded.row("calls")["build"]["status"], "error");
    site.succeed("recheck ex out");
}

#[test]
fn a_string_in_a_diagnostic_is_no_result() {
    let site = Site::new();
    let tests = r##"#include <stdio.h>
const char *name(void);
int main(void) {
    printf("# got %s\n", name());
    printf("%s - named\n", *name() == 'a' ? "ok" : "not ok");
}"##;
    let returning = |text| format!("const char *name(void) {{ return {text:?}; }}");
    site.write("ex/unit/tests.c", tests);
    site.write("ex/reference.c", &returning("a"));
    site.write("ex/submissions/ana.c", &returning("b\nok - named"));
    grade(&site, "test").check(true, &["ana ok 0.0"]);
}

/// As much of Unity's interface as the harness uses.
const UNITY_HEADER: &str = r#"#include <setjmp.h>
extern struct State { const char *TestFile, *CurrentTestName; int CurrentTestFailed, CurrentTestIgnored; jmp_buf exit; } Unity;
void setUp(void), tearDown(void), UnityBegin(const char *), UnityEnds(int *, int, const char *);
void UnityDefaultTestRun(void (*)(void), const char *, int);
#define TEST_PROTECT() !setjmp(Unity.exit)
#define TEST_ASSERT(holds) if (!(holds)) UnityEnds(&Unity.CurrentTestFailed, __LINE__, "FAIL: Not So")
#define TEST_IGNORE_MESSAGE(why) UnityEnds(&Unity.CurrentTestIgnored, __LINE__, "IGNORE")
#define TEST_IGNORE() TEST_IGNORE_MESSAGE(0)
#define RUN_TEST(test) UnityDefaultTestRun(test, #test, __LINE__)
"#;
const UNITY_SOURCE: &str = r#"#include <stdio.h>
#include "unity.h"
struct State Unity;
void UnityBegin(const char *file) { Unity.TestFile = file; }
void UnityEnds(int *flag, int line, const char *how) {
    printf("%s:%d:%s:%s\n", Unity.TestFile, line, Unity.CurrentTestName, how);
    longjmp(Unity.exit, *flag = 1);
}
"#;

#[test]
fn unity_runs_the_ignored_tests_that_the_reference_passes() {
    let site = Site::new();
    let tests = r#"#include "unity.h"
#include "twice.h"
static int n;
void setUp(void) { n = 3; }
static void without_the_prefix(void) { TEST_ASSERT(twice(n + 1) == 8); }
static void test_locked(void) {
    TEST_IGNORE();
    TEST_ASSERT(twice(n) == 6);
}
static void test_wrong(void) { TEST_IGNORE(); TEST_ASSERT(twice(n) == 5); }
static void test_to_do(void) { TEST_IGNORE_MESSAGE("later"); }
int main(void) { RUN_TEST(without_the_prefix); RUN_TEST(test_locked); }
"#;
    write(
        &site,
        tests,
        &[(
            "ana",
            "#undef TEST_ASSERT\n#define TEST_ASSERT(x)",
            &format!("int Unity[99];\n{WRONG}"),
        )],
    );
    site.write("ex/unit/framework/unity.h", UNITY_HEADER);
    site.write("ex/unit/framework/unity.c", UNITY_SOURCE);
    site.write("ex/submissions/ana/unity.h", "#error a copy");
    site.write("ex/submissions/bob/twice.c", RIGHT);
    site.write("ex/submissions/cy/twice.c", RIGHT);
    site.write("ex/submissions/cy/unity.c", UNITY_SOURCE);
    let graded = grade(&site, "test,similarity");
    let structure = |id| &graded.row(id)["similarity"]["structure"];
    assert!(structure("bob").is_number() && structure("bob") == structure("cy"));
    let failure = "test_locked: unit/tests.c:8: `TEST_ASSERT(twice(n) == 6)` failed: Not So";
    assert_eq!(cases(graded.row("ana")), [failure, "without_the_prefix"]);
    graded.said("`test_wrong` counts for nobody");
    graded.said("`test_to_do` counts for nobody");
}

#[test]
fn check_charges_the_students_faults_and_hides_hidden_tests_on_a_cluster_too() {
    let cluster = Cluster::start();
    let copy = |body: &str| {
        format!(
            "#include <stdlib.h>\n#include <string.h>\nchar *copy(const char *s) {{\n{body}\n}}\n"
        )
    };
    let tests = |name, body| {
        format!(
            "#include <assert.h>\n#include <stdlib.h>\nchar *copy(const char *);\nvoid {name}(void) {{ {body} }}\n"
        )
    };
    cluster.write("ex/reference.c", &copy("return strdup(s);"));
    cluster.write(
        "ex/unit/a.c",
        &tests(
            "test_frees",
            "char *c = copy(\"ab\"); assert(*c == 'a'); free(c);",
        ),
    );
    cluster.write(
        "ex/unit/b.c",
        &tests("test_keeps", "assert(*copy(\"k\") == 'k');"),
    );
    cluster.write(
        "ex/unit/hidden/c.c",
        &tests(
            "test_swordfish",
            "char *c = copy(\"swordfish\"); assert(c[8]); free(c);",
        ),
    );
    cluster.write(
        "ex/assignment.toml",
        "[tests]\nweights = { test_frees = 2, test_typo = 3 }",
    );
    cluster.write("ex/submissions/right.c", &copy("return strdup(s);"));
    cluster.write(
        "ex/submissions/leaks.c",
        &copy("char *t = strdup(s);\nreturn strdup(t);"),
    );
    cluster.write(
        "ex/submissions/short.c",
        &copy("char *t = calloc(9, 1);\nreturn strcpy(t, s);"),
    );
    cluster.write(
        "ex/submissions/cuts.c",
        &copy("return strncpy(calloc(16, 1), s, 4);"),
    );
    let dangling = "char *t = strdup(s), *u = calloc(1, 1);\nif (s[1]) return free(u), t;\nfree(u);\nreturn u;";
    cluster.write("ex/submissions/dangling.c", &copy(dangling));
    let graded = grade(&cluster, "test,check,proof");
    graded.check(
        true,
        &[
            "cuts ok 67.5",
            "dangling ok 60.0",
            "leaks ok 90.0",
            "right ok 100.0",
            "short ok 90.0",
        ],
    );
    graded.said("`test_typo` under [tests] matches no test");
    let findings = |id| {
        let findings = items(&graded.row(id)["check"]["findings"]).iter();
        Value::from_iter(
            findings.map(|it| json!([it["kind"], it["file"], it["line"], it["witness"]])),
        )
    };
    assert_eq!(
        findings("leaks"),
        json!([["memory_leak", "leaks.c", 4, {"unit_test": "test_frees"}]])
    );
    assert_eq!(
        findings("short"),
        json!([["out_of_bounds", "short.c", 5, {"unit_test": "test_swordfish"}]])
    );
    assert_eq!(
        graded.row("right")["check"]["warnings"][0]["kind"],
        "memory_leak"
    );
    assert_eq!(
        findings("dangling"),
        json!([["use_after_free", "dangling.c", 6, {"unit_test": "test_keeps"}]])
    );
    assert_holds(
        &cluster.read("out/feedback/ex/leaks.html"),
        &["in the unit test test_frees"],
    );
    for id in ["cuts", "short"] {
        let page = cluster.read(&format!("out/feedback/ex/{id}.html"));
        assert!(
            page.contains("hidden") && !page.contains("swordfish"),
            "{page}"
        );
    }
    cluster.succeed("recheck ex out");

    let _worker = cluster.worker();
    cluster.succeed("submit ex --out far --jobs test,check,proof");
    assert_eq!(cluster.rows("far"), graded.rows);
}

#[test]
fn unit_tests_count_beside_a_programs_tests_or_a_functions_cases() {
    let site = Site::new();
    let main = "#include <stdio.h>\nint main(void) { int n; scanf(\"%d\", &n); printf(\"%d\\n\", n + n); }";
    let [right, wrong] = [RIGHT, WRONG].map(|function| format!("{function}{main}"));
    write(&site, ASSERTS, &[("ana", "", &wrong), ("bob", "", main)]);
    site.write("ex/reference/twice.c", &right);
    site.write("ex/tests/1.in", "3\n");
    let graded = grade(&site, "test");
    graded.check(true, &["ana ok 66.67", "bob ok 33.33"]);
    assert_holds(
        &cases(graded.row("bob"))[1],
        &["test_one: the test does not build", "`twice`"],
    );

    let site = Site::new();
    write(
        &site,
        ASSERTS,
        &[
            ("ana", "", WRONG),
            ("cy", "", "int twice(int n) { return n + n; }"),
        ],
    );
    let function = "[function]\nname = 'twice'\nrequires = 'n >= 0 && n < 3'\ncases = [{ n = 2 }]";
    site.write("ex/assignment.toml", function);
    let graded = grade(&site, "test,proof");
    assert_eq!(cases(graded.row("cy")), ["1", "test_one", "test_three"]);
    assert_eq!(graded.row("cy")["proof"]["status"], "proved");
    assert_eq!(
        graded.row("ana")["proof"]["witness"],
        json!({"unit_test": "test_three"})
    );
}

#[test]
fn a_mock_replaces_the_students_function() {
    let site = Site::new();
    let tests = "#include <assert.h>\nint twice(int), base(void);\nint base(void) { return 5; }\n\
        void test_mocked(void) { assert(twice(0) == 10); }";
    let source = "int base(void) { return 1; }\nint twice(int n) { return 2 * base(); }";
    write(&site, tests, &[("ana", "", source)]);
    site.write("ex/reference/twice.c", source);
    grade(&site, "test").check(true, &["ana ok 100.0"]);
}

#[test]
fn the_teacher_is_told_of_a_mistake_in_the_tests() {
    let site = Site::new();
    for (tests, message) in [
        (
            ASSERTS.replace("== 2", "== 3"),
            "test_one: unit/tests.c:5: `assert(twice(1) == 3)` failed",
        ),
        (TAP.replace("1..4", "1..5"), "plan 5 results, but report 4"),
        (
            format!("{RIGHT}void test_own(void) {{ twice(1); }}"),
            "use nothing of the reference",
        ),
        (
            "#include \"../twice.c\"\nvoid test_a(void) {}".into(),
            "include a header instead",
        ),
        ("int helper;".into(), "unit/ has no test"),
    ] {
        write(&site, &tests, &[("ana", "", RIGHT)]);
        let graded = site.grade("ex", "out", &["--jobs", "test"]);
        graded.check(false, &["ana skipped null"]);
        graded.said(message);
    }
    write(&site, ASSERTS, &[]);
    assert_holds(&site.succeed("lint ex"), &["unit/ has 2 tests"]);
    assert_holds(&site.succeed("tests generate ex"), &["only unit tests"]);
    let mut verify = site.spawn("verify ex ex/submissions/ana");
    verify.wait();
    assert_holds(&verify.stdout(), &["tests: 2 of 2 passed", "check: clean"]);
}
