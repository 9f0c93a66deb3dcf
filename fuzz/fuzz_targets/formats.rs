//! No format of `printf` or `scanf` causes a panic, and one without a conversion is never refused.

#![cfg_attr(fuzzing, no_main)]

use proofmark_ir::format::{printing, scanning};

proofmark_fuzz::target!(check);

fn check(format: &[u8]) {
    let are_accepted = [printing(format).is_ok(), scanning(format).is_ok()];
    assert!(format.contains(&b'%') || are_accepted == [true; 2]);
}
