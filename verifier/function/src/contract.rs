//! The contract: `requires`, lengths and ranges as C functions over all the parameters.

use std::collections::BTreeSet;

use proofmark_interp::{Ending, Limits, Machine};
use proofmark_ir::{
    Dialect, Exit, Expr, FunctionId, Int, Program, Scalar, Unit, Unsupported, lower,
};
use proofmark_model::Args;
use serde::{Deserialize, Serialize};

use crate::argument::write_number;
use crate::call::place;
use crate::rank::{Span, rank, span_of};
use crate::{Argument, Interface, Kind, Parameter};

/// The name of the result in a [`Clause`]. No parameter can have this name.
pub const RESULT: &str = "return";

/// The stub that a property's `ensures` calls instead of the function under test. It has the same
/// type.
pub const TESTED: &str = "__proofmark_tested";

pub(crate) const LIMITS: Limits = Limits {
    steps: 20_000_000,
    memory: 256 << 20,
    output: 1 << 16,
    depth: 500,
};

/// Everything that jobs need to know about a function assignment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contract {
    pub interface: Interface,
    /// The C source, from [`Interface::contract_source`].
    pub source: String,
    /// That source, preprocessed.
    pub unit: Unit,
    /// The reference's [`hints`](crate::hints).
    pub hints: Vec<i64>,
}

impl Contract {
    /// Lowers the contract to the program that the methods of [`Interface`] take. An error
    /// describes the teacher's mistake.
    pub fn lower(&self) -> Result<Program, String> {
        let explain = |cause: &Unsupported| {
            let key = (cause.line.file.strip_prefix(self.interface.table())).unwrap_or("requires");
            self.interface.mistake(
                key,
                format!(
                    "it cannot be evaluated, because of {}; simplify it",
                    cause.what
                ),
            )
        };
        let mut program = lower(std::slice::from_ref(&self.unit), &Dialect::default())
            .map_err(|cause| explain(&cause))?;
        let clauses = self.interface.clauses();
        if let Some(claim) = &self.interface.claim {
            // Evaluation order does not matter here. The stub counts its calls, but the function
            // that it replaces has no effects, and nothing else can be written.
            program.order_dependent = None;
            for &(clause, ..) in &clauses {
                if let Some(what) = claim.misplaced_call(&program, clause) {
                    return Err(self.interface.mistake(&clause.key(), what));
                }
            }
        }
        let own = clauses
            .iter()
            .filter_map(|(clause, ..)| clause.find(&program));
        let mut exits = own
            .flat_map(|id| &program.function(id).blocks)
            .map(|block| &block.exit);
        let dead_end = exits.find_map(|exit| match exit {
            Exit::Unsupported(cause) => Some(cause),
            _ => None,
        });
        match dead_end.or(program.unfaithful.as_ref()) {
            Some(cause) => Err(explain(cause)),
            None => Ok(program),
        }
    }
}

