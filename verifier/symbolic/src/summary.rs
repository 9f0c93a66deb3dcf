//! Support for replacing a call with a summary of its effects: the objects that it touches, seen as arrays.

use proofmark_ir::{FunctionId, Scalar};
use proofmark_smt::{Formula, Function, Name, Term};

use crate::memory::Contents;
use crate::{Array, ObjectId, Path, Region, Step, Thread, Value, range_of};

impl Region {
    fn holds_throughout(&self, path: &mut Path, fact: impl Fn(Term) -> Formula) -> Step<bool> {
        let index = match self.length.constant() {
            Some(1) => 0.into(),
            _ => path.arbitrary(None).variable(),
        };
        path.instantiate(index)?;
        path.entails((index.at_least(0) & index.below(self.length)).implies(fact(index)))
    }

    pub fn is_initialized(&self, path: &mut Path) -> Step<bool> {
        self.holds_throughout(path, |index| self.array.element(index).1)
    }

    /// Whether the path entails that both regions have the same length and contents.
    pub fn equals(&self, path: &mut Path, other: &Self) -> Step<bool> {
        let same = |index| {
            self.array
                .element(index)
                .0
                .equals(other.array.element(index).0)
        };
        Ok(self == other
            || path.entails(self.length.equals(other.length))?
                && self.holds_throughout(path, same)?)
    }

    /// A region of the same size, with arbitrary initialized contents.
    pub fn overwritten(&self, path: &mut Path) -> Self {
        let element = self.array.element;
        let (values, defined) = (path.arbitrary(range_of(element)), Some((1, 1)));
        Self {
            array: Array::partial(element, values, Function::new(Name::Defined(0), defined)),
            length: self.length,
        }
    }
}

impl Thread<'_> {
    /// The object as a region. `None` unless it is an array of `element`, or an initialized variable of that type.
    pub fn region(&self, id: ObjectId, element: Scalar) -> Option<Region> {
        let object = self.objects.get(&id)?;
        let Contents::Cells(cells, zeroed) = &object.contents else {
            let (array, length) = self.elements(id)?;
            return (array.element == element).then(|| Region {
                array: array.clone(),
                length,
            });
        };
        let value = match cells.first_key_value() {
            _ if object.size.constant() != Some(element.size().into()) => return None,
            Some((0, &(ty, Value::Number(value)))) if ty == element => value,
            None if *zeroed => 0.into(),
            _ => return None,
        };
        let mut array = Array::zeroed(element);
        array.write(0.into(), value);
        Some(Region {
            array,
            length: 1.into(),
        })
    }

    /// Gives new contents to an object that has a [`Self::region`] of that size and type.
    pub fn set_region(&mut self, id: ObjectId, array: &Array) {
        match self.objects.get_mut(&id).map(|object| &mut object.contents) {
            Some(Contents::Array(own)) => *own = array.clone(),
            Some(Contents::Cells(cells, _)) => {
                let value = Value::Number(array.element(0.into()).0);
                cells.insert(0, (array.element, value));
            }
            None => {}
        }
    }

    pub fn is_read_only(&self, id: ObjectId) -> bool {
        self.objects.get(&id).is_some_and(|object| object.read_only)
    }

    /// How many calls of `function` are on the call stack.
    pub fn calls_of(&self, function: FunctionId) -> usize {
        let frames = self.frames.iter();
        frames.filter(|frame| frame.function == function).count()
    }
}
