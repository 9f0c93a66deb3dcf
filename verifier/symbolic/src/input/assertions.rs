//! Reads the whole input before any program does, and assumes those of the grammar's `ASSERT`s that the automaton
//! cannot test: the ones about arrays, such as `UNIQUE`, and in exact arithmetic the ones about floats.
//!
//! The automaton has a [`Note`] for each assignment and each assertion, which other readers skip. An assertion that
//! cannot be evaluated here either is dropped, which only admits more inputs.

use std::collections::{BTreeMap, BTreeSet};

use num_traits::ToPrimitive;
use proofmark_ctd::syntax::{CommandKind, Comparison, Expr, Operator, Test, Variable};
use proofmark_ir::{self as ir, Binary, Float};
use proofmark_smt::{Formula, Function, Term, key_of_real};

use super::reader::{Choices, arithmetic, compare};
use super::{InputAutomaton, Next, Reader};
use crate::float::exact;
use crate::{Path, Step};

/// `UNIQUE` is assumed of at most this many elements, since it takes a fact for each pair.
const MAX_UNIQUE: usize = 16;

#[derive(Debug)]
pub(crate) enum Note {
    /// The number that was just read goes into this variable.
    Read(Variable),
    Set(Vec<(Variable, Expr)>),
    Unset(Vec<String>),
    Assert(Test),
}

impl Note {
    /// The note that follows a command.
    pub(super) fn after(command: &CommandKind) -> Option<Self> {
        match command {
            CommandKind::Int { into, .. } | CommandKind::Float { into, .. } => {
                into.clone().map(Self::Read)
            }
            CommandKind::Set(assignments) => Some(Self::Set(assignments.clone())),
            CommandKind::Unset(names) => Some(Self::Unset(names.clone())),
            CommandKind::Assert(test) => Some(Self::Assert(test.clone())),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
enum Number {
    Integer(Term),
    /// A key in exact arithmetic.
    Real(Term),
}

impl Number {
    fn key(self) -> Term {
        match self {
            Self::Integer(integer) => exact::from_integer(integer),
            Self::Real(key) => key,
        }
    }
}

type Array = BTreeMap<Vec<i128>, Option<Number>>;

struct Store<'a, 'p, 's> {
    automaton: &'a InputAutomaton,
    path: &'p mut Path<'s>,
    /// A variable without indices has the empty list of them.
    variables: BTreeMap<&'a str, Array>,
    /// The names that have been assigned in a way that is not followed.
    lost: BTreeSet<&'a str>,
    /// The automaton's own variables.
    integers: Vec<Term>,
    last_read: Option<Number>,
}

impl InputAutomaton {
    /// Fixes the counts of the input, if the path does that, and assumes all that the grammar says of it. This does
    /// nothing where it might not end, or if the input has several parts.
    pub fn assume_valid(&self, path: &mut Path, is_exact: bool) -> Step<()> {
        if self.parts.len() > 1 || !(path.fixes_counts() || is_exact && !self.repeats()) {
            return Ok(());
        }
        path.is_exact = is_exact;
        let mut reader = Reader::new(Some(self));
        let mut store = Store {
            automaton: self,
            path,
            variables: BTreeMap::new(),
            lost: self.unnoted.iter().map(String::as_str).collect(),
            integers: Vec::new(),
            last_read: None,
        };
        loop {
            reader.advance(self, &mut store)?;
            store.last_read = match reader.peek(self, store.path)? {
                Next::End => return Ok(()),
                Next::Integer(value) => Some(Number::Integer(value)),
                Next::Float if is_exact => {
                    Some(Number::Real(reader.float(self, store.path, Float::F64)?))
                }
                Next::Float | Next::Byte(_) => None,
            };
            reader.take(self, store.path);
        }
    }
}

impl<'a> Choices<'a> for Store<'a, '_, '_> {
    fn value(&mut self, draw: Function, position: Term) -> Term {
        self.path.value(draw, position)
    }

    fn length(&mut self, draw: Function, position: Term) -> Step<Term> {
        self.path.length(draw, position)
    }

    fn decide(&mut self, formula: Formula) -> Step<bool> {
        Choices::decide(self.path, formula)
    }

    fn start_round(&mut self, done: Term) -> Step<()> {
        self.path.start_round(done)
    }

    fn inherited(&self, draw: Function) -> Option<Term> {
        self.path.inherited(draw)
    }

    fn note(&mut self, note: &'a Note, variables: &[Term]) -> Step<()> {
        self.integers = variables.to_vec();
        match note {
            Note::Read(variable) => self.assign(variable, self.last_read)?,
            Note::Set(assignments) => {
                for (variable, value) in assignments {
                    // The automaton has made all of its assignments by now, so their order would be lost.
                    let is_in_order = assignments.len() == 1
                        || assignments.iter().all(|it| !it.0.indices.is_empty());
                    match is_in_order {
                        true => self
                            .number(value)
                            .and_then(|value| self.assign(variable, value))?,
                        false => _ = self.lost.insert(&variable.name),
                    }
                }
            }
            Note::Unset(names) => names
                .iter()
                .for_each(|name| _ = self.variables.remove(name.as_str())),
            Note::Assert(test) => self.assume(test)?,
        }
        Ok(())
    }
}

impl<'a> Store<'a, '_, '_> {
    fn assign(&mut self, variable: &'a Variable, value: Option<Number>) -> Step<()> {
        match self.indices(variable)? {
            Some(indices) => {
                _ = self
                    .variables
                    .entry(&variable.name)
                    .or_default()
                    .insert(indices, value)
            }
            None => _ = self.lost.insert(&variable.name),
        }
        Ok(())
    }

