//! A package's own solutions, which share `submissions/` with the students' work.

use std::collections::BTreeMap;

use proofmark_model::{Blobs, Files};
use serde_yaml_ng::Value;

use super::super::Remarks;
use super::Package;
use crate::error::LoadError;
use crate::folder;

const INDEX: &str = "submissions.yaml";
/// The specification's folders.
const VERDICTS: [&str; 7] = [
    "accepted",
    "partially_accepted",
    "wrong_answer",
    "time_limit_exceeded",
    "run_time_error",
    "rejected",
    "brute_force",
];
/// Phrases that mark other folders of solutions. None is short enough to be a student's login.
#[rustfmt::skip]
const PHRASES: [&str; 13] = [
    "accepted", "rejected", "wronganswer", "timelimit", "memorylimit", "outputlimit", "runtimeerror", "runerror",
    "bruteforce", "nooutput", "compilererror", "compileerror", "tooslow",
];

impl Package {
    /// The names in `submissions/` that are the package's own, and no student's.
    pub fn own_submissions(&self, remarks: &mut Remarks) -> Result<Vec<String>, LoadError> {
        let root = self.path("submissions");
        if !root.is_dir() {
            return Ok(Vec::new());
        }
        let index: BTreeMap<String, Value> = self.constants.read(&root.join(INDEX))?;
        // A glob that starts with a wildcard would take in the students too.
        let starts = index.keys().filter_map(|glob| glob.split('/').next());
        let listed: Vec<_> = (starts.filter(|start| !start.starts_with('*')))
            .filter_map(|start| Some(globset::Glob::new(start).ok()?.compile_matcher()))
            .collect();
        let mut own = Vec::new();
        for child in folder::children(&root)? {
            let name = folder::name(&child)?;
            let letters = name.to_lowercase().replace(['_', '-', ' '], "");
            if !child.is_dir() {
                own.extend((name == INDEX || letters.starts_with("readme")).then_some(name));
            } else if VERDICTS.contains(&&*name) || listed.iter().any(|it| it.is_match(&name)) {
                own.push(name);
            } else if letters == "mixed" || PHRASES.iter().any(|it| letters.contains(it)) {
                remarks.warn(format!(
                    "submissions/{name}/ is taken for a folder of the package's own solutions; if it is a student's, rename it"
                ));
                own.push(name);
            }
        }
        Ok(own)
    }

    /// The accepted solutions in C, each by its name. Those of one file come first.
    pub fn solutions(&self, blobs: &dyn Blobs) -> Result<Vec<(String, Files)>, LoadError> {
        let (root, mut all) = (self.path("submissions").join("accepted"), Vec::new());
        if !root.is_dir() {
            return Ok(all);
        }
        let mut programs = folder::children(&root)?;
        programs.sort_by_key(|path| path.is_dir());
        for path in programs {
            let mut files = self.program(&path, blobs)?;
            // In a package, `.C` is C++.
            files.retain(|name, _| name.ends_with(".c") || name.ends_with(".h"));
            if files.keys().any(|name| name.ends_with(".c")) {
                all.push((folder::name(&path)?, files));
            }
        }
        Ok(all)
    }
}
