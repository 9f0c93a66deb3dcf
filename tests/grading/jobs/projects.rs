//! Project folders as students hand them in: which files make the program, and that every job sees the same one.

use proofmark_model::verdict::{CaseStatus, Proof};
use proofmark_plan::TestNotes;
use proofmark_runner::Variant;

use super::*;

const MAIN: &str = "#include <stdio.h>\nint twice(int);\n\
    int main(void) { int n; scanf(\"%d\", &n); printf(\"%d\\n\", twice(n)); return 0; }\n";
const RIGHT: &str = "int twice(int n) { return 2 * n; }\n";
const WRONG: &str = "int twice(int n) { return 3 * n; }\n";
/// It passes the test.
const SUBTLY_WRONG: &str = "int twice(int n) { return n == 77 ? 0 : 2 * n; }\n";
const HELLO: &str = "#include <stdio.h>\nint main(void) { puts(\"hello\"); }\n";

fn doubling() -> Assignment {
    Assignment {
        reference: files(&[("reference.c", &format!("{MAIN}{RIGHT}"))]),
        tests: vec![test("4\n", None)],
        grammar: Some(blob("INT(0, 99) NEWLINE")),
        ..Assignment::default()
    }
}

fn subject(assignment: &Assignment, files: Files) -> Subject {
    Subject {
        assignment: stored(assignment),
        prepared: ready(assignment).0,
        files,
    }
}

fn tested(subject: &Subject) -> (Build, bool, TestNotes) {
    let job = Job::Test {
        subject: subject.clone(),
        run: true,
    };
    match RUNNER.run(&job, &*BLOBS).unwrap().outcome {
        Outcome::Test {
            build,
            tests,
            notes,
            ..
        } => (build, tests.passed == tests.total, notes),
        other => panic!("{other:?}"),
    }
}

fn with_files(subject: &Subject, contents: &[(&str, &str)]) -> Subject {
    Subject {
        files: files(contents),
        ..subject.clone()
    }
}

fn proof(subject: Subject) -> Proof {
    let job = Job::Proof {
        artifacts: Default::default(),
        subject,
        methods: Vec::new(),
        settled: None,
    };
    match RUNNER.run(&job, &*BLOBS).unwrap().outcome {
        Outcome::Proof(proofs) => proofs.proof,
        other => panic!("{other:?}"),
    }
}

fn error(contents: &[(&str, &str)]) -> String {
    let built = context(&doubling()).build(&files(contents), Variant::Plain);
    built.unwrap().unwrap_err().to_string()
}

#[test]
fn a_file_that_is_not_needed_changes_nothing() {
    let base = subject(&doubling(), Files::new());
    let includer = format!("#include \"UTIL.C\"\n{MAIN}");
    for (extra, not_compiled) in [
        (("main copy.c", MAIN), "main copy.c"),
        (("backup/util.c", RIGHT), "backup/util.c"),
        (("tempCodeRunnerFile.c", HELLO), "tempCodeRunnerFile.c"),
        (("notes.c", "remember to scanf(\"%d"), "notes.c"),
        (("more.c", "void f(void); void g(void) { f(); }"), "more.c"),
        (("main.c", &includer), "util.c"),
    ] {
        let project = with_files(&base, &[("main.c", MAIN), ("util.c", RIGHT), extra]);
        let is_included = extra.1 == includer;
        let notes = TestNotes {
            not_compiled: vec![not_compiled.into()],
            unused: Vec::from_iter((!is_included).then(|| not_compiled.into())),
            ..TestNotes::default()
        };
        assert_eq!(tested(&project), (Build::Ok, true, notes), "{extra:?}");
    }
}

