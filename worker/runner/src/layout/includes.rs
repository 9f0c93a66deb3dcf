//! Finds the file that an `#include` means where gcc on Linux would not: in another case, behind backslashes, or in a
//! folder that the student's project had on its include path.
//!
//! An `#include` that gcc can follow is left alone. Any other is rewritten in the copy that gcc reads.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use proofmark_ir::normal_path;
use regex::bytes::{Captures, Regex};

use super::{Contents, base_name, listed, shared_folders};
use crate::PROVIDED_FOLDER;

static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r#"(?-u)((?:^|^\xef\xbb\xbf|[\r\n])[ \t]*#[ \t]*include[ \t]*)(["<])([^"<>\r\n]+)[">]"#;
    Regex::new(pattern).expect("a valid pattern")
});

/// These names never resolve to a student's file, unless gcc itself would choose that file.
const SYSTEM_HEADERS: &str = "alloca assert complex ctype dirent endian errno fcntl features fenv float getopt inttypes \
    iso646 libgen limits locale malloc math memory netdb poll pthread regex sched semaphore setjmp signal stdalign stdarg \
    stdatomic stdbool stddef stdint stdio stdlib stdnoreturn string strings termios tgmath threads time uchar unistd wchar \
    wctype";
const SYSTEM_FOLDERS: [&str; 5] = ["sys/", "arpa/", "netinet/", "linux/", "bits/"];

fn is_system_header(name: &str) -> bool {
    let is_listed = |stem| SYSTEM_HEADERS.split(' ').any(|listed| listed == stem);
    name.strip_suffix(".h").is_some_and(is_listed)
        || SYSTEM_FOLDERS.iter().any(|folder| name.starts_with(folder))
}

/// One file after its `#include`s are resolved.
#[derive(Default)]
pub(super) struct Resolved {
    pub text: Vec<u8>,
    /// The paths of the build's files that it includes.
    pub included: BTreeSet<String>,
    /// A sentence for each `#include` that could mean several files.
    pub guesses: Vec<String>,
}

pub(super) struct Resolver<'a> {
    pub contents: &'a Contents,
    /// The student's files that a provided one replaces.
    pub replaced: &'a BTreeSet<&'a str>,
    pub flags: &'a [String],
}

