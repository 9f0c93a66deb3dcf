//! Builds the syntax tree from tokens, by recursive descent.

mod expression;

use crate::error::SyntaxError;
use crate::lexer::{Token, TokenKind, tokens};
use crate::syntax::{Command, CommandKind, Notation, Rounds, Variable};
use crate::work::Work;

/// How deep blocks, parentheses and indices may nest. It bounds every recursion over the tree.
pub(crate) const MAX_DEPTH: usize = 64;

type Parsed<T> = Result<T, SyntaxError>;

struct Parser {
    tokens: Vec<Token>,
    at: usize,
    depth: usize,
    /// The number of operators in the current command. It is limited because a chain such as
    /// `a + b + c` gives a tree as deep as the chain is long.
    operators: usize,
    /// The budget for constant folding.
    work: Work,
}

pub(crate) fn parse(text: &[u8]) -> Parsed<Vec<Command>> {
    let mut parser = Parser {
        tokens: tokens(text)?,
        at: 0,
        depth: 0,
        operators: 0,
        work: Work::for_input(0),
    };
    let commands = parser.block()?;
    match parser.peek() {
        // An empty grammar accepts only the empty input, so every proof would cover that input
        // alone.
        end if end.kind == TokenKind::End && commands.is_empty() => Err(end.error(
            "the grammar has no command; describe the input, or write `EOF` if there is none",
        )),
        end if end.kind == TokenKind::End => Ok(commands),
        stray => Err(stray.error(format!(
            "this `{}` belongs to no block; remove it",
            stray.word()
        ))),
    }
}

impl Parser {
    fn peek(&self) -> &Token {
        &self.tokens[self.at]
    }

    fn take(&mut self) -> Token {
        let token = self.peek().clone();
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        token
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.peek().word() == word;
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, word: &str) -> Parsed<()> {
        if self.eat(word) {
            Ok(())
        } else {
            Err(self.peek().unexpected(&format!("`{word}`")))
        }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return Err(self.peek().error(format!(
                "this is nested more than {MAX_DEPTH} deep; flatten it"
            )));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn parenthesized<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect("(")?;
        let parsed = parse(self)?;
        self.expect(")")?;
        Ok(parsed)
    }

