//! Content and finished jobs on disk, shared by all of one user's runs.
//!
//! Every file appears by a rename and is checked against a hash when it is read, so two runs at
//! once, a killed run or a damaged file cost at most some repeated work.

use std::collections::BTreeSet;
use std::env;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use proofmark_model::{BlobError, Blobs, Digest};
use proofmark_plan::{Finished, Job};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

/// The folder of this format. Another format takes another folder.
const FORMAT: &str = "v1";

/// The user's cache, unless `folder` names another.
pub fn open(folder: Option<PathBuf>, toolchain: &str) -> Result<Cache> {
    let folder = folder.or_else(default_folder);
    let folder = folder.context("there is no home folder for the cache; pass --cache-dir")?;
    Cache::open(&folder, toolchain).with_context(|| {
        format!(
            "cannot keep the cache in {}; pass another --cache-dir",
            folder.display()
        )
    })
}

/// Checks that the cache that `open` would open takes a file, and says where it is.
pub fn try_writing(folder: Option<PathBuf>) -> Result<String> {
    // No result is read or kept, so the toolchain does not matter.
    let cache = open(folder, "")?;
    let shown = cache.root.display();
    tempfile::tempfile_in(&cache.root)
        .and_then(|mut file| file.write_all(b"trial"))
        .with_context(|| format!("cannot write in {shown}; pass another --cache-dir"))?;
    Ok(format!("{shown} is writable"))
}

fn default_folder() -> Option<PathBuf> {
    let xdg = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let base = xdg.filter(|path| path.is_absolute());
    Some(
        base.or_else(|| Some(env::home_dir()?.join(".cache")))?
            .join("proofmark"),
    )
}

pub struct Cache {
    root: PathBuf,
    toolchain: String,
}

/// Stored as the hash of its JSON, a line feed, and the JSON.
#[derive(Serialize, Deserialize)]
struct Entry {
    finished: Finished,
    /// What the job stored for later jobs to read.
    made: BTreeSet<Digest>,
}

impl Cache {
    pub fn open(folder: &Path, toolchain: &str) -> io::Result<Self> {
        let root = folder.join(FORMAT);
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&root)?;
        // It holds references and students' work. This also fails on another user's folder.
        fs::set_permissions(&root, Permissions::from_mode(0o700))?;
        Ok(Self {
            root,
            toolchain: toolchain.into(),
        })
    }

    /// The earlier result of this job under this toolchain, if all that it made is still there.
    pub fn result(&self, job: &Job) -> Option<Finished> {
        let text = fs::read_to_string(self.result_path(job)).ok()?;
        let (hash, json) = text.split_once('\n')?;
        let intact = hash.parse::<Digest>().ok()? == Digest::of(json.as_bytes());
        let entry: Entry = serde_json::from_str(json).ok().filter(|_| intact)?;
        let complete = entry.made.iter().all(|&digest| self.get(digest).is_ok());
        complete.then_some(entry.finished)
    }

    /// Runs the job on this cache's blobs, and keeps its result.
    pub fn run<E>(
        &self,
        job: &Job,
        run: impl FnOnce(&dyn Blobs) -> Result<Finished, E>,
    ) -> Result<Finished, E> {
        let blobs = Recorder {
            cache: self,
            made: Mutex::default(),
        };
        let finished = run(&blobs)?;
        let made = blobs
            .made
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        let entry = Entry { finished, made };
        if job.may_be_cached() && !entry.finished.outcome.has_internal_error() {
            // A failure to cache the result does not fail the job.
            self.keep(job, &entry).ok();
        }
        Ok(entry.finished)
    }

    fn keep(&self, job: &Job, entry: &Entry) -> io::Result<()> {
        let json = serde_json::to_string(entry)?;
        let text = format!("{}\n{json}", Digest::of(json.as_bytes()));
        write(&self.result_path(job), text.as_bytes())
    }

    fn result_path(&self, job: &Job) -> PathBuf {
        let key = format!("{} {}", job.id(), self.toolchain);
        self.path("results", Digest::of(key.as_bytes()))
    }

    fn path(&self, kind: &str, digest: Digest) -> PathBuf {
        let name = digest.to_string();
        self.root.join(kind).join(&name[..2]).join(&name[2..])
    }
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().expect("cache files lie in folders");
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

impl Blobs for Cache {
    fn get(&self, digest: Digest) -> Result<Arc<[u8]>, BlobError> {
        match fs::read(self.path("blobs", digest)) {
            Ok(bytes) if Digest::of(&bytes) == digest => Ok(bytes.into()),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(BlobError::Unavailable(error.to_string()))
            }
            _ => Err(BlobError::Missing(digest)),
        }
    }

    fn put(&self, bytes: &[u8]) -> Result<Digest, BlobError> {
        let digest = Digest::of(bytes);
        let path = self.path("blobs", digest);
        if !fs::read(&path).is_ok_and(|stored| stored == bytes) {
            write(&path, bytes).map_err(|error| {
                BlobError::Unavailable(format!("cannot write to the cache: {error}"))
            })?;
        }
        Ok(digest)
    }
}

/// Notes which blobs one job stores.
struct Recorder<'a> {
    cache: &'a Cache,
    made: Mutex<BTreeSet<Digest>>,
}

impl Blobs for Recorder<'_> {
    fn get(&self, digest: Digest) -> Result<Arc<[u8]>, BlobError> {
        self.cache.get(digest)
    }

    fn put(&self, bytes: &[u8]) -> Result<Digest, BlobError> {
        let digest = self.cache.put(bytes)?;
        self.made
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(digest);
        Ok(digest)
    }
}

#[cfg(test)]
mod tests {
    use proofmark_plan::{Outcome, Preparation};

    use super::*;

    fn job() -> Job {
        Job::Prepare {
            assignment: Digest::of(b""),
            inputs: false,
        }
    }

    fn prepare(blobs: &dyn Blobs) -> Result<Finished, BlobError> {
        blobs.put(b"binary")?;
        let (prepared, warnings) = (blobs.put(b"index")?, Vec::new());
        let outcome = Outcome::Prepare(Preparation::Ready {
            prepared,
            warnings,
            inferred: None,
            unit_tests: Vec::new(),
        });
        Ok(Finished {
            outcome,
            cpu_seconds: 1.5,
        })
    }

    #[test]
    fn a_result_is_found_only_whole_and_under_its_toolchain() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::open(folder.path(), "gcc 12").unwrap();
        let binary = cache.path("blobs", Digest::of(b"binary"));
        let entry = cache.result_path(&job());
        let other_number = || fs::read_to_string(&entry).unwrap().replace("1.5", "2.5");
        let damages: [&dyn Fn() -> io::Result<()>; 4] = [
            &|| fs::remove_file(&binary),
            &|| fs::write(&binary, "binarz"),
            &|| fs::write(&entry, ""),
            &|| fs::write(&entry, other_number()),
        ];
        for damage in damages {
            let finished = cache.run(&job(), prepare).unwrap();
            assert_eq!(cache.result(&job()), Some(finished));
            assert_eq!(
                Cache::open(folder.path(), "gcc 13").unwrap().result(&job()),
                None
            );
            damage().unwrap();
            assert_eq!(cache.result(&job()), None);
        }
    }

    #[test]
    fn an_internal_error_is_not_kept() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::open(folder.path(), "").unwrap();
        let outcome = Outcome::InternalError("no space".into());
        cache
            .run(&job(), |_| {
                io::Result::Ok(Finished {
                    outcome,
                    cpu_seconds: 0.0,
                })
            })
            .unwrap();
        assert_eq!(cache.result(&job()), None);
    }
}
