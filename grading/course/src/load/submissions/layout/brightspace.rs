//! Brightspace: a folder `301-77 - Jane Doe - Sep 24, 2030 926 PM` for each attempt, or that and ` - ` as the start of
//! each file's name. The numbers are the user's and the assignment's. The last attempt with a program counts.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use proofmark_model::{is_header, is_source};
use regex::Regex;

use super::{Container, Group, Item, gather, is_archive};
use crate::load::moment::Moment;
use crate::{Receipt, Student};

const INDEX: &str = "index.html";

const UNORDERED: &str =
    "Its student has other attempts, and their dates cannot be read to tell which is the last.";
const INCOMPLETE: &str =
    "An earlier attempt has more source files than this last one, which is graded alone.";

/// The date is in the teacher's language and format, and the time has lost its colon.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?sx)
        ^(?<attempt>(?<user>[0-9]+)-[0-9]+\x20-\x20(?<name>[^/]+?)\x20?-\x20
          (?<date>(?:[^/\x20-][^/\x20]*\x20){0,4}?[^/\x20]*20[0-9]{2}[^/\x20]*(?:\x20[^/\x20-]+){0,3}?)\s
          (?<hour>[0-9]{1,2})[:_.h]?(?<minute>[0-9]{2})(?<half>\s?[AaPp]\.?\s?[Mm]\.?)?)
        (?:(?:\x20-\x20|/)(?<path>.*))?$";
    Regex::new(pattern).expect("it is a regex")
});

pub fn take(items: &mut Vec<Item>, _: &mut dyn Container) -> Result<Vec<Group>, String> {
    let attempts = gather(items, |item| {
        let parts = NAME.captures(&item.path)?;
        let text = |name| parts.name(name).map_or("", |it| it.as_str());
        let [date, hour, minute, half] = ["date", "hour", "minute", "half"].map(text);
        let time = Moment::parse(&format!("{date} {hour}:{minute}{half}"));
        let receipt = Receipt {
            students: vec![Student {
                id: Some(text("user").into()),
                name: Some(text("name").into()),
                ..Student::default()
            }],
            has_unread_time: time.is_err(),
            handed_in: time.ok().map(|time| time.to_string()),
            ..Receipt::default()
        };
        let group = Group {
            id: format!("{}_{}", text("name"), text("user")),
            name: text("attempt").into(),
            receipt,
            ..Group::default()
        };
        Some((group, text("path").into()))
    });
    let mut by_user = BTreeMap::<_, Vec<Group>>::new();
    for attempt in attempts {
        let user = attempt.receipt.students[0].id.clone();
        by_user.entry(user).or_default().push(attempt);
    }
    let mut groups = Vec::from_iter(by_user.into_values().flat_map(counting));
    if let Some(first) = groups.first_mut() {
        let index = items.extract_if(.., |item| item.path == INDEX);
        let why = "Brightspace's list of submissions";
        first.left_out.extend(index.map(|item| (item, why)));
    }
    Ok(groups)
}

fn code_files(attempt: &Group) -> usize {
    let is_code = |item: &&Item| is_source(&item.path) || is_header(&item.path);
    attempt.items.iter().filter(is_code).count()
}

fn has_archive(attempt: &Group) -> bool {
    attempt.items.iter().any(|item| is_archive(&item.path))
}

/// Selects the attempts of one student that are graded: the last, or all if they cannot be ordered.
fn counting(mut attempts: Vec<Group>) -> Vec<Group> {
    if attempts.len() > 1 && attempts.iter().any(|it| it.receipt.handed_in.is_none()) {
        for attempt in &mut attempts {
            attempt.receipt.doubts.push(UNORDERED.into());
        }
        return attempts;
    }
    // A report that is handed in afterwards is an attempt too.
    let has_program = |it: &Group| code_files(it) > 0 || has_archive(it);
    attempts.sort_by_key(|it| (has_program(it), it.receipt.handed_in.clone()));
    let mut last = attempts.pop().expect("each user has an attempt");
    if !has_archive(&last) && attempts.iter().any(|it| code_files(it) > code_files(&last)) {
        last.receipt.doubts.push(INCOMPLETE.into());
    }
    for attempt in attempts {
        let why = if has_program(&attempt) {
            "a later attempt replaces it"
        } else {
            "its attempt holds no C source"
        };
        let items = attempt.items.into_iter().filter(Item::is_file);
        last.left_out.extend(items.map(|item| (item, why)));
    }
    vec![last]
}
