//! Finds a C compiler, tests it, and calls it in the sandbox.

pub(crate) mod clang;
mod flags;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use proofmark_model::settings::Compiler;
use proofmark_sandbox::{
    Command, Ending, Executable, Folder, Limits, MAX_DISK_BYTES, Profile, REFUSAL_DESCRIPTOR, Run,
    Sandbox, SandboxError,
};

use crate::{CHILD_MEMORY_MIB, StartError};

/// What `time()` returns in every program: 2024-01-01 12:00:00 UTC.
pub const FIXED_TIME: i64 = 1_704_110_400;

pub(crate) const LIMITS: Limits = Limits {
    cpu: Duration::from_secs(10),
    memory_bytes: CHILD_MEMORY_MIB << 20,
    output_bytes: 32 << 20,
    disk_bytes: MAX_DISK_BYTES,
    processes: 1,
};

/// gcc needs about a second for each thousand dense lines, and more within one huge function.
const CPU_PER_THOUSAND_LINES: Duration = Duration::from_secs(5);
const MOST_CPU: Duration = Duration::from_secs(180);

/// The CPU time for one call of gcc on these files.
pub(crate) fn cpu_limit<'a>(files: impl IntoIterator<Item = &'a [u8]>) -> Duration {
    let lines = files
        .into_iter()
        .flat_map(|text| text.split(|byte| b"\r\n".contains(byte)));
    let lines = lines.filter(|line| !line.trim_ascii().is_empty()).count();
    MOST_CPU.min(LIMITS.cpu + CPU_PER_THOUSAND_LINES * (lines / 1000) as u32)
}

/// The names of the linked program and of the compiled `support.c`, in a build's folder.
pub(crate) const PROGRAM: &str = "proofmark-program";
const SUPPORT: &str = "proofmark-support.o";

/// gold lists every folder that it searches, as often as it is named, so it gets only those of [`SPECS`]. Mapping
/// the whole of libc costs more than reading the parts that it needs. Together these save a third of a link.
const GOLD: &[&str] = &[
    "-fuse-ld=gold",
    "-specs",
    SPECS,
    "-Wl,-nostdlib,--no-map-whole-files",
];
/// clang reads no specs.
const GOLD_FOR_CLANG: &[&str] = &["-fuse-ld=gold", "-Wl,--no-map-whole-files"];
const BFD: &[&str] = &["-fuse-ld=bfd"];
/// The prefixes of flags that need another linker or other library folders.
const NOT_FOR_GOLD: &[&str] = &[
    "-static-pie",
    "-fuse-ld=",
    "-m32",
    "-mx32",
    "-B",
    "--sysroot",
    "-specs",
];
/// A file that names each of gcc's folders of libraries once.
const SPECS: &str = "proofmark-specs";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    Plain,
    /// Built with AddressSanitizer and UBSan. The first fault is reported on standard error, and aborts the program.
    Sanitized,
}

/// gcc or clang, ready to build.
pub(crate) struct CompilerDriver {
    compiler: Compiler,
    path: String,
    executable: Executable,
    version: String,
    major_version: u32,
    linker: &'static str,
    /// `support.c`, compiled for each variant.
    support: [Vec<u8>; 2],
    specs: String,
    /// The folder of clang's sanitizer libraries, which the loader does not search.
    runtime_folder: Option<String>,
}

pub(crate) fn find() -> Result<PathBuf, StartError> {
    find_program("gcc").ok_or(StartError::NoCompiler)
}

/// Finds the real program, following links and skipping wrappers such as ccache, which cannot work in the sandbox.
pub(crate) fn find_program(wanted: &str) -> Option<PathBuf> {
    let search = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&search)
        .chain(["/usr/bin".into()])
        .filter_map(|folder| fs::canonicalize(folder.join(wanted)).ok())
        .find(|path| {
            path.file_name()
                .is_some_and(|name| name.to_string_lossy().contains(wanted))
        })
}

/// `/usr` for `/usr/bin/gcc`.
pub(crate) fn prefix(gcc: &Path) -> &Path {
    gcc.ancestors().nth(2).unwrap_or(Path::new("/usr"))
}

