//! Shows that every run ends, from how nodes move between the positions of the abstract heaps.
//!
//! An infinite run eventually stays within one strongly connected component of the graph of steps. There, two kinds of
//! step can happen only finitely often.
//!
//! The first kind moves a node to a position from which it never returns. That uses up a node, and there are finitely
//! many, unless the component's own steps allocate more. The second kind raises a variable that no step lowers, or
//! lowers one that no step raises. The variable's type bounds how often that can happen.
//!
//! Such steps are removed, and the argument is repeated on the rest. Every run ends if no cycle is left.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::Dfs;
use proofmark_shape::{Flow, Relation, Trends};
use proofmark_smt::Budget;
use rustc_hash::{FxHashMap, FxHashSet};

/// One step between two states. The step into a recursive call stands for a call that never returns.
pub(super) struct Move {
    pub from: usize,
    pub to: usize,
    pub flow: Flow,
    pub trends: Trends,
}

#[derive(Default)]
pub(super) struct StepGraph {
    /// The number of positions in each state.
    pub positions: Vec<usize>,
    pub moves: Vec<Move>,
}

fn graph(size: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    (0..size).for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(
        edges
            .into_iter()
            .map(|(from, to)| (NodeIndex::new(from), NodeIndex::new(to))),
    );
    graph
}

/// The number of each node's strongly connected component.
fn components(graph: &DiGraph<(), ()>) -> Vec<usize> {
    let mut numbers = vec![0; graph.node_count()];
    for (number, component) in kosaraju_scc(graph).into_iter().enumerate() {
        component
            .into_iter()
            .for_each(|node| numbers[node.index()] = number);
    }
    numbers
}

impl StepGraph {
    pub fn all_runs_end(&self, budget: &Budget) -> bool {
        let mut pending = vec![self.moves.iter().collect::<Vec<_>>()];
        while let Some(moves) = pending.pop() {
            let component = components(&graph(
                self.positions.len(),
                moves.iter().map(|step| (step.from, step.to)),
            ));
            let mut cycles: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for step in moves
                .into_iter()
                .filter(|step| component[step.from] == component[step.to])
            {
                cycles.entry(component[step.from]).or_default().push(step);
            }
            for mut cycle in cycles.into_values() {
                let count = cycle.len();
                self.drop_steps_that_use_up_a_node(&mut cycle, budget);
                if cycle.len() == count {
                    drop_monotonic_steps(&mut cycle);
                }
                if cycle.len() == count || budget.left() == 0 {
                    return false;
                }
                pending.push(cycle);
            }
        }
        true
    }

    fn drop_steps_that_use_up_a_node(&self, cycle: &mut Vec<&Move>, budget: &Budget) {
        // New nodes come from position 0.
        let (mut first, mut size) = (FxHashMap::default(), 1);
        for step in cycle.iter() {
            first.entry(step.from).or_insert_with(|| {
                size += self.positions[step.from];
                size - self.positions[step.from]
            });
        }
        let mut edges = FxHashSet::default();
        for step in cycle.iter() {
            for (to, (sources, is_new)) in (first[&step.to]..).zip(&step.flow.into) {
                let start = first[&step.from];
                edges.extend(
                    sources
                        .iter()
                        .map(|from| (start + from, to))
                        .chain(is_new.then_some((0, to))),
                );
            }
        }
        budget.charge((self.positions.len() + size + edges.len()) as u64 / 8);
        let graph = graph(size, edges);
        let (component, mut fed) = (components(&graph), Dfs::new(&graph, NodeIndex::new(0)));
        while fed.next(&graph).is_some() {}
        cycle.retain(|step| {
            !step.flow.moves.iter().any(|(sources, targets)| {
                sources
                    .iter()
                    .map(|from| first[&step.from] + from)
                    .all(|from| {
                        !fed.discovered.contains(from)
                            && targets
                                .iter()
                                .all(|to| component[from] != component[first[&step.to] + to])
                    })
            })
        });
    }
}

fn drop_monotonic_steps(cycle: &mut Vec<&Move>) {
    for (variable, _) in cycle[0].trends.clone() {
        let trend = |step: &Move| {
            let known = step.trends.iter().find(|(own, _)| *own == variable);
            known.map_or(Relation::ANY, |&(_, trend)| trend)
        };
        for one_way in [Relation::AT_MOST, Relation::AT_LEAST] {
            if cycle.iter().all(|step| trend(step).implies(one_way)) {
                cycle.retain(|step| !trend(step).implies(Relation::UNEQUAL));
            }
        }
    }
}
