//! What every library function needs from a machine: numbers, branches, bytes and faults.

use proofmark_ir::{FaultKind, Int, Number, Scalar};

pub(crate) type Condition<M> = <<M as Memory>::Number as Number>::Condition;
pub(crate) type Byte<M> = <<M as Memory>::Number as Number>::Byte;
/// The result of an operation, or why the run stops.
pub(crate) type Step<M, T = <M as Memory>::Value> = Result<T, <M as Memory>::Stop>;

/// A machine in the middle of one library call.
pub trait Memory: Sized {
    type Number: Number;
    /// A value of any C type, such as a pointer or a float.
    type Value: Copy + From<Self::Number>;
    /// Why the run, or the prover's path, ends.
    type Stop;

    /// The number in a value of type `int`. `None` if the value holds none.
    fn number(value: Self::Value, int: Int) -> Option<Self::Number>;
    /// Converts a number to the type `int`, as a cast does.
    fn wrap(&mut self, number: Self::Number, int: Int) -> Step<Self, Self::Number>;

    /// Branches. The prover takes a path for each answer that is possible.
    fn decide(&mut self, condition: Condition<Self>) -> Step<Self, bool>;
    /// The value of a size. The prover takes a path for each small value, and gives up on the rest.
    fn enumerate(&mut self, size: Self::Number) -> Step<Self, u64>;
    /// Branches where only the interpreter follows the answer `false`. The prover reports that case
    /// as the unsupported construct `what`.
    fn is_usual(&mut self, condition: Condition<Self>, what: &str) -> Step<Self, bool>;
    /// Counts work that no access has counted.
    fn spend(&mut self, steps: u64) -> Step<Self, ()>;
    /// Ends the run with undefined behaviour. Only the interpreter asks for the description, which
    /// completes a sentence that begins with the line.
    fn fault<T>(
        &mut self,
        kind: FaultKind,
        describe: impl FnOnce(&mut Self) -> Step<Self, String>,
    ) -> Step<Self, T>;
    /// Ends the run without saying whether the program is right.
    fn unsupported<T>(&mut self, what: &str) -> Step<Self, T>;

    fn null() -> Self::Value;
    fn is_null(pointer: Self::Value) -> bool;
    /// The pointer this many bytes further on. It is checked only when it is used.
    fn offset(pointer: Self::Value, bytes: Self::Number) -> Self::Value;
    /// How many bytes `pointer` lies after `origin`, if both point into one object.
    fn distance(&self, pointer: Self::Value, origin: Self::Value) -> Option<Self::Number>;

    /// Reads an initialized byte, as a number from 0 to 255.
    fn byte(&mut self, pointer: Self::Value, index: Self::Number) -> Step<Self, Self::Number>;
    /// Reads a value, which the interpreter allows to be undefined.
    fn load(&mut self, pointer: Self::Value, ty: Scalar) -> Step<Self>;
    /// Reads an initialized `size_t`.
    fn load_size(&mut self, pointer: Self::Value) -> Step<Self, Self::Number>;
    /// Reads an initialized pointer.
    fn load_pointer(&mut self, pointer: Self::Value) -> Step<Self>;
    fn write(&mut self, pointer: Self::Value, bytes: &[Byte<Self>]) -> Step<Self, ()>;
    fn store(&mut self, pointer: Self::Value, ty: Scalar, value: Self::Value) -> Step<Self, ()>;
    /// Checks that `size` bytes may be accessed, without accessing them.
    fn check_bounds(&mut self, pointer: Self::Value, size: u64, writes: bool) -> Step<Self, ()>;
    fn fill(
        &mut self,
        pointer: Self::Value,
        byte: Byte<Self>,
        size: Self::Number,
    ) -> Step<Self, ()>;
    /// Copies at least one byte, initialized or not. The two ranges may overlap.
    fn copy(&mut self, to: Self::Value, from: Self::Value, size: u64) -> Step<Self, ()>;
    /// Makes a block on the heap.
    fn allocate(&mut self, size: Self::Number, zeroed: bool) -> Step<Self>;

    /// The address of `errno`, if the program names it.
    fn errno(&self) -> Option<Self::Value>;
    /// Only a function with the property `SetsErrno` may call this.
    fn set_errno(&mut self, error: i32) -> Step<Self, ()> {
        let error = Self::Number::from(error.into()).into();
        (self.errno()).map_or(Ok(()), |errno| self.store(errno, Scalar::INT, error))
    }
    /// Whether the prover has suspended this call, and will run it again.
    fn is_suspended(&self) -> bool {
        false
    }

    /// Where `strtok` continues.
    fn next_token(&self) -> Self::Value;
    fn set_next_token(&mut self, pointer: Self::Value);
    /// The result of a comparison that found these different bytes. C defines only its sign. Its
    /// magnitude is at most `greatest`.
    fn order(&mut self, left: Self::Number, right: Self::Number, greatest: i128) -> Self::Number;
    /// `table` at a number in `domain`, plus the number itself if `is_relative`.
    fn look_up(
        &mut self,
        number: Self::Number,
        domain: (i128, i128),
        is_relative: bool,
        table: impl Fn(i128) -> i128,
    ) -> Step<Self, Self::Number>;

    /// Tells a search for inputs that the first `most` bytes of two strings are compared. `left` is
    /// `None` if `right` may match anywhere.
    fn note_comparison(
        &mut self,
        _left: Option<Self::Value>,
        _right: Self::Value,
        _most: Option<Self::Number>,
    ) {
    }

    // A summary gives the result of a loop without running it, so that the prover needs no path for
    // each length of a string. A machine may decline, and the loop then runs.

    /// The length of a string.
    fn summarize_length(&mut self, _text: Self::Value) -> Step<Self, Option<Self::Number>> {
        Ok(None)
    }

    /// The number of bytes before the terminator, or before the first byte for which `ends` holds.
    fn summarize_span(
        &mut self,
        _text: Self::Value,
        _ends: &(impl Fn(Self::Number) -> Condition<Self> + Clone + 'static),
    ) -> Step<Self, Option<Self::Number>> {
        Ok(None)
    }

    /// The length of a prefix in which two strings are equal and have no terminator.
    fn summarize_common_prefix(&mut self, _texts: [Self::Value; 2]) -> Step<Self, Self::Number> {
        Ok(0.into())
    }

    /// The `long` that a string spells in base 10, and the string's length.
    fn summarize_decimal(&mut self, _text: Self::Value) -> Step<Self, Option<[Self::Number; 2]>> {
        Ok(None)
    }

    /// Copies a string with its terminator into another object, and returns whether it did.
    fn summarize_copy(&mut self, _to: Self::Value, _from: Self::Value) -> Step<Self, bool> {
        Ok(false)
    }
}
