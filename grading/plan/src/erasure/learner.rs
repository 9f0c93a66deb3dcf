//! Identifies the learner to erase, and the submissions and texts that are theirs.
//!
//! Erasing a submission removes a grade, so it needs an exact name. A resemblance is enough to
//! erase a text.

use std::collections::{BTreeSet, HashSet};

use proofmark_course::{Receipt, Student, StudentRule, folded, words};

use super::Identity;

/// A word of a name that is shorter than this, or is a number, matches only as a whole word.
const MIN_DISTINCTIVE_LETTERS: usize = 3;

pub(super) struct Learner<'a> {
    written: &'a str,
    /// The learner's records in the registers.
    pub records: BTreeSet<Student>,
    /// The ids of the submissions that are the learner's alone.
    ids: HashSet<String>,
}

/// Whether `text` has all the words of `name`, in any order: Canvas writes `Jane Doe` as `doejane`.
pub(super) fn resembles(text: &str, name: &str) -> bool {
    let (text, name) = (words(text), words(name.split('@').next().unwrap_or(name)));
    let occurs = |word: &String| {
        let is_telling = word.chars().count() >= MIN_DISTINCTIVE_LETTERS
            && word.chars().all(char::is_alphabetic);
        text.iter()
            .any(|it| it == word || is_telling && it.contains(word))
    };
    !name.is_empty() && name.iter().all(occurs)
}

impl<'a> Learner<'a> {
    /// `handed` has each submission's id and students, and `absent` the rest of the rosters.
    pub fn find(
        identity: &'a Identity,
        handed: &[(&str, &[Student])],
        absent: &[&Student],
    ) -> Self {
        let (written, mut records) = (&*identity.written, identity.records.clone());
        for &(id, students) in handed {
            let is_author =
                |it: &Student| students.len() == 1 || it.names().any(|name| resembles(id, name));
            let mut meant = Vec::from_iter(students.iter().filter(|it| it.goes_by(written)));
            if meant.is_empty() && id == written {
                meant.extend(students.iter().filter(|it| is_author(it)));
                // An id that names several of a team is the team's.
                meant.truncate(usize::from(meant.len() == 1));
            }
            records.extend(meant.into_iter().cloned());
        }
        records.extend(
            absent
                .iter()
                .copied()
                .filter(|it| it.goes_by(written))
                .cloned(),
        );
        let mut learner = Self {
            written,
            records,
            ids: HashSet::new(),
        };
        let mut same = Vec::new();
        for &(id, students) in handed {
            same.extend(students.iter().filter(|it| learner.is(it)).cloned());
            if !students.is_empty() && students.iter().all(|it| learner.is(it)) {
                learner.ids.insert(id.into());
            }
        }
        learner.records.extend(same);
        learner
    }

    /// Whether `student` is the learner. A name or an LMS id alone is not enough: two people may
    /// share a name, and an LMS may give one number to different people in different assignments.
    pub fn is(&self, student: &Student) -> bool {
        let agree = |a: &Option<String>, b: &Option<String>| {
            a.as_ref()
                .zip(b.as_ref())
                .is_some_and(|(a, b)| folded(a) == folded(b))
        };
        self.records.iter().any(|own| {
            own == student || agree(&own.id, &student.id) || agree(&own.email, &student.email)
        })
    }

    /// Whether the whole submission is erased. `receipt` is `None` where nothing but its id is
    /// known.
    pub fn owns(&self, id: &str, receipt: Option<&Receipt>) -> bool {
        let students = receipt.map_or(&[][..], |it| &it.students);
        match students.iter().filter(|it| self.is(it)).count() {
            0 => {
                let is_own_id = self.ids.contains(id)
                    || self.records.iter().any(|it| it.id.as_deref() == Some(id));
                id == self.written || students.is_empty() && is_own_id
            }
            own => own == students.len(),
        }
    }

    /// Returns a test of whether an id from an earlier year is the learner's. Only the ids are
    /// known for those years. An LMS writes a name and then numbers: Moodle's differ from year to
    /// year, and Canvas's first identifies the student.
    pub fn owned_earlier(&self) -> impl Fn(&str) -> bool + use<> {
        let rule = StudentRule::new(None).expect("there is no regex to refuse");
        let own: HashSet<_> = self.names().map(|name| rule.student(name)).collect();
        let numbers: HashSet<_> = self.records.iter().flat_map(|it| it.id.clone()).collect();
        move |id| {
            let name = id.trim_end_matches(|c: char| c == '_' || c.is_ascii_digit());
            let number = id[name.len()..]
                .strip_prefix('_')
                .and_then(|rest| rest.split('_').next());
            own.contains(&rule.student(id))
                || number.is_some_and(|number| {
                    numbers.contains(number)
                        || name.contains(' ') && own.contains(&rule.student(name))
                })
        }
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        let recorded = self.records.iter().flat_map(Student::names);
        recorded
            .chain(self.ids.iter().map(String::as_str))
            .chain([self.written])
    }

    /// Whether an id, a path or a reason may identify the learner.
    pub fn shows_in(&self, text: &str) -> bool {
        self.names().any(|name| resembles(text, name))
    }

    /// Whether a sentence about somebody else names them. A short number there is more likely a count.
    pub fn is_named_in(&self, sentence: &str) -> bool {
        let sentence = words(sentence);
        let is_count =
            |name: &&str| name.len() <= MIN_DISTINCTIVE_LETTERS && name.parse::<u32>().is_ok();
        let mut names = self.names().filter(|name| !is_count(name)).map(words);
        names.any(|name| !name.is_empty() && name.iter().all(|word| sentence.contains(word)))
    }

    /// Whether a sentence about their team has any word of their names, such as a first name alone.
    pub fn is_hinted_at(&self, sentence: &str) -> bool {
        let sentence = words(sentence);
        let mut own = self
            .names()
            .flat_map(|name| words(name.split('@').next().unwrap_or(name)));
        own.any(|word| word.chars().count() > 1 && sentence.contains(&word))
    }

    /// Whether a warning quotes one of their names, or a file that is called so.
    pub fn is_quoted_in(&self, warning: &str) -> bool {
        let mut quoted = warning.split('`').skip(1).step_by(2);
        quoted.any(|text| self.shows_in(text))
    }
}
