//! The project that a Makefile's calls describe.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use proofmark_model::is_source;
use proofmark_model::settings::Compiler;

use super::includes::Resolver;
use super::{Contents, Project, include_of};
use crate::make::Recipe;
use crate::{JobContext, JobError, PROVIDED_FOLDER};

/// How a Makefile compiles and links.
#[derive(Default)]
pub(crate) struct Calls {
    pub compiler: Compiler,
    /// The flags of each source.
    flags: BTreeMap<String, Flags>,
    /// The flags of a source that the Makefile does not compile, such as a driver: those of its first one.
    other_flags: Flags,
    pub link_flags: Vec<String>,
    /// The sources that are linked even if nothing needs them.
    pub(super) always_linked: BTreeSet<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Flags {
    /// What the compiler is given.
    pub passed: Vec<String>,
    /// Those of the Makefile that may change what the source means.
    pub stated: Vec<String>,
}

impl Calls {
    pub fn flags(&self, path: &str) -> &Flags {
        self.flags.get(path).unwrap_or(&self.other_flags)
    }
}

impl JobContext<'_> {
    /// How the teacher's own sources are compiled, such as unit tests: like the reference, since a student's Makefile
    /// must not change them. `None` if the assignment uses no Makefile.
    pub(super) fn teachers_calls(&self) -> Result<Option<Rc<Calls>>, JobError> {
        let Some(made) = self.made(&self.assignment.reference)?.and_then(Result::ok) else {
            return Ok(None);
        };
        Ok(made.recipe().ok().map(|recipe| {
            let stated = recipe
                .steps
                .first()
                .map_or(Vec::new(), |step| step.flags.clone());
            let passed = self.flags_of(recipe.compiler, &stated);
            Rc::new(Calls {
                compiler: recipe.compiler,
                other_flags: Flags { passed, stated },
                ..Calls::default()
            })
        }))
    }

    /// `contents` are the student's and the provided files. Their includes stay as they are, since make compiled them so.
    pub(super) fn made_project(&self, recipe: &Recipe, mut contents: Contents) -> Project {
        contents.extend(recipe.files.clone());
        let mut calls = Calls {
            compiler: recipe.compiler,
            link_flags: recipe.link_flags.clone(),
            ..Calls::default()
        };
        let (mut sources, mut searches) = (Vec::new(), Vec::new());
        for (index, step) in recipe.steps.iter().enumerate() {
            let mut path = step.source.clone();
            // A source may be compiled twice, with different macros.
            if calls.flags.contains_key(&path) {
                path = format!("proofmark-again-{index}.c");
                contents.insert(path.clone(), include_of(&path, &step.source));
            }
            let mut passed = self.runner.portable_flags(recipe.compiler, &step.flags);
            passed.extend(
                step.searches
                    .iter()
                    .flat_map(|(search, path)| search.arguments(path)),
            );
            // make has already refused what the Makefile's warnings do not allow.
            passed.extend(["-I", PROVIDED_FOLDER, "-w"].map(String::from));
            searches.extend(
                passed
                    .iter()
                    .filter(|flag| flag.starts_with("-I."))
                    .cloned(),
            );
            let stated = [&step.flags[..], &recipe.link_flags].concat();
            if index == 0 {
                let passed = [passed.clone(), vec!["-iquote".into(), ".".into()]].concat();
                calls.other_flags = Flags {
                    passed,
                    stated: stated.clone(),
                };
            }
            calls.flags.insert(path.clone(), Flags { passed, stated });
            calls
                .always_linked
                .extend((!step.is_member).then(|| path.clone()));
            sources.push(path);
        }
        if !self.links_its_own_main() {
            // The driver or the tests may need any provided source, and none of the Makefile's.
            calls.always_linked.clear();
            let provided = self
                .assignment
                .provided
                .keys()
                .filter(|path| is_source(path));
            let provided = provided.map(|path| format!("{PROVIDED_FOLDER}/{path}"));
            sources.extend(provided.filter(|path| !calls.flags.contains_key(path)));
        }
        let is_provided = |path: &String| path.starts_with(&format!("{PROVIDED_FOLDER}/"));
        sources.sort_by_key(is_provided);
        searches.sort();
        searches.dedup();
        let resolver = Resolver {
            contents: &contents,
            replaced: &BTreeSet::new(),
            flags: &searches,
        };
        let includes = contents
            .keys()
            .map(|path| (path.clone(), resolver.resolve(path).included));
        Project {
            includes: includes.collect(),
            own_sources: sources.partition_point(|path| !is_provided(path)),
            sources,
            contents,
            calls: Some(calls.into()),
            ..Project::default()
        }
    }
}
