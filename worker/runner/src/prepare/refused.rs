//! Detects calls of the reference that the sandbox refuses.
//!
//! A refused call just fails, so a reference that forks goes on and prints something else, which would become the
//! expected output. If the reference names a function that can be refused, it is built once more with a wrapper around
//! each such function, and the wrapper reports the refusals that really happen.

use elf::ElfBytes;
use elf::endian::AnyEndian;

use crate::{Binary, Generated, JobContext, JobError, Trial, Variant, driver};

const WRAPPERS: &str = "proofmark-refused.c";
const MARK: &str = "proofmark-refused ";

#[rustfmt::skip]
const WATCHED: &[&str] = &[
    // Processes and threads.
    "fork", "vfork", "_Fork", "clone", "daemon", "system", "popen", "posix_spawn", "posix_spawnp", "execl", "execlp",
    "execle", "execv", "execvp", "execvpe", "execve", "wait", "waitpid", "waitid", "wait3", "wait4", "kill", "killpg",
    "sigqueue", "sigpending", "sigwait", "sigwaitinfo", "sigtimedwait", "setsid", "setpgid", "getpgid", "getpgrp",
    "getsid", "pthread_create", "thrd_create", "GOMP_parallel", "syscall", "uname", "gethostname", "timer_create",
    // Their channels.
    "pipe", "pipe2", "mkfifo", "socket", "socketpair", "shmget", "shm_open", "semget", "sem_open", "msgget", "mq_open",
    "eventfd", "signalfd", "timerfd_create", "memfd_create", "epoll_create", "epoll_create1", "inotify_init",
    // Files and folders.
    "mkdir", "mkdirat", "mkdtemp", "rmdir", "chdir", "fchdir", "chmod", "fchmod", "chown", "fchown", "link", "symlink",
    "mknod", "truncate", "utime", "utimes", "utimensat", "futimens", "statvfs", "statfs", "flock", "lockf", "fcntl",
    "sendfile", "copy_file_range", "msync", "fopen", "fopen64", "freopen", "freopen64", "open", "open64", "openat",
    "creat", "opendir", "scandir", "tmpfile", "tmpfile64", "mkstemp",
];

pub(super) struct Refusal {
    function: String,
    /// Whether the call itself is allowed, and the file that it named is not.
    is_about_a_file: bool,
}

impl Refusal {
    /// Whether the refusal makes the run differ from what the teacher meant. It does not if a file cannot be opened,
    /// which a test may intend, or if the call is `system`, which is documented to fail harmlessly.
    pub fn spoils_the_run(&self) -> bool {
        !self.is_about_a_file && self.function != "system"
    }

    pub fn describe(&self) -> String {
        let why = match self.is_about_a_file {
            true => "a program may use only the files in its own folder",
            false => {
                "a program runs as one thread, and may not start processes, use pipes or sockets, or change folders"
            }
        };
        let function = &self.function;
        format!("the sandbox refused the reference's call of `{function}`, since {why}")
    }
}

/// The reference with its wrappers. `None` if it needs none.
pub(super) fn watched_reference(
    context: &JobContext,
    reference: &Binary,
) -> Result<Option<Binary>, JobError> {
    let functions = watched_imports(&reference.bytes()?).unwrap_or_default();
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

fn watched_imports(program: &[u8]) -> Option<Vec<&'static str>> {
    let file = ElfBytes::<AnyEndian>::minimal_parse(program).ok()?;
    let dynamic = file.dynamic_symbol_table().ok()?;
    // A program built with `-static` contains the functions that it uses, and imports none.
    let is_static = dynamic.is_none();
    let (symbols, names) = dynamic.or(file.symbol_table().ok()?)?;
    let used = symbols.iter().filter(|it| is_static || it.is_undefined());
    let used: Vec<_> = used.flat_map(|it| names.get(it.st_name as usize)).collect();
    let watched = WATCHED.iter().copied();
    Some(watched.filter(|name| used.contains(name)).collect())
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
        Some(Refusal {
            function: function.into(),
            is_about_a_file: kind == "file",
        })
    });
    Ok(refusals.min_by_key(|refusal| !refusal.spoils_the_run()))
}
