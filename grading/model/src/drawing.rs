//! The lists and trees of one call, as a witness shows them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drawing {
    /// Whether every link leads to a child. In a list only the first does.
    pub is_tree: bool,
    pub before: Heap,
    pub after: Heap,
    /// When the `after` heap was captured, such as "at the fault".
    pub moment: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Heap {
    pub variables: Vec<Arrow>,
    pub nodes: Vec<HeapNode>,
    /// How many more nodes there are.
    pub omitted: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeapNode {
    /// The name is `#1` for the first of the arguments, `new#1` for the first that was allocated,
    /// or a variable's name.
    pub name: String,
    pub is_freed: bool,
    /// The data fields as text, such as `data = 3`.
    pub fields: Vec<String>,
    pub links: Vec<Arrow>,
}

/// A pointer, by the name of its variable or field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrow {
    pub name: String,
    /// A node's name, [`Arrow::NULL`], an address such as `&head` or `&#2->next`, or `?`.
    pub to: String,
}

impl Arrow {
    pub const NULL: &str = "NULL";
}

impl Heap {
    /// The position of the node that a pointer leads to.
    pub fn target(&self, arrow: &Arrow) -> Option<usize> {
        self.nodes.iter().position(|node| node.name == arrow.to)
    }
}
