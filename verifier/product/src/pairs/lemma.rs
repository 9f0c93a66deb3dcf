//! The initial state and the final condition in the proof of a claim. Both functions start on arbitrary arguments,
//! arrays and globals.
//!
//! The unknowns are the reference's parameters, then its globals, then the index of each pointer, and then the
//! submission's other parameters.

use proofmark_ir::{GlobalId, Scalar};
use proofmark_smt::{Formula, Function, Name, Term};
use proofmark_symbolic::{Array, Cause, Ending, ObjectId, Path, Step, Value, range_of};

use super::{Claim, Footprint, Pairing, Parameter};
use crate::entry::{self, Unknown};
use crate::{Side, State};

/// No object has more elements than a `long` can count.
const COUNTS: Option<(i128, i128)> = Some((0, i64::MAX as i128));

pub(crate) struct Lemma<'p> {
    pub claim: &'p Claim,
    footprints: [&'p Footprint; 2],
    globals: [Vec<(GlobalId, Scalar)>; 2],
}

fn unknown(position: usize, ty: Scalar) -> Function {
    Function::new(Name::Argument(position), range_of(ty))
}

/// The arguments of the reference's function, as [`Claim::requires`] sees them.
pub(super) fn numbers(footprint: &Footprint) -> Vec<Term> {
    let mut position = footprint.parameters.len() + footprint.globals.len();
    let number = |(own, parameter): (usize, &Parameter)| match *parameter {
        Parameter::Number(ty) => unknown(own, ty).variable(),
        Parameter::Pointer(_) => {
            position += 1;
            Function::new(Name::Argument(position - 1), COUNTS).variable()
        }
    };
    footprint
        .parameters
        .iter()
        .enumerate()
        .map(number)
        .collect()
}

impl<'p> Lemma<'p> {
    pub fn new(pairing: &Pairing<'p>, claim: &'p Claim) -> Option<Self> {
        let footprints = pairing.footprints(claim)?;
        let globals = |side| pairing.globals_of(footprints[0], side);
        Some(Self {
            claim,
            footprints,
            globals: [globals(Side::Reference)?, globals(Side::Submission)?],
        })
    }

    /// The arguments of both functions as numbers.
    pub fn numbers(&self) -> [Vec<Term>; 2] {
        let [reference, submission] = self.footprints;
        let shared = numbers(reference);
        let mut position = 2 * shared.len() + reference.globals.len();
        let own = |(partner, parameter): (&Option<usize>, &Parameter)| match (partner, parameter) {
            (Some(partner), _) => shared[*partner],
            (None, &(Parameter::Number(ty) | Parameter::Pointer(ty))) => {
                position += 1;
                unknown(position, ty).variable()
            }
        };
        let own = self
            .claim
            .arguments
            .iter()
            .zip(&submission.parameters)
            .map(own)
            .collect();
        [shared, own]
    }

    /// Starts both functions, in a state whose runs have not started yet.
    pub fn start(&self, path: &mut Path, state: &mut State) -> Step<()> {
        let ([reference, submission], numbers) = (self.footprints, self.numbers());
        path.assume(self.claim.admits(&numbers[0]))?;
        let mut others = Vec::new();
        for (position, (parameter, &number)) in
            reference.parameters.iter().zip(&numbers[0]).enumerate()
        {
            state.arguments.push(match *parameter {
                Parameter::Number(ty) => Unknown::Number(number, ty),
                Parameter::Pointer(element) => {
                    others.push(Unknown::Number(number, Scalar::LONG));
                    let rest = Function::new(Name::Length(position), COUNTS).variable();
                    Unknown::Array(
                        Array::given(element, unknown(position, element)),
                        number + rest,
                    )
                }
            });
        }
        for ((partner, parameter), &number) in self
            .claim
            .arguments
            .iter()
            .zip(&submission.parameters)
            .zip(&numbers[1])
        {
            if let (None, Parameter::Number(ty)) = (partner, parameter) {
                others.push(Unknown::Number(number, *ty));
            }
        }
        let first = state.arguments.len();
        for (side, thread) in state.threads.iter_mut().enumerate() {
            entry::pass(thread, &state.arguments[..first]);
            let argument =
                |(position, (parameter, &number)): (usize, (&Parameter, &Term))| match parameter {
                    Parameter::Number(_) => Value::Number(number),
                    Parameter::Pointer(element) => {
                        let shared = self
                            .claim
                            .arguments
                            .get(position)
                            .copied()
                            .flatten()
                            .filter(|_| side == 1);
                        Value::Pointer(
                            ObjectId::Argument(shared.unwrap_or(position)),
                            number * i128::from(element.size()).into(),
                        )
                    }
                };
            let arguments: Vec<_> = self.footprints[side]
                .parameters
                .iter()
                .zip(&numbers[side])
                .enumerate()
                .map(argument)
                .collect();
            thread.start(path, self.claim.functions()[side], &arguments)?;
            for (position, &(id, element)) in (first..).zip(&self.globals[side]) {
                let Some(region) = thread.region(ObjectId::Global(id), element) else {
                    return path.fail(Cause::Unsupported("a global that is only declared".into()));
                };
                let array = Array::given(element, unknown(position, element));
                thread.set_region(ObjectId::Global(id), &array);
                state
                    .arguments
                    .extend((side == 0).then_some(Unknown::Array(array, region.length)));
            }
        }
        state.arguments.extend(others);
        Ok(())
    }

    /// Copies the globals of a run that has just ended to its array arguments, so that they are compared with those.
    pub fn keep_globals(&self, state: &mut State) {
        let first = self.footprints[0].parameters.len();
        for (thread, globals) in state.threads.iter_mut().zip(&self.globals) {
            for (position, &(id, element)) in (first..).zip(globals) {
                if let (Some(_), Some(region)) = (
                    thread.ending(),
                    thread.region(ObjectId::Global(id), element),
                ) {
                    thread.pass_array(position, region.array, region.length);
                }
            }
        }
    }

    /// The condition that the results are related as the claim says.
    pub fn results(&self, endings: [Option<Ending>; 2]) -> Formula {
        match (endings, self.footprints[0].result) {
            ([Some(Ending::Returned(_)), Some(Ending::Returned(_))], None) => true.into(),
            (
                [
                    Some(Ending::Returned(Value::Number(expected))),
                    Some(Ending::Returned(Value::Number(actual))),
                ],
                _,
            ) => {
                let numbers = self.numbers();
                actual.equals(self.claim.result(expected, [&numbers[0], &numbers[1]]))
            }
            _ => false.into(),
        }
    }
}
