//! `proofmark grade` from the outside: teachers' mistakes, archives and the cache.

use std::fs;
use std::io::{Cursor, Write};
use std::os::unix::fs::PermissionsExt;
use std::thread;

use proofmark_testbed::{Graded, Site};

const RIGHT: &str = r#"#include <stdio.h>
int main(void) { int n; if (scanf("%d", &n) == 1) printf("%d\n", n + n); return 0; }
"#;

/// Holds `course/`, and beside it the cache and the results.
struct Course(Site);

impl Course {
    /// One assignment, `double`, which Ana gets right and Bob half right.
    fn new() -> Self {
        let course = Self(Site::new());
        course.write("double/reference.c", RIGHT);
        course.write("double/tests/1.in", "2\n");
        course.write("double/tests/2.in", "3\n");
        course.write("double/tests/2.out", "6\r\n");
        course.write("double/submissions/ana.c", RIGHT);
        course.write("double/submissions/bob.c", RIGHT.replace("n + n", "n * n"));
        course
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        self.0
            .write_bytes(&format!("course/{name}"), content.as_ref());
    }

    fn grade(&self) -> Graded {
        self.grade_with("out", &[])
    }

    fn grade_with(&self, out: &str, flags: &[&str]) -> Graded {
        let flags = [&["--jobs", "test"], flags].concat();
        self.0.grade("course", out, &flags)
    }
}

fn zipped(name: &str, content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive
        .start_file(name, zip::write::SimpleFileOptions::default())
        .unwrap();
    archive.write_all(content.as_ref()).unwrap();
    archive.finish().unwrap().into_inner()
}

const AS_HANDED_IN: &[&str] = &["ana ok 100.0", "bob ok 50.0"];

#[test]
fn grading_ends_with_a_summary_and_three_files() {
    let course = Course::new();
    let graded = course.grade();
    graded.check(true, AS_HANDED_IN);
    let line = graded.stdout.lines().nth(1).unwrap();
    assert!(
        line.starts_with("double") && line.ends_with("75.0"),
        "{line}"
    );
    let read = |name| fs::read_to_string(course.0.path("out").join(name)).unwrap();
    assert!(read("grades.csv").contains("\ndouble,bob,50.0,ok,1,2,"));
    assert!(read("index.html").contains("50.00"));
}

#[test]
fn a_wrong_setting_stops_everything_at_once() {
    let course = Course::new();
    course.write("course.toml", "[limits]\nmemory_mb = 64\n");
    let graded = course.grade();
    graded.check(false, &[]);
    graded.said("error: course/course.toml:2: unknown key `memory_mb`");
    graded.said("`memory_mib`");
}

#[test]
fn a_folder_that_cannot_be_written_is_refused_before_grading() {
    let graded = Course::new().grade_with("course/double/reference.c/out", &[]);
    graded.check(false, &[]);
    graded.said("cannot write course/double/reference.c/out");
    assert!(!graded.stderr.contains("jobs:"));
}

#[test]
fn a_broken_assignment_spares_the_others() {
    for (name, content) in [("reference.c", "int main(void) {"), ("tests/1.out", "5\n")] {
        let course = Course::new();
        course.write("broken/reference.c", RIGHT);
        course.write("broken/tests/1.in", "2\n");
        course.write("broken/submissions/eve.c", RIGHT);
        course.write(&format!("broken/{name}"), content);
        let graded = course.grade();
        graded.check(false, &["eve skipped null", "ana ok 100.0", "bob ok 50.0"]);
        graded.said("error: broken: ");
        graded.said(name);
    }
}

#[test]
fn a_bad_upload_spares_the_others() {
    let course = Course::new();
    let wrapped = zipped("inner.zip", zipped("week 1/MAIN.C", RIGHT));
    course.write("double/submissions/carla.zip", wrapped);
    course.write("double/submissions/dan.zip", &zipped("a.c", RIGHT)[..40]);
    course.write("double/submissions/eve.zip", zipped("../a.c", RIGHT));
    course.write("double/submissions.zip", zipped("fay.c", RIGHT));
    let others = [
        "carla ok 100.0",
        "dan rejected 0.0",
        "eve rejected 0.0",
        "fay ok 100.0",
    ];
    course
        .grade()
        .check(true, &[AS_HANDED_IN, &others].concat());
}

#[test]
fn identical_submissions_run_once_under_their_own_names() {
    let course = Course::new();
    course.write("double/submissions/ana.c", "no C at all");
    course.write("double/submissions/bob.c", "no C at all");
    let graded = course.grade();
    graded.check_jobs(2, 0);
    for (row, (own, other)) in graded
        .rows
        .iter()
        .zip([("ana.c:1:", "bob"), ("bob.c:1:", "ana")])
    {
        let message = row["build"]["message"].as_str().unwrap();
        assert!(
            message.contains(own) && !message.contains(other),
            "{message}"
        );
    }
}

#[test]
fn a_students_name_cannot_steer_the_terminal() {
    let course = Course::new();
    course.write("double/submissions/\x1b[2J\r.c", RIGHT);
    course.write("double/submissions/\x1b[2J\r.zip", "");
    let graded = course.grade();
    graded.said("several submissions have the id `\\x1b[2J\\r`");
    assert!(!(graded.stderr + &graded.stdout).contains(['\x1b', '\r']));
}

#[test]
fn only_what_changed_runs_again() {
    let course = Course::new();
    let first = course.grade();
    first.check_jobs(3, 0);
    let again = course.grade();
    again.check_jobs(0, 3);
    assert_eq!(again.rows, first.rows);
    course.grade_with("out", &["--no-cache"]).check_jobs(3, 0);
    course
        .grade_with("new", &["--cache-dir", "other"])
        .check_jobs(3, 0);

    course.write("course.toml", "[score]\ntests = 1");
    course.write("double/submissions/bob.c", RIGHT.replace("n + n", "2 * n"));
    let mended = course.grade();
    mended.check_jobs(1, 2);
    mended.check(true, &["ana ok 100.0", "bob ok 100.0"]);

    course.write("double/tests/3.in", "0\n");
    course.grade().check_jobs(3, 0);
}

#[test]
fn the_cache_is_private_and_survives_damage() {
    let course = Course::new();
    course.grade();
    let cache = course.0.path("cache/proofmark/v1");
    assert_eq!(
        fs::metadata(&cache).unwrap().permissions().mode() & 0o077,
        0
    );
    let entries = |folder| {
        fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
    };
    for part in ["blobs", "results"] {
        for file in entries(cache.join(part)).flat_map(entries) {
            fs::write(file, "damaged").unwrap();
        }
        let graded = course.grade();
        graded.check(true, AS_HANDED_IN);
        assert!(!graded.stderr.contains("jobs: 0 run"));
    }
}

#[test]
fn two_runs_can_share_a_cache() {
    let course = &Course::new();
    thread::scope(|scope| {
        for (out, slots) in [("one", "1"), ("two", "4")] {
            scope.spawn(move || {
                course
                    .grade_with(out, &["--slots", slots])
                    .check(true, AS_HANDED_IN)
            });
        }
    });
    course.grade().check_jobs(0, 3);
}
