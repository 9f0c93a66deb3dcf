//! Formulas, which are built from inequalities and equations by negation and sorted conjunction.

use std::ops::{BitAnd, BitOr, Not};

use smallvec::SmallVec;

use super::{Formula, Node, Term, TermKind};

impl From<bool> for Formula {
    #[inline]
    fn from(truth: bool) -> Self {
        Self(Node::of_truth(truth))
    }
}

impl Formula {
    pub fn node(self) -> &'static Node {
        self.0
    }

    pub fn kind(self) -> &'static TermKind {
        &self.0.kind
    }

    pub fn constant(self) -> Option<bool> {
        if let TermKind::Truth(truth) = self.0.kind {
            Some(truth)
        } else {
            None
        }
    }

    pub fn all(formulas: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = SmallVec::<[Self; 8]>::new();
        for formula in formulas {
            match &formula.0.kind {
                TermKind::Truth(true) => {}
                TermKind::Truth(false) => return formula,
                _ => parts.push(formula),
            }
        }
        parts.sort();
        parts.dedup();
        match parts[..] {
            [] => true.into(),
            [only] => only,
            _ => Self(Node::of(TermKind::All(parts[..].into()), None)),
        }
    }

    /// The operands of a conjunction, or else the formula itself.
    pub fn conjuncts(self) -> Vec<Self> {
        if let TermKind::All(parts) = &self.0.kind {
            parts.to_vec()
        } else {
            vec![self]
        }
    }

    pub fn any(formulas: impl IntoIterator<Item = Self>) -> Self {
        !Self::all(formulas.into_iter().map(Self::not))
    }

    pub fn implies(self, consequence: Self) -> Self {
        !self | consequence
    }

    pub fn choose(self, then: Term, otherwise: Term) -> Term {
        let interval = then
            .interval()
            .zip(otherwise.interval())
            .map(|((a, b), (c, d))| (a.min(c), b.max(d)));
        match self.constant() {
            Some(false) => otherwise,
            None if then != otherwise => {
                Term::new(TermKind::Choice(self, then, otherwise), interval)
            }
            _ => then,
        }
    }

    /// The term that is 1 where the formula holds, and 0 elsewhere.
    pub fn term(self) -> Term {
        self.choose(1.into(), 0.into())
    }
}

impl Not for Formula {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        match self.0.kind {
            TermKind::Truth(truth) => (!truth).into(),
            TermKind::Not(inner) => inner,
            _ => Self((self.0.negation).get_or_init(|| Node::of(TermKind::Not(self), None))),
        }
    }
}

impl BitAnd for Formula {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        match (self.constant(), other.constant()) {
            (Some(false), _) | (_, Some(true)) => self,
            (_, Some(false)) | (Some(true), _) => other,
            (None, None) => Self::all([self, other]),
        }
    }
}

impl BitOr for Formula {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        match (self.constant(), other.constant()) {
            (Some(true), _) | (_, Some(false)) => self,
            (_, Some(true)) | (Some(false), _) => other,
            (None, None) => Self::any([self, other]),
        }
    }
}
