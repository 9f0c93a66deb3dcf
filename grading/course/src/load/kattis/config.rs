//! The YAML files of a package, and the constants that `problem.yaml` defines for the others.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_yaml_ng::Value;

use crate::error::{LoadError, Place};
use crate::folder;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Problem {
    pub problem_format_version: Option<String>,
    #[serde(rename = "type")]
    pub kinds: Words,
    pub validation: Words,
    pub validator_flags: Words,
    pub limits: Value,
    pub constants: Option<BTreeMap<String, Value>>,
}

/// The settings of a group of tests, or of one test.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Group {
    pub args: Option<Words>,
    #[serde(alias = "output_validator_flags")]
    pub output_validator_args: Option<Words>,
    pub max_score: Value,
    pub score_aggregation: Option<String>,
    pub require_pass: Words,
    pub accept_score: Option<String>,
    pub grader_flags: Option<Words>,
    pub grading: Option<String>,
}

/// A list of arguments. The legacy format writes it as one string, which may stand under `flags` in a map.
#[derive(Clone, Default)]
pub struct Words(pub Vec<String>);

impl Words {
    pub fn has(&self, word: &str) -> bool {
        self.0.iter().any(|it| it == word)
    }
}

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WordsVisitor)
    }
}

struct WordsVisitor;

impl<'de> Visitor<'de> for WordsVisitor {
    type Value = Words;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string or a list of strings")
    }

    fn visit_unit<E>(self) -> Result<Words, E> {
        Ok(Words::default())
    }

    fn visit_str<E>(self, text: &str) -> Result<Words, E> {
        Ok(Words(text.split_whitespace().map(String::from).collect()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Words, E> {
        Ok(Words(vec![number.to_string()]))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Words, E> {
        Ok(Words(vec![number.to_string()]))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Words, E> {
        Ok(Words(vec![number.to_string()]))
    }

    /// Reads each element as a string, so that the parser keeps `1.50` as it is written.
    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Words, A::Error> {
        let words = std::iter::from_fn(|| list.next_element().transpose());
        words.collect::<Result<_, _>>().map(Words)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Words, A::Error> {
        let mut flags = Words::default();
        while let Some((key, words)) = map.next_entry::<String, Words>()? {
            if key == "flags" {
                flags = words;
            }
        }
        Ok(flags)
    }
}

/// Each `{{name}}` and `{{name.variant}}` with the text that replaces it.
#[derive(Default)]
pub struct Constants(Vec<(String, String)>);

impl Constants {
    pub fn of(problem: &Problem) -> Self {
        let mut all = Vec::new();
        let mut define = |name: String, value: &Value| {
            let text = match value {
                Value::String(text) => text.clone(),
                Value::Number(number) => number.to_string(),
                _ => return,
            };
            all.push((format!("{{{{{name}}}}}"), text));
        };
        for (name, value) in problem.constants.iter().flatten() {
            let main = value.get("value").unwrap_or(value);
            define(name.clone(), main);
            define(format!("{name}.value"), main);
            for (variant, value) in value.as_mapping().into_iter().flatten() {
                let variant = variant.as_str().unwrap_or_default();
                define(format!("{name}.{variant}"), value);
            }
        }
        Self(all)
    }

    /// Substitutes the constants. Bytes that are not UTF-8 are returned unchanged.
    pub fn fill_in(&self, bytes: Vec<u8>) -> Vec<u8> {
        match String::from_utf8(bytes) {
            Ok(text) => self.fill_in_text(text).into(),
            Err(other) => other.into_bytes(),
        }
    }

    fn fill_in_text(&self, text: String) -> String {
        let constants = self.0.iter();
        constants.fold(text, |text, (name, value)| text.replace(name, value))
    }

    /// A file that is missing or empty sets nothing.
    pub fn read<T: DeserializeOwned + Default>(&self, path: &Path) -> Result<T, LoadError> {
        if !folder::is_present(path) {
            return Ok(T::default());
        }
        let text = self.fill_in_text(folder::read_text(path)?);
        let read = serde_yaml_ng::from_str::<Option<T>>(&text).map_err(|error| {
            let line = error.location().map_or(1, |at| at.line());
            let problem = format!("this is not the YAML of a problem package: {error}");
            Place::at(path, line).mistake(problem, "correct it")
        })?;
        Ok(read.unwrap_or_default())
    }
}
