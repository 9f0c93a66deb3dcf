//! Many runs of one program, which share its bytecode and the results of its pure functions.
//!
//! A pure function touches only its own registers, so its arguments decide all that a call does. A result is memoized
//! only if the call recorded no doubt and no fault, since a run that reuses it would not record them.

use std::rc::Rc;

use proofmark_ir::{
    Callee, Expr, Function, Global, Instruction, Library, Program, Property, Scalar,
};

use crate::machine::global_address;
use crate::state::cache::{Cache, CachedFunction, Meter};
use crate::state::memo::{MAX_PARAMETERS, Memo};
use crate::value::Address;
use crate::{Machine, Step, Storage};

/// About how many nanoseconds a step of the tree walker or of the library takes.
const NANOSECONDS_PER_STEP: u64 = 7;
/// The most functions that are memoized, since each has a table of over a megabyte.
const MAX_MEMOS: usize = 16;

pub struct Series<'p> {
    program: &'p Program,
    cache: Rc<Cache>,
}

impl<'p> Series<'p> {
    pub fn new(program: &'p Program) -> Self {
        let mut functions =
            Vec::from_iter(program.functions.iter().map(|_| CachedFunction::default()));
        let pure = pure_functions(program);
        let memoized = (0..pure.len()).filter(|&index| {
            let function = &program.functions[index];
            pure[index]
                && function.result().is_some()
                && function.parameters.len() <= MAX_PARAMETERS
        });
        for index in memoized.take(MAX_MEMOS) {
            functions[index].memo = Some(Memo::default());
        }
        let is_plain = |global: &Global| {
            global.size.is_some()
                && (global.values.iter()).all(|(.., it)| matches!(it, Expr::Constant(..)))
        };
        let cache = Rc::new(Cache {
            meter: Meter::Nanoseconds,
            functions: functions.into(),
            is_plain: program.globals.iter().map(is_plain).collect(),
            ..Cache::default()
        });
        Self { program, cache }
    }

    /// Whether a run may be cheaper for the runs before it.
    pub fn memoizes(&self) -> bool {
        (self.cache.functions(self.program).iter()).any(|it| it.memo.is_some())
    }
}

impl Machine<'_> {
    /// Makes this run one of a series. Its steps and their limit then count nanoseconds of work, as the interpreter
    /// estimates them. A fault in provided code may be placed at an earlier `return` than in a run of its own.
    pub fn join(&mut self, series: &Series) {
        assert!(std::ptr::eq(self.program, series.program));
        self.registers = std::mem::take(&mut series.cache.spare.borrow_mut().registers);
        (self.cache, self.step_cost, self.warm_up) =
            (series.cache.clone(), NANOSECONDS_PER_STEP, 0);
    }

    /// Allocates the global at `index` with the contents that an earlier run has left. Returns whether there were any.
    pub(crate) fn reuse_constant(&mut self, index: usize) -> Step<bool> {
        let spare = (self.cache.spare.borrow_mut().constants.get_mut(index)).and_then(Option::take);
        let Some((bytes, marks)) = spare else {
            return Ok(false);
        };
        let address = self.allocate(&self.program.globals[index].name, Storage::Static, 0, true)?;
        self.memory += bytes.len() as u64;
        let object = &mut self.objects[Address::of(address).object];
        (object.bytes, object.marks, object.read_only) = (bytes, marks, true);
        Ok(true)
    }

    /// Leaves memory to the next run, if this one is in a series.
    pub(crate) fn leave_spare(&mut self) {
        if self.cache.meter != Meter::Nanoseconds {
            return;
        }
        let mut spare = self.cache.spare.borrow_mut();
        spare.registers = std::mem::take(&mut self.registers);
        spare.constants.resize(self.program.globals.len(), None);
        for (index, constant) in spare.constants.iter_mut().enumerate() {
            // A global becomes read-only once it has all its values.
            if let Some(object) = self
                .objects
                .get_mut(Address::of(global_address(index)).object)
                && (object.read_only && self.cache.is_plain[index])
            {
                *constant = Some((
                    std::mem::take(&mut object.bytes),
                    std::mem::take(&mut object.marks),
                ));
            }
        }
    }
}

/// Whether each function computes only with numbers in its registers, and calls only such functions.
fn pure_functions(program: &Program) -> Vec<bool> {
    // A function of `math.h` may change what `perror` prints.
    let mut pure = vec![!program.uses_library(|it| it == Library::Perror); program.functions.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, function) in program.functions.iter().enumerate() {
            if pure[index] && !is_pure(function, &pure) {
                (pure[index], changed) = (false, true);
            }
        }
    }
    pure
}

fn is_pure(function: &Function, pure: &[bool]) -> bool {
    let mut is_pure = function.slots.is_empty()
        && (function.registers.iter()).all(|it| matches!(it.ty, Scalar::Int(_) | Scalar::Float(_)))
        && function
            .instructions()
            .all(|instruction| match instruction {
                Instruction::Assign { .. } | Instruction::Forget(_) => true,
                Instruction::Call(call) => matches!(call.callee, Expr::Function(_)),
                _ => false,
            });
    function.walk(&mut |expr| {
        is_pure &= match expr {
            Expr::Constant(..) | Expr::Register(..) => true,
            Expr::Unary { .. } | Expr::Binary { .. } | Expr::Convert { .. } => true,
            Expr::Compare { ty, .. } => *ty != Scalar::Pointer,
            Expr::Function(Callee::Defined(id)) => pure[id.index()],
            Expr::Function(Callee::Library(function)) => function.has(Property::Arithmetic),
            _ => false,
        }
    });
    is_pure
}
