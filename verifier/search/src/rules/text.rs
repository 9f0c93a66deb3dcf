//! Finds the words of C text that has not been preprocessed, and their lines.

#[derive(Clone, Copy, PartialEq)]
enum Token<'t> {
    Word(&'t str),
    /// Any other byte. A literal is its opening quote.
    Sign(u8),
}

pub(super) fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_$".contains(character)
}

/// The length of the literal that `text` starts with. An unclosed one ends with its line.
fn literal_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at).filter(|&&byte| byte != b'\n') {
        at += if byte == b'\\' { 2 } else { 1 };
        if byte == text[0] {
            break;
        }
    }
    at
}

/// The tokens with their offsets, without comments and blanks. A line feed is a token.
fn tokens(text: &str) -> Vec<(usize, Token<'_>)> {
    let (mut tokens, mut at) = (Vec::new(), 0);
    while let Some(rest @ [first, ..]) = text.as_bytes().get(at..) {
        let (length, token) = match rest {
            [b'/', b'/', ..] => (text[at..].find('\n').unwrap_or(rest.len()), None),
            [b'/', b'*', ..] => (text[at + 2..].find("*/").unwrap_or(rest.len()) + 4, None),
            [b' ' | b'\t', ..] => (1, None),
            [b'"' | b'\'', ..] => (literal_length(rest), Some(Token::Sign(*first))),
            _ => match rest.iter().take_while(|&&it| is_in_word(it.into())).count() {
                0 => (1, Some(Token::Sign(*first))),
                length => (length, Some(Token::Word(&text[at..at + length]))),
            },
        };
        tokens.extend(token.map(|token| (at, token)));
        at += length;
    }
    tokens
}

/// The identifiers, keywords and numbers.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    (tokens(text).into_iter()).filter_map(|(_, token)| match token {
        Token::Word(word) => Some(word),
        Token::Sign(_) => None,
    })
}

/// Consecutive lines that no call of a macro reaches out of. The preprocessor may print any of their words on any of
/// these lines.
pub(super) struct LineGroup {
    pub first_line: u32,
    /// Each word with its line. Those of directives are left out.
    pub words: Vec<(String, u32)>,
}

pub(super) fn line_groups(source: &str) -> Vec<LineGroup> {
    let (mut text, mut line_starts) = (String::new(), Vec::new());
    for line in source.replace("\r\n", "\n").split(['\n', '\r']) {
        line_starts.push(text.len());
        match line.trim_end_matches([' ', '\t']).strip_suffix('\\') {
            Some(continued) => text += continued,
            None => text.extend([line, "\n"]),
        }
    }
    let mut groups = Vec::<LineGroup>::new();
    let (mut depth, mut starts_line, mut is_directive) = (0_usize, true, false);
    for (offset, token) in tokens(&text) {
        if token == Token::Sign(b'\n') {
            (starts_line, is_directive) = (true, false);
            continue;
        }
        is_directive |= starts_line && token == Token::Sign(b'#');
        if is_directive {
            continue;
        }
        let line = line_starts.partition_point(|&start| start <= offset) as u32;
        if std::mem::take(&mut starts_line) && depth == 0 && token != Token::Sign(b'(') {
            groups.push(LineGroup {
                first_line: line,
                words: Vec::new(),
            });
        }
        match (token, groups.last_mut()) {
            (Token::Sign(b'('), _) => depth += 1,
            (Token::Sign(b')'), _) => depth = depth.saturating_sub(1),
            (Token::Word(word), Some(group)) => group.words.push((word.into(), line)),
            _ => {}
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_grouped_until_their_parentheses_close() {
        let source =
            "#define A (\r\nf /* g(\n */\n(a, \"h(\\\"\", // é (\n '(', is\\\ndigit);\rb \"é\\é";
        let shown = line_groups(source).into_iter().map(|group| {
            let words = group.words.iter().map(|(it, line)| format!(" {it}@{line}"));
            format!("{}:{}", group.first_line, String::from_iter(words))
        });
        assert_eq!(Vec::from_iter(shown), ["2: f@2 a@4 isdigit@5", "7: b@7"]);
    }
}
