//! Runs `proofmark grade`, and reads what it wrote.

use std::path::Path;

use serde_json::Value;

use crate::site::Site;

pub struct Graded {
    pub success: bool,
    pub stdout: String,
    pub stderr: String,
    /// Without their timings.
    pub rows: Vec<Value>,
}

impl Graded {
    #[track_caller]
    pub fn row(&self, submission: &str) -> &Value {
        let mut rows = self.rows.iter();
        rows.find(|row| row["submission"] == submission).unwrap()
    }

    /// Each of `expected` is a row's submission, build status and score.
    #[track_caller]
    pub fn check(&self, success: bool, expected: &[&str]) {
        let brief = |row: &Value| {
            format!(
                "{} {} {}",
                row["submission"], row["build"]["status"], row["score"]
            )
            .replace('"', "")
        };
        let rows: Vec<_> = self.rows.iter().map(brief).collect();
        assert_eq!(rows, expected, "{}", self.stderr);
        assert_eq!(self.success, success, "{}", self.stderr);
    }

    #[track_caller]
    pub fn said(&self, words: &str) {
        assert!(self.stderr.contains(words), "{}", self.stderr);
    }

    #[track_caller]
    pub fn check_jobs(&self, run: usize, cached: usize) {
        self.said(&format!("jobs: {run} run"));
        self.said(&format!(", {cached} from the cache"));
    }
}

impl Site {
    pub fn grade(&self, course: impl AsRef<Path>, out: &str, flags: &[&str]) -> Graded {
        let mut command = self.command();
        command.arg("grade").arg(course.as_ref());
        let output = command.args(["--out", out]).args(flags).output().unwrap();
        let has_rows = self.path(out).join("results.jsonl").exists();
        Graded {
            success: output.status.success(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
            rows: if has_rows { self.rows(out) } else { Vec::new() },
        }
    }

    /// The rows in the folder `out`, without their timings.
    pub fn rows(&self, out: &str) -> Vec<Value> {
        let row = |line| {
            let mut row: Value = serde_json::from_str(line).unwrap();
            row.as_object_mut().unwrap().remove("cpu_seconds").unwrap();
            row
        };
        let results = self.read(&format!("{out}/results.jsonl"));
        results.lines().map(row).collect()
    }
}

/// Grades a course afresh, and fails unless every submission was graded and `recheck` confirms the results.
pub fn grade_whole(course: &Path, flags: &[&str]) -> Vec<Value> {
    let site = Site::new();
    let graded = site.grade(course, "out", flags);
    assert!(graded.success, "{}", graded.stderr);
    for row in &graded.rows {
        assert!(row["ungraded"].is_null(), "not graded: {row}");
    }
    let output = site
        .command()
        .arg("recheck")
        .arg(course)
        .arg("out")
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{stdout}{stderr}");
    print!("recheck: {stdout}");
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

/// A site with the assignment `ex/`, whose function is `f`. `settings` continue its `[function]` table.
pub fn assignment(settings: &str, reference: &str, submissions: &[(&str, &str)]) -> Site {
    let site = Site::new();
    let start = "[budget]\ncheck = 0.05\nproof = 0.5\n[limits]\ncpu_seconds = 0.5\n";
    site.write(
        "ex/assignment.toml",
        &format!("{start}[function]\nname = 'f'\n{settings}"),
    );
    site.write("ex/reference.c", reference);
    for (name, source) in submissions {
        site.write(&format!("ex/submissions/{name}.c"), source);
    }
    site
}