#[test]
fn a_choice_between_different_files_is_made_by_likelihood_and_told() {
    let base = subject(&doubling(), Files::new());
    let (right, wrong) = (format!("{MAIN}{RIGHT}"), format!("{MAIN}{WRONG}"));
    for (graded, other, passes) in [
        (("sum.c", &*right), ("main.c", HELLO), true),
        (("main.c", &wrong), ("old/main.c", &right), false),
        (("ex.c", &right), ("ex - Kopie.c", &wrong), true),
    ] {
        let (build, passed, notes) = tested(&with_files(&base, &[graded, other]));
        assert_eq!((build, passed), (Build::Ok, passes), "{graded:?}");
        let told = format!("`{}` was graded, and not `{}`", graded.0, other.0);
        assert_holds(&notes.attention.concat(), &[&told]);
    }
    let unfinished = [("ex.c", "int mian() {"), ("ex - Copy.c", &right)];
    let (.., notes) = tested(&with_files(&base, &unfinished));
    assert_holds(&notes.attention.concat(), &["`ex.c` was left out"]);
    let helpers = [("main.c", MAIN), ("util.c", RIGHT), ("util_old.c", WRONG)];
    let (_, passed, notes) = tested(&with_files(&base, &helpers));
    assert!(passed);
    assert_holds(&notes.attention.concat(), &["`twice`", "util_old.c"]);
}

#[test]
fn a_needed_file_that_is_broken_fails_the_build_with_its_own_error() {
    let broken = "int twice(int n) { return 2 * n }";
    let message = error(&[("main.c", MAIN), ("util.c", broken), ("notes.c", "?")]);
    assert!(message.contains("util.c:1:") && !message.contains("notes.c"));

    let (whole, unfinished) = (format!("{MAIN}{RIGHT}"), format!("{MAIN}{broken}"));
    let message = error(&[("main.c", &unfinished), ("main - Copy.c", &whole)]);
    assert_holds(&message, &["main.c:4:"]);

    let message = error(&[("main.c", MAIN), ("util.c", "int twice(int n { }")]);
    assert_holds(&message, &["undefined reference", "util.c:1:"]);
}

#[test]
fn a_linkers_message_names_the_students_files() {
    let both = format!("{MAIN}int count = 1;");
    let helper = format!("{RIGHT}int count = 2;");
    for (contents, parts) in [
        (&[("src/ex.c", MAIN)][..], &["src/ex.c:", "twice"][..]),
        (&[("ex.c", RIGHT)], &["no function `main` in `ex.c`"]),
        (
            &[("a/ex.c", &both), ("b/ex.c", &helper)],
            &["multiple definition", "a/ex.c:", "b/ex.c:"],
        ),
    ] {
        let message = error(contents);
        assert_holds(&message, parts);
        assert!(!message.contains("program.o") && !message.contains("proofmark-object"));
    }
}

#[test]
fn the_proof_speaks_of_the_program_that_was_built() {
    let base = subject(&doubling(), Files::new());
    let main = format!("#include \"Util.h\"\n{MAIN}");
    let project = |helper, stray| {
        let contents = [
            ("src/main.c", &*main),
            ("include/util.h", "int twice(int);"),
            ("src/util.c", helper),
            ("old/util.c", stray),
        ];
        proof(with_files(&base, &contents))
    };
    assert!(matches!(project(RIGHT, SUBTLY_WRONG), Proof::Proved { .. }));
    assert!(matches!(project(SUBTLY_WRONG, RIGHT), Proof::Refuted(_)));
}

#[test]
fn provided_sources_are_linked_as_a_library_is() {
    let main = MAIN.replace("twice", "answer");
    let library = format!("{SUBTLY_WRONG}int answer(int n) {{ return twice(n); }}");
    let mut assignment = doubling();
    assignment.provided = files(&[("library.c", &library)]);
    assignment.reference = files(&[("reference.c", &format!("{main}{RIGHT}"))]);
    let base = subject(&assignment, Files::new());
    let own = with_files(&base, &[("main.c", &main), ("own.c", RIGHT)]);
    assert!(matches!(proof(own), Proof::Proved { .. }));
    let without = with_files(&base, &[("main.c", &main)]);
    assert!(matches!(proof(without), Proof::Refuted(_)));
}

