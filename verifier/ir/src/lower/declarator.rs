//! Builds types from specifiers and declarators.

use std::sync::Arc;

use lang_c::ast::{
    ArraySize, DeclarationSpecifier, Declarator, DeclaratorKind, DerivedDeclarator, Ellipsis,
    Expression, Extension, FunctionDeclarator, FunctionSpecifier, ParameterDeclaration,
    PointerQualifier, SpecifierQualifier, TypeName, TypeOf, TypeQualifier, TypeSpecifier,
};
use lang_c::span::{Node, Span};

use super::spelling::Spelling;
use super::{Lowered, Lowering, Scope, Symbol};
use crate::{Expr, Float, Instruction, Int, Length, Scalar, Signature, Type};

/// A type, and whether an object declared with it is `const`.
#[derive(Clone)]
pub(super) struct Qualified {
    pub ty: Type,
    pub constant: bool,
    /// Whether its base type is written as `long` or `long long`.
    pub spelling: Spelling,
}

/// Attributes that change nothing about what a program does.
const HARMLESS_ATTRIBUTES: [&str; 9] = [
    "unused",
    "used",
    "deprecated",
    "format",
    "noinline",
    "always_inline",
    "warn_unused_result",
    "hot",
    "cold",
];

pub(super) fn name(declarator: &Declarator) -> Option<&str> {
    match &declarator.kind.node {
        DeclaratorKind::Abstract => None,
        DeclaratorKind::Identifier(identifier) => Some(&identifier.node.name),
        DeclaratorKind::Declarator(inner) => name(&inner.node),
    }
}

/// The parameter list of the function that a definition's declarator names.
pub(super) fn own_parameters(declarator: &Declarator) -> Option<&DerivedDeclarator> {
    let inner = match &declarator.kind.node {
        DeclaratorKind::Declarator(inner) => own_parameters(&inner.node),
        _ => None,
    };
    let mut derived = declarator.derived.iter().map(|derived| &derived.node);
    inner.or_else(|| {
        derived.find(|each| {
            matches!(
                each,
                DerivedDeclarator::Function(_) | DerivedDeclarator::KRFunction(_)
            )
        })
    })
}

/// Whether a definition's parameters end with `...`.
pub(super) fn is_variadic(declarator: &Declarator) -> bool {
    matches!(own_parameters(declarator), Some(DerivedDeclarator::Function(function)) if function.node.ellipsis == Ellipsis::Some)
}

