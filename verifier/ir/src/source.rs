//! A translation unit as `gcc -E` prints it, and the map from its offsets back to the student's
//! lines.

use serde::{Deserialize, Serialize};

use crate::{Line, Unsupported};

/// The output of `gcc -E`, with its line markers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Unit {
    /// One character for each byte, so that literals keep their bytes in any encoding.
    pub(crate) text: String,
    /// Whether a plain `char` is unsigned on the target that it was preprocessed for.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) unsigned_char: bool,
    /// Whether clang compiles it, and not gcc.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    clang: bool,
    /// The flags that a Makefile compiles it with. They replace those of the program's [`Dialect`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    flags: Option<Vec<String>>,
}

impl Unit {
    pub fn new(preprocessed: &[u8]) -> Self {
        Self {
            text: preprocessed.iter().copied().map(char::from).collect(),
            unsigned_char: false,
            clang: false,
            flags: None,
        }
    }

    pub fn with_clang(self, clang: bool) -> Self {
        Self { clang, ..self }
    }

    pub fn with_flags(self, flags: Option<Vec<String>>) -> Self {
        Self { flags, ..self }
    }

    /// The text, with one character for each byte.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Sets the signedness of `char`. This matters even on a target where nothing is proved,
    /// because a function's arguments get their ranges from its types.
    pub fn with_unsigned_char(self, unsigned_char: bool) -> Self {
        Self {
            unsigned_char,
            ..self
        }
    }
}

/// The bytes that a piece of a unit's text stands for.
pub(crate) fn bytes_of(text: &str) -> Vec<u8> {
    text.chars().map(|character| character as u8).collect()
}

/// What the compiler's flags change about the meaning of a program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dialect {
    /// C89, where `main` has no implicit `return 0`.
    pub(crate) c89: bool,
    /// ISO C without GNU's extensions, where gcc has fewer functions built in.
    pub(crate) iso: bool,
    /// Whether gcc assumes that pointers to different types never alias, as it does from `-O2` on.
    pub(crate) strict_aliasing: bool,
    /// Whether an operand is evaluated before the calls in later operands, rather than after them.
    pub(crate) eager: bool,
    pub(crate) clang: bool,
    /// Whether operands are evaluated in clang's order: from left to right, but an assigned value before its target.
    pub(crate) in_clang_order: bool,
    pub(crate) optimises: bool,
    /// A flag that may change the semantics of C in a way that the IR does not model.
    pub(crate) unmodelled: Option<String>,
}

const HARMLESS_FLAGS: &[&str] = &[
    "-Qunused-arguments",
    "-lcrypt",
    "-ldl",
    "-lpthread",
    "-lrt",
    "-no-pie",
    "-pie",
    "-rdynamic",
    "-fPIC",
    "-fpic",
    "-fPIE",
    "-fpie",
    "-fno-pie",
    "-O",
    "-O0",
    "-O1",
    "-O2",
    "-O3",
    "-Os",
    "-Og",
    "-w",
    "-pipe",
    "-static",
    "-pthread",
    "-m64",
    "-fcommon",
    "-fno-common",
    "-fpermissive",
    "-fno-permissive",
    "-fsigned-char",
    "-fno-strict-aliasing",
];
const HARMLESS_PREFIXES: &[&str] = &[
    "-iquote",
    "-ferror-limit=",
    "-fcolor-diagnostics",
    "-fno-color-diagnostics",
    "-W",
    "-g",
    "-D",
    "-U",
    "-I",
    "-lm",
    "-pedantic",
    "--pedantic",
    "-fdiagnostics-",
    "-fno-diagnostics-",
    "-fmax-errors=",
    "-fstack-protector",
    "-fno-stack-protector",
    "-fno-omit-frame-pointer",
];

impl Dialect {
    /// The same dialect, with the other evaluation order that gcc uses.
    pub fn eager(self) -> Self {
        Self {
            eager: true,
            ..self
        }
    }

