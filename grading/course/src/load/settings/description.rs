//! Parses the descriptions in `args` and `returns`, such as `array(n, -9, 9)` and `tree(left, right)`.

use proofmark_model::settings::{ByteClass, Description};

pub const FORMS: &str = "write array(LENGTH), array(LENGTH, MIN, MAX), matrix(ROWS, COLUMNS, MIN, MAX), \
                         string, string(MAX_LENGTH), string(MAX_LENGTH, \"[a-z]\"), strings, \
                         strings(MAX_COUNT, MAX_LENGTH), optional(DESCRIPTION), list(next), dlist(next, prev) \
                         or tree(left, right); a result may also be into(ARGUMENT) or sign";

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub fn parse(text: &str) -> Option<Description> {
    let (name, mut arguments) = call(text)?;
    let field = |name: &str| is_identifier(name).then(|| name.to_owned());
    let pair = |arguments: &[&str]| match *arguments {
        [] => Some(None),
        [first, second] => Some(Some((first.to_owned(), second.to_owned()))),
        _ => None,
    };
    let is_class = |last: &mut &str| name.starts_with("string") && last.starts_with(['"', '[']);
    let class = match arguments.pop_if(is_class) {
        Some(text) => Some(ByteClass::parse(unquoted(text))?),
        None => None,
    };
    Some(match (name, &arguments[..]) {
        ("array", &[length, ref range @ ..]) => Description::Array {
            length: length.into(),
            range: pair(range)?,
        },
        ("matrix", &[rows, columns, ref range @ ..]) => Description::Matrix {
            rows: rows.into(),
            columns: columns.into(),
            range: pair(range)?,
        },
        ("string", [] | [_]) => Description::String {
            max_length: arguments.first().map(|&most| most.into()),
            class,
        },
        ("strings", limits) => Description::Strings {
            limits: pair(limits)?,
            class,
        },
        ("optional", []) => Description::Optional(None),
        ("optional", [inner]) if !inner.starts_with("optional") => {
            Description::Optional(Some(Box::new(parse(inner)?)))
        }
        ("list", [next]) => Description::List { next: field(next)? },
        ("dlist", [next, prev]) if next != prev => Description::Dlist {
            next: field(next)?,
            prev: field(prev)?,
        },
        ("tree", [left, right]) if left != right => Description::Tree {
            left: field(left)?,
            right: field(right)?,
        },
        ("into", [argument]) => Description::Into {
            argument: field(argument)?,
        },
        ("sign", []) => Description::Sign,
        _ => return None,
    })
}

fn unquoted(text: &str) -> &str {
    let inside = text.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
    inside.unwrap_or(text)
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
            '\'' | '"' => loop {
                match characters.next()?.1 {
                    closing if closing == character => break,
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
        let array = Description::Array {
            length: "(n + 1) * f(a, b)".into(),
            range: Some(("'\\''".into(), "','".into())),
        };
        assert_eq!(parse(r" array ((n + 1) * f(a, b),'\'', ',') "), Some(array));
    }

    #[test]
    fn a_description_reads_back_as_it_was_written() {
        let texts = r#"array(n);matrix(r, c);matrix(r, 3, -1, 1);string;string("[a]");strings;sign;into(a);
                       strings(3, n + 1, "[(,' ]");optional;optional(string(9, "[^\"]"));dlist(next, prev)"#;
        for text in texts.split(';').map(str::trim) {
            assert_eq!(parse(text).unwrap().to_string(), text);
        }
    }

    #[test]
    fn a_class_lists_its_bytes() {
        let members = |class: &str| match parse(&format!("string(9, {class})")) {
            Some(Description::String { class, .. }) => ByteClass::members(class.as_ref()),
            other => panic!("{other:?}"),
        };
        assert_eq!(members(r#""[-a-c ]""#), b" -abc");
        assert_eq!(members(r"[\d\xff]"), b"0123456789\xff");
        assert_eq!(members(r#""[^a]""#).len(), 254);
    }

    #[test]
    fn malformed_descriptions_are_refused() {
        let texts = "array;array();array(n, 1);array((n);array(n)(m);list(a->b);tree(a, a);set(n);\
                     matrix(n);matrix(n, n, 1);strings(3);string(3, 4);string(3, \"a\");string(3, \"[z-a]\");\
                     string(3, \"[\\x00]\");string(3, \"[é]\");optional(optional);into(a + 1);sign(a)";
        for text in texts.split(';') {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
