//! Proves the model of C's integer operations against the theory of bit vectors.
//!
//! The code is the same for every width. Z3 can multiply and divide two unknowns only at a small one.

use proofmark_ir::{Binary, Int};
use proofmark_smt::{Formula, Term};
use z3::SatResult;

use super::{Script, each_path, unknown};
use crate::{Path, integer};

/// Proves that wherever the operation is taken to be defined, its result is C's.
fn prove(op: Binary, ty: Int, a: Term, b: Term) {
    let width = 2 * ty.bits() + 4;
    let code = |path: &mut Path| {
        let mut guard =
            |path: &mut Path, is_defined: Formula, _| path.assume(is_defined).map(|()| true.into());
        integer::binary(path, &mut guard, op, ty, a, b)
    };
    each_path(code, |result, conditions| {
        let mut script = Script::new(width.min(68));
        let [x, y, result] = [a, b, result].map(|term| script.term(term));
        let exact = match op {
            Binary::Add => "bvadd",
            Binary::Subtract => "bvsub",
            Binary::Multiply => "bvmul",
            Binary::Divide => "bvsdiv",
            Binary::Remainder => "bvsrem",
            Binary::ShiftLeft => "bvshl",
            Binary::ShiftRight => "bvashr",
            Binary::And => "bvand",
            Binary::Or => "bvor",
            Binary::Xor => "bvxor",
        };
        let extend = if ty.is_signed() { "sign" } else { "zero" };
        let (top, more) = (ty.bits() - 1, script.width - ty.bits());
        let wrapped =
            format!("((_ {extend}_extend {more}) ((_ extract {top} 0) ({exact} {x} {y})))");
        script.claims.push(format!("(= {result} {wrapped})"));
        let conditions = script.formula(Formula::all(conditions.iter().copied()));
        script.given.push(conditions);
        let answer = script.counterexample();
        assert_eq!(answer, SatResult::Unsat, "{a:?} {op:?} {b:?} in {ty:?}");
    });
}

#[test]
fn slow_every_operation_is_right_for_all_operands_of_eight_bits() {
    use Binary::*;
    for ty in [Int::I8, Int::U8] {
        for op in [
            Add, Subtract, Multiply, Divide, Remainder, ShiftLeft, ShiftRight, And, Or, Xor,
        ] {
            prove(op, ty, unknown(0, ty.range()), unknown(1, ty.range()));
        }
    }
}

#[test]
fn sums_and_bitwise_operations_are_right_at_full_width() {
    use Binary::*;
    for ty in [Int::I32, Int::U32, Int::I64, Int::U64] {
        let [a, b] = [0, 1].map(|number| unknown(number, ty.range()));
        for op in [Add, Subtract, And, Or, Xor] {
            prove(op, ty, a, b);
        }
        for mask in [0, 1, 0b0110_1100, ty.range().1, ty.value(-6_i64 as u64)] {
            prove(And, ty, a, mask.into());
        }
        prove(And, ty, unknown(2, (0, 1)), unknown(3, (0, 1)));
    }
}
