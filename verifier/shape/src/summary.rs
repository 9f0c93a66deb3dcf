//! Summaries, which are sets of tiles. A summary stands for every tree that can be built from its tiles, where two
//! tiles fit together if their bonds mirror each other.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::Relation;
use crate::order::Item;
use crate::place::PlaceId;
use crate::provenance::Sources;
use crate::tile::{Bond, Tile};

/// One or more nodes that no variable names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Summary {
    /// The root of a subtree, or both ends of a segment. Those may be the same node.
    pub ends: Vec<PlaceId>,
    pub nodes: Nodes,
    /// The keys of all its nodes.
    pub keys: Item,
    /// How the key of any node compares with that of a neighbour that is farther from the first end. It is `NONE` if
    /// there is only one node.
    pub step: Relation,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Nodes {
    Subtree(SubtreeTiles),
    Segment(Spine),
}

/// The tiles of a subtree, sorted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SubtreeTiles {
    pub tiles: Rc<[Tile]>,
    #[serde(skip)]
    pub from: Sources,
}

/// The tiles on the path from one end of a segment to the other, sorted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spine(pub Rc<Vec<SpineTile>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SpineTile {
    pub tile: Tile,
    /// The subtree that hangs from each side of the tile but the first two.
    pub hanging: Vec<SubtreeTiles>,
    #[serde(skip)]
    pub from: Sources,
}

/// The bonds that `start` leads to, where `next` gives those that one leads to directly.
fn closure<I: Iterator<Item = Bond>>(start: Bond, next: impl Fn(Bond) -> I) -> Vec<Bond> {
    let (mut bonds, mut done) = (vec![start], 0);
    while let Some(&bond) = bonds.get(done) {
        for found in next(bond) {
            if !bonds.contains(&found) {
                bonds.push(found);
            }
        }
        done += 1;
    }
    bonds
}

impl SubtreeTiles {
    pub fn new(mut tiles: Vec<Tile>, from: Sources) -> Self {
        tiles.sort();
        tiles.dedup();
        Self {
            tiles: tiles.into(),
            from,
        }
    }

    pub fn roots(&self, bond: Bond) -> impl Iterator<Item = &Tile> {
        self.tiles
            .iter()
            .filter(move |tile| tile.sides()[0] == bond)
    }

    /// Drops the tiles that cannot occur in a tree whose root has the bond `root`.
    pub fn rooted(&self, root: Bond) -> Self {
        let below = |bond| {
            self.roots(bond)
                .flat_map(|tile| &tile.sides()[1..])
                .map(|side| side.reversed())
        };
        let bonds = closure(root, below);
        let is_used = |tile: &&Tile| bonds.contains(&tile.sides()[0]);
        match self.tiles.iter().all(|tile| is_used(&tile)) {
            true => self.clone(),
            false => Self {
                tiles: self.tiles.iter().filter(is_used).cloned().collect(),
                from: self.from,
            },
        }
    }

    /// The same trees, with the root's bond changed from `old` to `new`.
    pub fn rebound(&self, old: Bond, new: Bond) -> Self {
        let roots = self
            .roots(old)
            .map(|tile| tile.with(|sides| sides[0] = new));
        Self::new(roots.chain(self.tiles.iter().cloned()).collect(), self.from).rooted(new)
    }

    fn covers(&self, other: &Self) -> bool {
        let mut own = self.tiles.iter();
        Rc::ptr_eq(&self.tiles, &other.tiles)
            || other
                .tiles
                .iter()
                .all(|tile| own.any(|known| known == tile))
    }

    pub fn join(&mut self, other: &Self) {
        self.from |= other.from;
        if !self.covers(other) {
            *self = Self::new([&self.tiles[..], &other.tiles].concat(), self.from);
        }
    }
}

impl Spine {
    pub fn new(mut spine_tiles: Vec<SpineTile>) -> Self {
        spine_tiles.sort_by(|a, b| a.tile.cmp(&b.tile));
        spine_tiles.dedup_by(|spine_tile, kept| {
            let is_same = spine_tile.tile == kept.tile;
            if is_same {
                kept.from |= spine_tile.from;
                kept.hanging
                    .iter_mut()
                    .zip(&spine_tile.hanging)
                    .for_each(|(own, other)| own.join(other));
            }
            is_same
        });
        Self(Rc::new(spine_tiles))
    }

    pub fn at(&self, end: usize, bond: Bond) -> impl Iterator<Item = &SpineTile> {
        self.0
            .iter()
            .filter(move |spine_tile| spine_tile.tile.sides()[end] == bond)
    }

