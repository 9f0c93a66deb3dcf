//! Blackboard: files named `Lab 1_jdoe_attempt_2030-01-31-23-59-00_main.c`, beside a receipt. The last attempt counts.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use proofmark_model::readable;
use regex::Regex;

use super::{Container, Group, Item, gather};
use crate::{Receipt, Student};

const RECEIPT: &str = ".txt";
const RECEIPT_BYTES: u64 = 4096;

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?s)^([^/]+?)_attempt_([0-9]{4}-[0-9]{2}-[0-9]{2})-([0-9]{2}-[0-9]{2}-[0-9]{2})(?:_(.+)|(\.txt))$";
    Regex::new(pattern).expect("it is a regex")
});
/// A receipt starts with `Name: Jane Doe (jdoe)`, in any language.
static STUDENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[^:\n]*:\s*(.*?)\s*\(([^()\n]+)\)\s*\n").expect("it is a regex")
});

pub fn take(items: &mut Vec<Item>, container: &mut dyn Container) -> Result<Vec<Group>, String> {
    // Here `id` is the title with the user name, and `name` has the time too, so later attempts come later.
    let attempts = gather(items, |item| {
        let parts = NAME.captures(&item.path)?;
        let time = format!("{}T{}", &parts[2], parts[3].replace('-', ":"));
        let (id, name) = (parts[1].into(), format!("{} {time}", &parts[1]));
        let receipt = Receipt {
            handed_in: Some(time),
            ..Receipt::default()
        };
        Some((
            Group {
                id,
                name,
                receipt,
                ..Group::default()
            },
            parts.get(4).or(parts.get(5))?.as_str().into(),
        ))
    });
    let mut last = BTreeMap::<String, Group>::new();
    for mut attempt in attempts {
        let receipt = attempt
            .items
            .extract_if(.., |item| item.path == RECEIPT)
            .next();
        let text = receipt
            .as_ref()
            .and_then(|item| container.start_of(item, RECEIPT_BYTES));
        let text = readable(&text.unwrap_or_default());
        let named = STUDENT
            .captures(&text)
            .filter(|it| attempt.id.ends_with(&format!("_{}", &it[2])));
        // Only the receipt says where a title ends and a user name with `_` starts.
        let user = named
            .as_ref()
            .map_or(attempt.id.rsplit('_').next().unwrap_or_default(), |it| {
                &it[2]
            })
            .to_owned();
        attempt.receipt.students.push(Student {
            id: Some(user.clone()),
            name: named.map(|it| it[1].into()),
            email: None,
            lms_id: Some(user.clone()),
        });
        attempt
            .left_out
            .extend(receipt.map(|item| (item, "Blackboard's receipt")));
        let whole = std::mem::replace(&mut attempt.id, user);
        if let Some(earlier) = last.remove(&whole) {
            attempt.left_out.extend(earlier.left_out);
            attempt.left_out.extend(
                earlier
                    .items
                    .into_iter()
                    .map(|item| (item, "a later attempt replaces it")),
            );
        }
        attempt.name.clone_from(&whole);
        last.insert(whole, attempt);
    }
    Ok(last.into_values().collect())
}
