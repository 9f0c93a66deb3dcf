//! The teacher's own files and folders. Unlike in a submission, links here are followed.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use proofmark_model::{Blobs, Files, Settings, is_header, is_source, readable};

use crate::error::{LoadError, Place, unreadable};
use crate::text;

const FILE_MIB: u64 = 64;
const DEPTH: usize = 16;

/// What systems, editors and build tools leave behind. CMake's folder holds a `main` of its own.
pub fn is_junk(name: &str) -> bool {
    let leftovers = ["__MACOSX", "Thumbs.db", "desktop.ini", "CMakeFiles"];
    name.starts_with('.') || name.ends_with('~') || leftovers.contains(&name)
}

/// Converts a file name to readable text. Different names stay different, whatever their encoding.
pub fn text_of(name: &OsStr) -> String {
    readable(name.as_encoded_bytes())
}

/// The last part of the path, also where it is written as `.` or `..`.
pub fn name(path: &Path) -> Result<String, LoadError> {
    if let Some(name) = path.file_name() {
        return Ok(text_of(name));
    }
    let path = path.canonicalize().map_err(unreadable(path))?;
    Ok(path.file_name().map_or("course".into(), text_of))
}

/// A link to nothing counts as present, so that it is reported and not passed over.
pub fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn all_children(folder: &Path) -> Result<Vec<PathBuf>, LoadError> {
    let entries = fs::read_dir(folder).map_err(unreadable(folder))?;
    let paths: Result<Vec<_>, _> = entries
        .map(|entry| entry.map(|entry| entry.path()))
        .collect();
    let mut paths = paths.map_err(unreadable(folder))?;
    paths.sort();
    Ok(paths)
}

/// The folder's entries, sorted and without junk.
pub fn children(folder: &Path) -> Result<Vec<PathBuf>, LoadError> {
    let mut paths = all_children(folder)?;
    paths.retain(|path| {
        path.file_name()
            .is_some_and(|name| !is_junk(&text_of(name)))
    });
    Ok(paths)
}

pub fn read(path: &Path) -> Result<Vec<u8>, LoadError> {
    let metadata = fs::metadata(path).map_err(unreadable(path))?;
    if !metadata.is_file() {
        return Err(Place::of(path).mistake("this is not a plain file", "put a file in its place"));
    }
    if metadata.len() > FILE_MIB << 20 {
        let problem = format!("the file is larger than {FILE_MIB} MiB");
        return Err(Place::of(path).mistake(problem, "use a smaller one"));
    }
    fs::read(path).map_err(unreadable(path))
}

/// Reads a text file, drops any byte order mark, and converts all line ends to line feeds.
pub fn read_text(path: &Path) -> Result<String, LoadError> {
    let bytes = read(path)?;
    let refusal = |line| {
        Place::at(path, line).mistake(
            "the file is not UTF-8 text",
            "save it with the encoding UTF-8",
        )
    };
    let text = text::decode(&bytes).map_err(|error| refusal(error.line))?;
    // UTF-16 without a byte order mark passes for UTF-8 that is full of zeros.
    if let Some((before, _)) = text.split_once('\0') {
        return Err(refusal(1 + before.matches('\n').count()));
    }
    let text = text.trim_start_matches('\u{feff}');
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Reads a source or a grammar. Their readers take UTF-8 with any line ends, so only UTF-16 is
/// converted.
pub fn read_code(path: &Path) -> Result<Vec<u8>, LoadError> {
    let bytes = read(path)?;
    Ok(match str::from_utf8(&bytes) {
        Ok(_) => bytes,
        Err(_) => text::to_utf8(&bytes).into_owned(),
    })
}

/// Every file below `folder` by its relative name, except what `skip` names and all inside it.
pub fn walk(folder: &Path, skip: fn(&str) -> bool) -> Result<Vec<(String, PathBuf)>, LoadError> {
    let (mut files, mut folders) = (Vec::new(), Vec::new());
    if is_present(folder) {
        folders.push((String::new(), folder.to_owned()));
    }
    while let Some((prefix, folder)) = folders.pop() {
        if prefix.matches('/').count() > DEPTH {
            let problem = format!("folders nest more than {DEPTH} deep");
            return Err(
                Place::of(&folder).mistake(problem, "look for a link that leads in a circle")
            );
        }
        for path in all_children(&folder)? {
            match name(&path)? {
                name if skip(&name) => {}
                name if path.is_dir() => folders.push((format!("{prefix}{name}/"), path)),
                name => files.push((format!("{prefix}{name}"), path)),
            }
        }
    }
    files.sort();
    Ok(files)
}

/// Which of a program's files are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kept {
    /// Sources and headers.
    #[default]
    Code,
    /// Every text file, since a Makefile may need any of them.
    Text,
}

impl Kept {
    pub fn of(settings: &Settings) -> Self {
        match settings.build.make {
            Some(_) => Self::Text,
            None => Self::Code,
        }
    }
}

/// The sources and headers below `folder`, if it exists.
pub fn code(folder: &Path, blobs: &dyn Blobs) -> Result<Files, LoadError> {
    program(folder, Kept::Code, blobs)
}

/// The kept files below `folder`, if it exists.
pub fn program(folder: &Path, kept: Kept, blobs: &dyn Blobs) -> Result<Files, LoadError> {
    let mut files = Files::new();
    for (name, path) in walk(folder, is_junk)? {
        if is_source(&name) || is_header(&name) {
            files.insert(name, blobs.put(&read_code(&path)?)?);
        } else if kept == Kept::Text
            && let text = read_code(&path)?
            && !text.contains(&0)
        {
            files.insert(name, blobs.put(&text)?);
        }
    }
    Ok(files)
}
