//! Starts a confined child and reaps it. All of proofmark's `unsafe` code is in this module.
//!
//! The child shares our memory until it calls `exec`, as with `posix_spawn`, so the cost of
//! starting it does not grow with our memory. Our other threads keep running meanwhile. So the
//! child must not allocate, lock or panic. It changes its ids by raw system calls, since libc's
//! wrappers would change ours too.

mod child;
mod probe;
mod trace;

use std::convert::Infallible;
use std::ffi::{CString, c_char, c_int, c_long, c_void};
use std::io;
use std::mem::{self, MaybeUninit};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr;

use rustix::process::{Resource, Rlimit, setrlimit};

pub(crate) use self::child::{Child, Reaped, process_cpu};
pub(crate) use self::probe::Probe;
pub(crate) use self::trace::{Event, Tracee, as_user, next_event};
use crate::profile::SIDE_DESCRIPTOR;
use crate::syscalls::OWN_ID;
use crate::{During, SandboxError};

/// This number is fixed because the kernel copies it, as text, to the new stack. Another length
/// would shift every stack address.
const EXECUTABLE_DESCRIPTOR: c_int = SIDE_DESCRIPTOR + 1;
const CHILD_STACK_BYTES: usize = 128 << 10;
const F_SETSIG: c_int = 10;

pub(crate) const TRACE: &str = "trace a program with several processes (a container must allow `ptrace`, and \
    kernel.yama.ptrace_scope must be 0 or 1)";

/// What the child does once it is confined.
#[derive(Clone, Copy)]
pub(crate) enum Payload<'a> {
    Exec {
        argv: &'a [CString],
        environment: &'a [CString],
    },
    Probe(&'a Probe),
}

/// What the child holds as [`SIDE_DESCRIPTOR`].
#[derive(Clone, Copy)]
pub(crate) enum Side<'a> {
    Nothing,
    /// An event counter for refused allocations.
    Refusals(BorrowedFd<'a>),
    /// The read end of a pipe that only we can write. When we die it closes, and the kernel kills
    /// the whole process group. The parent-death signal would reach only the first process.
    Lifeline(BorrowedFd<'a>),
    /// `/proc/self/maps`, in which AddressSanitizer finds the stack. A Landlock rule for a file in
    /// `/proc` lasts only while the file is open.
    MemoryMap,
}

pub(crate) struct Confinement<'a> {
    pub stdio: [BorrowedFd<'a>; 3],
    pub side: Side<'a>,
    pub folder: BorrowedFd<'a>,
    pub executable: BorrowedFd<'a>,
    pub ruleset: BorrowedFd<'a>,
    pub filter: Vec<libc::sock_filter>,
    pub resource_limits: &'a [(Resource, u64)],
    pub user: Option<u32>,
    /// Whether it stops after its `exec`, until we [seize](Child::seize) it.
    pub is_traced: bool,
}

/// What went wrong in the child: the step, and `errno`.
type Failure = (&'static str, c_int);

struct Launch<'a> {
    confinement: Confinement<'a>,
    probe: Option<&'a Probe>,
    argv: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    parent: c_long,
    failure: Option<Failure>,
}

/// Makes a system call with every argument widened to a register, and names the step if it fails.
macro_rules! call {
    ($step:expr, $number:expr $(, $argument:expr)*) => {
        match libc::syscall($number $(, $argument as usize)*) {
            -1 => Err(($step, *libc::__errno_location())),
            result => Ok(result),
        }
    };
}
use call;

pub(crate) fn spawn(confinement: Confinement, payload: Payload) -> Result<Child, SandboxError> {
    let pointers = |strings: &[CString]| {
        strings
            .iter()
            .map(|s| s.as_ptr())
            .chain([ptr::null()])
            .collect()
    };
    let (argv, environment, probe) = match payload {
        Payload::Exec { argv, environment } => (pointers(argv), pointers(environment), None),
        Payload::Probe(probe) => (Vec::new(), Vec::new(), Some(probe)),
    };
    let mut launch = Launch {
        confinement,
        probe,
        argv,
        environment,
        parent: std::process::id().into(),
        failure: None,
    };
    let mut stack = Box::<[u128]>::new_uninit_slice(CHILD_STACK_BYTES / size_of::<u128>());
    let mut ended: c_int = -1;
    // SAFETY: CLONE_VFORK suspends this thread until the child has called exec or exited, so the
    // child alone uses `launch` and `stack`, and both outlive that use. Signals are blocked so that
    // none of our handlers runs in the child. On success, CLONE_PIDFD stores a new descriptor.
    let child = unsafe {
        let (mut all, mut before) = (MaybeUninit::zeroed(), MaybeUninit::zeroed());
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let id = libc::clone(
            enter,
            stack.as_mut_ptr_range().end.cast(),
            libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_PIDFD | libc::SIGCHLD,
            (&raw mut launch).cast(),
            &raw mut ended,
        );
        let error = io::Error::last_os_error();
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut());
        if id == -1 {
            return Err(error).during("start a process");
        }
        Child {
            id,
            ended: OwnedFd::from_raw_fd(ended),
            reaped: false,
        }
    };
    match launch.failure {
        Some((step, errno)) => Err(io::Error::from_raw_os_error(errno)).during(step),
        None => Ok(child),
    }
}

