//! Builds a set of files into a program.

mod linker_message;

use std::time::Duration;

use proofmark_model::settings::Compiler;
use proofmark_model::{Files, is_source};

use proofmark_sandbox::{Ending, Folder, Run};

use crate::gcc::LIMITS;
use crate::layout::{Source, Tree};
use crate::{
    Binary, BuildFailure, Built, Generated, JobContext, JobError, PROVIDED_FOLDER, Stage, Variant,
    diagnostics,
};
pub(crate) use linker_message::name_source;

const SANITIZER_FLAGS: &[&str] = &[
    "-w",
    // The teacher's flags may ask for it, and it excludes AddressSanitizer.
    "-fno-sanitize=thread",
    "-fsanitize=address,undefined,float-cast-overflow",
    "-fno-sanitize-recover=all",
    // Kernels with many bits of address randomisation load a movable program into shadow memory.
    "-no-pie",
];

/// The variant depends on the final flags, since the teacher's own flags can turn the sanitizers on.
pub(crate) fn kind_of_build(flags: &[String]) -> (Variant, Stage) {
    match flags.iter().any(|flag| flag.starts_with("-fsanitize=")) {
        true => (Variant::Sanitized, Stage::BuildSanitized),
        false => (Variant::Plain, Stage::Build),
    }
}

