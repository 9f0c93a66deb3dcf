//! Gradescope: a folder `submission_123` for each, and `submission_metadata.yml` with their students and times.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_yaml_ng::Value;

use super::{Container, Group, Item, gather};
use crate::load::moment::Moment;
use crate::{Receipt, Student};

const METADATA: &str = "submission_metadata.yml";
const MOST_MIB: u64 = 256;

#[derive(Deserialize)]
struct Described {
    #[serde(rename = ":submitters", default)]
    submitters: Vec<Value>,
    #[serde(rename = ":created_at", default)]
    created_at: Option<String>,
}

fn text(value: &Value) -> Option<String> {
    let text = value
        .as_str()
        .map(String::from)
        .or(value.as_u64().map(|number| number.to_string()));
    text.filter(|text| !text.is_empty())
}

pub fn take(items: &mut Vec<Item>, container: &mut dyn Container) -> Result<Vec<Group>, String> {
    let Some(position) = items.iter().position(|item| item.path == METADATA) else {
        return Ok(Vec::new());
    };
    let bytes = container
        .start_of(&items[position], (MOST_MIB << 20) + 1)
        .filter(|bytes| bytes.len() as u64 <= MOST_MIB << 20);
    let bytes = bytes.ok_or(format!(
        "{METADATA} cannot be read, or is larger than {MOST_MIB} MiB"
    ))?;
    let described: BTreeMap<String, Described> = serde_yaml_ng::from_slice(&bytes)
        .map_err(|error| format!("{METADATA} is not as Gradescope writes it: {error}"))?;
    let mut found = gather(items, |item| {
        let (name, inside) = item.split();
        let group = Group {
            name: name.into(),
            ..Group::default()
        };
        described.contains_key(name).then(|| {
            (
                group,
                if inside.is_empty() && item.is_file() {
                    name
                } else {
                    inside
                }
                .into(),
            )
        })
    })
    .into_iter()
    .peekable();
    // A submission whose files are missing still belongs to its students, so it gets a group too.
    let group = |(
        name,
        Described {
            submitters,
            created_at,
        },
    ): (String, Described)| {
        let student = |it: &Value| Student {
            id: text(&it[":sid"]),
            name: text(&it[":name"]),
            email: text(&it[":email"]),
            lms_id: None,
        };
        let time = created_at.as_deref().map(Moment::parse);
        let receipt = Receipt {
            students: submitters.iter().map(student).collect(),
            has_unread_time: matches!(time, Some(Err(_))),
            handed_in: time.and_then(Result::ok).map(|time| time.to_string()),
            ..Receipt::default()
        };
        let items = found
            .next_if(|group| group.name == name)
            .map_or(Vec::new(), |group| group.items);
        Group {
            id: name.clone(),
            name,
            items,
            receipt,
            ..Group::default()
        }
    };
    let mut groups: Vec<_> = described.into_iter().map(group).collect();
    if let Some(first) = groups.first_mut() {
        first.left_out.extend(
            items
                .extract_if(.., |item| item.path == METADATA)
                .map(|item| (item, "Gradescope's list of students")),
        );
    }
    Ok(groups)
}
