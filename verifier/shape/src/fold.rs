//! Abstraction: folds the nodes that no variable points to into summaries. There are finitely many tiles, so this
//! leaves finitely many states.

use crate::Relation;
use crate::choices::Step;
use crate::machine::Machine;
use crate::order::Item;
use crate::place::PlaceId;
use crate::state::{End, Object, Place, State, Value};
use crate::summary::{Nodes, Spine, SpineTile, SubtreeTiles, Summary};
use crate::tile::{Body, Bond, MAX_SIDES, Tile, TileValue, field};

/// One neighbour of a node, and the bond as the node sees it.
type Side = (PlaceId, Bond);

impl Machine<'_> {
    pub(crate) fn fold(&mut self) -> Step {
        let named = self.expose()?;
        let mut has_folded = true;
        while std::mem::take(&mut has_folded) {
            for place in (0..named.len()).filter(|&place| !named[place]) {
                has_folded |= self.fold_node(place)?;
            }
        }
        Ok(())
    }

    /// Unfolds each end of a summary that is named, or that does not have exactly one outside neighbour. Returns
    /// whether each place is named.
    fn expose(&mut self) -> Step<Vec<bool>> {
        loop {
            self.state.resolve_aliases();
            let named = self.state.named(self.subject.precision.fine);
            let places = self.state.skeleton.places.iter().enumerate();
            let ends = places.filter_map(|(place, content)| Some((place, content.end()?)));
            let bond = |(place, end)| {
                self.state
                    .outward(place, end)
                    .filter(|_| !named[place])
                    .ok_or(place)
            };
            let bonds = ends.map(|(place, end)| Ok((place, bond((place, end))?)));
            match bonds.collect::<Result<Vec<_>, PlaceId>>() {
                Err(place) => _ = self.unfolded(place)?,
                Ok(bonds) => {
                    bonds
                        .into_iter()
                        .for_each(|(place, bond)| self.state.rebind(place, bond));
                    return Ok(named);
                }
            }
        }
    }

    /// Folds a node together with the adjacent summaries, and returns whether it did. A branching node, from which
    /// three directions lead to named places, is not folded.
    fn fold_node(&mut self, place: PlaceId) -> Step<bool> {
        let state = &mut self.state;
        let Some(object) = state.skeleton.places[place]
            .object()
            .filter(|object| object.is_on_heap())
        else {
            return Ok(false);
        };
        let Some((body, sides)) = state.body(object).zip(state.sides(place, object)) else {
            return Ok(false);
        };
        let (mut hanging, ways): (Vec<_>, Vec<_>) = sides.iter().partition(|(neighbour, _)| {
            state
                .summary_at(*neighbour)
                .is_some_and(|summary| summary.ends.len() == 1)
        });
        let summary_of = |(neighbour, _): &Side| {
            state.skeleton.places[*neighbour]
                .end()
                .map(|end| end.summary)
        };
        let is_ring = matches!(&ways[..], [a, b] if summary_of(a).is_some() && summary_of(a) == summary_of(b));
        if is_ring || !(1..=2).contains(&ways.len()) || sides.len() > MAX_SIDES {
            return Ok(false);
        }
        let key = object
            .cells
            .iter()
            .find(|&&(offset, ty, _)| self.subject.key == Some((offset, ty)));
        let key = match key.map(|cell| cell.2) {
            Some(value) => state.item(value)?,
            None => state.order.fresh(),
        };
        hanging.sort_by_key(|&(_, bond)| bond);
        let bonds: Vec<_> = ways.iter().chain(&hanging).map(|&(_, bond)| bond).collect();
        state.merge((place, key), Tile::new(body, &bonds), &ways, &hanging);
        self.work += state.summaries.last().map_or(0, Summary::size);
        Ok(true)
    }
}

impl State {
    fn summary_at(&self, place: PlaceId) -> Option<&Summary> {
        Some(&self.summaries[self.skeleton.places[place].end()?.summary])
    }

