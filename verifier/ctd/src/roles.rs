//! Works out how a grammar uses its variables: as sizes, in assertions, or as keys that must be
//! unique.
//!
//! The results are only hints for sampling and shrinking. A wrong hint just wastes an attempt.

use std::collections::{BTreeMap, BTreeSet};

use crate::Grammar;
use crate::syntax::{Command, CommandKind, Comparison, Expr, Place, Rounds, Test};
use crate::value::Value;

/// Part of an `ASSERT` that can be decided as soon as one command has read its value.
#[derive(Clone, Copy)]
pub(crate) struct Guard<'a> {
    /// The condition of the enclosing `IF`, and the value that it must have to reach the assertion.
    pub premise: Option<(&'a Test, bool)>,
    pub test: &'a Test,
}

/// An ordering that an `ASSERT` requires between a loop's value and that of the previous iteration,
/// as in a sorted list.
#[derive(Clone, Copy)]
pub(crate) struct Trend {
    pub rises: bool,
    /// How much of the range to reserve for each iteration. It is at least the step that the
    /// assertion forces between two values.
    pub least_step: usize,
}

#[derive(Default)]
pub(crate) struct Roles<'a> {
    /// The variables that decide how often a loop runs or how long a string is.
    sizes: BTreeSet<&'a str>,
    /// The variables that `SET` computes each variable from.
    sources: BTreeMap<&'a str, Vec<&'a str>>,
    /// The guards of each command, keyed by its place.
    guards: BTreeMap<Place, Vec<Guard<'a>>>,
    /// For each variable, the argument lists of the `UNIQUE` tests that mention it.
    unique: BTreeMap<&'a str, Vec<&'a [String]>>,
    /// The constants that a test compares each variable with.
    compared_constants: BTreeMap<&'a str, Vec<Value>>,
    trends: BTreeMap<&'a str, Trend>,
}

impl<'a> Roles<'a> {
    pub fn of(grammar: &'a Grammar) -> Self {
        let mut roles = Self::default();
        let mut sizes = Vec::new();
        roles.attach_guards(grammar.commands());
        for command in grammar.all_commands() {
            match &command.kind {
                CommandKind::Set(assignments) => {
                    for (variable, expr) in assignments {
                        roles
                            .sources
                            .entry(&variable.name)
                            .or_default()
                            .extend(expr.names());
                    }
                }
                CommandKind::Loop { rounds, body, .. } => {
                    roles.attach_guards(body);
                    roles.note_trends(body);
                    match rounds {
                        Rounds::Count(count) => sizes.extend(count.names()),
                        Rounds::While(test) => {
                            roles.note_compared_constants(test);
                            let read = read_in(command);
                            sizes.extend(
                                test.names().into_iter().filter(|name| !read.contains(name)),
                            );
                        }
                    }
                }
                CommandKind::If {
                    condition,
                    then,
                    otherwise,
                } => {
                    roles.note_compared_constants(condition);
                    roles.attach_guards(then);
                    roles.attach_guards(otherwise);
                }
                CommandKind::Assert(test) => {
                    roles.note_compared_constants(test);
                    for conjunct in conjuncts(test) {
                        match conjunct {
                            Test::Unique(names) => names
                                .iter()
                                .for_each(|name| roles.unique.entry(name).or_default().push(names)),
                            Test::Compare(_, Expr::Strlen(_), length)
                            | Test::Compare(_, length, Expr::Strlen(_)) => {
                                sizes.extend(length.names())
                            }
                            _ => {}
                        }
                    }
                }
                _ => {}
            }
        }
        roles.sizes = roles.with_sources(sizes);
        roles
    }

