//! Checks each requirement that the runner has of a machine, and continues after a failure where it can.
//!
//! The first checks are the steps of [`Runner::new`]. The others use the runner as a job does.

mod concurrency;

use std::env;
use std::error::Error;
use std::path::Path;

use proofmark_course::Assignment;
use proofmark_model::settings::Compiler;
use proofmark_model::verdict::Proof;
use proofmark_model::{Blobs, Files, Input, MemoryBlobs, Method};
use proofmark_plan::{Job, Outcome, Preparation, Subject, Tool};
use proofmark_sandbox::{
    Command, Ending, Executable, Profile, Sandbox, SandboxError, landlock_abi, require_proc,
    require_temporary_folder,
};

use crate::{JobContext, JobError, Runner, Variant, diagnostics, gcc, make};

/// The result of checking one requirement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Supply {
    /// The requirement is met. The text says what was found.
    Met(String),
    /// Grading works, but less well. The text gives the cause and the remedy.
    Short(String),
    /// Grading would not work. The text gives the cause and the remedy.
    Lacking(String),
    /// The check was skipped, since it depends on a requirement that is not met.
    Untried,
}

type Tried = Result<String, Box<dyn Error>>;

/// A failed check as a job's error. An outage stays one.
pub(crate) fn into_job_error(error: Box<dyn Error>) -> JobError {
    (error.downcast()).map_or_else(JobError::internal, |ours| *ours)
}

/// Checks each requirement in order, and returns its name and result.
pub fn try_needs() -> Vec<(&'static str, Supply)> {
    let mut needs = Vec::new();
    let mut note = |name, tried: Option<Tried>| {
        let is_met = matches!(tried, Some(Ok(_)));
        let supply = match tried {
            Some(Ok(found)) => Supply::Met(found),
            Some(Err(error)) => Supply::Lacking(error.to_string()),
            None => Supply::Untried,
        };
        needs.push((name, supply));
        is_met
    };
    let has_proc = note("/proc", Some(proc()));
    let has_landlock = note("Landlock", Some(landlock()));
    let has_folder = note("temporary folder", Some(temporary_folder()));

    let compiler = gcc::find();
    let prefix = compiler.as_deref().map_or(Path::new("/usr"), gcc::prefix);
    let (sandbox, tried) = part(
        (has_proc && has_landlock && has_folder).then(|| Sandbox::new(prefix)),
        |_| "seccomp and Landlock confine every kind of process".into(),
    );
    note("sandbox", tried);
    let has_binary = note("own binary", sandbox.as_ref().map(own_binary));
    let (compiler, tried) = part(Some(compiler), |path| path.display().to_string());
    note("gcc", tried);

    let (runner, tried) = part(sandbox.and(compiler).map(|_| Runner::new()), |_| {
        "a first program builds and runs".into()
    });
    note("C library", tried);
    let runner = runner.as_ref();
    let has_sanitizers = note("sanitizers", runner.map(|it| sanitizers(it, Compiler::Gcc)));
    let may_prove = has_binary && has_sanitizers;
    note("analysis", runner.filter(|_| may_prove).map(analysis));
    needs.extend(concurrency::try_needs(runner));
    needs.push(("linker", runner.map_or(Supply::Untried, linker)));
    for tool in [Tool::Clang, Tool::Make] {
        let supply = runner.map_or(Supply::Untried, |runner| optional(runner, tool));
        needs.push((tool.name(), supply));
    }
    let toolchain = runner.map(|runner| Supply::Met(runner.toolchain().into()));
    needs.push(("toolchain", toolchain.unwrap_or(Supply::Untried)));
    needs
}

/// Splits a check's result into the value that later checks use and the text to report.
fn part<T, E: Error + 'static>(
    made: Option<Result<T, E>>,
    describe: impl FnOnce(&T) -> String,
) -> (Option<T>, Option<Tried>) {
    match made {
        Some(Ok(made)) => {
            let found = describe(&made);
            (Some(made), Some(Ok(found)))
        }
        Some(Err(error)) => (None, Some(Err(error.into()))),
        None => (None, None),
    }
}

fn proc() -> Tried {
    require_proc()?;
    Ok("mounted".into())
}

fn landlock() -> Tried {
    Ok(format!("ABI {}", landlock_abi()?))
}

fn temporary_folder() -> Tried {
    require_temporary_folder()?;
    let folder = env::temp_dir();
    Ok(format!("{} has room and allows programs", folder.display()))
}

/// Checks that this binary starts in the sandbox. The analysis is a confined copy of it, and runs as `nobody` under
/// root.
fn own_binary(sandbox: &Sandbox) -> Tried {
    let run = sandbox.run(&Command {
        profile: Profile::Analysis,
        executable: &Executable::current()?,
        argv: &["proofmark".into(), "--version".into()],
        folder: &sandbox.folder()?,
        stdin: &[],
        limits: gcc::LIMITS,
    });
    match run {
        Ok(run) if run.ending == Ending::Exited(0) => Ok("it starts in the sandbox".into()),
        Ok(run) => Err(format!(
            "a confined copy of proofmark ended with {:?}; let every user read its libraries:\n{}",
            run.ending,
            String::from_utf8_lossy(&run.stderr)
        )
        .into()),
        Err(error @ SandboxError::Step { .. }) => {
            let path = env::current_exe()?;
            Err(format!("{error}\nhelp: run `chmod a+rx {}`", path.display()).into())
        }
        Err(error) => Err(error.into()),
    }
}

