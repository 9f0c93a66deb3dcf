//! A submission from files in memory is loaded as a student's folder is.

use std::fs;

use proofmark_course::{Assignment, LoadError, Register, Submission, load_files, load_submissions};
use proofmark_model::MemoryBlobs;

type Tree<'a> = &'a [(&'a str, &'a [u8])];

fn loaded(
    id: &str,
    files: Tree,
    assignment: &Assignment,
) -> Result<(Submission, Register), LoadError> {
    let files = files
        .iter()
        .map(|&(name, bytes)| (name.into(), bytes.into()));
    load_files(id, files, assignment, &MemoryBlobs::default())
}

#[test]
fn the_rules_are_those_of_a_folder() {
    let large = vec![b' '; (4 << 20) + 1];
    let trees: [(Tree, bool); 7] = [
        (&[("main.c", b"\xef\xbb\xbf/* \xe9 */\r\n")], true),
        (
            &[
                ("lab/src/main.c", b"a"),
                ("lab/a.h", b"b"),
                ("lab/.git/x.c", b""),
                ("lab/.git/y", b""),
                ("notes.txt", b""),
            ],
            true,
        ),
        (
            &[("main.c", b""), ("backup.zip", b""), ("bell\x07.h", b"")],
            true,
        ),
        (&[("main.c", &large)], false),
        (&[("main.py", b"")], false),
        (&[("work.zip", b"no archive")], false),
        (&[], false),
    ];
    let mut picky = Assignment::default();
    picky.settings.build.sources = vec!["other.c".into()];
    for (files, is_accepted) in trees {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("submissions/ana");
        fs::create_dir_all(&folder).unwrap();
        for (name, bytes) in files {
            fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            fs::write(folder.join(name), bytes).unwrap();
        }
        for (assignment, is_accepted) in [(&Assignment::default(), is_accepted), (&picky, false)] {
            let (submission, register) = loaded("ana", files, assignment).unwrap();
            assert_eq!(submission.files.is_ok(), is_accepted);
            assert_eq!(
                (vec![submission], register),
                load_submissions(root.path(), assignment, &MemoryBlobs::default()).unwrap()
            );
        }
    }
}

#[test]
fn names_that_no_folder_can_have_are_refused() {
    for (name, words) in [
        ("../b.c", "leads out"),
        ("..\\b.c", "leads out"),
        ("/b.c", "leads out"),
        ("./a.c", "twice"),
        ("a.c/b.c", "both a file and a folder"),
        (&format!("{}.c", "b".repeat(254)), "longer than"),
    ] {
        let (submission, _) =
            loaded("ana", &[("a.c", b""), (name, b"")], &Assignment::default()).unwrap();
        assert!(submission.files.unwrap_err().contains(words), "{name}");
    }
    for id in ["", "earlier/ana", "a\nb", &"a".repeat(256)] {
        assert!(loaded(id, &[("a.c", b"")], &Assignment::default()).is_err());
    }
}
