//! `stdlib.h` and `assert.h`.

use proofmark_ir::{FaultKind, Float, Function, FunctionId, Int, Number, Scalar};

use crate::memory::{Memory, Step};
use crate::numeral::Numeral;
use crate::sort::merge_sort;
use crate::string::read_string;

/// A machine's heap, its calls back into the program, its numerals, and the ways in which a run ends.
pub trait Runtime: Memory {
    /// Frees the block that a pointer other than null starts.
    fn free(&mut self, block: Self::Value) -> Step<Self, ()>;
    /// Moves such a block to a new one of this size, so that a stale pointer is detected.
    fn reallocate(&mut self, block: Self::Value, size: Self::Number) -> Step<Self>;
    /// Moves a pointer as the program's own arithmetic does, which may not leave the array.
    fn displace(&mut self, pointer: Self::Value, bytes: Self::Number) -> Step<Self>;

    /// The function of the program that a pointer names, if it names one.
    fn function(&mut self, pointer: Self::Value) -> Step<Self, Option<(FunctionId, &Function)>>;
    /// Calls a comparator.
    fn compare(
        &mut self,
        comparator: FunctionId,
        pair: [Self::Value; 2],
    ) -> Step<Self, Self::Number>;
    /// Puts an array's elements in the order of the indices that `order` returns. `order` gets a
    /// function from an index to a pointer that a comparator may read.
    fn permute(
        &mut self,
        base: Self::Value,
        count: u64,
        size: u64,
        order: impl FnOnce(&mut Self, &dyn Fn(u64) -> Self::Value) -> Step<Self, Vec<u64>>,
    ) -> Step<Self, ()>;

    /// Whether [`Self::summarize_sort`] should be tried for this many elements.
    fn summarizes_sort(&self, _count: Self::Number) -> bool {
        false
    }
    /// Sorts two or more elements, of the given count and size, without a case for each count. Returns whether it could.
    fn summarize_sort(
        &mut self,
        _base: Self::Value,
        _count_and_size: [Self::Number; 2],
        _comparator: FunctionId,
    ) -> Step<Self, bool> {
        Ok(false)
    }

    /// The `result` that this function computed from `argument`. It overflows if `int` cannot hold it.
    fn checked(&mut self, result: Self::Number, int: Int, argument: Self::Number) -> Step<Self>;
    /// The float that a string starts with.
    fn parse_float(
        &mut self,
        text: Self::Value,
        ty: Float,
    ) -> Step<Self, Numeral<Self::Value, Self::Number>>;

    fn exit(&mut self, status: Self::Value) -> Step<Self, ()>;
    fn abort(&mut self) -> Step<Self, ()>;
}

pub(crate) fn malloc<M: Runtime>(m: &mut M, size: M::Number) -> Step<M> {
    m.allocate(size, false)
}

pub(crate) fn calloc<M: Runtime>(m: &mut M, count: M::Number, size: M::Number) -> Step<M> {
    m.allocate(count.times(size), true)
}

pub(crate) fn realloc<M: Runtime>(m: &mut M, block: M::Value, size: M::Number) -> Step<M> {
    if M::is_null(block) {
        malloc(m, size)
    } else {
        m.reallocate(block, size)
    }
}

pub(crate) fn free<M: Runtime>(m: &mut M, block: M::Value) -> Step<M, ()> {
    if M::is_null(block) {
        Ok(())
    } else {
        m.free(block)
    }
}

pub(crate) fn abs<M: Runtime>(m: &mut M, number: M::Number) -> Step<M> {
    m.checked(magnitude(number), Int::I32, number)
}

pub(crate) fn labs<M: Runtime>(m: &mut M, number: M::Number) -> Step<M> {
    m.checked(magnitude(number), Int::I64, number)
}

pub(crate) fn qsort<M: Runtime>(
    m: &mut M,
    base: M::Value,
    count: M::Number,
    size: M::Number,
    function: M::Value,
) -> Step<M, ()> {
    if m.summarizes_sort(count) && !m.decide(count.below(2))? {
        let comparator = comparator(m, function)?;
        if m.summarize_sort(base, [count, size], comparator)? {
            return Ok(());
        }
    }
    let (count, size) = (m.enumerate(count)?, m.enumerate(size)?);
    if count < 2 || size == 0 {
        return Ok(());
    }
    let comparator = comparator(m, function)?;
    m.permute(base, count, size, |m, element| {
        merge_sort((0..count).collect(), &mut |left, right| {
            let order = m.compare(comparator, [element(left), element(right)])?;
            m.decide(order.at_most(0))
        })
    })
}

pub(crate) fn bsearch<M: Runtime>(
    m: &mut M,
    key: M::Value,
    base: M::Value,
    count: M::Number,
    size: M::Number,
    function: M::Value,
) -> Step<M> {
    let (mut range, size) = (0..m.enumerate(count)?, m.enumerate(size)?);
    let comparator = comparator(m, function)?;
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        let element = m.displace(base, i128::from(middle).times(size.into()).into())?;
        let order = m.compare(comparator, [key, element])?;
        if m.decide(order.equals(0))? {
            return Ok(element);
        }
        if m.decide(order.below(0))? {
            range.end = middle;
        } else {
            range.start = middle + 1;
        }
    }
    Ok(M::null())
}

pub(crate) fn exit<M: Runtime>(m: &mut M, status: M::Value) -> Step<M, ()> {
    m.exit(status)
}

pub(crate) fn abort<M: Runtime>(m: &mut M) -> Step<M, ()> {
    m.abort()
}

/// `claim` points to the condition, as the source spells it.
pub(crate) fn __assert_fail<M: Runtime>(
    m: &mut M,
    claim: M::Value,
    _file: M::Value,
    _line: M::Number,
    _function: M::Value,
) -> Step<M, ()> {
    m.fault(FaultKind::Assertion, |m| {
        let bytes = read_string(m, claim, Some(80.into()))?.into_iter();
        let known = bytes.filter_map(|byte| Into::<M::Number>::into(byte).constant());
        let claim: Vec<_> = known.map(|byte| byte as u8).collect();
        Ok(format!(
            "asserts `{}`, which is false",
            String::from_utf8_lossy(&claim)
        ))
    })
}

fn magnitude<N: Number>(number: N) -> N {
    N::choose(number.below(0), -number, number)
}

fn comparator<M: Runtime>(m: &mut M, pointer: M::Value) -> Step<M, FunctionId> {
    let has_the_type = |function: &Function| {
        let taken = function.parameters.iter();
        let taken = taken.map(|register| function.registers[register.index()].ty);
        taken.eq([Scalar::Pointer; 2]) && function.result() == Some(Scalar::INT)
    };
    match m.function(pointer)? {
        Some((id, function)) if has_the_type(function) => Ok(id),
        _ => m.unsupported("a comparison function of another type"),
    }
}
