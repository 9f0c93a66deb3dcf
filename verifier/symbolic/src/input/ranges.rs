//! An interval analysis of a grammar: the range of each number, count and variable.
//!
//! It matters where a bound depends on earlier values, as in `REP(n) INT(x + 1, x + 1000, x) END`. Both arms of every
//! test are taken, and a loop is followed for as many rounds as it can have, so the ranges hold for every valid input.

use std::collections::BTreeMap;

use num_traits::ToPrimitive;
use proofmark_ctd::InputGrammar;
use proofmark_ctd::syntax::{Command, CommandKind, Expr, Operator, Place, Rounds, Variable};
use proofmark_smt::Interval;

/// After this many commands, a variable that a loop still changes loses its range.
const MAX_COMMANDS: usize = 5000;
const MAX_MAGNITUDE: u128 = 10u128.pow(30);

/// The variables whose range is known at one point of the grammar.
type Known<'g> = BTreeMap<&'g str, (i128, i128)>;

#[derive(Clone, Debug, Default)]
pub(super) struct Ranges {
    /// The value of each `INT`, and the count of each `REP`.
    commands: BTreeMap<Place, Interval>,
    /// All the values that each variable is given.
    variables: BTreeMap<String, Interval>,
    visited: usize,
}

pub(super) fn union(one: Interval, other: Interval) -> Interval {
    let ((a, b), (c, d)) = one.zip(other)?;
    Some((a.min(c), b.max(d)))
}

fn joined<'g>(one: &Known<'g>, other: &Known<'g>) -> Known<'g> {
    let both = |(name, range): (&&'g str, &_)| {
        Some((*name, union(Some(*range), other.get(name).copied())?))
    };
    one.iter().filter_map(both).collect()
}

fn range(expr: &Expr, known: &Known) -> Interval {
    let (low, high) = match expr {
        Expr::Integer(value) => value.to_i128().map(|value| (value, value))?,
        Expr::Variable(variable) if variable.indices.is_empty() => *known.get(&*variable.name)?,
        Expr::Negate(inner) => range(inner, known).map(|(low, high)| (-high, -low))?,
        Expr::Binary(op, left, right) => {
            let ((a, b), (c, d)) = (range(left, known)?, range(right, known)?);
            // Each of these is monotonic in both operands, so its extremes lie at the corners.
            let apply = match op {
                Operator::Add => i128::checked_add,
                Operator::Subtract => i128::checked_sub,
                Operator::Multiply => i128::checked_mul,
                Operator::Divide if c > 0 => i128::checked_div,
                Operator::Remainder if c > 0 => {
                    return Some((a.clamp(1 - d, 0), b.clamp(0, d - 1)));
                }
                _ => return None,
            };
            let corners = [apply(a, c)?, apply(a, d)?, apply(b, c)?, apply(b, d)?];
            (*corners.iter().min()?, *corners.iter().max()?)
        }
        _ => return None,
    };
    (low.unsigned_abs().max(high.unsigned_abs()) < MAX_MAGNITUDE).then_some((low, high))
}

impl Ranges {
    pub fn new(grammar: &InputGrammar) -> Self {
        let (mut ranges, mut known) = (Self::default(), Known::new());
        for (_, commands) in grammar.parts() {
            ranges.block(commands, &mut known);
        }
        ranges
    }

    pub fn of_command(&self, command: &Command) -> Interval {
        *self.commands.get(&command.place())?
    }

    pub fn of_variable(&self, name: &str) -> Interval {
        *self.variables.get(name)?
    }

    fn record(&mut self, command: &Command, range: Interval) {
        let all = self.commands.entry(command.place()).or_insert(range);
        *all = union(*all, range);
    }

    fn assign<'g>(&mut self, target: Option<&'g Variable>, range: Interval, known: &mut Known<'g>) {
        let Some(Variable { name, .. }) = target.filter(|it| it.indices.is_empty()) else {
            return;
        };
        let all = self.variables.entry(name.clone()).or_insert(range);
        *all = union(*all, range);
        match range {
            Some(range) => known.insert(name, range),
            None => known.remove(&**name),
        };
    }

    fn block<'g>(&mut self, commands: &'g [Command], known: &mut Known<'g>) {
        for command in commands {
            self.command(command, known);
        }
    }

    fn command<'g>(&mut self, command: &'g Command, known: &mut Known<'g>) {
        self.visited += 1;
        match &command.kind {
            CommandKind::Int { min, max, into } => {
                let bounds = range(min, known).zip(range(max, known));
                // Where no number fits, any range will do.
                let value = bounds.map(|((low, _), (_, high))| (low, high.max(low)));
                self.record(command, value);
                self.assign(into.as_ref(), value, known);
            }
            CommandKind::Float { into, .. } | CommandKind::Regex { into, .. } => {
                self.assign(into.as_ref(), None, known)
            }
            CommandKind::Set(assignments) => {
                for (target, value) in assignments {
                    self.assign(Some(target), range(value, known), known);
                }
            }
            CommandKind::If {
                then, otherwise, ..
            } => {
                let mut other = known.clone();
                self.block(then, known);
                self.block(otherwise, &mut other);
                *known = joined(known, &other);
            }
            CommandKind::Loop {
                counter,
                rounds,
                separator,
                body,
            } => {
                let count = match rounds {
                    Rounds::Count(count) => range(count, known),
                    Rounds::While(_) => None,
                };
                self.record(command, count);
                let done = count.map(|(_, most)| (0, most.max(0)));
                self.assign(counter.as_ref(), done, known);
                // After each pass, `known` covers the states after up to that many rounds.
                for _ in 0..done.map_or(i128::MAX, |(_, most)| most) {
                    let mut after = known.clone();
                    if let Some(separator) = separator {
                        self.command(separator, &mut after);
                        after = joined(&after, known);
                    }
                    self.block(body, &mut after);
                    self.assign(counter.as_ref(), done, &mut after);
                    let mut next = joined(known, &after);
                    if next == *known {
                        break;
                    }
                    if self.visited > MAX_COMMANDS {
                        next.retain(|name, range| known[name] == *range);
                    }
                    *known = next;
                }
            }
            CommandKind::Space
            | CommandKind::Newline
            | CommandKind::Eof
            | CommandKind::String(_)
            | CommandKind::Assert(_)
            | CommandKind::Unset(_) => {}
        }
    }
}
