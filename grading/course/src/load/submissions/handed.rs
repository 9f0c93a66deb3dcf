//! What one student handed in, and how an assignment treats each file in it.

use std::collections::BTreeMap;

use proofmark_model::{BlobError, Blobs, Files, SourceRule, is_source};

use super::container::{Container, Item, Kind};
use super::layout::{Group, restore_names};
use super::upload::{Failure, Seen, Upload};
use crate::folder::Kept;
use crate::{Account, Fate, Receipt};

/// The most files that are listed for a rejected submission, which may have been rejected for
/// holding too many.
const MOST_LISTED: usize = 1000;

pub struct Handed {
    /// The files, with any wrapping folders still in their names, or the reason for rejection.
    pub files: Result<Files, String>,
    pub receipt: Receipt,
    is_numbered: bool,
    seen: Vec<Seen>,
}

fn base_name(path: &str) -> Option<&str> {
    path.rsplit('/').next()
}

impl Handed {
    /// `source` names the folder or the export.
    pub fn read(
        group: Group,
        container: &mut dyn Container,
        source: &str,
        kept: Kept,
        blobs: &dyn Blobs,
    ) -> Result<Self, BlobError> {
        let mut upload = Upload::new(kept, blobs);
        let (files, mut seen) = match upload.read(container, &group.items) {
            Ok(files) => (Ok(files), upload.seen),
            Err(Failure::Rejected(reason)) => {
                let files = group
                    .items
                    .iter()
                    .filter(|item| !matches!(item.kind, Kind::Folder));
                let unread = |item: &Item| Seen {
                    origin: item.origin.clone(),
                    kept: Ok(item.path.clone()),
                };
                (Err(reason), files.take(MOST_LISTED).map(unread).collect())
            }
            Err(Failure::Store(error)) => return Err(error),
        };
        seen.extend(group.left_out.into_iter().map(|(item, why)| Seen {
            origin: item.origin,
            kept: Err(why),
        }));
        seen.iter_mut()
            .for_each(|seen| seen.origin.insert_str(0, &format!("{source}/")));
        Ok(Self {
            files,
            receipt: group.receipt,
            is_numbered: group.is_numbered,
            seen,
        })
    }

    /// Merges in another upload that has the same files.
    pub fn with_copy(mut self, copy: Self) -> Self {
        let kept = Err("the same submission was found twice");
        self.seen.extend(copy.seen.into_iter().map(|seen| Seen {
            kept: kept.clone(),
            ..seen
        }));
        self
    }

    /// The files to grade, or why it is rejected. Adds an account of each file.
    pub fn for_assignment(
        &self,
        id: &str,
        rule: &SourceRule,
        provided: &Files,
        blobs: &dyn Blobs,
        accounts: &mut Vec<Account>,
    ) -> Result<Result<Files, String>, BlobError> {
        let is_provided = |name: &str| {
            provided
                .keys()
                .any(|path| base_name(path) == base_name(name))
        };
        let (mut files, mut restored) = (self.files.clone(), BTreeMap::new());
        if let (Ok(files), true) = (&mut files, self.is_numbered) {
            restored = restore_names(
                files,
                |name| is_provided(name) || rule.compiles(name),
                blobs,
            )?;
        }
        let whole = files.clone().unwrap_or_default();
        let files = files.and_then(|files| unwrapped(files, rule));
        let length = |files: &Files| files.keys().next().map_or(0, String::len);
        let wrapper = files
            .as_ref()
            .map_or(0, |files| length(&whole) - length(files));
        let fate = |seen: &Seen| {
            let ignored = |why: &str| (Fate::Ignored, why.to_owned());
            let (old, name) = match (&seen.kept, &files) {
                (Err(why), _) => return ignored(why),
                (_, Err(reason)) => return (Fate::Rejected, reason.clone()),
                (Ok(old), _) => (old, restored.get(old).unwrap_or(old)),
            };
            match () {
                () if !whole.contains_key(name) || restored.values().any(|new| new == old) => {
                    ignored("a later upload replaces it")
                }
                () if is_provided(name) => {
                    ignored("the file of that name in provided/ replaces it")
                }
                () if is_source(name) && !rule.compiles(&name[wrapper..]) => {
                    ignored("`[build] sources` does not name it")
                }
                () if name != old => (
                    Fate::Graded,
                    format!("as `{name}`, since Canvas numbers a file that is uploaded again"),
                ),
                () => (Fate::Graded, String::new()),
            }
        };
        for seen in &self.seen {
            let (fate, why) = fate(seen);
            let name = seen
                .kept
                .as_ref()
                .ok()
                .map(|old| restored.get(old).unwrap_or(old));
            let source =
                name.filter(|name| fate == Fate::Graded && whole.len() > 1 && is_source(name));
            accounts.push(Account {
                path: seen.origin.clone(),
                submission: Some(id.into()),
                source: source.map(|name| name[wrapper..].into()),
                fate,
                why,
            });
        }
        Ok(files)
    }
}

/// Takes off each folder that wraps all the files, unless `[build] sources` names it.
fn unwrapped(mut files: Files, rule: &SourceRule) -> Result<Files, String> {
    let mut best = None;
    loop {
        let wrapper = files
            .keys()
            .next()
            .and_then(|name| name.split_inclusive('/').next());
        let inner: Option<Files> =
            wrapper
                .filter(|wrapper| wrapper.ends_with('/'))
                .and_then(|wrapper| {
                    let strip = |(name, &digest): (&String, _)| {
                        Some((name.strip_prefix(wrapper)?.into(), digest))
                    };
                    files.iter().map(strip).collect()
                });
        if files.keys().any(|name| rule.compiles(name)) {
            best = Some(files);
        }
        match inner {
            Some(inner) => files = inner,
            None => {
                return best.ok_or(
                    "none of its C sources has a name that `[build] sources` asks for".into(),
                );
            }
        }
    }
}
