//! Supervises one run: collects its output, and enforces the limits that the kernel cannot.
//!
//! No ending depends on wall-clock time. A process counts as idle only for the ticks at which it is
//! found asleep, and one that waits for a CPU on a loaded machine is not asleep.

mod footprint;

use std::fs::{self, File};
use std::io::{self, PipeWriter, Seek, Write};
use std::mem::take;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
use rustix::io::Errno;

use self::footprint::Footprint;
use crate::process::{CONNECT, Process};
use crate::spawn::{Payload, Reaped};
use crate::tree::Tree;
use crate::{Command, During, Ending, Folder, Limits, Profile, Run, Sandbox, SandboxError};

const TICK: Duration = Duration::from_millis(10);

/// A program may sleep for this long, or for its CPU limit if that is longer.
const MIN_IDLE: Duration = Duration::from_secs(3);

/// When the first process has ended, the others may compute or sleep for this long before they are killed. Without
/// that, the machine's load would decide whether a child that nobody waits for gets to print.
const GRACE: Duration = Duration::from_millis(300);

/// The wall-clock backstop is this many times the CPU limit, plus `STARVED_AFTER`.
const STARVED_FACTOR: u32 = 50;
const STARVED_AFTER: Duration = Duration::from_secs(180);

pub(crate) fn run(
    sandbox: &Sandbox,
    command: &Command,
    payload: Payload,
) -> Result<Run, SandboxError> {
    let stdin = sealed(command.stdin).during(CONNECT)?;
    let footprint = Footprint::new(command.folder, command.profile, command.limits.disk_bytes)?;
    let mut process = Process::start(sandbox, command, stdin.as_fd(), payload)?;
    let mut watch = Watch {
        profile: command.profile,
        limits: command.limits,
        footprint,
        process: &mut process,
        request: None,
        cpu_before: Duration::ZERO,
        grace_ends: None,
        idle: Duration::ZERO,
    };
    let stop = watch.until_it_stops()?;
    watch.finish(stop)
}

/// The part of a request that is not written yet, and the pipe that takes it without blocking.
pub(crate) struct Request<'a> {
    pub pipe: &'a PipeWriter,
    pub unsent: &'a [u8],
}