impl Resolver<'_> {
    pub fn resolve(&self, path: &str) -> Resolved {
        let mut resolved = Resolved::default();
        let rewrite = |found: &Captures| {
            let name = String::from_utf8_lossy(&found[3]);
            match self.new_name(path, &name, &found[2] == b"\"", &mut resolved) {
                Some(name) => [&found[1], name.as_bytes()].concat(),
                None => found[0].to_vec(),
            }
        };
        let text = INCLUDE.replace_all(&self.contents[path], rewrite).into();
        Resolved { text, ..resolved }
    }

    /// The name to include instead, with its quotes or brackets. `None` leaves the `#include` as it is.
    fn new_name(
        &self,
        includer: &str,
        name: &str,
        is_quoted: bool,
        resolved: &mut Resolved,
    ) -> Option<String> {
        if let Some(path) = self.found_by_gcc(includer, name, is_quoted) {
            resolved.included.insert(path);
            return None;
        }
        let spelled = name.trim().replace('\\', "/").replace("//", "/");
        let lowercase = spelled.to_lowercase();
        if is_system_header(&lowercase) {
            let own = self.matches(includer, &spelled, is_quoted);
            // `"String.h"` can be the student's own, but `<String.h>` is the system's.
            if !is_quoted || lowercase == name || !own.iter().any(|it| it.ends_with(&spelled)) {
                return (lowercase != name).then(|| format!("<{lowercase}>"));
            }
        }
        let matches = self.matches(includer, &spelled, is_quoted);
        let &best = matches.first()?;
        let differs = |other: &&str| self.contents[*other] != self.contents[best];
        let others: Vec<_> = matches.iter().copied().filter(differs).collect();
        if !others.is_empty() {
            resolved.guesses.push(format!(
                "`{includer}` includes `{name}`, which was taken for `{best}` but could mean {}.",
                listed(&others)
            ));
        }
        resolved.included.insert(best.into());
        let up = "../".repeat(includer.matches('/').count());
        Some(match self.found_by_gcc(includer, best, true) {
            Some(path) if path == best => format!("\"{best}\""),
            _ => format!("\"{up}{best}\""),
        })
    }

    fn found_by_gcc(&self, includer: &str, name: &str, is_quoted: bool) -> Option<String> {
        let for_quotes = [folder_of(includer), "."].into_iter().filter(|_| is_quoted);
        let stated = self.flags.iter().filter_map(|flag| flag.strip_prefix("-I"));
        let folders = for_quotes.chain([PROVIDED_FOLDER]).chain(stated);
        let mut paths = folders.map(|folder| normal_path(&format!("{folder}/{name}")));
        paths.find(|path| !name.starts_with('/') && self.contents.contains_key(path))
    }

    /// The files that fit the name best, the one nearest to the includer first.
    fn matches(&self, includer: &str, name: &str, is_quoted: bool) -> Vec<&str> {
        let folded = |path: &str| normal_path(path).to_lowercase();
        let beside = folded(&format!("{}/{name}", folder_of(includer)));
        let wanted = folded(name).replace("../", "");
        let fit = |path: &str| {
            let lowercase = path.to_lowercase();
            let place = if lowercase == beside {
                0
            } else if lowercase == wanted || lowercase.ends_with(&format!("/{wanted}")) {
                1
            } else if is_quoted && base_name(&lowercase) == base_name(&wanted) {
                2
            } else {
                return None;
            };
            Some((place, base_name(path) != base_name(name)))
        };
        let paths = self.contents.keys().map(String::as_str).filter(|path| {
            *path != includer && !self.replaced.contains(path) && !path.contains(['"', '\n', '\r'])
        });
        let mut found: Vec<_> = paths.filter_map(|path| Some((fit(path)?, path))).collect();
        found.sort_by_key(|&(fit, path)| {
            let nearness = Reverse(shared_folders(includer, path));
            (fit, nearness, super::names::signs_of_a_leftover(path))
        });
        let best = found.first().map(|&(fit, _)| fit);
        found.retain(|&(fit, _)| Some(fit) == best);
        found.into_iter().map(|(_, path)| path).collect()
    }
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(folder, _)| folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What `#include NAME` in `src/main.c` becomes, and whether that is a guess.
    fn resolve(name: &str, others: &[&str]) -> (String, bool) {
        let mut contents: Contents = others
            .iter()
            .map(|&path| (path.into(), path.as_bytes().into()))
            .collect();
        let text = format!("#include {name}");
        contents.insert("src/main.c".into(), text.as_bytes().into());
        let resolver = Resolver {
            contents: &contents,
            replaced: &BTreeSet::new(),
            flags: &[],
        };
        let resolved = resolver.resolve("src/main.c");
        let text = String::from_utf8(resolved.text).unwrap();
        (text.replace("#include ", ""), !resolved.guesses.is_empty())
    }

    #[test]
    fn an_include_finds_the_file_that_it_means() {
        for (name, others, expected) in [
            (r#""a.h""#, &["src/a.h", "old/a.h"][..], r#""a.h""#),
            (r#""A.H""#, &["src/a.h", "old/a.h"], r#""src/a.h""#),
            (r#""..\\Inc\\a.h""#, &["inc/a.h", "b/a.h"], r#""inc/a.h""#),
            (r#""C:\Users\ana\a.h""#, &["a.h"], r#""a.h""#),
            (r#""../../lab/a.h""#, &["lab/a.h"], r#""lab/a.h""#),
            ("<a.h>", &["include/a.h"], r#""include/a.h""#),
            ("<a.h>", &["a.h", "src/b.h"], r#""a.h""#),
            (
                r#""Given.h""#,
                &["provided/given.h"],
                r#""provided/given.h""#,
            ),
            ("<STDIO.H>", &[], "<stdio.h>"),
            (r"<sys\types.h>", &["types.h"], "<sys/types.h>"),
            ("<string.h>", &["src/string.h"], "<string.h>"),
            (r#""string.h""#, &["src/String.h"], r#""string.h""#),
            (r#""String.h""#, &["inc/String.h"], r#""inc/String.h""#),
            (r#""absent.h""#, &["a.h"], r#""absent.h""#),
        ] {
            assert_eq!(resolve(name, others), (expected.into(), false), "{name}");
        }
    }

    #[test]
    fn a_choice_between_different_files_is_a_guess() {
        let resolved = resolve(r#""a.h""#, &["backup/a.h", "include/a.h"]);
        assert_eq!(resolved, (r#""include/a.h""#.into(), true));
    }
}
