//! Who handed in what: `submissions/` and `submissions.zip`, read into one class.

mod container;
mod layout;
mod upload;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use super::error::{LoadError, Place, unreadable};
use super::folder;
use crate::{Blobs, Files, SourceRule, Submission};
use container::{Archive, Container, Folder, Item};
use upload::{Failure, Upload};

const EXPORT: &str = "submissions.zip";

#[derive(Default)]
pub struct Class {
    /// By id, with any wrapping folders still in their names.
    uploads: BTreeMap<String, Result<Files, String>>,
    pub warnings: Vec<String>,
}

/// What goes by one id so far: each upload's name in its folder or export, and its files.
type Claims = BTreeMap<String, Vec<(String, Result<Files, String>)>>;

impl Class {
    /// `parent` is an assignment's folder, or the course's.
    pub fn load(parent: &Path, blobs: &dyn Blobs) -> Result<Self, LoadError> {
        let folder = parent.join("submissions");
        let inner = folder.join(EXPORT);
        let inner = inner
            .symlink_metadata()
            .is_ok_and(|it| it.is_file())
            .then_some(inner);
        let beside = Some(parent.join(EXPORT)).filter(|path| folder::is_present(path));
        let folder = Some(&*folder).filter(|folder| folder::is_present(folder));
        Self::read(folder, inner.into_iter().chain(beside), blobs)
    }

    /// `path` is like `submissions/`, like `submissions.zip`, or like the folder that holds them.
    pub fn load_any(path: &Path, blobs: &dyn Blobs) -> Result<Self, LoadError> {
        if !path.is_dir() {
            Self::read(None, [path.into()], blobs)
        } else if ["submissions", EXPORT]
            .iter()
            .any(|name| path.join(name).exists())
        {
            Self::load(path, blobs)
        } else {
            Self::read(Some(path), [], blobs)
        }
    }

    fn read(
        folder: Option<&Path>,
        exports: impl IntoIterator<Item = PathBuf>,
        blobs: &dyn Blobs,
    ) -> Result<Self, LoadError> {
        let (mut class, mut claims) = (Self::default(), Claims::new());
        if let Some(folder) = folder {
            let (mut container, mut items) = Folder::list(folder).map_err(unreadable(folder))?;
            items.retain(|item| !(item.path == EXPORT && item.is_file()));
            claim(&mut claims, &mut container, items, blobs)?;
        }
        for path in exports {
            let file = File::open(&path).map_err(unreadable(&path))?;
            let (mut container, mut items) =
                Archive::list(BufReader::new(file)).map_err(|reason| {
                    Place::of(&path)
                        .mistake(reason, "download it again, or unpack it as submissions/")
                })?;
            class.warnings.extend(layout::unwrap_export(&mut items));
            claim(&mut claims, &mut container, items, blobs)?;
        }
        class.settle(claims);
        Ok(class)
    }

    /// Different uploads with one id are all graded, since only the teacher knows which counts.
    fn settle(&mut self, claims: Claims) {
        let mut clashes = Vec::new();
        for (id, mut uploads) in claims {
            if uploads.iter().all(|(_, files)| *files == uploads[0].1) {
                self.uploads.insert(id, uploads.swap_remove(0).1);
            } else {
                clashes.push((id, uploads));
            }
        }
        for (id, uploads) in clashes {
            let mut ids = Vec::new();
            for (name, files) in uploads {
                let numbered = (2..).map(|number| format!("{name}~{number}"));
                let mut names = [name.clone()].into_iter().chain(numbered);
                let free = names.find(|name| !self.uploads.contains_key(name));
                let free = free.expect("the numbers never end");
                ids.push(format!("`{free}`"));
                self.uploads.insert(free, files);
            }
            self.warnings.push(format!(
                "several submissions have the id `{id}`, so they are graded as {}; keep the one that counts",
                ids.join(" and ")
            ));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.uploads.is_empty()
    }

    /// As one assignment sees them, sorted by id.
    pub fn submissions(&self, rule: &SourceRule) -> Vec<Submission> {
        let submission = |(id, files): (&String, &Result<Files, String>)| Submission {
            id: id.clone(),
            files: files.clone().and_then(|files| unwrapped(files, rule)),
        };
        self.uploads.iter().map(submission).collect()
    }
}

fn claim(
    claims: &mut Claims,
    container: &mut dyn Container,
    items: Vec<Item>,
    blobs: &dyn Blobs,
) -> Result<(), LoadError> {
    for group in layout::by_name(items) {
        let files = match Upload::new(blobs).read(container, &group.items) {
            Ok(files) => Ok(files),
            Err(Failure::Rejected(reason)) => Err(reason),
            Err(Failure::Store(error)) => return Err(error.into()),
        };
        claims
            .entry(group.id)
            .or_default()
            .push((group.name, files));
    }
    Ok(())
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
