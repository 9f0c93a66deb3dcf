//! No sheet causes a panic, as a roster or as overrides.

#![cfg_attr(fuzzing, no_main)]

use proofmark_fuzz::{LATE, PROGRAM, load};

proofmark_fuzz::target!(check);

fn check(sheet: &[u8]) {
    for name in ["roster.csv", "overrides.csv"] {
        load(&[
            ("course.toml", LATE),
            (name, sheet),
            ("sum/submissions/s1.c", PROGRAM),
            ("sum/submissions/s2.c", PROGRAM),
        ])
        .ok();
    }
}
