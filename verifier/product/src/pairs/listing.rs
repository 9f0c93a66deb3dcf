//! A listing is a canonical text of a function's code, or of a global's initial value, without names and line numbers.
//!
//! Two functions with equal listings behave the same, step for step, provided that the functions and globals that they
//! refer to do.

use std::fmt::{Debug, Write};
use std::hash::Hash;

use proofmark_ir::format::{BadFormat, printing};
use proofmark_ir::{
    Argument, Binary, Block, BlockId, Call, Callee, Comparison, Exit, Expr, Function, FunctionId,
    GlobalId, Instruction, Kind, Library, Program, Register, Scalar, SlotId, Variable,
};
use rustc_hash::FxHashMap;

use super::footprint::relates_pointers;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mention {
    Call(FunctionId),
    Address(FunctionId),
    Global(GlobalId),
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// `None` if the code has an unsupported construct, or one whose meaning depends on where objects lie in memory.
    pub text: Option<String>,
    /// The functions and globals that the code refers to, in the order of the text.
    pub mentions: Vec<Mention>,
}

/// Numbers things in the order in which they are first seen.
struct Order<T> {
    seen: Vec<T>,
    numbers: FxHashMap<T, usize>,
}

struct Writer<'p> {
    program: &'p Program,
    listing: Listing,
    registers: Order<Register>,
    slots: Order<SlotId>,
    blocks: Order<BlockId>,
}

impl<T: Copy + Eq + Hash> Order<T> {
    fn new() -> Self {
        Self {
            seen: Vec::new(),
            numbers: FxHashMap::default(),
        }
    }

    fn number(&mut self, thing: T) -> usize {
        *self.numbers.entry(thing).or_insert_with(|| {
            self.seen.push(thing);
            self.seen.len() - 1
        })
    }
}

impl Listing {
    pub fn of_function(program: &Program, function: &Function) -> Self {
        let mut writer = Writer::new(program);
        writer.put((function.parameters.len(), function.result()));
        function
            .parameters
            .iter()
            .for_each(|&register| writer.register(register));
        writer.blocks.number(BlockId(0));
        let mut next = 0;
        while let Some(block) = writer.blocks.seen.get(next) {
            writer.block(&function.blocks[block.index()]);
            next += 1;
        }
        // How a floating subtraction is written decides whether gcc turns it into a negation. So the listing of a
        // function with one says which registers are named or `const`.
        let mut subtracts_floats = false;
        function.walk(&mut |expr| {
            subtracts_floats |= matches!(
                expr,
                Expr::Binary {
                    op: Binary::Subtract,
                    ty: Scalar::Float(_) | Scalar::Extended,
                    ..
                }
            );
        });
        for register in std::mem::take(&mut writer.registers.seen) {
            let Variable { name, ty, is_const } = &function.registers[register.index()];
            writer.put((ty, subtracts_floats.then_some((name.is_some(), is_const))));
        }
        for slot in std::mem::take(&mut writer.slots.seen) {
            let slot = &function.slots[slot.index()];
            writer.put((slot.size, slot.ty.innermost().scalar()));
        }
        writer.listing
    }

    pub fn of_global(program: &Program, id: GlobalId) -> Self {
        let (global, mut writer) = (&program.globals[id.index()], Writer::new(program));
        writer.put((
            global.size,
            global.read_only,
            global.ty.innermost().scalar(),
        ));
        for (offset, ty, value) in &global.values {
            // An explicit zero is the same as no initializer.
            if !matches!(value, Expr::Constant(_, 0)) {
                writer.put((offset, ty));
                writer.expr(value);
            }
        }
        Self {
            text: writer.listing.text.filter(|_| global.size.is_some()),
            ..writer.listing
        }
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.text.is_some() && self.text == other.text
    }
}

impl<'p> Writer<'p> {
    fn new(program: &'p Program) -> Self {
        Self {
            program,
            listing: Listing {
                text: (!program.relies_on_unions).then(String::new),
                mentions: Vec::new(),
            },
            registers: Order::new(),
            slots: Order::new(),
            blocks: Order::new(),
        }
    }

    fn put(&mut self, part: impl Debug) {
        if let Some(text) = &mut self.listing.text {
            _ = write!(text, "{part:?} ");
        }
    }

    fn mention(&mut self, kind: char, mention: Mention) {
        self.put(kind);
        self.listing.mentions.push(mention);
    }

    fn register(&mut self, register: Register) {
        let number = self.registers.number(register);
        self.put(('r', number));
    }

    fn slot(&mut self, what: &str, slot: SlotId) {
        let number = self.slots.number(slot);
        self.put((what, number));
    }

