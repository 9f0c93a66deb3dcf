//! The hash-consed nodes of terms and formulas. Equal terms share one node, which lives as long as the process.
//!
//! Nodes are numbered and ordered by when they were created. Unlike their addresses, that order is the same in every
//! run.

use std::cell::{Cell, RefCell};
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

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
    /// A formula's negation, once that has been built.
    pub(super) negation: OnceLock<&'static Node>,
}

type Parts = [(Term, i128)];

#[derive(Default)]
struct Table {
    count: usize,
    /// The commonest kinds of node have their own tables, so that a lookup needs no allocation.
    constants: FxHashMap<i128, &'static Node>,
    sums: FxHashMap<(i128, &'static Parts), &'static Node>,
    others: FxHashMap<&'static TermKind, &'static Node>,
}

/// Runs on samples compute mostly with these, which are found without hashing.
const SMALL: Range<i128> = -256..1024;

/// The nodes that all threads share, at the positions of their ids: false, true, and the small constants.
static SHARED: LazyLock<Vec<Node>> = LazyLock::new(|| {
    let truths = [false, true].map(|truth| (TermKind::Truth(truth), None));
    let small = SMALL.map(|it| (TermKind::Sum(it, Box::default()), Some((it, it))));
    let all = truths.into_iter().chain(small).enumerate();
    all.map(|(id, (kind, interval))| Node::new(id, kind, interval))
        .collect()
});

/// A sum of up to this many parts counts as one step of whoever builds it.
const SHORT_SUM: usize = 128;

thread_local! {
    static TABLE: RefCell<Table> = RefCell::default();
    static EXTRA_PARTS: Cell<u64> = const { Cell::new(0) };
}

/// The units of work for the long sums that were built since the last call. Each part takes time, and memory for good.
pub fn take_cost_of_long_sums() -> u64 {
    EXTRA_PARTS.take()
}

impl Table {
    #[cold]
    fn add(&mut self, kind: TermKind, interval: Interval) -> &'static Node {
        let id = SHARED.len() + self.count;
        self.count += 1;
        let node = &*Box::leak(Box::new(Node::new(id, kind, interval)));
        match &node.kind {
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
    fn new(id: usize, kind: TermKind, interval: Interval) -> Self {
        Self {
            id,
            kind,
            interval,
            negation: OnceLock::new(),
        }
    }

    pub(super) fn of(kind: TermKind, interval: Interval) -> &'static Self {
        TABLE.with_borrow_mut(|table| {
            let known = match &kind {
                TermKind::Sum(constant, parts) => table.find_sum(*constant, parts),
                kind => table.others.get(kind).copied(),
            };
            known.unwrap_or_else(|| table.add(kind, interval))
        })
    }

    #[inline]
    pub(super) fn of_truth(truth: bool) -> &'static Self {
        &SHARED[usize::from(truth)]
    }

    #[inline]
    pub(super) fn of_sum(
        constant: i128,
        parts: &Parts,
        interval: impl FnOnce() -> Interval,
    ) -> &'static Self {
        if parts.is_empty() && SMALL.contains(&constant) {
            return &SHARED[2 + (constant - SMALL.start) as usize];
        }
        if parts.len() > SHORT_SUM {
            EXTRA_PARTS.set(EXTRA_PARTS.get() + (parts.len() - SHORT_SUM) as u64);
        }
        let known = TABLE.with_borrow(|table| table.find_sum(constant, parts));
        known.unwrap_or_else(|| Self::of(TermKind::Sum(constant, parts.into()), interval()))
    }

    pub fn is_formula(&self) -> bool {
        use TermKind::{All, AtMostZero, IsZero, Not, Truth};
        matches!(
            self.kind,
            Truth(_) | AtMostZero(_) | IsZero(_) | Not(_) | All(_)
        )
    }

    /// The value of the node's operation. A formula gives 1 or 0, a division by zero gives 0, and a result beyond 128
    /// bits wraps around. `operand` gives the value of an operand, which it gets with its position in [`Self::below`].
    /// It is called from left to right, and only for the operands that are needed.
    ///
    /// # Panics
    ///
    /// On an application of a function, whose value only the caller can know.
    #[inline]
    pub fn evaluate(&self, mut operand: impl FnMut(usize, &'static Node) -> i128) -> i128 {
        match &self.kind {
            TermKind::Apply(..) => {
                unreachable!("an uninterpreted function has no value of its own")
            }
            TermKind::Sum(constant, parts) => {
                (parts.iter().enumerate()).fold(*constant, |sum, (position, (part, factor))| {
                    sum.wrapping_add(operand(position, part.0).wrapping_mul(*factor))
                })
            }
            TermKind::Sealed(sum) => operand(0, sum.0),
            TermKind::Product(a, b) => operand(0, a.0).wrapping_mul(operand(1, b.0)),
            TermKind::Quotient(a, b) => {
                (operand(0, a.0).checked_div_euclid(operand(1, b.0))).unwrap_or(0)
            }
            TermKind::Remainder(a, b) => {
                (operand(0, a.0).checked_rem_euclid(operand(1, b.0))).unwrap_or(0)
            }
            TermKind::And(bits, a, b) => operand(0, a.0) & operand(1, b.0) & ((1 << bits) - 1),
            TermKind::Choice(condition, then, otherwise) => match operand(0, condition.0) {
                0 => operand(2, otherwise.0),
                _ => operand(1, then.0),
            },
            TermKind::Truth(truth) => (*truth).into(),
            TermKind::AtMostZero(term) => (operand(0, term.0) <= 0).into(),
            TermKind::IsZero(term) => (operand(0, term.0) == 0).into(),
            TermKind::Not(formula) => (operand(0, formula.0) == 0).into(),
            TermKind::All(parts) => {
                let mut parts = parts.iter().enumerate();
                parts
                    .all(|(position, part)| operand(position, part.0) != 0)
                    .into()
            }
        }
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
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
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
    #[inline]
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
