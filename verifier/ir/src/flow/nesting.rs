//! An order of a function's blocks that keeps each loop together (Bourdoncle's weak topological order).

use super::{graph, tarjan_scc};
use crate::{BlockId, Function};

pub struct Nesting {
    ranks: Vec<usize>,
    /// For the head of a loop, the rank that follows those of all its blocks.
    ends: Vec<usize>,
    /// The head of the innermost loop around each block.
    loops: Vec<Option<BlockId>>,
    predecessors: Vec<Vec<BlockId>>,
}

impl Nesting {
    pub fn of(function: &Function) -> Self {
        let count = function.blocks.len();
        let mut nesting = Self {
            ranks: vec![0; count],
            ends: vec![0; count],
            loops: vec![None; count],
            predecessors: vec![Vec::new(); count],
        };
        for (index, block) in function.blocks.iter().enumerate() {
            for next in block.exit.successors() {
                nesting.predecessors[next.index()].push(BlockId::new(index));
            }
        }
        nesting.arrange(function, &vec![false; count], None, &mut 0);
        nesting
    }

    /// Ranks the blocks that are not `outside`, which lie in the loop of `head`.
    fn arrange(
        &mut self,
        function: &Function,
        outside: &[bool],
        head: Option<BlockId>,
        rank: &mut usize,
    ) {
        let graph = graph(function, outside);
        for component in tarjan_scc(&graph).into_iter().rev() {
            let mut rest = vec![true; outside.len()];
            component.iter().for_each(|node| rest[node.index()] = false);
            let is_entry = |block: &usize| {
                *block == 0 || self.predecessors[*block].iter().any(|it| rest[it.index()])
            };
            let entry = component.iter().map(|it| it.index()).filter(is_entry).min();
            let first = entry.unwrap_or(component[0].index());
            if outside[first] {
                continue;
            }
            *rank += 1;
            (self.ranks[first], self.loops[first]) = (*rank, head);
            if component.len() > 1 || graph.contains_edge(component[0], component[0]) {
                (rest[first], self.loops[first]) = (true, Some(BlockId::new(first)));
                self.arrange(function, &rest, Some(BlockId::new(first)), rank);
                *rank += 1;
                self.ends[first] = *rank;
            }
        }
    }

    /// The place of a block in the order. A head that was reached from inside its loop comes after the loop's body.
    pub fn rank(&self, block: BlockId, has_looped: bool) -> usize {
        (if has_looped { &self.ends } else { &self.ranks })[block.index()]
    }

    pub fn is_back_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.ranks[to.index()] <= self.ranks[from.index()]
    }

    pub fn is_join(&self, block: BlockId) -> bool {
        self.predecessors[block.index()].len() > 1
    }

    /// The head of the innermost loop around `from`, if `to` lies outside that loop.
    pub fn loop_left_by(&self, from: BlockId, to: BlockId) -> Option<BlockId> {
        let body = |head: &BlockId| self.ranks[head.index()]..self.ends[head.index()];
        self.loops[from.index()].filter(|head| !body(head).contains(&self.ranks[to.index()]))
    }
}
