//! One submission's sources and headers, found among its other files and within the limits.

use std::io::{Cursor, Read};

use proofmark_model::{
    BlobError, Blobs, Files, archive_stem, is_archive, is_header, is_makefile, is_source,
};

use super::container::{Archive, Container, Item, Kind, MOST_ARCHIVE_MIB, MOST_ITEMS};
use crate::load::folder::{Kept, is_junk};
use crate::text::to_utf8;

pub const MOST_CODE_MIB: u64 = 4;
const MOST_CODE_FILES: usize = 500;
/// The limits on the other text files, which a Makefile may need. A file past them is left out.
const MOST_TEXT_BYTES: u64 = 1 << 20;
const MOST_TEXT_FILE_BYTES: u64 = 256 << 10;
const MOST_TEXT_FILES: usize = 200;
const MOST_NESTED_ARCHIVES: usize = 3;
/// Linux allows no more in a single name.
const MOST_PATH_BYTES: usize = 255;

pub enum Failure {
    Rejected(String),
    Store(BlobError),
}

fn reject<T>(reason: String) -> Result<T, Failure> {
    Err(Failure::Rejected(reason))
}

/// gcc reads UTF-8 with or without a byte order mark, but not UTF-16.
fn readable_by_gcc(source: Vec<u8>) -> Vec<u8> {
    match source[..] {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => to_utf8(&source).into_owned(),
        _ => source,
    }
}

/// What has been taken so far, from all of the submission's archives together.
pub struct Upload<'a> {
    blobs: &'a dyn Blobs,
    kept: Kept,
    files: Files,
    text_files: usize,
    text_bytes: u64,
    items: usize,
    code_bytes: u64,
    archive_bytes: u64,
    unpacked_bytes: u64,
    first_ignored: Option<String>,
    /// What became of each file.
    pub seen: Vec<Seen>,
}

#[derive(Clone)]
pub struct Seen {
    pub origin: String,
    /// Its name among the submission's files, or why it is not among them.
    pub kept: Result<String, &'static str>,
}

pub const JUNK: &str = "a hidden file, or what a system or a tool leaves behind";

impl<'a> Upload<'a> {
    pub fn new(kept: Kept, blobs: &'a dyn Blobs) -> Self {
        Self {
            blobs,
            kept,
            files: Files::new(),
            text_files: 0,
            text_bytes: 0,
            items: 0,
            code_bytes: 0,
            archive_bytes: 0,
            unpacked_bytes: 0,
            first_ignored: None,
            seen: Vec::new(),
        }
    }

    pub fn read(
        &mut self,
        container: &mut dyn Container,
        items: &[Item],
    ) -> Result<Files, Failure> {
        self.take(container, items, ["", ""], 0)?;
        if !self.files.keys().any(|name| is_source(name)) {
            let other = self.first_ignored.as_ref().or(self.files.keys().next());
            let other = other.map(|name| format!(", only other files such as `{name}`"));
            return reject(format!(
                "it holds no C source{}; hand in .c files, or a zip or tar archive of them",
                other.unwrap_or_default()
            ));
        }
        for name in self.files.keys() {
            let mut folders = name.match_indices('/').map(|(end, _)| &name[..end]);
            if let Some(both) = folders.find(|&folder| self.files.contains_key(folder)) {
                return reject(format!("`{both}` is both a file and a folder"));
            }
        }
        Ok(std::mem::take(&mut self.files))
    }