    fn before_comma<T>(&mut self, parse: fn(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let parsed = parse(self)?;
        self.expect(",")?;
        Ok(parsed)
    }

    fn optional<T>(&mut self, parse: fn(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.eat(",").then(|| parse(self)).transpose()
    }

    fn list<T>(&mut self, parse: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![parse(self)?];
        while let Some(item) = self.optional(parse)? {
            items.push(item);
        }
        Ok(items)
    }

    fn name(&mut self) -> Parsed<String> {
        let token = self.take();
        match token.kind {
            TokenKind::Name(name) => Ok(name),
            _ => Err(token.unexpected("a variable's name, in lower case")),
        }
    }

    fn variable(&mut self) -> Parsed<Variable> {
        let mut variable = Variable {
            name: self.name()?,
            indices: Vec::new(),
        };
        if self.eat("[") {
            variable.indices = self.list(Self::expr)?;
            self.expect("]")?;
        }
        Ok(variable)
    }

    fn block(&mut self) -> Parsed<Vec<Command>> {
        let mut commands = Vec::new();
        while self.peek().kind != TokenKind::End && !matches!(self.peek().word(), "END" | "ELSE") {
            commands.push(self.command()?);
        }
        Ok(commands)
    }

    fn command(&mut self) -> Parsed<Command> {
        let first = self.take();
        self.operators = 0;
        let kind = match first.word() {
            "SPACE" => CommandKind::Space,
            "NEWLINE" => CommandKind::Newline,
            "EOF" => CommandKind::Eof,
            "REP" | "REPI" | "WHILE" | "WHILEI" => self.repetition(&first)?,
            "IF" => self.choice(&first)?,
            word => {
                let arguments = Self::arguments(word).ok_or_else(|| {
                    first.unexpected(
                        "a command (SPACE, NEWLINE, EOF, INT, FLOAT, FLOATP, STRING, REGEX, ASSERT, SET, UNSET, \
                         REP, REPI, WHILE, WHILEI or IF)",
                    )
                })?;
                self.parenthesized(arguments)?
            }
        };
        Ok(Command {
            part: 0,
            line: first.line,
            column: first.column,
            kind,
        })
    }

    /// The parser for the arguments of a command that has no body.
    fn arguments(command: &str) -> Option<fn(&mut Self) -> Parsed<CommandKind>> {
        Some(match command {
            "INT" => |parser| {
                Ok(CommandKind::Int {
                    min: parser.before_comma(Self::expr)?,
                    max: parser.expr()?,
                    into: parser.optional(Self::variable)?,
                })
            },
            "FLOAT" => |parser| parser.float(false),
            "FLOATP" => |parser| parser.float(true),
            "STRING" => |parser| parser.expr().map(CommandKind::String),
            "REGEX" => |parser| {
                Ok(CommandKind::Regex {
                    pattern: parser.expr()?,
                    into: parser.optional(Self::variable)?,
                })
            },
            "ASSERT" => |parser| parser.test().map(CommandKind::Assert),
            "SET" => |parser| {
                let assignments = parser.list(|parser| {
                    let variable = parser.variable()?;
                    parser.expect("=")?;
                    Ok((variable, parser.expr()?))
                });
                assignments.map(CommandKind::Set)
            },
            "UNSET" => |parser| parser.list(Self::name).map(CommandKind::Unset),
            _ => return None,
        })
    }

    fn float(&mut self, counts_decimals: bool) -> Parsed<CommandKind> {
        let (min, max) = (self.before_comma(Self::expr)?, self.expr()?);
        let mut decimals = None;
        if counts_decimals {
            self.expect(",")?;
            decimals = Some(Box::new((self.before_comma(Self::expr)?, self.expr()?)));
        }
        let into = self.optional(Self::variable)?;
        let notation = self.optional(|parser| {
            let token = parser.take();
            match token.word() {
                "FIXED" => Ok(Notation::Fixed),
                "SCIENTIFIC" => Ok(Notation::Scientific),
                _ => Err(token.unexpected("`FIXED` or `SCIENTIFIC`")),
            }
        })?;
        Ok(CommandKind::Float {
            min,
            max,
            decimals,
            into,
            notation: notation.unwrap_or(Notation::Any),
        })
    }

    fn repetition(&mut self, first: &Token) -> Parsed<CommandKind> {
        self.expect("(")?;
        let counter = first
            .word()
            .ends_with('I')
            .then(|| self.before_comma(Self::variable))
            .transpose()?;
        let rounds = if first.word().starts_with("REP") {
            Rounds::Count(self.expr()?)
        } else {
            Rounds::While(self.test()?)
        };
        let separator = self.optional(|parser| match parser.peek().word() {
            "REP" | "REPI" | "WHILE" | "WHILEI" | "IF" => {
                Err(parser.peek().unexpected("a separator such as `SPACE`"))
            }
            _ => parser.command().map(Box::new),
        })?;
        self.expect(")")?;
        let body = self.nested(Self::block)?;
        self.close(first)?;
        Ok(CommandKind::Loop {
            counter,
            rounds,
            separator,
            body,
        })
    }

    fn choice(&mut self, first: &Token) -> Parsed<CommandKind> {
        let condition = self.parenthesized(Self::test)?;
        let then = self.nested(Self::block)?;
        let otherwise = if self.eat("ELSE") {
            self.nested(Self::block)?
        } else {
            Vec::new()
        };
        self.close(first)?;
        Ok(CommandKind::If {
            condition,
            then,
            otherwise,
        })
    }

    fn close(&mut self, opener: &Token) -> Parsed<()> {
        if self.peek().kind == TokenKind::End {
            return Err(opener.error(format!(
                "this `{}` is never closed; add `END` after its body",
                opener.word()
            )));
        }
        self.expect("END")
    }
}