extern "C" fn enter(launch: *mut c_void) -> c_int {
    // SAFETY: this is the `Launch` of `spawn`, whose thread is suspended, and we are its child.
    unsafe {
        let launch = &mut *launch.cast::<Launch>();
        let Err(failure) = launch.confine_and_start();
        launch.failure = Some(failure);
        libc::_exit(127)
    }
}

/// # Safety
///
/// Only the child may call these: they rearrange the caller's descriptors and privileges.
impl Launch<'_> {
    unsafe fn confine_and_start(&mut self) -> Result<Infallible, Failure> {
        // SAFETY: the pointers are to live C strings, in arrays that end with null.
        unsafe {
            let step = "start a process group";
            call!(step, libc::SYS_setpgid, 0, 0)?;
            let id = call!(step, libc::SYS_getpid)?;
            call!(
                "enter its folder",
                libc::SYS_fchdir,
                self.confinement.folder.as_raw_fd()
            )?;
            libc::umask(0o022);
            // Container runtimes often refuse this. Addresses then vary between runs, and nothing
            // else is lost.
            libc::personality(libc::ADDR_NO_RANDOMIZE as _);
            let side = self.open_side(id)?;
            call!(
                "forbid new privileges",
                libc::SYS_prctl,
                libc::PR_SET_NO_NEW_PRIVS,
                1,
                0,
                0,
                0
            )?;
            let ruleset = self.confinement.ruleset.as_raw_fd();
            call!(
                "enforce its Landlock rules",
                libc::SYS_landlock_restrict_self,
                ruleset,
                0
            )?;
            self.place_descriptors(side)?;
            for &(resource, limit) in self.confinement.resource_limits {
                let both = Rlimit {
                    current: Some(limit),
                    maximum: Some(limit),
                };
                let step =
                    "set a resource limit (is a hard `ulimit` lower than the assignment's limits?)";
                setrlimit(resource, both).map_err(|error| (step, error.raw_os_error()))?;
            }
            self.drop_privileges()?;
            reset_signals();
            if self.confinement.is_traced {
                call!(TRACE, libc::SYS_ptrace, libc::PTRACE_TRACEME, 0, 0, 0)?;
            }
            self.filter_system_calls(id)?;
            if let Some(probe) = self.probe {
                libc::_exit(probe.attempt(self.parent));
            }
            let step =
                "execute a program (is TMPDIR mounted noexec, or proofmark not executable by all?)";
            let (argv, environment) = (self.argv.as_ptr(), self.environment.as_ptr());
            let (file, path) = (EXECUTABLE_DESCRIPTOR, c"".as_ptr());
            call!(
                step,
                libc::SYS_execveat,
                file,
                path,
                argv,
                environment,
                libc::AT_EMPTY_PATH
            )?;
            Err((step, 0))
        }
    }

    unsafe fn open_side(&self, group: c_long) -> Result<Option<c_int>, Failure> {
        #[repr(C, packed)]
        struct PathBeneath(u64, c_int);
        const READ_FILE: u64 = 1 << 2;
        const RULE_PATH_BENEATH: c_int = 1;

        // SAFETY: the pointers are to a C string, and to a rule in the kernel's layout.
        unsafe {
            match self.confinement.side {
                Side::Nothing => Ok(None),
                Side::Refusals(counter) => Ok(Some(counter.as_raw_fd())),
                Side::Lifeline(pipe) => {
                    let (step, pipe) = ("tie the process group to its parent", pipe.as_raw_fd());
                    call!(step, libc::SYS_fcntl, pipe, libc::F_SETOWN, -group)?;
                    call!(step, libc::SYS_fcntl, pipe, F_SETSIG, libc::SIGKILL)?;
                    call!(step, libc::SYS_fcntl, pipe, libc::F_SETFL, libc::O_ASYNC)?;
                    Ok(Some(pipe))
                }
                Side::MemoryMap => {
                    let (step, path) = ("grant /proc/self/maps", c"/proc/self/maps".as_ptr());
                    let map =
                        call!(step, libc::SYS_openat, libc::AT_FDCWD, path, libc::O_PATH)? as c_int;
                    let rule = PathBeneath(READ_FILE, map);
                    let ruleset = self.confinement.ruleset.as_raw_fd();
                    call!(
                        step,
                        libc::SYS_landlock_add_rule,
                        ruleset,
                        RULE_PATH_BENEATH,
                        &raw const rule,
                        0
                    )?;
                    Ok(Some(map))
                }
            }
        }
    }

    /// Rust's runtime keeps 0 to 2 open, so none of the sources is among them.
    unsafe fn place_descriptors(&self, side: Option<c_int>) -> Result<(), Failure> {
        let step = "arrange its descriptors";
        // SAFETY: the child has its own table of descriptors, and no pointer is passed.
        unsafe {
            call!(
                step,
                libc::SYS_close_range,
                3,
                u32::MAX,
                libc::CLOSE_RANGE_CLOEXEC
            )?;
            for (target, source) in self.confinement.stdio.iter().enumerate() {
                call!(step, libc::SYS_dup3, source.as_raw_fd(), target, 0)?;
            }
            // Either source may already have either target's number, so both are first copied out
            // of the way.
            let lift = |source: c_int| {
                call!(
                    step,
                    libc::SYS_fcntl,
                    source,
                    libc::F_DUPFD_CLOEXEC,
                    EXECUTABLE_DESCRIPTOR + 1
                )
            };
            let executable = lift(self.confinement.executable.as_raw_fd())?;
            if let Some(side) = side {
                call!(step, libc::SYS_dup3, lift(side)?, SIDE_DESCRIPTOR, 0)?;
            }
            call!(
                step,
                libc::SYS_dup3,
                executable,
                EXECUTABLE_DESCRIPTOR,
                libc::O_CLOEXEC
            )?;
        }
        Ok(())
    }

    unsafe fn drop_privileges(&self) -> Result<(), Failure> {
        const CAPABILITY_VERSION_3: u32 = 0x2008_0522;
        // SAFETY: capset reads a header of two words, and two sets of three.
        unsafe {
            if let Some(user) = self.confinement.user {
                let step = "become the user nobody (run as another user than root, or with CAP_SETUID and CAP_SETGID)";
                call!(step, libc::SYS_setgroups, 0, 0)?;
                call!(step, libc::SYS_setresgid, user, user, user)?;
                call!(step, libc::SYS_setresuid, user, user, user)?;
            }
            let (header, none) = ([CAPABILITY_VERSION_3, 0], [0_u32; 6]);
            call!(
                "drop its capabilities",
                libc::SYS_capset,
                header.as_ptr(),
                none.as_ptr()
            )?;
            // This must follow the change of user, which clears the parent-death signal.
            let step = "tie the process to its parent";
            call!(
                step,
                libc::SYS_prctl,
                libc::PR_SET_PDEATHSIG,
                libc::SIGKILL,
                0,
                0,
                0
            )?;
            if call!(step, libc::SYS_getppid)? != self.parent {
                return Err((step, libc::ESRCH));
            }
        }
        Ok(())
    }

    unsafe fn filter_system_calls(&mut self, id: c_long) -> Result<(), Failure> {
        let filter = &mut self.confinement.filter;
        for instruction in filter
            .iter_mut()
            .filter(|instruction| instruction.k == OWN_ID)
        {
            instruction.k = id as u32;
        }
        let program = libc::sock_fprog {
            len: filter.len() as u16,
            filter: filter.as_mut_ptr(),
        };
        let step = "filter system calls (the kernel needs CONFIG_SECCOMP_FILTER)";
        // SAFETY: `program` points to as many instructions as it says.
        unsafe {
            call!(
                step,
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                0,
                &raw const program
            )
        }?;
        Ok(())
    }
}

/// Restores the default handling of signals, since ignored and blocked signals would survive
/// `exec`.
unsafe fn reset_signals() {
    // SAFETY: the child has its own table of handlers, and a zeroed set is empty.
    unsafe {
        for signal in 1..=libc::SIGRTMAX() {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::sigprocmask(libc::SIG_SETMASK, &mem::zeroed(), ptr::null_mut());
    }
}
