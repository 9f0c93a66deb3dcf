//! A recursive call, by the frame rule: the callee gets the part of the heap that its arguments lead to, and the
//! caller keeps the rest.
//!
//! Any split is sound, since an access to the caller's part raises an alarm. The places where the two parts meet (the
//! cutpoints) are pinned, so that the callee's final heap can be grafted back into the caller's.

use proofmark_ir::FunctionId;

use crate::Relation;
use crate::choices::Step;
use crate::machine::{Arrival, Exits, Machine};
use crate::place::PlaceId;
use crate::provenance::Sources;
use crate::state::{Place, State, Value};
use crate::tile::field;

impl Machine<'_> {
    /// Splits into cases: one ends the step at the callee's entry, and one continues after each state in which the
    /// callee may return.
    pub(crate) fn call_recursively(
        &mut self,
        function: FunctionId,
        arguments: &[Value],
        exits: Exits,
    ) -> Step<Arrival> {
        self.forget_dead_variables();
        let (inside, border) = self.split(arguments)?;
        let resolve = |value: &Value| match *value {
            Value::Pointer(place, offset) => Value::Pointer(self.state.resolve(place), offset),
            value => value,
        };
        let arguments: Vec<_> = arguments.iter().map(resolve).collect();
        let pins = self.pins(&inside, &border);
        let mut caller = self.state.clone();
        let skeleton = &mut self.state.skeleton;
        for (place, content) in skeleton.places.iter_mut().enumerate() {
            if border.contains(&place) {
                *content = Place::Opaque;
            } else if !inside.contains(&place) && *content != Place::Dead {
                *content = Place::Unused;
            }
        }
        (skeleton.frames, skeleton.pins) = (Vec::new(), pins.clone());
        self.enter(function, &arguments)?;
        if self.choices.decide(true, true)? {
            return Ok(Arrival::Entry);
        }
        self.pause()?;
        let exits = exits(&self.state.skeleton);
        let exit = &exits[self.choices.choose(exits.len())?];
        let mut passed = Sources::default();
        self.state
            .sources()
            .into_iter()
            .for_each(|sources| passed |= *sources);
        passed.is_new |= self.subject.allocates;
        inside
            .iter()
            .for_each(|&place| caller.skeleton.places[place] = Place::Unused);
        let result = caller.graft(State::clone(exit), &pins, passed)?;
        self.work += 3 * exit.skeleton.places.len();
        self.state = caller;
        self.receive(result).map(|()| Arrival::Within)
    }

    /// Splits the heap. Returns the callee's places, and the border: the caller's objects that those places or the
    /// arguments point to.
    fn split(&mut self, arguments: &[Value]) -> Step<(Vec<PlaceId>, Vec<PlaceId>)> {
        let starts = arguments
            .iter()
            .filter_map(|value| value.place())
            .collect::<Vec<_>>();
        let starts = starts
            .into_iter()
            .map(|place| self.unfolded(place))
            .collect::<Step<Vec<_>>>()?;
        loop {
            self.state.resolve_aliases();
            let inside = self.footprint(&starts);
            let (places, mut border) = (&self.state.skeleton.places, Vec::new());
            for target in inside
                .iter()
                .flat_map(|&place| places[place].targets())
                .chain(starts.iter().copied())
            {
                if !inside.contains(&target)
                    && !border.contains(&target)
                    && places[target] != Place::Dead
                {
                    border.push(target);
                }
            }
            match border.iter().find(|&&place| places[place].end().is_some()) {
                Some(&end) => _ = self.unfolded(end)?,
                None => return Ok((inside, border)),
            }
        }
    }

    /// The places that the globals and `starts` reach by forward links, and the nodes just before `starts`.
    fn footprint(&self, starts: &[PlaceId]) -> Vec<PlaceId> {
        let (skeleton, backward) = (&self.state.skeleton, self.subject.backward);
        let (mut inside, mut pending) = (Vec::new(), starts.to_vec());
        pending.extend(skeleton.globals.iter().filter_map(|value| value.place()));
        while let Some(place) = pending.pop() {
            match &skeleton.places[place] {
                _ if inside.contains(&place) => continue,
                Place::Object(object) => {
                    let is_forward =
                        |offset| !object.is_on_heap() || field(offset).unwrap_or(0) & backward == 0;
                    pending.extend(
                        object
                            .links()
                            .filter(|&(offset, _)| is_forward(offset))
                            .map(|(_, target)| target),
                    );
                }
                Place::End(end) => {
                    pending.extend(&self.state.summaries[end.summary].ends);
                    pending.extend(end.target.filter(|_| end.bond.out & !backward != 0));
                }
                _ => continue,
            }
            inside.push(place);
        }
        for object in starts
            .iter()
            .filter_map(|&place| skeleton.places[place].object())
        {
            for (_, target) in object.links().filter(|&(offset, _)| offset < object.size) {
                if !inside.contains(&target) && skeleton.places[target].object().is_some() {
                    inside.push(target);
                }
            }
        }
        inside
    }

    /// The values to pin: the callee's places that the caller points to, the border, and the keys of the nodes that the
    /// calling function holds. Pinning those keys lets the caller learn how the result compares with them.
    fn pins(&mut self, inside: &[PlaceId], border: &[PlaceId]) -> Vec<Value> {
        let globals = std::mem::take(&mut self.state.skeleton.globals);
        let mut held: Vec<_> = self
            .state
            .skeleton
            .roots()
            .filter_map(|value| value.place())
            .collect();
        self.state.skeleton.globals = globals;
        let registers = self.frame().registers.clone();
        let places = &self.state.skeleton.places;
        let outside = places
            .iter()
            .enumerate()
            .filter(|(place, _)| !inside.contains(place));
        held.extend(outside.flat_map(|(_, content)| content.targets()));
        let met = inside
            .iter()
            .filter(|place| held.contains(place))
            .chain(border);
        let own = registers
            .iter()
            .filter_map(|value| value.place())
            .filter(|place| !inside.contains(place));
        let keys = own.filter_map(|place| {
            let (offset, ty) = self.subject.key?;
            places[place]
                .object()?
                .read(offset, ty)
                .filter(|key| matches!(key, Value::Number(_)))
        });
        met.map(|&place| Value::Pointer(place, 0))
            .chain(keys)
            .collect()
    }
}

