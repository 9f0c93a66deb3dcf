//! The clauses of a contract. `requires`, `ensures`, and each length and range is one C function
//! over all the parameters.

use std::collections::BTreeSet;

use proofmark_ir::{Expr, FunctionId, Int, Program, Scalar};

use crate::{Interface, Kind, Parameter};

/// The name of the result in a [`Clause`]. No parameter can have this name.
pub const RESULT: &str = "return";

/// One function of the contract. A name is a parameter's, or [`RESULT`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clause<'a> {
    /// The precondition. It returns an `int`, 0 or 1.
    Requires,
    /// A property's postcondition. It returns an `int`, 0 or 1.
    Ensures,
    /// An array's length, or a string's maximum length, as a `long`.
    Length(&'a str),
    /// `Min` and `Max` bound an array's elements. They return a `long`, except that floats use
    /// `double` and `unsigned long` elements use their own type.
    Min(&'a str),
    Max(&'a str),
}

impl Clause<'_> {
    pub fn name(self) -> String {
        match self {
            Self::Requires => "__proofmark_requires".into(),
            Self::Ensures => "__proofmark_ensures".into(),
            Self::Length(name) => format!("__proofmark_length_{name}"),
            Self::Min(name) => format!("__proofmark_min_{name}"),
            Self::Max(name) => format!("__proofmark_max_{name}"),
        }
    }

    /// The clause's function in the contract, or `None` if the teacher stated no such limit.
    pub fn find(self, contract: &Program) -> Option<FunctionId> {
        contract.find(&self.name())
    }

    /// Its key in `[function]` or `[[property]]`.
    pub fn key(self) -> String {
        match self {
            Self::Requires => "requires".into(),
            Self::Ensures => "ensures".into(),
            Self::Length(RESULT) => "returns".into(),
            Self::Length(name) | Self::Min(name) | Self::Max(name) => format!("args.{name}"),
        }
    }

    /// The positions of the parameters that it mentions.
    pub(crate) fn mentions(self, contract: &Program) -> BTreeSet<usize> {
        let mut positions = BTreeSet::new();
        if let Some(function) = self.find(contract).map(|id| contract.function(id)) {
            function.walk(&mut |expr| {
                if let Expr::Register(register, _) = expr {
                    positions.extend(function.parameters.iter().position(|own| own == register));
                }
            });
        }
        positions
    }
}

/// The type of the `Min` and `Max` clauses for this element type.
pub(crate) fn limit_type(element: Scalar) -> Scalar {
    match element {
        Scalar::Float(_) => Scalar::DOUBLE,
        Scalar::Int(Int::U64) => element,
        _ => Scalar::LONG,
    }
}

impl Interface {
    /// Each clause with its type and its expression.
    pub(crate) fn clauses(&self) -> Vec<(Clause<'_>, Scalar, String)> {
        let requires = self.requires.as_deref().unwrap_or("1");
        let requires = if requires.trim().is_empty() {
            "1"
        } else {
            requires
        };
        let mut clauses = vec![(Clause::Requires, Scalar::INT, format!("!!(\n{requires}\n)"))];
        let long = |name, text| (Clause::Length(name), Scalar::LONG, format!("(\n{text}\n)"));
        for Parameter { name, kind } in &self.parameters {
            match kind {
                Kind::Array {
                    element,
                    length,
                    range,
                } => {
                    clauses.push(long(name, length));
                    // Round the limit to `float` too, so that an element of 0.1 is within a limit
                    // of 0.1.
                    let cast = if *element == Scalar::FLOAT {
                        "(float)"
                    } else {
                        ""
                    };
                    let limit = |clause, text| {
                        (clause, limit_type(*element), format!("{cast}(\n{text}\n)"))
                    };
                    if let Some((min, max)) = range {
                        clauses
                            .extend([limit(Clause::Min(name), min), limit(Clause::Max(name), max)]);
                    }
                }
                Kind::String {
                    max_length: Some(most),
                    ..
                } => clauses.push(long(name, most)),
                _ => {}
            }
        }
        if let Some(Kind::Array { length, .. }) = &self.result {
            clauses.push(long(RESULT, length));
        }
        if let Some(claim) = &self.claim {
            let ensures = format!("!!(\n{}\n)", claim.ensures);
            clauses.push((Clause::Ensures, Scalar::INT, ensures));
        }
        clauses
    }

    /// The positions of the parameters that a length mentions.
    pub(crate) fn sizes(&self, contract: &Program) -> BTreeSet<usize> {
        let clauses = self.clauses().into_iter().map(|(clause, ..)| clause);
        let lengths = clauses.filter(|clause| matches!(clause, Clause::Length(_)));
        lengths
            .flat_map(|clause| clause.mentions(contract))
            .collect()
    }
}