    /// Adds the sources and headers among `items`. `prefix` goes before their names, and `within`
    /// before their origins.
    fn take(
        &mut self,
        container: &mut dyn Container,
        items: &[Item],
        [prefix, within]: [&str; 2],
        depth: usize,
    ) -> Result<(), Failure> {
        self.admit(items)?;
        // An archive beside the sources is a backup, and would define everything twice.
        let has_source = items
            .iter()
            .any(|item| item.is_file() && is_source(&item.path));
        for Item { path, origin, kind } in items {
            let origin = format!("{within}{origin}");
            let is_for_make =
                self.kept == Kept::Text && (is_makefile(path) || path.ends_with(".mk"));
            let is_code = is_source(path) || is_header(path) || is_for_make;
            let is_opened = is_archive(path) && !has_source;
            let is_whole_submission = items.len() == 1;
            let kept = match *kind {
                Kind::File { index, .. } if is_code => {
                    let limit = (&mut self.code_bytes, MOST_CODE_MIB, "sources and headers");
                    let bytes = read(container, index, path, limit)?;
                    self.keep(format!("{prefix}{path}"), &readable_by_gcc(bytes))?;
                    Ok(format!("{prefix}{path}"))
                }
                Kind::File { index, .. } if is_opened => {
                    if depth == MOST_NESTED_ARCHIVES {
                        return reject(format!("its archives nest more than {depth} deep"));
                    }
                    let limit = (&mut self.archive_bytes, MOST_ARCHIVE_MIB, "archives");
                    let bytes = read(container, index, path, limit)?;
                    let (mut archive, inner) = Archive::list(Cursor::new(bytes), is_junk)
                        .or_else(|reason| reject(format!("`{path}`: {reason}")))?;
                    let folder = archive_stem(path).unwrap_or(path);
                    self.take(
                        &mut archive,
                        &inner,
                        [&format!("{prefix}{folder}/"), &format!("{origin}/")],
                        depth + 1,
                    )?;
                    continue;
                }
                Kind::File { index, .. } if self.kept == Kept::Text && !is_archive(path) => {
                    self.take_text(container, index, format!("{prefix}{path}"))?
                }
                Kind::Special if is_code || is_opened || is_whole_submission => {
                    return reject(format!(
                        "`{path}` is a link or a device, which is never followed"
                    ));
                }
                Kind::Folder => continue,
                Kind::Junk => Err(JUNK),
                _ => {
                    self.first_ignored.get_or_insert_with(|| path.clone());
                    Err(if is_archive(path) {
                        "an archive beside the sources"
                    } else {
                        "neither a C source nor a header"
                    })
                }
            };
            self.seen.push(Seen { origin, kept });
        }
        Ok(())
    }

    /// Adds another file for the Makefile. The inner error says why it is left out.
    fn take_text(
        &mut self,
        container: &mut dyn Container,
        index: usize,
        name: String,
    ) -> Result<Result<String, &'static str>, Failure> {
        let (mut bytes, most) = (
            Vec::new(),
            MOST_TEXT_FILE_BYTES.min(MOST_TEXT_BYTES - self.text_bytes),
        );
        let reading = container
            .open(index)
            .and_then(|file| file.take(most + 1).read_to_end(&mut bytes));
        if reading.is_err() || bytes.contains(&0) || self.files.contains_key(&name) {
            return Ok(Err("neither a C source nor text"));
        }
        if bytes.len() as u64 > most
            || self.text_files == MOST_TEXT_FILES
            || name.len() > MOST_PATH_BYTES
        {
            return Ok(Err("past the limit on files that are not C"));
        }
        self.text_files += 1;
        self.text_bytes += bytes.len() as u64;
        self.keep(name.clone(), &bytes).map(|()| Ok(name))
    }

    /// Rejects the submission from its listing alone, before any file is read.
    fn admit(&mut self, items: &[Item]) -> Result<(), Failure> {
        self.items += items.len();
        if self.items > MOST_ITEMS {
            return reject(format!("it holds more than {MOST_ITEMS} files and folders"));
        }
        for item in items {
            match item.kind {
                Kind::Fault(ref reason) => return reject(reason.clone()),
                Kind::File { unpacked_bytes, .. } => {
                    self.unpacked_bytes = self.unpacked_bytes.saturating_add(unpacked_bytes);
                }
                Kind::Folder | Kind::Junk | Kind::Special => {}
            }
        }
        if self.unpacked_bytes > MOST_ARCHIVE_MIB << 20 {
            return reject(format!(
                "it is larger than {MOST_ARCHIVE_MIB} MiB when unpacked"
            ));
        }
        Ok(())
    }

    fn keep(&mut self, name: String, bytes: &[u8]) -> Result<(), Failure> {
        if name.len() > MOST_PATH_BYTES {
            return reject(format!(
                "a path in it is longer than {MOST_PATH_BYTES} bytes"
            ));
        }
        if self.files.len() == MOST_CODE_FILES + self.text_files {
            return reject(format!(
                "it holds more than {MOST_CODE_FILES} sources and headers"
            ));
        }
        if self.files.contains_key(&name) {
            return reject(format!("it holds `{name}` twice"));
        }
        let digest = self.blobs.put(bytes).map_err(Failure::Store)?;
        self.files.insert(name, digest);
        Ok(())
    }
}

/// Counts the bytes that really arrive, since an archive may lie about its sizes.
fn read(
    container: &mut dyn Container,
    index: usize,
    path: &str,
    (used, most_mib, what): (&mut u64, u64, &str),
) -> Result<Vec<u8>, Failure> {
    let (mut bytes, most) = (Vec::new(), most_mib << 20);
    let reading = container
        .open(index)
        .and_then(|file| file.take(most - *used + 1).read_to_end(&mut bytes));
    *used += reading.or_else(|error| reject(format!("`{path}` cannot be read: {error}")))? as u64;
    if *used > most {
        return reject(format!(
            "its {what} are larger than {most_mib} MiB together"
        ));
    }
    Ok(bytes)
}
