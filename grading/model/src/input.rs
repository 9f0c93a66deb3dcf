//! One input to a program or a function, in the form that a witness has in `results.jsonl`.

use std::collections::BTreeMap;
use std::ops::Deref;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    earlier: Vec<Args>,
}

impl From<Input> for Written {
    fn from(input: Input) -> Self {
        match input {
            Input::Call(mut args) => Self {
                earlier: std::mem::take(&mut args.earlier),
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
            return Ok(Self::Call(args.after(written.earlier)));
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
