//! A CSV file as a spreadsheet saves it: with any separator and line ends, a byte order mark, or a title.

use std::path::{Path, PathBuf};

use csv::{ReaderBuilder, StringRecord};

use crate::load::{LoadError, Place, folder};

pub struct Sheet {
    path: PathBuf,
    pub separator: u8,
    pub header: Line,
    /// Those after the header that are not empty, and not the header again.
    pub lines: Vec<Line>,
}

pub struct Line {
    pub number: usize,
    pub cells: StringRecord,
}

impl Line {
    /// Without the blanks around it, unless it is empty.
    pub fn cell(&self, column: Option<usize>) -> Option<&str> {
        Some(self.cells.get(column?)?.trim()).filter(|cell| !cell.is_empty())
    }

    /// Of a header: the position of the first of these names, whatever its case and spacing.
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        let plain = |text: &str| text.to_lowercase().replace([' ', '\u{a0}', '_', '-'], "");
        names.iter().find_map(|name| {
            self.cells
                .iter()
                .position(|cell| plain(cell) == plain(name))
        })
    }
}

impl Sheet {
    /// The separator is the one that gives a line for which `is_header` holds. `fix` says what that takes.
    pub fn read(
        path: &Path,
        is_header: impl Fn(&Line) -> bool,
        fix: &str,
    ) -> Result<Self, LoadError> {
        let text = folder::read_text(path)?.replace('\r', "\n");
        let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let line = |cells: StringRecord| {
            // A record's position is before any empty lines.
            let rest = &text[cells.position().map_or(0, |at| at.byte() as usize)..];
            let start = text.len() - rest.trim_start_matches('\n').len();
            Line {
                number: 1 + breaks.partition_point(|&at| at < start),
                cells,
            }
        };
        let readings = [b'|', b'\t', b';', b',']
            .into_iter()
            .filter_map(|separator| {
                let mut reader = ReaderBuilder::new();
                reader
                    .delimiter(separator)
                    .has_headers(false)
                    .flexible(true);
                let mut lines = reader
                    .from_reader(text.as_bytes())
                    .into_records()
                    .flatten()
                    .map(line);
                Some((lines.find(&is_header)?, separator, lines))
            });
        let (header, separator, lines) = readings
            .max_by_key(|(header, ..)| header.cells.len())
            .ok_or_else(|| Place::at(path, 1).mistake("no line names the columns", fix))?;
        let lines = lines
            .filter(|line| {
                line.cells != header.cells && line.cells.iter().any(|cell| !cell.trim().is_empty())
            })
            .collect();
        let sheet = Self {
            path: path.into(),
            separator,
            header,
            lines,
        };
        let is_long = |line: &&Line| {
            (sheet.header.cells.len()..line.cells.len()).any(|at| line.cell(Some(at)).is_some())
        };
        match sheet.lines.iter().find(is_long) {
            Some(line) => Err(sheet.mistake(
                line,
                "this line has more cells than the header",
                "put text with a comma in quotes, and write decimals with a point",
            )),
            None => Ok(sheet),
        }
    }

    pub fn mistake(&self, line: &Line, problem: impl Into<String>, fix: &str) -> LoadError {
        Place::at(&self.path, line.number).mistake(problem, fix)
    }

    /// A number from 0 on, with a point or a comma.
    pub fn number(written: &str) -> Option<f64> {
        let number = written.replace(',', ".").parse::<f64>().ok();
        number.filter(|number| number.is_finite() && number.is_sign_positive())
    }
}
