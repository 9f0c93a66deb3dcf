//! The symbolic machine and the interpreter agree on every operator, for the edge values of every type and some random
//! ones. The symbolic machine gets each operand once as a constant, and once as an unknown that a sample then fixes.

use proofmark_interp::{Ending, Limits, Machine};
use proofmark_ir::{FaultKind, Float, Int, Scalar};
use proofmark_smt::{
    Arithmetic, Budget, Function, Name, Sample, Solver, float_of_key, key_of_float,
};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{call, program};
use crate::{Cause, Explorer, ProgramInfo, UbPolicy, Value, range_of};

const INTS: [Int; 9] = {
    use Int::*;
    [Bool, I8, U8, I16, U16, I32, U32, I64, U64]
};
const FLOATS: [Scalar; 2] = [Scalar::FLOAT, Scalar::DOUBLE];
const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];
const LIMITS: Limits = Limits {
    steps: 1000,
    memory: 1 << 20,
    output: 0,
    depth: 4,
};

/// What an operation does. A number is an integer's value or a float's key.
#[derive(Debug, PartialEq)]
enum Outcome {
    Number(i128),
    /// Any NaN, since gcc and the processor give different ones.
    Nan,
    /// A fault that has no effect on the program's binary, with the value that gcc gives.
    Tolerated(FaultKind, i128),
    /// An overflow that ends the run only if its value is used.
    Overflow,
    Fatal(FaultKind),
}

fn outcome(ty: Scalar, number: i128) -> Outcome {
    match ty {
        Scalar::Float(_) if float_of_key(number).is_nan() => Outcome::Nan,
        _ => Outcome::Number(number),
    }
}

fn number(ty: Scalar, bits: u64) -> i128 {
    match ty {
        Scalar::Int(int) => int.value(bits),
        Scalar::Float(float) => key_of_float(float.value(bits)),
        _ => unreachable!("no test uses this type"),
    }
}

fn interpreted(info: &ProgramInfo, result: Scalar, operands: &[(Scalar, u64)]) -> Outcome {
    let mut machine = Machine::new(info.program, &[], LIMITS);
    machine.start().unwrap();
    let arguments = Vec::from_iter(operands.iter().map(|&(_, bits)| bits));
    let returned = machine.call(info.program.find("f").unwrap(), &arguments);
    let survived = machine.finish(Ending::Exit(None), &[]).harmless;
    match (returned.map_err(|ending| *ending), &survived[..]) {
        (Ok(Some(bits)), []) => outcome(result, number(result, bits)),
        (Ok(Some(bits)), [fault]) => Outcome::Tolerated(fault.kind, number(result, bits)),
        (Err(Ending::Fault(fault)), []) => Outcome::Fatal(fault.kind),
        (Err(Ending::Fault(_)), [fault]) if fault.kind == FaultKind::SignedOverflow => {
            Outcome::Overflow
        }
        other => panic!("{other:?}"),
    }
}

fn symbolic(
    info: &ProgramInfo,
    result: Scalar,
    operands: &[(Scalar, u64)],
    unknowns: u32,
) -> Outcome {
    let numbers = Vec::from_iter(operands.iter().map(|&(ty, bits)| number(ty, bits)));
    let arguments = Vec::from_iter(operands.iter().enumerate().map(|(position, &(ty, _))| {
        Value::Number(match unknowns >> position & 1 {
            0 => numbers[position].into(),
            _ => Function::new(Name::Argument(position), range_of(ty)).variable(),
        })
    }));
    let mut solver = Solver::new(Arithmetic::Exact, Budget::of_seconds(1.0));
    solver.sample = Some(Sample::new(move |function, _| match function.name {
        Name::Argument(position) => numbers[position],
        _ => 0,
    }));
    let mut explorer = Explorer::new(0);
    let mut path = explorer.next(&mut solver).unwrap();
    path.seeks_faults = true;
    let returned = call(&mut path, info, UbPolicy::Avoid, &arguments);
    let sample = path.solver.sample.as_mut().unwrap();
    let returned = returned.map(|(term, _)| sample.value(term));
    match (returned, path.alarms.first().map(|alarm| &alarm.cause)) {
        (_, Some(cause)) if cause.is_overflow() => Outcome::Overflow,
        (Ok(number), None) => outcome(result, number),
        (Ok(number), Some(Cause::Fault(kind, _))) => Outcome::Tolerated(*kind, number),
        (Err(_), Some(Cause::Fault(kind, _))) => Outcome::Fatal(*kind),
        (Err(_), Some(Cause::DivisionOverflow(_))) => Outcome::Fatal(FaultKind::SignedOverflow),
        other => panic!("{other:?} from {operands:?}"),
    }
}