    /// Drops the tiles that cannot occur in a segment whose ends have these bonds.
    pub fn between(&self, ends: [Bond; 2]) -> Self {
        let bonds = [0, 1].map(|end| {
            closure(ends[end], |bond| {
                self.at(end, bond)
                    .map(move |spine_tile| spine_tile.tile.sides()[1 - end].reversed())
            })
        });
        let is_used = |spine_tile: &&SpineTile| {
            (0..2).all(|end| bonds[end].contains(&spine_tile.tile.sides()[end]))
        };
        match self.0.iter().all(|spine_tile| is_used(&spine_tile)) {
            true => self.clone(),
            false => Self(Rc::new(self.0.iter().filter(is_used).cloned().collect())),
        }
    }

    /// Also allows the bond `new` wherever a tile has `old` towards this end. The result covers the old segments.
    pub fn rebound(&self, end: usize, old: Bond, new: Bond) -> Self {
        let changed = self
            .at(end, old)
            .map(|spine_tile| spine_tile.with(|sides| sides[end] = new));
        Self::new(changed.chain(self.0.iter().cloned()).collect())
    }

    /// The segment's tiles as those of a subtree that continues past the second end.
    pub fn flattened(&self) -> SubtreeTiles {
        let (mut tiles, mut from) = (Vec::new(), Sources::default());
        for spine_tile in self.0.iter() {
            tiles.push(spine_tile.tile.with(|sides| sides[1..].sort()));
            from |= spine_tile.from;
            for subtree in &spine_tile.hanging {
                tiles.extend_from_slice(&subtree.tiles);
                from |= subtree.from;
            }
        }
        SubtreeTiles::new(tiles, from)
    }

    fn covers(&self, other: &Self) -> bool {
        let mut own = self.0.iter();
        other.0.iter().all(|spine_tile| {
            let known = own.find(|known| known.tile == spine_tile.tile);
            known.is_some_and(|known| {
                known.hanging.len() == spine_tile.hanging.len()
                    && known
                        .hanging
                        .iter()
                        .zip(&spine_tile.hanging)
                        .all(|(own, other)| own.covers(other))
            })
        })
    }

    pub fn join(&mut self, other: &Self) {
        *self = Self::new([&self.0[..], &other.0].concat());
    }
}

impl SpineTile {
    fn with(&self, change: impl FnOnce(&mut [Bond])) -> Self {
        Self {
            tile: self.tile.with(change),
            hanging: self.hanging.clone(),
            from: self.from,
        }
    }
}

impl Summary {
    /// Reverses a segment if necessary, so that `end` is its first end.
    pub fn orient_from(&mut self, end: PlaceId) {
        if let Nodes::Segment(spine) = &mut self.nodes
            && self.ends[0] != end
        {
            self.ends.swap(0, 1);
            // The subtrees that hang from the spine keep their direction, so `step` must cover both directions.
            if spine
                .0
                .iter()
                .any(|spine_tile| !spine_tile.hanging.is_empty())
            {
                self.step |= self.step.reversed();
            }
            self.step = self.step.reversed();
            *spine = Spine::new(
                spine
                    .0
                    .iter()
                    .map(|spine_tile| spine_tile.with(|sides| sides.swap(0, 1)))
                    .collect(),
            );
        }
    }

    pub fn covers(&self, other: &Self) -> bool {
        let has_nodes = match (&self.nodes, &other.nodes) {
            (Nodes::Subtree(own), Nodes::Subtree(other)) => own.covers(other),
            (Nodes::Segment(own), Nodes::Segment(other)) => own.covers(other),
            _ => false,
        };
        has_nodes
            && (&self.ends, self.keys) == (&other.ends, other.keys)
            && other.step.implies(self.step)
    }

    pub fn join(&mut self, other: &Self) {
        self.step |= other.step;
        match (&mut self.nodes, &other.nodes) {
            (Nodes::Subtree(own), Nodes::Subtree(other)) => own.join(other),
            (Nodes::Segment(own), Nodes::Segment(other)) => own.join(other),
            _ => unreachable!("the skeleton says how many ends a summary has"),
        }
    }

    /// A measure of the summary's size, which is charged to the budget.
    pub fn size(&self) -> usize {
        match &self.nodes {
            Nodes::Subtree(subtree) => subtree.tiles.len(),
            Nodes::Segment(spine) => 3 * spine.0.len(),
        }
    }
}
