//! The gcc built-ins that the macros of the standard headers expand to.

use lang_c::ast::CallExpression;
use lang_c::span::Node;

use super::build::binary;
use super::operand::Value;
use super::{Lowered, Lowering};
use crate::{At, Binary, Comparison, Expr, Extended, Float, Int, Scalar, Type};

fn floating(float: Float, value: f64) -> Value {
    Value {
        expr: Expr::Constant(Scalar::Float(float), float.bits(value)),
        ty: Type::Float(float),
    }
}

impl Lowering<'_> {
    pub(super) fn builtin(
        &mut self,
        name: &str,
        call: &Node<CallExpression>,
        at: At,
    ) -> Lowered<Value> {
        let short = name.trim_start_matches("__builtin_");
        match (short, &call.node.arguments[..]) {
            // The headers use it only to choose between two ways of computing one value.
            ("constant_p", _) if self.unit.map.is_expanded_from_system(call.span.start) => {
                Ok(Value::integer(Int::I32, 0))
            }
            ("inf" | "huge_val", _) => Ok(floating(Float::F64, f64::INFINITY)),
            ("inff" | "huge_valf", _) => Ok(floating(Float::F32, f64::INFINITY)),
            ("infl" | "huge_vall", _) => Ok(Value {
                expr: Expr::Extended(Extended::INFINITY, at),
                ty: Type::Extended,
            }),
            ("va_start" | "va_copy" | "va_end", _) => self.list_operation(short, &call.node, at),
            ("isfinite" | "isnan" | "isinf_sign", [number]) => {
                let number = self.value(number)?;
                self.classify(short, number, at)
            }
            _ => self.unsupported(format!("`{name}`"), at),
        }
    }

    /// Lowers `isfinite`, `isnan` or `isinf` to comparisons with the infinities.
    fn classify(&mut self, name: &str, mut number: Value, at: At) -> Lowered<Value> {
        use Comparison::{Equal, Greater, Less, LessOrEqual};
        let Some(ty @ (Scalar::Float(_) | Scalar::Extended)) = number.ty.scalar() else {
            return self.unsupported(format!("this use of `{name}`"), at);
        };
        number.expr = self.body.save(number.expr, ty, at);
        let mut test = |op, limit| {
            let holds = self.compare(op, number.clone(), floating(Float::F32, limit), at);
            holds.map(|holds| holds.expr)
        };
        let (top, bottom) = (f64::INFINITY, f64::NEG_INFINITY);
        let (op, left, right) = match name {
            "isfinite" => (Binary::And, test(Less, top)?, test(Greater, bottom)?),
            "isinf_sign" => (Binary::Subtract, test(Equal, top)?, test(Equal, bottom)?),
            _ => (
                Binary::Subtract,
                Expr::Constant(Scalar::INT, 1),
                test(LessOrEqual, top)?,
            ),
        };
        Ok(Value {
            expr: binary(op, Scalar::INT, left, right, at),
            ty: Type::INT,
        })
    }
}
