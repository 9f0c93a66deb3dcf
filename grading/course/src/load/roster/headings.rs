//! Which column of a roster holds what. It knows the headings of the systems' own lists too.

use jiff::tz::Offset;

use super::extension::Unit;
use crate::{Line, Sheet, letters, words};

const ID: &[&str] = &[
    "id",
    "student id",
    "id number",
    "sid",
    "student number",
    "student no",
    "sis user id",
    "org defined id",
    "roster identifier",
    "user id",
];
const LOGIN: &[&str] = &[
    "login",
    "username",
    "sis login id",
    "github username",
    "github login",
    "github",
    "login id",
    "net id",
];
const NAME: &[&str] = &["name", "full name", "student", "student name"];
const FAMILY_NAME: &[&str] = &["last name", "surname", "family name"];
const GIVEN_NAME: &[&str] = &["first name", "given name"];
const EMAIL: &[&str] = &["email", "email address", "mail", "student email"];
const LMS_ID: &[&str] = &["lms id"];
/// Moodle's participant, or whatever a teacher gave GitHub Classroom to tell students apart.
const IDENTIFIER: &[&str] = &["identifier"];
const TEAM: &[&str] = &["team", "teams", "team name"];
const GROUP: &[&str] = &["group", "groups", "group name"];
const TEAM_FILLER: &[&str] = &[
    "project", "lab", "student", "name", "id", "number", "no", "nr",
];
const SUBMISSION: &[&str] = &["submission", "student repository name"];
const HANDED_IN: &[&str] = &["handed in"];
const EXTENSION: &[&str] = &["extension", "extension days"];

const WHO: [&[&str]; 6] = [ID, LOGIN, NAME, FAMILY_NAME, EMAIL, IDENTIFIER];

/// The words of a longer heading for the hand-in time, once the words of `TIME_FILLER` are removed.
const TIME_WORDS: &[&str] = &[
    "handedin",
    "handin",
    "turnedin",
    "submitted",
    "submission",
    "timestamp",
];
const TIME_FILLER: &[&str] = &["at", "on", "of", "date", "time", "timestamp", "utc"];
/// The same for an extension, which may also name a unit.
const EXTENSION_WORDS: &[&str] = &["extension", "extensions", "extended"];
const EXTENSION_FILLER: &[&str] = &[
    "in", "of", "by", "to", "until", "date", "due", "deadline", "granted", "length", "new",
];
const OTHER_EXTENSIONS: &[&str] = &["extra days", "extra hours", "new deadline", "new due date"];

#[derive(Default)]
pub struct Columns {
    /// The id columns. The first holds the student's id, and the others also identify the student.
    pub ids: Vec<usize>,
    /// The whole name, or the family name and the given name.
    pub name: Vec<usize>,
    pub email: Option<usize>,
    pub lms_id: Option<usize>,
    pub team: Option<usize>,
    pub group: Option<usize>,
    pub submission: Option<usize>,
    pub assignment: Option<usize>,
    /// One column, or a column of dates and a column of times.
    pub handed_in: Vec<usize>,
    /// The UTC offset of those times, if their heading names one.
    pub offset: Option<Offset>,
    /// The extension columns, each with the unit of its bare numbers.
    pub extensions: Vec<(usize, Unit)>,
}

/// Scores how much a line looks like the header. The score is 0 unless a heading identifies
/// students. Known headings count most. If two lines have equally many, the shorter is a note such
/// as `Name, CS 101`.
pub fn rank(line: &Line) -> usize {
    let found = |all: &[&[&str]]| all.iter().filter_map(|names| line.column(names)).count();
    let filled = line.cells.iter().filter(|cell| !cell.is_empty()).count();
    match found(&WHO) {
        0 => 0,
        who => {
            10 * (who + found(&[LMS_ID, TEAM, SUBMISSION, HANDED_IN, EXTENSION])) + filled.min(9)
        }
    }
}

/// Whether a heading is one of `names`, perhaps with a typo, once the words that add nothing are
/// left out.
fn says(heading: &str, names: &[&str], is_filler: impl Fn(&str) -> bool) -> bool {
    let mut words = words(heading);
    let is_name = |words: &[String]| names.iter().any(|it| Sheet::is_near(&words.concat(), it));
    is_name(&words) || {
        words.retain(|word| !is_filler(word));
        is_name(&words)
    }
}

