//! The names that a certificate gives to a node and its variables.

use proofmark_checker::{Legend, Node, Product};
use proofmark_symbolic::{Kind, Origin, Role, Time};

pub(super) fn legend(product: &Product, order: usize, Node { state, cut }: &Node) -> Legend {
    let parameters = product.parameter_names();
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
