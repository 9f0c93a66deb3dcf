//! Tracks where the nodes of a state were one step earlier, for the proof of termination.
//!
//! Each node of a state is at one *position*: an explicit node, a subtree, a tile of a segment, or a subtree that hangs
//! from such a tile.

use std::ops::BitOrAssign;

use crate::place::PlaceId;

const WORDS: usize = 4;

/// A set of positions of one state.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Positions([u64; WORDS]);

impl Positions {
    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..WORDS).flat_map(move |word| {
            let rests =
                std::iter::successors(Some(self.0[word]), |rest| Some(rest & rest.wrapping_sub(1)));
            rests
                .take_while(|&rest| rest != 0)
                .map(move |rest| 64 * word + rest.trailing_zeros() as usize)
        })
    }
}

/// Where some nodes may come from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Sources {
    pub positions: Positions,
    /// A bit set of the marked nodes that may be among them. Nodes that were explicit during the step are marked.
    pub marks: u64,
    pub is_new: bool,
}

impl Sources {
    /// The sources of nodes that were at `position`. `None` if a set cannot hold that position.
    pub fn at(position: usize) -> Option<Self> {
        let mut sources = Self::default();
        *sources.positions.0.get_mut(position / 64)? = 1 << (position % 64);
        Some(sources)
    }
}

impl BitOrAssign for Sources {
    fn bitor_assign(&mut self, other: Self) {
        self.positions
            .0
            .iter_mut()
            .zip(other.positions.0)
            .for_each(|(own, other)| *own |= other);
        self.marks |= other.marks;
        self.is_new |= other.is_new;
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Provenance {
    pub places: Vec<Sources>,
    /// The positions that each marked node may have had before the step.
    pub marked: Vec<Positions>,
}

impl Provenance {
    /// Records that the single node at `place` comes from `from`, and marks it if possible.
    pub fn mark(&mut self, place: PlaceId, from: Sources) {
        self.places[place] = from;
        if !from.is_new
            && from.positions != Positions::default()
            && self.marked.len() < u64::BITS as usize
        {
            self.places[place].marks |= 1 << self.marked.len();
            self.marked.push(from.positions);
        }
    }
}
