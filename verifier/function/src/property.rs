//! A property's interface and contract. Its parameters are the variables of `forall`.

mod ambiguity;
mod evaluation;
mod stub;

use proofmark_ir::{Function, Program};
use proofmark_model::settings;

use crate::interface::{listed, parameters};
use crate::{Claim, Interface, property_mistake};
pub use evaluation::Progress;
pub use stub::TESTED;

const FORALL: &str = "__proofmark_forall";

impl Interface {
    /// C that declares the variables of `forall`, for a property of this function.
    pub fn forall_source(&self, forall: &str, headers: &[String]) -> String {
        let mut lines = self.preamble(&["stdbool", "stddef", "stdint"], headers);
        lines.push(format!(
            "#undef linux\n#undef unix\n#line 1 \"property.forall\"\nvoid {FORALL}(\n{forall}\n) {{}}\n"
        ));
        lines.join("\n")
    }

    /// The interface of a property of this function, from its lowered [`Self::forall_source`]. An
    /// error describes the teacher's mistake.
    pub fn property(&self, forall: &Program, stated: &settings::Property) -> Result<Self, String> {
        let mistake = |key: &str, what: String| property_mistake(&stated.name, key, what);
        let is_plain = |function: &&Function| {
            !stated.forall.contains("...") && !function.parameter_names.contains(&String::new())
        };
        let function = (forall.find(FORALL).map(|id| forall.function(id)))
            .filter(is_plain)
            .ok_or_else(|| {
                let what = "it is no list of variables; give each a type and a name, as in \"int n, int *a\"";
                mistake("forall", what.into())
            })?;
        let names = &function.parameter_names;
        if let Some(unknown) = stated.args.keys().find(|key| !names.contains(key)) {
            let known = listed(names);
            let what = format!("`forall` has no `{unknown}`; name one it has: {known}");
            return Err(mistake("args", what));
        }
        Ok(Self {
            name: stated.name.clone(),
            result: None,
            parameters: parameters(forall, function, &stated.args, mistake)?,
            requires: stated.requires.clone(),
            claim: Some(Box::new(Claim {
                ensures: stated.ensures.clone(),
                tested: self.clone(),
            })),
        })
    }
}
