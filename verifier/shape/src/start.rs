//! The initial states of a function: on arguments of every size, or on those that satisfy `requires`.

use proofmark_function::{Field, Kind, Node, Parameter, Shape};
use proofmark_ir::{FunctionId, GlobalId, Scalar};

use crate::choices::{Step, Stop, alarm};
use crate::evaluate::sign_of;
use crate::library::text_of;
use crate::machine::{Arrival, Machine};
use crate::place::Origin;
use crate::provenance::Sources;
use crate::state::{End, Place, State, Value};
use crate::summary::{Nodes, SubtreeTiles, Summary};
use crate::tile::{Body, Bond, Tile, TileValue, field, ghost};
use crate::{Alarm, Relation, Subject};

/// A global with more initial values than this is not modelled, so an access to it raises an alarm.
const MAX_VALUES: usize = 32;

/// The tiles of every list or tree of this kind. The root has an empty bond.
fn tiles(node: &Node, position: usize, with_ghosts: bool) -> Option<Vec<Tile>> {
    let size = u32::try_from(node.size).ok()?;
    let prev = (node.shape == Shape::Dlist).then(|| node.links[1].offset as u32);
    let pointers = |child: usize| {
        [node.links[child].offset as u32]
            .into_iter()
            .chain(with_ghosts.then(|| ghost(size, child)))
    };
    let down = |child| {
        let out = pointers(child).try_fold(0, |all, offset| Some(all | field(offset)?))?;
        Some(Bond {
            out,
            back: prev.map_or(Some(0), field)?,
        })
    };
    let downs = (0..node.children()).map(down).collect::<Option<Vec<_>>>()?;
    let mut tiles = Vec::new();
    for up in downs
        .iter()
        .map(|down| down.reversed())
        .chain([Bond::default()])
    {
        for present in 0..1 << downs.len() {
            let number = |field: &Field| {
                (
                    field.offset as u32,
                    field.ty,
                    TileValue::Sign(sign_of(field.ty)),
                )
            };
            let (mut cells, mut sides): (Vec<_>, _) =
                (node.fields.iter().map(number).collect(), vec![up]);
            let null = |offset| (offset, Scalar::Pointer, TileValue::Null);
            cells.extend(prev.filter(|_| up == Bond::default()).map(null));
            for (child, &down) in downs.iter().enumerate() {
                match present >> child & 1 {
                    0 => cells.extend(pointers(child).map(null)),
                    _ => sides.push(down),
                }
            }
            cells.sort_by_key(|&(offset, ..)| offset);
            sides[1..].sort();
            tiles.push(Tile::new(
                Body {
                    origin: Origin::Given(position),
                    size,
                    zeroed: false,
                    cells,
                },
                &sides,
            ));
        }
    }
    Some(tiles)
}

