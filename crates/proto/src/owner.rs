//! Whose a batch or a blob is.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

/// With it an operator or a worker says for which course a call is made.
pub const OWNER_HEADER: &str = "proofmark-owner";

const LONGEST: usize = 64;

/// A course that has a token. The default, which has no name, stands for the operators.
///
/// Owners share neither blobs nor earlier results, so none can read or forge another's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Owner(Arc<str>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a course's name has up to {LONGEST} letters, digits, `-`, `_` and `.`")]
pub struct Misnamed;

impl Owner {
    pub fn name(&self) -> &str {
        &self.0
    }
}

/// The name becomes part of Redis keys and of a header.
impl FromStr for Owner {
    type Err = Misnamed;

    fn from_str(name: &str) -> Result<Self, Misnamed> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        let is_fit = name.len() <= LONGEST && name.bytes().all(is_plain);
        is_fit.then(|| Self(name.into())).ok_or(Misnamed)
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl From<Misnamed> for tonic::Status {
    fn from(error: Misnamed) -> Self {
        Self::invalid_argument(error.to_string())
    }
}
