//! Compares what two calls of the function under test have left: their results, and all that their arguments reach.
//!
//! It reads both runs' memory as their caller would, and as the interpreter does to describe a result. So a fault in
//! reading the reference's makes the input invalid, and one in reading the submission's raises an alarm. Padding and
//! addresses are never compared.

use proofmark_function::{Clause, Element, Interface, Kind, Layout, RESULT};
use proofmark_ir::{At, Int, Scalar};
use proofmark_smt::{Formula, Term};
use proofmark_symbolic::{
    Ending, ObjectId, Output, Path, ProgramInfo, Step, Thread, UbPolicy, Value, same_value,
};

use super::same_arrays;
use crate::entry::{self, Unknown};
use crate::{Side, State, Task};

/// Up to this constant length, each element is compared. Beyond it, one arbitrary element stands for all.
const MAX_LISTED: i128 = 64;
const BYTE: Element = Element::Number(Scalar::Int(Int::U8));

/// The condition that both runs, which have ended, give the same result.
pub(crate) fn same_call(
    path: &mut Path,
    state: &State,
    task: &Task,
    interface: &Interface,
    contract: &ProgramInfo,
) -> Step<Formula> {
    let [
        Some(Ending::Returned(expected)),
        Some(Ending::Returned(actual)),
    ] = [0, 1].map(|run| state.threads[run].ending())
    else {
        return Ok(false.into());
    };
    let end = |side: Side| {
        let program = task.program(side);
        (program.find(&interface.name)).map_or(At::default(), |id| program.function(id).end)
    };
    let mut comparison = Comparison {
        path,
        state,
        contract,
        runs: [0, 1].map(|run| state.threads[run].clone()),
        ends: [Side::Reference, Side::Submission].map(end),
        conditions: Vec::new(),
    };
    if let Some(kind) = &interface.result {
        comparison.result(interface, kind, [expected, actual].map(Value::unconfined))?;
    }
    for (position, parameter) in interface.parameters.iter().enumerate() {
        comparison.argument(position, parameter.kind.present())?;
    }
    let conditions = Formula::all(comparison.conditions);
    Ok(conditions & same_arrays(path, state, interface.parameters.len(), same_value)?)
}

/// A value of the reference's, and the one that the submission has in its place.
type Pair = [Value; 2];

fn argument(position: usize) -> Pair {
    [Value::Pointer(ObjectId::Argument(position), 0.into()); 2]
}

fn bytes(count: Term, size: u64) -> Term {
    count * i128::from(size).into()
}

struct Comparison<'a, 's, 'c> {
    path: &'a mut Path<'s>,
    state: &'a State<'c>,
    contract: &'a ProgramInfo<'a>,
    runs: [Thread<'c>; 2],
    /// Where a fault in reading each run's memory is reported.
    ends: [At; 2],
    conditions: Vec<Formula>,
}

