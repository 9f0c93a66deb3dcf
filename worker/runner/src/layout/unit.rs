//! What the tests of `unit/` need of a layout: they are compiled apart from a submission's sources, but with its headers.

use super::includes::Resolver;
use super::selection::Selection;
use super::symbols::Symbols;
use super::{Contents, Generated, Project, Tree};
use crate::{Built, JobContext, JobError};

/// The functions that a text seems to define, static or not.
pub(crate) fn defined_functions(text: &[u8]) -> impl Iterator<Item = String> + use<> {
    let symbols = Symbols::of_text(text);
    (symbols.functions.into_iter()).chain(symbols.static_functions)
}

impl Project {
    /// The files that it `keeps` and the `added` ones, whose includes are resolved among them. It has no sources.
    pub fn with_files(
        &self,
        keeps: impl Fn(&str) -> bool,
        added: Contents,
        flags: &[String],
    ) -> Self {
        let (mut contents, mut includes) = (self.contents.clone(), self.includes.clone());
        contents.retain(|path, _| keeps(path));
        contents.extend(added.clone());
        let resolver = Resolver {
            contents: &contents.clone(),
            replaced: &Default::default(),
            flags,
        };
        for path in added.into_keys() {
            let resolved = resolver.resolve(&path);
            contents.insert(path.clone(), resolved.text);
            includes.insert(path, resolved.included);
        }
        for included in includes.values_mut() {
            included.retain(|path| contents.contains_key(path));
        }
        Self {
            contents,
            includes,
            ..Self::default()
        }
    }
}

impl JobContext<'_> {
    /// Writes a project's files, and then `files` over and beside them.
    pub(crate) fn write_files(
        &self,
        project: &Project,
        files: Vec<(String, Vec<u8>)>,
    ) -> Result<Built<Tree>, JobError> {
        let generated = Generated {
            files,
            ..Generated::default()
        };
        self.write_tree(project, &Selection::default(), &generated)
    }
}
