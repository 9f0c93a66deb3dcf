//! The allow list of system calls.
//!
//! Any other call fails with `ENOSYS`, which libc handles gracefully: `system` and `fork` return an
//! error, and newer calls fall back to older ones.

use std::collections::BTreeMap;

use libc::*;

use crate::Profile;
use crate::filter::Rule;

/// A placeholder for the process's own id, which the child fills in. No real id is this large.
pub(crate) const OWN_ID: u32 = 0x7fed_cba9;

#[rustfmt::skip]
const EVERYONE: &[c_long] = &[
    // Descriptors that it already has.
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_lseek, SYS_close,
    SYS_dup, SYS_dup3, SYS_fstat, SYS_ftruncate, SYS_fsync, SYS_fdatasync, SYS_getdents64,
    // Paths, which Landlock restricts.
    SYS_newfstatat, SYS_faccessat, SYS_faccessat2, SYS_readlinkat, SYS_getcwd, SYS_unlinkat,
    SYS_renameat, SYS_execveat,
    // Memory.
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise,
    // Its own signals.
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigsuspend, SYS_sigaltstack,
    SYS_setitimer, SYS_restart_syscall,
    // Time and waiting.
    SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_times, SYS_getrusage, SYS_nanosleep,
    SYS_clock_nanosleep, SYS_ppoll, SYS_pselect6, SYS_futex, SYS_sched_yield,
    // Starting and ending.
    SYS_set_tid_address, SYS_set_robust_list, SYS_rseq, SYS_getrandom, SYS_getpid, SYS_gettid,
    SYS_getppid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_exit, SYS_exit_group,
    // qsort asks for the size of memory before it picks an algorithm.
    SYS_sysinfo,
];

/// Older forms of the calls above, which newer architectures lack.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const OLDER_FORMS: &[c_long] = &[
    SYS_dup2, SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_creat, SYS_unlink, SYS_rename,
    SYS_alarm, SYS_pause, SYS_poll, SYS_select, SYS_time, SYS_arch_prctl,
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_FORMS: &[c_long] = &[];

/// The compiler's further calls. `setsid` and `setpgid` are left out, so no child leaves the
/// process group.
const COMPILER: &[c_long] = &[
    SYS_execve,
    SYS_wait4,
    SYS_pipe2,
    SYS_umask,
    #[cfg(target_arch = "x86_64")]
    SYS_vfork,
    #[cfg(target_arch = "x86_64")]
    SYS_pipe,
];

/// make's further calls. It resets its ids for each command, which changes nothing without privileges.
const MAKE: &[c_long] = &[
    SYS_setresuid,
    SYS_setresgid,
    #[cfg(target_arch = "x86_64")]
    SYS_rmdir,
];

/// Landlock does not govern a file's mode or owner. These calls seem to work for a Makefile, and do nothing.
pub(crate) const PRETENDED: &[c_long] = &[
    SYS_fchmod,
    SYS_fchmodat,
    SYS_fchown,
    #[cfg(target_arch = "x86_64")]
    SYS_chmod,
];

pub(crate) fn rules(profile: Profile) -> BTreeMap<c_long, Rule> {
    let always = |&call| (call, Rule::Allow);
    let masked = |argument, mask, among| Rule::AllowIf {
        argument,
        mask,
        among,
    };
    let exactly = |argument, among| masked(argument, !0, among);
    // Access mode 3 is refused: it needs no Landlock right, and yet can truncate a file before
    // Linux 6.2.
    let ordinary_mode = |flags| masked(flags, 3, &[O_RDONLY, O_WRONLY, O_RDWR]);

    let mut rules: BTreeMap<_, _> = EVERYONE.iter().chain(OLDER_FORMS).map(always).collect();
    rules.extend([
        (SYS_openat, ordinary_mode(2)),
        #[cfg(target_arch = "x86_64")]
        (SYS_open, ordinary_mode(1)),
        // F_SETOWN is left out, since it can direct signals at other processes.
        (
            SYS_fcntl,
            exactly(
                1,
                &[F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_DUPFD, F_DUPFD_CLOEXEC],
            ),
        ),
        (SYS_ioctl, exactly(1, &[TCGETS as c_int])),
        (SYS_prlimit64, exactly(0, &[0])),
        (SYS_kill, exactly(0, &[OWN_ID as c_int])),
        (SYS_tgkill, exactly(0, &[OWN_ID as c_int])),
    ]);
    match profile {
        Profile::Program | Profile::Sanitized => {}
        Profile::Compiler => {
            rules.extend(COMPILER.iter().map(always));
            let plain =
                CSIGNAL | CLONE_VM | CLONE_VFORK | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID;
            rules.insert(SYS_clone, masked(0, !plain, &[0]));
        }
        Profile::Make => {
            rules = tree_rules();
            rules.extend(MAKE.iter().map(always));
            rules.extend(PRETENDED.iter().map(|&call| (call, Rule::Trace)));
            // We could neither measure nor remove a folder that its owner may not read.
            const OWNER: c_int = 0o700;
            rules.extend([
                (SYS_mkdirat, masked(2, OWNER, &[OWNER])),
                #[cfg(target_arch = "x86_64")]
                (SYS_mkdir, masked(1, OWNER, &[OWNER])),
                (SYS_umask, masked(0, OWNER, &[0])),
            ]);
        }
        Profile::Analysis => {
            rules.insert(SYS_sched_getaffinity, Rule::Allow);
            rules.insert(SYS_clone, masked(0, CLONE_THREAD, &[CLONE_THREAD]));
        }
    }
    rules
}

/// The further calls of a program that may have several processes. None of them can affect another run.
#[rustfmt::skip]
const TREE: &[c_long] = &[
    SYS_execve, SYS_wait4, SYS_waitid, SYS_pipe2, SYS_setsid, SYS_getpgid, SYS_getsid,
    SYS_rt_sigpending, SYS_rt_sigtimedwait, SYS_sched_getaffinity,
    // What shells and the system's commands need.
    SYS_chdir, SYS_fchdir, SYS_umask, SYS_uname, SYS_getgroups, SYS_getresuid, SYS_getresgid,
];

/// The calls that `tree/calls.rs` decides.
#[rustfmt::skip]
const TRACED: &[c_long] = &[
    SYS_clone, SYS_kill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_setpgid, SYS_utimensat,
];

/// The rules for a program that may have several processes and threads.
pub(crate) fn tree_rules() -> BTreeMap<c_long, Rule> {
    let mut rules = rules(Profile::Program);
    rules.extend(TREE.iter().map(|&call| (call, Rule::Allow)));
    rules.extend(TRACED.iter().map(|&call| (call, Rule::Trace)));
    #[cfg(target_arch = "x86_64")]
    rules.extend([
        (SYS_pipe, Rule::Allow),
        (SYS_getpgrp, Rule::Allow),
        (SYS_fork, Rule::Trace),
        (SYS_vfork, Rule::Trace),
    ]);
    rules
}
