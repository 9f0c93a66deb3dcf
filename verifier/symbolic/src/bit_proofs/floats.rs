//! Proves the laws of `crate::float` against IEEE 754.
//!
//! Z3 proves a law for all doubles wherever it can decide that in seconds. It cannot for a product, a quotient or a
//! root. Those laws are proved from the definition of rounding in [`super::rounding`], and here the code that states
//! them is tried on every operand in ranges around zero and around the limits at which they stop.

use proofmark_ir::{At, Binary, Call, Callee, Comparison, Expr, Float, Int, Library, Math1};
use proofmark_smt::{
    Formula, Function, KEYS, Name, Node, Term, TermKind, float_of_key, key_of_float,
};
use z3::SatResult;

use super::{FLOAT_WIDTH, Script, each_path, unknown};
use crate::float::{self};
use crate::{Path, Step};

const OPERATIONS: [Binary; 4] = [
    Binary::Add,
    Binary::Subtract,
    Binary::Multiply,
    Binary::Divide,
];
const COMPARISONS: [(Comparison, &str); 3] = [
    (Comparison::Equal, "fp.eq"),
    (Comparison::Less, "fp.lt"),
    (Comparison::GreaterOrEqual, "fp.geq"),
];

type Range = (i128, i128);

fn any_double(number: usize) -> Term {
    unknown(number, KEYS.unwrap())
}

fn constant(value: f64) -> Term {
    key_of_float(value).into()
}

fn around(middle: i128) -> Range {
    (middle - 8, middle + 8)
}

fn whole(path: &mut Path, number: usize, range: Range) -> Step<Term> {
    float::from_integer(path, unknown(number, range), Float::F64)
}

/// The operation itself, to which no law is applied.
fn plain(name: Name, arguments: &[Term]) -> Term {
    Function::new(name, None).at(arguments)
}

// Each of the next functions calls the code, and returns the claim that its result is the operation's own.

fn operation(path: &mut Path, op: Binary, a: Term, b: Term) -> Step<Formula> {
    let result = float::binary(path, op, Float::F64, a, b)?;
    Ok(result.equals(plain(Name::FloatOperation(op, Float::F64), &[a, b])))
}

fn narrowing(path: &mut Path, key: Term) -> Step<Formula> {
    Ok(float::narrow(path, key)?.equals(plain(Name::Narrow, &[key])))
}

/// The claim for a conversion to `long`, assuming that the value fits.
fn truncation(path: &mut Path, key: Term) -> Step<Formula> {
    let mut guard = |path: &mut Path, fits: Formula, _| path.assume(fits).map(|()| true.into());
    let result = float::to_integer(path, &mut guard, key, Int::I64)?;
    Ok(result.equals(plain(Name::Truncate, &[key])))
}

/// A comparison always returns the comparison of the keys, so only its assumptions need a proof.
fn comparison(path: &mut Path, op: Comparison, a: Term, b: Term) -> Step<Formula> {
    float::compare(path, op, a, b).map(|_| true.into())
}

/// The result of a function of `math.h`, and the claim that it equals the plain operation.
fn call(path: &mut Path, function: Math1, key: Term) -> Step<(Term, Formula)> {
    let function = Library::Math1(function, Float::F64);
    let site = Call {
        result: None,
        callee: Expr::Function(Callee::Library(function)),
        arguments: Vec::new(),
        passes_list: false,
        at: At(0),
    };
    let result = float::math(path, function, &[key], &site)?;
    Ok((result, result.equals(plain(Name::Math(function), &[key]))))
}

/// The claim that `code` returns, with all that it has assumed.
fn claims_of(code: impl Fn(&mut Path) -> Step<Formula>) -> Formula {
    let mut claims = Vec::new();
    each_path(code, |claim, facts| {
        claims.extend(facts.iter().copied().chain([claim]))
    });
    Formula::all(claims)
}

fn counterexample(claim: Formula) -> SatResult {
    let mut script = Script::new(FLOAT_WIDTH);
    // No operation of C makes a signalling NaN.
    let operands = [0, 1].map(|number| format!("(is_quiet {})", script.term(any_double(number))));
    script.given.extend(operands);
    let claim = script.formula(claim);
    script.claims.push(claim);
    script.counterexample()
}

/// Proves a law for all values of its operands.
#[track_caller]
fn prove(law: &str, code: impl Fn(&mut Path) -> Step<Formula>) {
    assert_eq!(counterexample(claims_of(code)), SatResult::Unsat, "{law}");
}

