//! Arguments as typed values.

use proofmark_ir::Scalar;

use crate::{Kind, Node, Shape};

/// One argument of a call. Numbers use the representation of [`proofmark_ir::arith`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Argument {
    Number(u64),
    /// The numbers of an array or of a struct, in the order of [`crate::Element::places`].
    Array(Vec<u64>),
    /// The bytes of a string, without its terminator.
    String(Vec<u8>),
    /// A list in order, or a tree in preorder.
    Nodes(Vec<NodeValue>),
    /// The rows of a matrix, which are arrays of one length; or a list of strings.
    Rows(Vec<Argument>),
    /// An optional pointer that is null.
    Null,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeValue {
    pub fields: Vec<u64>,
    /// The positions of the nodes that [`Node::links`] point to.
    pub links: [Option<usize>; 2],
}

impl Argument {
    pub fn list(node: &Node, items: Vec<Vec<u64>>) -> Self {
        let count = items.len();
        let link = |(index, fields): (usize, _)| {
            let next = Some(index + 1).filter(|&next| next < count);
            let prev = index.checked_sub(1).filter(|_| node.shape == Shape::Dlist);
            let links = [next, prev];
            NodeValue { fields, links }
        };
        Self::Nodes(items.into_iter().enumerate().map(link).collect())
    }

    /// The zero or empty value of this kind.
    pub(crate) fn empty(kind: &Kind) -> Self {
        match kind {
            Kind::Scalar(_) | Kind::Sign(_) => Self::Number(0),
            Kind::Struct { element, .. } => Self::Array(vec![0; element.width()]),
            Kind::Array { .. } => Self::Array(Vec::new()),
            Kind::String { .. } => Self::String(Vec::new()),
            Kind::Matrix { .. } | Kind::Strings { .. } => Self::Rows(Vec::new()),
            Kind::Nodes(_) => Self::Nodes(Vec::new()),
            Kind::Optional(_) | Kind::Into { .. } => Self::Null,
        }
    }

    /// All numbers in the argument, with their types. A string has none.
    pub fn numbers_mut(&mut self, kind: &Kind) -> Vec<(Scalar, &mut u64)> {
        match (kind, self) {
            (&Kind::Scalar(ty), Self::Number(bits)) => vec![(ty, bits)],
            (_, Self::Array(numbers)) if let Some(element) = kind.element() => {
                element.places().map(|(_, ty)| ty).zip(numbers).collect()
            }
            (_, Self::Rows(rows)) => (rows.iter_mut())
                .flat_map(|row| row.numbers_mut(kind))
                .collect(),
            (Kind::Nodes(node), Self::Nodes(nodes)) => {
                let types = || node.fields.iter().map(|field| field.ty);
                nodes
                    .iter_mut()
                    .flat_map(|value| types().zip(&mut value.fields))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// All strings in the argument.
    pub fn strings_mut(&mut self) -> Vec<&mut Vec<u8>> {
        match self {
            Self::String(bytes) => vec![bytes],
            Self::Rows(rows) => rows.iter_mut().flat_map(Self::strings_mut).collect(),
            _ => Vec::new(),
        }
    }

    /// How many numbers, bytes, nodes and rows it holds.
    pub fn size(&self) -> usize {
        match self {
            Self::Number(_) | Self::Null => 0,
            Self::Array(numbers) => numbers.len(),
            Self::String(bytes) => bytes.len(),
            Self::Nodes(nodes) => nodes.len(),
            Self::Rows(rows) => rows.iter().map(|row| 1 + row.size()).sum(),
        }
    }

    /// The number of its elements, bytes, nodes or rows. A struct is one element.
    pub fn length(&self, kind: &Kind) -> usize {
        match (self, kind.element()) {
            (Self::Rows(rows), _) => rows.len(),
            (_, Some(element)) => self.size() / element.width(),
            _ => self.size(),
        }
    }

    /// The length of its longest row or string.
    pub(crate) fn columns(&self) -> usize {
        match self {
            Self::Rows(rows) => rows.iter().map(Self::size).max().unwrap_or(0),
            _ => 0,
        }
    }

    /// The numbers of an array, a struct or a row.
    pub(crate) fn numbers(&self) -> &[u64] {
        match self {
            Self::Array(numbers) => numbers,
            _ => &[],
        }
    }
}
