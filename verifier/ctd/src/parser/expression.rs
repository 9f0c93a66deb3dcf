//! Parses expressions and tests by precedence climbing, and folds constants on the way.
//!
//! One parser reads both, because a `(` does not say which of them it opens.

use super::{Parsed, Parser};
use crate::error::Stop;
use crate::lexer::{Token, TokenKind};
use crate::syntax::{Comparison, Expr, Operator, Test};
use crate::value::Value;

const MAX_OPERATORS: usize = 256;
const COMPARISON: u8 = 3;
const POWER: u8 = 6;

enum Term {
    Expr(Expr),
    Test(Test),
}

impl Term {
    fn expr(self, place: &Token) -> Parsed<Expr> {
        match self {
            Self::Expr(expr) => Ok(expr),
            Self::Test(_) => {
                Err(place.error("expected a value, found a test; join comparisons with `&&`"))
            }
        }
    }

    fn test(self, place: &Token) -> Parsed<Test> {
        match self {
            Self::Test(test) => Ok(test),
            Self::Expr(_) => Err(place
                .error("expected a test, found a value; compare it, as in `n != 0` or `n == 1`")),
        }
    }
}

enum Infix {
    Logical(fn(Box<Test>, Box<Test>) -> Test),
    Compare(Comparison),
    Arithmetic(Operator),
}

/// Looks up an infix operator and its precedence. All operators are left-associative, even `^`.
fn infix(word: &str) -> Option<(Infix, u8)> {
    Some(match word {
        "||" => (Infix::Logical(Test::Or), 1),
        "&&" => (Infix::Logical(Test::And), 2),
        "<" => (Infix::Compare(Comparison::Less), COMPARISON),
        "<=" => (Infix::Compare(Comparison::LessOrEqual), COMPARISON),
        ">" => (Infix::Compare(Comparison::Greater), COMPARISON),
        ">=" => (Infix::Compare(Comparison::GreaterOrEqual), COMPARISON),
        "==" => (Infix::Compare(Comparison::Equal), COMPARISON),
        "!=" => (Infix::Compare(Comparison::NotEqual), COMPARISON),
        "+" => (Infix::Arithmetic(Operator::Add), 4),
        "-" => (Infix::Arithmetic(Operator::Subtract), 4),
        "*" => (Infix::Arithmetic(Operator::Multiply), 5),
        "/" => (Infix::Arithmetic(Operator::Divide), 5),
        "%" => (Infix::Arithmetic(Operator::Remainder), 5),
        "^" => (Infix::Arithmetic(Operator::Power), POWER),
        _ => return None,
    })
}

fn folded(result: Result<Value, Stop>, place: &Token) -> Parsed<Expr> {
    result
        .map(Value::into_constant)
        .map_err(|stop| place.error(stop.message))
}

impl Parser {
    pub(super) fn expr(&mut self) -> Parsed<Expr> {
        let place = self.peek().clone();
        self.term(0)?.expr(&place)
    }

    pub(super) fn test(&mut self) -> Parsed<Test> {
        let place = self.peek().clone();
        self.term(0)?.test(&place)
    }

    fn term(&mut self, loosest: u8) -> Parsed<Term> {
        let mut left = self.nested(Self::operand)?;
        while let Some((operator, binding)) =
            infix(self.peek().word()).filter(|(_, binding)| *binding >= loosest)
        {
            let place = self.take();
            self.operators += 1;
            if self.operators > MAX_OPERATORS {
                return Err(place.error(format!(
                    "a command may have {MAX_OPERATORS} operators; split this one"
                )));
            }
            let right = self.term(binding + 1)?;
            left = match operator {
                Infix::Logical(join) => {
                    Term::Test(join(left.test(&place)?.into(), right.test(&place)?.into()))
                }
                Infix::Compare(how) => {
                    Term::Test(Test::Compare(how, left.expr(&place)?, right.expr(&place)?))
                }
                Infix::Arithmetic(operator) => {
                    let (left, right) = (left.expr(&place)?, right.expr(&place)?);
                    Term::Expr(
                        match (Value::of_constant(&left), Value::of_constant(&right)) {
                            (Some(left), Some(right)) => {
                                folded(left.apply(operator, right, &mut self.work), &place)?
                            }
                            _ => Expr::Binary(operator, left.into(), right.into()),
                        },
                    )
                }
            };
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Term> {
        if matches!(self.peek().kind, TokenKind::Name(_)) {
            return Ok(Term::Expr(Expr::Variable(self.variable()?)));
        }
        if self.peek().word() == "(" {
            return self.parenthesized(|parser| parser.term(0));
        }
        let first = self.take();
        if let TokenKind::Constant(constant) = first.kind {
            return Ok(Term::Expr(constant));
        }
        Ok(match first.word() {
            "-" => {
                let inner = self.term(POWER)?.expr(&first)?;
                Term::Expr(match Value::of_constant(&inner) {
                    Some(value) => folded(value.negated(), &first)?,
                    None => Expr::Negate(inner.into()),
                })
            }
            "STRLEN" => Term::Expr(Expr::Strlen(self.parenthesized(Self::expr)?.into())),
            "!" => Term::Test(Test::Not(self.term(COMPARISON)?.test(&first)?.into())),
            "ISEOF" => Term::Test(Test::IsEof),
            "MATCH" => Term::Test(Test::Match(self.parenthesized(Self::expr)?)),
            "UNIQUE" => Term::Test(Test::Unique(
                self.parenthesized(|parser| parser.list(Self::name))?,
            )),
            "INARRAY" => Term::Test(self.parenthesized(|parser| {
                Ok(Test::InArray(
                    parser.before_comma(Self::expr)?,
                    parser.name()?,
                ))
            })?),
            _ => {
                return Err(first.unexpected("a number, a string, a lower-case variable or a test"));
            }
        })
    }
}
