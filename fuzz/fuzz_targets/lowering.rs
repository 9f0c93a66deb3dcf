//! Lowering does not panic on a source that gcc accepts. It is never given any other.

#![cfg_attr(fuzzing, no_main)]

use std::process::Command;
use std::{fs, panic, thread};

use proofmark_ir::{Dialect, Unit, lower};
use tempfile::NamedTempFile;

proofmark_fuzz::target!(check);

fn check(text: &[u8]) {
    // The seeds are not preprocessed.
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    let source = Vec::from_iter(lines.filter(|line| !line.starts_with(b"#"))).concat();
    let unit = Unit::new(&source);

    // libFuzzer's hook would abort before gcc is asked.
    let hook = panic::take_hook();
    // The analysis runs on a large stack too.
    let thread = thread::Builder::new().stack_size(256 << 20);
    let lowering = thread.spawn(move || lower(&[unit], &Dialect::default()).is_ok());
    let has_panicked = lowering.unwrap().join().is_err();
    panic::set_hook(hook);
    assert!(!(has_panicked && gcc_accepts(&source)));
}

fn gcc_accepts(source: &[u8]) -> bool {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, source).unwrap();
    let mut gcc = Command::new("gcc");
    gcc.args(["-std=gnu17", "-fsyntax-only", "-x", "cpp-output"]);
    gcc.arg(file.path()).output().unwrap().status.success()
}
