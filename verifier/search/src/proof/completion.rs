//! Completes inductive invariants to an alignment, whichever search found them. It adds bounds that
//! rule out overflow, the ranks, and readable names.

use proofmark_checker::Alignment;
use proofmark_product::{Invariant, Legend, Node, Product, Rejection, Schedule, State};
use proofmark_smt::Solver;
use proofmark_symbolic::{Kind, Origin, Role, Time};

use super::bounds;
use super::ranks::{self, CutPoint};

/// If overflow cannot be ruled out, the alignment gets no ranks, since the checker will accept it
/// only as a bounded result.
pub(super) fn complete<'c>(
    product: &'c Product,
    schedule: &Schedule,
    cut_points: &[CutPoint<'_, 'c>],
    may_overflow: bool,
    solver: &mut Solver,
    always_leave: impl Fn(&State<'c>) -> bool,
) -> Result<Alignment, Rejection> {
    let given = || {
        cut_points
            .iter()
            .map(|cut_point| cut_point.invariant.clone())
            .collect()
    };
    let invariants = match may_overflow {
        true => bounds::rule_out_overflow(product, schedule, cut_points, solver),
        false => Some(given()),
    };
    let Some(invariants) = invariants else {
        let unranked = (cut_points.iter())
            .map(|cut_point| (cut_point.node, Invariant::clone(cut_point.invariant)));
        return Ok(named(product, schedule, unranked, false));
    };
    let cut_points: Vec<_> = (cut_points.iter().zip(&invariants))
        .map(|(cut_point, invariant)| CutPoint {
            invariant,
            ..*cut_point
        })
        .collect();
    let ranks = ranks::find(product, schedule, &cut_points, solver, always_leave)?;
    let ranked = cut_points.iter().enumerate().map(|(number, cut_point)| {
        let rank = ranks
            .as_ref()
            .map_or(Vec::new(), |ranks| ranks[number].clone());
        (
            cut_point.node,
            Invariant {
                rank,
                ..Invariant::clone(cut_point.invariant)
            },
        )
    });
    Ok(named(product, schedule, ranked, ranks.is_some()))
}

/// Builds the alignment from finished invariants, and adds their readable names.
pub(super) fn named<'n, 'c: 'n>(
    product: &Product,
    schedule: &Schedule,
    invariants: impl Iterator<Item = (&'n Node<'c>, Invariant)>,
    is_ranked: bool,
) -> Alignment {
    let named = invariants.enumerate().map(|(order, (node, invariant))| {
        let legend = legend(product, order, node);
        (
            node.name(),
            Invariant {
                legend,
                ..invariant
            },
        )
    });
    Alignment {
        spacing: product.spacing(),
        schedule: schedule.clone(),
        invariants: named.collect(),
        is_ranked,
    }
}

fn legend(product: &Product, order: usize, Node { state, cut }: &Node) -> Legend {
    let parameters = state.argument_names(product.parameter_names());
    let numbers = || 0..cut.kinds.len();
    let is_internal = |role| matches!(role, Role::Grammar(_) | Role::Position);
    let threads = state.threads.iter();
    let unnamed = Legend {
        order,
        lines: threads
            .map(|thread| thread.line().map(|line| line.number))
            .collect(),
        is_of_property: product.task().property.is_some(),
        internal: numbers()
            .filter(|&number| is_internal(cut.origins[number].role))
            .collect(),
        floats: numbers()
            .filter(|&number| cut.kinds[number] == Kind::Float)
            .collect(),
        ..Legend::default()
    };
    let name = |origin: &Origin| {
        let name = state.threads[origin.run].name(origin.role, &parameters);
        let name = match origin.owner {
            Some(_) => format!("{}.{name}", unnamed.run(origin.run)),
            None => name,
        };
        match origin.time {
            Time::Now => name,
            Time::Entered => format!("before_loop({name})"),
            Time::Left => format!("after_loop({name})"),
        }
    };
    Legend {
        numbers: cut.origins.iter().map(name).collect(),
        arrays: cut
            .extents
            .iter()
            .map(|extent| name(&extent.origin))
            .collect(),
        ..unnamed
    }
}
