//! What `init`, `lint` and `tests` do for the author of an assignment.

mod draft;
mod generate;
mod harvest;
mod lint;
mod proposal;
mod session;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

pub use draft::draft;
pub use generate::generate;
pub use harvest::harvest;
pub use lint::{Lints, lints};
pub use proposal::Proposal;
pub use session::{AuthoringSession, Ready};

/// Writes a file, and makes its folder.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let attempt = path
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, content));
    attempt.with_context(|| format!("cannot write {}", path.display()))
}
