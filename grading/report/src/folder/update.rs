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
use proofmark_plan::Row;

use super::manifest::{Manifest, Written};
use super::{TOP_LEVEL, WriteError};

const PRIVATE: &str = ".proofmark";
const STAGED: &str = ".proofmark/staged";
const COMMITTED: &str = ".proofmark/committed.json";
const MANIFEST: &str = ".proofmark/manifest.json";

/// Makes the folder, and locks it until the returned file is closed. Calls `on_wait` if another process holds the
/// folder, and waits for it.
pub(super) fn lock(folder: &Path, on_wait: impl FnOnce()) -> Result<File, WriteError> {
    let attempt = || -> io::Result<File> {
        fs::create_dir_all(folder)?;
        let lock = File::open(folder)?;
        if matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
            on_wait();
        }
        lock.lock()?;
        Ok(lock)
    };
    let lock = attempt().map_err(WriteError::at(folder))?;
    finish_interrupted(folder)?;
    Ok(lock)
}

/// Finishes an interrupted update, unless another process holds the folder.
pub(super) fn recover(folder: &Path) -> Result<(), WriteError> {
    if let Ok(lock) = File::open(folder)
        && folder.join(COMMITTED).exists()
        && lock.try_lock().is_ok()
    {
        finish_interrupted(folder)?;
    }
    Ok(())
}

fn read(folder: &Path, name: &str) -> Result<Option<Manifest>, WriteError> {
    Manifest::read(&folder.join(name))
        .map_err(|cause| WriteError::at(folder)(format!("cannot read {name}: {cause}")))
}

fn finish_interrupted(folder: &Path) -> Result<(), WriteError> {
    let Some(new) = read(folder, COMMITTED)? else {
        return Ok(());
    };
    let old = read(folder, MANIFEST)?.unwrap_or_else(Manifest::new);
    move_into_place(folder, &old, &new)
}

/// Replaces the `old` files with the committed `new` ones. Every step is idempotent.
fn move_into_place(folder: &Path, old: &Manifest, new: &Manifest) -> Result<(), WriteError> {
    // The tables are moved last, in quick succession.
    let (pages, tables): (Vec<_>, Vec<_>) = new.files.keys().partition(|name| name.contains('/'));
    for name in pages.into_iter().chain(tables) {
        let (staged, path) = (folder.join(STAGED).join(name), folder.join(name));
        if staged.exists() {
            make_parent(&path)
                .and_then(|()| fs::rename(staged, &path))
                .map_err(WriteError::at(&path))?;
        }
    }
    for name in old.files.keys() {
        if !new.files.contains_key(name) && old.owns(folder, name) {
            let path = folder.join(name);
            fs::remove_file(&path).map_err(WriteError::at(&path))?;
            // This fails unless the folder is now empty.
            fs::remove_dir(path.parent().unwrap_or(&path)).ok();
        }
    }
    fs::rename(folder.join(COMMITTED), folder.join(MANIFEST)).map_err(WriteError::at(folder))?;
    fs::remove_dir_all(folder.join(STAGED)).ok();
    Ok(())
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// New files for a folder. Dropping it without `commit` leaves the folder as it was.
pub(super) struct Update {
    pub folder: PathBuf,
    old: Manifest,
    new: Manifest,
    _lock: File,
}

impl Update {
    /// Checks that the tables can be written, so that a wrong path shows before the grading. `rows` are those of the
    /// folder's `results.jsonl`, if that can be read.
    pub fn begin(folder: &Path, lock: File, rows: Option<&[Row]>) -> Result<Self, WriteError> {
        let derived = || rows.map_or_else(Manifest::new, |rows| Manifest::from_rows(folder, rows));
        let update = Self {
            old: read(folder, MANIFEST)?.unwrap_or_else(derived),
            new: Manifest::new(),
            folder: folder.into(),
            _lock: lock,
        };
        let staged = folder.join(STAGED);
        fs::remove_dir_all(&staged).ok();
        fs::create_dir_all(&staged).map_err(WriteError::at(folder))?;
        TOP_LEVEL
            .iter()
            .try_for_each(|name| update.require_free(name))?;
        Ok(update)
    }

    fn require_free(&self, name: &str) -> Result<(), WriteError> {
        let path = self.folder.join(name);
        let cause = match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            Err(error) => return Err(WriteError::at(&path)(error)),
            Ok(_) if self.old.owns(&self.folder, name) => return Ok(()),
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
        let path = self.folder.join(name);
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
        let path = self.folder.join(STAGED).join(name);
        make_parent(&path)?;
        let mut file = File::create(&path)?;
        file.write_all(content)?;
        if syncs {
            file.sync_all()?;
        }
        Ok(path)
    }

    /// Leaves the files that `is_kept` accepts as they are, given each file's name and its assignment. Returns whether
    /// there are any. Any other file that is not written again is deleted.
    pub fn keep(&mut self, is_kept: impl Fn(&str, Option<&str>) -> bool) -> bool {
        let mut is_any_kept = false;
        for (name, written) in &self.old.files {
            if is_kept(name, written.assignment.as_deref()) {
                self.new.files.insert(name.clone(), written.clone());
                is_any_kept = true;
            }
        }
        is_any_kept
    }

    pub fn commit(self) -> Result<(), WriteError> {
        self.log().map_err(WriteError::at(&self.folder))?;
        move_into_place(&self.folder, &self.old, &self.new)
    }

    fn log(&self) -> io::Result<()> {
        for (name, manifest) in [(MANIFEST, &self.old), (COMMITTED, &self.new)] {
            let staged = self.stage(name, &serde_json::to_vec(manifest)?, true)?;
            fs::rename(staged, self.folder.join(name))?;
        }
        Ok(())
    }
}

impl Drop for Update {
    fn drop(&mut self) {
        let folder = &self.folder;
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

    fn staged(folder: &Path, text: &str) -> Update {
        let mut update = Update::begin(folder, lock(folder, || ()).unwrap(), None).unwrap();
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
            staged(path, "old").commit().unwrap();
            let update = staged(path, "new");
            if let Some(moved) = moved {
                update.log().unwrap();
                for name in &NAMES[..moved] {
                    fs::rename(path.join(STAGED).join(name), path.join(name)).unwrap();
                }
            }
            update._lock.unlock().unwrap();
            std::mem::forget(update);

            recover(path).unwrap();
            let expected = moved.map_or("old", |_| "new");
            assert_eq!(
                NAMES.map(|name| fs::read_to_string(path.join(name)).unwrap()),
                [expected; 3]
            );
            staged(path, "next").commit().unwrap();
        }
    }
}