impl Subject<'_> {
    /// The initial states of `requires`. The arguments are pinned, so that they survive its return.
    pub fn admitting(&self, requires: FunctionId) -> Result<Vec<State>, Alarm> {
        self.begin(&State::default(), |machine| {
            let arguments = machine.arguments()?;
            machine.start(requires, &arguments, arguments.clone())
        })
    }

    /// The initial states of the function under test. `admitted` are the states in which `requires` has returned.
    pub fn starts(
        &self,
        function: FunctionId,
        admitted: Option<&[State]>,
    ) -> Result<Vec<State>, Alarm> {
        let anything = [State::default()];
        let starts = admitted
            .unwrap_or(&anything)
            .iter()
            .map(|state| self.starts_from(function, state));
        Ok(starts.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn starts_from(&self, function: FunctionId, admitted: &State) -> Result<Vec<State>, Alarm> {
        let returns_nodes = matches!(self.interface.result, Some(Kind::Nodes(_)));
        self.begin(admitted, |machine| {
            let arguments = match machine.state.skeleton.result.take() {
                Some(holds) if machine.is_true(holds)? => machine.state.skeleton.pins.clone(),
                Some(_) => return Err(Stop::Impossible),
                None => machine.arguments()?,
            };
            // Pinning a root keeps the path back up to it distinct from the subtrees beside that path.
            let pin = |(parameter, &value): (&Parameter, _)| match &parameter.kind {
                Kind::Nodes(node) if !returns_nodes || node.shape == Shape::Tree => value,
                _ => Value::Unset,
            };
            let pins = self
                .interface
                .parameters
                .iter()
                .zip(&arguments)
                .map(pin)
                .collect();
            machine.start(function, &arguments, pins)
        })
    }

    fn begin(
        &self,
        state: &State,
        start: impl Fn(&mut Machine) -> Step,
    ) -> Result<Vec<State>, Alarm> {
        let found = self.explore(state, |machine| {
            start(machine).map(|()| (Arrival::Within, Vec::new()))
        })?;
        Ok(found
            .transitions
            .into_iter()
            .map(|transition| transition.state)
            .collect())
    }
}

impl Machine<'_> {
    fn arguments(&mut self) -> Step<Vec<Value>> {
        let interface = self.subject.interface;
        if interface.returns_a_struct() {
            return alarm("a result that is a struct");
        }
        let argument = |(position, parameter): (usize, &Parameter)| match &parameter.kind {
            Kind::Scalar(ty) => self.unknown(*ty),
            Kind::Nodes(_) if self.choices.decide(true, true)? => Ok(Value::Null),
            Kind::Nodes(node) => self.any_nodes(node, position),
            Kind::Optional(_) => alarm("an argument that may be null"),
            _ => Ok(Value::Foreign),
        };
        interface
            .parameters
            .iter()
            .enumerate()
            .map(argument)
            .collect()
    }

    fn any_nodes(&mut self, node: &Node, position: usize) -> Step<Value> {
        let Some(tiles) = tiles(node, position, self.subject.precision.ghosts) else {
            return alarm("a node that is too large");
        };
        let state = &mut self.state;
        let (key, keys, summary) = (
            state.order.fresh(),
            state.order.fresh(),
            state.summaries.len(),
        );
        let root = state.add(Place::End(End {
            summary,
            bond: Bond::default(),
            target: None,
            key,
        }));
        let nodes = Nodes::Subtree(SubtreeTiles::new(tiles, Sources::default()));
        state.summaries.push(Summary {
            ends: vec![root],
            nodes,
            keys,
            step: Relation::ANY,
        });
        Ok(Value::Pointer(root, 0))
    }

    fn start(&mut self, function: FunctionId, arguments: &[Value], pins: Vec<Value>) -> Step {
        let program = self.subject.program;
        self.at = program.function(function).at;
        if program.unfaithful.is_some() || program.order_dependent.is_some() {
            return alarm("a program whose meaning is open");
        }
        if program.has_unaligned_pointers() {
            return alarm("a packed struct that holds a pointer");
        }
        (self.state.skeleton.pins, self.state.skeleton.globals) = (pins, Vec::new());
        for (index, global) in program.globals.iter().enumerate() {
            let address = match global.size {
                _ if text_of(global).is_some() => Value::Text(GlobalId::new(index)),
                Some(size) if global.values.len() <= MAX_VALUES => {
                    (self.allocate(Origin::Variable, Value::Constant(size as i64), true))
                        .unwrap_or(Value::Foreign)
                }
                _ => Value::Foreign,
            };
            self.state.skeleton.globals.push(address);
        }
        self.enter(function, arguments)?;
        for (global, address) in program
            .globals
            .iter()
            .zip(self.state.skeleton.globals.clone())
        {
            let Value::Pointer(place, _) = address else {
                continue;
            };
            for (offset, ty, value) in &global.values {
                let value = self.evaluate(value)?;
                self.store(Value::Pointer(place, *offset as u32), *ty, value)?;
            }
            self.locate(address, 1)?.1.read_only = global.read_only;
        }
        Ok(())
    }
}
