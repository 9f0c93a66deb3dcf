//! One program's position in the input.

use std::collections::VecDeque;

use proofmark_ctd::syntax::{Comparison, Operator};
use proofmark_ir::{Binary, Float};
use proofmark_model::InputSource;
use proofmark_smt::{Formula, Function, Model, Term, float_of_key};

use super::assertions::Note;
use super::automaton::{Op, Quantity};
use super::{InputAutomaton, Slice, slice};
use crate::float::exact;
use crate::{Cause, Halt, Path, Step, integer};

/// The most decisions that the automaton may make while it generates the input of a model.
const MAX_STEPS: usize = 1 << 20;
/// A model gives the same value to every choice that the path did not constrain, so a loop might never end. From this
/// position on, the choices that may end a loop follow a fixed pattern instead.
const MAX_GUESSES: i128 = 300;

/// How negative zero is written. A grammar does not accept `-0.0`, but it accepts this text where exponents are
/// allowed, and `scanf` reads it as the same value.
const NEGATIVE_ZERO: &str = "-1e-400";

/// What comes next in the input. A number stays whole unless a program reads its characters.
#[derive(Clone, Copy)]
pub(crate) enum Next {
    End,
    Byte(Term),
    Integer(Term),
    Float,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reader {
    pub step: usize,
    /// The answer that `ISEOF` gave, which is kept until the next text or the end confirms it.
    at_end: Option<bool>,
    pub variables: Vec<Term>,
    /// How many choices have been made.
    pub position: Term,
    /// Bytes that come before those of `step`: the rest of a number, or what `ungetc` put back.
    pub pending: VecDeque<Term>,
    /// Whether the text of `step` is the first of a round of a `WHILE` loop. It only says where to pause.
    pub starts_round: bool,
    /// Whether a read has reached the end, which is what `feof` reports.
    pub has_ended: bool,
    /// Whether a cut has dropped the rest of this state, since the program seemed to read no more.
    is_forgotten: bool,
}

/// The source of the automaton's choices: the unknowns of a path, or the values of a model.
pub(super) trait Choices<'a> {
    fn value(&mut self, draw: Function, position: Term) -> Term;
    /// Like `value`, for how often a regular expression repeats.
    fn length(&mut self, draw: Function, position: Term) -> Step<Term> {
        Ok(self.value(draw, position))
    }
    /// A round of a `WHILE` loop starts, after so many others.
    fn start_round(&mut self, _done: Term) -> Step<()> {
        Ok(())
    }
    fn note(&mut self, _: &'a Note, _variables: &[Term]) -> Step<()> {
        Ok(())
    }
    fn decide(&mut self, formula: Formula) -> Step<bool>;
    /// The value that an earlier file gave a variable, unless the reader has it already.
    fn inherited(&self, draw: Function) -> Option<Term>;
    fn give_up(&mut self, _what: &'static str) -> Step<()> {
        Err(Halt::Ended)
    }
}

impl Choices<'_> for Path<'_> {
    fn value(&mut self, draw: Function, position: Term) -> Term {
        self.counted(draw.at(&[position]))
    }

    fn length(&mut self, draw: Function, position: Term) -> Step<Term> {
        let length = draw.at(&[position]);
        draw.range
            .map_or(Ok(length), |range| self.count(length, range))
    }

    fn start_round(&mut self, done: Term) -> Step<()> {
        done.constant()
            .map_or(Ok(()), |done| self.reach(done + 1, i128::MAX))
    }

    fn decide(&mut self, formula: Formula) -> Step<bool> {
        self.spend(1)?;
        // All arms of a path read one input, so they must agree on its form.
        match self.fixes_counts() {
            true => self.decide_always(formula),
            false => Path::decide(self, formula),
        }
    }

    fn inherited(&self, draw: Function) -> Option<Term> {
        Some(draw.variable())
    }

    fn give_up(&mut self, what: &'static str) -> Step<()> {
        self.fail(Cause::Unsupported(what.into()))
    }
}

/// A model, and how many more steps it may take.
struct Example<'m, 's>(&'m mut Model<'s>, usize);

impl Choices<'_> for Example<'_, '_> {
    fn value(&mut self, draw: Function, position: Term) -> Term {
        match position.constant() {
            Some(position @ MAX_GUESSES..) if draw.range == Some((0, 1)) => {
                i128::from(position.count_ones() % 2).into()
            }
            _ => self.0.value(draw.at(&[position])).into(),
        }
    }

    fn decide(&mut self, formula: Formula) -> Step<bool> {
        self.1 = self.1.checked_sub(1).ok_or(Halt::Ended)?;
        formula.constant().ok_or(Halt::Ended)
    }

    fn inherited(&self, _: Function) -> Option<Term> {
        None
    }
}

crate::encode_struct!(Reader, "reader": step, at_end, variables, position, pending; optional has_ended; without starts_round, is_forgotten);

