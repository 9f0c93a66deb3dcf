//! The facts that a `[shape]` table requires, and a check of them on one interpreted call.

mod drawing;
mod flaws;
mod heaps;

use proofmark_interp::{Ending, Limits, Machine, Run, Storage};
use proofmark_ir::{Line, Program};
use proofmark_model::{Args, Drawing};

use crate::interface::listed;
use crate::placement::place;
use crate::result::EXITED;
use crate::{Field, Interface, Kind, Node};
use drawing::Names;
pub use flaws::Flaw;
pub use heaps::SmallHeaps;

/// One entry of `ensures`.
#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    SameNodes,
    Reversed,
    Sorted(Field),
    Unchanged,
    VisitsAll(Field),
    Terminates,
}

pub struct Inspection {
    pub run: Run,
    /// The result, as [`Interface::call`] returns it.
    pub result: Option<String>,
    /// How the call violates the shape. It is set only for a run that has no fault.
    pub flaw: Option<Flaw>,
    /// A line of the loop in which the run repeats a state.
    pub repeats: Option<Line>,
    pub drawing: Option<Drawing>,
}

/// Runs one call and checks the required facts on it.
#[derive(Clone, Copy)]
pub struct Inspector<'p> {
    pub interface: &'p Interface,
    pub contract: &'p Program,
    pub facts: &'p [Fact],
    pub draws: bool,
}

impl Interface {
    /// Each argument that is a list or a tree, with its position.
    pub fn node_arguments(&self) -> impl Iterator<Item = (usize, &Node)> {
        self.parameters
            .iter()
            .enumerate()
            .filter_map(|(position, parameter)| Some((position, parameter.kind.node()?)))
    }

    /// The struct of the result, or else of the first argument that has one.
    pub fn node(&self) -> Option<&Node> {
        let returned = self.result.as_ref().and_then(Kind::node);
        returned.or_else(|| Some(self.node_arguments().next()?.1))
    }

    /// Parses the entries of `ensures`. An error describes the teacher's mistake.
    pub fn facts(&self, ensures: &[String]) -> Result<Vec<Fact>, String> {
        let mistake = |what: String| format!("assignment.toml: `shape`: {what}");
        let node = self.node().ok_or_else(|| {
            mistake(format!(
                "`{}` takes and returns no list or tree; describe one, or remove the table",
                self.name
            ))
        })?;
        let is_returned = self.result.as_ref().and_then(Kind::node).is_some();
        let field = |name: &str| {
            let field = node
                .fields
                .iter()
                .find(|field| field.name == name)
                .cloned()
                .ok_or_else(|| {
                    let known = listed(node.fields.iter().map(|field| &field.name));
                    mistake(format!(
                        "`struct {}` has no number `{name}`; name one it has: {known}",
                        node.tag
                    ))
                })?;
            match is_returned
                || self
                    .node_arguments()
                    .all(|(_, other)| other.tag == node.tag)
            {
                true => Ok(field),
                false => Err(mistake(format!(
                    "`{name}` is not a field of every argument's nodes; remove that fact"
                ))),
            }
        };
        let fact = |text: &String| {
            Ok(
                match text
                    .trim_end_matches(')')
                    .split_once('(')
                    .unwrap_or((text, ""))
                {
                    ("same_nodes", _) => Fact::SameNodes,
                    ("reversed", _) => Fact::Reversed,
                    ("unchanged", _) => Fact::Unchanged,
                    ("terminates", _) => Fact::Terminates,
                    ("sorted", name) => Fact::Sorted(field(name)?),
                    ("visits_all", name) => Fact::VisitsAll(field(name)?),
                    _ => return Err(mistake(format!("it cannot ensure `{text}`"))),
                },
            )
        };
        ensures.iter().map(fact).collect()
    }
}

impl Inspector<'_> {
    pub fn inspect(self, program: &Program, args: &Args, limits: Limits) -> Inspection {
        let (interface, labels) = (self.interface, self.interface.labels());
        let mut machine = Machine::new(program, &[], limits).watched();
        let (mut held, mut flaw) = (Vec::new(), None);
        let arguments = interface.decode(args).unwrap_or_default();
        let outcome = interface
            .invoke(&mut machine, self.contract, program, args, &labels)
            .and_then(|called| {
                held = interface.held(&called.post_state);
                let result = interface.read_result(&mut machine, program, &called)?;
                flaw = self.flaw(
                    &machine,
                    &Names::new(interface, &machine, &arguments),
                    &called,
                );
                Ok(result)
            });
        let (ending, result) = match outcome {
            Ok(result) => (Ending::Exit(Some(0)), Some(result)),
            Err(ending) if matches!(*ending, Ending::Exit(_)) => {
                flaw = Some(Flaw {
                    broken: "exit",
                    message: "it ends the program, and does not return".into(),
                });
                (*ending, Some(EXITED.into()))
            }
            Err(ending) => (*ending, None),
        };
        let repeats = machine.repeated().map(|at| program.line(at).clone());
        let drawing = self.draws.then(|| {
            let mut start = Machine::new(program, &[], limits);
            start.start().ok()?;
            let passed = place(
                &mut start,
                interface,
                &arguments,
                labels.iter().map(String::as_str),
                Default::default(),
            );
            let parameters = &program
                .function(interface.find(program).ok()?)
                .parameter_names;
            let variables = parameters
                .iter()
                .cloned()
                .zip(passed.ok()?)
                .zip(&interface.parameters);
            let variables = variables
                .filter(|(_, parameter)| parameter.kind.node().is_some())
                .map(|(variable, _)| variable);
            let moment = match (&ending, &repeats) {
                (Ending::Exit(_), _) => "at the end",
                (_, Some(_)) => "in the state that repeats",
                _ if !held.is_empty() => "at the end",
                _ => "at the fault",
            };
            Some(Drawing {
                is_tree: interface.node()?.shape == crate::Shape::Tree,
                before: Names::new(interface, &start, &arguments).heap(&start, variables.collect()),
                after: Names::new(interface, &machine, &arguments)
                    .heap(&machine, drawing::variables(&machine, held)),
                moment: moment.into(),
            })
        });
        Inspection {
            run: machine.finish(ending, &[]),
            result,
            flaw,
            repeats,
            drawing: drawing.flatten(),
        }
    }
}

/// The address of each block that was ever allocated, the arguments' nodes first.
fn blocks(machine: &Machine) -> Vec<u64> {
    let blocks = machine
        .allocations()
        .filter(|allocation| matches!(allocation.storage, Storage::Heap(_)));
    blocks.map(|block| block.address).collect()
}
