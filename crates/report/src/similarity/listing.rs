//! A submission's files as numbered lines, cut into stretches that are in one region or in none.

use proofmark_course::{BlobError, Blobs, readable};
use proofmark_plan::Programs;
use proofmark_plan::verdict::Span;
use serde::Serialize;

/// For one submission, and for one line. The rest is cut.
const MAX_LINES: usize = 3000;
const MAX_COLUMNS: usize = 400;
/// Once a page has this much code, it gets no more pairs.
const PAGE_BYTES: usize = 8 << 20;

pub(super) struct Lister<'a> {
    programs: &'a Programs,
    blobs: &'a dyn Blobs,
    bytes: usize,
}

#[derive(Serialize)]
pub(super) struct File {
    name: String,
    stretches: Vec<Stretch>,
    /// How many lines are left out at its end.
    cut: usize,
}

#[derive(Serialize)]
struct Stretch {
    /// From 1.
    region: Option<usize>,
    /// Each with its number in front.
    lines: String,
}

impl<'a> Lister<'a> {
    pub fn new(programs: &'a Programs, blobs: &'a dyn Blobs) -> Self {
        Self {
            programs,
            blobs,
            bytes: 0,
        }
    }

    pub fn has_room(&self) -> bool {
        self.bytes < PAGE_BYTES
    }

    pub fn whole(&mut self, id: &str) -> Result<Vec<File>, BlobError> {
        self.marked(id, &[])
    }

    /// With `spans`, only the files that hold one.
    pub fn marked(&mut self, id: &str, spans: &[&Span]) -> Result<Vec<File>, BlobError> {
        let (mut files, mut room) = (Vec::new(), MAX_LINES);
        for (name, &digest) in self.programs.get(id).into_iter().flatten() {
            let numbered = spans.iter().zip(1..).filter(|(span, _)| span.file == *name);
            if numbered.clone().next().is_none() && !spans.is_empty() {
                continue;
            }
            let text = readable(&self.blobs.get(digest)?)
                .replace("\r\n", "\n")
                .replace('\r', "\n");
            let lines = text.trim_start_matches('\u{feff}').lines();
            let mut file = File {
                name: name.clone(),
                stretches: Vec::new(),
                cut: lines.clone().count().saturating_sub(room),
            };
            for (line, number) in lines.take(room).zip(1..) {
                // One region may lie in a gap of another.
                let around = numbered
                    .clone()
                    .filter(|(span, _)| (span.first..=span.last).contains(&number));
                let region = around
                    .min_by_key(|(span, _)| span.last - span.first)
                    .map(|(_, region)| region);
                self.bytes += file.add(region, number, line);
                room -= 1;
            }
            files.push(file);
        }
        Ok(files)
    }
}

impl File {
    /// Says how many bytes that took.
    fn add(&mut self, region: Option<usize>, number: u32, line: &str) -> usize {
        let (shown, rest) = line.split_at(line.floor_char_boundary(MAX_COLUMNS));
        // The number takes two tab stops.
        let line = format!(
            "{number:>5}   {shown}{}\n",
            if rest.is_empty() { "" } else { "…" }
        );
        let bytes = line.len();
        match self.stretches.last_mut() {
            Some(last) if last.region == region => last.lines += &line,
            _ => self.stretches.push(Stretch {
                region,
                lines: line,
            }),
        }
        bytes
    }
}
