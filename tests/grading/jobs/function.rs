//! Function assignments from their files to their verdicts, with the real gcc in the real sandbox.

mod descriptions;
mod generated;
mod mistakes;

use proofmark_model::verdict::Build;
use proofmark_model::{Blobs, Digest};
use proofmark_plan::{Job, Outcome, Preparation, Subject};
use proofmark_runner::{JobContext, Prepared};
use proofmark_testbed::Site;

use super::{BLOBS, RUNNER, files as stored};

const SUM: &str =
    "int f(int n, const int *a) { int s = 0; while (n > 0) s += a[--n]; return s; }\n";
const SUM_SETTINGS: &str = r#"requires = "n >= 0 && n <= 50"
args = { a = "array(n, -1000, 1000)" }
cases = [{ n = 2, a = [3, 4] }, { n = 0, a = [] }]
"#;
const NODE: &str = "#include <stdlib.h>\nstruct node { int data; struct node *next; };\n";
const LIST_SETTINGS: &str =
    "args = { h = \"list(next)\" }\ncases = [{ h = [{ data = 1 }, { data = 2 }] }]\n";

/// `settings` continue a `[function]` table whose name is `f`.
fn preparation(settings: &str, files: &[(&str, &str)], inputs: bool) -> (Digest, Preparation) {
    let site = Site::new();
    let settings = format!("[function]\nname = \"f\"\n{settings}");
    for (path, text) in files
        .iter()
        .chain(&[("assignment.toml", &*settings), ("submissions/ana.c", "")])
    {
        site.write(&format!("f/{path}"), text);
    }
    let course = proofmark_course::load(&site.path("f"), &*BLOBS, true).unwrap();
    let assignment = (&*BLOBS as &dyn Blobs)
        .put_json(&course.entries[0].assignment)
        .unwrap();
    match RUNNER
        .run(&Job::Prepare { assignment, inputs }, &*BLOBS)
        .unwrap()
        .outcome
    {
        Outcome::Prepare(preparation) => (assignment, preparation),
        other => panic!("{other:?}"),
    }
}

struct Ready {
    assignment: Digest,
    prepared: Digest,
    warnings: Vec<String>,
}

impl Ready {
    #[track_caller]
    fn with(settings: &str, files: &[(&str, &str)], inputs: bool) -> Self {
        match preparation(settings, files, inputs) {
            (
                assignment,
                Preparation::Ready {
                    prepared, warnings, ..
                },
            ) => Self {
                assignment,
                prepared,
                warnings: warnings
                    .iter()
                    .map(|remark| remark.message().into())
                    .collect(),
            },
            (_, Preparation::Broken { message }) => panic!("{message}"),
        }
    }

    #[track_caller]
    fn new(settings: &str, reference: &str) -> Self {
        Self::with(settings, &[("reference.c", reference)], false)
    }

    fn context(&self) -> (JobContext<'static>, Prepared) {
        let context = JobContext::new(&RUNNER, &*BLOBS, self.assignment).unwrap();
        context.adopt(self.prepared).unwrap();
        (context, Prepared::load(&*BLOBS, self.prepared).unwrap())
    }

    /// The build's message, or each case's name, status and wrong transcript.
    fn grade(&self, files: &[(&str, &str)]) -> String {
        let subject = Subject {
            assignment: self.assignment,
            prepared: self.prepared,
            files: stored(files),
        };
        match RUNNER
            .run(&Job::Test { subject, run: true }, &*BLOBS)
            .unwrap()
            .outcome
        {
            Outcome::Test {
                build: Build::Error { message },
                ..
            } => message,
            Outcome::Test {
                build: Build::Ok,
                tests,
                ..
            } => {
                let cases = tests.cases.into_iter();
                let told = cases.map(|case| {
                    format!(
                        "{} {:?} {}",
                        case.name,
                        case.status,
                        case.actual.unwrap_or_default()
                    )
                });
                told.map(|line| line.trim().to_owned())
                    .collect::<Vec<_>>()
                    .join(", ")
            }
            other => panic!("{other:?}"),
        }
    }

    #[track_caller]
    fn check(&self, source: &str, expected: &str) {
        assert_eq!(self.grade(&[("ana.c", source)]), expected, "{source}");
    }
}

#[test]
fn the_function_may_be_written_in_many_ways() {
    let sum = Ready::new(SUM_SETTINGS, SUM);
    let body = "{ return n ? a[0] + a[1] : 0; }";
    for source in [
        format!("static int f(int n, int a[]) {body}"),
        format!("inline long f(unsigned long n, const int a[restrict n]) {body} // no line end \\"),
        format!("f(n, a) short n; int *a; {body}"),
        format!(
            "int f(int n, int *a) {body} int missing(void); int main(void) {{ return missing(); }}"
        ),
        format!(
            "int read, write, open, close, memcpy, memset, strlen, stdout, buffer, copy, word; int f(int n, int *a) {body}"
        ),
        format!("int f(int n, int *a) {body}\n#define int char\n#define a 1\n#define void\n"),
    ] {
        sum.check(&source, "1 Pass, 2 Pass");
    }
    let several = [
        (
            "a.c",
            "static int f(void) { return 1; } int main(void) { return f(); }",
        ),
        (
            "add.c",
            "int add(int x, int y) { return x + y; } int main(void) { return 1; }",
        ),
        (
            "src/-f.c",
            "int add(int, int); int f(int n, int *a) { return n ? add(a[0], a[1]) : 0; }",
        ),
    ];
    assert_eq!(sum.grade(&several), "1 Pass, 2 Pass");
}

