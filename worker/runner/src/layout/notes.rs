//! Notes for the teacher on how a submission was built.

use proofmark_model::Files;
use proofmark_model::verdict::Build;

use proofmark_plan::TestNotes;

use super::listed;
use crate::{JobContext, JobError};

const MOST_GUESSES: usize = 5;

/// Whether this is a word processor's document, or UTF-16 or UTF-32 text without a byte order mark.
fn is_not_plain_text(text: &[u8]) -> bool {
    text.contains(&0) || text.starts_with(b"{\\rtf") || text.starts_with(b"%PDF")
}

impl JobContext<'_> {
    /// Collects the notes. If the build failed and a source is not plain text, this also says so at the start of the
    /// build's message.
    pub(crate) fn build_notes(
        &self,
        files: &Files,
        build: &mut Build,
    ) -> Result<TestNotes, JobError> {
        let Ok(project) = self.project(files)? else {
            let untold = |cause| {
                format!(
                    "Only the tests ran, since {cause}. Faults, leaks and rules were not checked."
                )
            };
            return Ok(TestNotes {
                attention: Vec::from_iter(self.why_opaque(files)?.map(untold)),
                ..TestNotes::default()
            });
        };
        let (selection, _) = self.select(files, &project)?;
        let mut used = project.included_by(&selection.sources);
        used.extend(selection.sources.iter().map(String::as_str));
        used.retain(|&path| files.contains_key(path));

        let guesses = used.iter().filter_map(|&path| project.guesses.get(path));
        let guesses = selection.guesses.iter().chain(guesses.flatten());
        let mut attention: Vec<_> = guesses.take(MOST_GUESSES).cloned().collect();
        let own = self.sources(files)?;
        let not_compiled = own.iter().filter(|path| !selection.sources.contains(path));
        let unused = not_compiled
            .clone()
            .filter(|path| !used.contains(path.as_str()));
        let unused = unused.cloned().collect();
        used.retain(|&path| is_not_plain_text(&project.contents[path]));
        if let (Build::Error { message }, false) = (build, used.is_empty()) {
            let paths = listed(&Vec::from_iter(used));
            message.insert_str(
                0,
                &format!("error: {paths} cannot be read as text; save it as plain text in UTF-8\n"),
            );
            attention.push(
                "It does not build, and a source is not plain text in UTF-8 or another known encoding."
                    .into(),
            );
        }
        Ok(TestNotes {
            not_compiled: not_compiled.cloned().collect(),
            unused,
            attention,
            ..TestNotes::default()
        })
    }
}
