//! A CSV file as a spreadsheet saves it: with any separator and line ends, a byte order mark, or a title.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use csv::{ReaderBuilder, StringRecord};

use crate::error::{LoadError, Place};
use crate::{folded, folder, letters};

/// Titles and notes may stand above the header, which is looked for in this many lines.
const MOST_LINES_ABOVE: usize = 50;

pub struct Sheet {
    path: PathBuf,
    pub separator: u8,
    pub header: Line,
    /// The lines after the header, except empty lines and repeats of the header.
    pub lines: Vec<Line>,
}

pub struct Line {
    pub number: usize,
    pub cells: StringRecord,
}

impl Line {
    /// The trimmed cell, or `None` if it is empty.
    pub fn cell(&self, column: Option<usize>) -> Option<&str> {
        Some(self.cells.get(column?)?.trim()).filter(|cell| !cell.is_empty())
    }

    /// An id, without what spreadsheets put around a number (`'007`, `="007"`, `7.0`), or Brightspace's `#`.
    pub fn id(&self, column: Option<usize>) -> Option<&str> {
        let cell = self.cell(column)?;
        let is_number =
            |text: &&str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
        let numbers = [
            cell.strip_prefix('\''),
            cell.strip_prefix("=\"").and_then(|it| it.strip_suffix('"')),
            cell.strip_suffix(".0"),
        ];
        let id = numbers.into_iter().flatten().find(is_number);
        Some(id.or(cell.strip_prefix('#')).unwrap_or(cell)).filter(|id| !id.is_empty())
    }

    /// Joins the cells of these columns that are not empty. Returns `None` if all are empty.
    pub fn joined(&self, columns: &[usize], separator: &str) -> Option<String> {
        let cells = Vec::from_iter(columns.iter().filter_map(|&it| self.cell(Some(it))));
        (!cells.is_empty()).then(|| cells.join(separator))
    }

    /// Finds the first of these names in a header line, ignoring case, spacing and punctuation.
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        let headings = Vec::from_iter(self.cells.iter().map(letters));
        let mut names = names.iter().map(|name| letters(name));
        names.find_map(|name| headings.iter().position(|heading| *heading == name))
    }
}

/// Takes out the blanks before each opening quote, which would otherwise count as text. Also gives the offset of a
/// quote that is never closed, whose cell would swallow all the lines below.
fn with_plain_quotes(text: &str, separator: u8) -> (String, Option<usize>) {
    let (mut plain, mut open, mut is_at_start) = (String::new(), None, true);
    let mut characters = text.char_indices().peekable();
    while let Some((at, character)) = characters.next() {
        match (character, open) {
            ('"', Some(_)) if characters.next_if(|&(_, next)| next == '"').is_some() => {
                plain.push('"');
            }
            ('"', Some(_)) => open = None,
            ('"', None) if is_at_start => {
                plain.truncate(plain.trim_end_matches(' ').len());
                open = Some(at);
            }
            _ => {}
        }
        let ends_cell = character == '\n' || character == char::from(separator);
        is_at_start = open.is_none() && (ends_cell || is_at_start && character == ' ');
        plain.push(character);
    }
    (plain, open)
}

/// Parses the lines that are not empty.
fn lines(text: &str, separator: u8) -> impl Iterator<Item = Line> {
    let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line = move |cells: StringRecord| {
        // A record's position is before any empty lines.
        let rest = &text[cells.position().map_or(0, |at| at.byte() as usize)..];
        let start = text.len() - rest.trim_start_matches('\n').len();
        Line {
            number: 1 + breaks.partition_point(|&at| at < start),
            cells,
        }
    };
    let mut reader = ReaderBuilder::new();
    reader
        .delimiter(separator)
        .has_headers(false)
        .flexible(true);
    let records = reader.from_reader(text.as_bytes()).into_records().flatten();
    records
        .filter(|cells| cells.iter().any(|cell| !cell.trim().is_empty()))
        .map(line)
}

impl Sheet {
    /// Reads a sheet. The header is the first line with the highest `rank`, which must not be 0 or
    /// `false`. The separator that gives the best header is used. `fix` is the advice to show if
    /// there is no header.
    pub fn read<Rank: Into<usize>>(
        path: &Path,
        rank: impl Fn(&Line) -> Rank,
        fix: &str,
    ) -> Result<Self, LoadError> {
        let text = folder::read_text(path)?.replace('\r', "\n");
        let readings = [b'|', b'\t', b';', b','].map(|separator| {
            let (plain, open_quote) = with_plain_quotes(&text, separator);
            let ranked = lines(&plain, separator).take(MOST_LINES_ABOVE);
            let ranked = ranked.map(|line| (rank(&line).into(), line));
            let (rank, header) = ranked.min_by_key(|&(rank, _)| Reverse(rank))?;
            (rank > 0).then_some((rank, header, separator, plain, open_quote))
        });
        let best = readings.into_iter().flatten();
        let best = best.max_by_key(|(rank, header, ..)| (*rank, header.cells.len()));
        let Some((_, header, separator, plain, open_quote)) = best else {
            let place = Place::at(path, 1);
            return Err(if text.contains('\0') {
                let problem = "the file is not UTF-8 text, and has no byte order mark";
                place.mistake(problem, "save it as CSV with the encoding UTF-8")
            } else {
                place.mistake("no line names the columns", fix)
            });
        };
        if let Some(offset) = open_quote {
            let place = Place::at_byte(path, text.as_bytes(), offset);
            return Err(place.mistake("a quote is not closed", "end the cell with `\"`"));
        }
        let lines = lines(&plain, separator)
            .filter(|line| line.number > header.number && line.cells != header.cells)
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

    /// The cells of one column that are not empty.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.lines
            .iter()
            .filter_map(move |it| it.cell(Some(column)))
    }

    /// Fails if one of these columns shares its heading with another column whose cells differ.
    pub fn require_distinct(
        &self,
        columns: impl IntoIterator<Item = usize>,
    ) -> Result<(), LoadError> {
        let headings = &self.header.cells;
        for column in columns {
            let is_rival = |other: usize| {
                let differs = |line: &Line| {
                    let cell = line.cell(Some(other));
                    cell.is_some() && cell != line.cell(Some(column))
                };
                letters(&headings[other]) == letters(&headings[column])
                    && self.lines.iter().any(differs)
            };
            if (0..headings.len()).any(is_rival) {
                let problem = format!("two columns are called `{}`", headings[column].trim());
                return Err(self.mistake(&self.header, problem, "keep one of them"));
            }
        }
        Ok(())
    }

    /// Whether a heading is `name`, allowing one typo in a long name. Short names are too alike for
    /// that.
    pub fn is_near(heading: &str, name: &str) -> bool {
        let name = letters(name);
        let slips = usize::from(name.len() > 7);
        strsim::damerau_levenshtein(&letters(heading), &name) <= slips
    }

    /// Parses a non-negative number with a decimal point or comma.
    pub fn number(written: &str) -> Option<f64> {
        let number = folded(written).replace(',', ".").parse::<f64>().ok();
        number.filter(|number| number.is_finite() && number.is_sign_positive())
    }
}
