//! Facts about a function's control flow.

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;
use petgraph::visit::{DfsEvent, depth_first_search};
use rustc_hash::FxHashSet;

use crate::{BlockId, Expr, Function, Register};

/// The graph without the edges that leave a `removed` block.
fn graph(function: &Function, removed: &[bool]) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    let nodes: Vec<_> = function.blocks.iter().map(|_| graph.add_node(())).collect();
    for (index, block) in function
        .blocks
        .iter()
        .enumerate()
        .filter(|(index, _)| !removed[*index])
    {
        graph.extend_with_edges(
            block
                .exit
                .successors()
                .into_iter()
                .map(|next| (nodes[index], nodes[next.index()])),
        );
    }
    graph
}

/// Whether each block heads a loop. Every cycle passes through a block that does, or through a `removed` one.
pub fn loop_heads(function: &Function, removed: &[bool]) -> Vec<bool> {
    let (graph, mut heads) = (graph(function, removed), vec![false; removed.len()]);
    depth_first_search(&graph, graph.node_indices(), |event| {
        if let DfsEvent::BackEdge(_, head) = event {
            heads[head.index()] = true;
        }
    });
    heads
}

/// The largest sets of blocks that lie on cycles with each other, without passing a `removed` one.
pub fn cycles(function: &Function, removed: &[bool]) -> Vec<Vec<BlockId>> {
    let graph = graph(function, removed);
    let cyclic = tarjan_scc(&graph)
        .into_iter()
        .filter(|set| set.len() > 1 || graph.contains_edge(set[0], set[0]));
    cyclic
        .map(|set| {
            set.into_iter()
                .map(|node| BlockId::new(node.index()))
                .collect()
        })
        .collect()
}

/// Which registers some path may still read before it overwrites them.
pub struct Liveness {
    /// At the start of each block.
    at_start: Vec<FxHashSet<Register>>,
}

impl Liveness {
    pub fn of(function: &Function) -> Self {
        let mut liveness = Self {
            at_start: vec![FxHashSet::default(); function.blocks.len()],
        };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for block in (0..function.blocks.len()).rev() {
                let live = liveness.before(function, BlockId::new(block), 0);
                changed |= live.len() != liveness.at_start[block].len();
                liveness.at_start[block] = live;
            }
        }
        liveness
    }

    /// Those that are live before instruction `next` of `block`.
    pub fn before(&self, function: &Function, block: BlockId, next: usize) -> FxHashSet<Register> {
        let block = &function.blocks[block.index()];
        let successors = block.exit.successors();
        let mut live: FxHashSet<_> = successors
            .iter()
            .flat_map(|next| &self.at_start[next.index()])
            .copied()
            .collect();
        let instructions = block.instructions[next..]
            .iter()
            .rev()
            .map(|each| (each.target(), each.operands()));
        for (target, operands) in [(None, Vec::from_iter(block.exit.operand()))]
            .into_iter()
            .chain(instructions)
        {
            target.inspect(|overwritten| _ = live.remove(overwritten));
            for operand in operands {
                operand.walk(&mut |part| {
                    live.extend(if let Expr::Register(read, _) = part {
                        Some(read)
                    } else {
                        None
                    })
                });
            }
        }
        live
    }
}

impl Function {
    /// Whether the function may use the argument at `position`.
    pub fn uses_argument(&self, position: usize) -> bool {
        self.parameters
            .get(position)
            .is_some_and(|register| Liveness::of(self).at_start[0].contains(register))
    }
}