    fn indices(&mut self, variable: &Variable) -> Step<Option<Vec<i128>>> {
        let mut indices = Vec::new();
        for index in &variable.indices {
            indices.push(match self.number(index)? {
                Some(Number::Integer(index)) => index.constant(),
                _ => None,
            });
        }
        Ok(indices.into_iter().collect())
    }

    fn array(&self, name: &str) -> Option<&Array> {
        self.variables
            .get(name)
            .filter(|_| !self.lost.contains(name))
    }

    fn number(&mut self, expr: &Expr) -> Step<Option<Number>> {
        self.path.spend(1)?;
        let zero = Expr::Integer(0.into());
        let (op, left, right) = match expr {
            Expr::Integer(value) => {
                let value = value.to_i64();
                return Ok(value.map(|it| Number::Integer(i128::from(it).into())));
            }
            Expr::Float(value) => {
                let key = key_of_real(value).filter(|_| self.path.is_exact);
                return Ok(key.map(|key| Number::Real(key.into())));
            }
            Expr::Variable(variable) if let Some(place) = self.automaton.tracked(variable) => {
                return Ok(Some(Number::Integer(self.integers[place])));
            }
            Expr::Variable(variable) => {
                let indices = self.indices(variable)?;
                return Ok(indices.and_then(|it| *self.array(&variable.name)?.get(&it)?));
            }
            Expr::Negate(inner) => (Operator::Subtract, &zero, &**inner),
            Expr::Binary(op, left, right) if *op != Operator::Power => (*op, &**left, &**right),
            _ => return Ok(None),
        };
        let Some((a, b)) = self.number(left)?.zip(self.number(right)?) else {
            return Ok(None);
        };
        let op = match (op, a, b) {
            (_, Number::Integer(a), Number::Integer(b)) => {
                return Ok(Some(Number::Integer(arithmetic(op, a, b))));
            }
            (Operator::Add, ..) => Binary::Add,
            (Operator::Subtract, ..) => Binary::Subtract,
            (Operator::Multiply, ..) => Binary::Multiply,
            (Operator::Divide, ..) => Binary::Divide,
            _ => return Ok(None),
        };
        Ok(Some(Number::Real(exact::binary(
            self.path,
            op,
            a.key(),
            b.key(),
        )?)))
    }

    fn assume(&mut self, test: &Test) -> Step<()> {
        if let Test::And(left, right) = test {
            return self.assume(left).and_then(|()| self.assume(right));
        }
        self.formula(test)?
            .map_or(Ok(()), |it| self.path.assume(it))
    }

    fn formula(&mut self, test: &Test) -> Step<Option<Formula>> {
        Ok(match test {
            Test::Not(inner) => self.formula(inner)?.map(|it| !it),
            Test::And(a, b) => self.formula(a)?.zip(self.formula(b)?).map(|(a, b)| a & b),
            Test::Or(a, b) => self.formula(a)?.zip(self.formula(b)?).map(|(a, b)| a | b),
            Test::Compare(op, a, b) => match self.number(a)?.zip(self.number(b)?) {
                Some((Number::Integer(a), Number::Integer(b))) => Some(compare(*op, a, b)),
                Some((a, b)) => Some(exact::compare(self.path, in_the_ir(*op), a.key(), b.key())?),
                None => None,
            },
            Test::Unique(names) => self.unique(names),
            Test::InArray(value, name) => match (self.number(value)?, self.elements(name)) {
                (Some(Number::Integer(value)), Some(elements)) => Some(Formula::any(
                    elements.into_values().map(|it| it.equals(value)),
                )),
                _ => None,
            },
            Test::IsEof | Test::Match(_) => None,
        })
    }

    /// The elements of an array of integers.
    fn elements(&self, name: &str) -> Option<BTreeMap<&[i128], Term>> {
        let elements = self
            .array(name)?
            .iter()
            .map(|(indices, value)| match value {
                Some(Number::Integer(value)) if !indices.is_empty() => Some((&indices[..], *value)),
                _ => None,
            });
        elements.collect()
    }

    fn unique(&self, names: &[String]) -> Option<Formula> {
        let arrays: Vec<_> = names
            .iter()
            .map(|it| self.elements(it))
            .collect::<Option<_>>()?;
        let indices = Vec::from_iter(arrays.first()?.keys());
        let is_usual = indices.len() <= MAX_UNIQUE
            && arrays
                .iter()
                .all(|it| it.keys().eq(indices.iter().copied()));
        let pairs =
            (0..indices.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
        let differ = |(a, b): (usize, usize)| {
            !Formula::all(
                arrays
                    .iter()
                    .map(|it| it[indices[a]].equals(it[indices[b]])),
            )
        };
        is_usual.then(|| Formula::all(pairs.map(differ)))
    }
}

fn in_the_ir(op: Comparison) -> ir::Comparison {
    match op {
        Comparison::Less => ir::Comparison::Less,
        Comparison::LessOrEqual => ir::Comparison::LessOrEqual,
        Comparison::Greater => ir::Comparison::Greater,
        Comparison::GreaterOrEqual => ir::Comparison::GreaterOrEqual,
        Comparison::Equal => ir::Comparison::Equal,
        Comparison::NotEqual => ir::Comparison::NotEqual,
    }
}
