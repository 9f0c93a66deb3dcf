//! Pointer descriptions, such as `array(n, -9, 9)` and `tree(left, right)`.

use proofmark_model::settings::Pointer;

pub const FORMS: &str = "write array(LENGTH), array(LENGTH, MIN, MAX), string, string(MAX_LENGTH), \
                         list(next), dlist(next, prev) or tree(left, right)";

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub fn parse(text: &str) -> Option<Pointer> {
    let (name, arguments) = call(text)?;
    let field = |name: &str| is_identifier(name).then(|| name.to_owned());
    Some(match (name, &arguments[..]) {
        ("array", &[length]) => Pointer::Array {
            length: length.into(),
            range: None,
        },
        ("array", &[length, min, max]) => Pointer::Array {
            length: length.into(),
            range: Some((min.into(), max.into())),
        },
        ("string", []) => Pointer::String { max_length: None },
        ("string", &[most]) => Pointer::String {
            max_length: Some(most.into()),
        },
        ("list", [next]) => Pointer::List { next: field(next)? },
        ("dlist", [next, prev]) if next != prev => Pointer::Dlist {
            next: field(next)?,
            prev: field(prev)?,
        },
        ("tree", [left, right]) if left != right => Pointer::Tree {
            left: field(left)?,
            right: field(right)?,
        },
        _ => return None,
    })
}

/// Splits `name` or `name(a, b)`, whose arguments are C expressions with commas of their own.
pub fn call(text: &str) -> Option<(&str, Vec<&str>)> {
    let Some((name, rest)) = text.split_once('(') else {
        return Some((text.trim(), Vec::new()));
    };
    let inside = rest.trim_end().strip_suffix(')')?;
    let (mut arguments, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    let mut characters = inside.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.checked_sub(1)?,
            ',' if depth == 0 => {
                arguments.push(inside[start..at].trim());
                start = at + 1;
            }
            '\'' => loop {
                match characters.next()?.1 {
                    '\'' => break,
                    '\\' => _ = characters.next(),
                    _ => {}
                }
            },
            _ => {}
        }
    }
    arguments.push(inside[start..].trim());
    (depth == 0 && !arguments.contains(&"")).then_some((name.trim(), arguments))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_c_expressions() {
        let array = Pointer::Array {
            length: "(n + 1) * f(a, b)".into(),
            range: Some(("'\\''".into(), "','".into())),
        };
        assert_eq!(parse(r" array ((n + 1) * f(a, b),'\'', ',') "), Some(array));
    }

    #[test]
    fn malformed_descriptions_are_refused() {
        let texts = "array;array();array(n, 1);array((n);array(n)(m);list(a->b);tree(a, a);set(n)";
        for text in texts.split(';') {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
