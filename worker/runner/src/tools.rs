//! Finds clang and make, which a machine needs only for the assignments that ask for them.
//!
//! Their versions are part of the toolchain, so they are read at startup. clang is set up when a job first uses it.

use std::path::PathBuf;
use std::sync::OnceLock;

use proofmark_model::settings::Compiler;
use proofmark_plan::Tool;
use proofmark_sandbox::{Command, Ending, Executable, Profile, Sandbox};

use crate::gcc::{self, CompilerDriver};
use crate::{JobContext, JobError, Runner};

pub(crate) struct Installed {
    pub path: PathBuf,
    /// The first line of its `--version`.
    banner: String,
}

pub(crate) struct Tools {
    /// Each tool, or why it cannot be used.
    clang: Result<Installed, String>,
    make: Result<Installed, String>,
    ready_clang: OnceLock<CompilerDriver>,
}

impl Tools {
    pub fn find(sandbox: &Sandbox) -> Self {
        Self {
            clang: Installed::find(sandbox, Tool::Clang),
            make: Installed::find(sandbox, Tool::Make),
            ready_clang: OnceLock::new(),
        }
    }

    /// The error says what is wrong, and what to do.
    pub fn get(&self, tool: Tool) -> Result<&Installed, &str> {
        let found = match tool {
            Tool::Clang => &self.clang,
            Tool::Make => &self.make,
        };
        found.as_ref().map_err(String::as_str)
    }

    /// The end of the toolchain's description.
    pub fn entries(&self) -> String {
        let entry = |tool: Tool| Some(tool.entry(&format!("({})", self.get(tool).ok()?.banner)));
        [Tool::Clang, Tool::Make]
            .into_iter()
            .filter_map(entry)
            .collect()
    }
}

impl Installed {
    fn find(sandbox: &Sandbox, tool: Tool) -> Result<Self, String> {
        let name = tool.name();
        let packages = match tool {
            Tool::Clang => "the packages `clang` and `libclang-rt-dev`",
            Tool::Make => "the package `make`",
        };
        let path = gcc::find_program(name).ok_or_else(|| {
            format!("{name} is not on the PATH; install it, on Debian and Ubuntu as {packages}")
        })?;
        let ask = || {
            sandbox.run(&Command {
                profile: Profile::Compiler,
                executable: &Executable::open(&path)?,
                argv: &[path.display().to_string(), "--version".into()],
                folder: &sandbox.folder()?,
                stdin: &[],
                limits: gcc::LIMITS,
            })
        };
        match ask() {
            Ok(run) if run.ending == Ending::Exited(0) => {
                let text = String::from_utf8_lossy(&run.stdout);
                let banner = text.lines().next().unwrap_or_default().into();
                Ok(Self { path, banner })
            }
            _ => Err(format!(
                "{} does not start in the sandbox; install {name} under /usr, or under the same prefix as gcc",
                path.display()
            )),
        }
    }

    /// The first number in its version.
    fn major_version(&self) -> u32 {
        let mut words = self.banner.split(' ');
        let major = words.find_map(|word| word.split_once('.')?.0.parse().ok());
        major.unwrap_or_default()
    }
}

impl JobContext<'_> {
    /// Why this machine cannot build the assignment, if it cannot.
    pub(crate) fn missing_tool(&self) -> Option<String> {
        let mut needed = Tool::needed_by(&self.assignment.settings.build).into_iter();
        let cause = needed.find_map(|tool| self.runner.tools.get(tool).err())?;
        Some(format!(
            "the grading machine lacks what `[build]` asks for: {cause}"
        ))
    }
}

impl Runner {
    pub(crate) fn compiler(&self, compiler: Compiler) -> Result<&CompilerDriver, JobError> {
        if compiler == Compiler::Gcc {
            return Ok(&self.gcc);
        }
        if let Some(clang) = self.tools.ready_clang.get() {
            return Ok(clang);
        }
        let installed = self.tools.get(Tool::Clang).map_err(JobError::internal)?;
        let clang = CompilerDriver::new(&self.sandbox, compiler, &installed.path)?;
        Ok(self.tools.ready_clang.get_or_init(|| clang))
    }

    /// The flags that make this compiler read `stated` as its other supported releases do.
    pub(crate) fn portable_flags(&self, compiler: Compiler, stated: &[String]) -> Vec<String> {
        match compiler {
            Compiler::Gcc => self.gcc.portable_flags(stated),
            Compiler::Clang => {
                let installed = self.tools.get(Tool::Clang);
                gcc::clang::for_version(installed.map_or(0, Installed::major_version), stated)
            }
        }
    }
}
