//! Writes a contract's clauses as one C program, and lowers it.

use std::collections::BTreeSet;

use proofmark_ir::{Dialect, Exit, Program, Unit, Unsupported, lower};
use serde::{Deserialize, Serialize};

use crate::{Element, Interface};

/// Everything that jobs need to know about a function assignment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contract {
    pub interface: Interface,
    /// The C source, from [`Interface::contract_source`].
    pub source: String,
    /// That source, preprocessed.
    pub unit: Unit,
    /// The reference's [`hints`](crate::hints).
    pub hints: Vec<i64>,
}

impl Contract {
    /// Lowers the contract to the program that the methods of [`Interface`] take. An error
    /// describes the teacher's mistake.
    pub fn lower(&self) -> Result<Program, String> {
        let explain = |cause: &Unsupported| {
            let key = (cause.line.file.strip_prefix(self.interface.table())).unwrap_or("requires");
            self.interface.mistake(
                key,
                format!(
                    "it cannot be evaluated, because of {}; simplify it",
                    cause.what
                ),
            )
        };
        let mut program = lower(std::slice::from_ref(&self.unit), &Dialect::default())
            .map_err(|cause| explain(&cause))?;
        let clauses = self.interface.clauses();
        if let Some(claim) = &self.interface.claim {
            // Evaluation order does not matter here. The stub counts its calls, but the function
            // that it replaces has no effects, and nothing else can be written.
            program.order_dependent = None;
            for &(clause, ..) in &clauses {
                if let Some(what) = claim.misplaced_call(&program, clause) {
                    return Err(self.interface.mistake(&clause.key(), what));
                }
            }
        }
        let own = clauses
            .iter()
            .filter_map(|(clause, ..)| clause.find(&program));
        let mut exits = own
            .flat_map(|id| &program.function(id).blocks)
            .map(|block| &block.exit);
        let dead_end = exits.find_map(|exit| match exit {
            Exit::Unsupported(cause) => Some(cause),
            _ => None,
        });
        match dead_end.or(program.unfaithful.as_ref()) {
            Some(cause) => Err(explain(cause)),
            None => Ok(program),
        }
    }
}

impl Interface {
    /// The prefix of the settings keys of its clauses.
    fn table(&self) -> &'static str {
        self.claim.as_ref().map_or("function.", |_| "property.")
    }

    /// The lines that include these headers and declare the structs. If the teacher provides no `headers`, the structs
    /// are defined here.
    pub(crate) fn preamble(&self, standard: &[&str], headers: &[String]) -> Vec<String> {
        let standard = standard.iter().map(|name| format!("#include <{name}.h>"));
        let tested = self.claim.iter().flat_map(|claim| claim.tested.kinds());
        let kinds: Vec<_> = tested.chain(self.kinds()).collect();
        if !headers.is_empty() {
            let provided = headers.iter().map(|path| format!("#include \"{path}\""));
            let nodes = kinds.iter().filter_map(|kind| kind.node());
            let tags: BTreeSet<_> = nodes.map(|node| format!("struct {};", node.tag)).collect();
            return standard.chain(provided).chain(tags).collect();
        }
        // A standard header may have a type of the same name, such as `div_t`, so it gets another name there.
        let elements: Vec<_> = kinds.iter().filter_map(|kind| kind.element()).collect();
        let structs = elements.iter().flat_map(Element::structs);
        let aliases: BTreeSet<_> = structs.filter_map(|record| record.alias.as_ref()).collect();
        let hidden =
            (aliases.iter()).map(|name| format!("#define {name} __proofmark_standard_{name}"));
        let shown = aliases.iter().map(|name| format!("#undef {name}"));
        let definitions = self.definitions().into_iter().map(|text| text + ";");
        hidden
            .chain(standard)
            .chain(shown)
            .chain(definitions)
            .collect()
    }

    /// The contract as C source that includes `headers`. If there are none, it defines the structs itself.
    ///
    /// A `#line` directive places each expression at line 1 of a file named after its key.
    pub fn contract_source(&self, headers: &[String]) -> String {
        let clauses = self.clauses();
        let is_own = |word: &&str| {
            self.parameters.iter().any(|own| own.name == *word)
                || (self.claim.as_ref()).is_some_and(|claim| claim.tested.name == *word)
        };
        let all_words = clauses.iter().flat_map(|(.., text)| identifiers(text));
        let foreign: BTreeSet<_> = all_words.filter(|word| !is_own(word)).collect();
        // Most contracts need no header, and lower many times faster without them.
        let mut standard = Vec::new();
        if !foreign.is_empty() {
            standard.extend([
                "ctype", "float", "limits", "math", "stddef", "stdint", "stdlib", "string",
            ]);
        }
        if ["bool", "false", "true"]
            .iter()
            .any(|word| foreign.contains(word))
        {
            standard.push("stdbool");
        }
        let mut lines = self.preamble(&standard, headers);
        lines.extend(
            self.parameters
                .iter()
                .map(|parameter| format!("#undef {}", parameter.name)),
        );
        lines.extend(self.claim.as_ref().map(|claim| claim.stub()));
        for (clause, ty, text) in &clauses {
            let (opening, rest) = text.split_once('\n').unwrap_or_default();
            lines.push(format!(
                "{} {}({}) {{ return {opening}\n#line 1 \"{}{}\"\n{rest}; }}",
                ty.name(),
                clause.name(),
                self.declarations(),
                self.table(),
                clause.key(),
            ));
        }
        lines.join("\n") + "\n"
    }
}

pub(crate) fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !(c.is_alphanumeric() || c == '_'))
        .filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
}
