//! Canvas: files named `doejane_LATE_123_456_main.c`, after the student or the group, the user id and the attachment's
//! id. With anonymous grading they are named `LATE_anon_aB3dE_456_main.c`.

mod file_name;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use proofmark_model::{BlobError, Blobs, Files, is_source};
use regex::{Regex, bytes};

use super::{Container, Group, Item, gather, is_archive};
use crate::load::submissions::definitions::external_functions;
use crate::{Late, Receipt, Student};
use file_name::FileName;

const GUESSED: &str = "The first number in its file's name is taken for the end of a group's name, but may be the user's id.";

/// Canvas puts a number, or after the seventh a UUID, before all the extensions of a name.
static NUMBERED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^(.+?)-(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9]+)((?:\.[A-Za-z][A-Za-z0-9]*)*\.[cChH])$";
    Regex::new(pattern).expect("it is a regex")
});
static INCLUDE: LazyLock<bytes::Regex> = LazyLock::new(|| {
    bytes::Regex::new(r#"(?-u)#\s*include\s*["<]([^">\n]+)"#).expect("it is a regex")
});
static MAIN: LazyLock<bytes::Regex> =
    LazyLock::new(|| bytes::Regex::new(r"(?-u)\bmain\s*\(").expect("it is a regex"));

/// Whether these items are a Canvas export. Names such as `lab_1_2_ana.c` look the same. But each
/// user has a name, which few share; no two attachments have one id; and a class is not one user
/// with several programs.
fn is_export(
    items: &[Item],
    named: &BTreeMap<&str, FileName>,
    container: &mut dyn Container,
) -> bool {
    let tops = BTreeSet::from_iter(
        items
            .iter()
            .filter(|it| !it.is_junk())
            .map(|it| it.split().0),
    );
    let (mut attachments, mut names) = (BTreeSet::new(), BTreeMap::new());
    let is_consistent = named.values().all(|file| {
        let name = file.name.unwrap_or(file.user);
        file.attachment.is_none_or(|id| attachments.insert(id))
            && *names.entry(file.user).or_insert(name) == name
    });
    let is_program = |item: &&Item| {
        is_archive(&item.path)
            || container
                .start_of(item, 1 << 20)
                .is_some_and(|text| MAIN.is_match(&text))
    };
    let is_anonymous = named.values().all(|file| file.name.is_none());
    is_consistent
        && 2 * named.len() >= tops.len()
        && 2 * BTreeSet::from_iter(names.values()).len() > names.len()
        && (names.len() > 1 || is_anonymous || items.iter().filter(is_program).nth(1).is_none())
}

pub fn take(items: &mut Vec<Item>, container: &mut dyn Container) -> Result<Vec<Group>, String> {
    let tops = items.iter().filter(|item| !item.is_junk());
    let tops = BTreeSet::from_iter(tops.map(|item| item.split().0.to_owned()));
    let named = file_name::read_all(tops.iter().map(String::as_str));
    if !is_export(items, &named, container) {
        return Ok(Vec::new());
    }
    Ok(gather(items, |item| {
        let top = item.split().0;
        let file = named.get(top)?;
        let receipt = Receipt {
            students: vec![Student {
                id: Some(file.user.into()),
                name: file.name.map(String::from),
                email: None,
                lms_id: file.name.map(|_| file.user.into()),
            }],
            late: file.is_late.then(Late::default),
            doubts: Vec::from_iter(file.is_guessed.then(|| GUESSED.into())),
            ..Receipt::default()
        };
        let group = Group {
            name: file.id(),
            id: file.id(),
            receipt,
            is_numbered: true,
            ..Group::default()
        };
        Some((group, format!("{}{}", file.file, &item.path[top.len()..])))
    }))
}

/// Undoes Canvas's renaming of a second upload of `util.h` to `util-1.h`. A file gets its name back
/// if an `#include` or `is_wanted` needs that name. If two sources with one original name define
/// the same function, the later is kept. Returns a map from each old name to the new one.
pub fn restore_names(
    files: &mut Files,
    is_wanted: impl Fn(&str) -> bool,
    blobs: &dyn Blobs,
) -> Result<BTreeMap<String, String>, BlobError> {
    let (mut included, mut functions) = (BTreeSet::new(), BTreeMap::new());
    for (name, &digest) in files.iter() {
        let text = blobs.get(digest)?;
        // Canvas keeps no folders.
        for found in INCLUDE.captures_iter(&text) {
            let base = found[1].rsplit(|byte| b"/\\".contains(byte)).next();
            included.extend(base.map(<[u8]>::to_ascii_lowercase));
        }
        if is_source(name) {
            functions.insert(name.clone(), external_functions(&text));
        }
    }
    let is_needed =
        |name: &str| included.contains(name.to_ascii_lowercase().as_bytes()) || is_wanted(name);
    let mut names: Vec<_> = files.keys().cloned().collect();
    names.sort_by_key(String::len);
    let mut restored = BTreeMap::new();
    for name in names.into_iter().filter(|name| !name.contains('/')) {
        // A file that was downloaded under its new name and uploaded again has two numbers.
        let unnumbered = |name: &String| {
            let plain = NUMBERED.replace(name, "$1$2");
            (plain != *name).then(|| plain.into_owned())
        };
        let is_its_name = |plain: &String| {
            let both = functions.get(plain).zip(functions.get(&name));
            is_needed(plain) && !is_needed(&name) || both.is_some_and(|(a, b)| !a.is_disjoint(b))
        };
        if let Some(plain) = std::iter::successors(unnumbered(&name), unnumbered).find(is_its_name)
        {
            let digest = files.remove(&name).expect("it is one of the files");
            files.insert(plain.clone(), digest);
            restored.retain(|_, earlier| *earlier != plain);
            restored.insert(name, plain);
        }
    }
    Ok(restored)
}
