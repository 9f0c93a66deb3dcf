//! Locks a results folder, and replaces proofmark's files in it all or not at all.
//!
//! New files are first written under `.proofmark/staged`. Renaming their manifest to `committed.json` commits them, and
//! only then are they moved into place. If the process dies among those moves, the next command that opens the folder
//! finishes them. The folder itself is never renamed: it may be a mount point, and holds the teacher's files too.

use std::error::Error;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use proofmark_model::Digest;

use super::manifest::{Manifest, Written};
use super::{TOP_LEVEL, WriteError};

const PRIVATE: &str = ".proofmark";
const STAGED: &str = ".proofmark/staged";
const COMMITTED: &str = ".proofmark/committed.json";
const MANIFEST: &str = ".proofmark/manifest.json";

/// A results folder that no other process writes to while this lives.
pub struct ResultsFolder {
    path: PathBuf,
    _lock: File,
}

impl ResultsFolder {
    /// Makes the folder, and checks that it can be written, so that a wrong path shows before the grading.
    /// Calls `on_wait` if another process holds the folder, and waits for it.
    pub fn lock(path: &Path, on_wait: impl FnOnce()) -> Result<Self, WriteError> {
        let lock = || -> io::Result<File> {
            fs::create_dir_all(path)?;
            let folder = File::open(path)?;
            if matches!(folder.try_lock(), Err(TryLockError::WouldBlock)) {
                on_wait();
            }
            folder.lock()?;
            Ok(folder)
        };
        let folder = Self {
            _lock: lock().map_err(WriteError::at(path))?,
            path: path.into(),
        };
        folder.finish_commit()?;
        let update = folder.begin()?;
        TOP_LEVEL
            .iter()
            .try_for_each(|name| update.require_free(name))?;
        drop(update);
        Ok(folder)
    }

    /// Lets a reader finish an update that was interrupted after its commit.
    pub fn recover(path: &Path) -> Result<(), WriteError> {
        if let Ok(lock) = File::open(path)
            && path.join(COMMITTED).exists()
            && lock.try_lock().is_ok()
        {
            Self {
                path: path.into(),
                _lock: lock,
            }
            .finish_commit()?;
        }
        Ok(())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn read(&self, name: &str) -> Result<Option<Manifest>, WriteError> {
        let path = self.path.join(name);
        Manifest::read(&path)
            .map_err(|cause| WriteError::at(&self.path)(format!("cannot read {name}: {cause}")))
    }

    pub(super) fn begin(&self) -> Result<Update<'_>, WriteError> {
        let old = self
            .read(MANIFEST)?
            .unwrap_or_else(|| Manifest::from_rows(&self.path));
        let staged = self.path.join(STAGED);
        fs::remove_dir_all(&staged).ok();
        fs::create_dir_all(&staged).map_err(WriteError::at(&self.path))?;
        Ok(Update {
            folder: self,
            old,
            new: Manifest::new(),
        })
    }

    /// Moves the committed files into place. Every step is idempotent.
    fn finish_commit(&self) -> Result<(), WriteError> {
        let Some(new) = self.read(COMMITTED)? else {
            return Ok(());
        };
        let old = self.read(MANIFEST)?.unwrap_or_else(Manifest::new);
        // The tables are moved last, in quick succession.
        let (pages, tables): (Vec<_>, Vec<_>) =
            new.files.keys().partition(|name| name.contains('/'));
        for name in pages.into_iter().chain(tables) {
            let (staged, path) = (self.path.join(STAGED).join(name), self.path.join(name));
            if staged.exists() {
                make_parent(&path)
                    .and_then(|()| fs::rename(staged, &path))
                    .map_err(WriteError::at(&path))?;
            }
        }
        for name in old.files.keys() {
            if !new.files.contains_key(name) && old.owns(&self.path, name) {
                let path = self.path.join(name);
                fs::remove_file(&path).map_err(WriteError::at(&path))?;
                // This fails unless the folder is now empty.
                fs::remove_dir(path.parent().unwrap_or(&path)).ok();
            }
        }
        fs::rename(self.path.join(COMMITTED), self.path.join(MANIFEST))
            .map_err(WriteError::at(&self.path))?;
        fs::remove_dir_all(self.path.join(STAGED)).ok();
        Ok(())
    }
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// New files for a folder. Dropping it without `commit` leaves the folder as it was.
pub(super) struct Update<'a> {
    folder: &'a ResultsFolder,
    old: Manifest,
    new: Manifest,
}

