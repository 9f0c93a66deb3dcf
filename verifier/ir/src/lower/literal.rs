//! Numbers, characters and strings as the source writes them.

use std::sync::Arc;

use lang_c::ast::{
    self, Constant, FloatBase, FloatFormat, IntegerBase, IntegerSize, StringLiteral,
};
use lang_c::span::{Node, Span};
use rustc_apfloat::Float as _;
use rustc_apfloat::ieee::{Double, Single};

use super::operand::{Operand, Value};
use super::{Lowered, Lowering};
use crate::source::bytes_of;
use crate::{At, Expr, Extended, Float, Int, Length, Scalar, Type};

impl Lowering<'_> {
    pub(super) fn literal(&mut self, constant: &Node<Constant>) -> Lowered<Value> {
        let value = match &constant.node {
            Constant::Integer(integer) => self.integer(integer),
            Constant::Float(float) => floating(float, self.at(constant.span)),
            Constant::Character(text) => unescape(text, b'\'').map(|bytes| match bytes[..] {
                [byte] => Value::integer(Int::I32, (byte as i8).into()),
                _ => Value::integer(
                    Int::I32,
                    bytes
                        .iter()
                        .fold(0i32, |all, &byte| all << 8 | i32::from(byte))
                        .into(),
                ),
            }),
        };
        value.map_or_else(|| self.refuse("this form of constant", constant.span), Ok)
    }

    fn integer(&self, integer: &ast::Integer) -> Option<Value> {
        let radix = match integer.base {
            IntegerBase::Decimal => 10,
            IntegerBase::Octal => 8,
            IntegerBase::Hexadecimal => 16,
            IntegerBase::Binary => 2,
        };
        let value = i128::from_str_radix(&integer.number, radix)
            .ok()
            .filter(|_| !integer.suffix.imaginary)?;
        let allowed = |int: &Int| {
            let sign = if int.is_signed() {
                !integer.suffix.unsigned
            } else {
                integer.suffix.unsigned || radix != 10
            };
            sign && (int.size() == 8 || integer.suffix.size == IntegerSize::Int) && int.holds(value)
        };
        [Int::I32, Int::U32, Int::I64, Int::U64]
            .into_iter()
            .find(allowed)
            .map(|int| Value::integer(int, value))
    }

    /// The bytes of a string literal, including the terminator.
    pub(super) fn string_bytes(&self, literal: &Node<StringLiteral>) -> Lowered<Vec<u8>> {
        let parts = literal
            .node
            .iter()
            .map(|part| unescape(part.strip_prefix("u8").unwrap_or(part), b'"'));
        match parts.chain([Some(vec![0])]).collect::<Option<Vec<_>>>() {
            Some(parts) => Ok(parts.concat()),
            None => self.refuse("a wide string", literal.span),
        }
    }

    pub(super) fn string(&mut self, bytes: &[u8], at: At) -> Operand {
        let id = self.new_global("a string literal");
        let global = &mut self.linked.program.globals[id.index()];
        global.ty = Type::Array(
            Arc::new(Type::Int(Int::I8)),
            Length::Fixed(bytes.len() as u64),
        );
        (global.size, global.read_only) = (Some(bytes.len() as u64), true);
        let character = |&byte: &u8| Expr::Constant(Scalar::CHAR, Int::I8.wrap(byte.into()));
        global.values = (0..)
            .zip(bytes)
            .map(|(offset, byte)| (offset, Scalar::CHAR, character(byte)))
            .collect();
        Operand::memory(Expr::Global(id), global.ty.clone(), at)
    }

    /// The source text of a node, joined into one line and truncated, for messages.
    pub(super) fn spelling(&self, span: Span) -> Arc<str> {
        let lines = self.unit.text[span.start..span.end]
            .lines()
            .filter(|line| !line.starts_with('#'));
        let text: String = lines
            .flat_map(|line| line.trim().chars())
            .take(40)
            .collect();
        String::from_utf8_lossy(&bytes_of(&text)).into()
    }
}

fn floating(float: &ast::Float, at: At) -> Option<Value> {
    let decimal = float.base == FloatBase::Decimal;
    let text = match float.base {
        _ if float.suffix.imaginary => return None,
        FloatBase::Decimal => float.number.to_string(),
        FloatBase::Hexadecimal => format!("0x{}", float.number),
    };
    let (ty, bits) = match float.suffix.format {
        FloatFormat::Float if decimal => (Float::F32, text.parse::<f32>().ok()?.to_bits().into()),
        FloatFormat::Double if decimal => (Float::F64, text.parse::<f64>().ok()?.to_bits().into()),
        FloatFormat::Float => (Float::F32, text.parse::<Single>().ok()?.to_bits()),
        FloatFormat::Double => (Float::F64, text.parse::<Double>().ok()?.to_bits()),
        FloatFormat::LongDouble => {
            return Some(Value {
                expr: Expr::Extended(Extended::parse(&text)?, at),
                ty: Type::Extended,
            });
        }
        FloatFormat::TS18661Format(_) => return None,
    };
    Some(Value {
        expr: Expr::Constant(Scalar::Float(ty), bits as u64),
        ty: Type::Float(ty),
    })
}

/// The bytes between a literal's quotes. `None` for a wide literal.
fn unescape(literal: &str, quote: u8) -> Option<Vec<u8>> {
    let quoted = bytes_of(literal);
    let mut rest = quoted.strip_prefix(&[quote])?.strip_suffix(&[quote])?;
    let mut bytes = Vec::new();
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'\\' {
            bytes.push(byte);
        } else if rest.first()?.is_ascii_digit() {
            bytes.push(digits(&mut rest, 8, 3) as u8);
        } else {
            match *rest.split_off_first()? {
                b'x' => bytes.push(digits(&mut rest, 16, usize::MAX) as u8),
                letter @ (b'u' | b'U') => {
                    let character =
                        char::from_u32(digits(&mut rest, 16, if letter == b'u' { 4 } else { 8 }))?;
                    bytes.extend(character.to_string().bytes());
                }
                letter => bytes.push(
                    b"abtnvfr"
                        .iter()
                        .position(|&known| known == letter)
                        .map_or(letter, |index| 7 + index as u8),
                ),
            }
        }
    }
    Some(bytes)
}

fn digits(rest: &mut &[u8], radix: u32, most: usize) -> u32 {
    let digits: Vec<u32> = rest
        .iter()
        .take(most)
        .map_while(|&byte| char::from(byte).to_digit(radix))
        .collect();
    *rest = &rest[digits.len()..];
    digits.iter().fold(0, |number, digit| {
        number.wrapping_mul(radix).wrapping_add(*digit)
    })
}
