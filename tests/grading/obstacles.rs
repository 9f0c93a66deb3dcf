//! What a student and a teacher are told where there is no proof.

use proofmark_testbed::{Site, assert_holds};
use serde_json::{Value, json};

const ECHO: &str =
    "#include <stdio.h>\nint main(void) { int n; scanf(\"%d\", &n);\nprintf(\"%d\\n\", n); }\n";

fn echo(reference: &str, submission: &str) -> Site {
    let site = Site::new();
    site.write("a/assignment.toml", "[budget]\nproof = 0.2\n");
    site.write("a/reference.c", reference);
    site.write("a/submissions/ana.c", submission);
    site
}

#[track_caller]
fn check(site: &Site, obstacle: Value, sentence: &str) {
    let graded = site.grade("a", "out", &["--jobs", "test,proof"]);
    let proof = &graded.row("ana")["proof"];
    assert_eq!(proof["obstacle"], obstacle, "{proof}");
    assert_holds(&site.read("out/feedback/a/ana.html"), &[sentence]);
}

#[test]
fn a_missing_grammar_is_not_the_students_doing() {
    let greeting = "#include <stdio.h>\nint main(void) { puts(\"hi\"); }\n";
    let site = echo(greeting, greeting);
    let sentence = "The assignment does not say which inputs are valid";
    check(&site, json!({"kind": "no_grammar"}), sentence);
}

#[test]
fn a_construct_is_blamed_on_its_author() {
    let odd = ECHO.replace("\nprintf", "\n__asm__(\"nop\"); printf");
    let own = json!({"kind": "student_code", "construct": "inline assembler", "file": "ana.c", "line": 3});
    for (reference, submission, flag, obstacle, sentence) in [
        (
            ECHO,
            &*odd,
            "-O1",
            own,
            "line 3 of ana.c, since it does not follow this: inline assembler",
        ),
        (
            &*odd,
            ECHO,
            "-O1",
            json!({"kind": "teacher_code"}),
            "something in your teacher",
        ),
        (
            ECHO,
            ECHO,
            "-ffast-math",
            json!({"kind": "unmodelled"}),
            "that it does not model",
        ),
    ] {
        let site = echo(reference, submission);
        let settings = format!("[budget]\nproof = 0.2\n[build]\nflags = ['{flag}']\n");
        site.write("a/assignment.toml", &settings);
        site.write("a/input.ctd", "INT(1, 3) NEWLINE");
        check(&site, obstacle, sentence);
    }
}

#[test]
fn lint_recommends_only_commands_that_work() {
    let reads_oddly = ECHO.replace("int n;", "int n; __asm__(\"nop\");");
    let mut recommended = Vec::new();
    for reference in [ECHO, &reads_oddly] {
        let site = echo(reference, ECHO);
        let advice = site.succeed("lint a");
        let is_drafted = || site.spawn("init a").wait().success();
        let generated = site.succeed("tests generate a --dry-run");
        let works = [!generated.contains("no new valid input"), is_drafted()];
        let named = ["proofmark tests generate", "proofmark init"].map(|it| advice.contains(it));
        assert_eq!(named, works, "{advice}");
        recommended.push(named);
    }
    assert_eq!(recommended, [[true; 2], [false; 2]]);
}
