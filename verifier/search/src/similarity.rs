//! The parts of the `similarity` job that read source code.

use proofmark_ir::{Dialect, Function, Unit, lower};
use proofmark_similarity::{Graph, Lines, Models, Profile, regions, structure};
use serde::{Deserialize, Serialize};

/// A preprocessed program, and which of its functions are the author's work.
#[derive(Debug, Serialize, Deserialize)]
pub struct Authored {
    pub units: Vec<Unit>,
    pub flags: Vec<String>,

    /// Whether `main` is included. A function assignment ignores it.
    pub with_main: bool,
}

impl Authored {
    /// The control-flow graph of the author's functions, or `None` if the program does not parse.
    pub(crate) fn graph(&self) -> Option<Graph> {
        let program = lower(&self.units, &Dialect::of(&self.flags)).ok()?;
        let is_own = |function: &&Function| {
            program.line(function.at).is_own() && (self.with_main || function.name != "main")
        };
        Some(Graph::of_functions(program.functions.iter().filter(is_own)))
    }

    /// The positions of the models, the most alike first. The list is empty if the program does not
    /// parse.
    pub(crate) fn nearest(&self, models: &[Graph]) -> Vec<usize> {
        let Some(graph) = self.graph() else {
            return Vec::new();
        };
        let likeness = models.chunks(1).map(|model| structure(&graph, model));
        let mut ranked: Vec<_> = likeness.enumerate().collect();
        ranked.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        ranked.into_iter().map(|(position, _)| position).collect()
    }
}

/// The files of one program, as they were written.
pub type Texts = Vec<Vec<u8>>;

fn borrowed(texts: &Texts) -> Vec<&[u8]> {
    texts.iter().map(Vec::as_slice).collect()
}

pub(crate) fn profiles(submissions: &[Texts], models: &[Texts], with_main: bool) -> Vec<Profile> {
    let models = Models::new(&Vec::from_iter(models.iter().map(borrowed)), with_main);
    let profile = |texts| Profile::of(&borrowed(texts), &models);
    submissions.iter().map(profile).collect()
}

pub(crate) fn matching(pairs: &[[Texts; 2]], handed_out: &Texts) -> Vec<Vec<[Lines; 2]>> {
    let handed_out = borrowed(handed_out);
    let of = |[one, other]: &[Texts; 2]| regions(&borrowed(one), &borrowed(other), &handed_out);
    pairs.iter().map(of).collect()
}
