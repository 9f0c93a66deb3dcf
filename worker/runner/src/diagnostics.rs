//! Turns a failed run of the compiler into a message that is short, and the same on every machine.

use std::sync::LazyLock;
use std::time::Duration;

use proofmark_model::readable;
use proofmark_sandbox::{Ending, Run};
use regex::Regex;

use crate::gcc::LIMITS;

pub(crate) const MESSAGE_CHARS: usize = 4000;
const LINE_CHARS: usize = 300;

pub(crate) fn regex(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a valid constant")
}

/// Matches gcc's report that one of its programs hit a limit. Only a line's start can be trusted, since `#error` puts a
/// student's words in the rest.
static EXHAUSTED: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?m)^(virtual memory exhausted|(cc1|as|\S*ld\.\w+): (out of memory|.*memory exhausted)",
        r"|\S*(gcc\S*|collect2): (fatal|internal compiler) error: .*(signal terminated|terminated with signal)",
        r"|LLVM ERROR: out of memory|PLEASE submit a bug report|clang\S*: error: unable to execute command)",
    ))
});
static QUOTED_SOURCE: LazyLock<Regex> = LazyLock::new(|| regex(r"^ *[0-9+]* \|"));
/// clang quotes a source line without a prefix, and puts such a line below it.
static CARET: LazyLock<Regex> = LazyLock::new(|| regex(r"^[ ~]*\^[ ~]*$"));
static ERROR: LazyLock<Regex> =
    LazyLock::new(|| regex(r"[Ee]rror: |undefined reference|multiple definition"));
static REWRITES: LazyLock<[(Regex, &str); 5]> = LazyLock::new(|| {
    [
        // The folders of the system's headers, libraries and tools.
        (regex(r"(^|[ (])/[^ :]*/"), "$1"),
        (regex(r"(\./)?\bcc[0-9A-Za-z]{6}\.([os])\b"), "program.$2"),
        (regex(r"[^\s:]+-[0-9a-f]{6}\.o\b"), "program.o"),
        (regex(r"^clang-[0-9]+: "), "clang: "),
        // The message must not reveal whether a file outside the build exists, which also differs by machine.
        (
            regex(r": Permission denied$"),
            ": No such file or directory",
        ),
    ]
});

/// A full disk or process table, in the words of gcc's own programs or at the end of a fatal error,
/// which `#error` cannot make.
static MACHINE_FAULT: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?m)^(Cannot create temporary file|\S+: ([Ff]atal error|final link failed|cannot execute)).*",
        r": '?(No space left on device|Disk quota exceeded|Resource temporarily unavailable|Too many open files in system)'?$",
    ))
});

pub(crate) fn blames_the_machine(run: &Run) -> bool {
    let text = String::from_utf8_lossy(&run.stderr);
    marked_lines(&text).any(|(line, is_quoted)| !is_quoted && MACHINE_FAULT.is_match(line))
}

/// Each line, and whether it quotes a source.
fn marked_lines(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let pairs = text.lines().zip(text.lines().skip(1).chain([""]));
    pairs.map(|(line, next)| (line, QUOTED_SOURCE.is_match(line) || CARET.is_match(next)))
}

pub(crate) fn mentions_a_full_disk(run: &Run) -> bool {
    String::from_utf8_lossy(&run.stderr).contains("No space left on device")
}

pub(crate) fn message(run: &Run, cpu_limit: Duration) -> String {
    let text = readable(&run.stderr);
    if !matches!(run.ending, Ending::Exited(_)) || EXHAUSTED.is_match(&text) {
        // Which limit comes first depends on the machine, so the message names them all.
        return format!(
            "error: compiling this takes more than {} s, {} MiB of memory or {} MiB of files; \
             look for a runaway macro or #include, or a huge initialized array",
            cpu_limit.as_secs(),
            LIMITS.memory_bytes >> 20,
            LIMITS.disk_bytes >> 20,
        );
    }
    tidy(&text)
}

fn tidy(text: &str) -> String {
    let mut lines: Vec<_> = marked_lines(text).map(tidy_line).collect();
    if lines
        .iter()
        .map(|line| line.chars().count() + 1)
        .sum::<usize>()
        > MESSAGE_CHARS
    {
        // Warnings must not crowd out the reason.
        let is_error = |line: &String| ERROR.is_match(line) && !QUOTED_SOURCE.is_match(line);
        lines.drain(..lines.iter().position(is_error).unwrap_or(0));
    }
    shortened(&lines.join("\n"), MESSAGE_CHARS)
}

fn tidy_line((line, is_quoted): (&str, bool)) -> String {
    let mut line = line.to_owned();
    if !is_quoted {
        for (pattern, replacement) in &*REWRITES {
            line = pattern.replace_all(&line, *replacement).into_owned();
        }
    }
    shortened(&line, LINE_CHARS)
}

pub(crate) fn shortened(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

static SANITIZER_REPORT: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?m)^(\S+:\d+):\d+: runtime error: (.*)|ERROR: AddressSanitizer: (?:attempting )?([\w-]+)",
    )
});
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| regex("0x[0-9a-f]+"));

/// The fault that a sanitizer reported, without addresses.
pub(crate) fn sanitizer_report(stderr: &[u8]) -> Option<String> {
    let text = readable(stderr);
    let report = SANITIZER_REPORT.captures(&text)?;
    let fault = match report.get(3) {
        Some(kind) => kind.as_str().to_owned(),
        None => format!("{}: {}", &report[1], ADDRESS.replace_all(&report[2], "…")),
    };
    Some(shortened(&fault, LINE_CHARS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_folder_or_temporary_name_is_left() {
        let linker = "/usr/bin/ld.bfd: ./ccA1b2C3.o: in function `main':\n\
            In file included from /usr/include/stdio.h:27,\n    3 | int a = b /c/ d;";
        let expected = "ld.bfd: program.o: in function `main':\n\
            In file included from stdio.h:27,\n    3 | int a = b /c/ d;";
        assert_eq!(tidy(linker), expected);
    }

    #[test]
    fn the_error_survives_many_warnings() {
        let text = "a.c:1:1: warning: unused\n".repeat(1000) + &"a.c:9:1: error: no\n".repeat(1000);
        let message = tidy(&text);
        assert!(message.starts_with("a.c:9:1: error: no\n"));
        assert_eq!(message.chars().count(), MESSAGE_CHARS + 1);
    }
}
