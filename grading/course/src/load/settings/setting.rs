//! One value in a settings file, which knows its line and how it should be written.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::DeValue;

use super::keys;
use crate::error::{LoadError, Place};
use crate::load::moment::Moment;

#[derive(Clone)]
pub struct Setting<'a> {
    path: &'a Path,
    file: &'a str,
    /// `table` or `table.key`. The values inside a key's value share its name.
    pub name: String,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Setting<'a> {
    pub fn root(path: &'a Path, file: &'a str, value: &'a Spanned<DeValue<'a>>) -> Self {
        Self {
            path,
            file,
            name: String::new(),
            value,
        }
    }

    pub fn key(&self) -> &str {
        keys::split(&self.name).1
    }

    pub fn place(&self) -> Place {
        Place::at_byte(self.path, self.file.as_bytes(), self.value.span().start)
    }

    pub fn wrong(&self, predicate: impl Display) -> LoadError {
        let problem = format!("`{}` {predicate}", self.key());
        self.place().mistake(problem, keys::advice(&self.name))
    }

    /// The table's entries, in the file's order.
    pub fn entries(&self) -> Result<Vec<(&'a str, Self)>, LoadError> {
        let table = self.value.get_ref().as_table();
        let table = table.ok_or_else(|| self.wrong("must be a table"))?;
        let entries = table.iter().map(|(key, value)| {
            (
                &**key.get_ref(),
                Self {
                    value,
                    ..self.clone()
                },
            )
        });
        let mut entries: Vec<_> = entries.collect();
        entries.sort_by_key(|(_, setting)| setting.value.span().start);
        Ok(entries)
    }

    /// The entries of a table whose keys are fixed.
    pub fn known_keys(&self) -> Result<Vec<Self>, LoadError> {
        let table = &self.name;
        let named = |(key, setting): (&str, Self)| {
            if !keys::is_known(table, key) {
                let problem = format!("unknown key `{key}`");
                return Err(setting
                    .place()
                    .mistake(problem, keys::suggestion(table, key)));
            }
            let name = format!("{table}.{key}").trim_start_matches('.').into();
            Ok(Self { name, ..setting })
        };
        self.entries()?.into_iter().map(named).collect()
    }

    pub fn each<T>(
        &self,
        mut read: impl FnMut(&Self) -> Result<T, LoadError>,
    ) -> Result<Vec<T>, LoadError> {
        let array = self.value.get_ref().as_array();
        let array = array.ok_or_else(|| self.wrong("must be a list"))?;
        array
            .iter()
            .map(|value| {
                read(&Self {
                    value,
                    ..self.clone()
                })
            })
            .collect()
    }

    pub fn get<T: DeserializeOwned>(&self) -> Result<T, LoadError> {
        T::deserialize(self.value.clone().into_deserializer()).map_err(|error| {
            let message = error
                .message()
                .replace("f64", "a number")
                .replace("u32", "u64")
                .replace("u64", "a positive whole number");
            self.wrong(format!(
                "has a wrong value ({})",
                message.replace("variant", "choice")
            ))
        })
    }

    pub fn within<T>(&self, range: RangeInclusive<T>) -> Result<T, LoadError>
    where
        T: DeserializeOwned + PartialOrd + Display,
    {
        let number = self.get()?;
        if !range.contains(&number) {
            let (least, most) = range.into_inner();
            return Err(self.wrong(format!("must be from {least} to {most}, not {number}")));
        }
        Ok(number)
    }

    pub fn text(&self) -> Result<String, LoadError> {
        let text: String = self.get()?;
        if text.trim().is_empty() {
            return Err(self.wrong("must not be empty"));
        }
        Ok(text)
    }

    pub fn text_that(&self, holds: fn(&str) -> bool, demand: &str) -> Result<String, LoadError> {
        Some(self.text()?)
            .filter(|text| holds(text))
            .ok_or_else(|| self.wrong(demand))
    }

    /// A TOML date, or the same in quotes.
    pub fn moment(&self) -> Result<String, LoadError> {
        let written = match self.value.get_ref() {
            DeValue::Datetime(date) => date.to_string(),
            _ => self.text()?,
        };
        let moment = Moment::parse(&written).map(|moment| moment.to_string());
        moment.map_err(|unclear| self.wrong(unclear.to_string()))
    }

    pub fn zone(&self) -> Result<String, LoadError> {
        let is_known = |name: &str| jiff::tz::TimeZone::get(name).is_ok();
        self.text_that(is_known, "is not the name of a time zone")
    }

    /// Whether JSON, in which witnesses are written, can hold this value.
    pub fn is_json(&self) -> bool {
        fn fits(value: &Spanned<DeValue>) -> bool {
            match value.get_ref() {
                DeValue::Datetime(_) => false,
                DeValue::Float(float) => float.as_str().parse().is_ok_and(f64::is_finite),
                DeValue::Array(values) => values.iter().all(fits),
                DeValue::Table(table) => table.values().all(fits),
                _ => true,
            }
        }
        fits(self.value)
    }
}
