//! Symbolic memory. The object that a pointer points to is concrete, and only its offset is a term.

pub(crate) mod bytes;
mod parts;
mod weight;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use proofmark_ir::{GlobalId, Scalar, SlotId};
use proofmark_smt::{Formula, Function, Interval, KEYS, Name, Term};

use crate::input::Word;
pub(crate) use parts::Part;
pub use weight::weight;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ObjectId {
    Null,
    /// Whatever has been freed, or has gone out of scope.
    Dead,
    Argument(usize),
    Global(GlobalId),
    /// A local variable in memory, by the depth of its frame.
    Slot(usize, SlotId),
    Block(usize),
    /// A `FILE`, by its descriptor. It has no bytes that a program may access.
    Stream(usize),
    ClosedStream,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Unset,
    /// An integer, or the key of a float.
    Number(Term),
    /// A byte in memory in which only the bit-fields in this mask are initialized.
    Bits(Term, u8),
    Pointer(ObjectId, Term),
    /// A pointer that must stay inside a row or a field.
    Confined(ObjectId, Term, Part),
    Function(proofmark_ir::Callee),
    Stream(proofmark_ir::Stream),
}

impl From<Term> for Value {
    fn from(number: Term) -> Self {
        Self::Number(number)
    }
}

impl Value {
    pub fn null() -> Self {
        Self::Pointer(ObjectId::Null, 0.into())
    }

    pub(crate) fn zero(ty: Scalar) -> Self {
        if ty == Scalar::Pointer {
            Self::null()
        } else {
            Self::Number(0.into())
        }
    }
}

