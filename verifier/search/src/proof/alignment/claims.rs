//! Templates for claims about the element of an array at a quantified index `k`: that it is
//! initialized, lies in a range, or is determined by an element of another array or of the input.

use std::collections::BTreeMap;

use proofmark_product::{Atom, Fact, Relation, Sign, Sum};
use proofmark_smt::Point;
use proofmark_symbolic::{Cut, Kind, Role};

use super::Effort;
use super::sample_traces::{evaluate, value};
use super::segments::filled;
use crate::proof::constants::Constants;

/// The boundaries of the character classes: digits, capitals, small letters, and the ranges around
/// them.
const CLASSES: [i64; 8] = [-128, 48, 58, 65, 91, 97, 123, 256];

pub(super) struct Claims<'a> {
    pub cut: &'a Cut,
    pub array: usize,
    /// The numbers that may be indices.
    pub indices: &'a [usize],
    pub points: &'a [&'a Point],
    pub probes: &'a [i128],
    pub constants: &'a Constants,
    pub effort: Effort,
}

/// Builds the subscript `stride * k + constant`, optionally plus a multiple of one of the node's
/// numbers.
fn subscript(stride: i64, constant: i64, number: Option<(i64, usize)>) -> Sum {
    let number = number.map(|(factor, number)| (factor, Atom::Number(number)));
    Sum(
        constant,
        [(stride, Atom::Index)].into_iter().chain(number).collect(),
    )
}

fn is_defined(array: usize, defined: bool) -> Relation {
    Relation(
        Sum(
            -i64::from(defined),
            vec![(1, Atom::Defined(array, subscript(1, 0, None)))],
        ),
        Sign::Zero,
    )
}

/// Compares `factor * (atom - constant)` with 0.
fn against(atom: &Atom, factor: i64, constant: i64, sign: Sign) -> Relation {
    Relation(Sum(-factor * constant, vec![(factor, atom.clone())]), sign)
}

/// The kind of a claim, which is used to tell which other claims it subsumes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ClaimKind {
    AtLeast(usize, i64),
    AtMost(usize, i64),
    Not(usize, i64),
    /// The array is a copy of an earlier array of a program, whose own claims then apply to it too.
    Copy(usize),
    /// The array holds values from that part of the input.
    Read(usize, usize),
    /// The array holds values from that other array, at other indices. A field of its structs does not count.
    Moved(usize, usize),
    Other,
}

impl ClaimKind {
    pub fn of(claim: &Fact, cut: &Cut) -> Self {
        let Relation(Sum(constant, parts), sign) = &claim.then;
        match (&parts[..], sign) {
            _ if !claim.when.is_empty() => Self::Other,
            ([(1, Atom::Element(array, _))], Sign::NotNegative) => Self::AtLeast(*array, -constant),
            ([(-1, Atom::Element(array, _))], Sign::NotNegative) => Self::AtMost(*array, *constant),
            ([(1, Atom::Element(array, _))], Sign::NotZero) => Self::Not(*array, -constant),
            ([(1, Atom::Element(array, _)), (-1, Atom::Element(other, _))], Sign::Zero)
                if cut.extents[*other].origin.owner.is_none() =>
            {
                Self::Read(*array, *other)
            }
            ([(1, Atom::Element(array, own)), (-1, Atom::Element(_, same))], Sign::Zero)
                if own == same && *constant == 0 =>
            {
                Self::Copy(*array)
            }
            (
                [
                    (1, Atom::Element(array, _)),
                    (-1, Atom::Element(other, Sum(_, place))),
                ],
                Sign::Zero,
            ) if *constant == 0 && !matches!(place[..], [(2.., Atom::Index)]) => {
                Self::Moved(*array, *other)
            }
            _ => Self::Other,
        }
    }

    pub fn implies(self, other: Self) -> bool {
        match (self, other) {
            (Self::AtLeast(one, a), Self::AtLeast(other, b))
            | (Self::AtMost(one, b), Self::AtMost(other, a)) => one == other && a >= b,
            (Self::AtLeast(one, a), Self::Not(other, b))
            | (Self::AtMost(one, b), Self::Not(other, a)) => one == other && a > b,
            (Self::Read(one, _), Self::AtLeast(other, _) | Self::AtMost(other, _))
            | (
                Self::Copy(one),
                Self::AtLeast(other, _)
                | Self::AtMost(other, _)
                | Self::Not(other, _)
                | Self::Read(other, _)
                | Self::Moved(other, _),
            ) => one == other,
            // Two ways to index one array almost always give the same index.
            (Self::Read(..) | Self::Moved(..), _) if self == other => true,
            (Self::Read(one, _), Self::Moved(other, later)) => one == other && later > one,
            _ => false,
        }
    }
}

