//! The teacher's own files, under the names and in the encodings that they were really saved with.

use proofmark_course::Assignment;

use super::*;

const CLEAN: Tree = &[
    ("course.toml", b"[limits]\ncpu_seconds = 1\n"),
    ("a/assignment.toml", b"[tests]\nweights = { 1 = 3 }\n"),
    ("a/input.ctd", b"INT(1, 9) NEWLINE\n"),
    ("a/provided/a.h", b"int f(void);\n"),
    ("a/tests/1.in", b"1\n"),
    ("a/tests/1.out", "é\n".as_bytes()),
    ("a/tests/1.args", b"-n 3\n"),
    ("a/tests/1.files/data.txt", b"a\nb\n"),
    ("a/submissions/ana.c", C),
    ("a/overrides.csv", b"submission,score,reason\nana,7,why\n"),
];

/// [`CLEAN`] with `from` replaced in its paths.
fn renamed(from: &str, to: &str) -> TempDir {
    let rename = |(name, bytes): &(&str, &'static [u8])| (name.replace(from, to), *bytes);
    let files: Vec<_> = CLEAN.iter().map(rename).collect();
    course(&Vec::from_iter(files.iter().map(|it| (&*it.0, it.1))))
}

fn stop(root: &TempDir) -> String {
    let loaded = load(root.path(), &MemoryBlobs::default(), true);
    loaded.unwrap_err().to_string()
}

fn beside_clean(files: Tree) -> Entry {
    entry(&[CLEAN, files].concat())
}

#[test]
fn a_name_that_can_mean_only_one_thing_is_read() {
    let clean = entry(CLEAN);
    for (from, to) in [
        ("tests", "Tests"),
        ("tests", "test"),
        ("tests", "test_cases"),
        ("provided", "Provided"),
        ("submissions", "Submission"),
        ("assignment.toml", "assignment.toml.txt"),
        ("assignment.toml", "Assignment.TOML"),
        ("course.toml", "course.toml.toml"),
        ("input.ctd", "inputs.ctd.txt"),
        ("overrides.csv", "Override.csv"),
    ] {
        let mut read = loaded(&renamed(from, to)).entries.remove(0);
        let warnings = std::mem::take(&mut read.warnings);
        assert!(
            warnings.len() == 1 && warnings[0].contains(to),
            "{warnings:?}"
        );
        // These name each file as it was saved.
        read.register.files.clone_from(&clean.register.files);
        assert_eq!(read, clean, "{to}");
    }
}

#[test]
fn a_name_that_is_only_close_stops_the_load() {
    for (from, to) in [
        ("tests", "tets"),
        ("tests", "public_tests"),
        ("provided", "provide"),
        ("submissions", "submisions"),
        ("assignment.toml", "asignment.toml"),
        ("assignment.toml", "assignment (1).toml"),
        ("assignment.toml", "assignment.txt"),
        ("course.toml", "course.tml"),
        ("input.ctd", "input.cdt"),
        ("overrides.csv", "overrides.xlsx"),
        ("1.out", "1.otu"),
    ] {
        let message = stop(&renamed(from, to));
        assert!(message.contains(to), "{message}");
    }
    assert!(stop(&course(&[("a/tests.zip", b"")])).contains("tests.zip"));
    assert!(stop(&course(&[("a/tests/eingabe1.txt", b"1")])).contains("eingabe1.txt"));
}

#[test]
fn ordinary_neighbours_change_nothing() {
    let neighbours: Tree = &[
        ("a/reference", b"\x7fELF"),
        ("a/reference.py", b""),
        ("a/references/paper.pdf", b""),
        ("a/assignment.txt", b"Add two numbers."),
        ("a/assignment.html", b"<p>"),
        ("a/input.txt", b"1 2"),
        ("a/tests.zip", b""),
        ("a/tests_old/1.in", b""),
        ("a/texts/poem.txt", b""),
        ("a/expected.toml", b"[ana]\nscore = 1"),
        ("a/roster_2029.csv", b""),
    ];
    assert_eq!(beside_clean(neighbours), entry(CLEAN));
    assert_eq!(entry(&neighbours[..6]), entry(&[]));
    let root = course(&[
        ("test/reference.c", C),
        ("test/tests/1.in", b""),
        ("problems.yaml", b"- id: a"),
        ("scripts/test/run.sh", b""),
    ]);
    assert_eq!(loaded(&root).entries.len(), 2);
}

#[test]
fn what_is_ignored_and_may_have_been_meant_marks_every_row() {
    let wide: &[u8] = b"1\0\n\0";
    for (file, bytes) in [
        ("Tests/2.in", C),
        ("tests_hidden/2.in", C),
        ("tests/data.csv", C),
        ("tests/2.in", wide),
    ] {
        let attention = beside_clean(&[(&format!("a/{file}"), bytes)])
            .assignment
            .attention;
        assert!(attention[0].contains(&file[..6]), "{attention:?}");
    }
    for file in ["1.in", "inputs/1.txt", "cases/input1.txt"] {
        let attention = entry(&[(&format!("a/{file}"), C)]).assignment.attention;
        assert!(attention[0].contains(file), "{attention:?}");
    }
    let attention = loaded(&renamed("assignment.toml", "settings.toml"))
        .entries
        .remove(0);
    assert!(attention.assignment.attention[0].contains("settings.toml"));
}

#[test]
fn files_in_utf16_read_as_clean_ones() {
    let clean = entry(CLEAN).assignment;
    for (name, bytes) in CLEAN.iter().filter(|it| !it.0.contains("ana.c")) {
        let is_code = name.ends_with(".h") || name.ends_with(".ctd");
        let text = str::from_utf8(bytes).unwrap();
        let text = text.replace('\n', if is_code { "\n" } else { "\r\n" });
        let units = || [0xfeff].into_iter().chain(text.encode_utf16());
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let saved: Vec<_> = units().flat_map(to_bytes).collect();
            assert_eq!(beside_clean(&[(name, &saved)]).assignment, clean, "{name}");
        }
    }
    check_mistake("a/assignment.toml", b"[\0s\0", ":1", "UTF-8");
    check_mistake("a/input.ctd", b"E\0O\0F\0", ":1", "UTF-8");
}

