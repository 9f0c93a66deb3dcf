//! Puts a state into canonical form, by numbering its places and items in the order in which its variables reach them.

use crate::choices::{Step, alarm};
use crate::order::Item;
use crate::place::PlaceId;
use crate::state::{Place, State, Value};

/// The most places in a folded state. Only a heap that is not a forest leaves more.
const MAX_PLACES: usize = 64;

struct Numbering {
    /// The new number of each place, by its old number.
    new: Vec<Option<PlaceId>>,
    /// The old number of each place, by its new number.
    old: Vec<PlaceId>,
    is_dead: Vec<bool>,
    /// All dead places become this one.
    first_dead: Option<PlaceId>,
    /// Each use of a number gets an item of its own, so that the skeleton does not say which are equal.
    items: Vec<Item>,
}

impl Numbering {
    fn place(&mut self, place: PlaceId) -> PlaceId {
        *self.new[place].get_or_insert_with(|| {
            self.old.push(place);
            self.old.len() - 1
        })
    }

    fn item(&mut self, item: Item) -> Item {
        self.items.push(item);
        Item(self.items.len() as u32 - 1)
    }

    fn value(&mut self, value: Value) -> Value {
        match value {
            Value::Pointer(place, _) if self.is_dead[place] => {
                let first = *self.first_dead.get_or_insert(place);
                Value::Pointer(self.place(first), 0)
            }
            Value::Pointer(place, offset) => Value::Pointer(self.place(place), offset),
            Value::Number(item) => Value::Number(self.item(item)),
            _ => value,
        }
    }
}

impl State {
    /// Renumbers the state and drops its unreachable places. An unreachable heap node raises an alarm. The state must
    /// have no pointers to aliases.
    pub(crate) fn renumber(&mut self) -> Step {
        let mut places = std::mem::take(&mut self.skeleton.places);
        let old_summaries = std::mem::take(&mut self.summaries);
        let mut numbering = Numbering {
            new: vec![None; places.len()],
            old: Vec::new(),
            is_dead: places.iter().map(|place| *place == Place::Dead).collect(),
            first_dead: None,
            items: Item::FIXED.map(|(item, _)| item).into(),
        };
        self.skeleton
            .roots()
            .for_each(|value| *value = numbering.value(*value));
        let mut renumbered = vec![None; old_summaries.len()];
        while let Some(&old) = numbering.old.get(self.skeleton.places.len()) {
            let mut place = std::mem::replace(&mut places[old], Place::Unused);
            if let Place::End(end) = &mut place {
                end.summary = *renumbered[end.summary].get_or_insert_with(|| {
                    let mut summary = old_summaries[end.summary].clone();
                    summary.orient_from(old);
                    summary
                        .ends
                        .iter_mut()
                        .for_each(|end| *end = numbering.place(*end));
                    summary.keys = numbering.item(summary.keys);
                    self.summaries.push(summary);
                    self.summaries.len() - 1
                });
            }
            place.rename(|value| numbering.value(value));
            self.skeleton.places.push(place);
        }
        if places.iter().any(Place::has_nodes) {
            return alarm("a node that may be lost");
        }
        if numbering.old.len() > MAX_PLACES {
            return alarm("a heap that is not made of lists and trees");
        }
        let sources = |&old: &PlaceId| self.provenance.places.get(old).copied().unwrap_or_default();
        self.provenance.places = numbering.old.iter().map(sources).collect();
        self.order = self.order.restricted(&numbering.items);
        Ok(())
    }
}
