//! Makes a linker's message name the student's files.
//!
//! A build is one call of gcc, whose objects have temporary names. After a failed link the sources are compiled
//! again, each to an object whose name can be traced back.

use crate::diagnostics::{MESSAGE_CHARS, shortened};
use crate::layout::{Tree, listed};
use crate::{JobContext, JobError, PROVIDED_FOLDER};

/// What `diagnostics` calls every temporary object.
const ANY_OBJECT: &str = "program.o";

pub(super) fn explain(
    context: &JobContext,
    tree: &Tree,
    flags: &[String],
    mut message: String,
) -> Result<String, JobError> {
    let signs = [ANY_OBJECT, "collect2: ", "linker command failed"];
    if !signs.iter().any(|sign| message.contains(sign)) {
        return Ok(message);
    }
    if message.contains(ANY_OBJECT) {
        message = match &tree.sources[..] {
            [only] => name_source(&message, ANY_OBJECT, &only.path),
            _ => (context.compile_apart(tree, flags)?.err()).map_or(message, |it| it.to_string()),
        };
    }
    // gold and ld.bfd quote a name differently.
    if message
        .replace('`', "'")
        .contains("undefined reference to 'main'")
    {
        let paths = tree.sources.iter().map(|source| source.path.as_str());
        let provided = format!("{PROVIDED_FOLDER}/");
        let own: Vec<_> = paths.filter(|path| !path.starts_with(&provided)).collect();
        message = format!(
            "error: there is no function `main` in {}\n{message}",
            listed(&own)
        );
    }
    if let (Some(error), true) = (
        &tree.error_elsewhere,
        message.contains("undefined reference"),
    ) {
        message +=
            &format!("\nnote: what is missing may be in a file that does not compile:\n{error}");
    }
    Ok(shortened(&message, MESSAGE_CHARS))
}

/// gold writes the source's name after the object's, where it knows it.
pub(crate) fn name_source(message: &str, object: &str, path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or(path);
    message
        .replace(&format!("{object}:{name}:"), &format!("{object}:"))
        .replace(&format!("{object}:"), &format!("{path}:"))
}
