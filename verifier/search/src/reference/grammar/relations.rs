//! Facts about one value that hold in every test: how it compares with earlier values, and which
//! numbers it avoids.
//!
//! This is dynamic invariant detection, as in Daikon: each candidate that no test contradicts is
//! kept, unless others imply it. The more candidates of a kind there are, the more evidence each
//! needs.

use std::collections::{BTreeMap, BTreeSet};

use super::commands::{Command, Support};
use super::terms::{Complexity, Kind, Term, Value, Variable, float_terms, integer_terms};

/// With fewer distinct observations, only the usual kinds of fact are trusted.
const MANY_OBSERVATIONS: usize = 8;
/// A value with more distinct numbers than this is not treated as a set of options.
const MOST_OPTIONS: usize = 4;

/// The observations of one value. It is the last of each row, and its variable is the last of the
/// scope.
struct Observed<'o, 't> {
    rows: &'o [&'o [Value<'t>]],
    variable: &'o Variable,
    earlier: &'o [Variable],
    /// How often each number was seen.
    counts: BTreeMap<i128, usize>,
}

/// The assertions about the last variable of `scope`. Each row holds the values of `scope` at one read.
pub(super) fn facts(rows: &[&[Value]], scope: &[Variable]) -> Vec<Command> {
    let Some((variable, earlier)) = scope.split_last() else {
        return Vec::new();
    };
    let mut observed = Observed {
        rows,
        variable,
        earlier,
        counts: BTreeMap::new(),
    };
    for row in rows {
        let number = observed.own(row);
        *observed.counts.entry(number).or_default() += 1;
    }
    let terms = match variable.kind {
        Kind::Float => float_terms(earlier),
        _ => integer_terms(earlier),
    };
    let mut facts = Vec::new();
    match observed.equation(&terms) {
        Some(equation) => facts.push(equation),
        None if observed.counts.len() > 1 => {
            for side in [Side::Lower, Side::Upper] {
                facts.extend(observed.bounds(&terms, side));
            }
            if variable.kind == Kind::Integer {
                facts.extend(observed.gaps());
                facts.extend(observed.largest_product());
            }
        }
        None => {}
    }
    if variable.kind != Kind::Total {
        facts.extend(observed.inequalities());
    }
    facts
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Lower,
    Upper,
}

impl Side {
    /// The distance from `number` to `bound`. It is negative if `bound` lies on the wrong side.
    fn distance(self, number: i128, bound: i128) -> i128 {
        match self {
            Self::Lower => number.saturating_sub(bound),
            Self::Upper => bound.saturating_sub(number),
        }
    }

    fn operator(self, is_strict: bool) -> &'static str {
        match (self, is_strict) {
            (Self::Lower, false) => ">=",
            (Self::Lower, true) => ">",
            (Self::Upper, false) => "<=",
            (Self::Upper, true) => "<",
        }
    }
}

/// A term that is a lower bound, or an upper bound, on the value in every row.
struct Bound<'b> {
    term: &'b Term,
    /// The distinct numbers at which the bound is tight.
    reached: BTreeSet<i128>,
}

impl Observed<'_, '_> {
    fn own(&self, row: &[Value]) -> i128 {
        row[self.earlier.len()].number
    }

    fn least_and_most(&self) -> (i128, i128) {
        let mut numbers = self.counts.keys().copied();
        let least = numbers.next().unwrap_or_default();
        (least, numbers.next_back().unwrap_or(least))
    }

    fn assert(&self, operator: &str, other: &str, support: Support) -> Command {
        let test = format!("{} {operator} {other}", self.variable.number());
        match self.variable.kind {
            Kind::Total => Command::fact(test, support.max(Support::Computed)),
            _ => Command::fact(test, support),
        }
    }

    /// How many different pairs of the value and `term` the rows show, up to [`MANY_OBSERVATIONS`].
    fn observations(&self, term: &Term) -> usize {
        let mut pairs = BTreeSet::new();
        for row in self.rows {
            pairs.insert((self.own(row), term.value(row)));
            if pairs.len() == MANY_OBSERVATIONS {
                break;
            }
        }
        pairs.len()
    }

