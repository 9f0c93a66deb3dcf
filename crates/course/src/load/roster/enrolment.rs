//! Finds each submission's students on the roster. Where that is in doubt, it says so and gives nobody's grade away.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Enrolled, completed};
use crate::load::lateness::{Extension, Moment};
use crate::{Receipt, Register, Student, Submission, folded};

const NAMED: usize = 5;

/// What two spellings of one name have in common. Canvas writes `Doe, Jane` as `doejane`.
fn letters(name: &str) -> String {
    let name = folded(name);
    let mut words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).collect();
    if name.contains(',') {
        words.rotate_left(
            name.split(',')
                .next()
                .unwrap_or_default()
                .split(|c: char| !c.is_alphanumeric())
                .count(),
        );
    }
    words.concat()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Submission,
    LmsId,
    Id,
    Name,
}

struct Index<'r> {
    positions: HashMap<(Key, String), BTreeSet<usize>>,
    teams: HashMap<String, Vec<usize>>,
    roster: &'r [Enrolled],
}

impl<'r> Index<'r> {
    fn new(roster: &'r [Enrolled]) -> Self {
        let mut index = Self {
            positions: HashMap::new(),
            teams: HashMap::new(),
            roster,
        };
        for (
            position,
            Enrolled {
                student,
                login,
                team,
                submission,
                ..
            },
        ) in roster.iter().enumerate()
        {
            let names = [
                student.name.as_deref().map(letters),
                student
                    .name
                    .as_ref()
                    .map(|name| letters(&name.replace(',', " "))),
            ];
            let keys = [
                (Key::Submission, submission),
                (Key::LmsId, &student.lms_id),
                (Key::Id, &student.id),
                (Key::Id, login),
                (Key::Id, &student.email),
                (Key::Name, &names[0]),
                (Key::Name, &names[1]),
            ];
            for (key, text) in keys
                .into_iter()
                .filter_map(|(key, text)| Some((key, text.as_ref()?)))
            {
                index
                    .positions
                    .entry((key, folded(text)))
                    .or_default()
                    .insert(position);
            }
            if let Some(team) = team {
                index.teams.entry(folded(team)).or_default().push(position);
            }
        }
        index
    }

    fn one(&self, key: Key, text: &str) -> Option<usize> {
        let found = self.positions.get(&(key, folded(text)))?;
        found.first().copied().filter(|_| found.len() == 1)
    }

    fn by_id(&self, student: &Student) -> Option<usize> {
        let keys = [
            (Key::LmsId, &student.lms_id),
            (Key::Id, &student.id),
            (Key::Id, &student.email),
        ];
        keys.into_iter()
            .find_map(|(key, text)| self.one(key, text.as_ref()?))
    }

    /// Where the roster `has_ids` of the export, one whose id it lacks is not on it, whatever their name is.
    fn author(&self, student: &Student, has_ids: bool) -> Option<usize> {
        let by_name = student
            .name
            .as_ref()
            .and_then(|name| self.one(Key::Name, &letters(name)));
        match self.by_id(student) {
            Some(position) => {
                Some(position).filter(|_| by_name.is_none_or(|other| other == position))
            }
            None => {
                by_name.filter(|_| !has_ids || student.id.is_none() && student.lms_id.is_none())
            }
        }
    }

    /// Each with what the export says of them.
    fn authors(&self, id: &str, known: &[Student], style: &Style) -> Vec<(Option<usize>, Student)> {
        let bare = |position| (Some(position), Student::default());
        if let Some(named) = self.positions.get(&(Key::Submission, folded(id))) {
            let own = known
                .first()
                .filter(|_| known.len() == 1 && named.len() == 1);
            return named
                .iter()
                .map(|&position| (Some(position), own.cloned().unwrap_or_default()))
                .collect();
        }
        if !known.is_empty() {
            return known
                .iter()
                .map(|student| (self.author(student, style.has_ids), student.clone()))
                .collect();
        }
        let ends = [id].into_iter().chain(
            style
                .prefixes
                .iter()
                .filter_map(|prefix| id.strip_prefix(prefix)),
        );
        let by_end = |end: &str| {
            let student = self
                .one(Key::Id, end)
                .or_else(|| self.one(Key::Name, &letters(end)));
            student
                .map(|position| vec![position])
                .or_else(|| self.teams.get(&folded(end)).cloned())
        };
        ends.filter_map(by_end)
            .next()
            .into_iter()
            .flatten()
            .map(bare)
            .collect()
    }

    fn mates(&self, position: usize) -> &[usize] {
        let team = self.roster[position].team.as_ref();
        team.map_or(&[], |team| &self.teams[&folded(team)])
    }
}

/// How the submissions of one class name their students.
struct Style<'s> {
    has_ids: bool,
    /// What Git hosts put before a login: the assignment's name, or what most ids start with.
    prefixes: Vec<&'s str>,
}

