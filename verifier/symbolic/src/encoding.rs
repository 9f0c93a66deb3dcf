//! The stable text of a symbolic state, whose hash names a node in a certificate.
//!
//! Stored certificates depend on every word that is written here, and on nothing else: not on the names of Rust's
//! types, nor on the order in which this process happened to make its terms. A change that gives a state another
//! text needs a new certificate format.
//!
//! This file encodes terms and the IR's types, and `state_encoding.rs` a run's state.
//!
//! A number is written in decimal, a sequence as `[a b]`, and a variant as `(tag a b)`.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use proofmark_ir::format::{Spec, Style};
use proofmark_ir::{
    BlockId, Float, FunctionId, GlobalId, Int, Library, Overrun, Register, Scalar, SlotId,
};
use proofmark_smt::{Formula, Function, Name, Term, TermKind};

pub trait Encode {
    fn encode(&self) -> String;
}

pub fn variant(tag: &str, parts: &[&dyn Encode]) -> String {
    let parts: String = parts.iter().map(|it| format!(" {}", it.encode())).collect();
    format!("({tag}{parts})")
}

pub fn unless_default<T: Encode + Default + PartialEq>(value: &T) -> Option<&dyn Encode> {
    (*value != T::default()).then_some(value)
}

fn sequence(parts: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(parts).join(" "))
}

/// Encodes parts whose order has no meaning, by sorting them.
fn unordered(tag: &str, parts: impl IntoIterator<Item = String>) -> String {
    let mut parts = Vec::from_iter(parts);
    parts.sort();
    format!("({tag} {})", parts.join(" "))
}

/// Encodes a struct as a variant with these fields, in this order. It does not compile if a field is left out. An
/// `optional` field is written only if it differs from its default, so that adding one changes no earlier text.
#[macro_export]
macro_rules! encode_struct {
    ($type:ty, $tag:literal: $($field:ident),+ $(; optional $optional:ident)? $(; without $($ignored:ident),+)?) => {
        impl $crate::encoding::Encode for $type {
            fn encode(&self) -> String {
                let Self { $($field,)+ $($optional,)? $($($ignored: _),+)? } = self;
                let parts: &[Option<&dyn $crate::encoding::Encode>] =
                    &[$(Some($field),)+ $($crate::encoding::unless_default($optional))?];
                $crate::encoding::variant($tag, &Vec::from_iter(parts.iter().flatten().copied()))
            }
        }
    };
}

macro_rules! encode_as {
    ($($type:ty),+: |$value:ident| $text:expr) => {$(
        impl Encode for $type {
            fn encode(&self) -> String {
                let $value = self;
                $text
            }
        }
    )+};
}
pub(crate) use encode_as;

encode_as!(u8, u32, u64, usize, i32, i64, i128, bool, &str: |value| value.to_string());
encode_as!(FunctionId, BlockId, GlobalId, SlotId, Register: |id| id.index().to_string());

