//! Makes the symbolic arguments of a function under test, which stand for all that its contract admits.
//!
//! Symbolic memory knows the object that each pointer points to. So each number of rows or strings has a path of its
//! own, and so has a null pointer. The same holds for each length of an array of structs whose members differ in type.

use proofmark_function::{Clause, Element, Interface, Kind, Layout, Parameter};
use proofmark_ir::Scalar;
use proofmark_model::settings::ByteClass;
use proofmark_smt::{Function, Interval, Name, Term};
use proofmark_symbolic::{
    Array, Cause, Ending, Output, Path, ProgramInfo, Step, Thread, UbPolicy, Value, range_of,
};

use super::{Unknown, pass};

/// The most rows, strings or structs in one argument that are followed.
const MAX_COUNT: i128 = 1000;
/// The range of a length that has no stated limit.
const LENGTHS: Interval = Some((0, MAX_LENGTH));
const MAX_LENGTH: i128 = 1 << 48;

/// Makes the symbolic arguments, and assumes the contract. A bound on elements that is not constant is ignored, which
/// is sound because it only admits more inputs. `ranges` are the [`Interface::integer_ranges`].
pub(crate) fn unknowns(
    path: &mut Path,
    interface: &Interface,
    contract: &ProgramInfo,
    ranges: &[(usize, (i128, i128))],
) -> Step<Vec<Unknown>> {
    // A length may test whether a later argument is null, so that is decided first.
    let mut unknowns = Vec::new();
    for parameter in &interface.parameters {
        let is_null = matches!(parameter.kind, Kind::Optional(_)) && {
            let choice = path.arbitrary(Some((0, 1))).variable();
            path.decide(choice.equals(0))?
        };
        unknowns.push(if is_null {
            Unknown::Null
        } else {
            Unknown::Absent
        });
    }
    let mut maker = Maker {
        path,
        contract,
        ranges,
        unknowns,
    };
    let pointers = interface.pointers_in_order();
    let others = (0..interface.parameters.len()).filter(|position| !pointers.contains(position));
    for position in others.chain(pointers.iter().copied()) {
        let Parameter { name, kind } = &interface.parameters[position];
        if maker.unknowns[position] == Unknown::Absent {
            maker.unknowns[position] = maker.argument(position, name, kind)?;
        }
    }
    let Maker { unknowns, .. } = maker;
    if let Some(holds) = evaluate(path, contract, Clause::Requires, &unknowns)? {
        path.assume(!holds.equals(0))?;
    }
    Ok(unknowns)
}

/// The value of a clause on the arguments as they are passed, or `None` if the contract has no such clause.
pub(crate) fn evaluate(
    path: &mut Path,
    contract: &ProgramInfo,
    clause: Clause,
    unknowns: &[Unknown],
) -> Step<Option<Term>> {
    let Some(function) = clause.find(contract.program) else {
        return Ok(None);
    };
    // A range is not evaluated for an empty array, so the input may be valid where it is undefined.
    let ub_policy = match clause {
        Clause::Min(..) | Clause::Max(..) => UbPolicy::Avoid,
        _ => UbPolicy::Assume,
    };
    let mut thread = Thread::new(contract, None, ub_policy, Output::exact());
    let arguments = pass(&mut thread, unknowns);
    thread.start(path, function, &arguments)?;
    match clause {
        Clause::Length(_) | Clause::Columns(_) => thread.finish_with_whole_strings(path)?,
        _ => thread.advance(path, None)?,
    }
    match thread.ending() {
        Some(Ending::Returned(Value::Number(term))) => Ok(Some(term)),
        _ => unsupported(path, clause),
    }
}

fn unsupported<T>(path: &mut Path, clause: Clause) -> Step<T> {
    let key = clause.key();
    path.fail(Cause::Unsupported(
        format!("`{key}` in assignment.toml").into(),
    ))
}

fn values(position: usize, range: Interval) -> Function {
    Function::new(Name::Argument(position), range)
}

struct Maker<'a, 's> {
    path: &'a mut Path<'s>,
    contract: &'a ProgramInfo<'a>,
    ranges: &'a [(usize, (i128, i128))],
    unknowns: Vec<Unknown>,
}

