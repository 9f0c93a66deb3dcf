//! The `check` job from the outside, on programs that the interpreter cannot run, and its warnings.

use std::fs;

use proofmark_testbed::{Graded, Site, items};
use serde_json::Value;

const HEADERS: &str =
    "#include <assert.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n";
const READ: &str = r#"int main(void) { int n; if (scanf("%d", &n) != 1) return 1;"#;
/// The interpreter does not follow the mode `e`.
const USE_A_FILE: &str = r#"FILE *log = fopen("log", "we"); if (!log) return 1; fclose(log);"#;
const ECHO: &str = r#"printf("%d\n", n); return 0; }"#;

/// Holds `course/`, whose one assignment is to repeat a number.
struct Course(Site);

impl Course {
    fn new() -> Self {
        let course = Self(Site::new());
        course.write("reference.c", &format!("{HEADERS}{READ}{ECHO}"));
        course.write("input.ctd", "INT(0, 20) NEWLINE\n");
        course.write("tests/1.in", "2\n");
        course
    }

    fn write(&self, name: &str, text: &str) {
        self.0.write(&format!("course/echo/{name}"), text);
    }

    /// The body starts on line 6.
    fn submit(&self, name: &str, body: &str) {
        let source = format!("{HEADERS}{READ} {USE_A_FILE}\n{body}\n{ECHO}\n");
        self.write(&format!("submissions/{name}.c"), &source);
    }

