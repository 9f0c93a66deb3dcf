//! Drops directives and expands a submission's own macros, which could otherwise hide copied code.
//!
//! This is no preprocessor: a macro holds in all of the submission's files, and nothing is pasted.

use std::collections::BTreeMap;

use super::MAX_TOKENS;
use super::lexer::{Lexer, Piece, Token, is_word};

const MAX_DEPTH: usize = 16;

struct Macro<'a> {
    /// Each parameter's position. `None` where the macro takes no parentheses.
    parameters: Option<BTreeMap<Token<'a>, usize>>,
    body: Vec<Token<'a>>,
}

/// One file's tokens, and the line of each. What a macro gives is on the line that uses it.
#[derive(Default)]
pub(super) struct Code<'a> {
    pub tokens: Vec<Token<'a>>,
    pub lines: Vec<u32>,
}

pub(super) fn expanded<'a>(files: &[&'a [u8]]) -> Vec<Code<'a>> {
    let mut macros = BTreeMap::new();
    let mut room = MAX_TOKENS;
    let plain: Vec<_> = files
        .iter()
        .map(|file| code(file, &mut macros, &mut room))
        .collect();
    let mut expander = Expander {
        macros: &macros,
        active: Vec::new(),
        room: MAX_TOKENS,
    };
    let expand = |plain: &Code<'a>| {
        let (mut out, mut at) = (Code::default(), 0);
        while let Some(&line) = plain.lines.get(at) {
            at += expander.expand_first(&plain.tokens[at..], 0, &mut out.tokens);
            out.lines.resize(out.tokens.len(), line);
        }
        out
    };
    plain.iter().map(expand).collect()
}

fn code<'a>(
    file: &'a [u8],
    macros: &mut BTreeMap<Token<'a>, Macro<'a>>,
    room: &mut usize,
) -> Code<'a> {
    let mut lexer = Lexer::new(file);
    let mut code = Code::default();
    // The number of open conditionals from an `#if 0` on.
    let mut disabled = 0;
    while !lexer.rest.is_empty() && *room > 0 {
        let (mut line, mut numbers) = (Vec::new(), Vec::new());
        let mut has_parameters = false;
        while let Some((piece, token)) = lexer
            .next()
            .filter(|&(piece, _)| piece != Piece::Break && line.len() < *room)
        {
            if piece == Piece::Code {
                line.push(token);
                numbers.push(lexer.line);
                has_parameters |= line.len() == 3 && lexer.rest.starts_with(b"(");
            }
        }
        if disabled == 0 {
            *room -= line.len();
        }
        match line[..] {
            [b"#", b"if", b"0"] => disabled += 1,
            [b"#", b"if" | b"ifdef" | b"ifndef", ..] if disabled > 0 => disabled += 1,
            [b"#", b"endif", ..] if disabled > 0 => disabled -= 1,
            [b"#", b"else" | b"elif", ..] if disabled == 1 => disabled = 0,
            _ if disabled > 0 => {}
            [b"#", b"define", name, ref rest @ ..] => {
                let head = rest
                    .iter()
                    .position(|&token| token == b")")
                    .filter(|_| has_parameters);
                let parameters = head.map(|end| {
                    rest[..end]
                        .iter()
                        .copied()
                        .filter(|token| is_word(token))
                        .zip(0..)
                        .collect()
                });
                macros.insert(
                    name,
                    Macro {
                        parameters,
                        body: rest[head.map_or(0, |end| end + 1)..].to_vec(),
                    },
                );
            }
            [b"#", ..] => {}
            _ => {
                code.tokens.extend(line);
                code.lines.extend(numbers);
            }
        }
    }
    code
}

struct Expander<'m, 'a> {
    macros: &'m BTreeMap<Token<'a>, Macro<'a>>,
    /// The macros being expanded, which do not expand again.
    active: Vec<Token<'a>>,
    /// The number of tokens that expansion may still read or produce. After that, macros stay as
    /// they are written.
    room: usize,
}

impl<'a> Expander<'_, 'a> {
    fn expand(&mut self, mut tokens: &[Token<'a>], depth: usize, out: &mut Vec<Token<'a>>) {
        while !tokens.is_empty() {
            tokens = &tokens[self.expand_first(tokens, depth, out)..];
        }
    }

    /// Expands the first token, and returns the number of tokens consumed, including any arguments.
    fn expand_first(
        &mut self,
        tokens: &[Token<'a>],
        depth: usize,
        out: &mut Vec<Token<'a>>,
    ) -> usize {
        let (name, rest) = (tokens[0], &tokens[1..]);
        let usable = self
            .macros
            .get(name)
            .filter(|_| depth < MAX_DEPTH && !self.active.contains(&name));
        let Some((body, used)) = usable.and_then(|it| self.substituted(it, rest, depth)) else {
            out.push(name);
            return 1;
        };
        self.active.push(name);
        self.expand(&body, depth + 1, out);
        self.active.pop();
        1 + used
    }

    fn spend(&mut self, tokens: usize) -> Option<()> {
        self.room = self.room.saturating_sub(tokens);
        (self.room > 0).then_some(())
    }

    /// Substitutes the arguments at the start of `after` into the body. Also returns the number of
    /// tokens that they take up.
    fn substituted(
        &mut self,
        definition: &Macro<'a>,
        after: &[Token<'a>],
        depth: usize,
    ) -> Option<(Vec<Token<'a>>, usize)> {
        self.spend(definition.body.len())?;
        let Some(parameters) = &definition.parameters else {
            return Some((definition.body.clone(), 0));
        };
        let (arguments, used) = self.arguments(after, depth)?;
        let mut body = Vec::new();
        for token in &definition.body {
            match parameters
                .get(token)
                .and_then(|&position| arguments.get(position))
            {
                Some(argument) => {
                    self.spend(argument.len())?;
                    body.extend(argument);
                }
                None => body.push(*token),
            }
        }
        Some((body, used))
    }

    fn arguments(
        &mut self,
        tokens: &[Token<'a>],
        depth: usize,
    ) -> Option<(Vec<Vec<Token<'a>>>, usize)> {
        let (mut arguments, mut start, mut open) = (Vec::new(), 1, 0);
        for (at, &token) in tokens.iter().enumerate() {
            self.spend(1)?;
            match token {
                b"(" => open += 1,
                _ if at == 0 => return None,
                b"," | b")" if open == 1 => {
                    let mut argument = Vec::new();
                    self.expand(&tokens[start..at], depth + 1, &mut argument);
                    arguments.push(argument);
                    start = at + 1;
                    if token == b")" {
                        return Some((arguments, start));
                    }
                }
                b")" => open -= 1,
                _ => {}
            }
        }
        None
    }
}
