//! Where the nodes of a state were one step before, for arguments about termination.
//!
//! Each node of a state is at one *position*: a shown node, a subtree, a tile of a segment, or what hangs from one.

use std::ops::BitOrAssign;
use std::rc::Rc;

use crate::state::{PlaceId, State};
use crate::summary::Nodes;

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
    positions: Positions,
    /// Which of the nodes that were shown during the step may be among them.
    marks: u64,
    pub is_new: bool,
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
pub(crate) struct Trail {
    pub places: Vec<Sources>,
    /// Where each marked node was.
    marked: Vec<Positions>,
}

impl Trail {
    /// Notes that one node of these sources is at `place`.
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

/// How the nodes move in one step.
pub struct Flow {
    /// For each position after it: those before it that its nodes may come from, and whether they may be new.
    pub into: Vec<(Positions, bool)>,
    /// Nodes that are certain to be there: where each may have been, and where it may be now, unless it is gone.
    pub moves: Vec<(Positions, Vec<usize>)>,
}

impl Nodes {
    pub(crate) fn sources(&mut self) -> Vec<&mut Sources> {
        match self {
            Self::Subtree(grove) => vec![&mut grove.from],
            Self::Segment(spine) => (Rc::make_mut(&mut spine.0).iter_mut())
                .flat_map(|joint| {
                    [&mut joint.from]
                        .into_iter()
                        .chain(joint.hanging.iter_mut().map(|grove| &mut grove.from))
                })
                .collect(),
        }
    }
}

impl State {
    /// By position.
    pub(crate) fn sources(&mut self) -> Vec<&mut Sources> {
        self.trail
            .places
            .resize(self.skeleton.places.len(), Sources::default());
        let folded = self
            .summaries
            .iter_mut()
            .flat_map(|summary| summary.nodes.sources());
        self.trail.places.iter_mut().chain(folded).collect()
    }

    /// Makes the steps from this state keep a trail. Gives the number of its positions, unless they are too many.
    pub fn start_trail(&mut self) -> Option<usize> {
        let mut count = 0;
        for (position, sources) in self.sources().into_iter().enumerate() {
            *sources = Sources::default();
            *sources.positions.0.get_mut(position / 64)? = 1 << (position % 64);
            count += 1;
        }
        self.trail.marked.clear();
        for (place, content) in self.skeleton.places.iter().enumerate() {
            match content.object().is_some_and(|object| object.is_on_heap()) {
                true => self.trail.mark(place, self.trail.places[place]),
                false => self.trail.places[place] = Sources::default(),
            }
        }
        Some(count)
    }

    /// Of the step that led to this state, in the positions of one that covers it.
    pub fn flow(&self, covering: &Self) -> Flow {
        let shown = self.trail.places.iter().zip(&self.skeleton.places);
        let mut into: Vec<_> = shown
            .map(|(sources, place)| place.object().map_or(Sources::default(), |_| *sources))
            .collect();
        for (own, covering) in self.summaries.iter().zip(&covering.summaries) {
            match (&own.nodes, &covering.nodes) {
                (Nodes::Subtree(grove), _) => into.push(grove.from),
                (Nodes::Segment(own), Nodes::Segment(covering)) => {
                    let mut own = own.0.iter().peekable();
                    for joint in covering.0.iter() {
                        match own.next_if(|own| own.tile == joint.tile) {
                            Some(own) => into.extend(
                                [own.from]
                                    .into_iter()
                                    .chain(own.hanging.iter().map(|grove| grove.from)),
                            ),
                            None => into
                                .resize(into.len() + 1 + joint.hanging.len(), Sources::default()),
                        }
                    }
                }
                _ => unreachable!("a segment covers a segment"),
            }
        }
        let holding = |mark: usize| {
            (0..into.len())
                .filter(|&at| into[at].marks >> mark & 1 == 1)
                .collect()
        };
        Flow {
            moves: self
                .trail
                .marked
                .iter()
                .enumerate()
                .map(|(mark, &from)| (from, holding(mark)))
                .collect(),
            into: into
                .iter()
                .map(|sources| (sources.positions, sources.is_new))
                .collect(),
        }
    }
}
