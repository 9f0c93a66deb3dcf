//! Groups a class by approach, so that a teacher reads one program of each group.
//!
//! This is k-medoids. Centres are added while one brings the class markedly closer to them, and then each may give
//! way to a better one. They are drawn from a bounded list, so time grows in step with the class.

mod approach;

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use approach::Approach;
use approach::Point;

const MAX_FAMILIES: usize = 8;
/// A centre is one of this many most common approaches, or of about as many from all over the class.
const CANDIDATES: usize = 100;
/// A further centre must lower the total distance by more than one in this many of the total with a
/// single centre.
const LEAST_GAIN: u64 = 30;

/// The family that a submission belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Membership {
    /// The family's index. The largest family is 0.
    pub family: usize,
    /// The distance to the family's centre.
    pub distance: u32,
}

/// The approach at the centre of each family, and where each submission belongs.
pub fn families(class: &[Approach]) -> (Vec<Approach>, Vec<Membership>) {
    let mut counts = BTreeMap::<_, u64>::new();
    class
        .iter()
        .for_each(|&approach| *counts.entry(approach).or_default() += 1);
    let mut distinct: Vec<_> = counts.into_iter().collect();
    distinct.sort_by_key(|&(_, count)| Reverse(count));
    let stride = distinct.len().div_ceil(CANDIDATES);
    let drawn = distinct
        .iter()
        .enumerate()
        .filter(|(at, _)| *at < CANDIDATES || at % stride == 0);
    let space = Space {
        candidates: drawn.map(|(_, &(approach, _))| approach).collect(),
        points: distinct
            .iter()
            .map(|(approach, count)| (approach.point(), *count))
            .collect(),
    };
    let centres = space.centres();

    let points: Vec<_> = centres.iter().map(Approach::point).collect();
    let mut members: Vec<_> = class
        .iter()
        .filter_map(|it| nearest(&points, &it.point()))
        .collect();
    let mut order: Vec<_> = (0..centres.len()).collect();
    order.sort_by_cached_key(|&family| {
        Reverse(members.iter().filter(|it| it.family == family).count())
    });
    for member in &mut members {
        member.family = order
            .iter()
            .take_while(|&&family| family != member.family)
            .count();
    }
    (
        order.into_iter().map(|family| centres[family]).collect(),
        members,
    )
}

fn nearest(centres: &[Point], point: &Point) -> Option<Membership> {
    let all = centres
        .iter()
        .enumerate()
        .map(|(family, centre)| Membership {
            family,
            distance: centre.distance(point),
        });
    all.min_by_key(|membership| membership.distance)
}

struct Space {
    candidates: Vec<Approach>,
    /// The distinct points, each with the number of submissions at it.
    points: Vec<(Point, u64)>,
}

impl Space {
    fn centres(&self) -> Vec<Approach> {
        let Some((spread, first)) = self.best_beside(&[]) else {
            return Vec::new();
        };
        let (mut centres, mut cost) = (vec![first], spread);
        while centres.len() < MAX_FAMILIES
            && let Some((lower, centre)) = self.best_beside(&centres)
            && (cost - lower) * LEAST_GAIN > spread
        {
            centres.push(centre);
            cost = lower;
        }
        for _ in 0..centres.len() {
            centres.remove(0);
            centres.extend(self.best_beside(&centres).map(|(_, centre)| centre));
        }
        centres
    }

    /// Finds the best centre to add. Returns the resulting sum of all distances to the nearest
    /// centre, and that centre.
    fn best_beside(&self, centres: &[Approach]) -> Option<(u64, Approach)> {
        let centres: Vec<_> = centres.iter().map(Approach::point).collect();
        let so_far =
            |(point, _): &(Point, u64)| nearest(&centres, point).map_or(u32::MAX, |it| it.distance);
        let so_far: Vec<_> = self.points.iter().map(so_far).collect();
        let with = |candidate: &Approach| {
            let (centre, all) = (candidate.point(), self.points.iter().zip(&so_far));
            let costs = all.map(|((point, count), &so_far)| {
                count * u64::from(centre.distance(point).min(so_far))
            });
            (costs.sum(), *candidate)
        };
        self.candidates
            .iter()
            .map(with)
            .min_by_key(|&(cost, _)| cost)
    }
}
