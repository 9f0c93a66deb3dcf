//! Concrete execution: a sample input answers the questions that the solver otherwise would.
//!
//! A search runs the product on samples to see which schedules fit and which invariants are plausible. Nothing
//! that a sample shows is trusted, so values that are hard to compute may be anything.

use std::collections::BTreeMap;
use std::rc::Rc;

use proofmark_ir::{Float, Library, Math1, Math2, Scalar, arith};
use rustc_hash::FxHashMap;

use crate::{Formula, Function, KEYS, Name, Term, TermKind, float_of_key, key_of_float};

/// The elements of an array.
#[derive(Clone, Debug, Default)]
pub struct Cells {
    values: BTreeMap<i128, i128>,
    /// Whether the elements that are not in `values` are zero. If not, they are uninitialized.
    zeroed: bool,
}

impl Cells {
    /// How many elements are kept of an array that the program was given or has copied.
    pub const KEPT: i128 = 48;

    pub fn new(values: BTreeMap<i128, i128>, zeroed: bool) -> Self {
        Self { values, zeroed }
    }

    pub fn set(&mut self, index: i128, value: i128) {
        self.values.insert(index, value);
    }

    /// The indices whose elements were set one by one.
    pub fn written(&self) -> impl DoubleEndedIterator<Item = i128> {
        self.values.keys().copied()
    }

    pub fn get(&self, index: i128) -> Option<i128> {
        self.values
            .get(&index)
            .copied()
            .or(self.zeroed.then_some(0))
    }
}

/// Concrete values for the variables of a node.
#[derive(Clone, Debug, Default)]
pub struct Point {
    pub numbers: Vec<i128>,
    pub arrays: Vec<Rc<Cells>>,
}

pub struct Sample {
    choose: Box<dyn FnMut(Function, Option<i128>) -> i128>,
    /// The input values that have been chosen so far, by function and by position or index.
    chosen: FxHashMap<(Name, Option<i128>), i128>,
    given: FxHashMap<Function, Rc<Cells>>,
    point: Point,
    values: FxHashMap<usize, i128>,
}

impl Sample {
    /// `choose` gives a value for an unknown function, when one is first needed at a position.
    pub fn new(choose: impl FnMut(Function, Option<i128>) -> i128 + 'static) -> Self {
        Self {
            choose: Box::new(choose),
            chosen: FxHashMap::default(),
            given: FxHashMap::default(),
            point: Point::default(),
            values: FxHashMap::default(),
        }
    }

    /// The values of the current node's variables.
    pub fn point(&self) -> &Point {
        &self.point
    }

    /// Moves on to a node whose variables have the values of `point`.
    pub fn move_to(&mut self, point: Point) {
        self.point = point;
        self.values.clear();
    }

    /// The elements of the input array that `function` stands for. `read` gives them the first time.
    pub fn given(
        &mut self,
        function: Function,
        read: impl FnOnce(&mut Self) -> Rc<Cells>,
    ) -> Rc<Cells> {
        let cells = (self.given.get(&function).cloned()).unwrap_or_else(|| read(self));
        self.given.entry(function).or_insert(cells).clone()
    }

    /// Moves the input value that `draw` has at `position` between two bounds, if it lies outside them. That keeps a
    /// sample valid where the bounds depend on earlier values.
    pub fn confine(&mut self, draw: Function, position: Term, bounds: [Term; 2]) {
        let term = draw.at(&[position]);
        let [value, position, low, high] =
            [term, position, bounds[0], bounds[1]].map(|term| self.value(term));
        if low > high || (low..=high).contains(&value) {
            return;
        }
        let distance = value.abs() % (high - low + 1);
        let value = if value < low {
            low + distance
        } else {
            high - distance
        };
        self.chosen.insert((draw.name, Some(position)), value);
        self.bind(term, value);
        if let Some(cells) = self.given.get_mut(&draw) {
            Rc::make_mut(cells).set(position, value);
        }
    }

    pub fn bind(&mut self, variable: Term, value: i128) {
        self.values.insert(variable.0.id, value);
    }

    pub fn holds(&mut self, formula: Formula) -> bool {
        self.value(Term(formula.0)) != 0
    }

    pub fn value(&mut self, term: Term) -> i128 {
        if let Some(known) = term
            .constant()
            .or_else(|| self.values.get(&term.0.id).copied())
        {
            return known;
        }
        let value = match &term.0.kind {
            TermKind::Apply(function, arguments) => {
                let arguments: Vec<_> = arguments
                    .iter()
                    .map(|&argument| self.value(argument))
                    .collect();
                self.apply(*function, &arguments)
            }
            _ => term.0.evaluate(|_, operand| self.value(Term(operand))),
        };
        self.values.insert(term.0.id, value);
        value
    }

    fn apply(&mut self, function: Function, arguments: &[i128]) -> i128 {
        match (function.name, arguments) {
            (Name::Number(number), _) => self.point.numbers[number],
            (Name::Cells(array), &[index]) => self.point.arrays[array].get(index).unwrap_or(0),
            (Name::Defined(array), &[index]) => {
                self.point.arrays[array].get(index).is_some().into()
            }
            (Name::Digit(power), &[number]) => number / 10i128.pow(power) % 10,
            (Name::FloatOperation(op, ty), &[a, b]) => {
                let [a, b] = [a, b].map(|key| ty.bits(float_of_key(key)));
                key_of_float(ty.value(arith::binary(op, Scalar::Float(ty), a, b).unwrap_or(0)))
            }
            (Name::Math(Library::Frexp), &[key]) if function.range != KEYS => {
                arith::frexp(float_of_key(key)).1.into()
            }
            (Name::Math(function), &[first, .., last] | &[first @ last]) => {
                key_of_float(math(function, float_of_key(first), float_of_key(last)))
            }
            (Name::ToFloat(ty), &[number]) => key_of_float(ty.value(arith::to_float(number, ty))),
            (Name::Narrow, &[key]) => {
                key_of_float(Float::F32.value(Float::F32.bits(float_of_key(key))))
            }
            (Name::Exact(op), &[a, b]) => {
                let [a, b] = [a, b].map(|key| float_of_key(key).to_bits());
                let result = f64::from_bits(arith::binary(op, Scalar::DOUBLE, a, b).unwrap_or(0));
                key_of_float(result + 0.0)
            }
            (Name::ExactRoot, &[key]) => key_of_float(float_of_key(key).sqrt()),
            (Name::Floor, &[key]) => float_of_key(key).floor() as i128,
            (Name::Below, &[a, b]) => (a < b).into(),
            (Name::Truncate, &[key]) => float_of_key(key) as i128,
            (Name::Arbitrary(_), _) => (self.choose)(function, None),
            (name, arguments) => {
                let position = arguments.first().copied();
                *self
                    .chosen
                    .entry((name, position))
                    .or_insert_with(|| (self.choose)(function, position))
            }
        }
    }
}

/// Evaluates a function of `math.h`. Only those that often decide how long a loop runs get their true values, and the
/// rest get an arbitrary one.
fn math(function: Library, first: f64, last: f64) -> f64 {
    match function {
        Library::Math1(Math1::Sqrt, _) => first.sqrt(),
        Library::Math1(Math1::Floor, _) => first.floor(),
        Library::Math1(Math1::Ceil, _) => first.ceil(),
        Library::Math1(Math1::Trunc, _) => first.trunc(),
        Library::Math2(Math2::Pow, _) => first.powf(last),
        _ => first.sin() + last.cos(),
    }
}
