//! Writes the archive of a whole course to disk, for the loader to read. It must keep the rules of a student's archive.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use super::container::{Archive, Container, Kind};
use crate::error::{LoadError, Place, unreadable};
use crate::folder;

const MOST_FILES: usize = 200_000;
const MOST_MIB: u64 = 1024;

/// Unpacks `archive` into a new folder, and returns the folder in there that is the course or the assignment. It writes
/// only plain files, so no link can lead out of the folder.
pub fn unpack(archive: &Path, into: &Path) -> Result<PathBuf, LoadError> {
    let file = File::open(archive).map_err(unreadable(archive))?;
    write_files(file, into, MOST_MIB).map_err(|problem| {
        Place::of(archive).mistake(
            problem.to_string(),
            "make a zip archive of the assignment's folder, with only plain files in it",
        )
    })?;
    let mut home = into.to_owned();
    while let [only] = &folder::children(&home)?[..]
        && only.is_dir()
        && !only.ends_with("reference")
    {
        home.clone_from(only);
    }
    Ok(home)
}

fn write_files(archive: File, into: &Path, most_mib: u64) -> io::Result<()> {
    let too_large = || {
        io::Error::other(format!(
            "the archive holds more than {MOST_FILES} files, or {most_mib} MiB"
        ))
    };
    // Junk is for the loader to tell, since a course may need a hidden file such as `.timelimit`.
    let (mut archive, items) =
        Archive::list(BufReader::new(archive), |_| false).map_err(io::Error::other)?;
    let mut room = most_mib << 20;
    let claimed = items.iter().fold(0_u64, |sum, item| match item.kind {
        Kind::File { unpacked_bytes, .. } => sum.saturating_add(unpacked_bytes),
        _ => sum,
    });
    if items.len() > MOST_FILES || claimed > room {
        return Err(too_large());
    }
    fs::create_dir_all(into)?;
    for item in items {
        match item.kind {
            Kind::Fault(problem) => return Err(io::Error::other(problem)),
            Kind::File { index, .. } => {
                let path = into.join(item.path);
                fs::create_dir_all(path.parent().unwrap_or(into))?;
                // The size that the archive claims may be false.
                let written = io::copy(
                    &mut archive.open(index)?.take(room + 1),
                    &mut File::create(path)?,
                )?;
                room = room.checked_sub(written).ok_or_else(too_large)?;
            }
            Kind::Folder | Kind::Junk | Kind::Special => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use tempfile::NamedTempFile;
    use zip::ZipWriter;
    use zip::write::SimpleFileOptions;

    use super::*;

    /// A file named `link` is a link.
    fn zipped(names: &[&str], content: &[u8]) -> NamedTempFile {
        let (file, options) = (NamedTempFile::new().unwrap(), SimpleFileOptions::default());
        let mut zip = ZipWriter::new(file.reopen().unwrap());
        for &name in names {
            if name == "link" {
                zip.add_symlink(name, "reference.c", options).unwrap();
            } else {
                zip.start_file(name, options).unwrap();
                zip.write_all(content).unwrap();
            }
        }
        zip.finish().unwrap();
        file
    }

    #[test]
    fn the_course_is_found_under_its_wrappers_with_its_hidden_files() {
        let into = tempfile::tempdir().unwrap();
        let names = [
            "__MACOSX/._week",
            "week\\sum\\reference/main.c",
            "week/sum/.timelimit",
        ];
        let home = unpack(zipped(&names, b"2").path(), into.path()).unwrap();
        assert_eq!(home, into.path().join("week/sum"));
        for name in ["reference/main.c", ".timelimit"] {
            assert_eq!(fs::read(home.join(name)).unwrap(), b"2");
        }
    }

    #[test]
    fn an_archive_that_breaks_a_rule_is_refused() {
        for (names, problem) in [
            (&["a/../../b"][..], "leads out of it"),
            (&[".git\\..\\..\\b"], "leads out of it"),
            (&["link"], "holds a link"),
            (&["a", "b"], "or 1 MiB"),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let archive = zipped(names, &vec![0; 600 << 10]).into_file();
            let error = write_files(archive, &folder.path().join("course"), 1).unwrap_err();
            assert!(error.to_string().contains(problem), "{error}");
            assert!(!folder.path().join("b").exists());
        }
    }
}