/// The bits of the edge values of `ty`, of the numbers around the limits of `neighbours`, and of two random numbers.
fn values(ty: Scalar, neighbours: &[Int]) -> Vec<u64> {
    let mut random = ChaCha8Rng::seed_from_u64(ty.size());
    let limits = |int: &Int| <[i128; 2]>::from(int.range());
    let mut values: Vec<u64> = match ty {
        Scalar::Int(int) => (neighbours.iter().chain([&int]).flat_map(limits).chain([0]))
            .flat_map(|limit| [limit - 1, limit, limit + 1])
            .chain([
                31,
                32,
                63,
                64,
                random.random_range(-9999..0),
                random.random_range(0..=int.range().1),
            ])
            .filter(|&value| int.holds(value))
            .map(|value| value as u64)
            .collect(),
        Scalar::Float(float) => {
            let (tiny, huge) = match float {
                Float::F32 => (f32::from_bits(1).into(), f32::MAX.into()),
                Float::F64 => (f64::from_bits(1), f64::MAX),
            };
            (neighbours.iter().flat_map(limits).map(|limit| limit as f64))
                .flat_map(|it| {
                    [
                        it - 1.0,
                        it - 0.5,
                        it.next_down(),
                        it,
                        it.next_up(),
                        it + 0.5,
                        it + 1.0,
                    ]
                })
                .chain(
                    [0.0, tiny, 1.0, 2.0, huge, f64::INFINITY]
                        .into_iter()
                        .flat_map(|it| [it, -it]),
                )
                .chain([f64::NAN, random.random(), random.random_range(-1e9..0.0)])
                .map(|value| float.bits(value))
                .collect()
        }
        _ => unreachable!("no test uses this type"),
    };
    values.sort();
    values.dedup();
    values
}

/// Compares the machines on `expression`, whose operands are `a` and perhaps `b`.
fn agree(result: Scalar, expression: &str, types: &[Scalar]) {
    let parameters = Vec::from_iter(
        types
            .iter()
            .zip(["a", "b"])
            .map(|(ty, name)| format!("{} {name}", ty.name())),
    );
    let source = format!(
        "{} f({}) {{ return {expression}; }}",
        result.name(),
        parameters.join(", ")
    );
    let program = program(&source);
    let info = ProgramInfo::new(&program);
    let cases = match *types {
        [a, b] => (values(a, &[]).into_iter())
            .flat_map(|x| {
                values(b, &[])
                    .into_iter()
                    .map(move |y| vec![(a, x), (b, y)])
            })
            .collect(),
        _ => Vec::from_iter(
            values(types[0], &INTS)
                .into_iter()
                .map(|x| vec![(types[0], x)]),
        ),
    };
    for operands in cases {
        let expected = interpreted(&info, result, &operands);
        for unknowns in 0..1 << types.len() {
            let actual = symbolic(&info, result, &operands, unknowns);
            assert_eq!(
                actual, expected,
                "{source} on {operands:x?}, with unknowns {unknowns:b}"
            );
        }
    }
}

/// The operators compute in these types alone, since C promotes the narrower ones.
fn promoted() -> impl Iterator<Item = Scalar> {
    INTS.into_iter()
        .filter(|&int| int.promoted() == int)
        .map(Scalar::Int)
}

#[test]
fn on_integer_operators() {
    for ty in promoted() {
        for op in ["+", "-", "*", "/", "%", "&", "|", "^"] {
            agree(ty, &format!("a {op} b"), &[ty, ty]);
        }
        for op in ["<<", ">>"] {
            agree(ty, &format!("a {op} b"), &[ty, Scalar::LONG]);
        }
        agree(ty, "-a", &[ty]);
        agree(ty, "~a", &[ty]);
    }
}

#[test]
fn on_floating_operators() {
    for ty in FLOATS {
        for op in ["+", "-", "*", "/"] {
            agree(ty, &format!("a {op} b"), &[ty, ty]);
        }
        agree(ty, "-a", &[ty]);
    }
}

#[test]
fn on_comparisons() {
    for ty in promoted().chain(FLOATS) {
        for op in COMPARISONS {
            agree(Scalar::INT, &format!("a {op} b"), &[ty, ty]);
        }
    }
}

#[test]
fn on_conversions() {
    let types = || INTS.map(Scalar::Int).into_iter().chain(FLOATS);
    for from in types() {
        types().for_each(|to| agree(to, "a", &[from]));
    }
}
