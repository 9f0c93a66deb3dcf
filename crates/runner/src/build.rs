//! Builds and preprocesses a set of files, in a folder that holds nothing else.
//!
//! The files keep their relative paths, and the teacher's lie under `provided/`, so a path in a
//! message or a line marker says whose file it is.

use std::io::ErrorKind;

use proofmark_course::{Files, SourceRule, is_header, is_source, readable};
use proofmark_plan::verdict::Build;
use proofmark_sandbox::{Ending, Folder, Run};

use crate::gcc::SUPPORT;
use crate::{Binary, JobError, Stage, Variant, Workbench, diagnostics, driver};

pub use proofmark_ir::PROVIDED_FOLDER;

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

/// What proofmark adds to a build.
#[derive(Clone, Debug, Default)]
pub struct Generated {
    /// By path. The `.c` files among them are compiled.
    pub files: Vec<(String, Vec<u8>)>,
    /// Text to append to the file of this path.
    pub endings: Vec<(String, String)>,
    /// They follow the assignment's.
    pub flags: Vec<String>,
}

/// One source after `gcc -E`, with its line markers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unit {
    pub path: String,
    pub text: Vec<u8>,
}

/// A folder that is ready for gcc.
pub(crate) struct Tree {
    pub folder: Folder,
    pub sources: Vec<String>,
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
        let mut flags = [self.flags(), generated.flags.clone()].concat();
        if variant == Variant::Sanitized {
            flags.extend(SANITIZER_FLAGS.iter().map(|&flag| flag.into()));
        }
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
        self.link(
            Tree { folder, sources },
            &["-std=gnu17".into(), "-O1".into()],
        )
    }

    /// Each source that a build compiles, under that build's flags: first those of `files`, then
    /// those of `provided/`.
    pub fn preprocess(&self, files: &Files) -> Result<Built<Vec<Unit>>, JobError> {
        let tree = match self.lay_out(files, &Generated::default())? {
            Ok(tree) => tree,
            Err(failure) => return Ok(Err(failure)),
        };
        let mut units = Vec::new();
        for (index, path) in tree.sources.into_iter().enumerate() {
            let source = harmless_name(&tree.folder, index, &path)?;
            // With `-g`, the first marker would otherwise name the temporary folder.
            let request = ["-E", "-fno-working-directory", "-x", "c", &source].map(String::from);
            match self.gcc(
                Stage::Preprocess,
                &tree.folder,
                &[self.flags(), request.into()].concat(),
            )? {
                Ok(run) => units.push(Unit {
                    path,
                    text: run.stdout,
                }),
                Err(failure) => return Ok(Err(failure)),
            }
        }
        Ok(Ok(units))
    }

    /// The paths of the sources that a build of `files` compiles, less those of `provided/`.
    pub fn sources(&self, files: &Files) -> Result<Vec<String>, JobError> {
        let rule =
            SourceRule::new(&self.assignment.settings.build.sources).map_err(JobError::internal)?;
        // The globs are for students' names; the teacher's own files need not match them.
        let is_teachers = *files == self.assignment.reference
            || files
                .iter()
                .all(|(path, digest)| self.assignment.alternatives.get(path) == Some(digest));
        let exempt = is_teachers && !files.keys().any(|path| rule.compiles(path));
        let compiled = |path: &&String| rule.compiles(path) || exempt && is_source(path);
        let own = files.keys().filter(|path| self.replacement(path).is_none());
        Ok(own.filter(compiled).cloned().collect())
    }

    pub(crate) fn flags(&self) -> Vec<String> {
        // `-iquote`, so that a student's `string.h` does not hide the system's.
        let ours = ["-iquote", ".", "-I", PROVIDED_FOLDER, "-fmax-errors=20"].map(String::from);
        [&ours[..], &self.assignment.settings.build.flags].concat()
    }

    /// The provided file that takes the place of a student's, in whichever folder that lies.
    pub(crate) fn replacement(&self, path: &str) -> Option<&String> {
        let provided = &self.assignment.provided;
        let name = path.rsplit('/').next()?;
        let same_name = || {
            provided
                .keys()
                .find(|other| other.rsplit('/').next() == Some(name))
        };
        provided
            .get_key_value(path)
            .map(|(same_path, _)| same_path)
            .or_else(same_name)
    }

    pub(crate) fn lay_out(
        &self,
        files: &Files,
        generated: &Generated,
    ) -> Result<Built<Tree>, JobError> {
        let provided = &self.assignment.provided;
        let mut sources = self.sources(files)?;
        let only_headers_are_asked =
            provided.keys().any(|path| is_source(path)) && files.keys().any(|path| is_header(path));
        if sources.is_empty() && !only_headers_are_asked {
            return Ok(Err(BuildFailure::Rejected(self.why_no_source(files))));
        }

        let mut contents = Vec::new();
        for (path, &digest) in files {
            let bytes = match self.replacement(path) {
                Some(provided) => {
                    let up = "../".repeat(path.matches('/').count());
                    format!("#include \"{up}{PROVIDED_FOLDER}/{provided}\"\n")
                        .into_bytes()
                        .into()
                }
                None => self.blobs.get(digest)?,
            };
            contents.push((path.clone(), bytes));
        }
        let own = contents.len();
        for (path, &digest) in provided {
            contents.push((format!("{PROVIDED_FOLDER}/{path}"), self.blobs.get(digest)?));
        }
        contents.extend(
            generated
                .files
                .iter()
                .map(|(path, bytes)| (path.clone(), bytes[..].into())),
        );
        let added = contents[own..].iter().map(|(path, _)| path.clone());
        sources.extend(added.filter(|path| is_source(path)));
        for (path, bytes) in &mut contents {
            if let Some((_, ending)) = generated.endings.iter().find(|(own, _)| own == path) {
                *bytes = [&bytes[..], ending.as_bytes()].concat().into();
            }
        }

        let folder = self.folder()?;
        for (path, bytes) in &contents {
            use ErrorKind::*;
            match folder.write(path, bytes) {
                Err(error)
                    if matches!(
                        error.kind(),
                        InvalidFilename | InvalidInput | AlreadyExists | IsADirectory
                    ) =>
                {
                    let path = diagnostics::shortened(&readable(path.as_bytes()), 100);
                    return Ok(Err(BuildFailure::Rejected(format!(
                        "`{path}` cannot be the name of a file; rename it"
                    ))));
                }
                written => written?,
            }
        }
        Ok(Ok(Tree { folder, sources }))
    }

    fn why_no_source(&self, files: &Files) -> String {
        let globs = &self.assignment.settings.build.sources;
        if let Some(path) = files
            .keys()
            .find(|path| is_source(path) && self.replacement(path).is_some())
        {
            format!("no C source is left, since the provided file of that name replaces `{path}`")
        } else if globs.is_empty() {
            "no C source: no file's name ends in `.c`".to_owned()
        } else {
            format!("no C source is named `{}`", globs.join("` or `"))
        }
    }

    fn link(&self, tree: Tree, flags: &[String]) -> Result<Built<Binary>, JobError> {
        let Tree { folder, sources } = tree;
        let sanitized = flags.iter().any(|flag| flag.starts_with("-fsanitize="));
        let (variant, stage) = if sanitized {
            (Variant::Sanitized, Stage::BuildSanitized)
        } else {
            (Variant::Plain, Stage::Build)
        };
        folder.write(SUPPORT, self.runner.gcc.support(variant))?;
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

/// gcc takes `-name` for an option and `@name` for a file of options, even after `./`, since it
/// hands the last part on to its own programs. Such a source is compiled through an `#include`.
pub(crate) fn harmless_name(folder: &Folder, index: usize, path: &str) -> Result<String, JobError> {
    if !path.split('/').any(|part| part.starts_with(['-', '@'])) {
        return Ok(path.to_owned());
    }
    let name = format!("proofmark-source-{index}.c");
    folder.write(&name, format!("#include \"{path}\"\n").as_bytes())?;
    Ok(name)
}
