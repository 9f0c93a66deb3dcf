//! Cuts code into statements, and removes from them what costs a copier nothing to change.

use std::collections::{BTreeMap, BTreeSet};

use super::lexer::{Token, is_word};

const KEYWORDS: [&[u8]; 17] = [
    b"break",
    b"case",
    b"continue",
    b"default",
    b"do",
    b"enum",
    b"goto",
    b"if",
    b"return",
    b"sizeof",
    b"struct",
    b"switch",
    b"typedef",
    b"union",
    b"void",
    b"char",
    b"while",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Symbol<'a> {
    /// Chosen by the author. Only whether two are the same may matter.
    Name(Token<'a>),
    Fixed(Token<'a>),
}

pub(super) type Statement<'a> = Vec<Symbol<'a>>;

/// The statements of each function or other top-level item, so that their order does not matter.
pub(super) fn items<'a>(files: &[Vec<Token<'a>>]) -> Vec<Vec<Statement<'a>>> {
    let library = library_calls(files);
    let mut items = Vec::new();
    for tokens in files {
        let (mut item, mut depth) = (Vec::new(), 0usize);
        for statement in statements(tokens) {
            item.push(normalized(statement, &library));
            match statement.last().copied() {
                Some(b"{") => depth += 1,
                Some(b"}") => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth == 0 {
                items.push(std::mem::take(&mut item));
            }
        }
        items.push(item);
    }
    drop_unread(&mut items);
    items
        .iter_mut()
        .for_each(|item| item.retain(|statement| !statement.is_empty()));
    items
}

/// Cuts after `;`, after braces, and after the head of an `if` or a loop, where braces are optional.
fn statements<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = &'t [Token<'a>]> {
    let mut head: Option<usize> = None;
    tokens.split_inclusive(move |&token| {
        match (token, &mut head) {
            (b"if" | b"for" | b"while" | b"switch", _) => head = Some(0),
            (b"(", Some(open)) => *open += 1,
            (b")", Some(open @ 2..)) => *open -= 1,
            (b")", Some(_)) | (b"{" | b"}", _) => {
                head = None;
                return true;
            }
            _ => {}
        }
        token == b";"
    })
}

/// The functions that are called and never declared. A copier cannot rename those.
fn library_calls<'a>(files: &[Vec<Token<'a>>]) -> BTreeSet<Token<'a>> {
    let (mut called, mut declared) = (BTreeSet::new(), BTreeSet::new());
    for tokens in files {
        let mut depth = 0usize;
        for (at, &token) in tokens.iter().enumerate().skip(1) {
            let before = tokens[at - 1];
            match token {
                b"{" => depth += 1,
                b"}" => depth = depth.saturating_sub(1),
                b"(" if depth > 0 && is_word(before) => drop(called.insert(before)),
                _ if depth == 0 => drop(declared.insert(before)),
                _ => {}
            }
        }
    }
    &called - &declared
}

fn normalized<'a>(tokens: &[Token<'a>], library: &BTreeSet<Token<'a>>) -> Statement<'a> {
    let mut statement = Vec::new();
    for &token in tokens {
        let fixed: Token = match token {
            b";" | b"{" | b"}" | b"(" | b")" | b"!" | b"else" | b"for" | b"while" => continue,
            b"const" | b"static" | b"inline" | b"register" | b"signed" | b"unsigned"
            | b"volatile" => continue,
            b"int" | b"long" | b"short" | b"bool" | b"size_t" => b"int",
            b"float" | b"double" => b"float",
            b"<" | b"<=" | b">" | b">=" => b"<",
            b"==" | b"!=" => b"==",
            b"false" | b"NULL" | b"'\\0'" | b"EXIT_SUCCESS" => b"0",
            b"true" | b"EXIT_FAILURE" => b"1",
            _ if is_word(token) && !KEYWORDS.contains(&token) && !library.contains(token) => {
                statement.push(Symbol::Name(token));
                continue;
            }
            _ => token,
        };
        statement.push(Symbol::Fixed(fixed));
    }
    with_one_spelling_of_steps(statement)
}

/// `++i`, `i += 1` and `i = i + 1` become `i++`, and `x = x + y` becomes `x += y`.
fn with_one_spelling_of_steps(mut statement: Statement) -> Statement {
    use Symbol::{Fixed, Name};
    if let [target @ Name(_), Fixed(b"="), again, Fixed(operator), _, ..] = statement[..]
        && target == again
        && let Some(compound) = [b"+=", b"-=", b"*=", b"/=", b"%="]
            .iter()
            .find(|compound| compound[..1] == *operator)
    {
        statement.splice(1..4, [Fixed(*compound)]);
    }
    match statement[..] {
        [Fixed(b"++"), name @ Name(_)] | [name, Fixed(b"+="), Fixed(b"1")] => {
            vec![name, Fixed(b"++")]
        }
        [Fixed(b"--"), name @ Name(_)] | [name, Fixed(b"-="), Fixed(b"1")] => {
            vec![name, Fixed(b"--")]
        }
        _ => statement,
    }
}

/// The variable that a statement declares or assigns, if it does nothing else.
fn only_written<'a>(statement: &Statement<'a>) -> Option<Token<'a>> {
    use Symbol::{Fixed, Name};
    let rest = match &statement[..] {
        [Fixed(b"int" | b"float" | b"char"), rest @ ..] => rest,
        all => all,
    };
    match rest {
        _ if rest.contains(&Fixed(b",")) => None,
        [Name(name)] if rest.len() < statement.len() => Some(name),
        [
            Name(name),
            Fixed(b"=" | b"+=" | b"-=" | b"*=" | b"/=" | b"%=" | b"++" | b"--"),
            ..,
        ] => Some(name),
        _ => None,
    }
}

/// Empties the statements that write a variable which nothing else reads: the usual padding.
fn drop_unread(items: &mut [Vec<Statement>]) {
    let mut is_read = BTreeMap::new();
    for statement in items.iter().flatten() {
        let written = only_written(statement);
        for symbol in statement {
            if let Symbol::Name(name) = *symbol {
                *is_read.entry(name).or_insert(false) |= written != Some(name);
            }
        }
    }
    for statement in items.iter_mut().flatten() {
        if only_written(statement).is_some_and(|name| !is_read[name]) {
            statement.clear();
        }
    }
}
