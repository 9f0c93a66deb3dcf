//! Which assignment a line of the roster or of the overrides is for.

use std::path::Path;

use crate::error::LoadError;
use crate::{Line, Sheet, folded, folder, letters};

pub struct Scope<'a> {
    /// The assignment that is being loaded.
    pub assignment: &'a str,
    /// The names of the folders beside it.
    others: Vec<String>,
}

impl<'a> Scope<'a> {
    pub fn new(assignment: &'a str, course: &Path) -> Self {
        // An assignment that is graded alone may lie in a folder that cannot be listed.
        let course = Some(course).filter(|it| !it.as_os_str().is_empty());
        let children = folder::children(course.unwrap_or(Path::new("."))).unwrap_or_default();
        let folders = children.iter().filter(|child| child.is_dir());
        let names = folders.filter_map(|child| folder::name(child).ok());
        Self {
            assignment,
            others: names.filter(|name| name != assignment).collect(),
        }
    }

    /// Returns `Some(true)` if `written` names this assignment, and `Some(false)` if it names
    /// another. Case matters only if two names differ only in case.
    fn find(&self, written: &str) -> Option<bool> {
        let spellings: [fn(&str) -> String; 2] = [str::to_owned, folded];
        spellings.iter().find_map(|spell| {
            let is_it = |name: &str| spell(name) == spell(written);
            let is_other = self.others.iter().any(|other| is_it(other));
            (is_it(self.assignment) != is_other).then_some(!is_other)
        })
    }

    /// Finds the column headed `assignment`, or else any column in which at least half of the cells name
    /// assignments, so that a mistyped name is reported. The columns in `taken` are known
    /// to hold something else.
    pub fn column(&self, sheet: &Sheet, taken: &[usize]) -> Option<usize> {
        let headings = || sheet.header.cells.iter().map(letters);
        let names_assignments = |&column: &usize| {
            let is_name = |cell: &&str| Sheet::number(cell).is_none() && self.find(cell).is_some();
            let names = sheet.cells(column).filter(is_name).count();
            !taken.contains(&column) && names > 0 && 2 * names >= sheet.cells(column).count()
        };
        headings()
            .position(|heading| Sheet::is_near(&heading, "assignment"))
            .or_else(|| (0..sheet.header.cells.len()).find(names_assignments))
    }

    /// Whether a line that names the assignment `written` is for this one.
    pub fn is_meant(&self, written: &str, sheet: &Sheet, line: &Line) -> Result<bool, LoadError> {
        self.find(written).ok_or_else(|| {
            let problem = format!("there is no assignment `{written}`");
            sheet.mistake(line, problem, "write the name of its folder")
        })
    }
}
