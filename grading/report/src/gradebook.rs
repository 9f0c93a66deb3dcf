//! Fills in the operator's own gradebook. Every other cell stays as it is.

mod blackboard;
mod brightspace;
mod canvas;
mod directory;
mod moodle;
mod points;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use proofmark_course::{Line, LoadError, Sheet, folded, letters};
use proofmark_plan::Row;
use regex::Regex;

use crate::Heading;
use crate::grades::{escape_formulas, finished};
use crate::totals::Mark;
use points::Notation;

/// Each recognises its own sheet. Moodle's may have no heading to go by, so it comes last.
const SYSTEMS: [fn(&Sheet) -> Option<Layout>; 4] = [
    canvas::layout,
    blackboard::layout,
    brightspace::layout,
    moodle::layout,
];

const EXPORT_FIX: &str = "export Canvas's gradebook, Moodle's grading worksheet, Blackboard's Grade Center or Brightspace's grades as CSV";

/// A letter, or a number without its leading zeros.
static TITLE_PART: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"0*([0-9]+)|([\w&&[^0-9_]])").expect("it is a regex"));

struct Layout {
    /// The position of each student's line, with the LMS's own id for that student.
    students: Vec<(usize, String)>,
    /// The columns of student numbers, logins and addresses.
    ids: Vec<usize>,
    /// The column of the whole name, or those of the family name and the given name.
    name: Vec<usize>,
    /// In Moodle's worksheet: the columns that may hold the group.
    groups: Option<Vec<usize>>,
    /// The grade columns, including those that cannot be filled in.
    columns: Vec<Column>,
    /// Whether a column says which assignment it is for.
    has_titles: bool,
    notation: Notation,
}

struct Column {
    position: usize,
    title: String,
    /// The maximum points, as written. A column that is not graded in points has none.
    most: Option<String>,
}

impl Column {
    fn new(position: usize, title: &str, most: Option<&str>) -> Self {
        Self {
            position,
            title: title.trim().into(),
            most: most.map(String::from),
        }
    }
}

/// The lines that have an id in this column.
fn students(sheet: &Sheet, column: usize) -> Vec<(usize, String)> {
    let lines = sheet.lines.iter().enumerate();
    lines
        .filter_map(|(number, line)| Some((number, line.id(Some(column))?.into())))
        .collect()
}

/// What `read` makes of each heading, given its position.
fn columns(sheet: &Sheet, read: impl Fn(usize, &str) -> Option<Column>) -> Vec<Column> {
    let headings = sheet.header.cells.iter().enumerate();
    headings
        .filter_map(|(position, heading)| read(position, heading.trim()))
        .collect()
}

/// The positions of those of these headings that the sheet has.
fn named(sheet: &Sheet, headings: &[&str]) -> Vec<usize> {
    let positions = headings.iter().map(|it| sheet.header.column(&[it]));
    positions.flatten().collect()
}

/// Canvas writes `EX` for a student who is excused, and `N/A` for one to whom the assignment was not given.
fn is_excused(cell: &str) -> bool {
    ["ex", "excused", "exempt", "exempted", "na"].contains(&letters(cell).as_str())
}

pub struct Filled {
    pub text: Vec<u8>,
    /// What was filled in, and who was left out.
    pub remarks: Vec<String>,
}

/// Splits a title into parts that are equal for `lab01` and `Lab 1`, but not for `lab11` and
/// `Lab 1.1`.
fn title_parts(title: &str) -> Vec<String> {
    let title = folded(title);
    let parts = TITLE_PART.captures_iter(&title);
    parts.map(|it| it.extract::<1>().1[0].to_owned()).collect()
}