impl Lowering<'_> {
    pub(super) fn declared_base(
        &mut self,
        specifiers: &[Node<DeclarationSpecifier>],
    ) -> Lowered<Qualified> {
        let (mut types, mut qualifiers) = (Vec::new(), Vec::new());
        for specifier in specifiers {
            match &specifier.node {
                DeclarationSpecifier::TypeSpecifier(ty) => types.push(ty),
                DeclarationSpecifier::TypeQualifier(qualifier) => qualifiers.push(&qualifier.node),
                DeclarationSpecifier::Extension(extensions) => self.extensions(extensions)?,
                DeclarationSpecifier::Alignment(_) => {
                    return self.refuse("_Alignas", specifier.span);
                }
                DeclarationSpecifier::Function(promise)
                    if promise.node == FunctionSpecifier::Noreturn =>
                {
                    self.refuse_promise("_Noreturn", specifier.span)?
                }
                DeclarationSpecifier::StorageClass(_) | DeclarationSpecifier::Function(_) => {}
            }
        }
        self.base(&types, &qualifiers)
    }

    pub(super) fn member_base(
        &mut self,
        specifiers: &[Node<SpecifierQualifier>],
    ) -> Lowered<Qualified> {
        let (mut types, mut qualifiers) = (Vec::new(), Vec::new());
        for specifier in specifiers {
            match &specifier.node {
                SpecifierQualifier::TypeSpecifier(ty) => types.push(ty),
                SpecifierQualifier::TypeQualifier(qualifier) => qualifiers.push(&qualifier.node),
                SpecifierQualifier::Extension(extensions) => self.extensions(extensions)?,
            }
        }
        self.base(&types, &qualifiers)
    }

    pub(super) fn type_name(&mut self, name: &Node<TypeName>) -> Lowered<Type> {
        let base = self.member_base(&name.node.specifiers)?;
        let named = self.derive(base, name.node.declarator.as_ref())?;
        self.note_spelling(&named, false, name.span);
        Ok(named.ty)
    }

    /// Refuses a keyword such as `restrict`, which gcc relies on and the IR does not check. Uses in
    /// system headers are trusted.
    fn refuse_promise(&self, word: &str, span: Span) -> Lowered<()> {
        if self.unit.map.is_system(span.start) {
            Ok(())
        } else {
            self.refuse(format!("`{word}`"), span)
        }
    }

    /// Refuses attributes and assembler names that could change the program's meaning. On
    /// functions, the system's headers use only attributes that describe the library.
    fn extensions(&self, extensions: &[Node<Extension>]) -> Lowered<()> {
        for extension in extensions {
            let name = match &extension.node {
                Extension::Attribute(attribute) => attribute.name.node.trim_matches('_'),
                _ => "asm",
            };
            let harmless = if self.unit.map.is_system(extension.span.start) {
                !["mode", "aligned", "packed", "vector_size"].contains(&name)
            } else {
                HARMLESS_ATTRIBUTES.contains(&name) || self.followed.contains(&extension.span.start)
            };
            if !harmless {
                return self.refuse(format!("the attribute `{name}`"), extension.span);
            }
        }
        Ok(())
    }

    fn base(
        &mut self,
        types: &[&Node<TypeSpecifier>],
        qualifiers: &[&TypeQualifier],
    ) -> Lowered<Qualified> {
        let has = |wanted: TypeSpecifier| types.iter().any(|ty| ty.node == wanted);
        let by_sign = |signed, unsigned| {
            Type::Int(if has(TypeSpecifier::Unsigned) {
                unsigned
            } else {
                signed
            })
        };
        let mut constant = qualifiers.contains(&&TypeQualifier::Const);
        let longs = types.iter().filter(|ty| ty.node == TypeSpecifier::Long);
        let mut spelling = match longs.count() {
            _ if has(TypeSpecifier::Double) => Spelling::default(),
            count => Spelling::with_longs(count),
        };
        let mut named = None;
        for ty in types {
            named = Some(match &ty.node {
                TypeSpecifier::Void => Type::Void,
                TypeSpecifier::Bool => Type::Int(Int::Bool),
                TypeSpecifier::Char if self.unsigned_char && !has(TypeSpecifier::Signed) => {
                    Type::Int(Int::U8)
                }
                TypeSpecifier::Char => by_sign(Int::I8, Int::U8),
                TypeSpecifier::Short => by_sign(Int::I16, Int::U16),
                TypeSpecifier::Float => Type::Float(Float::F32),
                TypeSpecifier::Double if has(TypeSpecifier::Long) => Type::Extended,
                TypeSpecifier::Double => Type::Float(Float::F64),
                TypeSpecifier::Atomic(_) => Type::Opaque("_Atomic"),
                TypeSpecifier::TS18661Float(_) => Type::Opaque("an extended floating type"),
                TypeSpecifier::Struct(record) => self.record(record, false)?,
                TypeSpecifier::Enum(enumeration) => self.enumeration(enumeration)?,
                TypeSpecifier::TypeOf(of) => {
                    let ty = match &of.node {
                        TypeOf::Expression(expression) => self.type_of(expression)?,
                        TypeOf::Type(name) => self.type_name(name)?,
                    };
                    spelling = Spelling::unknown(&ty);
                    ty
                }
                TypeSpecifier::TypedefName(name) => match self.lookup(&name.node.name) {
                    Some(Symbol::Typedef(defined)) => {
                        constant |= defined.constant;
                        spelling = defined.spelling;
                        defined.ty.clone()
                    }
                    _ if name.node.name == "__builtin_va_list" => super::variadic::list_type(),
                    _ => Type::Opaque("a type that is built into gcc"),
                },
                TypeSpecifier::Int
                | TypeSpecifier::Long
                | TypeSpecifier::Signed
                | TypeSpecifier::Unsigned
                | TypeSpecifier::Complex => continue,
            });
        }
        let ty = match named {
            _ if has(TypeSpecifier::Complex) => Type::Opaque("a complex number"),
            Some(ty) => ty,
            None if has(TypeSpecifier::Long) => by_sign(Int::I64, Int::U64),
            None => by_sign(Int::I32, Int::U32),
        };
        Ok(Qualified {
            ty,
            constant,
            spelling,
        })
    }

    /// Applies a declarator's pointers, arrays and parameter lists to `base`.
    pub(super) fn derive(
        &mut self,
        mut base: Qualified,
        declarator: Option<&Node<Declarator>>,
    ) -> Lowered<Qualified> {
        let Some(Node {
            node: declarator,
            span,
        }) = declarator
        else {
            return Ok(base);
        };
        self.extensions(&declarator.extensions)?;
        let (pointers, suffixes): (Vec<_>, Vec<_>) = declarator
            .derived
            .iter()
            .partition(|derived| matches!(derived.node, DerivedDeclarator::Pointer(_)));
        for derived in pointers.into_iter().chain(suffixes.into_iter().rev()) {
            base.ty = match &derived.node {
                DerivedDeclarator::Pointer(qualifiers) => {
                    base.constant = false;
                    for qualifier in qualifiers {
                        match &qualifier.node {
                            PointerQualifier::TypeQualifier(qualifier)
                                if qualifier.node == TypeQualifier::Restrict =>
                            {
                                self.refuse_promise("restrict", qualifier.span)?
                            }
                            PointerQualifier::TypeQualifier(qualifier) => {
                                base.constant |= qualifier.node == TypeQualifier::Const
                            }
                            PointerQualifier::Extension(extensions) => {
                                self.extensions(extensions)?
                            }
                        }
                    }
                    base.ty.pointer()
                }
                DerivedDeclarator::Array(array) => {
                    if array
                        .node
                        .qualifiers
                        .iter()
                        .any(|qualifier| qualifier.node == TypeQualifier::Restrict)
                    {
                        self.refuse_promise("restrict", array.span)?;
                    }
                    let length = match &array.node.size {
                        ArraySize::Unknown | ArraySize::VariableUnknown => Length::Unknown,
                        ArraySize::VariableExpression(size) | ArraySize::StaticExpression(size) => {
                            self.length(size)?
                        }
                    };
                    Type::Array(Arc::new(base.ty), length)
                }
                DerivedDeclarator::Function(function) => {
                    Type::Function(Arc::new(self.prototype(base.ty, &function.node)?))
                }
                DerivedDeclarator::KRFunction(_) => Type::Function(Arc::new(Signature {
                    result: base.ty,
                    parameters: None,
                    variadic: false,
                })),
                DerivedDeclarator::Block(_) => return self.refuse("a block pointer", *span),
            };
        }
        match &declarator.kind.node {
            DeclaratorKind::Declarator(inner) => self.derive(base, Some(inner)),
            _ => Ok(base),
        }
    }

    fn length(&mut self, size: &Node<Expression>) -> Lowered<Length> {
        let at = self.at(size.span);
        let value = self.folding_variables(|this| this.value(size))?;
        match self.convert(value, &Type::LONG, at)? {
            Expr::Constant(_, length) => Ok(Length::Fixed(length)),
            value => {
                let register = self.body.register(None, Scalar::LONG);
                self.body.emit(Instruction::Assign { register, value });
                Ok(Length::Variable(register))
            }
        }
    }

    /// A prototype's array lengths may name its earlier parameters, and are never evaluated.
    fn prototype(&mut self, result: Type, function: &FunctionDeclarator) -> Lowered<Signature> {
        self.scopes.push(Scope::default());
        let parameters = self.unevaluated(|this| {
            let mut types = Vec::new();
            for parameter in &function.parameters {
                let (name, ty) = this.parameter(&parameter.node)?;
                let ty = decayed(ty);
                if let (Some(name), Some(scalar)) = (name, ty.scalar()) {
                    let register = this.body.register(None, scalar);
                    this.declare(name, Symbol::Register(register, ty.clone()));
                }
                types.extend((ty != Type::Void).then_some(ty));
            }
            Ok(types)
        });
        self.scopes.pop();
        Ok(Signature {
            result,
            parameters: Some(parameters?),
            variadic: function.ellipsis == Ellipsis::Some,
        })
    }

    /// A parameter's name, and its type before an array or a function decays to a pointer.
    pub(super) fn parameter<'d>(
        &mut self,
        parameter: &'d ParameterDeclaration,
    ) -> Lowered<(Option<&'d str>, Type)> {
        self.extensions(&parameter.extensions)?;
        let base = self.declared_base(&parameter.specifiers)?;
        let declared = self.derive(base, parameter.declarator.as_ref())?;
        let name = (parameter.declarator.as_ref()).and_then(|declarator| name(&declarator.node));
        if let Some(first) = parameter.specifiers.first() {
            let is_addressed = name.is_some_and(|name| self.body.addressed.contains(name));
            self.note_spelling(&declared, is_addressed, first.span);
        }
        Ok((name, declared.ty))
    }
}

pub(super) fn decayed(ty: Type) -> Type {
    match ty {
        Type::Array(element, _) => Type::Pointer(element),
        Type::Function(_) => ty.pointer(),
        _ => ty,
    }
}
