//! Builds and runs programs with gcc.

use std::fs::{self, File};
use std::process::{Command, Output};

use proofmark_ir::Unit;
use tempfile::TempDir;

/// Runs each case in a process of its own, and ends its output with a byte that no case prints.
const EACH_CASE: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
void run_case(int);
int main(int argc, char **argv) {
    for (int index = 0; index < atoi(argv[1]); index++) {
        if (fork() == 0) { dup2(1, 2); run_case(index); fflush(stdout); _exit(0); }
        wait(NULL);
        write(1, "\1", 1);
    }
}
"#;

pub struct Sources {
    folder: TempDir,
    names: Vec<String>,
}

impl Sources {
    pub fn new(texts: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let names: Vec<_> = (0..texts.len()).map(|at| format!("{at}.c")).collect();
        for (name, text) in names.iter().zip(texts) {
            fs::write(folder.path().join(name), text).unwrap();
        }
        Self { folder, names }
    }

    fn gcc(&self) -> Command {
        let mut gcc = Command::new("gcc");
        gcc.current_dir(self.folder.path())
            .args(["-w", "-std=gnu17", "-fpermissive"]);
        gcc
    }

    pub fn are_accepted(&self) -> bool {
        let output = self.gcc().arg("-fsyntax-only").args(&self.names).output();
        output.unwrap().status.success()
    }

    pub fn units(&self, level: &str) -> Vec<Unit> {
        let preprocess = |name| Unit::new(&succeed(self.gcc().args(["-E", level]).arg(name)));
        self.names.iter().map(preprocess).collect()
    }

    pub fn run(&self, flags: &[&str], stdin: &str, arguments: &[String]) -> Output {
        succeed(self.gcc().args(flags).args(&self.names).arg("-lm"));
        let input = self.folder.path().join("input");
        fs::write(&input, stdin).unwrap();
        let limited =
            r#"ulimit -v 1000000; ulimit -t 20; ulimit -c 0; exec timeout 300 ./a.out "$@""#;
        Command::new("sh")
            .args(["-c", limited, "sh"])
            .args(arguments)
            .current_dir(self.folder.path())
            .stdin(File::open(input).unwrap())
            .output()
            .unwrap()
    }
}

fn succeed(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    output.stdout
}

/// One source whose `run_case` runs any of these function bodies.
pub fn batch(prelude: &str, cases: &[String]) -> String {
    let (mut functions, mut arms) = (String::new(), String::new());
    for (index, body) in cases.iter().enumerate() {
        functions += &format!("void case{index}(void) {{ {body} }}\n");
        arms += &format!("case {index}: case{index}(); break;\n");
    }
    format!("{prelude}\n{functions}void run_case(int index) {{ switch (index) {{ {arms} }} }}\n")
}

/// What each case prints, on either stream.
pub fn outputs(prelude: &str, cases: &[String], flags: &[&str]) -> Vec<Vec<u8>> {
    let sources = Sources::new(&[&batch(prelude, cases), EACH_CASE]);
    let printed = sources.run(flags, "", &[cases.len().to_string()]).stdout;
    let mut outputs: Vec<_> = printed.split(|&byte| byte == 1).map(Vec::from).collect();
    outputs.pop();
    assert_eq!(outputs.len(), cases.len());
    outputs
}
