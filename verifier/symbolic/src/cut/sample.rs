//! Evaluates the values at a cut on a concrete sample.

use std::rc::Rc;

use proofmark_smt::{Cells, Function, Name, Point, Sample};

use super::Valuation;
use crate::memory::{Array, Base};

impl Valuation {
    /// Evaluates the values on `sample`, and binds the variables of the next node to the results.
    pub fn bind(&self, sample: &mut Sample) -> Point {
        let point = Point {
            numbers: self.numbers.iter().map(|&it| sample.value(it)).collect(),
            arrays: self.arrays.iter().map(|it| cells(sample, it)).collect(),
        };
        sample.move_to(point.clone());
        point
    }
}

fn cells(sample: &mut Sample, array: &Array) -> Rc<Cells> {
    let mut cells = match &array.base {
        Base::Partial(
            Function {
                name: Name::Cells(number),
                ..
            },
            _,
        ) => sample.point().arrays[*number].clone(),
        Base::Unset(_) => Rc::default(),
        Base::Table(values) => {
            let values = values.iter().map(|&value| sample.value(value));
            Rc::new(Cells::new((0..).zip(values).collect(), true))
        }
        Base::Given(function) | Base::Corner(function, ..) | Base::Text(function, ..) => {
            sample.given(*function, |sample| first_cells(sample, array))
        }
        Base::Partial(..) | Base::Spliced(_) | Base::Word(_) => first_cells(sample, array),
    };
    for &(index, value) in &array.writes {
        Rc::make_mut(&mut cells).set(sample.value(index), sample.value(value));
    }
    cells
}

fn first_cells(sample: &mut Sample, array: &Array) -> Rc<Cells> {
    let elements = (0..Cells::KEPT).filter_map(|index| {
        let (value, defined) = array.original(index.into());
        sample.holds(defined).then(|| (index, sample.value(value)))
    });
    Rc::new(Cells::new(elements.collect(), false))
}