impl Reader {
    /// A reader at the start of standard input.
    pub fn new(automaton: Option<&InputAutomaton>) -> Self {
        automaton.map_or_else(
            || Self::starting(0, 0),
            |it| Self::at(it, it.parts.len() - 1),
        )
    }

    /// A reader at the start of the part with this number.
    pub fn at(automaton: &InputAutomaton, part: usize) -> Self {
        Self::starting(automaton.parts[part].start, automaton.variables.len())
    }

    fn starting(step: usize, count: usize) -> Self {
        Self {
            step,
            at_end: None,
            variables: vec![0.into(); count],
            position: 0.into(),
            pending: VecDeque::new(),
            starts_round: false,
            has_ended: false,
            is_forgotten: false,
        }
    }

    /// Forgets how far it has read. Reading on raises an alarm.
    pub fn forget(&mut self) {
        *self = Self {
            has_ended: self.has_ended,
            is_forgotten: true,
            ..Self::new(None)
        };
    }

    fn quantity(&self, quantity: &Quantity) -> Term {
        match quantity {
            Quantity::Constant(value) => (*value).into(),
            Quantity::Variable(index) => self.variables[*index],
            Quantity::Binary(op, operands) => {
                arithmetic(*op, self.quantity(&operands.0), self.quantity(&operands.1))
            }
        }
    }

