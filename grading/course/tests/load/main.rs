//! Loading a course as teachers and students really lay it out.

mod archives;
mod files;
mod teacher;

use std::fs;
use std::io::{Cursor, Write};
use std::os::unix::fs::symlink;

use proofmark_course::{Course, Entry, load};
use proofmark_model::settings::{Compare, Description};
use proofmark_model::{Digest, MemoryBlobs};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;
use zip::write::SimpleFileOptions;

const C: &[u8] = b"int main(void) { return 0; }\n";

type Tree<'a> = &'a [(&'a str, &'a [u8])];

/// A course with one assignment, `a`, and these files besides.
fn course(files: Tree) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, bytes) in [("a/reference.c", C)].iter().chain(files) {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    root
}

/// A file whose content starts with `->` becomes a link.
fn zipped(files: Tree) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_level(Some(1));
    for (name, bytes) in files {
        if let Some(target) = bytes.strip_prefix(b"->") {
            archive
                .add_symlink(name, target.escape_ascii(), options)
                .unwrap();
        } else {
            archive.start_file(name, options).unwrap();
            archive.write_all(bytes).unwrap();
        }
    }
    archive.finish().unwrap().into_inner()
}

fn loaded(root: &TempDir) -> Course {
    load(root.path(), &MemoryBlobs::default(), true).unwrap()
}

fn entry(files: Tree) -> Entry {
    loaded(&course(files)).entries.remove(0)
}

/// Each submission as `id: files`, or as `id! reason`.
fn class(entry: &Entry) -> Vec<String> {
    let line = |submission: &proofmark_course::Submission| match &submission.files {
        Ok(files) => format!(
            "{}: {}",
            submission.id,
            files.keys().cloned().collect::<Vec<_>>().join(" ")
        ),
        Err(reason) => format!("{}! {reason}", submission.id),
    };
    entry.submissions.iter().map(line).collect()
}

#[track_caller]
fn check_mistake(file: &str, text: &[u8], place: &str, words: &str) {
    let root = course(&[(file, text)]);
    let error = load(root.path(), &MemoryBlobs::default(), true)
        .unwrap_err()
        .to_string();
    let place = format!("{}/{file}{place}: ", root.path().display());
    assert!(
        error.starts_with(&place) && error.contains(words),
        "{error}"
    );
}

#[test]
fn settings_merge_key_by_key() {
    let own = "\u{feff}[limits]\r\nmemory_mib = 64\r\n[function]\r\nname = 'f'\r\nargs.s = 'string'\r\n\
               cases = [{ s = 'x', n = 1_000.5 }]\r\n[shape]\r\nensures = ['sorted( key )']";
    let defaults = b"[limits]\ncpu_seconds = 1\nmemory_mib = 32\n[output]\ncompare = 'tokens'";
    let files: Tree = &[
        ("course.toml", defaults),
        ("a/assignment.toml", own.as_bytes()),
    ];
    let settings = entry(files).assignment.settings;
    let limits = settings.limits;
    assert_eq!(
        (limits.cpu_seconds, limits.memory_mib, limits.output_kib),
        (1.0, 64, 1024)
    );
    assert_eq!(settings.output.compare, Compare::Tokens);
    assert_eq!(settings.shape.unwrap().ensures, ["sorted(key)"]);
    let function = settings.function.unwrap();
    assert_eq!(
        function.args["s"],
        Description::String {
            max_length: None,
            class: None
        }
    );
    assert_eq!(function.cases[0]["n"], 1000.5);
}