    /// These variables, and all that they are computed from.
    pub fn with_sources(&self, mut names: Vec<&'a str>) -> BTreeSet<&'a str> {
        let mut all = BTreeSet::new();
        while let Some(name) = names.pop() {
            if all.insert(name) {
                names.extend(self.sources.get(name).into_iter().flatten());
            }
        }
        all
    }

    pub fn is_size(&self, command: &Command) -> bool {
        command
            .target()
            .is_some_and(|variable| self.sizes.contains(variable.name.as_str()))
    }

    pub fn guards(&self, command: &Command) -> &[Guard<'a>] {
        self.guards.get(&command.place()).map_or(&[], Vec::as_slice)
    }

    pub fn unique(&self, name: &str) -> &[&'a [String]] {
        self.unique.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn compared_constants(&self, name: &str) -> &[Value] {
        self.compared_constants.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn trend(&self, command: &Command) -> Option<Trend> {
        self.trends.get(command.target()?.name.as_str()).copied()
    }

    /// Finds `ASSERT(x > before)` with a later `SET(before = y)` in the body of a loop. `x` and `y` may be the same.
    fn note_trends(&mut self, body: &'a [Command]) {
        let mut compared = BTreeMap::new();
        for command in body {
            for guard in guards_in(command) {
                if let Test::Compare(how, Expr::Variable(left), Expr::Variable(right)) = guard.test
                {
                    compared.insert(&right.name, (&left.name, *how));
                    compared.insert(&left.name, (&right.name, how.mirrored()));
                }
            }
            let CommandKind::Set(assignments) = &command.kind else {
                continue;
            };
            for (before, source) in assignments {
                let (Some(&(first, how)), Expr::Variable(last)) =
                    (compared.get(&before.name), source)
                else {
                    continue;
                };
                let (rises, is_strict) = match how {
                    Comparison::Greater => (true, true),
                    Comparison::GreaterOrEqual => (true, false),
                    Comparison::Less => (false, true),
                    Comparison::LessOrEqual => (false, false),
                    Comparison::Equal | Comparison::NotEqual => continue,
                };
                let least_step = usize::from(is_strict) + usize::from(*first != last.name);
                for name in [first, &last.name] {
                    self.trends.insert(name, Trend { rises, least_step });
                }
            }
        }
    }

    fn note_compared_constants(&mut self, test: &'a Test) {
        for atom in test.atoms() {
            if let Test::Compare(_, Expr::Variable(variable), other)
            | Test::Compare(_, other, Expr::Variable(variable)) = atom
            {
                self.compared_constants
                    .entry(&variable.name)
                    .or_default()
                    .extend(Value::of_constant(other));
            }
        }
    }

    /// Attaches each assertion of a block to the last earlier command that changes one of its
    /// variables.
    fn attach_guards(&mut self, block: &'a [Command]) {
        let mut last_change = BTreeMap::<&str, &Command>::new();
        for command in block {
            for guard in guards_in(command) {
                let names = guard
                    .premise
                    .iter()
                    .flat_map(|(test, _)| test.names())
                    .chain(guard.test.names());
                let places = names
                    .filter_map(|name| last_change.get(name))
                    .map(|last| last.place());
                if let Some(place) = places.max() {
                    self.guards.entry(place).or_default().push(guard);
                }
            }
            command.walk(&mut |inner| {
                let set = if let CommandKind::Set(assignments) = &inner.kind {
                    &assignments[..]
                } else {
                    &[]
                };
                let changed = set
                    .iter()
                    .map(|(variable, _)| variable)
                    .chain(inner.target());
                last_change.extend(changed.map(|variable| (variable.name.as_str(), command)));
            });
        }
    }
}

fn read_in(command: &Command) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    command.walk(&mut |inner| names.extend(inner.target().map(|variable| variable.name.as_str())));
    names
}

fn conjuncts(test: &Test) -> Vec<&Test> {
    match test {
        Test::And(left, right) => [conjuncts(left), conjuncts(right)].concat(),
        _ => vec![test],
    }
}

/// The conjuncts of an `ASSERT`, or of the `ASSERT`s at the start of an `IF`'s branches.
fn guards_in(command: &Command) -> Vec<Guard<'_>> {
    let branches = match &command.kind {
        CommandKind::If {
            condition,
            then,
            otherwise,
        } => vec![
            (Some((condition, true)), &then[..]),
            (Some((condition, false)), &otherwise[..]),
        ],
        _ => vec![(None, std::slice::from_ref(command))],
    };
    let mut guards = Vec::new();
    for (premise, commands) in branches {
        for command in commands {
            let CommandKind::Assert(test) = &command.kind else {
                break;
            };
            guards.extend(
                conjuncts(test)
                    .into_iter()
                    .map(|test| Guard { premise, test }),
            );
        }
    }
    guards
}
