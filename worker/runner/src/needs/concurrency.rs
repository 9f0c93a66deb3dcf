//! Checks what only assignments with `[limits] processes` need.

use std::sync::atomic::Ordering;

use proofmark_course::Assignment;
use proofmark_model::settings::Compiler;
use proofmark_model::{Blobs, Input, MemoryBlobs};
use proofmark_sandbox::{Ending, Run};

use super::{Supply, Tried};
use crate::check::races;
use crate::{JobContext, JobError, Runner, Variant, diagnostics};

/// Two threads write `total`, one after the other but with nothing that C counts as order. The program then signals a
/// child, and fails if it may signal us.
const PROGRAM: &str = "#include <pthread.h>
#include <signal.h>
#include <unistd.h>
int total, added;
void *add(void *unused) { total++; __atomic_store_n(&added, 1, __ATOMIC_RELAXED); return unused; }
int main(void) {
    pthread_t thread;
    if (pthread_create(&thread, 0, add, 0)) return 1;
    while (!__atomic_load_n(&added, __ATOMIC_RELAXED)) usleep(100);
    total++;
    if (pthread_join(thread, 0)) return 1;
    int child = fork();
    if (child == 0) pause();
    return child < 0 || kill(child, SIGKILL) || !kill(getppid(), 0);
}
";

/// The result of each check, by its name. Other assignments are graded without these, so a lack is only a warning.
pub(super) fn try_needs(runner: Option<&Runner>) -> [(&'static str, Supply); 2] {
    let supply = |tried: Tried, loss: &str| match tried {
        Ok(found) => Supply::Met(found),
        Err(error) => Supply::Short(format!("{loss}: {error}")),
    };
    let loss = "assignments with `processes` above 1 cannot be graded";
    let processes = runner.map_or(Supply::Untried, |it| supply(processes(it), loss));
    let sanitizer = match runner.filter(|_| matches!(processes, Supply::Met(_))) {
        Some(runner) => supply(
            thread_sanitizer(runner, Compiler::Gcc),
            "programs with threads cannot be checked",
        ),
        None => Supply::Untried,
    };
    [("processes", processes), ("ThreadSanitizer", sanitizer)]
}

/// Builds [`PROGRAM`] and runs it. The inner error is the compiler's message.
fn run(
    runner: &Runner,
    compiler: Compiler,
    variant: Variant,
    flags: &[&str],
) -> Result<Result<Run, String>, JobError> {
    let blobs: &dyn Blobs = &MemoryBlobs::default();
    let mut assignment = Assignment::default();
    assignment.settings.limits.processes = 2;
    assignment.settings.build.compiler = compiler;
    assignment.settings.build.flags.push("-pthread".into());
    let context = JobContext::new(runner, blobs, blobs.put_json(&assignment)?)?;
    let files = [("trial.c".into(), blobs.put(PROGRAM.as_bytes())?)].into();
    Ok(match context.build_once(&files, variant, flags)? {
        Ok(binary) => Ok(context.run(&binary, &Input::stdin(""), races::limits(&context))?),
        Err(failure) => Err(failure.to_string()),
    })
}

fn processes(runner: &Runner) -> Tried {
    match run(runner, Compiler::Gcc, Variant::Plain, &[])??.ending {
        Ending::Exited(0) => Ok("a traced program starts a thread and a child".into()),
        other => Err(format!("a program with a thread and a child ended with {other:?}").into()),
    }
}

fn thread_sanitizer(runner: &Runner, compiler: Compiler) -> Tried {
    let name = compiler.name();
    let run = run(runner, compiler, Variant::Sanitized, races::FLAGS)?.map_err(|failure| {
        format!("{name} cannot build with ThreadSanitizer; install its runtime, which for gcc is libtsan:\n{failure}")
    })?;
    let stderr = String::from_utf8_lossy(&run.stderr);
    if stderr.contains("ThreadSanitizer: data race") {
        return Ok("it reports a planted data race".into());
    }
    Err(format!(
        "ThreadSanitizer misses a data race; lift any `ulimit -v`, and in a container either allow `personality` or \
         set the host's vm.mmap_rnd_bits to 28:\n{}",
        diagnostics::shortened(&stderr, 500)
    )
    .into())
}

impl JobContext<'_> {
    /// Checks that ThreadSanitizer works, unless it already has once. Otherwise a race would go unreported here, and be
    /// charged on another machine.
    pub(crate) fn require_thread_sanitizer(&self) -> Result<(), JobError> {
        let compiler = self.assignment.settings.build.compiler;
        let works = &self.runner.has_thread_sanitizer[compiler as usize];
        if !works.load(Ordering::Relaxed) {
            thread_sanitizer(self.runner, compiler).map_err(super::into_job_error)?;
            works.store(true, Ordering::Relaxed);
        }
        Ok(())
    }
}
