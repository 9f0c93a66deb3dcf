//! Materialization: takes the node at one end out of a summary, with one case for each tile that may be there.

use proofmark_ir::Scalar;

use crate::Relation;
use crate::choices::Step;
use crate::machine::Machine;
use crate::order::Item;
use crate::state::{End, Object, Place, PlaceId, Value};
use crate::summary::{Grove, Joint, Nodes, Summary};
use crate::tile::{Bond, Piece, Tile, offsets};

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
        summary.turn_to(place);
        self.work += summary.size();
        let node = (place, end.key);
        let mut neighbours = vec![end.target];
        self.state.order.inherit(end.key, summary.keys)?;
        let (tile, from) = match &summary.nodes {
            Nodes::Subtree(grove) => {
                let option = self.choices.choose(grove.roots(end.bond).count())?;
                let tile = grove.roots(end.bond).nth(option).expect("it was counted");
                for side in &tile.sides()[1..] {
                    neighbours.push(Some(self.hang(node, *side, grove, &summary)?));
                }
                (tile, grove.from)
            }
            Nodes::Segment(spine) => {
                let option = self.choices.choose(spine.at(0, end.bond).count())?;
                let joint = spine.at(0, end.bond).nth(option).expect("it was counted");
                neighbours.push(self.go_on(node, joint, &summary)?);
                for (side, grove) in joint.tile.sides()[2..].iter().zip(&joint.hanging) {
                    neighbours.push(Some(self.hang(node, *side, grove, &summary)?));
                }
                (&joint.tile, joint.from)
            }
        };
        let object = self.object_of(tile, end.key, &neighbours)?;
        self.state.skeleton.places[place] = Place::Object(object);
        self.state.trail.mark(place, from);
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
        grove: &Grove,
        whole: &Summary,
    ) -> Step<PlaceId> {
        self.add_part(
            node,
            side,
            Nodes::Subtree(grove.rooted(side.reversed())),
            whole,
        )
    }

    /// Returns the place after the first node of a segment. That is the rest of the segment, or the target of its other
    /// end if the segment has only one node.
    fn go_on(
        &mut self,
        node: (PlaceId, Item),
        joint: &Joint,
        whole: &Summary,
    ) -> Step<Option<PlaceId>> {
        let (side, far) = (joint.tile.sides()[1], whole.ends[1]);
        let (Nodes::Segment(spine), Place::End(last)) =
            (&whole.nodes, self.state.skeleton.places[far].clone())
        else {
            unreachable!("a segment has two ends");
        };
        let rest = spine.between([side.reversed(), last.bond]);
        let may_go_on = !rest.0.is_empty() && whole.step != Relation::NONE;
        if self.choices.decide(side == last.bond, may_go_on)? {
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
        for &(offset, ty, piece) in &body.cells {
            let value = match piece {
                Piece::Null => Value::Null,
                Piece::Dangling => Value::Pointer(self.state.add(Place::Dead), 0),
                Piece::Constant(number) => Value::Constant(number),
                Piece::Sign(sign) => {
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
