//! What builds, and what is said when it does not.

use proofmark_model::Input;
use proofmark_model::verdict::CaseStatus::{Crash, Pass};
use proofmark_runner::{BuildFailure, Generated, Variant};
use proofmark_sandbox::Ending;

use super::*;

const HI: &str = r#"puts("hi");"#;

fn failure(assignment: &Assignment, files: &Files) -> BuildFailure {
    context(assignment)
        .build(files, Variant::Plain)
        .unwrap()
        .unwrap_err()
}

#[test]
fn gold_links_where_it_is_installed() {
    let installed = std::process::Command::new("/usr/bin/ld.gold")
        .arg("--version")
        .output()
        .is_ok();
    assert_holds(
        RUNNER.toolchain(),
        &[
            "proofmark ",
            "gcc ",
            "Z3 ",
            if installed { "ld.gold" } else { "ld." },
        ],
    );
}

#[test]
fn sources_build_as_editors_save_them() {
    let clean = source(HI);
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let latin1 = [b"/* \xdcbung */\n", clean.as_bytes()].concat();
    for bytes in [windows.into_bytes(), latin1] {
        assert_eq!(
            case(
                &assignment(HI),
                Files::from([("main.c".into(), blob(bytes))])
            )
            .status,
            Pass
        );
    }
}