impl CompilerDriver {
    pub fn new(sandbox: &Sandbox, compiler: Compiler, path: &Path) -> Result<Self, StartError> {
        let mut gcc = Self {
            compiler,
            runtime_folder: None,
            path: path.display().to_string(),
            executable: Executable::open(path)?,
            version: String::new(),
            major_version: 0,
            linker: "gold",
            support: Default::default(),
            specs: String::new(),
        };
        let folder = sandbox.folder()?;
        let number = succeeded(gcc.run(sandbox, &folder, &["-dumpversion"])?)?.stdout;
        let number = String::from_utf8_lossy(&number);
        let major = number.split(|c: char| !c.is_ascii_digit()).next();
        gcc.major_version = major
            .and_then(|major| major.parse().ok())
            .ok_or_else(|| StartError::Compiler(format!("it gives its version as `{number}`")))?;
        folder.write("support.c", include_bytes!("support.c"))?;
        let time = format!("-DFIXED_TIME={FIXED_TIME}");
        let refusals = format!("-DREFUSAL_DESCRIPTOR={REFUSAL_DESCRIPTOR}");
        for (variant, switch) in [
            (Variant::Sanitized, "-DSANITIZED"),
            (Variant::Plain, "-USANITIZED"),
        ] {
            let arguments = [
                "-c",
                "-std=gnu17",
                "-O1",
                "-fPIC",
                &time,
                &refusals,
                switch,
                "support.c",
                "-o",
                SUPPORT,
            ];
            succeeded(gcc.run(sandbox, &folder, &arguments)?)?;
            gcc.support[variant as usize] = fs::read(folder.path().join(SUPPORT))?;
        }
        let search = succeeded(gcc.run(sandbox, &folder, &["-print-search-dirs"])?)?.stdout;
        gcc.specs = specs(&String::from_utf8_lossy(&search));
        if compiler == Compiler::Clang {
            let printed = gcc.run(sandbox, &folder, &["-print-runtime-dir"])?.stdout;
            gcc.runtime_folder = Some(String::from_utf8_lossy(&printed).trim().into());
        }
        // gold links faster, but newer systems no longer ship it.
        let glibc = match gcc.try_out(sandbox, &folder) {
            Err(StartError::Compiler(_)) => {
                gcc.linker = "bfd";
                gcc.try_out(sandbox, &folder)?
            }
            tried => tried?,
        };
        let banner = succeeded(gcc.run(sandbox, &folder, &["--version"])?)?.stdout;
        let banner = String::from_utf8_lossy(&banner);
        let release = banner
            .lines()
            .next()
            .and_then(|line| line.split_once(' '))
            .unwrap_or_default()
            .1;
        gcc.version = format!(
            "{} {release} for {} with ld.{} and glibc {glibc}",
            compiler.name(),
            env::consts::ARCH,
            gcc.linker
        );
        Ok(gcc)
    }

