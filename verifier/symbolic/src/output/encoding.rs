//! The part of a node's [stable text](crate::encoding) that holds the output which is not yet compared.

use super::Output;
use super::compare::{Obligation, Stream};
use super::item::Item;
use crate::encode_struct;
use crate::encoding::{Encode, variant};

encode_struct!(Output, "output": printed, matcher, stream);
encode_struct!(Stream, "stream": items, obligation, in_word);

impl Encode for Obligation {
    fn encode(&self) -> String {
        match self {
            Self::LineEnd => variant("line_end", &[]),
            Self::WordEnd => variant("word_end", &[]),
        }
    }
}

impl Encode for Item {
    fn encode(&self) -> String {
        match self {
            Self::Byte(byte) => variant("byte", &[byte]),
            Self::Number(spec, value) => variant("number", &[spec, value]),
            Self::Padding(spec, value) => variant("padding", &[spec, value]),
            Self::Digits(kind, value) => variant("digits", &[kind, value]),
            Self::Run(spec, kind, value) => variant("run", &[spec, kind, value]),
            Self::End => variant("end", &[]),
            Self::Shared(number) => variant("shared", &[number]),
            Self::Called(number) => variant("called", &[number]),
            Self::Unknown => variant("unknown", &[]),
        }
    }
}
