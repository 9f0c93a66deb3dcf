//! An abstract state: a heap and a call stack.

use proofmark_ir::{BlockId, FunctionId, GlobalId, Scalar};
use serde::{Deserialize, Serialize};

use crate::choices::{Step, alarm};
use crate::order::{Item, Order};
use crate::place::{Origin, PlaceId};
use crate::provenance::{Provenance, Sources};
use crate::summary::Summary;
use crate::tile::Bond;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Value {
    /// Uninitialized, or never read again.
    Unset,
    Null,
    /// An integer, by its mathematical value.
    Constant(i64),
    /// An unknown number. If it is a float, the order never records anything about it.
    Number(Item),
    /// A pointer to a place, with an offset that is inside the object.
    Pointer(PlaceId, u32),
    /// The start of a constant string.
    Text(GlobalId),
    Function(FunctionId),
    /// A pointer of which nothing is known but that it is not null.
    Foreign,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Object {
    pub origin: Origin,
    pub size: u32,
    /// Whether the bytes outside its cells are zero, and not uninitialized.
    pub zeroed: bool,
    pub read_only: bool,
    /// The stored values, sorted by offset.
    pub cells: Vec<(u32, Scalar, Value)>,
}

/// The node at one end of a summary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct End {
    pub summary: usize,
    /// The side of its tile that faces out of the summary. Stores outside the summary may have made `bond.back` stale.
    pub bond: Bond,
    /// What `bond.out` points to. It is never in a summary.
    pub target: Option<PlaceId>,
    pub key: Item,
}

/// Something that a pointer may point to. Distinct places are distinct objects, except that the two ends of a segment
/// may be one node.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Place {
    Object(Object),
    End(End),
    /// An object that has been freed, or has gone out of scope.
    Dead,
    /// An object in the caller's part of the heap, which the callee may not access.
    Opaque,
    /// Another name for the given place. `Alias` and `Unused` exist only during a step.
    Alias(PlaceId),
    Unused,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Frame {
    pub function: FunctionId,
    pub block: BlockId,
    /// The instruction that comes next.
    pub next: usize,
    pub registers: Vec<Value>,
    /// The address of each slot that is live.
    pub slots: Vec<Value>,
}

/// The part of a state that must be identical before one state can cover another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Skeleton {
    /// The call stack, which is empty after the return.
    pub(crate) frames: Vec<Frame>,
    pub(crate) result: Option<Value>,
    /// The values that the caller still refers to, such as cutpoints. No step changes them.
    pub(crate) pins: Vec<Value>,
    /// The address of each global.
    pub(crate) globals: Vec<Value>,
    pub(crate) places: Vec<Place>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub skeleton: Skeleton,
    pub(crate) summaries: Vec<Summary>,
    pub(crate) order: Order,
    #[serde(skip)]
    pub(crate) provenance: Provenance,
}

impl Object {
    pub fn new(origin: Origin, size: u32, zeroed: bool) -> Self {
        Self {
            origin,
            size,
            zeroed,
            read_only: false,
            cells: Vec::new(),
        }
    }

    pub fn is_on_heap(&self) -> bool {
        self.origin != Origin::Variable
    }

    /// The offset and the target of each cell that points to a place.
    pub fn links(&self) -> impl Iterator<Item = (u32, PlaceId)> {
        self.cells
            .iter()
            .filter_map(|&(offset, _, value)| Some((offset, value.place()?)))
    }
}

impl Value {
    pub fn place(self) -> Option<PlaceId> {
        match self {
            Self::Pointer(place, _) => Some(place),
            _ => None,
        }
    }
}

impl Place {
    pub fn object(&self) -> Option<&Object> {
        match self {
            Self::Object(object) => Some(object),
            _ => None,
        }
    }

    pub fn end(&self) -> Option<End> {
        match self {
            Self::End(end) => Some(*end),
            _ => None,
        }
    }

    pub fn has_nodes(&self) -> bool {
        self.end().is_some() || self.object().is_some_and(Object::is_on_heap)
    }

