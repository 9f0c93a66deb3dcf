//! A program in the IR: its functions, globals and lines.

use std::sync::Arc;

use crate::{
    At, Block, BlockId, Call, Callee, Exit, Expr, FunctionId, GlobalId, Instruction, Library, Line,
    Math1, Math2, Record, Register, Scalar, Signature, Type, Unsupported, flow,
};

/// `argv[0]` in every run.
pub const PROGRAM_NAME: &str = "./program";

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub functions: Vec<Function>,
    pub globals: Vec<Global>,
    pub records: Vec<Record>,
    pub lines: Vec<Line>,
    /// Set if the IR may not match the behaviour of the binary. The graphs still show the program's
    /// structure, but no verdict may rest on them.
    pub unfaithful: Option<Unsupported>,
    /// Set if the order of a call and another operand may matter. The IR then has one of the orders
    /// that C allows, and [`crate::Dialect::eager`] gives another.
    pub order_dependent: Option<Unsupported>,
    /// Each such expression, with the function that has it.
    pub order_conflicts: Vec<(Option<FunctionId>, Unsupported)>,
    /// Whether the program accesses memory through a union under strict aliasing, where the same
    /// access through a pointer would be undefined.
    pub relies_on_unions: bool,
    /// Whether the program does pointer arithmetic, or passes a pointer to a block function such as
    /// `memset`. If not, no pointer to a single field can reach the next field.
    pub moves_pointers: bool,
    /// The global that stands for `errno`, if the program names it.
    pub errno: Option<GlobalId>,
    /// Set if code runs before or after `main`. Only a run that starts in `main` includes that code.
    pub needs_main: Option<Unsupported>,
    /// The first of the blocks at the end of `main` that run the exit handlers after its `return`.
    pub epilogue: Option<BlockId>,
}

impl Program {
    #[inline]
    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.index()]
    }

    /// The function of this name: the external one, or else the first static one.
    pub fn find(&self, name: &str) -> Option<FunctionId> {
        let named = self
            .functions
            .iter()
            .enumerate()
            .filter(|(_, function)| function.name == name);
        named
            .min_by_key(|(_, function)| function.is_static)
            .map(|(index, _)| FunctionId::new(index))
    }

    /// Whether its code names a library function for which `wanted` holds.
    pub fn uses_library(&self, wanted: impl Fn(Library) -> bool) -> bool {
        self.has_expression(
            |expr| matches!(expr, Expr::Function(Callee::Library(it)) if wanted(*it)),
        )
    }

    /// Variables count too, since the code behind an unsupported statement is not kept.
    pub fn computes_with_floats(&self) -> bool {
        self.functions.iter().any(|function| {
            let slots = (function.slots.iter()).filter_map(|slot| slot.ty.innermost().scalar());
            let mut types = function.registers.iter().map(|it| it.ty).chain(slots);
            let mut found = types.any(Scalar::is_floating);
            function.walk(&mut |expr| {
                found |= match *expr {
                    Expr::Constant(ty, _)
                    | Expr::Load { ty, .. }
                    | Expr::Convert { to: ty, .. } => ty.is_floating(),
                    Expr::Extended(..) => true,
                    _ => false,
                }
            });
            found
        })
    }

    /// Whether it compares floats, or rounds one to a whole number.
    pub fn decides_by_floats(&self) -> bool {
        use Math1::{Ceil, Floor, Round, Trunc};
        self.has_expression(|expr| match *expr {
            Expr::Compare { ty, .. } => ty.is_floating(),
            Expr::Convert { from, to, .. } => from.is_floating() && !to.is_floating(),
            Expr::Function(Callee::Library(function)) => matches!(
                function,
                Library::Math1(Ceil | Floor | Round | Trunc, _)
                    | Library::Math2(Math2::Fmod, _)
                    | Library::Ceill
                    | Library::Floorl
            ),
            _ => false,
        })
    }

    /// Whether it computes a float from others, and does not only read, copy and compare them.
    pub fn does_float_arithmetic(&self) -> bool {
        self.has_expression(|expr| match *expr {
            Expr::Binary { ty, .. } => ty.is_floating(),
            Expr::Convert { from, to, .. } => from.is_floating() && to.is_floating() && to < from,
            Expr::Function(Callee::Library(function)) => {
                matches!(function, Library::Math1(..) | Library::Math2(..))
            }
            _ => false,
        })
    }

    fn has_expression(&self, wanted: impl Fn(&Expr) -> bool) -> bool {
        let mut found = false;
        for function in &self.functions {
            function.walk(&mut |expr| found |= wanted(expr));
        }
        found
    }

    /// The functions that are named other than to be called.
    pub fn addressed_callees(&self) -> Vec<Callee> {
        let mut callees = Vec::new();
        let mut note = |expr: &Expr| {
            if let Expr::Function(callee) = expr {
                callees.push(*callee);
            }
        };
        let initial = self.globals.iter().flat_map(|global| &global.values);
        initial.for_each(|(.., value)| value.walk(&mut note));
        for block in self.functions.iter().flat_map(|function| &function.blocks) {
            for instruction in &block.instructions {
                let mut operands = instruction.operands();
                if let Instruction::Call(call) = instruction
                    && let Expr::Function(_) = call.callee
                {
                    operands.retain(|&operand| !std::ptr::eq(operand, &call.callee));
                }
                operands.iter().for_each(|operand| operand.walk(&mut note));
            }
            (block.exit.operand()).inspect(|operand| operand.walk(&mut note));
        }
        callees
    }

    /// Whether some struct may put a pointer at an address that is not a multiple of 8.
    pub fn has_unaligned_pointers(&self) -> bool {
        self.records.iter().any(|record| {
            record.fields.iter().any(|field| {
                let is_aligned =
                    field.offset % 8 == 0 && record.layout.is_some_and(|it| it.size % 8 == 0);
                !is_aligned && self.holds_pointer(&field.ty)
            })
        })
    }

    fn holds_pointer(&self, ty: &Type) -> bool {
        match ty.innermost() {
            Type::Record(id) => {
                (self.records[id.index()].fields.iter()).any(|field| self.holds_pointer(&field.ty))
            }
            ty => matches!(ty, Type::Pointer(_)),
        }
    }

    #[inline]
    pub fn line(&self, at: At) -> &Line {
        &self.lines[usize::from(at.0)]
    }

    /// Applies `rename` to the file name of every line.
    pub fn rename_files(&mut self, rename: impl Fn(&str) -> String) {
        let exits = self
            .functions
            .iter_mut()
            .flat_map(|function| &mut function.blocks)
            .map(|block| &mut block.exit);
        let causes = exits.filter_map(|exit| {
            if let Exit::Unsupported(cause) = exit {
                Some(cause)
            } else {
                None
            }
        });
        for line in causes
            .chain(&mut self.unfaithful)
            .chain(&mut self.order_dependent)
            .chain(&mut self.needs_main)
            .map(|cause| &mut cause.line)
            .chain(&mut self.lines)
        {
            line.file = rename(&line.file);
        }
    }

    /// The program for runs that start in a function other than `main`.
    pub fn without_main(mut self) -> Self {
        self.unfaithful = self.unfaithful.or(self.needs_main.take());
        self
    }

    /// The program for runs that start in the function `entry`. The order of evaluation matters only
    /// in the functions that those may enter.
    pub fn starting_in(mut self, entry: &str) -> Self {
        if let Some(entry) = self.find(entry).filter(|_| self.order_dependent.is_some()) {
            let entered = flow::reachable(&self, entry);
            (self.order_conflicts)
                .retain(|(function, _)| function.is_none_or(|it| entered.contains(&it)));
            self.order_dependent = (self.order_conflicts.first()).map(|(_, cause)| cause.clone());
        }
        self
    }

    pub fn unsupported(&self, what: impl Into<String>, at: At) -> Unsupported {
        Unsupported::new(what, self.line(at).clone())
    }
}

