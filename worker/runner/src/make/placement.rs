//! Where each file lies for make.
//!
//! A Makefile expects the provided files among the student's, and may expect other paths than those under which the
//! student's are stored. Every other build has the provided ones under `provided/`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use proofmark_model::{Digest, Files, is_header, is_makefile, is_source};
use regex::Regex;

use crate::diagnostics::regex;
use crate::{JobContext, JobError, PROVIDED_FOLDER};

/// How make, gcc and clang say that a source or its object is missing.
static MISSING: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?m)No rule to make target '(?:\./)?([\w./+-]+)\.[co]'",
        r"|error: (?:\./)?([\w./+-]+)\.c: No such file",
        r"|no such file or directory: '(?:\./)?([\w./+-]+)\.c'",
    ))
});

/// Paths are relative to the folder that holds all the files. Each prefix is empty or ends with `/`.
#[derive(Clone)]
pub(super) struct Placement {
    /// The folder in which make runs, and the provided files lie.
    pub folder: String,
    pub makefile: String,
    is_provided: bool,
    /// What goes before each of the student's paths.
    added: String,
    /// The student's only source, and the path that the Makefile gives it.
    renamed: Option<(String, String)>,
}

pub(super) struct Placed {
    /// Its path in every other build.
    pub origin: String,
    pub digest: Digest,
}

impl Placed {
    /// Its path within `provided/`.
    pub fn provided(&self) -> Option<&str> {
        self.origin.strip_prefix(PROVIDED_FOLDER)?.strip_prefix('/')
    }
}

impl Placement {
    /// Uses the Makefile of `provided/`, or else the program's outermost one.
    pub fn of(context: &JobContext, files: &Files) -> Option<Self> {
        let provided =
            outermost_makefile(&context.assignment.provided).filter(|path| !path.contains('/'));
        let path = provided.or_else(|| outermost_makefile(files))?;
        let (folder, makefile) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        Some(Self {
            folder: folder.into(),
            makefile: makefile.into(),
            is_provided: provided.is_some(),
            added: String::new(),
            renamed: None,
        })
    }

    /// The placement that gives a provided Makefile the source which `message` says that it lacks. A submission may
    /// have gained or lost a folder around its files, and a single file is named after its student.
    pub fn supplying(&self, message: &str, target: &str, sources: &[String]) -> Option<Self> {
        let mut found = MISSING
            .captures(message)
            .and_then(|it| Some(it.iter().skip(1).flatten().next()?.as_str()));
        if message.contains(&format!("No rule to make target '{target}'")) {
            found = Some(target);
        }
        let wanted = format!(
            "{}.c",
            found.filter(|it| self.is_provided && !it.contains(".."))?
        );
        let prefix = |long: &str, short: &str| {
            Some(
                long.strip_suffix(short)
                    .filter(|it| it.ends_with('/'))?
                    .to_owned(),
            )
        };
        let mut placement = self.clone();
        if let Some(folder) = sources.iter().find_map(|path| prefix(path, &wanted)) {
            placement.folder = folder;
        } else if let Some(added) = sources.iter().find_map(|path| prefix(&wanted, path)) {
            placement.added = added;
        } else if let [only] = sources {
            placement.renamed = Some((only.clone(), wanted));
        } else {
            return None;
        }
        Some(placement)
    }

    /// Each file by its path for make.
    pub fn files(
        &self,
        context: &JobContext,
        files: &Files,
    ) -> Result<BTreeMap<String, Placed>, JobError> {
        let (provided, sources) = (provided(context), context.sources(files)?);
        let of_provided = |path: &String| Placed {
            origin: format!("{PROVIDED_FOLDER}/{path}"),
            digest: provided[path],
        };
        let (mut placed, mut moved) = (BTreeMap::new(), Vec::new());
        for (path, &digest) in files {
            let place = match &self.renamed {
                Some((only, wanted)) if only == path => wanted.clone(),
                _ => format!("{}{path}", self.added),
            };
            match context
                .replacement(path)
                .filter(|_| is_source(path) || is_header(path))
            {
                // A source must lie in one place, since a wildcard would find it twice.
                Some(_) if is_source(path) && self.is_provided => {}
                Some(replacement) => {
                    moved.extend(is_source(path).then_some(replacement));
                    placed.insert(place, of_provided(replacement));
                }
                None if is_source(path) && !sources.contains(path) => {}
                None => {
                    _ = placed.insert(
                        place,
                        Placed {
                            origin: path.clone(),
                            digest,
                        },
                    )
                }
            }
        }
        for path in provided.keys().filter(|path| !moved.contains(path)) {
            placed.insert(format!("{}{path}", self.folder), of_provided(path));
        }
        Ok(placed)
    }

    /// The path that a file or a folder has among the student's own.
    pub fn among_own(&self, path: &str) -> String {
        let path = format!("{path}/");
        let inner = path.strip_prefix(&self.added).unwrap_or(&path);
        inner.trim_end_matches('/').into()
    }
}

/// The files of `provided/`, without those that proofmark adds to them.
pub(super) fn provided(context: &JobContext) -> Files {
    let mut files = context.assignment.provided.clone();
    files.retain(|path, _| !path.starts_with("proofmark-"));
    files
}

/// Of those in one folder, make prefers `GNUmakefile`, and then `makefile`.
fn outermost_makefile(files: &Files) -> Option<&String> {
    let names = ["GNUmakefile", "makefile", "Makefile"];
    let rank = |path: &&String| {
        let known = names
            .iter()
            .position(|name| path.rsplit('/').next() == Some(name));
        (path.matches('/').count(), known.unwrap_or(names.len()))
    };
    files
        .keys()
        .filter(|path| is_makefile(path))
        .min_by_key(rank)
}