    fn choose<'r>(&mut self, choices: &mut impl Choices<'r>, draw: Function) -> Term {
        let value = choices.value(draw, self.position);
        self.position = self.position + 1.into();
        value
    }

    /// Runs the automaton up to its next piece of text, or its end.
    pub(super) fn advance<'r>(
        &mut self,
        automaton: &'r InputAutomaton,
        choices: &mut impl Choices<'r>,
    ) -> Step<&'r Op> {
        if self.is_forgotten {
            choices.give_up("a read in a function that is called through a pointer")?;
        }
        loop {
            let (op, next) = &automaton.steps[self.step];
            let (passes, otherwise) = match op {
                Op::Reject => return Err(Halt::Ended),
                Op::End
                | Op::Byte(_)
                | Op::Class { .. }
                | Op::Integer { .. }
                | Op::Float { .. } => {
                    let contradicts = self
                        .at_end
                        .take()
                        .is_some_and(|at_end| at_end != matches!(op, Op::End));
                    return if contradicts {
                        Err(Halt::Ended)
                    } else {
                        Ok(op)
                    };
                }
                Op::Pass => (true, next),
                Op::Note(note) => choices.note(note, &self.variables).map(|()| (true, next))?,
                Op::Choose { draw, into } => {
                    self.variables[*into] = choices.length(*draw, self.position)?;
                    self.position = self.position + 1.into();
                    (true, next)
                }
                Op::Inherit { draw, into } => {
                    self.variables[*into] =
                        choices.inherited(*draw).unwrap_or(self.variables[*into]);
                    (true, next)
                }
                Op::Set(variable, value) => {
                    self.variables[*variable] = self.quantity(value);
                    (true, next)
                }
                Op::Compare(op, left, right, otherwise) => (
                    choices.decide(compare(*op, self.quantity(left), self.quantity(right)))?,
                    otherwise,
                ),
                Op::Guess(draw, otherwise) => {
                    let guess = self.choose(choices, *draw);
                    (choices.decide(guess.equals(1))?, otherwise)
                }
                Op::IsEof(draw, otherwise) => {
                    let at_end = self
                        .at_end
                        .map_or_else(|| self.choose(choices, *draw).equals(0), Formula::from);
                    (*self.at_end.insert(choices.decide(at_end)?), otherwise)
                }
            };
            self.step = if passes { *next } else { *otherwise };
            if let Some(&done) = automaton.rounds.get(&self.step) {
                self.starts_round = true;
                choices.start_round(self.variables[done])?;
            }
        }
    }

    pub fn peek(&mut self, automaton: &InputAutomaton, path: &mut Path) -> Step<Next> {
        if let Some(byte) = self.pending.front() {
            return Ok(Next::Byte(*byte));
        }
        Ok(match self.advance(automaton, path)? {
            Op::Byte(byte) => Next::Byte(i128::from(*byte).into()),
            Op::Class { draw, ranges } => {
                let byte = draw.at(&[self.position]);
                path.assume(Formula::any(ranges.iter().map(|&range| byte.within(range))))?;
                Next::Byte(byte)
            }
            Op::Integer { draw, min, max, .. } => {
                let value = self.integer(automaton, path, *draw, [min, max])?;
                let [min, max] = [min, max].map(|bound| self.quantity(bound));
                if let Some(sample) = &mut path.solver.sample {
                    sample.confine(*draw, self.position, [min, max]);
                }
                path.assume(value.at_least(min) & value.at_most(max))?;
                Next::Integer(value)
            }
            Op::Float { .. } => Next::Float,
            _ => {
                self.has_ended = true;
                Next::End
            }
        })
    }

    /// The integer at the current step. It is a constant if it is a count, and the path fixes those.
    fn integer(
        &self,
        automaton: &InputAutomaton,
        path: &mut Path,
        draw: Function,
        bounds: [&Quantity; 2],
    ) -> Step<Term> {
        let value = draw.at(&[self.position]);
        if automaton.counts.contains(&self.step)
            && let [Some((low, _)), Some((_, high))] = bounds.map(|it| self.quantity(it).interval())
        {
            return path.count(value, (low, high));
        }
        Ok(value)
    }

    /// Whether it is still at the start of this part.
    pub fn is_unread(&self, automaton: &InputAutomaton, part: usize) -> bool {
        let is_zero = |term: &Term| term.constant() == Some(0);
        self.step == automaton.parts[part].start
            && self.variables.iter().chain([&self.position]).all(is_zero)
    }

    /// Whether the automaton has reached the end of the part.
    pub fn is_finished(&self, automaton: &InputAutomaton) -> bool {
        matches!(automaton.steps[self.step].0, Op::End) && self.at_end.is_none()
    }

    /// Whether the next byte is symbolic, which means that the grammar chooses it from a class.
    pub fn is_at_open_byte(&mut self, automaton: &InputAutomaton, path: &mut Path) -> Step<bool> {
        Ok(self.pending.is_empty() && matches!(self.advance(automaton, path)?, Op::Class { .. }))
    }

    /// The rest of the repetition of a class, if the next byte belongs to one. It is not empty.
    pub fn slice(&mut self, automaton: &InputAutomaton, path: &mut Path) -> Step<Option<Slice>> {
        if !self.pending.is_empty() {
            return Ok(None);
        }
        let op = self.advance(automaton, path)?;
        let (Op::Class { draw, ranges }, Some(repetition)) =
            (op, automaton.repetitions.get(&self.step))
        else {
            return Ok(None);
        };
        Ok(Some(Slice {
            draw: *draw,
            ranges: ranges[..].into(),
            start: self.position,
            length: self.variables[repetition.limit] - self.variables[repetition.done],
        }))
    }

    /// Moves past the first `count` bytes of what `slice` has just shown.
    pub fn skip(&mut self, automaton: &InputAutomaton, count: Term) {
        let repetition = &automaton.repetitions[&self.step];
        for variable in repetition.length.into_iter().chain([repetition.done]) {
            self.variables[variable] = self.variables[variable] + count;
        }
        (self.position, self.step) = (self.position + count, repetition.test);
    }

    /// Whether a round of a `WHILE` loop comes next or, with `skips_space`, after white space. That white space is then
    /// pending, so that the loop's test lies behind.
    pub fn is_before_round(
        &mut self,
        automaton: &InputAutomaton,
        path: &mut Path,
        skips_space: bool,
    ) -> Step<bool> {
        let is_skipped = |byte: u8| skips_space && byte.is_ascii_whitespace();
        let may_pass = |byte: &Term| byte.constant().is_some_and(|byte| is_skipped(byte as u8));
        while self.pending.iter().all(may_pass) {
            match self.advance(automaton, path)? {
                _ if self.starts_round => return Ok(true),
                &Op::Byte(byte) if is_skipped(byte) => {
                    self.pending.push_back(i128::from(byte).into());
                    self.pass(automaton, |draw, position| path.value(draw, position));
                }
                _ => break,
            }
        }
        Ok(false)
    }

    /// Moves past what `peek` has just shown.
    pub fn take(&mut self, automaton: &InputAutomaton, path: &mut Path) {
        if self.pending.pop_front().is_none() {
            self.pass(automaton, |draw, position| path.value(draw, position));
        }
    }

    fn pass(&mut self, automaton: &InputAutomaton, mut value: impl FnMut(Function, Term) -> Term) {
        let (op, next) = &automaton.steps[self.step];
        if let Op::Integer {
            draw,
            into: Some(variable),
            ..
        } = op
        {
            self.variables[*variable] = value(*draw, self.position);
        }
        if matches!(op, Op::Class { .. } | Op::Integer { .. } | Op::Float { .. }) {
            self.position = self.position + 1.into();
        }
        (self.step, self.starts_round) = (*next, false);
    }

    /// Whether the number that `peek` has just shown cannot run on into what follows it.
    pub fn is_delimited(&self, automaton: &InputAutomaton) -> bool {
        automaton.is_delimiter(automaton.steps[self.step].1)
    }

    /// The key of the floating number that `peek` has just shown.
    pub fn float(&self, automaton: &InputAutomaton, path: &mut Path, ty: Float) -> Step<Term> {
        let Op::Float {
            single,
            double,
            negative_zero,
            bounds,
            ..
        } = automaton.steps[self.step].0
        else {
            unreachable!("`peek` showed a float")
        };
        if path.is_exact {
            let key = double.at(&[self.position]);
            return exact::assume_within(path, key, bounds).map(|()| key);
        }
        let key = if ty == Float::F32 { single } else { double }.at(&[self.position]);
        path.assume(Formula::from(negative_zero) | !key.equals(-1))
            .map(|()| key)
    }

    /// The next character, spelling out an integer if that is what comes. `None` at the end.
    pub fn peek_byte(&mut self, automaton: &InputAutomaton, path: &mut Path) -> Step<Option<Term>> {
        match self.peek(automaton, path)? {
            Next::End => Ok(None),
            Next::Byte(byte) => Ok(Some(byte)),
            Next::Float => path.fail(Cause::Unsupported(
                "a floating number of the input that is not read by `%f`".into(),
            )),
            Next::Integer(value) => {
                path.require(value.within((-(10i128.pow(30)), 10i128.pow(30))), || {
                    Cause::Unsupported("a very long number in the input".into())
                })?;
                self.take(automaton, path);
                self.pending.extend(integer::spelling(path, value)?);
                Ok(self.pending.front().copied())
            }
        }
    }
}

