//! Compiles a grammar to the input automaton, which generates its inputs.
//!
//! The automaton over-approximates the grammar: it generates every valid input, and may generate more. A test that it
//! cannot evaluate, such as `UNIQUE`, becomes a nondeterministic choice.

use std::collections::{BTreeMap, BTreeSet};

use num_traits::ToPrimitive;
use proofmark_ctd::syntax::{
    Command, CommandKind, Comparison, Expr, Notation, Operator, Rounds, Test, Variable,
};
use proofmark_ctd::{InputGrammar, regex_hir};
use proofmark_smt::{Function, Interval, Name, key_of_float};
use regex_syntax::hir::{Class, Hir, HirKind};

use super::assertions::Note;
use super::parts::Part;
use super::ranges::{Ranges, union};

/// A regex's `*` is taken to repeat at most this often. No real input is that long.
const ENDLESS: i128 = 1 << 48;

/// An integer expression over the automaton's variables.
#[derive(Clone, Debug)]
pub(crate) enum Quantity {
    Constant(i128),
    Variable(usize),
    Binary(Operator, Box<(Quantity, Quantity)>),
}

#[derive(Debug)]
pub(crate) enum Op {
    Byte(u8),
    Class {
        draw: Function,
        ranges: Vec<(i128, i128)>,
    },
    Integer {
        draw: Function,
        min: Quantity,
        max: Quantity,
        into: Option<usize>,
    },
    /// A floating number. `single` and `double` give the keys that `scanf` reads from it as a `float` and as a
    /// `double`.
    Float {
        single: Function,
        double: Function,
        negative_zero: bool,
        bounds: [f64; 2],
        decimals: usize,
    },
    Choose {
        draw: Function,
        into: usize,
    },
    /// Chooses the value that an earlier file gave a variable.
    Inherit {
        draw: Function,
        into: usize,
    },
    Set(usize, Quantity),
    /// This test and the next two jump to the given step if they fail.
    Compare(Comparison, Quantity, Quantity, usize),
    Guess(Function, usize),
    IsEof(Function, usize),
    Note(Note),
    Pass,
    Reject,
    End,
}

/// A loop whose whole body is one [`Op::Class`].
#[derive(Debug)]
pub(super) struct Repetition {
    /// The variables that count its rounds, that hold their number, and that measure the string which it is part of.
    pub done: usize,
    pub limit: usize,
    pub length: Option<usize>,
    /// The step that decides whether another round follows.
    pub test: usize,
}

#[derive(Debug)]
pub struct InputAutomaton {
    /// Each step's operation, and the index of the next step.
    pub(crate) steps: Vec<(Op, usize)>,
    /// The parts, in the order of the grammars. Standard input is the last.
    pub(crate) parts: Vec<Part>,
    /// The repetitions, by the step of their class.
    pub(super) repetitions: BTreeMap<usize, Repetition>,
    pub(crate) variables: Vec<String>,
    /// The range of each variable, which includes its initial value 0.
    pub(crate) variable_ranges: Vec<Interval>,
    /// The variables that are live before each step.
    pub(super) live: Vec<BTreeSet<usize>>,
    ranges: Ranges,
    /// The steps at which a round of a `WHILE` loop starts, each with the variable that counts the rounds before it.
    pub(crate) rounds: BTreeMap<usize, usize>,
    /// The variables that hold the number of rounds of a `REP` loop, and the steps that read a count.
    pub(super) limits: BTreeSet<usize>,
    pub(super) counts: BTreeSet<usize>,
    /// Whether it has notes, and the names that get values without one.
    has_notes: bool,
    pub(super) unnoted: BTreeSet<String>,
    /// The variables that may hold something other than an integer that the automaton can compute.
    opaque: BTreeSet<String>,
    draws: usize,
    constants: Vec<i128>,
}

/// The kind of value that one of the automaton's uninterpreted functions chooses.
#[derive(Clone, Debug, PartialEq)]
pub enum Choice {
    /// How often something repeats, or a number that the grammar goes on to use.
    Count,
    Branch,
    /// A byte in one of these ranges.
    Byte(Vec<(i128, i128)>),
    Integer,
    Float,
}

const END: usize = 0;
const REJECT: usize = 1;

type Compiled = Result<usize, String>;

