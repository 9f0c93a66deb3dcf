//! The interface to Z3. It translates terms, asserts the laws of what it leaves uninterpreted, and counts the work.

mod laws;
mod model;
mod questions;
mod reals;

use std::cell::{Cell, OnceCell};

use rustc_hash::{FxHashMap, FxHashSet};
use z3::ast::{Ast, BV, Bool, Int};
use z3::{FuncDecl, Params, SatResult, Sort, StatisticsValue};

use crate::guess::{self, Guess};
use crate::term::{Node, TermKind};
use crate::{Budget, Formula, Function, OutOfBudget, Sample, Term};
use laws::Laws;
pub use model::Model;
pub use questions::Questions;

/// How many of Z3's resource units make one unit of a budget.
const RESOURCES_PER_UNIT: u64 = 2;
/// The fixed cost of a question, however easy it is.
const UNITS_PER_QUESTION: u64 = 80;
/// One question may use the budget divided by this, so that a hard one does not starve the others.
const QUESTION_SHARE: u64 = 6;
const GUESS_SHARE: f64 = 0.4;
/// The fixed cost of a question about reals. One may use only so many of Z3's resource units, since a hard one seldom ends.
const UNITS_PER_REAL_QUESTION: u64 = 700;
const MAX_REAL_RESOURCES: u32 = 300_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Exact,
    /// Products, quotients and bitwise operations of two unknowns are uninterpreted functions with a few laws. That
    /// proves less, but is fast, and suits programs that compute the same expressions.
    Linear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Sat,
    Unsat,
    /// The solver gave up, which proves nothing.
    Unknown,
}

impl Answer {
    /// Whether the question has a model, for a search that needs one unless it is unsatisfiable. `Unknown` counts as
    /// running out of budget.
    pub fn has_example(self) -> Result<bool, OutOfBudget> {
        match self {
            Self::Unknown => Err(OutOfBudget),
            answer => Ok(answer == Self::Sat),
        }
    }
}

pub struct Solver {
    /// Created for the first question that needs it, since that takes milliseconds and runs on samples never need it.
    z3: OnceCell<z3::Solver>,
    question_limit: u32,
    arithmetic: Arithmetic,
    pub budget: Budget,
    /// The budget for a local search for a model when Z3 gives up on a question. A proof has none.
    pub guessing: Option<Budget>,
    /// If set, the only input is this concrete one, and each question is answered by evaluation. A proof has none.
    pub sample: Option<Sample>,
    /// The last model that the local search found. `guessed` says whether it answered the last question.
    guess: Guess,
    guessed: bool,
    /// The asserted facts, one in each of Z3's scopes, each with the nodes whose laws were asserted in that scope.
    scopes: Vec<(Formula, Vec<usize>)>,
    /// The nodes whose laws are currently asserted.
    known: FxHashSet<usize>,
    laws: Laws,
    /// The operations of exact arithmetic that have been asserted at some time.
    exact_operations: FxHashSet<usize>,
    integers: FxHashMap<usize, Int>,
    booleans: FxHashMap<usize, Bool>,
    functions: FxHashMap<(Function, usize), FuncDecl>,
    resources: Cell<u32>,
}

pub fn solver_version() -> &'static str {
    z3::full_version()
}

fn number(value: i128) -> Int {
    i64::try_from(value).map_or_else(
        |_| value.to_string().parse().expect("Z3 reads decimal numbers"),
        Int::from_i64,
    )
}

fn uninterpreted(name: &str, left: &Int, right: &Int) -> Int {
    let function = FuncDecl::new(name, &[&Sort::int(), &Sort::int()], &Sort::int());
    function
        .apply(&[left, right])
        .as_int()
        .expect("the function yields an integer")
}

