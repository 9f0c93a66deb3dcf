//! A function's control-flow graph while it is being built.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Argument, At, Block, BlockId, Call, Callee, Exit, Expr, Instruction, Library, Register, Scalar,
    Slot, SlotId, Type, Unsupported, Variable,
};

/// A local whose lifetime ends with its block.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Local {
    Register(Register),
    Slot(SlotId),
}

/// Where `break` or `continue` leads, and how many locals are alive there.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub block: BlockId,
    pub alive: usize,
}

#[derive(Default)]
pub(super) struct Cases {
    /// The least and the greatest value of each label, as written.
    pub ranges: Vec<(i128, i128, BlockId)>,
    pub default: Option<BlockId>,
    /// Set if the value of a label is not known.
    pub unsupported: Option<Unsupported>,
}

pub(super) struct Body {
    pub name: String,
    pub result: Type,
    /// If the function returns a record, the register that holds the address to copy it to.
    pub destination: Option<Register>,
    /// If the function is variadic, the register that receives the list of further arguments.
    pub list: Option<Register>,
    pub registers: Vec<Variable>,
    pub slots: Vec<Slot>,
    /// The names that `&` is applied to anywhere in the function.
    pub addressed: FxHashSet<String>,
    /// The results of `malloc`, `calloc` and `realloc` that have not been converted yet.
    pub allocations: FxHashSet<Register>,
    /// The `const` variables that are initialized with a constant.
    pub constants: FxHashMap<Register, Expr>,
    /// Whether a jump can skip a declaration. If so, a register must be made uninitialized when its
    /// block ends.
    pub has_labels: bool,
    /// How many accesses to bit-fields have been lowered.
    pub bit_fields: usize,
    pub alive: Vec<Local>,
    pub breaks: Vec<Target>,
    pub continues: Vec<Target>,
    pub switches: Vec<Cases>,
    /// Each label's block, and the locals alive there.
    pub labels: Vec<(String, BlockId, Vec<Local>)>,
    /// For each `goto`: the block that it ends, its label, and the locals alive there.
    pub gotos: Vec<(BlockId, String, Vec<Local>)>,
    pub current: BlockId,
    blocks: Vec<Block>,
}

impl Body {
    pub fn new() -> Self {
        let mut body = Self {
            name: String::new(),
            result: Type::Void,
            constants: FxHashMap::default(),
            destination: None,
            list: None,
            registers: Vec::new(),
            slots: Vec::new(),
            addressed: FxHashSet::default(),
            allocations: FxHashSet::default(),
            has_labels: false,
            bit_fields: 0,
            alive: Vec::new(),
            breaks: Vec::new(),
            continues: Vec::new(),
            switches: Vec::new(),
            labels: Vec::new(),
            gotos: Vec::new(),
            current: BlockId(0),
            blocks: Vec::new(),
        };
        body.block();
        body
    }

    pub fn block(&mut self) -> BlockId {
        self.blocks.push(unfinished());
        BlockId::new(self.blocks.len() - 1)
    }

    pub fn register(&mut self, name: Option<&str>, ty: Scalar) -> Register {
        self.registers.push(Variable {
            name: name.map(str::to_owned),
            ty,
            is_const: false,
        });
        Register::new(self.registers.len() - 1)
    }

    pub fn slot(&mut self, slot: Slot) -> SlotId {
        self.slots.push(slot);
        let id = SlotId::new(self.slots.len() - 1);
        self.alive.push(Local::Slot(id));
        id
    }

    pub fn emit(&mut self, instruction: Instruction) {
        self.blocks[self.current.index()]
            .instructions
            .push(instruction);
    }

    /// Emits a call that stands for no call in the source.
    pub fn call_library(
        &mut self,
        function: Library,
        arguments: Vec<Argument>,
        result: Option<Register>,
        at: At,
    ) {
        self.emit(Instruction::Call(Call {
            result,
            callee: Expr::Function(Callee::Library(function)),
            arguments,
            passes_list: false,
            at,
        }));
    }

    /// Evaluates `value` now into a temporary, and returns an expression that reads it.
    pub fn save(&mut self, value: Expr, ty: Scalar, at: At) -> Expr {
        if let Expr::Constant(..) | Expr::Extended(..) = value {
            return value;
        }
        let register = self.register(None, ty);
        self.emit(Instruction::Assign { register, value });
        Expr::Register(register, at)
    }

