//! Explains an alignment with the names from the programs' sources.

use std::fmt::Write;

use proofmark_checker::Alignment;
use proofmark_product::{Atom, Fact, Invariant, Legend, Permutation, Rank, Relation, Sign, Sum};
use proofmark_smt::float_of_key;

use super::Explanation;

/// Writes facts with a legend's names.
struct Printer<'l>(&'l Legend);

impl Explanation for Alignment {
    /// Lists each pair of locations at which the programs pause, and what holds there.
    fn explanation(&self) -> String {
        let mut invariants: Vec<_> = self.invariants.values().collect();
        invariants.sort_by_key(|invariant| invariant.legend.order);
        invariants
            .into_iter()
            .map(Invariant::explanation)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

impl Explanation for Invariant {
    fn explanation(&self) -> String {
        let (legend, printer) = (&self.legend, Printer(&self.legend));
        let place = |(run, line): (usize, &Option<u32>)| {
            let line = line.map_or("has ended".into(), |line| format!("is at line {line}"));
            match (legend.is_of_property, run) {
                (true, _) => format!("{} {line}", legend.run(run)),
                (_, 0) => format!("the reference (ref) {line}"),
                _ => format!("the submission (sub) {line}"),
            }
        };
        let places: Vec<_> = legend.lines.iter().enumerate().map(place).collect();
        let mut text = format!("When {}:\n", places.join(" and "));
        let (internal, shown): (Vec<_>, Vec<_>) = self.facts.iter().partition(|fact| {
            fact.relations()
                .any(|relation| printer.is_internal(&relation.0))
        });
        let facts = shown.into_iter().map(|fact| printer.fact(fact));
        let rest = (!internal.is_empty()).then(|| {
            format!(
                "and {} facts about how far the input has been read",
                internal.len()
            )
        });
        let for_all = self.for_all.iter().chain(&self.orders).map(|fact| {
            let quantifier = match [Atom::Index, Atom::Other].map(|atom| fact.mentions(&atom)) {
                [_, true] => "for every k >= 0 and l >= 0, ",
                [true, _] => "for every k >= 0, ",
                _ if fact.columns().is_some() => "for every k >= 0, ",
                _ => "",
            };
            format!("{quantifier}{}", printer.fact(fact))
        });
        let permutations = self.permutations.iter().map(|it| printer.permutation(it));
        let ranks = self.rank.iter().filter_map(|rank| match *rank {
            Rank::Level(_) => None,
            Rank::Rises(number) => Some(format!(
                "the loop ends, since {} rises",
                printer.number(number)
            )),
            Rank::Falls(number) => Some(format!(
                "the loop ends, since {} falls",
                printer.number(number)
            )),
        });
        let cases = self.cases.iter().map(|case| {
            let when: Vec<_> = case
                .when
                .iter()
                .map(|relation| printer.relation(relation))
                .collect();
            let movers: Vec<_> = case.movers.iter().map(|&run| legend.run(run)).collect();
            let when = if when.is_empty() {
                "always".into()
            } else {
                format!("in the case {}", when.join(", "))
            };
            format!("{when}, the turn goes to {}", movers.join(" and "))
        });
        let lines: Vec<_> = facts
            .chain(cases)
            .chain(for_all)
            .chain(permutations)
            .chain(ranks)
            .chain(rest)
            .collect();
        for line in &lines {
            _ = writeln!(text, "  {line}");
        }
        if lines.is_empty() {
            text + "  nothing needs to hold\n"
        } else {
            text
        }
    }
}

impl Printer<'_> {
    fn number(&self, number: usize) -> &str {
        self.0.numbers.get(number).map_or("?", String::as_str)
    }

    fn is_internal(&self, sum: &Sum) -> bool {
        sum.1.iter().any(|(_, atom)| match atom {
            Atom::Number(number) => self.0.internal.contains(number),
            Atom::Element(_, sum) | Atom::Defined(_, sum) | Atom::Remainder(sum, _) => {
                self.is_internal(sum)
            }
            Atom::Product(a, b) => [a, b].iter().any(|number| self.0.internal.contains(number)),
            Atom::Total(total) => self.is_internal(&total.end),
            Atom::Index | Atom::Other | Atom::Row(_) | Atom::Column(_) => false,
        })
    }

    fn fact(&self, Fact { when, then }: &Fact) -> String {
        self.conditional(when, self.relation(then))
    }

    fn permutation(&self, Permutation { when, sides }: &Permutation) -> String {
        let [one, other] = sides.each_ref().map(|side| {
            let array = self.0.arrays.get(side.array).map_or("?", String::as_str);
            let part = format!(
                "{array}[{}..{}]",
                self.sum(&side.start),
                self.sum(&side.end)
            );
            (side.extra.iter()).fold(part, |text, it| format!("{text} with {}", self.sum(it)))
        });
        self.conditional(when, format!("{one} is a permutation of {other}"))
    }

    fn conditional(&self, when: &[Relation], then: String) -> String {
        let when: Vec<_> = when
            .iter()
            .map(|relation| self.relation(relation))
            .collect();
        if when.is_empty() {
            then
        } else {
            format!("if {} then {then}", when.join(" and "))
        }
    }

    /// Writes a relation with its negative terms moved to the other side.
    fn relation(&self, Relation(Sum(constant, parts), sign): &Relation) -> String {
        let symbol = match sign {
            Sign::Zero => "==",
            Sign::NotZero => "!=",
            Sign::NotNegative => ">=",
        };
        let constant = i128::from(*constant);
        let side = |sign: i64| {
            Sum(
                0,
                parts
                    .iter()
                    .filter(|(factor, _)| factor.signum() == sign)
                    .map(|(factor, atom)| (factor.saturating_abs(), atom.clone()))
                    .collect(),
            )
        };
        let (left, right) = (side(1), side(-1));
        match (&parts[..], sign) {
            ([(1, Atom::Defined(array, place))], Sign::Zero) => {
                format!(
                    "{} is {}initialized",
                    self.atom(&Atom::Element(*array, place.clone())),
                    if constant == 0 { "un" } else { "" }
                )
            }
            ([(factor, Atom::Number(number))], _) if self.0.floats.contains(number) => {
                let symbol = if *factor < 0 {
                    symbol.replace('>', "<")
                } else {
                    symbol.into()
                };
                format!(
                    "{} {symbol} {:?}",
                    self.number(*number),
                    float_of_key(-constant * i128::from(factor.signum()))
                )
            }
            (_, Sign::NotNegative)
                if constant == -1 && !left.1.is_empty() && !right.1.is_empty() =>
            {
                format!("{} < {}", self.sum(&right), self.sum(&left))
            }
            (_, Sign::NotNegative) if !right.1.is_empty() => {
                format!("{} <= {}", self.sum(&right), self.shifted(&left, constant))
            }
            _ => format!(
                "{} {symbol} {}",
                self.sum(&left),
                self.shifted(&right, -constant)
            ),
        }
    }

    fn sum(&self, sum: &Sum) -> String {
        self.shifted(sum, sum.0.into())
    }

    /// The parts of `sum`, plus `constant`.
    fn shifted(&self, sum: &Sum, constant: i128) -> String {
        let parts = sum
            .1
            .iter()
            .map(|(factor, atom)| match factor.unsigned_abs() {
                1 => (*factor < 0, self.atom(atom)),
                size => (*factor < 0, format!("{size}*{}", self.atom(atom))),
            });
        let last = (constant != 0 || sum.1.is_empty())
            .then(|| (constant < 0, constant.unsigned_abs().to_string()));
        parts
            .chain(last)
            .fold(String::new(), |text, (negative, part)| {
                match (text.is_empty(), negative) {
                    (true, false) => part,
                    (true, true) => format!("-{part}"),
                    (false, _) => format!("{text} {} {part}", if negative { '-' } else { '+' }),
                }
            })
    }

    fn atom(&self, atom: &Atom) -> String {
        let element = |array: usize, place| {
            format!(
                "{}[{}]",
                self.0.arrays.get(array).map_or("?", String::as_str),
                self.sum(place)
            )
        };
        match atom {
            Atom::Index => "k".into(),
            Atom::Other => "l".into(),
            Atom::Row(columns) => format!("(k/{columns})"),
            Atom::Column(columns) => format!("(k%{columns})"),
            Atom::Element(array, place) => element(*array, place),
            Atom::Defined(array, place) => format!("initialized({})", element(*array, place)),
            Atom::Remainder(sum, modulus) => format!("({}) mod {modulus}", self.sum(sum)),
            Atom::Product(a, b) => format!("{}*{}", self.number(*a), self.number(*b)),
            Atom::Total(total) => {
                let array = self.0.arrays.get(total.array).map_or("?", String::as_str);
                format!("sum({array}[0..{}])", self.sum(&total.end))
            }
            Atom::Number(number) => self.number(*number).into(),
        }
    }
}
