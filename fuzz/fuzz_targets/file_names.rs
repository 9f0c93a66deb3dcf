//! No names of files in an LMS's export cause a panic. Each line is one name.

#![cfg_attr(fuzzing, no_main)]

use proofmark_fuzz::{LATE, PROGRAM, load};

proofmark_fuzz::target!(check);

fn check(text: &[u8]) {
    let text = String::from_utf8_lossy(text);
    // Only what a file system takes, and nothing that could lead out of the folder.
    let is_name = |name: &&str| {
        name.len() < 200 && !name.contains(['/', '\0']) && !["", ".", ".."].contains(name)
    };
    let names = Vec::from_iter(text.lines().filter(is_name).take(8));
    for ending in ["", "/main.c"] {
        let paths = Vec::from_iter(
            names
                .iter()
                .map(|name| format!("sum/submissions/{name}{ending}")),
        );
        let mut files = vec![("course.toml", LATE)];
        files.extend(paths.iter().map(|path| (path.as_str(), PROGRAM)));
        load(&files).ok();
    }
}
