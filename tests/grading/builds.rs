//! Courses that build with clang or with a Makefile.

use proofmark_testbed::{Graded, Site, items};
use serde_json::Value;

const TWICE: &str = "int twice(int n) { return 2 * n; }\n";
/// It passes the test.
const SUBTLY_WRONG: &str = "int twice(int n) { return n == 77 ? 0 : 2 * n; }\n";
const MAIN: &str = "#include <stdio.h>\nint twice(int);\n\
    int main(void) { int n; scanf(\"%d\", &n); printf(\"%d\\n\", twice(n)); return 0; }\n";
const MAKEFILE: &str = "twice: main.o twice.o\n\t$(CC) -o $@ $^\n";

/// An assignment that doubles a number, with these files in it.
fn doubling(build: &str, files: &[(&str, &str)]) -> Site {
    let site = Site::new();
    let budget = "[budget]\ncheck = 0.05\nproof = 0.5\n";
    site.write("ex/assignment.toml", &format!("{budget}[build]\n{build}"));
    site.write("ex/input.ctd", "INT(0, 99) NEWLINE");
    site.write("ex/tests/1.in", "4\n");
    for (path, text) in files {
        site.write(&format!("ex/{path}"), text);
    }
    site
}

/// Each student writes the Makefile. `main.c` is in every folder.
fn with_own_makefiles(submissions: &[(&str, &[(&str, &str)])]) -> Site {
    let site = doubling(
        "make = 'twice'",
        &[
            ("reference/Makefile", MAKEFILE),
            ("reference/twice.c", TWICE),
        ],
    );
    site.write("ex/reference/main.c", MAIN);
    for (id, files) in submissions {
        for (path, text) in [("main.c", MAIN)].iter().chain(*files) {
            site.write(&format!("ex/submissions/{id}/{path}"), text);
        }
    }
    site
}

fn graded(site: &Site) -> Graded {
    site.grade("ex", "out", &["--jobs", "test,check,proof"])
}

/// A row's proof, and the kind and place of each finding.
fn verdict(row: &Value) -> String {
    let findings = items(&row["check"]["findings"]).iter();
    let findings = findings.map(|it| format!(" {} {}:{}", it["kind"], it["file"], it["line"]));
    format!("{}{}", row["proof"]["status"], String::from_iter(findings)).replace('"', "")
}

#[track_caller]
fn check_verdicts(graded: &Graded, expected: &[(&str, &str)]) {
    assert!(graded.success, "{}", graded.stderr);
    for (id, expected) in expected {
        assert_eq!(verdict(graded.row(id)), *expected, "{}", graded.row(id));
    }
}

#[test]
fn a_provided_file_that_nothing_needs_is_not_linked() {
    let library = "#include <stdio.h>\nint thrice(int n) { return 3 * n; }\n\
        __attribute__((constructor)) static void greet(void) { puts(\"hello\"); }\n";
    let whole = format!("{MAIN}{TWICE}");
    let files = [
        ("provided/course.c", library),
        ("reference.c", &whole),
        ("submissions/ana.c", &whole),
        ("tests/1.out", "8\n"),
    ];
    let site = doubling("flags = ['-lcourse']", &files);
    check_verdicts(&graded(&site), &[("ana", "proved")]);
}

#[test]
fn a_program_means_what_clang_makes_of_it() {
    let folded = "const int N = 100;\nint table[N];\nint twice(int n) {\n\
        const int M = N / 50;\nint parts[M] = {n, n};\ntable[n] = parts[0] + parts[1];\nreturn table[n];\n}\n";
    // Under gcc, `take` would run before `give`, and divide by zero.
    let ordered = "int d;\nint give(void) { return d = 1; }\nint take(int n) { return n / d; }\n\
        int both(int a, int b) { return 2 * a * b; }\nint twice(int n) { return both(give(), take(n)); }\n";
    let unused =
        "int twice(int n) {\n__asm__(\"\");\nint unused = n * 100000000;\nreturn 2 * n;\n}\n";
    let leaking = "#include <stdlib.h>\nint twice(int n) {\n__asm__(\"\");\n\
        int *p = malloc(sizeof *p);\n*p = n;\nreturn *p + n;\n}\n";
    let overrun =
        "int twice(int n) {\n__asm__(\"\");\nint a[50];\na[n] = n;\nreturn a[n] + n;\n}\n";
    let site = doubling(
        "compiler = 'clang'\nflags = ['-ferror-limit=1', '-gdwarf-4', '-O0', '-std=c11', '-Wall', '-Werror', \
         '-Wno-gnu-folding-constant', '-Wno-unused-variable', '-Qunused-arguments']",
        &[
            ("provided/main.c", MAIN),
            ("reference.c", TWICE),
            ("submissions/folded.c", folded),
            ("submissions/ordered.c", ordered),
            ("submissions/unused.c", unused),
            ("submissions/leaking.c", leaking),
            ("submissions/overrun.c", overrun),
        ],
    );
    let expected = [
        ("folded", "proved"),
        ("ordered", "unknown"),
        ("unused", "unknown"),
        ("leaking", "unknown memory_leak leaking.c:4"),
        ("overrun", "refuted out_of_bounds overrun.c:4"),
    ];
    check_verdicts(&graded(&site), &expected);
}

