//! The messages of `init`, `lint` and `tests`.

use std::io::{self, Write};

use proofmark_report::printable;

/// Prints a message on standard output, and indents every line after the first.
pub fn say(text: &str) {
    writeln!(
        io::stdout(),
        "{}",
        printable(&text.trim_end().replace('\n', "\n  "))
    )
    .ok();
}