impl InputAutomaton {
    /// The automaton that generates only the empty input.
    pub(crate) fn empty() -> Self {
        let steps = vec![(Op::End, END), (Op::Reject, END)];
        Self {
            steps,
            parts: Vec::new(),
            repetitions: BTreeMap::new(),
            variables: Vec::new(),
            variable_ranges: Vec::new(),
            live: Vec::new(),
            ranges: Ranges::default(),
            rounds: BTreeMap::new(),
            limits: BTreeSet::new(),
            counts: BTreeSet::new(),
            has_notes: false,
            unnoted: BTreeSet::new(),
            opaque: BTreeSet::new(),
            draws: 0,
            constants: Vec::new(),
        }
    }

    /// Compiles `grammar`. The error names the part of the grammar that is not supported.
    pub fn new(grammar: &InputGrammar) -> Result<Self, String> {
        let (mut opaque, ranges) = (BTreeSet::new(), Ranges::new(grammar));
        // Compiling discovers opaque variables, which invalidates the code compiled before. So repeat until there are
        // no new ones.
        loop {
            let mut automaton = Self {
                opaque: opaque.clone(),
                ranges: ranges.clone(),
                ..Self::empty()
            };
            let compiled = automaton.compile(grammar);
            if automaton.opaque == opaque {
                return compiled.map(|()| automaton);
            }
            opaque = automaton.opaque;
        }
    }

    fn compile(&mut self, grammar: &InputGrammar) -> Result<(), String> {
        for (source, commands) in grammar.parts() {
            self.has_notes = grammar.parts().len() == 1 && has_assertion(commands);
            let first = self.steps.len();
            let start = (self.block(commands, END))
                .map_err(|cause| format!("{cause} of {}", source.grammar_path()))?;
            self.parts.push(Part {
                source: source.clone(),
                start,
                steps: first..self.steps.len(),
            });
        }
        self.counts = self.find_counts();
        self.inherit_variables();
        self.live = self.live_variables();
        Ok(())
    }

    /// Whether the grammar has a `WHILE` loop.
    pub fn has_rounds(&self) -> bool {
        !self.rounds.is_empty()
    }

    /// Whether the grammar has any loop or repetition. Only the step that closes one leads to a later step.
    pub fn repeats(&self) -> bool {
        (self.steps.iter().enumerate()).any(|(step, (_, next))| *next > step)
    }

    /// The numbers that bound the grammar's values and counts.
    pub fn constants(&self) -> &[i128] {
        &self.constants
    }

    /// The uninterpreted functions that choose the input's values by position, each with what it chooses.
    pub fn choices(&self) -> Vec<(Function, Choice)> {
        let of = |(op, _): &(Op, usize)| match *op {
            Op::Class { draw, ref ranges } => vec![(draw, Choice::Byte(ranges.clone()))],
            Op::Integer {
                draw, into: None, ..
            } => vec![(draw, Choice::Integer)],
            Op::Integer { draw, .. } | Op::Choose { draw, .. } => vec![(draw, Choice::Count)],
            Op::Float { single, double, .. } => {
                vec![(single, Choice::Float), (double, Choice::Float)]
            }
            Op::Guess(draw, _) | Op::IsEof(draw, _) => vec![(draw, Choice::Branch)],
            _ => Vec::new(),
        };
        self.steps.iter().flat_map(of).collect()
    }

    /// Whether a number that ends before `step` is certain to be delimited: what follows is the end, or a byte other
    /// than a letter, a digit or a point.
    pub(crate) fn is_delimiter(&self, step: usize) -> bool {
        let harmless = |byte: u8| !byte.is_ascii_alphanumeric() && byte != b'.';
        let (mut seen, mut pending) = (BTreeSet::new(), vec![step]);
        while let Some(step) = pending.pop() {
            match &self.steps[step] {
                _ if !seen.insert(step) => {}
                (Op::End | Op::Reject, _) => {}
                (Op::Byte(byte), _) if harmless(*byte) => {}
                (Op::Class { ranges, .. }, _)
                    if ranges
                        .iter()
                        .flat_map(|&(low, high)| low..=high)
                        .all(|byte| harmless(byte as u8)) => {}
                (Op::Byte(_) | Op::Class { .. } | Op::Integer { .. } | Op::Float { .. }, _) => {
                    return false;
                }
                (
                    Op::Compare(.., otherwise) | Op::Guess(_, otherwise) | Op::IsEof(_, otherwise),
                    next,
                ) => pending.extend([next, otherwise]),
                (
                    Op::Choose { .. } | Op::Inherit { .. } | Op::Set(..) | Op::Note(_) | Op::Pass,
                    next,
                ) => pending.push(*next),
            }
        }
        true
    }

    pub(super) fn step(&mut self, op: Op, next: usize) -> usize {
        self.steps.push((op, next));
        self.steps.len() - 1
    }

