//! A confined process's private folder. Whatever the process leaves in it is untrusted.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::mem;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
use tempfile::TempDir;

use crate::disk::{Account, Space};
use crate::{Executable, MAX_NEW_FILES};

const MOST_PATH_BYTES: usize = 1024;

/// A temporary folder, which is removed with its content when this is dropped.
#[derive(Debug)]
pub struct Folder {
    directory: TempDir,
    handle: File,
    owner: Option<u32>,
    account: Account,
    charged: Mutex<Space>,
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.charge(Space::default());
    }
}

impl Folder {
    pub(crate) fn new(owner: Option<u32>, account: Account) -> io::Result<Self> {
        let directory = tempfile::Builder::new()
            .prefix("proofmark-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        let handle = File::open(directory.path())?;
        let folder = Self {
            directory,
            handle,
            owner,
            account,
            charged: Mutex::default(),
        };
        folder.chown_to_owner(folder.path())?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    /// Writes a file, and creates its parent folders. A path that leaves the folder fails with
    /// `InvalidFilename`.
    pub fn write(&self, relative: &str, bytes: &[u8]) -> io::Result<()> {
        let path = self.make_parents(relative)?;
        self.charge_file(bytes.len());
        fs::write(&path, bytes)?;
        self.chown_to_owner(&path)
    }

    /// Writes a program, which can be executed as soon as this returns.
    pub fn write_program(&self, relative: &str, bytes: &[u8]) -> io::Result<()> {
        let path = self.make_parents(relative)?;
        self.charge_file(bytes.len());
        let mut file = File::create(&path)?;
        file.write_all(bytes)?;
        file.set_permissions(Permissions::from_mode(0o755))?;
        // Linux executes no file that is open for writing. A child that another thread is starting holds a copy of our
        // descriptor, and with it this lock, until it calls `exec`.
        file.lock()?;
        drop(file);
        File::open(&path)?.lock_shared()?;
        self.chown_to_owner(&path)
    }

    /// Creates a file's parent folders, and returns the file's full path.
    pub fn make_parents(&self, relative: &str) -> io::Result<PathBuf> {
        let mut path = self.path().to_owned();
        for component in Path::new(relative).components() {
            let Component::Normal(name) = component else {
                return Err(io::ErrorKind::InvalidFilename.into());
            };
            if !path.is_dir() {
                self.charge_file(0);
                fs::create_dir(&path)?;
                self.chown_to_owner(&path)?;
            }
            path.push(name);
        }
        Ok(path)
    }

    /// The content of a regular file that was left here, if there is one.
    pub fn read(&self, relative: &str) -> io::Result<Option<Vec<u8>>> {
        let Some(mut file) = self.open_regular(relative)? else {
            return Ok(None);
        };
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    /// The paths of the regular files here, sorted. A path that is not UTF-8 is left out.
    pub fn files(&self) -> io::Result<Vec<String>> {
        let (mut files, mut folders) = (Vec::new(), vec![String::new()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.path().join(&folder))? {
                let entry = entry?;
                match (entry.file_name().to_str(), entry.file_type()?) {
                    (Some(name), kind) if kind.is_dir() => folders.push(format!("{folder}{name}/")),
                    (Some(name), kind) if kind.is_file() => files.push(format!("{folder}{name}")),
                    _ => {}
                }
            }
        }
        files.sort();
        Ok(files)
    }

    /// A program that the compiler left here.
    pub fn executable(&self, relative: &str) -> io::Result<Option<Executable>> {
        Ok(self.open_regular(relative)?.map(Executable))
    }

    pub fn is_empty(&self) -> io::Result<bool> {
        Ok(fs::read_dir(self.path())?.next().is_none())
    }

    pub(crate) fn handle(&self) -> BorrowedFd<'_> {
        self.handle.as_fd()
    }

    /// Measures the folder's content. Files may come and go meanwhile, so those that cannot be
    /// examined are skipped.
    pub(crate) fn usage(&self) -> Space {
        let mut usage = Space::default();
        let mut folders = vec![self.path().to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
                usage.files += 1;
                match entry.metadata() {
                    // Not much deeper, a path would be too long to examine.
                    _ if folder.as_os_str().len() > MOST_PATH_BYTES => usage.files += MAX_NEW_FILES,
                    Ok(metadata) if metadata.is_dir() => folders.push(entry.path()),
                    Ok(metadata) => usage.bytes += metadata.len(),
                    Err(_) => {}
                }
            }
        }
        usage
    }

    /// Tells the account what the folder holds now.
    pub(crate) fn charge(&self, held: Space) {
        let before = mem::replace(&mut *self.charged(), held);
        self.account.adjust(before, held);
    }

    fn charged(&self) -> MutexGuard<'_, Space> {
        self.charged.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Call this before creating the file, so that a file which does not fit is charged too.
    fn charge_file(&self, bytes: usize) {
        let (before, bytes) = (*self.charged(), bytes as u64);
        self.charge(before + Space { bytes, files: 1 });
    }

    /// Opens a regular file. It follows no link, and opens no FIFO or device.
    fn open_regular(&self, relative: &str) -> io::Result<Option<File>> {
        use rustix::io::Errno;
        let open = |flags| {
            let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
            openat2(
                &self.handle,
                relative,
                flags | OFlags::CLOEXEC,
                Mode::empty(),
                resolve,
            )
            .map(File::from)
        };
        match open(OFlags::PATH) {
            Ok(found) if found.metadata()?.is_file() => {}
            Ok(_) | Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Ok(None),
            Err(error) => return Err(error.into()),
        }
        // The process may have created the file with any mode, and has no way to change the mode
        // again.
        fs::set_permissions(self.path().join(relative), Permissions::from_mode(0o700))?;
        Ok(Some(open(OFlags::RDONLY)?))
    }

    fn chown_to_owner(&self, path: &Path) -> io::Result<()> {
        match self.owner {
            Some(_) => chown(path, self.owner, self.owner),
            None => Ok(()),
        }
    }
}
