//! Lists a unit's definitions, and the names and statements that each uses. It reads the syntax tree, so it also covers
//! what the IR cannot run.

use std::ops::Range;

use lang_c::ast::{
    AsmStatement, Attribute, BinaryOperator, BlockItem, Constant, Declaration, DerivedDeclarator,
    Enumerator, Expression, FunctionDeclarator, FunctionDefinition, Identifier, Label,
    ParameterDeclaration, Statement, StorageClassSpecifier, TypeOf, UnaryOperator,
};
use lang_c::span::{Node, Span};
use lang_c::visit::{self, Visit};
use proofmark_ir::Parsed;
use rustc_hash::{FxHashMap, FxHashSet};

use super::authors::{Author, Authors};
use super::declarator::{Declared, Kind, derivations, identifier, unquoted};

/// A function, or a variable at file scope.
pub(super) struct Definition<'t> {
    pub name: &'t str,
    pub kind: Kind,
    pub author: Author,
    pub name_offset: usize,
    pub range: Range<usize>,
    pub uses: Vec<Use<'t>>,
}

pub(super) struct Use<'t> {
    pub what: What<'t>,
    pub offset: usize,
    /// False where it plainly never runs, as under `if (0)` or after `return`.
    pub is_live: bool,
}

pub(super) enum What<'t> {
    /// A name that is not local.
    Name(&'t str, Access),
    CallThroughPointer,
    /// A loop, with its keyword.
    Loop(&'static str),
    Goto,
    /// An `asm` statement, with its text.
    Assembler(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Call,
    Write,
    Read,
}

/// What all the declarations of a name say.
pub(super) struct Name {
    pub kind: Kind,
    /// The author of its first declaration.
    pub author: Author,
    pub is_static: bool,
    pub runs_by_itself: bool,
    /// The symbol that the student or the teacher has linked it to, and the offset of that declaration.
    pub symbol: Option<(String, usize)>,
}

#[derive(Default)]
pub(super) struct Syntax<'t> {
    /// In their order. Those of the system's headers are left out, since they belong to the library.
    pub definitions: Vec<Definition<'t>>,
    pub names: FxHashMap<&'t str, Name>,
}

struct Reader<'t> {
    unit: &'t Parsed,
    authors: &'t Authors,
    syntax: Syntax<'t>,
    /// The names of each open block, and whether each is local.
    scopes: Vec<FxHashMap<&'t str, bool>>,
    /// What the definition has used so far.
    uses: Vec<Use<'t>>,
    goto_labels: FxHashSet<&'t str>,
    /// The number of labels of all kinds so far.
    labels: usize,
    is_live: bool,
}

pub(super) fn read<'t>(unit: &'t Parsed, authors: &'t Authors) -> Syntax<'t> {
    let mut reader = Reader {
        unit,
        authors,
        syntax: Syntax::default(),
        scopes: Vec::new(),
        uses: Vec::new(),
        goto_labels: FxHashSet::default(),
        labels: 0,
        is_live: true,
    };
    reader.visit_translation_unit(&unit.tree);
    reader.syntax
}

/// The truth of a condition that is plainly constant.
fn truth(expression: &Node<Expression>) -> Option<bool> {
    match &expression.node {
        Expression::Constant(constant) => match &constant.node {
            Constant::Integer(integer) => Some(integer.number.contains(|digit| digit != '0')),
            _ => None,
        },
        Expression::UnaryOperator(it) if it.node.operator.node == UnaryOperator::Negate => {
            truth(&it.node.operand).map(|holds| !holds)
        }
        Expression::BinaryOperator(it) => {
            let decisive = short_circuits_on(&it.node.operator.node)?;
            let sides = [truth(&it.node.lhs), truth(&it.node.rhs)];
            sides.contains(&Some(decisive)).then_some(decisive)
        }
        _ => None,
    }
}

fn short_circuits_on(operator: &BinaryOperator) -> Option<bool> {
    match operator {
        BinaryOperator::LogicalAnd => Some(false),
        BinaryOperator::LogicalOr => Some(true),
        _ => None,
    }
}