/// Evaluates `node` as the processor would. A formula gives 1 or 0.
fn value(node: &Node, operands: &[i128; 2]) -> i128 {
    let below = Vec::from_iter(node.below().into_iter().map(|it| value(it, operands)));
    let computed = |result: f64| match below.iter().find(|&&key| float_of_key(key).is_nan()) {
        Some(&first) => first,
        None if result.is_nan() => key_of_float(-f64::NAN),
        None => key_of_float(result),
    };
    let float = |position: usize| float_of_key(below[position]);
    match &node.kind {
        TermKind::Apply(function, _) => match function.name {
            Name::Number(number) => operands[number],
            Name::FloatOperation(Binary::Add, _) => computed(float(0) + float(1)),
            Name::FloatOperation(Binary::Subtract, _) => computed(float(0) - float(1)),
            Name::FloatOperation(Binary::Multiply, _) => computed(float(0) * float(1)),
            Name::FloatOperation(Binary::Divide, _) => computed(float(0) / float(1)),
            Name::Narrow => key_of_float((float(0) as f32).into()),
            Name::ToFloat(Float::F32) => key_of_float((below[0] as f32).into()),
            Name::ToFloat(Float::F64) => key_of_float(below[0] as f64),
            Name::Truncate => float(0) as i128,
            Name::Math(Library::Math1(Math1::Sqrt, _)) => computed(float(0).sqrt()),
            Name::Math(Library::Math1(Math1::Floor, _)) => computed(float(0).floor()),
            Name::Math(Library::Math1(Math1::Ceil, _)) => computed(float(0).ceil()),
            name => panic!("no law here speaks of {name:?}"),
        },
        _ => node.evaluate(|position, _| below[position]),
    }
}

/// Tries every pair of values from these ranges for the two operands.
#[track_caller]
fn try_all(ranges: [&[Range]; 2], code: impl Fn(&mut Path) -> Step<Formula>) {
    let claim = claims_of(code);
    let values =
        |ranges: &[Range]| Vec::from_iter(ranges.iter().flat_map(|&(low, high)| low..=high));
    for first in values(ranges[0]) {
        for second in values(ranges[1]) {
            let holds = value(claim.node(), &[first, second]) == 1;
            assert!(holds, "{first} and {second} break {claim:?}");
        }
    }
}

/// The keys around zero and around these numbers, of both signs, with the infinities and the quiet NaNs.
fn edges(numbers: &[f64]) -> Vec<Range> {
    let usual = [f64::MIN_POSITIVE, 1.0, f32::MAX.into()];
    let near = |&number: &f64| (key_of_float(number) - 2, key_of_float(number) + 2);
    let (infinity, nan) = (key_of_float(f64::INFINITY), key_of_float(f64::NAN));
    let positive = usual.iter().chain(numbers).map(near);
    let positive = positive.chain([(0, 2), (infinity - 2, infinity), (nan, nan + 1)]);
    Vec::from_iter(positive.flat_map(|(low, high)| [(low, high), (-1 - high, -1 - low)]))
}

#[test]
fn a_false_law_is_not_proved() {
    // It is false for negative zero alone.
    let x = any_double(0);
    let sum = plain(
        Name::FloatOperation(Binary::Add, Float::F64),
        &[x, constant(0.0)],
    );
    assert_eq!(counterexample(sum.equals(x)), SatResult::Sat);
    assert_eq!(value(sum.equals(x).node(), &[key_of_float(-0.0), 0]), 0);
}

#[test]
fn keys_compare_as_all_doubles_do() {
    let (a, b) = (any_double(0), any_double(1));
    for (op, ieee) in COMPARISONS {
        each_path(
            |path| float::compare(path, op, a, b),
            |holds, _| {
                let mut script = Script::new(FLOAT_WIDTH);
                let (a, b, holds) = (script.term(a), script.term(b), script.formula(holds));
                (script.claims).push(format!("(= {holds} ({ieee} (value {a}) (value {b})))"));
                assert_eq!(script.counterexample(), SatResult::Unsat, "{op:?}");
            },
        );
    }
}

