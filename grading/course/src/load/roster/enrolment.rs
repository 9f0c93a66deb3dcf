//! Finds each submission's students on the roster. A doubtful match is reported, and never gives
//! one student's grade to another.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Enrolled, Unapplied, completed, stray};
use crate::load::lateness::Extension;
use crate::load::moment::Moment;
use crate::{
    Groups, LostZeros, Numbering, People, Receipt, Register, Student, Submission, folded, letters,
};

const NAMED: usize = 5;

const NOT_ON_ROSTER: &str = "The roster has nobody for it, or namesakes, so no time, extension or team from the roster applies.";
const ONE_OF_SEVERAL: &str =
    "Its student or team has another submission too, and only you know which counts.";

/// What the roster says about one submission's deadline.
#[derive(Default)]
pub struct Terms {
    pub extensions: Vec<Extension>,
    /// The times on the lines of its students.
    pub times: Vec<Moment>,
    unapplied: Vec<Unapplied>,
}

impl Terms {
    /// The `attention` sentences about what was not applied, and might change the score.
    pub fn doubts(&self, receipt: &Receipt) -> BTreeSet<String> {
        let is_charged = receipt.late.is_some_and(|late| late.percent > 0.0);
        let matters = |it: &&Unapplied| is_charged || it.may_be_time && receipt.handed_in.is_none();
        let doubtful = self.unapplied.iter().filter(matters);
        doubtful.map(|it| it.sentence.clone()).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Submission,
    LmsId,
    Id,
}

/// A line of the roster, if one fits, with what the export says of that student.
type Author = (Option<usize>, Student);

/// An index of the roster, by the keys with which a class's submissions name its students.
struct Index<'a> {
    roster: &'a [Enrolled],
    positions: HashMap<(Key, String), BTreeSet<usize>>,
    people: People,
    teams: HashMap<String, Vec<usize>>,
    /// The teams, and the other groups.
    groups: Groups,
    /// What Git hosts put before a login: the assignment's name, or what most ids start with.
    prefixes: Vec<&'a str>,
    zeros: LostZeros,
    numbering: Numbering,
    /// Whether the roster has any of the export's ids.
    has_ids: bool,
}

fn prefixes<'s>(assignment: &str, submissions: &'s [Submission]) -> Vec<&'s str> {
    let mut counts = BTreeMap::<_, usize>::new();
    for Submission { id, .. } in submissions {
        id.match_indices(['-', '_'])
            .for_each(|(at, _)| *counts.entry(&id[..=at]).or_default() += 1);
    }
    counts.retain(|prefix, count| {
        letters(prefix) == letters(assignment) || *count > 1 && 2 * *count > submissions.len()
    });
    counts.into_keys().collect()
}

impl<'a> Index<'a> {
    fn new(
        roster: &'a [Enrolled],
        assignment: &str,
        submissions: &'a [Submission],
        register: &Register,
    ) -> Self {
        let mut index = Self {
            roster,
            positions: HashMap::new(),
            people: People::default(),
            teams: HashMap::new(),
            groups: Groups::default(),
            prefixes: prefixes(assignment, submissions),
            zeros: LostZeros::default(),
            numbering: Numbering::Participants,
            has_ids: false,
        };
        for (position, enrolled) in roster.iter().enumerate() {
            index.add(position, enrolled);
        }
        let students = || register.receipts.values().flat_map(|it| &it.students);
        // An LMS's own user number never had leading zeros to lose.
        let exported = students().filter_map(|it| it.id.as_deref());
        let written = submissions.iter().flat_map(|it| index.ends(&it.id));
        let written = written.chain(exported.filter(|id| id.starts_with('0')));
        let known = roster.iter().flat_map(|it| {
            let others = it.submission.iter().chain(&it.student.name);
            it.ids().chain(others.map(String::as_str))
        });
        index.zeros = LostZeros::between(written, known);
        let folders = students().filter_map(Student::moodle_folder);
        let folders = Vec::from_iter(folders.map(|(name, number)| {
            let listed = index.one(Key::LmsId, number);
            (
                name,
                listed.and_then(|it| roster[it].student.name.as_deref()),
            )
        }));
        index.numbering = Numbering::of(&folders, &index.people, &index.groups);
        index.has_ids = students().any(|student| index.by_id(student).is_some());
        index
    }

