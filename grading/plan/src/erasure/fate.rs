//! Decides which submissions are erased with the learner, and under which ids their teams keep the
//! others.

use std::collections::{BTreeMap, HashSet};

use proofmark_course::{Receipt, Student};

use super::learner::{Learner, resembles};

/// What becomes of a submission in which the learner has a part.
pub(super) enum Fate {
    Goes,
    /// The teammates keep the submission, under this id.
    Stays(String),
}

/// The fates of one assignment's submissions, by id.
pub(super) type Fates = BTreeMap<String, Fate>;

pub(super) fn fates(class: &BTreeMap<&str, Option<&Receipt>>, learner: &Learner) -> Fates {
    let (mut fates, mut given) = (Fates::new(), HashSet::new());
    for (&id, &receipt) in class {
        if learner.owns(id, receipt) {
            fates.insert(id.into(), Fate::Goes);
        } else if let Some(receipt) =
            receipt.filter(|it| it.students.iter().any(|it| learner.is(it)))
        {
            let mut new = id.to_owned();
            if let Some(name) = new_name(id, receipt, learner) {
                let numbered = (2..).map(|number| format!("{name}~{number}"));
                let mut names = [name.clone()].into_iter().chain(numbered);
                let free = names.find(|it| !class.contains_key(&**it) && given.insert(it.clone()));
                new = free.expect("the numbers never end");
            }
            fates.insert(id.into(), Fate::Stays(new));
        }
    }
    fates
}

/// A new id for a team's submission, if its present id may identify the learner. With a roster the
/// id may be a login, which no register stores, so it is kept only if it is recognisably the team's
/// or a teammate's.
fn new_name(id: &str, receipt: &Receipt, learner: &Learner) -> Option<String> {
    let mates = || receipt.students.iter().filter(|it| !learner.is(it));
    if mates().any(|mate| mate.goes_by(id)) {
        return None;
    }
    let team = receipt.team.as_deref();
    let mut others = mates().flat_map(Student::names).chain(team);
    let is_doubtful = team.is_some() && !others.any(|name| resembles(id, name));
    let names = team.into_iter().chain(mates().map(Student::key));
    let mut fit = names.filter(|name| !name.is_empty() && !learner.shows_in(name));
    // An id with a slash would count as one from an earlier year.
    (is_doubtful || learner.shows_in(id)).then(|| fit.next().unwrap_or("team").replace('/', "-"))
}

/// Applies the submission's fate to `id`. Returns `false` if the submission is erased.
pub(super) fn follow(id: &mut String, fates: &Fates) -> bool {
    match fates.get(id) {
        Some(Fate::Goes) => return false,
        Some(Fate::Stays(new)) => id.clone_from(new),
        None => {}
    }
    true
}

pub(super) fn follow_keys<T>(map: &mut BTreeMap<String, T>, fates: &Fates) {
    let all = std::mem::take(map).into_iter();
    map.extend(all.filter_map(|(mut id, value)| follow(&mut id, fates).then_some((id, value))));
}

/// Whether a text about the team's submission `id` may identify the learner.
pub(super) fn reveals_learner(text: &str, id: &str, fates: &Fates, learner: &Learner) -> bool {
    let is_renamed = matches!(fates.get(id), Some(Fate::Stays(new)) if new != id);
    learner.shows_in(text) || is_renamed && resembles(text, id)
}