fn is_of_moodle(sheet: &Sheet, identifier: usize) -> bool {
    let is_participant = |line: &Line| {
        let cell = line.cell(Some(identifier));
        cell.is_some_and(|cell| letters(cell).starts_with("participant"))
    };
    let header = &sheet.header;
    header.column(&["maximum grade"]).is_some() || sheet.lines.iter().any(is_participant)
}

impl Columns {
    /// Times and extensions count only with a deadline, so without one their longer headings are not read.
    pub fn of(sheet: &Sheet, has_deadline: bool) -> Self {
        let column = |names| sheet.header.column(names);
        let each =
            |names: &'static [&str]| names.iter().filter_map(|it| sheet.header.column(&[it]));
        let team = |names| {
            let is_it = |heading| says(heading, names, |word| TEAM_FILLER.contains(&word));
            column(names).or_else(|| sheet.header.cells.iter().position(is_it))
        };
        let identifier = column(IDENTIFIER);
        let participant = identifier.filter(|&it| is_of_moodle(sheet, it));
        let (family, given) = (column(FAMILY_NAME), column(GIVEN_NAME));
        let name = match (column(NAME), family) {
            // Beside `Surname`, `Name` is the given name.
            (Some(name), Some(family)) if given.is_none() => vec![family, name],
            (Some(name), _) => vec![name],
            (None, _) => family.into_iter().chain(given).collect(),
        };
        let mut columns = Self {
            ids: each(ID)
                .chain(identifier.filter(|_| participant.is_none()))
                .chain(each(LOGIN))
                .collect(),
            name,
            email: column(EMAIL),
            lms_id: column(LMS_ID).or(participant),
            team: team(TEAM),
            group: team(GROUP),
            submission: column(SUBMISSION),
            handed_in: Vec::from_iter(column(HANDED_IN)),
            extensions: Vec::from_iter(column(EXTENSION).map(|it| (it, Unit::Day))),
            ..Self::default()
        };
        if has_deadline {
            columns.add_longer_headings(sheet);
        }
        columns
    }

    fn add_longer_headings(&mut self, sheet: &Sheet) {
        let has_times = !self.handed_in.is_empty();
        for (column, heading) in self.unread(sheet) {
            let is_extension = says(heading, OTHER_EXTENSIONS, |_| false)
                || says(heading, EXTENSION_WORDS, |word| {
                    EXTENSION_FILLER.contains(&word) || Unit::named(word).is_some()
                });
            // `Submitted` may hold yes or no, and `Submissions` a count.
            let has_dates = || {
                let is_long = |cell: &str| cell.bytes().filter(u8::is_ascii_digit).count() > 2;
                sheet.cells(column).any(is_long)
            };
            if is_extension {
                let unit = words(heading).iter().find_map(|word| Unit::named(word));
                self.extensions.push((column, unit.unwrap_or(Unit::Day)));
            } else if !has_times
                && says(heading, TIME_WORDS, |word| TIME_FILLER.contains(&word))
                && has_dates()
            {
                self.handed_in.push(column);
                if words(heading).iter().any(|word| word == "utc") {
                    self.offset = Some(Offset::UTC);
                }
            }
        }
    }

    pub fn all(&self) -> Vec<usize> {
        let single = [
            self.email,
            self.lms_id,
            self.team,
            self.group,
            self.submission,
            self.assignment,
        ];
        let extensions = self.extensions.iter().map(|&(column, _)| column);
        let several = [&self.ids, &self.name, &self.handed_in];
        let several = several.into_iter().flatten().copied().chain(extensions);
        several.chain(single.into_iter().flatten()).collect()
    }

    /// The other columns, with their headings.
    pub fn unread<'s>(&self, sheet: &'s Sheet) -> Vec<(usize, &'s str)> {
        let read = self.all();
        let headings = sheet.header.cells.iter().map(str::trim).enumerate();
        headings.filter(|(at, _)| !read.contains(at)).collect()
    }
}
