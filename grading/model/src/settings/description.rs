//! The descriptions in `args` and `returns`, such as `array(n, -9, 9)` and `tree(left, right)`.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// What a pointer points to, or which part of a result counts. Lengths and limits are C expressions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Description {
    Array {
        length: String,
        range: Option<(String, String)>,
    },
    Matrix {
        rows: String,
        columns: String,
        range: Option<(String, String)>,
    },
    String {
        max_length: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        class: Option<ByteClass>,
    },
    Strings {
        /// The most strings, and the most bytes in each.
        limits: Option<(String, String)>,
        class: Option<ByteClass>,
    },
    /// A pointer that may be null. A pointer to one struct has no inner description.
    Optional(Option<Box<Description>>),
    List {
        next: String,
    },
    Dlist {
        next: String,
        prev: String,
    },
    Tree {
        left: String,
        right: String,
    },
    Into {
        argument: String,
    },
    Sign,
}

/// The description as `assignment.toml` has it.
impl Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pair = |pair: &Option<(String, String)>| {
            (pair.as_ref()).map(|(first, second)| format!("{first}, {second}"))
        };
        let quoted = |class: &Option<ByteClass>| class.as_ref().map(|it| format!("\"{it}\""));
        let (name, first, rest) = match self {
            Self::Array { length, range } => ("array", Some(length.clone()), pair(range)),
            Self::Matrix {
                rows,
                columns,
                range,
            } => ("matrix", Some(format!("{rows}, {columns}")), pair(range)),
            Self::String { max_length, class } => ("string", max_length.clone(), quoted(class)),
            Self::Strings { limits, class } => ("strings", pair(limits), quoted(class)),
            Self::Optional(inner) => ("optional", inner.as_ref().map(|it| it.to_string()), None),
            Self::List { next } => ("list", Some(next.clone()), None),
            Self::Dlist { next, prev } => ("dlist", Some(next.clone()), Some(prev.clone())),
            Self::Tree { left, right } => ("tree", Some(left.clone()), Some(right.clone())),
            Self::Into { argument } => ("into", Some(argument.clone()), None),
            Self::Sign => ("sign", None, None),
        };
        match &Vec::from_iter(first.into_iter().chain(rest))[..] {
            [] => f.write_str(name),
            arguments => write!(f, "{name}({})", arguments.join(", ")),
        }
    }
}

/// The bytes that a string may hold. It has at least one, and never the zero byte.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ByteClass {
    text: String,
    /// In ascending order.
    members: Vec<u8>,
}

impl ByteClass {
    /// Parses a class in brackets, in Rust's regex syntax on bytes.
    pub fn parse(text: &str) -> Option<Self> {
        let inside = text.strip_prefix('[')?.strip_suffix(']')?;
        let regex = regex::bytes::Regex::new(&format!("(?-u)^(?:[{inside}])$")).ok()?;
        let members: Vec<_> = (1..=u8::MAX).filter(|&it| regex.is_match(&[it])).collect();
        let text = text.into();
        (!members.is_empty()).then_some(Self { text, members })
    }

    /// The bytes of a class in ascending order. Without a class, that is every byte but zero.
    pub fn members(class: Option<&Self>) -> Vec<u8> {
        class.map_or_else(|| (1..=u8::MAX).collect(), |it| it.members.clone())
    }

    pub fn contains(&self, byte: u8) -> bool {
        self.members.binary_search(&byte).is_ok()
    }
}

impl Display for ByteClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