impl Comparison<'_, '_, '_> {
    fn demand(&mut self, condition: impl Into<Formula>) -> Step<()> {
        self.conditions.push(condition.into());
        Ok(())
    }

    fn result(&mut self, interface: &Interface, kind: &Kind, values: Pair) -> Step<()> {
        if let Kind::Struct { element, .. } = kind
            && interface.returns_a_struct()
        {
            return self.elements(argument(self.state.arguments.len()), element, 1.into());
        }
        let ([one, other], same_offset) = match (kind, values) {
            (Kind::Scalar(ty), [Value::Number(a), Value::Number(b)]) => {
                return self.demand(same_value(*ty, a, b));
            }
            (Kind::Sign(_), [Value::Number(a), Value::Number(b)]) => {
                return self.demand(sign(a).equals(sign(b)));
            }
            (_, [Value::Pointer(one, a), Value::Pointer(other, b)]) => ([one, other], a.equals(b)),
            _ => return self.demand(false),
        };
        let is_array_argument = matches!(one, ObjectId::Argument(position)
            if position < interface.parameters.len() && self.state.arrays().any(|array| array.0 == position));
        match kind {
            _ if [one, other] == [ObjectId::Null; 2] => self.demand(same_offset),
            Kind::Into { position, .. } => {
                let is_inside = one == other && self.is_part_of(*position, one);
                self.demand(same_offset & is_inside.into())
            }
            // The contents of that argument are compared anyway.
            Kind::Array { .. } | Kind::String { .. } if one == other && is_array_argument => {
                self.demand(same_offset)
            }
            Kind::String { .. } => self.string(values),
            Kind::Strings { .. } => self.strings(values),
            Kind::Struct { element, .. } => self.elements(values, element, 1.into()),
            Kind::Array { element, .. } => {
                let length = self.stated(Clause::Length(RESULT))?;
                self.elements(values, element, length)
            }
            &Kind::Matrix {
                element, layout, ..
            } => {
                let rows = self.stated(Clause::Length(RESULT))?;
                let columns = self.stated(Clause::Columns(RESULT))?;
                match layout {
                    Layout::Rows => self.rows(values, element, [rows, columns]),
                    _ if self.path.decide(rows.at_least(1))? => {
                        self.elements(values, &Element::Number(element), rows * columns)
                    }
                    _ => Ok(()),
                }
            }
            _ => self.demand(false),
        }
    }

    fn stated(&mut self, clause: Clause) -> Step<Term> {
        let length = entry::evaluate(self.path, self.contract, clause, &self.state.arguments)?;
        Ok(length.unwrap_or(0.into()))
    }

    /// Whether both runs have left this argument, and the rows that it points to, as they were passed.
    fn is_unchanged(&self, position: usize) -> bool {
        let mut given = Thread::new(self.contract, None, UbPolicy::Assume, Output::exact());
        entry::pass(&mut given, &self.state.arguments);
        let rows = match &self.state.arguments[position] {
            Unknown::Pointers(rows) => &rows[..],
            _ => &[],
        };
        let mut objects = rows.iter().flatten().chain([&position]);
        objects.all(|&it| (self.runs.iter()).all(|run| run.shares(&given, ObjectId::Argument(it))))
    }

    /// Whether the object is the argument at `position`, or a row that has the same place in it in both runs.
    fn is_part_of(&self, position: usize, id: ObjectId) -> bool {
        match (&self.state.arguments[position], id) {
            (_, ObjectId::Argument(own)) if own == position => true,
            (Unknown::Pointers(rows), ObjectId::Argument(own)) => {
                rows.contains(&Some(own)) && self.is_unchanged(position)
            }
            _ => false,
        }
    }

    /// Compares an argument, unless it is one array, which [`same_arrays`] compares.
    fn argument(&mut self, position: usize, kind: &Kind) -> Step<()> {
        let (state, pointers) = (self.state, argument(position));
        match (&state.arguments[position], kind) {
            (Unknown::Structs(size, _), _)
                if let Some(element) = kind.element().filter(|_| kind.is_pointer()) =>
            {
                let mut places = element.places().take_while(|(offset, _)| offset < size);
                places.try_for_each(|(offset, ty)| {
                    self.number(pointers, i128::from(offset).into(), ty)
                })
            }
            (Unknown::Pointers(_), _) if self.is_unchanged(position) => Ok(()),
            (Unknown::Pointers(rows), &Kind::Matrix { element, .. }) => {
                let first = state.arrays().find(|array| rows.contains(&Some(array.0)));
                let columns = first.map_or(0.into(), |(.., length)| length);
                self.rows(pointers, element, [(rows.len() as i128).into(), columns])
            }
            (Unknown::Pointers(_), _) => self.strings(pointers),
            _ => Ok(()),
        }
    }

    fn read(&mut self, pointers: Pair, offset: Term, ty: Scalar) -> Step<Pair> {
        let mut read =
            |run: usize| self.runs[run].read(self.path, pointers[run], offset, ty, self.ends[run]);
        Ok([read(0)?, read(1)?])
    }

    fn number(&mut self, pointers: Pair, offset: Term, ty: Scalar) -> Step<()> {
        match self.read(pointers, offset, ty)? {
            [Value::Number(a), Value::Number(b)] => self.demand(same_value(ty, a, b)),
            _ => self.demand(false),
        }
    }

    /// Whether neither pointer is null. Otherwise it demands that both are.
    fn are_present(&mut self, pointers: Pair) -> Step<bool> {
        if pointers
            .iter()
            .all(|it| it.object() != Some(ObjectId::Null))
        {
            return Ok(true);
        }
        match pointers {
            [
                Value::Pointer(ObjectId::Null, a),
                Value::Pointer(ObjectId::Null, b),
            ] => self.demand(a.equals(b))?,
            _ => self.demand(false)?,
        }
        Ok(false)
    }

    /// Indices that stand for every index of an array of this length.
    fn indices(&mut self, length: Term) -> Step<Vec<Term>> {
        if let Some(length @ ..=MAX_LISTED) = length.constant() {
            return Ok((0..length).map(Term::from).collect());
        }
        if !self.path.decide(length.at_least(1))? {
            return Ok(Vec::new());
        }
        let index = self.path.arbitrary(None).variable();
        self.path.assume(index.at_least(0) & index.below(length))?;
        Ok(vec![index])
    }

    /// An empty array is the same whether or not it is null.
    fn elements(&mut self, pointers: Pair, element: &Element, length: Term) -> Step<()> {
        let indices = self.indices(length)?;
        if indices.is_empty() || !self.are_present(pointers)? {
            return Ok(());
        }
        for index in indices {
            for field in element.numbers() {
                let offset = bytes(index, element.size()) + i128::from(field.offset).into();
                self.number(pointers, offset, field.ty)?;
            }
        }
        Ok(())
    }

    fn string(&mut self, pointers: Pair) -> Step<()> {
        if !self.are_present(pointers)? {
            return Ok(());
        }
        let length = self.runs[0].string_length(self.path, pointers[0], self.ends[0])?;
        self.elements(pointers, &BYTE, length + 1.into())
    }

    fn strings(&mut self, pointers: Pair) -> Step<()> {
        if !self.are_present(pointers)? {
            return Ok(());
        }
        for index in 0.. {
            self.path.spend(2)?;
            let offset = bytes(Term::from(index), Scalar::Pointer.size());
            let strings = self.read(pointers, offset, Scalar::Pointer)?;
            if !self.are_present(strings)? {
                break;
            }
            self.string(strings)?;
        }
        Ok(())
    }

    fn rows(&mut self, pointers: Pair, element: Scalar, [rows, columns]: [Term; 2]) -> Step<()> {
        if !self.path.decide(rows.at_least(1) & columns.at_least(1))?
            || !self.are_present(pointers)?
        {
            return Ok(());
        }
        for index in self.indices(rows)? {
            let row = self.read(
                pointers,
                bytes(index, Scalar::Pointer.size()),
                Scalar::Pointer,
            )?;
            self.elements(row, &Element::Number(element), columns)?;
        }
        Ok(())
    }
}

/// -1, 0 or 1.
pub(crate) fn sign(number: Term) -> Term {
    number.at_least(1).term() - number.below(0).term()
}
