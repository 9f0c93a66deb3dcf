//! The programs that only some assignments need, and that a toolchain may lack.

use std::collections::BTreeSet;

use proofmark_model::settings::{Build, Compiler};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    Clang,
    Make,
}

impl Tool {
    pub fn needed_by(build: &Build) -> BTreeSet<Self> {
        let clang = (build.compiler == Compiler::Clang).then_some(Self::Clang);
        let make = build.make.as_ref().map(|_| Self::Make);
        clang.into_iter().chain(make).collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Clang => "clang",
            Self::Make => "make",
        }
    }

    /// What this version of the tool adds to the description of a toolchain.
    pub fn entry(self, version: &str) -> String {
        format!("; {} {version}", self.name())
    }

    pub fn is_in(self, toolchain: &str) -> bool {
        toolchain.contains(&self.entry(""))
    }
}
