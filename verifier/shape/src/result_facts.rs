//! Collects facts about the result from the states in which the function under test has returned.
//!
//! A walk from each root visits the explicit nodes and every tile. In a summary, exactly one child link must lead to
//! each side of a tile but the first, and none to the first. So a traversal of the child links reaches each concrete
//! node exactly once.

use std::collections::BTreeMap;

use proofmark_function::{Field, Kind, Node, Shape};
use proofmark_ir::Scalar;

use crate::order::Item;
use crate::place::{Origin, PlaceId};
use crate::state::{Object, Place, State, Value};
use crate::summary::Nodes;
use crate::tile::{Tile, TileValue, field, ghost, offsets};
use crate::{Relation, Subject};

const MISSHAPEN: &str = "a result that may not have the required shape";

#[derive(Clone, Debug, PartialEq)]
pub struct ResultFacts {
    pub has_nodes: bool,
    pub has_new_nodes: bool,
    /// Whether each node has the links that it began with.
    pub is_unchanged: bool,
    /// Whether each node of a list now follows its original successor, or each node of a tree has its children swapped.
    pub is_reversed: bool,
    /// Whether the result is a list that is sorted by the key.
    pub is_sorted: bool,
    /// The values of each field of the nodes, by offset.
    pub fields: BTreeMap<u32, Values>,
    /// The returned values, if the function returns a number.
    pub result: Option<Values>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Values {
    /// How the values compare with zero.
    pub sign: Relation,
    /// The value, if it is always the same.
    pub constant: Option<i64>,
}

/// Where a pointer of a node leads.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    Null,
    /// A place, or a side of a tile.
    To(usize),
}

/// An explicit node or a tile.
#[derive(Clone, Copy)]
enum View<'s> {
    Explicit(&'s Object),
    Folded(&'s Tile),
}

struct Walk<'w> {
    state: &'w State,
    node: &'w Node,
    key: Option<(u32, Scalar)>,
    has_ghosts: bool,
    result_facts: &'w mut ResultFacts,
    seen: Vec<bool>,
    origins: &'w mut Vec<Origin>,
}

impl Default for ResultFacts {
    /// The facts for an empty set of states, in which every universal fact holds.
    fn default() -> Self {
        Self {
            has_nodes: false,
            has_new_nodes: false,
            is_unchanged: true,
            is_reversed: true,
            is_sorted: true,
            fields: BTreeMap::new(),
            result: None,
        }
    }
}

impl Values {
    fn of(tile_value: TileValue) -> Option<Self> {
        match tile_value {
            TileValue::Constant(number) => Some(Self {
                sign: Relation::between(number.into(), 0),
                constant: Some(number),
            }),
            TileValue::Sign(sign) => Some(Self {
                sign,
                constant: None,
            }),
            TileValue::Null | TileValue::Dangling => None,
        }
    }

    fn or(self, other: Option<Self>) -> Self {
        let other = other.unwrap_or(self);
        Self {
            sign: self.sign | other.sign,
            constant: self.constant.filter(|_| self.constant == other.constant),
        }
    }
}

impl State {
    fn tile_value(&self, value: Value) -> Option<TileValue> {
        match value {
            Value::Null => Some(TileValue::Null),
            Value::Constant(number) => Some(TileValue::Constant(number)),
            Value::Number(item) => Some(TileValue::Sign(self.order.get(item, Item::ZERO))),
            _ => None,
        }
    }
}

