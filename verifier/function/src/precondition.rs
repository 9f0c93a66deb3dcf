//! Decides whether a contract admits some arguments, by running its clauses on the interpreter.

use proofmark_interp::{Ending, Limits, Machine};
use proofmark_ir::{Program, Scalar};
use proofmark_model::Args;
use serde::{Deserialize, Serialize};

use crate::argument::write_number;
use crate::clause::limit_type;
use crate::placement::place;
use crate::rank::{Span, rank, span_of};
use crate::{Argument, Clause, Interface, Kind, Parameter};

/// The limits on one evaluation of a contract.
pub(crate) const LIMITS: Limits = Limits {
    steps: 20_000_000,
    memory: 256 << 20,
    output: 1 << 16,
    depth: 500,
};

/// Why arguments are not admitted, with the fix.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Refusal {
    /// `requires` is false or undefined.
    Requires(String),
    /// An argument does not fit its type or its description.
    Misfit(String),
    /// The interpreter cannot evaluate the contract.
    Undecided(String),
}

impl Interface {
    /// Whether the types, `requires`, the lengths and the ranges all allow these arguments.
    pub fn admits(&self, contract: &Program, args: &Args) -> bool {
        self.examine(contract, args).is_ok()
    }

    /// Like [`Self::admits`], but gives the reason. A [`Refusal::Misfit`] takes priority over a
    /// false `requires`.
    pub fn examine(&self, contract: &Program, args: &Args) -> Result<(), Refusal> {
        (args.calls()).try_for_each(|call| {
            self.allows(contract, &self.decode(call).map_err(Refusal::Misfit)?)
        })
    }

    pub(crate) fn allows(&self, contract: &Program, arguments: &[Argument]) -> Result<(), Refusal> {
        let mut evaluator = Evaluator::new(self, contract, arguments)?;
        for (Parameter { name, kind }, argument) in self.parameters.iter().zip(arguments) {
            let misfit = |what| {
                Err(Refusal::Misfit(format!(
                    "`{name}` {what}; correct one of the two"
                )))
            };
            let size = argument.size() as i64;
            match (kind, argument, evaluator.length(name)?) {
                (Kind::String { .. }, _, Some(most)) if size > most => {
                    return misfit(format!("has {size} bytes, and `args` allows {most}"));
                }
                (Kind::Array { .. }, _, Some(length)) if size != length => {
                    return misfit(format!("has the length {size}, and `args` says {length}"));
                }
                (&Kind::Array { element, .. }, Argument::Array(elements), _) if size > 0 => {
                    let (least, greatest) = evaluator.span(name, element)?;
                    let outside =
                        |&&bits: &&u64| !(least..=greatest).contains(&rank(element, bits));
                    if let Some(&bits) = elements.iter().find(outside) {
                        let number = write_number(element, bits);
                        return misfit(format!("holds {number}, outside the range in `args`"));
                    }
                }
                _ => {}
            }
        }
        match evaluator.value(Clause::Requires)? {
            Some(0) => Err(Refusal::Requires("`requires` is false".into())),
            _ => Ok(()),
        }
    }
}

/// Evaluates the contract's clauses on the interpreter, for one set of arguments.
pub(crate) struct Evaluator<'p> {
    contract: &'p Program,
    machine: Machine<'p>,
    passed: Vec<u64>,
}

impl<'p> Evaluator<'p> {
    pub fn new(
        interface: &'p Interface,
        contract: &'p Program,
        arguments: &[Argument],
    ) -> Result<Self, Refusal> {
        let mut machine = Machine::new(contract, &[], LIMITS);
        let names = interface
            .parameters
            .iter()
            .map(|parameter| &*parameter.name);
        let passed = (machine.start())
            .and_then(|()| {
                place(
                    &mut machine,
                    interface,
                    arguments,
                    names,
                    Default::default(),
                )
            })
            .map_err(|ending| refusal(Clause::Requires, *ending))?;
        Ok(Self {
            contract,
            machine,
            passed,
        })
    }

    fn value(&mut self, clause: Clause) -> Result<Option<u64>, Refusal> {
        let Some(id) = clause.find(self.contract) else {
            return Ok(None);
        };
        let value = self.machine.call(id, &self.passed);
        match self.machine.first_doubt() {
            Some(doubt) => Err(refusal(clause, Ending::Unsupported(doubt.clone()))),
            None => value.map_err(|ending| refusal(clause, *ending)),
        }
    }

    pub fn length(&mut self, name: &str) -> Result<Option<i64>, Refusal> {
        Ok(self.value(Clause::Length(name))?.map(|bits| bits as i64))
    }

    /// The allowed range of an array's elements. If no value fits, the minimum exceeds the maximum.
    pub fn span(&mut self, name: &str, element: Scalar) -> Result<Span, Refusal> {
        let (least, greatest) = span_of(element);
        let mut limit = |clause| {
            Ok(self
                .value(clause)?
                .map(|bits| rank(limit_type(element), bits)))
        };
        Ok((
            limit(Clause::Min(name))?.map_or(least, |min| min.max(least)),
            limit(Clause::Max(name))?.map_or(greatest, |max| max.min(greatest)),
        ))
    }
}

fn refusal(clause: Clause, ending: Ending) -> Refusal {
    let key = clause.key();
    let undecided = |why: &str| {
        Refusal::Undecided(format!(
            "`{key}` cannot be evaluated, because of {why}; simplify it"
        ))
    };
    match ending {
        Ending::Fault(fault) if clause == Clause::Requires => {
            Refusal::Requires(format!("`requires` is undefined: its {}", fault.message))
        }
        Ending::Fault(fault) => Refusal::Misfit(format!(
            "`{key}` is undefined: its {}; correct it",
            fault.message
        )),
        Ending::Unsupported(cause) => undecided(&cause.what),
        Ending::Exhausted => undecided("the work that it takes"),
        Ending::Exit(_) | Ending::Abort => undecided("a call that ends the program"),
    }
}
