//! The calls of `ptrace` and `wait` with which one thread follows a process and its descendants.
//!
//! That thread must have started the process, and must have no other child.

use std::ffi::{c_int, c_long};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;
use std::{io, mem};

use libc::{SIGCONT, SIGKILL, SIGSTOP, SIGTRAP, WEXITED, WNOHANG, WNOWAIT};

use super::Child;

/// The kernel attaches every new process and thread before it runs, and kills them all if the tracer dies.
const OPTIONS: c_int = libc::PTRACE_O_EXITKILL
    | libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACEVFORKDONE
    | libc::PTRACE_O_TRACEEXEC
    | libc::PTRACE_O_TRACEEXIT
    | libc::PTRACE_O_TRACESECCOMP;

/// Waits for threads too, and for no child of our other threads.
const OURS: c_int = libc::__WALL | libc::__WNOTHREAD;

/// A traced thread, by its id. A process has the id of its first thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tracee(pub c_int);

/// What happened to a tracee. After each but `Ended`, it is stopped until we resume it.
pub(crate) enum Event {
    /// It makes a system call that the filter leaves to us.
    Calls(c_long, [u64; 6]),
    /// It has started this process or thread.
    Started(Tracee),
    /// It has replaced its program, and had this id before.
    Executed(Tracee),
    Receives(c_int),
    /// A signal such as `SIGSTOP` has suspended it.
    Suspended,
    /// It is about to end, and still has its memory.
    Exiting,
    /// It is new, or goes on after a suspension or a `vfork`.
    Ready,
    /// It has ended. A process also gives the CPU time of its own threads.
    Ended(ExitStatus, Option<Duration>),
}

impl Child {
    /// Starts to trace a child that is stopped at its `exec`. From then on, the tracer must reap it.
    pub fn seize(&mut self, user: Option<u32>) -> io::Result<Tracee> {
        let tracee = Tracee(self.id);
        // `PTRACE_TRACEME` has held it so far, but under that a tracee cannot be suspended and continued.
        for stop in [SIGTRAP, SIGSTOP] {
            let status = tracee.take_status(libc::WUNTRACED)?;
            self.reaped = status.stopped_signal().is_none();
            if status.stopped_signal() != Some(stop) {
                return Err(io::Error::other(format!("it started with {status}")));
            }
            if stop == SIGTRAP {
                tracee.request(libc::PTRACE_DETACH as _, 0, SIGSTOP as usize)?;
            }
        }
        as_user(user, || {
            tracee.request(libc::PTRACE_SEIZE as _, 0, OPTIONS as usize)
        })?;
        self.reaped = true;
        tracee.signal(SIGCONT);
        Ok(tracee)
    }
}

/// Calls `work` while this thread passes for `user` in the kernel's checks on other processes. Root in a container
/// lacks `CAP_SYS_PTRACE`, without which it may examine only the processes of its own user.
pub(crate) fn as_user<T>(user: Option<u32>, work: impl FnOnce() -> T) -> T {
    let Some(user) = user else {
        return work();
    };
    // SAFETY: no pointer is passed. Unlike libc's wrappers, the raw calls change this thread alone. The effective ids
    // stay, so the change can be undone. If a call fails, `work` is refused and reports that.
    unsafe {
        let assume = |user: u32, group: u32| {
            libc::syscall(libc::SYS_setresgid, group, -1, -1);
            libc::syscall(libc::SYS_setresuid, user, -1, -1);
            libc::syscall(libc::SYS_setfsgid, group);
            libc::syscall(libc::SYS_setfsuid, user);
        };
        let before = (libc::geteuid(), libc::getegid());
        assume(user, user);
        let result = work();
        // Only this call gives root its rights over files back. `setresuid` would reset the id and leave them off, and
        // the run's folder could then not be measured.
        libc::syscall(libc::SYS_setfsuid, before.0);
        assume(before.0, before.1);
        result
    }
}

/// The tracee, among `which`, that has an event for us. `ECHILD` means that there is no such tracee at all.
fn peek(which: libc::idtype_t, id: c_int, flags: c_int) -> io::Result<Option<Tracee>> {
    // SAFETY: `siginfo_t` is plain numbers. Its id stays 0 if there is no event.
    unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        match libc::waitid(which, id as _, &mut info, WEXITED | WNOWAIT | OURS | flags) {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(Some(Tracee(info.si_pid())).filter(|it| it.0 != 0)),
        }
    }
}

/// The next event. `None` if no tracee is left, or if there is no event yet and we may not `block`.
pub(crate) fn next_event(block: bool) -> io::Result<Option<(Tracee, Event)>> {
    loop {
        let tracee = match peek(libc::P_ALL, 0, if block { 0 } else { WNOHANG }) {
            Ok(Some(tracee)) => tracee,
            Ok(None) => return Ok(None),
            Err(error) if error.raw_os_error() == Some(libc::ECHILD) => return Ok(None),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        };
        // A process's clock is gone once we have taken its last status.
        let cpu = super::process_cpu(tracee.0).ok();
        match tracee
            .take_status(WNOHANG)
            .and_then(|it| tracee.event(it, cpu))
        {
            Ok(event) => return Ok(Some((tracee, event))),
            // It was killed meanwhile, which gives another event.
            Err(error) if matches!(error.raw_os_error(), Some(libc::ESRCH | libc::ECHILD)) => {}
            Err(error) => return Err(error),
        }
    }
}

