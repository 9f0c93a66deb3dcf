//! Supervises one run: collects its output, and enforces the limits that the kernel cannot.
//!
//! No ending depends on wall-clock time. A process counts as idle only for the ticks at which it is
//! found asleep, and one that waits for a CPU on a loaded machine is not asleep.

mod footprint;

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use rustix::fs::{
    MemfdFlags, Mode, OFlags, SealFlags, fchmod, fcntl_add_seals, fcntl_setfl, memfd_create,
};
use rustix::io::Errno;

use self::footprint::Footprint;
use crate::spawn::{Child, Confinement, Payload, Reaped, Side, spawn};
use crate::{Command, During, Ending, Profile, Run, STDERR_BYTES, Sandbox, SandboxError};

const TICK: Duration = Duration::from_millis(10);

/// A program may sleep for this long, or for its CPU limit if that is longer.
const MIN_IDLE: Duration = Duration::from_secs(3);

/// The wall-clock backstop is this many times the CPU limit, plus `STARVED_AFTER`.
const STARVED_FACTOR: u32 = 50;
const STARVED_AFTER: Duration = Duration::from_secs(180);

pub(crate) fn run(
    sandbox: &Sandbox,
    command: &Command,
    payload: Payload,
) -> Result<Run, SandboxError> {
    let step = "connect to the process";
    let stdin = sealed(command.stdin).during(step)?;
    let output_bytes = usize::try_from(command.limits.output_bytes).unwrap_or(usize::MAX);
    let (stdout, stdout_end) = Capture::new(output_bytes).during(step)?;
    let (stderr, stderr_end) = Capture::new(STDERR_BYTES).during(step)?;
    let refusals = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK).during(step)?;
    let lifeline = (command.profile == Profile::Compiler)
        .then(io::pipe)
        .transpose()
        .during(step)?;
    let side = match (&lifeline, command.profile) {
        (Some((read_end, _)), _) => Side::Lifeline(read_end.as_fd()),
        (None, Profile::Program) => Side::Refusals(refusals.as_fd()),
        (None, Profile::Sanitized) => Side::MemoryMap,
        (None, _) => Side::Nothing,
    };
    let ruleset = sandbox.paths.ruleset(command)?;
    let confinement = Confinement {
        stdio: [stdin.as_fd(), stdout_end.as_fd(), stderr_end.as_fd()],
        side,
        folder: command.folder.handle(),
        executable: command.executable.0.as_fd(),
        ruleset: ruleset.as_fd(),
        filter: sandbox.filters[command.profile as usize].clone(),
        resource_limits: &command.profile.resource_limits(command.limits),
        user: sandbox.user,
    };
    let mut watch = Watch {
        command,
        footprint: Footprint::new(command)?,
        child: spawn(confinement, payload)?,
        stdout,
        stderr,
        idle: Duration::ZERO,
    };
    // Close our read end, which only the child may hold. The kernel signals the reader when the
    // last write end closes.
    let _write_end = lifeline.map(|(_, write_end)| write_end);

    let stopped = watch.until_it_stops()?;
    let reaped = watch.child.reap().during("wait for the process")?;
    watch.drain()?;
    let wrote_too_much = watch.footprint.exceeds_limit(None)?;
    Ok(Run {
        ending: stopped.unwrap_or_else(|| watch.ending(&reaped, wrote_too_much)),
        stdout: watch.stdout.bytes,
        stderr: watch.stderr.bytes,
        cpu: reaped.cpu,
        idle: watch.idle,
        refused_allocation: rustix::io::read(&refusals, &mut [0; 8]).is_ok(),
    })
}

/// Puts standard input in a sealed file, as with `< input`, so that reading it never blocks.
fn sealed(bytes: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create(
        "stdin",
        MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING,
    )?);
    file.write_all(bytes)?;
    file.rewind()?;
    fcntl_add_seals(
        &file,
        SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK | SealFlags::SEAL,
    )?;
    Ok(file)
}

/// Captures a pipe's output up to a limit. We keep its write end open, so it never reports end of
/// file.
struct Capture {
    pipe: io::PipeReader,
    bytes: Vec<u8>,
    limit: usize,
    overflowed: bool,
}

impl Capture {
    /// The most that a pipe buffers, with the largest page size.
    const PIPE_BYTES: u64 = 1 << 20;

