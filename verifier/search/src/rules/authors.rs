//! Tells whose file a line marker names.

use std::collections::BTreeMap;

use proofmark_ir::PROVIDED_FOLDER;

use super::text::{LineGroup, line_groups};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Author {
    Student,
    Teacher,
    /// The compiler or the C library.
    System,
    /// A file that a build has generated, or that is included by a roundabout path.
    Unknown,
}

/// The student's files, by their paths.
pub(super) struct Authors(BTreeMap<String, Vec<LineGroup>>);

impl Authors {
    pub fn new(texts: &BTreeMap<String, String>) -> Self {
        let grouped = |(path, text): (&String, &String)| (path.clone(), line_groups(text));
        Self(texts.iter().map(grouped).collect())
    }

    pub fn of(&self, file: &str) -> Author {
        let has_folder = |name| file.split('/').any(|folder| folder == name);
        // These lead back to the folder of the build.
        let is_roundabout = ["proc", "dev", ".."].into_iter().any(has_folder);
        match file.split('/').next().unwrap_or_default() {
            _ if self.0.contains_key(file) => Author::Student,
            // The flags may come from the student's Makefile.
            "<command-line>" | "<command line>" => Author::Student,
            "<built-in>" => Author::System,
            "" if !is_roundabout => Author::System,
            PROVIDED_FOLDER => Author::Teacher,
            name if name.starts_with("proofmark-") => Author::Teacher,
            _ => Author::Unknown,
        }
    }

    /// The group that holds this line of a student's file.
    pub fn group(&self, file: &str, line: u32) -> Option<&LineGroup> {
        let groups = self.0.get(file)?;
        groups[..groups.partition_point(|group| group.first_line <= line)].last()
    }
}