#[test]
fn clang_finds_the_function_under_test() {
    let settings = "compiler = 'clang'\n[function]\nname = 'twice'\nrequires = 'n >= 0 && n < 9'\ncases = [{ n = 4 }]";
    let site = Site::new();
    site.write("ex/assignment.toml", &format!("[build]\n{settings}"));
    site.write("ex/reference.c", TWICE);
    site.write(
        "ex/submissions/ana.c",
        &format!("const int N = 2;\nint a[N];\nstatic {TWICE}"),
    );
    site.write("ex/submissions/bob.c", "int twice(int *n) { return 8; }");
    let graded = site.grade("ex", "out", &["--jobs", "test"]);
    graded.check(true, &["ana ok 100.0", "bob error 0.0"]);
    let message = graded.row("bob")["build"]["message"].to_string();
    assert!(
        message.contains("bob.c:1: error: `int twice(int *)` does not have"),
        "{message}"
    );
}

#[test]
fn the_analyses_follow_a_makefiles_calls() {
    let factor = "int NAME(int n) { return FACTOR * n; }\n";
    let per_file = "twice: main.c obj/half.o obj/twice.o\n\tcc -o $@ $^\n\
        obj/half.o:\n\tmkdir -p obj\n\t/usr/bin/gcc -c -DNAME=other -DFACTOR=9 f.c -o $@\n\
        obj/twice.o:\n\tcd obj && gcc -c -DNAME=twice -DFACTOR=2 ../f.c && mv f.o twice.o\n";
    let generating = "twice: main.o made.o\n\t$(CC) $^ -o $@\n\tstrip $@\n\
        made.c: generate\n\t./generate > $@\n";
    let generator =
        "#include <stdio.h>\nint main(void) { puts(\"int twice(int n) { return n + n; }\"); }\n";
    let archiving =
        "twice: main.o\n\t$(MAKE) -C lib\n\tcp lib/libt.a .\n\t$(CC) -o $@ $< -L. -lt -lm\n";
    let of_library = "libt.a: twice.o unused.o\n\t$(AR) rc $@ $^\n\tranlib $@\n";
    let saved_on_windows = format!("\u{feff}# 1. Build\n{MAKEFILE}").replace('\n', "\r\n");
    let site = with_own_makefiles(&[
        ("per_file", &[("Makefile", per_file), ("f.c", factor)]),
        (
            "generating",
            &[("Makefile", generating), ("generate.c", generator)],
        ),
        (
            "archiving",
            &[
                ("Makefile", archiving),
                ("lib/Makefile", of_library),
                ("lib/twice.c", SUBTLY_WRONG),
                (
                    "lib/unused.c",
                    "int missing(void);\nint unused(void) { return missing(); }\n",
                ),
                ("twice.c", TWICE),
            ],
        ),
        (
            "windows",
            &[("Makefile.txt", &saved_on_windows), ("twice.c", TWICE)],
        ),
    ]);
    let graded = graded(&site);
    let expected = [
        ("per_file", "proved"),
        ("generating", "proved"),
        ("archiving", "refuted"),
        ("windows", "proved"),
    ];
    check_verdicts(&graded, &expected);
    site.succeed("recheck ex out");
}

#[test]
fn a_makefile_cannot_have_one_program_tested_and_another_proved() {
    let swapping = format!("{MAKEFILE}\tcp right.c twice.c\n");
    let assembling = "twice: main.c twice.c\n\t$(CC) -S twice.c\n\t$(CC) -o $@ main.c twice.s\n";
    let telling = format!(
        "#if __has_include(\"proofmark-object-0.o\")\n{SUBTLY_WRONG}#else\n{TWICE}#endif\n"
    );
    let site = with_own_makefiles(&[
        (
            "swapping",
            &[
                ("Makefile", &swapping),
                ("twice.c", SUBTLY_WRONG),
                ("right.c", TWICE),
            ],
        ),
        (
            "assembling",
            &[("Makefile", assembling), ("twice.c", TWICE)],
        ),
        ("telling", &[("Makefile", MAKEFILE), ("twice.c", &telling)]),
        ("without", &[("twice.c", TWICE)]),
        (
            "scripted",
            &[("Makefile", "twice:\n\techo 'echo 8' > $@\n")],
        ),
    ]);
    let graded = graded(&site);
    check_verdicts(
        &graded,
        &[
            ("swapping", "refuted"),
            ("assembling", "unknown"),
            ("telling", "refuted"),
        ],
    );
    let said = |id, field: &str| graded.row(id).pointer(field).unwrap().to_string();
    assert!(said("swapping", "/attention").contains("changes `twice.c`"));
    assert!(said("assembling", "/proof/cause").contains("uses `twice.s`"));
    assert_eq!(graded.row("assembling")["score"], 100.0);
    assert!(said("without", "/build/message").contains("there is no Makefile"));
    assert!(said("scripted", "/build/message").contains("does not make `twice`"));
}

