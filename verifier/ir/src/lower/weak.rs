//! `#pragma weak f`, by which a build lets one unit's function replace another's.
//!
//! The linker sends every call of a weak function to the ordinary definition in another unit, and gcc assumes nothing
//! about a body that may be replaced. Such a definition therefore means no more than its declaration. Any other use of
//! the pragma is not followed.

use lang_c::ast::{
    Declaration, DeclarationSpecifier, Declarator, ExternalDeclaration, InitDeclarator,
};
use lang_c::span::Node;

use super::{declaration, declarator};
use crate::parse::Parsed;

/// Turns each weak definition that another unit replaces into a declaration.
pub(super) fn drop_replaced_definitions(units: &mut [Parsed]) {
    for at in 0..units.len() {
        for (name, offset) in units[at].map.weak.clone() {
            let is_replaced = units.iter().any(|unit| {
                let is_weak = unit.map.weak.iter().any(|(weak, _)| *weak == name);
                !is_weak && external_definition(unit, &name).is_some()
            });
            let position = external_definition(&units[at], &name).filter(|_| is_replaced);
            let Parsed { tree, map, .. } = &mut units[at];
            match position.map(|position| &mut tree.0[position]) {
                Some(external) if offset < external.span.start => declare_only(external),
                _ => {
                    let unsupported = map.unsupported("a #pragma", offset);
                    map.pragma.get_or_insert(unsupported);
                }
            }
        }
    }
}

/// Where the unit defines this function, unless something declares it `static` or `inline`.
fn external_definition(unit: &Parsed, name: &str) -> Option<usize> {
    let is_named = |it: &Node<Declarator>| declarator::name(&it.node) == Some(name);
    let is_plain = |specifiers: &[Node<DeclarationSpecifier>]| {
        let is_inline = |it: &Node<_>| matches!(it.node, DeclarationSpecifier::Function(_));
        !declaration::is_static(specifiers) && !specifiers.iter().any(is_inline)
    };
    let mut position = None;
    for (at, external) in unit.tree.0.iter().enumerate() {
        let specifiers = match &external.node {
            ExternalDeclaration::FunctionDefinition(it) if is_named(&it.node.declarator) => {
                position = Some(at).filter(|_| !unit.map.is_system(external.span.start));
                &it.node.specifiers
            }
            ExternalDeclaration::Declaration(it)
                if (it.node.declarators.iter()).any(|it| is_named(&it.node.declarator)) =>
            {
                &it.node.specifiers
            }
            _ => continue,
        };
        if !is_plain(specifiers) {
            return None;
        }
    }
    position
}

fn declare_only(external: &mut Node<ExternalDeclaration>) {
    if let ExternalDeclaration::FunctionDefinition(definition) = &external.node {
        let declarator = InitDeclarator {
            declarator: definition.node.declarator.clone(),
            initializer: None,
        };
        let declaration = Declaration {
            specifiers: definition.node.specifiers.clone(),
            declarators: vec![Node::new(declarator, definition.span)],
        };
        external.node = ExternalDeclaration::Declaration(Node::new(declaration, definition.span));
    }
}
