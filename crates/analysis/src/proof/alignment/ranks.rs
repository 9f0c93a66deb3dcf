//! Ranks that show that the submission does not take turns alone for ever.
//!
//! In each strongly connected part of the graph of such turns, a variable must move one way in some turns and
//! never the other way. The turns that leave it unchanged are then ranked in the same manner.

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use proofmark_checker::{Node, Rank, Rejection};
use proofmark_symbolic::{Answer, Cut, Duty, Formula, Kind, Origin, Path};

/// One path on which the submission moves alone.
pub(super) struct Turn {
    pub source: usize,
    pub target: usize,
    /// Each variable that does not fall (`true`) or does not rise, and whether it is certain to move.
    steady: Vec<(Origin, bool, bool)>,
    /// Whether it can end in the very state that it began in.
    pub may_stall: bool,
}

impl Turn {
    pub fn new(
        path: &mut Path,
        [source, target]: [usize; 2],
        [before, after]: [&Cut; 2],
        may_overflow: bool,
    ) -> Result<Self, Rejection> {
        let mut is_certain = |claim: Formula| {
            path.check(!claim)
                .map(|answer| answer == Answer::Impossible)
        };
        let mut steady = Vec::new();
        for (number, &origin) in before.origins.iter().enumerate() {
            let old = before.variables.numbers[number];
            let is_usable = origin.owner == Some(Duty::Avoid)
                && before.kinds[number] == Kind::Integer
                && old.interval().is_some();
            let Some(new) = position(after, origin)
                .filter(|_| is_usable)
                .map(|number| after.values.numbers[number])
            else {
                continue;
            };
            for (rises, low, high) in [(true, old, new), (false, new, old)] {
                if is_certain(low.at_most(high))? {
                    // A counter that is only assumed not to overflow would rank a loop that never ends.
                    let is_inside = old.interval().filter(|_| may_overflow).map_or(
                        true.into(),
                        |(least, most)| {
                            if rises {
                                new.below(most)
                            } else {
                                new.at_least(least + 1)
                            }
                        },
                    );
                    steady.push((origin, rises, is_certain(low.below(high) & is_inside)?));
                }
            }
        }
        let unchanged = before
            .variables
            .numbers
            .iter()
            .zip(&after.values.numbers)
            .map(|(old, new)| old.equals(*new));
        let may_stall = source == target
            && before.variables.arrays == after.values.arrays
            && !is_certain(!Formula::all(unchanged))?;
        Ok(Self {
            source,
            target,
            steady,
            may_stall,
        })
    }
}

fn position(cut: &Cut, origin: Origin) -> Option<usize> {
    cut.origins.iter().position(|other| *other == origin)
}

/// The nodes of the strongly connected parts, each before those that lead to it.
pub(super) fn components(edges: impl IntoIterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    tarjan_scc(&DiGraphMap::<usize, ()>::from_edges(edges))
}

/// Extends the rank of each node that `edges` touch. `turns` has those of them that lie on a cycle. Returns the
/// turns on the cycles that it cannot rank.
pub(super) fn rank<'t>(
    nodes: &[&Node],
    edges: impl IntoIterator<Item = (usize, usize)>,
    turns: &[&'t Turn],
    ranks: &mut [Vec<Rank>],
) -> Vec<&'t Turn> {
    let mut unranked = Vec::new();
    for (level, members) in (0..).zip(components(edges)) {
        members
            .iter()
            .for_each(|&member| ranks[member].push(Rank::Level(level)));
        let inside: Vec<_> = turns
            .iter()
            .copied()
            .filter(|turn| members.contains(&turn.source) && members.contains(&turn.target))
            .collect();
        let mut moving = inside
            .iter()
            .flat_map(|turn| &turn.steady)
            .filter(|(.., moves)| *moves);
        let is_steady = |origin, rises| {
            inside.iter().all(|turn| {
                turn.steady
                    .iter()
                    .any(|&(own, way, _)| (own, way) == (origin, rises))
            })
        };
        let Some(&progress @ (origin, rises, _)) =
            moving.find(|&&(origin, rises, _)| is_steady(origin, rises))
        else {
            unranked.extend(inside);
            continue;
        };
        for &member in &members {
            ranks[member].extend(position(&nodes[member].cut, origin).map(if rises {
                Rank::Rises
            } else {
                Rank::Falls
            }));
        }
        let rest: Vec<_> = inside
            .into_iter()
            .filter(|turn| !turn.steady.contains(&progress))
            .collect();
        unranked.extend(rank(
            nodes,
            rest.iter()
                .map(|turn| (turn.source, turn.target))
                .collect::<Vec<_>>(),
            &rest,
            ranks,
        ));
    }
    unranked
}
