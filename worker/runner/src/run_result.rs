//! The result of a program's run besides its output: its standard error where that counts, and the files that it leaves.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use proofmark_ir::PROGRAM_NAME;
use proofmark_model::{Channel, Digest, Input};
use proofmark_sandbox::{Folder, Run};

use crate::{JobContext, JobError};

/// The texts of a result other than standard output.
pub type OtherOutputs = BTreeMap<Channel, Arc<[u8]>>;

/// How the names of the runner's own files in a program's folder start.
const OWN_FILES: &str = "proofmark-";

impl JobContext<'_> {
    /// What a run of the reference on `input` has given besides its output, and a submission must give too.
    pub(crate) fn other_outputs(
        &self,
        input: &Input,
        run: &Run,
        folder: &Folder,
    ) -> Result<OtherOutputs, JobError> {
        let mut others = self.files_left(input, folder)?;
        if self.result_parts.stderr {
            others.insert(Channel::Stderr, run.stderr[..].into());
        }
        Ok(others)
    }

    /// The files that a run on `input` has created or changed, and those that some test expects.
    pub(crate) fn files_left(
        &self,
        input: &Input,
        folder: &Folder,
    ) -> Result<OtherOutputs, JobError> {
        let mut left = OtherOutputs::new();
        if !matches!(input, Input::Program { .. }) {
            return Ok(left);
        }
        let given = input.file_digests();
        for path in folder.files()? {
            let is_new = |bytes: &[u8]| given.get(&path).is_none_or(|&it| it != Digest::of(bytes));
            if !path.starts_with(OWN_FILES)
                && let Some(bytes) = folder.read(&path)?
                && (self.result_parts.files.contains(&path) || is_new(&bytes))
            {
                left.insert(Channel::File(path), bytes.into());
            }
        }
        Ok(left)
    }

    /// Whether two texts of a channel count as the same under the `[output]` rule.
    pub(crate) fn is_same_text(
        &self,
        input: &Input,
        channel: &Channel,
        expected: &[u8],
        actual: &[u8],
    ) -> bool {
        let accepts = |expected: &[u8], actual: &[u8]| match channel {
            Channel::Stdout => self.rule.accepts(expected, actual),
            Channel::Stderr => self.rule.without_pattern().accepts(expected, actual),
            Channel::File(_) => self.rule.accepts_file(expected, actual),
        };
        accepts(expected, actual)
            || !matches!(channel, Channel::File(_))
                && (accepts(expected, &renamed(actual, expected, input))
                    || accepts(&renamed(expected, actual, input), actual))
    }
}

/// `text`, with `argv[0]` replaced by the name under which `other` speaks of the program, as in `Usage: ./caesar key`.
/// That is its first word which starts with `./`, unless the input has that word too.
fn renamed<'t>(text: &'t [u8], other: &[u8], input: &Input) -> Cow<'t, [u8]> {
    let find = |text: &[u8], word: &[u8]| text.windows(word.len()).position(|it| it == word);
    let own = PROGRAM_NAME.as_bytes();
    let (
        Input::Program {
            stdin, argv, files, ..
        },
        Some(_),
        Some(start),
    ) = (input, find(text, own), find(other, b"./"))
    else {
        return text.into();
    };
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let length = other[start + 2..].iter().take_while(is_in_name).count();
    let name = &other[start..start + 2 + length];
    let paths = input
        .file_digests()
        .into_keys()
        .map(|path| format!("./{path}"));
    let mut words = argv.iter().cloned().chain(paths);
    if length == 0
        || words.any(|word| find(word.as_bytes(), name).is_some())
        || files
            .values()
            .chain([stdin])
            .any(|it| find(it, name).is_some())
    {
        return text.into();
    }
    let (mut result, mut rest) = (Vec::new(), text);
    while let Some(at) = find(rest, own) {
        result.extend([&rest[..at], name].concat());
        rest = &rest[at + own.len()..];
    }
    result.extend(rest);
    result.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_name_of_the_program_is_replaced() {
        let renamed = |other: &str, input: &Input| {
            let text = renamed(b"Usage: ./program key\n", other.as_bytes(), input);
            String::from_utf8(text.into()).unwrap()
        };
        let (usage, empty) = ("Usage: ./caesar key\n", Input::stdin(""));
        assert_eq!(renamed(usage, &empty), usage);
        for (other, input) in [
            ("Usage: caesar key\n", empty.clone()),
            ("Usage: ./ key\n", empty.clone()),
            (usage, Input::stdin("./caesar")),
            (usage, empty.clone().with_file("caesar", "")),
        ] {
            assert_eq!(renamed(other, &input), "Usage: ./program key\n");
        }
    }
}