impl Subject<'_> {
    /// Weakens `result_facts` to cover a state that has returned. Fails if the state may break a requirement that every
    /// result has, such as that no node is lost.
    pub fn collect_result_facts(
        &self,
        state: &State,
        result_facts: &mut ResultFacts,
    ) -> Result<(), &'static str> {
        let (skeleton, mut roots, mut freed) = (&state.skeleton, Vec::new(), Vec::new());
        let result = skeleton.result.unwrap_or(Value::Unset);
        match &self.interface.result {
            Some(Kind::Nodes(node)) => roots.push((node, result)),
            Some(Kind::Scalar(_) | Kind::Sign(_)) => {
                let values = state
                    .tile_value(result)
                    .and_then(Values::of)
                    .ok_or("a function that may end without a value")?;
                result_facts.result = Some(values.or(result_facts.result));
            }
            Some(_) => return Err("a result that is no number, list or tree"),
            None => {}
        }
        if roots.is_empty() {
            for (position, (parameter, &pin)) in self
                .interface
                .parameters
                .iter()
                .zip(&skeleton.pins)
                .enumerate()
            {
                match (
                    &parameter.kind,
                    pin.place().map(|place| &skeleton.places[place]),
                ) {
                    (_, Some(Place::Dead)) => freed.push(Origin::Given(position)),
                    (Kind::Nodes(node), _) => roots.push((node, pin)),
                    _ => {}
                }
            }
        }
        let (mut reached, mut origins) = (vec![false; skeleton.places.len()], Vec::new());
        for (node, root) in roots {
            let seen = vec![false; reached.len()];
            // Ghosts are numbered by the argument's child links and read by the result's, so both must have the same
            // links.
            let is_alike =
                |(_, given): (usize, &Node)| given.links == node.links && given.shape == node.shape;
            let has_ghosts = self.precision.ghosts && self.interface.node_arguments().all(is_alike);
            let mut walk = Walk {
                state,
                node,
                key: self.key,
                has_ghosts,
                result_facts,
                seen,
                origins: &mut origins,
            };
            walk.follow(root, Link::Null, None).ok_or(MISSHAPEN)?;
            reached
                .iter_mut()
                .zip(walk.seen)
                .for_each(|(reached, seen)| *reached |= seen);
        }
        if skeleton
            .places
            .iter()
            .zip(reached)
            .any(|(place, reached)| place.has_nodes() && !reached)
        {
            return Err("a node that may be lost");
        }
        match origins.iter().any(|origin| freed.contains(origin)) {
            true => Err("an argument that may be freed in part"),
            false => Ok(()),
        }
    }
}

