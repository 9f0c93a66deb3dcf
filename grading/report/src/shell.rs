//! Commands for a POSIX shell that build and run a submission, and are safe to show and to paste.

use std::collections::BTreeSet;
use std::path::Path;

use proofmark_course::Assignment;
use proofmark_model::verdict::FindingKind;
use proofmark_model::{FileContents, is_header, is_source};

use crate::visible;

/// A longer input is not spelled out in a command.
pub const MOST_BYTES: usize = 1000;

/// The sanitizers that show a fault of this kind, as `-fsanitize=` lists them.
pub fn sanitizers(kind: Option<FindingKind>) -> &'static str {
    match kind {
        Some(FindingKind::DataRace) => "thread",
        _ => "address,undefined,float-cast-overflow",
    }
}

/// `sources` are the submission's files, each with where it lies, unless that is in an archive.
pub fn build(
    assignment: &Assignment,
    sources: &[(&str, Option<&Path>)],
    provided_folder: &Path,
    sanitizers: Option<&str>,
) -> Vec<String> {
    let (build, provided) = (&assignment.settings.build, &assignment.provided);
    if let Some(target) = &build.make {
        return with_make(assignment, target, provided_folder, sanitizers);
    }
    let (mut lines, mut words) = (Vec::new(), vec![build.compiler.name().to_owned()]);
    // `-std=gnu17` needs no quotes, though a word with `=` at a command's start would.
    let is_plain = |flag: &str| {
        flag.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-=".contains(&byte))
    };
    words.extend(build.flags.iter().map(|flag| match is_plain(flag) {
        true => flag.clone(),
        false => quoted(flag.as_bytes()),
    }));
    if let Some(sanitizers) = sanitizers {
        // Optimization may remove the faulty operation, and its report with it.
        words.push(format!("-O0 -g -fsanitize={sanitizers}"));
    }
    if !provided.is_empty() {
        words.push(format!("-I {}", path(provided_folder)));
    }
    // gcc finds a header by itself only beside the source that includes it.
    let folders = |is_wanted: fn(&str) -> bool| -> BTreeSet<_> {
        let files = sources.iter().filter(|(name, _)| is_wanted(name));
        files
            .filter_map(|&(name, file)| file.unwrap_or(Path::new(name)).parent())
            .collect()
    };
    let source_folders = folders(is_source);
    for folder in folders(is_header) {
        if source_folders.iter().any(|&other| other != folder) {
            let is_here = folder.as_os_str().is_empty();
            words.push(format!(
                "-iquote {}",
                path(if is_here { Path::new(".") } else { folder })
            ));
        }
    }
    let rule = assignment.source_rule();
    let is_replaced = |name: &str| {
        provided
            .keys()
            .any(|other| Path::new(other).file_name() == Path::new(name).file_name())
    };
    for (name, file) in sources
        .iter()
        .filter(|(name, _)| rule.compiles(name) && !is_replaced(name))
    {
        if file.is_none() && lines.is_empty() {
            lines.push("# first unpack the submission's sources here".into());
        }
        words.push(source(file.unwrap_or(Path::new(name))));
    }
    let sources = provided.keys().filter(|name| is_source(name));
    words.extend(sources.map(|name| source(&provided_folder.join(name))));
    lines.push(words.join(" ") + " -lm");
    lines
}

/// Commands that write the files of an input, and make the folders in which tests expect files. `None` if the files
/// are too long to spell out.
pub fn write_files(assignment: &Assignment, files: &FileContents) -> Option<Vec<String>> {
    let expected = assignment.result_parts().files;
    let parents = files
        .keys()
        .chain(&expected)
        .filter_map(|name| Path::new(name).parent());
    let folders: BTreeSet<_> = parents
        .filter(|it| !it.as_os_str().is_empty())
        .map(path)
        .collect();
    let mut lines = Vec::new();
    if !folders.is_empty() {
        lines.push(format!("mkdir -p {}", Vec::from_iter(folders).join(" ")));
    }
    for (name, bytes) in files {
        (bytes.len() <= MOST_BYTES).then_some(())?;
        lines.push(format!("{} > {}", printf(bytes), path(Path::new(name))));
    }
    Some(lines)
}

