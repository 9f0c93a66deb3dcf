//! The rules that a submission breaks.

use proofmark_plan::Row;

use super::{Item, Section, Topic};

pub(super) fn section(row: &Row) -> Option<Section> {
    let items = row.rules.iter().map(|broken| Item {
        title: "Broken rule".into(),
        text: broken.message.clone(),
        place: broken.file.clone().zip(broken.line),
        ..Item::default()
    });
    (!row.rules.is_empty()).then(|| Section {
        topic: Topic::Rules,
        title: "Rules".into(),
        status: "broken",
        summary: "Your program breaks the assignment's rules about what it may and must use. However many it breaks, they are charged once.".into(),
        items: items.collect(),
    })
}