impl Maker<'_, '_> {
    fn argument(&mut self, position: usize, name: &str, kind: &Kind) -> Step<Unknown> {
        if self.path.fixes_counts()
            && !matches!(kind.present(), Kind::String { .. } | Kind::Strings { .. })
        {
            self.fix_counts(Clause::Length(name))?;
            self.fix_counts(Clause::Columns(name))?;
        }
        let length = self.length(Clause::Length(name))?;
        let columns = self.length(Clause::Columns(name))?;
        Ok(match (kind.present(), length, columns) {
            (&Kind::Scalar(ty), ..) => {
                Unknown::Number(values(position, range_of(ty)).variable(), ty)
            }
            (Kind::Struct { element, .. }, ..) => self.structs(name, element, 1)?,
            (Kind::Array { element, .. }, Some(length), _) => {
                self.path.assume(length.at_least(0))?;
                match element.types()[..] {
                    // Numbers of one type have no padding between them, so they lie as an array of that type does.
                    [ty] => Unknown::Array(
                        Array::given(ty, values(position, self.range(name, 0, ty)?)),
                        length * (element.width() as i128).into(),
                    ),
                    _ => {
                        let count = self.count(name, length)?;
                        self.structs(name, element, count)?
                    }
                }
            }
            (
                &Kind::Matrix {
                    element, layout, ..
                },
                Some(rows),
                Some(columns),
            ) => self.matrix(position, name, element, layout, [rows, columns])?,
            (Kind::String { element, class, .. }, most, _) => {
                self.string(position, *element, class, most)?
            }
            (Kind::Strings { element, class, .. }, most, longest) => {
                let count = self.unknown_length(position, most)?;
                let mut strings = Vec::new();
                for _ in 0..self.count(name, count)? {
                    let string = self.string(self.unknowns.len(), *element, class, longest)?;
                    strings.push(Some(self.add(string)));
                }
                strings.push(None);
                Unknown::Pointers(strings)
            }
            _ => {
                return self.path.fail(Cause::Unsupported(
                    format!("the list or tree `{name}`, which the prover does not model").into(),
                ));
            }
        })
    }

    /// Makes a constant of each integer argument that an array's length is computed from.
    fn fix_counts(&mut self, clause: Clause) -> Step<()> {
        let Some(length) = self.length(clause)? else {
            return Ok(());
        };
        let mut pending = vec![length.node()];
        while let Some(node) = pending.pop() {
            pending.extend(node.below());
            let is_it = |it: &Unknown| matches!(it, Unknown::Number(term, Scalar::Int(_)) if term.node() == node);
            if let Some(position) = self.unknowns.iter().position(is_it)
                && let Unknown::Number(number, _) = &mut self.unknowns[position]
                && let Some((low, high)) = (self
                    .ranges
                    .iter()
                    .find(|it| it.0 == position)
                    .map(|it| it.1))
                .or(number.interval())
            {
                let low = if *number == length { low.max(0) } else { low };
                if low >= -MAX_COUNT {
                    *number = self.path.count(*number, (low, high))?;
                }
            }
        }
        Ok(())
    }

    /// Adds a part of an argument, and returns its position.
    fn add(&mut self, part: Unknown) -> usize {
        self.unknowns.push(part);
        self.unknowns.len() - 1
    }

    /// A length stays in every state, so it must not hold a name that belongs to one path.
    fn length(&mut self, clause: Clause) -> Step<Option<Term>> {
        let before = self.path.arbitraries();
        match evaluate(self.path, self.contract, clause, &self.unknowns)? {
            Some(length) if length.constant().is_none() && self.path.arbitraries() != before => {
                unsupported(self.path, clause)
            }
            length => Ok(length),
        }
    }

    /// Gives each value of a count a path of its own. `requires` cannot be assumed yet, since it may read any argument.
    fn count(&mut self, name: &str, count: Term) -> Step<u64> {
        for &(position, range) in self.ranges {
            if let Unknown::Number(number, _) = self.unknowns[position] {
                self.path.assume(number.within(range))?;
            }
        }
        match self.path.enumerate(count, 0..=MAX_COUNT)? {
            Some(count @ 0..=MAX_COUNT) => Ok(count as u64),
            _ => self.path.fail(Cause::Unsupported(
                format!("more than {MAX_COUNT} elements in `{name}`").into(),
            )),
        }
    }

