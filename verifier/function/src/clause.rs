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
    /// An array's length, a matrix's rows, or the maximum length of a string or of a list of strings, as a `long`.
    Length(&'a str),
    /// A matrix's columns, or the maximum length of each string in a list, as a `long`.
    Columns(&'a str),
    /// `Min` and `Max` bound the numbers that have the type at this index of [`crate::Element::types`]. They return
    /// a `long`, except that floats use `double` and `unsigned long` elements use their own type.
    Min(&'a str, usize),
    Max(&'a str, usize),
}

impl Clause<'_> {
    pub fn name(self) -> String {
        match self {
            Self::Requires => "__proofmark_requires".into(),
            Self::Ensures => "__proofmark_ensures".into(),
            Self::Length(name) => format!("__proofmark_length_{name}"),
            Self::Columns(name) => format!("__proofmark_columns_{name}"),
            Self::Min(name, 0) => format!("__proofmark_min_{name}"),
            Self::Max(name, 0) => format!("__proofmark_max_{name}"),
            Self::Min(name, index) => format!("__proofmark_min{index}_{name}"),
            Self::Max(name, index) => format!("__proofmark_max{index}_{name}"),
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
            Self::Length(RESULT) | Self::Columns(RESULT) => "returns".into(),
            Self::Length(name) | Self::Columns(name) | Self::Min(name, _) | Self::Max(name, _) => {
                format!("args.{name}")
            }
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

impl Kind {
    fn length_clauses<'a>(&self, name: &'a str) -> Vec<(Clause<'a>, Scalar, String)> {
        let texts = match self.present() {
            Self::Array { length, .. } => vec![length],
            Self::String { max_length, .. } => Vec::from_iter(max_length),
            Self::Matrix { rows, columns, .. } => vec![rows, columns],
            Self::Strings {
                limits: Some((count, length)),
                ..
            } => vec![count, length],
            _ => Vec::new(),
        };
        let clauses = [Clause::Length(name), Clause::Columns(name)].into_iter();
        (clauses.zip(texts))
            .map(|(clause, text)| (clause, Scalar::LONG, format!("(\n{text}\n)")))
            .collect()
    }

    fn range_clauses<'a>(&self, name: &'a str) -> Vec<(Clause<'a>, Scalar, String)> {
        let (Self::Array { range, .. } | Self::Matrix { range, .. }) = self.present() else {
            return Vec::new();
        };
        let Some(((min, max), element)) = range.as_ref().zip(self.element()) else {
            return Vec::new();
        };
        let limits = |(index, ty): (usize, Scalar)| {
            let limit = |clause, text: &String| {
                let value = match (ty, clause) {
                    // Round the limit to `float` too, so that an element of 0.1 is within a limit of 0.1.
                    (Scalar::FLOAT, _) => format!("(float)(\n{text}\n)"),
                    // A negative minimum must not wrap around.
                    (Scalar::SIZE, Clause::Min(..)) => format!("(\n{text}\n) < 0 ? 0 : ({text})"),
                    _ => format!("(\n{text}\n)"),
                };
                (clause, limit_type(ty), value)
            };
            [
                limit(Clause::Min(name, index), min),
                limit(Clause::Max(name, index), max),
            ]
        };
        (element.types().into_iter().enumerate())
            .flat_map(limits)
            .collect()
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
        for Parameter { name, kind } in &self.parameters {
            clauses.extend(kind.length_clauses(name));
            clauses.extend(kind.range_clauses(name));
        }
        if let Some(kind @ (Kind::Array { .. } | Kind::Matrix { .. })) = &self.result {
            clauses.extend(kind.length_clauses(RESULT));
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
        let lengths =
            clauses.filter(|clause| matches!(clause, Clause::Length(_) | Clause::Columns(_)));
        lengths
            .flat_map(|clause| clause.mentions(contract))
            .collect()
    }
}