    /// The dialect of each of a program's units.
    pub(crate) fn of_units(&self, units: &[Unit]) -> Vec<Self> {
        let own = |unit: &Unit| Self {
            clang: unit.clang,
            eager: self.eager,
            ..unit.flags.as_deref().map_or_else(|| self.clone(), Self::of)
        };
        let mut all: Vec<_> = units.iter().map(own).collect();
        // A pointer that one unit has cast may be used in another.
        let strict_aliasing = all.iter().any(|it| it.strict_aliasing);
        for dialect in &mut all {
            dialect.strict_aliasing = strict_aliasing;
        }
        all
    }

    pub fn of(flags: &[String]) -> Self {
        let has = |wanted: &[&str]| flags.iter().any(|flag| wanted.contains(&flag.as_str()));
        let mut dialect = Self {
            strict_aliasing: has(&["-O2", "-O3", "-Os"]) && !has(&["-fno-strict-aliasing"]),
            ..Self::default()
        };
        for flag in flags {
            let passed_on = ["-Wl,", "-Wp,", "-Wa,"]
                .iter()
                .any(|prefix| flag.starts_with(prefix));
            let harmless = HARMLESS_FLAGS.contains(&flag.as_str())
                || HARMLESS_PREFIXES
                    .iter()
                    .any(|prefix| flag.starts_with(prefix));
            if flag.starts_with("-O") {
                dialect.optimises = flag != "-O0";
            }
            if flag == "-ansi" || flag.starts_with("-std=") {
                dialect.iso = !flag.starts_with("-std=gnu");
                dialect.c89 = ["ansi", "89", "90", "199409"]
                    .iter()
                    .any(|end| flag.ends_with(end));
            } else if passed_on || !harmless {
                dialect.unmodelled.get_or_insert_with(|| flag.clone());
            }
        }
        dialect
    }
}

/// For each line of a unit: where it starts, and the file and line that it came from.
pub struct LineMap {
    /// The file name in each line marker, and whether gcc flags what follows as system code.
    files: Vec<(String, bool)>,
    lines: Vec<(usize, usize, u32)>,
    /// The first `#pragma` outside the system's headers that may change what the program means.
    pub pragma: Option<Unsupported>,
    /// The name in each `#pragma weak` outside them, and where that stands.
    pub(crate) weak: Vec<(String, usize)>,
    /// Where each `#pragma pack` stands, and the greatest alignment that it allows.
    packs: Vec<(usize, Option<u64>)>,
}

const HARMLESS_PRAGMAS: &[&str] = &[
    "clang diagnostic",
    "once",
    "GCC diagnostic",
    "warning",
    "message",
    "region",
    "endregion",
];

impl LineMap {
    pub fn new(text: &str) -> Self {
        let mut map = Self {
            files: vec![Default::default()],
            lines: Vec::new(),
            pragma: None,
            weak: Vec::new(),
            packs: Vec::new(),
        };
        let (mut offset, mut number, mut pushed) = (0, 1u32, Vec::new());
        for line in text.split_inclusive('\n') {
            map.lines.push((offset, map.files.len() - 1, number));
            number = number.saturating_add(1);
            if let Some((next, file, is_system)) = marker(line) {
                map.files.push((file, is_system));
                number = next;
            } else if let Some(arguments) = line.strip_prefix("#pragma pack")
                && let Some(limit) = after_pack(arguments, map.pack(offset), &mut pushed)
            {
                map.packs.push((offset, limit));
            } else if let Some(name) = line.strip_prefix("#pragma weak ")
                && !map.is_system(offset)
            {
                map.weak.push((name.trim().into(), offset));
            } else if let Some(pragma) = line.strip_prefix("#pragma").map(str::trim)
                && !map.is_system(offset)
                && !HARMLESS_PRAGMAS
                    .iter()
                    .any(|harmless| pragma.starts_with(harmless))
            {
                map.pragma = map
                    .pragma
                    .take()
                    .or(Some(map.unsupported("a #pragma", offset)));
            }
            offset += line.len();
        }
        map.lines.push((offset, map.files.len() - 1, number));
        map
    }

    /// The greatest alignment that `#pragma pack` allows at `offset`.
    pub(crate) fn pack(&self, offset: usize) -> Option<u64> {
        self.packs.iter().rfind(|&&(start, _)| start <= offset)?.1
    }

