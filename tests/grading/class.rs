//! The class helps itself: witnesses, stepping stones, the frozen pool, disputes and other excuses, and doubts about
//! the reference.

mod disputes;
mod excuses;
mod reference;
mod second_round;

use proofmark_testbed::Site;
use serde_json::Value;

/// A program that reads `n`, on line 4, and has `body` from line 5 on.
fn program(body: &str) -> String {
    format!(
        "#include <stdio.h>\nint main(void) {{\nint n;\nif (scanf(\"%d\", &n) != 1) return 1;\n{body}\nreturn 0;\n}}\n"
    )
}

/// The assignment `course/a`, whose one test has the input 2.
struct Assignment<'a>(&'a Site);

impl<'a> Assignment<'a> {
    fn new(site: &'a Site, grammar: &str, reference: &str) -> Self {
        let assignment = Self(site);
        site.write("course/course.toml", "[budget]\ncheck = 0.3\nproof = 0.5\n");
        assignment.write("input.ctd", &format!("{grammar} NEWLINE\n"));
        assignment.write("tests/1.in", "2\n");
        assignment.write("reference.c", &program(reference));
        assignment
    }

    fn write(&self, path: &str, text: &str) {
        self.0.write(&format!("course/a/{path}"), text);
    }

    fn hand_in(&self, id: &str, body: &str) {
        self.write(&format!("submissions/{id}.c"), &program(body));
    }

    fn withdraw(&self, id: &str) {
        std::fs::remove_file(self.0.path(&format!("course/a/submissions/{id}.c"))).unwrap();
    }

    /// `command` is `grade` or `submit`, with any flags.
    fn run(&self, command: &str) -> Graded {
        let mut process = self.0.spawn(&format!("{command} course --out out"));
        assert!(process.wait().success(), "{}", process.stderr());
        let notices = self.0.read("out/notices.jsonl");
        let notices = notices.lines().map(serde_json::from_str);
        Graded {
            rows: self.0.rows("out"),
            notices: notices.map(Result::unwrap).collect(),
            page: self.0.read("out/index.html"),
            stdout: process.stdout(),
            stderr: process.stderr(),
        }
    }
}

struct Graded {
    rows: Vec<Value>,
    notices: Vec<Value>,
    page: String,
    stdout: String,
    stderr: String,
}

impl Graded {
    fn row(&self, id: &str) -> &Value {
        let mut rows = self.rows.iter();
        rows.find(|row| row["submission"] == id).unwrap()
    }

    /// Each submission with its score and its proof's status, or the reason if that is `refuted`.
    fn verdicts(&self) -> Vec<String> {
        let verdict = |row: &Value| {
            let status = row["proof"]
                .get("reason")
                .unwrap_or(&row["proof"]["status"]);
            format!("{} {} {status}", row["submission"], row["score"]).replace('"', "")
        };
        self.rows.iter().map(verdict).collect()
    }

    #[track_caller]
    fn said(&self, words: &str) {
        assert!(self.stderr.contains(words), "{}", self.stderr);
    }
}