#[test]
fn a_wrong_setting_names_its_line_and_its_fix() {
    let mistakes = [
        (
            "[limits]\n\ncpu_second = 1",
            3,
            "nearest known key is `cpu_seconds`",
        ),
        (
            "[limit]\ncpu_seconds = 1",
            1,
            "nearest known key is `limits`",
        ),
        ("[build]\ncompare = 'exact'", 2, "`compare` under [output]"),
        (
            "[[property]]\nname = 'p'\nensure = '1'",
            3,
            "key is `ensures`",
        ),
        ("[limits]\ncpu_seconds = -1", 2, "from 0.01 to 3600, not -1"),
        ("[limits]\ncpu_seconds = nan", 2, "from 0.01 to 3600"),
        ("[limits]\nmemory_mib = -5", 2, "`memory_mib = 256`"),
        ("[limits]\ncpu_seconds = 1,5", 2, "`.` in decimals"),
        ("[score]\ntests = '80'", 2, "`tests = 80`"),
        ("[build]\nflags = '-O2'", 2, "must be a list"),
        (
            "[build]\nflags = [\n'-O2 -g']",
            3,
            "one flag in each string",
        ),
        ("[build]\nsources = ['[a']", 2, "not a glob"),
        (
            "[output]\ncompare = 'line'",
            2,
            "`lines`, `exact`, `tokens`",
        ),
        ("[output]\npattern = '(a'", 2, "unclosed group"),
        ("[output]\npattern = \"\\d\"", 2, "'single quotes'"),
        ("[output]\npattern = 'a'\nchecker = 'c.c'", 3, "remove one"),
        ("[output]\nchecker = 'c.c'", 2, "no file `c.c`"),
        ("\n[function]\nrequires = '1'", 2, "has no `name`"),
        ("[function]\nname = 'f()'", 2, "a C name"),
        ("[function]\nargs = { a = 'arr(n)' }", 2, "array(LENGTH)"),
        (
            "[function]\ncases = [\n{ x = 1 },\n{ x = inf }]",
            4,
            "`inf`",
        ),
        ("[shape]\nensures = ['sorted']", 2, "sorted(FIELD)"),
        ("[shape]", 1, "needs a [function]"),
        ("[property]\nname = 'p'", 1, "`[[property]]`"),
        ("[[property]]\nname = 'p'", 1, "no `forall`"),
    ];
    for (text, line, words) in mistakes {
        for file in ["a/assignment.toml", "course.toml"] {
            check_mistake(file, text.as_bytes(), &format!(":{line}"), words);
        }
    }
}

#[test]
fn a_wrong_file_names_its_line_and_its_fix() {
    check_mistake("course.toml", b"\n# caf\xe9", ":2", "UTF-8");
    check_mistake("a/input.ctd", b"NEWLINE\nINT(1)", ":2", "Checktestdata");
    check_mistake("a/tests/1.args", b"'open", ":1", "quote");
    check_mistake("a/tests/1.exit", b"-1", ":1", "0 to 255");
    check_mistake("a/submissions.zip", b"<html>", "", "download it again");
}

#[test]
fn tests_come_in_natural_order_with_all_their_parts() {
    let entry = entry(&[
        ("a/tests/10.in", b"1\r\n"),
        ("a/tests/10.ans", b"\xef\xbb\xbf1\r\n"),
        ("a/tests/2.args", b"-n 'two words'\r\n"),
        ("a/tests/2.exit", b"3\r\n"),
        ("a/tests/2.files/data/.rc", b"in"),
        ("a/tests/2.files/.DS_Store", b""),
        ("a/tests/2.expect/log.out", b"out"),
        ("a/tests/secret/1.IN", b""),
        ("a/tests/._3.in", b""),
        ("a/tests/Makefile", b""),
        ("a/tests/4.inn", b""),
    ]);
    let tests = &entry.assignment.tests;
    let names: Vec<_> = tests.iter().map(|test| &test.name).collect();
    assert_eq!(names, ["2", "10", "secret/1"]);
    assert_eq!(tests[0].argv, ["-n", "two words"]);
    assert_eq!(
        (tests[0].stdin, tests[0].stdout, tests[0].exit),
        (Digest::of(b""), None, Some(3))
    );
    assert_eq!(
        tests[0].files,
        [("data/.rc".into(), Digest::of(b"in"))].into()
    );
    assert_eq!(
        tests[0].expect,
        [("log.out".into(), Digest::of(b"out"))].into()
    );
    assert_eq!(
        (tests[1].stdin, tests[1].stdout),
        (Digest::of(b"1\n"), Some(Digest::of(b"1\n")))
    );
    assert!(entry.warnings[0].starts_with("tests/4.inn: ignored"));
    assert!(entry.warnings[1].starts_with("tests/10.in: Windows line ends"));
}

