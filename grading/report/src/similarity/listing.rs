//! A submission's files as lines of readable text.

use proofmark_model::{BlobError, Blobs, readable};
use proofmark_plan::{Programs, plain_text};
use serde::Serialize;

/// The most lines of one submission, and the most bytes of one line. The rest is cut.
const MAX_LINES: usize = 3000;
const MAX_COLUMNS: usize = 400;

#[derive(Serialize)]
pub(super) struct File {
    name: String,
    lines: Vec<String>,
    /// How many lines are left out at its end.
    cut: usize,
}

/// The submission's files, or none if `programs` lacks this id.
pub(super) fn listing(
    programs: &Programs,
    id: &str,
    blobs: &dyn Blobs,
) -> Result<Vec<File>, BlobError> {
    let (mut files, mut room) = (Vec::new(), MAX_LINES);
    for (name, &digest) in programs.get(id).into_iter().flatten() {
        let text = readable(&plain_text(&blobs.get(digest)?));
        let lines = Vec::from_iter(text.lines().take(room).map(shortened));
        room -= lines.len();
        files.push(File {
            name: name.clone(),
            cut: text.lines().count() - lines.len(),
            lines,
        });
    }
    Ok(files)
}

fn shortened(line: &str) -> String {
    match line.split_at(line.floor_char_boundary(MAX_COLUMNS)) {
        (whole, "") => whole.into(),
        (start, _) => format!("{start}…"),
    }
}