    /// Whether each place is *named*: a variable points to it, or a pointer points into its middle. With `near`, the
    /// successors of such places are named too.
    fn named(&mut self, near: bool) -> Vec<bool> {
        let mut named = vec![false; self.skeleton.places.len()];
        self.skeleton
            .roots()
            .filter_map(|value| value.place())
            .for_each(|place| named[place] = true);
        let places = &self.skeleton.places;
        for object in places.iter().filter_map(Place::object) {
            for &(.., value) in &object.cells {
                if let Value::Pointer(place, offset) = value {
                    named[place] |= offset != 0 || !object.is_on_heap();
                }
            }
        }
        if near {
            let objects = places
                .iter()
                .zip(named.clone())
                .filter_map(|(place, named)| place.object().filter(|_| named));
            objects
                .flat_map(Object::links)
                .for_each(|(_, target)| named[target] = true);
        }
        named
    }

    /// Each object that points to `place`, with the offset of the pointer.
    fn referrers(&self, place: PlaceId) -> impl Iterator<Item = (PlaceId, u32)> {
        self.skeleton
            .places
            .iter()
            .enumerate()
            .flat_map(move |(from, content)| {
                let links = content.object().into_iter().flat_map(Object::links);
                links
                    .filter(move |&(_, target)| target == place)
                    .map(move |(offset, _)| (from, offset))
            })
    }

    /// The current bond of an end, if it has exactly one neighbour outside its summary.
    fn outward(&self, place: PlaceId, end: End) -> Option<Bond> {
        let (mut neighbour, mut bond) = (
            end.target,
            Bond {
                back: 0,
                ..end.bond
            },
        );
        for (from, offset) in self.referrers(place) {
            bond.back |= field(offset).filter(|_| *neighbour.get_or_insert(from) == from)?;
        }
        (self.skeleton.places[neighbour?] != Place::Dead).then_some(bond)
    }

    fn rebind(&mut self, place: PlaceId, bond: Bond) {
        let Some(end) = self.skeleton.places[place]
            .end()
            .filter(|end| end.bond != bond)
        else {
            return;
        };
        self.skeleton.places[place] = Place::End(End { bond, ..end });
        let Summary { ends, nodes, .. } = &mut self.summaries[end.summary];
        match nodes {
            Nodes::Subtree(subtree) => *subtree = subtree.rebound(end.bond, bond),
            Nodes::Segment(spine) => {
                let bonds = [0, 1].map(|index| {
                    self.skeleton.places[ends[index]]
                        .end()
                        .map_or(bond, |end| end.bond)
                });
                *spine = spine
                    .rebound(usize::from(ends[1] == place), end.bond, bond)
                    .between(bonds);
            }
        }
    }

    /// The part of an object's tile that is not links. `None` if a tile cannot represent one of its values.
    fn body(&self, object: &Object) -> Option<Body> {
        let mut cells = Vec::new();
        for &(offset, ty, value) in &object.cells {
            let tile_value = match value {
                Value::Null => TileValue::Null,
                Value::Constant(number) => TileValue::Constant(number),
                Value::Number(item) => TileValue::Sign(self.order.get(item, Item::ZERO)),
                Value::Pointer(target, _) if self.skeleton.places[target] == Place::Dead => {
                    TileValue::Dangling
                }
                Value::Pointer(_, 0) => continue,
                _ => return None,
            };
            cells.push((offset, ty, tile_value));
        }
        Some(Body {
            origin: object.origin,
            size: object.size,
            zeroed: object.zeroed,
            cells,
        })
    }