impl State {
    /// Replaces the part of the heap that a callee was given with its final heap `exit`, and returns its result. `pins`
    /// are the caller's values for the callee's pins.
    fn graft(&mut self, mut exit: Self, pins: &[Value], passed: Sources) -> Step<Value> {
        exit.sources()
            .into_iter()
            .for_each(|sources| *sources = passed);
        let (first_place, first_summary) = (self.skeleton.places.len(), self.summaries.len());
        let items = self.order.import(&exit.order);
        let rename = |value| match value {
            Value::Pointer(place, offset) => Value::Pointer(first_place + place, offset),
            Value::Number(item) => Value::Number(items[item.0 as usize]),
            _ => value,
        };
        exit.skeleton
            .roots()
            .for_each(|value| *value = rename(*value));
        for mut place in exit.skeleton.places {
            place.rename(rename);
            if let Place::End(end) = &mut place {
                end.summary += first_summary;
            }
            let place = self.add(place);
            self.provenance.places[place] = passed;
        }
        for mut summary in exit.summaries {
            summary.ends.iter_mut().for_each(|end| *end += first_place);
            summary.keys = items[summary.keys.0 as usize];
            self.summaries.push(summary);
        }
        for (&own, &returned) in pins.iter().zip(&exit.skeleton.pins) {
            let places = &mut self.skeleton.places;
            match (own, returned) {
                (Value::Pointer(own, _), Value::Pointer(returned, _))
                    if places[returned] == Place::Opaque =>
                {
                    places[returned] = Place::Alias(own);
                }
                (Value::Pointer(own, _), Value::Pointer(returned, _)) => {
                    places[own] = Place::Alias(returned)
                }
                (Value::Number(own), Value::Number(returned)) => {
                    self.order.assume(own, returned, Relation::EQUAL)?
                }
                _ => unreachable!("no step changes a pin"),
            }
        }
        self.skeleton.globals = exit.skeleton.globals;
        Ok(exit.skeleton.result.unwrap_or(Value::Unset))
    }
}
