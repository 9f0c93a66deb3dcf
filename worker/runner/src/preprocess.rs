//! Preprocesses a set of files. Every job of an assignment needs the reference's text, and three need a submission's,
//! so recent results are cached.

use proofmark_model::settings::Compiler;
use proofmark_model::{Digest, Files};
use quick_cache::Weighter;
use quick_cache::sync::Cache;

use crate::{Built, Generated, JobContext, JobError, Stage};

/// The size of the cache. An introductory program takes some tens of KiB with its headers.
const KEPT_BYTES: u64 = 32 << 20;
const KEPT_PROGRAMS: usize = 1000;

/// One source after `gcc -E`, with its line markers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unit {
    pub path: String,
    pub text: Vec<u8>,
    pub compiler: Compiler,
    /// The flags that a Makefile compiles it with. `None` stands for the assignment's.
    pub flags: Option<Vec<String>>,
}

impl Unit {
    pub(crate) fn for_analysis(&self) -> proofmark_ir::Unit {
        let unit = proofmark_ir::Unit::new(&self.text).with_flags(self.flags.clone());
        unit.with_clang(self.compiler == Compiler::Clang)
    }
}

/// The cache, keyed by a hash of everything that gcc is given.
pub(crate) struct Preprocessed(Cache<Digest, Vec<Unit>, BySize>);

#[derive(Clone)]
struct BySize;

impl Weighter<Digest, Vec<Unit>> for BySize {
    fn weight(&self, _: &Digest, units: &Vec<Unit>) -> u64 {
        let size = |unit: &Unit| (unit.path.len() + unit.text.len()) as u64;
        size_of::<Digest>() as u64 + units.iter().map(size).sum::<u64>()
    }
}

impl Default for Preprocessed {
    fn default() -> Self {
        Self(Cache::with_weighter(KEPT_PROGRAMS, KEPT_BYTES, BySize))
    }
}

impl JobContext<'_> {
    /// Each source that a build compiles, under that build's flags: first those of `files`, then
    /// those of `provided/`.
    pub fn preprocess(&self, files: &Files) -> Result<Built<Vec<Unit>>, JobError> {
        let (kept, key) = (&self.runner.preprocessed.0, self.build_key(files)?);
        if let Some(units) = kept.get(&key) {
            return Ok(Ok(units));
        }
        let units = self.preprocess_anew(files)?;
        Ok(units.inspect(|units| kept.insert(key, units.clone())))
    }

    fn preprocess_anew(&self, files: &Files) -> Result<Built<Vec<Unit>>, JobError> {
        let tree = match self.lay_out(files, &Generated::default())? {
            Ok(tree) => tree,
            Err(failure) => return Ok(Err(failure)),
        };
        self.reserve_names(&tree)?;
        let mut units = Vec::new();
        for source in &tree.sources {
            // With `-g`, the first marker would otherwise name the temporary folder.
            let request = ["-E", "-fno-working-directory"];
            match self.compile_source(Stage::Preprocess, &tree, source, &request)? {
                Ok(run) => units.push(Unit {
                    path: source.path.clone(),
                    text: run.stdout,
                    compiler: tree.compiler,
                    flags: (tree.calls.as_ref()).map(|it| it.flags(&source.path).stated.clone()),
                }),
                Err(failure) => return Ok(Err(failure)),
            }
        }
        Ok(Ok(units))
    }
}
