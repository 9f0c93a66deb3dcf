//! Materialization: takes the node at one end out of a summary, with one case for each tile that may be there.

use proofmark_ir::Scalar;

use crate::Relation;
use crate::choices::Step;
use crate::machine::Machine;
use crate::order::Item;
use crate::place::PlaceId;
use crate::state::{End, Object, Place, Value};
use crate::summary::{Nodes, SpineTile, SubtreeTiles, Summary};
use crate::tile::{Bond, Tile, TileValue, offsets};

impl Machine<'_> {
    /// Resolves `place`, and unfolds it if it is an end of a summary. Returns the resolved place.
    pub(crate) fn unfolded(&mut self, place: PlaceId) -> Step<PlaceId> {
        let place = self.state.resolve(place);
        if let Some(end) = self.state.skeleton.places[place].end() {
            self.unfold(place, end)?;
        }
        Ok(place)
    }

    fn unfold(&mut self, place: PlaceId, end: End) -> Step {
        let mut summary = self.state.summaries[end.summary].clone();
        summary.orient_from(place);
        self.work += summary.size();
        let node = (place, end.key);
        let mut neighbours = vec![end.target];
        self.state.order.inherit(end.key, summary.keys)?;
        let (tile, from) = match &summary.nodes {
            Nodes::Subtree(subtree) => {
                let option = self.choices.choose(subtree.roots(end.bond).count())?;
                let tile = subtree.roots(end.bond).nth(option).expect("it was counted");
                for side in &tile.sides()[1..] {
                    neighbours.push(Some(self.hang(node, *side, subtree, &summary)?));
                }
                (tile, subtree.from)
            }
            Nodes::Segment(spine) => {
                let option = self.choices.choose(spine.at(0, end.bond).count())?;
                let spine_tile = spine.at(0, end.bond).nth(option).expect("it was counted");
                neighbours.push(self.unfold_rest(node, spine_tile, &summary)?);
                for (side, subtree) in spine_tile.tile.sides()[2..].iter().zip(&spine_tile.hanging)
                {
                    neighbours.push(Some(self.hang(node, *side, subtree, &summary)?));
                }
                (&spine_tile.tile, spine_tile.from)
            }
        };
        let object = self.object_of(tile, end.key, &neighbours)?;
        self.state.skeleton.places[place] = Place::Object(object);
        self.state.provenance.mark(place, from);
        Ok(())
    }

    /// Adds a summary for the nodes of `whole` that lie beyond one side of `node`. Returns its first end.
    fn add_part(
        &mut self,
        (node, key): (PlaceId, Item),
        side: Bond,
        nodes: Nodes,
        whole: &Summary,
    ) -> Step<PlaceId> {
        let order = &mut self.state.order;
        let (first, keys) = (order.part_of(whole.keys), order.part_of(whole.keys));
        order.assume(key, first, whole.step)?;
        order.assume(key, keys, whole.step.repeated())?;
        let (summary, bond) = (self.state.summaries.len(), side.reversed());
        let target = (bond.out != 0).then_some(node);
        let end = self.state.add(Place::End(End {
            summary,
            bond,
            target,
            key: first,
        }));
        self.state.summaries.push(Summary {
            ends: vec![end],
            nodes,
            keys,
            step: whole.step,
        });
        Ok(end)
    }

    fn hang(
        &mut self,
        node: (PlaceId, Item),
        side: Bond,
        subtree: &SubtreeTiles,
        whole: &Summary,
    ) -> Step<PlaceId> {
        self.add_part(
            node,
            side,
            Nodes::Subtree(subtree.rooted(side.reversed())),
            whole,
        )
    }

    /// Returns the place after the first node of a segment. That is the rest of the segment, or the target of its other
    /// end if the segment has only one node.
    fn unfold_rest(
        &mut self,
        node: (PlaceId, Item),
        spine_tile: &SpineTile,
        whole: &Summary,
    ) -> Step<Option<PlaceId>> {
        let (side, far) = (spine_tile.tile.sides()[1], whole.ends[1]);
        let (Nodes::Segment(spine), Place::End(last)) =
            (&whole.nodes, self.state.skeleton.places[far].clone())
        else {
            unreachable!("a segment has two ends");
        };
        let rest = spine.between([side.reversed(), last.bond]);
        let may_continue = !rest.0.is_empty() && whole.step != Relation::NONE;
        if self.choices.decide(side == last.bond, may_continue)? {
            self.state.order.assume(node.1, last.key, Relation::EQUAL)?;
            self.state.skeleton.places[far] = Place::Alias(node.0);
            return Ok(last.target);
        }
        self.state
            .order
            .assume(node.1, last.key, whole.step.repeated())?;
        let first = self.add_part(node, side, Nodes::Segment(rest), whole)?;
        let summary = self.state.summaries.len() - 1;
        self.state.summaries[summary].ends.push(far);
        self.state.skeleton.places[far] = Place::End(End { summary, ..last });
        Ok(Some(first))
    }

    fn object_of(
        &mut self,
        tile: &Tile,
        key: Item,
        neighbours: &[Option<PlaceId>],
    ) -> Step<Object> {
        let body = &tile.body;
        let mut object = Object::new(body.origin, body.size, body.zeroed);
        for &(offset, ty, tile_value) in &body.cells {
            let value = match tile_value {
                TileValue::Null => Value::Null,
                TileValue::Dangling => Value::Pointer(self.state.add(Place::Dead), 0),
                TileValue::Constant(number) => Value::Constant(number),
                TileValue::Sign(sign) => {
                    let is_key = self.subject.key == Some((offset, ty));
                    let item = if is_key {
                        key
                    } else {
                        self.state.order.fresh()
                    };
                    self.state.order.assume(item, Item::ZERO, sign)?;
                    Value::Number(item)
                }
            };
            object.cells.push((offset, ty, value));
        }
        for (side, neighbour) in tile.sides().iter().zip(neighbours) {
            let link = |offset| {
                let target = neighbour.expect("an end that points outward has a target");
                (offset, Scalar::Pointer, Value::Pointer(target, 0))
            };
            object.cells.extend(offsets(side.out).map(link));
        }
        object.cells.sort_by_key(|&(offset, ..)| offset);
        Ok(object)
    }
}
