//! Which functions a source defines for the linker, judged by its text alone.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// Comments, literals and directives, which are passed over; a function's head up to its `{`; or another brace.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?sx-u)
        /\*.*?\*/ | //[^\n]* | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' | \#(?:\\\r?\n|[^\n])*
        | (?<name>\w+)\s*\((?:[^;{}()]|\([^;{}()]*\))*\)(?:\s|//[^\n]*\n)*\{
        | \b(?:static|inline)\b | [;{}]"#;
    Regex::new(pattern).expect("it is a regex")
});

/// The external functions that a source defines. Two sources that share one of these are not parts
/// of one program.
pub fn external_functions(source: &[u8]) -> BTreeSet<Vec<u8>> {
    let (mut names, mut depth, mut is_internal) = (BTreeSet::new(), 0_usize, false);
    for token in TOKEN.captures_iter(source) {
        match (token.name("name"), &token[0]) {
            (Some(name), _) => {
                names.extend((depth == 0 && !is_internal).then(|| name.as_bytes().to_vec()));
                depth += 1;
            }
            (_, b"static" | b"inline") => is_internal = true,
            (_, b"{") => depth += 1,
            (_, b"}") => (depth, is_internal) = (depth.saturating_sub(1), false),
            (_, b";") => is_internal = false,
            _ => {}
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_definitions_that_the_linker_sees_count() {
        let source = b"#define F(x) {\n/* int old() { } */ int declared(void);\n\
            static int own(int a) { if (a) { return '}'; } }\n\
            int apply(int (*f)(int)) // why\n{ while (1) { puts(\"g() {\"); } }\nmain() {}";
        let names = external_functions(source);
        assert_eq!(names, [b"apply".to_vec(), b"main".to_vec()].into());
    }
}