/// The law for the `value` of an uninterpreted operation on `a` and `b`. `swapped` is its value on `b` and `a`.
fn law_of_operation(kind: &TermKind, [a, b]: [Int; 2], value: Int, swapped: Int) -> Bool {
    let zero = number(0);
    match kind {
        TermKind::Quotient(..) => {
            (a.ge(&zero) & b.gt(&zero))
                .implies(value.ge(&zero) & value.le(&a) & a.lt(&b).eq(value.eq(&zero)))
                & b.eq(number(1)).implies(value.eq(&a))
        }
        TermKind::Remainder(..) => {
            let rest = &a - &b;
            let is_reduced = |value: &Int| value.ge(&zero) & value.lt(&b);
            b.gt(&zero).implies(
                is_reduced(&value)
                    & is_reduced(&a).implies(value.eq(&a))
                    & is_reduced(&rest).implies(value.eq(&rest)),
            )
        }
        TermKind::Product(..) => {
            let units = [(&a, &b), (&b, &a)].into_iter().flat_map(|(one, other)| {
                [-1, 0, 1].map(|unit| one.eq(number(unit)).implies(value.eq(number(unit) * other)))
            });
            let square = a.eq(&b).implies(value.ge(&a) & value.ge(&zero));
            let grows = (a.gt(&zero) & b.gt(&zero)).implies(value.ge(&a) & value.ge(&b));
            Bool::and(
                &units
                    .chain([square, grows, value.eq(swapped)])
                    .collect::<Vec<_>>(),
            )
        }
        _ => value.eq(swapped),
    }
}

impl Solver {
    pub fn new(arithmetic: Arithmetic, budget: Budget) -> Self {
        let limit = budget.left() * RESOURCES_PER_UNIT / QUESTION_SHARE;
        Self {
            z3: OnceCell::new(),
            question_limit: limit.clamp(1, i32::MAX as u64) as u32,
            arithmetic,
            budget,
            guessing: None,
            sample: None,
            guess: Guess::default(),
            guessed: false,
            scopes: Vec::new(),
            known: FxHashSet::default(),
            laws: Laws::default(),
            exact_operations: FxHashSet::default(),
            integers: FxHashMap::default(),
            booleans: FxHashMap::default(),
            functions: FxHashMap::default(),
            resources: Cell::new(0),
        }
    }

    fn z3(&self) -> &z3::Solver {
        self.z3.get_or_init(|| {
            let (z3, mut params) = (z3::Solver::new(), Params::new());
            params.set_u32("rlimit", self.question_limit);
            // Z3's older arithmetic solver counts its work accurately, so the resource limit is effective.
            params.set_u32("arith.solver", 2);
            z3.set_params(&params);
            z3.push();
            self.resources_used(&z3);
            z3
        })
    }

    /// Whether the conjunction of `facts` and `question` is satisfiable.
    pub fn check(&mut self, facts: &[Formula], question: Formula) -> Result<Answer, OutOfBudget> {
        if question.constant() == Some(false) {
            return Ok(Answer::Unsat);
        }
        if let Some(sample) = &mut self.sample {
            self.budget.spend(1)?;
            return Ok(if sample.holds(question) {
                Answer::Sat
            } else {
                Answer::Unsat
            });
        }
        self.budget.spend(UNITS_PER_QUESTION)?;
        let wanted = || facts.iter().copied().chain([question]);
        // A question that only adds to the last one is often answered by the same guess.
        self.guessed =
            !self.guess.is_empty() && guess::value(Formula::all(wanted()).0, &self.guess) <= 0;
        if self.guessed {
            return Ok(Answer::Sat);
        }
        let kept = self
            .scopes
            .iter()
            .zip(wanted())
            .take_while(|((held, _), fact)| held == fact)
            .count();
        self.z3().pop((self.scopes.len() - kept) as u32);
        for node in self.scopes.drain(kept..).flat_map(|(_, nodes)| nodes) {
            self.known.remove(&node);
        }
        self.laws.retain(|node| self.known.contains(&node));
        for fact in wanted().skip(kept) {
            self.z3().push();
            let mut nodes = Vec::new();
            self.assert_laws(fact.0, &mut nodes);
            if self.arithmetic == Arithmetic::Linear {
                self.assert_further_laws(&mut nodes);
            }
            let translated = self.boolean(fact);
            self.z3().assert(translated);
            let cost = 5 + nodes.len() as u64;
            (self.scopes).push((fact, nodes.iter().map(|node| node.id).collect()));
            self.budget.spend(cost)?;
        }
        let result = self.z3().check();
        let used = self.resources_used(self.z3());
        if result != SatResult::Unsat && self.is_unsat_in_reals(facts, question)? {
            self.budget.spend(used / RESOURCES_PER_UNIT)?;
            return Ok(Answer::Unsat);
        }
        if result == SatResult::Unknown
            && let Some(guessing) = &self.guessing
        {
            guessing.charge(used / RESOURCES_PER_UNIT);
            let found = guess::search(Formula::all(wanted()), &guessing.share(GUESS_SHARE));
            self.guessed = found.map(|found| self.guess = found).is_some();
            if self.guessed {
                return Ok(Answer::Sat);
            }
            if guessing.left() > 0 {
                return Ok(Answer::Unknown);
            }
        }
        self.budget.spend(used / RESOURCES_PER_UNIT)?;
        Ok(match result {
            SatResult::Sat => Answer::Sat,
            SatResult::Unsat => {
                questions::record(self.z3());
                Answer::Unsat
            }
            SatResult::Unknown => Answer::Unknown,
        })
    }

