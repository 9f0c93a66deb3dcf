//! The abstract operations allow what [`arith`] computes for the interpreter, and miss none of its traps.

use proofmark_function::Interface;
use proofmark_ir::arith::{self, Trap};
use proofmark_ir::{At, Binary, Comparison, Int, Program, Scalar, Unary};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::choices::{Choices, Step, Stop};
use crate::machine::Machine;
use crate::order::Item;
use crate::state::Value;
use crate::{Effects, Precision, Relation, State, Subject};

const INTS: [Int; 4] = [Int::I32, Int::U32, Int::I64, Int::U64];

fn edges(int: Int) -> impl Iterator<Item = i128> + Clone {
    let (least, greatest) = int.range();
    let limits = [least, i32::MIN.into(), 0, 32, 64, i32::MAX.into(), greatest];
    let near = limits.into_iter().flat_map(|it| [it - 1, it, it + 1]);
    near.filter(move |&value| int.holds(value))
}

/// Runs `operation` with each operand as a constant, and as a number of which only its order is known.
fn agree(
    operands: [i128; 2],
    expected: Result<i128, Trap>,
    name: impl std::fmt::Debug,
    operation: impl Fn(&mut Machine, Value, Value) -> Step<Value>,
) {
    let program = Program::default();
    let interface = Interface {
        name: "f".into(),
        result: None,
        parameters: Vec::new(),
        requires: None,
        claim: None,
    };
    let subject = Subject::new(
        &program,
        &interface,
        Precision {
            ghosts: false,
            key: None,
            fine: true,
        },
    );
    for unknowns in 0..4 {
        let (mut choices, mut is_covered) = (Choices::default(), false);
        loop {
            let mut machine = Machine {
                subject: &subject,
                choices: &mut choices,
                state: State::default(),
                effects: Effects::default(),
                at: At::default(),
                work: 0,
            };
            let values = [0, 1].map(|position| {
                let value = match unknowns >> position & 1 {
                    0 => machine.number(operands[position]),
                    _ => machine
                        .state
                        .order
                        .constant(operands[position])
                        .map(Value::Number),
                };
                value.ok().expect("a number has a place in the order")
            });
            is_covered |= match (operation(&mut machine, values[0], values[1]), expected) {
                // An alarm may be spurious, but not on constants.
                (Err(Stop::Alarm(_)), _) => {
                    expected.is_err() || values.iter().any(|it| matches!(it, Value::Number(_)))
                }
                (_, Err(trap)) => trap == Trap::Overflow && machine.effects.may_overflow,
                (Err(Stop::Impossible), Ok(_)) => false,
                (Ok(Value::Constant(result)), Ok(expected)) => i128::from(result) == expected,
                (Ok(result), Ok(expected)) => {
                    let fixed = Item::FIXED.map(|(item, number)| (Value::Number(item), number));
                    (values.into_iter().zip(operands).chain(fixed)).all(|(other, number)| {
                        let known = machine.relation(result, other);
                        known.is_ok_and(|known| known.allows(Relation::between(expected, number)))
                    })
                }
            };
            if !choices.advance() {
                break;
            }
        }
        assert!(
            is_covered,
            "{name:?} of {operands:?} is {expected:?}, with unknowns {unknowns:b}"
        );
    }
}

fn agree_on_every_operator(int: Int, a: i128, b: i128) {
    use Binary::*;
    use Comparison::*;
    let (ty, [x, y]) = (Scalar::Int(int), [a as u64, b as u64]);
    for op in [
        Add, Subtract, Multiply, Divide, Remainder, ShiftLeft, ShiftRight, And, Or, Xor,
    ] {
        let expected = arith::binary(op, ty, x, y).map(|bits| int.value(bits));
        agree([a, b], expected, (op, int), |machine, a, b| {
            machine.binary(op, int, a, b)
        });
    }
    for op in [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual] {
        let expected = Ok(arith::compare(op, ty, x, y).into());
        agree([a, b], expected, (op, int), |machine, a, b| {
            Ok(Value::Constant(machine.compare(op, ty, a, b)?.into()))
        });
    }
}

#[test]
fn binary_operators_agree_on_edge_values() {
    for int in INTS {
        for a in edges(int) {
            edges(int).for_each(|b| agree_on_every_operator(int, a, b));
        }
    }
}

#[test]
fn binary_operators_agree_on_random_values() {
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(64)
    };
    let cases = (prop::sample::select(&INTS[..]), any::<[i64; 2]>(), 0..64);
    let outcome = TestRunner::new(config).run(&cases, |(int, numbers, shift)| {
        let [a, b] = numbers.map(|it| int.value(int.wrap((it >> shift) as u64)));
        agree_on_every_operator(int, a, b);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn unary_operators_and_conversions_agree_on_edge_values() {
    for (int, a) in INTS
        .into_iter()
        .flat_map(|int| edges(int).map(move |a| (int, a)))
    {
        let ty = Scalar::Int(int);
        for op in [Unary::Negate, Unary::Complement] {
            let expected = arith::unary(op, ty, a as u64).map(|bits| int.value(bits));
            agree([a, 0], expected, (op, int), |machine, a, _| {
                machine.unary(op, ty, a)
            });
        }
        for to in INTS
            .into_iter()
            .chain([Int::Bool, Int::I8, Int::U8, Int::I16, Int::U16])
        {
            let expected = arith::convert(ty, Scalar::Int(to), a as u64).map(|bits| to.value(bits));
            agree([a, 0], expected, (int, to), |machine, a, _| {
                machine.convert(ty, Scalar::Int(to), a)
            });
        }
    }
}