impl Tracee {
    /// Whether we still trace it, so that its id cannot be another process's.
    pub fn is_ours(self) -> bool {
        peek(libc::P_PID, self.0, WNOHANG).is_ok()
    }

    pub fn kill(self) {
        if self.is_ours() {
            self.signal(SIGKILL);
        }
    }

    /// Lets it go on, and delivers `signal` unless that is 0.
    pub fn resume(self, signal: c_int) {
        // This and the next requests fail only if it was killed meanwhile.
        _ = self.request(libc::PTRACE_CONT as _, 0, signal as usize);
    }

    /// Leaves it suspended until it gets `SIGCONT`.
    pub fn stay_suspended(self) {
        _ = self.request(libc::PTRACE_LISTEN as _, 0, 0);
    }

    /// Lets it go on without making its system call, which returns `result`.
    pub fn skip_call(self, result: c_int) {
        match self.replace_call(result.into()) {
            Ok(()) => self.resume(0),
            Err(_) => self.kill(),
        }
    }

    #[cfg(target_arch = "x86_64")]
    fn replace_call(self, result: c_long) -> io::Result<()> {
        let set = |register: c_int, value: c_long| {
            let offset = register as usize * size_of::<c_long>();
            self.request(libc::PTRACE_POKEUSER as _, offset, value as usize)
        };
        set(libc::ORIG_RAX, -1).and(set(libc::RAX, result))
    }

    #[cfg(target_arch = "aarch64")]
    fn replace_call(self, result: c_long) -> io::Result<()> {
        const NT_ARM_SYSTEM_CALL: c_int = 0x404;
        let set = |registers: c_int, bytes: &[u8]| {
            let first = io::IoSlice::new(bytes);
            let pointer = (&raw const first).expose_provenance();
            self.request(libc::PTRACE_SETREGSET as _, registers as usize, pointer)
        };
        set(NT_ARM_SYSTEM_CALL, &(-1_i32).to_ne_bytes())
            .and(set(libc::NT_PRSTATUS, &result.to_ne_bytes()))
    }

    fn event(self, status: ExitStatus, cpu: Option<Duration>) -> io::Result<Event> {
        let Some(signal) = status.stopped_signal() else {
            return Ok(Event::Ended(status, cpu));
        };
        Ok(match status.into_raw() >> 16 {
            0 => Event::Receives(signal),
            libc::PTRACE_EVENT_SECCOMP => {
                // `struct ptrace_syscall_info` has the number in its fourth word, and then the arguments.
                let [_, _, _, number, arguments @ ..] =
                    self.read::<10>(libc::PTRACE_GET_SYSCALL_INFO as _)?;
                Event::Calls(number as c_long, arguments)
            }
            libc::PTRACE_EVENT_CLONE | libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK => {
                Event::Started(self.named()?)
            }
            libc::PTRACE_EVENT_EXEC => Event::Executed(self.named()?),
            libc::PTRACE_EVENT_EXIT => Event::Exiting,
            libc::PTRACE_EVENT_STOP if signal != SIGTRAP => Event::Suspended,
            _ => Event::Ready,
        })
    }

    /// The tracee that its current event speaks of. One that was killed meanwhile has moved on to its exit, whose
    /// message is a status and no id, so the caller must not trust the result blindly.
    fn named(self) -> io::Result<Self> {
        let [id] = self.read(libc::PTRACE_GETEVENTMSG as _)?;
        Ok(Self(id as c_int))
    }

    /// Makes a request that writes at most `N` words.
    fn read<const N: usize>(self, request: c_int) -> io::Result<[u64; N]> {
        let mut words = [0; N];
        let pointer = words.as_mut_ptr().expose_provenance();
        self.request(request, size_of_val(&words), pointer)?;
        Ok(words)
    }

    fn request(self, request: c_int, address: usize, data: usize) -> io::Result<()> {
        // SAFETY: where `data` is a pointer, the caller in this file made it from a live value of the request's size.
        match unsafe { libc::syscall(libc::SYS_ptrace, request as c_long, self.0, address, data) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }

    fn take_status(self, flags: c_int) -> io::Result<ExitStatus> {
        let mut status = 0;
        loop {
            // SAFETY: the pointer is to a live value.
            let error = match unsafe { libc::waitpid(self.0, &mut status, OURS | flags) } {
                -1 => io::Error::last_os_error(),
                0 => io::Error::from_raw_os_error(libc::ESRCH),
                _ => return Ok(ExitStatus::from_raw(status)),
            };
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
    }

    fn signal(self, signal: c_int) {
        // SAFETY: no pointer is passed.
        unsafe { libc::kill(self.0, signal) };
    }
}
