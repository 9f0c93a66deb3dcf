//! What one source defines and what it needs from others.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use elf::ElfBytes;
use elf::abi::{SHN_COMMON, STB_GLOBAL, STB_LOCAL, STT_FUNC};
use elf::endian::AnyEndian;
use regex::bytes::Regex;

pub(super) type Names = BTreeSet<String>;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

static COMMENT_OR_LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"(?s-u)//[^\r\n]*|/\*.*?\*/|"(\\.|[^"\\\r\n])*"|'(\\.|[^'\\\r\n])*'"#)
});
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?-u)(\bstatic\b[\w\s*]*?)?\b([A-Za-z_]\w*)\s*\((?:[^;{}()]|\([^;{}()]*\))*\)\s*\{")
});
static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)[A-Za-z_]\w*"));

#[derive(Default)]
pub(super) struct Symbols {
    pub functions: Names,
    pub variables: Names,
    /// Weak and common definitions, which never clash with another.
    pub shareable: Names,
    pub static_functions: Names,
    pub undefined: Names,
}

impl Symbols {
    pub fn of_object(object: &[u8]) -> Option<Self> {
        let file = ElfBytes::<AnyEndian>::minimal_parse(object).ok()?;
        let mut symbols = Self::default();
        let Some((table, names)) = file.symbol_table().ok()? else {
            return Some(symbols);
        };
        for symbol in table.iter().filter(|symbol| symbol.st_name != 0) {
            let set = match (symbol.st_bind(), symbol.st_symtype()) {
                _ if symbol.is_undefined() => &mut symbols.undefined,
                (STB_LOCAL, STT_FUNC) => &mut symbols.static_functions,
                (STB_LOCAL, _) => continue,
                (STB_GLOBAL, STT_FUNC) => &mut symbols.functions,
                (STB_GLOBAL, _) if symbol.st_shndx != SHN_COMMON => &mut symbols.variables,
                _ => &mut symbols.shareable,
            };
            set.insert(names.get(symbol.st_name as usize).ok()?.into());
        }
        Some(symbols)
    }

    /// Estimates the symbols of a source that does not compile. If the program needs that source, the build reports its
    /// errors.
    pub fn of_text(text: &[u8]) -> Self {
        let code = COMMENT_OR_LITERAL.replace_all(text, b" ");
        let mut symbols = Self {
            undefined: words(&code),
            ..Self::default()
        };
        for found in DEFINITION.captures_iter(&code) {
            let set = match found.get(1) {
                Some(_) => &mut symbols.static_functions,
                None => &mut symbols.functions,
            };
            set.insert(String::from_utf8_lossy(&found[2]).into());
        }
        for keyword in ["if", "for", "while", "switch"] {
            symbols.functions.remove(keyword);
        }
        // Any mention of `main` counts as a definition. The error may be in its signature, and another program must not
        // silently be graded instead.
        symbols.functions.extend(symbols.undefined.take("main"));
        symbols
    }

    pub fn defines(&self, name: &str) -> bool {
        let sets = [&self.functions, &self.variables, &self.shareable];
        sets.iter().any(|set| set.contains(name))
    }

    /// Whether the linker would refuse the two together for something other than `main`.
    pub fn clashes_with(&self, other: &Self) -> bool {
        let mut names = self.functions.iter().chain(&self.variables);
        names.any(|name| {
            name != "main" && (other.functions.contains(name) || other.variables.contains(name))
        })
    }
}

/// The global symbols that an object file defines, and those that it needs.
pub(crate) fn linkage(object: &[u8]) -> Option<(Names, Names)> {
    let symbols = Symbols::of_object(object)?;
    let defined = [symbols.functions, symbols.variables, symbols.shareable];
    Some((defined.into_iter().flatten().collect(), symbols.undefined))
}

pub(crate) fn words(text: &[u8]) -> Names {
    let found = WORD.find_iter(text);
    found
        .map(|word| String::from_utf8_lossy(word.as_bytes()).into())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_text_defines_only_what_looks_defined() {
        let symbols = Symbols::of_text(
            b"/* int old() { */ static int *own(void) { oops }\n\
              int declared(int);\n\
              int apply(int (*f)(int))\n{ return scanf(\"main() {\")",
        );
        assert_eq!(Vec::from_iter(symbols.functions), ["apply"]);
        assert_eq!(Vec::from_iter(symbols.static_functions), ["own"]);
    }
}
