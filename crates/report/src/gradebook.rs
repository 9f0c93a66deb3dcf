//! Fills in the operator's own gradebook. Every other cell stays as it is.

mod blackboard;
mod canvas;
mod moodle;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use proofmark_course::{Line, LoadError, Sheet, Student, folded};
use proofmark_plan::Row;
use regex::Regex;

use crate::Heading;
use crate::grades::{finished, inert};
use crate::totals::Mark;

/// Each recognises its own sheet. Moodle's has no heading to go by, so it comes last.
const SYSTEMS: [fn(&Sheet) -> Option<Layout>; 3] =
    [canvas::layout, blackboard::layout, moodle::layout];

static THOUSANDS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[0-9],[0-9]{3}(\.[0-9]+)?$").expect("it is a regex"));

struct Layout {
    /// By the position of its line: the LMS's own id of each student.
    students: Vec<(usize, String)>,
    /// Those that say who a student is, which the student may have written.
    names: Vec<usize>,
    columns: Vec<Column>,
    /// Whether a column says which assignment it is for.
    has_titles: bool,
}

/// The lines that have an id in this column.
fn students(sheet: &Sheet, column: usize) -> Vec<(usize, String)> {
    let lines = sheet.lines.iter().enumerate();
    lines
        .filter_map(|(number, line)| Some((number, line.cell(Some(column))?.into())))
        .collect()
}

/// What `read` makes of each heading, given its position.
fn columns(sheet: &Sheet, read: impl Fn(usize, &str) -> Option<Column>) -> Vec<Column> {
    let headings = sheet.header.cells.iter().enumerate();
    headings
        .filter_map(|(position, heading)| read(position, heading))
        .collect()
}

struct Column {
    position: usize,
    title: String,
    /// As it is written, which shows the decimal sign.
    most: String,
}

pub struct Filled {
    pub text: Vec<u8>,
    /// What was filled in, and who was left out.
    pub remarks: Vec<String>,
}

fn plain(title: &str) -> String {
    folded(title).replace(|c: char| !c.is_alphanumeric(), "")
}

/// One assignment needs no title to find the only column, and Moodle's has none.
fn column_of<'l>(heading: &Heading, all: &[Heading], layout: &'l Layout) -> Option<&'l Column> {
    let wanted = plain(heading.column.as_ref().unwrap_or(&heading.assignment));
    let are_one = all.len() == 1
        || heading.column.is_some() && all.iter().all(|other| other.column == heading.column);
    let is_only = layout.columns.len() == 1
        && if layout.has_titles {
            all.len() == 1 && heading.column.is_none()
        } else {
            are_one
        };
    match Vec::from_iter(
        layout
            .columns
            .iter()
            .filter(|column| is_only || layout.has_titles && plain(&column.title) == wanted),
    )[..]
    {
        [column] => Some(column),
        _ => None,
    }
}

/// The mark on each line. Assignments that share a column count by their points.
fn marks(
    headings: &[&Heading],
    rows: &[Row],
    directory: &Directory,
    remarks: &mut Vec<String>,
) -> BTreeMap<usize, Mark> {
    let (all, mut sums) = (
        headings.iter().map(|it| it.points).sum::<f64>(),
        BTreeMap::new(),
    );
    for heading in headings {
        let mut own = BTreeMap::new();
        for (student, mark) in heading
            .marks(rows)
            .into_iter()
            .filter(|(_, mark)| *mark != Mark::Absent)
        {
            match directory.find(&student) {
                Some(line) => {
                    _ = own
                        .entry(line)
                        .and_modify(|other: &mut Mark| *other = other.and(mark))
                        .or_insert(mark)
                }
                None => remarks.push(format!(
                    "warning: {}: `{}` is not in the gradebook",
                    heading.assignment,
                    student.key()
                )),
            }
        }
        let share = if all > 0.0 {
            heading.points / all
        } else {
            1.0 / headings.len() as f64
        };
        for (line, mark) in own {
            let sum = sums.entry(line).or_insert(Mark::Score(0.0));
            *sum = match (*sum, mark) {
                (Mark::Score(sum), Mark::Score(score)) => Mark::Score(sum + score * share),
                _ => Mark::Open,
            };
        }
    }
    sums
}

/// The positions of lines, by the LMS's id and by any other cell that names a student.
struct Directory {
    by_id: BTreeMap<String, usize>,
    by_cell: BTreeMap<String, BTreeSet<usize>>,
}

