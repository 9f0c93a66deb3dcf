//! Parses a unit with lang-c, after rewriting the few forms that gcc accepts and lang-c does not.
//!
//! No rewrite adds or removes a line, so every node keeps its line number.

mod attribute;

use lang_c::ast::TranslationUnit;
use lang_c::driver::{Config, SyntaxError, parse_preprocessed};

use crate::source::LineMap;
use crate::{Unit, Unsupported};

const MAX_BYTES: usize = 4 << 20;
const MAX_NESTING: usize = 200;
const MAX_REPAIRS: usize = 100;

/// Stands for the missing operand of `a ?: b`.
pub(crate) const OMITTED_OPERAND: &str = "__proofmark_omitted";

pub struct Parsed {
    pub text: String,
    pub tree: TranslationUnit,
    pub map: LineMap,
}

pub fn parse(unit: &Unit) -> Result<Parsed, Unsupported> {
    let refuse = |what: &str, text: &str, offset| LineMap::new(text).unsupported(what, offset);
    if unit.text.len() > MAX_BYTES {
        return Err(refuse(
            "more than 4 MiB of preprocessed source",
            &unit.text[..unit.text.floor_char_boundary(MAX_BYTES)],
            MAX_BYTES,
        ));
    }
    let text = respell(&unit.text)
        .map_err(|offset| refuse("brackets nested more than 200 deep", &unit.text, offset))?;
    let config = Config::with_gcc();
    let mut attempt = parse_preprocessed(&config, attribute::move_after_braces(text));
    for _ in 0..MAX_REPAIRS {
        let Err(error) = &attempt else { break };
        let retries = repairs(error).map(|(offset, addition)| {
            let mut text = error.source.clone();
            text.insert_str(offset, addition);
            (
                parse_preprocessed(&config, text),
                error.offset + addition.len(),
            )
        });
        let Some((further, _)) = { retries }.find(|(retry, before)| {
            retry
                .as_ref()
                .err()
                .is_none_or(|error| error.offset > *before)
        }) else {
            break;
        };
        attempt = further;
    }
    match attempt {
        Ok(parse) => Ok(Parsed {
            map: LineMap::new(&parse.source),
            text: parse.source,
            tree: parse.unit,
        }),
        Err(error) => Err(refuse(
            "syntax that the analysis cannot parse",
            &error.source,
            error.offset,
        )),
    }
}

/// Insertions that may get past a syntax error in a source that gcc accepted.
fn repairs(error: &SyntaxError) -> impl Iterator<Item = (usize, &'static str)> {
    let (before, after) = error.source.split_at(error.offset);
    let name = before
        .trim_end()
        .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_')
        .len();
    let label = before
        .rfind(':')
        .filter(|&colon| !before[colon..].contains([';', '{', '}']));
    let omitted = (before.trim_end().ends_with('?') && after.starts_with(':'))
        .then_some((error.offset, OMITTED_OPERAND));
    let statement_after_label = label.map(|colon| (colon + 1, ";"));
    let implicit_int = [(error.offset, " int "), (name, " int ")];
    omitted
        .into_iter()
        .chain(statement_after_label)
        .chain(implicit_int)
}

/// Spells escapes and digraphs as lang-c expects. Fails with the offset at which brackets nest too deep.
fn respell(text: &str) -> Result<String, usize> {
    let mut out = String::with_capacity(text.len());
    let (mut quote, mut depth, mut directive) = (None, 0usize, false);
    let mut characters = text.char_indices().peekable();
    while let Some((offset, mut character)) = characters.next() {
        if quote.is_none() && !directive {
            let next = characters.peek().map(|&(_, next)| next);
            let digraph = [
                ('<', '%', '{'),
                ('%', '>', '}'),
                ('<', ':', '['),
                (':', '>', ']'),
            ]
            .into_iter()
            .find(|&(first, second, _)| (first, Some(second)) == (character, next));
            if let Some((.., meaning)) = digraph {
                character = meaning;
                characters.next();
            }
        }
        match (quote, character) {
            (_, '\n') => (quote, directive) = (None, false),
            _ if directive => {}
            (None, '#') => directive = true,
            (None, '"' | '\'') => quote = Some(character),
            (None, '(' | '[' | '{') if depth == MAX_NESTING => return Err(offset),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth = depth.saturating_sub(1),
            (Some(open), _) if open == character => quote = None,
            (Some(_), '\\') => {
                match characters.next().map(|(_, escaped)| escaped) {
                    Some('e' | 'E') => out.push_str("\\033"),
                    Some(escaped) if "'\"?\\abfnrtvxuU01234567".contains(escaped) => {
                        out.extend(['\\', escaped])
                    }
                    // An unknown escape stands for its character. Writing it in octal stops it from
                    // merging with a preceding escape.
                    Some(escaped) => out.push_str(&format!("\\{:03o}", escaped as u32)),
                    None => {}
                }
                continue;
            }
            _ => {}
        }
        out.push(character);
    }
    Ok(out)
}
