//! Lowers variables and functions: their storage and their initialization.

use std::collections::BTreeMap;
use std::sync::Arc;

use lang_c::ast::{
    Declaration, DeclarationSpecifier, DerivedDeclarator, Expression, FunctionDefinition,
    InitDeclarator, Initializer, Label, StorageClassSpecifier, TypeSpecifier, UnaryOperator,
    UnaryOperatorExpression,
};
use lang_c::span::{Node, Span};
use lang_c::visit::{self, Visit};

use super::body::{Body, Local};
use super::build::displaced;
use super::declarator::{self, Qualified};
use super::initializer::{Initial, Piece};
use super::layout::Packing;
use super::operand::Value;
use super::{Lowered, Lowering, Scope, Symbol, unusable};
use crate::{
    At, Exit, Expr, Function, Global, GlobalId, Instruction, Int, Length, Register, Scalar,
    Signature, Slot, SlotId, Type,
};

fn has_class(specifiers: &[Node<DeclarationSpecifier>], class: StorageClassSpecifier) -> bool {
    specifiers.iter().any(|each| matches!(&each.node, DeclarationSpecifier::StorageClass(given) if given.node == class))
}

pub(super) fn is_static(specifiers: &[Node<DeclarationSpecifier>]) -> bool {
    has_class(specifiers, StorageClassSpecifier::Static)
}

pub(super) fn is_typedef(specifiers: &[Node<DeclarationSpecifier>]) -> bool {
    has_class(specifiers, StorageClassSpecifier::Typedef)
}

/// Scans a function's body for labels and address-taken names, which decide how its locals are
/// stored.
impl<'ast> Visit<'ast> for Body {
    fn visit_unary_operator_expression(
        &mut self,
        unary: &'ast UnaryOperatorExpression,
        span: &'ast Span,
    ) {
        if let (UnaryOperator::Address, Expression::Identifier(name)) =
            (&unary.operator.node, &unary.operand.node)
        {
            self.addressed.insert(name.node.name.clone());
        }
        visit::visit_unary_operator_expression(self, unary, span);
    }

    fn visit_label(&mut self, _: &'ast Label, _: &'ast Span) {
        self.has_labels = true;
    }
}

