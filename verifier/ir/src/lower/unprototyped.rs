//! Calls of library functions that have no prototype in scope.
//!
//! gcc declares an unknown function as `int name()`. If that is incompatible with the type of the
//! built-in function of that name, it uses the built-in's prototype instead. So `sqrt(2)` converts
//! its argument without `math.h`, but `abs(2.5)` does not without `stdlib.h`. A mismatched argument
//! or result is modelled only if the x86-64 calling convention determines its value. Any other
//! mismatch makes the call unsupported.

use super::Lowering;
use super::operand::Value;
use crate::{Callee, Expr, Int, Kind, Library, Scalar, Signature, Type};

impl Lowering<'_> {
    /// The type that gcc gives a function which is called without a declaration.
    pub(super) fn implicit_signature(&self, name: &str, callee: Callee) -> Signature {
        match callee {
            Callee::Library(function)
                if Library::is_built_in(name, self.dialect)
                    && (function.result() != Some(Scalar::INT) || function.is_variadic()) =>
            {
                Signature {
                    result: match function.result() {
                        _ if function.result_kind() == Kind::Text => Type::Int(Int::I8).pointer(),
                        result => result.map_or(Type::Void, Type::from),
                    },
                    parameters: Some(function.parameters().iter().map(|&ty| ty.into()).collect()),
                    variadic: function.is_variadic(),
                }
            }
            _ => Signature {
                result: Type::INT,
                parameters: None,
                variadic: false,
            },
        }
    }
}

/// The type of a library function's parameter, if passing `argument` without a prototype has the
/// same effect as converting it to that type.
pub(super) fn received_type(callee: &Expr, position: usize, argument: &Value) -> Option<Type> {
    let Expr::Function(Callee::Library(function)) = callee else {
        return None;
    };
    let parameter = *function.parameters().get(position)?;
    let is_received = match (argument.ty.scalar()?, parameter, &argument.expr) {
        (Scalar::Pointer, Scalar::Pointer, _) => true,
        // The function reads the low bytes of the register.
        (Scalar::Int(given), Scalar::Int(taken), _) if given.promoted().size() >= taken.size() => {
            true
        }
        // gcc clears the upper half of the register for a constant, and may leave anything there otherwise.
        (Scalar::Int(given), Scalar::Int(_), Expr::Constant(_, bits)) => given.value(*bits) >= 0,
        (Scalar::Int(_), Scalar::Pointer, Expr::Constant(_, 0)) => true,
        _ => false,
    };
    is_received.then(|| parameter.into())
}

/// The real result type of a library function that returns 64 bits, if the caller expects `int` and
/// so reads only the lower half.
pub(super) fn wider_result(callee: &Expr, expected: &Type) -> Option<Type> {
    let Expr::Function(Callee::Library(function)) = callee else {
        return None;
    };
    let result = function.result()?;
    (*expected == Type::INT && matches!(result, Scalar::Int(Int::I64 | Int::U64)))
        .then(|| result.into())
}
