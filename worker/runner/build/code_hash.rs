//! Reduces Rust source to its tokens, so that a comment or a line break does not change the hash of the code.

use std::fmt::Write;

use proc_macro2::{Spacing, TokenStream, TokenTree};

/// Source that is not made of valid tokens is returned as it is. The compiler will report it.
pub fn without_comments(source: &str) -> String {
    let mut code = String::new();
    match source.parse() {
        Ok(tokens) => append(tokens, &mut code),
        Err(_) => code += source,
    }
    code
}

fn append(tokens: TokenStream, code: &mut String) {
    for token in tokens {
        match token {
            // The lexer drops plain comments, and turns a doc comment into `#[doc = "..."]` or `#![doc = "..."]`.
            TokenTree::Group(group)
                if code.ends_with("# ") && group.to_string().starts_with("[doc =") =>
            {
                code.truncate(code.len() - "# ".len());
            }
            TokenTree::Punct(mark) if mark.as_char() == '!' && code.trim_end().ends_with('#') => {
                code.truncate(code.trim_end().len());
                code.push(' ');
            }
            TokenTree::Group(group) => {
                write!(code, "{:?}( ", group.delimiter()).expect("a string takes any text");
                append(group.stream(), code);
                *code += ") ";
            }
            TokenTree::Punct(mark) if mark.spacing() == Spacing::Joint => code.push(mark.as_char()),
            token => write!(code, "{token} ").expect("a string takes any text"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_code_counts() {
        let code = without_comments("fn f() -> bool { g(\"// a\") && h() }");
        let commented = "//! A module.\n/// A function.\nfn f() -> bool {\n    // Why.\n    g(\"// a\") && h()\n}\n";
        assert_eq!(without_comments(commented), code);
        for other in [
            "fn f() -> bool { g(\"// b\") && h() }",
            "fn f() -> bool { g(\"// a\") & &h() }",
            "fn f() -> bool { g[\"// a\"] && h() }",
        ] {
            assert_ne!(without_comments(other), code);
        }
    }
}
