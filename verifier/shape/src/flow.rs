//! How the nodes move between the positions of two states in one step, for the proof of termination.

use std::rc::Rc;

use crate::provenance::{Positions, Sources};
use crate::state::State;
use crate::summary::Nodes;

/// How the nodes move in one step.
pub struct Flow {
    /// For each position after the step: the positions before it that its nodes may come from, and whether they may be
    /// newly allocated.
    pub into: Vec<(Positions, bool)>,
    /// For each node that certainly existed before the step: the positions that it may have had, and those that it may
    /// have now unless it was freed.
    pub moves: Vec<(Positions, Vec<usize>)>,
}

impl Nodes {
    pub(crate) fn sources(&mut self) -> Vec<&mut Sources> {
        match self {
            Self::Subtree(subtree) => vec![&mut subtree.from],
            Self::Segment(spine) => (Rc::make_mut(&mut spine.0).iter_mut())
                .flat_map(|spine_tile| {
                    [&mut spine_tile.from].into_iter().chain(
                        spine_tile
                            .hanging
                            .iter_mut()
                            .map(|subtree| &mut subtree.from),
                    )
                })
                .collect(),
        }
    }
}

impl State {
    /// The sources of the nodes at each position.
    pub(crate) fn sources(&mut self) -> Vec<&mut Sources> {
        self.provenance
            .places
            .resize(self.skeleton.places.len(), Sources::default());
        let folded = self
            .summaries
            .iter_mut()
            .flat_map(|summary| summary.nodes.sources());
        self.provenance.places.iter_mut().chain(folded).collect()
    }

    /// Starts to track provenance for the steps from this state. Returns the number of its positions, or `None` if
    /// there are too many.
    pub fn track_provenance(&mut self) -> Option<usize> {
        let mut count = 0;
        for (position, sources) in self.sources().into_iter().enumerate() {
            *sources = Sources::at(position)?;
            count += 1;
        }
        self.provenance.marked.clear();
        for (place, content) in self.skeleton.places.iter().enumerate() {
            match content.object().is_some_and(|object| object.is_on_heap()) {
                true => self.provenance.mark(place, self.provenance.places[place]),
                false => self.provenance.places[place] = Sources::default(),
            }
        }
        Some(count)
    }

    /// The flow of the step that led to this state, in terms of the positions of `covering`, which must cover it.
    pub fn flow(&self, covering: &Self) -> Flow {
        let explicit = self.provenance.places.iter().zip(&self.skeleton.places);
        let mut into: Vec<_> = explicit
            .map(|(sources, place)| place.object().map_or(Sources::default(), |_| *sources))
            .collect();
        for (own, covering) in self.summaries.iter().zip(&covering.summaries) {
            match (&own.nodes, &covering.nodes) {
                (Nodes::Subtree(subtree), _) => into.push(subtree.from),
                (Nodes::Segment(own), Nodes::Segment(covering)) => {
                    let mut own = own.0.iter().peekable();
                    for spine_tile in covering.0.iter() {
                        match own.next_if(|own| own.tile == spine_tile.tile) {
                            Some(own) => into.extend(
                                [own.from]
                                    .into_iter()
                                    .chain(own.hanging.iter().map(|subtree| subtree.from)),
                            ),
                            None => into.resize(
                                into.len() + 1 + spine_tile.hanging.len(),
                                Sources::default(),
                            ),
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
                .provenance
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
