//! The commands of a grammar that is being inferred, and its text.
//!
//! The caller chooses which facts the text asserts. Variables that no remaining command reads are left out.

use std::collections::BTreeSet;

/// A line of the text ends after an assertion once it is this long.
const LINE_LENGTH: usize = 60;

/// How well the tests support a fact that holds on all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Support {
    /// A common kind of condition, such as `a <= b`.
    Usual,
    /// A rarer kind of condition, with enough evidence to make chance unlikely.
    Likely,
    /// A bound by an expression, which the tests reach several times. Other facts often imply it.
    Computed,
    /// A condition that may well hold by chance.
    Weak,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Fact {
    /// The condition under which `test` is asserted.
    pub premise: Option<String>,
    pub test: String,
    pub support: Support,
}

#[derive(Clone, Debug)]
pub(super) enum Command {
    /// Text that is written verbatim.
    Text(String),
    /// Reads a value. It is written as `start`, the variable, `end` and a closing parenthesis.
    Read {
        start: String,
        variable: String,
        end: &'static str,
    },
    Assert(Fact),
    /// A `SET` or an `UNSET`, which is needed only if something reads the variable.
    Update {
        variable: String,
        text: String,
    },
    /// A `REP`, which becomes a `REPI` if something reads its counter.
    Repeat {
        counter: String,
        arguments: String,
        body: Vec<Command>,
    },
    /// Any other command that has an `END`.
    Block {
        head: String,
        body: Vec<Command>,
    },
}

impl Command {
    pub fn fact(test: String, support: Support) -> Self {
        Self::Assert(Fact {
            premise: None,
            test,
            support,
        })
    }

    pub fn block(head: String, body: Vec<Self>) -> Self {
        Self::Block { head, body }
    }
}

fn flattened(commands: &[Command]) -> Vec<&Command> {
    let mut all = Vec::new();
    for command in commands {
        all.push(command);
        if let Command::Repeat { body, .. } | Command::Block { body, .. } = command {
            all.extend(flattened(body));
        }
    }
    all
}

pub(super) fn facts(commands: &[Command]) -> Vec<&Fact> {
    let all = flattened(commands).into_iter();
    all.filter_map(|command| match command {
        Command::Assert(fact) => Some(fact),
        _ => None,
    })
    .collect()
}

/// Whether a loop has one iteration fewer than a count says, as when the reference reads a list's
/// first item before the loop.
pub(super) fn has_short_loop(commands: &[Command]) -> bool {
    let is_short = |arguments: &str| {
        arguments
            .split(',')
            .next()
            .is_some_and(|it| it.ends_with(" - 1"))
    };
    (flattened(commands).iter())
        .any(|it| matches!(it, Command::Repeat { arguments, .. } if is_short(arguments)))
}

/// Whether `command` reads a value into `name`, at any depth.
pub(super) fn reads_into(command: &Command, name: &str) -> bool {
    (flattened(std::slice::from_ref(command)).iter())
        .any(|it| matches!(it, Command::Read { variable, .. } if variable == name))
}

/// Whether the commands, without their weak facts, mention the variable `name`.
pub(super) fn mentions(commands: &[Command], name: &str) -> bool {
    let text = text(commands, &|fact| fact.support != Support::Weak);
    text.split(|c: char| !c.is_alphanumeric())
        .any(|word| word == name)
}

/// The text of the grammar, with the facts for which `is_kept` holds.
pub(super) fn text(commands: &[Command], is_kept: &dyn Fn(&Fact) -> bool) -> String {
    let words = |text| str::split(text, |c: char| !c.is_alphanumeric());
    let (all, mut used) = (flattened(commands), BTreeSet::new());
    for command in &all {
        match command {
            Command::Text(text)
            | Command::Repeat {
                arguments: text, ..
            }
            | Command::Block { head: text, .. } => used.extend(words(text)),
            Command::Assert(fact) if is_kept(fact) => {
                let parts = fact.premise.iter().chain([&fact.test]);
                used.extend(parts.flat_map(|part| words(part)));
            }
            _ => {}
        }
    }
    for command in &all {
        if let Command::Update { variable, text } = command
            && used.contains(variable.as_str())
        {
            used.extend(words(text));
        }
    }
    let mut printer = Printer {
        used,
        is_kept,
        text: String::new(),
        line: Vec::new(),
        depth: 0,
    };
    printer.commands(commands);
    match printer.text.is_empty() {
        true => "EOF\n".into(),
        false => printer.text,
    }
}

struct Printer<'c> {
    /// The variables that something reads.
    used: BTreeSet<&'c str>,
    is_kept: &'c dyn Fn(&Fact) -> bool,
    text: String,
    /// The commands of the line that is being written.
    line: Vec<String>,
    depth: usize,
}

impl Printer<'_> {
    fn end_line(&mut self) {
        if !self.line.is_empty() {
            self.text += &format!("{}{}\n", "  ".repeat(self.depth), self.line.join(" "));
            self.line.clear();
        }
    }

    fn own_line(&mut self, text: String) {
        self.end_line();
        self.line.push(text);
        self.end_line();
    }

    fn block(&mut self, head: String, body: &[Command]) {
        self.own_line(head);
        self.depth += 1;
        self.commands(body);
        self.depth -= 1;
        self.own_line("END".into());
    }

    fn commands(&mut self, commands: &[Command]) {
        commands.iter().for_each(|command| self.command(command));
        self.end_line();
    }

    fn command(&mut self, command: &Command) {
        match command {
            Command::Text(text) if text.is_empty() => {}
            Command::Text(text) => {
                self.line.push(text.clone());
                if text == "NEWLINE" {
                    self.end_line();
                }
            }
            Command::Read {
                start,
                variable,
                end,
            } => self.line.push(
                match self.used.contains(variable.as_str()) || !end.is_empty() {
                    true => format!("{start}, {variable}{end})"),
                    false => format!("{start})"),
                },
            ),
            Command::Assert(fact) if !(self.is_kept)(fact) => {}
            Command::Assert(Fact { premise, test, .. }) => {
                match premise {
                    Some(premise) => self.own_line(format!("IF({premise}) ASSERT({test}) END")),
                    None => self.line.push(format!("ASSERT({test})")),
                }
                if self.line.join(" ").len() >= LINE_LENGTH {
                    self.end_line();
                }
            }
            Command::Update { variable, text } => {
                if self.used.contains(variable.as_str()) {
                    self.line.push(text.clone());
                }
            }
            Command::Repeat {
                counter,
                arguments,
                body,
            } => match self.used.contains(counter.as_str()) {
                true => self.block(format!("REPI({counter}, {arguments})"), body),
                false => self.block(format!("REP({arguments})"), body),
            },
            Command::Block { head, body } => self.block(head.clone(), body),
        }
    }
}