    pub(super) fn draw(&mut self, range: Interval) -> Function {
        self.draws += 1;
        self.constants
            .extend(range.into_iter().flat_map(<[i128; 2]>::from));
        Function::new(Name::Draw(self.draws), range)
    }

    fn variable(&mut self, name: String) -> usize {
        self.variables
            .iter()
            .position(|known| *known == name)
            .unwrap_or_else(|| {
                let range = union(self.ranges.of_variable(&name), Some((0, 0)));
                self.variable_ranges.push(range);
                self.variables.push(name);
                self.variables.len() - 1
            })
    }

    /// Two new variables for a loop whose number of rounds lies in `count`: the rounds that are done, and that number.
    fn loop_variables(&mut self, count: Interval) -> [usize; 2] {
        let done = count.map(|(_, most)| (0, most.max(0)));
        [done, union(count, Some((0, 0)))].map(|range| {
            let variable = self.variable(format!("#{}", self.variables.len()));
            self.variable_ranges[variable] = range;
            variable
        })
    }

    /// The automaton's variable that an assignment sets, if it tracks one: an integer under its own name, or the length
    /// of a string. Whichever of the two is not tracked becomes opaque.
    fn target(&mut self, target: Option<&Variable>, integer: bool, length: bool) -> Option<usize> {
        let target = target.filter(|target| target.indices.is_empty())?;
        let names = [
            (target.name.clone(), integer),
            (format!("STRLEN({})", target.name), length),
        ];
        self.opaque.extend(
            names
                .iter()
                .filter(|(_, kept)| !kept)
                .map(|(name, _)| name.clone()),
        );
        names
            .into_iter()
            .find(|(_, kept)| *kept)
            .map(|(name, _)| self.variable(name))
    }

    /// The automaton's variable that always has the value of this integer variable.
    pub(super) fn tracked(&self, variable: &Variable) -> Option<usize> {
        let is_tracked = variable.indices.is_empty() && !self.opaque.contains(&variable.name);
        (self.variables.iter()).position(|name| is_tracked && *name == variable.name)
    }

    fn quantity(&mut self, expr: &Expr) -> Option<Quantity> {
        let mut named = |name: String| {
            (!self.opaque.contains(&name)).then(|| Quantity::Variable(self.variable(name)))
        };
        match expr {
            Expr::Integer(value) => value
                .to_i128()
                .filter(|value| value.abs() < 10i128.pow(30))
                .map(Quantity::Constant),
            Expr::Variable(variable) if variable.indices.is_empty() => named(variable.name.clone()),
            Expr::Strlen(inner)
                if let Expr::Variable(variable) = &**inner
                    && variable.indices.is_empty() =>
            {
                named(format!("STRLEN({})", variable.name))
            }
            Expr::Negate(inner) => Some(Quantity::Binary(
                Operator::Subtract,
                Box::new((Quantity::Constant(0), self.quantity(inner)?)),
            )),
            Expr::Binary(op, left, right) if *op != Operator::Power => Some(Quantity::Binary(
                *op,
                Box::new((self.quantity(left)?, self.quantity(right)?)),
            )),
            _ => None,
        }
    }

    fn block(&mut self, commands: &[Command], next: usize) -> Compiled {
        commands
            .iter()
            .try_rfold(next, |next, command| self.command(command, next))
    }

