//! No spelling of a date or of an extension causes a panic.

#![cfg_attr(fuzzing, no_main)]

use proofmark_fuzz::{LATE, PROGRAM, load};

proofmark_fuzz::target!(check);

fn check(cell: &[u8]) {
    for before in ["", "2030-02-01 10:00\t"] {
        let start = format!("id\thanded_in\textension\ns1\t{before}");
        load(&[
            ("course.toml", LATE),
            ("roster.csv", &[start.as_bytes(), cell].concat()),
            ("sum/submissions/s1.c", PROGRAM),
        ])
        .ok();
    }
}