    /// Whether the meaning of the operations of exact arithmetic rules the question out.
    fn is_unsat_in_reals(&self, facts: &[Formula], question: Formula) -> Result<bool, OutOfBudget> {
        let has_operations = self
            .exact_operations
            .iter()
            .any(|it| self.known.contains(it));
        // A search for invariants asks many satisfiable questions, and few of them are about floats.
        let is_worth_asking = || {
            self.arithmetic == Arithmetic::Exact
                || question.constant().is_some()
                || reals::occurs_in(question)
        };
        if !(has_operations && is_worth_asking()) {
            return Ok(false);
        }
        let limit = self.question_limit.min(MAX_REAL_RESOURCES);
        let (z3, size) = reals::solver(facts.iter().copied().chain([question]), limit);
        let is_unsat = z3.check() == SatResult::Unsat;
        (self.budget).spend(
            UNITS_PER_REAL_QUESTION + 4 * size + self.resources_used(&z3) / RESOURCES_PER_UNIT,
        )?;
        if is_unsat {
            questions::record(&z3);
        }
        Ok(is_unsat)
    }

    /// The resource units that Z3 has used since the last call of this function.
    fn resources_used(&self, z3: &z3::Solver) -> u64 {
        let count = match z3.get_statistics().value("rlimit count") {
            Some(StatisticsValue::UInt(count)) => count,
            _ => self.resources.get(),
        };
        count.wrapping_sub(self.resources.replace(count)).into()
    }

    /// Asserts what is known of each uninterpreted function in `node`: its range, and the laws that replace its
    /// meaning.
    fn assert_laws(&mut self, node: &'static Node, added: &mut Vec<&'static Node>) {
        if !self.known.insert(node.id) {
            return;
        }
        added.push(node);
        if reals::is_operation(node) {
            self.exact_operations.insert(node.id);
        }
        node.below()
            .into_iter()
            .for_each(|node| self.assert_laws(node, added));
        let abstracted = self.abstraction(&node.kind);
        if let (Some((low, high)), true) = (
            Term(node).interval(),
            abstracted.is_some() || matches!(node.kind, TermKind::Apply(..)),
        ) {
            let value = self.integer(Term(node));
            self.z3()
                .assert(value.ge(number(low)) & value.le(number(high)));
        }
        if let Some((name, a, b)) = abstracted {
            let [value, a, b] = [Term(node), a, b].map(|term| self.integer(term));
            let swapped = uninterpreted(&name, &b, &a);
            (self.z3()).assert(law_of_operation(&node.kind, [a, b], value, swapped));
        }
    }

    /// Asserts the laws that relate the nodes of a fact to other nodes, and then the laws of the nodes that those laws
    /// introduce.
    fn assert_further_laws(&mut self, added: &mut Vec<&'static Node>) {
        added.iter().for_each(|node| self.laws.notice(node));
        let mut next = 0;
        while let Some(&node) = added.get(next) {
            if let Some(law) = self.laws.of(node) {
                self.assert_laws(law.0, added);
                let translated = self.boolean(law);
                self.z3().assert(translated);
            }
            next += 1;
        }
    }

