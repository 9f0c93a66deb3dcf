//! Lowers calls, with the conversions of a prototype or the default promotions.

use lang_c::ast::{BinaryOperatorExpression, CallExpression, Expression, UnaryOperator};
use lang_c::span::Node;

use super::operand::Value;
use super::{Lowered, Lowering, Symbol, unprototyped};
use crate::{
    Argument, At, Call, Callee, Expr, Float, Instruction, Kind, Library, Property, Scalar, Type,
    Unsupported, UnsupportedKind,
};

pub(super) fn called_name(call: &CallExpression) -> Option<&str> {
    match &call.callee.node {
        Expression::Identifier(name) => Some(&name.node.name),
        _ => None,
    }
}

impl Lowering<'_> {
    pub(super) fn known_callee(&self, name: &str) -> Option<Callee> {
        let defined = (self.static_functions.get(name)).or(self.linked.functions.get(name));
        let library = Library::named(name).filter(|function| !function.has(Property::IndexesTable));
        (defined.copied().map(Callee::Defined)).or(library.map(Callee::Library))
    }

    pub(super) fn callee(&self, name: &str, at: At) -> Lowered<Callee> {
        match self.known_callee(name) {
            Some(callee @ Callee::Library(function)) => {
                self.check_clang_callee(function, name, at).map(|()| callee)
            }
            Some(callee) => Ok(callee),
            None => self.unsupported(format!("the library function `{name}`"), at),
        }
    }

    /// Whether this is a call of the library function `name`, and the IR has no model of it.
    fn calls_unmodelled(&self, call: &CallExpression, name: &str, at: At) -> bool {
        called_name(call) == Some(name)
            && matches!(self.lookup(name), None | Some(Symbol::Function(_)))
            && self.callee(name, at).is_err()
    }

    /// Lowers the statements `rand();` and `srand(seed);`, and returns whether this call is one of
    /// them. They only change the generator's state, which no run can observe, since any use of a
    /// random number is unsupported.
    fn unused_random_call(&mut self, call: &CallExpression, at: At) -> Lowered<bool> {
        let [seed] = &call.arguments[..] else {
            return Ok(call.arguments.is_empty() && self.calls_unmodelled(call, "rand", at));
        };
        if !self.calls_unmodelled(call, "srand", at) {
            return Ok(false);
        }
        let mut bare = &seed.node;
        while let Expression::Cast(cast) = bare {
            bare = &cast.node.expression.node;
        }
        match bare {
            Expression::Call(time) if self.calls_unmodelled(&time.node, "time", at) => {
                let [place] = &time.node.arguments[..] else {
                    return Ok(false);
                };
                Ok(matches!(self.value(place)?.expr, Expr::Constant(_, 0)))
            }
            _ => self.effect(seed).map(|()| true),
        }
    }

    pub(super) fn call(&mut self, call: &Node<CallExpression>, used: bool) -> Lowered<Value> {
        let at = self.at(call.span);
        if !used && self.unused_random_call(&call.node, at)? {
            return Ok(Value::VOID);
        }
        if self.calls_unmodelled(&call.node, "atexit", at) {
            return self.atexit(&call.node, at);
        }
        let mut marks = vec![self.linked.effects.mark()];
        let (callee, signature) = match called_name(&call.node)
            .filter(|name| self.lookup(name).is_none())
        {
            Some(name) if name.starts_with("__builtin_") => {
                return self.builtin(name, call, at);
            }
            Some(name) => {
                let callee = self.callee(name, at)?;
                (
                    Expr::Function(callee),
                    self.implicit_signature(name, callee),
                )
            }
            None => match self.value(&call.node.callee)? {
                Value {
                    expr,
                    ty: Type::Pointer(ref pointee),
                } if let Type::Function(signature) = &**pointee => (expr, (**signature).clone()),
                _ => return self.unsupported("a call of something that is not a function", at),
            },
        };
        let passes_list = signature.variadic && self.takes_list(&callee);
        let mut arguments = Vec::new();
        // gcc evaluates arguments from right to left.
        let mut ordered = Vec::from_iter(call.node.arguments.iter().enumerate());
        if !self.dialect.in_clang_order {
            ordered.reverse();
        }
        for (index, argument) in ordered {
            marks.push(self.linked.effects.mark());
            let value = self.value(argument)?;
            let mut value = self.evaluate_if_eager(value, at);
            let declared = match &signature.parameters {
                Some(types) => types.get(index).cloned(),
                None => unprototyped::received_type(&callee, index, &value),
            };
            match declared {
                None if passes_list => self.note_erasure(&value.ty, false, at),
                None => self.require_prototype(&callee, &value.ty, at)?,
                Some(_) => {}
            }
            if let Expr::Function(Callee::Library(function)) = callee {
                self.linked.program.moves_pointers |= function.block_size_factors(index).is_some();
                if declared.is_none() {
                    value.expr = self.as_elements(value.clone(), None, at)?;
                }
            }
            let (ty, mark) = (value.ty.clone(), self.linked.erasures.len());
            arguments.push(self.argument(value, declared.as_ref(), at)?);
            self.note_argument(&callee, used, &ty, mark, at);
        }
        if !self.dialect.in_clang_order {
            arguments.reverse();
        }
        self.hide_literals_from_math(&callee, &mut arguments, at);
        marks.push(self.linked.effects.mark());
        self.linked.effects.unsequenced(&marks, at);
        if passes_list {
            let fixed = signature.parameters.map_or(0, |types| types.len());
            let nodes = self.pack_arguments(&mut arguments, fixed, at);
            let value = self.emit_call(callee, arguments, true, signature.result, used, at)?;
            (nodes.into_iter()).for_each(|node| self.body.emit(Instruction::Leave(node)));
            return Ok(value);
        }
        match unprototyped::wider_result(&callee, &signature.result).filter(|_| used) {
            Some(wide) => {
                let whole = self.emit_call(callee, arguments, false, wide, used, at)?;
                Ok(Value {
                    expr: self.convert(whole, &Type::INT, at)?,
                    ty: Type::INT,
                })
            }
            None => self.emit_call(callee, arguments, false, signature.result, used, at),
        }
    }

    fn argument(&mut self, value: Value, declared: Option<&Type>, at: At) -> Lowered<Argument> {
        let ty = match (declared, &value.ty) {
            (Some(declared), _) => declared.clone(),
            (None, Type::Int(int)) => Type::Int(int.promoted()),
            (None, Type::Float(_)) => Type::Float(Float::F64),
            (None, Type::Record(_)) => {
                return self.unsupported("a struct that is passed without a prototype", at);
            }
            (None, other) => other.clone(),
        };
        let pointee = if let Type::Pointer(pointee) = &value.ty {
            pointee.innermost().scalar()
        } else {
            None
        };
        Ok(Argument {
            value: self.convert(value, &ty, at)?,
            ty: ty.scalar().unwrap_or(Scalar::Pointer),
            pointee,
            may_be_constant: false,
        })
    }

    pub(super) fn emit_call(
        &mut self,
        callee: Expr,
        mut arguments: Vec<Argument>,
        passes_list: bool,
        ty: Type,
        used: bool,
        at: At,
    ) -> Lowered<Value> {
        if let Expr::Function(Callee::Library(function)) = callee
            && (!function.takes(arguments.iter().map(|argument| argument.ty))
                || used && function.result() != ty.scalar())
        {
            let name = function.name();
            let what = format!("a call of `{name}` that does not match its prototype");
            return Err(Unsupported {
                kind: UnsupportedKind::MismatchedCall,
                ..self.linked.program.unsupported(what, at)
            });
        }
        self.linked.effects.call(&callee);
        let (mut result, mut value) = (None, Value::VOID);
        match (&ty, ty.scalar()) {
            (_, Some(scalar)) if used => {
                let register = self.body.register(None, scalar);
                if let Expr::Function(Callee::Library(function)) = callee
                    && function.result_kind() == Kind::Allocation
                {
                    self.body.allocations.insert(register);
                }
                (result, value) = (
                    Some(register),
                    Value {
                        expr: Expr::Register(register, at),
                        ty,
                    },
                );
            }
            (Type::Record(_), _) => {
                let (slot, size) = (
                    self.new_slot("a returned struct", ty.clone()),
                    self.size(&ty, at)?,
                );
                self.body.emit(Instruction::Enter {
                    slot,
                    size,
                    zeroed: false,
                    at,
                });
                arguments.insert(0, Argument::of(Expr::Slot(slot), Scalar::Pointer));
                value = Value {
                    expr: Expr::Slot(slot),
                    ty,
                };
            }
            (Type::Opaque(what), _) => return self.unsupported(*what, at),
            _ => {}
        }
        self.body.emit(Instruction::Call(Call {
            result,
            callee,
            arguments,
            passes_list,
            at,
        }));
        Ok(value)
    }

    /// Turns `(*__ctype_b_loc())[c]`, the expansion of `isalpha(c)` and similar macros, into a
    /// call.
    pub(super) fn table_lookup(
        &mut self,
        index: &BinaryOperatorExpression,
        at: At,
    ) -> Lowered<Option<Value>> {
        if let Expression::UnaryOperator(unary) = &index.lhs.node
            && let (UnaryOperator::Indirection, Expression::Call(call)) =
                (&unary.node.operator.node, &unary.node.operand.node)
            && let Some(table) = called_name(&call.node)
                .and_then(Library::named)
                .filter(|function| function.has(Property::IndexesTable))
        {
            let character = self.value(&index.rhs)?;
            let argument = self.argument(character, Some(&Type::INT), at)?;
            return self
                .emit_call(
                    Expr::Function(Callee::Library(table)),
                    vec![argument],
                    false,
                    Type::INT,
                    true,
                    at,
                )
                .map(Some);
        }
        Ok(None)
    }
}
