//! Canvas: files named `doejane_LATE_123_456_main.c`, after the student, the user id and the attachment's id.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Regex, bytes};

use super::{Container, Group, Item, gather, is_archive};
use crate::{BlobError, Blobs, Files, Late, Receipt, Student};

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?s)^([^/]*?)([-_](?:LATE|late))?_([0-9]+)_(?:([0-9]+)_(.+)|((?:text|link)\.html))$";
    Regex::new(pattern).expect("it is a regex")
});
static NUMBERED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(.+)-[0-9]+(\.[cChH])$").expect("it is a regex"));
static INCLUDE: LazyLock<bytes::Regex> = LazyLock::new(|| {
    bytes::Regex::new(r#"(?-u)#\s*include\s*["<]([^">\n]+)"#).expect("it is a regex")
});
static MAIN: LazyLock<bytes::Regex> =
    LazyLock::new(|| bytes::Regex::new(r"(?-u)\bmain\s*\(").expect("it is a regex"));

/// Names such as `lab_1_2_ana.c` look the same. But each user has a name, which few share; no two attachments have one
/// id; and a class is not one user with several programs.
fn is_export(items: &[Item], container: &mut dyn Container) -> bool {
    let tops: BTreeSet<_> = items
        .iter()
        .filter(|item| !item.is_junk())
        .map(|item| item.split().0)
        .collect();
    let named: Vec<_> = tops.iter().filter_map(|top| NAME.captures(top)).collect();
    let (mut attachments, mut names) = (BTreeSet::new(), BTreeMap::new());
    let is_consistent = named.iter().all(|parts| {
        parts
            .get(4)
            .is_none_or(|id| attachments.insert(id.as_str()))
            && *names.entry(&parts[3]).or_insert(&parts[1]) == &parts[1]
    });
    let is_program = |item: &&Item| {
        is_archive(&item.path)
            || container
                .start_of(item, 1 << 20)
                .is_some_and(|text| MAIN.is_match(&text))
    };
    is_consistent
        && 2 * named.len() >= tops.len()
        && 2 * BTreeSet::from_iter(names.values()).len() > names.len()
        && (names.len() > 1 || items.iter().filter(is_program).nth(1).is_none())
}

pub fn take(items: &mut Vec<Item>, container: &mut dyn Container) -> Result<Vec<Group>, String> {
    if !is_export(items, container) {
        return Ok(Vec::new());
    }
    Ok(gather(items, |item| {
        let parts = NAME.captures(&item.path)?;
        let (id, user) = (
            format!("{}_{}", &parts[1], &parts[3]),
            Some(parts[3].to_owned()),
        );
        let receipt = Receipt {
            students: vec![Student {
                id: user.clone(),
                name: Some(parts[1].into()),
                email: None,
                lms_id: user,
            }],
            late: parts.get(2).map(|_| Late::default()),
            ..Receipt::default()
        };
        let group = Group {
            name: id.clone(),
            id,
            receipt,
            is_numbered: true,
            ..Group::default()
        };
        Some((group, parts.get(5).or(parts.get(6))?.as_str().into()))
    }))
}

/// Canvas names a second upload of `util.h` `util-1.h`. It gets its name back where something needs that: an `#include`,
/// or whatever `is_wanted` knows of. Of two programs with one name, the later stays. Gives each old name with its new one.
pub fn restore_names(
    files: &mut Files,
    is_wanted: impl Fn(&str) -> bool,
    blobs: &dyn Blobs,
) -> Result<BTreeMap<String, String>, BlobError> {
    let (mut included, mut programs) = (BTreeSet::new(), BTreeSet::new());
    for (name, &digest) in files.iter() {
        let text = blobs.get(digest)?;
        included.extend(INCLUDE.captures_iter(&text).map(|found| found[1].to_vec()));
        programs.extend(MAIN.is_match(&text).then(|| name.clone()));
    }
    let is_needed = |name: &str| included.contains(name.as_bytes()) || is_wanted(name);
    let mut names: Vec<_> = files.keys().cloned().collect();
    names.sort_by_key(String::len);
    let mut restored = BTreeMap::new();
    for name in names
        .into_iter()
        .filter(|name| NUMBERED.is_match(name) && !name.contains('/'))
    {
        let plain = NUMBERED.replace(&name, "$1$2").into_owned();
        if is_needed(&plain) && !is_needed(&name)
            || programs.contains(&plain) && programs.contains(&name)
        {
            let digest = files.remove(&name).expect("it is one of the files");
            files.insert(plain.clone(), digest);
            restored.retain(|_, earlier| *earlier != plain);
            restored.insert(name, plain);
        }
    }
    Ok(restored)
}
