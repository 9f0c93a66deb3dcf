//! The accesses that bit-fields are lowered to. Each concerns some bits of one byte.

use proofmark_ir::Number;

use crate::memory::{Memory, Step};

/// A machine that knows which bits of a byte are initialized. `mask` is one run of ones, and a value
/// is those bits shifted to the right.
pub trait Bits: Memory {
    fn load_bits(&mut self, byte: Self::Value, mask: u8) -> Step<Self>;
    /// Leaves the other bits as they are, initialized or not.
    fn store_bits(&mut self, byte: Self::Value, mask: u8, value: Self::Value) -> Step<Self, ()>;
}

fn mask<M: Bits>(m: &mut M, start: M::Number, width: M::Number) -> Step<M, u8> {
    match (start.constant(), width.constant()) {
        (Some(start @ 0..8), Some(width @ 1..=8)) => Ok((((1 << width) - 1u32) << start) as u8),
        _ => m.unsupported("this bit-field"),
    }
}

pub(crate) fn __proofmark_load_bits<M: Bits>(
    m: &mut M,
    byte: M::Value,
    start: M::Number,
    width: M::Number,
) -> Step<M> {
    let mask = mask(m, start, width)?;
    m.load_bits(byte, mask)
}

pub(crate) fn __proofmark_store_bits<M: Bits>(
    m: &mut M,
    byte: M::Value,
    start: M::Number,
    width: M::Number,
    value: M::Value,
) -> Step<M, ()> {
    let mask = mask(m, start, width)?;
    m.store_bits(byte, mask, value)
}
