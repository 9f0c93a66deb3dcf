//! `[rules]`: what cannot be hidden, what is not charged, and what everybody is told.

use proofmark_testbed::{Site, assert_holds, assignment, items};
use serde_json::{Value, json};

const HEADERS: &str = "#include <assert.h>\n#include <ctype.h>\n#include <errno.h>\n#include <stdarg.h>\n\
    #include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <sys/select.h>\n";

/// Each broken rule as `name@line`, where the line after the headers is the first. A doubt is a last `?`.
fn shown(row: &Value) -> String {
    assert_eq!(row["build"]["status"], "ok", "{row}");
    let broken = items(&row["rules"]).iter().map(|it| {
        let line = it["line"].as_i64().map(|line| format!("@{}", line - 8));
        it["name"].as_str().unwrap().to_owned() + &line.unwrap_or_default()
    });
    let doubt = (row["attention"].to_string().contains("keeps the rules")).then(|| "?".into());
    Vec::from_iter(broken.chain(doubt)).join(" ")
}

/// Grades programs of a function `f`, each beside what it breaks. The first is also the reference.
#[track_caller]
fn check(settings: &str, files: &[(&str, &str)], programs: &[(&str, &str)]) {
    let settings = format!("cases = [{{ n = 1 }}]\n{settings}");
    let site = assignment(&settings, &format!("{HEADERS}{}\n", programs[0].0), &[]);
    for (path, text) in files {
        site.write(&format!("ex/{path}"), text);
    }
    for (at, (program, _)) in programs.iter().enumerate() {
        site.write(
            &format!("ex/submissions/{at}/a.c"),
            &format!("{HEADERS}{program}\n"),
        );
    }
    let graded = site.grade("ex", "out", &["--jobs", "test"]);
    assert!(graded.success, "{}", graded.stderr);
    let wrong = programs
        .iter()
        .enumerate()
        .filter_map(|(at, (program, expected))| {
            let actual = shown(graded.row(&at.to_string()));
            (actual != *expected)
                .then(|| format!("{program}\n  breaks `{actual}`, not `{expected}`\n"))
        });
    let wrong = String::from_iter(wrong);
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn nothing_hides_a_forbidden_function() {
    let included = [(
        "submissions/1/b.c",
        "\n\n\n\n\n\n\n\n\n\nstatic int g(void) { return strlen(\"\"); }\n",
    )];
    #[rustfmt::skip]
    check("[rules]\nforbid = ['strlen', 'isdigit']", &included, &[
        ("int f(int n) { int strlen = n; /* strlen() */ return strlen + !\"isdigit(n)\"; }", ""),
        ("#include \"b.c\"\nint f(int n) { return g(); }", "strlen@3"),
        ("#define L(s) str##s\nint f(int n) {\nreturn L(len)(\"\"); }", "strlen@3"),
        ("int f(int n) { return __CONCAT(str, len)(\"\") +\n__CONCAT(is, digit)(n); }", "strlen@1 isdigit@2"),
        ("size_t (*p)(const char *) = strlen;\nint f(int n) { return p(\"\"); }", "strlen@1"),
        ("size_t g(const char *) __asm__(\"str\" \"len\");\nint f(int n) { return g(\"\"); }", "strlen@2"),
        ("#pragma redefine_extname g strlen\nsize_t g(const char *);\nint f(int n) { return g(\"\"); }", "strlen@3"),
        ("int f(int n) { return __builtin_strlen(\"\"); }", "strlen@1"),
        ("#define D isdigit\nint f(int n) { return (isalpha(n) &&\nD(n)); }", "isdigit@3"),
        ("#define DROP(x)\nint f(int n) { DROP(isdigit(n)); return n; }", ""),
        ("int f(int n) { if (n == 7) __asm__(\"call strlen\"); return n; }", "strlen@1 ?"),
        ("size_t strlen(const char *s) { return *s; }\nint f(int n) { return strlen(\"\"); }", ""),
        ("int f(int n) { int g(void) { return strlen(\"\"); } return g(); }", "?"),
        ("int g(void);\nint f(int n) { return g(); }\n#line 1 \"/usr/include/a.h\"\nint g(void) { return strlen(\"\"); }", "?"),
        ("int f(int n) { return n; }\nint g(void) { return strlen(\"\"); }\nint main(void) { return g() + f(1); }", ""),
    ]);
}

#[test]
fn only_what_the_student_wrote_needs_to_be_allowed() {
    let provided = [
        (
            "provided/say.h",
            "void say(int);\n#define SAY(n) do { for (int i = 0; i < n; i++) putchar(32); } while (0)\n",
        ),
        (
            "provided/say.c",
            "#include <stdio.h>\nint said;\nvoid say(int n) { while (n--) putchar(32); }\n",
        ),
    ];
    #[rustfmt::skip]
    let programs = [
        ("int f(int n) { printf(\"\\n\"); sscanf(\"1\", \"%d\", &n); errno = 0; return !isdigit(n) + toupper(n); }", ""),
        ("struct s { int a[999]; };\nint f(int n) { struct s a = {{n}}, b = a; fd_set s; FD_ZERO(&s); return b.a[n]; }", ""),
        ("#include \"say.h\"\nint f(int n) { say(n); SAY(n);\nSAY(putchar(0)); return __builtin_popcount(n); }", "putchar@3"),
        ("__attribute__((format(scanf, 1, 2))) int g(char *s, ...) { va_list l; va_start(l, s); va_end(l); return 1; }\n\
          int f(int n) { assert(n &&\n!isdigit(n)); return !isalpha(n) + !stdin; }", "assert@2 isalpha@3"),
    ];
    for compiler in ["gcc", "clang"] {
        let settings = format!(
            "[build]\ncompiler = '{compiler}'\n[rules]\nallow = ['printf', 'sscanf', 'isdigit', 'toupper']\nforbid = ['loop', 'global']"
        );
        check(&settings, &provided, &programs);
    }
}

#[test]
fn constructs_are_found_by_what_they_do() {
    #[rustfmt::skip]
    check("[rules]\nforbid = ['loop', 'global', 'recursion']", &[], &[
        ("const int A[] = {1};\nconst char *S = \"\";\ntypedef int F(int);\nF f;\n\
          int f(int n) { static int s; do { goto end; } while (0); end: return *A + *S + s; }", ""),
        ("static int a;\nconst char *s;\nint *const p = 0, *q;\nint f(int n) { s = \"\"; return a; }", "global@1 global@2 global@3"),
        ("#define W while\nint f(int n) { W (n > 5) n--;\nup: if (n++ < 3)\ngoto up; return n; }", "loop@2 loop@4"),
        ("int f(int);\nint g(int n) { return f(n - 1); }\nint f(int n) { return n ? g(n) : 0; }", "recursion@2 recursion@3"),
    ]);
}

#[test]
fn what_is_required_must_be_able_to_run() {
    #[rustfmt::skip]
    check("[rules]\nrequire = ['recursion', 'abs']", &[], &[
        ("int f(int n) { return n ? f(n - 1) : abs(n); }", ""),
        ("int f(int n) { int (*p)(int) = f; return n ? p(n - 1) : abs(n); }", ""),
        ("int g(int n) { return n ? g(n - 1) : abs(n); }\nint f(int n) { return 0; }\nint main(void) { return g(1); }", "abs recursion"),
        ("int f(int n) { if (0) f(n); 0 && f(n); void *p = f; n = sizeof f(n); return abs(0); f(n); }", "recursion"),
        ("int f(int n) { int g(int m) { return m ? g(m - 1) : 0; } return g(n); }", "?"),
    ]);
}

fn printing(rules: &str) -> Site {
    let site = Site::new();
    let source = |call| format!("#include <stdio.h>\nint main(void) {{\n{call}; }}\n");
    site.write("a/assignment.toml", &format!("[rules]\n{rules}"));
    site.write("a/reference.c", &source("printf(\"hi\\n\")"));
    site.write("a/submissions/ana.c", &source("puts(\"hi\")"));
    site.write("a/tests/1.in", "");
    site
}

#[test]
fn a_broken_rule_costs_its_share_and_is_shown() {
    let site = printing("forbid = ['puts']\ncost = 25");
    let graded = site.grade("a", "out", &["--jobs", "test"]);
    let broken = json!([{"rule": "forbid", "name": "puts", "file": "ana.c", "line": 3, "message": "`puts` is forbidden"}]);
    assert_eq!(
        (&graded.row("ana")["rules"], &graded.row("ana")["score"]),
        (&broken, &json!(75.0))
    );
    for page in ["out/index.html", "out/feedback/a/ana.html"] {
        assert_holds(
            &site.read(page),
            &["ana.c:3", "`puts` is forbidden", "costs 25%"],
        );
    }
    assert_holds(
        &site.read("out/grades.csv"),
        &["breaks the rule about puts"],
    );

    site.write("a/assignment.toml", "[rules]\nforbid = ['puts']");
    let graded = site.grade("a", "out", &["--jobs", "test"]);
    graded.check_jobs(0, 2);
    assert_eq!(graded.row("ana")["score"], 0.0);
}

#[test]
fn the_teacher_is_told_of_mistakes() {
    for (rules, message) in [
        (
            "forbid = ['printf']",
            "reference.c:3: `printf` is forbidden",
        ),
        ("forbid = ['while']", "the nearest known name is `loop`"),
        ("allow = ['pritnf']", "the nearest known name is `printf`"),
        (
            "require = ['recursive']",
            "the nearest known name is `recursion`",
        ),
        ("allow = ['goto']", "`goto` is none"),
        (
            "forbid = ['loop']\nrequire = ['loop']",
            "both required and forbidden",
        ),
    ] {
        let output = printing(rules)
            .command()
            .args(["lint", "a"])
            .output()
            .unwrap();
        assert!(!output.status.success(), "{rules}");
        assert_holds(
            &String::from_utf8_lossy(&[output.stdout, output.stderr].concat()),
            &[message],
        );
    }
}
