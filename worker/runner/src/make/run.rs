//! Runs make in the sandbox, with scripts on its `PATH` that log each call of a compiler or of `ar`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use proofmark_course::Assignment;
use proofmark_model::settings::Compiler;
use proofmark_model::{Blobs, Files, MemoryBlobs, is_header, is_makefile, is_source};
use proofmark_plan::Tool;
use proofmark_sandbox::{Command, Ending, Executable, Folder, Limits, Profile, Run};
use regex::bytes::Regex;

use super::calls::Log;
use super::placement::{Placed, Placement};
use super::recipe::Recipe;
use crate::layout::unusable_name;
use crate::{
    Binary, BuildFailure, Built, JobContext, JobError, Runner, Stage, Variant, diagnostics, gcc,
};

/// The folder that holds the program's files. The scripts and their log lie beside it.
pub(super) const WORK: &str = "work";
const SHELL: &str = "/bin/sh";
const PROCESSES: u32 = 64;
/// make may use this many times the CPU time of one call of the compiler.
const CPU_FACTOR: u32 = 2;
/// When every file was last changed, so that the order in which they are written makes none out of date.
const CHANGED: Duration = Duration::from_secs(crate::FIXED_TIME as u64);

/// A compiler's full path or its name with a version, which would get past the scripts.
static OTHER_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?m-u)(^|[\s=@])(?:/usr/local/bin/|/usr/bin/|/bin/)?(cc|gcc|clang|ar|ranlib)(?:-[0-9]+)?(\s|$)";
    Regex::new(pattern).expect("a valid pattern")
});

pub(super) struct Output {
    /// The error completes the sentence "The Makefile …".
    pub recipe: Result<Recipe, String>,
    /// The target, if it is a program.
    pub program: Option<Vec<u8>>,
}

pub(super) fn make(
    context: &JobContext,
    files: &Files,
    target: &str,
) -> Result<Built<Output>, JobError> {
    let Some(placement) = Placement::of(context, files) else {
        return Ok(Err(BuildFailure::Error(format!(
            "error: there is no Makefile; add one that builds `{target}`"
        ))));
    };
    let first = attempt(context, files, target, &placement)?;
    if let Err(failure) = &first
        && let Some(other) =
            placement.supplying(&failure.to_string(), target, &context.sources(files)?)
    {
        return attempt(context, files, target, &other);
    }
    Ok(first)
}

fn attempt(
    context: &JobContext,
    files: &Files,
    target: &str,
    placement: &Placement,
) -> Result<Built<Output>, JobError> {
    let target_path = proofmark_ir::normal_path(&format!("{}{target}", placement.folder));
    let mut placed = placement.files(context, files)?;
    // A target that was handed in would be up to date.
    placed.remove(&target_path);
    let mut texts = BTreeMap::new();
    for (path, file) in &placed {
        let text = context.source_text(file.digest)?;
        let is_read_by_make = is_makefile(path) || path.ends_with(".mk");
        texts.insert(
            path.clone(),
            if is_read_by_make {
                for_make(&text)
            } else {
                text
            },
        );
    }
    let folder = context.folder()?;
    for (path, text) in &texts {
        if let Err(error) = write_input(&folder, path, text) {
            return unusable_name(path, error).map(Err);
        }
    }
    write_tools(context, &folder, &placed)?;

    let mut argv = [
        "sh",
        "-c",
        include_str!("run.sh"),
        "sh",
        &placement.folder,
        &placement.makefile,
        target,
    ]
    .map(String::from)
    .to_vec();
    argv.extend(libraries(context, &placed, &texts));
    let limits = Limits {
        cpu: CPU_FACTOR * gcc::cpu_limit(texts.values().map(Vec::as_slice)),
        processes: PROCESSES,
        ..gcc::LIMITS
    };
    let command = Command {
        profile: Profile::Make,
        executable: &Executable::open(SHELL.as_ref())?,
        argv: &argv,
        folder: &folder,
        stdin: &[],
        limits,
    };
    let run = context.confine(Stage::Build, &command)?;
    let root = folder.path().canonicalize()?.display().to_string();
    if run.ending != Ending::Exited(0) {
        // The Makefile would work on a machine that has clang, so this is not its author's fault.
        if folder.read("lacks-clang")?.is_some() {
            context.runner.compiler(Compiler::Clang)?;
        }
        return Ok(Err(BuildFailure::Error(message(&run, &root, limits))));
    }

    let read = |name| {
        Ok::<_, JobError>(
            String::from_utf8_lossy(&folder.read(name)?.unwrap_or_default()).into_owned(),
        )
    };
    let compiler = context.assignment.settings.build.compiler;
    let log = Log::read(&root, compiler, &read("calls")?, &read("left")?);
    let recipe = match log.target(&target_path) {
        Ok(link) => Recipe::new(link, &log, &folder, placement, &placed, &texts)?,
        Err(cause) => Err(cause),
    };
    let mut program = folder.read(&format!("{WORK}/{target_path}"))?;
    if let Some(bytes) = &program
        && Binary::restore(context.folder()?, Variant::Plain, bytes).is_err()
    {
        program = None;
    }
    Ok(Ok(Output { recipe, program }))
}

/// make takes a byte order mark or a carriage return for a part of a name.
fn for_make(text: &[u8]) -> Vec<u8> {
    let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    let lines = text.split(|&byte| byte == b'\n');
    let lines: Vec<Cow<[u8]>> = lines
        .map(|line| OTHER_NAME.replace_all(line.strip_suffix(b"\r").unwrap_or(line), b"$1$2$3"))
        .collect();
    lines.join(&b'\n')
}

