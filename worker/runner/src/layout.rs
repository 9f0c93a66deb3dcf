//! Lays a set of files out for gcc, in a folder that holds nothing else.
//!
//! The files keep their relative paths, and the teacher's lie under `provided/`, so a path in a
//! message or a line marker says whose file it is.

mod encoding;
mod includes;
mod linking;
mod made;
mod names;
mod notes;
mod selection;
mod symbols;
mod unit;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::rc::Rc;
use std::time::Duration;

use proofmark_model::settings::Compiler;
use proofmark_model::{Digest, Files, SourceRule, is_header, is_source, readable};

use proofmark_sandbox::Folder;

use crate::{BuildFailure, Built, JobContext, JobError, PROVIDED_FOLDER, diagnostics, gcc};
use includes::Resolver;
use made::Calls;
use names::shared_folders;
pub(crate) use names::{base_name, listed};
use selection::Selection;
pub(crate) use symbols::{linkage, words};
pub(crate) use unit::defined_functions;

/// What proofmark adds to a build.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Generated {
    /// Extra files, as paths and contents. The `.c` files among them are compiled.
    pub files: Vec<(String, Vec<u8>)>,
    /// Text to append to the file of this path.
    pub endings: Vec<(String, String)>,
    /// Extra flags, which follow the assignment's.
    pub flags: Vec<String>,
}

/// The text of each file, by its path.
type Contents = BTreeMap<String, Vec<u8>>;

/// A set of files with the provided ones, as gcc is to read them.
#[derive(Default)]
pub(crate) struct Project {
    contents: Contents,
    /// The sources that may be compiled. The first `own_sources` are not provided ones.
    sources: Vec<String>,
    own_sources: usize,
    /// For each file, the files that it includes.
    includes: BTreeMap<String, BTreeSet<String>>,
    /// For each file, a sentence for each `#include` that could mean several files.
    guesses: BTreeMap<String, Vec<String>>,
    calls: Option<Rc<Calls>>,
}

/// The text with which the file `path` stands for the file `other`.
pub(crate) fn include_of(path: &str, other: &str) -> Vec<u8> {
    let up = "../".repeat(path.matches('/').count());
    format!("#include \"{up}{other}\"\n").into_bytes()
}

/// The failure for a file that could not be written, if its name is the cause.
pub(crate) fn unusable_name(path: &str, error: io::Error) -> Result<BuildFailure, JobError> {
    use ErrorKind::*;
    if !matches!(
        error.kind(),
        InvalidFilename | InvalidInput | AlreadyExists | IsADirectory
    ) {
        return Err(error.into());
    }
    let path = diagnostics::shortened(&readable(path.as_bytes()), 100);
    Ok(BuildFailure::Rejected(format!(
        "`{path}` cannot be the name of a file; rename it"
    )))
}

impl Project {
    pub fn text(&self, path: &str) -> &[u8] {
        &self.contents[path]
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.contents.keys()
    }

    /// The files that these include, directly or not.
    pub fn included_by<'p>(&self, paths: impl IntoIterator<Item = &'p String>) -> BTreeSet<&str> {
        let direct = |path: &String| self.includes.get(path).into_iter().flatten();
        let mut pending: Vec<_> = paths.into_iter().flat_map(direct).collect();
        let mut found = BTreeSet::new();
        while let Some(path) = pending.pop() {
            if found.insert(path.as_str()) {
                pending.extend(direct(path));
            }
        }
        found
    }
}

/// A folder that is ready for gcc.
pub(crate) struct Tree {
    pub folder: Folder,
    pub compiler: Compiler,
    /// With a Makefile, the flags of each source and of the link.
    pub calls: Option<Rc<Calls>>,
    pub sources: Vec<Source>,
    /// The CPU limit for each call of gcc.
    pub cpu_limit: Duration,
    /// gcc's message about a source that is left out and does not compile.
    pub error_elsewhere: Option<String>,
}

pub(crate) struct Source {
    pub path: String,
    /// What to give gcc in order to compile it.
    pub argument: String,
}

impl Tree {
    /// The Makefile's flags for a source. They go before those of [`JobContext::flags`].
    pub fn flags(&self, path: &str) -> &[String] {
        self.calls.as_ref().map_or(&[], |it| &it.flags(path).passed)
    }

    pub fn link_flags(&self) -> &[String] {
        self.calls.as_ref().map_or(&[], |it| &it.link_flags)
    }

    /// One source, which is compiled as it is.
    pub fn of_file(folder: Folder, path: &str, text: &[u8]) -> Result<Self, JobError> {
        folder.write(path, text)?;
        Ok(Self {
            sources: vec![Source::new(&folder, 0, path, &[])?],
            folder,
            compiler: Compiler::Gcc,
            calls: None,
            cpu_limit: gcc::cpu_limit([text]),
            error_elsewhere: None,
        })
    }
}

