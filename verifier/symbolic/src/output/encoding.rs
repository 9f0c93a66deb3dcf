//! The part of a node's [stable text](crate::encoding) that holds the output which is not yet compared.

use super::Output;
use super::compare::{Obligation, Stream};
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