impl JobContext<'_> {
    /// Builds a submission, or the reference, as the assignment says.
    pub fn build(&self, files: &Files, variant: Variant) -> Result<Built<Binary>, JobError> {
        self.build_once(files, variant, &[])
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
    pub(crate) fn binary(&self, files: &Files) -> Result<Binary, JobError> {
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
        if let Some(suite) = &self.unit {
            return crate::unit::build(self, suite, files, &flags, generated);
        }
        let project = match self.project(files)? {
            Ok(project) => project,
            Err(failure) => return Ok(Err(failure)),
        };
        let is_plain = variant == Variant::Plain && *generated == Generated::default();
        match self.select(files, &project)? {
            (_, Some(binary)) if is_plain => Ok(Ok(binary)),
            (selection, _) => match self.write_tree(&project, &selection, generated)? {
                Ok(tree) => self.link(tree, &flags),
                Err(failure) => Ok(Err(failure)),
            },
        }
    }

    /// Builds one file of the teacher's, without the flags and the files that are meant for students.
    pub(crate) fn build_tool(&self, name: &str, source: &[u8]) -> Result<Built<Binary>, JobError> {
        let flags = self.runner.gcc.portable_flags(&["-O1".into()]);
        self.link(Tree::of_file(self.folder()?, name, source)?, &flags)
    }

    /// The flags of every call. A Makefile's are in the [`Tree`].
    pub(crate) fn flags(&self) -> Vec<String> {
        let build = &self.assignment.settings.build;
        match build.make {
            Some(_) => Vec::new(),
            None => self.flags_of(build.compiler, &build.flags),
        }
    }

    pub(crate) fn flags_of(&self, compiler: Compiler, stated: &[String]) -> Vec<String> {
        // `-iquote`, so that a student's `string.h` does not hide the system's.
        let ours = ["-iquote", ".", "-I", PROVIDED_FOLDER, "-fmax-errors=20"].map(String::from);
        [ours.into(), self.runner.portable_flags(compiler, stated)].concat()
    }

    fn link(&self, tree: Tree, flags: &[String]) -> Result<Built<Binary>, JobError> {
        if let Err(failure) = self.make_program(&tree, flags)? {
            let message = linker_message::explain(self, &tree, flags, failure.to_string())?;
            return Ok(Err(BuildFailure::Error(message)));
        }
        let no_program = "error: the compiler made no program; remove flags such as `-c` or `-E` from `[build] flags`";
        let binary = Binary::take(tree.folder, kind_of_build(flags).0)?;
        Ok(binary.ok_or_else(|| BuildFailure::Error(no_program.into())))
    }

    /// Links the program, and does not work out the reason for a failure.
    pub(crate) fn try_link(
        &self,
        tree: Tree,
        flags: &[String],
    ) -> Result<Option<Binary>, JobError> {
        Ok(match self.make_program(&tree, flags)? {
            Ok(_) => Binary::take(tree.folder, kind_of_build(flags).0)?,
            Err(_) => None,
        })
    }

    fn make_program(&self, tree: &Tree, flags: &[String]) -> Result<Built<Run>, JobError> {
        if tree.calls.is_some() {
            return self.compile_apart(tree, flags);
        }
        let sources: Vec<_> = tree.sources.iter().map(|it| it.argument.clone()).collect();
        self.link_files(tree, "c", &sources, flags)
    }

    /// Compiles each source with its own flags, and links the objects. Messages name the sources.
    fn compile_apart(&self, tree: &Tree, flags: &[String]) -> Result<Built<Run>, JobError> {
        let objects = self.reserve_names(tree)?;
        for (source, object) in tree.sources.iter().zip(&objects) {
            let request = ["-w", "-c", "-o", object, "-x", "c", &source.argument].map(String::from);
            let arguments = [tree.flags(&source.path), flags, &request].concat();
            if let Err(failure) = self.compile(kind_of_build(flags).1, tree, &arguments)? {
                return Ok(Err(failure));
            }
        }
        Ok(self
            .link_files(tree, "none", &objects, flags)?
            .map_err(|failure| {
                let named = tree.sources.iter().zip(&objects);
                BuildFailure::Error(
                    named.fold(failure.to_string(), |message, (source, object)| {
                        linker_message::name_source(&message, object, &source.path)
                    }),
                )
            }))
    }

    /// Creates the files that a build adds to a tree, and returns the names of the objects. `__has_include` then cannot
    /// tell the preprocessing from the build.
    pub(crate) fn reserve_names(&self, tree: &Tree) -> Result<Vec<String>, JobError> {
        self.runner
            .compiler(tree.compiler)?
            .furnish(&tree.folder, Variant::Plain)?;
        let objects = (0..tree.sources.len()).map(|index| format!("proofmark-object-{index}.o"));
        let objects: Vec<_> = objects.collect();
        for object in objects.iter().filter(|_| tree.calls.is_some()) {
            tree.folder.write(object, b"")?;
        }
        Ok(objects)
    }

    /// Links the program from files in `language`, as `-x` names it.
    pub(crate) fn link_files(
        &self,
        tree: &Tree,
        language: &str,
        files: &[String],
        flags: &[String],
    ) -> Result<Built<Run>, JobError> {
        let (variant, stage) = kind_of_build(flags);
        let compiler = self.runner.compiler(tree.compiler)?;
        compiler.furnish(&tree.folder, variant)?;
        let flags = [tree.link_flags(), flags].concat();
        self.compile(
            stage,
            tree,
            &compiler.link_arguments(language, files, &flags),
        )
    }

    /// Calls the compiler on one source, with the flags of its build and then `request`.
    pub(crate) fn compile_source(
        &self,
        stage: Stage,
        tree: &Tree,
        source: &Source,
        request: &[&str],
    ) -> Result<Built<Run>, JobError> {
        let rest = [request, &["-x", "c", &source.argument]].concat();
        let mut arguments = [tree.flags(&source.path), &self.flags()].concat();
        arguments.extend(rest.into_iter().map(String::from));
        self.compile(stage, tree, &arguments)
    }

    /// Calls the compiler on a tree, with a time limit that grows with the tree's size.
    pub(crate) fn compile(
        &self,
        stage: Stage,
        tree: &Tree,
        arguments: &[String],
    ) -> Result<Built<Run>, JobError> {
        self.compile_within(
            tree.compiler,
            tree.cpu_limit,
            stage,
            &tree.folder,
            arguments,
        )
    }

    /// Calls gcc, whichever compiler the assignment uses.
    pub(crate) fn gcc(
        &self,
        stage: Stage,
        folder: &Folder,
        arguments: &[String],
    ) -> Result<Built<Run>, JobError> {
        self.compile_within(Compiler::Gcc, LIMITS.cpu, stage, folder, arguments)
    }

    fn compile_within(
        &self,
        compiler: Compiler,
        cpu: Duration,
        stage: Stage,
        folder: &Folder,
        arguments: &[String],
    ) -> Result<Built<Run>, JobError> {
        let program = self.runner.compiler(compiler)?;
        let call = || {
            let run = program.run_within(cpu, &self.runner.sandbox, folder, arguments);
            run.inspect(|run| self.count(stage, run))
        };
        let mut run = call()?;
        // The disk may have been full between two of the sandbox's checks. A student can make gcc print the same words,
        // so they cause one retry and do not count as an outage.
        if diagnostics::mentions_a_full_disk(&run) {
            run = call()?;
        }
        if run.ending == Ending::Exited(0) {
            return Ok(Ok(run));
        }
        if !diagnostics::blames_the_machine(&run) {
            return Ok(Err(BuildFailure::Error(diagnostics::message(&run, cpu))));
        }
        Err(JobError::internal(format!(
            "{} cannot work: {}",
            compiler.name(),
            diagnostics::message(&run, cpu)
        )))
    }
}