    fn command(&mut self, command: &Command, next: usize) -> Compiled {
        let unsupported = |what: &str| format!("{what}, at line {}", command.line);
        let note = Note::after(&command.kind).filter(|_| self.has_notes);
        let next = note.map_or(next, |note| self.step(Op::Note(note), next));
        if let CommandKind::Regex {
            into: Some(variable),
            ..
        }
        | CommandKind::Loop {
            counter: Some(variable),
            ..
        } = &command.kind
        {
            self.unnoted.insert(variable.name.clone());
        }
        Ok(match &command.kind {
            CommandKind::Space => self.text(b" ", None, next),
            CommandKind::Newline => self.text(b"\n", None, next),
            CommandKind::Eof => self.test(&Test::IsEof, next, REJECT),
            CommandKind::String(Expr::String(text)) => self.text(text, None, next),
            CommandKind::Regex {
                pattern: Expr::String(pattern),
                into,
            } => {
                let length = self.target(into.as_ref(), false, true);
                let start = self
                    .regex(&regex_hir(pattern)?, length, next)
                    .ok_or_else(|| unsupported("this regular expression"))?;
                length.map_or(start, |length| {
                    self.step(Op::Set(length, Quantity::Constant(0)), start)
                })
            }
            CommandKind::String(_) | CommandKind::Regex { .. } => {
                return Err(unsupported("a string that is not a constant"));
            }
            CommandKind::Int { min, max, into } => {
                let bounds = self.quantity(min).zip(self.quantity(max));
                let (min, max) =
                    bounds.ok_or_else(|| unsupported("a bound that the prover cannot compute"))?;
                let op = Op::Integer {
                    draw: self.draw(self.ranges.of_command(command)),
                    min,
                    max,
                    into: self.target(into.as_ref(), true, false),
                };
                self.step(op, next)
            }
            CommandKind::Float {
                min,
                max,
                decimals,
                into,
                notation,
            } => {
                self.target(into.as_ref(), false, false);
                let decimals = decimals.as_ref().and_then(|decimals| constant(&decimals.1));
                let op = self.float(
                    constant(min).unwrap_or(f64::NEG_INFINITY),
                    constant(max).unwrap_or(f64::INFINITY),
                    decimals,
                    *notation,
                );
                self.step(op, next)
            }
            CommandKind::Assert(test) => self.test(test, next, REJECT),
            CommandKind::Set(assignments) => {
                assignments.iter().rfold(next, |next, (target, value)| {
                    let value = self.quantity(value);
                    match self.target(Some(target), value.is_some(), false).zip(value) {
                        Some((variable, value)) => self.step(Op::Set(variable, value), next),
                        None => next,
                    }
                })
            }
            CommandKind::Unset(_) => next,
            CommandKind::If {
                condition,
                then,
                otherwise,
            } => {
                let (then, otherwise) = (self.block(then, next)?, self.block(otherwise, next)?);
                self.test(condition, then, otherwise)
            }
            CommandKind::Loop {
                counter,
                rounds,
                separator,
                body,
            } => {
                let [done, limit] = self.loop_variables(self.ranges.of_command(command));
                let again = self.step(Op::Pass, END);
                let body = self.block(body, again)?;
                let separator = separator
                    .as_ref()
                    .map_or(Ok(body), |separator| self.command(separator, body))?;
                let counter = self.target(counter.as_ref(), true, false);
                let [first, later] = [body, separator].map(|round| {
                    let test = match rounds {
                        Rounds::While(test) => {
                            self.rounds.insert(round, done);
                            self.test(test, round, next)
                        }
                        Rounds::Count(_) => self.counted(done, limit, round, next),
                    };
                    counter.map_or(test, |counter| {
                        self.step(Op::Set(counter, Quantity::Variable(done)), test)
                    })
                });
                self.steps[again] = (increment(done), later);
                let start = self.step(Op::Set(done, Quantity::Constant(0)), first);
                match rounds {
                    Rounds::While(_) => start,
                    Rounds::Count(count) => {
                        let count = self
                            .quantity(count)
                            .ok_or_else(|| unsupported("a count that the prover cannot compute"))?;
                        self.limits.insert(limit);
                        self.step(Op::Set(limit, count), start)
                    }
                }
            }
        })
    }

    /// Compiles a floating number. Rounding is monotonic, so bounds that are rounded outwards hold for the value that
    /// is read.
    fn float(&mut self, min: f64, max: f64, decimals: Option<f64>, notation: Notation) -> Op {
        // A negative number that is small enough reads as negative zero.
        let negative_zero = min < 0.0
            && (notation != Notation::Fixed || decimals.is_none_or(|decimals| decimals > 40.0));
        let least = |key: i128| if min >= 0.0 { key.max(0) } else { key };
        let single = (
            least(key_of_float((min as f32).next_down().into())),
            key_of_float((max as f32).next_up().into()),
        );
        let double = (
            least(key_of_float(min.next_down())),
            key_of_float(max.next_up()),
        );
        let [single, double] =
            [single, double].map(|(low, high)| self.draw(Some((low.min(high), high))));
        Op::Float {
            single,
            double,
            negative_zero,
            bounds: [min, max],
            decimals: decimals.map_or(6, |decimals| decimals.min(30.0) as usize),
        }
    }

    fn counted(&mut self, done: usize, limit: usize, round: usize, next: usize) -> usize {
        self.step(
            Op::Compare(
                Comparison::Less,
                Quantity::Variable(done),
                Quantity::Variable(limit),
                next,
            ),
            round,
        )
    }

    fn guess(&mut self, then: usize, otherwise: usize) -> usize {
        let draw = self.draw(Some((0, 1)));
        self.step(Op::Guess(draw, otherwise), then)
    }