    /// The index of the preprocessed line that contains `offset`.
    fn row(&self, offset: usize) -> usize {
        self.lines.partition_point(|&(start, ..)| start <= offset) - 1
    }

    pub fn line(&self, offset: usize) -> Line {
        let (_, file, number) = self.lines[self.row(offset)];
        Line {
            file: self.files[file].0.clone(),
            number,
        }
    }

    /// Whether `offset` is in a system header. These have absolute paths, while the program's own
    /// files are compiled by relative paths.
    pub fn is_system(&self, offset: usize) -> bool {
        self.files[self.lines[self.row(offset)].1]
            .0
            .starts_with('/')
    }

    /// Whether the text at `offset` comes from a system header or from one of its macros.
    pub fn is_expanded_from_system(&self, offset: usize) -> bool {
        self.files[self.lines[self.row(offset)].1].1
    }

    pub fn unsupported(&self, what: impl Into<String>, offset: usize) -> Unsupported {
        Unsupported::new(what, self.line(offset))
    }
}

/// The limit after a `#pragma pack` with these arguments, if they have a usual form.
fn after_pack(
    arguments: &str,
    limit: Option<u64>,
    pushed: &mut Vec<Option<u64>>,
) -> Option<Option<u64>> {
    let arguments = arguments.trim().strip_prefix('(')?.strip_suffix(')')?;
    let number = |text: &str| {
        let number = text
            .parse::<u64>()
            .ok()
            .filter(|_| !text.starts_with(['0', '+']))?;
        (number.is_power_of_two() && number <= 16).then_some(Some(number))
    };
    match arguments.split(',').map(str::trim).collect::<Vec<_>>()[..] {
        [""] => Some(None),
        ["pop"] => pushed.pop(),
        ["push", ref rest @ ..] if rest.len() < 2 => {
            pushed.push(limit);
            rest.first().map_or(Some(limit), |text| number(text))
        }
        [text] => number(text),
        _ => None,
    }
}

/// The path without `.`, and without each `..` that a folder before it cancels.
pub fn normal_path(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match (part, parts.last()) {
            ("." | "", _) => {}
            ("..", Some(&last)) if last != ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    let root = if path.starts_with('/') { "/" } else { "" };
    root.to_owned() + &parts.join("/")
}

/// Parses `# 12 "file.c" 2 3` into the line, the file, and whether the flag 3 marks what follows as
/// system code.
fn marker(line: &str) -> Option<(u32, String, bool)> {
    let (number, rest) = line.strip_prefix("# ")?.split_once(" \"")?;
    let (name, flags) = rest.rsplit_once('"')?;
    let name = normal_path(name)
        .replace("\\\"", "\"")
        .replace("\\\\", "\\");
    Some((
        number.parse().ok()?,
        String::from_utf8_lossy(&bytes_of(&name)).into_owned(),
        flags.split_whitespace().any(|flag| flag == "3"),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_systems_text_is_known_by_the_markers_of_any_gcc() {
        let is_systems = |marker: &str| {
            let text = format!("{marker}\nx");
            LineMap::new(&text).is_expanded_from_system(text.len() - 1)
        };
        let markers = [r#"# 1 "a.c" 3 4"#, r#"# 1 "a.c" 3"#, r#"# 1 "a.h" 1 3"#];
        assert_eq!(markers.map(is_systems), [true; 3]);
        let markers = [r#"# 3 "a.c""#, r#"# 3 "a 3 4" 2"#];
        assert_eq!(markers.map(is_systems), [false; 2]);
    }

    #[test]
    fn a_file_has_one_name_however_it_is_included() {
        let paths = [".//src/../inc//a.h", "../../a.h", "/usr/../../a.h"];
        assert_eq!(paths.map(normal_path), ["inc/a.h", "../../a.h", "/../a.h"]);
    }

    #[test]
    fn permissive_flags_without_a_standard_mean_the_default() {
        let dialect = |flags: [&str; 2]| Dialect::of(&flags.map(String::from));
        assert_eq!(
            dialect(["-fpermissive", "-O1"]),
            dialect(["-std=gnu17", "-O1"])
        );
    }
}