fn linker(runner: &Runner) -> Supply {
    match runner.gcc.linker() {
        "bfd" => Supply::Short(
            "gold does not work, so builds use the slower ld.bfd; install it, on Debian 13 as the \
             package `binutils-gold`"
                .into(),
        ),
        other => Supply::Met(format!("ld.{other}")),
    }
}

/// Checks a tool that only some assignments need.
fn optional(runner: &Runner, tool: Tool) -> Supply {
    let tried = || -> Tried {
        let path = runner.tools.get(tool)?.path.display();
        Ok(match tool {
            Tool::Clang => format!("{path}; {}", sanitizers(runner, Compiler::Clang)?),
            Tool::Make => {
                make::try_out(runner)?;
                format!("{path}; a first Makefile builds in the sandbox")
            }
        })
    };
    let setting = match tool {
        Tool::Clang => "compiler = \"clang\"",
        Tool::Make => "make",
    };
    match tried() {
        Ok(found) => Supply::Met(found),
        Err(error) => Supply::Short(format!(
            "assignments with `{setting}` cannot be graded: {error}"
        )),
    }
}

/// A program that reads the number `n`, and goes on with `rest`.
fn program(blobs: &dyn Blobs, rest: &str) -> Result<Files, Box<dyn Error>> {
    let source = format!(
        "#include <stdio.h>\n#include <stdlib.h>\n\
         int main(void) {{ int n; if (scanf(\"%d\", &n) != 1) return 1; {rest} return 0; }}\n"
    );
    Ok([("trial.c".into(), blobs.put(source.as_bytes())?)].into())
}

/// Each sanitizer must report a fault that only it can see, and neither may stop a sound run.
pub(crate) fn sanitizers(runner: &Runner, compiler: Compiler) -> Tried {
    let blobs: &dyn Blobs = &MemoryBlobs::default();
    let mut assignment = Assignment::default();
    assignment.settings.build.compiler = compiler;
    let context = JobContext::new(runner, blobs, blobs.put_json(&assignment)?)?;
    let (name, libraries, package) = match compiler {
        Compiler::Gcc => ("gcc", "libasan and libubsan", "`libgcc-N-dev` for gcc N"),
        Compiler::Clang => ("clang", "compiler-rt", "`libclang-rt-dev`"),
    };
    let faulty = "char *volatile block = calloc(1, 1); if (n == 1) free(block); \
                  printf(\"%d\", n * 2 + *block);";
    let built = context.build(&program(blobs, faulty)?, Variant::Sanitized)?;
    let binary = built.map_err(|failure| {
        format!(
            "{name} cannot build with the sanitizers; install its {libraries}, on Debian and \
             Ubuntu with the package {package}:\n{failure}"
        )
    })?;
    for (n, fault) in [
        ("0", None),
        ("1", Some("heap-use-after-free")),
        ("2147483647", Some("signed integer overflow")),
    ] {
        let (input, limits) = (Input::stdin(n), context.limits(Variant::Sanitized));
        let run = context.run(&binary, &input, limits)?;
        let stderr = String::from_utf8_lossy(&run.stderr);
        let (is_right, wrong) = match fault {
            Some(fault) => (stderr.contains(fault), format!("miss a {fault}")),
            None => (run.ending == Ending::Exited(0), "stop a sound run".into()),
        };
        if !is_right {
            return Err(format!(
                "the sanitizers {wrong}; lift any `ulimit -v`, or reinstall {name}'s {libraries}:\n{}",
                diagnostics::shortened(&stderr, 500)
            )
            .into());
        }
    }
    Ok("AddressSanitizer and UBSan each report a planted fault".into())
}

/// Proves two programs equal, which takes the solver: there are too many inputs to run.
fn analysis(runner: &Runner) -> Tried {
    let blobs: &dyn Blobs = &MemoryBlobs::default();
    let assignment = blobs.put_json(&Assignment {
        reference: program(blobs, r#"printf("%d\n", n > 0 ? n : -n);"#)?,
        grammar: Some(blobs.put(b"INT(-1000000000, 1000000000) NEWLINE")?),
        ..Assignment::default()
    })?;
    let unexpected = |outcome| {
        format!("a first proof failed; reinstall proofmark and Z3's library:\n{outcome:?}").into()
    };
    let inputs = false;
    let prepared = match runner
        .run(&Job::Prepare { assignment, inputs }, blobs)?
        .outcome
    {
        Outcome::Prepare(Preparation::Ready { prepared, .. }) => prepared,
        other => return Err(unexpected(other)),
    };
    let job = Job::Proof {
        subject: Subject {
            assignment,
            prepared,
            files: program(blobs, r#"if (n < 0) n = -n; printf("%d\n", n);"#)?,
        },
        methods: vec![Method::Unrolling],
        settled: None,
        artifacts: Default::default(),
    };
    match runner.run(&job, blobs)?.outcome {
        Outcome::Proof(proofs) if matches!(proofs.proof, Proof::Proved { .. }) => {
            Ok("a confined process proves two programs equal with Z3".into())
        }
        other => Err(unexpected(other)),
    }
}
