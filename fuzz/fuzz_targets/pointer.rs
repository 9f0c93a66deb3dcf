//! No description of a pointer, such as `array(n, -9, 9)`, causes a panic.

#![cfg_attr(fuzzing, no_main)]

use proofmark_fuzz::load;

proofmark_fuzz::target!(check);

fn check(description: &[u8]) {
    let settings = [b"[function]\nname = 'f'\nargs.p = '", description, b"'\n"].concat();
    load(&[("sum/assignment.toml", &settings)]).ok();
}
