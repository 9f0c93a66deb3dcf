//! One input to a program or a function, in the form that a witness has in `results.jsonl`.

use std::collections::BTreeMap;
use std::ops::Deref;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Digest, Files, readable};

/// The contents of files, by their paths in the program's folder.
pub type FileContents = BTreeMap<String, Vec<u8>>;

/// The first word of the command line that stands for a unit test. The second is its name.
const UNIT_TEST: &str = "--proofmark-unit-test";

/// One call of a function. On its own it is serialized as the table of its arguments, as in
/// `cases`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Args {
    /// By parameter name: numbers, strings, arrays, lists and trees.
    values: BTreeMap<String, Value>,
    /// The calls that the same process makes before this one, in order. Their results do not count. An [`Input`] writes
    /// them beside the arguments.
    #[serde(skip)]
    pub earlier: Vec<Args>,
}

impl Args {
    /// The same arguments, in a call that comes after `earlier` and no others.
    pub fn after(self, earlier: Vec<Self>) -> Self {
        Self { earlier, ..self }
    }

    /// The earlier calls, and then this one.
    pub fn calls(&self) -> impl Iterator<Item = &Self> {
        self.earlier.iter().chain([self])
    }
}

impl Deref for Args {
    type Target = BTreeMap<String, Value>;

    fn deref(&self) -> &Self::Target {
        &self.values
    }
}

