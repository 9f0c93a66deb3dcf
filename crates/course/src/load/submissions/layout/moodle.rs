//! Moodle: a folder `Jane Doe_123_assignsubmission_file_` for each student, or that as the start of each file's name.

use std::sync::LazyLock;

use regex::Regex;

use super::{Container, Group, Item, gather};
use crate::{Receipt, Student};

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)^([^/]*?)_([0-9]+)_assignsubmission_[a-z]+_?/?(.*)$").expect("it is a regex")
});

pub fn take(items: &mut Vec<Item>, _: &mut dyn Container) -> Result<Vec<Group>, String> {
    Ok(gather(items, |item| {
        let (_, [name, participant, path]) = NAME.captures(&item.path)?.extract();
        let id = format!("{name}_{participant}");
        let students = vec![Student {
            name: Some(name.into()),
            lms_id: Some(participant.into()),
            ..Student::default()
        }];
        let receipt = Receipt {
            students,
            ..Receipt::default()
        };
        Some((
            Group {
                name: id.clone(),
                id,
                receipt,
                ..Group::default()
            },
            path.into(),
        ))
    }))
}
