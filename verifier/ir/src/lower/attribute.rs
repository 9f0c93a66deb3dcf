//! The attributes of functions that change when they run.

use lang_c::ast::{DeclarationSpecifier, Declarator, Extension};
use lang_c::span::Node;

use super::startup::Hook;
use super::{Lowered, Lowering, declarator};
use crate::Callee;

/// The priority of a constructor or a destructor that states none.
const DEFAULT_PRIORITY: i128 = 65535;

impl Lowering<'_> {
    /// Applies `constructor` and `destructor`.
    pub(super) fn function_attributes(
        &mut self,
        specifiers: &[Node<DeclarationSpecifier>],
        declarator: &Declarator,
    ) -> Lowered<()> {
        let leading = specifiers
            .iter()
            .flat_map(|specifier| match &specifier.node {
                DeclarationSpecifier::Extension(extensions) => &extensions[..],
                _ => &[],
            });
        for extension in leading.chain(&declarator.extensions) {
            let Extension::Attribute(attribute) = &extension.node else {
                continue;
            };
            let is_constructor = match attribute.name.node.trim_matches('_') {
                "constructor" => true,
                "destructor" => false,
                _ => continue,
            };
            let at = self.at(extension.span);
            // gcc applies the attribute only to a definition that follows in the same unit.
            let to_come = self.linked.program.functions.len()..self.function_limit;
            let function = match self.callee(declarator::name(declarator).unwrap_or_default(), at) {
                Ok(Callee::Defined(id))
                    if self.scopes.len() == 1 && to_come.contains(&id.index()) =>
                {
                    id
                }
                _ => return self.unsupported("this constructor or destructor", at),
            };
            let priority = match attribute.arguments.first() {
                Some(priority) => self.constant(priority)?,
                None => DEFAULT_PRIORITY,
            };
            let hook = Hook {
                priority,
                function,
                at,
            };
            self.linked.startup.add(hook, is_constructor);
            self.followed.insert(extension.span.start);
        }
        Ok(())
    }
}
