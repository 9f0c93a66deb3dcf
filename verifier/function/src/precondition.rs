//! Decides whether a contract admits some arguments, by running its clauses on the interpreter.

use proofmark_interp::{Ending, Limits, Machine};
use proofmark_ir::Program;
use proofmark_model::Args;
use serde::{Deserialize, Serialize};

use crate::clause::limit_type;
use crate::notation::write_number;
use crate::placement::place;
use crate::rank::{Span, rank, span_of};
use crate::{Argument, Clause, Element, Interface, Kind, Layout, Parameter};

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
        for (parameter, argument) in self.parameters.iter().zip(arguments) {
            if let Some(what) = evaluator.misfit(parameter, argument)? {
                let name = &parameter.name;
                return Err(Refusal::Misfit(format!(
                    "`{name}` {what}; correct one of the two"
                )));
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

    pub fn columns(&mut self, name: &str) -> Result<Option<i64>, Refusal> {
        Ok(self.value(Clause::Columns(name))?.map(|bits| bits as i64))
    }

    /// The allowed range of each number of an element. If no value fits, the minimum exceeds the maximum.
    pub fn spans(&mut self, name: &str, element: &Element) -> Result<Vec<Span>, Refusal> {
        let types = element.types();
        let mut spans = Vec::new();
        for (index, &ty) in types.iter().enumerate() {
            let (least, greatest) = span_of(ty);
            let mut limit = |clause| Ok(self.value(clause)?.map(|bits| rank(limit_type(ty), bits)));
            spans.push((
                limit(Clause::Min(name, index))?.map_or(least, |min| min.max(least)),
                limit(Clause::Max(name, index))?.map_or(greatest, |max| max.min(greatest)),
            ));
        }
        let numbers = element.numbers().into_iter();
        Ok(numbers
            .map(|field| spans[types.partition_point(|&ty| ty < field.ty)])
            .collect())
    }

    /// How an argument breaks its description, as the end of a sentence whose subject it is.
    fn misfit(
        &mut self,
        Parameter { name, kind }: &Parameter,
        argument: &Argument,
    ) -> Result<Option<String>, Refusal> {
        if *argument == Argument::Null {
            return Ok(None);
        }
        let (length, columns) = (argument.length(kind) as i64, argument.columns() as i64);
        let what = match (kind.present(), self.length(name)?, self.columns(name)?) {
            (Kind::String { .. }, Some(most), _) if length > most => {
                format!("has {length} bytes, and `args` allows {most}")
            }
            (Kind::Strings { .. }, Some(most), _) if length > most => {
                format!("has {length} strings, and `args` allows {most}")
            }
            (Kind::Strings { .. }, _, Some(most)) if length > 0 && columns > most => {
                format!("has a string of {columns} bytes, and `args` allows {most}")
            }
            (Kind::Array { .. }, Some(stated), _) if length != stated => {
                format!("has the length {length}, and `args` says {stated}")
            }
            (Kind::Matrix { .. }, Some(stated), _) if length != stated => {
                format!("has {length} rows, and `args` says {stated}")
            }
            (Kind::Matrix { .. }, _, Some(stated))
                if stated < 0 || length > 0 && columns != stated =>
            {
                format!("has {columns} columns, and `args` says {stated}")
            }
            (
                &Kind::Matrix {
                    layout: Layout::Fixed { width, .. },
                    ..
                },
                _,
                Some(stated),
            ) if stated as u64 > width => {
                format!("has room for {width} columns, and `args` says {stated}")
            }
            _ => return self.stray_value(name, kind, argument),
        };
        Ok(Some(what))
    }

    /// Like [`Self::misfit`], for a number outside the range or a byte outside the class.
    fn stray_value(
        &mut self,
        name: &str,
        kind: &Kind,
        argument: &Argument,
    ) -> Result<Option<String>, Refusal> {
        let rows = match argument {
            Argument::Rows(rows) => rows,
            _ => std::slice::from_ref(argument),
        };
        if let Kind::String { class, .. } | Kind::Strings { class, .. } = kind.present()
            && let Some(class) = class
        {
            let stray = rows.iter().find_map(|row| match row {
                Argument::String(bytes) => bytes.iter().find(|&&byte| !class.contains(byte)),
                _ => None,
            });
            return Ok(stray.map(|byte| {
                format!("holds '{}', and `args` allows {class}", byte.escape_ascii())
            }));
        }
        let numbers = || rows.iter().flat_map(Argument::numbers);
        let Some(element) = kind.element().filter(|_| numbers().next().is_some()) else {
            return Ok(None);
        };
        let (fields, spans) = (element.numbers(), self.spans(name, &element)?);
        let mut limited = numbers().zip(fields.iter().zip(&spans).cycle());
        let stray = limited.find(|&(&bits, (field, &(least, greatest)))| {
            !(least..=greatest).contains(&rank(field.ty, bits))
        });
        Ok(stray.map(|(&bits, (field, _))| {
            let number = write_number(field.ty, bits);
            format!("holds {number}, outside the range in `args`")
        }))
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
