//! Reads the arguments of one call of the compiler.
//!
//! The call is later repeated with the flags that are kept here. Only known ones are, since a flag such as `-wrapper`
//! or `-fplugin` could make the compiler build another program than it preprocesses.

use std::sync::LazyLock;

use proofmark_model::{is_header, is_source};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::diagnostics::{regex, shortened};

/// The flags that take the next argument as their value, unless one is attached.
#[rustfmt::skip]
const WITH_VALUE: [&str; 14] = [
    "-include", "-iquote", "-isystem", "-idirafter", "-MF", "-MT", "-MQ", "-o", "-I", "-D", "-U", "-L", "-l", "-x",
];
/// With these a call makes no object and no program.
const ONLY_READING: [&str; 5] = ["-E", "-S", "-M", "-MM", "-fsyntax-only"];

static KEPT: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?s)^(-[DU][A-Za-z_].*|-O[0-9a-z]*|--?std=[\w:]+|-ansi|-pthread|-m(32|64|(arch|tune)=[\w-]+|(no-)?(sse|avx|fma|popcnt|bmi)[\w.]*)",
        r"|-f(no-)?(common|builtin(-\w+)?|strict-(aliasing|overflow)|wrapv|trapv|(un)?signed-char|fast-math|gnu89-inline|openmp",
        r"|short-enums|permissive|stack-protector(-\w+)?|ms-extensions|freestanding|math-errno|fp-contract=\w+)",
        r"|-Wl(,--?wrap[=,]\w+)+)$",
    ))
});
/// These change the messages, the debugging aids or the form of the output, and not what a correct program does. make
/// has already applied those that turn warnings into errors.
static DROPPED: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"^(-W[^,]*|-w|--?pedantic(-errors)?|-g[\w=-]*|-M(M?D|P)|-s|-v|-pg|-pipe|-Qunused-arguments|--coverage|-rdynamic",
        r"|-static(-lib\w+)?|-(no-)?pie|-shared|-f(no-)?(pic|PIC|pie|PIE|omit-frame-pointer|inline.*|unroll.*|lto.*|sanitize.*|analyzer",
        r"|(color-|caret-)?diagnostics.*|message-length=.*|max-errors=.*|error-limit=.*|visibility=.*|(function|data)-sections",
        r"|profile-arcs|test-coverage|optimize-sibling-calls|stack-(clash-protection|usage)|cf-protection.*|use-ld=\w+|exceptions)",
        r"|-Wl(,(--(no-)?as-needed|--gc-sections|--(start|end)-group|--no-undefined|-O[0-9]|-s|(-z|--?rpath|--?soname|-Map)[=,][^,]+))+)$",
    ))
});
static LIBRARY: LazyLock<Regex> = LazyLock::new(|| regex(r"^\w[\w.+-]*$"));

/// An option that names a header, or a folder of headers.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Search {
    Quoted,
    Any,
    Forced,
}

impl Search {
    pub fn arguments(self, path: &str) -> Vec<String> {
        // No compiler takes such a path for an option, or for a file of options.
        let path = if path.starts_with('/') {
            path.into()
        } else {
            format!("./{path}")
        };
        match self {
            Self::Quoted => vec!["-iquote".into(), path],
            Self::Any => vec![format!("-I{path}")],
            Self::Forced => vec!["-include".into(), path],
        }
    }
}

pub(super) enum Operand<'a> {
    Source(&'a str),
    /// An object or an archive.
    File(&'a str),
    /// The name after `-l`.
    Library(&'a str),
}

#[derive(Default)]
pub(super) struct Arguments<'a> {
    pub operands: Vec<Operand<'a>>,
    pub output: Option<&'a str>,
    pub flags: Vec<String>,
    pub searches: Vec<(Search, &'a str)>,
    pub library_folders: Vec<&'a str>,
    pub only_compiles: bool,
    pub only_reads: bool,
    pub is_shared: bool,
    /// Why the call cannot be repeated, as the end of the sentence "The Makefile …".
    pub refusal: Option<String>,
}

impl<'a> Arguments<'a> {
    pub fn of(words: &[&'a str]) -> Self {
        let mut read = Self {
            only_compiles: words.contains(&"-c"),
            only_reads: words.iter().any(|word| ONLY_READING.contains(word)),
            is_shared: words.contains(&"-shared"),
            ..Self::default()
        };
        let (mut words, mut is_c) = (words.iter().copied(), false);
        while let Some(word) = words.next() {
            let option = WITH_VALUE
                .into_iter()
                .find(|option| word.starts_with(option));
            let (option, value) = match option.map(|option| word.split_at(option.len())) {
                Some((option, "")) => (option, words.next().unwrap_or_default()),
                split => split.unwrap_or(("", word)),
            };
            let flag = format!("{option}{value}");
            match option {
                "-o" => read.output = Some(value),
                "-I" | "-isystem" | "-idirafter" => read.searches.push((Search::Any, value)),
                "-iquote" => read.searches.push((Search::Quoted, value)),
                "-include" => read.searches.push((Search::Forced, value)),
                "-L" => read.library_folders.push(value),
                "-l" if LIBRARY.is_match(value) => read.operands.push(Operand::Library(value)),
                "-x" if ["c", "none"].contains(&value) => is_c = value == "c",
                "-MF" | "-MT" | "-MQ" => {}
                _ if KEPT.is_match(&flag) => read.flags.push(flag.replacen("--std=", "-std=", 1)),
                _ if word == "-c" || DROPPED.is_match(&flag) => {}
                _ if word.starts_with(['-', '@']) => {
                    let flag = shortened(&flag, 60);
                    (read.refusal)
                        .get_or_insert(format!("passes the flag `{flag}`, which is not followed"));
                }
                // `MAIN.C` would be C++.
                _ if is_c || is_source(word) && word.ends_with('c') => {
                    read.operands.push(Operand::Source(word))
                }
                _ if is_header(word) => {}
                _ => read.operands.push(Operand::File(word)),
            }
        }
        read
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_flags_are_kept() {
        let read = |line: &str| {
            let read = Arguments::of(&Vec::from_iter(line.split(' ')));
            read.refusal.map_or(Ok(read.flags.join(" ")), Err)
        };
        assert_eq!(
            read(
                "-Wall -Werror -ggdb3 -O2 -D N=3 --std=c99 -MMD -MF a.d -fsanitize=address -Wl,-z,now -c a.c -o a.o"
            ),
            Ok("-O2 -DN=3 -std=c99".into())
        );
        for flag in [
            "-fplugin=a.so",
            "-wrapper",
            "-Bbin",
            "@more",
            "-D@more",
            "-Wp,-DN",
            "-Wl,-T,script",
            "-xassembler",
            "-l:a.o",
        ] {
            assert!(
                read(&format!("{flag} a.c")).unwrap_err().contains(flag),
                "{flag}"
            );
        }
    }
}
