//! Bounded model checking: every path on arguments of a few nodes, with all their numbers. Nothing is folded or deferred.

use std::collections::BTreeMap;

use proofmark_function::{Argument, Kind, NodeValue, Shape};
use proofmark_ir::Scalar;
use proofmark_model::Input;
use proofmark_smt::{Model, Solver, Term, float_of_key};
use proofmark_symbolic::{Explorer, Halt};

use super::HeapProduct;
use super::machine::{INVALID_INPUT, Machine, Status, Step, Stop};
use super::state::{REFERENCE, REQUIRES, SUBMISSION, Value};
use super::summaries::Unfolded;
use crate::Rejection;

/// The nodes of the arguments that a path has unfolded, by the id of the summary that each was the first of.
type Nodes = BTreeMap<usize, Unfolded>;

impl HeapProduct<'_> {
    /// Shows that the submission is right wherever each list or tree has at most `size` nodes. If it may not be, the
    /// rejection has an input to try.
    pub fn check_up_to(&self, size: usize, solver: &mut Solver) -> Result<(), Rejection> {
        let mut explorer = Explorer::new(usize::MAX);
        while let Some(mut path) = explorer.next(solver) {
            let mut nodes = Nodes::new();
            match Machine::new(self, &mut path, false).run_to_end(size, &mut nodes) {
                Ok(()) | Err(Stop::Halt(Halt::Ended)) => {}
                Err(Stop::Halt(_)) => return Err(Rejection::OutOfBudget),
                Err(_) if path.check(true.into())?.has_example()? => {
                    let mut model = path.solver.model().ok_or(Rejection::OutOfBudget)?;
                    return Err(Rejection::Input(self.input(&nodes, &mut model)));
                }
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn input(&self, nodes: &Nodes, model: &mut Model) -> Input {
        let parameters = self.interface.parameters.iter().enumerate();
        let arguments = parameters.map(|(position, parameter)| {
            if let Kind::Scalar(ty) = parameter.kind {
                return Argument::Number(bits(model, Machine::argument(position, ty), ty));
            }
            let mut values = Vec::new();
            add_in_preorder(position, nodes, model, &mut values);
            match self.node.shape {
                Shape::Tree => Argument::Nodes(values),
                _ => Argument::list(self.node, values.into_iter().map(|it| it.fields).collect()),
            }
        });
        Input::Call(self.interface.encode(&Vec::from_iter(arguments)))
    }
}

fn bits(model: &mut Model, term: Term, ty: Scalar) -> u64 {
    match ty {
        Scalar::Float(float) => float.bits(float_of_key(model.value(term))),
        _ => model.value(term) as u64,
    }
}

/// Appends the nodes of the summary `id`, and returns the position of the first.
fn add_in_preorder(
    id: usize,
    nodes: &Nodes,
    model: &mut Model,
    values: &mut Vec<NodeValue>,
) -> Option<usize> {
    let (node, position) = (nodes.get(&id)?, values.len());
    let fields = node.fields.iter().map(|&value| match value {
        Value::Number(term, ty) => bits(model, term, ty),
        _ => unreachable!("a field is unfolded as a number"),
    });
    values.push(NodeValue {
        fields: fields.collect(),
        links: [None; 2],
    });
    for (link, &child) in node.children.iter().enumerate() {
        values[position].links[link] = add_in_preorder(child, nodes, model, values);
    }
    Some(position)
}

fn count(id: usize, nodes: &Nodes) -> usize {
    let children = |node: &Unfolded| {
        node.children
            .iter()
            .map(|&it| count(it, nodes))
            .sum::<usize>()
    };
    nodes.get(&id).map_or(0, |node| 1 + children(node))
}

impl Machine<'_, '_> {
    fn run_to_end(&mut self, size: usize, nodes: &mut Nodes) -> Step {
        self.start()?;
        let positions = 0..self.product.interface.parameters.len();
        for side in [REQUIRES, REFERENCE, SUBMISSION] {
            while let Status::Needs(summary, is_last) = self.resume(side)? {
                nodes.extend(
                    self.unfold(summary, is_last)?
                        .map(|node| (summary.id, node)),
                );
                if positions.clone().any(|id| count(id, nodes) > size) {
                    return Err(INVALID_INPUT);
                }
            }
        }
        self.compare_results()
    }
}
