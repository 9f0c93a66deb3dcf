//! A program's functions and loops as a reader would count them, for hints and families.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use crate::source::{Role, Statement, Token, retained, roots};

pub(crate) struct Outline<'a> {
    pub statements: Vec<Statement<'a>>,
    /// For each statement, the position of its function.
    pub roots: Vec<usize>,
    /// The position of each function, by its name.
    pub functions: FxHashMap<Token<'a>, usize>,
    /// For each statement, how deep loops nest from it inwards, with those in the functions that it calls.
    pub heights: Vec<usize>,
    /// The loops that run inside no other.
    pub nests: Vec<usize>,
    /// The first function that calls itself, perhaps through others.
    pub recursive: Option<usize>,
}

impl<'a> Outline<'a> {
    /// A function assignment is read without its `main`.
    pub fn of(statements: Vec<Statement<'a>>, with_main: bool) -> Self {
        let is_kept = |root: usize| with_main || statements[root].name != Some(b"main");
        let keep: Vec<_> = roots(&statements).into_iter().map(is_kept).collect();
        let statements = retained(statements, &keep);
        let defined = statements
            .iter()
            .zip(0..)
            .filter(|(it, _)| it.role == Role::Function);
        let mut outline = Self {
            functions: defined
                .filter_map(|(function, at)| Some((function.name?, at)))
                .collect(),
            roots: roots(&statements),
            heights: vec![0; statements.len()],
            nests: Vec::new(),
            recursive: None,
            statements,
        };
        outline.follow_calls();
        outline
    }

    /// The program's own functions that this statement calls.
    pub fn callees(&self, at: usize) -> impl Iterator<Item = usize> {
        self.statements[at]
            .calls()
            .filter_map(|name| self.functions.get(name).copied())
    }

    pub fn positions(&self, role: Role) -> impl Iterator<Item = usize> {
        (0..self.statements.len()).filter(move |&at| self.statements[at].role == role)
    }

    pub fn count(&self, role: Role) -> usize {
        self.positions(role).count()
    }

    pub fn ancestors(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.statements[at].parent, |&at| self.statements[at].parent)
    }

    /// Whether it has an array of given values.
    pub fn has_table(&self) -> bool {
        self.statements.windows(2).any(|pair| {
            let is_array = pair[0].role == Role::Declaration && pair[0].has(b"[");
            is_array && matches!(pair[1].tokens[..], [_, b"=", b"{", _, b",", _, b",", ..])
        })
    }

    /// Works on the graph in which a statement leads to its children and to the functions that it calls.
    fn follow_calls(&mut self) {
        let mut graph = DiGraph::<(), ()>::new();
        let nodes: Vec<_> = self.statements.iter().map(|_| graph.add_node(())).collect();
        for (at, statement) in self.statements.iter().enumerate() {
            graph.extend_with_edges(statement.parent.map(|parent| (nodes[parent], nodes[at])));
            graph.extend_with_edges(self.callees(at).map(|callee| (nodes[at], nodes[callee])));
        }
        let inner = |at: usize| graph.neighbors(nodes[at]).map(NodeIndex::index);
        let is_loop = |at: usize| self.statements[at].role == Role::Loop;
        // Order the statements so that inner ones come first. Within a cycle, children come before
        // their parents.
        let mut order = Vec::new();
        for mut cycle in kosaraju_scc(&graph) {
            cycle.sort_unstable();
            if let [first, _, ..] = cycle[..] {
                self.recursive = Some(first.index().min(self.recursive.unwrap_or(usize::MAX)));
            }
            order.extend(cycle.into_iter().rev().map(NodeIndex::index));
        }
        for &at in &order {
            let inside = inner(at).map(|inner| self.heights[inner]).max();
            self.heights[at] = usize::from(is_loop(at)) + inside.unwrap_or(0);
        }
        let mut is_repeated = vec![false; order.len()];
        for &at in order.iter().rev() {
            if is_repeated[at] || is_loop(at) {
                inner(at).for_each(|inner| is_repeated[inner] = true);
                self.nests.extend((!is_repeated[at]).then_some(at));
            }
        }
        self.nests.sort_unstable();
    }
}
