//! Builds with a Makefile.
//!
//! A Makefile is untrusted, so the program that it leaves is not the one that is graded. make runs in the sandbox, where
//! its calls of the compiler and of `ar` are logged. They give a [`Recipe`]: the target's sources, each with its flags.
//! Every binary and every analysis is then made from that recipe, so they are all of one program whatever else the
//! Makefile did. Only if the calls cannot be followed is make's own program tested, and then nothing is analysed.

mod calls;
mod flags;
mod placement;
mod recipe;
mod run;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use proofmark_model::{Digest, Files, is_makefile};
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};

use crate::error::unless_missing;
use crate::{Binary, BuildFailure, Built, JobContext, JobError, Variant, deflate};
pub(crate) use recipe::Recipe;
pub(crate) use run::try_out;

const KEPT_BYTES: u64 = 32 << 20;
const KEPT_BUILDS: usize = 1000;

/// What a run of make gave.
#[derive(Serialize, Deserialize)]
pub(crate) enum Made {
    Followed(Recipe),
    /// `cause` completes the sentence "The Makefile …".
    Opaque {
        program: Vec<u8>,
        cause: String,
    },
}

/// Each with the length of its stored form.
static RECENT: LazyLock<Cache<Digest, (Arc<Made>, usize), BySize>> =
    LazyLock::new(|| Cache::with_weighter(KEPT_BUILDS, KEPT_BYTES, BySize));

#[derive(Clone)]
struct BySize;

impl Weighter<Digest, (Arc<Made>, usize)> for BySize {
    fn weight(&self, _: &Digest, (_, bytes): &(Arc<Made>, usize)) -> u64 {
        *bytes as u64
    }
}

/// The runs of make that one job relies on. A Makefile may build something else each time, so a job keeps the first.
#[derive(Default)]
pub(crate) struct Makes {
    known: RefCell<HashMap<Digest, Built<Arc<Made>>>>,
    /// The submission, and the blob in which the `test` job stored what make gave.
    tested: OnceCell<(Files, Digest)>,
}

impl Made {
    fn bytes(&self) -> Result<Vec<u8>, JobError> {
        postcard::to_allocvec(self).map_err(JobError::internal)
    }

    /// The recipe, or why there is none.
    pub fn recipe(&self) -> Result<&Recipe, String> {
        match self {
            Self::Followed(recipe) => Ok(recipe),
            Self::Opaque { cause, .. } => Err(format!("the Makefile {cause}")),
        }
    }
}

