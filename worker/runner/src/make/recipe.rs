//! All that is needed to build a Makefile's target without make.

use std::collections::BTreeMap;

use proofmark_model::settings::Compiler;
use proofmark_sandbox::Folder;
use serde::{Deserialize, Serialize};

use super::calls::{Compiled, Log, Part, Product};
use super::flags::Search;
use super::placement::{Placed, Placement};
use super::run::WORK;
use crate::diagnostics::shortened;
use crate::layout::include_of;
use crate::{JobError, PROVIDED_FOLDER};

const MOST_GENERATED_BYTES: usize = 4 << 20;

/// Paths are those of every other build, with the provided files under `provided/`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub compiler: Compiler,
    pub steps: Vec<Step>,
    pub link_flags: Vec<String>,
    /// The files that make wrote or changed, and those that lead from a place among the student's to a provided one.
    pub files: BTreeMap<String, Vec<u8>>,
}

/// One source to compile.
#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    pub source: String,
    pub flags: Vec<String>,
    pub searches: Vec<(Search, String)>,
    /// Whether it comes from a library, and so is linked only if it is needed.
    pub is_member: bool,
}

impl Recipe {
    /// `texts` are the files as make got them. The inner error completes the sentence "The Makefile …".
    pub(super) fn new(
        product: Product,
        log: &Log,
        folder: &Folder,
        placement: &Placement,
        placed: &BTreeMap<String, Placed>,
        texts: &BTreeMap<String, Vec<u8>>,
    ) -> Result<Result<Self, String>, JobError> {
        let (mut files, mut origins, mut room) =
            (BTreeMap::new(), BTreeMap::new(), MOST_GENERATED_BYTES);
        for (path, file) in placed {
            origins.insert(path.clone(), file.origin.clone());
            if file.provided().is_some() {
                let place = placement.among_own(path);
                files.insert(place.clone(), include_of(&place, &file.origin));
            }
        }
        let is_inside = |path: &str| !path.starts_with('/') && !path.starts_with("..");
        // A source may include any text, but no list of dependencies.
        for path in log
            .left
            .keys()
            .filter(|path| is_inside(path) && !path.ends_with(".d"))
        {
            let text = folder.read(&format!("{WORK}/{path}"))?;
            let Some(text) =
                text.filter(|text| !text.contains(&0) && texts.get(path) != Some(text))
            else {
                continue;
            };
            let own = placed.get(path).filter(|file| file.provided().is_none());
            let origin = own.map_or_else(|| placement.among_own(path), |file| file.origin.clone());
            if origin.starts_with(&format!("{PROVIDED_FOLDER}/"))
                || origin.starts_with("proofmark-")
            {
                return Ok(Err(format!(
                    "writes `{}`, whose name is reserved",
                    shortened(path, 100)
                )));
            }
            let Some(left) = room.checked_sub(text.len()) else {
                return Ok(Err(format!(
                    "generates more than {} MiB of sources",
                    MOST_GENERATED_BYTES >> 20
                )));
            };
            room = left;
            origins.insert(path.clone(), origin.clone());
            files.insert(origin, text);
        }

        let Some(compiler) = product.parts.iter().find_map(|it| it.compiled.compiler) else {
            return Ok(Err("links no C source".into()));
        };
        let step = |Part { compiled, member }: &Part| {
            let Compiled { source, saw, .. } = &**compiled;
            if compiled.compiler.is_some_and(|own| own != compiler) {
                return Err("mixes objects of gcc and of clang".to_owned());
            }
            let has_changed = |(path, sum): &(&String, &String)| {
                origins.contains_key(*path) && log.left.get(*path).is_some_and(|left| left != *sum)
            };
            if let Some((path, _)) = saw.iter().find(has_changed) {
                return Err(format!(
                    "changes `{}` between two calls of the compiler",
                    shortened(path, 100)
                ));
            }
            let gone = || {
                format!(
                    "compiles `{}`, and does not keep it",
                    shortened(source, 100)
                )
            };
            // A provided file lies elsewhere than it did for make, and so do the headers beside it.
            let beside = (
                Search::Quoted,
                source.rsplit_once('/').map_or("", |it| it.0).to_owned(),
            );
            let searches = [&beside].into_iter().chain(&compiled.searches);
            // The compiler can read no other folder outside its own.
            let searches =
                searches.filter(|(_, path)| is_inside(path) || path.starts_with("/usr/"));
            Ok(Step {
                source: origins.get(source).ok_or_else(gone)?.clone(),
                flags: compiled.flags.clone(),
                searches: searches
                    .map(|(search, path)| (*search, placement.among_own(path)))
                    .collect(),
                is_member: member.is_some(),
            })
        };
        let steps: Result<_, _> = product.parts.iter().map(step).collect();
        Ok(steps.map(|steps| Self {
            compiler,
            steps,
            link_flags: product.link_flags,
            files,
        }))
    }
}
