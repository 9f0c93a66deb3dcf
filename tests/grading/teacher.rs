//! A teacher's way from an export to the gradebook, with the real binary, and its pages in a real browser.

mod browser;
mod exports;
mod files;
mod out;
mod packages;
mod pages;
mod people;
mod regrade;
mod setup;
mod silent_scores;
mod web;

use std::io::{Cursor, Write};

use proofmark_testbed::{Site, assert_holds};
use serde_json::Value;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

const RIGHT: &str = "#include <stdio.h>\nint main(void) {\n  int a, b;\n  scanf(\"%d %d\", &a, &b);\n  printf(\"%d\\n\", a + b);\n}\n";

/// `RIGHT` with this in place of the sum.
fn printing(expression: &str) -> String {
    RIGHT.replace("a + b", expression)
}

/// The assignment `course/sum`, with two tests and no submission.
fn write_sum(site: &Site, settings: &str) {
    site.write(
        "course/course.toml",
        "[budget]\ncheck = 0.05\nproof = 0.3\n",
    );
    site.write("course/sum/assignment.toml", settings);
    site.write("course/sum/reference.c", RIGHT);
    site.write(
        "course/sum/input.ctd",
        "INT(0, 99) SPACE INT(0, 99) NEWLINE\n",
    );
    site.write("course/sum/tests/1.in", "1 0\n");
    site.write("course/sum/tests/2.in", "20 30\n");
}

fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive
            .start_file(*name, SimpleFileOptions::default())
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn write_zip(site: &Site, path: &str, files: &[(&str, &[u8])]) {
    site.write_bytes(path, &zipped(files));
}

fn scores(site: &Site, out: &str) -> String {
    let score = |row: &Value| format!("{} {}", row["submission"].as_str().unwrap(), row["score"]);
    Vec::from_iter(site.rows(out).iter().map(score)).join(", ")
}
