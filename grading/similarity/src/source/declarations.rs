//! Takes `int a = 0, *b;` apart, so that it does not matter where and with what a variable is declared.

use super::lexer::{Token, is_word};
use super::{Role, Statement};

/// No real C type has more words. The limit keeps its copies, one for each name, small.
const MAX_TYPE_WORDS: usize = 8;

pub(super) fn is_qualifier(token: Token) -> bool {
    matches!(
        token,
        b"const"
            | b"static"
            | b"inline"
            | b"register"
            | b"volatile"
            | b"extern"
            | b"auto"
            | b"typedef"
            | b"restrict"
    )
}

pub(super) fn is_type(token: Token) -> bool {
    is_qualifier(token)
        || matches!(
            token,
            b"void"
                | b"char"
                | b"short"
                | b"int"
                | b"long"
                | b"float"
                | b"double"
                | b"signed"
                | b"unsigned"
                | b"bool"
                | b"_Bool"
                | b"size_t"
                | b"struct"
                | b"union"
                | b"enum"
        )
}

pub(super) fn is_declaration(tokens: &[Token]) -> bool {
    match tokens {
        [first, ..] if is_type(first) => true,
        // `a * b` is taken for a declaration, since nobody discards a product.
        [first, second, ..] => is_word(first) && (is_word(second) || *second == b"*"),
        _ => false,
    }
}

/// The parts that are not empty, between the commas that no bracket encloses.
pub(super) fn split_at_commas<'t, 'a>(
    tokens: &'t [Token<'a>],
) -> impl Iterator<Item = &'t [Token<'a>]> {
    let mut open = 0usize;
    let parts = tokens.split(move |&token| {
        match token {
            b"(" | b"[" | b"{" => open += 1,
            b")" | b"]" | b"}" => open = open.saturating_sub(1),
            _ => {}
        }
        token == b"," && open == 0
    });
    parts.filter(|part| !part.is_empty())
}

/// Makes a statement with the parent and the lines of `whole`.
pub(super) fn like<'a>(whole: &Statement<'a>, role: Role, tokens: Vec<Token<'a>>) -> Statement<'a> {
    Statement {
        role,
        parent: whole.parent,
        lines: whole.lines,
        tokens,
        name: None,
        symbols: Vec::new(),
    }
}

/// Splits a declaration into one statement per name, with the role of `whole`. Each is followed by
/// an assignment of its initializer, if it has one.
pub(super) fn split<'a>(tokens: &[Token<'a>], whole: &Statement<'a>) -> Vec<Statement<'a>> {
    let (mut length, mut is_named) = (0, false);
    while let Some(&token) = tokens.get(length).filter(|_| length < MAX_TYPE_WORDS)
        && (is_type(token) || is_word(token) && !is_named)
    {
        is_named |= !is_qualifier(token) && !matches!(token, b"struct" | b"union" | b"enum");
        length += 1;
    }
    let (base, declarators) = tokens.split_at(length);
    let mut statements = Vec::new();
    for part in split_at_commas(declarators) {
        let equals = part.iter().position(|&token| token == b"=");
        let (declarator, value) = part.split_at(equals.unwrap_or(part.len()));
        let name = declarator
            .iter()
            .position(|token| is_word(token) && !is_type(token));
        let is_prototype = |&at: &usize| declarator.get(at + 1).is_some_and(|&next| next == b"(");
        let Some(name) = name.filter(|at| !is_prototype(at)).map(|at| declarator[at]) else {
            continue;
        };
        statements.push(Statement {
            name: Some(name),
            ..like(whole, whole.role, [base, declarator].concat())
        });
        if !value.is_empty() {
            statements.push(like(whole, Role::Expression, [&[name], value].concat()));
        }
    }
    statements
}