/// Sends a request to a running process, and waits for a line in reply. Without one, the process is reaped and the
/// inner error tells how it ended. The limit on CPU time counts from `cpu_before`.
pub(crate) fn exchange(
    process: &mut Process,
    folder: &Folder,
    (profile, limits): (Profile, Limits),
    cpu_before: Duration,
    request: Request,
) -> Result<Result<Vec<u8>, Run>, SandboxError> {
    let mut watch = Watch {
        profile,
        limits,
        footprint: Footprint::new(folder, profile, limits.disk_bytes)?,
        process,
        request: Some(request),
        cpu_before,
        grace_ends: None,
        idle: Duration::ZERO,
    };
    Ok(match watch.until_it_stops()? {
        Stop::Replied => Ok(take(&mut watch.process.stdout.bytes)),
        stop => Err(watch.finish(stop)?),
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

#[derive(Clone, Copy)]
enum Stop {
    Ended,
    Replied,
    /// The process must be stopped, since it has passed this limit.
    Limit(Ending),
}

struct Watch<'a> {
    profile: Profile,
    limits: Limits,
    footprint: Footprint<'a>,
    process: &'a mut Process,
    request: Option<Request<'a>>,
    /// The CPU time of earlier requests, which does not count towards the limit.
    cpu_before: Duration,
    idle: Duration,
    /// The CPU time and idle time together at which [`GRACE`] is over.
    grace_ends: Option<Duration>,
}

impl Watch<'_> {
    fn until_it_stops(&mut self) -> Result<Stop, SandboxError> {
        let backstop = (self.limits.cpu)
            .saturating_mul(STARVED_FACTOR)
            .saturating_add(STARVED_AFTER);
        let started = Instant::now();
        let mut ticked = started;
        while !self
            .wait(TICK.saturating_sub(ticked.elapsed()))
            .during("wait for the process")?
        {
            self.process.drain()?;
            if self.process.stdout.overflowed {
                return Ok(Stop::Limit(Ending::OutputLimit));
            }
            if let Some(request) = &mut self.request {
                request.send().during("write to the process")?;
                if self.process.stdout.bytes.ends_with(b"\n") {
                    return Ok(Stop::Replied);
                }
            }
            if ticked.elapsed() >= TICK {
                // Cap the interval: one sample says little about a long time in which we were not
                // scheduled.
                let interval = ticked.elapsed().min(5 * TICK);
                if let Some(stop) = self.inspect(interval)? {
                    return Ok(stop);
                }
                if started.elapsed() > backstop {
                    return Err(SandboxError::Starved(backstop.as_secs()));
                }
                ticked = Instant::now();
            }
        }
        Ok(Stop::Ended)
    }

    /// Waits for output, for room for the request, or for the process to end. Returns whether it has ended.
    fn wait(&mut self, timeout: Duration) -> io::Result<bool> {
        let tree = self.process.tree.as_ref();
        let timeout = tree.map_or(timeout, |tree| tree.pause().min(timeout));
        let ended = tree.is_none().then(|| self.process.child.ended.as_fd());
        let pipes = [&self.process.stdout, &self.process.stderr].map(|it| it.pipe.as_fd());
        let readable = ended.into_iter().chain(pipes);
        let readable = readable.map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN));
        let sending = self.request.iter().filter(|it| !it.unsent.is_empty());
        let writable = sending.map(|it| PollFd::new(it.pipe, PollFlags::OUT));
        let mut events = Vec::from_iter(readable.chain(writable));
        let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
        let has_ended = match poll(&mut events, Some(&timeout)) {
            Ok(_) | Err(Errno::INTR) => !events[0].revents().is_empty(),
            Err(error) => return Err(error.into()),
        };
        (self.process.tree.as_mut()).map_or(Ok(has_ended), Tree::attend)
    }

    /// Reaps the process, and kills it first if it still runs.
    fn finish(self, stop: Stop) -> Result<Run, SandboxError> {
        let reaped = match &mut self.process.tree {
            Some(tree) => tree.reap(),
            None => self.process.child.reap(),
        };
        let mut reaped = reaped.during("wait for the process")?;
        reaped.cpu = reaped.cpu.saturating_sub(self.cpu_before);
        self.process.drain()?;
        let wrote_too_much = self.footprint.exceeds_limit(&[])?;
        Ok(Run {
            ending: match stop {
                Stop::Limit(ending) => ending,
                Stop::Ended | Stop::Replied => self.ending(&reaped, wrote_too_much),
            },
            stdout: take(&mut self.process.stdout.bytes),
            stderr: take(&mut self.process.stderr.bytes),
            cpu: reaped.cpu,
            idle: self.idle,
            refused_allocation: self.process.has_refused_allocation(),
            refused_process: (self.process.tree.as_ref()).is_some_and(|tree| tree.has_refused),
        })
    }

    fn inspect(&mut self, interval: Duration) -> Result<Option<Stop>, SandboxError> {
        let (profile, limits, id) = (self.profile, self.limits, self.process.child.id);
        let (state, running) = match &mut self.process.tree {
            Some(tree) => (tree.sample(), tree.processes()),
            None => (State::read(id)?, vec![id]),
        };
        let wrote_too_much = self.footprint.exceeds_limit(&running)?;
        if state.asleep && profile.is_program() {
            self.idle += interval;
        }
        let spent = state.cpu + self.idle;
        if (self.process.tree.as_ref()).is_some_and(|tree| tree.status.is_some()) {
            self.grace_ends.get_or_insert(spent + GRACE);
        }
        let watches_memory = profile.resident_memory_is_watched() || limits.allow_several();
        let passed = if state.cpu.saturating_sub(self.cpu_before) > limits.cpu {
            Some(Ending::Timeout)
        } else if self.idle > limits.cpu.max(MIN_IDLE) && self.grace_ends.is_none() {
            Some(Ending::Idle)
        } else if watches_memory && state.resident_bytes > limits.memory_bytes
            || self.passed_memory()
        {
            Some(Ending::Memory)
        } else {
            wrote_too_much.then_some(Ending::DiskLimit)
        };
        let is_over = self.grace_ends.is_some_and(|end| spent > end);
        Ok(passed.map(Stop::Limit).or(is_over.then_some(Stop::Ended)))
    }

    fn passed_memory(&self) -> bool {
        (self.process.tree.as_ref()).is_some_and(|tree| tree.passed_memory)
    }

    /// Classifies a process that ended by itself. A limit that it exceeded between two ticks counts
    /// too, so the ending does not depend on when we sampled.
    fn ending(&self, reaped: &Reaped, wrote_too_much: bool) -> Ending {
        let (profile, limits) = (self.profile, self.limits);
        let filled_memory = reaped.peak_bytes >= limits.memory_bytes / 10 * 9;
        match reaped.status.signal() {
            _ if self.process.stdout.overflowed => Ending::OutputLimit,
            _ if reaped.cpu > limits.cpu => Ending::Timeout,
            _ if self.passed_memory() => Ending::Memory,
            _ if wrote_too_much => Ending::DiskLimit,
            Some(libc::SIGXFSZ) => Ending::DiskLimit,
            Some(libc::SIGSEGV) if filled_memory && profile.is_program() => Ending::Memory,
            Some(signal) => Ending::Signalled(signal),
            None => Ending::Exited(reaped.status.code().unwrap_or_default() as u8),
        }
    }
}

impl Request<'_> {
    /// Writes as much as the pipe has room for.
    fn send(&mut self) -> io::Result<()> {
        match self.pipe.write(self.unsent) {
            Ok(count) => self.unsent = &self.unsent[count..],
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

/// Some fields of `/proc/ID/stat`, which proc(5) numbers from 1.
#[derive(Default)]
pub(crate) struct State {
    pub asleep: bool,
    pub is_zombie: bool,
    pub parent: i32,
    pub cpu: Duration,
    pub resident_bytes: u64,
}

impl State {
    pub fn read(id: i32) -> Result<Self, SandboxError> {
        Self::load(&format!("/proc/{id}/stat"))
    }

    /// This is quicker than [`Self::read`], which adds up all the threads of a process.
    pub fn of_thread(id: i32) -> Result<Self, SandboxError> {
        Self::load(&format!("/proc/{id}/task/{id}/stat"))
    }

    fn load(path: &str) -> Result<Self, SandboxError> {
        let step = "read the process's state in /proc";
        let line = fs::read(path).during(step)?;
        let state = Self::parse(&String::from_utf8_lossy(&line));
        state.ok_or(io::ErrorKind::InvalidData).during(step)
    }

    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<_> = line.rsplit_once(") ")?.1.split(' ').collect();
        let number = |field: usize| fields.get(field - 3)?.parse::<u64>().ok();
        let ticks = (14..=17).map(number).sum::<Option<u64>>()?;
        Some(Self {
            asleep: matches!(*fields.first()?, "S" | "T"),
            is_zombie: *fields.first()? == "Z",
            parent: number(4)?.try_into().ok()?,
            cpu: Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()),
            resident_bytes: number(24)? * rustix::param::page_size() as u64,
        })
    }
}
