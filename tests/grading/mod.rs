//! Runs the real `proofmark grade`, and reads what it wrote.
//!
//! Each test binary declares this module `pub`, since none of them uses all of it.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub struct Graded {
    pub success: bool,
    pub stdout: String,
    pub stderr: String,
    /// Without their timings.
    pub rows: Vec<Value>,
}

/// Grades from within `folder`, which also gets the cache.
pub fn grade(folder: &Path, course: impl AsRef<Path>, out: &str, flags: &[&str]) -> Graded {
    let output = Command::new(env!("CARGO_BIN_EXE_proofmark"))
        .arg("grade")
        .arg(course.as_ref())
        .args(["--out", out])
        .args(flags)
        .current_dir(folder)
        .env("XDG_CACHE_HOME", folder.join("cache"))
        .env_remove("PROOFMARK_CACHE_DIR")
        .output()
        .unwrap();
    Graded {
        success: output.status.success(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
        rows: rows(&folder.join(out)),
    }
}

/// The rows in the folder `out` without their timings, or none if nothing was written there.
pub fn rows(out: &Path) -> Vec<Value> {
    let results = fs::read_to_string(out.join("results.jsonl")).unwrap_or_default();
    let row = |line| {
        let mut row: Value = serde_json::from_str(line).unwrap();
        row["cpu_seconds"].take();
        row
    };
    results.lines().map(row).collect()
}

/// Fails unless `proofmark recheck` confirms the results in `out`.
pub fn recheck(course: &Path, out: &Path) {
    let output = Command::new(env!("CARGO_BIN_EXE_proofmark"))
        .arg("recheck")
        .args([course, out])
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{stdout}{stderr}");
    print!("recheck: {stdout}");
}

/// Grades a course afresh, and fails unless every submission was graded and `recheck` confirms the results.
pub fn grade_whole(course: &Path, flags: &[&str]) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    let graded = grade(folder.path(), course, "out", flags);
    assert!(graded.success, "{}", graded.stderr);
    for row in &graded.rows {
        assert!(row["ungraded"].is_null(), "not graded: {row}");
    }
    recheck(course, &folder.path().join("out"));
    graded.rows
}

/// The items of a list in a row, which may be absent when it is empty.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The other submissions that a row's matches name, each with its copy score.
pub fn copy_scores(row: &Value) -> impl Iterator<Item = (&str, f64)> {
    items(&row["similarity"]["matches"]).iter().map(|found| {
        let other = found["submission"].as_str().unwrap();
        (other, found["score"].as_f64().unwrap())
    })
}

/// The folder `ex/`, whose function is `f`. `settings` continue its table.
pub fn assignment(settings: &str, reference: &str, submissions: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let write = |path: &str, text: &str| fs::write(folder.path().join(path), text).unwrap();
    fs::create_dir_all(folder.path().join("ex/submissions")).unwrap();
    let start = "[budget]\ncheck = 0.05\nproof = 0.5\n[limits]\ncpu_seconds = 0.5\n";
    write(
        "ex/assignment.toml",
        &format!("{start}[function]\nname = 'f'\n{settings}"),
    );
    write("ex/reference.c", reference);
    for (name, source) in submissions {
        write(&format!("ex/submissions/{name}.c"), source);
    }
    folder
}