    /// The range of the numbers that have the type at `index` of their element's types.
    fn range(&mut self, name: &str, index: usize, ty: Scalar) -> Step<Interval> {
        let mut limit = |clause| -> Step<_> {
            let limit = evaluate(self.path, self.contract, clause, &self.unknowns)?;
            Ok(limit.and_then(Term::constant))
        };
        let (min, max) = (
            limit(Clause::Min(name, index))?,
            limit(Clause::Max(name, index))?,
        );
        // A limit of zero admits both zeros, whose keys are neighbours.
        let slack = i128::from(matches!(ty, Scalar::Float(_)));
        let range = range_of(ty).map(|(low, high)| {
            (
                min.map_or(low, |min| low.max(min - slack)),
                max.map_or(high, |max| high.min(max + slack)),
            )
        });
        Ok(range.filter(|(low, high)| low <= high).or(range_of(ty)))
    }

    fn structs(&mut self, name: &str, element: &Element, count: u64) -> Step<Unknown> {
        let mut ranges = Vec::new();
        for (index, ty) in element.types().into_iter().enumerate() {
            ranges.push((ty, self.range(name, index, ty)?));
        }
        let total = count * element.width() as u64;
        self.path.spend(total)?;
        let mut numbers = Vec::new();
        for (offset, ty) in element.places().take(total as usize) {
            let range = ranges
                .iter()
                .find(|(own, _)| *own == ty)
                .and_then(|it| it.1);
            let number = values(self.unknowns.len(), range).variable();
            numbers.push((offset, self.add(Unknown::Number(number, ty))));
        }
        Ok(Unknown::Structs(count * element.size(), numbers))
    }

    fn matrix(
        &mut self,
        position: usize,
        name: &str,
        element: Scalar,
        layout: Layout,
        size @ [rows, columns]: [Term; 2],
    ) -> Step<Unknown> {
        self.path.assume(rows.at_least(0) & columns.at_least(0))?;
        let range = self.range(name, 0, element)?;
        let given = |position| Array::given(element, values(position, range));
        Ok(match layout {
            Layout::Flat | Layout::Variable => {
                Unknown::Matrix(given(position), rows * columns, size)
            }
            Layout::Fixed { height, width } => {
                let [least, stride] = [height, width].map(|it| Term::from(i128::from(it)));
                self.path.assume(columns.at_most(stride))?;
                let height = if height == 0 {
                    rows
                } else {
                    rows.below(least).choose(least, rows)
                };
                let array = match (height, stride) == (rows, columns) {
                    true => given(position),
                    false => Array::corner(element, values(position, range), width, size),
                };
                Unknown::Matrix(array, height * stride, size)
            }
            Layout::Rows => {
                let count = self.count(name, rows)?;
                self.path.spend(count)?;
                let row = |_| Some(self.add(Unknown::Array(given(self.unknowns.len()), columns)));
                Unknown::Pointers((0..count).map(row).collect())
            }
        })
    }

    /// The length of the string, or of the list of strings, at this position.
    fn unknown_length(&mut self, position: usize, most: Option<Term>) -> Step<Term> {
        let length = Function::new(Name::Length(position), LENGTHS).variable();
        let greatest = most
            .and_then(Term::interval)
            .map_or(MAX_LENGTH, |it| it.1.min(MAX_LENGTH));
        let length = self.path.count(length, (0, greatest))?;
        let fits = most.map_or(true.into(), |most| length.at_most(most));
        self.path.assume(fits).map(|()| length)
    }

    fn string(
        &mut self,
        position: usize,
        element: Scalar,
        class: &Option<ByteClass>,
        most: Option<Term>,
    ) -> Step<Unknown> {
        self.path.spend(1)?;
        let length = self.unknown_length(position, most)?;
        let ranges = class
            .as_ref()
            .map_or(Vec::new(), |class| ranges(class, element));
        let bytes = values(position, range_of(element));
        let array = Array::text_within(element, bytes, length, &ranges);
        Ok(Unknown::Array(array, length + 1.into()))
    }
}

/// The ranges of the values that the bytes of a class have in the type `element`.
fn ranges(class: &ByteClass, element: Scalar) -> Vec<(i128, i128)> {
    let (low, high) = range_of(element).unwrap_or_default();
    let mut ranges: Vec<(i128, i128)> = Vec::new();
    for value in (low..=high).filter(|&value| class.contains(value as u8)) {
        match ranges.last_mut() {
            Some((_, end)) if *end + 1 == value => *end = value,
            _ => ranges.push((value, value)),
        }
    }
    ranges
}
