//! Gives the same number to submissions with the same text.
//!
//! File names are ignored. So is white space at the end of a line or a file, which editors trim as they save. A blank
//! file is ignored too, and so is one that was handed out, if the student wrote another.

use std::collections::{HashMap, HashSet};

use proofmark_model::Digest;
use proofmark_search::Texts;

pub(super) struct TextNumbers {
    handed_out: HashSet<Digest>,
    /// The number of each text, keyed by the sorted digests of its files.
    numbers: HashMap<Vec<Digest>, u32>,
    submissions: u32,
}

impl TextNumbers {
    pub fn new(handed_out: &Texts) -> Self {
        Self {
            handed_out: digests(handed_out).collect(),
            numbers: HashMap::new(),
            submissions: 0,
        }
    }

    pub fn of(&mut self, texts: &Texts) -> u32 {
        self.submissions += 1;
        // `provided/` replaces all of this submission's files, so it gets a number of its own.
        if texts.is_empty() {
            return self.submissions;
        }
        let mut files = Vec::from_iter(digests(texts));
        let is_own = |file: &Digest| !self.handed_out.contains(file);
        if files.iter().any(is_own) {
            files.retain(is_own);
        }
        files.sort_unstable();
        files.dedup();
        *self.numbers.entry(files).or_insert(self.submissions)
    }
}

fn digests(texts: &Texts) -> impl Iterator<Item = Digest> {
    let trimmed = texts.iter().map(|text| text.trim_ascii_end());
    trimmed.filter(|text| !text.is_empty()).map(|text| {
        let lines = text
            .split(|&byte| byte == b'\n')
            .map(<[u8]>::trim_ascii_end);
        Digest::of(&Vec::from_iter(lines).join(&b'\n'))
    })
}
