//! Runs a grammar's commands against a [`Tape`], which either reads an input or writes one.
//!
//! Validation, sampling and enumeration thus share one implementation of loops, tests and
//! variables.

use num_traits::ToPrimitive;

use crate::Grammar;
use crate::error::{Stop, fault, reject};
use crate::numeral::FloatFormat;
use crate::pattern::Pattern;
use crate::store::{Lookahead, Store};
use crate::syntax::{
    BigInt, BigRational, Command, CommandKind, Comparison, Expr, Rounds, Test, Variable,
};
use crate::value::Value;
use crate::work::Work;

/// The command that asks for a value, and the variables at that moment.
pub(crate) struct Site<'s, 'a> {
    pub command: &'a Command,
    pub store: &'s mut Store<'a>,
}

/// The progress of a loop.
#[derive(Clone, Copy)]
pub(crate) enum Event<'a> {
    /// A loop starts. The number is its iteration count, or for a `WHILE` the limit that its test puts on its
    /// counter, if any, and otherwise `usize::MAX`.
    Enter(&'a Rounds, usize),
    /// An iteration starts. Its separator has already been processed.
    RoundStart,
    RoundEnd,
    Leave,
}

pub(crate) trait Tape<'a>: Lookahead {
    fn literal(&mut self, bytes: &[u8]) -> Result<(), Stop>;
    fn end(&mut self) -> Result<(), Stop>;
    /// Moves from the end of one part to the start of the next.
    fn start_part(&mut self);
    fn integer(&mut self, site: Site<'_, 'a>, min: &BigInt, max: &BigInt) -> Result<BigInt, Stop>;
    fn float(&mut self, site: Site<'_, 'a>, format: &FloatFormat) -> Result<BigRational, Stop>;
    fn text(&mut self, site: Site<'_, 'a>, pattern: &Pattern) -> Result<Vec<u8>, Stop>;
    fn note(&mut self, _: Event<'a>) {}
}

/// The constant that a test such as `!ISEOF && i < 50` keeps the counter below. It only guides the generator.
fn limit(test: &Test, counter: &Variable) -> Option<usize> {
    match test {
        Test::And(left, right) => [left, right]
            .into_iter()
            .filter_map(|it| limit(it, counter))
            .min(),
        // The left side usually states the least count, as in `i < 1 || (!ISEOF && i < 50)`.
        Test::Or(_, right) if matches!(**right, Test::And(..)) => limit(right, counter),
        Test::Compare(comparison, Expr::Variable(variable), Expr::Integer(bound))
            if variable == counter =>
        {
            let bound = usize::try_from(bound).ok()?;
            match comparison {
                Comparison::Less => Some(bound),
                Comparison::LessOrEqual => bound.checked_add(1),
                _ => None,
            }
        }
        _ => None,
    }
}

/// Runs the whole grammar. A failure comes with the line of the command that failed.
pub(crate) fn run<'a>(
    grammar: &'a Grammar,
    tape: &mut impl Tape<'a>,
    work: &mut Work,
) -> Result<(), (usize, Stop)> {
    let mut machine = Machine {
        grammar,
        tape,
        store: Store::new(work.clone()),
        line: 1,
    };
    let result = grammar
        .parts()
        .enumerate()
        .try_for_each(|(part, (_, commands))| {
            if part > 0 {
                machine.tape.start_part();
                machine.line = 1;
            }
            machine.block(commands)?;
            machine.tape.end()
        });
    *work = machine.store.work;
    result.map_err(|stop| (machine.line, stop))
}

struct Machine<'a, 't, T> {
    grammar: &'a Grammar,
    tape: &'t mut T,
    store: Store<'a>,
    line: usize,
}

impl<'a, T: Tape<'a>> Machine<'a, '_, T> {
    fn block(&mut self, commands: &'a [Command]) -> Result<(), Stop> {
        commands
            .iter()
            .try_for_each(|command| self.command(command))
    }

