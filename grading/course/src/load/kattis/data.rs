//! A package's `data/`: its tests, and what the YAML files among them say of each.

use std::path::PathBuf;

use super::super::{Remarks, names, test_files};
use super::Package;
use super::config::Group;
use crate::error::LoadError;

/// The names of a group's settings file: the current one, and then the legacy one.
const GROUP_FILES: [&str; 2] = ["test_group.yaml", "testdata.yaml"];
/// Folders that test the validators, and not the submissions.
const NOT_JUDGED: [&str; 4] = ["invalid", "valid_", "bad", "fuzz"];
#[rustfmt::skip]
const ANNOTATIONS: [&str; 10] = [
    "yaml", "hint", "desc", "png", "jpg", "jpeg", "svg", "interaction", "statement", "download",
];

impl Package {
    /// The package's test files, named `sample/1.in` and so on.
    pub fn test_files(&self, remarks: &mut Remarks) -> Result<Vec<(String, PathBuf)>, LoadError> {
        let (mut files, mut unread) = (Vec::new(), None);
        for (name, path) in test_files::list(&self.path("data"))? {
            let (top, rest) = name.split_once('/').unwrap_or(("", &name));
            let top = top.to_lowercase();
            let extension = name.rsplit('.').next().unwrap_or_default();
            // Beside an answer, `.out` is only what the statement shows.
            let is_shown_only = extension == "out" && path.with_extension("ans").exists();
            let is_annotation = (ANNOTATIONS.contains(&extension) || is_shown_only)
                && test_files::in_folder_of_a_test(&name).is_none();
            let is_ignored = name.split('/').any(|part| part.starts_with('-'))
                || NOT_JUDGED.iter().any(|start| top.starts_with(start));
            match top.trim_end_matches('s') {
                _ if is_annotation || is_ignored => {}
                group @ ("sample" | "secret") => files.push((format!("{group}/{rest}"), path)),
                _ if extension == "in" => _ = unread.get_or_insert(name),
                _ => {}
            }
        }
        if let Some(name) = unread {
            remarks.doubt(format!(
                "data/{name} is ignored, since a package's tests lie in data/sample and data/secret"
            ));
        }
        Ok(files)
    }

    /// The settings of `data/`, of each folder down to the test, and of the test itself. A folder's name ends in `/`.
    pub(super) fn lineage(&self, test: &str) -> Result<Vec<(String, Group)>, LoadError> {
        let (mut folder, mut groups) = (self.path("data"), Vec::new());
        let mut name = String::new();
        for part in test.split('/') {
            let mut files = GROUP_FILES.iter().map(|file| folder.join(file));
            if let Some(file) = files.find(|file| file.exists()) {
                groups.push((name.clone(), self.constants.read(&file)?));
            }
            name = format!("{name}{part}/");
            if name.len() > test.len() {
                let own = self.constants.read(&folder.join(format!("{part}.yaml")))?;
                groups.push((test.into(), own));
                break;
            }
            folder = names::locate(&folder, part);
        }
        Ok(groups)
    }
}
