//! What the path of a file says about it.

use std::sync::LazyLock;

use regex::Regex;

use crate::diagnostics::{regex, shortened};

const MOST_LISTED: usize = 5;

/// The words that file managers in common languages add to a copy's name, and that people use for discarded files.
const LEFTOVER_WORDS: &str = "copy copia cópia copie kopie kopia kopija kopya копия 副本 のコピー コピー 복사본 old bak \
    backup orig tmp temp draft scratch untitled test tests";
static NUMBERED_COPY: LazyLock<Regex> = LazyLock::new(|| regex(r"\([0-9]+\)"));

/// Visual Studio Code saves the selected text under this name, in order to run it.
pub(super) fn is_editors_scrap(path: &str) -> bool {
    base_name(path).starts_with("tempCodeRunnerFile")
}

/// Counts the signs in a path of a copy, a backup or an experiment. The count only decides between files that do the
/// same job.
pub(super) fn signs_of_a_leftover(path: &str) -> usize {
    let lowercase = path.to_lowercase();
    let words = lowercase.split(|c: char| !c.is_alphabetic());
    let is_sign = |word: &&str| LEFTOVER_WORDS.split(' ').any(|sign| sign == *word);
    words.filter(is_sign).count()
        + NUMBERED_COPY.find_iter(path).count()
        + 2 * usize::from(is_editors_scrap(path))
}

pub(crate) fn base_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// How many folders two paths have in common, from the top.
pub(super) fn shared_folders(one: &str, other: &str) -> usize {
    let pairs = one.split_inclusive('/').zip(other.split_inclusive('/'));
    pairs.take_while(|(a, b)| a == b).count()
}

/// Lists the first few paths, for use in a message.
pub(crate) fn listed(paths: &[&str]) -> String {
    let shown = paths.iter().take(MOST_LISTED);
    let shown: Vec<_> = shown
        .map(|it| format!("`{}`", shortened(it, 100)))
        .collect();
    match paths.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