impl FromIterator<(String, Value)> for Args {
    fn from_iter<Pairs: IntoIterator<Item = (String, Value)>>(pairs: Pairs) -> Self {
        Self {
            values: pairs.into_iter().collect(),
            earlier: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub enum Input {
    /// A run of a whole program. `argv` leaves out the program's name.
    Program {
        stdin: Vec<u8>,
        argv: Vec<String>,
        files: FileContents,
        /// Files of the teacher's tests that are too large to copy into every row and request. Only a native run gets
        /// them.
        large_files: Files,
    },
    /// A call of the function under test.
    Call(Args),
}

impl Input {
    pub fn stdin(bytes: impl Into<Vec<u8>>) -> Self {
        Self::Program {
            stdin: bytes.into(),
            argv: Vec::new(),
            files: FileContents::new(),
            large_files: Files::new(),
        }
    }

    /// The run of one test of `unit/`, which reads no input.
    pub fn unit_test(name: &str) -> Self {
        Self::stdin("").with_argv(vec![UNIT_TEST.into(), name.into()])
    }

    pub fn unit_test_name(&self) -> Option<&str> {
        match self.argv() {
            [mark, name] if mark == UNIT_TEST => Some(name),
            _ => None,
        }
    }

    /// The same run with another command line.
    pub fn with_argv(mut self, words: Vec<String>) -> Self {
        if let Self::Program { argv, .. } = &mut self {
            *argv = words;
        }
        self
    }

    /// The same run with one more file.
    pub fn with_file(mut self, path: &str, bytes: impl Into<Vec<u8>>) -> Self {
        if let Self::Program { files, .. } = &mut self {
            files.insert(path.into(), bytes.into());
        }
        self
    }

    /// The command line. A call has none.
    pub fn argv(&self) -> &[String] {
        match self {
            Self::Program { argv, .. } => argv,
            Self::Call(_) => &[],
        }
    }

    /// The digest of each file, large or not.
    pub fn file_digests(&self) -> Files {
        let Self::Program {
            files, large_files, ..
        } = self
        else {
            return Files::new();
        };
        let held = files
            .iter()
            .map(|(path, bytes)| (path.clone(), Digest::of(bytes)));
        held.chain(large_files.clone()).collect()
    }

    /// The input on one line, with at most `most` bytes of each part.
    pub fn summary(&self, most: usize) -> String {
        let start = |bytes: &[u8]| {
            let (start, rest) = bytes.split_at(bytes.len().min(most));
            readable(start) + if rest.is_empty() { "" } else { "…" }
        };
        let (stdin, argv, files, large_files) = match self {
            Self::Call(args) => return start(&serde_json::to_vec(args).unwrap_or_default()),
            Self::Program {
                stdin,
                argv,
                files,
                large_files,
            } => (stdin, argv, files, large_files),
        };
        let mut parts = Vec::new();
        if !argv.is_empty() {
            parts.push(format!(
                "arguments {}",
                start(format!("{argv:?}").as_bytes())
            ));
        }
        parts.extend((files.iter()).map(|(path, bytes)| format!("file {path} {:?}", start(bytes))));
        parts.extend(large_files.keys().map(|path| format!("file {path}")));
        if parts.is_empty() {
            return format!("{:?}", start(stdin));
        }
        parts.extend((!stdin.is_empty()).then(|| format!("standard input {:?}", start(stdin))));
        parts.join(", ")
    }

    pub fn has_large_files(&self) -> bool {
        matches!(self, Self::Program { large_files, .. } if !large_files.is_empty())
    }

    /// How many bytes a program's input holds.
    pub fn program_bytes(&self) -> usize {
        let Self::Program {
            stdin, argv, files, ..
        } = self
        else {
            return 0;
        };
        let words = argv.iter().map(|word| word.len() + 1);
        stdin.len() + words.chain(files.values().map(Vec::len)).sum::<usize>()
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Written {
    #[serde(skip_serializing_if = "Option::is_none")]
    stdin: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stdin_base64: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    argv: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    files: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    files_base64: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    large_files: Files,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Args>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    earlier: Vec<Args>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unit_test: Option<String>,
}

impl From<Input> for Written {
    fn from(input: Input) -> Self {
        if let Some(name) = input.unit_test_name() {
            return Self {
                unit_test: Some(name.into()),
                ..Self::default()
            };
        }
        match input {
            Input::Call(mut args) => Self {
                earlier: std::mem::take(&mut args.earlier),
                args: Some(args),
                ..Self::default()
            },
            Input::Program {
                stdin,
                argv,
                files,
                large_files,
            } => {
                let mut written = Self {
                    argv,
                    large_files,
                    ..Self::default()
                };
                match text_or_base64(stdin) {
                    Ok(text) => written.stdin = Some(text),
                    Err(encoded) => written.stdin_base64 = Some(encoded),
                }
                for (path, bytes) in files {
                    match text_or_base64(bytes) {
                        Ok(text) => written.files.insert(path, text),
                        Err(encoded) => written.files_base64.insert(path, encoded),
                    };
                }
                written
            }
        }
    }
}

fn text_or_base64(bytes: Vec<u8>) -> Result<String, String> {
    String::from_utf8(bytes).map_err(|error| BASE64_STANDARD.encode(error.as_bytes()))
}

impl TryFrom<Written> for Input {
    type Error = base64::DecodeError;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        if let Some(name) = written.unit_test {
            return Ok(Self::unit_test(&name));
        }
        if let Some(args) = written.args {
            return Ok(Self::Call(args.after(written.earlier)));
        }
        let stdin = match written.stdin_base64 {
            Some(encoded) => BASE64_STANDARD.decode(encoded)?,
            None => written.stdin.unwrap_or_default().into_bytes(),
        };
        let texts = written.files.into_iter();
        let mut files: FileContents = texts.map(|(path, text)| (path, text.into())).collect();
        for (path, encoded) in written.files_base64 {
            files.insert(path, BASE64_STANDARD.decode(encoded)?);
        }
        Ok(Self::Program {
            stdin,
            argv: written.argv,
            files,
            large_files: written.large_files,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_witness_holds_any_bytes_of_its_files() {
        let input = Input::stdin("1\n").with_argv(vec![String::new()]);
        let input = input.with_file("a", "é").with_file("in/b", [0xff, 0]);
        let written = json!({"stdin": "1\n", "argv": [""], "files": {"a": "é"}, "files_base64": {"in/b": "/wA="}});
        assert_eq!(json!(input), written);
        assert_eq!(serde_json::from_value::<Input>(written).unwrap(), input);
        assert_eq!(json!(Input::stdin("")), json!({"stdin": ""}));
    }
}
