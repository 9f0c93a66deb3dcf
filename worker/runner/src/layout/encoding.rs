//! Repairs what an editor's encoding does to a source. Every line keeps its number.
//!
//! In Shift-JIS, Big5 and GBK the second byte of a character can be that of a backslash. At the end of a `//` comment it
//! makes gcc skip the next line, and in a string it starts an escape. The encoding is not guessed: in a file that is not
//! UTF-8, such a byte is only taken for part of a character where a backslash would make no sense.

/// What may follow a backslash in a literal.
const ESCAPES: &[u8] = b"'\"?\\abefnrtvxuU01234567\r\n";
/// MS-DOS editors end a file with it, and compilers on Windows stop there.
const END_OF_FILE_MARK: u8 = 0x1a;

pub(super) fn without_end_of_file_mark(mut text: &[u8]) -> &[u8] {
    while let [rest @ .., END_OF_FILE_MARK] = text {
        text = rest;
    }
    text
}

/// Repairs a text in which the second byte of a character acts as a backslash. Returns `None` if nothing needs repair.
pub(super) fn without_false_backslashes(text: &[u8]) -> Option<Vec<u8>> {
    if str::from_utf8(text).is_ok() {
        return None;
    }
    let (mut repaired, mut rest) = (Vec::with_capacity(text.len()), text);
    while !rest.is_empty() {
        let length = match rest {
            [b'/', b'/', ..] => line_comment(rest, &mut repaired),
            [b'"', ..] => string(rest, &mut repaired),
            _ => {
                let length = other_token(rest);
                repaired.extend(&rest[..length]);
                length
            }
        };
        rest = &rest[length..];
    }
    (repaired != text).then_some(repaired)
}

fn line_length(text: &[u8]) -> usize {
    let end = text.iter().position(|byte| b"\r\n".contains(byte));
    end.unwrap_or(text.len())
}

fn line_comment(text: &[u8], repaired: &mut Vec<u8>) -> usize {
    let (comment, rest) = text.split_at(line_length(text));
    repaired.extend(comment);
    let line_end = if rest.starts_with(b"\r\n") { 2 } else { 1 };
    let following = rest.get(line_end..).unwrap_or_default();
    let next_line = following[..line_length(following)].trim_ascii();
    let would_be_lost = !next_line.is_empty() && !next_line.starts_with(b"//");
    match comment.trim_ascii_end() {
        [.., 0x81..=0xfe, b'\\'] if would_be_lost => repaired.push(b'.'),
        _ => {}
    }
    comment.len()
}

fn string(text: &[u8], repaired: &mut Vec<u8>) -> usize {
    repaired.push(b'"');
    let mut at = 1;
    loop {
        match text[at..] {
            [lead @ 0x81..=0xfe, b'\\', next, ..] if is_no_escape(next, &text[at + 3..]) => {
                repaired.extend([lead, b'\\', b'\\']);
                at += 2;
            }
            [b'\\', escaped, ..] => {
                repaired.extend([b'\\', escaped]);
                at += 2;
            }
            [] | [b'\r' | b'\n', ..] => return at,
            [byte, ..] => {
                repaired.push(byte);
                at += 1;
                if byte == b'"' {
                    return at;
                }
            }
        }
    }
}

/// Whether a backslash before `next` would be an unknown escape, or would leave a string of the line without an end.
fn is_no_escape(next: u8, after: &[u8]) -> bool {
    let quotes = || {
        let line = &after[..line_length(after)];
        let is_quote = |at: &usize| line[*at] == b'"' && !line[..*at].ends_with(b"\\");
        (0..line.len()).filter(is_quote).count()
    };
    !ESCAPES.contains(&next) || next == b'"' && quotes() % 2 == 0
}

/// The length of the block comment, character constant or single byte at the start.
fn other_token(text: &[u8]) -> usize {
    match text {
        [b'/', b'*', rest @ ..] => {
            let end = rest.windows(2).position(|pair| pair == b"*/");
            end.map_or(text.len(), |end| end + 4)
        }
        [b'\'', b'\\', _, b'\'', ..] => 4,
        [b'\'', _, b'\'', ..] => 3,
        _ => 1,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_character_is_no_backslash() {
        for (saved, repaired) in [
            (&b"// \x94\\\nf();"[..], &b"// \x94\\.\nf();"[..]),
            (
                b"c = '\"'; // \xa5\\ \r\nf();",
                b"c = '\"'; // \xa5\\ .\r\nf();",
            ),
            (b"f(\"\x95\\\x8e\xa6\");", b"f(\"\x95\\\\\x8e\xa6\");"),
            (b"f(\"\x95\\\", \"a\");", b"f(\"\x95\\\\\", \"a\");"),
        ] {
            assert_eq!(without_false_backslashes(saved).unwrap(), repaired);
        }
    }

    #[test]
    fn a_real_backslash_stays_one() {
        for saved in [
            "// 能\\\nf();".as_bytes(),
            b"// caf\xe9 \\\nf();",
            b"// \x94\\\n\nf();",
            b"f(\"caf\xe9\\n\", \"\\\"caf\xe9\\\"\");",
            b"#define A /* // \xe9*/ caf\xe9\\\n1",
            b"\"\xe9\\",
        ] {
            assert_eq!(without_false_backslashes(saved), None);
        }
    }
}