/// One function of the contract. A name is a parameter's, or [`RESULT`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clause<'a> {
    /// The precondition. It returns an `int`, 0 or 1.
    Requires,
    /// A property's postcondition. It returns an `int`, 0 or 1.
    Ensures,
    /// An array's length, or a string's maximum length, as a `long`.
    Length(&'a str),
    /// `Min` and `Max` bound an array's elements. They return a `long`, except that floats use
    /// `double` and `unsigned long` elements use their own type.
    Min(&'a str),
    Max(&'a str),
}

impl Clause<'_> {
    pub fn name(self) -> String {
        match self {
            Self::Requires => "__proofmark_requires".into(),
            Self::Ensures => "__proofmark_ensures".into(),
            Self::Length(name) => format!("__proofmark_length_{name}"),
            Self::Min(name) => format!("__proofmark_min_{name}"),
            Self::Max(name) => format!("__proofmark_max_{name}"),
        }
    }

    /// The clause's function in the contract, or `None` if the teacher stated no such limit.
    pub fn find(self, contract: &Program) -> Option<FunctionId> {
        contract.find(&self.name())
    }

    /// Its key in `[function]` or `[[property]]`.
    pub fn key(self) -> String {
        match self {
            Self::Requires => "requires".into(),
            Self::Ensures => "ensures".into(),
            Self::Length(RESULT) => "returns".into(),
            Self::Length(name) | Self::Min(name) | Self::Max(name) => format!("args.{name}"),
        }
    }

    /// The positions of the parameters that it mentions.
    pub(crate) fn mentions(self, contract: &Program) -> BTreeSet<usize> {
        let mut positions = BTreeSet::new();
        if let Some(function) = self.find(contract).map(|id| contract.function(id)) {
            function.walk(&mut |expr| {
                if let Expr::Register(register, _) = expr {
                    positions.extend(function.parameters.iter().position(|own| own == register));
                }
            });
        }
        positions
    }
}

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

/// The type of the `Min` and `Max` clauses for this element type.
fn limit_type(element: Scalar) -> Scalar {
    match element {
        Scalar::Float(_) => Scalar::DOUBLE,
        Scalar::Int(Int::U64) => element,
        _ => Scalar::LONG,
    }
}

impl Interface {
    /// Each clause with its type and its expression.
    pub(crate) fn clauses(&self) -> Vec<(Clause<'_>, Scalar, String)> {
        let requires = self.requires.as_deref().unwrap_or("1");
        let requires = if requires.trim().is_empty() {
            "1"
        } else {
            requires
        };
        let mut clauses = vec![(Clause::Requires, Scalar::INT, format!("!!(\n{requires}\n)"))];
        let long = |name, text| (Clause::Length(name), Scalar::LONG, format!("(\n{text}\n)"));
        for Parameter { name, kind } in &self.parameters {
            match kind {
                Kind::Array {
                    element,
                    length,
                    range,
                } => {
                    clauses.push(long(name, length));
                    // Round the limit to `float` too, so that an element of 0.1 is within a limit
                    // of 0.1.
                    let cast = if *element == Scalar::FLOAT {
                        "(float)"
                    } else {
                        ""
                    };
                    let limit = |clause, text| {
                        (clause, limit_type(*element), format!("{cast}(\n{text}\n)"))
                    };
                    if let Some((min, max)) = range {
                        clauses
                            .extend([limit(Clause::Min(name), min), limit(Clause::Max(name), max)]);
                    }
                }
                Kind::String {
                    max_length: Some(most),
                    ..
                } => clauses.push(long(name, most)),
                _ => {}
            }
        }
        if let Some(Kind::Array { length, .. }) = &self.result {
            clauses.push(long(RESULT, length));
        }
        if let Some(claim) = &self.claim {
            let ensures = format!("!!(\n{}\n)", claim.ensures);
            clauses.push((Clause::Ensures, Scalar::INT, ensures));
        }
        clauses
    }

    /// The prefix of the settings keys of its clauses.
    fn table(&self) -> &'static str {
        self.claim.as_ref().map_or("function.", |_| "property.")
    }

    /// The lines that include these headers and declare the nodes' structs. If the teacher provides
    /// no `headers`, the structs are defined here.
    pub(crate) fn preamble(&self, standard: &[&str], headers: &[String]) -> Vec<String> {
        let standard = standard.iter().map(|name| format!("#include <{name}.h>"));
        let provided = headers.iter().map(|path| format!("#include \"{path}\""));
        let tested = self.claim.as_ref().map(|claim| &claim.tested);
        let kinds = tested.into_iter().chain([self]).flat_map(|interface| {
            let parameters = interface.parameters.iter();
            (parameters.map(|parameter| &parameter.kind)).chain(&interface.result)
        });
        let structs = kinds.filter_map(|kind| match kind {
            Kind::Nodes(node) if headers.is_empty() => Some(format!("{};", node.definition())),
            Kind::Nodes(node) => Some(format!("struct {};", node.tag)),
            _ => None,
        });
        let structs: BTreeSet<_> = structs.collect();
        standard.chain(provided).chain(structs).collect()
    }

    /// The contract as C source that includes `headers`. If there are none, it defines the nodes'
    /// structs itself.
    ///
    /// A `#line` directive places each expression at line 1 of a file named after its key.
    pub fn contract_source(&self, headers: &[String]) -> String {
        let clauses = self.clauses();
        let is_own = |word: &&str| {
            self.parameters.iter().any(|own| own.name == *word)
                || (self.claim.as_ref()).is_some_and(|claim| claim.tested.name == *word)
        };
        let all_words = clauses.iter().flat_map(|(.., text)| identifiers(text));
        let foreign: BTreeSet<_> = all_words.filter(|word| !is_own(word)).collect();
        // Most contracts need no header, and lower many times faster without them.
        let mut standard = Vec::new();
        if !foreign.is_empty() {
            standard.extend([
                "ctype", "float", "limits", "math", "stddef", "stdint", "stdlib", "string",
            ]);
        }
        if ["bool", "false", "true"]
            .iter()
            .any(|word| foreign.contains(word))
        {
            standard.push("stdbool");
        }
        let mut lines = self.preamble(&standard, headers);
        lines.extend(
            self.parameters
                .iter()
                .map(|parameter| format!("#undef {}", parameter.name)),
        );
        lines.extend(self.claim.as_ref().map(|claim| claim.stub()));
        for (clause, ty, text) in &clauses {
            let (opening, rest) = text.split_once('\n').unwrap_or_default();
            lines.push(format!(
                "{} {}({}) {{ return {opening}\n#line 1 \"{}{}\"\n{rest}; }}",
                ty.name(),
                clause.name(),
                self.declarations(),
                self.table(),
                clause.key(),
            ));
        }
        lines.join("\n") + "\n"
    }

    /// The positions of the parameters that a length mentions.
    pub(crate) fn sizes(&self, contract: &Program) -> BTreeSet<usize> {
        let clauses = self.clauses().into_iter().map(|(clause, ..)| clause);
        let lengths = clauses.filter(|clause| matches!(clause, Clause::Length(_)));
        lengths
            .flat_map(|clause| clause.mentions(contract))
            .collect()
    }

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

pub(crate) fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !(c.is_alphanumeric() || c == '_'))
        .filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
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