impl Walk<'_> {
    /// Walks the structure that `pointer` leads to. `before` is the key of `parent`.
    fn follow(&mut self, pointer: Value, parent: Link, before: Option<Value>) -> Option<()> {
        let place = match pointer {
            Value::Null => return Some(()),
            Value::Pointer(place, 0) if !std::mem::replace(&mut self.seen[place], true) => place,
            _ => return None,
        };
        match &self.state.skeleton.places[place] {
            Place::Object(object) if object.is_on_heap() => {
                self.look_at(View::Explicit(object), parent)?;
                let key = self.key.and_then(|(offset, ty)| object.read(offset, ty));
                self.compare(parent, before, key);
                self.node.links[..self.node.children()]
                    .iter()
                    .try_for_each(|link| {
                        self.follow(
                            object.read(link.offset as u32, Scalar::Pointer)?,
                            Link::To(place),
                            key,
                        )
                    })
            }
            Place::End(end)
                if end.target.is_none_or(|target| parent == Link::To(target))
                    && parent != Link::Null =>
            {
                self.compare(parent, before, Some(Value::Number(end.key)));
                self.pass_through(place, end.summary)
            }
            _ => None,
        }
    }

    fn pass_through(&mut self, first: PlaceId, summary: usize) -> Option<()> {
        let mut summary = self.state.summaries[summary].clone();
        summary.orient_from(first);
        self.result_facts.is_sorted &= summary.step.implies(Relation::AT_MOST);
        let subtree = match &summary.nodes {
            Nodes::Subtree(subtree) => subtree.clone(),
            Nodes::Segment(spine) => spine.flattened(),
        };
        for tile in subtree.tiles.iter() {
            self.look_at(View::Folded(tile), Link::To(0))?;
            let children = self.node.links[..self.node.children()].iter();
            let mut sides = children
                .map(|link| self.link(View::Folded(tile), link.offset as u32))
                .collect::<Option<Vec<_>>>()?;
            sides.retain(|&side| side != Link::Null);
            let is_met = |side| sides.contains(&Link::To(side));
            (sides.len() + 1 == tile.sides().len() && (1..tile.sides().len()).all(is_met))
                .then_some(())?;
        }
        let Some(&last) = summary.ends.get(1) else {
            return Some(());
        };
        self.seen[last] = true;
        let end = self.state.skeleton.places[last].end()?;
        self.follow(
            Value::Pointer(end.target?, 0),
            Link::To(last),
            Some(Value::Number(end.key)),
        )
    }

    fn compare(&mut self, parent: Link, before: Option<Value>, key: Option<Value>) {
        self.result_facts.is_sorted &= match (before, key) {
            _ if parent == Link::Null => true,
            (Some(Value::Number(before)), Some(Value::Number(key))) => {
                self.state.order.get(before, key).implies(Relation::AT_MOST)
            }
            _ => false,
        };
    }

    fn tile_value(&self, view: View, offset: u32, ty: Scalar) -> Option<TileValue> {
        let tile = match view {
            View::Explicit(object) => return self.state.tile_value(object.read(offset, ty)?),
            View::Folded(tile) => tile,
        };
        // Build an object with the tile's cell layout, so that `Object::read` decides about overlaps and zeroed bytes.
        let mut object = Object::new(tile.body.origin, tile.body.size, tile.body.zeroed);
        let links = tile.sides().iter().flat_map(|side| offsets(side.out));
        object.cells.extend(
            tile.body
                .cells
                .iter()
                .map(|&(offset, ty, _)| (offset, ty, Value::Foreign)),
        );
        object
            .cells
            .extend(links.map(|offset| (offset, Scalar::Pointer, Value::Unset)));
        match object.read(offset, ty)? {
            Value::Foreign => tile
                .body
                .cells
                .iter()
                .find(|cell| cell.0 == offset)
                .map(|cell| cell.2),
            value => self.state.tile_value(value),
        }
    }

    fn link(&self, view: View, offset: u32) -> Option<Link> {
        let to = match view {
            View::Explicit(object) => match object.read(offset, Scalar::Pointer)? {
                Value::Pointer(place, 0) => Some(place),
                _ => None,
            },
            View::Folded(tile) => tile
                .sides()
                .iter()
                .position(|side| side.out & field(offset).unwrap_or(0) != 0),
        };
        let null = || {
            (self.tile_value(view, offset, Scalar::Pointer)? == TileValue::Null)
                .then_some(Link::Null)
        };
        to.map(Link::To).or_else(null)
    }

    fn look_at(&mut self, view: View, parent: Link) -> Option<()> {
        let (origin, size) = match view {
            View::Explicit(object) => (object.origin, object.size),
            View::Folded(tile) => (tile.body.origin, tile.body.size),
        };
        let link = |field: &Field| self.link(view, field.offset as u32);
        let links = self
            .node
            .links
            .iter()
            .map(link)
            .collect::<Option<Vec<_>>>()?;
        if u64::from(size) < self.node.size || self.node.shape == Shape::Dlist && links[1] != parent
        {
            return None;
        }
        // Past the end of a zeroed object, a ghost that is absent would read as null.
        let has_ghosts = matches!(origin, Origin::Given(_)) && self.has_ghosts;
        let ghosts: Vec<_> = (0..self.node.children())
            .map(|child| self.link(view, ghost(size, child)).filter(|_| has_ghosts))
            .collect();
        self.result_facts.is_unchanged &= ghosts
            .iter()
            .zip(&links)
            .all(|(ghost, link)| *ghost == Some(*link));
        self.result_facts.is_reversed &= match self.node.shape {
            Shape::Tree => ghosts == [Some(links[1]), Some(links[0])],
            Shape::List | Shape::Dlist => ghosts == [Some(parent)],
        };
        for field in &self.node.fields {
            let (offset, tile_value) = (
                field.offset as u32,
                self.tile_value(view, field.offset as u32, field.ty)?,
            );
            let values = Values::of(tile_value)?.or(self.result_facts.fields.get(&offset).copied());
            self.result_facts.fields.insert(offset, values);
        }
        let has_key = self.key.is_some_and(|(offset, ty)| {
            matches!(self.tile_value(view, offset, ty), Some(TileValue::Sign(_)))
        });
        self.result_facts.is_sorted &= has_key && self.node.shape != Shape::Tree;
        self.result_facts.has_nodes = true;
        self.result_facts.has_new_nodes |= origin == Origin::Allocated;
        self.origins.push(origin);
        Some(())
    }
}
