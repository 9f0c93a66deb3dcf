//! The heap of a witness, for a terminal and for the page.

mod figure;
mod text;

use proofmark_model::{Arrow, Heap, HeapNode};

pub(crate) use figure::figures;
pub use text::heap_text;

/// The links that lead to a node's children.
fn children(node: &HeapNode, is_tree: bool) -> &[Arrow] {
    &node.links[..node.links.len().min(if is_tree { 2 } else { 1 })]
}

/// The indices of all nodes, starting with those that no child link points to.
fn heads_first(heap: &Heap, is_tree: bool) -> Vec<usize> {
    let links = heap.nodes.iter().flat_map(|node| children(node, is_tree));
    let targets: Vec<_> = links.filter_map(|link| heap.target(link)).collect();
    let mut order: Vec<_> = (0..heap.nodes.len()).collect();
    order.sort_by_key(|index| targets.contains(index));
    order
}
