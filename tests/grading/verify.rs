//! `proofmark verify`, as a user runs it.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use proofmark_testbed::{Site, assert_holds};
use walkdir::WalkDir;

const LIST: &str = "INT(1, 1000, n) NEWLINE REP(n, SPACE) INT(-1000, 1000) END NEWLINE";
const SUM: &str = r#"int n, x, sum = 0; scanf("%d", &n);
for (int i = 0; i < n; i++) { scanf("%d", &x); sum += x; }
printf("sum %d\n", sum);"#;
const ECHO: &str = r#"int x; scanf("%d", &x); printf("%d\n", x);"#;

/// Its body starts on line 3.
fn program(body: &str) -> String {
    format!("#include <stdio.h>\nint main(void) {{\n{body}\n}}\n")
}

/// A folder to run in, whose `ex/` is an assignment.
struct Course(Site);

struct Printed {
    status: i32,
    text: String,
}

impl Course {
    fn new(reference: &str, files: &[(&str, &str)]) -> Self {
        let course = Self(Site::new());
        course.write("ex/reference.c", &program(reference));
        course.write("course.toml", "[budget]\ncheck = 0.1\nproof = 3\n");
        files
            .iter()
            .for_each(|(path, text)| course.write(path, text));
        course
    }

    fn write(&self, path: &str, text: &str) {
        self.0.write(path, text);
    }

    fn files(&self) -> BTreeSet<PathBuf> {
        let entries = WalkDir::new(self.0.path("")).into_iter();
        entries.map(|entry| entry.unwrap().into_path()).collect()
    }

    fn verify_in(&self, folder: &str, args: &[&str]) -> Printed {
        let output = self
            .0
            .command()
            .arg("verify")
            .args(args)
            .current_dir(self.0.path(folder))
            .output()
            .unwrap();
        Printed {
            status: output.status.code().unwrap(),
            text: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        }
    }

    fn verify(&self, args: &[&str]) -> Printed {
        self.verify_in(".", args)
    }

    /// All that the first commands under "to reproduce" print.
    fn reproduce(&self, told: &Printed) -> String {
        let (_, rest) = told.text.split_once("to reproduce:\n").unwrap();
        let commands = format!("ulimit -t 20\n{}", rest.split("\n\n").next().unwrap());
        let output = Command::new("sh")
            .args(["-c", &commands])
            .current_dir(self.0.path(""))
            .env("ASAN_OPTIONS", "hard_rss_limit_mb=512")
            .output()
            .unwrap();
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into()
    }
}

impl Printed {
    #[track_caller]
    fn says(&self, status: i32, parts: &[&str]) {
        assert_eq!(self.status, status, "{}", self.text);
        assert_holds(&self.text, parts);
    }
}

#[test]
fn an_alignment_is_told_in_the_programs_own_names_and_nothing_is_written() {
    let down = r#"int left, value, total = 0; scanf("%d", &left);
        while (left-- > 0) { scanf("%d", &value); total += value; } printf("sum %d\n", total);"#;
    let course = Course::new(SUM, &[("ex/input.ctd", LIST), ("ana.c", &program(down))]);
    let before = course.files();
    let told = course.verify(&["ex/reference.c", "ana.c"]);
    told.says(
        0,
        &[
            "method: alignment",
            "assumes: ",
            "sub.total",
            "ref.sum",
            "used: ex/reference.c, ex/input.ctd, course.toml",
        ],
    );
    assert!(told.text.starts_with("proved: "));
    assert_eq!(course.files(), before);

    let limited = course.verify(&["ex", "ana.c", "--methods", "exhaustive"]);
    limited.says(4, &["bounded: ", "bound: no difference"]);
}

