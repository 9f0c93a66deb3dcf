//! Whatever one student uploads as an archive, the course loads and keeps the other student's submission.

#![cfg_attr(fuzzing, no_main)]

use proofmark_fuzz::{PROGRAM, load};

proofmark_fuzz::target!(check);

fn check(archive: &[u8]) {
    for name in ["sum/submissions/eve.zip", "sum/submissions/eve.tar.gz"] {
        let course = load(&[("sum/submissions/ana.c", PROGRAM), (name, archive)]).unwrap();
        let submissions = &course.entries[0].submissions;
        assert!(submissions.iter().any(|it| it.id == "ana"));
    }
}