#[test]
fn a_provided_makefile_finds_the_students_source_under_any_name() {
    let makefile = "twice: src/main.c src/twice.c\n\tclang -Wall -Werror -o $@ $^ -lsum\n";
    let with_library = "#include <sum.h>\nint twice(int n) { return sum(n, n); }\n";
    let site = doubling(
        "make = 'twice'",
        &[
            ("provided/Makefile", makefile),
            ("provided/src/main.c", MAIN),
            ("provided/sum.h", "int sum(int, int);\n"),
            (
                "provided/sum.c",
                "int sum(int a, int b) { return a + b; }\n",
            ),
            ("reference.c", TWICE),
            ("submissions/single.c", with_library),
            (
                "submissions/unwrapped/src/twice.c",
                "#include \"two.h\"\nint twice(int n) { return TWO * n; }\n",
            ),
            ("submissions/unwrapped/src/two.h", "#define TWO 2\n"),
            ("submissions/wrapped/README.md", "# 1\n"),
            (
                "submissions/wrapped/lab/src/twice.c",
                "int twice(int n) {\nint a[50];\na[n] = n;\nreturn a[n] + n;\n}\n",
            ),
            (
                "submissions/warned.c",
                "int twice(int n) { int unused; return 2 * n; }\n",
            ),
        ],
    );
    let graded = graded(&site);
    let expected = [
        ("single", "proved"),
        ("unwrapped", "proved"),
        ("wrapped", "refuted out_of_bounds lab/src/twice.c:3"),
    ];
    check_verdicts(&graded, &expected);
    let message = graded.row("warned")["build"]["message"].to_string();
    assert!(
        message.contains("src/twice.c:1:24: error: unused variable"),
        "{message}"
    );
}

#[test]
fn a_library_that_make_builds_takes_unit_tests() {
    let makefile = "CFLAGS = -DFACTOR=2 -D'assert(x)='\nlibtwice.a: twice.o\n\t$(AR) rcs $@ $^\n";
    let site = Site::new();
    site.write("ex/assignment.toml", "[build]\nmake = 'libtwice.a'");
    site.write(
        "ex/unit/tests.c",
        "#include <assert.h>\nint twice(int);\nvoid test_four(void) { assert(twice(4) == 8); }\n",
    );
    site.write(
        "ex/reference/Makefile",
        "libtwice.a: twice.o\n\t$(AR) rcs $@ $^\n",
    );
    site.write("ex/reference/twice.c", TWICE);
    for (id, body) in [("ana", "FACTOR * n"), ("bob", "FACTOR + n")] {
        site.write(&format!("ex/submissions/{id}/Makefile"), makefile);
        site.write(
            &format!("ex/submissions/{id}/twice.c"),
            &format!("int twice(int n) {{ return {body}; }}\n"),
        );
    }
    let graded = site.grade("ex", "out", &["--jobs", "test,check"]);
    graded.check(true, &["ana ok 100.0", "bob ok 0.0"]);
}

#[test]
fn a_makefile_is_confined_and_limited() {
    let site = with_own_makefiles(&[
        ("filling", &[("Makefile", "twice:\n\tyes > large\n")]),
        (
            "hiding",
            &[("Makefile", "twice:\n\tumask 777; mkdir -m 300 hidden\n")],
        ),
    ]);
    let (reference, outside) = (site.path("ex/reference/twice.c"), site.path("outside"));
    let prying = format!(
        "twice:\n\t-touch {}\n\tcp {} .\n",
        outside.display(),
        reference.display()
    );
    site.write("ex/submissions/prying/Makefile", &prying);
    site.write("ex/submissions/prying/main.c", MAIN);
    let graded = site.grade("ex", "out", &["--jobs", "test"]);
    graded.check(
        true,
        &["filling error 0.0", "hiding error 0.0", "prying error 0.0"],
    );
    let message = |id| graded.row(id)["build"]["message"].to_string();
    assert!(
        message("filling").contains("make takes more than"),
        "{}",
        message("filling")
    );
    assert!(
        message("hiding").contains("mkdir: "),
        "{}",
        message("hiding")
    );
    assert!(message("prying").contains("cp: "), "{}", message("prying"));
    assert!(!outside.exists());
}