    /// The neighbours of an object, each with its bond. `None` if it points to itself, or if a bond cannot represent
    /// one of the pointers.
    fn sides(&self, place: PlaceId, object: &Object) -> Option<Vec<Side>> {
        let mut sides: Vec<Side> = Vec::new();
        let mut add =
            |neighbour, out, back| match sides.iter_mut().find(|(known, _)| *known == neighbour) {
                Some((_, bond)) => (bond.out, bond.back) = (bond.out | out, bond.back | back),
                None => sides.push((neighbour, Bond { out, back })),
            };
        for (offset, target) in object
            .links()
            .filter(|&(_, target)| self.skeleton.places[target] != Place::Dead)
        {
            add(target, field(offset).filter(|_| target != place)?, 0);
        }
        for (from, offset) in self.referrers(place) {
            add(from, 0, field(offset)?);
        }
        for (from, content) in self.skeleton.places.iter().enumerate() {
            if let Some(end) = content.end().filter(|end| end.target == Some(place)) {
                add(from, 0, end.bond.out);
            }
        }
        Some(sides)
    }

    /// Removes the end at `place` from the heap, and returns its summary and its key.
    fn take(&mut self, place: PlaceId) -> Option<(Summary, Item)> {
        let end = self.skeleton.places[place].end()?;
        self.skeleton.places[place] = Place::Unused;
        Some((self.summaries[end.summary].clone(), end.key))
    }

    /// Merges a node and the adjacent summaries into one summary, which has an end in each direction of `ways`.
    fn merge(
        &mut self,
        (place, key): (PlaceId, Item),
        tile: Tile,
        ways: &[Side],
        hanging: &[Side],
    ) {
        let (from, summary) = (self.provenance.places[place], self.summaries.len());
        let (mut step, mut groups, mut subtrees) = (Relation::NONE, Vec::new(), Vec::new());
        for (part, first) in hanging
            .iter()
            .filter_map(|&(end, _)| self.take(end))
            .collect::<Vec<_>>()
        {
            step |= part.step | self.order.get(key, first);
            groups.push(part.keys);
            subtrees.extend(if let Nodes::Subtree(subtree) = part.nodes {
                Some(subtree)
            } else {
                None
            });
        }
        let (mut ends, mut spines) = (Vec::new(), Vec::new());
        for (index, &(neighbour, bond)) in ways.iter().enumerate() {
            let Some((mut part, near)) = self.take(neighbour) else {
                let target = (bond.out != 0).then_some(neighbour);
                let end = self.add(Place::End(End {
                    summary,
                    bond,
                    target,
                    key,
                }));
                self.skeleton.places[neighbour].rename(|value| {
                    match value.place() == Some(place) {
                        true => Value::Pointer(end, 0),
                        false => value,
                    }
                });
                ends.push(end);
                continue;
            };
            let far = part.ends[usize::from(part.ends[0] == neighbour)];
            part.orient_from(if index == 0 { far } else { neighbour });
            step |= part.step
                | if index == 0 {
                    self.order.get(near, key)
                } else {
                    self.order.get(key, near)
                };
            groups.push(part.keys);
            if let Place::End(end) = &mut self.skeleton.places[far] {
                end.summary = summary;
            }
            ends.push(far);
            spines.extend(if let Nodes::Segment(spine) = part.nodes {
                Some(spine)
            } else {
                None
            });
        }
        let nodes = if ways.len() == 1 {
            let mut subtree = SubtreeTiles::new(vec![tile], from);
            subtrees
                .into_iter()
                .chain(spines.iter().map(Spine::flattened))
                .for_each(|part| subtree.join(&part));
            Nodes::Subtree(subtree)
        } else {
            let others = spines.iter().flat_map(|spine| spine.0.iter().cloned());
            Nodes::Segment(Spine::new(
                others
                    .chain([SpineTile {
                        tile,
                        hanging: subtrees,
                        from,
                    }])
                    .collect(),
            ))
        };
        self.skeleton.places[place] = Place::Unused;
        let keys = self.order.union(&[key], &groups);
        self.summaries.push(Summary {
            ends,
            nodes,
            keys,
            step,
        });
    }
}
