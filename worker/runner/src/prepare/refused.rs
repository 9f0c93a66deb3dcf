//! Detects calls of the reference that the sandbox refuses.
//!
//! A refused call just fails, so a reference that forks goes on and prints something else, which would become the
//! expected output. If the reference names a function that can be refused, it is built once more with a wrapper around
//! each such function, and the wrapper reports the refusals that really happen.

use proofmark_sandbox::Limits;

use crate::judge::too_many_processes;
use crate::{Binary, Generated, JobContext, JobError, Trial, Variant, driver};

const WRAPPERS: &str = "proofmark-refused.c";
const MARK: &str = "proofmark-refused ";

/// The functions that work only with `[limits] processes` above 1.
#[rustfmt::skip]
const NEEDING_PROCESSES: &[&str] = &[
    "fork", "vfork", "_Fork", "clone", "daemon", "system", "popen", "posix_spawn", "posix_spawnp", "execl", "execlp",
    "execle", "execv", "execvp", "execvpe", "execve", "wait", "waitpid", "waitid", "wait3", "wait4", "kill", "killpg",
    "sigqueue", "sigpending", "sigwait", "sigwaitinfo", "sigtimedwait", "setsid", "setpgid", "getpgid", "getpgrp",
    "getsid", "pthread_create", "thrd_create", "GOMP_parallel", "uname", "gethostname", "pipe", "pipe2", "chdir",
    "fchdir",
];

/// The functions that may be refused under any limits.
#[rustfmt::skip]
const WATCHED: &[&str] = &[
    "syscall", "timer_create",
    // Channels between processes.
    "mkfifo", "socket", "socketpair", "shmget", "shm_open", "semget", "sem_open", "msgget", "mq_open",
    "eventfd", "signalfd", "timerfd_create", "memfd_create", "epoll_create", "epoll_create1", "inotify_init",
    // Files and folders.
    "mkdir", "mkdirat", "mkdtemp", "rmdir", "chmod", "fchmod", "chown", "fchown", "link", "symlink",
    "mknod", "truncate", "utime", "utimes", "utimensat", "futimens", "statvfs", "statfs", "flock", "lockf", "fcntl",
    "sendfile", "copy_file_range", "msync", "fopen", "fopen64", "freopen", "freopen64", "open", "open64", "openat",
    "creat", "opendir", "scandir", "tmpfile", "tmpfile64", "mkstemp",
];

pub(super) enum Refusal {
    Call(String),
    /// The call of this function is allowed, and the file that it named is not.
    File(String),
    /// A process or thread past these limits.
    Process(Limits),
}

impl Refusal {
    /// Whether the refusal makes the run differ from what the teacher meant. It does not if a file cannot be opened,
    /// which a test may intend, or if the call is `system`, which is documented to fail harmlessly.
    pub fn spoils_the_run(&self) -> bool {
        match self {
            Self::Call(function) => function != "system",
            Self::File(_) => false,
            Self::Process(_) => true,
        }
    }

    pub fn describe(&self) -> String {
        let (function, why) = match self {
            Self::Process(limits) => {
                let tried = too_many_processes(*limits);
                return format!("the reference {tried}, which needs a higher `[limits] processes`");
            }
            Self::File(name) => (name, "a program may use only the files in its own folder"),
            Self::Call(name) if NEEDING_PROCESSES.contains(&&**name) => (
                name,
                "a program runs as one thread unless `[limits] processes` is above 1",
            ),
            Self::Call(name) => (
                name,
                "a program may use only plain files, and no sockets or other shared resources",
            ),
        };
        format!("the sandbox refused the reference's call of `{function}`, since {why}")
    }
}

/// The reference with its wrappers. `None` if it needs none.
pub(super) fn watched_reference(
    context: &JobContext,
    reference: &Binary,
) -> Result<Option<Binary>, JobError> {
    let mut functions = reference.imported(WATCHED)?;
    if !context.limits(Variant::Plain).allow_several() {
        functions.extend(reference.imported(NEEDING_PROCESSES)?);
    }
    if functions.is_empty() {
        return Ok(None);
    }
    let mut source = include_str!("refused.c").to_owned();
    let mut flags = vec!["-w".to_owned()];
    for function in functions {
        let is_harmless = match function {
            "system" => "is_cosmetic((const char *)a)",
            _ => "0",
        };
        source += &format!("WATCH({function}, {is_harmless})\n");
        flags.push(format!("-Wl,--wrap={function}"));
    }
    let mut files = context.assignment.reference.clone();
    let built = if context.assignment.settings.function.is_some() {
        files.insert(WRAPPERS.into(), context.blobs.put(source.as_bytes())?);
        let flags: Vec<_> = flags.iter().map(String::as_str).collect();
        driver::build(context, &files, Variant::Plain, &flags)?
    } else {
        let generated = Generated {
            files: vec![(WRAPPERS.into(), source.into())],
            flags,
            ..Generated::default()
        };
        context.build_with(&files, Variant::Plain, &generated)?
    };
    Ok(built.ok())
}

/// The most serious refusal in a run of [`watched_reference`].
pub(super) fn during(
    context: &JobContext,
    watched: &Binary,
    trial: &Trial,
) -> Result<Option<Refusal>, JobError> {
    let limits = context.limits(Variant::Plain);
    let run = context.with_folder(|folder| context.run_trial(folder, watched, trial, limits))?;
    let stderr = String::from_utf8_lossy(&run.stderr);
    let refusals = stderr.lines().filter_map(|line| {
        let (kind, function) = line.strip_prefix(MARK)?.split_once(' ')?;
        Some(match kind {
            "file" => Refusal::File(function.into()),
            _ => Refusal::Call(function.into()),
        })
    });
    Ok(refusals.min_by_key(|refusal| !refusal.spoils_the_run()))
}
