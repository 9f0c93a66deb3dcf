//! Folders, archives and files in memory behind one interface: a list of items, each opened only on demand.
//!
//! No link is followed, and no name leads out of its container.

mod tarball;

use std::fs::{self, DirEntry, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use proofmark_model::readable;
use zip::ZipArchive;

use crate::load::folder::{is_junk, text_of};
use tarball::{Packing, Tarball};

/// The limits for one submission, including its archives.
pub const MOST_ITEMS: usize = 10_000;
pub const MOST_ARCHIVE_MIB: u64 = 64;
/// The limit for a whole export.
const MOST_ENTRIES: usize = 2_000_000;

/// Says whether the name of a file or a folder marks it as junk.
pub type IsJunk = fn(&str) -> bool;

#[derive(Clone, Debug)]
pub struct Item {
    /// Relative, with `/` between folders, and never with `..`.
    pub path: String,
    /// The path as its container has it.
    pub origin: String,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    File {
        index: usize,
        /// The unpacked size that an archive claims for the file. It is zero for a file on disk.
        unpacked_bytes: u64,
    },
    Folder,
    /// A leftover of a system or a tool. A whole junk folder is one item.
    Junk,
    /// A device, or a link on disk, which matters only if it has the name of a source.
    Special,
    /// Why the submission that holds this is rejected.
    Fault(String),
}

impl Item {
    fn new(path: String, kind: Kind) -> Self {
        Self {
            origin: path.clone(),
            path,
            kind,
        }
    }

    /// Makes the item for a name that a student chose. Its kind is `file` if nothing is wrong with
    /// the name.
    fn listed(
        holder: &str,
        name: &str,
        is_link: bool,
        file: Kind,
        is_junk: IsJunk,
    ) -> Option<Self> {
        // Some archivers on Windows write `\` between folders.
        let name = readable(name.replace('\\', "/").as_bytes());
        let parts = || {
            name.split('/')
                .filter(|part| !matches!(*part, "" | "." | ".."))
        };
        let mut path = parts().collect::<Vec<_>>().join("/");
        let kind = if name.split('/').any(|part| part == "..")
            || (name.starts_with('/') && !path.is_empty())
        {
            Kind::Fault(format!(
                "{holder} holds `{name}`, a path that leads out of it"
            ))
        } else if path.is_empty() {
            return None;
        } else if let Some(depth) = parts().position(is_junk) {
            path = parts().take(depth + 1).collect::<Vec<_>>().join("/");
            Kind::Junk
        } else if is_link {
            Kind::Fault(format!("{holder} holds a link, `{name}`"))
        } else if name.ends_with('/') {
            Kind::Folder
        } else {
            file
        };
        Some(Self::new(path, kind))
    }

    pub fn is_junk(&self) -> bool {
        matches!(self.kind, Kind::Junk)
    }

    /// The first part of its path, and the rest.
    pub fn split(&self) -> (&str, &str) {
        self.path.split_once('/').unwrap_or((&self.path, ""))
    }

    pub fn is_file(&self) -> bool {
        matches!(self.kind, Kind::File { .. })
    }
}

pub trait Container {
    fn open(&mut self, index: usize) -> io::Result<Box<dyn Read + '_>>;

    /// Up to `most` bytes of a file, or nothing if it cannot be read.
    fn start_of(&mut self, item: &Item, most: u64) -> Option<Vec<u8>> {
        let (Kind::File { index, .. }, mut bytes) = (&item.kind, Vec::new()) else {
            return None;
        };
        self.open(*index)
            .ok()?
            .take(most)
            .read_to_end(&mut bytes)
            .ok()?;
        Some(bytes)
    }
}

#[derive(Default)]
pub struct Folder(Vec<PathBuf>);

impl Folder {
    /// Lists `root`. For each folder in it, the listing stops just past `MOST_ITEMS`.
    pub fn list(root: &Path) -> io::Result<(Self, Vec<Item>)> {
        let (mut folder, mut items) = (Self::default(), Vec::new());
        for top in entries(root, "", usize::MAX)? {
            let (mut pending, mut room) = (vec![top], MOST_ITEMS + 2);
            while room > 0
                && let Some((path, entry)) = pending.pop()
            {
                room -= 1;
                let kind = folder.visit(&path, &entry, room, &mut pending);
                let kind = kind.unwrap_or_else(|error| {
                    Kind::Fault(format!("`{path}` cannot be read: {error}"))
                });
                items.push(Item::new(path, kind));
            }
        }
        items.sort_by(|a, b| a.path.cmp(&b.path));
        Ok((folder, items))
    }

    fn visit(
        &mut self,
        path: &str,
        entry: &DirEntry,
        room: usize,
        pending: &mut Vec<(String, DirEntry)>,
    ) -> io::Result<Kind> {
        let kind = entry.file_type()?;
        Ok(if is_junk(&text_of(&entry.file_name())) {
            Kind::Junk
        } else if kind.is_dir() {
            pending.extend(entries(&entry.path(), &format!("{path}/"), room)?);
            Kind::Folder
        } else if kind.is_file() {
            self.0.push(entry.path());
            Kind::File {
                index: self.0.len() - 1,
                unpacked_bytes: 0,
            }
        } else {
            Kind::Special
        })
    }
}

fn entries(folder: &Path, prefix: &str, most: usize) -> io::Result<Vec<(String, DirEntry)>> {
    let named = |entry: DirEntry| (format!("{prefix}{}", text_of(&entry.file_name())), entry);
    let entries = fs::read_dir(folder)?.map(|entry| entry.map(named));
    entries.take(most).collect()
}

impl Container for Folder {
    fn open(&mut self, index: usize) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(File::open(&self.0[index])?))
    }
}