fn write_input(folder: &Folder, path: &str, text: &[u8]) -> std::io::Result<()> {
    let path = format!("{WORK}/{path}");
    match text.starts_with(b"#!") {
        true => folder.write_program(&path, text)?,
        false => folder.write(&path, text)?,
    }
    File::open(folder.path().join(path))?.set_modified(SystemTime::UNIX_EPOCH + CHANGED)
}

/// Writes the scripts, and the headers through which `#include <cs50.h>` finds a provided file.
fn write_tools(
    context: &JobContext,
    folder: &Folder,
    placed: &BTreeMap<String, Placed>,
) -> Result<(), JobError> {
    let runner = context.runner;
    let stated = context.assignment.settings.build.compiler;
    let logged = |real: &str| {
        format!(
            "#!{SHELL}\nreal() {{\n{real}\n}}\n{}",
            include_str!("tool.sh")
        )
    };
    let make = runner.tools.get(Tool::Make).map_err(JobError::internal)?;
    let scripts = [
        ("cc", logged(&compiler_call(runner, stated))),
        ("gcc", logged(&compiler_call(runner, Compiler::Gcc))),
        ("clang", logged(&compiler_call(runner, Compiler::Clang))),
        ("ar", logged(r#"PATH=${PATH#*:} ar "$@""#)),
        ("ranlib", logged(r#"PATH=${PATH#*:} ranlib "$@""#)),
        ("chmod", include_str!("chmod.sh").into()),
        (
            "make",
            format!("#!{SHELL}\nexec '{}' \"$@\"\n", make.path.display()),
        ),
    ];
    for (name, script) in scripts {
        folder.write_program(&format!("bin/{name}"), script.as_bytes())?;
    }
    for (path, file) in placed.iter().filter(|(path, _)| is_header(path)) {
        if let Some(name) = file.provided() {
            let up = "../".repeat(name.matches('/').count() + 1);
            folder.write(
                &format!("include/{name}"),
                format!("#include \"{up}{WORK}/{path}\"\n").as_bytes(),
            )?;
        }
    }
    Ok(())
}

/// The shell's command for a compiler, with the flags that make its releases agree.
fn compiler_call(runner: &Runner, compiler: Compiler) -> String {
    let path = match (compiler, runner.tools.get(Tool::Clang)) {
        (Compiler::Gcc, _) => runner.gcc.path().into(),
        (Compiler::Clang, Ok(clang)) => clang.path.display().to_string(),
        (Compiler::Clang, Err(_)) => return r#": >"$PROOFMARK/lacks-clang"; false"#.into(),
    };
    let lenient = runner.portable_flags(compiler, &[]).join(" ");
    let mut strict = runner.portable_flags(compiler, &["-pedantic-errors".into()]);
    strict.pop();
    let strict = strict.join(" ");
    let quiet = if compiler == Compiler::Clang {
        "-Qunused-arguments -fno-crash-diagnostics"
    } else {
        ""
    };
    format!(
        r#"case " $* " in *" -Werror "* | *" -pedantic-errors "*) set -- {strict} "$@" ;; *) set -- {lenient} "$@" ;; esac
'{path}' {quiet} "$@""#
    )
}

/// The name and the path of each provided source that a Makefile links with `-l`.
fn libraries(
    context: &JobContext,
    placed: &BTreeMap<String, Placed>,
    texts: &BTreeMap<String, Vec<u8>>,
) -> Vec<String> {
    let scripts = texts
        .iter()
        .filter(|(path, _)| !is_source(path) && !is_header(path));
    let words: Vec<_> = scripts
        .flat_map(|(_, text)| text.split(|byte| b" \t\n=".contains(byte)))
        .collect();
    let mut arguments = Vec::new();
    for (flag, source) in context.assignment.provided_libraries() {
        if words.contains(&flag.as_bytes())
            && let Some((path, _)) = placed.iter().find(|(_, it)| it.provided() == Some(&source))
        {
            arguments.extend([flag["-l".len()..].into(), path.clone()]);
        }
    }
    arguments
}

fn message(run: &Run, root: &str, limits: Limits) -> String {
    if !matches!(run.ending, Ending::Exited(_)) {
        // Which limit comes first depends on the machine, so the message names them all.
        return format!(
            "error: make takes more than {} s, {} MiB of memory or {} MiB of files; look for a command that never ends",
            limits.cpu.as_secs(),
            limits.memory_bytes >> 20,
            limits.disk_bytes >> 20,
        );
    }
    let stderr = String::from_utf8_lossy(&run.stderr).replace(&format!("{root}/{WORK}/"), "");
    let tidied = Run {
        stderr: stderr.replace(root, "").into(),
        ..run.clone()
    };
    diagnostics::message(&tidied, limits.cpu)
}

/// Builds a first program with a Makefile. The error says what went wrong.
pub(crate) fn try_out(runner: &Runner) -> Result<(), JobError> {
    let blobs: &dyn Blobs = &MemoryBlobs::default();
    let mut assignment = Assignment::default();
    assignment.settings.build.make = Some("first".into());
    let context = JobContext::new(runner, blobs, blobs.put_json(&assignment)?)?;
    let files = [
        ("Makefile".into(), blobs.put(b"first: first.o\n")?),
        (
            "first.c".into(),
            blobs.put(b"int main(void) { return 0; }\n")?,
        ),
    ];
    let output = make(&context, &files.into(), "first")?.map_err(JobError::internal)?;
    let unfollowed = |cause| JobError::internal(format!("a first Makefile {cause}"));
    output.recipe.map(drop).map_err(unfollowed)
}
