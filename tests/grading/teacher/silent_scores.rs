//! A score that may be the doing of the teacher's files, or of the sandbox, says so.

use std::fs;

use super::*;

const GRADE: &str = "grade course --jobs test --out out";

fn attention(site: &Site) -> Vec<String> {
    let rows = site.rows("out");
    rows.iter()
        .map(|row| row["attention"].to_string())
        .collect()
}

/// `course/sum`, whose reference starts with these statements, and one right submission.
fn site_with(statements: &str) -> Site {
    let site = Site::new();
    write_sum(&site, "");
    let headers = "#include <stdlib.h>\n#include <sys/stat.h>\n#include <unistd.h>\n";
    let reference = RIGHT.replace("int a, b;", &format!("int a, b; {statements}"));
    site.write("course/sum/reference.c", &format!("{headers}{reference}"));
    site.write("course/sum/submissions/ana.c", RIGHT);
    site
}

#[test]
fn an_assignment_without_tests() {
    let site = site_with("");
    fs::remove_dir_all(site.path("course/sum/tests")).unwrap();
    assert_holds(&site.succeed(GRADE), &["No test was found"]);
    assert_holds(&attention(&site)[0], &["No test was found"]);
}

#[test]
fn builds_that_fail_together() {
    let site = site_with("");
    let write = |name| {
        site.write(
            &format!("course/sum/submissions/{name}.c"),
            "#include \"course.h\"",
        )
    };
    ["bob", "cy", "di"].into_iter().for_each(write);
    site.succeed(GRADE);
    assert_eq!(attention(&site)[0], "[]");
    assert_holds(&attention(&site)[3], &["with the same error"]);
    write("ana");
    site.succeed(GRADE);
    assert_holds(
        &attention(&site)[0],
        &["No submission to this assignment builds"],
    );
}

#[test]
fn a_call_that_the_sandbox_refuses_the_reference() {
    let site = site_with(r#"if (mkdir("log", 0700)) perror("no log");"#);
    site.refuse(GRADE, "call of `mkdir`");
    assert_eq!(scores(&site, "out"), "ana null");
    site.write("course/sum/tests/1.out", "1\n");
    site.write("course/sum/tests/2.out", "50\n");
    site.succeed(GRADE);
    assert_holds(&attention(&site)[0], &["call of `mkdir`"]);

    let site = site_with(r#"system("CLS"); if (getpid() < 0) fork();"#);
    site.succeed(GRADE);
    assert_eq!(attention(&site), ["[]"]);
}

#[test]
fn a_reference_that_gives_up() {
    let site = site_with(r#"if (!fopen("data.txt", "r")) { perror("data.txt"); return 1; }"#);
    site.succeed(GRADE);
    assert_holds(&attention(&site)[0], &["a program that does nothing"]);
    site.write("course/sum/tests/1.out", "1\n");
    site.refuse(GRADE, "standard error:\n    data.txt: No such file");
    assert!(!site.read("out/results.jsonl").contains("data.txt"));
}

#[test]
fn outputs_in_two_encodings() {
    let site = site_with(r#"printf("\351 ");"#);
    site.write(
        "course/sum/submissions/ana.c",
        &RIGHT.replace("%d\\n", "é %d\\n"),
    );
    site.succeed(GRADE);
    assert_holds(&attention(&site)[0], &["another encoding"]);
    site.write("course/sum/tests/1.out", "é 1\n");
    site.refuse(GRADE, "another encoding");
}