impl<'s> Style<'s> {
    fn of(
        assignment: &str,
        submissions: &'s [Submission],
        register: &Register,
        index: &Index,
    ) -> Self {
        let mut counts = BTreeMap::<_, usize>::new();
        for Submission { id, .. } in submissions {
            id.match_indices(['-', '_'])
                .for_each(|(at, _)| *counts.entry(&id[..=at]).or_default() += 1);
        }
        counts.retain(|prefix, count| {
            letters(prefix) == letters(assignment) || *count > 1 && 2 * *count > submissions.len()
        });
        let mut students = register
            .receipts
            .values()
            .flat_map(|receipt| &receipt.students);
        Self {
            has_ids: students.any(|student| index.by_id(student).is_some()),
            prefixes: counts.into_keys().collect(),
        }
    }
}

fn some_of(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut shown: Vec<_> = names
        .into_iter()
        .map(|name| format!("`{}`", name.as_ref()))
        .collect();
    let more = shown.len().saturating_sub(NAMED);
    shown.truncate(NAMED);
    shown.extend((more > 0).then(|| format!("and {more} more")));
    shown.join(", ")
}

/// Completes the receipts, and notes who is absent. Gives each submission's extensions.
pub fn enrol(
    roster: &[Enrolled],
    assignment: &str,
    submissions: &[Submission],
    register: &mut Register,
    warnings: &mut Vec<String>,
) -> BTreeMap<String, Vec<Extension>> {
    let (index, mut strangers) = (Index::new(roster), Vec::new());
    let mut credits = vec![Vec::<&str>::new(); roster.len()];
    let (style, mut found) = (
        Style::of(assignment, submissions, register, &index),
        Vec::new(),
    );
    for Submission { id, .. } in submissions {
        let receipt = register.receipts.entry(id.clone()).or_default();
        let authors = index.authors(id, &receipt.students, &style);
        authors
            .iter()
            .flat_map(|(position, _)| *position)
            .for_each(|position| credits[position].push(id));
        if authors.iter().all(|(position, _)| position.is_none()) {
            strangers.push(id);
        }
        found.push((id, authors));
    }
    let work = |members: &Vec<usize>| {
        BTreeSet::from_iter(members.iter().flat_map(|&member| &credits[member])).len()
    };
    let divided: BTreeSet<_> = index
        .teams
        .iter()
        .filter(|(_, members)| work(members) > 1)
        .map(|(team, _)| team)
        .collect();
    let is_united = |&position: &usize| {
        roster[position]
            .team
            .as_ref()
            .is_some_and(|team| !divided.contains(&folded(team)))
    };
    let (mut extensions, mut is_credited) = (BTreeMap::new(), vec![false; roster.len()]);
    for (id, mut authors) in found {
        let mates = authors
            .iter()
            .flat_map(|(position, _)| *position)
            .filter(is_united)
            .flat_map(|position| index.mates(position));
        let idle: BTreeSet<_> = mates.filter(|&&mate| credits[mate].is_empty()).collect();
        authors.extend(
            idle.into_iter()
                .map(|&mate| (Some(mate), Student::default())),
        );
        let positions: Vec<_> = authors.iter().flat_map(|(position, _)| *position).collect();
        positions
            .iter()
            .for_each(|&position| is_credited[position] = true);
        let lines = || positions.iter().map(|&position| &roster[position]);
        extensions.insert(
            id.clone(),
            lines().filter_map(|line| line.extension).collect(),
        );
        let old = register.receipts.remove(id).unwrap_or_default();
        let student = |(position, known): (Option<usize>, Student)| match position {
            Some(position) => completed(roster[position].student.clone(), known),
            None => known,
        };
        let receipt = Receipt {
            team: lines().find_map(|line| line.team.clone()),
            handed_in: lines()
                .find_map(|line| line.handed_in.as_ref().map(Moment::to_string))
                .or(old.handed_in),
            students: authors.into_iter().map(student).collect(),
            late: old.late,
        };
        register.receipts.insert(id.clone(), receipt);
    }
    let uncredited = (0..roster.len()).filter(|&position| !is_credited[position]);
    register.absent = uncredited
        .map(|position| roster[position].student.clone())
        .collect();

    if !strangers.is_empty() {
        warnings.push(format!("roster.csv has nobody, or namesakes, for {}; they are graded, and a column `submission` can say whose they are", some_of(strangers)));
    }
    let twice = roster.iter().zip(&credits).filter(|(_, ids)| ids.len() > 1);
    let twice: Vec<_> = twice.map(|(line, _)| line.student.key()).collect();
    if !twice.is_empty() {
        warnings.push(format!(
            "several submissions are those of {}; keep the one that counts",
            some_of(twice)
        ));
    }
    if !divided.is_empty() {
        warnings.push(format!("the members of team {} handed in several submissions, so each counts for its author alone; keep the one that counts", some_of(divided)));
    }
    extensions
}
