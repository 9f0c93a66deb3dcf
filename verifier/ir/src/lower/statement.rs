//! Statements, as blocks and jumps.

use lang_c::ast::{
    BlockItem, Declaration, Expression, ForInitializer, Label, LabeledStatement, Statement,
    SwitchStatement,
};
use lang_c::span::Node;

use super::body::Cases;
use super::operand::Value;
use super::{Lowered, Lowering, Scope, unusable};
use crate::{At, BlockId, Comparison, Exit, Expr, Scalar, Type};

/// The parts of a loop, whichever way it is written.
struct Loop<'t> {
    condition: Option<&'t Node<Expression>>,
    body: &'t Node<Statement>,
    step: Option<&'t Node<Expression>>,
    tests_first: bool,
}

impl Lowering<'_> {
    pub(super) fn statement(&mut self, statement: &Node<Statement>) {
        match &statement.node {
            // These statements are scopes too: whatever their headers declare ends with them.
            Statement::If(_)
            | Statement::While(_)
            | Statement::DoWhile(_)
            | Statement::Switch(_) => self.scoped(|this| this.unscoped(statement)),
            _ => self.unscoped(statement),
        }
    }

    fn unscoped(&mut self, statement: &Node<Statement>) {
        match &statement.node {
            Statement::Compound(items) => {
                self.scoped(|this| items.iter().for_each(|item| this.block_item(item)))
            }
            Statement::Expression(None) => {}
            Statement::Expression(Some(expression)) => self.attempt(|this| this.effect(expression)),
            Statement::If(choice) => {
                let [then, otherwise, join] = [(); 3].map(|()| self.body.block());
                self.test(&choice.node.condition, then, otherwise);
                for (block, arm) in [
                    (then, Some(&choice.node.then_statement)),
                    (otherwise, choice.node.else_statement.as_ref()),
                ] {
                    self.body.current = block;
                    arm.inspect(|arm| self.scoped(|this| this.statement(arm)));
                    self.body.fall_into(join);
                }
            }
            Statement::While(each) => {
                self.repeat(&Loop {
                    condition: Some(&each.node.expression),
                    body: &each.node.statement,
                    step: None,
                    tests_first: true,
                });
            }
            Statement::DoWhile(each) => {
                self.repeat(&Loop {
                    condition: Some(&each.node.expression),
                    body: &each.node.statement,
                    step: None,
                    tests_first: false,
                });
            }
            Statement::For(each) => self.scoped(|this| {
                let each = &each.node;
                match &each.initializer.node {
                    ForInitializer::Expression(expression) => {
                        this.attempt(|this| this.effect(expression))
                    }
                    ForInitializer::Declaration(declaration) => this.local_declaration(declaration),
                    ForInitializer::Empty | ForInitializer::StaticAssert(_) => {}
                }
                this.repeat(&Loop {
                    condition: each.condition.as_deref(),
                    body: &each.statement,
                    step: each.step.as_deref(),
                    tests_first: true,
                });
            }),
            Statement::Switch(switch) => self.switch(&switch.node),
            Statement::Labeled(labeled) => self.labeled(&labeled.node),
            Statement::Goto(label) => {
                self.body.gotos.push((
                    self.body.current,
                    label.node.name.clone(),
                    self.body.alive.clone(),
                ));
                self.body.stop(Exit::Unsupported(
                    self.unit
                        .map
                        .unsupported("a jump to a label that was not found", label.span.start),
                ));
            }
            Statement::Break | Statement::Continue => {
                let targets = if statement.node == Statement::Break {
                    &self.body.breaks
                } else {
                    &self.body.continues
                };
                match targets.last().copied() {
                    Some(target) => self.body.jump_to(target),
                    None => self.attempt(|this| {
                        this.refuse("a jump out of a loop's header", statement.span)
                    }),
                }
            }
            Statement::Return(value) => {
                let at = self.at(statement.span);
                self.attempt(|this| this.return_value(value.as_deref(), at));
            }
            Statement::Asm(assembler) => self.attempt(|this| this.assembler(assembler)),
        }
    }

    /// Lowers a part of a statement. If that fails, only the runs that reach it are unsupported.
    fn attempt(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<()>) {
        let start = self.body.block();
        let before = std::mem::replace(&mut self.body.current, start);
        let outcome = self.without_hazard(lower);
        let after = if outcome.is_ok() {
            self.body.current
        } else {
            self.body.block()
        };
        self.body.current = before;
        self.body.end(
            outcome.map_or_else(Exit::Unsupported, |()| Exit::Jump(start)),
            after,
        );
    }

    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (alive, labels) = (self.body.alive.len(), self.body.labels.len());
        self.scopes.push(Scope::default());
        let result = lower(self);
        self.scopes.pop();
        let ended = self.body.alive.split_off(alive);
        // A block's locals are alive at each label inside it, also at one that comes before their declaration.
        self.body.labels[labels..]
            .iter_mut()
            .for_each(|(.., kept)| kept.extend(&ended));
        self.body.release(ended);
        result
    }

    fn block_item(&mut self, item: &Node<BlockItem>) {
        match &item.node {
            BlockItem::Statement(statement) => self.statement(statement),
            BlockItem::Declaration(declaration) => self.local_declaration(declaration),
            BlockItem::StaticAssert(_) => {}
        }
    }

    fn local_declaration(&mut self, declaration: &Node<Declaration>) {
        let start = self.body.block();
        let before = std::mem::replace(&mut self.body.current, start);
        let outcome = self.without_hazard(|this| this.declaration(declaration));
        let after = std::mem::replace(&mut self.body.current, before);
        let Err(cause) = outcome else {
            return self.body.end(Exit::Jump(start), after);
        };
        let [refusal, rest] = [(); 2].map(|()| self.body.block());
        self.body.end(unusable::dead_end(refusal, rest), refusal);
        self.body.end(Exit::Unsupported(cause), rest);
    }

    /// The value of `({ ...; last; })`.
    pub(super) fn statement_value(
        &mut self,
        statement: &Node<Statement>,
        at: At,
    ) -> Lowered<Value> {
        let Statement::Compound(items) = &statement.node else {
            return self.unsupported("this statement expression", at);
        };
        self.scoped(|this| match items.split_last() {
            Some((
                Node {
                    node:
                        BlockItem::Statement(Node {
                            node: Statement::Expression(Some(last)),
                            ..
                        }),
                    ..
                },
                others,
            )) => {
                others.iter().for_each(|item| this.block_item(item));
                match this.value(last)? {
                    Value { ty: Type::Void, .. } => Ok(Value::VOID),
                    Value { expr, ty } if let Some(scalar) = ty.scalar() => Ok(Value {
                        expr: this.body.save(expr, scalar, at),
                        ty,
                    }),
                    _ => this.unsupported("a statement expression that yields a struct", at),
                }
            }
            _ => {
                items.iter().for_each(|item| this.block_item(item));
                Ok(Value::VOID)
            }
        })
    }

    fn test(&mut self, condition: &Node<Expression>, then: BlockId, otherwise: BlockId) {
        self.attempt(|this| this.branch(condition, then, otherwise).map(drop));
    }

    fn repeat(&mut self, each: &Loop) {
        let [test, body, step, after] = [(); 4].map(|()| self.body.block());
        self.body
            .end(Exit::Jump(if each.tests_first { test } else { body }), test);
        // A `break` inside a statement expression in the header belongs to no loop that C defines.
        let outer = (
            std::mem::take(&mut self.body.breaks),
            std::mem::take(&mut self.body.continues),
        );
        match each.condition {
            Some(condition) => self.test(condition, body, after),
            None => self.body.fall_into(body),
        }
        self.body.current = step;
        each.step
            .inspect(|step| self.attempt(|this| this.effect(step)));
        self.body.end(Exit::Jump(test), body);
        (self.body.breaks, self.body.continues) =
            (vec![self.body.target(after)], vec![self.body.target(step)]);
        self.scoped(|this| this.statement(each.body));
        (self.body.breaks, self.body.continues) = outer;
        self.body.end(Exit::Jump(step), after);
    }

    fn switch(&mut self, switch: &SwitchStatement) {
        let at = self.at(switch.expression.span);
        let [dispatch, unreachable, after] = [(); 3].map(|()| self.body.block());
        self.body.end(Exit::Jump(dispatch), unreachable);
        self.body.switches.push(Cases::default());
        self.body.breaks.push(self.body.target(after));
        self.scoped(|this| this.statement(&switch.statement));
        self.body.breaks.pop();
        let cases = self.body.switches.pop().unwrap_or_default();
        self.body.end(Exit::Jump(after), dispatch);
        self.attempt(|this| {
            this.value(&switch.expression)
                .and_then(|value| this.dispatch(value, &cases, at))
        });
        self.body
            .end(Exit::Jump(cases.default.unwrap_or(after)), after);
    }

    fn dispatch(&mut self, value: Value, cases: &Cases, at: At) -> Lowered<()> {
        cases.unsupported.clone().map_or(Ok(()), Err)?;
        let Type::Int(int) = value.ty else {
            return self.unsupported("a switch on something that is not an integer", at);
        };
        let int = int.promoted();
        let promoted = self.convert(value, &Type::Int(int), at)?;
        let value = Value {
            expr: self.body.save(promoted, Scalar::Int(int), at),
            ty: Type::Int(int),
        };
        for &(low, high, target) in &cases.ranges {
            let next = self.body.block();
            let tests = if low == high {
                vec![(Comparison::Equal, low)]
            } else {
                vec![
                    (Comparison::GreaterOrEqual, low),
                    (Comparison::LessOrEqual, high),
                ]
            };
            for (op, label) in tests {
                let label = Value::integer(int, int.value(int.wrap(label as u64)));
                let (condition, passed) = (
                    self.compare(op, value.clone(), label, at)?.expr,
                    self.body.block(),
                );
                self.jump_if(condition, passed, next, at);
            }
            self.body.end(Exit::Jump(target), next);
        }
        Ok(())
    }

    fn labeled(&mut self, labeled: &LabeledStatement) {
        let block = self.body.block();
        self.body.fall_into(block);
        if let Err(unsupported) = self.label(&labeled.label, block) {
            match self.body.switches.last_mut() {
                Some(cases) => _ = cases.unsupported.get_or_insert(unsupported),
                None => self.mark_unfaithful(unsupported),
            }
        }
        self.statement(&labeled.statement);
    }

    fn label(&mut self, label: &Node<Label>, block: BlockId) -> Lowered<()> {
        let range = match &label.node {
            Label::Identifier(name) => {
                self.body
                    .labels
                    .push((name.node.name.clone(), block, self.body.alive.clone()));
                return Ok(());
            }
            Label::Case(value) => self.constant(value).map(|value| Some((value, value)))?,
            Label::CaseRange(range) => Some((
                self.constant(&range.node.low)?,
                self.constant(&range.node.high)?,
            )),
            Label::Default => None,
        };
        match (self.body.switches.last_mut(), range) {
            (Some(cases), Some((low, high))) => cases.ranges.push((low, high, block)),
            (Some(cases), None) => cases.default = Some(block),
            (None, _) => return self.refuse("a case outside a switch", label.span),
        }
        Ok(())
    }

    fn return_value(&mut self, expression: Option<&Node<Expression>>, at: At) -> Lowered<()> {
        let ty = self.body.result.clone();
        let mut returned = None;
        match expression {
            Some(expression) if ty == Type::Void => self.effect(expression)?,
            Some(expression) => {
                let value = self.value(expression)?;
                let expr = self.convert(value, &ty, at)?;
                match self.body.destination {
                    Some(destination) => {
                        self.store(Expr::Register(destination, at), Value { expr, ty }, at)?
                    }
                    None => returned = Some(expr),
                }
            }
            None => {}
        }
        self.body.stop(Exit::Return {
            value: returned,
            at,
        });
        Ok(())
    }
}
