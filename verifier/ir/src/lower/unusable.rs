//! Confines an unsupported declaration to the runs that reach it or use what it declares.

use lang_c::ast::{
    AsmStatement, Declaration, DeclarationSpecifier, EnumType, Statement, StructType, TypeName,
};
use lang_c::span::{Node, Span};
use lang_c::visit::{self, Visit};

use super::{Lowered, Lowering, Symbol, declaration, declarator};
use crate::{Block, BlockId, Exit, Expr, Function, Scalar, Type, Unsupported};

/// The tags and the enumerators that some specifiers define.
#[derive(Default)]
struct Defined<'ast> {
    tags: Vec<&'ast str>,
    enumerators: Vec<&'ast str>,
}

impl<'ast> Visit<'ast> for Defined<'ast> {
    fn visit_struct_type(&mut self, record: &'ast StructType, span: &'ast Span) {
        let tag = record
            .identifier
            .as_ref()
            .filter(|_| record.declarations.is_some());
        self.tags.extend(tag.map(|tag| &tag.node.name[..]));
        visit::visit_struct_type(self, record, span);
    }

    fn visit_enum_type(&mut self, enumeration: &'ast EnumType, span: &'ast Span) {
        let tag = enumeration
            .identifier
            .as_ref()
            .filter(|_| !enumeration.enumerators.is_empty());
        self.tags.extend(tag.map(|tag| &tag.node.name[..]));
        let enumerators = enumeration.enumerators.iter();
        (self.enumerators).extend(enumerators.map(|each| &each.node.identifier.node.name[..]));
        visit::visit_enum_type(self, enumeration, span);
    }
}

/// Whether some type name in an expression defines a type, as in `sizeof(enum { A })`.
struct DefinesInExpression(bool);

impl<'ast> Visit<'ast> for DefinesInExpression {
    fn visit_type_name(&mut self, name: &'ast TypeName, span: &'ast Span) {
        let mut defined = Defined::default();
        defined.visit_type_name(name, span);
        self.0 |= !defined.tags.is_empty() || !defined.enumerators.is_empty();
    }
}

/// Whether an expression in a function's body defines a type. If that expression is unsupported and a jump passes it,
/// a name would resolve to an outer declaration.
pub(super) fn defines_in_expression(body: &Node<Statement>) -> bool {
    let mut defines = DefinesInExpression(false);
    defines.visit_statement(&body.node, &body.span);
    defines.0
}

/// An exit that ends every run. It still has an edge to `rest`, so the graph keeps showing the
/// structure of the code there.
pub(super) fn dead_end(refusal: BlockId, rest: BlockId) -> Exit {
    Exit::Branch {
        condition: Expr::Constant(Scalar::INT, 1),
        then: refusal,
        otherwise: rest,
        at: Default::default(),
    }
}

/// Makes every call of a function unsupported.
pub(super) fn refuse_entry(function: &mut Function, cause: Unsupported) {
    let block = |exit| Block {
        instructions: Vec::new(),
        exit,
    };
    let [refusal, rest] = [0, 1].map(|added| BlockId::new(function.blocks.len() + added));
    let first = std::mem::replace(&mut function.blocks[0], block(dead_end(refusal, rest)));
    function
        .blocks
        .extend([block(Exit::Unsupported(cause)), first]);
}

impl Lowering<'_> {
    /// Makes each use of what these specifiers define unsupported. Otherwise a name might resolve to
    /// an outer declaration.
    pub(super) fn refuse_definitions(
        &mut self,
        specifiers: &[Node<DeclarationSpecifier>],
        cause: &Unsupported,
    ) {
        let mut defined = Defined::default();
        for specifier in specifiers {
            defined.visit_declaration_specifier(&specifier.node, &specifier.span);
        }
        for tag in defined.tags {
            let opaque = Type::Opaque("a type whose definition is not supported");
            if let Some(Type::Record(id)) = self.scope().tags.insert(tag.to_owned(), opaque) {
                self.linked.program.records[id.index()].layout = None;
            }
        }
        for enumerator in defined.enumerators {
            self.declare(enumerator, Symbol::Unsupported(cause.clone()));
        }
    }

    /// Does the same for the name that the declarator at `position` declares. Other units, and
    /// earlier code, may know a global of that name, so it is also left undefined.
    pub(super) fn refuse_declarator(
        &mut self,
        declaration: &Declaration,
        position: usize,
        cause: &Unsupported,
    ) {
        let each = &declaration.declarators[position];
        let Some(name) = declarator::name(&each.node.declarator.node) else {
            return;
        };
        let specifiers = &declaration.specifiers;
        let is_global = self.scopes.len() == 1 && !self.unit.map.is_system(each.span.start);
        if is_global && !declaration::is_typedef(specifiers) {
            self.check_global_name(name, each.span);
            let id = self.linked_global(name, declaration::is_static(specifiers));
            self.linked.unusable_globals.push(id);
        }
        // A variable keeps its type if only its initializer failed.
        let is_sized = match self.scopes.last().and_then(|scope| scope.symbols.get(name)) {
            Some(Symbol::Register(..)) => true,
            Some(Symbol::Slot(_, ty)) => self.size_of(ty).is_some(),
            _ => false,
        };
        if !is_sized {
            self.declare(name, Symbol::Unsupported(cause.clone()));
        }
    }

    /// Assembler can also define symbols and data, which matters even where it is never reached. It
    /// needs a directive, a label or an assignment for that.
    pub(super) fn assembler(&mut self, statement: &Node<AsmStatement>) -> Lowered<()> {
        let template = match &statement.node {
            AsmStatement::GnuBasic(template) => template,
            AsmStatement::GnuExtended(extended) => &extended.template,
        };
        let cause = self
            .unit
            .map
            .unsupported("inline assembler", statement.span.start);
        let bytes = self.string_bytes(template).ok();
        if bytes.is_none_or(|bytes| bytes.iter().any(|byte| b".:=".contains(byte))) {
            self.mark_unfaithful(cause.clone());
        }
        Err(cause)
    }
}
