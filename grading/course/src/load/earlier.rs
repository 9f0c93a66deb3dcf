//! `earlier/`: what was handed in in other years, each in a folder or a zip of its own. A lone source there
//! is one submission, such as a solution that is on the web.

use std::path::Path;

use proofmark_model::{Blobs, Files, SourceRule, archive_stem, is_archive, is_source};

use super::names::locate;
use super::submissions::Class;
use crate::error::LoadError;
use crate::{EARLIER, Submission, folder};

/// `parent` is an assignment's folder, or the course's.
pub fn load(
    parent: &Path,
    rule: &SourceRule,
    blobs: &dyn Blobs,
    warnings: &mut Vec<String>,
) -> Result<Vec<Submission>, LoadError> {
    let (root, mut all) = (locate(parent, EARLIER), Vec::new());
    if !folder::is_present(&root) {
        return Ok(all);
    }
    for year in folder::children(&root)? {
        let name = folder::name(&year)?;
        let stem = archive_stem(&name).or(name.rsplit_once('.').map(|(stem, _)| stem));
        let stem = stem.filter(|_| !year.is_dir()).unwrap_or(&name);
        let prefix = format!("{EARLIER}/{stem}");
        if is_source(&name) && !year.is_dir() {
            let files = Ok([(name.clone(), blobs.put(&folder::read(&year)?)?)].into());
            all.push(Submission { id: prefix, files });
            continue;
        } else if !year.is_dir() && !is_archive(&name) {
            continue;
        }
        let (submissions, _) =
            Class::load_any(&year, blobs)?.submissions(rule, &Files::new(), blobs)?;
        if submissions
            .iter()
            .all(|submission| submission.files.is_err())
        {
            warnings.push(format!("{prefix} holds no submission to compare with"));
        }
        all.extend(
            submissions
                .into_iter()
                .map(|Submission { id, files }| Submission {
                    id: format!("{prefix}/{id}"),
                    files,
                }),
        );
    }
    all.sort_by(|a, b| a.id.cmp(&b.id));
    all.dedup_by(|a, b| a.id == b.id);
    Ok(all)
}
