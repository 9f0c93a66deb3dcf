//! No `assignment.toml` causes a panic.

#![cfg_attr(fuzzing, no_main)]

use proofmark_fuzz::load;

proofmark_fuzz::target!(check);

fn check(text: &[u8]) {
    load(&[("sum/assignment.toml", text)]).ok();
}
