//! Reads what `harness.c` reports about a run, and says in a sentence why a test failed.

use std::os::unix::fs::FileExt;
use std::sync::LazyLock;
use std::{fs, io};

use proofmark_model::readable;
use proofmark_model::verdict::CaseStatus;
use proofmark_sandbox::{Ending, Folder, Limits, Run};
use regex::Regex;

use super::FOLDER;
use super::sources::PREFIX;
use crate::diagnostics::{regex, shortened};
use crate::{Failure, JobContext, JobError};

const FILE: &str = "proofmark-report";
/// The file starts with four 32-bit numbers: the test, its state, whether it passed a `TEST_IGNORE()`, and the length
/// of the text.
const HEADER_BYTES: usize = 16;
const ASSERTION_BYTES: usize = 1024;
pub(super) const TEXT_BYTES: usize = 1 << 20;
const MESSAGE_CHARS: usize = 500;
const STATEMENT_CHARS: usize = 200;

static COLOUR: LazyLock<Regex> = LazyLock::new(|| regex(r"(\x1b|\\x1[bB])\[[0-9;]*m"));
/// An address of the stack or the heap, which differs between runs.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| regex(r"\b0x(0000)?[5-7][0-9a-fA-F]{11}\b"));
static UNITY_RESULT: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?m)(?<file>unit/[^:\n]*):(?<line>[0-9]+):\w+:(?:FAIL|IGNORE):? *(?<reason>.*)")
});
static UNITY_ASSERTION: LazyLock<Regex> = LazyLock::new(|| regex(r"^\s*(TEST_ASSERT[^;]*\));"));

/// The flags that tell `harness.c` of the file.
pub(super) fn definitions() -> [String; 3] {
    [
        format!("-DREPORT_FILE=\"{FILE}\""),
        format!("-DASSERTION_BYTES={ASSERTION_BYTES}"),
        format!("-DTEXT_BYTES={TEXT_BYTES}"),
    ]
}

/// The file of a report. It is held open, since the harness unlinks it.
pub(super) struct File(fs::File);

impl File {
    pub fn create(folder: &Folder, test: usize) -> io::Result<Self> {
        folder.write(FILE, &(test as u32).to_le_bytes())?;
        let file = (fs::File::options().read(true).write(true)).open(folder.path().join(FILE))?;
        file.set_len((HEADER_BYTES + ASSERTION_BYTES + TEXT_BYTES) as u64)?;
        Ok(Self(file))
    }

    pub fn read(self) -> io::Result<Vec<u8>> {
        let mut length = [0; 4];
        self.0.read_exact_at(&mut length, HEADER_BYTES as u64 - 4)?;
        let length = TEXT_BYTES.min(u32::from_le_bytes(length) as usize);
        let mut bytes = vec![0; HEADER_BYTES + ASSERTION_BYTES + length];
        self.0.read_exact_at(&mut bytes, 0)?;
        Ok(bytes)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Unfinished,
    Returned,
    Failed,
    /// Unity's `TEST_IGNORE_MESSAGE` ended the test.
    Ignored,
}

pub(super) struct Report<'r> {
    run: &'r Run,
    limits: Limits,
    pub state: State,
    pub passed_an_ignore: bool,
    /// The sentence about a failed `assert`, or nothing.
    assertion: String,
    /// What the tests printed.
    pub text: String,
}

impl<'r> Report<'r> {
    /// The run's output must be what [`File::read`] gave.
    pub fn of(run: &'r Run, limits: Limits) -> Self {
        let (header, rest) = run.stdout.split_at(HEADER_BYTES);
        let (assertion, text) = rest.split_at(ASSERTION_BYTES);
        let assertion = assertion
            .split(|&byte| byte == 0)
            .next()
            .unwrap_or_default();
        Self {
            run,
            limits,
            state: match header[4] {
                1 => State::Returned,
                2 => State::Failed,
                3 => State::Ignored,
                _ => State::Unfinished,
            },
            passed_an_ignore: header[8] != 0,
            assertion: readable(assertion).replace(PREFIX, ""),
            text: COLOUR.replace_all(&readable(text), "").into(),
        }
    }

    pub fn has_exited(&self) -> bool {
        matches!(self.run.ending, Ending::Exited(_))
    }

    /// How the run ended early, if it did.
    pub fn interruption(&self) -> Option<Failure> {
        match (self.state, self.run.ending) {
            _ if !self.assertion.is_empty() => Some(self.wrong(&self.assertion)),
            (State::Unfinished, Ending::Exited(status)) => {
                Some(self.wrong(&format!("the program exited with status {status}")))
            }
            _ => Failure::of_ending(self.run, self.limits),
        }
    }

    pub fn wrong(&self, message: &str) -> Failure {
        match self.run.refused_allocation {
            true => Failure::out_of_memory(self.limits),
            false => Failure::new(
                CaseStatus::WrongOutput,
                shortened(&ADDRESS.replace_all(message, "0x…"), MESSAGE_CHARS),
            ),
        }
    }

    /// Why the test function of this run failed, if it did.
    pub fn failure(&self, context: &JobContext) -> Result<Option<Failure>, JobError> {
        if self.state == State::Returned {
            return Ok(self.interruption());
        }
        if let Some(sentence) = self.unitys_sentence(context)? {
            return Ok(Some(self.wrong(&sentence)));
        }
        let Some(mut failure) = self.interruption() else {
            return Ok(Some(self.wrong("an assertion failed")));
        };
        if failure.status == CaseStatus::WrongOutput && self.assertion.is_empty() {
            failure.message += " before the test returned";
            // A teacher's own assertion may print its reason, and then exit.
            if let Some(last) = self.text.trim().lines().last() {
                failure = self.wrong(&format!("{}; the test printed: {last}", failure.message));
            }
        }
        Ok(Some(failure))
    }

    fn unitys_sentence(&self, context: &JobContext) -> Result<Option<String>, JobError> {
        let Some(found) = UNITY_RESULT.captures(&self.text) else {
            return Ok(None);
        };
        let (file, line, reason) = (&found["file"], &found["line"], found["reason"].trim());
        let mut statement = None;
        if let Some(&digest) = context.assignment.unit.get(&file[FOLDER.len()..]) {
            let text = readable(&context.blobs.get(digest)?);
            let rest = text
                .lines()
                .skip(line.parse().unwrap_or(1_usize).saturating_sub(1));
            let rest = Vec::from_iter(rest.take(10).map(str::trim)).join(" ");
            statement = UNITY_ASSERTION
                .captures(&rest)
                .map(|it| shortened(&it[1], STATEMENT_CHARS));
        }
        let what = match statement {
            _ if self.state == State::Ignored => "the test was skipped".into(),
            Some(statement) => format!("`{statement}` failed"),
            None => "an assertion failed".into(),
        };
        let colon = if reason.is_empty() { "" } else { ": " };
        Ok(Some(format!("{file}:{line}: {what}{colon}{reason}")))
    }
}
