//! Classifies file names, and matches the globs that select a submission's sources or an
//! assignment's tests.

use std::path::Path;
use std::sync::LazyLock;

use globset::{Glob, GlobBuilder, GlobSet};
use regex::Regex;

pub fn has_extension(path: &str, wanted: &str) -> bool {
    let extension = Path::new(path).extension();
    extension.is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// `MAIN.C` counts, although gcc by itself would take it for C++.
pub fn is_source(path: &str) -> bool {
    has_extension(path, "c")
}

/// Recognises C++ by the extensions that Kattis packages use for their validators.
pub fn is_cpp_source(path: &str) -> bool {
    let extensions = [".cc", ".cpp", ".cxx", ".c++", ".C"];
    extensions.iter().any(|it| path.ends_with(it))
}

pub fn is_header(path: &str) -> bool {
    has_extension(path, "h")
}

/// Windows may add `.txt` to the name.
pub fn is_makefile(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    ["makefile", "gnumakefile"].contains(&name.trim_end_matches(".txt"))
}

/// A second upload or download of `a.tar.gz` is named `a.tar-1.gz` or `a.tar (1).gz`.
static ARCHIVE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?is-u)^(?u:(.*?[^/]))\.(?:zip|tar|tgz|tbz2?|txz|tzst|tar[-_ ()0-9a-f]*\.(?:gz|bz2|xz|zst))$";
    Regex::new(pattern).expect("it is a regex")
});

/// The path of an archive without its extensions, such as `ana` for `ana.tar.gz`.
pub fn archive_stem(path: &str) -> Option<&str> {
    Some(ARCHIVE.captures(path)?.get(1)?.as_str())
}

pub fn is_archive(path: &str) -> bool {
    ARCHIVE.is_match(path)
}

/// The globs of `[build] sources`. Case is ignored, and a glob without `/` matches in any folder.
pub struct SourceRule(GlobSet);

impl SourceRule {
    pub fn new(globs: &[String]) -> Result<Self, globset::Error> {
        let mut set = GlobSet::builder();
        for glob in globs {
            let anywhere = if glob.contains('/') { "" } else { "**/" };
            let glob = format!("{anywhere}{}", glob.trim_start_matches("./"));
            let mut builder = GlobBuilder::new(&glob);
            builder.case_insensitive(true).literal_separator(true);
            set.add(builder.build()?);
        }
        set.build().map(Self)
    }

    pub fn compiles(&self, path: &str) -> bool {
        is_source(path) && (self.0.is_empty() || self.0.is_match(path))
    }
}

/// A glob of `[tests]`, which is matched against test names. A glob that names a folder matches
/// every test in it.
pub struct TestPattern(GlobSet);

impl TestPattern {
    pub fn new(glob: &str) -> Result<Self, globset::Error> {
        let glob = glob.trim_end_matches('/');
        GlobSet::new([Glob::new(glob)?, Glob::new(&format!("{glob}/*"))?]).map(Self)
    }

    pub fn matches(&self, test: &str) -> bool {
        self.0.is_match(test)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_pick_sources() {
        let picked = |globs: &[&str]| {
            let globs: Vec<_> = globs.iter().map(|&glob| glob.into()).collect();
            let rule = SourceRule::new(&globs).unwrap();
            ["EX1.C", "ex1.h", "ex2.c", "lab/ex1.c"].map(|path| rule.compiles(path))
        };
        assert_eq!(picked(&[]), [true, false, true, true]);
        assert_eq!(picked(&["ex1.*"]), [true, false, false, true]);
        assert_eq!(picked(&["./*.c"]), [true, false, true, false]);
        assert_eq!(picked(&["lab/*"]), [false, false, false, true]);
    }
}
