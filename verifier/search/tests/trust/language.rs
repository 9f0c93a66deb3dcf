//! Programs that cover the language and the library, on the interpreter and as gcc's binary.

use proofmark_interp::Ending;

use proofmark_ir::{Dialect, Unit, lower};

use crate::native::{self, Sources};
use crate::{assert_none, interpret, is_certain, lowered};

pub const DATA: &str = include_str!("programs/data.c");
pub const CONTROL: &str = include_str!("programs/control.c");
pub const DIALECT: &str = include_str!("programs/dialect.c");

/// The headers spell some functions differently when gcc optimizes.
fn check(texts: &[&str], stdin: &str, arguments: &[String]) {
    let sources = Sources::new(texts);
    for level in ["-O0", "-O1"] {
        let run = interpret(&lowered(&sources.units(level)), stdin, arguments);
        let real = sources.run(&[level], stdin, arguments);
        let status = real.status.code().unwrap() as u8;
        assert_eq!((run.ending, run.doubt), (Ending::Exit(Some(status)), None));
        let [ours, real] = [&run.stdout, &real.stdout].map(|bytes| String::from_utf8_lossy(bytes));
        for (ours, real) in ours.lines().zip(real.lines()) {
            assert_eq!(ours, real, "{level}");
        }
        assert_eq!(ours, real);
    }
}

#[test]
fn data() {
    check(&[DATA], "", &[]);
}

#[test]
fn control() {
    check(&[CONTROL], "", &[]);
}

#[test]
fn what_only_gcc_accepts() {
    check(&[DIALECT], "", &[]);
}

#[test]
fn conversions() {
    check(&[include_str!("programs/conversions.c")], "", &[]);
}

#[test]
fn library() {
    let stdin = "12 0x1f 2.5 word,rest\nab\na long line\nfor gets\n7x";
    check(&[include_str!("programs/library.c")], stdin, &[]);
}

#[test]
fn several_files_and_arguments() {
    let first = r#"#include <stdio.h>
        extern int table[]; int shared, other(void); static int own = 1;
        static int which(void) { return own; }
        int main(int argc, char **argv) {
            int theirs = other();
            printf("%d %d %d %d\n", which(), theirs, shared, table[2]);
            while (*++argv) printf("[%s]", *argv);
            return argc;
        }"#;
    let second = "extern int shared; int table[] = {4, 5, 6}; static int own = 2;
        static int which(void) { return own; }
        int other(void) { shared = 9; return which(); }";
    check(
        &[first, second],
        "",
        &["one".into(), String::new(), "t w o".into()],
    );
}

#[test]
fn abort_and_a_failed_assertion_end_the_run() {
    let ending = |body| {
        let source =
            format!("#include <assert.h>\n#include <stdlib.h>\nint main(void) {{ {body} }}");
        interpret(&lowered(&Sources::new(&[&source]).units("-O1")), "", &[]).ending
    };
    assert_eq!(ending("abort();"), Ending::Abort);
    assert!(matches!(
        ending("assert(1 > 2);"),
        Ending::Fault(fault) if fault.kind == proofmark_ir::FaultKind::Assertion
    ));
}

/// The interpreter may decline these, but must not give them another meaning, or see a fault.
#[test]
fn corners_of_the_language() {
    let (_comment, text) = include_str!("programs/corners.txt")
        .split_once('\n')
        .unwrap();
    let (prelude, corners) = text.split_once("\n\n").unwrap();
    let cases: Vec<_> = corners.lines().map(String::from).collect();
    let (mut compared, mut wrong) = (0, Vec::new());
    for (case, real) in cases.iter().zip(native::outputs(prelude, &cases, &["-O1"])) {
        let source = format!("{prelude}\nint main(void) {{ {case} return 0; }}");
        let program = lower(&[Unit::new(source.as_bytes())], &Dialect::default());
        let Some(program) = program.ok().filter(|program| program.unfaithful.is_none()) else {
            continue;
        };
        let run = interpret(&program, "", &[]);
        compared += usize::from(is_certain(&run));
        if is_certain(&run) && run.stdout != real || matches!(run.ending, Ending::Fault(_)) {
            let (ours, real) = (run.stdout.escape_ascii(), real.escape_ascii());
            wrong.push(format!(
                "{case}\n{:?} after `{ours}`, but gcc gives `{real}`",
                run.ending
            ));
        }
    }
    assert_none(&wrong);
    println!("{compared} of {} corners were compared", cases.len());
    assert!(compared * 2 >= cases.len());
}
