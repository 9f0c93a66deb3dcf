//! A node's name in a certificate, which is a hash of the [stable text](proofmark_symbolic::encoding) of its state.

use proofmark_model::Digest;
use proofmark_symbolic::encode_struct;
use proofmark_symbolic::encoding::{Encode, variant};

use crate::entry::Unknown;
use crate::{Node, Pass, Side, State};

const NAME_DIGITS: usize = 10;

impl Node<'_> {
    /// No proof relies on names being distinct: two nodes with one name merely share an invariant.
    pub fn name(&self) -> String {
        Digest::of(self.state.encode().as_bytes()).to_string()[..NAME_DIGITS].to_owned()
    }
}

encode_struct!(State<'_>, "state": threads, arguments, pass);
encode_struct!(Pass<'_>, "pass": number, side, entered, left);

impl Encode for Unknown {
    fn encode(&self) -> String {
        match self {
            Self::Number(value, ty) => variant("number", &[value, ty]),
            Self::Array(array, length) => variant("elements", &[array, length]),
            Self::Matrix(array, length, [rows, columns]) => {
                variant("matrix", &[array, length, rows, columns])
            }
            Self::Structs(size, numbers) => variant("structs", &[size, numbers]),
            Self::Pointers(rows) => variant("pointers", &[rows]),
            Self::Null => variant("null", &[]),
            Self::Absent => variant("absent", &[]),
        }
    }
}

impl Encode for Side {
    fn encode(&self) -> String {
        match self {
            Self::Reference => variant("reference", &[]),
            Self::Submission => variant("submission", &[]),
        }
    }
}