impl Directory {
    fn new(sheet: &Sheet, layout: &Layout) -> Self {
        let mut by_cell = BTreeMap::<_, BTreeSet<_>>::new();
        for (line, _) in &layout.students {
            for cell in layout
                .names
                .iter()
                .filter_map(|&column| sheet.lines[*line].cell(Some(column)))
            {
                by_cell.entry(folded(cell)).or_default().insert(*line);
            }
        }
        Self {
            by_id: layout
                .students
                .iter()
                .map(|(line, id)| (folded(id), *line))
                .collect(),
            by_cell,
        }
    }

    /// One who has an id of the LMS's is found by that alone, so that another assignment's sheet fits nobody.
    fn find(&self, student: &Student) -> Option<usize> {
        if let Some(id) = &student.lms_id {
            return self.by_id.get(&folded(id)).copied();
        }
        student
            .names()
            .filter_map(|text| self.by_cell.get(&folded(text)))
            .find(|lines| lines.len() == 1)?
            .first()
            .copied()
    }
}

/// Fails with the operator's mistake.
pub fn fill_gradebook(
    path: &Path,
    rows: &[Row],
    headings: &[Heading],
) -> Result<Filled, LoadError> {
    let fix =
        "export Canvas's gradebook, Moodle's grading worksheet or Blackboard's Grade Center as CSV";
    let sheet = Sheet::read(
        path,
        |line: &Line| line.cells.iter().filter(|cell| !cell.is_empty()).count() > 2,
        fix,
    )?;
    let mistake = |problem: String, fix| sheet.mistake(&sheet.header, problem, fix);
    let layout = SYSTEMS
        .iter()
        .find_map(|system| system(&sheet))
        .ok_or_else(|| mistake("this is no gradebook that has grades in points".into(), fix))?;
    let directory = Directory::new(&sheet, &layout);
    let (mut cells, mut remarks) = (BTreeMap::new(), Vec::new());
    let mut shared = BTreeMap::new();
    for heading in headings {
        match column_of(heading, headings, &layout) {
            Some(column) => shared
                .entry(column.position)
                .or_insert((column, Vec::new()))
                .1
                .push(heading),
            None => remarks.push(format!(
                "warning: {} has no column of its own, and is left out",
                heading.assignment
            )),
        }
    }
    for (column, headings) in shared.into_values() {
        let name = Vec::from_iter(headings.iter().map(|it| it.assignment.as_str())).join(" + ");
        let written = if THOUSANDS.is_match(&column.most) {
            column.most.replace(',', "")
        } else {
            column.most.clone()
        };
        let most = Sheet::number(&written).ok_or_else(|| {
            mistake(
                format!("`{}` has no number of points", column.title),
                "give it one in the LMS, and export again",
            )
        })?;
        let marks = marks(&headings, rows, &directory, &mut remarks);
        let (mut open, untouched) = (0, layout.students.len() - marks.len());
        for (&line, mark) in &marks {
            let points = if let Mark::Score(score) = mark {
                format!("{:.2}", score * most / 100.0)
            } else {
                String::new()
            };
            open += usize::from(points.is_empty());
            cells.insert(
                (line, column.position),
                if written.contains(',') {
                    points.replace('.', ",")
                } else {
                    points
                },
            );
        }
        remarks.push(format!("{name}: {} graded in `{}`, {open} left empty for want of a score, {untouched} unchanged for want of a submission", marks.len() - open, column.title));
    }
    if cells.is_empty() {
        let titles = Vec::from_iter(
            layout
                .columns
                .iter()
                .map(|column| format!("`{}`", column.title)),
        )
        .join(", ");
        return Err(mistake(
            format!("no grade fits it; its columns are {titles}"),
            "export the sheet of this assignment; pick with --assignment and --column, or say who is who in roster.csv",
        ));
    }
    let text = written(&sheet, &layout, &cells).map_err(|error| mistake(error.to_string(), fix))?;
    Ok(Filled { text, remarks })
}

fn written(
    sheet: &Sheet,
    layout: &Layout,
    cells: &BTreeMap<(usize, usize), String>,
) -> Result<Vec<u8>, csv::Error> {
    let mut writer = csv::WriterBuilder::new()
        .delimiter(sheet.separator)
        .flexible(true)
        .from_writer(Vec::new());
    writer.write_record(&sheet.header.cells)?;
    for (number, line) in sheet.lines.iter().enumerate() {
        let cell = |column| match (
            cells.get(&(number, column)),
            line.cells.get(column).unwrap_or_default(),
        ) {
            (Some(points), _) => points.clone(),
            (None, old) if layout.names.contains(&column) && old != "-" => inert(old),
            (None, old) => old.into(),
        };
        writer.write_record((0..sheet.header.cells.len()).map(cell))?;
    }
    finished(writer)
}
