//! A zip or a folder in `submissions/` that may hold a whole class, and not one student's work.

use std::collections::{BTreeMap, BTreeSet};

use proofmark_model::{BlobError, Blobs, Files, SourceRule, is_source};

use super::definitions::external_functions;

pub const DOUBT: &str = "It holds several programs, and may be the export of a whole class. If so, save it as submissions.zip, or unpack its contents into submissions/.";

/// Whether a name is what a browser or a tool calls a download of all submissions: `submissions (1).zip`,
/// `lab3-submissions`.
pub fn is_named_so(name: &str) -> bool {
    crate::words(name).iter().any(|word| word == "submissions")
}

/// Whether at least `least` of the files and folders at its top define the same function, as students' programs do.
/// With a `main.c` there, they are one student's drafts and tests.
pub fn is_likely(
    files: &Files,
    least: usize,
    rule: &SourceRule,
    blobs: &dyn Blobs,
) -> Result<bool, BlobError> {
    let mut sources = Vec::from_iter(
        files
            .iter()
            .filter(|(name, _)| is_source(name))
            .map(|(name, &digest)| (name.as_str(), digest)),
    );
    while let Some((wrapper, _)) = sources.first().and_then(|(name, _)| name.split_once('/'))
        && sources
            .iter()
            .all(|(name, _)| name.split_once('/').is_some_and(|(top, _)| top == wrapper))
    {
        for (name, _) in &mut sources {
            *name = &name[wrapper.len() + 1..];
        }
    }
    let has_main = sources.iter().any(|it| it.0.eq_ignore_ascii_case("main.c"));
    if sources.len() < least || has_main {
        return Ok(false);
    }
    let mut definers = BTreeMap::<_, BTreeSet<_>>::new();
    for (name, digest) in sources {
        let (top, inside) = name.split_once('/').unwrap_or((name, name));
        // `[build] sources` picks one exercise from an upload that holds several.
        if rule.compiles(name) || rule.compiles(inside) {
            for function in external_functions(&blobs.get(digest)?) {
                definers.entry(function).or_default().insert(top);
            }
        }
    }
    Ok(definers.values().any(|tops| tops.len() >= least))
}