    fn new(limit: usize) -> io::Result<(Self, OwnedFd)> {
        let (pipe, write_end) = io::pipe()?;
        fcntl_setfl(&pipe, OFlags::NONBLOCK)?;
        // Any user may open /dev/stdout for writing. Nobody may open it for reading, which would
        // block for ever.
        fchmod(&pipe, Mode::WUSR | Mode::WGRP | Mode::WOTH)?;
        let capture = Self {
            pipe,
            bytes: Vec::new(),
            limit,
            overflowed: false,
        };
        Ok((capture, write_end.into()))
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

struct Watch<'a> {
    command: &'a Command<'a>,
    footprint: Footprint<'a>,
    child: Child,
    stdout: Capture,
    stderr: Capture,
    idle: Duration,
}

impl Watch<'_> {
    /// Returns the limit at which the process must be stopped, or `None` once it ends by itself.
    fn until_it_stops(&mut self) -> Result<Option<Ending>, SandboxError> {
        let backstop = self
            .command
            .limits
            .cpu
            .saturating_mul(STARVED_FACTOR)
            .saturating_add(STARVED_AFTER);
        let started = Instant::now();
        let mut ticked = started;
        while !self
            .wait(TICK.saturating_sub(ticked.elapsed()))
            .during("wait for the process")?
        {
            self.drain()?;
            if self.stdout.overflowed {
                return Ok(Some(Ending::OutputLimit));
            }
            if ticked.elapsed() >= TICK {
                // Cap the interval: one sample says little about a long time in which we were not
                // scheduled.
                let interval = ticked.elapsed().min(5 * TICK);
                if let Some(ending) = self.inspect(interval)? {
                    return Ok(Some(ending));
                }
                if started.elapsed() > backstop {
                    return Err(SandboxError::Starved(backstop.as_secs()));
                }
                ticked = Instant::now();
            }
        }
        Ok(None)
    }

    /// Waits for output or for the process to end, and returns whether it has ended.
    fn wait(&self, timeout: Duration) -> io::Result<bool> {
        let mut events = [
            self.child.ended.as_fd(),
            self.stdout.pipe.as_fd(),
            self.stderr.pipe.as_fd(),
        ]
        .map(|descriptor| PollFd::from_borrowed_fd(descriptor, PollFlags::IN));
        let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
        match poll(&mut events, Some(&timeout)) {
            Ok(_) | Err(Errno::INTR) => Ok(!events[0].revents().is_empty()),
            Err(error) => Err(error.into()),
        }
    }

    fn drain(&mut self) -> Result<(), SandboxError> {
        self.stdout
            .drain()
            .and(self.stderr.drain())
            .during("read the process's output")
    }

    fn inspect(&mut self, interval: Duration) -> Result<Option<Ending>, SandboxError> {
        let Command {
            profile, limits, ..
        } = *self.command;
        let state = State::read(self.child.id).during("read the process's state in /proc")?;
        let wrote_too_much = self.footprint.exceeds_limit(Some(self.child.id))?;
        if state.asleep && profile.is_single_threaded() {
            self.idle += interval;
        }
        Ok(if state.cpu > limits.cpu {
            Some(Ending::Timeout)
        } else if self.idle > limits.cpu.max(MIN_IDLE) {
            Some(Ending::Idle)
        } else if profile.resident_memory_is_watched() && state.resident_bytes > limits.memory_bytes
        {
            Some(Ending::Memory)
        } else {
            wrote_too_much.then_some(Ending::DiskLimit)
        })
    }

    /// Classifies a process that ended by itself. A limit that it exceeded between two ticks counts
    /// too, so the ending does not depend on when we sampled.
    fn ending(&self, reaped: &Reaped, wrote_too_much: bool) -> Ending {
        let Command {
            profile, limits, ..
        } = *self.command;
        let filled_memory = reaped.peak_bytes >= limits.memory_bytes / 10 * 9;
        match reaped.status.signal() {
            _ if self.stdout.overflowed => Ending::OutputLimit,
            _ if reaped.cpu > limits.cpu => Ending::Timeout,
            _ if wrote_too_much => Ending::DiskLimit,
            Some(libc::SIGXFSZ) => Ending::DiskLimit,
            Some(libc::SIGSEGV) if filled_memory && profile.is_single_threaded() => Ending::Memory,
            Some(signal) => Ending::Signalled(signal),
            None => Ending::Exited(reaped.status.code().unwrap_or_default() as u8),
        }
    }
}

/// Some fields of `/proc/ID/stat`, which proc(5) numbers from 1.
struct State {
    asleep: bool,
    cpu: Duration,
    resident_bytes: u64,
}

impl State {
    fn read(id: i32) -> io::Result<Self> {
        let line = fs::read(format!("/proc/{id}/stat"))?;
        Self::parse(&String::from_utf8_lossy(&line)).ok_or(io::ErrorKind::InvalidData.into())
    }

    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<_> = line.rsplit_once(") ")?.1.split(' ').collect();
        let number = |field: usize| fields.get(field - 3)?.parse::<u64>().ok();
        let ticks = (14..=17).map(number).sum::<Option<u64>>()?;
        Some(Self {
            asleep: matches!(*fields.first()?, "S" | "T"),
            cpu: Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()),
            resident_bytes: number(24)? * rustix::param::page_size() as u64,
        })
    }
}
