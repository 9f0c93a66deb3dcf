//! Tar archives are read as zip archives are, and a source in UTF-16 as one in UTF-8.

use super::*;

/// A file whose content starts with `->` becomes a link. Names are written unchecked.
fn tarred(files: Tree) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for &(name, mut bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        if let Some(target) = bytes.strip_prefix(b"->") {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_link_name_literal(target).unwrap();
            bytes = b"";
        }
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        archive.append(&header, bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn handed_in(name: &str, bytes: &[u8]) -> String {
    class(&entry(&[(&format!("a/submissions/{name}"), bytes)])).concat()
}

#[test]
fn a_tar_archive_is_read_under_any_of_its_names() {
    let tar = tarred(&[
        ("./lab/main.c", C),
        ("./lab/._main.c", b""),
        ("./lab/a.h", b""),
    ]);
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    bzip2.write_all(&tar).unwrap();
    let level = ruzstd::encoding::CompressionLevel::Fastest;
    let mut xz =
        lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(1)).unwrap();
    xz.write_all(&tar).unwrap();
    for (name, bytes) in [
        ("ana.tar", tar.clone()),
        ("ana.TAR.GZ", gzipped(&tar)),
        ("ana.tgz", gzipped(&gzipped(&tar))),
        ("ana.tar-1.gz", tar.clone()),
        ("ana.tar.bz2", bzip2.finish().unwrap()),
        ("ana.tar.xz", xz.finish().unwrap()),
        (
            "ana.tar.zst",
            ruzstd::encoding::compress_to_vec(&tar[..], level),
        ),
        ("ana.zip", zipped(&[("lab.tar.gz", &gzipped(&tar))])),
    ] {
        assert_eq!(handed_in(name, &bytes), "ana: a.h main.c", "{name}");
    }
}

#[test]
fn a_tar_archive_is_rejected_for_what_a_zip_archive_is() {
    let sound = tarred(&[("a.c", C), ("b.c", C)]);
    let nested = (0..3).fold(sound.clone(), |inner, _| tarred(&[("a.tar", &inner)]));
    let packed = gzipped(&sound);
    for (bytes, words) in [
        (tarred(&[("a.c", C), ("../b.c", C)]), "leads out"),
        (tarred(&[("/a.c", C)]), "leads out"),
        (tarred(&[("a.c", C), ("b", b"->a.c")]), "a link"),
        (tarred(&[("a.c", C), ("a.c", b"")]), "twice"),
        (nested, "nest more than 3"),
        (sound[..1024].into(), "not a sound tar"),
        (packed[..packed.len() - 9].into(), "not a sound tar"),
        (gzipped(C), "not a sound tar"),
        (
            tarred(&[("a.c", C), ("data", &vec![0; 65 << 20])]),
            "larger than 64 MiB",
        ),
    ] {
        let line = handed_in("x.tar.gz", &bytes);
        assert!(line.starts_with("x! ") && line.contains(words), "{line}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_cut_tar_archive_is_read_whole_or_rejected(length in 0..3072_usize) {
        let tar = tarred(&[("a.c", C), ("b.c", C)]);
        let line = handed_in("x.tar", &tar[..length]);
        prop_assert!(line == "x: a.c b.c" || line.starts_with("x! "), "{}", line);
    }
}

#[test]
fn a_source_in_utf16_is_the_source_in_utf8() {
    let text = "/* größer */ int main(void) {}\r\n";
    let units = || [0xfeff].into_iter().chain(text.encode_utf16());
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let saved: Vec<_> = units().flat_map(order).collect();
        let entry = entry(&[("a/submissions/ana.c", &saved)]);
        let files = entry.submissions[0].files.as_ref().unwrap();
        assert_eq!(files["ana.c"], Digest::of(text.as_bytes()));
    }
}
