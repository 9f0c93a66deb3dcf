//! What surrounds the run of a whole program.

use std::collections::BTreeSet;

use proofmark_ir::PROGRAM_NAME;

/// The longest name of a file on Linux.
const MAX_NAME: usize = 255;
/// The grader's own files in the program's folder start with this.
const OWN_PREFIX: &str = "proofmark-";

#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// `None` if it is not known which files there are.
    pub folder: Option<Folder>,
    /// Whether standard error is part of the result. Otherwise it is discarded.
    pub keeps_stderr: bool,
}

/// The paths in the program's folder when it starts.
#[derive(Clone, Debug, Default)]
pub struct Folder {
    pub files: BTreeSet<String>,
    /// The files whose contents are not known.
    pub large_files: BTreeSet<String>,
    /// The files that some test expects. Their folders exist.
    pub expected: BTreeSet<String>,
}

impl Folder {
    /// The one path of the file that `name` names, whether it exists or not. `None` if `name` may lead to something
    /// else, such as a folder, a device, or a file that is not known.
    pub(crate) fn path(&self, name: &[u8]) -> Option<String> {
        let path = str::from_utf8(name)
            .ok()
            .filter(|_| name.len() <= MAX_NAME)?;
        let path = path.trim_start_matches("./");
        let mut known = [&self.files, &self.large_files, &self.expected]
            .into_iter()
            .flatten();
        let is_inside = |other: &String| {
            other
                .strip_prefix(path)
                .is_some_and(|it| it.starts_with('/'))
        };
        let is_plain = !path.contains('/')
            && !["", ".", "..", PROGRAM_NAME.trim_start_matches("./")].contains(&path)
            && !path.starts_with(OWN_PREFIX)
            && !known.any(is_inside);
        let is_listed = self.files.contains(path) || self.expected.contains(path);
        ((is_plain || is_listed) && !self.large_files.contains(path)).then(|| path.into())
    }
}