fn assigns(operator: &BinaryOperator) -> bool {
    use BinaryOperator::*;
    matches!(operator, Assign | AssignPlus | AssignMinus)
}

/// Whether control plainly never passes from this statement to the next.
fn jumps(statement: &Node<Statement>) -> bool {
    match &statement.node {
        Statement::Return(_) | Statement::Goto(_) | Statement::Break | Statement::Continue => true,
        Statement::Labeled(labeled) => jumps(&labeled.node.statement),
        Statement::Compound(items) => {
            matches!(items.last().map(|it| &it.node), Some(BlockItem::Statement(it)) if jumps(it))
        }
        Statement::If(Node { node, .. }) => {
            jumps(&node.then_statement) && node.else_statement.as_deref().is_some_and(jumps)
        }
        _ => false,
    }
}

impl<'t> Reader<'t> {
    fn note(&mut self, what: What<'t>, offset: usize) {
        let is_live = self.is_live;
        self.uses.push(Use {
            what,
            offset,
            is_live,
        });
    }

    fn is_local(&self, name: &str) -> bool {
        let mut scopes = self.scopes.iter().rev();
        scopes.find_map(|scope| scope.get(name)) == Some(&true)
    }

    fn bind(&mut self, name: &'t Node<Identifier>, is_local: bool) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(&name.node.name, is_local);
        }
    }

    fn in_scope(&mut self, visit: impl FnOnce(&mut Self)) {
        self.scopes.push(FxHashMap::default());
        visit(self);
        self.scopes.pop();
    }

    /// Visits code that runs only if `may_run`, or through a label in it.
    fn guarded(&mut self, may_run: bool, visit: impl FnOnce(&mut Self)) {
        let (was_live, labels) = (self.is_live, self.labels);
        self.is_live &= may_run;
        visit(self);
        self.is_live = was_live || self.labels > labels;
    }

    fn expression(&mut self, may_run: bool, it: &'t Node<Expression>) {
        self.guarded(may_run, |own| own.visit_expression(&it.node, &it.span));
    }

    fn statement(&mut self, may_run: bool, it: &'t Node<Statement>) {
        self.guarded(may_run, |own| own.visit_statement(&it.node, &it.span));
    }

    fn access(&mut self, expression: &'t Node<Expression>, access: Access) {
        use UnaryOperator::{Address, Indirection};
        match (&expression.node, access) {
            (Expression::Identifier(it), _) if !self.is_local(&it.node.name) => {
                self.note(What::Name(&it.node.name, access), it.span.start)
            }
            (Expression::UnaryOperator(it), Access::Call)
                if matches!(it.node.operator.node, Address | Indirection) =>
            {
                self.access(&it.node.operand, access)
            }
            (Expression::BinaryOperator(it), Access::Write)
                if it.node.operator.node == BinaryOperator::Index =>
            {
                self.access(&it.node.lhs, access);
                self.expression(true, &it.node.rhs);
            }
            _ => {
                if access == Access::Call {
                    self.note(What::CallThroughPointer, expression.span.start);
                }
                self.expression(true, expression);
            }
        }
    }

    /// Enters a declared name, and returns its kind and its author.
    fn declare(&mut self, declared: &Declared<'t>, name: &'t Node<Identifier>) -> (Kind, Author) {
        let author = self.authors.of(&self.unit.map.line(name.span.start).file);
        let kind = declared.kind(|name| Some(self.syntax.names.get(name)?.kind));
        let is_linked = self.scopes.is_empty()
            || kind == Kind::Function
            || declared.has(StorageClassSpecifier::Extern);
        // A local typedef may be a function's type, so a label alone shows that a name is linked.
        let symbol = declared
            .symbol()
            .filter(|_| author != Author::System && !declared.has(StorageClassSpecifier::Register));
        self.bind(name, !is_linked && symbol.is_none());
        if is_linked || symbol.is_some() {
            let known = self.syntax.names.entry(&name.node.name).or_insert(Name {
                kind,
                author,
                is_static: false,
                runs_by_itself: false,
                symbol: None,
            });
            known.is_static |= declared.has(StorageClassSpecifier::Static);
            known.runs_by_itself |= declared.runs_by_itself();
            known.symbol = (known.symbol.take()).or(symbol.map(|it| (it, name.span.start)));
        }
        (kind, author)
    }

    fn define(&mut self, name: &'t Node<Identifier>, (kind, author): (Kind, Author), span: &Span) {
        if author != Author::System {
            self.syntax.definitions.push(Definition {
                name: &name.node.name,
                kind,
                author,
                name_offset: name.span.start,
                range: span.start..span.end,
                uses: std::mem::take(&mut self.uses),
            });
        }
    }
}