/// A variable with static storage, or a string literal.
#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    pub ty: Type,
    /// `None` if the program declares it and does not define it.
    pub size: Option<u64>,
    /// Constant values by offset. All other bytes are zero.
    pub values: Vec<(u64, Scalar, Expr)>,
    pub read_only: bool,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub is_static: bool,
    pub signature: Arc<Signature>,
    /// The names of the parameters in `signature`.
    pub parameter_names: Vec<String>,
    /// The constant length of each parameter that is declared as an array, by the parameter's name.
    pub declared_lengths: Vec<(String, u64)>,
    /// The registers that receive the arguments. A record is passed by the address of its value. A
    /// function that returns a record takes the destination address as an extra first parameter,
    /// and a variadic function takes [a list](crate::variadic) as an extra last one.
    pub parameters: Vec<Register>,
    pub registers: Vec<Variable>,
    pub slots: Vec<Slot>,
    /// The first block is the entry, and all blocks are reachable from it.
    pub blocks: Vec<Block>,
    pub at: At,
    /// The closing brace.
    pub end: At,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// `None` for a temporary.
    pub name: Option<String>,
    pub ty: Scalar,
    /// gcc folds a `const` local into the expressions that use it, which can change the sign of a zero.
    pub is_const: bool,
}

#[derive(Clone, Debug)]
pub struct Slot {
    pub name: String,
    pub ty: Type,
    /// `None` for an array of variable length.
    pub size: Option<u64>,
}

impl Function {
    /// Calls `visit` on every expression of the body, however deeply nested.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        for block in &self.blocks {
            let operands = block.instructions.iter().flat_map(Instruction::operands);
            operands
                .chain(block.exit.operand())
                .for_each(|expr| expr.walk(visit));
        }
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    /// Whether `expr` reads a variable or memory, and is not the result of an operation or a call.
    pub fn is_variable(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Register(register, _) => self.registers[register.index()].name.is_some(),
            _ => matches!(expr, Expr::Load { .. }),
        }
    }

    /// The scalar that a call yields. A record goes through the first parameter instead.
    #[inline]
    pub fn result(&self) -> Option<Scalar> {
        self.signature.result.scalar()
    }

    /// Whether the scalars that `call` passes and expects match this function's signature. They may
    /// differ if the caller saw no prototype or a wrong one.
    pub fn suits(&self, call: &Call, caller: &Function) -> bool {
        let taken = self
            .parameters
            .iter()
            .map(|register| self.registers[register.index()].ty);
        taken.eq(call.arguments.iter().map(|argument| argument.ty))
            && call.passes_list == self.signature.variadic
            && call
                .result
                .is_none_or(|register| Some(caller.registers[register.index()].ty) == self.result())
    }
}
