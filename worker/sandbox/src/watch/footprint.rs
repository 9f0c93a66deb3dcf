//! A running process's disk usage, and whether the disk has room for it.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;

use rustix::fs::{fstat, fstatvfs};

use crate::disk::{RESERVE, Space};
use crate::{During, Folder, MAX_NEW_FILES, Profile, SandboxError};

pub(super) struct Footprint<'a> {
    folder: &'a Folder,
    profile: Profile,
    limit_bytes: u64,
    before: Space,
}

impl<'a> Footprint<'a> {
    /// Fails if the disk has no room for the run.
    pub fn new(
        folder: &'a Folder,
        profile: Profile,
        limit_bytes: u64,
    ) -> Result<Self, SandboxError> {
        let footprint = Self {
            folder,
            profile,
            limit_bytes,
            before: folder.usage(),
        };
        footprint.require_reserve(Space::default())?;
        Ok(footprint)
    }

    /// Whether the process has written more than its limit. `running` has the id of each process
    /// that is left. Fails if others have left it too little room.
    pub fn exceeds_limit(&self, running: &[i32]) -> Result<bool, SandboxError> {
        let folder = self.folder;
        let mut held = folder.usage();
        held.bytes += self.deleted_bytes(running);
        let may_hide = running.iter().any(|&id| self.may_hide_files(id));
        folder.charge(if may_hide { Space::UNBOUNDED } else { held });
        let written = held - self.before;
        self.require_reserve(written)?;
        Ok(written.files > MAX_NEW_FILES || written.bytes >= self.limit_bytes)
    }

    fn require_reserve(&self, written: Space) -> Result<(), SandboxError> {
        let disk = fstatvfs(self.folder.handle()).during("examine the temporary folder")?;
        let has_room = (Space::free(&disk) + written).covers(RESERVE);
        has_room.then_some(()).ok_or(SandboxError::FullDisk)
    }

    /// Files that were deleted while open still take space.
    fn deleted_bytes(&self, running: &[i32]) -> u64 {
        let tables = running
            .iter()
            .flat_map(|id| fs::read_dir(format!("/proc/{id}/fd")));
        let open = tables.flatten().flatten();
        let device = fstat(self.folder.handle()).map(|folder| folder.st_dev);
        let files = open.filter_map(|entry| fs::metadata(entry.path()).ok());
        let deleted = files.filter(|file| file.nlink() == 0 && Ok(file.dev()) == device);
        let sizes: BTreeMap<_, _> = deleted.map(|file| (file.ino(), file.len())).collect();
        sizes.values().sum()
    }

    /// Whether the process may hold a deleted file through a memory mapping, which does not show
    /// the file's size.
    fn may_hide_files(&self, id: i32) -> bool {
        if !self.profile.is_program() {
            return false;
        }
        let folder = self.folder.path().file_name().unwrap_or_default();
        let folder = folder.to_string_lossy();
        match fs::read(format!("/proc/{id}/maps")) {
            Ok(maps) => String::from_utf8_lossy(&maps)
                .lines()
                .any(|line| line.ends_with(" (deleted)") && line.contains(&*folder)),
            Err(error) => error.kind() == ErrorKind::PermissionDenied,
        }
    }
}
