//! Which items of `submissions/` or of an export belong to which submission.
//!
//! A system that names its files in a way of its own needs one more function like `by_name`.

use std::collections::{BTreeMap, BTreeSet};

use super::container::{Item, Kind};
use super::upload::is_archive;
use crate::{is_header, is_source};

/// One submission's items, with paths relative to it.
pub struct Group {
    pub id: String,
    /// What stands in for the id where another group has the same.
    pub name: String,
    pub items: Vec<Item>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    Folder,
    Archive,
    /// `ana.c`, with any `ana.h` or `ana.pdf` beside it.
    Loose,
}

/// Each file, folder or archive at the top is a submission, whose id is its name.
pub fn by_name(items: Vec<Item>) -> Vec<Group> {
    let mut groups = BTreeMap::new();
    for Item { path, kind } in items {
        let (top, inside) = path.split_once('/').unwrap_or((&path, ""));
        let stem = top.rsplit_once('.').map_or(top, |(stem, _)| stem);
        let (id, form, inside) = match kind {
            _ if !inside.is_empty() => (top, Form::Folder, inside),
            Kind::Folder => (top, Form::Folder, ""),
            _ if is_archive(top) => (stem, Form::Archive, top),
            _ => (stem, Form::Loose, top),
        };
        let group = groups
            .entry((id.to_owned(), form))
            .or_insert_with(|| Group {
                id: id.into(),
                name: top.into(),
                items: Vec::new(),
            });
        if is_source(top) {
            group.name = top.into();
        }
        if !inside.is_empty() {
            group.items.push(Item {
                path: inside.into(),
                kind,
            });
        }
    }
    // A report beside `ana/` or `ana.zip` is no second submission.
    let mut kept: Vec<Group> = Vec::new();
    for ((id, form), group) in groups {
        let has_sibling = kept.last().is_some_and(|last| last.id == id);
        if form != Form::Loose || is_source(&group.name) || !has_sibling {
            kept.push(group);
        }
    }
    kept
}

/// Takes off a folder that wraps a whole export, and warns where it might be one student's.
pub fn unwrap_export(items: &mut Vec<Item>) -> Option<String> {
    let wrapper = items.first()?.path.split('/').next()?.to_owned();
    let prefix = format!("{wrapper}/");
    let is_wrapper = |item: &Item| item.path == wrapper && matches!(item.kind, Kind::Folder);
    let inside = items.iter().filter(|item| !is_wrapper(item));
    let names: Option<BTreeSet<_>> = inside
        .map(|item| item.path.strip_prefix(&prefix)?.split('/').next())
        .collect();
    let names = names?;
    let certain = wrapper.eq_ignore_ascii_case("submissions");
    let of_a_program = |name: &&str| is_header(name) || name.eq_ignore_ascii_case("main.c");
    if !certain && (names.len() < 2 || names.iter().any(of_a_program)) {
        return None;
    }
    items.retain(|item| !is_wrapper(item));
    for item in items {
        item.path.drain(..prefix.len());
    }
    (!certain).then(|| {
        format!(
            "submissions.zip holds only the folder `{wrapper}`, so each thing in it counts as a \
             submission; if it is one student's work, unpack it into submissions/"
        )
    })
}
