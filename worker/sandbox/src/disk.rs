//! Free space on the disk that holds the folders, and the accounting of who uses it.
//!
//! A process that hits a full disk may misbehave without saying why. So a run counts only if
//! [`RESERVE`] was available to it at every check. The reserve is as much as any process may write,
//! so a process that fills the disk by itself exceeds its own limit first.

use std::io;
use std::ops::{Add, Sub};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::fs::{StatVfs, statvfs};
use tempfile::env;

use crate::{During, MAX_NEW_FILES, SandboxError};

/// The space that must be free, or used by the running process itself, throughout a run.
pub(crate) const RESERVE: Space = Space {
    bytes: MAX_DISK_BYTES,
    files: 2 * MAX_NEW_FILES,
};

/// How much one account's folders can hold without touching the reserve, if [`require_room`]
/// succeeded at the start.
const SHARE: Space = Space {
    bytes: 256 << 20,
    files: 3 * MAX_NEW_FILES,
};

/// The largest `Limits::disk_bytes` for which a full disk can be distinguished from the process's
/// own fault.
pub const MAX_DISK_BYTES: u64 = 128 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Space {
    pub bytes: u64,
    pub files: u64,
}

impl Space {
    pub const UNBOUNDED: Self = Self {
        bytes: u64::MAX,
        files: u64::MAX,
    };

    /// The free space. A file system without a limit reports a total of 0.
    pub fn free(disk: &StatVfs) -> Self {
        let bounded = |total, free| if total == 0 { u64::MAX } else { free };
        Self {
            bytes: bounded(disk.f_blocks, disk.f_bavail.saturating_mul(disk.f_frsize)),
            files: bounded(disk.f_files, disk.f_favail),
        }
    }

    pub fn covers(self, other: Self) -> bool {
        self.bytes >= other.bytes && self.files >= other.files
    }

    fn combine(self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        Self {
            bytes: operation(self.bytes, other.bytes),
            files: operation(self.files, other.files),
        }
    }
}

impl Add for Space {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }
}

impl Sub for Space {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, u64::saturating_sub)
    }
}

/// Succeeds if the disk has room for the folders of one more [`Account`].
pub fn require_room() -> Result<(), SandboxError> {
    let disk = statvfs(env::temp_dir()).during("examine the temporary folder")?;
    let has_room = Space::free(&disk).covers(RESERVE + SHARE);
    has_room.then_some(()).ok_or(SandboxError::FullDisk)
}

pub fn is_full_disk(error: &io::Error) -> bool {
    use io::ErrorKind::{QuotaExceeded, StorageFull};
    matches!(error.kind(), StorageFull | QuotaExceeded)
}

pub(crate) fn full_disk_message() -> String {
    let Space { bytes, files } = RESERVE + SHARE;
    format!(
        "the disk of the temporary folder {} is full; grading needs room there for {} MiB and \
         {files} files, so make room or set TMPDIR to another folder",
        env::temp_dir().display(),
        bytes >> 20,
    )
}

/// Tracks the disk usage of a group of folders, to tell whether they may have filled the disk
/// themselves.
#[derive(Clone, Debug, Default)]
pub struct Account(Arc<Mutex<Balance>>);

#[derive(Debug, Default)]
struct Balance {
    held: Space,
    overdrawn: bool,
}

impl Account {
    /// Whether its folders ever held more than [`require_room`] allows for.
    pub fn is_overdrawn(&self) -> bool {
        self.balance().overdrawn
    }

    /// Records that one folder's usage has changed from `before` to `now`.
    pub(crate) fn adjust(&self, before: Space, now: Space) {
        let mut balance = self.balance();
        balance.held = balance.held - before + now;
        balance.overdrawn |= !SHARE.covers(balance.held);
    }

    fn balance(&self) -> MutexGuard<'_, Balance> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