impl Lowering<'_> {
    pub(super) fn declaration(&mut self, declaration: &Node<Declaration>) -> Lowered<()> {
        let specifiers = &declaration.node.specifiers;
        // `struct S;` alone makes a new type, which hides an outer one.
        if let (
            [
                Node {
                    node: DeclarationSpecifier::TypeSpecifier(ty),
                    ..
                },
            ],
            [],
        ) = (&specifiers[..], &declaration.node.declarators[..])
            && let TypeSpecifier::Struct(record) = &ty.node
        {
            return self
                .record(record, true, Packing::default())
                .map(drop)
                .inspect_err(|cause| self.refuse_definitions(specifiers, cause));
        }
        let base = self.declared_base(specifiers);
        let base = base.inspect_err(|cause| self.refuse_definitions(specifiers, cause));
        let mut outcome = base.as_ref().map(drop).map_err(Clone::clone);
        for (position, each) in declaration.node.declarators.iter().enumerate() {
            let own = (base.clone()).and_then(|base| self.declare_one(specifiers, base, each));
            let own =
                own.inspect_err(|cause| self.refuse_declarator(&declaration.node, position, cause));
            outcome = outcome.and(own);
        }
        outcome
    }

    fn declare_one(
        &mut self,
        specifiers: &[Node<DeclarationSpecifier>],
        base: Qualified,
        each: &Node<InitDeclarator>,
    ) -> Lowered<()> {
        let Some(name) = declarator::name(&each.node.declarator.node) else {
            return Ok(());
        };
        let external = has_class(specifiers, StorageClassSpecifier::Extern);
        let declared = self.derive(base, Some(&each.node.declarator))?;
        let initializer = each.node.initializer.as_ref();
        let is_addressed = self.scopes.len() == 1 || self.body.addressed.contains(name);
        self.note_spelling(&declared, is_addressed, each.span);
        if is_typedef(specifiers) {
            self.refuse_alignment(&declared, each.span)?;
            if let Type::Record(id) = declared.ty {
                let alias = &mut self.linked.program.records[id.index()].alias;
                alias.get_or_insert_with(|| name.to_owned());
            }
            self.declare(name, Symbol::Typedef(declared));
            Ok(())
        } else if let Type::Function(signature) = declared.ty {
            self.declare_function(name, signature);
            self.function_attributes(specifiers, &each.node.declarator)
        } else if external || self.scopes.len() == 1 {
            let id = self.linked_global(name, is_static(specifiers));
            self.global(name, id, declared, initializer, external, each.span)
        } else if is_static(specifiers) {
            let id = self.new_global(name);
            self.global(name, id, declared, initializer, false, each.span)
        } else {
            let at = self.at(each.span);
            self.local(name, declared, initializer, at)
        }
    }

    fn declare_function(&mut self, name: &str, signature: Arc<Signature>) {
        let ty = match self.lookup(name) {
            Some(Symbol::Function(earlier)) if signature.parameters.is_none() => earlier.clone(),
            _ => Type::Function(signature),
        };
        self.declare(name, Symbol::Function(ty));
    }

    pub(super) fn new_global(&mut self, name: &str) -> GlobalId {
        let globals = &mut self.linked.program.globals;
        globals.push(Global {
            name: name.to_owned(),
            ty: Type::Void,
            size: None,
            values: Vec::new(),
            read_only: false,
        });
        GlobalId::new(globals.len() - 1)
    }

    pub(super) fn linked_global(&mut self, name: &str, is_static: bool) -> GlobalId {
        let known = self
            .static_globals
            .get(name)
            .or(self.linked.globals.get(name).filter(|_| !is_static))
            .copied();
        let id = known.unwrap_or_else(|| self.new_global(name));
        if known.is_none() {
            let table = if is_static {
                &mut self.static_globals
            } else {
                &mut self.linked.globals
            };
            table.insert(name.to_owned(), id);
        }
        id
    }

    /// Refuses the program if defining a variable with this name would replace a part of the library.
    pub(super) fn check_global_name(&mut self, name: &str, span: Span) {
        let is_taken = ["stdin", "stdout", "stderr"].contains(&name)
            || self.scopes.len() == 1 && crate::reserved::is_called(name);
        if is_taken && !self.unit.map.is_system(span.start) {
            let what = format!("a second definition of `{name}`");
            self.mark_unfaithful(self.unit.map.unsupported(what, span.start));
        }
    }

    fn global(
        &mut self,
        name: &str,
        id: GlobalId,
        declared: Qualified,
        initializer: Option<&Node<Initializer>>,
        external: bool,
        span: Span,
    ) -> Lowered<()> {
        let ty = match (declared.ty, self.lookup(name)) {
            (Type::Array(_, Length::Unknown), Some(Symbol::Global(same, earlier)))
                if *same == id =>
            {
                earlier.clone()
            }
            (ty, _) => ty,
        };
        self.declare(name, Symbol::Global(id, ty.clone()));
        if external && initializer.is_none() {
            return Ok(());
        }
        self.check_global_name(name, span);
        let at = self.at(span);
        let initial = match initializer {
            Some(initializer) => self
                .unevaluated(|this| this.folding_variables(|this| this.initial(ty, initializer)))?,
            None => Initial {
                ty,
                pieces: Vec::new(),
            },
        };
        self.declare(name, Symbol::Global(id, initial.ty.clone()));
        self.define_global(id, initial, declared.constant, at)
    }

    pub(super) fn define_global(
        &mut self,
        id: GlobalId,
        initial: Initial,
        read_only: bool,
        at: At,
    ) -> Lowered<()> {
        let size = self.fixed_size(&initial.ty, at)?;
        let (mut values, mut bytes) = (Vec::new(), BTreeMap::<u64, u8>::new());
        for Piece {
            offset,
            value,
            bit_field,
            ..
        } in initial.pieces
        {
            if let (Some(field), Expr::Constant(_, bits)) = (bit_field, &value.expr) {
                (field.bytes(*bits))
                    .for_each(|(byte, bits)| *bytes.entry(offset + byte).or_default() |= bits);
                continue;
            }
            let mut constant = bit_field.is_none();
            value.expr.walk(&mut |part| {
                constant &= !matches!(part, Expr::Register(..) | Expr::Slot(_) | Expr::Load { .. })
            });
            match value.ty.scalar() {
                Some(scalar) if constant => values.push((offset, scalar, value.expr)),
                _ => return self.unsupported("an initializer that is not a plain constant", at),
            }
        }
        let byte = Scalar::Int(Int::U8);
        values.extend(
            (bytes.into_iter())
                .map(|(offset, bits)| (offset, byte, Expr::Constant(byte, bits.into()))),
        );
        let global = &mut self.linked.program.globals[id.index()];
        (global.ty, global.size, global.read_only) =
            (initial.ty, global.size.max(Some(size)), read_only);
        global.values.extend(values);
        Ok(())
    }

    fn local(
        &mut self,
        name: &str,
        declared: Qualified,
        initializer: Option<&Node<Initializer>>,
        at: At,
    ) -> Lowered<()> {
        if let Some(register) = self.local_register(name, &declared.ty) {
            self.body.registers[register.index()].is_const = declared.constant;
            // The name is in scope in its own initializer, where it has no value yet.
            self.body.emit(Instruction::Forget(register));
            if let Some(initializer) = initializer {
                let zero = match self.body.registers[register.index()].ty {
                    Scalar::Extended => Expr::Extended(crate::Extended::ZERO, at),
                    ty => Expr::Constant(ty, 0),
                };
                let initial = |this: &mut Self| this.initial(declared.ty, initializer);
                let mut initial = match declared.constant {
                    true => self.folding_variables(initial)?,
                    false => initial(self)?,
                };
                let value = initial.pieces.pop().map_or(zero, |piece| piece.value.expr);
                if declared.constant && matches!(value, Expr::Constant(..)) {
                    self.body.constants.insert(register, value.clone());
                }
                self.body.emit(Instruction::Assign { register, value });
            }
            return Ok(());
        }
        let slot = self.new_slot(name, declared.ty.clone());
        self.declare(name, Symbol::Slot(slot, declared.ty.clone()));
        match initializer {
            Some(initializer) => {
                let initial = self.initial(declared.ty, initializer)?;
                self.declare(name, Symbol::Slot(slot, initial.ty.clone()));
                self.initialize(slot, initial, at)?;
            }
            None => {
                let size = self.size(&declared.ty, at)?;
                self.body.emit(Instruction::Enter {
                    slot,
                    size,
                    zeroed: false,
                    at,
                });
            }
        }
        if declared.constant {
            self.body.emit(Instruction::Freeze(slot));
        }
        Ok(())
    }

    fn local_register(&mut self, name: &str, ty: &Type) -> Option<Register> {
        let scalar = ty
            .scalar()
            .filter(|_| !self.body.addressed.contains(name))?;
        let register = self.body.register(Some(name), scalar);
        self.body.alive.push(Local::Register(register));
        self.declare(name, Symbol::Register(register, ty.clone()));
        Some(register)
    }

    pub(super) fn new_slot(&mut self, name: &str, ty: Type) -> SlotId {
        let size = self.size_of(&ty);
        self.body.slot(Slot {
            name: name.to_owned(),
            ty,
            size,
        })
    }

    pub(super) fn initialize(&mut self, slot: SlotId, initial: Initial, at: At) -> Lowered<()> {
        let size = self.fixed_size(&initial.ty, at)?;
        let whole = matches!(&initial.pieces[..], [piece] if piece.value.ty == initial.ty);
        if !whole {
            self.check_clang_initializer(&initial.ty, at)?;
        }
        let declared = &mut self.body.slots[slot.index()];
        (declared.ty, declared.size) = (initial.ty, Some(size));
        self.body.emit(Instruction::Enter {
            slot,
            size: Expr::long(size as i64),
            zeroed: !whole,
            at,
        });
        for Piece {
            offset,
            value,
            bit_field,
            at,
        } in initial.pieces
        {
            let address = displaced(Expr::Slot(slot), offset, at);
            match bit_field {
                Some(field) => drop(self.store_bit_field(address, field, value.expr, at)?),
                None => self.store(address, value, at)?,
            }
        }
        Ok(())
    }

    pub(super) fn function(&mut self, definition: &Node<FunctionDefinition>) {
        let name = declarator::name(&definition.node.declarator.node).unwrap_or_default();
        let at = self.at(definition.node.declarator.span);
        let brace = definition.node.statement.span.end - 1;
        let end = self.at(Span::span(brace, brace));
        let signature = self.signature(definition);
        self.body = Body::new();
        self.body.name = name.to_owned();
        self.body
            .visit_function_definition(&definition.node, &definition.span);
        match &signature {
            Ok(signature) => {
                self.body.result = signature.result.clone();
                self.declare_function(name, signature.clone());
            }
            Err(cause) => {
                self.refuse_definitions(&definition.node.specifiers, cause);
                self.declare(name, Symbol::Unsupported(cause.clone()));
            }
        }
        self.linked.effects.start_function();
        self.scopes.push(Scope::default());
        let mut parameters = Parameters::default();
        let header = self.without_hazard(|this| {
            signature.and_then(|_| this.parameters(&definition.node, &mut parameters, at))
        });
        self.statement(&definition.node.statement);
        let returns_zero = name == "main" && self.body.result == Type::INT && !self.dialect.c89;
        self.body.stop(Exit::Return {
            value: returns_zero.then_some(Expr::Constant(Scalar::INT, 0)),
            at: end,
        });
        self.scopes.pop();
        self.linked.effects.end_function();
        let mut body = std::mem::replace(&mut self.body, Body::new());
        let lost_definition = (body.first_refusal().cloned())
            .filter(|_| unusable::defines_in_expression(&definition.node.statement));
        let mut function = Function {
            blocks: body.finish(),
            name: body.name,
            is_static: self.static_functions.contains_key(name),
            signature: Arc::new(Signature {
                result: body.result,
                parameters: Some(parameters.types),
                variadic: body.list.is_some(),
            }),
            parameter_names: parameters.names,
            declared_lengths: parameters.lengths,
            parameters: parameters.registers,
            registers: body.registers,
            slots: body.slots,
            at,
            end,
        };
        if let Some(cause) = header.err().or(lost_definition) {
            unusable::refuse_entry(&mut function, cause);
        }
        self.linked.program.functions.push(function);
    }

    fn signature(&mut self, definition: &Node<FunctionDefinition>) -> Lowered<Arc<Signature>> {
        self.function_attributes(&definition.node.specifiers, &definition.node.declarator)?;
        let base = self.declared_base(&definition.node.specifiers)?;
        let declared = self.derive(base, Some(&definition.node.declarator))?;
        self.note_spelling(&declared, false, definition.span);
        match declared.ty {
            Type::Function(signature) => Ok(signature),
            _ => self.refuse("this definition of a function", definition.span),
        }
    }

    fn parameters(
        &mut self,
        definition: &FunctionDefinition,
        parameters: &mut Parameters,
        at: At,
    ) -> Lowered<()> {
        if let Type::Record(_) = self.body.result {
            self.body.destination = Some(self.body.register(None, Scalar::Pointer));
            parameters.registers.extend(self.body.destination);
        }
        let mut outcome = Ok(());
        match declarator::own_parameters(&definition.declarator.node) {
            Some(DerivedDeclarator::Function(function)) => {
                for parameter in &function.node.parameters {
                    // A function with a `restrict` parameter keeps its type, so that a call of it names that cause.
                    let (name, ty) = self.parameter(&parameter.node).or_else(|cause| {
                        outcome = Err(cause);
                        self.in_prototype(|this| this.parameter(&parameter.node))
                    })?;
                    if ty != Type::Void {
                        self.bind(name.unwrap_or_default(), ty, parameters, at)?;
                    }
                }
                if declarator::is_variadic(&definition.declarator.node) {
                    self.body.list = Some(self.body.register(None, Scalar::Pointer));
                    parameters.registers.extend(self.body.list);
                }
            }
            Some(DerivedDeclarator::KRFunction(names)) => {
                for name in names {
                    let ty = self.old_style_type(&name.node.name, &definition.declarations)?;
                    self.bind(&name.node.name, ty, parameters, at)?;
                }
            }
            _ => {}
        }
        outcome
    }

    /// A parameter's type in a K&R definition, from the declarations between the header and the
    /// body.
    fn old_style_type(&mut self, name: &str, declarations: &[Node<Declaration>]) -> Lowered<Type> {
        for declaration in declarations {
            let mut declarators = declaration
                .node
                .declarators
                .iter()
                .map(|each| &each.node.declarator);
            if let Some(own) = declarators.find(|each| declarator::name(&each.node) == Some(name)) {
                let base = self.declared_base(&declaration.node.specifiers)?;
                let declared = self.derive(base, Some(own))?;
                self.note_spelling(&declared, true, own.span);
                return Ok(declared.ty);
            }
        }
        Ok(Type::INT)
    }

    fn bind(&mut self, name: &str, ty: Type, parameters: &mut Parameters, at: At) -> Lowered<()> {
        if let Type::Array(_, Length::Fixed(length)) = ty {
            parameters.lengths.push((name.to_owned(), length));
        }
        let ty = declarator::decayed(ty);
        parameters.names.push(name.to_owned());
        parameters.types.push(ty.clone());
        if let Some(register) = self.local_register(name, &ty) {
            parameters.registers.push(register);
            return Ok(());
        }
        let register = self
            .body
            .register(None, ty.scalar().unwrap_or(Scalar::Pointer));
        parameters.registers.push(register);
        let slot = self.new_slot(name, ty.clone());
        self.declare(name, Symbol::Slot(slot, ty.clone()));
        let value = Value {
            expr: Expr::Register(register, at),
            ty: ty.clone(),
        };
        self.initialize(
            slot,
            Initial {
                ty,
                pieces: vec![Piece {
                    offset: 0,
                    value,
                    bit_field: None,
                    at,
                }],
            },
            at,
        )
    }
}

#[derive(Default)]
struct Parameters {
    names: Vec<String>,
    types: Vec<Type>,
    lengths: Vec<(String, u64)>,
    registers: Vec<Register>,
}