    fn grade(&self, jobs: &str) -> Graded {
        let graded = self.0.grade("course", "out", &["--jobs", jobs]);
        assert!(graded.success, "{}", graded.stderr);
        graded
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Each finding with its witness, or else the status.
fn findings(row: &Value) -> String {
    let shown = items(&row["check"]["findings"]).iter().map(|finding| {
        let [kind, file, message] = ["kind", "file", "message"].map(|key| text(&finding[key]));
        let stdin = text(&finding["witness"]["stdin"]).trim();
        format!("{kind} at {file}:{} on {stdin}: {message}", finding["line"])
    });
    let all = shown.reduce(|all, next| all + "\n" + &next);
    all.unwrap_or_else(|| text(&row["check"]["status"]).into())
}

#[test]
fn a_program_that_uses_files_is_checked_under_the_sanitizers() {
    #[rustfmt::skip]
    let cases = [
        ("heap", "int *v = malloc(5 * sizeof *v);\nif (n <= 5) v[n] = 1; free(v);",
         "out_of_bounds at heap.c:7 on 5: line 7 writes memory outside a block from malloc; check the block's size and the index"),
        ("library", "char s[4];\nif (n == 3) sprintf(s, \"%d\", n * 1000);",
         "out_of_bounds at library.c:7 on 3: line 7 writes memory outside an array or a variable; check its size and the index"),
        ("freed", "int *p = calloc(1, 4);\nfree(p);\nn += *p;",
         "use_after_free at freed.c:8 on 0: line 8 reads a block that was already freed"),
        ("two", "int q = 7 / (n - 4);\nassert(n != 9);",
         "division_by_zero at two.c:6 on 4: line 6 divides by zero\nassertion at two.c:7 on 9: line 7 asserts n != 9, which is false"),
        ("missing", "fscanf(fopen(\"absent\", \"r\"), \"%d\", &n);",
         "null_dereference at missing.c:6 on 0: line 6 reads memory through a pointer that is NULL"),
        ("right", "", "clean"),
        ("refused", "if (n == 1) *(char *)malloc(1ul << 50) = 1;", "clean"),
        ("constant", "char *s = \"a\"; if (n == 1) *s = 'b';", "clean"),
        ("width", "char s[4]; if (n == 1) sscanf(\"a\", \"%9s\", s);", "clean"),
        ("aborts", "fputs(\"a.c:6:1: runtime error: division by zero\\n\", stderr); abort();", "unknown"),
    ];
    let course = Course::new();
    for (name, body, _) in cases {
        course.submit(name, body);
    }
    let graded = course.grade("test,check,proof");
    for (name, _, expected) in cases {
        let row = graded.row(name);
        // A newer glibc declares the stream as never null, so the fault shows at the call.
        let found = findings(row).replace(
            "passes NULL as argument 1 of a function that needs a real pointer",
            "reads memory through a pointer that is NULL",
        );
        assert_eq!(found, expected, "{row}");
    }
    let bound = text(&graded.row("right")["check"]["bound"]);
    assert!(
        bound.contains("that the sanitizers can see") && bound.contains("right.c"),
        "{bound}"
    );
    let proof = &graded.row("heap")["proof"];
    assert_eq!(proof["reason"], "undefined_behaviour", "{proof}");
    assert_eq!(proof["witness"]["stdin"], "5\n");
}

#[test]
fn a_leak_is_found_in_a_program_that_uses_files() {
    let leak = |name: &str, line, n| {
        format!(
            "memory_leak at {name}.c:{line} on {n}: line {line} allocates a block that is never freed"
        )
    };
    #[rustfmt::skip]
    let cases = [
        ("lost", "char *p = malloc(4);\nif (n < 7) free(p);", leak("lost", 6, 7)),
        ("line", "char *s = 0; size_t size; FILE *f = fopen(\"log\", \"r\");\ngetline(&s, &size, f); fclose(f);", leak("line", 7, 0)),
        ("inner", "char **v = malloc(8);\n*v = strdup(\"a\"); free(v);", leak("inner", 7, 0)),
        ("helped", "char *make(void);\nmake();", leak("helped", 7, 0)),
        ("freed", "char *p = realloc(calloc(1, 4), 900); free(p);", "clean".into()),
        ("global", "static int **v; v = malloc(8); *v = (int *)malloc(8) - 1;", "clean".into()),
        ("exits", "char *p = malloc(4); printf(\"%d\\n\", n); exit(!p);", "clean".into()),
        ("unclosed", "fputs(\"a\", fopen(\"log\", \"w\")); setvbuf(stdout, malloc(99), _IOFBF, 99);", "clean".into()),
        ("mapped", "void *sbrk(long); *(void **)sbrk(8) = malloc(4);", "clean".into()),
    ];
    let course = Course::new();
    course.write(
        "provided/make.c",
        "#include <stdlib.h>\nchar *make(void) { return malloc(1); }\n",
    );
    for (name, body, _) in &cases {
        course.submit(name, body);
    }
    let graded = course.grade("test,check");
    for (name, _, expected) in &cases {
        let row = graded.row(name);
        assert_eq!(findings(row), *expected, "{row}");
    }
    let bound = |name| text(&graded.row(name)["check"]["bound"]);
    assert!(bound("freed").contains("no leak"), "{}", bound("freed"));
    assert!(bound("mapped").contains("; leaks, ") && !bound("mapped").contains("no leak"));
}

#[test]
fn with_free_all_a_block_that_a_global_holds_is_a_leak() {
    let course = Course::new();
    course.write("assignment.toml", "[check]\nfree_all = true\n");
    let keeps = "static char *kept; kept = malloc(4); if (n < 7) free(kept);";
    course.submit("native", keeps);
    course.write(
        "submissions/interpreted.c",
        &format!("{HEADERS}{READ}\n{keeps}\n{ECHO}\n"),
    );
    course.submit("tidy", &keeps.replace("n < 7", "1"));
    let graded = course.grade("test,check");
    for name in ["native", "interpreted"] {
        let leak =
            format!("memory_leak at {name}.c:6 on 7: line 6 allocates a block that is never freed");
        assert_eq!(findings(graded.row(name)), leak);
    }
    assert_eq!(findings(graded.row("tidy")), "clean");
}

#[test]
fn a_native_leak_that_is_no_worse_than_the_references_is_a_warning() {
    let course = Course::new();
    course.write(
        "reference.c",
        &format!("{HEADERS}{READ} {USE_A_FILE} char *p = malloc(4); {ECHO}"),
    );
    course.submit(
        "rows",
        "char *rows[n + 9];\nfor (int i = 0; i < n + 9; i++) rows[i] = malloc(4);",
    );
    course.submit(
        "loop",
        "char *p = 0;\nfor (int i = 0; i < n; i++) p = malloc(4);\nfree(p);",
    );
    let graded = course.grade("test,check");
    let rows = graded.row("rows");
    assert_eq!(findings(rows), "clean", "{rows}");
    let warnings = items(&rows["check"]["warnings"]);
    assert!(
        warnings
            .iter()
            .any(|it| it["kind"] == "memory_leak" && it["line"] == 7)
    );
    let expected = "memory_leak at loop.c:7 on 3: line 7 allocates a block that is never freed";
    assert_eq!(findings(graded.row("loop")), expected);
}

#[test]
fn on_another_target_only_native_runs_decide() {
    let course = Course(Site::new());
    let function = "[function]\nname = \"low\"\nrequires = \"c < 100\"\nargs = { s = \"string(3)\" }\ncases = [{ c = 1, s = \"a\" }]";
    course.write(
        "assignment.toml",
        &format!("[build]\nflags = [\"-funsigned-char\"]\n{function}\n"),
    );
    course.write(
        "reference.c",
        "int low(char c, const char *s) { return (c < 100) + *s; }\n",
    );
    // With a signed `char`, `requires` would admit what these functions receive as 128 to 255.
    course.write(
        "submissions/right.c",
        "int low(char c, const char *s) { char v[100] = {0};\nreturn 1 + v[c] + *s; }\n",
    );
    course.write(
        "submissions/wrong.c",
        "int low(char c, const char *s) { return (c < 50) + *s; }\n",
    );
    let graded = course.grade("test,check,proof");
    let right = graded.row("right");
    assert_eq!(findings(right), "clean", "{right}");
    assert!(
        text(&right["proof"]["cause"]).contains("`char` is unsigned"),
        "{right}"
    );
    assert_eq!(graded.row("wrong")["proof"]["status"], "refuted");
}

#[test]
fn a_run_too_long_for_the_interpreter_is_finished_under_the_sanitizers() {
    let course = Course::new();
    course.write("assignment.toml", "[budget]\ncheck = 0.05\n");
    let body = "int v[3], sum = 0; if (n == 20) { for (int i = 0; i < 20000000; i++) sum ^= i;\nv[n] = sum; }";
    course.write(
        "submissions/slow.c",
        &format!("{HEADERS}{READ}\n{body}\n{ECHO}\n"),
    );
    assert_eq!(
        findings(course.grade("test,check").row("slow")),
        "out_of_bounds at slow.c:7 on 20: line 7 uses an index past the end of an array of 3 elements"
    );
}

#[test]
fn a_fault_in_provided_code_is_placed_at_the_students_call() {
    let course = Course::new();
    course.write("assignment.toml", "[build]\nflags = [\"-O2\"]\n");
    course.write("provided/part.c", "int part(int n) { return 60 / n; }\n");
    course.write(
        "submissions/ana/lib/share.c",
        "int part(int); inline int less(int n) { return n - 7; }\nint share(int n) {\nreturn part(less(n)); }\n",
    );
    course.submit("ana/main", "int share(int); share(n);");
    assert_eq!(
        findings(course.grade("test,check").row("ana")),
        "division_by_zero at lib/share.c:3 on 7: line 3 divides by zero"
    );
}

#[test]
fn missing_checks_give_warnings_and_their_fixed_forms_none() {
    #[rustfmt::skip]
    let cases = [
        ("int *p = malloc(4); *p = 1;", "unchecked_malloc"),
        ("int *p = malloc(sizeof *p); if (p == NULL) return 0; *p = 1;", ""),
        ("int *p = (int *)calloc(2, 4); if (n) { if (!p) exit(1); } p[1] = 1;", "unchecked_malloc"),
        ("int *p = calloc(2, 4); if (n) assert(p); else if (!p) exit(1); p[1] = 1;", ""),
        ("v = realloc(v, 8); v[0] = v[1];", "unchecked_malloc"),
        ("int *p = realloc(v, 8); v = p; if (v) p[0] = 1;", ""),
        ("char *p = malloc(4); return p;", ""),
        ("char *p = malloc(4); need(p); *p = 1;", ""),
        ("strcpy(malloc(4), s);", "unchecked_malloc"),
        ("FILE *f = fopen(s, \"r\"); fclose(f);", "unchecked_fopen"),
        ("FILE *f; if ((f = fopen(s, \"r\")) != NULL) fclose(f);", ""),
        ("scanf(\"%d\", &n); sscanf(s, \"%d\", &n);", "unchecked_scanf"),
        ("while (scanf(\"%d\", &n) == 1) {}", ""),
        ("fscanf(stdin, \"%s\", s);", "unbounded_string unchecked_scanf"),
        ("if (scanf(\" %\" \"[^\\n]\", s) != 1) return 0;", "unbounded_string"),
        ("if (scanf(\"%9s %*s %9[%s] %%s\", s, s) != 2) return 0;", ""),
        ("char *gets(char *); gets(s);", "unbounded_string"),
        ("fgets(s, 9, stdin);", ""),
    ];
    let mut source = format!("{HEADERS}void need(void *);\n");
    let mut expected = Vec::new();
    for (line, (body, kinds)) in (6..).zip(cases) {
        source += &format!("void *f{line}(int n, int *v, char *s) {{ {body} return 0; }}\n");
        let kinds = kinds.split_whitespace();
        expected.extend(kinds.map(|kind| format!("ana.c:{line} {kind}")));
    }
    source += &format!("void need(void *p) {{ if (!p) exit(1); }}\n{READ} {USE_A_FILE} {ECHO}\n");
    let course = Course::new();
    course.write("submissions/ana.c", &source);
    course.write(
        "provided/ask.c",
        "#include <stdio.h>\nvoid ask(char *s) { scanf(\"%s\", s); }\n",
    );
    let graded = course.grade("test,check");
    let check = &graded.row("ana")["check"];
    let warnings = items(&check["warnings"]);
    let shown = |warning: &Value| {
        let (file, kind) = (text(&warning["file"]), text(&warning["kind"]));
        format!("{file}:{} {kind}", warning["line"])
    };
    assert_eq!(warnings.iter().map(shown).collect::<Vec<_>>(), expected);
    assert_eq!(check["status"], "clean");

    let mut pending = vec![course.0.path("out")];
    let mut pages = String::new();
    while let Some(path) = pending.pop() {
        if let Ok(entries) = fs::read_dir(&path) {
            pending.extend(entries.map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|ending| ending == "html") {
            pages += &fs::read_to_string(path).unwrap();
        }
    }
    assert!(pages.contains(text(&warnings[0]["message"])));
}

#[test]
fn a_function_that_the_interpreter_cannot_run_is_checked_too() {
    let course = Course(Site::new());
    course.write(
        "assignment.toml",
        "[function]\nname = \"same\"\nrequires = \"0 <= n && n <= 9\"\ncases = [{ n = 1 }]\n",
    );
    course.write("reference.c", "int same(int n) { return n; }\n");
    course.write(
        "submissions/ana.c",
        "#include <stdlib.h>\nint same(int n) { int unused = rand();\nint share = 9 / (9 - n);\nreturn n; }\n",
    );
    let graded = course.grade("test,check");
    let ana = graded.row("ana");
    let expected = "division_by_zero at ana.c:3 on : line 3 divides by zero";
    assert_eq!(findings(ana), expected, "{ana}");
    assert_eq!(ana["check"]["findings"][0]["witness"]["args"]["n"], 9);
}