    fn add(&mut self, position: usize, enrolled: &Enrolled) {
        let Enrolled { student, team, .. } = enrolled;
        let keys = enrolled.ids().map(|id| (Key::Id, id));
        let keys = keys
            .chain(
                enrolled
                    .submission
                    .as_deref()
                    .map(|it| (Key::Submission, it)),
            )
            .chain(student.lms_id.as_deref().map(|it| (Key::LmsId, it)));
        for (key, text) in keys {
            let positions = self.positions.entry((key, folded(text))).or_default();
            positions.insert(position);
        }
        if let Some(name) = &student.name {
            self.people.add(name, position);
        }
        if let Some(team) = team {
            self.teams.entry(folded(team)).or_default().push(position);
        }
        for group in team.iter().chain(&enrolled.group) {
            self.groups.add(group, position);
        }
    }

    /// A submission's id, and what is left of it without each prefix.
    fn ends<'i>(&self, id: &'i str) -> impl Iterator<Item = &'i str> {
        let ends = self.prefixes.iter().filter_map(|it| id.strip_prefix(it));
        [id].into_iter().chain(ends)
    }

    fn all(&self, key: Key, text: &str) -> Option<&BTreeSet<usize>> {
        let get = |text| self.positions.get(&(key, folded(text)));
        get(text).or_else(|| get(self.zeros.respell(text)))
    }

    fn one(&self, key: Key, text: &str) -> Option<usize> {
        let found = self.all(key, text)?;
        found.first().copied().filter(|_| found.len() == 1)
    }

    fn by_id(&self, student: &Student) -> Option<usize> {
        if student.moodle_folder().is_some() && self.numbering != Numbering::Participants {
            return None;
        }
        let keys = [
            (Key::LmsId, &student.lms_id),
            (Key::Id, &student.id),
            (Key::Id, &student.email),
        ];
        keys.into_iter()
            .find_map(|(key, text)| self.one(key, text.as_ref()?))
    }

    /// Finds the student's line. If the roster has any of the export's ids, a student whose id it
    /// lacks is not matched by name.
    fn author(&self, student: &Student) -> Option<usize> {
        let by_name = student.name.as_ref().and_then(|it| self.people.find(it));
        match self.by_id(student) {
            Some(position) => {
                Some(position).filter(|_| by_name.is_none_or(|other| other == position))
            }
            None => by_name
                .filter(|_| !self.has_ids || student.id.is_none() && student.lms_id.is_none()),
        }
    }

    /// The name of the group that handed it in, where an export has that in place of a student's.
    fn group<'r>(&self, receipt: &'r Receipt) -> Option<&'r str> {
        let [student] = &receipt.students[..] else {
            return receipt.team.as_deref();
        };
        let name = student.name.as_deref()?;
        let is_group = match student.moodle_folder() {
            Some(_) => self.numbering == Numbering::Groups,
            None => self.groups.members(name).is_some() && self.people.find(name).is_none(),
        };
        is_group.then_some(name)
    }

    fn authors(&self, id: &str, receipt: &Receipt) -> Vec<Author> {
        let bare = |positions: &BTreeSet<usize>| {
            Vec::from_iter(positions.iter().map(|&it| (Some(it), Student::default())))
        };
        let (group, known) = (self.group(receipt), &receipt.students[..]);
        if let Some(named) = self.all(Key::Submission, id) {
            let mut authors = bare(named);
            if let ([(_, author)], [student], None) = (&mut authors[..], known, group)
                && (student.moodle_folder().is_none() || self.numbering != Numbering::Unknown)
            {
                author.clone_from(student);
            }
            return authors;
        }
        if let Some(group) = group {
            return self.groups.members(group).map_or(Vec::new(), bare);
        }
        if !known.is_empty() {
            let author = |student: &Student| (self.author(student), student.clone());
            return known.iter().map(author).collect();
        }
        let by_end = |end| {
            let student = self.one(Key::Id, end);
            match student.or_else(|| self.people.find(self.zeros.respell(end))) {
                Some(position) => Some(bare(&[position].into())),
                None => self.groups.members(end).map(bare),
            }
        };
        self.ends(id).find_map(by_end).unwrap_or_default()
    }

    fn mates(&self, position: usize) -> &[usize] {
        let team = self.roster[position].team.as_ref();
        team.map_or(&[], |team| &self.teams[&folded(team)])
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

/// Completes the receipts, and notes who is absent. Returns each submission's terms.
pub fn enrol(
    roster: &[Enrolled],
    assignment: &str,
    submissions: &[Submission],
    register: &mut Register,
    warnings: &mut Vec<String>,
) -> BTreeMap<String, Terms> {
    let index = Index::new(roster, assignment, submissions, register);
    let (mut strangers, mut found) = (Vec::new(), Vec::new());
    let mut credits = vec![Vec::<&str>::new(); roster.len()];
    for Submission { id, .. } in submissions {
        let receipt = register.receipts.entry(id.clone()).or_default();
        let authors = index.authors(id, receipt);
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
    let mut is_credited = vec![false; roster.len()];
    for (_, authors) in &mut found {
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
        for position in authors.iter().flat_map(|(position, _)| *position) {
            is_credited[position] = true;
        }
    }
    let uncredited = (0..roster.len()).filter(|&position| !is_credited[position]);
    let absent = Vec::from_iter(uncredited.map(|position| &roster[position]));
    let mut terms = BTreeMap::new();
    for (id, authors) in found {
        let positions: Vec<_> = authors.iter().flat_map(|(position, _)| *position).collect();
        let enrolled = Vec::from_iter(positions.iter().map(|&position| &roster[position]));
        let lines = || enrolled.iter();
        let unread = lines().flat_map(|line| line.unread.clone());
        let own = Terms {
            extensions: lines().flat_map(|line| line.extensions.clone()).collect(),
            times: lines().filter_map(|line| line.handed_in).collect(),
            unapplied: unread.chain(stray::terms(&absent, &enrolled)).collect(),
        };
        terms.insert(id.clone(), own);
        let mut old = register.receipts.remove(id).unwrap_or_default();
        let has_another = |position: &usize| {
            let is_divided = roster[*position].team.is_some() && !is_united(position);
            is_divided || credits[*position].len() > 1
        };
        if positions.iter().any(has_another) {
            old.doubts.push(ONE_OF_SEVERAL.into());
        }
        let is_alone = |team: &str| index.teams[&folded(team)].len() == 1;
        old.doubts
            .extend(stray::members(&absent, &enrolled, is_alone));
        let student = |(position, known): (Option<usize>, Student)| match position {
            Some(position) => completed(roster[position].student.clone(), known),
            None => known,
        };
        let receipt = Receipt {
            team: lines()
                .find_map(|line| line.team.clone())
                .or_else(|| index.group(&old).map(String::from)),
            handed_in: lines()
                .find_map(|line| line.handed_in.as_ref().map(Moment::to_string))
                .or(old.handed_in),
            students: authors.into_iter().map(student).collect(),
            ..old
        };
        register.receipts.insert(id.clone(), receipt);
    }
    register.absent = absent.iter().map(|line| line.student.clone()).collect();

    // A roster may list only those with an extension. An unmatched submission matters only if it
    // may belong to a student who has none of their own, or if its author's name is on the roster.
    let is_anybody_left = credits.iter().any(Vec::is_empty);
    for &id in &strangers {
        let receipt = register.receipts.entry(id.clone()).or_default();
        let mut names = receipt.students.iter().filter_map(|it| it.name.as_ref());
        if is_anybody_left || names.any(|name| index.people.find(name).is_some()) {
            receipt.doubts.push(NOT_ON_ROSTER.into());
        }
    }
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
    terms
}
