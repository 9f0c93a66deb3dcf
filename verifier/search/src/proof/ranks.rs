//! Ranking functions, which show that the submission cannot take steps alone for ever.
//!
//! In each strongly connected component of the graph of such steps, some variable must move in one
//! direction on some steps, and never in the other. The steps that may leave it unchanged are then
//! ranked in the same way, which gives a lexicographic rank.

use std::collections::BTreeSet;
use std::rc::Rc;

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use proofmark_product::{
    Arrival, Invariant, Node, Product, Rank, Rejection, Schedule, State, edges,
};
use proofmark_smt::{Answer, Formula, Solver};
use proofmark_symbolic::{Cut, Kind, Origin, Path, UbPolicy};

/// A node of the product, with an invariant that is already inductive.
pub(super) struct CutPoint<'a, 'c> {
    pub node: &'a Node<'c>,
    pub invariant: &'a Rc<Invariant>,
    /// The cut points that the submission reaches from here by a step of its own.
    pub alone: &'a BTreeSet<usize>,
}

/// Finds a rank for each cut point, or `None` if termination has to be assumed. It is assumed only
/// for loops that show no sign of hanging, and that sample runs `always_leave`.
pub(super) fn find<'c>(
    product: &'c Product,
    schedule: &Schedule,
    cut_points: &[CutPoint<'_, 'c>],
    solver: &mut Solver,
    always_leave: impl Fn(&State<'c>) -> bool,
) -> Result<Option<Vec<Vec<Rank>>>, Rejection> {
    let alone: Vec<_> = cut_points
        .iter()
        .enumerate()
        .flat_map(|(source, cut_point)| cut_point.alone.iter().map(move |&target| (source, target)))
        .collect();
    let mut steps = Vec::new();
    for members in components(alone.iter().copied()) {
        for &source in members
            .iter()
            .filter(|&&member| members.len() > 1 || alone.contains(&(member, member)))
        {
            let CutPoint {
                node, invariant, ..
            } = cut_points[source];
            edges(
                product,
                schedule,
                Some((node, invariant)),
                solver,
                &mut |path, arrival| {
                    if let Some(Arrival {
                        node: reached,
                        reference_moved: false,
                    }) = arrival
                        && let Some(&target) = members
                            .iter()
                            .find(|&&member| cut_points[member].node.state == reached.state)
                    {
                        steps.push(ProductStep::new(
                            path,
                            [source, target],
                            [&node.cut, &reached.cut],
                        )?);
                    }
                    Ok(())
                },
            )?;
        }
    }
    let mut found = vec![Vec::new(); cut_points.len()];
    let nodes: Vec<_> = cut_points.iter().map(|cut_point| cut_point.node).collect();
    let unranked = rank(&nodes, alone, &steps.iter().collect::<Vec<_>>(), &mut found);
    let is_doubtful = |step: &&ProductStep| {
        let cut_point = &cut_points[step.source];
        step.may_stall || !always_leave(&cut_point.node.state)
    };
    if unranked.iter().any(is_doubtful) {
        return Err(Rejection::MAY_NOT_END);
    }
    Ok(unranked.is_empty().then_some(found))
}

/// One path on which the submission moves alone.
struct ProductStep {
    source: usize,
    target: usize,
    /// Each variable that is monotonic on the path, with its direction (`true` if it never falls)
    /// and whether it changes strictly.
    steady: Vec<(Origin, bool, bool)>,
    /// Whether the step can end in exactly the state in which it began.
    may_stall: bool,
}

impl ProductStep {
    fn new(
        path: &mut Path,
        [source, target]: [usize; 2],
        [before, after]: [&Cut; 2],
    ) -> Result<Self, Rejection> {
        let mut is_certain =
            |claim: Formula| path.check(!claim).map(|answer| answer == Answer::Unsat);
        let mut steady = Vec::new();
        for (number, &origin) in before.origins.iter().enumerate() {
            let old = before.variables.numbers[number];
            let is_usable = origin.owner == Some(UbPolicy::Avoid)
                && before.kinds[number] == Kind::Integer
                && old.interval().is_some();
            let Some(new) = after
                .position(origin)
                .filter(|_| is_usable)
                .map(|number| after.values.numbers[number])
            else {
                continue;
            };
            for (rises, low, high) in [(true, old, new), (false, new, old)] {
                if is_certain(low.at_most(high))? {
                    steady.push((origin, rises, is_certain(low.below(high))?));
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

/// The strongly connected components, in reverse topological order.
fn components(edges: impl IntoIterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    tarjan_scc(&DiGraphMap::<usize, ()>::from_edges(edges))
}

/// Extends the rank of each node that `edges` touch. `steps` holds those edges that lie on a cycle.
/// Returns the steps on the cycles that it cannot rank.
fn rank<'t>(
    nodes: &[&Node],
    edges: impl IntoIterator<Item = (usize, usize)>,
    steps: &[&'t ProductStep],
    ranks: &mut [Vec<Rank>],
) -> Vec<&'t ProductStep> {
    let mut unranked = Vec::new();
    for (level, members) in (0..).zip(components(edges)) {
        members
            .iter()
            .for_each(|&member| ranks[member].push(Rank::Level(level)));
        let inside: Vec<_> = steps
            .iter()
            .copied()
            .filter(|step| members.contains(&step.source) && members.contains(&step.target))
            .collect();
        let mut moving = inside
            .iter()
            .flat_map(|step| &step.steady)
            .filter(|(.., moves)| *moves);
        let is_steady = |origin, rises| {
            inside.iter().all(|step| {
                step.steady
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
            ranks[member].extend(nodes[member].cut.position(origin).map(if rises {
                Rank::Rises
            } else {
                Rank::Falls
            }));
        }
        let rest: Vec<_> = inside
            .into_iter()
            .filter(|step| !step.steady.contains(&progress))
            .collect();
        unranked.extend(rank(
            nodes,
            rest.iter()
                .map(|step| (step.source, step.target))
                .collect::<Vec<_>>(),
            &rest,
            ranks,
        ));
    }
    unranked
}