    /// Ends the current block with `exit`, and continues in `next`.
    pub fn end(&mut self, exit: Exit, next: BlockId) {
        self.blocks[self.current.index()].exit = exit;
        self.current = next;
    }

    /// Ends the current block with `exit`, and continues in a new, unreachable block.
    pub fn stop(&mut self, exit: Exit) {
        let unreachable = self.block();
        self.end(exit, unreachable);
    }

    /// Makes the runs in which `condition` holds unsupported.
    pub fn refuse_if(&mut self, condition: Expr, cause: Unsupported, at: At) {
        let [then, otherwise] = [(); 2].map(|()| self.block());
        let branch = Exit::Branch {
            condition,
            then,
            otherwise,
            at,
        };
        self.end(branch, then);
        self.end(Exit::Unsupported(cause), otherwise);
    }

    pub fn fall_into(&mut self, next: BlockId) {
        self.end(Exit::Jump(next), next);
    }

    pub fn target(&self, block: BlockId) -> Target {
        Target {
            block,
            alive: self.alive.len(),
        }
    }

    pub fn jump_to(&mut self, target: Target) {
        self.release(self.alive[target.alive..].to_vec());
        self.stop(Exit::Jump(target.block));
    }

    pub fn release(&mut self, locals: Vec<Local>) {
        for local in locals {
            match local {
                Local::Slot(slot) => self.emit(Instruction::Leave(slot)),
                Local::Register(register) if self.has_labels => {
                    self.emit(Instruction::Forget(register))
                }
                Local::Register(_) => {}
            }
        }
    }

    /// The number of edges into each block from reachable code. The function's entry counts as one.
    fn entries(&self) -> Vec<usize> {
        let mut entries = vec![0; self.blocks.len()];
        let mut pending = vec![BlockId(0)];
        while let Some(block) = pending.pop() {
            entries[block.index()] += 1;
            if entries[block.index()] == 1 {
                pending.extend(self.blocks[block.index()].exit.successors());
            }
        }
        entries
    }

    /// Merges each block into the block that jumps to it, if that is its only predecessor.
    fn merge_straight_lines(&mut self) {
        let mut entries = self.entries();
        for index in 0..self.blocks.len() {
            while let Exit::Jump(next) = self.blocks[index].exit
                && entries[index] > 0
                && entries[next.index()] == 1
            {
                entries[next.index()] = 0;
                let merged = std::mem::replace(&mut self.blocks[next.index()], unfinished());
                self.blocks[index].instructions.extend(merged.instructions);
                self.blocks[index].exit = merged.exit;
            }
        }
    }

    /// The cause of the first unsupported part, whether or not a run can reach it.
    pub fn first_refusal(&self) -> Option<&Unsupported> {
        self.blocks.iter().find_map(|block| match &block.exit {
            Exit::Unsupported(cause) => Some(cause),
            _ => None,
        })
    }

    /// Links the `goto`s, and returns the blocks that can be reached, renumbered.
    pub fn finish(&mut self) -> Vec<Block> {
        for (block, label, mut alive) in std::mem::take(&mut self.gotos) {
            if let Some((_, target, kept)) = self
                .labels
                .iter()
                .find(|(name, ..)| *name == label)
                .cloned()
            {
                alive.retain(|local| !kept.contains(local));
                self.current = block;
                self.release(alive);
                self.end(Exit::Jump(target), target);
            }
        }
        self.merge_straight_lines();
        let reached: Vec<bool> = self.entries().into_iter().map(|count| count > 0).collect();
        let numbers: Vec<u32> = reached
            .iter()
            .scan(0, |count, &kept| {
                Some(std::mem::replace(count, *count + u32::from(kept)))
            })
            .collect();
        let renumber = |block: &mut BlockId| block.0 = numbers[block.index()];
        let mut blocks: Vec<_> = self
            .blocks
            .drain(..)
            .zip(reached)
            .filter_map(|(block, kept)| kept.then_some(block))
            .collect();
        for block in &mut blocks {
            match &mut block.exit {
                Exit::Jump(target) => renumber(target),
                Exit::Branch {
                    then, otherwise, ..
                } => [then, otherwise].into_iter().for_each(renumber),
                Exit::Return { .. } | Exit::Unsupported(_) => {}
            }
        }
        blocks
    }
}

fn unfinished() -> Block {
    Block {
        instructions: Vec::new(),
        exit: Exit::Return {
            value: None,
            at: At::default(),
        },
    }
}
