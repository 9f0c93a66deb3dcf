//! When two spellings name the same student or team. The roster and the gradebook both match by these rules.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::folded;

/// A name with fewer letters than this, such as the group `A`, never counts as part of a person's
/// name.
const MIN_DISTINCTIVE_LETTERS: usize = 3;

/// Splits a text into words, without case and punctuation.
pub fn words(text: &str) -> Vec<String> {
    let text = folded(text);
    let words = text.split(|c: char| !c.is_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// What is left of a name in a file's name: Canvas writes `Doe, Jane` as `doejane`.
pub fn letters(text: &str) -> String {
    words(text).concat()
}

/// Whether one name has all the words of the other, as with a middle name.
pub(crate) fn may_be_one_person(a: &str, b: &str) -> bool {
    let is_part = |part: &[String], whole: &[String]| {
        part.concat().chars().count() >= MIN_DISTINCTIVE_LETTERS
            && part.iter().all(|it| whole.contains(it))
    };
    let (a, b) = (words(a), words(b));
    a.concat() == b.concat() || is_part(&a, &b) || is_part(&b, &a)
}

/// Finds the position of a person in a list by their name.
#[derive(Default)]
pub struct People {
    as_written: HashMap<String, BTreeSet<usize>>,
    /// The same names, rotated to start with each of their other words, since a list does not say
    /// which is the family name.
    rotated: HashMap<String, BTreeSet<usize>>,
}

impl People {
    pub fn add(&mut self, name: &str, position: usize) {
        let mut parts = words(name);
        if parts.is_empty() {
            return;
        }
        let given_first = name
            .split_once(',')
            .map(|(family, given)| letters(given) + &letters(family));
        for key in given_first.into_iter().chain([parts.concat()]) {
            self.as_written.entry(key).or_default().insert(position);
        }
        for _ in 1..parts.len() {
            parts.rotate_left(1);
            let namesakes = self.rotated.entry(parts.concat()).or_default();
            namesakes.insert(position);
        }
    }

    /// Returns `None` if nobody has this name, or several people do.
    pub fn find(&self, name: &str) -> Option<usize> {
        let key = letters(name);
        let found = self.as_written.get(&key).or(self.rotated.get(&key))?;
        found.first().copied().filter(|_| found.len() == 1)
    }
}

/// Finds the positions of a group's members by its name, which an export may write with other punctuation.
#[derive(Default)]
pub struct Groups(HashMap<String, BTreeMap<String, BTreeSet<usize>>>);

impl Groups {
    pub fn add(&mut self, name: &str, position: usize) {
        let spellings = self.0.entry(letters(name)).or_default();
        spellings.entry(folded(name)).or_default().insert(position);
    }

    pub fn members(&self, name: &str) -> Option<&BTreeSet<usize>> {
        let spellings = self.0.get(&letters(name))?;
        let only = spellings.values().next().filter(|_| spellings.len() == 1);
        only.or(spellings.get(&folded(name)))
    }
}

/// What the numbers in a Moodle export stand for. A group's folder looks like a student's, and a group may have the
/// number of any participant, so only the names can tell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Numbering {
    Participants,
    Groups,
    /// The names contradict the numbers, and are not those of known groups.
    Unknown,
}

impl Numbering {
    /// `folders` has the name of each folder, and the name that a list has for the participant of its number.
    pub fn of(folders: &[(&str, Option<&str>)], people: &People, groups: &Groups) -> Self {
        let (mut of_groups, mut of_people, mut agreeing, mut contradicting) = (0, 0, 0, 0);
        for &(name, listed) in folders {
            let agrees = listed.map(|listed| may_be_one_person(name, listed));
            of_groups += usize::from(groups.members(name).is_some());
            of_people += usize::from(agrees == Some(true) || people.find(name).is_some());
            agreeing += usize::from(agrees == Some(true));
            contradicting += usize::from(agrees == Some(false));
        }
        // Under anonymous grading every folder has the word for a participant, in the site's language.
        let is_anonymous = match folders {
            [(name, _)] => *name == "Participant",
            _ => folders.windows(2).all(|pair| pair[0].0 == pair[1].0),
        };
        if of_groups > 0 && of_groups >= of_people {
            Self::Groups
        } else if agreeing >= contradicting || is_anonymous {
            Self::Participants
        } else {
            Self::Unknown
        }
    }
}

/// Pairs ids that differ only by leading zeros, which a spreadsheet drops.
#[derive(Default)]
pub struct LostZeros(HashMap<String, String>);

impl LostZeros {
    /// Builds the pairs. A number that either side spells in two ways is not paired, since `007`
    /// and `7` are then two students.
    pub fn between<'a>(
        written: impl IntoIterator<Item = &'a str>,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let mut numbers = HashMap::<_, [BTreeSet<&str>; 2]>::new();
        let written = written.into_iter().map(|id| (id, 0));
        for (id, side) in written.chain(known.into_iter().map(|id| (id, 1))) {
            if !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_digit()) {
                numbers.entry(id.trim_start_matches('0')).or_default()[side].insert(id);
            }
        }
        let pairs = numbers.into_values().filter_map(|sides| {
            let [written, known] = sides.map(|mut ids| ids.pop_first().filter(|_| ids.is_empty()));
            Some((written?.into(), known?.into()))
        });
        Self(pairs.collect())
    }

    /// Returns a written id in the spelling of the known side.
    pub fn respell<'a>(&'a self, id: &'a str) -> &'a str {
        self.0.get(id).map_or(id, String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_in_either_order_unless_it_has_a_namesake() {
        let mut people = People::default();
        let names = ["Jane Mary Doe", "Li Wei", "Wei Li", "Poe, Al", "Al Poe"];
        for (position, name) in names.iter().enumerate() {
            people.add(name, position);
        }
        assert_eq!(
            ["doejanemary", "Doe, Jane Mary", "wei li", "Al Poe", "Doe"].map(|it| people.find(it)),
            [Some(0), Some(0), Some(2), None, None]
        );
    }

    #[test]
    fn zeros_are_restored_only_where_one_id_can_be_meant() {
        let zeros = LostZeros::between(
            ["00123", "45", "007", "7", "8", "0x"],
            ["123", "045", "7", "08", "008", "x"],
        );
        assert_eq!(
            ["00123", "45", "007", "8", "0x"].map(|id| zeros.respell(id)),
            ["123", "045", "007", "8", "0x"]
        );
    }
}
