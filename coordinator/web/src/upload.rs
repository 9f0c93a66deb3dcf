//! An uploaded form, laid out as a course in a temporary folder and submitted.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use axum::extract::Multipart;
use axum::extract::multipart::MultipartError;
use axum::http::StatusCode;
use proofmark_course::names::locate;
use proofmark_course::{LoadError, load, load_submissions, unpack};
use proofmark_plan::{Options, Plan, Template};
use proofmark_proto::blocking::Remote;
use proofmark_proto::fresh_id;
use tempfile::TempDir;

use crate::{Failure, plan_from};

pub const MOST_MIB: u64 = 256;

pub fn too_large() -> Failure {
    Failure::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        format!(
            "the upload is larger than {MOST_MIB} MiB; `proofmark submit` takes a course of any size"
        ),
    )
}

pub fn private_folder() -> io::Result<TempDir> {
    tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o700))
        .tempdir()
}

/// A received form. Its files are in `course/` and `submissions/`, which are named after their fields.
pub struct Form {
    folder: TempDir,
    texts: BTreeMap<String, String>,
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    paths
        .filter(|path| {
            path.file_name().is_some_and(|name| {
                name != "__MACOSX" && !name.as_encoded_bytes().starts_with(b".")
            })
        })
        .collect()
}

fn is_inside(path: &Path) -> bool {
    path.components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

impl Form {
    pub async fn receive(mut parts: Multipart) -> Result<Self, Failure> {
        let unreadable = |error: MultipartError| match error.status() {
            StatusCode::PAYLOAD_TOO_LARGE => too_large(),
            status => Failure::new(status, error.body_text()),
        };
        let unwritable = |error: io::Error| {
            Failure::new(
                StatusCode::BAD_REQUEST,
                format!("the upload cannot be stored: {error}"),
            )
        };
        let mut form = Self {
            folder: private_folder().map_err(unwritable)?,
            texts: BTreeMap::new(),
        };
        while let Some(mut part) = parts.next_field().await.map_err(unreadable)? {
            let field = part.name().unwrap_or_default().to_owned();
            let name = part
                .file_name()
                .and_then(|name| Path::new(name.rsplit('\\').next()?).file_name());
            let Some(name) = name.filter(|_| ["course", "submissions"].contains(&&*field)) else {
                form.texts
                    .insert(field, part.text().await.map_err(unreadable)?);
                continue;
            };
            let folder = form.folder.path().join(field);
            let mut file = fs::create_dir_all(&folder)
                .and_then(|()| File::create_new(folder.join(name)))
                .map_err(unwritable)?;
            while let Some(chunk) = part.chunk().await.map_err(unreadable)? {
                file.write_all(&chunk).map_err(unwritable)?;
            }
        }
        Ok(form)
    }

    /// Removes the temporary folder from the path in a loader's message.
    fn plain(&self, error: LoadError) -> anyhow::Error {
        let inside = |path: &Path| {
            let path = path.strip_prefix(self.folder.path()).ok()?;
            Some(path.strip_prefix("unpacked").unwrap_or(path).into())
        };
        error.map_path(inside).into()
    }

    /// Starts a batch for the uploaded course, and returns its id.
    pub fn start_course(self, remote: &Remote) -> Result<String> {
        let archive = children(&self.folder.path().join("course"))
            .pop()
            .context("choose the zip archive of an assignment or a course")?;
        let name = archive
            .file_stem()
            .filter(|stem| is_inside(Path::new(stem)))
            .unwrap_or("course".as_ref());
        let into = self.folder.path().join("unpacked").join(name);
        let home = unpack(&archive, &into).map_err(|error| self.plain(error))?;
        for file in children(&self.folder.path().join("submissions")) {
            let class = locate(&home, "submissions");
            fs::create_dir_all(&class)?;
            fs::rename(&file, class.join(file.file_name().unwrap_or_default()))?;
        }
        let blobs = remote.blobs();
        let course = load(&home, &blobs, true).map_err(|error| self.plain(error))?;
        let mut checkers = course
            .entries
            .iter()
            .flat_map(|entry| &entry.assignment.settings.output.checker);
        ensure!(
            checkers.all(|path| is_inside(Path::new(path))),
            "`[output] checker` must lie in the assignment's folder, or in the course's"
        );
        let plan = Plan::new(course, Options::default(), &blobs)?;
        Ok(remote.start(&plan, &blobs, fresh_id(), false)?.id)
    }

    /// Grades one submission on an assignment of an earlier batch. Gives the new batch's id.
    pub fn start_submission(self, remote: &Remote, template: &Template) -> Result<String> {
        let (wanted, blobs) = (self.texts.get("assignment"), remote.blobs());
        let plan = plan_from(template, wanted.map(String::as_str), &blobs, |assignment| {
            self.gather_submission()?;
            load_submissions(self.folder.path(), assignment, &blobs)
                .map_err(|error| self.plain(error))
        })?;
        Ok(remote.start(&plan, &blobs, fresh_id(), false)?.id)
    }

    /// Several files go into a folder, or the loader would take each for a submission.
    fn gather_submission(&self) -> Result<()> {
        let uploaded = self.folder.path().join("submissions");
        let files = children(&uploaded);
        ensure!(!files.is_empty(), "choose the submission's files");
        if files.len() > 1 {
            let together = self.folder.path().join("together");
            fs::rename(&uploaded, &together)?;
            fs::create_dir(&uploaded)?;
            fs::rename(together, uploaded.join("submission"))?;
        }
        Ok(())
    }
}
