//! The control-flow graph of a program, without the blocks that only reflect how it was spelled.
//!
//! Empty blocks are bypassed and straight runs are joined, which makes a `for` equal to its `while`.

use proofmark_ir::{Function, Program};
use serde::{Deserialize, Serialize};

use super::contents::Contents;

/// Matching takes cubic time. Later blocks count only towards a graph's size.
const MAX_NODES: usize = 300;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Graph {
    pub(super) nodes: Vec<Node>,
    /// The number of blocks, with those that were cut off.
    pub(super) size: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Node {
    pub contents: Contents,
    pub before: Vec<usize>,
    pub after: Vec<usize>,
}

impl Graph {
    pub fn of(program: &Program) -> Self {
        Self::of_functions(&program.functions)
    }

    pub fn of_functions<'a>(functions: impl IntoIterator<Item = &'a Function>) -> Self {
        let mut graph = Self::default();
        functions
            .into_iter()
            .for_each(|function| graph.add(function));
        graph.size = graph.nodes.len();
        graph.nodes.truncate(MAX_NODES);
        for from in 0..graph.nodes.len() {
            graph.nodes[from].after.retain(|&to| to < MAX_NODES);
            for to in graph.nodes[from].after.clone() {
                graph.nodes[to].before.push(from);
            }
        }
        graph
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    fn add(&mut self, function: &Function) {
        let node = |block| Node {
            contents: Contents::of(block, function),
            before: Vec::new(),
            after: block
                .exit
                .successors()
                .iter()
                .map(|next| next.index())
                .collect(),
        };
        let mut blocks: Vec<_> = function.blocks.iter().map(node).collect();
        let landing = landings(&blocks);
        for block in &mut blocks {
            block
                .after
                .iter_mut()
                .for_each(|next| *next = landing[*next]);
            block.after.dedup();
        }
        let Some(&entry) = landing.first() else {
            return;
        };
        let mut ways_in = vec![0; blocks.len()];
        ways_in[entry] = 1;
        let kept = blocks
            .iter()
            .enumerate()
            .filter(|&(at, _)| landing[at] == at);
        kept.flat_map(|(_, block)| &block.after)
            .for_each(|&next| ways_in[next] += 1);

        // Breadth first, a block gets its number when it is first met.
        let first = self.nodes.len();
        let mut numbers = vec![None; blocks.len()];
        let mut met = vec![entry];
        numbers[entry] = Some(first);
        while let Some(&at) = met.get(self.nodes.len() - first) {
            let mut node = std::mem::take(&mut blocks[at]);
            while let [next] = node.after[..]
                && ways_in[next] == 1
            {
                let next = std::mem::take(&mut blocks[next]);
                node.contents.absorb(next.contents);
                node.after = next.after;
            }
            for next in &mut node.after {
                *next = *numbers[*next].get_or_insert_with(|| {
                    met.push(*next);
                    first + met.len() - 1
                });
            }
            self.nodes.push(node);
        }
    }
}

/// For each block, the first one from there on that does something. An empty loop keeps one block.
fn landings(blocks: &[Node]) -> Vec<usize> {
    let mut landing = vec![None; blocks.len()];
    for start in 0..blocks.len() {
        let (mut path, mut at) = (Vec::new(), start);
        while landing[at].is_none() {
            landing[at] = Some(at);
            path.push(at);
            if let ([next], true) = (&blocks[at].after[..], blocks[at].contents.is_empty()) {
                at = *next;
            }
        }
        path.into_iter()
            .for_each(|passed| landing[passed] = landing[at]);
    }
    landing.into_iter().flatten().collect()
}