#[test]
fn any_file_name_is_only_a_name() {
    // `class` is no name in C++, and `options.c` is what `@options.c` would read.
    let main = source(r#"int class = 0; puts("hi"); return class;"#);
    for name in [
        "MAIN.C",
        "-o.c",
        "@options.c",
        "-d/@options.c",
        "my program (1).c",
        "übung.c",
    ] {
        let submission = files(&[(name, &main), ("options.c", "/* --no-such-option */")]);
        assert_eq!(case(&assignment(HI), submission).status, Pass, "{name}");
    }
}

#[test]
fn impossible_names_and_missing_sources_are_rejected() {
    let submissions = [
        files(&[("../a.c", "")]),
        files(&[("a.c", ""), ("a.c/b.c", "")]),
        files(&[(&format!("{}.c", "a".repeat(300)), "")]),
        files(&[("a.h", "")]),
    ];
    for submission in submissions {
        assert!(matches!(
            failure(&assignment(HI), &submission),
            BuildFailure::Rejected(_)
        ));
    }
}

#[test]
fn globs_pick_the_sources() {
    let mut assignment = assignment(HI);
    assignment.settings.build.sources = vec!["ex1*.c".into()];
    assert_eq!(
        case(
            &assignment,
            files(&[("lab/ex1.c", &source(HI)), ("ex2.c", "broken")])
        )
        .status,
        Pass
    );
    assert_holds(
        &failure(&assignment, &files(&[("ex2.c", "")])).to_string(),
        &["ex1*.c"],
    );
}

#[test]
fn provided_files_replace_a_students_in_any_folder() {
    let calls = "#include <greet.h>\nint main(void) { greet(); }";
    let mut assignment = assignment("");
    assignment.reference = files(&[("reference.c", calls)]);
    assignment.provided = files(&[
        (
            "greet.h",
            "#pragma once\nstruct once { int a; };\nvoid greet(void);",
        ),
        (
            "greet.c",
            "#include <stdio.h>\nvoid greet(void) { puts(\"hi\"); }",
        ),
    ]);
    let main = format!("#include \"lib/greet.h\"\n{calls}");
    let submission = files(&[
        ("main.c", &main),
        ("lib/greet.h", "broken"),
        ("greet.c", "broken"),
    ]);
    assert_eq!(case(&assignment, submission).status, Pass);
}

#[test]
fn a_program_may_use_the_names_that_we_define() {
    let main = "#include <stdio.h>\nint time = 3;\nint write(void) { return puts(\"hi\"); }\nint main(void) { while (time-- > 2) write(); }";
    assert_eq!(
        case(&assignment(HI), files(&[("main.c", main)])).status,
        Pass
    );
}

#[test]
fn the_teachers_flags_apply() {
    let mut assignment = assignment("return !(argc && argv);");
    assignment.settings.build.flags = ["-Wall", "-Werror", "-ansi"].map(String::from).into();
    let message = failure(&assignment, &program("int unused; return 0;")).to_string();
    assert_holds(&message, &["main.c:6:5: error: unused variable"]);
}

#[test]
fn old_c_builds_on_any_gcc_unless_the_teacher_forbids_it() {
    let old = r#"
        int bool, true;
        twice(n) { return 2 * n; }
        int nothing() { return; }
        int greet();
        main() {
            int *pointer = 0L + twice(0);
            long *other = pointer;
            return greet(other == 0);
        }
        int greet(int really) { return really && puts("hi") < 0; }"#;
    let old = files(&[("main.c", old)]);
    let with = |flags: &[&str]| {
        let mut assignment = assignment(HI);
        assignment.settings.build.flags = flags.iter().map(|&flag| flag.into()).collect();
        assignment
    };
    for flags in [&["-std=gnu17", "-O1"][..], &[], &["-fpermissive"]] {
        assert_eq!(case(&with(flags), old.clone()).status, Pass, "{flags:?}");
    }
    for (flag, line) in [
        ("-pedantic-errors", "main.c:3:"),
        ("-Werror=return-type", "main.c:4:"),
    ] {
        let message = failure(&with(&[flag]), &old).to_string();
        let mut errors = message.lines().filter(|it| it.contains("error: "));
        assert!(errors.any(|it| it.starts_with(line)), "{message}");
    }
    let strict = with(&["-fpermissive", "-Werror"]);
    assert_eq!(case(&strict, program(HI)).status, Pass);
}

#[test]
fn the_teachers_flags_may_ask_for_sanitizers_or_a_static_program() {
    for flag in ["-fsanitize=address", "-static"] {
        let mut assignment = assignment(HI);
        assignment.settings.build.flags.push(flag.into());
        assert_eq!(case(&assignment, program(HI)).status, Pass);
        let overrun = program(r#"volatile char *p = malloc(argc); p[2] = 0; puts("hi");"#);
        assert_eq!(
            case(&assignment, overrun).status,
            if flag == "-static" { Pass } else { Crash }
        );
    }
}

#[test]
fn a_call_of_rand_is_seen_however_the_program_is_linked() {
    for flags in [
        &[][..],
        &["-s"],
        &["-static"],
        &["-static-pie"],
        &["-fuse-ld=bfd"],
    ] {
        let mut assignment = assignment(HI);
        assignment.settings.build.flags = flags.iter().map(|&flag| flag.into()).collect();
        let context = context(&assignment);
        let calls_rand = |body| {
            Some(
                context
                    .build(&program(body), Variant::Plain)
                    .unwrap()
                    .ok()?
                    .calls_rand,
            )
        };
        assert_eq!(
            [calls_rand(HI), calls_rand("return rand();")],
            [Some(false), Some(true)],
            "{flags:?}"
        );
    }
}

#[test]
fn messages_are_the_same_each_time_and_name_no_folder() {
    for broken in [
        program("void absent(void); absent();"),
        program("puts(1, 2);"),
        files(&[("a.c", "")]),
    ] {
        let message = failure(&assignment(HI), &broken).to_string();
        assert_eq!(message, failure(&assignment(HI), &broken).to_string());
        assert!(!message.is_empty() && !message.contains('/'), "{message}");
    }
}

#[test]
fn the_compiler_cannot_read_another_folder() {
    let course = tempfile::tempdir().unwrap();
    let reference = course.path().join("reference.c");
    std::fs::write(&reference, "the_secret_solution").unwrap();
    for (path, mode) in [(course.path(), 0o755), (&reference, 0o644)] {
        std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode)).unwrap();
    }
    let reference = reference.display();
    let thieves = [
        format!("#include \"{reference}\"\n"),
        format!("__asm__(\".incbin \\\"{reference}\\\"\");\nint main(void) {{}}"),
        format!("#line 1 \"{reference}\"\nan error, so that gcc quotes this line"),
        "#include \"/dev/stderr\"\n".into(),
    ];
    for thief in thieves {
        let message = failure(&assignment(HI), &files(&[("main.c", &thief)])).to_string();
        assert!(!message.contains("secret"), "{message}");
    }
}

