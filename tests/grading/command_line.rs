//! Programs that take arguments, read and write files, and complain on standard error.

use std::fs;
use std::process::Command;

use proofmark_testbed::{Graded, Site, assert_holds};
use serde_json::{Value, json};

/// Copies the file that its first argument names to the second, and has `each` done to every byte `c`.
fn copying(each: &str, end: &str) -> String {
    format!(
        r#"#include <stdio.h>
int main(int argc, char **argv) {{
  if (argc != 3) return puts("usage: ./copy FROM TO"), 1;
  FILE *from = fopen(argv[1], "r"), *to = fopen(argv[2], "w");
  for (int c; (c = fgetc(from)) != EOF; fputc(c, to)) {{ {each} }}
  {end}
}}
"#
    )
}

const CLOSE: &str = "fclose(from); fclose(to);";

fn site(files: &[(&str, &str)]) -> Site {
    let site = Site::new();
    site.write(
        "ex/assignment.toml",
        "[budget]\ncheck = 0.05\nproof = 0.1\n",
    );
    for (path, text) in files {
        site.write(&format!("ex/{path}"), text);
    }
    site
}

fn copy() -> Site {
    site(&[
        ("reference.c", &copying("", CLOSE)),
        (
            "args.ctd",
            r#"STRING("in/it's") NEWLINE STRING("out") NEWLINE"#,
        ),
        ("files/in/it's.ctd", r#"REGEX("[ab\001]{0,3}")"#),
        ("tests/1.args", "\"in/it's\" out"),
        ("tests/1.files/in/it's", "a"),
    ])
}

fn grade(site: &Site) -> Graded {
    let graded = site.grade("ex", "out", &["--jobs", "test,check,proof"]);
    assert!(graded.success, "{}", graded.stderr);
    graded
}

#[test]
fn a_file_that_the_reference_writes_is_part_of_the_result() {
    let site = copy();
    let untidy = copying("", r#"fputs("done", fopen("log", "w"));"#);
    site.write("ex/submissions/untidy.c", &untidy);
    site.write(
        "ex/submissions/wrong.c",
        &copying("if (c == 1) c = 2;", CLOSE),
    );
    site.write("ex/submissions/idle.c", "int main(void) {}");
    let graded = grade(&site);
    graded.check(true, &["idle ok 0.0", "untidy ok 100.0", "wrong ok 90.0"]);
    let proof = &graded.row("wrong")["proof"];
    let witness = json!({"stdin": "", "argv": ["in/it's", "out"], "files": {"in/it's": "\u{1}"}});
    assert_eq!(proof["witness"], witness);
    assert_eq!(
        proof["message"],
        "the file `out` differs from the expected one"
    );
    site.succeed("recheck ex out");
    for page in ["out/index.html", "out/feedback/ex/wrong.html"] {
        assert_holds(&site.read(page), &["File in", "Command line"]);
    }

    let mut verify = site.spawn("verify ex/reference.c ex/submissions/wrong.c");
    verify.wait();
    let told = verify.stdout();
    let commands = told
        .split_once("to reproduce:\n")
        .unwrap()
        .1
        .split("\n\n")
        .next()
        .unwrap();
    let script = format!("set -e; ulimit -t 20; mkdir again; cp -R ex again; cd again\n{commands}");
    let status = Command::new("sh")
        .args(["-c", &script])
        .current_dir(site.path(""))
        .status();
    assert!(status.unwrap().success(), "{commands}");
    assert_eq!(site.read("again/out"), "\u{2}");
}

#[test]
fn a_class_can_dispute_a_file() {
    let site = copy();
    site.write("ex/reference.c", &copying("if (c == 'b') c = 'a';", CLOSE));
    for (id, each) in [("ana", ""), ("bob", "c += 0;"), ("cy", "c *= 1;")] {
        site.write(&format!("ex/submissions/{id}.c"), &copying(each, CLOSE));
    }
    let graded = site.grade("ex", "out", &["--jobs", "test,proof"]);
    graded.check(true, &["ana ok 100.0", "bob ok 100.0", "cy ok 100.0"]);
    assert_eq!(graded.row("ana")["proof"]["disputed"], true);
}

#[test]
fn rounding_in_a_file_costs_nothing() {
    let third = |float: &str, divisor: u8| {
        format!(
            r#"#include <stdio.h>
int main(void) {{ int n; scanf("%d", &n); fprintf(fopen("out", "w"), "%.6f\n", ({float})n / {divisor}); }}"#
        )
    };
    let site = site(&[
        ("reference.c", &third("double", 3)),
        ("input.ctd", "INT(0, 400) NEWLINE"),
        ("tests/1.in", "0\n"),
        ("submissions/float.c", &third("float", 3)),
        ("submissions/wrong.c", &third("double", 4)),
    ]);
    grade(&site).check(true, &["float ok 100.0", "wrong ok 90.0"]);
}

#[test]
fn standard_error_counts_once_a_test_states_it() {
    let complaining = |name: &str, of: &str| {
        format!(
            r#"#include <stdio.h>
int main(int argc, char **argv) {{ int n = getchar(); if ({of}) fprintf(stderr, "%s: bad\n", {name}); else puts("ok"); }}"#
        )
    };
    let site = site(&[
        ("reference.c", &complaining("\"./tool\"", "n == 'a'")),
        ("input.ctd", "REGEX(\"[a-c]\")"),
        ("tests/1.in", "a"),
        ("tests/2.in", "b"),
        ("submissions/named.c", &complaining("argv[0]", "n == 'a'")),
        ("submissions/other.c", &complaining("\"error\"", "n == 'a'")),
    ]);
    grade(&site).check(true, &["named ok 100.0", "other ok 100.0"]);
    site.write("ex/tests/1.err", "./tool: bad\r\n");
    let graded = grade(&site);
    graded.check(true, &["named ok 100.0", "other ok 45.0"]);
    assert_eq!(
        graded.row("other")["tests"]["cases"][0]["actual"],
        "error: bad\n"
    );

    site.write("ex/tests/2.err", "no\n");
    let mut lint = site.spawn("lint ex");
    assert!(!lint.wait().success());
    assert_holds(
        &lint.stdout(),
        &["tests/2.err: the reference fails test `2`"],
    );
}

#[test]
fn a_file_without_a_grammar_leaves_a_bound() {
    let program = "#include <stdio.h>\nint main(void) { putchar(getchar()); }";
    let site = site(&[
        ("reference.c", program),
        ("input.ctd", "INT(1, 3)"),
        ("tests/1.in", "1"),
        ("tests/1.files/notes", "the same in every run"),
        ("submissions/same.c", program),
    ]);
    let graded = grade(&site);
    assert_eq!(graded.row("same")["proof"]["status"], "bounded");
    graded.said("no grammar describes tests/1.files/notes");
}

#[test]
fn lint_names_the_part_that_is_wrong() {
    let site = copy();
    site.write("ex/tests/1.files/in/it's", "a\n");
    site.write("ex/tests/2.args", "-h");
    site.write(
        "ex/reference.c",
        &copying("", r#"fputs("1", fopen("scratch", "w"));"#),
    );
    site.write("ex/tests/1.out", "");
    let mut lint = site.spawn("lint ex");
    assert!(!lint.wait().success());
    let expected = [
        "tests/1.files/in/it's is not admitted by files/in/it's.ctd: line 1, column 2",
        "tests/2.args is not admitted by args.ctd",
        "the reference leaves the file `scratch`",
    ];
    assert_holds(&lint.stdout(), &expected);
    site.write("ex/files/in/it's.ctd", "SPACE\nINT(1)");
    site.refuse("lint ex", "files/in/it's.ctd:2");
}

#[test]
fn init_drafts_every_part_and_new_tests_have_them() {
    let site = copy();
    fs::remove_file(site.path("ex/args.ctd")).unwrap();
    fs::remove_dir_all(site.path("ex/files")).unwrap();
    site.write("ex/tests/usage.args", "");
    site.succeed("init ex");
    assert_holds(
        &site.read("ex/args.ctd"),
        &[
            "\n# draft\n",
            "STRING(\"in/it's\") NEWLINE\nSTRING(\"out\") NEWLINE\n",
        ],
    );
    assert_holds(
        &site.read("ex/files/in/it's.ctd"),
        &["\n# draft\n", "REGEX(\"[a-z]\")"],
    );
    assert!(!site.path("ex/input.ctd").exists());

    site.succeed("tests generate ex --most 1");
    let written = ["files/in/it's", "expect/out"]
        .map(|part| site.read(&format!("ex/tests/generated-1.{part}")));
    assert_eq!(written[0], written[1]);
    site.succeed("lint ex");
    site.write(
        "ex/submissions/wrong.c",
        &copying("if (c == 'q') c++;", CLOSE),
    );
    let row: Value = grade(&site).row("wrong").clone();
    assert_eq!(
        json!([row["score"], row["proof"]["status"]]),
        json!([100.0, "refuted"])
    );
}

#[test]
fn a_draft_asks_again_where_the_reference_does() {
    let reference = r#"#include <stdio.h>
int main(void) {
  char line[99];
  int n;
  do printf("Height: "); while (fgets(line, 99, stdin) && (sscanf(line, "%d", &n) != 1 || n < 1 || n > 8));
  printf("%d\n", n * n);
}"#;
    let site = site(&[("reference.c", reference)]);
    for (name, input) in ["1\n", "8\n", "-1\n0\n2\n", "9\n3\n", "foo\n\n2\n"]
        .iter()
        .enumerate()
    {
        site.write(&format!("ex/tests/{name}.in"), input);
    }
    let draft = "SET(x1 = 0)\nWHILE(x1 < 1 || x1 > 8)\n  INT(-1, 9, x1) NEWLINE\nEND\n";
    site.succeed("init ex");
    assert_holds(&site.read("ex/input.ctd"), &[draft]);
    site.succeed("lint ex");
}
