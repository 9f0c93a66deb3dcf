//! Control-flow analyses: loops, recursion and liveness.

mod nesting;

use petgraph::algo::{dominators, tarjan_scc};
use petgraph::graph::DiGraph;
use petgraph::visit::{DfsEvent, depth_first_search};
use rustc_hash::FxHashSet;

use crate::{
    BlockId, Callee, Expr, Function, FunctionId, Instruction, Library, Program, Register, SlotId,
};
pub use nesting::Nesting;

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

/// Whether each block is a loop head. Every cycle passes through a loop head or a `removed` block.
pub fn loop_heads(function: &Function, removed: &[bool]) -> Vec<bool> {
    let (graph, mut heads) = (graph(function, removed), vec![false; removed.len()]);
    depth_first_search(&graph, graph.node_indices(), |event| {
        if let DfsEvent::BackEdge(_, head) = event {
            heads[head.index()] = true;
        }
    });
    heads
}

/// The strongly connected components that contain a cycle, ignoring the `removed` blocks.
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

/// The immediate post-dominator of each block: the first block that all paths from it pass through. `None` if some
/// may leave the function first.
pub fn post_dominators(function: &Function) -> Vec<Option<BlockId>> {
    let mut graph = graph(function, &vec![false; function.blocks.len()]);
    let (blocks, end) = (Vec::from_iter(graph.node_indices()), graph.add_node(()));
    for (&node, block) in blocks.iter().zip(&function.blocks) {
        if block.exit.successors().is_empty() {
            graph.add_edge(node, end, ());
        }
    }
    graph.reverse();
    let dominators = dominators::simple_fast(&graph, end);
    let of = |node| {
        let dominator = dominators.immediate_dominator(node).filter(|&it| it != end);
        dominator.map(|dominator| BlockId::new(dominator.index()))
    };
    blocks.into_iter().map(of).collect()
}

/// Whether each function may call itself, directly or indirectly.
pub fn recursive(program: &Program) -> Vec<bool> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = program
        .functions
        .iter()
        .map(|_| graph.add_node(()))
        .collect();
    for (&caller, function) in nodes.iter().zip(&program.functions) {
        function.walk(&mut |expr| {
            if let Expr::Function(Callee::Defined(callee)) = expr {
                graph.update_edge(caller, nodes[callee.index()], ());
            }
        });
    }
    let mut recursive = vec![false; nodes.len()];
    for set in tarjan_scc(&graph) {
        set.iter().for_each(|node| {
            recursive[node.index()] = set.len() > 1 || graph.contains_edge(*node, *node)
        });
    }
    recursive
}

/// The functions that a run from `entry` may enter.
pub fn reachable(program: &Program, entry: FunctionId) -> FxHashSet<FunctionId> {
    let named = |expr: &Expr, pending: &mut Vec<_>| {
        if let Expr::Function(Callee::Defined(id)) = expr {
            pending.push(*id);
        }
    };
    let (mut reached, mut pending) = (FxHashSet::default(), vec![entry]);
    for (.., value) in program.globals.iter().flat_map(|global| &global.values) {
        value.walk(&mut |expr| named(expr, &mut pending));
    }
    while let Some(id) = pending.pop() {
        if reached.insert(id) {
            program
                .function(id)
                .walk(&mut |expr| named(expr, &mut pending));
        }
    }
    reached
}

/// A register, or a scalar slot whose address is passed only to `scanf`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Local {
    Register(Register),
    Slot(SlotId),
}

/// Liveness analysis: a local is live if some path may read it before overwriting it. A `scanf`
/// whose result is unused is assumed to succeed.
pub struct Liveness {
    /// The live locals at the start of each block.
    at_start: Vec<FxHashSet<Local>>,
    /// The slots that do not qualify as a [`Local`], and are treated as always live.
    others: FxHashSet<Local>,
}

/// The slots that an instruction writes directly, by a store or through `scanf`.
fn written_slots(instruction: &Instruction) -> Vec<SlotId> {
    let addresses = match instruction {
        Instruction::Store { address, .. } => vec![address],
        Instruction::Call(call)
            if matches!(call.callee, Expr::Function(Callee::Library(Library::Scanf))) =>
        {
            call.arguments
                .iter()
                .map(|argument| &argument.value)
                .collect()
        }
        _ => Vec::new(),
    };
    addresses
        .into_iter()
        .filter_map(|address| {
            if let Expr::Slot(slot) = address {
                Some(*slot)
            } else {
                None
            }
        })
        .collect()
}

fn read_local(expr: &Expr) -> Option<Local> {
    match expr {
        Expr::Register(register, _) => Some(Local::Register(*register)),
        Expr::Load { address, .. } if let Expr::Slot(slot) = **address => Some(Local::Slot(slot)),
        _ => None,
    }
}

/// Whether each slot is used other than as a scalar that is read and written directly.
pub(crate) fn escaping_slots(function: &Function) -> Vec<bool> {
    // Count the uses of each slot other than direct reads and writes.
    let mut escapes: Vec<_> = function
        .slots
        .iter()
        .map(|slot| i64::from(slot.ty.scalar().is_none()))
        .collect();
    function.walk(&mut |expr| match (expr, read_local(expr)) {
        (Expr::Slot(slot), _) => escapes[slot.index()] += 1,
        (_, Some(Local::Slot(slot))) => escapes[slot.index()] -= 1,
        _ => {}
    });
    function
        .instructions()
        .flat_map(written_slots)
        .for_each(|slot| escapes[slot.index()] -= 1);
    escapes.into_iter().map(|count| count > 0).collect()
}

impl Liveness {
    pub fn of(function: &Function) -> Self {
        let escapes = escaping_slots(function);
        let mut liveness = Self {
            at_start: vec![FxHashSet::default(); function.blocks.len()],
            others: (0..escapes.len())
                .filter(|&slot| escapes[slot])
                .map(|slot| Local::Slot(SlotId::new(slot)))
                .collect(),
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

    /// The locals that are live before instruction `next` of `block`.
    pub fn before(&self, function: &Function, block: BlockId, next: usize) -> FxHashSet<Local> {
        let block = &function.blocks[block.index()];
        let successors = block.exit.successors();
        let mut live: FxHashSet<_> = successors
            .iter()
            .flat_map(|next| &self.at_start[next.index()])
            .copied()
            .collect();
        block
            .exit
            .operand()
            .inspect(|operand| operand.walk(&mut |part| live.extend(read_local(part))));
        for instruction in block.instructions[next..].iter().rev() {
            match instruction.target() {
                Some(register) => _ = live.remove(&Local::Register(register)),
                None => written_slots(instruction)
                    .into_iter()
                    .for_each(|slot| _ = live.remove(&Local::Slot(slot))),
            }
            for operand in instruction.operands() {
                operand.walk(&mut |part| live.extend(read_local(part)));
            }
        }
        live.extend(&self.others);
        live
    }
}

impl Function {
    /// Whether the function may use the argument at `position`.
    pub fn uses_argument(&self, position: usize) -> bool {
        self.parameters.get(position).is_some_and(|register| {
            Liveness::of(self).at_start[0].contains(&Local::Register(*register))
        })
    }
}
