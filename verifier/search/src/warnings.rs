//! Unscored advice on missing checks. It reads the syntax tree, so it also covers what the IR cannot run.
//!
//! A pointer from `malloc` or `fopen` is followed through its function, under the names that it is assigned
//! to, until a condition tests it. A use that some path reaches before that gives the warning.

use std::collections::{BTreeMap, BTreeSet};

use lang_c::ast::{
    BinaryOperator, CallExpression, Constant, Declarator, DeclaratorKind, Expression,
    ExternalDeclaration, ForInitializer, InitDeclarator, Initializer, MemberOperator,
    ParameterDeclaration, Statement, UnaryOperator,
};
use lang_c::span::{Node, Span};
use lang_c::visit::{self, Visit};
use proofmark_ir::format::{self, Field, Scan};
use proofmark_ir::{Parsed, Unit, parse};
use proofmark_model::verdict::Warning;

/// The warnings, sorted, with one for each line and kind. A unit that cannot be parsed has none.
pub(crate) fn of(units: &[Unit]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for unit in units.iter().filter_map(|unit| parse(unit).ok()) {
        // The first pass learns which functions test their parameters.
        let functions = Reader::read(&unit, BTreeMap::new()).functions;
        warnings.extend(Reader::read(&unit, functions).warnings);
    }
    let place = |warning: &Warning| (warning.file.clone(), warning.line, warning.kind.clone());
    warnings.sort_by_cached_key(place);
    warnings.dedup_by_key(|warning| place(warning));
    warnings
}

/// A call that may have returned NULL: its offset, and the function.
type Origin<'t> = (usize, &'t str);

struct Reader<'t> {
    unit: &'t Parsed,
    /// The program's own functions, and whether each tests one of its parameters.
    functions: BTreeMap<&'t str, bool>,
    function: &'t str,
    parameters: Vec<&'t str>,
    /// The lvalues that, on some path to here, hold a result that was not tested.
    untested: BTreeSet<(String, Origin<'t>)>,
    warnings: Vec<Warning>,
}

fn declared(declarator: &Declarator) -> &str {
    match &declarator.kind.node {
        DeclaratorKind::Abstract => "",
        DeclaratorKind::Identifier(identifier) => &identifier.node.name,
        DeclaratorKind::Declarator(inner) => declared(&inner.node),
    }
}

fn callee(call: &CallExpression) -> &str {
    match &call.callee.node {
        Expression::Identifier(identifier) => &identifier.node.name,
        _ => "",
    }
}

/// A canonical spelling of an lvalue. It is empty for other expressions.
fn place(expression: &Expression) -> String {
    match expression {
        Expression::Identifier(identifier) => identifier.node.name.clone(),
        Expression::Constant(constant) => match &constant.node {
            Constant::Integer(integer) => integer.number.to_string(),
            _ => String::new(),
        },
        Expression::Member(member) => {
            let whole = place(&member.node.expression.node);
            format!("{whole}.{}", member.node.identifier.node.name)
        }
        Expression::UnaryOperator(unary)
            if unary.node.operator.node == UnaryOperator::Indirection =>
        {
            format!("{}[0]", place(&unary.node.operand.node))
        }
        Expression::BinaryOperator(binary)
            if binary.node.operator.node == BinaryOperator::Index =>
        {
            let (array, index) = (&binary.node.lhs.node, &binary.node.rhs.node);
            format!("{}[{}]", place(array), place(index))
        }
        _ => String::new(),
    }
}

fn reads_unbounded_string(format: &Expression) -> bool {
    let Expression::StringLiteral(literal) = format else {
        return false;
    };
    let inside = |piece: &'_ String| Some(piece.strip_prefix('"')?.strip_suffix('"')?.to_owned());
    let text: String = literal.node.iter().filter_map(inside).collect();
    format::scanning(text.as_bytes()).is_ok_and(|pieces| {
        pieces.iter().any(|piece| {
            matches!(
                piece,
                Scan::Convert {
                    field: Field::Word | Field::Set(_),
                    width: None,
                    assigns: true
                }
            )
        })
    })
}

