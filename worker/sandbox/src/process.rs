//! A confined process that has been started, with the pipes that connect it to us.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::event::{EventfdFlags, eventfd};
use rustix::fs::{Mode, OFlags, fchmod, fcntl_setfl};

use crate::spawn::{Child, Confinement, Payload, Side, TRACE, spawn};
use crate::tree::Tree;
use crate::{Command, During, Profile, STDERR_BYTES, Sandbox, SandboxError};

pub(crate) const CONNECT: &str = "connect to the process";

pub(crate) struct Process {
    pub child: Child,
    /// The child and its descendants, if it may have any that count towards its limits.
    pub tree: Option<Tree>,
    pub stdout: Capture,
    pub stderr: Capture,
    refusals: OwnedFd,
    /// The write end of [`Side::Lifeline`].
    _lifeline: Option<io::PipeWriter>,
}

impl Process {
    /// Starts the command, with `stdin` in place of the command's own bytes.
    pub fn start(
        sandbox: &Sandbox,
        command: &Command,
        stdin: BorrowedFd,
        payload: Payload,
    ) -> Result<Self, SandboxError> {
        let output_bytes = usize::try_from(command.limits.output_bytes).unwrap_or(usize::MAX);
        let stdout = Capture::new(output_bytes).during(CONNECT)?;
        let stderr = Capture::new(STDERR_BYTES).during(CONNECT)?;
        let refusals =
            eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK).during(CONNECT)?;
        let lifeline = (command.profile == Profile::Compiler)
            .then(io::pipe)
            .transpose()
            .during(CONNECT)?;
        let side = match (&lifeline, command.profile) {
            (Some((read_end, _)), _) => Side::Lifeline(read_end.as_fd()),
            (None, Profile::Program) => Side::Refusals(refusals.as_fd()),
            (None, Profile::Sanitized) => Side::MemoryMap,
            (None, _) => Side::Nothing,
        };
        let ruleset = sandbox.paths.ruleset(command)?;
        // The self-test has no `exec` to stop at. Without a tracer, the calls that would be left to one fail.
        let is_traced = command.limits.allow_several() && matches!(payload, Payload::Exec { .. });
        let confinement = Confinement {
            stdio: [stdin, stdout.write_end.as_fd(), stderr.write_end.as_fd()],
            side,
            folder: command.folder.handle(),
            executable: command.executable.0.as_fd(),
            ruleset: ruleset.as_fd(),
            filter: sandbox.filter(command).to_vec(),
            resource_limits: &command.profile.resource_limits(command.limits),
            user: sandbox.user,
            is_traced,
        };
        let mut child = spawn(confinement, payload)?;
        let tree = is_traced.then(|| Tree::follow(&mut child, command.limits, sandbox.user));
        Ok(Self {
            tree: tree.transpose().during(TRACE)?,
            child,
            stdout,
            stderr,
            refusals,
            // Only the child may hold the read end. The kernel signals the reader when the last
            // write end closes.
            _lifeline: lifeline.map(|(_, write_end)| write_end),
        })
    }

    /// Takes what the process has written so far.
    pub fn drain(&mut self) -> Result<(), SandboxError> {
        (self.stdout.drain())
            .and(self.stderr.drain())
            .during("read the process's output")
    }

    pub fn has_refused_allocation(&self) -> bool {
        rustix::io::read(&self.refusals, &mut [0; 8]).is_ok()
    }
}

/// Captures a pipe's output up to a limit.
pub(crate) struct Capture {
    pub pipe: io::PipeReader,
    /// We keep this open, so that the pipe never reports end of file.
    write_end: io::PipeWriter,
    pub bytes: Vec<u8>,
    limit: usize,
    pub overflowed: bool,
}

impl Capture {
    /// The most that a pipe buffers, with the largest page size.
    const PIPE_BYTES: u64 = 1 << 20;

    fn new(limit: usize) -> io::Result<Self> {
        let (pipe, write_end) = io::pipe()?;
        fcntl_setfl(&pipe, OFlags::NONBLOCK)?;
        // Any user may open /dev/stdout for writing. Nobody may open it for reading, which would
        // block for ever.
        fchmod(&pipe, Mode::WUSR | Mode::WGRP | Mode::WOTH)?;
        Ok(Self {
            pipe,
            write_end,
            bytes: Vec::new(),
            limit,
            overflowed: false,
        })
    }

    fn drain(&mut self) -> io::Result<()> {
        let read = (&self.pipe)
            .take(Self::PIPE_BYTES)
            .read_to_end(&mut self.bytes);
        self.overflowed |= self.bytes.len() > self.limit;
        self.bytes.truncate(self.limit);
        match read {
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => Err(error),
            _ => Ok(()),
        }
    }
}
