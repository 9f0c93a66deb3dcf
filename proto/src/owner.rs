//! The owner of a batch or a blob: the tenant of the cluster.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

/// The header in which an operator or a worker names the course that a call is made for.
pub const OWNER_HEADER: &str = "proofmark-owner";

const LONGEST: usize = 64;

/// A course that has a token. The default owner has an empty name, and stands for the operators.
///
/// Owners share neither blobs nor cached results, so no owner can read or forge another's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Owner(Arc<str>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a course's name has up to {LONGEST} letters, digits, `-`, `_` and `.`")]
pub struct InvalidOwnerName;

impl Owner {
    pub fn name(&self) -> &str {
        &self.0
    }
}

/// Only plain names are accepted, since a name becomes part of Redis keys and of a header.
impl FromStr for Owner {
    type Err = InvalidOwnerName;

    fn from_str(name: &str) -> Result<Self, InvalidOwnerName> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        let is_fit = name.len() <= LONGEST && name.bytes().all(is_plain);
        is_fit.then(|| Self(name.into())).ok_or(InvalidOwnerName)
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl From<InvalidOwnerName> for tonic::Status {
    fn from(error: InvalidOwnerName) -> Self {
        Self::invalid_argument(error.to_string())
    }
}
