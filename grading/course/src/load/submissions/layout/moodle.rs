//! Moodle: a folder `Jane Doe_123_assignsubmission_file_` for each student, or that as the start of each file's name.
//!
//! A group's folder has the group's name and id in their place, which only a roster or a worksheet
//! [can tell](crate::Numbering). The default group has no id.

use std::sync::LazyLock;

use regex::Regex;

use super::{Container, Group, Item, gather};
use crate::{Receipt, Student};

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)^([^/]*?)(?:_([0-9]+))?_assignsubmission_[a-z]+_?/?(.*)$")
        .expect("it is a regex")
});

pub fn take(items: &mut Vec<Item>, _: &mut dyn Container) -> Result<Vec<Group>, String> {
    let mut names = items.iter().filter_map(|item| NAME.captures(&item.path));
    let is_of_groups = names.any(|parts| parts.get(2).is_none());
    Ok(gather(items, |item| {
        let parts = NAME.captures(&item.path)?;
        let (name, number) = (&parts[1], parts.get(2).map(|it| it.as_str()));
        let id = number.map_or(name.into(), |number| format!("{name}_{number}"));
        let mut receipt = Receipt::default();
        if is_of_groups {
            receipt.team = Some(name.into());
        } else {
            receipt.students.push(Student {
                name: Some(name.into()),
                lms_id: number.map(String::from),
                ..Student::default()
            });
        }
        let group = Group {
            name: id.clone(),
            id,
            receipt,
            ..Group::default()
        };
        Some((group, parts[3].into()))
    }))
}
