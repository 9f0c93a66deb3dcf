//! How a function uses the pointers that it is given. These are guesses for a draft, and no verdict rests on them.

use std::collections::BTreeSet;

use proofmark_ir::{Callee, Exit, Expr, Function, Instruction, Program, Register, Scalar};

/// How many levels of calls are followed.
const MAX_DEPTH: usize = 3;

/// The position of the parameter that a pointer leads into, or `None` for any other memory.
type Origin = Option<usize>;

pub(super) struct Uses<'p> {
    program: &'p Program,
    function: &'p Function,
    /// Where each register may point. A null pointer adds nothing.
    origins: Vec<BTreeSet<Origin>>,
    depth: usize,
}

impl<'p> Uses<'p> {
    pub fn of(program: &'p Program, function: &'p Function) -> Self {
        Self::at_depth(program, function, 0)
    }

    fn at_depth(program: &'p Program, function: &'p Function, depth: usize) -> Self {
        let mut uses = Self {
            program,
            function,
            origins: vec![BTreeSet::new(); function.registers.len()],
            depth,
        };
        for (position, register) in uses.parameters().iter().enumerate() {
            uses.origins[register.index()].insert(Some(position));
        }
        let is_pointer =
            |register: &Register| function.registers[register.index()].ty == Scalar::Pointer;
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for instruction in function.instructions() {
                let Some(target) = instruction.target().filter(is_pointer) else {
                    continue;
                };
                for origin in uses.assigned(instruction) {
                    has_grown |= uses.origins[target.index()].insert(origin);
                }
            }
        }
        uses
    }

    /// The registers of the declared parameters.
    fn parameters(&self) -> &'p [Register] {
        let hidden = matches!(
            self.function.signature.result,
            proofmark_ir::Type::Record(_)
        );
        self.function
            .parameters
            .get(usize::from(hidden)..)
            .unwrap_or_default()
    }

    fn origins(&self, pointer: &Expr) -> BTreeSet<Origin> {
        match pointer {
            Expr::Constant(..) => BTreeSet::new(),
            Expr::Register(register, _) => self.origins[register.index()].clone(),
            // What an argument points to belongs to it, as a row or the next node does.
            Expr::Offset { base: inner, .. } | Expr::Load { address: inner, .. } => {
                self.origins(inner)
            }
            _ => [None].into(),
        }
    }

    fn assigned(&self, instruction: &Instruction) -> BTreeSet<Origin> {
        let call = match instruction {
            Instruction::Assign { value, .. } => return self.origins(value),
            Instruction::Call(call) => call,
            _ => return BTreeSet::new(),
        };
        let returned = match call.callee {
            Expr::Function(Callee::Defined(id)) => self
                .callee(self.program.function(id))
                .map_or_else(BTreeSet::new, |it| it.returned()),
            // The functions of `string.h` that return a pointer return one into their first argument.
            Expr::Function(Callee::Library(function))
                if ["str", "stp", "mem"]
                    .iter()
                    .any(|it| function.name().starts_with(it))
                    && !function.name().ends_with("dup") =>
            {
                [Some(0)].into()
            }
            _ => [None].into(),
        };
        let passed = |origin: Origin| match origin.and_then(|position| call.arguments.get(position))
        {
            Some(argument) => self.origins(&argument.value),
            None => [None].into(),
        };
        returned.into_iter().flat_map(passed).collect()
    }

    fn callee(&self, function: &'p Function) -> Option<Self> {
        (self.depth < MAX_DEPTH).then(|| Self::at_depth(self.program, function, self.depth + 1))
    }

    fn returned(&self) -> BTreeSet<Origin> {
        let returned = self
            .function
            .blocks
            .iter()
            .filter_map(|block| match &block.exit {
                Exit::Return { value, .. } => value.as_ref(),
                _ => None,
            });
        returned.flat_map(|value| self.origins(value)).collect()
    }

    /// The one parameter that every result but null points into.
    pub fn returns_into(&self) -> Option<usize> {
        match Vec::from_iter(self.returned())[..] {
            [only] => only,
            _ => None,
        }
    }

    fn is_parameter(&self, expr: &Expr, position: usize) -> bool {
        matches!(expr, Expr::Register(register, _) if self.parameters().get(position) == Some(register))
    }

    /// Whether it compares the parameter with null. One that it also assigns to may be a cursor, and does not count.
    pub fn tests_for_null(&self, position: usize) -> bool {
        let mut is_tested = false;
        self.function.walk(&mut |expr| {
            if let Expr::Compare { left, right, .. } = expr {
                is_tested |= [(left, right), (right, left)].iter().any(|(one, other)| {
                    self.is_parameter(one, position) && matches!(***other, Expr::Constant(..))
                });
            }
        });
        let is_searched = |it: &Instruction| {
            matches!(
                it,
                Instruction::Assign {
                    value: Expr::Offset { .. },
                    ..
                }
            ) || it.target().as_ref() != self.parameters().get(position)
        };
        is_tested && self.function.instructions().all(is_searched)
    }

    /// Whether it may reach past the parameter's first element: it moves the pointer, or passes it on.
    pub fn indexes(&self, position: usize) -> bool {
        let leads_in = |pointer: &Expr| self.origins(pointer).contains(&Some(position));
        let mut is_moved = false;
        self.function.walk(&mut |expr| {
            // A member of a struct lies a constant number of single bytes from its start.
            if let Expr::Offset {
                base,
                index,
                stride,
                bound,
                ..
            } = expr
            {
                let is_member = bound.is_some()
                    || matches!(
                        (&**index, &**stride),
                        (Expr::Constant(..), Expr::Constant(_, 1))
                    );
                is_moved |= !is_member && leads_in(base);
            }
        });
        let passes_on = |instruction: &Instruction| {
            let Instruction::Call(call) = instruction else {
                return false;
            };
            let mut passed = (call.arguments.iter().enumerate()).filter(|(_, it)| {
                it.ty == Scalar::Pointer
                    && !matches!(it.value, Expr::Load { .. })
                    && leads_in(&it.value)
            });
            match call.callee {
                Expr::Function(Callee::Defined(id))
                    if let Some(callee) = self.callee(self.program.function(id)) =>
                {
                    let hidden = callee.function.parameters.len() - callee.parameters().len();
                    passed.any(|(own, _)| own >= hidden && callee.indexes(own - hidden))
                }
                Expr::Function(Callee::Defined(_)) => false,
                _ => passed.next().is_some(),
            }
        };
        is_moved || self.function.instructions().any(passes_on)
    }

    /// How many elements of the parameter it reaches through constant indices. That is at least 1.
    pub fn constant_length(&self, position: usize) -> u64 {
        let mut length = 1;
        self.function.walk(&mut |expr| {
            if let Expr::Offset {
                base,
                index,
                stride,
                ..
            } = expr
                && let (&Expr::Constant(_, index @ 0..1000), Expr::Constant(_, 2..)) =
                    (&**index, &**stride)
                && self.is_parameter(base, position)
            {
                length = length.max(index + 1);
            }
        });
        length
    }

    /// Whether it changes no link and frees nothing, as a search of a list does not.
    pub fn only_reads(&self) -> bool {
        self.function
            .instructions()
            .all(|instruction| match instruction {
                Instruction::Store { .. } | Instruction::Copy { .. } => false,
                Instruction::Call(call) => {
                    matches!(call.callee, Expr::Function(Callee::Defined(id))
                if std::ptr::eq(self.program.function(id), self.function))
                }
                _ => true,
            })
    }

    /// The parameter whose value a register gets, as the length of a variable-length array does.
    pub fn source_of(&self, register: Register) -> Option<usize> {
        let assignment = self
            .function
            .instructions()
            .find(|it| it.target() == Some(register))?;
        let Instruction::Assign { value, .. } = assignment else {
            return None;
        };
        let value = match value {
            Expr::Convert { operand, .. } => operand,
            _ => value,
        };
        (0..self.parameters().len()).find(|&position| self.is_parameter(value, position))
    }
}
