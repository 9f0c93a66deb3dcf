//! Decides whether a run gave the expected result, and says in a sentence how it did not.
//!
//! A sentence holds nothing that varies between runs, and nothing of a program's standard error.

mod validator;

use std::collections::BTreeSet;
use std::time::Duration;

use proofmark_model::settings::ExitCode;
use proofmark_model::verdict::{CaseStatus, Reason, Refutation};
use proofmark_model::{Channel, DefaultValidator, Input, excerpts};
use proofmark_sandbox::{Ending, Folder, Limits, MAX_NEW_FILES, Run};
use rustix::process::Signal;

use crate::job_context::once;
use crate::run::DISK_BYTES;
use crate::{Binary, Built, CHILD_MEMORY_MIB, JobContext, JobError, Trial, driver};

const CHECKER_LIMITS: Limits = Limits {
    cpu: Duration::from_secs(10),
    memory_bytes: CHILD_MEMORY_MIB << 20,
    output_bytes: 16 << 20,
    disk_bytes: DISK_BYTES,
    processes: 1,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// Never `Pass`.
    pub status: CaseStatus,
    pub message: String,
    /// Excerpts of the expected and the actual text.
    pub excerpts: Option<(String, String)>,
    /// The first text of its result that is wrong, if it exited.
    pub output: Option<WrongText>,
    /// Whether it is a timeout of a program that exits soon after the limit.
    pub near_limit: bool,
    /// Whether `[limits] processes` kept the run from starting a process or a thread.
    pub lacked_processes: bool,
}

/// The whole text of one channel. That of a missing file is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrongText {
    pub channel: Channel,
    pub text: Vec<u8>,
}

impl Failure {
    pub(crate) fn new(status: CaseStatus, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            excerpts: None,
            output: None,
            near_limit: false,
            lacked_processes: false,
        }
    }

    fn showing(self, expected: &[u8], actual: &[u8]) -> Self {
        Self {
            excerpts: Some(excerpts(expected, actual)),
            ..self
        }
    }

    fn giving(self, channel: Channel, text: Vec<u8>) -> Self {
        Self {
            output: Some(WrongText { channel, text }),
            ..self
        }
    }

    pub(crate) fn reason(&self) -> Reason {
        match self.status {
            CaseStatus::Timeout => Reason::Timeout,
            CaseStatus::Crash | CaseStatus::Memory => Reason::Crash,
            CaseStatus::Pass | CaseStatus::WrongOutput | CaseStatus::OutputLimit => {
                Reason::WrongOutput
            }
        }
    }

    pub fn passed_a_limit(&self) -> bool {
        matches!(
            self.status,
            CaseStatus::Timeout | CaseStatus::Memory | CaseStatus::OutputLimit
        )
    }

    /// How a run failed, whatever it was expected to print. `None` if it exited.
    pub fn of_ending(run: &Run, limits: Limits) -> Option<Self> {
        let (status, message) = match run.ending {
            Ending::Exited(_) => return None,
            _ if run.refused_allocation => return Some(Self::out_of_memory(limits)),
            Ending::Memory => return Some(Self::out_of_memory(limits)),
            Ending::Signalled(signal) => (CaseStatus::Crash, death(signal)),
            Ending::Timeout => {
                let seconds = limits.cpu.as_secs_f64();
                (
                    CaseStatus::Timeout,
                    format!("the program did not end within {seconds} s of CPU time"),
                )
            }
            Ending::Idle => (
                CaseStatus::Timeout,
                "the program kept sleeping or waiting, and did not end".into(),
            ),
            Ending::OutputLimit => (
                CaseStatus::OutputLimit,
                format!(
                    "the program printed more than {} KiB",
                    limits.output_bytes >> 10
                ),
            ),
            Ending::DiskLimit => {
                let mib = limits.disk_bytes >> 20;
                (
                    CaseStatus::OutputLimit,
                    format!(
                        "the program wrote {mib} MiB to files, or more than {MAX_NEW_FILES} files"
                    ),
                )
            }
        };
        Some(Self::new(status, message))
    }

    pub(crate) fn out_of_memory(limits: Limits) -> Self {
        let mib = limits.memory_bytes >> 20;
        let message = format!(
            "the program needs more than {mib} MiB of memory for its variables, allocations and calls"
        );
        Self::new(CaseStatus::Memory, message)
    }
}