#[test]
fn slow_the_identities_hold_for_all_doubles() {
    let x = any_double(0);
    for (law, op, a, b) in [
        ("x + 0", Binary::Add, x, constant(0.0)),
        ("0 + x", Binary::Add, constant(0.0), x),
        ("x + x", Binary::Add, x, x),
        ("x * 1", Binary::Multiply, x, constant(1.0)),
        ("1 * x", Binary::Multiply, constant(1.0), x),
    ] {
        prove(law, |path| operation(path, op, a, b));
    }
}

#[test]
fn slow_the_laws_of_conversions_hold_for_all_values() {
    let x = any_double(0);
    prove("(float)x", |path| narrowing(path, x));
    prove("(float)-x", |path| narrowing(path, float::negate(x)));
    prove("(float)(float)x", |path| {
        let single = float::narrow(path, x)?;
        let wide = float::widen(path, single)?;
        narrowing(path, wide)
    });
    prove("(float)x < 0.1", |path| {
        let single = float::narrow(path, x)?;
        comparison(path, Comparison::Less, single, constant(0.1))
    });
    prove("(long)(double)n", |path| {
        let converted = whole(path, 2, (-(1 << 53), 1 << 53))?;
        truncation(path, converted)
    });
}

#[test]
fn the_code_states_true_laws_of_any_two_doubles() {
    let (x, y, keys) = (
        any_double(0),
        any_double(1),
        edges(&[0.1, 2.4, 2.5 / 3.0, 25.0]),
    );
    for op in OPERATIONS {
        try_all([&keys, &keys], |path| operation(path, op, x, y));
        for operand in [0.1, 3.0, 4.0, -2.0].map(constant) {
            try_all([&keys, &[(0, 0)]], |path| {
                let result = float::binary(path, op, Float::F64, x, operand)?;
                comparison(path, Comparison::Less, result, constant(2.5))?;
                comparison(
                    path,
                    Comparison::Equal,
                    float::negate(result),
                    constant(0.0),
                )?;
                operation(path, op, x, operand)
            });
        }
        for [a, b] in [[0.0, -0.1], [1.0, 3.0], [1e308, 1e308], [-1.0, 0.0]] {
            let [a, b] = [a, b].map(|middle| around(key_of_float(middle)));
            try_all([&[a], &[b]], |path| {
                operation(path, op, unknown(0, a), unknown(1, b))
            });
        }
    }
    try_all([&keys, &keys], |path| {
        let (a, b) = (float::narrow(path, x)?, float::narrow(path, y)?);
        comparison(path, Comparison::Less, a, b)
    });
}

#[test]
fn the_code_states_true_laws_of_whole_numbers() {
    let (small, limit) = (around(0), 1 << 53);
    for middle in [
        0,
        (1 << 24) - 8,
        1 << 24,
        limit / 8 - 8,
        limit / 8,
        limit - 16,
        limit,
    ] {
        let range = around(middle);
        try_all([&[range], &[small]], |path| {
            let (a, b) = (whole(path, 0, range)?, whole(path, 1, small)?);
            let mut claims = vec![narrowing(path, a)?, truncation(path, a)?];
            for op in &OPERATIONS[..3] {
                claims.push(operation(path, *op, a, float::negate(b))?);
            }
            comparison(path, Comparison::Less, a, b)?;
            comparison(path, Comparison::Less, a, constant(middle as f64 + 0.5))?;
            Ok(Formula::all(claims))
        });
    }
    for middle in [8, limit / 2 - 9, limit - 8] {
        let (range, divisors) = (around(middle), (1, 9));
        try_all([&[range], &[divisors]], |path| {
            let (a, b) = (whole(path, 0, range)?, whole(path, 1, divisors)?);
            let quotient = float::binary(path, Binary::Divide, Float::F64, a, b)?;
            let [floor, ceiling] = [Math1::Floor, Math1::Ceil].map(|it| call(path, it, quotient));
            Ok(truncation(path, quotient)? & floor?.1 & ceiling?.1)
        });
    }
    // The root of one less than the last of these squares rounds up to an integer.
    for root in [3, (1 << 25) - 1, (1 << 26) + 1] {
        let (squares, roots) = (around(root * root), around(root));
        try_all([&[squares], &[roots]], |path| {
            let (square, other) = (whole(path, 0, squares)?, whole(path, 1, roots)?);
            let (root, claim) = call(path, Math1::Sqrt, square)?;
            for (op, _) in COMPARISONS {
                comparison(path, op, root, other)?;
            }
            Ok(claim & truncation(path, root)?)
        });
    }
}