    fn test(&mut self, test: &Test, then: usize, otherwise: usize) -> usize {
        match test {
            Test::Not(inner) => self.test(inner, otherwise, then),
            Test::And(left, right) => {
                let second = self.test(right, then, otherwise);
                self.test(left, second, otherwise)
            }
            Test::Or(left, right) => {
                let second = self.test(right, then, otherwise);
                self.test(left, then, second)
            }
            Test::Compare(op, left, right)
                if let Some((left, right)) = self.quantity(left).zip(self.quantity(right)) =>
            {
                self.step(Op::Compare(*op, left, right, otherwise), then)
            }
            Test::IsEof => {
                let draw = self.draw(Some((0, 1)));
                self.step(Op::IsEof(draw, otherwise), then)
            }
            _ if otherwise == REJECT => then,
            _ if then == REJECT => otherwise,
            _ => self.guess(then, otherwise),
        }
    }

    fn emit(&mut self, op: Op, length: Option<usize>, next: usize) -> usize {
        let next = length.map_or(next, |length| self.step(increment(length), next));
        self.step(op, next)
    }

    fn text(&mut self, text: &[u8], length: Option<usize>, next: usize) -> usize {
        text.iter()
            .rfold(next, |next, &byte| self.emit(Op::Byte(byte), length, next))
    }

    fn regex(&mut self, hir: &Hir, length: Option<usize>, next: usize) -> Option<usize> {
        Some(match hir.kind() {
            HirKind::Empty => next,
            HirKind::Literal(literal) => self.text(&literal.0, length, next),
            HirKind::Class(Class::Bytes(class)) => {
                let ranges: Vec<(i128, i128)> = class
                    .ranges()
                    .iter()
                    .map(|range| (range.start().into(), range.end().into()))
                    .collect();
                let Some((first, last)) = ranges.first().zip(ranges.last()) else {
                    return Some(REJECT);
                };
                let draw = self.draw(Some((first.0, last.1)));
                self.emit(Op::Class { draw, ranges }, length, next)
            }
            HirKind::Capture(group) => self.regex(&group.sub, length, next)?,
            HirKind::Concat(parts) => parts
                .iter()
                .try_rfold(next, |next, part| self.regex(part, length, next))?,
            HirKind::Alternation(branches) => {
                let starts = branches
                    .iter()
                    .map(|branch| self.regex(branch, length, next))
                    .collect::<Option<Vec<_>>>()?;
                starts
                    .into_iter()
                    .reduce(|earlier, branch| self.guess(branch, earlier))?
            }
            HirKind::Repetition(optional) if (optional.min, optional.max) == (0, Some(1)) => {
                let present = self.regex(&optional.sub, length, next)?;
                self.guess(present, next)
            }
            HirKind::Repetition(repetition) => {
                let most = repetition.max.map_or(ENDLESS, i128::from);
                let count = Some((repetition.min.into(), most));
                let ([done, limit], again) = (self.loop_variables(count), self.step(Op::Pass, END));
                let body = self.regex(&repetition.sub, length, again)?;
                let test = self.counted(done, limit, body, next);
                self.steps[again] = (increment(done), test);
                if let HirKind::Class(_) = repetition.sub.kind() {
                    let repetition = Repetition {
                        done,
                        limit,
                        length,
                        test,
                    };
                    self.repetitions.insert(body, repetition);
                }
                let start = self.step(Op::Set(done, Quantity::Constant(0)), test);
                let draw = self.draw(count);
                self.step(Op::Choose { draw, into: limit }, start)
            }
            HirKind::Class(Class::Unicode(_)) | HirKind::Look(_) => return None,
        })
    }
}

fn has_assertion(commands: &[Command]) -> bool {
    commands.iter().any(|command| match &command.kind {
        CommandKind::Loop { body, .. } => has_assertion(body),
        CommandKind::If {
            then, otherwise, ..
        } => has_assertion(then) || has_assertion(otherwise),
        kind => matches!(kind, CommandKind::Assert(_)),
    })
}

fn increment(variable: usize) -> Op {
    Op::Set(
        variable,
        Quantity::Binary(
            Operator::Add,
            Box::new((Quantity::Variable(variable), Quantity::Constant(1))),
        ),
    )
}

fn constant(expr: &Expr) -> Option<f64> {
    match expr {
        Expr::Integer(value) => value.to_f64(),
        Expr::Float(value) => value.to_f64(),
        _ => None,
    }
    .filter(|value| value.abs() < 1e37)
}
