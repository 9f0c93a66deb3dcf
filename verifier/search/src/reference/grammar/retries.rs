//! Lets a grammar repeat a number until it is in range, where the reference asks again.

use super::commands::Command;
use super::terms::integer;

/// Puts a loop around each line that holds one integer, if the tests show that the reference rejects others there.
/// `rejected` has each such text with the number of the line, counted from 0 without the rejected ones.
pub(super) fn with_loops(commands: Vec<Command>, rejected: &[(usize, Vec<u8>)]) -> Vec<Command> {
    let is_newline =
        |command: &Command| matches!(command, Command::Text(text) if text == "NEWLINE");
    let is_loop =
        |command: &Command| matches!(command, Command::Repeat { .. } | Command::Block { .. });
    if commands.iter().any(is_loop) {
        return commands;
    }
    let lines = commands.split_inclusive(is_newline).enumerate();
    let line = |(number, line): (usize, &[Command])| {
        let here = rejected.iter().filter(|(line, _)| *line == number);
        let numbers = Vec::from_iter(here.filter_map(|(_, text)| integer(text)));
        asked_again(line, &numbers).unwrap_or_else(|| line.to_vec())
    };
    lines.flat_map(line).collect()
}

fn asked_again(line: &[Command], rejected: &[i128]) -> Option<Vec<Command>> {
    let is_read = |command: &&Command| {
        !matches!(command, Command::Assert(_))
            && !matches!(command, Command::Text(text) if text.is_empty())
    };
    let (reads, facts): (Vec<_>, Vec<_>) = line.iter().partition(is_read);
    let [
        Command::Read {
            start, variable, ..
        },
        end,
    ] = reads[..]
    else {
        return None;
    };
    let (low, high) = start.strip_prefix("INT(")?.split_once(", ")?;
    let (low, high): (i128, i128) = (low.parse().ok()?, high.parse().ok()?);
    let (least, most) = (
        low.min(*rejected.iter().min()?),
        high.max(*rejected.iter().max()?),
    );
    // A value between the rejected and the accepted ones is taken to be accepted.
    let below = rejected.iter().filter(|&&it| it < low).max();
    let above = rejected.iter().filter(|&&it| it > high).min();
    let tests = [
        below.map(|it| format!("{variable} < {}", it + 1)),
        above.map(|it| format!("{variable} > {}", it - 1)),
    ];
    let head = format!(
        "WHILE({})",
        Vec::from_iter(tests.into_iter().flatten()).join(" || ")
    );
    let read = Command::Read {
        start: format!("INT({least}, {most}"),
        variable: variable.clone(),
        end: "",
    };
    let mut commands = vec![
        Command::Text(format!("SET({variable} = {})", below.or(above)?)),
        Command::block(head, vec![read, end.clone()]),
    ];
    commands.extend(facts.into_iter().cloned());
    Some(commands)
}
