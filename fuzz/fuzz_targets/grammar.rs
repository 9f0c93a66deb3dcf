//! A Checktestdata grammar is refused, or accepts every input that it writes.

#![cfg_attr(fuzzing, no_main)]

use proofmark_ctd::Grammar;

proofmark_fuzz::target!(check);

fn check(text: &[u8]) {
    let Ok(grammar) = Grammar::parse(text) else {
        return;
    };
    let all = grammar.enumerate(20).unwrap_or_default();
    for input in grammar.samples(1, 2).into_iter().chain(all) {
        assert!(grammar.validate(&input).is_ok(), "{}", input.escape_ascii());
    }
}