impl Source {
    /// A source is compiled through an `#include` if another replaces some of its functions, which become weak.
    ///
    /// So is one with a name such as `-name` or `@name`. gcc takes these for an option and a file of options, even
    /// after `./`, since it hands the last part on to its own programs.
    fn new(
        folder: &Folder,
        index: usize,
        path: &str,
        replaced_functions: &[String],
    ) -> Result<Self, JobError> {
        let mut argument = path.to_owned();
        if !replaced_functions.is_empty() || path.split('/').any(|it| it.starts_with(['-', '@'])) {
            argument = format!("proofmark-source-{index}.c");
            let weak = |name| format!("#pragma weak {name}\n");
            let pragmas: String = replaced_functions.iter().map(weak).collect();
            let text = format!("{pragmas}#include \"{path}\"\n");
            folder.write(&argument, text.as_bytes())?;
        }
        let path = path.to_owned();
        Ok(Self { path, argument })
    }
}

impl JobContext<'_> {
    /// The paths of the sources that a build of `files` may compile, less those of `provided/`.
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

    /// The provided file that replaces this file of the student's, whichever folder either is in.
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
        let project = match self.project(files)? {
            Ok(project) => project,
            Err(failure) => return Ok(Err(failure)),
        };
        let (selection, _) = self.select(files, &project)?;
        self.write_tree(&project, &selection, generated)
    }

    pub(crate) fn project(&self, files: &Files) -> Result<Built<Project>, JobError> {
        let provided = &self.assignment.provided;
        let mut sources = self.sources(files)?;
        let only_headers_are_asked =
            provided.keys().any(|path| is_source(path)) && files.keys().any(|path| is_header(path));
        if sources.is_empty() && !only_headers_are_asked {
            return Ok(Err(BuildFailure::Rejected(self.why_no_source(files))));
        }
        let own_sources = sources.len();
        let text = |digest| self.source_text(digest);
        let (mut contents, mut replaced) = (Contents::new(), BTreeSet::new());
        for (path, &digest) in files {
            let text = match self.replacement(path) {
                Some(provided) => {
                    replaced.insert(path.as_str());
                    include_of(path, &format!("{PROVIDED_FOLDER}/{provided}"))
                }
                None => text(digest)?,
            };
            contents.insert(path.clone(), text);
        }
        for (path, &digest) in provided {
            let path = format!("{PROVIDED_FOLDER}/{path}");
            sources.extend(is_source(&path).then(|| path.clone()));
            contents.insert(path, text(digest)?);
        }
        if let Some(made) = self.made(files)? {
            return Ok(made.and_then(|made| match made.recipe() {
                Ok(recipe) => Ok(self.made_project(recipe, contents)),
                Err(cause) => Err(BuildFailure::Error(format!("error: {cause}"))),
            }));
        }

        let resolver = Resolver {
            contents: &contents,
            replaced: &replaced,
            flags: &self.assignment.settings.build.flags,
        };
        let mut project = Project {
            sources,
            own_sources,
            ..Project::default()
        };
        for path in contents.keys() {
            let resolved = resolver.resolve(path);
            project.contents.insert(path.clone(), resolved.text);
            project.includes.insert(path.clone(), resolved.included);
            project.guesses.insert(path.clone(), resolved.guesses);
        }
        Ok(Ok(project))
    }

    /// A saved file as gcc is to read it.
    pub(crate) fn source_text(&self, digest: Digest) -> Result<Vec<u8>, JobError> {
        let saved = self.blobs.get(digest)?;
        let text = encoding::without_end_of_file_mark(&saved);
        Ok(encoding::without_false_backslashes(text).unwrap_or_else(|| text.to_vec()))
    }

    pub(crate) fn write_tree(
        &self,
        project: &Project,
        selection: &Selection,
        generated: &Generated,
    ) -> Result<Built<Tree>, JobError> {
        let folder = self.folder()?;
        let added = generated.files.iter().map(|(path, text)| (path, text));
        for (path, text) in project.contents.iter().chain(added) {
            let ending = generated.endings.iter().find(|(own, _)| own == path);
            let ending = ending.map_or("", |(_, ending)| ending);
            if let Err(error) = folder.write(path, &[&text[..], ending.as_bytes()].concat()) {
                return unusable_name(path, error).map(Err);
            }
        }
        let added = generated.files.iter().map(|(path, _)| path);
        let paths = (selection.sources.iter()).chain(added.filter(|path| is_source(path)));
        let sources = paths.enumerate().map(|(index, path)| {
            let replaced = selection.replaced_functions.get(path);
            Source::new(&folder, index, path, replaced.map_or(&[], Vec::as_slice))
        });
        let calls = match &project.calls {
            Some(calls) => Some(calls.clone()),
            None => self.teachers_calls()?,
        };
        Ok(Ok(Tree {
            sources: sources.collect::<Result<_, _>>()?,
            folder,
            compiler: calls
                .as_ref()
                .map_or(self.assignment.settings.build.compiler, |it| it.compiler),
            calls,
            cpu_limit: gcc::cpu_limit(project.contents.values().map(Vec::as_slice)),
            error_elsewhere: selection.error_elsewhere.clone(),
        }))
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
}
