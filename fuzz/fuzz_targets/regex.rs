//! A regex of Checktestdata is refused, or gives a tree that has no look-around.

#![cfg_attr(fuzzing, no_main)]

use proofmark_ctd::regex_hir;

proofmark_fuzz::target!(check);

fn check(pattern: &[u8]) {
    if let Ok(tree) = regex_hir(pattern) {
        assert!(tree.properties().look_set().is_empty(), "{tree:?}");
    }
}