impl Claims<'_> {
    fn own(&self) -> Atom {
        Atom::Element(self.array, subscript(1, 0, None))
    }

    /// The integers that are variables of the programs.
    fn variables(&self) -> impl Iterator<Item = usize> {
        (0..self.cut.kinds.len()).filter(|&number| {
            self.cut.kinds[number] == Kind::Integer && self.cut.origins[number].role.is_variable()
        })
    }

    pub fn all(&self) -> Vec<Fact> {
        let mut claims: Vec<Fact> = self.alone().into_iter().map(Fact::from).collect();
        let element = |array: usize| self.cut.variables.arrays[array].element;
        for other in (0..self.cut.extents.len()).filter(|&other| {
            other != self.array && Kind::of(element(other)) == Kind::of(element(self.array))
        }) {
            claims.extend(
                self.subscripts(other)
                    .into_iter()
                    .flat_map(|subscript| self.copies(Atom::Element(other, subscript))),
            );
            let [own, earlier] = [self.array, other].map(|array| self.cut.extents[array].origin);
            if earlier.owner.is_some() && earlier.run < own.run {
                let same = Atom::Element(other, subscript(1, 0, None));
                let follow = [
                    is_defined(self.array, true),
                    self.differs_by(&same, 0, None, Sign::Zero),
                ];
                let is_needed = self.effort == Effort::Thorough
                    || self.points.is_empty()
                    || self.cut.extents[other].columns.is_some();
                claims.extend(follow.into_iter().filter(|_| is_needed).map(|then| Fact {
                    when: vec![is_defined(other, true)],
                    then,
                }));
                if self.effort == Effort::Thorough && Kind::of(element(other)) == Kind::Integer {
                    claims.extend(self.counted(&same));
                }
            }
        }
        claims
    }

    fn alone(&self) -> Vec<Relation> {
        let (own, element) = (self.own(), self.cut.variables.arrays[self.array].element);
        let mut claims = vec![
            is_defined(self.array, true),
            against(&own, 1, 0, Sign::Zero),
        ];
        if Kind::of(element) == Kind::Float {
            claims.push(against(&own, 1, -1, Sign::NotZero));
            return claims;
        }
        for limit in self
            .constants
            .ranges
            .iter()
            .filter_map(|&limit| i64::try_from(limit).ok())
        {
            claims.extend([1, -1].map(|factor| against(&own, factor, limit, Sign::NotNegative)));
        }
        if element.size() == 1 {
            claims.extend([
                is_defined(self.array, false),
                against(&own, 1, 10, Sign::NotZero),
            ]);
        }
        claims.extend(
            self.commonest(|point, index| value(&own, point, index))
                .filter(|&fill| fill != 0)
                .map(|fill| against(&own, 1, fill, Sign::Zero)),
        );
        if self.effort == Effort::Thorough {
            for number in self.variables() {
                let distance = |factor| {
                    Sum(
                        0,
                        vec![(factor, own.clone()), (-factor, Atom::Number(number))],
                    )
                };
                // Look for a running maximum or minimum: a number that equals some element in most
                // of the sample points.
                let is_reached = |point: &&&Point| {
                    self.probes
                        .iter()
                        .any(|&index| evaluate(&distance(1), point, index) == Some(0))
                };
                if 2 * self.points.iter().filter(is_reached).count() > self.points.len() {
                    claims.extend(
                        [1, -1].map(|factor| Relation(distance(factor), Sign::NotNegative)),
                    );
                }
            }
        }
        claims
    }

    /// The subscripts of the array `other` from which element `k` may come.
    fn subscripts(&self, other: usize) -> Vec<Sum> {
        let numbers = || self.indices.iter().copied();
        let (own, extent) = (self.cut.extents[self.array], self.cut.extents[other]);
        let mut subscripts = Vec::from_iter((other < self.array).then(|| subscript(1, 0, None)));
        match (own.columns, extent.columns, extent.origin.role) {
            _ if self.points.is_empty() => {}
            (Some(width), Some(stride), _) => {
                let [row, column] = [Atom::Row, Atom::Column].map(|part| part(width as u32));
                let [straight, transposed] = [[row.clone(), column.clone()], [column, row]]
                    .map(|[major, minor]| Sum(0, vec![(stride as i64, major), (1, minor)]));
                let shifted =
                    [1, -1].map(|step| Sum(step * (stride as i64 + 1), straight.1.clone()));
                subscripts.extend(
                    [transposed]
                        .into_iter()
                        .chain(shifted)
                        .chain((width != stride).then_some(straight)),
                );
            }
            (Some(_), ..) | (_, Some(_), _) => {}
            (.., Role::Choice(_)) => {
                for stride in 1..=3 {
                    subscripts.extend((-1..=4).map(|start| subscript(stride, start, None)));
                    subscripts.extend(numbers().flat_map(|number| {
                        (0..=2).map(move |start| subscript(stride, start, Some((1, number))))
                    }));
                }
                subscripts.extend(numbers().flat_map(|number| {
                    (-1..=1).map(move |start| subscript(-1, start, Some((1, number))))
                }));
            }
            _ => {
                subscripts.extend([subscript(1, 1, None), subscript(1, -1, None)]);
                if let Some(Sum(_, parts)) = filled(other, self.indices, self.points)
                    && let [(fields, _)] = parts[..]
                {
                    subscripts.extend((0..fields).map(|field| subscript(fields, field, None)));
                }
                for number in numbers() {
                    subscripts.extend([
                        subscript(-1, -1, Some((1, number))),
                        subscript(-1, 0, Some((1, number))),
                    ]);
                    subscripts.extend(
                        [1, -1]
                            .map(|factor| subscript(1, 0, Some((factor, number))))
                            .into_iter()
                            .filter(|_| self.effort == Effort::Thorough),
                    );
                }
            }
        }
        subscripts
    }

    /// The majority value of `of`, over all the probes at which it is defined. `None` if no value
    /// has a majority.
    fn commonest(&self, of: impl Fn(&Point, i128) -> Option<i128>) -> Option<i64> {
        let mut counts = BTreeMap::new();
        for value in self
            .points
            .iter()
            .flat_map(|point| self.probes.iter().filter_map(|&index| of(point, index)))
        {
            *counts.entry(value).or_insert(0) += 1;
        }
        let total: usize = counts.values().sum();
        counts
            .into_iter()
            .find(|&(_, count)| 2 * count > total)
            .and_then(|(value, _)| value.try_into().ok())
    }

    fn differs_by(
        &self,
        source: &Atom,
        constant: i64,
        number: Option<(i64, usize)>,
        sign: Sign,
    ) -> Relation {
        let number = number.map(|(factor, number)| (-factor, Atom::Number(number)));
        Relation(
            Sum(
                constant.saturating_neg(),
                [(1, self.own()), (-1, source.clone())]
                    .into_iter()
                    .chain(number)
                    .collect(),
            ),
            sign,
        )
    }

    /// Claims that the element equals `source` or, for characters, is `source` shifted by an amount
    /// that depends on its character class.
    fn copies(&self, source: Atom) -> Vec<Fact> {
        let own = self.own();
        let mut claims = vec![self.differs_by(&source, 0, None, Sign::Zero).into()];
        let is_straight = matches!(&source, Atom::Element(_, Sum(0 | 1, parts)) if parts[..] == [(1, Atom::Index)]);
        if self.effort == Effort::Quick
            || !is_straight
            || self.cut.variables.arrays[self.array].element.size() > 1
        {
            return claims;
        }
        let shift = |class: &[i64]| {
            let within = |byte: &i128| (class[0].into()..class[1].into()).contains(byte);
            self.commonest(|point, index| {
                Some(value(&own, point, index)? - value(&source, point, index).filter(within)?)
                    .filter(|&shift| shift != 0)
            })
        };
        let shifts: Vec<_> = CLASSES
            .windows(2)
            .map(|class| (class, shift(class)))
            .collect();
        for (class, shift) in shifts
            .iter()
            .filter(|_| shifts.iter().any(|(_, shift)| shift.is_some()))
        {
            let when = vec![
                against(&source, 1, class[0], Sign::NotNegative),
                against(&source, -1, class[1] - 1, Sign::NotNegative),
            ];
            claims.extend(shift.iter().chain(&[0]).map(|&shift| Fact {
                when: when.clone(),
                then: self.differs_by(&source, shift, None, Sign::Zero),
            }));
        }
        claims
    }

    /// Claims that the element equals `source` plus or minus a counter. A variant covers an element
    /// that stops changing once it reaches 0 or some variable's value.
    fn counted(&self, source: &Atom) -> Vec<Fact> {
        let own = self.own();
        let subscripts = || {
            self.points
                .iter()
                .flat_map(|point| self.probes.iter().map(move |&index| (*point, index)))
        };
        let moved: Vec<_> = subscripts()
            .filter(|&(point, index)| {
                value(&own, point, index)
                    .zip(value(source, point, index))
                    .is_some_and(|(a, b)| a != b)
            })
            .collect();
        let often = |relation: &Relation| {
            5 * moved
                .iter()
                .filter(|(point, index)| evaluate(&relation.0, point, *index) == Some(0))
                .count()
                > moved.len()
        };
        let variables = || self.variables();
        let stops = variables()
            .map(|number| vec![(-1, Atom::Number(number))])
            .chain([Vec::new()]);
        let moving: Vec<_> = stops
            .map(|stop| {
                Relation(
                    Sum(0, [vec![(1, own.clone())], stop].concat()),
                    Sign::NotZero,
                )
            })
            .filter(often)
            .collect();
        let mut claims = Vec::new();
        for (number, factor) in variables().flat_map(|number| [(number, 1), (number, -1)]) {
            for then in (-2..=2)
                .map(|constant| {
                    self.differs_by(source, constant, Some((factor, number)), Sign::Zero)
                })
                .filter(often)
            {
                let Relation(Sum(offset, parts), _) = &then;
                let trails = Sum(
                    -factor * offset,
                    parts
                        .iter()
                        .map(|(each, atom)| (-factor * each, atom.clone()))
                        .collect(),
                );
                claims.extend([
                    Relation(trails, Sign::NotNegative).into(),
                    then.clone().into(),
                ]);
                claims.extend(moving.iter().map(|when| Fact {
                    when: vec![when.clone()],
                    then: then.clone(),
                }));
            }
        }
        claims
    }
}
