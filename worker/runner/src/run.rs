//! Runs a built program once.

use std::time::Duration;

use proofmark_ir::PROGRAM_NAME;
use proofmark_model::Input;
use proofmark_sandbox::{Command, Ending, Folder, Limits, Profile, Run};

use crate::{Binary, JobContext, JobError, Stage, Trial, Variant, driver};

/// The file from which `support.c` reads a one-byte seed.
const SEED_FILE: &str = "proofmark-seed";
pub(crate) const DISK_BYTES: u64 = 64 << 20;

impl JobContext<'_> {
    /// The assignment's limits, widened for a variant by what its checks cost.
    pub fn limits(&self, variant: Variant) -> Limits {
        let stated = self.assignment.settings.limits;
        let plain = Limits {
            cpu: Duration::try_from_secs_f64(stated.cpu_seconds).unwrap_or(Duration::MAX),
            memory_bytes: stated.memory_mib.saturating_mul(1 << 20),
            output_bytes: stated.output_kib.saturating_mul(1 << 10),
            disk_bytes: DISK_BYTES,
            processes: stated.processes,
        };
        match variant {
            Variant::Plain => plain,
            Variant::Sanitized => Limits {
                cpu: plain.cpu.saturating_mul(5),
                memory_bytes: plain
                    .memory_bytes
                    .saturating_mul(3)
                    .saturating_add(128 << 20),
                ..plain
            },
        }
    }

    /// Runs the program in a folder that holds only the input's files.
    pub fn run(&self, binary: &Binary, input: &Input, limits: Limits) -> Result<Run, JobError> {
        self.with_folder(|folder| self.run_in(folder, binary, input, limits))
    }

    pub(crate) fn run_trial(
        &self,
        folder: &Folder,
        binary: &Binary,
        trial: &Trial,
        limits: Limits,
    ) -> Result<Run, JobError> {
        self.run_in(folder, binary, &trial.input, limits)
    }

    pub(crate) fn run_in(
        &self,
        folder: &Folder,
        binary: &Binary,
        input: &Input,
        limits: Limits,
    ) -> Result<Run, JobError> {
        if let Some(suite) = &self.unit {
            return suite.run(self, folder, binary, input, limits);
        }
        // A program cannot make folders.
        for path in &self.result_parts.files {
            folder.make_parents(path)?;
        }
        if let Input::Program {
            files, large_files, ..
        } = input
        {
            // A test's files have no modes, so a script is known by its first line.
            let write =
                |path, bytes: &[u8]| match limits.allow_several() && bytes.starts_with(b"#!") {
                    true => folder.write_program(path, bytes),
                    false => folder.write(path, bytes),
                };
            for (path, bytes) in files {
                write(path, bytes)?;
            }
            for (path, &digest) in large_files {
                write(path, &self.blobs.get(digest)?)?;
            }
        }
        let (stdin, arguments) = driver::invocation(self, input)?;
        let run = self.start(binary, folder, &arguments, &stdin, limits)?;
        driver::collect(self, folder, input, run)
    }

    pub(crate) fn start(
        &self,
        binary: &Binary,
        folder: &Folder,
        arguments: &[String],
        stdin: &[u8],
        limits: Limits,
    ) -> Result<Run, JobError> {
        if binary.image_bytes > limits.memory_bytes {
            // The kernel or the loader would refuse it, in ways that look like a crash.
            return Ok(Run {
                ending: Ending::Memory,
                stdout: Vec::new(),
                stderr: Vec::new(),
                cpu: Duration::ZERO,
                idle: Duration::ZERO,
                refused_allocation: true,
                refused_process: false,
            });
        }
        if let Some(seed) = binary.seed.get() {
            folder.write(SEED_FILE, &[seed])?;
        }
        let (stage, profile) = match binary.variant {
            Variant::Plain => (Stage::Run, Profile::Program),
            Variant::Sanitized => (Stage::RunSanitized, Profile::Sanitized),
        };
        self.confine(
            stage,
            &Command {
                profile,
                executable: &binary.executable,
                argv: &[&[PROGRAM_NAME.to_owned()], arguments].concat(),
                folder,
                stdin,
                limits,
            },
        )
    }
}
