//! What the runs print, as tokens. Equal tokens give equal text, so a common prefix is dropped.

use proofmark_ir::format::{self, Print, Spec, Style};
use proofmark_ir::{Call, Library};
use proofmark_shape::text_of;
use proofmark_symbolic::Spacing;

use super::machine::{Machine, Step};
use super::state::{PROGRAMS, Run, Token, Value};

const BLANK: Token = Token::Byte(b' ');
const NEWLINE: Token = Token::Byte(b'\n');

/// A conversion with no flag, width or precision.
fn plain(style: Style) -> Spec {
    Spec {
        style,
        left: false,
        zeros: false,
        alternate: false,
        sign: None,
        width: 0,
        precision: None,
    }
}

fn bytes(text: Vec<u8>) -> Vec<Token> {
    text.into_iter().map(Token::Byte).collect()
}

impl Token {
    pub fn is_space(self) -> bool {
        self == BLANK || self == NEWLINE
    }
}

impl Run {
    /// Where the next token goes. Nothing is ever inserted before it, other than in the place of a [`Token::Call`].
    pub fn cursor(&self) -> usize {
        self.output.len() - self.later
    }

    fn drop_blanks_at_line_ends(&mut self) {
        while let Some(blank) =
            (self.output[..self.cursor()].windows(2)).position(|pair| pair == [BLANK, NEWLINE])
        {
            self.output.remove(blank);
        }
    }
}

impl Machine<'_, '_> {
    pub fn print(&mut self, function: Library, call: &Call, values: &[Value]) -> Step {
        let tokens = match (function, values) {
            (Library::Printf, _) => self.formatted(call, values),
            (Library::Puts, &[text]) => self.text(text).map(|it| bytes([it, vec![b'\n']].concat())),
            (Library::Putchar, &[byte]) => self.converted(plain(Style::Character), byte),
            (Library::Fflush, [Value::Stdout]) => Some(Vec::new()),
            _ => None,
        };
        let Some(tokens) = tokens else {
            return self.alarm("a library call that is not followed on lists and trees");
        };
        let cursor = self.run().cursor();
        self.run().output.splice(cursor..cursor, tokens);
        Ok(())
    }

    fn text(&self, pointer: Value) -> Option<Vec<u8>> {
        match pointer {
            Value::Global(global) => text_of(&self.code().program.globals[global.index()]),
            _ => None,
        }
    }

    fn formatted(&self, call: &Call, values: &[Value]) -> Option<Vec<Token>> {
        let mut rest = call.arguments.iter().zip(values).skip(1);
        let mut tokens = Vec::new();
        for piece in format::printing(&self.text(*values.first()?)?).ok()? {
            tokens.extend(match piece {
                Print::Text(text) => bytes(text),
                Print::Convert {
                    spec,
                    width: false,
                    precision: false,
                } if spec.is_within_limit() => {
                    let (_, &value) = rest.next().filter(|(it, _)| spec.accepts(it))?;
                    self.converted(spec, value)?
                }
                Print::Convert { .. } => return None,
            });
        }
        Some(tokens)
    }

    fn converted(&self, spec: Spec, value: Value) -> Option<Vec<Token>> {
        match (value, value.constant()) {
            _ if spec == plain(Style::String) => self.text(value).map(bytes),
            (_, Some(byte)) if spec == plain(Style::Character) => Some(bytes(vec![byte as u8])),
            (Value::Number(..), _) => Some(vec![Token::Converted(spec, value)]),
            _ => None,
        }
    }

    /// Whether the `[output]` rule ignores white space at the end of a line and of the output.
    pub fn ignores_trailing_space(&self) -> bool {
        matches!(
            self.product.task.spacing(),
            Spacing::Lines | Spacing::Tokens
        )
    }

    /// Drops the output that both programs have printed.
    pub fn cancel_output(&mut self) -> Step {
        if self.ignores_trailing_space() {
            (self.state.runs.iter_mut()).for_each(Run::drop_blanks_at_line_ends);
        }
        let [expected, actual] = PROGRAMS.map(|side| {
            let run = &self.state.runs[side];
            &run.output[..run.cursor()]
        });
        let mut count = 0;
        for pair in expected.iter().copied().zip(actual.iter().copied()) {
            let is_same = match pair {
                (Token::Call, _) => false,
                (
                    Token::Converted(one, Value::Number(a, _)),
                    Token::Converted(other, Value::Number(b, _)),
                ) => one == other && self.path.entails(a.equals(b))?,
                (one, other) => one == other,
            };
            if !is_same {
                break;
            }
            count += 1;
        }
        for side in PROGRAMS {
            self.state.runs[side].output.drain(..count);
        }
        Ok(())
    }
}
