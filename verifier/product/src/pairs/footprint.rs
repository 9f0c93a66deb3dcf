//! A function's footprint is everything that a call can read or change. It exists only if that is limited to numbers,
//! arrays of numbers, and output.

use std::collections::BTreeSet;

use proofmark_ir::{
    Call, Callee, Exit, Expr, Function, FunctionId, GlobalId, Instruction, Program, Property,
    Scalar, Type,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    Number(Scalar),
    /// A pointer into an array with this element type.
    Pointer(Scalar),
}

#[derive(Clone, Debug, Default)]
pub struct Footprint {
    pub parameters: Vec<Parameter>,
    pub result: Option<Scalar>,
    /// The writable globals that it uses, each with the type of its elements.
    pub globals: BTreeSet<(GlobalId, Scalar)>,
    /// The globals that it writes by name.
    written: BTreeSet<GlobalId>,
    writes_through_pointers: bool,
    /// Whether it compares or subtracts two pointers. It can then distinguish a constant that it names from a copy of
    /// that constant.
    pub(super) relates_pointers: bool,
    pub prints: bool,
}

fn number(ty: &Type) -> Option<Scalar> {
    ty.scalar()
        .filter(|ty| matches!(ty, Scalar::Int(_) | Scalar::Float(_)))
}

/// Whether `expr` compares or subtracts two pointers, neither of which is a null constant.
pub(super) fn relates_pointers(expr: &Expr) -> bool {
    match expr {
        Expr::Compare {
            ty: Scalar::Pointer,
            left,
            right,
            ..
        }
        | Expr::Distance { left, right, .. } => [left, right]
            .iter()
            .all(|operand| !matches!(***operand, Expr::Constant(..))),
        _ => false,
    }
}

/// The object that an address is computed from.
fn root(mut address: &Expr) -> &Expr {
    while let Expr::Offset { base, .. } = address {
        address = base;
    }
    address
}

impl Footprint {
    /// `None` if a call may do more, such as read input, free memory or hand out a pointer.
    pub fn of(program: &Program, id: FunctionId) -> Option<Self> {
        let function = program.function(id);
        let parameter = |ty: &Type| match ty {
            Type::Pointer(element) => number(element).map(Parameter::Pointer),
            _ => number(ty).map(Parameter::Number),
        };
        let declared = function.signature.parameters.iter().flatten();
        let mut footprint = Self {
            parameters: declared.map(parameter).collect::<Option<_>>()?,
            result: match &function.signature.result {
                Type::Void => None,
                ty => Some(number(ty)?),
            },
            ..Self::default()
        };
        let passed = footprint
            .parameters
            .iter()
            .map(|parameter| match parameter {
                Parameter::Number(ty) => *ty,
                Parameter::Pointer(_) => Scalar::Pointer,
            });
        let taken = function
            .parameters
            .iter()
            .map(|own| function.registers[own.index()].ty);
        passed.eq(taken).then_some(())?;
        let (mut seen, mut pending) = (BTreeSet::from([id]), vec![id]);
        while let Some(next) = pending.pop() {
            let callees = footprint.add(program, program.function(next))?;
            pending.extend(callees.into_iter().filter(|&callee| seen.insert(callee)));
        }
        Some(footprint)
    }

    /// Whether a call may change this global. With `None`, whether it may change what an argument points to.
    pub fn writes(&self, global: Option<GlobalId>) -> bool {
        self.writes_through_pointers || global.is_some_and(|id| self.written.contains(&id))
    }

    pub(super) fn writes_anything(&self) -> bool {
        self.writes_through_pointers || !self.written.is_empty()
    }

    pub fn takes_pointers(&self) -> bool {
        (self.parameters.iter()).any(|parameter| matches!(parameter, Parameter::Pointer(_)))
    }

    /// Adds the effects of one function's own code, and returns the functions that it refers to.
    fn add(&mut self, program: &Program, function: &Function) -> Option<Vec<FunctionId>> {
        if function
            .blocks
            .iter()
            .any(|block| matches!(block.exit, Exit::Unsupported(_)))
        {
            return None;
        }
        let (mut callees, mut globals) = (Vec::new(), Vec::new());
        function.walk(&mut |expr| match expr {
            Expr::Function(Callee::Defined(id)) => callees.push(*id),
            Expr::Global(id) => globals.push(*id),
            _ => self.relates_pointers |= relates_pointers(expr),
        });
        globals
            .into_iter()
            .try_for_each(|id| self.add_global(program, id))?;
        for instruction in function.instructions() {
            match instruction {
                Instruction::Store { ty, address, .. } => match root(address) {
                    Expr::Slot(_) => {}
                    _ if *ty == Scalar::Pointer => return None,
                    Expr::Global(id) => _ = self.written.insert(*id),
                    _ => self.writes_through_pointers = true,
                },
                Instruction::Copy { to, .. } => {
                    self.writes_through_pointers |= !matches!(root(to), Expr::Slot(_))
                }
                Instruction::Call(call) => self.add_call(program, call)?,
                _ => {}
            }
        }
        Some(callees)
    }

    fn add_global(&mut self, program: &Program, id: GlobalId) -> Option<()> {
        let global = &program.globals[id.index()];
        (program.errno != Some(id)).then_some(())?;
        if !global.read_only {
            self.globals.insert((id, number(global.ty.innermost())?));
        }
        // A global's initializer may point to string constants, but to nothing else.
        let is_text = |id: &GlobalId| {
            let target = &program.globals[id.index()];
            target.read_only && number(target.ty.innermost()).is_some()
        };
        let mut is_closed = true;
        for (.., value) in &global.values {
            value.walk(&mut |part| match part {
                Expr::Global(id) => is_closed &= is_text(id),
                Expr::Function(_) => is_closed = false,
                _ => {}
            });
        }
        is_closed.then_some(())
    }

    fn add_call(&mut self, program: &Program, call: &Call) -> Option<()> {
        let function = match call.callee {
            Expr::Function(Callee::Library(function)) => function,
            Expr::Function(Callee::Defined(_)) => return Some(()),
            _ => return None,
        };
        if function.has(Property::SetsErrno) && program.errno.is_some() {
            return None;
        }
        let takes_pointers = call.arguments.iter().any(|each| each.ty == Scalar::Pointer);
        if function.has(Property::Prints) || function.has(Property::Flushes) {
            self.prints = true;
        } else if function.uses_a_stream() || function.may_free() {
            return None;
        } else {
            self.writes_through_pointers |= takes_pointers && function.writes_memory();
        }
        Some(())
    }
}
