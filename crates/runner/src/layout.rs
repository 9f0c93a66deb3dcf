//! Lays a set of files out for gcc, in a folder that holds nothing else.
//!
//! The files keep their relative paths, and the teacher's lie under `provided/`, so a path in a
//! message or a line marker says whose file it is.

use std::io::ErrorKind;

use proofmark_course::{Files, SourceRule, is_header, is_source, readable};
use proofmark_sandbox::Folder;

use crate::{BuildFailure, Built, JobError, PROVIDED_FOLDER, Workbench, diagnostics};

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

/// A folder that is ready for gcc.
pub(crate) struct Tree {
    pub folder: Folder,
    pub sources: Vec<String>,
}

impl Workbench<'_> {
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