    fn equation(&self, terms: &[Term]) -> Option<Command> {
        let holds = |term: &&Term| {
            self.counts.len() > term.complexity.values_needed()
                && (self.rows.iter()).all(|row| term.value(row) == Some(self.own(row)))
        };
        let term = terms.iter().find(holds)?;
        Some(self.assert("==", &term.text, Support::Usual))
    }

    fn bound<'b>(&self, term: &'b Term, side: Side) -> Option<Bound<'b>> {
        let (least, most) = self.least_and_most();
        let extreme = if side == Side::Lower { least } else { most };
        let (mut reached, mut narrows) = (BTreeSet::new(), false);
        for row in self.rows {
            let bound = term.value(row)?;
            match side.distance(self.own(row), bound) {
                ..0 => return None,
                0 => _ = reached.insert(bound),
                1.. => {}
            }
            narrows |= side.distance(extreme, bound) < 0;
        }
        // A total has no range of its own that could make the bound redundant.
        (narrows || self.variable.kind == Kind::Total).then_some(Bound { term, reached })
    }

    /// Whether the bound `near` implies the bound `far` on all rows.
    fn implies(&self, near: &Bound, far: &Bound, side: Side) -> bool {
        // `x < n` implies `x <= n - 1`.
        let is_offset = far.term.complexity != Complexity::Variable;
        let least = -i128::from(near.reached.is_empty() && is_offset);
        self.rows.iter().all(|row| {
            let both = near.term.value(row).zip(far.term.value(row));
            both.is_some_and(|(near, far)| side.distance(near, far) >= least)
        })
    }

    fn bounds(&self, terms: &[Term], side: Side) -> Vec<Command> {
        let is_plausible = |term: &&Term| {
            let has = |kind| {
                term.operands
                    .iter()
                    .any(|&at| self.earlier[at].kind == kind)
            };
            match term.complexity {
                _ if term.text.starts_with('-') => side == Side::Lower,
                Complexity::Variable => true,
                _ if self.variable.kind == Kind::Text => false,
                _ if has(Kind::Total) => !term.text.contains(' '),
                Complexity::Offset => side == Side::Upper || !has(Kind::Counter),
                _ => {
                    !has(Kind::Counter)
                        && (side == Side::Upper || self.variable.kind != Kind::Total)
                }
            }
        };
        let holding = (terms.iter().filter(is_plausible)).filter_map(|term| self.bound(term, side));
        let is_number = matches!(self.variable.kind, Kind::Integer | Kind::Float);
        let (usual, mut others): (Vec<_>, Vec<_>) = holding.partition(|bound| {
            let is_length = self.earlier[bound.term.operands[0]].kind == Kind::Text;
            // A length is compared with many terms, so such a bound must be seen to be tight.
            bound.term.complexity == Complexity::Variable
                && (is_number && !(is_length && side == Side::Lower) || bound.reached.len() > 1)
        });
        let mut kept: Vec<Bound> = Vec::new();
        for bound in usual {
            if !kept.iter().any(|near| self.implies(near, &bound, side)) {
                kept.retain(|far| !self.implies(&bound, far, side));
                kept.push(bound);
            }
        }
        let mut facts: Vec<_> = (kept.iter())
            .map(|Bound { term, reached }| {
                let operator = side.operator(reached.is_empty());
                self.assert(operator, &term.text, Support::Usual)
            })
            .collect();

        // Small numbers match many expressions by chance.
        others.retain(|bound| {
            bound.reached.iter().any(|number| number.abs() > 2)
                && !kept.iter().any(|near| self.implies(near, bound, side))
        });
        let is_likely = |bound: &&Bound| {
            bound.reached.len() >= bound.term.complexity.values_needed().max(2)
                && self.observations(bound.term) == MANY_OBSERVATIONS
        };
        others.sort_by_key(|bound| std::cmp::Reverse(bound.reached.len()));
        let best = match others.iter().find(is_likely) {
            Some(bound) => Some((bound, Support::Computed)),
            None => others.first().map(|bound| (bound, Support::Weak)),
        };
        facts.extend(
            best.map(|(bound, support)| {
                self.assert(side.operator(false), &bound.term.text, support)
            }),
        );
        facts
    }

    /// A fact about the gaps in the value's range: it takes only a few values, it has a fixed
    /// remainder, or it is never zero.
    fn gaps(&self) -> Option<Command> {
        let (name, (least, most)) = (&self.variable.name, self.least_and_most());
        let different = self.counts.len();
        if most - least < different as i128 {
            return None;
        }
        if different <= MOST_OPTIONS && self.counts.values().all(|&count| count >= 4) {
            let options = self.counts.keys().map(|it| format!("{name} == {it}"));
            let test = options.collect::<Vec<_>>().join(" || ");
            return Some(Command::fact(test, Support::Likely));
        }
        let step = (self.counts.keys()).fold(0, |step, number| gcd(step, number - least));
        let support = |is_likely| match is_likely {
            true => Support::Likely,
            false => Support::Weak,
        };
        let likely = support(different >= MANY_OBSERVATIONS);
        // Only small steps count. Teachers like round numbers, so a step of ten says little, and
        // the generator seldom hits a multiple of a large step.
        match step {
            2 if least % 2 != 0 => return Some(Command::fact(format!("{name} % 2 != 0"), likely)),
            2..5 if least % step == 0 => {
                return Some(Command::fact(format!("{name} % {step} == 0"), likely));
            }
            _ => {}
        }
        let neighbours: usize = self.counts.range(-2..=2).map(|(_, count)| count).sum();
        (least < 0 && most > 0 && !self.counts.contains_key(&0))
            .then(|| self.assert("!=", "0", support(neighbours >= MANY_OBSERVATIONS)))
    }

    /// A bound on the product with the previous value. If the two are never large together, the
    /// reference may overflow when they are.
    fn largest_product(&self) -> Option<Command> {
        let at = self.earlier.len().checked_sub(1)?;
        let products = self.rows.iter().map(|row| {
            let other = row[at].number;
            (other >= 0 && self.own(row) >= 0).then(|| other.checked_mul(self.own(row)))?
        });
        let largest = products.collect::<Option<Vec<_>>>()?.into_iter().max()?;
        let (other, own) = (&self.earlier[at], &self.variable.name);
        let test = format!("{} * {own} <= {largest}", other.name);
        (other.kind == Kind::Integer).then(|| Command::fact(test, Support::Weak))
    }

    /// Facts of the form `x != y`, for each earlier value `y` of the same kind that is sometimes
    /// smaller and sometimes larger than this one, but never equal.
    fn inequalities(&self) -> Vec<Command> {
        let own = self.earlier.len();
        let inequality = |(at, other): (usize, &Variable)| {
            let order = |row: &&[Value]| match other.kind {
                Kind::Text => row[own].text.cmp(row[at].text),
                _ => row[own].number.cmp(&row[at].number),
            };
            let orders: BTreeSet<_> = self.rows.iter().map(order).collect();
            if other.kind != self.variable.kind || !orders.iter().map(|it| it.is_ne()).eq([true; 2])
            {
                return None;
            }
            // How often the two would be equal if the rows were shuffled.
            let mut times = BTreeMap::<_, usize>::new();
            (self.rows.iter()).for_each(|row| *times.entry(row[at].text).or_default() += 1);
            let matches = self.rows.iter().filter_map(|row| times.get(row[own].text));
            let shared = matches.clone().count();
            let expected = matches.sum::<usize>() as f64 / self.rows.len() as f64;
            // Adjacent values that share most of their numbers are often the two ends of something,
            // such as an edge.
            let is_twin = at + 1 == own && 2 * shared >= self.rows.len();
            let support = match expected >= if is_twin { 1.0 } else { 4.0 } {
                true => Support::Likely,
                false => Support::Weak,
            };
            let test = format!("{} != {}", self.variable.name, other.name);
            Some(Command::fact(test, support))
        };
        let latest = self.earlier.iter().enumerate().rev().take(4);
        latest.filter_map(inequality).collect()
    }
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { gcd(b, a % b) }
}