#[test]
fn the_result_and_what_is_printed_both_count() {
    let sum = Ready::new(SUM_SETTINGS, SUM);
    let check = |body: &str, expected: &str| {
        let source = format!(
            "#include <stdio.h>\n#include <stdlib.h>\nint f(int n, int *a) {{ if (!n) return 0; {body} }}"
        );
        sum.check(&source, &format!("1 {expected}, 2 Pass"));
    };
    check("return 8;", "WrongOutput return 8; a = [3, 4]");
    check("return a[1] += a[0];", "WrongOutput return 7; a = [3, 7]");
    check(
        "puts(\"hi\"); return 7;",
        "WrongOutput return 7; a = [3, 4]\nhi",
    );
    check("puts(\" \"); return 7;", "Pass");
    check(
        "puts(\"return 7; a = [3, 4]\"); exit(0);",
        "WrongOutput exit, with no return\nreturn 7; a = [3, 4]",
    );
    check("free(a); return 7;", "Crash");
    sum.check(
        "int calls; int f(int n, int *a) { return calls++ ? -1 : n ? 7 : 0; }",
        "1 Pass, 2 Pass",
    );

    let settings = "cases = [{ x = 1 }]\n[output]\nfloat_tolerance = 0.01\npattern = '\\d+'";
    let third = Ready::new(settings, "double f(double x) { return x / 3; }");
    third.check(
        "float f(float x) { __builtin_puts(\"done\"); return x * 0.33; }",
        "1 Pass",
    );
    third.check(
        "double f(double x) { return x / 4; }",
        "1 WrongOutput return 0.25",
    );
}

#[test]
fn a_build_error_speaks_of_the_students_files() {
    let settings = format!(
        "{SUM_SETTINGS}[build]\nflags = [\"-Wall\", \"-Wextra\", \"-Werror\", \"-ansi\", \"-pedantic\", \"-O2\"]"
    );
    let sum = Ready::new(&settings, SUM);
    sum.check(&format!("static {SUM}"), "1 Pass, 2 Pass");
    let wanted = "define it as `int f(int n, int *a)`";
    sum.check(
        "int f(int, int *); int g(void) { return 0; }",
        &format!("error: the function `f` is not defined; {wanted}"),
    );
    for prototype in [
        "int f(int n)",
        "int f(int *a, int n)",
        "int f(int n, float *a)",
        "void f(int n, int *a)",
        "int *f(int n, int *a)",
    ] {
        let expected = format!(
            "ana.c:2: error: `{prototype}` does not have the types that are asked for; {wanted}"
        );
        sum.check(&format!("\n{prototype} {{ for (;;); }}"), &expected);
    }
    for (body, expected) in [
        ("return x;", "ana.c:2:"),
        ("return n;", "unused parameter"),
        ("return g(n, a);", "undefined reference"),
    ] {
        let message = sum.grade(&[(
            "ana.c",
            &format!("int g(int, int *);\nint f(int n, int *a) {{ {body} }}\n"),
        )]);
        assert!(
            message.contains(expected) && !message.contains("proofmark"),
            "{message}"
        );
    }
}

#[test]
fn nodes_have_the_students_layout_and_may_be_freed() {
    let bump = "void f(struct node *h) { for (; h; h = h->next) h->data++; }";
    let list = Ready::new(LIST_SETTINGS, &format!("{NODE}{bump}"));
    let own = "typedef struct item { struct item *next; char spare[20]; int data; } *link;";
    list.check(
        &format!("{own}{}", bump.replace("struct node *", "link ")),
        "1 Pass",
    );
    let message = list.grade(&[(
        "ana.c",
        &format!("{}{bump}", NODE.replace("int data", "double data")),
    )]);
    assert!(
        message.ends_with("with `struct node { int data; struct node *next; }`"),
        "{message}"
    );
    let check = |body: &str, expected: &str| {
        list.check(
            &format!("{NODE}void f(struct node *h) {{ {body} }}"),
            expected,
        )
    };
    check(
        "h->next = h;",
        "1 WrongOutput return; h = [{ data = 1 }, <node 1>]",
    );
    check("free(h->next); free(h);", "1 WrongOutput return; h = freed");
    check(
        "free(h->next);",
        "1 WrongOutput invalid: a node that was freed is still linked",
    );
    check(
        "struct node *volatile again = h; free(h); free(again);",
        "1 Crash",
    );
    check(
        "h->data++; h->next = realloc(h->next, 99); h->next->data++;",
        "1 Pass",
    );
}

#[test]
fn a_returned_string_or_array_is_compared_under_strict_flags() {
    let rest = "args = { s = \"string\" }\ncases = [{ s = \"ab\" }]\n\
        [build]\nflags = [\"-Wall\", \"-Wextra\", \"-Werror\", \"-ansi\", \"-pedantic\"]";
    let source =
        |value: &str| format!("const char *f(const char *s) {{ return *s ? {value} : s; }}");
    let string = Ready::new(&format!("returns = \"string\"\n{rest}"), &source("s + 1"));
    string.check(&source("\"b\""), "1 Pass");
    string.check(&source("0"), "1 WrongOutput return NULL; s = \"ab\"");
    let array = Ready::new(
        &format!("returns = \"array(strlen(s) - 1)\"\n{rest}"),
        &source("s"),
    );
    array.check(&source("\"ax\""), "1 Pass");
    array.check(&source("\"b\""), "1 WrongOutput return [98]; s = \"ab\"");
}
