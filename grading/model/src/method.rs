//! The proof methods, by the names that `--methods` and verdicts use.

use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Unrolling,
    Exhaustive,
    Alignment,
    Regression,
    Pdsc,
    Shape,
    /// These two ask for `Pdsc` with one refinement. No verdict names them.
    PdscElimination,
    PdscSynthesis,
}

impl Method {
    pub const ALL: [Self; 8] = [
        Self::Unrolling,
        Self::Exhaustive,
        Self::Alignment,
        Self::Regression,
        Self::Pdsc,
        Self::Shape,
        Self::PdscElimination,
        Self::PdscSynthesis,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Unrolling => "unrolling",
            Self::Exhaustive => "exhaustive",
            Self::Alignment => "alignment",
            Self::Regression => "regression",
            Self::Pdsc => "pdsc",
            Self::Shape => "shape",
            Self::PdscElimination => "pdsc_elimination",
            Self::PdscSynthesis => "pdsc_synthesis",
        }
    }
}

impl FromStr for Method {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_method_is_parsed_from_its_name() {
        for method in Method::ALL {
            assert_eq!(method.name().parse(), Ok(method));
        }
    }
}
