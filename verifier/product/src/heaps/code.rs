//! Static information about one program: its loops, its recursion, and what each function may do.

use proofmark_ir::flow::{self, Liveness};
use proofmark_ir::{
    Callee, Exit, Expr, Function, FunctionId, Instruction, Library, Program, Property,
};
use proofmark_symbolic::ProgramInfo;

pub(super) struct Code<'p> {
    pub program: &'p Program,
    pub entry: FunctionId,
    pub info: ProgramInfo<'p>,
    pub functions: Vec<FunctionInfo>,
}

pub(super) struct FunctionInfo {
    pub is_recursive: bool,
    pub loop_heads: Vec<bool>,
    pub liveness: Liveness,
    pub effects: Effects,
}

/// What a call may do, including the calls that it makes.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Effects {
    /// It may write, allocate or free memory.
    pub writes: bool,
    pub frees: bool,
    pub prints: bool,
    pub loops: bool,
    /// It may end the program normally, or do something that is not modelled.
    pub may_exit: bool,
}

impl<'p> Code<'p> {
    pub fn new(program: &'p Program, entry: FunctionId) -> Self {
        let describe = |(function, is_recursive): (&Function, bool)| FunctionInfo {
            is_recursive,
            loop_heads: flow::loop_heads(function, &vec![false; function.blocks.len()]),
            liveness: Liveness::of(function),
            effects: Effects::default(),
        };
        let all = program.functions.iter().zip(flow::recursive(program));
        let mut functions: Vec<_> = all.map(describe).collect();
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (index, function) in program.functions.iter().enumerate() {
                let mut effects = Effects::of(function, &functions);
                effects.loops |= functions[index].loop_heads.contains(&true);
                has_changed |= effects != functions[index].effects;
                functions[index].effects = effects;
            }
        }
        Self {
            program,
            entry,
            info: ProgramInfo::new(program).starting_in(Some(entry)),
            functions,
        }
    }
}

impl Effects {
    /// The effects of a function, given those that are known so far of the others.
    fn of(function: &Function, known: &[FunctionInfo]) -> Self {
        let mut all = Self::default();
        for block in &function.blocks {
            all.may_exit |= matches!(block.exit, Exit::Unsupported(_));
            for instruction in &block.instructions {
                match instruction {
                    Instruction::Store { .. } | Instruction::Copy { .. } => all.writes = true,
                    Instruction::Call(call) => all.add_call(&call.callee, known),
                    _ => {}
                }
            }
        }
        all.writes |= all.frees || all.may_exit;
        all
    }

    fn add_call(&mut self, callee: &Expr, known: &[FunctionInfo]) {
        match *callee {
            Expr::Function(Callee::Defined(id)) => {
                let called = known[id.index()].effects;
                self.writes |= called.writes;
                self.frees |= called.frees;
                self.prints |= called.prints;
                self.loops |= called.loops;
                self.may_exit |= called.may_exit;
            }
            Expr::Function(Callee::Library(function)) => match function {
                Library::Malloc | Library::Calloc => self.writes = true,
                Library::Free => self.frees = true,
                Library::Printf | Library::Puts | Library::Putchar => self.prints = true,
                Library::Fflush | Library::Abs => {}
                _ => self.may_exit |= !function.has(Property::Aborts),
            },
            _ => self.may_exit = true,
        }
    }
}