pub(crate) fn too_many_processes(limits: Limits) -> String {
    let most = limits.processes;
    format!("tried to have more than {most} processes and threads at once")
}

fn death(signal: i32) -> String {
    let cause = match Signal::from_named_raw(signal) {
        Some(Signal::SEGV | Signal::BUS) => {
            "crashed on an invalid memory access (segmentation fault)"
        }
        Some(Signal::FPE) => "crashed on an arithmetic fault, such as a division by zero",
        Some(Signal::ABORT) => "was aborted, as after a failed assertion or a misuse of memory",
        Some(Signal::ILL | Signal::TRAP) => "crashed where the compiler found undefined behaviour",
        _ => return format!("the program was killed by signal {signal}"),
    };
    format!("the program {cause}")
}

impl JobContext<'_> {
    pub(crate) fn judge(
        &self,
        run: &Run,
        folder: &Folder,
        trial: &Trial,
        limits: Limits,
    ) -> Result<Option<Failure>, JobError> {
        let mut failure = self.failure(run, folder, trial, limits)?;
        if let Some(failure) = failure.as_mut().filter(|_| run.refused_process) {
            failure.lacked_processes = true;
            failure.message += &format!("; it {}", too_many_processes(limits));
        }
        Ok(failure)
    }

    fn failure(
        &self,
        run: &Run,
        folder: &Folder,
        trial: &Trial,
        limits: Limits,
    ) -> Result<Option<Failure>, JobError> {
        if let Some(suite) = &self.unit {
            return suite.judge(self, run, trial, limits);
        }
        let Ending::Exited(status) = run.ending else {
            let failure = Failure::of_ending(run, limits);
            return Ok(failure.map(|failure| match failure.status {
                // Only this limit shows the output: what is printed before any other limit depends on timing.
                CaseStatus::OutputLimit if run.ending == Ending::OutputLimit => failure.showing(
                    driver::printed(&trial.input, &trial.expected.stdout),
                    &run.stdout,
                ),
                _ => failure,
            }));
        };
        let failure = self.difference(status, run, folder, trial)?;
        Ok(failure.map(|failure| {
            if run.refused_allocation {
                Failure::out_of_memory(limits)
            } else {
                failure
            }
        }))
    }

    fn difference(
        &self,
        status: u8,
        run: &Run,
        folder: &Folder,
        trial: &Trial,
    ) -> Result<Option<Failure>, JobError> {
        let wrong = |message: String| Failure::new(CaseStatus::WrongOutput, message);
        let (expected, stdout) = (&trial.expected, &run.stdout[..]);
        let arguments = &self.assignment.package.validator_args;
        let is_right = match trial.test.as_ref().and_then(|name| arguments.get(name)) {
            Some(arguments) => self.validates(&trial.input, &expected.stdout, stdout, arguments)?,
            None => self.accepts(&trial.input, &expected.stdout, stdout)?,
        };
        if !is_right {
            let printed = driver::printed(&trial.input, stdout);
            let message = match (printed.is_empty(), self.assignment.checker) {
                _ if driver::result_differs(self, &trial.input, &expected.stdout, stdout) => {
                    "the result differs from the expected one"
                }
                (true, _) => "the program printed nothing",
                (false, Some(_)) => "the checker does not accept the output",
                (false, None) => "the output differs from the expected one",
            };
            let failure = wrong(message.into()).showing(&expected.stdout, stdout);
            return Ok(Some(failure.giving(Channel::Stdout, stdout.to_vec())));
        }
        let zero = (self.assignment.settings.output.exit_code == ExitCode::Zero).then_some(0);
        if let Some(wanted) = expected.exit.or(zero).filter(|&wanted| wanted != status) {
            return Ok(Some(wrong(format!(
                "the program exited with status {status}, not {wanted}"
            ))));
        }
        for (channel, wanted) in &expected.others {
            let (name, actual) = match channel {
                Channel::File(path) => (format!("the file `{path}`"), folder.read(path)?),
                _ => ("its standard error".into(), Some(run.stderr.clone())),
            };
            let failure = match &actual {
                Some(actual) if self.is_same_text(&trial.input, channel, wanted, actual) => {
                    continue;
                }
                Some(actual) => {
                    wrong(format!("{name} differs from the expected one")).showing(wanted, actual)
                }
                None => wrong(format!("the program did not leave {name}")),
            };
            return Ok(Some(
                failure.giving(channel.clone(), actual.unwrap_or_default()),
            ));
        }
        Ok(None)
    }

    /// Whether `actual` is a right output, under the `[output]` rule or by the teacher's checker.
    pub fn accepts(&self, input: &Input, expected: &[u8], actual: &[u8]) -> Result<bool, JobError> {
        if driver::result_differs(self, input, expected, actual) {
            return Ok(false);
        }
        let [expected, actual] = [expected, actual].map(|output| driver::printed(input, output));
        if self.assignment.checker.is_none() {
            return Ok(self.is_same_text(input, &Channel::Stdout, expected, actual));
        }
        // A generated input belongs to no test of a package, so the arguments of any test may accept its output.
        let lists = self.assignment.package.validator_args.values();
        let mut lists: BTreeSet<_> = lists.map(Vec::as_slice).collect();
        if lists.is_empty() {
            lists.insert(&[]);
        }
        for arguments in lists {
            if self.validates(input, expected, actual, arguments)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The verdict of the checker, or else of a package's default validator, given these further arguments.
    fn validates(
        &self,
        input: &Input,
        expected: &[u8],
        actual: &[u8],
        further: &[String],
    ) -> Result<bool, JobError> {
        if self.assignment.checker.is_none() {
            let validator = DefaultValidator::new(further).map_err(JobError::Checker)?;
            return Ok(validator.accepts(expected, actual));
        }
        let checker = once(&self.checker, || {
            self.build_checker()?.map_err(JobError::internal)
        })?;
        let folder = self.folder()?;
        folder.write("input", &driver::written(input)?)?;
        folder.write("answer", expected)?;
        folder.make_parents("feedback/judgemessage.txt")?;
        let arguments = ["input", "answer", "feedback/"].map(String::from);
        let arguments = [&arguments, further].concat();
        let run = self.start(checker, &folder, &arguments, actual, CHECKER_LIMITS)?;
        let fault = match (run.ending, Failure::of_ending(&run, CHECKER_LIMITS)) {
            (Ending::Exited(42), _) => return Ok(true),
            (Ending::Exited(43), _) => return Ok(false),
            (Ending::Exited(status), _) => format!("it exited with status {status}"),
            (_, failure) => failure.map(|failure| failure.message).unwrap_or_default(),
        };
        let name = self.checker_name();
        Err(JobError::Checker(format!(
            "{name}: a checker must exit with 42 (right) or 43 (wrong), but {fault}"
        )))
    }

    pub(crate) fn build_checker(&self) -> Result<Built<Binary>, JobError> {
        if !self.assignment.package.validator.is_empty() {
            return validator::build(self, &self.assignment.package.validator);
        }
        let source = self
            .assignment
            .checker
            .ok_or_else(|| JobError::internal("there is no checker"))?;
        self.build_tool("checker.c", &self.blobs.get(source)?)
    }

    pub(crate) fn checker_name(&self) -> &str {
        self.assignment
            .settings
            .output
            .checker
            .as_deref()
            .unwrap_or("checker.c")
    }
}

pub(crate) const DEMANDING: &str =
    "the program passes a limit where the reference needs over a tenth of it";

pub(crate) fn refutation(trial: &Trial, failure: Failure) -> Refutation {
    let reason = failure.reason();
    let (expected, actual) = failure.excerpts.unzip();
    Refutation {
        reason,
        witness: trial.input.clone(),
        message: failure.message,
        place: None,
        test: trial.test.clone(),
        expected,
        actual,
        drawing: None,
        disputed: false,
        near_limit: failure.near_limit,
    }
}