impl<T: Encode> Encode for [T] {
    fn encode(&self) -> String {
        sequence(self.iter().map(T::encode))
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(&self) -> String {
        self[..].encode()
    }
}

impl<T: Encode> Encode for VecDeque<T> {
    fn encode(&self) -> String {
        sequence(self.iter().map(T::encode))
    }
}

impl<T: Encode> Encode for Option<T> {
    fn encode(&self) -> String {
        self.as_slice().encode()
    }
}

impl<T: Encode + ?Sized> Encode for Box<T> {
    fn encode(&self) -> String {
        T::encode(self)
    }
}

impl<T: Encode + ?Sized> Encode for Rc<T> {
    fn encode(&self) -> String {
        T::encode(self)
    }
}

impl<K: Encode, V: Encode> Encode for BTreeMap<K, V> {
    fn encode(&self) -> String {
        let entry = |(key, value): (&K, &V)| sequence([key.encode(), value.encode()]);
        unordered("map", self.iter().map(entry))
    }
}

impl<A: Encode, B: Encode> Encode for (A, B) {
    fn encode(&self) -> String {
        sequence([self.0.encode(), self.1.encode()])
    }
}

impl<A: Encode, B: Encode, C: Encode> Encode for (A, B, C) {
    fn encode(&self) -> String {
        sequence([self.0.encode(), self.1.encode(), self.2.encode()])
    }
}

encode_as!(Int: |ty| variant("int", &[&ty.range()]));
encode_as!(Float: |ty| variant("float", &[&Scalar::Float(*ty).size()]));

encode_as!(Scalar: |ty| match ty {
    Scalar::Int(int) => int.encode(),
    Scalar::Float(float) => float.encode(),
    Scalar::Extended => variant("extended", &[]),
    Scalar::Pointer => variant("pointer", &[]),
});

// `sin` and `sinf` have one name, and differ in their result.
encode_as!(Library: |function| variant("library", &[&function.name(), &function.result()]));

encode_as!(Overrun: |overrun| match overrun {
    Overrun::Fault => variant("fault", &[]),
    Overrun::FaultInText => variant("fault_in_text", &[]),
    Overrun::Doubt => variant("doubt", &[]),
});

encode_struct!(Spec, "conversion": style, left, zeros, alternate, sign, width, precision);

encode_as!(Style: |style| match style {
    Style::Integer(ty, letter) => variant("integer", &[ty, letter]),
    Style::Floating(letter) => variant("floating", &[letter]),
    Style::Extended(letter) => variant("extended", &[letter]),
    Style::Character => variant("character", &[]),
    Style::String => variant("string", &[]),
});

encode_struct!(Function, "function": name, range);

encode_as!(Name: |name| match name {
    Name::Draw(position) => variant("draw", &[position]),
    Name::Argument(position) => variant("argument", &[position]),
    Name::Length(position) => variant("length", &[position]),
    Name::Total(position, low, high) => variant("total", &[position, low, high]),
    Name::Number(number) => variant("number", &[number]),
    Name::Cells(number) => variant("cells", &[number]),
    Name::Defined(number) => variant("defined", &[number]),
    Name::Unset(number) => variant("unset", &[number]),
    Name::Weight => variant("weight", &[]),
    Name::Weights(array) => variant("weights", &[array]),
    Name::Arbitrary(number) => variant("arbitrary", &[number]),
    Name::Result(function) => variant("result", &[function]),
    Name::Digit(power) => variant("digit", &[power]),
    Name::FloatOperation(op, ty) => variant("operation", &[&op.symbol(), ty]),
    Name::Math(function) => variant("math", &[function]),
    Name::ToFloat(ty) => variant("to_float", &[ty]),
    Name::Exact(op) => variant("exact", &[&op.symbol()]),
    Name::ExactRoot => variant("exact_root", &[]),
    Name::Floor => variant("floor", &[]),
    Name::Below => variant("below", &[]),
    Name::Narrow => variant("narrow", &[]),
    Name::Truncate => variant("truncate", &[]),
});

// Terms order their operands by time of creation, and that order also decides which way round a comparison is stored.
// Neither may affect the text.
encode_as!(Term: |term| match term.kind() {
    TermKind::Sum(constant, parts) if parts.is_empty() => constant.encode(),
    TermKind::Sum(constant, parts) => {
        unordered("+", parts.iter().map(Encode::encode).chain([constant.encode()]))
    }
    TermKind::Sealed(sum) => variant("sealed", &[sum]),
    TermKind::Apply(function, arguments) => variant("apply", &[function, arguments]),
    TermKind::Product(a, b) => unordered("*", [a.encode(), b.encode()]),
    TermKind::Quotient(a, b) => variant("div", &[a, b]),
    TermKind::Remainder(a, b) => variant("mod", &[a, b]),
    TermKind::And(bits, a, b) => unordered(&format!("and{bits}"), [a.encode(), b.encode()]),
    TermKind::Choice(condition, a, b) => variant("if", &[condition, a, b]),
    _ => unreachable!("a formula is no term"),
});

encode_as!(Formula: |formula| match formula.kind() {
    TermKind::Truth(truth) => truth.encode(),
    TermKind::AtMostZero(term) => variant("<=0", &[term]),
    TermKind::Not(inner) if let TermKind::AtMostZero(term) = *inner.kind() => {
        variant("<=0", &[&(Term::from(1) - term)])
    }
    TermKind::Not(inner) => variant("not", &[inner]),
    TermKind::IsZero(term) => variant("=0", &[term]).min(variant("=0", &[&-*term])),
    TermKind::All(parts) => unordered("all", parts.iter().map(Encode::encode)),
    _ => unreachable!("a term is no formula"),
});

#[cfg(test)]
mod tests {
    use super::*;

    /// Each thread has a table of terms of its own.
    fn text_after_making(order: [usize; 2]) -> String {
        let variable = |number| Function::new(Name::Number(number), None).variable();
        let encode = move || {
            order.into_iter().for_each(|number| _ = variable(number));
            let [a, b] = [0, 1].map(variable);
            (a.below(b) & a.equals(b + b)).choose(a * b, a - b).encode()
        };
        std::thread::spawn(encode).join().unwrap()
    }

    #[test]
    fn a_terms_text_is_pinned_and_ignores_the_order_of_making() {
        let [a, b] = [0, 1].map(|number| format!("(apply (function (number {number}) []) [])"));
        let pinned = format!(
            "(if (all (<=0 (+ 1 [{a} 1] [{b} -1])) (=0 (+ 0 [{a} -1] [{b} 2]))) (* {a} {b}) (+ 0 [{a} 1] [{b} -1]))"
        );
        assert_eq!(text_after_making([0, 1]), pinned);
        assert_eq!(text_after_making([1, 0]), pinned);
    }
}
