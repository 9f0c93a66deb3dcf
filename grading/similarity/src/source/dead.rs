//! Drops the usual padding: code that cannot run, and code whose results nothing uses.
//!
//! Calls, jumps and writes to memory are needed. So is whatever encloses a needed statement, and whatever writes
//! a variable that one mentions. A function that nothing calls stays, since it may be the exercise.

use rustc_hash::FxHashMap;

use super::Symbol::{Fixed, Name};
use super::{Extent, Role, Statement, Token};

/// Removes the tokens of each extent that has no needed statement.
pub(super) fn live<'a>(
    tokens: &[Token<'a>],
    extents: &[Extent],
    needed: &[bool],
) -> Vec<Token<'a>> {
    let mut is_live = vec![true; tokens.len()];
    for extent in extents {
        if !needed[extent.statements.clone()].contains(&true) {
            is_live[extent.tokens.clone()].fill(false);
        }
    }
    let marked = tokens.iter().zip(is_live);
    marked
        .filter_map(|(&token, is_live)| is_live.then_some(token))
        .collect()
}

fn is_never(test: &Statement) -> bool {
    matches!(
        test.tokens[..],
        [b"0" | b"false"] | [b"0" | b"false", b"&&", ..]
    ) && !test.has(b"||")
}

fn reachable(statements: &[Statement]) -> Vec<bool> {
    let mut reachable = Vec::with_capacity(statements.len());
    // For each statement, whether its next child can run.
    let mut is_open = Vec::with_capacity(statements.len());
    for statement in statements {
        let runs = statement.parent.is_none_or(|parent| {
            let is_entered = matches!(statement.role, Role::Else | Role::Label);
            let runs = is_open[parent] || is_entered && reachable[parent];
            is_open[parent] = runs && statement.role != Role::Jump;
            runs
        });
        let is_test = matches!(statement.role, Role::If | Role::Loop);
        reachable.push(runs);
        is_open.push(runs && !(is_test && is_never(statement)));
    }
    reachable
}

fn is_assignment(token: &[u8]) -> bool {
    matches!(token, b"++" | b"--")
        || token.ends_with(b"=") && !matches!(token, b"==" | b"!=" | b"<=" | b">=")
}

/// The variable that a statement declares or assigns, if it does nothing else.
fn only_written(statement: &Statement) -> Option<u32> {
    match (statement.role, &statement.symbols[..]) {
        (Role::Declaration, _) => {
            let symbols = statement
                .symbols
                .iter()
                .take_while(|&&symbol| symbol != Fixed(b"["));
            symbols
                .filter_map(|symbol| {
                    if let Name(name) = symbol {
                        Some(*name)
                    } else {
                        None
                    }
                })
                .last()
        }
        (Role::Expression, [Name(name), Fixed(operator), ..])
            if is_assignment(operator) && effects(statement) == 1 =>
        {
            Some(*name)
        }
        _ => None,
    }
}

fn effects(statement: &Statement) -> usize {
    statement.calls().count()
        + statement
            .tokens
            .iter()
            .filter(|token| is_assignment(token))
            .count()
}

pub(super) fn needed(statements: &[Statement]) -> Vec<bool> {
    let reachable = reachable(statements);
    let mut writers = FxHashMap::<_, Vec<_>>::default();
    let mut work = Vec::new();
    for (at, statement) in statements
        .iter()
        .enumerate()
        .filter(|&(at, _)| reachable[at])
    {
        match (only_written(statement), statement.role) {
            (Some(name), _) => writers.entry(name).or_default().push(at),
            (_, Role::If | Role::Else | Role::Loop | Role::Switch | Role::Expression)
                if effects(statement) == 0 => {}
            _ => work.push(at),
        }
    }
    let mut needed = vec![false; statements.len()];
    while let Some(at) = work.pop() {
        if !std::mem::replace(&mut needed[at], true) {
            work.extend(statements[at].parent);
            work.extend(
                statements[at]
                    .names()
                    .filter_map(|name| writers.remove(&name))
                    .flatten(),
            );
        }
    }
    needed
}
