//! A tile describes one folded node locally: its values, and the pointers between it and each neighbour.

use std::rc::Rc;

use proofmark_ir::Scalar;
use serde::{Deserialize, Serialize};

use crate::Relation;
use crate::place::Origin;

/// The most neighbours that a folded node has.
pub(crate) const MAX_SIDES: usize = 4;

/// A set of pointer fields: one bit for each 8 bytes of an object.
pub(crate) type Fields = u32;

pub(crate) fn field(offset: u32) -> Option<Fields> {
    1u32.checked_shl(offset / 8)
        .filter(|_| offset.is_multiple_of(8))
}

pub(crate) fn offsets(fields: Fields) -> impl Iterator<Item = u32> {
    (0..Fields::BITS - fields.leading_zeros())
        .filter(move |bit| fields >> bit & 1 == 1)
        .map(|bit| bit * 8)
}

/// Where a node of this size keeps the ghost of a child link. It lies past the end, where no access reaches.
pub(crate) fn ghost(size: u32, child: usize) -> u32 {
    size.next_multiple_of(8) + 8 * child as u32
}

/// All the pointers between a node and one neighbour.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(crate) struct Bond {
    /// The node's fields that point to the neighbour.
    pub out: Fields,
    /// The neighbour's fields that point to the node.
    pub back: Fields,
}

impl Bond {
    /// The same bond as the neighbour sees it.
    pub fn reversed(self) -> Self {
        Self {
            out: self.back,
            back: self.out,
        }
    }
}

/// A value in a tile that is not a link to a neighbour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum TileValue {
    Null,
    Dangling,
    Constant(i64),
    /// A number, by its relation with zero.
    Sign(Relation),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Body {
    pub origin: Origin,
    pub size: u32,
    pub zeroed: bool,
    /// The values that are not links, sorted by offset.
    pub cells: Vec<(u32, Scalar, TileValue)>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Tile {
    /// The bonds to the neighbours. The first leads towards the root of the summary. In a segment, the second leads
    /// towards its other end. A subtree hangs from each of the rest.
    sides: [Bond; MAX_SIDES],
    count: u8,
    pub body: Rc<Body>,
}

impl Tile {
    pub fn new(body: Body, bonds: &[Bond]) -> Self {
        let mut sides = [Bond::default(); MAX_SIDES];
        sides[..bonds.len()].copy_from_slice(bonds);
        Self {
            sides,
            count: bonds.len() as u8,
            body: Rc::new(body),
        }
    }

    pub fn sides(&self) -> &[Bond] {
        &self.sides[..self.count.into()]
    }

    pub fn with(&self, change: impl FnOnce(&mut [Bond])) -> Self {
        let mut tile = self.clone();
        change(&mut tile.sides[..self.count.into()]);
        tile
    }
}
