//! Moves the attributes in `struct __attribute__((packed)) tag { ... }` to after the closing brace.
//! They mean the same there, and that is the only place where lang-c accepts them.

/// The words and the other characters outside literals and directives, each with its offset.
fn tokens(text: &str) -> Vec<(usize, &str)> {
    let is_in_word = |it: char| it.is_ascii_alphanumeric() || it == '_';
    let (mut tokens, mut offset) = (Vec::new(), 0);
    while let Some(first) = text[offset..].chars().next() {
        let rest = &text[offset..];
        let mut is_escaped = true;
        let closes = |it: char| {
            let closes = it == first && !is_escaped;
            is_escaped = it == '\\' && !is_escaped;
            closes
        };
        let length = match first {
            '#' => rest.find('\n'),
            '"' | '\'' => rest.find(closes).map(|end| end + 1),
            _ if is_in_word(first) => rest.find(|it| !is_in_word(it)),
            _ => Some(first.len_utf8()),
        };
        let token = &rest[..length.unwrap_or(rest.len())];
        if first != '#' && !first.is_whitespace() {
            tokens.push((offset, token));
        }
        offset += token.len();
    }
    tokens
}

/// The position of the bracket that closes the one at `open`.
fn closing(tokens: &[(usize, &str)], open: usize) -> Option<usize> {
    let mut depth = 0;
    let distance = tokens.get(open..)?.iter().position(|(_, token)| {
        depth += i32::from(matches!(*token, "(" | "{")) - i32::from(matches!(*token, ")" | "}"));
        depth == 0
    });
    Some(open + distance?)
}

pub(super) fn move_after_braces(text: String) -> String {
    let tokens = tokens(&text);
    let is = |position: usize, wanted: &[&str]| {
        tokens
            .get(position)
            .is_some_and(|(_, it)| wanted.contains(it))
    };
    // Each edit replaces a range of the text.
    let mut edits = Vec::new();
    for keyword in (0..tokens.len()).filter(|&it| is(it, &["struct", "union", "enum"])) {
        let mut next = keyword + 1;
        while is(next, &["__attribute__", "__attribute"]) {
            next = closing(&tokens, next + 1).map_or(tokens.len(), |end| end + 1);
        }
        let open = (next..next + 2)
            .find(|&it| is(it, &["{"]))
            .filter(|_| next > keyword + 1);
        let Some(close) = open.and_then(|open| closing(&tokens, open)) else {
            continue;
        };
        let attributes = &tokens[keyword + 1..next];
        // Two tokens are joined only where they were, as in `<<`.
        let spaced = |(position, &(start, token)): (usize, &(usize, &str))| {
            let is_joined = tokens[keyword + position + 2].0 == start + token.len();
            format!("{token}{}", if is_joined { "" } else { " " })
        };
        let moved: String = attributes.iter().enumerate().map(spaced).collect();
        edits.extend(
            (attributes.iter()).map(|&(start, token)| (start..start + token.len(), " ".to_owned())),
        );
        let after = tokens[close].0 + 1;
        edits.push((after..after, moved + " "));
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in edits {
        // Edits overlap only if an attribute itself defines a struct with an attribute.
        let Some(kept) = text.get(copied..range.start) else {
            return text;
        };
        result.extend([kept, &replacement]);
        copied = range.end;
    }
    result + &text[copied..]
}