#[test]
fn line_ends_that_are_meant_are_kept() {
    let stdin = |files: Tree| {
        let files = [&[("a/tests/1.in", &b"1\r\n"[..])], files].concat();
        entry(&files).assignment.tests[0].stdin
    };
    let settings = "a/assignment.toml";
    assert_eq!(stdin(&[]), Digest::of(b"1\n"));
    let ways: [Tree; 3] = [
        &[(settings, b"tests.verbatim = ['1']")],
        &[("a/input.ctd", br#"STRING("1\r") NEWLINE"#)],
        &[
            (settings, b"output.compare = 'exact'"),
            ("a/tests/1.out", b"1\r\n"),
        ],
    ];
    assert_eq!(ways.map(stdin), [Digest::of(b"1\r\n"); 3]);
}

fn package(problem: &str, files: &[(&str, &str)]) -> Assignment {
    let named = [("problem.yaml", problem)]
        .into_iter()
        .chain(files.iter().copied());
    let named: Vec<_> = named
        .map(|(name, text)| (format!("a/{name}"), text))
        .collect();
    entry(&Vec::from_iter(
        named.iter().map(|it| (&*it.0, it.1.as_bytes())),
    ))
    .assignment
}

#[test]
fn a_packages_tests_inherit_their_settings() {
    let assignment = package(
        "problem_format_version: 2025-09\nconstants: { eps: { value: 1e-3 }, n: 9 }",
        &[
            (
                "data/secret/test_group.yaml",
                "args: [1.50]\noutput_validator_args: [float_tolerance, '{{eps}}']",
            ),
            ("data/secret/a/1.in", ""),
            ("data/secret/a/1.ans", "1"),
            ("data/secret/a/1.out", "2"),
            ("data/secret/b.in", ""),
            ("data/secret/b.yaml", "args: [two words]"),
            ("data/secret/b.files/c.yaml", ""),
            ("data/invalid_input/1.in", ""),
            ("include/default/words.txt", ""),
            ("input_validators/v.ctd", "INT(1, {{n}})"),
        ],
    );
    let tests = assignment.tests.iter();
    let tests = tests.map(|it| format!("{} {:?} {:?}", it.name, it.argv, it.files.keys()));
    let expected = [
        r#"secret/a/1 ["1.50"] ["words.txt"]"#,
        r#"secret/b ["two words"] ["c.yaml", "words.txt"]"#,
    ];
    assert_eq!(Vec::from_iter(tests), expected);
    assert_eq!(assignment.settings.output.float_tolerance, Some(1e-3));
    assert_eq!(assignment.grammar, Some(Digest::of(b"INT(1, 9)")));
    assert_eq!(
        (assignment.package, assignment.attention),
        Default::default()
    );
}

#[test]
fn a_scoring_problem_weighs_its_tests() {
    let weigh = |problem: &str, file: &str, [a, b]: [&str; 2]| {
        let [in_a, in_b] = ["a", "b"].map(|group| format!("data/secret/{group}/{file}"));
        let tests = [
            "data/sample/1.in",
            "data/secret/a/1.in",
            "data/secret/b/1.in",
            "data/secret/b/2.in",
        ];
        let files = [&tests.map(|it| (it, ""))[..], &[(&in_a, a), (&in_b, b)]].concat();
        let assignment = package(problem, &files);
        let weights = assignment.settings.tests.weights.iter().map(|it| it.1);
        (Vec::from_iter(weights), assignment.attention.len())
    };
    let current = |b| {
        weigh(
            "problem_format_version: 2025-09\ntype: [scoring]",
            "test_group.yaml",
            ["max_score: 30", b],
        )
    };
    let weights = vec![0.0, 30.0, 35.0, 35.0];
    assert_eq!(
        current("max_score: 70\nscore_aggregation: sum"),
        (weights.clone(), 0)
    );
    assert_eq!(current("max_score: 70"), (weights, 1));
    let legacy = weigh(
        "type: scoring",
        "testdata.yaml",
        ["accept_score: 5", "accept_score: 2.5"],
    );
    assert_eq!(legacy, (vec![1.0, 5.0, 2.5, 2.5], 0));
}

#[test]
fn what_a_package_asks_in_vain_refuses_it() {
    let validator = |name| [(name, "")];
    let cases: [(&str, &[_], &str); 5] = [
        ("type: [scoring, multi-pass]", &[], "multi-pass"),
        (
            "type: submit-answer\nlimits:\n#  memory: 1",
            &[],
            "submit-answer",
        ),
        ("validator_flags: float_tolerance", &[], "needs a tolerance"),
        (
            "validation: custom",
            &validator("output_validators/v/v.py"),
            "not written in C",
        ),
        (
            "# name: Sum",
            &validator("output_validator/run"),
            "`run` script",
        ),
    ];
    for (problem, files, words) in cases {
        let refusal = package(problem, files).package.refusal.unwrap();
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn a_limit_of_a_package_that_is_no_number_stops_the_load() {
    check_mistake(
        "a/problem.yaml",
        b"limits: { time_limit: 2s }",
        "",
        "`time_limit` is not a number",
    );
    check_mistake(
        "a/problem.yaml",
        b"limits: { memory: 1 GiB }",
        "",
        "`memory` is not a number",
    );
    let seconds = |file| package("", &[file]).settings.limits.cpu_seconds;
    let files = [
        (".timelimit", "1,5\n"),
        ("domjudge-problem.ini", "name='a'\ntimelimit='1.5'"),
    ];
    assert_eq!(files.map(seconds), [1.5; 2]);
    assert!(
        stop(&course(&[
            ("a/problem.yaml", b""),
            ("a/.timelimit", b"2 s")
        ]))
        .contains("`timelimit`")
    );
}

#[test]
fn a_weight_for_a_mistyped_test_marks_every_row_unless_it_is_the_courses() {
    for (file, marks) in [("a/assignment.toml", 1), ("course.toml", 0)] {
        let entry = entry(&[
            ("a/tests/large.in", b""),
            (file, b"tests.weights = { lagre = 3 }"),
        ]);
        assert_eq!(entry.assignment.attention.len(), marks);
        assert!(entry.warnings[0].contains("`lagre`"));
    }
}
