//! One input to a program or a function, in the form that a witness has in `results.jsonl`.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

/// A function's arguments by parameter name: numbers, strings, arrays, lists and trees.
pub type Args = BTreeMap<String, serde_json::Value>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub enum Input {
    /// A run of a whole program. `argv` leaves out the program's name.
    Program { stdin: Vec<u8>, argv: Vec<String> },
    /// A call of the function under test.
    Call(Args),
}

impl Input {
    pub fn stdin(bytes: impl Into<Vec<u8>>) -> Self {
        Self::Program {
            stdin: bytes.into(),
            argv: Vec::new(),
        }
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
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Args>,
}

impl From<Input> for Written {
    fn from(input: Input) -> Self {
        match input {
            Input::Call(args) => Self {
                args: Some(args),
                ..Self::default()
            },
            Input::Program { stdin, argv } => match String::from_utf8(stdin) {
                Ok(text) => Self {
                    stdin: Some(text),
                    argv,
                    ..Self::default()
                },
                Err(error) => {
                    let stdin_base64 = Some(BASE64_STANDARD.encode(error.as_bytes()));
                    Self {
                        stdin_base64,
                        argv,
                        ..Self::default()
                    }
                }
            },
        }
    }
}

impl TryFrom<Written> for Input {
    type Error = base64::DecodeError;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        if let Some(args) = written.args {
            return Ok(Self::Call(args));
        }
        let stdin = match written.stdin_base64 {
            Some(encoded) => BASE64_STANDARD.decode(encoded)?,
            None => written.stdin.unwrap_or_default().into_bytes(),
        };
        Ok(Self::Program {
            stdin,
            argv: written.argv,
        })
    }
}
