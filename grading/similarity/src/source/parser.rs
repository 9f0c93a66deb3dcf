//! Cuts tokens into nested statements. A missing brace, parenthesis or semicolon spoils only what is near it.

use std::ops::Range;

use super::declarations::{self, is_type, split_at_commas};
use super::lexer::{Token, is_word};
use super::macros::Code;
use super::{Extent, Lines, Role, Statement};

/// Statements that nest deeper than this are read as if they followed their parent.
const MAX_DEPTH: usize = 200;

fn starts_statement(token: Token) -> bool {
    matches!(
        token,
        b"if" | b"else" | b"for" | b"while" | b"do" | b"switch" | b"case" | b"default"
    ) || is_jump(token)
}

fn is_jump(token: Token) -> bool {
    matches!(token, b"return" | b"break" | b"continue" | b"goto")
}

pub(super) fn is_keyword(token: Token) -> bool {
    starts_statement(token) || is_type(token) || token == b"sizeof"
}

pub(super) fn parse<'a>(code: &Code<'a>, file: usize, out: &mut Vec<Statement<'a>>) -> Vec<Extent> {
    let mut parser = Parser {
        code,
        file,
        at: 0,
        depth: 0,
        out,
        extents: Vec::new(),
    };
    while parser.at < code.tokens.len() {
        if !parser.eat(b"}") {
            parser.statement(None);
        }
    }
    parser.extents
}

struct Parser<'p, 'a> {
    code: &'p Code<'a>,
    file: usize,
    at: usize,
    depth: usize,
    out: &'p mut Vec<Statement<'a>>,
    extents: Vec<Extent>,
}

