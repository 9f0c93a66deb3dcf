//! Which items of `submissions/` or of an export belong to which submission.
//!
//! A system that names its files in a way of its own has a file here, and a line in [`SYSTEMS`].

mod blackboard;
mod brightspace;
mod canvas;
mod gradescope;
mod moodle;

use std::collections::{BTreeMap, BTreeSet};

use proofmark_model::{archive_stem, is_archive, is_header, is_source};

use super::container::{Container, Item, Kind};
use super::whole_class;
use crate::Receipt;
pub use canvas::restore_names;

/// A reader for one LMS, which takes the items that it recognises. Fails with what is wrong with
/// the export.
type System = fn(&mut Vec<Item>, &mut dyn Container) -> Result<Vec<Group>, String>;

const SYSTEMS: [System; 5] = [
    moodle::take,
    blackboard::take,
    brightspace::take,
    gradescope::take,
    canvas::take,
];

/// One submission's items, with paths relative to it.
#[derive(Default)]
pub struct Group {
    pub id: String,
    /// The name that replaces the id if another group has the same id.
    pub name: String,
    pub items: Vec<Item>,
    pub receipt: Receipt,
    /// Whether a file that was uploaded again has a number in its name.
    pub is_numbered: bool,
    /// The submission's items that are not graded, each with the reason.
    pub left_out: Vec<(Item, &'static str)>,
}

/// The submissions of an LMS, if these items are its export or one folder that holds it. The rest stays in `items`.
pub fn of_system(
    items: &mut Vec<Item>,
    container: &mut dyn Container,
) -> Result<Vec<Group>, String> {
    for level in [
        Some(items.clone()),
        inside_wrapper(items).map(|(_, inside)| inside),
    ]
    .into_iter()
    .flatten()
    {
        // A student may give a file a name that is another system's.
        let mut readings = Vec::new();
        for system in SYSTEMS {
            let mut rest = level.clone();
            readings.push((system(&mut rest, container)?, rest));
        }
        readings.retain(|(groups, _)| !groups.is_empty());
        if let Some((groups, rest)) = readings.into_iter().min_by_key(|(_, rest)| rest.len()) {
            *items = rest;
            return Ok(groups);
        }
    }
    Ok(Vec::new())
}

/// Groups the items. `place` returns an item's group and its path there, or `None` to leave it in
/// `items`.
fn gather(
    items: &mut Vec<Item>,
    mut place: impl FnMut(&Item) -> Option<(Group, String)>,
) -> Vec<Group> {
    let mut groups = BTreeMap::new();
    items.retain(|item| {
        let Some((group, path)) = place(item) else {
            return true;
        };
        let group = groups.entry(group.name.clone()).or_insert(group);
        group.items.extend((!path.is_empty()).then(|| Item {
            path,
            ..item.clone()
        }));
        false
    });
    groups.into_values().collect()
}

/// The one folder that holds everything but junk, and the items as they are without it.
fn inside_wrapper(items: &[Item]) -> Option<(String, Vec<Item>)> {
    let wrapper = items.iter().find(|item| !item.is_junk())?.split().0;
    let unwrapped = |item: &Item| match item.split() {
        (top, "") if top == wrapper => matches!(item.kind, Kind::Folder).then_some(None),
        (top, path) if top == wrapper => Some(Some(Item {
            path: path.into(),
            ..item.clone()
        })),
        _ => item.is_junk().then(|| Some(item.clone())),
    };
    let inside: Option<Vec<_>> = items.iter().map(unwrapped).collect();
    Some((wrapper.into(), inside?.into_iter().flatten().collect()))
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
    for Item { path, origin, kind } in items {
        let (top, inside) = path.split_once('/').unwrap_or((&path, ""));
        let stem = top.rsplit_once('.').map_or(top, |(stem, _)| stem);
        let (id, form, inside) = match kind {
            _ if !inside.is_empty() => (top, Form::Folder, inside),
            Kind::Folder => (top, Form::Folder, ""),
            _ if is_archive(top) => (archive_stem(top).unwrap_or(stem), Form::Archive, top),
            _ => (stem, Form::Loose, top),
        };
        let group = groups
            .entry((id.to_owned(), form))
            .or_insert_with(|| Group {
                id: id.into(),
                name: top.into(),
                ..Group::default()
            });
        if is_source(top) {
            group.name = top.into();
        }
        if !inside.is_empty() {
            group.items.push(Item {
                path: inside.into(),
                origin,
                kind,
            });
        }
    }
    // A report beside `ana/` or `ana.zip` is not a second submission.
    let mut kept: Vec<Group> = Vec::new();
    for ((id, form), group) in groups {
        match kept.last_mut().filter(|last| last.id == id) {
            Some(sibling) if form == Form::Loose && !is_source(&group.name) => {
                sibling.left_out.extend(
                    group
                        .items
                        .into_iter()
                        .map(|item| (item, "it lies beside the submission, and is no C source")),
                );
            }
            _ => kept.push(group),
        }
    }
    kept
}

/// Whether there are several top-level entries, and none is clearly a part of one program.
pub fn may_be_submissions(items: &[Item]) -> bool {
    let tops = items.iter().filter(|item| !item.is_junk());
    let names = BTreeSet::from_iter(tops.map(|item| item.split().0));
    let of_a_program = |name: &&str| is_header(name) || name.eq_ignore_ascii_case("main.c");
    names.len() > 1 && !names.iter().any(of_a_program)
}

/// Takes off a folder that holds everything, if it is [named like a class's](whole_class::is_named_so).
pub fn unwrap_download(items: &mut Vec<Item>) {
    if let Some((name, inside)) = inside_wrapper(items)
        && whole_class::is_named_so(&name)
        && may_be_submissions(&inside)
    {
        *items = inside;
    }
}

/// Takes off a folder that wraps a whole export, and warns where it might be one student's.
pub fn unwrap_export(items: &mut Vec<Item>) -> Option<String> {
    let (wrapper, inside) = inside_wrapper(items)?;
    let certain = wrapper.eq_ignore_ascii_case("submissions");
    if !certain && !may_be_submissions(&inside) {
        return None;
    }
    *items = inside;
    (!certain).then(|| {
        format!(
            "submissions.zip holds only the folder `{wrapper}`, so each thing in it counts as a \
             submission; if it is one student's work, unpack it into submissions/"
        )
    })
}
