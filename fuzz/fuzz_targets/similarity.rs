//! The tolerant parser takes any text, and finds nothing to hint at in a copy of the reference.

#![cfg_attr(fuzzing, no_main)]

use proofmark_similarity::{Models, Profile, regions};

proofmark_fuzz::target!(check);

fn check(text: &[u8]) {
    let profile = Profile::of(&[text], &Models::new(&[vec![text]], true));
    assert_eq!(profile.hints, []);
    let half = &text[..text.len() / 2];
    for lines in regions(&[text], &[half], &[]).concat() {
        assert!(lines.first <= lines.last, "{lines:?}");
    }
}
