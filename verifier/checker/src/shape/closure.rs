//! Checks that a set of abstract heaps is inductive: it covers the initial states, and every successor of a state that
//! it covers.

use std::rc::Rc;

use proofmark_product::Rejection;
use proofmark_shape::{Arrival, Effects, Skeleton, State, Subject};
use proofmark_smt::Budget;
use rustc_hash::FxHashMap;

use super::termination::{Move, StepGraph};
use crate::Heaps;

const NOT_CLOSED: Rejection = Rejection::Incomplete("a step leads out of the abstract heaps");

pub(super) struct Closed {
    /// The states in which the outermost call has returned.
    pub exits: Vec<State>,
    pub effects: Effects,
    /// The steps, for the proof of termination. `None` if a state has too many positions to track its nodes.
    pub steps: Option<StepGraph>,
}

/// The states that have been reached, numbered in that order.
struct Reached<'h> {
    /// The certificate's states by call and skeleton, each with its number once it has been reached.
    known: FxHashMap<(usize, &'h Skeleton), (&'h State, Option<usize>)>,
    order: Vec<(usize, &'h State)>,
}

impl<'h> Reached<'h> {
    fn cover(&mut self, call: usize, state: &State) -> Result<(usize, &'h State), Rejection> {
        let known: &FxHashMap<(usize, &Skeleton), _> = &self.known;
        let &(covering, number) = known
            .get(&(call, &state.skeleton))
            .filter(|(known, _)| known.covers(state))
            .ok_or(NOT_CLOSED)?;
        let number = number.unwrap_or_else(|| {
            self.known.insert(
                (call, &covering.skeleton),
                (covering, Some(self.order.len())),
            );
            self.order.push((call, covering));
            self.order.len() - 1
        });
        Ok((number, covering))
    }
}

impl Heaps {
    pub(super) fn close(
        &self,
        subject: &Subject,
        starts: Vec<State>,
        budget: &Budget,
    ) -> Result<Closed, Rejection> {
        let states = self
            .0
            .iter()
            .enumerate()
            .flat_map(|(call, states)| states.iter().map(move |state| (call, state)));
        let known = states
            .map(|(call, state)| ((call, &state.skeleton), (state, None)))
            .collect();
        let mut reached = Reached {
            known,
            order: Vec::new(),
        };
        let mut calls = FxHashMap::default();
        for (call, states) in self.0.iter().enumerate().skip(1) {
            let exits = states
                .iter()
                .filter(|state| state.skeleton.has_returned())
                .cloned()
                .map(Rc::new);
            calls.insert(
                &states.first().ok_or(NOT_CLOSED)?.skeleton,
                (call, exits.collect::<Vec<_>>()),
            );
        }
        let exits_of = |start: &Skeleton| {
            calls
                .get(start)
                .map_or(Vec::new(), |(_, exits)| exits.clone())
        };
        starts
            .iter()
            .try_for_each(|start| reached.cover(0, start).map(drop))?;

        let (mut exits, mut effects, mut steps) =
            (Vec::new(), Effects::default(), StepGraph::default());
        let mut is_followed = true;
        while let Some(&(call, state)) = reached.order.get(steps.positions.len()) {
            let (from, mut state) = (steps.positions.len(), state.clone());
            let positions = state.track_provenance();
            is_followed &= positions.is_some();
            steps.positions.push(positions.unwrap_or(0));
            if state.skeleton.has_returned() {
                exits.extend((call == 0).then_some(state));
                continue;
            }
            let step = subject.successors(&state, &exits_of)?;
            budget.spend(2 * step.work)?;
            effects.add(&step.effects);
            for transition in step.transitions {
                let call = match transition.arrival {
                    Arrival::Within => call,
                    Arrival::Entry => calls.get(&transition.state.skeleton).ok_or(NOT_CLOSED)?.0,
                };
                let (to, covering) = reached.cover(call, &transition.state)?;

                steps.moves.push(Move {
                    from,
                    to,
                    flow: transition.state.flow(covering),
                    trends: transition.trends,
                });
            }
        }
        Ok(Closed {
            exits,
            effects,
            steps: is_followed.then_some(steps),
        })
    }
}
