//! Decides whether the two programs hold the same list or tree, by walking both.

use proofmark_function::{Node, Shape};
use proofmark_ir::Scalar;
use proofmark_smt::Formula;

use super::state::{HeapState, Object, PROGRAMS, Value};

/// The walk so far. A method that returns true has found the same shape, and `equal` then says whether the numbers are
/// the same too.
pub(super) struct Matching<'s> {
    state: &'s HeapState,
    node: &'s Node,
    /// The objects that correspond, the reference's first.
    pub pairs: Vec<[usize; 2]>,
    pub equal: Formula,
    /// Whether a pair was reached twice.
    pub is_shared: bool,
    /// Whether the reference has a poison value. That matches any number.
    pub is_poisoned: bool,
}

impl<'s> Matching<'s> {
    pub fn new(state: &'s HeapState, node: &'s Node) -> Self {
        Self {
            state,
            node,
            pairs: Vec::new(),
            equal: true.into(),
            is_shared: false,
            is_poisoned: false,
        }
    }

    pub fn numbers(&mut self, values: [Value; 2]) -> bool {
        match values {
            [Value::Number(a, _), Value::Number(b, _)] => self.equal = self.equal & a.equals(b),
            [Value::Poison, Value::Poison | Value::Number(..)] => self.is_poisoned = true,
            _ => return false,
        }
        true
    }

    /// Matches the numbers of two nodes on the heap, and returns each of their links.
    pub fn nodes(&mut self, pair: [usize; 2]) -> Option<Vec<[Value; 2]>> {
        let (state, node) = (self.state, self.node);
        let [Object::Block(a), Object::Block(b)] =
            PROGRAMS.map(|side| &state.runs[side].objects[pair[side]])
        else {
            return None;
        };
        let read = |offset, ty| [a, b].map(|block| block.read(offset, ty));
        let are_alike = [a, b]
            .iter()
            .all(|it| it.is_on_heap && it.size >= node.size)
            && (node.fields.iter()).all(|field| self.numbers(read(field.offset, field.ty)));
        let links = node.links.iter().map(|it| read(it.offset, Scalar::Pointer));
        are_alike.then(|| links.collect())
    }

    /// Matches two whole lists or trees.
    pub fn structures(&mut self, roots: [Value; 2]) -> bool {
        self.below(roots, [Value::Null; 2])
    }

    /// `backs` are the back links that the first nodes of doubly linked lists must have.
    fn below(&mut self, roots: [Value; 2], backs: [Value; 2]) -> bool {
        let pair = match roots {
            [Value::Pointer(a, 0), Value::Pointer(b, 0)] => [a, b],
            _ => return roots == [Value::Null; 2],
        };
        if let Some(known) = (self.pairs.iter()).find(|it| it[0] == pair[0] || it[1] == pair[1]) {
            self.is_shared = true;
            return *known == pair;
        }
        self.pairs.push(pair);
        let (state, is_doubly) = (self.state, self.node.shape == Shape::Dlist);
        if let [Object::Summary(a), Object::Summary(b)] =
            PROGRAMS.map(|side| &state.runs[side].objects[pair[side]])
        {
            self.is_poisoned |= a.is_poisoned;
            return a.id == b.id
                && (!is_doubly || [a.back, b.back] == backs)
                && (a.hole.zip(b.hole))
                    .is_none_or(|holes| self.below(holes.into(), pair.map(Value::Last)));
        }
        self.nodes(pair).is_some_and(|links| {
            let children = &links[..self.node.children()];
            (!is_doubly || links[1] == backs) && children.iter().all(|&it| self.below(it, roots))
        })
    }
}
