//! Finds the lines of a gradebook that one assignment's scores belong on. A student whose match is
//! doubtful gets no line.

use std::collections::{BTreeMap, BTreeSet};

use proofmark_course::{Groups, LostZeros, Numbering, People, Sheet, Student, folded};
use proofmark_plan::Row;

use super::Layout;
use crate::Heading;
use crate::totals::Mark;

/// The positions of lines, by everything that names a student or a group.
struct Directory<'a> {
    by_lms_id: BTreeMap<String, BTreeSet<usize>>,
    by_other_id: BTreeMap<String, BTreeSet<usize>>,
    names: BTreeMap<usize, String>,
    people: People,
    groups: Groups,
    zeros: LostZeros,
    numbering: Numbering,
    layout: &'a Layout,
}

fn ids(student: &Student) -> impl Iterator<Item = &str> {
    student.id.iter().chain(&student.email).map(String::as_str)
}

/// The name and the number in the export's folder, unless the submission is known to be a team's.
fn folder(row: &Row) -> Option<(&str, &str)> {
    match (&row.receipt.students[..], &row.receipt.team) {
        ([student], None) => student.name.as_deref().zip(student.lms_id.as_deref()),
        _ => None,
    }
}

impl<'a> Directory<'a> {
    fn new(sheet: &Sheet, layout: &'a Layout, rows: &[Row], students: &[&Student]) -> Self {
        let mut directory = Self {
            by_lms_id: BTreeMap::new(),
            by_other_id: BTreeMap::new(),
            names: BTreeMap::new(),
            people: People::default(),
            groups: Groups::default(),
            zeros: LostZeros::default(),
            numbering: Numbering::Participants,
            layout,
        };
        for (position, lms_id) in &layout.students {
            let (line, position) = (&sheet.lines[*position], *position);
            let lines = directory.by_lms_id.entry(folded(lms_id)).or_default();
            lines.insert(position);
            for id in layout.ids.iter().filter_map(|&it| line.id(Some(it))) {
                let lines = directory.by_other_id.entry(folded(id)).or_default();
                lines.insert(position);
            }
            if let Some(name) = line.joined(&layout.name, ", ") {
                directory.people.add(&name, position);
                directory.names.insert(position, name);
            }
        }
        let written = students
            .iter()
            .flat_map(|it| it.id.iter().chain(&it.lms_id));
        directory.zeros = LostZeros::between(
            written.map(String::as_str),
            directory.by_other_id.keys().map(String::as_str),
        );
        if let Some(candidates) = &layout.groups {
            directory.read_groups(sheet, candidates, rows);
        }
        directory
    }

    /// Reads the groups of a Moodle worksheet, from the candidate column that holds the most of the
    /// export's names.
    fn read_groups(&mut self, sheet: &Sheet, candidates: &[usize], rows: &[Row]) {
        let groups_in = |&column: &usize| {
            let mut groups = Groups::default();
            for &(line, _) in &self.layout.students {
                let name = sheet.lines[line].cell(Some(column));
                name.into_iter().for_each(|name| groups.add(name, line));
            }
            groups
        };
        let fitting = |groups: &Groups| {
            let names = rows.iter().map(group_name);
            names.filter(|name| groups.members(name).is_some()).count()
        };
        let groups = candidates.iter().map(groups_in).max_by_key(fitting);
        self.groups = groups.unwrap_or_default();
        let folders = Vec::from_iter(rows.iter().filter_map(folder).map(|(name, number)| {
            let line = self.by_lms_id.get(number).and_then(BTreeSet::first);
            (name, line.and_then(|it| Some(self.names.get(it)?.as_str())))
        }));
        self.numbering = Numbering::of(&folders, &self.people, &self.groups);
    }

    fn lookup<'m>(
        &self,
        map: &'m BTreeMap<String, BTreeSet<usize>>,
        id: &str,
    ) -> Option<&'m BTreeSet<usize>> {
        map.get(&folded(id)).or(map.get(self.zeros.respell(id)))
    }

    fn by_id(&self, student: &Student) -> Option<&BTreeSet<usize>> {
        ids(student).find_map(|id| self.lookup(&self.by_other_id, id))
    }

    /// Finds a student's lines. A student with an LMS id is matched by that alone, so that another
    /// assignment's sheet matches nobody. If the sheet `has_ids` of the class, a student whose id
    /// it lacks is not matched by name.
    fn find(&self, student: &Student, has_ids: bool) -> Vec<usize> {
        let by_name = student.name.as_ref().and_then(|it| self.people.find(it));
        let agrees = |line: &usize| by_name.is_none_or(|named| named == *line);
        if let Some(id) = &student.lms_id {
            let lines = self.lookup(&self.by_lms_id, id).into_iter().flatten();
            return lines.copied().filter(agrees).collect();
        }
        let Some(lines) = self.by_id(student) else {
            // A submission's id, or an identifier of GitHub Classroom's, may be a name.
            let as_name = student.id.as_ref().and_then(|id| self.people.find(id));
            let by_name = by_name.filter(|_| !has_ids || ids(student).next().is_none());
            return Vec::from_iter(as_name.or(by_name));
        };
        let mut lines = Vec::from_iter(lines.iter().copied().filter(agrees));
        lines.truncate(usize::from(lines.len() == 1));
        lines
    }

    /// Whether a row must be matched by its group, because its students' numbers are unreliable or
    /// its students are not found.
    fn goes_by_group(&self, row: &Row, has_ids: bool) -> bool {
        let mut students = row.receipt.students.iter();
        if folder(row).is_some() {
            self.numbering != Numbering::Participants
        } else {
            self.groups.members(group_name(row)).is_some()
                && students.all(|student| self.find(student, has_ids).is_empty())
        }
    }
}

/// What a row's group is called, if it is a group's.
fn group_name(row: &Row) -> &str {
    let team = row.receipt.team.as_deref();
    team.or(folder(row).map(|(name, _)| name))
        .unwrap_or(&row.submission)
}

/// The mark on each line that has one, and who has no line.
pub(super) fn marks(
    sheet: &Sheet,
    layout: &Layout,
    heading: &Heading,
    rows: &[Row],
) -> (BTreeMap<usize, Mark>, Vec<String>) {
    let own = rows
        .iter()
        .filter(|row| row.assignment == heading.assignment);
    let rows = Vec::from_iter(own.cloned());
    let all = heading.marks(&rows);
    let students = Vec::from_iter(all.iter().map(|(student, _)| student.as_ref()));
    let directory = Directory::new(sheet, layout, &rows, &students);
    let has_ids = students.iter().any(|it| directory.by_id(it).is_some());
    let (of_groups, of_students): (Vec<_>, Vec<_>) = rows
        .into_iter()
        .partition(|row| directory.goes_by_group(row, has_ids));

    let (mut marks, mut missing) = (BTreeMap::<_, Mark>::new(), Vec::new());
    let mut enter = |who: &str, lines: Vec<usize>, mark| {
        missing.extend(lines.is_empty().then(|| who.to_owned()));
        for line in lines {
            let entry = marks.entry(line);
            entry.and_modify(|it| *it = it.and(mark)).or_insert(mark);
        }
    };
    for row in &of_groups {
        let members = directory.groups.members(group_name(row));
        let lines = members.into_iter().flatten().copied().collect();
        enter(
            group_name(row),
            lines,
            row.score.map_or(Mark::Open, Mark::Score),
        );
    }
    for (student, mark) in heading.marks(&of_students) {
        if mark != Mark::Absent {
            enter(student.key(), directory.find(&student, has_ids), mark);
        }
    }
    (marks, missing)
}