impl<'t> Reader<'t> {
    fn read(unit: &'t Parsed, functions: BTreeMap<&'t str, bool>) -> Self {
        let mut reader = Self {
            unit,
            functions,
            function: "",
            parameters: Vec::new(),
            untested: BTreeSet::new(),
            warnings: Vec::new(),
        };
        for external in &unit.tree.0 {
            if let ExternalDeclaration::FunctionDefinition(definition) = &external.node
                && !unit.map.is_system(external.span.start)
            {
                reader.function = declared(&definition.node.declarator.node);
                reader.functions.entry(reader.function).or_default();
                reader.parameters.clear();
                reader.untested.clear();
                reader.visit_function_definition(&definition.node, &definition.span);
            }
        }
        reader
    }

    fn warn(&mut self, kind: &str, offset: usize, advice: &str) {
        let line = self.unit.map.line(offset);
        self.warnings.push(Warning {
            kind: kind.into(),
            message: format!("line {} {advice}", line.number),
            file: line.file,
            line: line.number,
        });
    }

    /// The function that is called, unless the program defines it.
    fn library(&self, call: &'t CallExpression) -> &'t str {
        let name = Some(callee(call)).filter(|name| !self.functions.contains_key(name));
        name.unwrap_or_default()
    }

    /// Visits an expression, and returns the untested results that its value may be.
    fn value(&mut self, expression: &'t Expression, span: &'t Span) -> Vec<Origin<'t>> {
        use BinaryOperator::*;
        match expression {
            Expression::SizeOfVal(_) => {}
            Expression::Cast(cast) => return self.operand(&cast.node.expression),
            Expression::Call(call) => return self.call(call).into_iter().collect(),
            Expression::Member(member) if member.node.operator.node == MemberOperator::Indirect => {
                self.used(&member.node.expression)
            }
            Expression::UnaryOperator(unary) => match unary.node.operator.node {
                UnaryOperator::Indirection => self.used(&unary.node.operand),
                UnaryOperator::Negate => self.tested(&unary.node.operand),
                _ => _ = self.operand(&unary.node.operand),
            },
            Expression::BinaryOperator(binary) => {
                let (left, right) = (&*binary.node.lhs, &*binary.node.rhs);
                match binary.node.operator.node {
                    Assign => {
                        let origins = self.operand(right);
                        self.operand(left);
                        self.assign(place(&left.node), &origins);
                        return origins;
                    }
                    Index => [left, right].into_iter().for_each(|side| self.used(side)),
                    Equals | NotEquals | LogicalAnd | LogicalOr => {
                        [left, right].into_iter().for_each(|side| self.tested(side))
                    }
                    Plus | Minus => return [self.operand(left), self.operand(right)].concat(),
                    _ => _ = (self.operand(left), self.operand(right)),
                }
            }
            Expression::Conditional(choice) => {
                self.tested(&choice.node.condition);
                let first = self.operand(&choice.node.then_expression);
                return [first, self.operand(&choice.node.else_expression)].concat();
            }
            _ => visit::visit_expression(self, expression, span),
        }
        if self.untested.is_empty() {
            return Vec::new();
        }
        let place = place(expression);
        let held = self.untested.iter().filter(|(holder, _)| *holder == place);
        held.map(|&(_, origin)| origin).collect()
    }

