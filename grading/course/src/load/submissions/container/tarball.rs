//! Tar archives, plain or compressed. The content says which it is, since browsers unpack and rename downloads.
//!
//! A tar archive has no table of contents, so it is unpacked into memory, within the limit of a submission.

use std::io::{self, Read};
use std::ops::Range;

use proofmark_model::readable;
use tar::EntryType;

use super::{Container, IsJunk, Item, Kind, MOST_ARCHIVE_MIB, MOST_ITEMS, ordered};

const BLOCK_BYTES: usize = 512;
/// The allowance for an item's headers and padding, with room for long names and extended
/// attributes.
const MOST_BYTES_PER_ITEM: u64 = 3 << 10;
/// The strongest usual settings of xz need a little over 64 MiB.
const MOST_DECODER_KIB: u32 = 128 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Packing {
    Plain,
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

impl Packing {
    /// `None` if the file does not start as a tar archive does.
    pub fn of(file: impl Read) -> io::Result<Option<Self>> {
        let mut start = Vec::new();
        file.take(BLOCK_BYTES as u64).read_to_end(&mut start)?;
        Ok(match start[..] {
            [b'P', b'K', 3, 4, ..] => None,
            _ if start.get(257..262) == Some(&b"ustar"[..]) => Some(Self::Plain),
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', ..] => Some(Self::Bzip2),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Self::Zstd),
            _ => None,
        })
    }

    fn unpack<'a>(self, file: impl Read + 'a, most: u64) -> io::Result<Vec<u8>> {
        let reader: Box<dyn Read + 'a> = match self {
            Self::Plain => Box::new(file),
            Self::Gzip => Box::new(flate2::read::GzDecoder::new(file)),
            Self::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(file)),
            Self::Xz => Box::new(lzma_rust2::XzReader::new_mem_limit(
                file,
                true,
                MOST_DECODER_KIB,
            )),
            Self::Zstd => {
                Box::new(ruzstd::decoding::StreamingDecoder::new(file).map_err(io::Error::other)?)
            }
        };
        let mut bytes = Vec::new();
        reader.take(most).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

pub struct Tarball {
    bytes: Vec<u8>,
    files: Vec<Range<usize>>,
}

impl Tarball {
    pub fn list(
        file: impl Read,
        packing: Packing,
        is_junk: IsJunk,
    ) -> Result<(Self, Vec<Item>), String> {
        let corrupt = |error: io::Error| {
            let error = readable(error.to_string().as_bytes());
            format!("it is not a sound tar archive ({error})")
        };
        let most = (MOST_ARCHIVE_MIB << 20) + MOST_ITEMS as u64 * MOST_BYTES_PER_ITEM;
        let mut bytes = packing.unpack(file, most).map_err(corrupt)?;
        // Some browsers and servers compress a download once more.
        if let Ok(Some(Packing::Gzip)) = Packing::of(&bytes[..]) {
            bytes = Packing::Gzip.unpack(&bytes[..], most).map_err(corrupt)?;
        }
        if bytes.len() as u64 == most {
            return Err(format!(
                "it is larger than {MOST_ARCHIVE_MIB} MiB when unpacked"
            ));
        }
        let (files, items) = entries(&bytes, is_junk).map_err(corrupt)?;
        Ok((Self { bytes, files }, ordered(items)))
    }
}

fn entries(bytes: &[u8], is_junk: IsJunk) -> io::Result<(Vec<Range<usize>>, Vec<Item>)> {
    let cut_short = || io::Error::other("its end is missing");
    let (mut files, mut items, mut end) = (Vec::new(), Vec::new(), 0);
    for entry in tar::Archive::new(bytes).entries()? {
        let entry = entry?;
        let (start, size) = (entry.raw_file_position(), entry.size());
        let kind = match entry.header().entry_type() {
            EntryType::XGlobalHeader => continue,
            EntryType::Directory => Kind::Folder,
            EntryType::Regular | EntryType::Continuous => {
                end = start.saturating_add(size) as usize;
                files.push(start as usize..end);
                Kind::File {
                    index: files.len() - 1,
                    unpacked_bytes: size,
                }
            }
            _ => Kind::Special,
        };
        let is_link = matches!(
            entry.header().entry_type(),
            EntryType::Symlink | EntryType::Link
        );
        let name = readable(&entry.path_bytes());
        items.extend(Item::listed("the archive", &name, is_link, kind, is_junk));
    }
    // Only the empty block that ends an archive shows that no file is missing.
    let after_files = bytes.get(end..).ok_or_else(cut_short)?;
    if !after_files.ends_with(&[0; BLOCK_BYTES]) {
        return Err(cut_short());
    }
    Ok((files, items))
}

impl Container for Tarball {
    fn open(&mut self, index: usize) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(&self.bytes[self.files[index].clone()]))
    }
}
