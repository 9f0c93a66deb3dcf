//! The variables of one run, and the evaluation of expressions and tests over them.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::{Stop, fault, reject};
use crate::syntax::{BigInt, Expr, Test, Variable};
use crate::value::Value;
use crate::work::Work;

/// The indices of an array element. A scalar variable is stored as the element with no indices.
pub(crate) type Index = Vec<BigInt>;

/// Answers `ISEOF` and `MATCH`.
pub(crate) trait Lookahead {
    fn at_end(&mut self) -> Result<bool, Stop>;
    fn next_is_in(&mut self, bytes: &[u8]) -> Result<bool, Stop>;
}

#[derive(Default)]
struct Array {
    values: BTreeMap<Index, Value>,
    /// A reverse index from [`Value::key`] to the positions of that value. It is built on first
    /// use.
    places: Option<BTreeMap<Value, BTreeSet<Index>>>,
}

impl Array {
    fn set(&mut self, index: Index, value: Value) {
        if let Some(places) = &mut self.places {
            if let Some(old) = self.values.get(&index).map(Value::key)
                && let Some(others) = places.get_mut(&old)
                && others.remove(&index)
                && others.is_empty()
            {
                places.remove(&old);
            }
            places.entry(value.key()).or_default().insert(index.clone());
        }
        self.values.insert(index, value);
    }

    fn places(&mut self) -> &BTreeMap<Value, BTreeSet<Index>> {
        self.places.get_or_insert_with(|| {
            let mut places = BTreeMap::<_, BTreeSet<_>>::new();
            for (index, value) in &self.values {
                places.entry(value.key()).or_default().insert(index.clone());
            }
            places
        })
    }
}

pub(crate) struct Store<'a> {
    arrays: BTreeMap<&'a str, Array>,
    pub work: Work,
}

impl<'a> Store<'a> {
    pub fn new(work: Work) -> Self {
        Self {
            arrays: BTreeMap::new(),
            work,
        }
    }

    pub fn index(&mut self, variable: &Variable) -> Result<Index, Stop> {
        variable
            .indices
            .iter()
            .map(|index| self.eval(index)?.integer())
            .collect()
    }

    pub fn set(&mut self, variable: &'a Variable, value: Value) -> Result<(), Stop> {
        let index = self.index(variable)?;
        self.set_at(&variable.name, index, value)
    }

    pub fn set_at(&mut self, name: &'a str, index: Index, value: Value) -> Result<(), Stop> {
        // A new entry takes memory, which the budget must bound too.
        self.work.spend(value.cost() + 16 * index.len())?;
        self.arrays.entry(name).or_default().set(index, value);
        Ok(())
    }

    pub fn unset(&mut self, name: &str) {
        self.arrays.remove(name);
    }

    pub fn values(&self, name: &str) -> impl ExactSizeIterator<Item = &Value> {
        self.arrays
            .get(name)
            .map(|array| array.values.values())
            .unwrap_or_default()
    }

    fn get(&self, name: &str, index: &Index) -> Option<&Value> {
        self.arrays.get(name)?.values.get(index)
    }

    pub fn eval(&mut self, expr: &Expr) -> Result<Value, Stop> {
        let value = match expr {
            Expr::Integer(number) => Value::Integer(number.clone()),
            Expr::Float(number) => Value::Float(number.clone()),
            Expr::String(bytes) => Value::String(bytes.clone()),
            Expr::Variable(variable) => self.read(variable)?.clone(),
            Expr::Strlen(inner) => Value::Integer(self.eval(inner)?.string()?.len().into()),
            Expr::Negate(inner) => self.eval(inner)?.negated()?,
            Expr::Binary(operator, left, right) => {
                self.eval(left)?
                    .apply(*operator, self.eval(right)?, &mut self.work)?
            }
        };
        self.work.spend(value.cost())?;
        Ok(value)
    }

    fn read(&mut self, variable: &Variable) -> Result<&Value, Stop> {
        let index = self.index(variable)?;
        self.get(&variable.name, &index).map_or_else(
            || {
                let index = if index.is_empty() {
                    String::new()
                } else {
                    format!("{index:?}")
                };
                fault(format!(
                    "`{}{index}` has no value here; read it or SET it first",
                    variable.name
                ))
            },
            Ok,
        )
    }

    pub fn holds(&mut self, test: &Test, input: &mut impl Lookahead) -> Result<bool, Stop> {
        self.work.spend(1)?;
        Ok(match test {
            Test::Not(inner) => !self.holds(inner, input)?,
            Test::And(left, right) => self.holds(left, input)? && self.holds(right, input)?,
            Test::Or(left, right) => self.holds(left, input)? || self.holds(right, input)?,
            Test::Compare(how, left, right) => {
                how.holds(self.eval(left)?.compare(self.eval(right)?)?)
            }
            Test::IsEof => input.at_end()?,
            Test::Match(bytes) => input.next_is_in(&self.eval(bytes)?.string()?)?,
            Test::Unique(names) => self.unique(names)?,
            Test::InArray(value, name) => {
                let key = self.eval(value)?.key();
                self.arrays
                    .get_mut(name.as_str())
                    .is_some_and(|array| array.places().contains_key(&key))
            }
        })
    }

    fn unique(&mut self, names: &[String]) -> Result<bool, Stop> {
        if let [name] = names {
            return Ok(self
                .arrays
                .get_mut(name.as_str())
                .is_none_or(|array| array.places().len() == array.values.len()));
        }
        let mut tuples = BTreeMap::<&Index, Vec<Value>>::new();
        for array in names
            .iter()
            .filter_map(|name| self.arrays.get(name.as_str()))
        {
            for (index, value) in &array.values {
                self.work.spend(value.cost())?;
                tuples.entry(index).or_default().push(value.key());
            }
        }
        if tuples.values().any(|tuple| tuple.len() != names.len()) {
            return reject("the arrays in UNIQUE do not have the same indices");
        }
        Ok(tuples.values().collect::<BTreeSet<_>>().len() == tuples.len())
    }

    /// Whether the tuple that these arrays hold at `index` also occurs at another index.
    pub fn repeats(&mut self, names: &[String], index: &Index) -> Result<bool, Stop> {
        let mut rarest: Option<(usize, &str, Value)> = None;
        for name in names {
            let Some(key) = self.get(name, index).map(Value::key) else {
                return Ok(false);
            };
            let count = self
                .arrays
                .get_mut(name.as_str())
                .map_or(0, |array| array.places()[&key].len());
            if rarest.as_ref().is_none_or(|(least, ..)| count < *least) {
                rarest = Some((count, name, key));
            }
        }
        let Some((count, name, key)) = rarest else {
            return Ok(false);
        };
        self.work.spend(count)?;
        let same = |other: &Index| {
            names
                .iter()
                .all(|name| self.get(name, other) == self.get(name, index))
        };
        let mut others = self.arrays[name]
            .places
            .iter()
            .flat_map(|places| &places[&key]);
        Ok(others.any(|other| other != index && same(other)))
    }
}