#[test]
fn the_provided_main_replaces_the_students_and_keeps_its_functions() {
    let mut assignment = doubling();
    let driver = format!("int same(int n) {{ return n; }}\n{MAIN}");
    let driver = driver.replace("twice(n)", "same(twice(n))");
    assignment.provided = files(&[("driver.c", &driver)]);
    assignment.reference = files(&[("reference.c", RIGHT)]);
    let own = format!("{HELLO}{RIGHT}int same(int n) {{ return 0; }}");
    let subject = subject(&assignment, files(&[("ex.c", &own)]));
    assert_eq!(tested(&subject), (Build::Ok, true, TestNotes::default()));
    assert!(matches!(proof(subject), Proof::Proved { .. }));
}

#[test]
fn a_function_is_found_beside_a_copy_and_a_scrap() {
    let function = r#"{"name": "twice", "cases": [{"n": 4}]}"#;
    let mut assignment = Assignment {
        reference: files(&[("reference.c", RIGHT)]),
        ..Assignment::default()
    };
    assignment.settings.function = Some(serde_json::from_str(function).unwrap());
    let contents = [("a scrap.c", "?"), ("ex (1).c", RIGHT), ("ex.c", RIGHT)];
    let (build, passed, notes) = tested(&subject(&assignment, files(&contents)));
    assert_eq!((build, passed), (Build::Ok, true));
    assert_eq!(notes.not_compiled, ["a scrap.c", "ex (1).c"]);
}

#[test]
fn a_repaired_comment_cannot_hide_a_line_directive() {
    let text = [b"// \x94\\\n#line 5\n", MAIN.as_bytes(), RIGHT.as_bytes()].concat();
    let files = Files::from([("ex.c".into(), blob(text))]);
    let verdict = proof(subject(&doubling(), files));
    assert!(matches!(verdict, Proof::Unknown { cause, .. } if cause.contains("#line")));
}

#[test]
fn a_source_that_is_not_text_is_named() {
    let wide: String = MAIN.chars().flat_map(|it| [it, '\0']).collect();
    let (build, _, notes) = tested(&subject(&doubling(), files(&[("ex.c", &wide)])));
    assert!(matches!(build, Build::Error { message } if message.starts_with("error: `ex.c`")));
    assert_holds(&notes.attention.concat(), &["UTF-8"]);
}

#[test]
fn only_a_right_answer_after_another_prompt_is_noted() {
    let asking = |prompt, answer| format!("printf(\"{prompt}\"); puts(\"{answer}\");");
    let assignment = assignment(&asking("Height: ", "#"));
    for (answer, expected) in [("#", true), ("##", false)] {
        let (.., notes) = tested(&subject(&assignment, program(&asking("Size? ", answer))));
        assert_eq!(notes.fails_by_prompts, expected);
    }
}

#[test]
fn an_expected_file_that_is_not_text_is_compared_byte_for_byte() {
    let writing =
        |text: &str| format!(r#"fwrite("{text}", 1, sizeof "{text}" - 1, fopen("made", "w"));"#);
    for (expected, right, nearly, status) in [
        (
            &b"\x01\x00 \n"[..],
            r"\1\0 \n",
            r"\1\0\n",
            CaseStatus::WrongOutput,
        ),
        (
            b"P5\n\xff ",
            r"P5\n\377 ",
            r"P5\n\377\n",
            CaseStatus::WrongOutput,
        ),
        (b"caf\xe9\n", r"caf\351\n", r"caf\351 ", CaseStatus::Pass),
    ] {
        let mut assignment = assignment(&writing(right));
        assignment.tests[0].expect = Files::from([("made".into(), blob(expected))]);
        let written = program(&writing(nearly));
        assert_eq!(case(&assignment, written).status, status, "{nearly}");
    }
}
