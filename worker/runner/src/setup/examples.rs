//! Runs the reference on the tests, to see which of them show what valid inputs are like.
//!
//! These runs are native, so they also work where the reference reads through a library that cannot be analysed.

use std::collections::BTreeSet;

use proofmark_model::{Channel, Input};
use proofmark_sandbox::{Ending, Limits};
use proofmark_search::Observed;

use crate::{Binary, JobContext, JobError, Variant};

/// A longer test is not searched for lines that are asked for again.
const MOST_LINES: usize = 12;

struct Reference<'r> {
    context: &'r JobContext<'r>,
    binary: Binary,
}

pub(super) fn observe(context: &JobContext, tests: &[Input]) -> Result<Observed, JobError> {
    let mut observed = Observed {
        examples: tests.to_vec(),
        has_arguments: tests.iter().any(|test| !test.argv().is_empty()),
        ..Observed::default()
    };
    let Ok(binary) = context.build(&context.assignment.reference, Variant::Plain)? else {
        return Ok(observed);
    };
    let reference = Reference { context, binary };
    if observed.has_arguments || tests.iter().any(|test| !test.file_digests().is_empty()) {
        reference.drop_errors(&mut observed)?;
    }
    reference.drop_retries(&mut observed)?;
    Ok(observed)
}

fn lines(input: &Input) -> Vec<&[u8]> {
    match input {
        Input::Program { stdin, .. } => stdin.split_inclusive(|&byte| byte == b'\n').collect(),
        _ => Vec::new(),
    }
}

fn with_lines(input: &Input, lines: &[&[u8]]) -> Input {
    let mut input = input.clone();
    if let Input::Program { stdin, .. } = &mut input {
        *stdin = lines.concat();
    }
    input
}

/// Whether `long` is `short` with one more piece of text, which repeats a prompt that `short` has too.
fn asks_once_more(long: &[u8], short: &[u8]) -> bool {
    let start = long.iter().zip(short).take_while(|(a, b)| a == b).count();
    let Some(extra @ 1..) = long.len().checked_sub(short.len()) else {
        return false;
    };
    let last = long[start..start + extra]
        .trim_ascii()
        .rsplit(|&byte| byte == b'\n')
        .next();
    let prompt = last.unwrap_or_default();
    long[start + extra..] == short[start..]
        && !prompt.is_empty()
        && short.windows(prompt.len()).any(|it| it == prompt)
}

impl Reference<'_> {
    /// Leaves out the tests on which it exits with an error, as after a usage message, unless it does on all.
    fn drop_errors(&self, observed: &mut Observed) -> Result<(), JobError> {
        let (context, mut successes) = (self.context, Vec::new());
        for test in &observed.examples {
            context.with_folder(|folder| {
                let run =
                    context.run_in(folder, &self.binary, test, context.limits(Variant::Plain))?;
                successes.extend((run.ending == Ending::Exited(0)).then(|| test.clone()));
                for channel in context.files_left(test, folder)?.into_keys() {
                    if let Channel::File(path) = channel {
                        observed.written.insert(path);
                    }
                }
                Ok(())
            })?;
        }
        if !successes.is_empty() {
            observed.examples = successes;
        }
        Ok(())
    }

    /// What it prints, if it exits soon. It may well ask for ever once its input has ended.
    fn output(&self, input: &Input) -> Result<Option<Vec<u8>>, JobError> {
        let plain = self.context.limits(Variant::Plain);
        let limits = Limits {
            output_bytes: plain.output_bytes.min(64 << 10),
            ..plain
        };
        let run = self.context.run(&self.binary, input, limits)?;
        Ok(matches!(run.ending, Ending::Exited(_)).then_some(run.stdout))
    }

    /// Removes the lines that it asks for again, if that leaves all tests as short as the shortest.
    fn drop_retries(&self, observed: &mut Observed) -> Result<(), JobError> {
        let all = Vec::from_iter(observed.examples.iter().map(lines));
        let lengths = || all.iter().map(Vec::len);
        let Some(shortest @ 1..) = lengths().min() else {
            return Ok(());
        };
        // Tests that all end alike have a sentinel, and their other lines are data.
        let lasts: BTreeSet<_> = all.iter().map(|lines| lines.last()).collect();
        if lasts.len() == 1 || lengths().any(|length| length > MOST_LINES) {
            return Ok(());
        }
        let (mut examples, mut rejected) = (Vec::new(), Vec::new());
        for (test, mut kept) in observed.examples.iter().zip(all.clone()) {
            let mut at = 0;
            while kept.len() > shortest {
                if at + 1 == kept.len() {
                    return Ok(());
                }
                match self.is_rejected(test, &kept, at)? {
                    true => rejected.push((at, kept.remove(at).trim_ascii().to_vec())),
                    false => at += 1,
                }
            }
            examples.push(with_lines(test, &kept));
        }
        (observed.examples, observed.rejected) = (examples, rejected);
        Ok(())
    }

    /// Whether the line at `at` only makes it ask again. A program that reads to the end of its input rejects none.
    fn is_rejected(&self, test: &Input, lines: &[&[u8]], at: usize) -> Result<bool, JobError> {
        let output = |lines: &[&[u8]]| self.output(&with_lines(test, lines));
        let without = [&lines[..at], &lines[at + 1..]].concat();
        let (Some(long), Some(short)) = (output(lines)?, output(&without)?) else {
            return Ok(false);
        };
        Ok(asks_once_more(&long, &short)
            && output(&[lines, &[b"\n", lines[lines.len() - 1]]].concat())? == Some(long))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_repeated_prompt_is_asking_again() {
        let asks = |long: &str, short: &str| asks_once_more(long.as_bytes(), short.as_bytes());
        assert!(asks("Height: Height: #\n", "Height: #\n"));
        assert!(asks("n? Too small.\nn? 7\n", "n? 7\n"));
        assert!(!asks("n? n? 12\n", "n? 7\n") && !asks("7\n", "7\n") && !asks("1\n4\n", "4\n"));
    }
}
