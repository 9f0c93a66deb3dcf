//! Builds types from specifiers and declarators.

use std::sync::Arc;

use lang_c::ast::{
    ArraySize, DeclarationSpecifier, Declarator, DeclaratorKind, DerivedDeclarator, Ellipsis,
    Expression, Extension, FunctionDeclarator, ParameterDeclaration, PointerQualifier,
    SpecifierQualifier, TypeName, TypeOf, TypeQualifier, TypeSpecifier,
};
use lang_c::span::{Node, Span};

use super::layout::Packing;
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
    /// What attributes say about the thing that is declared, rather than about its type.
    pub packing: Packing,
}

/// The specifiers of a declaration, by their kind.
#[derive(Default)]
struct Specifiers<'ast> {
    types: Vec<&'ast Node<TypeSpecifier>>,
    qualifiers: Vec<&'ast TypeQualifier>,
    /// The attributes that directly follow the definition of a struct, a union or an enum, and so belong to it.
    of_definition: Vec<&'ast [Node<Extension>]>,
    of_declared: Vec<&'ast [Node<Extension>]>,
    follows_definition: bool,
}

impl<'ast> Specifiers<'ast> {
    fn add_type(&mut self, ty: &'ast Node<TypeSpecifier>) {
        self.types.push(ty);
        self.follows_definition = match &ty.node {
            TypeSpecifier::Struct(record) => record.node.declarations.is_some(),
            TypeSpecifier::Enum(enumeration) => !enumeration.node.enumerators.is_empty(),
            _ => false,
        };
    }

    fn add_qualifier(&mut self, qualifier: &'ast Node<TypeQualifier>) {
        self.qualifiers.push(&qualifier.node);
        self.follows_definition = false;
    }

    fn add_attributes(&mut self, extensions: &'ast [Node<Extension>]) {
        match self.follows_definition {
            true => self.of_definition.push(extensions),
            false => self.of_declared.push(extensions),
        }
    }
}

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
        let mut sorted = Specifiers::default();
        for specifier in specifiers {
            match &specifier.node {
                DeclarationSpecifier::TypeSpecifier(ty) => sorted.add_type(ty),
                DeclarationSpecifier::TypeQualifier(qualifier) => sorted.add_qualifier(qualifier),
                DeclarationSpecifier::Extension(extensions) => sorted.add_attributes(extensions),
                // No run can see how a variable is aligned.
                DeclarationSpecifier::Alignment(_)
                | DeclarationSpecifier::StorageClass(_)
                | DeclarationSpecifier::Function(_) => sorted.follows_definition = false,
            }
        }
        self.base(&sorted)
    }

    pub(super) fn member_base(
        &mut self,
        specifiers: &[Node<SpecifierQualifier>],
    ) -> Lowered<Qualified> {
        let mut sorted = Specifiers::default();
        for specifier in specifiers {
            match &specifier.node {
                SpecifierQualifier::TypeSpecifier(ty) => sorted.add_type(ty),
                SpecifierQualifier::TypeQualifier(qualifier) => sorted.add_qualifier(qualifier),
                SpecifierQualifier::Extension(extensions) => sorted.add_attributes(extensions),
            }
        }
        self.base(&sorted)
    }

    pub(super) fn type_name(&mut self, name: &Node<TypeName>) -> Lowered<Type> {
        let base = self.member_base(&name.node.specifiers)?;
        let named = self.derive(base, name.node.declarator.as_ref())?;
        self.note_spelling(&named, false, name.span);
        self.refuse_alignment(&named, name.span).map(|()| named.ty)
    }

    /// In a `typedef` or a type name, `aligned` makes a new type.
    pub(super) fn refuse_alignment(&self, named: &Qualified, span: Span) -> Lowered<()> {
        match named.packing.align {
            Some(_) => self.refuse(
                "the attribute `aligned` on a type that is not a struct",
                span,
            ),
            None => Ok(()),
        }
    }

    /// Refuses `restrict`, which gcc relies on and the IR does not check. It means nothing in a
    /// prototype, and uses in system headers are trusted.
    fn refuse_restrict(&self, span: Span) -> Lowered<()> {
        if self.is_in_prototype || self.unit.map.is_system(span.start) {
            Ok(())
        } else {
            self.refuse("`restrict`", span)
        }
    }

    /// Refuses attributes in a place where their effect on a layout is not followed.
    fn refuse_packing(&mut self, extensions: &[Node<Extension>], span: Span) -> Lowered<()> {
        match self.packing(extensions)? == Packing::default() {
            true => Ok(()),
            false => self.refuse("`packed` or `aligned` in this place", span),
        }
    }

    fn base(&mut self, specifiers: &Specifiers) -> Lowered<Qualified> {
        let Specifiers {
            types, qualifiers, ..
        } = specifiers;
        let mut packing_of = |lists: &[&[Node<Extension>]]| -> Lowered<Packing> {
            (lists.iter()).try_fold(Packing::default(), |all, list| {
                Ok(all.and(self.packing(list)?))
            })
        };
        let of_definition = packing_of(&specifiers.of_definition)?;
        let packing = packing_of(&specifiers.of_declared)?;
        if let (Some(ty), true) = (
            types.first(),
            qualifiers.contains(&&TypeQualifier::Restrict),
        ) {
            self.refuse_restrict(ty.span)?;
        }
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
                TypeSpecifier::Struct(record) => self.record(record, false, of_definition)?,
                TypeSpecifier::Enum(_) if of_definition != Packing::default() => {
                    return self.refuse("a packed or aligned enum", ty.span);
                }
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
                    Some(Symbol::Unsupported(cause)) => return Err(cause.clone()),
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
            packing,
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
        base.packing = base.packing.and(self.packing(&declarator.extensions)?);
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
                                self.refuse_restrict(qualifier.span)?
                            }
                            PointerQualifier::TypeQualifier(qualifier) => {
                                base.constant |= qualifier.node == TypeQualifier::Const
                            }
                            PointerQualifier::Extension(extensions) => {
                                self.refuse_packing(extensions, qualifier.span)?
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
                        self.refuse_restrict(array.span)?;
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
            DeclaratorKind::Declarator(inner) => {
                self.refuse_packing(&inner.node.extensions, inner.span)?;
                self.derive(base, Some(inner))
            }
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

    /// Runs `lower` on parts of a prototype, which are never evaluated.
    pub(super) fn in_prototype<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.is_in_prototype, true);
        let result = self.unevaluated(lower);
        self.is_in_prototype = before;
        result
    }

    /// A prototype's array lengths may name its earlier parameters.
    fn prototype(&mut self, result: Type, function: &FunctionDeclarator) -> Lowered<Signature> {
        self.scopes.push(Scope::default());
        let parameters: Lowered<_> = self.in_prototype(|this| {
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
        self.packing(&parameter.extensions)?;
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