/// A number between `min` and `max` for this position, so that some position soon has one that ends a loop.
fn varied(min: i128, max: i128, position: i128) -> i128 {
    let any = min + position * 7919 % (max - min + 1).max(1);
    let value = [min, max, 0, 1, -1, any][position as usize % 6];
    value.min(max).max(min)
}

pub(super) fn arithmetic(op: Operator, a: Term, b: Term) -> Term {
    match op {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide => integer::truncated(Binary::Divide, a.below(0), a, b),
        Operator::Remainder => integer::truncated(Binary::Remainder, a.below(0), a, b),
        Operator::Power => unreachable!("an input automaton has no powers"),
    }
}

pub(super) fn compare(op: Comparison, a: Term, b: Term) -> Formula {
    use std::cmp::Ordering::{Equal, Greater, Less};
    match [Less, Equal, Greater].map(|order| op.holds(order)) {
        [true, false, false] => a.below(b),
        [true, true, false] => a.at_most(b),
        [false, false, true] => b.below(a),
        [false, true, true] => b.at_most(a),
        [false, true, false] => a.equals(b),
        _ => !a.equals(b),
    }
}

impl InputAutomaton {
    /// The text of each part that `model` chooses. Values that the model leaves open are as small as possible. The result may be
    /// invalid, and floats are rounded, so it is only a candidate.
    pub fn input(&self, model: &mut Model) -> Option<Vec<Vec<u8>>> {
        let mut reader = Reader::new(Some(self));
        let texts = self.parts.iter().map(|part| {
            (reader.step, reader.position) = (part.start, 0.into());
            let mut text = self.text_of(&mut reader, model)?;
            if part.source == InputSource::Arguments {
                text.iter_mut().for_each(|byte| *byte = (*byte).max(1));
            }
            Some(text)
        });
        texts.collect()
    }

    fn text_of(&self, reader: &mut Reader, model: &mut Model) -> Option<Vec<u8>> {
        let (mut example, mut text) = (Example(model, MAX_STEPS), Vec::new());
        loop {
            let op = reader.advance(self, &mut example).ok()?;
            let mut drawn = |draw: &Function| example.0.value(draw.at(&[reader.position]));
            let mut value = 0;
            match op {
                Op::Byte(byte) => text.push(*byte),
                Op::Class { draw, ranges } => {
                    text.push(slice::member(drawn(draw).into(), ranges).constant()? as u8);
                }
                Op::Integer { draw, min, max, .. } => {
                    let [min, max] = [min, max].map(|bound| reader.quantity(bound).constant());
                    value = match reader.position.constant()? {
                        position @ MAX_GUESSES.. if self.has_rounds() => {
                            varied(min?, max?, position)
                        }
                        _ => drawn(draw).min(max?).max(min?),
                    };
                    text.extend(value.to_string().bytes());
                }
                Op::Float {
                    single,
                    double,
                    decimals,
                    negative_zero,
                    ..
                } => {
                    let key = [single, double]
                        .map(drawn)
                        .into_iter()
                        .max_by_key(|key| key.abs())?;
                    let number = format!("{:.decimals$}", float_of_key(key));
                    let is_zero = number.bytes().all(|byte| b"-0.".contains(&byte));
                    text.extend(
                        if *negative_zero && key == -1 {
                            NEGATIVE_ZERO
                        } else if is_zero {
                            number.trim_start_matches('-')
                        } else {
                            &number
                        }
                        .bytes(),
                    );
                }
                _ => return Some(text),
            }
            reader.pass(self, |_, _| value.into());
        }
    }
}