impl<'t> Visit<'t> for Reader<'t> {
    fn visit_function_definition(&mut self, function: &'t FunctionDefinition, span: &'t Span) {
        let (specifiers, declarator) = (&function.specifiers, &function.declarator.node);
        let Some(name) = identifier(declarator) else {
            return;
        };
        let declared = Declared {
            specifiers,
            declarator,
        };
        let declared = self.declare(&declared, name);
        (self.uses, self.goto_labels) = Default::default();
        self.in_scope(|own| {
            match derivations(declarator).first() {
                Some(DerivedDeclarator::Function(it)) => {
                    visit::visit_function_declarator(own, &it.node, &it.span)
                }
                Some(DerivedDeclarator::KRFunction(names)) => {
                    names.iter().for_each(|name| own.bind(name, true))
                }
                _ => {}
            }
            own.statement(true, &function.statement);
        });
        self.define(name, declared, span);
    }

    fn visit_declaration(&mut self, declaration: &'t Declaration, _: &'t Span) {
        let specifiers = &declaration.specifiers;
        for specifier in specifiers {
            self.visit_declaration_specifier(&specifier.node, &specifier.span);
        }
        for Node { node, span } in &declaration.declarators {
            let declarator = &node.declarator.node;
            let Some(name) = identifier(declarator) else {
                continue;
            };
            let declared = Declared {
                specifiers,
                declarator,
            };
            let (kind, author) = self.declare(&declared, name);
            let is_at_file_scope = self.scopes.is_empty();
            if is_at_file_scope {
                self.uses.clear();
            }
            self.visit_init_declarator(node, span);
            let only_declares = kind == Kind::Function
                || declared.has(StorageClassSpecifier::Typedef)
                || declared.has(StorageClassSpecifier::Extern) && node.initializer.is_none();
            if is_at_file_scope && !only_declares {
                self.define(name, (kind, author), span);
            }
        }
    }

    fn visit_function_declarator(&mut self, function: &'t FunctionDeclarator, span: &'t Span) {
        self.in_scope(|own| visit::visit_function_declarator(own, function, span));
    }

    fn visit_parameter_declaration(&mut self, parameter: &'t ParameterDeclaration, span: &'t Span) {
        visit::visit_parameter_declaration(self, parameter, span);
        let declarator = parameter.declarator.as_ref();
        if let Some(name) = declarator.and_then(|it| identifier(&it.node)) {
            self.bind(name, true);
        }
    }

    fn visit_enumerator(&mut self, enumerator: &'t Enumerator, span: &'t Span) {
        visit::visit_enumerator(self, enumerator, span);
        self.bind(&enumerator.identifier, true);
    }

    /// The arguments of other attributes are no uses, as `printf` in `format(printf, 1, 2)` is not.
    fn visit_attribute(&mut self, attribute: &'t Attribute, _: &'t Span) {
        if let ("cleanup", [function]) = (
            attribute.name.node.trim_matches('_'),
            &attribute.arguments[..],
        ) {
            self.access(function, Access::Call);
        }
    }

    fn visit_type_of(&mut self, operand: &'t TypeOf, span: &'t Span) {
        self.guarded(false, |own| visit::visit_type_of(own, operand, span));
    }

    fn visit_expression(&mut self, expression: &'t Expression, span: &'t Span) {
        use UnaryOperator::*;
        match expression {
            Expression::Identifier(it) if !self.is_local(&it.node.name) => {
                self.note(What::Name(&it.node.name, Access::Read), it.span.start)
            }
            Expression::Call(call) => {
                self.access(&call.node.callee, Access::Call);
                (call.node.arguments.iter()).for_each(|it| self.expression(true, it));
            }
            Expression::SizeOfVal(it) => self.expression(false, &it.node.0),
            Expression::UnaryOperator(it) => {
                let may_write = match it.node.operator.node {
                    PreIncrement | PreDecrement | PostIncrement | PostDecrement => true,
                    Address => matches!(it.node.operand.node, Expression::Identifier(_)),
                    _ => false,
                };
                let access = if may_write {
                    Access::Write
                } else {
                    Access::Read
                };
                self.access(&it.node.operand, access);
            }
            Expression::BinaryOperator(it) => {
                let (operator, left) = (&it.node.operator.node, &*it.node.lhs);
                match assigns(operator) {
                    true => self.access(left, Access::Write),
                    false => self.expression(true, left),
                }
                let is_skipped =
                    short_circuits_on(operator).is_some_and(|on| truth(left) == Some(on));
                self.expression(!is_skipped, &it.node.rhs);
            }
            Expression::Conditional(it) => {
                let holds = truth(&it.node.condition);
                self.expression(true, &it.node.condition);
                self.expression(holds != Some(false), &it.node.then_expression);
                self.expression(holds != Some(true), &it.node.else_expression);
            }
            _ => visit::visit_expression(self, expression, span),
        }
    }

    fn visit_statement(&mut self, statement: &'t Statement, span: &'t Span) {
        match statement {
            Statement::Compound(items) => self.in_scope(|own| {
                for item in items {
                    own.visit_block_item(&item.node, &item.span);
                    own.is_live &= !matches!(&item.node, BlockItem::Statement(it) if jumps(it));
                }
            }),
            Statement::Labeled(labeled) => {
                if let Label::Identifier(name) = &labeled.node.label.node {
                    self.goto_labels.insert(&name.node.name);
                }
                (self.labels, self.is_live) = (self.labels + 1, true);
                self.statement(true, &labeled.node.statement);
            }
            Statement::Goto(target) => {
                self.note(What::Goto, span.start);
                if self.goto_labels.contains(&*target.node.name) {
                    self.note(What::Loop("goto"), span.start);
                }
            }
            Statement::If(Node { node, .. }) => {
                let holds = truth(&node.condition);
                self.expression(true, &node.condition);
                self.statement(holds != Some(false), &node.then_statement);
                (node.else_statement.iter()).for_each(|it| self.statement(holds != Some(true), it));
            }
            Statement::While(Node { node, .. }) => {
                self.expression(true, &node.expression);
                self.guarded(truth(&node.expression) != Some(false), |own| {
                    own.note(What::Loop("while"), span.start);
                    own.statement(true, &node.statement);
                });
            }
            Statement::DoWhile(Node { node, .. }) => {
                if truth(&node.expression) != Some(false) {
                    self.note(What::Loop("do"), span.start);
                }
                self.statement(true, &node.statement);
                self.expression(true, &node.expression);
            }
            Statement::For(Node { node, .. }) => self.in_scope(|own| {
                own.visit_for_initializer(&node.initializer.node, &node.initializer.span);
                node.condition
                    .iter()
                    .for_each(|it| own.expression(true, it));
                own.guarded(
                    node.condition.as_deref().and_then(truth) != Some(false),
                    |own| {
                        own.note(What::Loop("for"), span.start);
                        own.statement(true, &node.statement);
                        node.step.iter().for_each(|it| own.expression(true, it));
                    },
                );
            }),
            Statement::Asm(assembler) => {
                let template = match &assembler.node {
                    AsmStatement::GnuBasic(template) => template,
                    AsmStatement::GnuExtended(extended) => &extended.template,
                };
                self.note(What::Assembler(unquoted(&template.node)), span.start);
                visit::visit_statement(self, statement, span);
            }
            _ => visit::visit_statement(self, statement, span),
        }
    }
}
