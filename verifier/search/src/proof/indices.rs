//! Finds the variables of the programs that may be array indices. The others would only suggest
//! facts that hold by chance.

use petgraph::graphmap::UnGraphMap;
use petgraph::visit::Bfs;
use proofmark_ir::{
    Callee, Exit, Expr, FunctionId, GlobalId, Instruction, Program, Register, Scalar, SlotId,
};
use proofmark_product::Task;
use proofmark_symbolic::{ObjectId, Origin, Role, UbPolicy};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Variable {
    Register(FunctionId, Register),
    /// A stack slot with this id, in any function.
    Slot(SlotId),
    Global(GlobalId),
    Result(FunctionId),
    /// A special node, with an edge to each variable that is used as an index.
    Index,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Use {
    Other,
    /// The variable is compared with an index, or one of the two is computed from the other.
    Limit,
    Index,
}

/// The indices and the limits, for the reference and for the submission. All runs of a property are
/// the submission's.
#[derive(Clone)]
pub(super) struct Indices([[FxHashSet<Variable>; 2]; 2]);

fn whole(address: &Expr) -> Option<Variable> {
    match address {
        Expr::Slot(slot) => Some(Variable::Slot(*slot)),
        Expr::Global(global) => Some(Variable::Global(*global)),
        _ => None,
    }
}

/// The variables that a value is computed from by arithmetic.
fn sources(function: FunctionId, expr: &Expr) -> Vec<Variable> {
    match expr {
        Expr::Register(register, _) => vec![Variable::Register(function, *register)],
        Expr::Load { address, .. } => whole(address).into_iter().collect(),
        Expr::Unary { operand, .. } | Expr::Convert { operand, .. } => sources(function, operand),
        Expr::Binary { left, right, .. } => {
            [sources(function, left), sources(function, right)].concat()
        }
        _ => Vec::new(),
    }
}

fn of(program: &Program) -> [FxHashSet<Variable>; 2] {
    let mut graph = UnGraphMap::<Variable, ()>::new();
    graph.add_node(Variable::Index);
    let mut join = |first: Option<Variable>, others: Vec<Variable>| {
        graph.extend(
            first
                .into_iter()
                .flat_map(|first| others.iter().map(move |&other| (first, other))),
        )
    };
    for (id, function) in (0..).map(FunctionId).zip(&program.functions) {
        let pointers = (0..)
            .map(Register)
            .zip(&function.registers)
            .filter(|(_, variable)| variable.ty == Scalar::Pointer);
        join(
            Some(Variable::Index),
            pointers
                .map(|(register, _)| Variable::Register(id, register))
                .collect(),
        );
        function.walk(&mut |expr| match expr {
            Expr::Offset { index, .. } => join(Some(Variable::Index), sources(id, index)),
            Expr::Compare { left, right, .. } => {
                join(sources(id, left).first().copied(), sources(id, right))
            }
            _ => {}
        });
        for block in &function.blocks {
            for instruction in &block.instructions {
                let target = instruction
                    .target()
                    .map(|register| Variable::Register(id, register));
                match instruction {
                    Instruction::Assign { value, .. } => join(target, sources(id, value)),
                    Instruction::Store { address, value, .. } => {
                        join(whole(address), sources(id, value))
                    }
                    Instruction::Call(call)
                        if let Expr::Function(Callee::Defined(callee)) = call.callee =>
                    {
                        join(target, vec![Variable::Result(callee)]);
                        for (&parameter, argument) in program
                            .function(callee)
                            .parameters
                            .iter()
                            .zip(&call.arguments)
                        {
                            join(
                                Some(Variable::Register(callee, parameter)),
                                sources(id, &argument.value),
                            );
                        }
                    }
                    _ => {}
                }
            }
            if let Exit::Return {
                value: Some(value), ..
            } = &block.exit
            {
                join(Some(Variable::Result(id)), sources(id, value));
            }
        }
    }
    let mut search = Bfs::new(&graph, Variable::Index);
    [
        graph.neighbors(Variable::Index).collect(),
        std::iter::from_fn(|| search.next(&graph)).collect(),
    ]
}

impl Indices {
    pub fn new(task: &Task) -> Self {
        Self([task.reference, task.submission].map(of))
    }

    pub fn use_of(&self, origin: Origin) -> Use {
        let variable = match origin.role {
            Role::Register(_, function, register) => Variable::Register(function, register),
            Role::Cell(ObjectId::Slot(_, slot), 0) => Variable::Slot(slot),
            Role::Cell(ObjectId::Global(global), 0) => Variable::Global(global),
            Role::Count | Role::PartPosition(_) => return Use::Index,
            Role::Pending | Role::Result | Role::Size(_) => return Use::Other,
            _ => return Use::Limit,
        };
        match self.0[usize::from(origin.owner == Some(UbPolicy::Avoid))]
            .each_ref()
            .map(|set| set.contains(&variable))
        {
            [true, _] => Use::Index,
            [_, true] => Use::Limit,
            _ => Use::Other,
        }
    }
}