    /// The places that it points to.
    pub fn targets(&self) -> impl Iterator<Item = PlaceId> {
        let links = self.object().into_iter().flat_map(Object::links);
        links
            .map(|(_, target)| target)
            .chain(self.end().and_then(|end| end.target))
    }

    /// Applies `rename` to every value in the place. The key and the target of an end count as values.
    pub fn rename(&mut self, mut rename: impl FnMut(Value) -> Value) {
        match self {
            Self::Object(object) => object
                .cells
                .iter_mut()
                .for_each(|cell| cell.2 = rename(cell.2)),
            Self::End(end) => {
                end.target = end
                    .target
                    .and_then(|target| rename(Value::Pointer(target, 0)).place());
                if let Value::Number(key) = rename(Value::Number(end.key)) {
                    end.key = key;
                }
            }
            _ => {}
        }
    }
}

impl Skeleton {
    pub fn has_returned(&self) -> bool {
        self.frames.is_empty()
    }

    /// Whether every global is certain to have the same value in both states. Only constants can be compared across
    /// states.
    pub fn has_same_globals(&self, other: &Self) -> bool {
        let is_constant = |(.., value): &(u32, Scalar, Value)| {
            !matches!(
                value,
                Value::Unset | Value::Number(_) | Value::Pointer(..) | Value::Foreign
            )
        };
        let are_same = |(own, others): (&Value, &Value)| match own.place().zip(others.place()) {
            Some((own, others)) => self.places[own].object().is_some_and(|object| {
                object.cells.iter().all(is_constant)
                    && other.places[others].object() == Some(object)
            }),
            // No step writes to a global that has no place.
            None => own == others,
        };
        self.globals.len() == other.globals.len()
            && self.globals.iter().zip(&other.globals).all(are_same)
    }

    /// The values outside the places.
    pub(crate) fn roots(&mut self) -> impl Iterator<Item = &mut Value> {
        let locals = self
            .frames
            .iter_mut()
            .flat_map(|frame| frame.registers.iter_mut().chain(&mut frame.slots));
        self.globals
            .iter_mut()
            .chain(&mut self.pins)
            .chain(&mut self.result)
            .chain(locals)
    }
}

impl State {
    /// Whether this stands for every concrete state that `other` stands for.
    pub fn covers(&self, other: &Self) -> bool {
        let mut summaries = self.summaries.iter().zip(&other.summaries);
        self.skeleton == other.skeleton
            && self.summaries.len() == other.summaries.len()
            && self.order.covers(&other.order)
            && summaries.all(|(own, other)| own.covers(other))
    }

    /// Joins a state with the same skeleton into this one, which then covers both.
    pub fn join(&mut self, other: &Self) {
        self.order.join(&other.order);
        self.summaries
            .iter_mut()
            .zip(&other.summaries)
            .for_each(|(own, other)| own.join(other));
    }

    pub(crate) fn add(&mut self, place: Place) -> PlaceId {
        self.skeleton.places.push(place);
        self.provenance
            .places
            .resize(self.skeleton.places.len(), Sources::default());
        self.skeleton.places.len() - 1
    }

    pub(crate) fn resolve(&self, mut place: PlaceId) -> PlaceId {
        while let Place::Alias(other) = self.skeleton.places[place] {
            place = other;
        }
        place
    }

    /// Redirects every pointer to an alias to the place that it stands for.
    pub(crate) fn resolve_aliases(&mut self) {
        let places = &self.skeleton.places;
        if !places.iter().any(|place| matches!(place, Place::Alias(_))) {
            return;
        }
        let resolved: Vec<_> = (0..places.len()).map(|place| self.resolve(place)).collect();
        let rename = |value| match value {
            Value::Pointer(place, offset) => Value::Pointer(resolved[place], offset),
            _ => value,
        };
        self.skeleton
            .roots()
            .for_each(|value| *value = rename(*value));
        self.skeleton
            .places
            .iter_mut()
            .for_each(|place| place.rename(rename));
    }

    /// A number as an item of the order.
    pub(crate) fn item(&mut self, value: Value) -> Step<Item> {
        match value {
            Value::Number(item) => Ok(item),
            Value::Constant(number) => self.order.constant(number.into()),
            _ => alarm("a pointer that is used as a number"),
        }
    }
}