/// Only running every input relates the two ways to count, and the submission is too slow for that.
#[test]
fn a_proof_through_an_alternative_shows_both_steps() {
    let counting =
        |counter| format!(r#"int n, k = 0; scanf("%d", &n); {counter} printf("%d", k);"#);
    let paired = counting("for (int d = 1; d * d <= n; d++) if (n % d == 0) k += 1 + (d * d < n);");
    let single = counting("for (int d = 1; d <= n; d++) if (n % d == 0) k++;");
    let slow = format!("{single} for (int i = 0; i < 600000; i++);");
    let course = Course::new(
        &paired,
        &[
            ("ex/input.ctd", "INT(1, 3000)"),
            ("ex/assignment.toml", "[budget]\nproof = 5\n"),
            ("ex/alternatives/single.c", &program(&single)),
            ("ana.c", &program(&slow)),
        ],
    );
    let steps = [
        "step 1: alternatives/single.c",
        "step 2: ",
        "method: alignment",
    ];
    course.verify(&["ex", "ana.c"]).says(0, &steps);
}

#[test]
fn a_wrong_output_is_marked_reproduced_and_the_same_as_in_grade() {
    let wrong = program(r#"int x; scanf("%d", &x); printf("%d \n", x == -17 ? -18 : x);"#);
    let course = Course::new(
        ECHO,
        &[
            ("ex/input.ctd", "INT(-20, 20) NEWLINE"),
            ("ex/submissions/o'neil $x.c", &wrong),
        ],
    );
    let told = course.verify(&["ex", "ex/submissions/o'neil $x.c"]);
    told.says(
        3,
        &[
            "refuted: a wrong result",
            "input:\n      1 | \"-17\\n\"\n",
            "expected:\n      1 | \"-17\\n\"\n        |    ^\n",
            "actual:\n      1 | \"-18 \\n\"\n        |    ^\n",
        ],
    );
    assert_eq!(course.reproduce(&told), "-18 \n");
    let graded = course.0.grade("ex", "out", &["--jobs", "proof"]);
    assert_eq!(graded.rows[0]["proof"]["witness"]["stdin"], "-17\n");
}

#[test]
fn a_fault_is_shown_at_its_line_with_the_input_saved() {
    let faulty = program(
        "int x, seen[9] = {0}; scanf(\"%d\", &x);\n\tseen[x] = 1;\nprintf(\"%d\\n\", x * seen[x]);",
    );
    let course = Course::new(
        ECHO,
        &[
            ("valid.ctd", "INT(0, 9)"),
            ("bob/src/main.c", &faulty.replace('\n', "\r\n")),
        ],
    );
    let told = course.verify(&[
        "ex/reference.c",
        "bob/",
        "--input-ctd",
        "valid.ctd",
        "--save-input",
        "failing.txt",
    ]);
    told.says(
        3,
        &[
            "refuted: undefined behaviour",
            "main.c: line 4 writes seen[9]",
            "4 | seen[x] = 1;\n",
            "< failing.txt",
            "check: 1 finding",
        ],
    );
    assert_eq!(fs::read(course.0.path("failing.txt")).unwrap(), b"9");
    assert!(course.reproduce(&told).contains("bob/src/main.c:4:"));
}

#[test]
fn without_a_grammar_the_tests_tell_what_is_valid() {
    let course = Course::new(
        ECHO,
        &[
            ("ex/same.c", &program(ECHO)),
            ("ex/seven.c", &program(r#"puts("7");"#)),
        ],
    );
    let advice = ["note: there is no input.ctd", "--input-ctd"];
    let untested = course.verify_in("ex", &["reference.c", "seven.c"]);
    untested.says(
        4,
        &[
            "unknown: ",
            "not compared at all",
            "../course.toml",
            advice[1],
        ],
    );
    course.write("ex/tests/five.in", "5\n");
    course
        .verify(&["ex", "ex/same.c"])
        .says(0, &[advice[0], "inferred from the tests"]);
    let told = course.verify(&["ex", "ex/seven.c"]);
    told.says(
        3,
        &["tests: 0 of 1 passed", "< ex/tests/five.in", advice[0]],
    );
    assert_eq!(course.reproduce(&told), "7\n");
}

#[test]
fn a_reference_may_be_named_in_several_ways() {
    let course = Course::new(
        ECHO,
        &[
            ("ex/input.ctd", "INT(1, 2)"),
            ("ex/starter/reference.c", ""),
            ("ex/model/main.c", &program(ECHO)),
            ("ana/main.c", &program(ECHO)),
        ],
    );
    for (folder, args, used) in [
        ("ex", [".", "../ana"], "used: ./reference.c, ./input.ctd"),
        (
            "ana",
            ["../ex/model", "."],
            "used: ../ex/model, ../ex/input.ctd",
        ),
    ] {
        course.verify_in(folder, &args).says(0, &[used]);
    }
}

#[test]
fn the_assignments_files_count_as_in_grade() {
    let course = Course::new(
        "int ask(void); printf(\"Twice: %d\\n\", 2 * ask());",
        &[
            ("ex/input.ctd", "INT(1, 5)"),
            (
                "ex/provided/ask.c",
                "#include <stdio.h>\nint ask(void) { int x; printf(\"x? \"); scanf(\"%d\", &x); return x; }",
            ),
            ("ex/assignment.toml", "[output]\npattern = ': (\\d+)'\n"),
            ("ex/strict.c", "int main(void) { return 42; }"),
            ("lenient.toml", "[output]\nchecker = 'strict.c'\n"),
            ("ana.h", "int ask(void);"),
            (
                "ana.c",
                &program("#include \"ana.h\"\nprintf(\"Result: %d\\n\", ask() + 1);"),
            ),
        ],
    );
    let told = course.verify(&["ex", "ana.c"]);
    told.says(3, &["`pattern` takes [\"4\"]", "`pattern` takes [\"3\"]"]);
    assert_eq!(course.reproduce(&told), "x? Result: 3\n");
    course
        .verify(&["ex", "ana.c", "--settings", "lenient.toml"])
        .says(4, &["lenient.toml"]);
}

#[test]
fn a_function_in_an_archive_is_refuted_by_its_arguments() {
    let settings = "[function]\nname = 'half'\nrequires = 'n >= -3 && n <= 3'\n\
                    [[property]]\nname = 'odd'\nforall = 'int a'\nrequires = 'a > 0 && a < 9'\nensures = 'half(a) <= a'\n";
    let course = Course::new(
        "",
        &[
            ("ex/reference.c", "int half(int n) { return n / 2; }"),
            ("ex/assignment.toml", settings),
        ],
    );
    let mut zip = zip::ZipWriter::new(fs::File::create(course.0.path("carla.zip")).unwrap());
    zip.start_file("half.c", zip::write::SimpleFileOptions::default())
        .unwrap();
    zip.write_all(b"int half(int n) { return n == -3 ? -2 : n / 2; }")
        .unwrap();
    zip.finish().unwrap();
    let told = course.verify(&["ex", "carla.zip"]);
    told.says(3, &["cases = [{ n = -3 }]", "property `odd` "]);
    assert!(!told.text.contains("input.ctd"));
}

#[test]
fn a_students_text_is_never_a_control_code_or_a_heading() {
    let name = "-\x1b[2J\nproved: x.c";
    let noisy = program("puts(\"\\033]0;title\\a\\r\u{202e}\\nproved: all\");");
    let broken = program("\x1b[31m /* \u{9b} */ oops;");
    let course = Course::new(ECHO, &[("ex/input.ctd", "INT(1, 2)")]);
    for (source, verdict) in [(noisy, "refuted: "), (broken, "not built: ")] {
        course.write(name, &source);
        let told = course.verify(&["ex", "--", name]);
        told.says(3, &[verdict]);
        let is_plain = |c: char| c == '\n' || !c.is_control() && c != '\u{202e}';
        assert!(
            told.text.chars().all(is_plain) && !told.text.contains("\nproved"),
            "{:?}",
            told.text
        );
        if verdict == "refuted: " {
            assert!(course.reproduce(&told).contains("proved: all\n"));
        }
    }
}

#[test]
fn a_mistake_names_the_users_own_file() {
    let course = Course::new(
        ECHO,
        &[
            ("ana.c", &program(ECHO)),
            ("bad.ctd", "INT(1, 5)\nNEWLIN"),
            ("bad.toml", "[limits]\ncpu_second = 1\n"),
            ("broken.c", "int main("),
            ("odd/1.exit", "none\n"),
            ("notes.txt", ""),
        ],
    );
    for (args, message) in [
        ("ex nobody.c", "cannot read nobody.c"),
        ("notes.txt ana.c", "notes.txt: this is not a C source"),
        (". ana.c", "this is a course"),
        ("ex ana.c --tests ana.c", "ana.c: this is not a folder"),
        ("ex ana.c --tests odd", "error: odd/1.exit"),
        ("ex ana.c --input-ctd bad.ctd", "error: bad.ctd:2: "),
        ("ex ana.c --settings bad.toml", "error: bad.toml:2: "),
        ("ex ana.c --course-settings bad.toml", "error: bad.toml:2: "),
        (
            "broken.c ana.c --assignment ex",
            "the reference does not build",
        ),
    ] {
        course
            .verify(&args.split(' ').collect::<Vec<_>>())
            .says(1, &[message]);
    }
    course
        .verify(&["ex", "notes.txt"])
        .says(3, &["rejected: ", "no C source"]);
    course.verify(&["ex"]).says(2, &["<SUBMISSION>"]);

    let linked = course.0.path("eve");
    fs::create_dir(&linked).unwrap();
    std::os::unix::fs::symlink(Path::new("../ex/reference.c"), linked.join("main.c")).unwrap();
    course.verify(&["ex", "eve"]).says(3, &["never followed"]);
}

#[test]
fn a_pair_is_never_late() {
    let late = "[late]\ndue = 2024-01-01T12:00:00Z\n";
    let course = Course::new(
        ECHO,
        &[
            ("ex/input.ctd", "INT(1, 9) NEWLINE"),
            ("ex/assignment.toml", late),
            ("ana.c", &program(ECHO)),
        ],
    );
    let told = course.verify(&["ex/reference.c", "ana.c"]);
    told.says(0, &["proved"]);
    assert!(!told.text.contains("[late]"), "{}", told.text);
}

#[test]
fn a_wrong_method_is_told_the_right_ones() {
    let course = Course::new(ECHO, &[("ana.c", &program(ECHO))]);
    let told = course.verify(&["ex/reference.c", "ana.c", "--methods", "alignmnet"]);
    told.says(2, &["possible values: unrolling,", "pdsc_synthesis"]);
}