/// The values of an integer type, or the keys of a floating one.
pub fn range_of(ty: Scalar) -> Interval {
    match ty {
        Scalar::Int(int) => Some(int.range()),
        Scalar::Float(_) | Scalar::Extended | Scalar::Pointer => KEYS,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Object {
    /// The least offset that a pointer may have. Like the size of an argument, it depends on the input alone.
    pub start: Term,
    pub size: Term,
    pub read_only: bool,
    pub contents: Contents,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Contents {
    /// Scalars of any types at constant offsets, and whether the other bytes are zero.
    Cells(BTreeMap<u64, (Scalar, Value)>, bool),
    Array(Array),
}

/// Numbers of one type, which can be indexed by a term.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Array {
    pub element: Scalar,
    pub(crate) base: Base,
    /// The index and the value of each write, the oldest first.
    pub(crate) writes: Vec<(Term, Term)>,
}

/// What an array holds where it has not been written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Base {
    Unset(Function),
    /// These values, and then zeros.
    Table(Rc<[Term]>),
    Given(Function),
    /// Like `Given`, for a two-dimensional array of this width in which only so many rows and columns are initialized.
    Corner(Function, u64, [Term; 2]),
    /// Bytes that are not zero, and a terminator at this index. If there are ranges, every byte lies in one.
    Text(Function, Term, Rc<[(i128, i128)]>),
    /// An argument of the program, with its terminator.
    Word(Rc<Word>),
    /// The values, and which of them are initialized.
    Partial(Function, Function),
    /// Another array, after a run of elements was copied into it.
    Spliced(Rc<Splice>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Splice {
    pub target: Array,
    pub start: Term,
    pub length: Term,
    /// The array that was copied from. Its elements have the same size as the target's.
    pub source: Array,
    pub from: Term,
}

/// The number that has the bits of `value` in type `to`, which differs from its own type at most in sign.
pub(crate) fn with_sign_of(value: Term, to: Scalar) -> Term {
    let Scalar::Int(int) = to else { return value };
    let (low, high) = int.range();
    let span = Term::from(high - low + 1);
    value.below(low).choose(
        value + span,
        value.at_most(high).choose(value, value - span),
    )
}

impl Array {
    pub fn given(element: Scalar, values: Function) -> Self {
        Self {
            element,
            base: Base::Given(values),
            writes: Vec::new(),
        }
    }

    /// An array with unknown values, of which `defined` says which are initialized. A cut replaces it with a variable.
    pub(crate) fn partial(element: Scalar, values: Function, defined: Function) -> Self {
        Self {
            element,
            base: Base::Partial(values, defined),
            writes: Vec::new(),
        }
    }

    /// An uninitialized array, which happens to hold `values`.
    pub(crate) fn unset(element: Scalar, values: Function) -> Self {
        Self {
            element,
            base: Base::Unset(values),
            writes: Vec::new(),
        }
    }

    /// An array of which nothing is known, not even which elements are initialized. Its name must be its own.
    pub(crate) fn forgotten(element: Scalar, name: usize) -> Self {
        let function = |range| Function::new(Name::Unset(name), range);
        Self::partial(element, function(range_of(element)), function(Some((0, 1))))
    }

    pub(crate) fn spliced(splice: Splice) -> Self {
        Self {
            element: splice.target.element,
            base: Base::Spliced(Rc::new(splice)),
            writes: Vec::new(),
        }
    }

    pub(crate) fn zeroed(element: Scalar) -> Self {
        Self {
            element,
            base: Base::Table([].into()),
            writes: Vec::new(),
        }
    }

    /// A two-dimensional array of this width, with a matrix of `[rows, columns]` in its top left corner.
    pub fn corner(element: Scalar, values: Function, width: u64, size: [Term; 2]) -> Self {
        Self {
            element,
            base: Base::Corner(values, width, size),
            writes: Vec::new(),
        }
    }

    pub fn text(element: Scalar, bytes: Function, length: Term) -> Self {
        Self::text_within(element, bytes, length, &[])
    }

    /// A string whose bytes each lie in one of `ranges`, which do not include zero.
    pub fn text_within(
        element: Scalar,
        bytes: Function,
        length: Term,
        ranges: &[(i128, i128)],
    ) -> Self {
        Self {
            element,
            base: Base::Text(bytes, length, ranges.into()),
            writes: Vec::new(),
        }
    }

    /// What reading an element costs, in units of a budget.
    pub(crate) fn cost(&self, index: Term) -> u64 {
        let table = if let (Base::Table(values), None) = (&self.base, index.constant()) {
            values.len()
        } else {
            0
        };
        // Two constant indices are told apart at once.
        let compared = self
            .writes
            .iter()
            .filter(|(written, _)| index.constant().and(written.constant()).is_none());
        (1 + table + compared.count() / 2 + self.writes.len() / 64) as u64
    }

    /// An element's value, and whether it is initialized.
    pub fn element(&self, index: Term) -> (Term, Formula) {
        let latest = self
            .writes
            .iter()
            .rposition(|&(written, _)| written == index);
        let latest = latest.or_else(|| self.first_of_cover(index));
        let (start, first) = latest.map_or_else(
            || (0, self.original(index)),
            |latest| (latest + 1, (self.writes[latest].1, true.into())),
        );
        let mut places = Vec::new();
        let value = self.writes[start..]
            .iter()
            .filter(|(written, _)| index.constant().and(written.constant()).is_none())
            .fold(first.0, |earlier, &(written, value)| {
                places.push(index.equals(written));
                index.equals(written).choose(value, earlier)
            });
        (value, first.1 | Formula::any(places))
    }

    /// The first write to a value of an unknown index, if each of its values has been written. No older contents show.
    fn first_of_cover(&self, index: Term) -> Option<usize> {
        let (low, high) = index.interval().filter(|(low, high)| {
            low < high && high.saturating_sub(*low) < self.writes.len() as i128
        })?;
        let is_inside = |written: &Term| {
            written
                .constant()
                .is_some_and(|it| (low..=high).contains(&it))
        };
        let inside = self
            .writes
            .iter()
            .enumerate()
            .filter(|(_, (written, _))| is_inside(written));
        let places = BTreeSet::from_iter(inside.clone().map(|(_, (written, _))| *written));
        inside
            .map(|(position, _)| position)
            .next()
            .filter(|_| places.len() as i128 > high - low)
    }

    pub(crate) fn original(&self, index: Term) -> (Term, Formula) {
        let value = match &self.base {
            Base::Unset(values) => return (values.at(&[index]), false.into()),
            Base::Partial(values, defined) => {
                return (values.at(&[index]), defined.at(&[index]).equals(1));
            }
            Base::Spliced(splice) => {
                let copied =
                    index.at_least(splice.start) & index.below(splice.start + splice.length);
                let (new, old) = (
                    splice.source.element(index - splice.start + splice.from),
                    splice.target.element(index),
                );
                return (
                    copied.choose(with_sign_of(new.0, self.element), old.0),
                    copied & new.1 | !copied & old.1,
                );
            }
            Base::Given(values) => values.at(&[index]),
            Base::Word(word) => word.element(index),
            Base::Corner(values, width, [rows, columns]) => {
                let width = Term::from(i128::from(*width));
                let is_inside = index.below(*rows * width) & index.remainder(width).below(*columns);
                return (values.at(&[index]), is_inside);
            }
            Base::Text(bytes, length, ranges) => {
                let byte = bytes.at(&[index]);
                let allowed = match ranges.first() {
                    None => byte.equals(0).choose(1.into(), byte),
                    Some(&(least, _)) => {
                        Formula::any(ranges.iter().map(|&range| byte.within(range)))
                            .choose(byte, least.into())
                    }
                };
                index.equals(*length).choose(0.into(), allowed)
            }
            Base::Table(values) => match index.constant() {
                Some(index) => usize::try_from(index)
                    .ok()
                    .and_then(|index| values.get(index))
                    .copied()
                    .unwrap_or(0.into()),
                None => (0..)
                    .zip(values.iter())
                    .fold(Term::from(0), |others, (place, &value)| {
                        index.equals(place).choose(value, others)
                    }),
            },
        };
        (value, true.into())
    }

    /// The argument of the program that it holds, unless it has been written.
    pub(crate) fn word(&self) -> Option<&Word> {
        match &self.base {
            Base::Word(word) if self.writes.is_empty() => Some(word),
            _ => None,
        }
    }

    /// Whether every element is a constant that the program text gives, or a byte of an argument of known length.
    pub(crate) fn is_table(&self) -> bool {
        matches!(self.base, Base::Table(_)) && self.writes.is_empty()
    }

    pub(crate) fn write(&mut self, index: Term, value: Term) {
        // The latest writes, as far as they are to constant indices, commute. So one of them can be replaced in place.
        let latest = self.writes.iter_mut().rev();
        let mut commuting =
            latest.take_while(|(written, _)| index.constant().and(written.constant()).is_some());
        if let Some((_, old)) = commuting.find(|(written, _)| *written == index) {
            *old = value;
            return;
        }
        self.writes.retain(|&(written, _)| written != index);
        self.writes.push((index, value));
    }
}
