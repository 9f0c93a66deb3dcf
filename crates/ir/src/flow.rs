//! Facts about a function's control flow.

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;
use petgraph::visit::{DfsEvent, depth_first_search};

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

/// Whether some path from instruction `start` of `block` reads `register` before it overwrites it.
pub fn is_live(function: &Function, block: BlockId, start: usize, register: Register) -> bool {
    let reads = |expr: &Expr| {
        let mut found = false;
        expr.walk(&mut |part| {
            found |= matches!(part, Expr::Register(read, _) if *read == register)
        });
        found
    };
    let mut seen = vec![false; function.blocks.len()];
    let mut pending = vec![(block, start)];
    'paths: while let Some((block, start)) = pending.pop() {
        let block = &function.blocks[block.index()];
        for instruction in &block.instructions[start..] {
            if instruction.operands().into_iter().any(reads) {
                return true;
            }
            if instruction.target() == Some(register) {
                continue 'paths;
            }
        }
        if block.exit.operand().is_some_and(reads) {
            return true;
        }
        for next in block.exit.successors() {
            if !std::mem::replace(&mut seen[next.index()], true) {
                pending.push((next, 0));
            }
        }
    }
    false
}
