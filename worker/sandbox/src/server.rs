//! A confined process that answers one request after another. A request and a reply are one line each.
//!
//! The process is suspended between requests, so it runs only while it is watched.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::process::{Pid, Signal, kill_process};

use crate::process::{CONNECT, Process};
use crate::spawn::{Payload, process_cpu};
use crate::watch::{self, Request, State};
use crate::{Command, During, Executable, Folder, Limits, Profile, Run, Sandbox, SandboxError};

const PROFILE: Profile = Profile::Analysis;

/// Dropping it kills the process.
pub struct Server {
    process: Process,
    /// We keep the read end open, so that writing to a process that has died raises no signal.
    stdin: (PipeReader, PipeWriter),
    folder: Folder,
    limits: Limits,
    cpu: Duration,
}

/// What became of one request.
pub enum Answer {
    Replied {
        line: Vec<u8>,
        cpu: Duration,
        /// The memory that the process keeps while it waits.
        resident_bytes: u64,
        server: Box<Server>,
    },
    Ended(Run),
}

impl Server {
    /// Starts it under [`Profile::Analysis`]. The limits on CPU time and output apply to each request.
    pub fn start(
        sandbox: &Sandbox,
        executable: &Executable,
        argv: &[String],
        folder: Folder,
        limits: Limits,
    ) -> Result<Box<Self>, SandboxError> {
        let stdin = io::pipe().during(CONNECT)?;
        fcntl_setfl(&stdin.1, OFlags::NONBLOCK).during(CONNECT)?;
        let command = Command {
            profile: PROFILE,
            executable,
            argv,
            folder: &folder,
            stdin: &[],
            limits,
        };
        let start = |payload: Payload| Process::start(sandbox, &command, stdin.0.as_fd(), payload);
        Ok(Box::new(Self {
            process: sandbox.with_payload(&command, start)?,
            stdin,
            folder,
            limits,
            cpu: Duration::ZERO,
        }))
    }

    /// Sends `line`, which ends with its only line feed, and allows the process `cpu` more time.
    pub fn ask(mut self: Box<Self>, line: &[u8], cpu: Duration) -> Result<Answer, SandboxError> {
        self.signal(Signal::CONT)?;
        let request = Request {
            pipe: &self.stdin.1,
            unsent: line,
        };
        let rules = (PROFILE, Limits { cpu, ..self.limits });
        let line = match watch::exchange(&mut self.process, &self.folder, rules, self.cpu, request)?
        {
            Ok(line) => line,
            Err(run) => return Ok(Answer::Ended(run)),
        };
        self.signal(Signal::STOP)?;
        let before = self.cpu;
        self.cpu = process_cpu(self.process.child.id).during("read the process's CPU time")?;
        Ok(Answer::Replied {
            line,
            cpu: self.cpu.saturating_sub(before),
            resident_bytes: State::read(self.process.child.id)?.resident_bytes,
            server: self,
        })
    }

    fn signal(&self, signal: Signal) -> Result<(), SandboxError> {
        let id = Pid::from_raw(self.process.child.id).expect("a child's id is positive");
        kill_process(id, signal).during("signal the process")
    }
}
