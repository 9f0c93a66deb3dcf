//! Chooses the sources that a build compiles. Builds and analyses all use this choice, so they see the same program.
//!
//! If all the sources make a program together and it names each provided one, that is the program. Otherwise each is
//! compiled alone, and [`Linker`] picks those that are needed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use proofmark_model::{Digest, Files};

use quick_cache::sync::Cache;

use super::linking::{Candidate, Linker};
use super::names::base_name;
use super::symbols::{Symbols, words};
use super::{Generated, Project, Tree};
use crate::{Binary, JobContext, JobError, Stage};

const KEPT_SELECTIONS: usize = 1000;
const OBJECT: &str = "proofmark-object.o";
/// Compiling the sources one by one stops after this many times the limit of a build.
const MOST_BUILDS: u32 = 4;

/// A cache keyed by [`JobContext::build_key`]. The key omits the compilers' versions, since a process uses only one of each.
static SELECTIONS: LazyLock<Cache<Digest, Arc<Selection>>> =
    LazyLock::new(|| Cache::new(KEPT_SELECTIONS));

#[derive(Default)]
pub(crate) struct Selection {
    /// The sources to compile, with the student's first.
    pub(super) sources: Vec<String>,
    /// For each source, its functions that another source replaces.
    pub(super) replaced_functions: BTreeMap<String, Vec<String>>,
    /// A sentence for each choice between different files.
    pub(super) guesses: Vec<String>,
    /// gcc's message about the first source that is left out and does not compile.
    pub(super) error_elsewhere: Option<String>,
}

impl Project {
    /// Whether each provided source has `main`, has no function that others could call, or has one that another source
    /// mentions. Only the symbols can tell whether any other is needed.
    fn names_every_provided_source(&self) -> bool {
        let symbols: Vec<_> = (self.sources.iter())
            .map(|path| Symbols::of_text(self.text(path)))
            .collect();
        (self.own_sources..symbols.len()).all(|at| {
            let functions = &symbols[at].functions;
            let mentions = |(other, it): (usize, &Symbols)| {
                other != at && !it.undefined.is_disjoint(functions)
            };
            functions.is_empty()
                || functions.contains("main")
                || symbols.iter().enumerate().any(mentions)
        })
    }
}

impl JobContext<'_> {
    /// A hash of all that decides which sources are compiled, and how.
    pub(crate) fn build_key(&self, files: &Files) -> Result<Digest, JobError> {
        let assignment = &self.assignment;
        let function = assignment.settings.function.as_ref();
        let given = (
            (files, self.sources(files)?, self.flags()),
            (&assignment.settings.build, self.made_digest(files)?),
            (&assignment.provided, &assignment.reference),
            self.unit.as_ref().map(|suite| (suite, &assignment.unit)),
            (&assignment.starter, function.map(|it| &it.name)),
        );
        Ok(Digest::of(
            &serde_json::to_vec(&given).map_err(JobError::internal)?,
        ))
    }

    /// Selects the sources. Also returns the plain build of the program, if the selection made one.
    pub(crate) fn select(
        &self,
        files: &Files,
        project: &Project,
    ) -> Result<(Arc<Selection>, Option<Binary>), JobError> {
        let everything = Selection {
            sources: project.sources.clone(),
            ..Selection::default()
        };
        let always_linked = project.calls.as_ref().map(|it| it.always_linked.len());
        if project.sources.len() < 2 || always_linked == Some(project.sources.len()) {
            return Ok((everything.into(), None));
        }
        let key = self.build_key(files)?;
        if let Some(selection) = SELECTIONS.get(&key) {
            return Ok((selection, None));
        }
        let tree = || self.write_tree(project, &everything, &Generated::default());
        let mut binary = None;
        if self.assignment.settings.function.is_none()
            && project.calls.is_none()
            && project.names_every_provided_source()
            && let Ok(tree) = tree()?
        {
            binary = self.try_link(tree, &self.flags())?;
        }
        let selection = Arc::new(match binary {
            Some(_) => everything,
            None => match tree()? {
                Ok(tree) => self.select_by_symbols(project, &tree)?,
                // The build meets the same failure, and reports it.
                Err(_) => everything,
            },
        });
        SELECTIONS.insert(key, selection.clone());
        Ok((selection, binary))
    }

    fn select_by_symbols(&self, project: &Project, tree: &Tree) -> Result<Selection, JobError> {
        let candidates = self.candidates(project, tree)?;
        let assignment = &self.assignment;
        let mut reference_words = BTreeSet::new();
        for &digest in assignment.reference.values() {
            reference_words.extend(words(&self.blobs.get(digest)?));
        }
        let teachers_paths = assignment.reference.keys().chain(assignment.starter.keys());
        let linker = Linker {
            candidates: &candidates,
            tested_function: assignment.settings.function.as_ref().map(|it| &*it.name),
            reference_words,
            expected_names: teachers_paths.map(|path| base_name(path)).collect(),
        };
        let is_start = |at: &usize| {
            (project.calls.iter()).any(|it| it.always_linked.contains(candidates[*at].path))
        };
        let program = match Vec::from_iter((0..candidates.len()).filter(is_start)) {
            starts if starts.is_empty() => linker.program(),
            starts => linker.needed_by(&starts, true),
        };
        let mut selection = Selection {
            guesses: program.guesses.clone(),
            ..Selection::default()
        };
        for (position, candidate) in candidates.iter().enumerate() {
            let path = candidate.path.to_owned();
            if program.sources.contains(&position) {
                let replaced = linker.replaced_functions(&program, position);
                selection.replaced_functions.insert(path.clone(), replaced);
                selection.sources.push(path);
            } else if !candidate.is_provided && selection.error_elsewhere.is_none() {
                selection.error_elsewhere = candidate.error.clone();
            }
        }
        Ok(selection)
    }

    fn candidates<'p>(
        &self,
        project: &'p Project,
        tree: &Tree,
    ) -> Result<Vec<Candidate<'p>>, JobError> {
        let (mut candidates, mut spent) = (Vec::new(), Duration::ZERO);
        for (position, (path, source)) in project.sources.iter().zip(&tree.sources).enumerate() {
            // Unoptimised code keeps every call, and warnings wait for the real build.
            let request = ["-O0", "-w", "-fno-lto", "-c", "-o", OBJECT];
            let (mut symbols, mut error) = (None, None);
            if spent < MOST_BUILDS * tree.cpu_limit {
                let before = self.occupied();
                match self.compile_source(Stage::Build, tree, source, &request)? {
                    Ok(_) => {
                        let object = tree.folder.read(OBJECT)?;
                        symbols = object.and_then(|object| Symbols::of_object(&object));
                    }
                    Err(failure) => error = Some(failure.to_string()),
                }
                spent += self.occupied() - before;
            }
            let text = &project.contents[path];
            candidates.push(Candidate {
                path,
                is_provided: position >= project.own_sources,
                text,
                included: project.included_by([path]),
                symbols: symbols.unwrap_or_else(|| Symbols::of_text(text)),
                error,
            });
        }
        Ok(candidates)
    }
}