#[test]
fn a_source_that_exhausts_the_compiler_is_an_error() {
    let doubling: String = (1..40)
        .map(|n| format!("#define M{n} M{0} M{0}\n", n - 1))
        .collect();
    let bombs = [
        format!("#define M0 1,\n{doubling}int a[] = {{ M39 }};"),
        "char a[1 << 30] = { 1 };\nint main(void) {}".into(),
    ];
    for bomb in bombs {
        let message = failure(&assignment(HI), &files(&[("main.c", &bomb)])).to_string();
        assert_holds(&message, &["compiling this takes more than"]);
    }
}

#[test]
fn a_student_cannot_blame_the_machine() {
    let main =
        "#error fatal error: x: No space left on device\n#include \"x: No space left on device\"\n";
    assert!(matches!(
        failure(&assignment(HI), &files(&[("main.c", main)])),
        BuildFailure::Error(_)
    ));
}

#[test]
fn preprocessing_follows_the_build() {
    let mut assignment = assignment(HI);
    assignment.settings.build.flags = vec!["-DSIZE=7".into(), "-g".into(), "-lpthread".into()];
    assignment.provided = files(&[("given.h", "int given;"), ("given.c", "")]);
    let units = context(&assignment)
        .preprocess(&files(&[("src/A.C", "#include \"given.h\"\nint a[SIZE];")]));
    let units = units.unwrap().unwrap();
    assert_eq!(
        units.iter().map(|unit| &unit.path).collect::<Vec<_>>(),
        ["src/A.C", "provided/given.c"]
    );
    let text = String::from_utf8_lossy(&units[0].text);
    assert_holds(
        &text,
        &["# 1 \"provided/given.h\"", "# 2 \"src/A.C\"", "int a[7];"],
    );
    assert!(!text.contains("proofmark-"), "{text}");
}

#[test]
fn a_kept_text_serves_only_the_same_files_and_flags() {
    let text = |size: &str, given: &str, own: &str| {
        let mut assignment = assignment(HI);
        assignment.settings.build.flags = vec![format!("-DSIZE={size}")];
        assignment.provided = files(&[("given.h", &format!("#define GIVEN {given}"))]);
        let source = format!("#include \"given.h\"\nint a[SIZE][GIVEN][{own}];");
        let units = context(&assignment).preprocess(&files(&[("a.c", &source)]));
        String::from_utf8(units.unwrap().unwrap().remove(0).text).unwrap()
    };
    for [size, given, own] in [
        ["1", "2", "3"],
        ["4", "2", "3"],
        ["1", "5", "3"],
        ["1", "2", "6"],
        ["1", "2", "3"],
    ] {
        assert_holds(
            &text(size, given, own),
            &[&format!("a[{size}][{given}][{own}]")],
        );
    }
}

#[test]
fn generated_text_can_follow_a_students() {
    let context = context(&assignment(HI));
    let generated = Generated {
        files: vec![("driver.h".into(), b"int main(void) { return f(); }".into())],
        endings: vec![("a.c".into(), "\n#include \"driver.h\"\n".into())],
        flags: vec!["-DSTATUS=7".into()],
    };
    let submission = files(&[("a.c", "int f(void) { return STATUS; }")]);
    for variant in [Variant::Plain, Variant::Sanitized] {
        let binary = context
            .build_with(&submission, variant, &generated)
            .unwrap()
            .unwrap();
        let run = context
            .run(&binary, &Input::stdin(""), context.limits(variant))
            .unwrap();
        assert_eq!((run.ending, &run.stderr[..]), (Ending::Exited(7), &b""[..]));
    }
}