#[test]
fn sources_are_found_among_the_rest() {
    let project = zipped(&[
        ("__MACOSX/hw/._main.c", b"\0"),
        ("hw/.DS_Store", b"\0"),
        ("hw/MAIN.C", C),
        ("hw\\lib\\list.h", b""),
        ("hw/Makefile", b""),
        ("hw/backup.zip", &zipped(&[("main.c", C)])),
        ("hw/build/CMakeFiles/CMakeCCompilerId.c", C),
    ]);
    let entry = entry(&[
        ("a/submissions/.DS_Store", b""),
        ("a/submissions/._ana.c", b""),
        ("a/submissions/ana.c", C),
        ("a/submissions/ana.pdf", b""),
        ("a/submissions/b.ob/.git/hooks/x.c", C),
        ("a/submissions/b.ob/src/main.c", C),
        ("a/submissions/carla.ZIP", &project),
        ("a/submissions/carla.txt", b""),
        (
            "a/submissions/dan.zip",
            &zipped(&[("x/inner.zip", &project)]),
        ),
    ]);
    let expected = [
        "ana: ana.c",
        "b.ob: main.c",
        "carla: MAIN.C lib/list.h",
        "dan: MAIN.C lib/list.h",
    ];
    assert_eq!(class(&entry), expected);
    assert_eq!(entry.warnings, [""; 0]);
}

#[test]
fn a_bad_submission_is_rejected_alone() {
    let nested = (0..4).fold(zipped(&[("a.c", C)]), |inner, _| {
        zipped(&[("a.zip", &inner)])
    });
    let names: Vec<_> = (0..10_001).map(|number| format!("{number}.c")).collect();
    let many: Vec<_> = names.iter().map(|name| (name.as_str(), &b""[..])).collect();
    let mut huge = zipped(&[("a.c", C)]);
    let directory = huge
        .windows(4)
        .position(|bytes| bytes == b"PK\x01\x02")
        .unwrap();
    huge[directory + 24..][..4].copy_from_slice(&(1_u32 << 30).to_le_bytes());
    let cases: [(&str, &[u8], &str); 13] = [
        ("x.zip", b"PK\x03\x04", "not a sound zip"),
        ("x.zip", &zipped(&[("a.c", C), ("../b.c", C)]), "leads out"),
        ("x.zip", &zipped(&[("/a.c", C)]), "leads out"),
        ("x.zip", &zipped(&[("a.c", C), ("b", b"->a.c")]), "a link"),
        (
            "x.zip",
            &zipped(&[("a.c", C), ("a.c/b.c", C)]),
            "a file and a folder",
        ),
        ("x.zip", &zipped(&[("a.c", C), ("./a.c", b"")]), "twice"),
        ("x.zip", &huge, "64 MiB when unpacked"),
        ("x.zip", &nested, "nest more than 3"),
        ("x.zip", &zipped(&many), "more than 10000 files"),
        ("x.zip", &zipped(&many[..501]), "more than 500 sources"),
        ("x.c", &vec![b' '; (4 << 20) + 1], "larger than 4 MiB"),
        ("x.cpp", C, "no C source, only other files such as `x.cpp`"),
        ("x/a.h", b"", "no C source"),
    ];
    for (name, bytes, words) in cases {
        let path = format!("a/submissions/{name}");
        let class = class(&entry(&[(&path, bytes), ("a/submissions/ana.c", C)]));
        assert_eq!(class[0], "ana: ana.c");
        assert!(
            class[1].starts_with("x! ") && class[1].contains(words),
            "{class:?}"
        );
    }
}