    pub fn version(&self) -> &str {
        &self.version
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn linker(&self) -> &str {
        self.linker
    }

    /// The flags that make this gcc read `stated` as every supported release does.
    pub fn portable_flags(&self, stated: &[String]) -> Vec<String> {
        flags::for_version(self.major_version, stated)
    }

    /// Adds the files that [`Self::link_arguments`] name.
    pub fn furnish(&self, folder: &Folder, variant: Variant) -> io::Result<()> {
        folder.write(SUPPORT, &self.support[variant as usize])?;
        folder.write(SPECS, self.specs.as_bytes())
    }

    /// The arguments that link [`PROGRAM`] from [`SUPPORT`] and files in `language`, as `-x` names it.
    pub fn link_arguments(
        &self,
        language: &str,
        sources: &[String],
        flags: &[String],
    ) -> Vec<String> {
        let rules_gold_out =
            |flag: &String| NOT_FOR_GOLD.iter().any(|start| flag.starts_with(start));
        let linker = match self.compiler {
            _ if self.linker != "gold" || flags.iter().any(rules_gold_out) => BFD,
            Compiler::Gcc => GOLD,
            Compiler::Clang => GOLD_FOR_CLANG,
        };
        let ours = ["-fno-use-linker-plugin", SUPPORT, "-x", language];
        let before = linker.iter().chain(&ours);
        let mut before: Vec<_> = before.map(|&word| word.to_owned()).collect();
        // A shared runtime, as gcc's is, links faster and lets `support.c` replace its options.
        let is_sanitized = flags.iter().any(|flag| flag.starts_with("-fsanitize="));
        if let (Some(folder), true) = (&self.runtime_folder, is_sanitized) {
            before.extend(["-shared-libsan".into(), format!("-Wl,-rpath,{folder}")]);
        }
        let after = ["-lm", "-o", PROGRAM].map(String::from);
        // The flags follow the sources, since a library resolves only the symbols of what precedes it.
        [
            &before,
            sources,
            &["-x".into(), "none".into()],
            flags,
            &after,
        ]
        .concat()
    }

    fn run(
        &self,
        sandbox: &Sandbox,
        folder: &Folder,
        arguments: &[impl AsRef<str>],
    ) -> Result<Run, SandboxError> {
        self.run_within(LIMITS.cpu, sandbox, folder, arguments)
    }

    pub fn run_within(
        &self,
        cpu: Duration,
        sandbox: &Sandbox,
        folder: &Folder,
        arguments: &[impl AsRef<str>],
    ) -> Result<Run, SandboxError> {
        let arguments = arguments
            .iter()
            .map(|argument| argument.as_ref().to_owned());
        let arguments = match self.compiler {
            Compiler::Gcc => arguments.collect(),
            Compiler::Clang => clang::translate(arguments),
        };
        sandbox.run(&Command {
            profile: Profile::Compiler,
            executable: &self.executable,
            argv: &[self.path.clone()]
                .into_iter()
                .chain(arguments)
                .collect::<Vec<_>>(),
            folder,
            stdin: &[],
            limits: Limits { cpu, ..LIMITS },
        })
    }

    /// Builds and runs a first program, and returns the version of the glibc that it runs on.
    fn try_out(&self, sandbox: &Sandbox, folder: &Folder) -> Result<String, StartError> {
        let source = format!(
            "#include <gnu/libc-version.h>\n#include <stdio.h>\n#include <time.h>\n\
             int main(void) {{ fputs(gnu_get_libc_version(), stdout); return time(0) != {FIXED_TIME}; }}\n"
        );
        folder.write("first.c", source.as_bytes())?;
        self.furnish(folder, Variant::Plain)?;
        succeeded(self.run(
            sandbox,
            folder,
            &self.link_arguments("c", &["first.c".into()], &[]),
        )?)?;
        let missing = || StartError::Compiler("the linker left no program".into());
        let run = sandbox.run(&Command {
            profile: Profile::Program,
            executable: &folder.executable(PROGRAM)?.ok_or_else(missing)?,
            argv: &["first".into()],
            folder,
            stdin: &[],
            limits: LIMITS,
        })?;
        Ok(String::from_utf8_lossy(&succeeded(run)?.stdout).into())
    }
}

/// Builds the specs file from the output of `gcc -print-search-dirs`. `link_libgcc` is the part of gcc's link command
/// that holds the `-L`s.
fn specs(search: &str) -> String {
    let listed = search
        .lines()
        .find_map(|line| line.strip_prefix("libraries: ="));
    let mut options = Vec::new();
    for folder in env::split_paths(listed.unwrap_or_default()).flat_map(fs::canonicalize) {
        let option = format!("-L{}", folder.display());
        options.extend((!options.contains(&option)).then_some(option));
    }
    format!("*link_libgcc:\n{}\n\n", options.join(" "))
}

fn succeeded(run: Run) -> Result<Run, StartError> {
    if run.ending == Ending::Exited(0) {
        return Ok(run);
    }
    let stderr = String::from_utf8_lossy(&run.stderr);
    Err(StartError::Compiler(format!(
        "{stderr}it ended with {:?}",
        run.ending
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_folder_that_exists_is_named_once_and_in_its_order() {
        let search = "programs: =/dev\nlibraries: =/proc/:/absent/:/usr/:/usr/../proc/\n";
        assert_eq!(specs(search), "*link_libgcc:\n-L/proc -L/usr\n\n");
    }
}