    /// The name and the arguments of the uninterpreted function that replaces this operation, if one does.
    fn abstraction(&self, kind: &TermKind) -> Option<(String, Term, Term)> {
        match *kind {
            _ if self.arithmetic == Arithmetic::Exact => None,
            TermKind::Product(a, b) => Some(("product".into(), a, b)),
            TermKind::And(bits, a, b) => Some((format!("and{bits}"), a, b)),
            TermKind::Quotient(a, b) if b.constant().is_none() => Some(("quotient".into(), a, b)),
            TermKind::Remainder(a, b) if b.constant().is_none() => Some(("remainder".into(), a, b)),
            _ => None,
        }
    }

    fn integer(&mut self, term: Term) -> Int {
        if let Some(known) = self.integers.get(&term.0.id) {
            return known.clone();
        }
        let translated = match &term.0.kind {
            kind if let Some((name, a, b)) = self.abstraction(kind) => {
                uninterpreted(&name, &self.integer(a), &self.integer(b))
            }
            TermKind::Sum(constant, parts) if parts.is_empty() => number(*constant),
            TermKind::Sum(constant, parts) => {
                let parts = parts.iter().map(|&(part, factor)| {
                    if factor == 1 {
                        self.integer(part)
                    } else {
                        number(factor) * self.integer(part)
                    }
                });
                Int::add(&parts.chain([number(*constant)]).collect::<Vec<_>>())
            }
            TermKind::Sealed(sum) => self.integer(*sum),
            TermKind::Apply(function, arguments) => {
                let arguments: Vec<_> = arguments
                    .iter()
                    .map(|argument| self.integer(*argument))
                    .collect();
                let (name, sort) = (self.functions.len() as u32, Sort::int());
                let declared = self.functions.entry((*function, arguments.len()));
                let declared = declared
                    .or_insert_with(|| FuncDecl::new(name, &vec![&sort; arguments.len()], &sort));
                let arguments: Vec<_> = arguments
                    .iter()
                    .map(|argument| argument as &dyn Ast)
                    .collect();
                declared
                    .apply(&arguments)
                    .as_int()
                    .expect("the function yields an integer")
            }
            TermKind::Product(a, b) => self.integer(*a) * self.integer(*b),
            TermKind::Quotient(a, b) => self.integer(*a).div(self.integer(*b)),
            TermKind::Remainder(a, b) => self.integer(*a).modulo(self.integer(*b)),
            TermKind::And(bits, a, b) => BV::from_int(&self.integer(*a), *bits)
                .bvand(BV::from_int(&self.integer(*b), *bits))
                .to_int(false),
            TermKind::Choice(condition, a, b) => self
                .boolean(*condition)
                .ite(&self.integer(*a), &self.integer(*b)),
            TermKind::Truth(_)
            | TermKind::AtMostZero(_)
            | TermKind::IsZero(_)
            | TermKind::Not(_)
            | TermKind::All(_) => unreachable!("a formula is no term"),
        };
        self.integers.insert(term.0.id, translated.clone());
        translated
    }

    fn boolean(&mut self, formula: Formula) -> Bool {
        if let Some(known) = self.booleans.get(&formula.0.id) {
            return known.clone();
        }
        let translated = match &formula.0.kind {
            TermKind::Truth(truth) => Bool::from_bool(*truth),
            TermKind::AtMostZero(term) => self.integer(*term).le(number(0)),
            TermKind::IsZero(term) => self.integer(*term).eq(number(0)),
            TermKind::Not(inner) => self.boolean(*inner).not(),
            TermKind::All(parts) => Bool::and(
                &parts
                    .iter()
                    .map(|part| self.boolean(*part))
                    .collect::<Vec<_>>(),
            ),
            _ => unreachable!("a term is no formula"),
        };
        self.booleans.insert(formula.0.id, translated.clone());
        translated
    }
}