impl JobContext<'_> {
    pub(crate) fn make_target(&self) -> Option<&str> {
        self.assignment.settings.build.make.as_deref()
    }

    /// What make builds from these files, unless the assignment uses no Makefile.
    pub(crate) fn made(&self, files: &Files) -> Result<Option<Built<Arc<Made>>>, JobError> {
        let Some(target) = self.make_target() else {
            return Ok(None);
        };
        let given = (
            files,
            placement::provided(self),
            &self.assignment.settings.build,
            self.runs_the_target(),
        );
        let key = Digest::of(&serde_json::to_vec(&given).map_err(JobError::internal)?);
        if let Some(known) = self.makes.known.borrow().get(&key) {
            return Ok(Some(known.clone()));
        }
        let tested = self.makes.tested.get().filter(|(own, _)| own == files);
        let made = match (tested, RECENT.get(&key)) {
            (Some(&(_, digest)), _) => Ok(self.as_tested(files, target, key, digest)?),
            (None, Some((made, _))) => Ok(made),
            (None, None) => self.make_anew(files, target, key)?,
        };
        self.makes.known.borrow_mut().insert(key, made.clone());
        Ok(Some(made))
    }

    /// Takes over what the `test` job stored of this submission's build.
    pub(crate) fn adopt_build(&mut self, files: &Files, stored: Option<Digest>) {
        let stored = stored.map(|digest| (files.clone(), digest));
        match (self.make_target(), stored) {
            (Some(_), Some(stored)) => _ = self.makes.tested.set(stored),
            (_, stored) => self.stored_build = stored,
        }
    }

    /// Whether the assignment runs the target, and does not only call its functions.
    fn runs_the_target(&self) -> bool {
        self.assignment.settings.function.is_none() && !self.assignment.has_only_unit_tests()
    }

    /// Whether this context builds the target, with no driver or unit tests in the place of its `main`.
    pub(crate) fn links_its_own_main(&self) -> bool {
        self.runs_the_target() && self.unit.is_none()
    }

    fn make_anew(
        &self,
        files: &Files,
        target: &str,
        key: Digest,
    ) -> Result<Built<Arc<Made>>, JobError> {
        let run::Output { recipe, program } = match run::make(self, files, target)? {
            Ok(output) => output,
            Err(failure) => return Ok(Err(failure)),
        };
        let mut made = recipe.map(|recipe| Arc::new(Made::Followed(recipe)));
        if let (Ok(followed), true) = (&made, self.links_its_own_main()) {
            self.makes
                .known
                .borrow_mut()
                .insert(key, Ok(followed.clone()));
            let built = self.build(files, Variant::Plain);
            self.makes.known.borrow_mut().remove(&key);
            if built?.is_err() {
                made = Err("makes compiler calls that fail when they are repeated".into());
            }
        }
        let made = match (made, program.filter(|_| self.runs_the_target())) {
            (Ok(made), _) => made,
            (Err(cause), Some(program)) => Arc::new(Made::Opaque { program, cause }),
            (Err(cause), None) => {
                return Ok(Err(BuildFailure::Error(format!(
                    "error: `make {target}` leaves no program that can be graded, since the Makefile {cause}"
                ))));
            }
        };
        if self.links_its_own_main() == self.runs_the_target() {
            RECENT.insert(key, (made.clone(), made.bytes()?.len()));
        }
        Ok(Ok(made))
    }

    /// The build that the `test` job stored under `digest`. If that blob is gone, make must give the same again.
    fn as_tested(
        &self,
        files: &Files,
        target: &str,
        key: Digest,
        digest: Digest,
    ) -> Result<Arc<Made>, JobError> {
        if let Some(bytes) = unless_missing(deflate::get(self.blobs, digest))? {
            return postcard::from_bytes(&bytes)
                .map(Arc::new)
                .map_err(JobError::internal);
        }
        match self.make_anew(files, target, key)? {
            Ok(made) if self.store_made(&made)? == digest => Ok(made),
            _ => Err(JobError::internal(
                "the Makefile builds another program than the one that was tested",
            )),
        }
    }

    pub(crate) fn store_made(&self, made: &Made) -> Result<Digest, JobError> {
        deflate::put(self.blobs, &made.bytes()?)
    }

    /// Whether a student's Makefile takes part in the build.
    pub(crate) fn has_own_makefile(&self, files: &Files) -> bool {
        let is_own =
            |path: &String| is_makefile(path) && !self.assignment.provided.contains_key(path);
        self.make_target().is_some() && files.keys().any(is_own)
    }

    /// A hash of what make built from these files.
    pub(crate) fn made_digest(&self, files: &Files) -> Result<Option<Digest>, JobError> {
        let made = self.made(files)?.and_then(Result::ok);
        made.map(|made| Ok(Digest::of(&made.bytes()?))).transpose()
    }

    /// Why the Makefile's calls cannot be followed, if it builds and they cannot.
    pub(crate) fn why_opaque(&self, files: &Files) -> Result<Option<String>, JobError> {
        let made = self.made(files)?.and_then(Result::ok);
        Ok(made.and_then(|made| made.recipe().err()))
    }

    /// make's own program, where there is no recipe to build one from.
    pub(crate) fn opaque_binary(&self, files: &Files) -> Result<Option<Binary>, JobError> {
        match self.made(files)?.and_then(Result::ok).as_deref() {
            Some(Made::Opaque { program, .. }) if self.links_its_own_main() => Ok(Some(
                Binary::restore(self.folder()?, Variant::Plain, program)?,
            )),
            _ => Ok(None),
        }
    }
}