/// The column that an assignment is clearly meant for, or else why it has none.
fn column_of<'l>(
    heading: &Heading,
    all: &[Heading],
    sheet: &Sheet,
    layout: &'l Layout,
) -> Result<&'l Column, String> {
    if !layout.has_titles {
        let are_one = all.len() == 1
            || heading.column.is_some() && all.iter().all(|other| other.column == heading.column);
        let only = layout.columns.first().filter(|_| are_one);
        return only.ok_or("the worksheet does not say which assignment it is for".into());
    }
    let wanted = heading.column.as_ref().unwrap_or(&heading.assignment);
    let fitting = |fits: &dyn Fn(&Column) -> bool| {
        Some(Vec::from_iter(layout.columns.iter().filter(|it| fits(it))))
            .filter(|it| !it.is_empty())
    };
    // The whole heading tells two columns with one title apart.
    let found = fitting(&|it| folded(sheet.header.cells[it.position].trim()) == folded(wanted))
        .or_else(|| fitting(&|it| title_parts(&it.title) == title_parts(wanted)));
    match found.as_deref() {
        Some(&[column]) => Ok(column),
        Some(_) => Err(format!("several columns have the title `{wanted}`")),
        None => Err(format!("no column has the title `{wanted}`")),
    }
}

/// The mark on each line. Assignments that share a column count by their points.
fn marks(
    sheet: &Sheet,
    layout: &Layout,
    headings: &[&Heading],
    rows: &[Row],
    warnings: &mut Vec<String>,
) -> BTreeMap<usize, Mark> {
    let all: f64 = headings.iter().map(|it| it.points).sum();
    let mut sums = BTreeMap::new();
    // For each assignment that has scores without a line, the lines that it did find.
    let mut incomplete = Vec::new();
    for heading in headings {
        let (own, missing) = directory::marks(sheet, layout, heading, rows);
        let name = &heading.assignment;
        let warning = |who| {
            format!(
                "{name}: `{who}` is not in the gradebook, or its id and its name there disagree"
            )
        };
        warnings.extend(missing.iter().map(warning));
        incomplete.extend((!missing.is_empty()).then(|| BTreeSet::from_iter(own.keys().copied())));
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
    // Such a score may belong on any other line, whose sum would then be too low.
    for (line, sum) in &mut sums {
        if incomplete.iter().any(|found| !found.contains(line)) {
            *sum = Mark::Open;
        }
    }
    sums
}

/// What a score of 100 is worth in a column, and whether its numbers have a decimal comma.
fn scale(sheet: &Sheet, layout: &Layout, column: &Column) -> Result<(f64, bool), LoadError> {
    let read = |text: &str| layout.notation.read(text);
    let most = column.most.as_deref().and_then(read);
    let most = most.filter(|most| most.value > 0.0).ok_or_else(|| {
        let title = &column.title;
        let problem = match &column.most {
            Some(written) => {
                format!("`{title}` has `{written}` points, which is no clear number above 0")
            }
            None => format!("`{title}` has no number of points"),
        };
        let fix = "have the LMS grade it in points, give it some, and export again";
        sheet.mistake(&sheet.header, problem, fix)
    })?;
    let grades = layout
        .columns
        .iter()
        .flat_map(|it| sheet.cells(it.position));
    let mut signs = grades.filter_map(|cell| read(cell)?.has_decimal_comma);
    let has_comma = most.has_decimal_comma.or_else(|| signs.next());
    Ok((most.value, has_comma.unwrap_or(false)))
}

/// Fills in the gradebook at `path`. An error describes the operator's mistake.
pub fn fill_gradebook(
    path: &Path,
    rows: &[Row],
    headings: &[Heading],
) -> Result<Filled, LoadError> {
    // Titles and notes above the header fill fewer cells than it does. A student's line may fill more.
    let rank = |line: &Line| match line.cells.iter().filter(|it| !it.is_empty()).count() {
        ..3 => 0,
        filled => filled.min(5),
    };
    let sheet = Sheet::read(path, rank, EXPORT_FIX)?;
    let mistake = |problem: String, fix| sheet.mistake(&sheet.header, problem, fix);
    let mut layouts = SYSTEMS.iter().filter_map(|system| system(&sheet));
    let layout = layouts.find(|it| !it.columns.is_empty()).ok_or_else(|| {
        mistake(
            "this is no gradebook that has grades in points".into(),
            EXPORT_FIX,
        )
    })?;
    let (mut cells, mut warnings, mut summaries) = (BTreeMap::new(), Vec::new(), Vec::new());
    let mut shared = BTreeMap::new();
    for heading in headings {
        match column_of(heading, headings, &sheet, &layout) {
            Ok(column) => shared
                .entry(column.position)
                .or_insert((column, Vec::new()))
                .1
                .push(heading),
            Err(why) => warnings.push(format!("{} is left out, since {why}", heading.assignment)),
        }
    }
    let mut is_anybody_found = false;
    for (column, headings) in shared.into_values() {
        let (most, has_comma) = scale(&sheet, &layout, column)?;
        let marks = marks(&sheet, &layout, &headings, rows, &mut warnings);
        is_anybody_found |= !marks.is_empty();
        let (mut graded, mut open, mut excused) = (0, 0, 0);
        for (&line, mark) in &marks {
            let old = sheet.lines[line].cell(Some(column.position));
            if old.is_some_and(is_excused) {
                excused += 1;
            } else if let Mark::Score(score) = mark {
                let points = format!("{:.2}", score * most / 100.0);
                let points = points.replace('.', if has_comma { "," } else { "." });
                cells.insert((line, column.position), points);
                graded += 1;
            } else {
                cells.insert((line, column.position), String::new());
                open += 1;
            }
        }
        let name = Vec::from_iter(headings.iter().map(|it| it.assignment.as_str())).join(" + ");
        let untouched = layout.students.len() - marks.len();
        summaries.push(format!("{name}: {graded} graded in `{}`, {open} left empty for want of a score, {excused} excused, {untouched} unchanged for want of a submission", column.title));
    }
    if !is_anybody_found {
        let heading = |it: &Column| sheet.header.cells[it.position].trim();
        let titles = Vec::from_iter(layout.columns.iter().map(heading)).join("`, `");
        let cause = warnings.first().map(|it| format!(" ({it})"));
        return Err(mistake(
            format!(
                "no grade fits it{}; its columns are `{titles}`",
                cause.unwrap_or_default()
            ),
            "export the sheet of this assignment; pick with --assignment and --column, or say who is who in roster.csv",
        ));
    }
    let text = written(&sheet, &layout, &cells);
    let text = text.map_err(|error| mistake(error.to_string(), EXPORT_FIX))?;
    let warnings = warnings.iter().map(|it| format!("warning: {it}"));
    let remarks = warnings.chain(summaries).collect();
    Ok(Filled { text, remarks })
}

fn written(
    sheet: &Sheet,
    layout: &Layout,
    cells: &BTreeMap<(usize, usize), String>,
) -> Result<Vec<u8>, csv::Error> {
    // A spreadsheet's "Unicode text" has tabs, which Canvas does not import.
    let separator = if sheet.separator == b';' { b';' } else { b',' };
    let groups = layout.groups.iter().flatten();
    let names = Vec::from_iter(layout.ids.iter().chain(&layout.name).chain(groups).copied());
    let mut writer = csv::WriterBuilder::new()
        .delimiter(separator)
        .flexible(true)
        .from_writer(Vec::new());
    writer.write_record(&sheet.header.cells)?;
    for (number, line) in sheet.lines.iter().enumerate() {
        let cell = |column| match (
            cells.get(&(number, column)),
            line.cells.get(column).unwrap_or_default(),
        ) {
            (Some(points), _) => points.clone(),
            (None, old) if names.contains(&column) && old != "-" => escape_formulas(old),
            (None, old) => old.into(),
        };
        writer.write_record((0..sheet.header.cells.len()).map(cell))?;
    }
    finished(writer)
}
