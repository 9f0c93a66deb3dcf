//! What a machine has worked out about its program. The runs of a series share it.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use proofmark_ir::format::{Print, Scan};
use proofmark_ir::{FunctionId, Program};
use rustc_hash::FxHashMap;

use super::bytecode::Bytecode;
use super::memo::Memo;
use crate::value::Value;

/// What a run's steps count.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Meter {
    /// The steps of the tree walker, whether it or the bytecode does the work.
    #[default]
    Steps,
    /// About how many nanoseconds the work takes. It is counted, and not measured.
    Nanoseconds,
}

#[derive(Default)]
pub(crate) struct CachedFunction {
    /// How many of its blocks the tree walker has entered.
    pub heat: Cell<usize>,
    /// `None` inside if it cannot be compiled.
    pub bytecode: OnceCell<Option<Bytecode>>,
    /// Only a pure function in a series has one.
    pub memo: Option<Memo>,
}

/// The parsed formats that are in constant globals, keyed by address.
pub(crate) type Formats<T> = RefCell<FxHashMap<u64, Rc<[T]>>>;

/// The memory that one run of a series leaves to the next.
#[derive(Default)]
pub(crate) struct Spare {
    pub registers: Vec<Value>,
    /// For each global, its bytes and their marks if it is constant and plain.
    pub constants: Vec<Option<(Vec<u8>, Vec<u16>)>>,
}

#[derive(Default)]
pub(crate) struct Cache {
    pub meter: Meter,
    pub functions: OnceCell<Vec<CachedFunction>>,
    pub print_formats: Formats<Print>,
    pub scan_formats: Formats<Scan>,
    /// In a series, whether each global starts with only numbers, and so is the same in every run.
    pub is_plain: Vec<bool>,
    pub spare: RefCell<Spare>,
}

impl Cache {
    #[inline]
    pub fn functions(&self, program: &Program) -> &[CachedFunction] {
        let each = program.functions.iter();
        (self.functions).get_or_init(|| each.map(|_| CachedFunction::default()).collect())
    }
}

impl CachedFunction {
    #[inline]
    pub fn compiled(functions: &[Self], id: FunctionId) -> Option<&Bytecode> {
        functions[id.index()].bytecode.get()?.as_ref()
    }
}
