//! What to type to see a failure again, without proofmark.

use std::path::Path;

use proofmark_course::{Args, Input, SourceRule, is_source};

use super::pair::Pair;

/// A longer input is not spelled out in a command.
const MOST_BYTES: usize = 1000;
const PROGRAM: &str = "./a.out";

pub struct Failure<'f> {
    pub input: &'f Input,
    /// The teacher's test that it comes from.
    pub test: Option<&'f str>,
    pub needs_sanitizers: bool,
    /// A file that holds the input.
    pub saved: Option<&'f Path>,
}

/// Lines for a POSIX shell. Whatever is no command is a comment.
pub fn commands(pair: &Pair, failure: &Failure) -> String {
    let (stdin, argv) = match failure.input {
        Input::Program { stdin, argv } => (stdin, argv),
        Input::Call(_) if failure.test.is_some() => return "# it is one of the `cases`".into(),
        Input::Call(args) => {
            return format!(
                "# add it to the `cases` under [function], and verify again\ncases = [{}]",
                table(args)
            );
        }
    };
    let mut lines = build(pair, failure.needs_sanitizers);
    let test = pair
        .assignment()
        .tests
        .iter()
        .find(|test| Some(&*test.name) == failure.test);
    let of_test =
        |extension| test.map(|test| pair.tests.join(format!("{}.{extension}", test.name)));
    if let Some(folder) = of_test("files").filter(|folder| folder.is_dir()) {
        lines.push(format!("cp -R {} .", path(&folder.join("."))));
    }
    let words = [PROGRAM.to_owned()]
        .into_iter()
        .chain(argv.iter().map(|word| quoted(word.as_bytes())));
    let run = words.collect::<Vec<_>>().join(" ");
    let file = of_test("in").filter(|file| file.is_file());
    lines.push(match failure.saved.or(file.as_deref()) {
        Some(file) => format!("{run} < {}", path(file)),
        None if stdin.len() <= MOST_BYTES => format!("{} | {run}", printf(stdin)),
        None => format!(
            "# the input is long: write it out with --save-input input.txt\n{run} < input.txt"
        ),
    });
    lines.join("\n")
}

/// Arguments as `cases` writes them.
pub fn table(args: &Args) -> String {
    // TOML has no integers past 2^63.
    toml::Value::try_from(args).map_or_else(
        |_| serde_json::json!(args).to_string(),
        |table| table.to_string(),
    )
}

fn build(pair: &Pair, needs_sanitizers: bool) -> Vec<String> {
    let assignment = pair.assignment();
    let (build, provided) = (&assignment.settings.build, &assignment.provided);
    let (mut lines, mut words) = (Vec::new(), vec!["gcc".to_owned()]);
    // `-std=gnu17` needs no quotes, though a word with `=` at a command's start would.
    let is_plain = |flag: &str| {
        flag.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-=".contains(&byte))
    };
    words.extend(build.flags.iter().map(|flag| match is_plain(flag) {
        true => flag.clone(),
        false => quoted(flag.as_bytes()),
    }));
    if needs_sanitizers {
        // Optimization may remove the faulty operation, and its report with it.
        words.push("-O0 -g -fsanitize=address,undefined,float-cast-overflow".into());
    }
    if !provided.is_empty() {
        words.push(format!("-I {}", path(&pair.provided)));
    }
    let rule = SourceRule::new(&build.sources).expect("the loader tried the globs");
    let is_replaced = |name: &str| {
        provided
            .keys()
            .any(|other| Path::new(other).file_name() == Path::new(name).file_name())
    };
    let names = pair.files().into_iter().flat_map(|files| files.keys());
    for name in names.filter(|name| rule.compiles(name) && !is_replaced(name)) {
        if pair.path_of(name).is_none() && lines.is_empty() {
            lines.push("# first unpack the submission's sources here".into());
        }
        words.push(source(pair.path_of(name).unwrap_or(Path::new(name))));
    }
    let sources = provided.keys().filter(|name| is_source(name));
    words.extend(sources.map(|name| source(&pair.provided.join(name))));
    lines.push(words.join(" ") + " -lm");
    lines
}

/// gcc takes `MAIN.C` for C++.
fn source(file: &Path) -> String {
    let language = if file.extension().is_some_and(|it| it == "c") {
        ""
    } else {
        "-x c "
    };
    format!("{language}{}", path(file))
}

/// No program may take it for a flag, nor gcc for a file of flags.
fn path(path: &Path) -> String {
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
        .filter(|text| super::listing::visible(text) == **text);
    match text.and_then(|text| shlex::try_quote(text).ok()) {
        Some(quoted) => quoted.into(),
        None => format!("\"$({})\"", printf(word)),
    }
}

/// A command that prints exactly these bytes.
fn printf(bytes: &[u8]) -> String {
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