    fn command(&mut self, command: &'a Command) -> Result<(), Stop> {
        self.line = command.line;
        self.store.work.spend(1)?;
        match &command.kind {
            CommandKind::Space => self.tape.literal(b" "),
            CommandKind::Newline => self.tape.literal(b"\n"),
            CommandKind::Eof => self.tape.end(),
            CommandKind::String(text) => self.tape.literal(&self.store.eval(text)?.string()?),
            CommandKind::Int { min, max, into } => {
                let (min, max) = (
                    self.store.eval(min)?.integer()?,
                    self.store.eval(max)?.integer()?,
                );
                let number = self.tape.integer(
                    Site {
                        command,
                        store: &mut self.store,
                    },
                    &min,
                    &max,
                )?;
                self.assign(into, Value::Integer(number))
            }
            CommandKind::Float {
                min,
                max,
                decimals,
                into,
                notation,
            } => {
                let format = FloatFormat {
                    min: self.store.eval(min)?.number()?,
                    max: self.store.eval(max)?.number()?,
                    decimals: match decimals.as_deref() {
                        Some((least, most)) => Some(self.count(least)?..=self.count(most)?),
                        None => None,
                    },
                    notation: *notation,
                };
                let number = self.tape.float(
                    Site {
                        command,
                        store: &mut self.store,
                    },
                    &format,
                )?;
                self.assign(into, Value::Float(number))
            }
            CommandKind::Regex { pattern, into } => {
                let source = self.store.eval(pattern)?.string()?;
                let pattern = match self.grammar.patterns.get(&source) {
                    Some(pattern) => pattern,
                    None => &Pattern::new(&source, &mut self.store.work)?,
                };
                let text = self.tape.text(
                    Site {
                        command,
                        store: &mut self.store,
                    },
                    pattern,
                )?;
                self.assign(into, Value::String(text))
            }
            CommandKind::Assert(test) => {
                if self.store.holds(test, self.tape)? {
                    Ok(())
                } else {
                    reject("the ASSERT does not hold")
                }
            }
            CommandKind::Set(assignments) => assignments.iter().try_for_each(|(variable, expr)| {
                let value = self.store.eval(expr)?;
                self.store.set(variable, value)
            }),
            CommandKind::Unset(names) => {
                names.iter().for_each(|name| self.store.unset(name));
                self.store.work.spend(names.len())
            }
            CommandKind::Loop {
                counter,
                rounds,
                separator,
                body,
            } => self.repeat(counter, rounds, separator.as_deref(), body),
            CommandKind::If {
                condition,
                then,
                otherwise,
            } => {
                let holds = self.store.holds(condition, self.tape)?;
                self.block(if holds { then } else { otherwise })
            }
        }
    }

    fn assign(&mut self, variable: &'a Option<Variable>, value: Value) -> Result<(), Stop> {
        match variable {
            Some(variable) => self.store.set(variable, value),
            None => self.store.work.spend(value.cost()),
        }
    }

    fn count(&mut self, expr: &Expr) -> Result<usize, Stop> {
        match self.store.eval(expr)?.integer()?.to_u32() {
            Some(count) => Ok(count as usize),
            None => {
                fault("a count must be from 0 to 2^32 - 1; narrow the range that it comes from")
            }
        }
    }

    fn repeat(
        &mut self,
        counter: &'a Option<Variable>,
        rounds: &'a Rounds,
        separator: Option<&'a Command>,
        body: &'a [Command],
    ) -> Result<(), Stop> {
        let line = self.line;
        let count = match rounds {
            Rounds::Count(count) => self.count(count)?,
            Rounds::While(test) => (counter.as_ref())
                .and_then(|it| limit(test, it))
                .unwrap_or(usize::MAX),
        };
        self.tape.note(Event::Enter(rounds, count));
        for round in 0.. {
            self.line = line;
            self.assign(counter, Value::Integer(round.into()))?;
            let more = match rounds {
                Rounds::Count(_) => round < count,
                Rounds::While(test) => self.store.holds(test, self.tape)?,
            };
            if !more {
                break;
            }
            if let Some(separator) = separator.filter(|_| round > 0) {
                self.command(separator)?;
            }
            self.tape.note(Event::RoundStart);
            self.block(body)?;
            self.tape.note(Event::RoundEnd);
        }
        self.tape.note(Event::Leave);
        Ok(())
    }
}
