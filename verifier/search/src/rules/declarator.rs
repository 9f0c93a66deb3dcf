//! What the rules need to know of a declaration: its name, its symbol, and a little of its type.

use lang_c::ast::{
    DeclarationSpecifier, Declarator, DeclaratorKind, DerivedDeclarator, Expression, Extension,
    Identifier, PointerQualifier, StorageClassSpecifier, TypeOf, TypeQualifier, TypeSpecifier,
};
use lang_c::span::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Function,
    Constant,
    /// A pointer to constants, or an array of such pointers. It is a constant if nothing assigns to it.
    PointerToConstant,
    Variable,
}

pub(super) struct Declared<'t> {
    pub specifiers: &'t [Node<DeclarationSpecifier>],
    pub declarator: &'t Declarator,
}

pub(super) fn identifier(declarator: &Declarator) -> Option<&Node<Identifier>> {
    match &declarator.kind.node {
        DeclaratorKind::Abstract => None,
        DeclaratorKind::Identifier(identifier) => Some(identifier),
        DeclaratorKind::Declarator(inner) => identifier(&inner.node),
    }
}

/// The parts of a type in the order in which it is read: `*a[3]` is an array, of pointers.
pub(super) fn derivations(declarator: &Declarator) -> Vec<&DerivedDeclarator> {
    let mut all = match &declarator.kind.node {
        DeclaratorKind::Declarator(inner) => derivations(&inner.node),
        _ => Vec::new(),
    };
    let own = declarator.derived.iter().map(|it| &it.node);
    let is_pointer = |it: &&DerivedDeclarator| matches!(it, DerivedDeclarator::Pointer(_));
    all.extend(own.clone().filter(|it| !is_pointer(it)));
    all.extend(own.filter(is_pointer).rev());
    all
}

/// The text of adjacent string literals, with their escapes as they are.
pub(super) fn unquoted(literal: &[String]) -> String {
    literal.iter().map(|it| it.trim_matches('"')).collect()
}

impl<'t> Declared<'t> {
    pub fn has(&self, class: StorageClassSpecifier) -> bool {
        let mut specifiers = self.specifiers.iter();
        specifiers.any(
            |it| matches!(&it.node, DeclarationSpecifier::StorageClass(own) if own.node == class),
        )
    }

    /// `kind_of` looks up a typedef, or the operand of `typeof`.
    pub fn kind(&self, kind_of: impl Fn(&str) -> Option<Kind>) -> Kind {
        let mut base = Kind::Variable;
        for specifier in self.specifiers {
            match &specifier.node {
                DeclarationSpecifier::TypeQualifier(it) if it.node == TypeQualifier::Const => {
                    base = Kind::Constant;
                    break;
                }
                DeclarationSpecifier::TypeSpecifier(it) => {
                    base = type_name(&it.node).and_then(&kind_of).unwrap_or(base)
                }
                _ => {}
            }
        }
        let is_const = |it: &Node<PointerQualifier>| matches!(&it.node, PointerQualifier::TypeQualifier(it) if it.node == TypeQualifier::Const);
        let mut parts = derivations(self.declarator).into_iter();
        match parts.find(|it| !matches!(it, DerivedDeclarator::Array(_))) {
            None => base,
            Some(DerivedDeclarator::Pointer(it)) if it.iter().any(is_const) => Kind::Constant,
            Some(DerivedDeclarator::Pointer(_)) if base == Kind::Constant => {
                Kind::PointerToConstant
            }
            Some(DerivedDeclarator::Pointer(_)) => Kind::Variable,
            Some(_) => Kind::Function,
        }
    }

    fn extensions(&self) -> impl Iterator<Item = &'t Extension> {
        let leading = self.specifiers.iter().flat_map(|it| match &it.node {
            DeclarationSpecifier::Extension(extensions) => &extensions[..],
            _ => &[],
        });
        let nested = std::iter::successors(Some(self.declarator), |it| match &it.kind.node {
            DeclaratorKind::Declarator(inner) => Some(&inner.node),
            _ => None,
        });
        let pointers = nested.clone().flat_map(|it| &it.derived);
        let pointers = pointers.flat_map(|it| match &it.node {
            DerivedDeclarator::Pointer(qualifiers) => &qualifiers[..],
            _ => &[],
        });
        let after_stars = pointers.flat_map(|it| match &it.node {
            PointerQualifier::Extension(extensions) => &extensions[..],
            PointerQualifier::TypeQualifier(_) => &[],
        });
        let trailing = nested.flat_map(|it| &it.extensions);
        leading
            .chain(after_stars)
            .chain(trailing)
            .map(|it| &it.node)
    }

    /// The arguments of each attribute that has one of these names.
    fn attribute(&self, names: &[&str]) -> impl Iterator<Item = &'t [Node<Expression>]> {
        self.extensions().filter_map(move |it| match it {
            Extension::Attribute(it) if names.contains(&it.name.node.trim_matches('_')) => {
                Some(&it.arguments[..])
            }
            _ => None,
        })
    }

    /// Whether it runs although nothing calls it.
    pub fn runs_by_itself(&self) -> bool {
        self.attribute(&["constructor", "destructor"]).count() > 0
    }

    /// The symbol that it is linked to, if that is not its name.
    pub fn symbol(&self) -> Option<String> {
        let mut targets = self.attribute(&["alias", "weakref", "ifunc"]).flatten();
        let target = targets.find_map(|it| match &it.node {
            Expression::StringLiteral(literal) => Some(unquoted(&literal.node)),
            _ => None,
        });
        target.or_else(|| {
            self.extensions().find_map(|it| match it {
                Extension::AsmLabel(label) => Some(unquoted(&label.node)),
                _ => None,
            })
        })
    }
}

fn type_name(specifier: &TypeSpecifier) -> Option<&str> {
    match specifier {
        TypeSpecifier::TypedefName(name) => Some(&name.node.name),
        TypeSpecifier::TypeOf(operand) => match &operand.node {
            TypeOf::Expression(Node {
                node: Expression::Identifier(name),
                ..
            }) => Some(&name.node.name),
            _ => None,
        },
        _ => None,
    }
}
