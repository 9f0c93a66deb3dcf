//! The source of a stepping stone, which a chain names by its digest.

use proofmark_ir::{Dialect, Program, Unit, lower};
use proofmark_model::Digest;
use serde::{Deserialize, Serialize};

/// A stone as the compiler sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoneSource {
    pub units: Vec<Unit>,
    pub flags: Vec<String>,
}

impl StoneSource {
    /// The hash of a JSON array of two arrays of strings: the units' texts, and the flags.
    pub fn digest(&self) -> Digest {
        let texts = Vec::from_iter(self.units.iter().map(Unit::text));
        Digest::of(
            serde_json::json!([texts, self.flags])
                .to_string()
                .as_bytes(),
        )
    }

    /// Lowers the stone. `None` if that fails, or if the IR would not be faithful to the source.
    pub fn lower(&self) -> Option<Program> {
        let program = lower(&self.units, &Dialect::of(&self.flags)).ok()?;
        program.unfaithful.is_none().then_some(program)
    }
}