impl Update<'_> {
    fn require_free(&self, name: &str) -> Result<(), WriteError> {
        let path = self.folder.path.join(name);
        let cause = match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            Err(error) => return Err(WriteError::at(&path)(error)),
            Ok(_) if self.old.owns(&self.folder.path, name) => return Ok(()),
            Ok(_) if self.old.files.contains_key(name) => "it was edited after proofmark wrote it",
            Ok(_) => "it exists, and proofmark did not write it",
        };
        Err(WriteError::at(&path)(format!(
            "{cause}\n  help: rename or delete it, or give `--out` another folder"
        )))
    }

    /// `assignment` is given for a page that belongs to one.
    pub fn write(
        &mut self,
        name: &str,
        assignment: Option<&str>,
        content: Result<impl AsRef<[u8]>, impl Into<Box<dyn Error + Send + Sync>>>,
    ) -> Result<(), WriteError> {
        self.require_free(name)?;
        let path = self.folder.path.join(name);
        let content = content.map_err(WriteError::at(&path))?;
        // Pages can be made again, so only the tables are synced to disk.
        self.stage(name, content.as_ref(), assignment.is_none())
            .map_err(WriteError::at(&path))?;
        let (digest, assignment) = (Digest::of(content.as_ref()), assignment.map(String::from));
        self.new
            .files
            .insert(name.into(), Written { digest, assignment });
        Ok(())
    }

    fn stage(&self, name: &str, content: &[u8], syncs: bool) -> io::Result<PathBuf> {
        let path = self.folder.path.join(STAGED).join(name);
        make_parent(&path)?;
        let mut file = File::create(&path)?;
        file.write_all(content)?;
        if syncs {
            file.sync_all()?;
        }
        Ok(path)
    }

    /// Leaves the pages of these assignments as they are. Any other file that is not written again is deleted.
    pub fn keep_pages(&mut self, is_kept: impl Fn(&str) -> bool) {
        let kept = self
            .old
            .files
            .iter()
            .filter(|(_, it)| it.assignment.as_deref().is_some_and(&is_kept));
        self.new
            .files
            .extend(kept.map(|(name, written)| (name.clone(), written.clone())));
    }

    /// Leaves one file as it is. Returns false if proofmark has not written it.
    pub fn keep(&mut self, name: &str) -> bool {
        let written = self.old.files.get(name);
        self.new
            .files
            .extend(written.map(|it| (name.into(), it.clone())));
        written.is_some()
    }

    pub fn commit(self) -> Result<(), WriteError> {
        self.log().map_err(WriteError::at(&self.folder.path))?;
        self.folder.finish_commit()
    }

    fn log(&self) -> io::Result<()> {
        for (name, manifest) in [(MANIFEST, &self.old), (COMMITTED, &self.new)] {
            let staged = self.stage(name, &serde_json::to_vec(manifest)?, true)?;
            fs::rename(staged, self.folder.path.join(name))?;
        }
        Ok(())
    }
}

impl Drop for Update<'_> {
    fn drop(&mut self) {
        let folder = &self.folder.path;
        if !folder.join(COMMITTED).exists() {
            fs::remove_dir_all(folder.join(STAGED)).ok();
            fs::remove_dir(folder.join(PRIVATE)).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: [&str; 3] = ["feedback/sum/ana.html", "grades.csv", "results.jsonl"];

    fn staged<'a>(folder: &'a ResultsFolder, text: &str) -> Update<'a> {
        let mut update = folder.begin().unwrap();
        for name in NAMES {
            update.write(name, None, io::Result::Ok(text)).unwrap();
        }
        update
    }

    #[test]
    fn an_interrupted_update_is_applied_whole_or_not_at_all() {
        // `None` is before the commit, and a number counts the files that were moved after it.
        for moved in [None, Some(0), Some(1), Some(2), Some(3)] {
            let scratch = tempfile::tempdir().unwrap();
            let path = scratch.path();
            let folder = ResultsFolder::lock(path, || ()).unwrap();
            staged(&folder, "old").commit().unwrap();
            let update = staged(&folder, "new");
            if let Some(moved) = moved {
                update.log().unwrap();
                for name in &NAMES[..moved] {
                    fs::rename(path.join(STAGED).join(name), path.join(name)).unwrap();
                }
            }
            std::mem::forget(update);
            drop(folder);

            ResultsFolder::recover(path).unwrap();
            let expected = moved.map_or("old", |_| "new");
            assert_eq!(
                NAMES.map(|name| fs::read_to_string(path.join(name)).unwrap()),
                [expected; 3]
            );
            staged(&ResultsFolder::lock(path, || ()).unwrap(), "next")
                .commit()
                .unwrap();
        }
    }
}
