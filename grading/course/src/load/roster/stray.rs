//! Finds the roster's lines that a typo may have separated from their students.
//!
//! A mistyped id makes a new student, who has handed in nothing. That looks the same as a real student who has not,
//! so the rows that the line might be meant for get `attention`.

use super::{Enrolled, Lines, Unapplied};
use crate::identity::may_be_one_person;
use crate::letters;

/// Short names are too alike to tell, and so are names that differ in a number.
fn is_typo_of(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(letters);
    let most_slips = (one.chars().count() / 3).min(2);
    one.matches(char::is_numeric)
        .eq(other.matches(char::is_numeric))
        && strsim::damerau_levenshtein(&one, &other) <= most_slips
}

impl Enrolled {
    /// Whether this line may be meant for the student of `other`. Two lines that agree on an id rule that out, and so
    /// does a clearly different name.
    fn may_mean(&self, other: &Self) -> bool {
        let names = self.student.name.as_ref().zip(other.student.name.as_ref());
        self.lines != Lines::Both
            && names.is_none_or(|(a, b)| may_be_one_person(a, b) || is_typo_of(a, b))
    }
}

/// The extensions and times of `absent` students that may be meant for one of a submission's `authors`.
pub(super) fn terms(absent: &[&Enrolled], authors: &[&Enrolled]) -> Vec<Unapplied> {
    let is_stray = |line: &&&Enrolled| {
        (!line.extensions.is_empty() || line.handed_in.is_some())
            && authors.iter().any(|author| line.may_mean(author))
    };
    let unapplied = |line: &&Enrolled| Unapplied {
        sentence: format!(
            "Line {} of the roster has an extension or a time, and fits no submission. If it is meant for this one, correct its id.",
            line.line
        ),
        may_be_time: line.handed_in.is_some(),
    };
    absent.iter().filter(is_stray).map(unapplied).collect()
}

/// A sentence for each `absent` student who may belong to the team of these `authors`. Either the student's team is
/// mistyped, which leaves them `is_alone` in it, or the id on a member's line is.
pub(super) fn members(
    absent: &[&Enrolled],
    authors: &[&Enrolled],
    is_alone: impl Fn(&str) -> bool,
) -> Vec<String> {
    let may_belong = |student: &Enrolled, author: &Enrolled| match (&student.team, &author.team) {
        (Some(own), Some(team)) => is_alone(own) && is_typo_of(own, team),
        (None, Some(_)) => {
            author.lines == Lines::Own && student.lines != Lines::Own && author.may_mean(student)
        }
        (_, None) => false,
    };
    let sentence = |student: &&Enrolled| {
        format!(
            "The student on line {} of the roster has no submission, and may be in its team. If so, correct the id or the team.",
            student.line
        )
    };
    let doubtful = absent
        .iter()
        .filter(|student| authors.iter().any(|author| may_belong(student, author)));
    doubtful.map(sentence).collect()
}