fn arguments(argv: &[String]) -> String {
    Vec::from_iter(argv.iter().map(|word| quoted(word.as_bytes()))).join(" ")
}

fn with_make(
    assignment: &Assignment,
    target: &str,
    provided_folder: &Path,
    sanitizers: Option<&str>,
) -> Vec<String> {
    let mut lines = vec!["# in the submission's folder".to_owned()];
    if !assignment.provided.is_empty() && provided_folder != Path::new(".") {
        lines.push(format!("cp -R {} .", path(&provided_folder.join("."))));
    }
    let mut compiler = assignment.settings.build.compiler.name().to_owned();
    if let Some(sanitizers) = sanitizers {
        compiler += &format!(" -g -fsanitize={sanitizers}");
    }
    let target = quoted(target.as_bytes());
    lines.push(format!(
        "make -B CC={} {target} && cp {target} a.out",
        quoted(compiler.as_bytes())
    ));
    lines
}

pub fn run(argv: &[String]) -> String {
    match argv {
        [] => "./a.out".into(),
        _ => format!("./a.out {}", arguments(argv)),
    }
}

/// A source's path as arguments for gcc, which would take `MAIN.C` for C++ without `-x c`.
fn source(file: &Path) -> String {
    let language = if file.extension().is_some_and(|it| it == "c") {
        ""
    } else {
        "-x c "
    };
    format!("{language}{}", path(file))
}

/// Quotes a path so that no program takes it for a flag, and gcc does not take it for a response
/// file.
pub fn path(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes();
    let start: &[u8] = if matches!(bytes, [b'-' | b'@', ..]) {
        b"./"
    } else {
        b""
    };
    quoted(&[start, bytes].concat())
}

/// One word of the shell's, which is safe to show and to paste.
fn quoted(word: &[u8]) -> String {
    let text = str::from_utf8(word)
        .ok()
        .filter(|text| visible(text) == **text);
    match text.and_then(|text| shlex::try_quote(text).ok()) {
        Some(quoted) => quoted.into(),
        None => format!("\"$({})\"", printf(word)),
    }
}

/// A command that prints exactly these bytes.
pub fn printf(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        b'\n' => "\\n".into(),
        b'\t' => "\\t".into(),
        b'\\' => "\\\\".into(),
        b'%' => "%%".into(),
        b' '..=b'~' if byte != b'\'' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    let end_of_flags = if bytes.starts_with(b"-") { "-- " } else { "" };
    format!("printf {end_of_flags}'{}'", escaped.collect::<String>())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn printed_by(command: &str) -> Vec<u8> {
        assert!(command.bytes().all(|byte| matches!(byte, b' '..=b'~')));
        Command::new("sh")
            .args(["-c", command])
            .output()
            .unwrap()
            .stdout
    }

    #[test]
    fn a_file_is_written_under_any_name() {
        let folder = tempfile::tempdir().unwrap();
        let names = ["-n", "a b/$(true)", "-d/'", "\u{1b}*"];
        let files = FileContents::from(names.map(|name| (name.into(), b"%s\0\n".to_vec())));
        let lines = write_files(&Assignment::default(), &files).unwrap();
        printed_by(&format!("cd {}; {}", path(folder.path()), lines.join("; ")));
        for (name, bytes) in files {
            assert_eq!(std::fs::read(folder.path().join(name)).unwrap(), bytes);
        }
    }

    #[test]
    fn the_shell_gives_back_every_byte() {
        let all: Vec<u8> = (0..=255).flat_map(|byte| [byte, b'7']).collect();
        for bytes in [&all[..], b"-5 %d\\n", b""] {
            assert_eq!(printed_by(&printf(bytes)), bytes);
        }
        for word in [&all[2..], b"$(true) `true`; 'a' \"b\"", b""] {
            assert_eq!(printed_by(&format!("printf %s {}", quoted(word))), word);
        }
    }
}
