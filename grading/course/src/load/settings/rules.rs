//! Reads the lists of `[rules]`. Which functions exist is known only where there is a compiler, so `Prepare` checks that.

use proofmark_model::{Construct, Rule};

use super::Merged;
use super::description::is_identifier;
use super::setting::Setting;
use crate::error::LoadError;

pub(super) fn names(list: &Setting, rule: Rule) -> Result<Vec<String>, LoadError> {
    list.each(|entry| {
        let name = entry.text_that(is_identifier, "must hold one name alone in each string")?;
        match (rule, Construct::named(&name)) {
            (Rule::Allow, Some(_)) => Err(entry.place().mistake(
                format!("`allow` lists library functions, and `{name}` is none"),
                "remove it; it is allowed unless `forbid` lists it",
            )),
            (Rule::Require, Some(Construct::Goto | Construct::Global)) => {
                Err(entry.place().mistake(
                    format!("`{name}` cannot be required"),
                    "require library functions, \"recursion\" or \"loop\"",
                ))
            }
            _ => Ok(name),
        }
    })
}

impl Merged {
    pub(super) fn check_rules(&self) -> Result<(), LoadError> {
        let rules = &self.settings.rules;
        let is_both = |name: &&String| rules.lists(Rule::Forbid, name);
        match rules.require.iter().find(is_both) {
            Some(name) => Err(self.place("rules.require").mistake(
                format!("`{name}` is both required and forbidden"),
                "remove one of them, here or in the other settings file",
            )),
            None => Ok(()),
        }
    }
}
