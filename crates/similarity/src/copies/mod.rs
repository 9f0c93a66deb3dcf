//! Finds the submissions that share the most unusual code.
//!
//! Text becomes tokens (`lexer`, `macros`), tokens lose what a copier changes (`normalize`), runs of
//! them are hashed (`fingerprints`), and an inverted index weighs and counts shared hashes (`index`).

mod fingerprints;
mod index;
mod lexer;
mod macros;
mod normalize;

pub use fingerprints::Fingerprints;
pub use index::rank;

/// For each submission, given as its files, the ten closest others with their scores. See [`rank`].
pub fn closest(submissions: &[Vec<&[u8]>], starter: &[&[u8]]) -> Vec<Vec<(usize, f64)>> {
    let submissions: Vec<_> = submissions
        .iter()
        .map(|files| Fingerprints::of(files))
        .collect();
    rank(&submissions, &[Fingerprints::of(starter)])
}