pub enum Archive<R> {
    Zip(ZipArchive<R>),
    Tar(Tarball),
}

impl<R: Read + Seek> Archive<R> {
    pub fn list(mut reader: R, is_junk: IsJunk) -> Result<(Self, Vec<Item>), String> {
        let packing = Packing::of(&mut reader).and_then(|it| reader.rewind().map(|()| it));
        match packing.map_err(|error| format!("it cannot be read ({error})"))? {
            Some(packing) => {
                let (tarball, items) = Tarball::list(reader, packing, is_junk)?;
                Ok((Self::Tar(tarball), items))
            }
            None => Self::list_zip(reader, is_junk),
        }
    }

    fn list_zip(reader: R, is_junk: IsJunk) -> Result<(Self, Vec<Item>), String> {
        let corrupt = |error| format!("it is not a sound zip or tar archive ({error})");
        let archive = ZipArchive::new(reader).map_err(corrupt)?;
        if archive.len() > MOST_ENTRIES {
            return Err(format!(
                "the archive holds more than {MOST_ENTRIES} files and folders"
            ));
        }
        if archive.has_duplicate_names() {
            return Err("the archive holds two files of the same name".into());
        }
        let mut items = Vec::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index).map_err(corrupt)?;
            let file = Kind::File {
                index,
                unpacked_bytes: entry.size(),
            };
            items.extend(Item::listed(
                "the archive",
                &entry.name().map_err(corrupt)?,
                entry.is_symlink(),
                file,
                is_junk,
            ));
        }
        Ok((Self::Zip(archive), ordered(items)))
    }
}

impl<R: Read + Seek> Container for Archive<R> {
    fn open(&mut self, index: usize) -> io::Result<Box<dyn Read + '_>> {
        match self {
            Self::Zip(zip) => Ok(Box::new(zip.by_index(index).map_err(io::Error::other)?)),
            Self::Tar(tarball) => tarball.open(index),
        }
    }
}

/// Files that never were on a disk. Their names are trusted no more than those in an archive.
pub struct Memory(Vec<Vec<u8>>);

impl Memory {
    pub fn list(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> (Self, Vec<Item>) {
        let (mut contents, mut items) = (Vec::new(), Vec::new());
        for (index, (name, bytes)) in files.into_iter().enumerate() {
            items.extend(Item::listed(
                "the submission",
                &name,
                false,
                Kind::File {
                    index,
                    unpacked_bytes: 0,
                },
                is_junk,
            ));
            contents.push(bytes);
        }
        (Self(contents), ordered(items))
    }
}

impl Container for Memory {
    fn open(&mut self, index: usize) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(&self.0[index][..]))
    }
}

/// Sorts the items by path, and keeps each junk folder once.
fn ordered(mut items: Vec<Item>) -> Vec<Item> {
    items.sort_by(|a, b| a.path.cmp(&b.path));
    items.dedup_by(|a, b| a.is_junk() && b.is_junk() && a.path == b.path);
    items
}
