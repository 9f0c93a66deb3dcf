//! The product of two functions on lists or trees of every size.
//!
//! Each run has its own heap. A part of it that no variable names is a *summary*, and summaries with the same id hold
//! the same numbers in the same arrangement in every run. At the start each argument is one summary. Both programs run
//! until they need a node of a summary, which is then unfolded for both at once (`summaries.rs`). So they keep pace
//! without a schedule, however their loops are written. At a pause, the nodes that both have left alike are folded into
//! summaries again, and the numbers become variables. That leaves finitely many [`HeapState`]s.
//!
//! A recursive call is deferred until its caller has finished (`calls.rs`), so the stack does not grow either.
//!
//! Every step over-approximates both programs, or raises an alarm. It drops only runs whose input is not valid.

mod bounded;
mod calls;
mod code;
mod constraint;
mod evaluate;
mod execute;
mod machine;
mod matching;
mod memory;
mod output;
mod results;
mod state;
mod step;
mod summaries;

use proofmark_function::{Clause, Interface, Kind, Node};
use proofmark_ir::Scalar;
use proofmark_smt::{Answer, Solver, Term};
use proofmark_symbolic::{Explorer, Halt, Path};
use serde::{Deserialize, Serialize};

use crate::{Domain, Rejection, Task};
use code::Code;
pub use constraint::Constraint;
use machine::{Machine, Stop};
pub use state::HeapState;

/// The choices that a proof makes. Each of them is sound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Strategy {
    /// Whether two recursive calls on the same nodes are proved equal by induction, and not run.
    pub pairs_calls: bool,
    /// The numbers that such calls return.
    pub results: ResultRange,
    /// Whether such calls may leave an overflowed value in a node.
    pub may_poison: bool,
    /// Whether `requires` is followed into its loops.
    pub follows_requires: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResultRange {
    #[default]
    ZeroOrOne,
    FromZero,
    FromMinusOne,
    Any,
}

pub struct HeapProduct<'p> {
    pub strategy: Strategy,
    task: &'p Task<'p>,
    interface: &'p Interface,
    node: &'p Node,
    /// The reference, the submission and, if it can be run, `requires`.
    codes: Vec<Code<'p>>,
}

/// The end of a step.
pub struct Pause {
    pub state: HeapState,
    /// The value of each of the state's variables.
    pub values: Vec<Term>,
    /// Whether the step did something that can happen only finitely often on a valid input.
    pub has_progressed: bool,
}

/// A state with its invariant. `None` stands for the start.
type Source<'s> = Option<(&'s HeapState, &'s [Constraint])>;

impl<'p> HeapProduct<'p> {
    pub const RESULT_OUT_OF_RANGE: Rejection =
        Rejection::Incomplete("a recursive call may return a number outside the stated range");
    pub const POISONED: Rejection =
        Rejection::Incomplete("a recursive call may leave an overflowed value in a node");

    pub fn new(task: &'p Task<'p>, strategy: Strategy) -> Result<Self, Rejection> {
        const OTHER: Rejection =
            Rejection::Incomplete("it is no function of numbers and one kind of node");
        if let Some(cause) = task.order_dependence() {
            return Err(cause.clone().into());
        }
        let Domain::Calls {
            interface,
            contract,
        } = task.domain
        else {
            return Err(OTHER);
        };
        let (node, entries) = interface.node().zip(task.entries()).ok_or(OTHER)?;
        let is_modelled = |kind: &Kind| match kind {
            Kind::Scalar(ty) => matches!(ty, Scalar::Int(_) | Scalar::Float(_)),
            Kind::Nodes(other) => other == node,
            Kind::Sign(_) | Kind::Into { .. } => true,
            _ => false,
        };
        let parameters = interface.parameters.iter().map(|it| &it.kind);
        if !parameters.chain(&interface.result).all(is_modelled) {
            return Err(OTHER);
        }
        let requires = (Clause::Requires.find(contract))
            .filter(|_| contract.unfaithful.is_none() && contract.order_dependent.is_none());
        let programs = [task.reference, task.submission, contract];
        let codes = (programs.into_iter())
            .zip(entries.into_iter().chain(requires))
            .map(|(program, entry)| Code::new(program, entry));
        Ok(Self {
            strategy,
            task,
            interface,
            node,
            codes: codes.collect(),
        })
    }

    /// Whether [`Strategy::pairs_calls`] can make a difference.
    pub fn can_pair_calls(&self) -> bool {
        let mut programs = self.codes[..2].iter();
        programs.all(|code| code.functions.iter().any(|it| it.is_recursive))
    }

    /// Whether [`Strategy::follows_requires`] can make a difference.
    pub fn requires_has_loop(&self) -> bool {
        let mut requires = self.codes[2..].iter();
        requires.any(|code| code.functions[code.entry.index()].effects.loops)
    }

    /// Follows every path from `source`, and calls `visit` on each that may be feasible and ends in a pause. The others
    /// end with the right result. Returns whether the submission may overflow on a valid input.
    pub fn steps(
        &self,
        source: Source,
        solver: &mut Solver,
        visit: &mut dyn FnMut(&mut Path, Pause) -> Result<(), Rejection>,
    ) -> Result<bool, Rejection> {
        let (mut explorer, mut may_overflow) = (Explorer::new(usize::MAX), false);
        while let Some(mut path) = explorer.next(solver) {
            let mut machine = Machine::new(self, &mut path, true);
            let outcome = machine.step(source);
            let has_overflowed = machine.state.has_overflowed;
            match outcome {
                Ok(None) | Err(Stop::Halt(Halt::Ended)) => {}
                Err(Stop::Halt(_)) => return Err(Rejection::OutOfBudget),
                _ if path.check(true.into())? == Answer::Unsat => {}
                Ok(Some(pause)) => visit(&mut path, pause)?,
                Err(Stop::Alarm(_)) if has_overflowed => may_overflow = true,
                Err(Stop::Alarm(rejection)) => return Err(rejection),
                Err(Stop::Blocked(_)) => unreachable!("a step unblocks its runs"),
            }
        }
        Ok(may_overflow)
    }
}