#[test]
fn links_in_submissions_are_never_followed() {
    let root = course(&[
        ("a/submissions/bob/main.c", C),
        ("a/submissions/eve/main.c", C),
    ]);
    let link = |target, name| {
        symlink(
            root.path().join(target),
            root.path().join("a/submissions").join(name),
        )
    };
    link("a/reference.c", "ana.c").unwrap();
    link("a", "bob/up").unwrap();
    link("a", "dan").unwrap();
    link("a/reference.c", "eve/answer.h").unwrap();
    let refused =
        |id, name| format!("{id}! `{name}` is a link or a device, which is never followed");
    let expected = [
        refused("ana", "ana.c"),
        "bob: main.c".into(),
        refused("dan", "dan"),
        refused("eve", "answer.h"),
    ];
    assert_eq!(class(&loaded(&root).entries[0]), expected);
}

#[test]
fn uploads_with_one_id_are_all_kept() {
    let entry = entry(&[
        ("a/submissions/ana.c", C),
        ("a/submissions/ana.zip", &zipped(&[("main.c", C)])),
        ("a/submissions/bob.c", C),
        (
            "a/submissions.zip",
            &zipped(&[("ana.c", b""), ("bob.c", C)]),
        ),
    ]);
    assert_eq!(
        class(&entry),
        [
            "ana.c: ana.c",
            "ana.c~2: ana.c",
            "ana.zip: main.c",
            "bob: bob.c"
        ]
    );
    assert!(entry.warnings[0].contains("the id `ana`"));
}

#[test]
fn an_export_is_read_like_the_folder() {
    let inner = zipped(&[("main.c", C)]);
    for wrapper in ["", "submissions/", "week 1/"] {
        let names = ["ana.c", "bob/a.c", "carla.zip"].map(|name| format!("{wrapper}{name}"));
        let export = zipped(&[
            (&names[0], C),
            (&names[1], C),
            (&names[2], &inner),
            ("__MACOSX/._x", b""),
        ]);
        for path in ["a/submissions.zip", "a/submissions/submissions.zip"] {
            assert_eq!(
                class(&entry(&[(path, &export)])),
                ["ana: ana.c", "bob: a.c", "carla: main.c"]
            );
        }
    }
    let export = zipped(&[("ana/main.c", C), ("ana/list.c", C)]);
    assert_eq!(
        class(&entry(&[("a/submissions.zip", &export)])),
        ["ana: list.c main.c"]
    );
}

#[test]
fn assignments_share_the_courses_submissions() {
    let root = course(&[
        ("a/assignment.toml", b"build.sources = ['ex1.c']"),
        ("b/assignment.toml", b"build.sources = ['src/ex2.c']"),
        ("b/reference/main.c", C),
        ("course.toml", b"limits.cpu_seconds = 7"),
        ("submissions/ana/src/ex1.c", C),
        ("submissions/ana/src/ex2.c", C),
        ("submissions/bob/ex1.c", C),
    ]);
    let entries = loaded(&root).entries;
    assert_eq!(class(&entries[0]), ["ana: ex1.c ex2.c", "bob: ex1.c"]);
    assert_eq!(class(&entries[1])[0], "ana: src/ex1.c src/ex2.c");
    assert!(class(&entries[1])[1].starts_with("bob! none of its C sources"));
    for path in ["b", "b/", "b/reference/.."] {
        let alone = load(&root.path().join(path), &MemoryBlobs::default(), true).unwrap();
        assert_eq!(alone.entries, entries[1..]);
    }
}

#[test]
fn only_similarity_can_do_without_a_reference() {
    let root = course(&[("b/submissions/ana.c", C)]);
    let load = |needs_reference| {
        load(
            &root.path().join("b"),
            &MemoryBlobs::default(),
            needs_reference,
        )
    };
    assert!(load(true).unwrap_err().to_string().contains("no reference"));
    assert_eq!(class(&load(false).unwrap().entries[0]), ["ana: ana.c"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_damaged_archive_still_gives_one_submission(at: prop::sample::Index, byte: u8) {
        let mut archive = zipped(&[("a.c", C), ("a.h", C)]);
        *at.get_mut(&mut archive) = byte;
        let submissions = entry(&[("a/submissions/x.zip", &archive)]).submissions;
        prop_assert_eq!(submissions.len(), 1);
        let files = submissions[0].files.iter().flat_map(|files| files.values());
        prop_assert!(files.into_iter().all(|&digest| digest == Digest::of(C)));
    }
}