    fn operand(&mut self, expression: &'t Node<Expression>) -> Vec<Origin<'t>> {
        self.value(&expression.node, &expression.span)
    }

    fn assign(&mut self, place: String, origins: &[Origin<'t>]) {
        self.untested.retain(|(holder, _)| *holder != place);
        if !place.is_empty() {
            let held = origins.iter().map(|&origin| (place.clone(), origin));
            self.untested.extend(held);
        }
    }

    fn tested(&mut self, expression: &'t Node<Expression>) {
        if let Expression::Identifier(identifier) = &expression.node
            && self.parameters.contains(&identifier.node.name.as_str())
        {
            self.functions.insert(self.function, true);
        }
        let origins = self.operand(expression);
        self.untested.retain(|(_, held)| !origins.contains(held));
    }

    fn used(&mut self, expression: &'t Node<Expression>) {
        for (offset, function) in self.operand(expression) {
            let (kind, failure) = match function {
                "fopen" => ("unchecked_fopen", "the file cannot be opened"),
                _ => ("unchecked_malloc", "memory runs out"),
            };
            let advice = format!(
                "calls {function}, which returns NULL if {failure}; compare the result with NULL before using it"
            );
            self.warn(kind, offset, &advice);
        }
    }

    fn call(&mut self, call: &'t Node<CallExpression>) -> Option<Origin<'t>> {
        let (name, offset) = (self.library(&call.node), call.span.start);
        let tests_them = self.functions.get(callee(&call.node)) == Some(&true);
        self.operand(&call.node.callee);
        for argument in &call.node.arguments {
            match name {
                "free" | "realloc" => _ = self.operand(argument),
                _ if tests_them => self.tested(argument),
                _ => self.used(argument),
            }
        }
        let format = call.node.arguments.get(usize::from(name != "scanf"));
        match name {
            "malloc" | "calloc" | "realloc" | "fopen" => return Some((offset, name)),
            "exit" | "abort" => self.untested.clear(),
            "gets" => self.warn(
                "unbounded_string",
                offset,
                "calls gets, which writes past its array when a line is long; use fgets with the array's size",
            ),
            "scanf" | "fscanf" | "sscanf"
                if format.is_some_and(|format| reads_unbounded_string(&format.node)) =>
            {
                self.warn(
                    "unbounded_string",
                    offset,
                    "reads a string of any length; give a width one less than the array's size, such as %19s for 20 chars",
                )
            }
            _ => {}
        }
        None
    }

    /// Checks an expression whose value is discarded.
    fn ignored(&mut self, expression: &'t Expression) {
        match expression {
            Expression::Cast(cast) => self.ignored(&cast.node.expression.node),
            Expression::Comma(parts) => parts.iter().for_each(|part| self.ignored(&part.node)),
            Expression::Call(call) => {
                if let name @ ("scanf" | "fscanf" | "sscanf") = self.library(&call.node) {
                    let advice = format!(
                        "ignores what {name} returns; compare it with the number of values to read, since bad input leaves them unset"
                    );
                    self.warn("unchecked_scanf", call.span.start, &advice);
                }
            }
            _ => {}
        }
    }

    /// Visits two alternative branches and joins their states. The second may be missing.
    fn either(&mut self, first: &'t Node<Statement>, second: Option<&'t Node<Statement>>) {
        let before = self.untested.clone();
        self.visit_statement(&first.node, &first.span);
        let after_first = std::mem::replace(&mut self.untested, before);
        if let Some(second) = second {
            self.visit_statement(&second.node, &second.span);
        }
        self.untested.extend(after_first);
    }
}

impl<'t> Visit<'t> for Reader<'t> {
    fn visit_expression(&mut self, expression: &'t Expression, span: &'t Span) {
        self.value(expression, span);
    }

    fn visit_parameter_declaration(&mut self, parameter: &'t ParameterDeclaration, _: &'t Span) {
        let declarator = parameter.declarator.as_ref();
        self.parameters
            .extend(declarator.map(|declarator| declared(&declarator.node)));
    }

    fn visit_init_declarator(&mut self, variable: &'t InitDeclarator, span: &'t Span) {
        let origins = match variable.initializer.as_ref().map(|given| &given.node) {
            Some(Initializer::Expression(value)) => self.operand(value),
            _ => {
                visit::visit_init_declarator(self, variable, span);
                Vec::new()
            }
        };
        self.assign(declared(&variable.declarator.node).into(), &origins);
    }

    fn visit_statement(&mut self, statement: &'t Statement, span: &'t Span) {
        match statement {
            Statement::Expression(Some(expression)) => {
                self.ignored(&expression.node);
                self.operand(expression);
            }
            Statement::If(Node { node, .. }) => {
                self.tested(&node.condition);
                self.either(&node.then_statement, node.else_statement.as_deref());
            }
            Statement::While(Node { node, .. }) => {
                self.tested(&node.expression);
                self.either(&node.statement, None);
            }
            Statement::DoWhile(Node { node, .. }) => {
                self.visit_statement(&node.statement.node, &node.statement.span);
                self.tested(&node.expression);
            }
            Statement::For(Node { node, .. }) => {
                if let ForInitializer::Expression(first) = &node.initializer.node {
                    self.ignored(&first.node);
                }
                self.visit_for_initializer(&node.initializer.node, &node.initializer.span);
                node.condition.iter().for_each(|test| self.tested(test));
                self.either(&node.statement, None);
                if let Some(step) = &node.step {
                    self.ignored(&step.node);
                    self.operand(step);
                }
            }
            Statement::Return(_) => {
                visit::visit_statement(self, statement, span);
                self.untested.clear();
            }
            _ => visit::visit_statement(self, statement, span),
        }
    }
}
