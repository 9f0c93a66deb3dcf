//! The hash-consed nodes of terms and formulas. Equal terms share one node, which lives as long as the process.
//!
//! Nodes are numbered and ordered by when they were created. Unlike their addresses, that order is the same in every
//! run.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;

use super::{Formula, Function, Interval, Term};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TermKind {
    /// A constant plus multiples of terms. The terms are sorted, are not sums, and have nonzero coefficients.
    Sum(i128, Box<Parts>),
    /// A sum whose constant or coefficients are too large to add to without overflow. Other sums treat it as an atom.
    Sealed(Term),
    Apply(Function, Box<[Term]>),
    Product(Term, Term),
    /// Euclidean division, as in SMT-LIB: the remainder is never negative.
    Quotient(Term, Term),
    Remainder(Term, Term),
    /// The bitwise `and` of this many low bits of both terms, as an unsigned number.
    And(u32, Term, Term),
    Choice(Formula, Term, Term),
    Truth(bool),
    AtMostZero(Term),
    IsZero(Term),
    Not(Formula),
    All(Box<[Formula]>),
}

pub struct Node {
    pub id: usize,
    pub kind: TermKind,
    pub interval: Interval,
}

type Parts = [(Term, i128)];

#[derive(Default)]
struct Table {
    count: usize,
    /// The commonest kinds of node have their own tables, so that a lookup needs no allocation.
    truths: [Option<&'static Node>; 2],
    constants: FxHashMap<i128, &'static Node>,
    sums: FxHashMap<(i128, &'static Parts), &'static Node>,
    others: FxHashMap<&'static TermKind, &'static Node>,
}

thread_local! {
    static TABLE: RefCell<Table> = RefCell::default();
}

impl Table {
    #[cold]
    fn add(&mut self, kind: TermKind, interval: Interval) -> &'static Node {
        let id = self.count;
        self.count += 1;
        let node = &*Box::leak(Box::new(Node { id, kind, interval }));
        match &node.kind {
            &TermKind::Truth(truth) => self.truths[usize::from(truth)].replace(node),
            TermKind::Sum(constant, parts) if parts.is_empty() => {
                self.constants.insert(*constant, node)
            }
            TermKind::Sum(constant, parts) => self.sums.insert((*constant, parts), node),
            kind => self.others.insert(kind, node),
        };
        node
    }

    #[inline]
    fn find_sum(&self, constant: i128, parts: &Parts) -> Option<&'static Node> {
        match parts {
            [] => self.constants.get(&constant).copied(),
            _ => self.sums.get(&(constant, parts)).copied(),
        }
    }
}

impl Node {
    pub(super) fn of(kind: TermKind, interval: Interval) -> &'static Self {
        TABLE.with_borrow_mut(|table| {
            let known = match &kind {
                &TermKind::Truth(truth) => table.truths[usize::from(truth)],
                TermKind::Sum(constant, parts) => table.find_sum(*constant, parts),
                kind => table.others.get(kind).copied(),
            };
            known.unwrap_or_else(|| table.add(kind, interval))
        })
    }

    #[inline]
    pub(super) fn of_sum(
        constant: i128,
        parts: &Parts,
        interval: impl FnOnce() -> Interval,
    ) -> &'static Self {
        let known = TABLE.with_borrow(|table| table.find_sum(constant, parts));
        known.unwrap_or_else(|| Self::of(TermKind::Sum(constant, parts.into()), interval()))
    }

    /// The node's direct operands.
    pub fn below(&self) -> Vec<&'static Node> {
        match &self.kind {
            TermKind::Sum(_, parts) => parts.iter().map(|(part, _)| part.0).collect(),
            TermKind::Apply(_, arguments) => arguments.iter().map(|argument| argument.0).collect(),
            TermKind::Product(a, b)
            | TermKind::Quotient(a, b)
            | TermKind::Remainder(a, b)
            | TermKind::And(_, a, b) => vec![a.0, b.0],
            TermKind::Choice(condition, a, b) => vec![condition.0, a.0, b.0],
            TermKind::Sealed(term) | TermKind::AtMostZero(term) | TermKind::IsZero(term) => {
                vec![term.0]
            }
            TermKind::Not(formula) => vec![formula.0],
            TermKind::All(formulas) => formulas.iter().map(|formula| formula.0).collect(),
            TermKind::Truth(_) => Vec::new(),
        }
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Node {}

impl PartialOrd for Node {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Node {
    fn cmp(&self, other: &Self) -> Ordering {
        self.id.cmp(&other.id)
    }
}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl std::fmt::Debug for Node {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.kind {
            TermKind::Sum(constant, parts) if parts.is_empty() => write!(f, "{constant}"),
            TermKind::Apply(function, arguments) if arguments.is_empty() => {
                write!(f, "{:?}", function.name)
            }
            kind => kind.fmt(f),
        }
    }
}