impl<'a> Parser<'_, 'a> {
    /// The token at this position, or an empty token past the end.
    fn token(&self, at: usize) -> Token<'a> {
        self.code.tokens.get(at).copied().unwrap_or_default()
    }

    fn eat(&mut self, token: &[u8]) -> bool {
        let is_next = self.token(self.at) == token;
        self.at += usize::from(is_next);
        is_next
    }

    fn made(&self, role: Role, parent: Option<usize>, range: Range<usize>) -> Statement<'a> {
        let last = self.code.lines[range.end.max(1) - 1];
        let first = self
            .code
            .lines
            .get(range.start)
            .map_or(last, |&line| line.min(last));
        Statement {
            role,
            parent,
            lines: Lines {
                file: self.file,
                first,
                last,
            },
            tokens: self.code.tokens[range].to_vec(),
            name: None,
            symbols: Vec::new(),
        }
    }

    fn push(&mut self, role: Role, parent: Option<usize>, range: Range<usize>) -> usize {
        self.out.push(self.made(role, parent, range));
        self.out.len() - 1
    }

    fn body(&mut self, parent: usize) {
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            self.statement(Some(parent));
            self.depth -= 1;
        }
    }

    /// Takes at least one token, unless the next is `}`.
    fn statement(&mut self, parent: Option<usize>) {
        let (start, first) = (self.at, self.token(self.at));
        if matches!(first, b"" | b"}") {
            return;
        }
        self.at += 1;
        let made_before = self.out.len();
        match first {
            b";" | b"else" => {}
            b"{" => self.block(parent),
            b"if" => {
                let head = self.head(0);
                let test = self.push(Role::If, parent, head);
                self.body(test);
                if self.eat(b"else") {
                    let other = self.push(Role::Else, Some(test), self.at..self.at);
                    self.body(other);
                }
            }
            b"while" | b"switch" => {
                let role = if first == b"while" {
                    Role::Loop
                } else {
                    Role::Switch
                };
                let head = self.head(0);
                let test = self.push(role, parent, head);
                self.body(test);
            }
            b"do" => {
                let test = self.push(Role::Loop, parent, self.at..self.at);
                self.body(test);
                if self.eat(b"while") {
                    let head = self.head(0);
                    self.out[test] = self.made(Role::Loop, parent, head);
                    self.eat(b";");
                }
                // Macros wrap their statements in `do { } while (0)`, which is no loop.
                if self.out[test].tokens == [b"0"] {
                    let inside = self.out[test + 1..].iter_mut();
                    inside
                        .filter(|it| it.parent == Some(test))
                        .for_each(|it| it.parent = parent);
                }
            }
            b"for" => self.for_loop(parent),
            _ if first == b"case" || is_word(first) && self.token(self.at) == b":" => {
                while !matches!(self.token(self.at), b"" | b":" | b";" | b"{" | b"}") {
                    self.at += 1;
                }
                self.push(Role::Label, parent, start..self.at);
                self.eat(b":");
            }
            _ => self.plain(parent, start),
        }
        if self.out.len() > made_before {
            self.extents.push(Extent {
                statements: made_before..self.out.len(),
                tokens: start..self.at,
            });
        }
    }

    /// Parses a block whose `{` has been consumed.
    fn block(&mut self, parent: Option<usize>) {
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            while self.at < self.code.tokens.len() && !self.eat(b"}") {
                self.statement(parent);
            }
            self.depth -= 1;
        }
    }

    /// What is in the parentheses after a keyword, with at most this many semicolons.
    fn head(&mut self, mut semicolons: usize) -> Range<usize> {
        self.eat(b"(");
        let (start, mut open) = (self.at, 1);
        loop {
            match self.token(self.at) {
                b"(" => open += 1,
                b")" if open == 1 => {
                    self.at += 1;
                    return start..self.at - 1;
                }
                b")" => open -= 1,
                b";" if semicolons > 0 => semicolons -= 1,
                b"" | b";" | b"{" | b"}" => return start..self.at,
                token if starts_statement(token) => return start..self.at,
                _ => {}
            }
            self.at += 1;
        }
    }

    fn for_loop(&mut self, parent: Option<usize>) {
        let head = self.head(2);
        let mut ends = head.clone().filter(|&at| self.token(at) == b";");
        let [first, second] = [(); 2].map(|()| ends.next().unwrap_or(head.end));
        self.simple(parent, head.start..first);
        let test = self.push(Role::Loop, parent, second.min(first + 1)..second);
        self.body(test);
        self.simple(Some(test), head.end.min(second + 1)..head.end);
    }

    /// A function, a record, a jump, a declaration or an expression.
    fn plain(&mut self, parent: Option<usize>, start: usize) {
        self.at = self.end_of_plain(start);
        let (range, code) = (start..self.at, self.code);
        let tokens = &code.tokens[range.clone()];
        let has_body = self.token(self.at) == b"{";
        let open = tokens.iter().position(|&token| token == b"(");
        let is_record = |token: &Token| matches!(*token, b"struct" | b"union" | b"enum");
        match open {
            _ if is_jump(tokens[0]) => drop(self.push(Role::Jump, parent, range)),
            // Inside another function, a function definition means that a brace is missing.
            Some(open) if has_body && open > usize::from(parent.is_some()) => {
                let function = self.push(Role::Function, None, range);
                self.out[function].name = Some(tokens[open - 1]);
                let inside = &tokens[open + 1..];
                for part in
                    split_at_commas(inside.strip_suffix(&[b")".as_slice()]).unwrap_or(inside))
                {
                    let whole = self.made(Role::Parameter, Some(function), start..start + 1);
                    self.out.extend(declarations::split(part, &whole));
                }
                self.body(function);
            }
            None if has_body && tokens.iter().any(is_record) => {
                let record = self.push(Role::Record, parent, range);
                self.body(record);
            }
            _ => self.simple(parent, range),
        }
        if !has_body {
            self.eat(b";");
        }
    }

    fn end_of_plain(&self, start: usize) -> usize {
        // For each open parenthesis or brace, whether it holds a call's arguments.
        let mut open = Vec::new();
        let (mut braces, mut has_value, mut is_whole) = (0, false, false);
        for at in start.. {
            let token = self.token(at);
            let before = if at > start { self.token(at - 1) } else { b"" };
            let ends = match token {
                b"" | b";" => true,
                b"}" => braces == 0,
                b"{" => braces == 0 && before != b"=" && (is_whole || before != b")" || !has_value),
                // Two operands in a row: a semicolon is missing.
                _ => starts_statement(token) || is_whole && open.is_empty() && is_word(token),
            };
            if ends && at > start {
                return at;
            }
            has_value |= matches!(token, b"=" | b"+=" | b"-=" | b"*=" | b"/=" | b"return")
                || !open.is_empty() && token == b"(";
            is_whole = match token {
                b"(" | b"{" => {
                    braces += usize::from(token == b"{");
                    open.push(is_word(before) && !is_keyword(before));
                    false
                }
                b")" | b"}" => {
                    braces -= usize::from(token == b"}");
                    open.pop().unwrap_or(true)
                }
                b"++" | b"--" => is_word(before) && !is_keyword(before),
                [b']' | b'0'..=b'9', ..] => true,
                _ => has_value && is_word(token) && !is_keyword(token),
            };
        }
        unreachable!("the tokens end")
    }

    /// One statement for each name that is declared, or for each operand of a comma.
    fn simple(&mut self, parent: Option<usize>, range: Range<usize>) {
        let whole = self.made(Role::Declaration, parent, range);
        if declarations::is_declaration(&whole.tokens) {
            return self.out.extend(declarations::split(&whole.tokens, &whole));
        }
        for part in split_at_commas(&whole.tokens) {
            self.out
                .push(declarations::like(&whole, Role::Expression, part.to_vec()));
        }
    }
}
