//! The grammars that together say which inputs of a program are valid, as texts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{FileContents, Files};

/// Where a program finds one part of its input. Grammars are read in this order. It is serialized as the path of its
/// grammar.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum InputSource {
    /// The command line, in which each argument ends with a newline.
    Arguments,
    /// The file with this path in the program's folder.
    File(String),
    Stdin,
}

impl InputSource {
    /// The path of its grammar in the assignment's folder.
    pub fn grammar_path(&self) -> String {
        match self {
            Self::Arguments => "args.ctd".into(),
            Self::File(path) => format!("files/{path}.ctd"),
            Self::Stdin => "input.ctd".into(),
        }
    }
}

impl From<InputSource> for String {
    fn from(source: InputSource) -> Self {
        source.grammar_path()
    }
}

impl TryFrom<String> for InputSource {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        let file = || path.strip_prefix("files/")?.strip_suffix(".ctd");
        match (&*path, file()) {
            ("args.ctd", _) => Ok(Self::Arguments),
            ("input.ctd", _) => Ok(Self::Stdin),
            (_, Some(file)) => Ok(Self::File(file.into())),
            (_, None) => Err(format!("{path} is not the path of a grammar")),
        }
    }
}

/// A part that is not described here is empty or absent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grammars {
    pub texts: BTreeMap<InputSource, Vec<u8>>,
    /// The files that have no grammar and are the same in every input.
    pub fixed_files: FileContents,
    /// The same, for those that an input names only by digest.
    pub large_files: Files,
    /// Whether the teacher wrote the grammar of the command line. Otherwise `check` tries any.
    pub states_arguments: bool,
}

/// The grammar of a program that reads standard input alone.
impl From<&str> for Grammars {
    fn from(text: &str) -> Self {
        Self {
            texts: [(InputSource::Stdin, text.into())].into(),
            ..Self::default()
        }
    }
}

impl From<String> for Grammars {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}
