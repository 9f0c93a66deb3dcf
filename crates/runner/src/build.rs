//! Builds a set of files into a program.

use proofmark_course::{Files, is_source};
use proofmark_plan::verdict::Build;
use proofmark_sandbox::{Ending, Folder, Run};

use crate::layout::{Tree, harmless_name};
use crate::{
    Binary, Generated, JobError, PROVIDED_FOLDER, Stage, Variant, Workbench, diagnostics, driver,
};

const SANITIZER_FLAGS: &[&str] = &[
    "-w",
    "-fsanitize=address,undefined,float-cast-overflow",
    "-fno-sanitize-recover=all",
    // Kernels with many bits of address randomisation load a movable program into shadow memory.
    "-no-pie",
];

/// The fault of whoever wrote the files.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BuildFailure {
    #[error("{0}")]
    Error(String),
    #[error("{0}")]
    Rejected(String),
}

pub type Built<T> = Result<T, BuildFailure>;

impl From<BuildFailure> for Build {
    fn from(failure: BuildFailure) -> Self {
        match failure {
            BuildFailure::Error(message) => Self::Error { message },
            BuildFailure::Rejected(message) => Self::Rejected { message },
        }
    }
}

impl Workbench<'_> {
    /// Builds a submission, or the reference, as the assignment says.
    pub fn build(&self, files: &Files, variant: Variant) -> Result<Built<Binary>, JobError> {
        driver::build(self, files, variant, &[])
    }

    /// Each model solution of `alternatives/` by its name, with the headers that lie beside it.
    pub(crate) fn alternatives(&self) -> impl Iterator<Item = (&str, Files)> {
        let all = &self.assignment.alternatives;
        all.keys().filter(|name| is_source(name)).map(|name| {
            let mut files = all.clone();
            files.retain(|other, _| other == name || !is_source(other));
            (name.as_str(), files)
        })
    }

    /// The plain build of a submission that the `test` job has built.
    pub(crate) fn rebuild(&self, files: &Files) -> Result<Binary, JobError> {
        self.build(files, Variant::Plain)?.map_err(|failure| {
            JobError::internal(format!(
                "a submission that built no longer does:\n{failure}"
            ))
        })
    }

    pub fn build_with(
        &self,
        files: &Files,
        variant: Variant,
        generated: &Generated,
    ) -> Result<Built<Binary>, JobError> {
        let mut flags = self.flags();
        if variant == Variant::Sanitized {
            flags.extend(SANITIZER_FLAGS.iter().map(|&flag| flag.into()));
        }
        // These come last, so that they can turn a sanitizer off again.
        flags.extend(generated.flags.iter().cloned());
        match self.lay_out(files, generated)? {
            Ok(tree) => self.link(tree, &flags),
            Err(failure) => Ok(Err(failure)),
        }
    }

    /// Builds one file of the teacher's, free of the flags and the files that are meant for students.
    pub(crate) fn build_tool(&self, name: &str, source: &[u8]) -> Result<Built<Binary>, JobError> {
        let folder = self.folder()?;
        folder.write(name, source)?;
        let sources = vec![name.to_owned()];
        let flags = self.runner.gcc.portable_flags(&["-O1".into()]);
        self.link(Tree { folder, sources }, &flags)
    }

    pub(crate) fn flags(&self) -> Vec<String> {
        // `-iquote`, so that a student's `string.h` does not hide the system's.
        let ours = ["-iquote", ".", "-I", PROVIDED_FOLDER, "-fmax-errors=20"].map(String::from);
        let stated = &self.assignment.settings.build.flags;
        [ours.into(), self.runner.gcc.portable_flags(stated)].concat()
    }

    fn link(&self, tree: Tree, flags: &[String]) -> Result<Built<Binary>, JobError> {
        let Tree { folder, sources } = tree;
        let sanitized = flags.iter().any(|flag| flag.starts_with("-fsanitize="));
        let (variant, stage) = if sanitized {
            (Variant::Sanitized, Stage::BuildSanitized)
        } else {
            (Variant::Plain, Stage::Build)
        };
        self.runner.gcc.furnish(&folder, variant)?;
        let named = sources
            .iter()
            .enumerate()
            .map(|(index, path)| harmless_name(&folder, index, path));
        let arguments = self
            .runner
            .gcc
            .link_arguments(&named.collect::<Result<Vec<_>, _>>()?, flags);
        if let Err(failure) = self.gcc(stage, &folder, &arguments)? {
            return Ok(Err(failure));
        }
        let no_program =
            "error: gcc made no program; remove flags such as `-c` or `-E` from `[build] flags`";
        Ok(Binary::take(folder, variant)?.ok_or_else(|| BuildFailure::Error(no_program.into())))
    }

    pub(crate) fn gcc(
        &self,
        stage: Stage,
        folder: &Folder,
        arguments: &[String],
    ) -> Result<Built<Run>, JobError> {
        let call = || {
            let run = self.runner.gcc.run(&self.runner.sandbox, folder, arguments);
            run.inspect(|run| self.count(stage, run))
        };
        let mut run = call()?;
        // The disk may have been full between two of the sandbox's looks. A student can write these
        // words as well, so they earn one more call and no outage.
        if diagnostics::mentions_a_full_disk(&run) {
            run = call()?;
        }
        if run.ending == Ending::Exited(0) {
            return Ok(Ok(run));
        }
        if !diagnostics::blames_the_machine(&run) {
            return Ok(Err(BuildFailure::Error(diagnostics::message(&run))));
        }
        Err(JobError::internal(format!(
            "gcc cannot work: {}",
            diagnostics::message(&run)
        )))
    }
}