    fn block(&mut self, Block { instructions, exit }: &Block) {
        for instruction in instructions {
            self.instruction(instruction);
        }
        match exit {
            Exit::Jump(_) => self.put("jump"),
            Exit::Branch { .. } => self.put("branch"),
            Exit::Return { value, .. } => self.put(("return", value.is_some())),
            Exit::Unsupported(_) => self.listing.text = None,
        }
        exit.operand().inspect(|operand| self.expr(operand));
        for target in exit.successors() {
            let number = self.blocks.number(target);
            self.put(number);
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        match instruction {
            Instruction::Assign { .. } => self.put("assign"),
            Instruction::Forget(_) => self.put("forget"),
            Instruction::Store { ty, .. } => self.put(("store", ty)),
            Instruction::Copy { size, .. } => self.put(("copy", size)),
            Instruction::Enter { slot, zeroed, .. } => {
                self.slot(if *zeroed { "zeroed" } else { "enter" }, *slot)
            }
            Instruction::Freeze(slot) => self.slot("freeze", *slot),
            Instruction::Leave(slot) => self.slot("leave", *slot),
            Instruction::Call(call) => return self.call(call),
        }
        instruction
            .target()
            .inspect(|&target| self.register(target));
        instruction
            .operands()
            .into_iter()
            .for_each(|operand| self.expr(operand));
    }

    fn call(&mut self, call: &Call) {
        use Library as L;
        self.put(("call", call.arguments.len(), call.result.is_some()));
        match call.callee {
            // The arguments are left out, since they name the file and the line.
            Expr::Function(Callee::Library(L::AssertFail)) => return self.put(L::AssertFail),
            Expr::Function(Callee::Defined(id)) => self.mention('c', Mention::Call(id)),
            Expr::Function(Callee::Library(function)) => {
                let has_format = function.has_parameter(Kind::PrintFormat);
                let format = call
                    .arguments
                    .get(function.parameters().len().saturating_sub(1));
                if has_format && !format.is_some_and(|format| self.is_modelled(&format.value)) {
                    self.listing.text = None;
                }
                // The file may be a device, which gives each run other bytes.
                if matches!(function, L::Fopen | L::Open) {
                    self.listing.text = None;
                }
                // Whether gcc folds this call depends on code that the listing does not show.
                if call.may_be_folded() {
                    self.listing.text = None;
                }
                self.put(function);
            }
            _ => self.expr(&call.callee),
        }
        call.result.inspect(|&result| self.register(result));
        for Argument {
            value,
            ty,
            pointee,
            may_be_constant: _,
        } in &call.arguments
        {
            self.put((ty, pointee));
            self.expr(value);
        }
    }

    /// Whether a format is a constant, and has no unmodelled conversion such as `%p`.
    fn is_modelled(&self, format: &Expr) -> bool {
        let Expr::Global(id) = format else {
            return false;
        };
        let global = &self.program.globals[id.index()];
        let bytes = (0..)
            .zip(&global.values)
            .map_while(|(offset, value)| match value {
                (own, _, Expr::Constant(_, byte @ 1..)) if *own == offset => Some(*byte as u8),
                _ => None,
            });
        global.read_only
            && printing(&bytes.collect::<Vec<_>>()).err() != Some(BadFormat::Unmodelled)
    }

    /// Writes an expression in prefix order. That is unambiguous, since each operator determines its number of
    /// operands.
    fn expr(&mut self, whole: &Expr) {
        whole.walk(&mut |expr| match expr {
            Expr::Constant(ty, bits) => self.put((ty, bits)),
            Expr::Extended(value, _) => self.put(value),
            Expr::Register(register, _) => self.register(*register),
            Expr::Slot(slot) => self.slot("slot", *slot),
            Expr::Global(id) => self.mention('g', Mention::Global(*id)),
            Expr::Function(Callee::Defined(id)) => self.mention('f', Mention::Address(*id)),
            Expr::Function(Callee::Library(_))
            | Expr::Convert {
                from: Scalar::Pointer,
                ..
            }
            | Expr::Convert {
                to: Scalar::Pointer,
                ..
            } => self.listing.text = None,
            // Equality of pointers can depend on the layout: one object may start where another ends, and equal
            // literals may share an address.
            Expr::Compare {
                op: Comparison::Equal | Comparison::NotEqual,
                ..
            } if relates_pointers(expr) => self.listing.text = None,
            Expr::Stream(stream) => self.put(stream),
            Expr::Load { ty, .. } => self.put(("load", ty)),
            Expr::Unary { op, ty, .. } => self.put((op, ty)),
            Expr::Binary { op, ty, .. } => self.put((op, ty)),
            Expr::Compare { op, ty, .. } => self.put((op, ty)),
            Expr::Convert { from, to, .. } => self.put(("convert", from, to)),
            Expr::Offset { bound, .. } => self.put((
                "offset",
                bound.as_ref().map(|bound| (bound.usage, bound.confines())),
            )),
            Expr::Distance { .. } => self.put("distance"),
        });
    }
}
